//! Moves the zeroing of shared memory that holds atomics from the shader to wgpu.
//!
//! SPIR-V that naga itself wrote zeroes each shared variable with one store. naga cannot read such
//! a store back if part of the variable is atomic.

use super::inspect::variables_in;
use super::pointers::variables_with_atomic_parts;
use rhi_shader::spirv::{Index, Module, id_operand};
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, StorageClass};
use std::collections::HashSet;

/// Removes the stores that naga cannot read. Returns true if there were any, in which case wgpu has
/// to do the zeroing instead.
pub(super) fn leave_zeroing_to_wgpu(module: &mut Module) -> bool {
    let stores = find_zeroing_stores(&Index::new(module));
    for function in &mut module.0.functions {
        for block in &mut function.blocks {
            block
                .instructions
                .retain(|instruction| !stores.contains(instruction));
        }
    }
    !stores.is_empty()
}

/// Finds the stores that zero the whole of a shared variable which has an atomic part.
fn find_zeroing_stores(index: &Index<'_>) -> Vec<Instruction> {
    let with_atomics = variables_with_atomic_parts(index);
    let shared: HashSet<u32> = variables_in(index, StorageClass::Workgroup).collect();
    index
        .code()
        .filter(|instruction| instruction.class.opcode == Op::Store)
        .filter(|store| {
            let target = id_operand(store, 0);
            let value = id_operand(store, 1);
            shared.contains(&target)
                && with_atomics.contains(&target)
                && index.opcode(value) == Op::ConstantNull
        })
        .cloned()
        .collect()
}
