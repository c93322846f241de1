//! Follows pointers back to their variables, and keeps each in the block that uses it.

use rhi_core::shader::spirv::{Index, Module, Writer, id_operand, ids, literal_operand};
use rspirv::dr::Operand;
use rspirv::spirv::Op;
use std::collections::HashSet;

fn is_chain(index: &Index<'_>, pointer: u32) -> bool {
    matches!(index.opcode(pointer), Op::AccessChain | Op::InBoundsAccessChain)
}

/// The variable that a pointer leads into.
pub(super) fn root(index: &Index<'_>, mut pointer: u32) -> u32 {
    while is_chain(index, pointer) {
        pointer = index.operand(pointer, 0);
    }
    pointer
}

/// The pointers of all atomic operations on part of a variable.
pub(super) fn atomic_parts(index: &Index<'_>) -> impl Iterator<Item = u32> {
    let atomics = index.code().filter(|code| code.class.opname.starts_with("Atomic"));
    atomics.map(|code| id_operand(code, 0)).filter(|&pointer| is_chain(index, pointer))
}

/// The variables of those parts.
pub(super) fn holders_of_atomics(index: &Index<'_>) -> HashSet<u32> {
    atomic_parts(index).map(|pointer| root(index, pointer)).collect()
}

/// The type of which an access chain picks a part in its last step.
pub(super) fn container(index: &Index<'_>, chain: u32) -> Option<u32> {
    let [base, steps @ .., _] = &Vec::from_iter(ids(index.definition(chain)?))[..] else { return None };
    steps.iter().try_fold(index.pointee(*base), |ty, &step| {
        let member = if index.opcode(ty) == Op::TypeStruct { literal_operand(index.definition(step)?, 0) } else { 0 };
        Some(index.operand(ty, member as usize))
    })
}

/// naga keeps a value in a variable if it is used after its block, and refuses to do that with a pointer. Optimizers
/// make such uses, so there the pointer is worked out again.
pub(super) fn repeat_where_used(module: &mut Module) {
    let original = module.clone();
    let (index, mut in_block) = (Index::new(&original), HashSet::new());
    module.rewrite_code(|writer, mut instruction| {
        if writer.code.is_empty() {
            in_block.clear();
        }
        // Nothing may come before a phi.
        if instruction.class.opcode != Op::Phi {
            let ids = instruction.operands.iter_mut().filter_map(Operand::id_ref_any_mut);
            ids.filter(|id| !in_block.contains(*id)).for_each(|id| *id = repeat(writer, &index, *id));
        }
        in_block.extend(instruction.result_id);
        writer.code.push(instruction);
    });
}

fn repeat(writer: &mut Writer<'_>, index: &Index<'_>, id: u32) -> u32 {
    let Some(chain) = index.definition(id).filter(|_| is_chain(index, id)) else { return id };
    let base = repeat(writer, index, id_operand(chain, 0));
    writer.apply(chain.class.opcode, index.type_of(id), [base].into_iter().chain(ids(chain).skip(1)))
}
