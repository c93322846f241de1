//! Rewrites the valid SPIR-V that Mesa 22 refuses or misreads, and that only HLSL's compilers write.

use rhi_core::Stage;
use rhi_core::backend::PipelineSpec;
use rhi_core::shader::spirv::Module;
use rspirv::dr::Instruction;
use rspirv::spirv::{ExecutionMode, Op};

/// Applies every workaround to one stage of a pipeline.
pub(crate) fn apply(module: &mut Module, stage: Stage, spec: &PipelineSpec<'_>) {
    drop_names_for_logical_copies(module);
    if stage == Stage::TessellationControl {
        adopt_patch_size(module, spec);
    }
}

/// Slang copies a buffer's structure to one of another name, which the driver takes for a mismatch of types.
fn drop_names_for_logical_copies(module: &mut Module) {
    let is_logical_copy = |instruction: &Instruction| instruction.class.opcode == Op::CopyLogical;
    if module.0.all_inst_iter().any(is_logical_copy) {
        module.0.debug_names.clear();
    }
}

/// Either tessellation stage may state the number of control points, but nothing is drawn unless the first does.
fn adopt_patch_size(control: &mut Module, spec: &PipelineSpec<'_>) {
    let mut stages = spec.stages.iter();
    let evaluation = stages.find(|other| other.reflection.stage == Stage::TessellationEvaluation);
    if patch_size(control).is_none()
        && let Some(size) = evaluation.and_then(|other| patch_size(other.specialized))
    {
        let mut size = size.clone();
        size.operands[0] = control.0.entry_points[0].operands[1].clone();
        control.0.execution_modes.push(size);
    }
}

fn patch_size(module: &Module) -> Option<&Instruction> {
    let mut modes = module.0.execution_modes.iter();
    modes.find(|mode| mode.operands.get(1) == Some(&ExecutionMode::OutputVertices.into()))
}
