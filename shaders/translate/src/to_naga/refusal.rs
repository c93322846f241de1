//! Refuses the shaders that naga cannot translate, and says why in their author's terms.
//!
//! Each rewrite refuses by name what it cannot mend, before naga runs. [`explain`] is for when naga
//! fails all the same.

use crate::Refusal;
use rhi_shader::{Feature, Reflection, Stage, Target};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs a step of translation. naga panics on some valid modules, and that is a refusal too.
pub(super) fn contain_panics<T>(step: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    let outcome = catch_unwind(AssertUnwindSafe(step));
    outcome.unwrap_or_else(|_| Err(Refusal::unforeseen("naga", "it panicked")))
}

/// Refuses the stages that wgpu does not have, or not with subgroups.
pub(super) fn check_stage(reflection: &Reflection, target: Target) -> Result<(), Refusal> {
    let stage = reflection.stage;
    let has_subgroups = reflection.required_features.contains(Feature::Subgroups);
    if stage == Stage::Vertex && has_subgroups && target != Target::WgpuVulkan {
        return Err(Refusal::new(
            "a subgroup operation",
            "check `Rhi::has(Feature::GraphicsSubgroups)`, and draw without it there",
        ));
    }
    if matches!(stage, Stage::Vertex | Stage::Fragment | Stage::Compute) {
        return Ok(());
    }
    Err(Refusal::new(
        "a stage that wgpu lacks",
        "check its feature with `Rhi::has`, and draw without it there",
    ))
}

/// Turns one of naga's errors into a refusal, followed by naga's words.
pub(super) fn explain(cause: &dyn std::error::Error) -> Refusal {
    Refusal::unforeseen("naga", describe_causes(cause))
}

/// Puts the causes of an error on one line, innermost first, since that says the most.
pub(super) fn describe_causes(cause: &dyn std::error::Error) -> String {
    let mut causes: Vec<String> = std::iter::successors(Some(cause), |cause| cause.source())
        .map(ToString::to_string)
        .collect();
    causes.reverse();
    causes.join(": ")
}
