//! Follows pointers back to their variables, to find out where a shader uses atomics.

use rhi_shader::spirv::{Index, id_operand};
use std::collections::HashSet;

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
        .map(|chain| index.root(chain))
        .collect()
}
