//! Takes an entry point that was written in WGSL to wgpu from its text, so that it meets none of the gaps in naga's
//! reading of SPIR-V.
//!
//! The baker shares the first half, [`isolate`], and writes the result as SPIR-V for the other backends and for the
//! reflection. The second half fits the module to a pipeline.

mod arithmetic;
pub(super) mod code;
mod dead_code;
mod discard;
mod outputs;
mod pointer_arguments;
mod resources;
mod texture_arguments;
mod zeroing;

use super::refusal::describe_causes;
use super::{Pipeline, PlacedStage};
use crate::Refusal;
use naga::ShaderStage;
use naga::back::PipelineConstants;
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::compact::{KeepUnused, compact};
use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};
use rhi_shader::{OverrideValue, Stage, Wgsl};
use std::panic::resume_unwind;

pub(super) use outputs::match_interpolation;

/// naga's parser recurses once for each operator, and this holds the longest expression that the baker takes. Only the
/// pages that are touched cost memory.
const STACK_SIZE: usize = 64 << 20;

/// Validates a module. Every capability is allowed here, since each pipeline checks what its device has.
pub fn validate(module: &naga::Module) -> Result<ModuleInfo, Box<naga::WithSpan<ValidationError>>> {
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(module)
}

/// Makes a module of one entry point and what it uses, with its overrides resolved, in a form that each of naga's
/// writers takes.
pub fn isolate(
    module: &naga::Module,
    info: &ModuleInfo,
    entry_point: &naga::EntryPoint,
    overrides: &[OverrideValue],
) -> Result<naga::Module, Box<PipelineConstantError>> {
    let mut constants = PipelineConstants::default();
    for OverrideValue { key, value } in overrides {
        constants.insert(key.clone(), *value);
    }
    let selected = Some((entry_point.stage, entry_point.name.as_str()));
    let (resolved, resolved_info) = process_overrides(module, info, selected, &constants)?;
    let mut module = resolved.into_owned();

    arithmetic::call_helpers(&mut module, &resolved_info);
    discard::defer(&mut module);
    dead_code::remove(&mut module);
    compact(&mut module, KeepUnused::No);
    pointer_arguments::pass_copies_of_parts(&mut module);
    zeroing::zero_shared_memory(&mut module);
    Ok(module)
}

/// Makes the module for one stage of a pipeline.
pub(super) fn translate(
    wgsl: &Wgsl,
    stage: &PlacedStage<'_>,
    pipeline: &Pipeline<'_>,
) -> Result<naga::Module, Refusal> {
    let mut module = on_large_stack(|| read(wgsl, stage))?;
    resources::match_layout(&mut module, stage, pipeline);
    texture_arguments::retype(&mut module);
    match stage.reflection.stage {
        Stage::Vertex => outputs::convert_clip_space(&mut module, wgsl.clip_space),
        Stage::Fragment => outputs::widen(&mut module, &pipeline.attachment_channels),
        _ => {}
    }
    // wgpu validates too, but says only that the module is invalid.
    validate(&module).map_err(|cause| refuse_invalid(&cause))?;
    Ok(module)
}

/// Runs `job` on a thread of its own, or here if there can be none. A panic there continues here.
fn on_large_stack<T: Send>(job: impl Fn() -> T + Sync) -> T {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK_SIZE);
        match builder.spawn_scoped(scope, &job) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            Err(_) => job(),
        }
    })
}

/// Repeats what the baker did, so it fails only if naga has changed since.
fn read(wgsl: &Wgsl, stage: &PlacedStage<'_>) -> Result<naga::Module, Refusal> {
    let module = naga::front::wgsl::parse_str(&wgsl.text).map_err(|cause| refuse(&cause))?;
    let info = validate(&module).map_err(|cause| refuse_invalid(&cause))?;
    let wanted_stage = match stage.reflection.stage {
        Stage::Vertex => ShaderStage::Vertex,
        Stage::Fragment => ShaderStage::Fragment,
        _ => ShaderStage::Compute,
    };
    let mut entry_points = module.entry_points.iter();
    let entry_point = entry_points
        .find(|it| it.stage == wanted_stage && it.name == stage.reflection.entry_point)
        .ok_or_else(|| Refusal::new("a text that lacks its entry point", "bake it again"))?;
    isolate(&module, &info, entry_point, &wgsl.overrides).map_err(|cause| refuse(&cause))
}

/// Refuses a module for the construct at which naga's validator stopped.
pub(super) fn refuse_invalid(cause: &naga::WithSpan<ValidationError>) -> Refusal {
    // The spans go from the function in to the expression at fault.
    let innermost = cause.spans().last().and_then(|(span, _)| span.to_range());
    refuse(cause.as_inner()).at_byte(innermost.map(|range| range.start))
}

fn refuse(cause: &dyn std::error::Error) -> Refusal {
    Refusal::unforeseen("naga", describe_causes(cause))
}
