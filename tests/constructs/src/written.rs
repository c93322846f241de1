//! Inspects the text of the targets that cannot run here.
//!
//! Each language's own rules give the blocks in its text a layout, which has to be that of the reflection.

mod declarations;
mod hlsl;
mod layout;
mod metal;

use crate::report::Verdict;
use layout::Layout;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{AddressSpace, GlobalVariable};
use rhi::Shader;
use rhi_shader::{Block, Entry, Reflection, Target, entries};
use rhi_translate::Trial;

pub fn check(shader: &Shader, target: Target) -> Verdict {
    for entry in entries(shader) {
        if let Some(reason) = entry.warning_for(target) {
            return Verdict::Refused(reason.into());
        }
        if let Err(reason) = check_entry(entry, target) {
            return Verdict::Failed(reason);
        }
    }
    Verdict::Right
}

fn check_entry(entry: &Entry, target: Target) -> Result<(), String> {
    let reflection = &entry.reflection;
    let unforeseen = |refusal: rhi_translate::Refusal| {
        let reason = refusal.reason(reflection.stage);
        format!("refused with no warning: {reason}")
    };
    let trial = Trial::new(entry).map_err(|error| error.to_string())?;
    let module = trial.naga_module(target).map_err(unforeseen)?;
    let text = Trial::text_of(&module, target).map_err(unforeseen)?;
    crate::barriers::compare(entry, target, &text)?;
    check_layouts(reflection, module, &text, target)
}

fn check_layouts(
    reflection: &Reflection,
    mut module: naga::Module,
    text: &str,
    target: Target,
) -> Result<(), String> {
    if target == Target::WebGpu {
        // The parser lays types out by WGSL's rules.
        module = naga::front::wgsl::parse_str(text)
            .map_err(|cause| format!("the WGSL does not parse: {cause}"))?;
    }
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|cause| format!("the module is invalid: {:?}", cause.as_inner()))?;
    let uses = info.get_entry_point(0);

    for (handle, global) in module.global_variables.iter() {
        let Some(block) = reflected_block(reflection, global) else {
            continue;
        };
        if uses[handle].is_empty() {
            continue;
        }
        let slot = handle.index();
        let layout = match target {
            Target::Metal => metal::block(text, slot)?,
            Target::Direct3d12 if global.space == AddressSpace::Uniform => hlsl::block(text, slot)?,
            // HLSL reaches the other blocks by their bytes, at the offsets that the module has.
            _ => Layout::of_naga(&module, global.ty),
        };
        layout.compare(&block.ty).map_err(|difference| {
            let name = global.name.as_deref().unwrap_or_default();
            format!("in block {slot} `{name}`, {difference}")
        })?;
    }
    Ok(())
}

/// Finds the block that a variable stands for, by the bindings that [`Trial::naga_module`] gives.
fn reflected_block<'r>(reflection: &'r Reflection, global: &GlobalVariable) -> Option<&'r Block> {
    match global.space {
        AddressSpace::Immediate => reflection.push_constants.as_ref(),
        // WebGPU gets them as a uniform block, in a group after that of the resources.
        AddressSpace::Uniform if global.binding?.group == 1 => reflection.push_constants.as_ref(),
        AddressSpace::Uniform | AddressSpace::Storage { .. } => {
            let position = global.binding?.binding as usize / 2;
            match reflection.resources.get(position) {
                Some(resource) => resource.kind.block(),
                None => reflection.loose_uniforms.as_ref(),
            }
        }
        _ => None,
    }
}
