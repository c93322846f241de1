//! Translation fails closed: a shader goes on only if each of its constructs is known to survive.
//!
//! naga's reader drops some of what it does not know, and SPIRV-Cross may write GLSL that does not exist. So `rows`
//! lists what each target takes, and anything else is refused by name. For wgpu that is checked after the rewrites,
//! whenever a pipeline is made. For OpenGL it is checked when baking, since that is when the GLSL is written.
//! The generated suite fails if a row has no cell.

mod construct;
mod rows;
mod wording;

use crate::Refusal;
use construct::Occurrence;
use rhi_shader::spirv::Module;
use rhi_shader::{Feature, Reflection, Target};
use std::collections::HashMap;
use std::sync::LazyLock;

pub use construct::Construct;
pub use rows::{Row, rows};

/// The targets that each construct survives on.
static TARGETS: LazyLock<HashMap<Construct, Vec<Target>>> = LazyLock::new(|| {
    let mut targets = HashMap::<Construct, Vec<Target>>::new();
    for row in rows() {
        targets
            .entry(row.construct)
            .or_default()
            .extend(row.targets);
    }
    targets
});

/// Refuses a module unless the table has all its constructs for this target, and otherwise lists those.
pub fn check(module: &Module, target: Target) -> Result<Vec<Construct>, Refusal> {
    let mut constructs = Vec::new();
    for occurrence in construct::first_occurrences(module) {
        check_one(&occurrence, target)?;
        constructs.push(occurrence.construct);
    }
    Ok(constructs)
}

/// Refuses an entry point that needs a feature which the target has on no device.
pub fn check_features(reflection: &Reflection, target: Target) -> Result<(), Refusal> {
    for feature in reflection.required_features.iter() {
        let is_lacking = match feature {
            Feature::CooperativeMatrices
            | Feature::BufferAddresses
            | Feature::Bindless
            | Feature::MeshShaders
            | Feature::RayQueries
            | Feature::RayTracing => true,
            Feature::FloatAtomics => !matches!(target, Target::WgpuVulkan | Target::Metal),
            _ => false,
        };
        if is_lacking {
            return Err(Refusal::new(
                format!("what needs the feature `{feature}`"),
                "check for that with `Rhi::has`, and do without it where it is missing",
            ));
        }
    }
    Ok(())
}

/// Checks only the widths of numbers. WGSL that goes to wgpu as text meets none of the other rows.
pub fn check_numbers(module: &Module, target: Target) -> Result<(), Refusal> {
    for occurrence in construct::first_occurrences(module) {
        if matches!(
            occurrence.construct,
            Construct::Number(_) | Construct::WideAtomic
        ) {
            check_one(&occurrence, target)?;
        }
    }
    Ok(())
}

fn check_one(occurrence: &Occurrence, target: Target) -> Result<(), Refusal> {
    let targets = TARGETS.get(&occurrence.construct);
    if targets.is_some_and(|targets| targets.contains(&target)) {
        return Ok(());
    }
    Err(wording::refuse(occurrence.construct).at(occurrence.id))
}
