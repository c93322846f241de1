//! Refuses the shaders that naga cannot translate, and says why in their author's terms.
//!
//! The `check` functions run before naga, for what it would panic on or silently get wrong. When
//! naga itself fails, [`explain`] searches the module for a construct that is known to cause that.

use super::inspect::glsl_function;
use crate::Refusal;
use crate::refusal::USE_VULKAN;
use rhi_shader::Stage;
use rhi_shader::spirv::{Index, Module};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, GlslStd450Op};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs a step of translation. naga panics on some valid modules, and that is a refusal too.
pub(super) fn contain_panics<T>(step: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    let outcome = catch_unwind(AssertUnwindSafe(step));
    outcome.unwrap_or_else(|_| Err(Refusal::unforeseen("naga", "it panicked")))
}

/// Refuses the stages that wgpu does not have.
pub(super) fn check_stage(stage: Stage) -> Result<(), Refusal> {
    if matches!(stage, Stage::Vertex | Stage::Fragment | Stage::Compute) {
        return Ok(());
    }
    Err(Refusal::new(
        "a stage that wgpu lacks",
        "check its feature with `Rhi::has`, and draw without it there",
    ))
}

/// Turns one of naga's errors into one that names the likely construct, followed by naga's words.
pub(super) fn explain(module: &Module, cause: &dyn std::error::Error) -> Refusal {
    let detail = describe_causes(cause);
    match find_known_construct(&Index::new(module)) {
        Some(construct) => Refusal::new(construct.trim_end_matches(','), USE_VULKAN).detail(detail),
        None => Refusal::unforeseen("naga", detail),
    }
}

/// Puts the causes of an error on one line, innermost first, since that says the most.
pub(super) fn describe_causes(cause: &dyn std::error::Error) -> String {
    let mut causes: Vec<String> = std::iter::successors(Some(cause), |cause| cause.source())
        .map(ToString::to_string)
        .collect();
    causes.reverse();
    causes.join(": ")
}

/// Describes the first construct in a module that naga is known to refuse. The description has to
/// fit between "has" and "that wgpu cannot translate".
fn find_known_construct(index: &Index<'_>) -> Option<String> {
    if let Some(name) = find_interpolation_function(index) {
        return Some(format!("a call of `{name}`"));
    }
    if has_component_qualifier(index) {
        return Some("a `component` qualifier".into());
    }
    if uses_sample_mask(index) {
        return Some("a sample mask".into());
    }
    None
}

/// Returns the GLSL name of the first function that interpolates an input at a chosen position.
fn find_interpolation_function(index: &Index<'_>) -> Option<&'static str> {
    index
        .code()
        .find_map(|instruction| match glsl_function(index, instruction)? {
            GlslStd450Op::InterpolateAtCentroid => Some("interpolateAtCentroid"),
            GlslStd450Op::InterpolateAtSample => Some("interpolateAtSample"),
            GlslStd450Op::InterpolateAtOffset => Some("interpolateAtOffset"),
            _ => None,
        })
}

fn has_component_qualifier(index: &Index<'_>) -> bool {
    let component = Operand::Decoration(Decoration::Component);
    let annotations = &index.module.annotations;
    annotations
        .iter()
        .any(|annotation| annotation.operands.contains(&component))
}

/// Returns whether the shader has a sample mask. No rewrite helps with that: naga would take a
/// scalar in place of the array, but then writes invalid SPIR-V.
fn uses_sample_mask(index: &Index<'_>) -> bool {
    index
        .variables()
        .any(|(variable, _)| index.built_in(variable, None) == Some(BuiltIn::SampleMask))
}
