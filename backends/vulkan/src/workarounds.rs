//! Rewrites the SPIR-V from other compilers than glslang that a driver refuses or misreads.

use rhi_core::Stage;
use rhi_core::backend::PipelineSpec;
use rhi_core::shader::spirv::Module;
use rspirv::dr::Instruction;
use rspirv::spirv::{ExecutionMode, Op};

/// Applies every workaround to one stage of a pipeline.
pub(crate) fn apply(module: &mut Module, stage: Stage, spec: &PipelineSpec<'_>) {
    drop_names_for_logical_copies(module);
    match stage {
        Stage::TessellationControl => adopt_patch_size(module, spec),
        Stage::TessellationEvaluation => adopt_spacing(module, spec),
        _ => {}
    }
}

/// Slang copies a buffer's structure to one of another name, which Mesa 22 takes for a mismatch of types.
fn drop_names_for_logical_copies(module: &mut Module) {
    let is_logical_copy = |instruction: &Instruction| instruction.class.opcode == Op::CopyLogical;
    if module.0.all_inst_iter().any(is_logical_copy) {
        module.0.debug_names.clear();
    }
}

/// Either tessellation stage may state the number of control points, but Mesa 22 draws nothing unless the first does.
fn adopt_patch_size(control: &mut Module, spec: &PipelineSpec<'_>) {
    let is_size = |mode: &Instruction| is_mode(mode, ExecutionMode::OutputVertices);
    if !control.0.execution_modes.iter().any(is_size)
        && let Some(size) = modes_of(spec, Stage::TessellationEvaluation).find(|mode| is_size(mode))
    {
        let mut size = size.clone();
        size.operands[0] = control.0.entry_points[0].operands[1].clone();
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

fn is_mode(declaration: &Instruction, mode: ExecutionMode) -> bool {
    declaration.operands.get(1) == Some(&mode.into())
}
