//! Turns a pipeline's SPIR-V into modules that naga and wgpu accept.
//!
//! naga reads only part of SPIR-V, and misreads some of that part. Each file here closes one such
//! gap by rewriting the SPIR-V into something equivalent that naga does read. A few also mend the
//! module that naga produces. [`translate`] runs them in order, and `refusal` explains to the
//! shader's author whatever is still refused.
//!
//! As in SPIR-V itself, every type, value, variable and block is named by a `u32` id.

mod arithmetic;
mod blocks;
mod composites;
mod copies;
mod emit;
mod infinities;
mod inspect;
mod loop_exits;
mod pairs;
mod pointers;
mod refusal;
mod resources;
mod samplers;
mod shared_memory;
mod switches;
mod types;
mod varyings;

use naga::valid::{Capabilities, ValidationFlags, Validator};
use rhi_core::backend::{PipelineSpec, StageSpec};
use rhi_core::shader::spirv::Module;
use rhi_core::{Result, Stage, error};

/// The shaders of a pipeline, ready for wgpu.
pub(crate) struct Translation {
    /// One module for each stage, in the pipeline's order.
    pub modules: Vec<naga::Module>,
    /// Whether wgpu has to zero shared memory, because the shader's own zeroing was taken out.
    pub zeroes_shared_memory: bool,
}

/// Translates every stage of a pipeline. For each set, `array_groups` gives the bind group that
/// holds the set's arrays.
pub(crate) fn translate(
    spec: &PipelineSpec<'_>,
    array_groups: &[u32],
    features: wgpu::Features,
) -> Result<Translation> {
    for stage in &spec.stages {
        refusal::check_row_major_storage(stage.reflection)?;
    }
    let mut spirv_modules = spec
        .stages
        .iter()
        .map(StageSpec::module)
        .collect::<Result<Vec<_>>>()?;
    for module in &spirv_modules {
        refusal::check_atomics(module)?;
    }

    let mut zeroes_shared_memory = false;
    if spec.graphics.is_none() {
        zeroes_shared_memory = shared_memory::leave_zeroing_to_wgpu(&mut spirv_modules[0]);
    }
    for module in &mut spirv_modules {
        rewrite_stage(module, spec, array_groups, features);
    }
    if let Some(state) = spec.graphics
        && let [vertex, later_stages @ ..] = &mut spirv_modules[..]
    {
        // wgpu has no stages between these two, and the fragment stage is optional.
        if let Some(fragment) = later_stages.first_mut() {
            varyings::widen_outputs(fragment, state);
        }
        varyings::match_interpolation(vertex, later_stages.first());
    }

    let mut modules = Vec::new();
    for (spirv, stage) in spirv_modules.iter().zip(&spec.stages) {
        modules.push(parse(spirv, stage.reflection.stage)?);
    }
    Ok(Translation {
        modules,
        zeroes_shared_memory,
    })
}

/// Applies the rewrites that look at only one stage.
fn rewrite_stage(
    module: &mut Module,
    spec: &PipelineSpec<'_>,
    array_groups: &[u32],
    features: wgpu::Features,
) {
    // naga refuses the name of any extension that it does not list, even one that is not needed.
    module.0.extensions.clear();
    resources::match_layout(module, spec, array_groups, features);
    samplers::split(module);
    varyings::flatten(module);
    blocks::flatten(module);
    arithmetic::rewrite(module);
    infinities::compute_at_run_time(module);
    switches::number_defaults(module);
    loop_exits::set_flag_before_exits(module);
    module.discard_by_killing();
    module.repeat_chains_where_used();
    types::remove_unused(module);
    types::declare_coordinate_vectors(module);
}

/// Has naga read the rewritten SPIR-V, then mends and validates the result.
fn parse(spirv: &Module, stage: Stage) -> Result<naga::Module> {
    use naga::front::spv;

    let explain = |cause: &dyn std::error::Error| refusal::explain(spirv, stage, cause);
    let options = spv::Options {
        adjust_coordinate_space: false,
        strict_capabilities: false,
        ..Default::default()
    };
    // naga panics on some valid modules.
    let outcome = std::panic::catch_unwind(|| {
        spv::Frontend::new(spirv.words().into_iter(), &options).parse()
    });
    let mut module = match outcome {
        Ok(Ok(module)) => module,
        Ok(Err(cause)) => return Err(explain(&cause)),
        Err(_) => return Err(explain(&error!(Shader, "naga panicked"))),
    };

    samplers::mark_comparisons(&mut module);
    loop_exits::break_where_flag_is_set(&mut module);
    switches::fill_empty_cases(&mut module);

    // wgpu validates too, but says only that the module is invalid.
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator
        .validate(&module)
        .map_err(|cause| explain(cause.as_inner()))?;
    Ok(module)
}

/// Returns the size of a module's push constants as wgpu counts it, which includes the padding at
/// the end of their block.
pub(crate) fn immediate_size(module: &naga::Module) -> u32 {
    module
        .global_variables
        .iter()
        .filter(|(_, global)| global.space == naga::AddressSpace::Immediate)
        .map(|(_, block)| module.types[block.ty].inner.size(module.to_ctx()))
        .max()
        .unwrap_or(0)
}

/// Compiles one of the backend's own shaders. It goes to wgpu as a naga module, because old
/// validation layers refuse SPIR-V that is marked as coming from WGSL.
pub(crate) fn built_in(device: &wgpu::Device, wgsl: &str) -> wgpu::ShaderModule {
    let module = naga::front::wgsl::parse_str(wgsl).expect("the backend's own shaders are valid");
    let source = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module));
    device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source,
    })
}
