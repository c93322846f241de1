//! Writes a module in a target's own language, with the options that wgpu gives naga.

use super::refusal::{contain_panics, describe_causes};
use crate::Refusal;
use naga::back::{hlsl, msl, spv, wgsl};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use rhi_shader::Target;

type Written = Result<String, Box<dyn std::error::Error>>;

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
    let options = msl::Options {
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
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_6,
        immediates_target: Some(hlsl::BindTarget {
            space: 1,
            ..Default::default()
        }),
        force_loop_bounding: false,
        ..Default::default()
    };
    let mut text = String::new();
    let pipeline = hlsl::PipelineOptions::default();
    let written = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, info, None)?;
    for name in written.entry_point_names {
        name?;
    }
    Ok(text)
}

fn write_wgsl(module: &naga::Module, info: &ModuleInfo) -> Written {
    Ok(wgsl::write_string(
        module,
        info,
        wgsl::WriterFlags::empty(),
    )?)
}
