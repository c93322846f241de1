//! Rewrites the SPIR-V that a driver or the validation layer refuses or misreads.

use rhi_core::Stage;
use rhi_core::backend::PipelineSpec;
use rhi_core::shader::ScalarType;
use rhi_core::shader::spirv::{GLSL_LIBRARY, Index, Module, Walk, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, ExecutionMode, GlslStd450Op, Op, StorageClass};
use std::collections::HashSet;

/// Applies every workaround to one stage of a pipeline.
pub(crate) fn apply(module: &mut Module, stage: Stage, spec: &PipelineSpec<'_>) {
    drop_names_for_logical_copies(module);
    replace_negative_indices(module);
    let_twins_of_written_buffers_be_written(module);
    make_asinh_symmetric(module);
    // A mesh stage cannot read its outputs.
    if stage != Stage::Mesh {
        module.access_wide_varyings_whole();
    }
    match stage {
        Stage::TessellationControl => adopt_patch_size(module, spec),
        Stage::TessellationEvaluation => adopt_spacing(module, spec),
        Stage::Fragment => {
            drop_unattached_outputs(module, spec);
            module.leave_loops_before_killing();
        }
        _ => {}
    }
}

/// Specialization may leave a negative index in a branch that is never taken, which is invalid even there.
fn replace_negative_indices(module: &mut Module) {
    let index = Index::new(module);
    let mut negative = HashSet::new();
    for constant in &module.0.types_global_values {
        if let Some(id) = constant.result_id
            && index.scalar_type(index.type_of(id)) == Some(ScalarType::Int(32))
            && index.bits(id).is_some_and(|bits| (bits as i32) < 0)
        {
            negative.insert(id);
        }
    }
    module.rewrite_code(|writer, mut instruction| {
        if let Op::AccessChain | Op::InBoundsAccessChain = instruction.class.opcode {
            let steps = instruction.operands.iter_mut();
            for step in steps.filter_map(Operand::id_ref_any_mut) {
                if negative.contains(step) {
                    let int = writer.module.integer_type(true);
                    *step = writer.constant(int, 0);
                }
            }
        }
        writer.code.push(instruction);
    });
}

/// SwiftShader's `asinh` loses all precision far below zero, so it is taken of the magnitude.
fn make_asinh_symmetric(module: &mut Module) {
    let function = |name: GlslStd450Op| Operand::LiteralExtInstInteger(name as u32);
    let imports = &module.0.ext_inst_imports;
    let glsl = imports
        .iter()
        .find(|import| import.operands == [GLSL_LIBRARY.into()]);
    let Some(glsl) = glsl.and_then(|import| import.result_id) else {
        return;
    };
    let call = |name, value| [Operand::IdRef(glsl), function(name), Operand::IdRef(value)];
    module.rewrite_code(|writer, mut instruction| {
        if instruction.class.opcode == Op::ExtInst
            && instruction.operands[..2] == call(GlslStd450Op::Asinh, 0)[..2]
            && let Some(ty) = instruction.result_type
        {
            let value = id_operand(&instruction, 2);
            let sign = writer.add(Op::ExtInst, ty, call(GlslStd450Op::FSign, value));
            let magnitude = writer.add(Op::ExtInst, ty, call(GlslStd450Op::FAbs, value));
            let positive = writer.add(Op::ExtInst, ty, call(GlslStd450Op::Asinh, magnitude));
            let factors = vec![Operand::IdRef(sign), Operand::IdRef(positive)];
            instruction = Instruction::new(Op::FMul, Some(ty), instruction.result_id, factors);
        }
        writer.code.push(instruction);
    });
}

/// If two buffers have one type and either is read-only, NVIDIA takes both for that, and a load misses an earlier store.
fn let_twins_of_written_buffers_be_written(module: &mut Module) {
    let is_read_only = |annotation: &Instruction| {
        annotation.class.opcode == Op::Decorate
            && annotation.operands[1] == Decoration::NonWritable.into()
    };
    if !module.0.annotations.iter().any(is_read_only) {
        return;
    }
    let index = Index::new(module);
    let mut buffers = Vec::from_iter(index.variables_in(StorageClass::StorageBuffer));
    buffers.extend(index.variables_in(StorageClass::Uniform));
    let mut written_types = HashSet::new();
    for &buffer in &buffers {
        if !index.has(buffer, None, Decoration::NonWritable) {
            written_types.insert(index.pointee(buffer));
        }
    }
    buffers.retain(|&buffer| written_types.contains(&index.pointee(buffer)));
    module.0.annotations.retain(|annotation| {
        !is_read_only(annotation) || !buffers.contains(&id_operand(annotation, 0))
    });
}

/// Where a stage may not store, Vulkan wants to be told that it does not. The core has checked that.
pub(crate) fn declare_storage_read_only(module: &mut Module) {
    let index = Index::new(module);
    let mut storage = Vec::from_iter(index.variables_in(StorageClass::StorageBuffer));
    for class in [StorageClass::Uniform, StorageClass::UniformConstant] {
        let is_storage =
            |&variable: &u32| is_old_buffer_or_image(module, &index, index.pointee(variable));
        storage.extend(index.variables_in(class).filter(is_storage));
    }
    storage.retain(|&variable| !index.has(variable, None, Decoration::NonWritable));
    for variable in storage {
        module.decorate(variable, Decoration::NonWritable, None);
    }
}

/// Whether a type is a storage buffer as SPIR-V 1.0 has them, a storage image, or an array of either.
fn is_old_buffer_or_image(module: &Module, index: &Index, ty: u32) -> bool {
    const STORAGE_IMAGE: Operand = Operand::LiteralBit32(2);
    let types = &module.0.types_global_values;
    let Some(definition) = types.iter().find(|each| each.result_id == Some(ty)) else {
        return false;
    };
    match definition.class.opcode {
        Op::TypeArray | Op::TypeRuntimeArray => {
            is_old_buffer_or_image(module, index, id_operand(definition, 0))
        }
        Op::TypeImage => definition.operands[5] == STORAGE_IMAGE,
        _ => index.has(ty, None, Decoration::BufferBlock),
    }
}

/// An output past the last attachment has no effect, and the validation layer warns of it at each draw.
fn drop_unattached_outputs(module: &mut Module, spec: &PipelineSpec<'_>) {
    let count = spec.graphics.map_or(0, |state| state.colors.len() as u32);
    let index = Index::new(module);
    let is_unattached = |&output: &u32| {
        index
            .location(output)
            .is_some_and(|location| location >= count)
    };
    let outputs = index.variables_in(StorageClass::Output);
    let unattached = outputs.filter(is_unattached).collect();
    module.make_private(&unattached);
}

/// Slang copies a buffer's structure to one of another name, which Mesa 22 takes for a mismatch of types.
fn drop_names_for_logical_copies(module: &mut Module) {
    let is_logical_copy = |instruction: &Instruction| instruction.class.opcode == Op::CopyLogical;
    if module.0.walk().any(is_logical_copy) {
        module.0.debug_names.clear();
    }
}

/// Either tessellation stage may state the number of control points, but Mesa 22 draws nothing unless the first does.
fn adopt_patch_size(control: &mut Module, spec: &PipelineSpec<'_>) {
    let is_size = |mode: &Instruction| is_mode(mode, ExecutionMode::OutputVertices);
    if control.0.execution_modes.iter().any(is_size) {
        return;
    }
    let mut evaluation_modes = modes_of(spec, Stage::TessellationEvaluation);
    if let Some(size) = evaluation_modes.find(|mode| is_size(mode)) {
        let entry_function = id_operand(&control.0.entry_points[0], 1);
        let mut size = size.clone();
        size.operands[0] = Operand::IdRef(entry_function);
        control.0.execution_modes.push(size);
    }
}

/// Slang states equal spacing in every evaluation stage, whatever the author chose in the control stage. Vulkan wants
/// the two to agree.
fn adopt_spacing(evaluation: &mut Module, spec: &PipelineSpec<'_>) {
    use ExecutionMode::{SpacingEqual, SpacingFractionalEven, SpacingFractionalOdd};
    let mut modes = modes_of(spec, Stage::TessellationControl);
    let Some(chosen) = modes
        .find(|mode| is_mode(mode, SpacingFractionalEven) || is_mode(mode, SpacingFractionalOdd))
    else {
        return;
    };
    for mode in &mut evaluation.0.execution_modes {
        if is_mode(mode, SpacingEqual) {
            mode.operands[1] = chosen.operands[1].clone();
        }
    }
}

fn modes_of<'s>(spec: &'s PipelineSpec<'_>, stage: Stage) -> impl Iterator<Item = &'s Instruction> {
    spec.stages
        .iter()
        .filter(move |each| each.reflection.stage == stage)
        .flat_map(|each| &each.specialized.0.execution_modes)
}

pub(crate) fn is_mode(declaration: &Instruction, mode: ExecutionMode) -> bool {
    declaration.operands.get(1) == Some(&mode.into())
}
