//! Follows pointers back to their variables, to find out where a shader uses atomics.

use rhi_shader::spirv::{Index, id_operand};
use std::collections::HashSet;

/// Returns the variable that a pointer leads into.
pub(super) fn root_variable(index: &Index<'_>, pointer: u32) -> u32 {
    index.bases(pointer).last().unwrap_or(pointer)
}

/// Lists the access chains through which atomic operations reach a part of a variable.
fn atomic_access_chains(index: &Index<'_>) -> impl Iterator<Item = u32> {
    index
        .code()
        .filter(|instruction| instruction.class.opname.starts_with("Atomic"))
        .map(|atomic| id_operand(atomic, 0))
        .filter(|&pointer| index.is_chain(pointer))
}

/// Returns the variables that have a part which is used atomically.
pub(super) fn variables_with_atomic_parts(index: &Index<'_>) -> HashSet<u32> {
    atomic_access_chains(index)
        .map(|chain| root_variable(index, chain))
        .collect()
}
