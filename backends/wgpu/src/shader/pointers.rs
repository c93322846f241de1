//! Follows pointers back to their variables.

use rhi_core::shader::spirv::{Index, id_operand, ids, literal_operand};
use rspirv::spirv::Op;
use std::collections::HashSet;

/// The variable that a pointer leads into.
pub(super) fn root(index: &Index<'_>, pointer: u32) -> u32 {
    index.bases(pointer).last().unwrap_or(pointer)
}

/// The pointers of all atomic operations on part of a variable.
pub(super) fn atomic_parts(index: &Index<'_>) -> impl Iterator<Item = u32> {
    let atomics = index
        .code()
        .filter(|code| code.class.opname.starts_with("Atomic"));
    atomics
        .map(|code| id_operand(code, 0))
        .filter(|&pointer| index.is_chain(pointer))
}

/// The variables of those parts.
pub(super) fn holders_of_atomics(index: &Index<'_>) -> HashSet<u32> {
    atomic_parts(index)
        .map(|pointer| root(index, pointer))
        .collect()
}

/// The type of which an access chain picks a part in its last step.
pub(super) fn container(index: &Index<'_>, chain: u32) -> Option<u32> {
    let [base, steps @ .., _] = &Vec::from_iter(ids(index.definition(chain)?))[..] else {
        return None;
    };
    steps.iter().try_fold(index.pointee(*base), |ty, &step| {
        let member = if index.opcode(ty) == Op::TypeStruct {
            literal_operand(index.definition(step)?, 0)
        } else {
            0
        };
        Some(index.operand(ty, member as usize))
    })
}
