//! Rewrites the valid SPIR-V that SPIRV-Cross refuses, or turns into wrong GLSL.

use rhi_shader::ensure;
use rhi_shader::spirv::{Index, Module, ids};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::HashSet;

/// `index` is of the module as it was.
pub(super) fn apply(module: &mut Module, index: &Index<'_>) -> rhi_shader::Result<()> {
    module.discard_by_killing();
    module.repeat_chains_where_used();
    copy_loop_indices(module, index);
    keep_switches(module, index);
    separate_results(module, index);
    drop_restrict(module);
    push_columns(module, index)
}

/// SPIRV-Cross moves a load past a store to another resource if either is `Restrict`. The text has to keep their
/// order, because the backend deletes `restrict` from it for a dispatch whose bindings overlap.
fn drop_restrict(module: &mut Module) {
    let restrict = Operand::Decoration(Decoration::Restrict);
    let annotations = &mut module.0.annotations;
    annotations.retain(|annotation| !annotation.operands.contains(&restrict));
}

/// In optimized code a loop's variable is a phi. SPIRV-Cross may step one before it reads the element at the old value.
fn copy_loop_indices(module: &mut Module, index: &Index<'_>) {
    module.rewrite_code(|writer, mut instruction| {
        if matches!(
            instruction.class.opcode,
            Op::AccessChain | Op::InBoundsAccessChain
        ) {
            let steps = instruction
                .operands
                .iter_mut()
                .skip(1)
                .filter_map(Operand::id_ref_any_mut);
            for step in steps.filter(|step| index.opcode(**step) == Op::Phi) {
                *step = writer.apply(Op::CopyObject, index.type_of(*step), [*step]);
            }
        }
        writer.code.push(instruction);
    });
}

/// SPIRV-Cross writes a switch that has only a default as a loop, which then takes any `continue` for its own.
fn keep_switches(module: &mut Module, index: &Index<'_>) {
    module.rewrite_code(|writer, mut instruction| {
        if let (Op::Switch, &[Operand::IdRef(selector), Operand::IdRef(default)]) =
            (instruction.class.opcode, &instruction.operands[..])
            && index
                .numeric(index.type_of(selector))
                .is_some_and(|ty| ty.scalar.size() == 4)
        {
            instruction
                .operands
                .extend([Operand::LiteralBit32(0), Operand::IdRef(default)]);
        }
        writer.code.push(instruction);
    });
}

/// glslang may give the two results of a function such as `frexp` the type of a block that has the same members.
fn separate_results(module: &mut Module, index: &Index<'_>) {
    module.rewrite_code(|writer, mut instruction| {
        if let Op::ExtInst | Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended =
            instruction.class.opcode
            && let Some(ty) = &mut instruction.result_type
            && [Decoration::Block, Decoration::BufferBlock]
                .into_iter()
                .any(|kind| index.has(*ty, None, kind))
        {
            *ty = writer.module.add_global(
                Op::TypeStruct,
                None,
                index.members(*ty).map(Operand::IdRef).collect(),
            );
        }
        writer.code.push(instruction);
    });
}

/// Push constants are plain uniforms, which the backend sets by columns. SPIRV-Cross would transpose some reads of
/// row-major ones again.
fn push_columns(module: &mut Module, index: &Index<'_>) -> rhi_shader::Result<()> {
    let types_in = |classes: &[StorageClass]| {
        let blocks = index
            .variables()
            .filter(|(_, class)| classes.contains(class));
        let (mut pending, mut found) = (
            Vec::from_iter(blocks.map(|(id, _)| index.pointee(id))),
            HashSet::new(),
        );
        while let Some(ty) = pending.pop() {
            pending.extend(
                index
                    .definition(ty)
                    .filter(|_| found.insert(ty))
                    .into_iter()
                    .flat_map(ids),
            );
        }
        found
    };
    let (pushed, stored) = (
        types_in(&[StorageClass::PushConstant]),
        types_in(&[StorageClass::Uniform, StorageClass::StorageBuffer]),
    );
    for annotation in &mut module.0.annotations {
        if let [
            Operand::IdRef(ty),
            _,
            Operand::Decoration(order @ Decoration::RowMajor),
        ] = &mut annotation.operands[..]
            && pushed.contains(ty)
        {
            ensure!(
                !stored.contains(ty),
                Unsupported,
                "a structure with a row-major matrix is in both push constants and a buffer"
            );
            *order = Decoration::ColMajor;
        }
    }
    Ok(())
}
