//! Writes a module in a target's own language, with the options that wgpu gives naga.

use super::refusal::{contain_panics, describe_causes};
use crate::{FxcSource, Refusal};
use naga::AddressSpace;
use naga::back::{hlsl, msl, spv, wgsl};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use rhi_shader::Target;

type Written<T = String> = Result<T, Box<dyn std::error::Error>>;

/// What wgpu offers on Direct3D 12 only with DXC, or never.
const BEYOND_FXC: Capabilities = Capabilities::FLOAT64
    .union(Capabilities::MULTIVIEW)
    .union(Capabilities::SHADER_FLOAT16)
    .union(Capabilities::SHADER_INT16)
    .union(Capabilities::SHADER_INT64)
    .union(Capabilities::SUBGROUP);

/// Gives the text for a target of wgpu's. It is empty for Vulkan, whose SPIR-V is written and dropped.
pub fn write(module: &naga::Module, target: Target) -> Result<String, Refusal> {
    let (capabilities, writer): (Capabilities, fn(&naga::Module, &ModuleInfo) -> Written) =
        match target {
            Target::Metal => (msl::supported_capabilities(), write_metal),
            Target::Direct3d12 => (hlsl::supported_capabilities(), write_hlsl),
            Target::WebGpu => (wgsl::supported_capabilities(), write_wgsl),
            _ => (spv::supported_capabilities(), write_spirv),
        };
    let refuse =
        |cause: &dyn std::error::Error| Refusal::unforeseen("naga", describe_causes(cause));
    contain_panics(|| {
        let mut validator = Validator::new(ValidationFlags::all(), capabilities);
        let info = validator
            .validate(module)
            .map_err(|cause| super::wgsl::refuse_invalid(&cause))?;
        writer(module, &info).map_err(|cause| refuse(&*cause))
    })
}

/// Gives the HLSL for FXC, or `None` if the module needs more than that has.
pub fn write_for_fxc(module: &naga::Module) -> Result<Option<FxcSource>, Refusal> {
    contain_panics(|| {
        let capabilities = hlsl::supported_capabilities() - BEYOND_FXC;
        let Ok(info) = Validator::new(ValidationFlags::all(), capabilities).validate(module) else {
            return Ok(None);
        };
        let source = write_hlsl_for(module, &info, hlsl::ShaderModel::V5_1);
        let source =
            source.map_err(|cause| Refusal::unforeseen("naga", describe_causes(&*cause)))?;
        Ok(Some(source))
    })
}

/// Lists the global variables with their positions, which serve as their slots. naga makes up the slots of any that
/// a byte cannot number.
fn slots(module: &naga::Module) -> impl Iterator<Item = (u8, &naga::GlobalVariable)> {
    let globals = module.global_variables.iter().map(|(_, global)| global);
    (0..u8::MAX).zip(globals)
}

const BOUNDS_CHECKS: BoundsCheckPolicies = BoundsCheckPolicies {
    index: BoundsCheckPolicy::Restrict,
    buffer: BoundsCheckPolicy::Restrict,
    image_load: BoundsCheckPolicy::Restrict,
    binding_array: BoundsCheckPolicy::Unchecked,
};

fn write_spirv(module: &naga::Module, info: &ModuleInfo) -> Written {
    let options = spv::Options {
        lang_version: (1, 5),
        bounds_check_policies: BOUNDS_CHECKS,
        ..Default::default()
    };
    spv::write_vec(module, info, &options, None)?;
    Ok(String::new())
}

fn write_metal(module: &naga::Module, info: &ModuleInfo) -> Written {
    let mut resources = msl::EntryPointResources::default();
    for (slot, global) in slots(module) {
        match global.space {
            AddressSpace::Immediate => resources.immediates_buffer = Some(slot),
            AddressSpace::Uniform | AddressSpace::Storage { .. } => {
                let target = msl::BindTarget {
                    buffer: Some(slot),
                    mutable: true,
                    ..Default::default()
                };
                resources
                    .resources
                    .extend(global.binding.map(|binding| (binding, target)));
            }
            _ => {}
        }
    }
    let names = module.entry_points.iter().map(|it| it.name.clone());
    let options = msl::Options {
        per_entry_point_map: names.map(|name| (name, resources.clone())).collect(),
        lang_version: (3, 1),
        bounds_check_policies: BOUNDS_CHECKS,
        force_loop_bounding: false,
        ..Default::default()
    };
    let (text, written) = msl::write_string(module, info, &options, &Default::default())?;
    for name in written.entry_point_names {
        name?;
    }
    Ok(text)
}

fn write_hlsl(module: &naga::Module, info: &ModuleInfo) -> Written {
    Ok(write_hlsl_for(module, info, hlsl::ShaderModel::V6_6)?.text)
}

fn write_hlsl_for(
    module: &naga::Module,
    info: &ModuleInfo,
    shader_model: hlsl::ShaderModel,
) -> Written<FxcSource> {
    let target = |space, register| hlsl::BindTarget {
        space,
        register,
        ..Default::default()
    };
    // In a space of its own, no array of textures runs into the next resource.
    let mut binding_map = hlsl::BindingMap::default();
    for (slot, global) in slots(module) {
        binding_map.extend(global.binding.map(|binding| (binding, target(slot, 0))));
    }
    let options = hlsl::Options {
        shader_model,
        binding_map,
        immediates_target: Some(target(0, 1)),
        special_constants_binding: Some(target(0, 2)),
        force_loop_bounding: false,
        ..Default::default()
    };
    let mut text = String::new();
    let pipeline = hlsl::PipelineOptions::default();
    let written = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, info, None)?;
    let name = written.entry_point_names.into_iter().next();
    let entry_point = name.ok_or("the module has no entry point")??;
    Ok(FxcSource { text, entry_point })
}

fn write_wgsl(module: &naga::Module, info: &ModuleInfo) -> Written {
    Ok(wgsl::write_string(
        module,
        info,
        wgsl::WriterFlags::empty(),
    )?)
}
