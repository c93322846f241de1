//! SPIR-V that naga wrote zeroes each shared variable with one store, which naga cannot read if there are atomics.

use rhi_core::shader::spirv::{Index, Module, id_operand};
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, StorageClass};

/// Takes out such stores, and says whether wgpu has to do the zeroing instead.
pub(super) fn leave_zeroing_to_wgpu(module: &mut Module) -> bool {
    let index = Index::new(module);
    let holders = super::pointers::holders_of_atomics(&index);
    let is_shared = |id| {
        index
            .variables()
            .any(|variable| variable == (id, StorageClass::Workgroup))
    };
    let is_zeroing = |code: &&Instruction| {
        let [target, value] = [0, 1].map(|position| id_operand(code, position));
        code.class.opcode == Op::Store
            && holders.contains(&target)
            && is_shared(target)
            && index.opcode(value) == Op::ConstantNull
    };
    let stores: Vec<Instruction> = index.code().filter(is_zeroing).cloned().collect();
    for block in module
        .0
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.blocks)
    {
        block.instructions.retain(|code| !stores.contains(code));
    }
    !stores.is_empty()
}
