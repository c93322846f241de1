//! Turns a pipeline's SPIR-V into modules that naga and wgpu accept.
//!
//! naga reads only part of SPIR-V, and misreads some of that part. Each file here closes one such
//! gap by rewriting the SPIR-V into something equivalent that naga does read. A few also mend the
//! module that naga produces. [`translate`] runs them in order, and `refusal` explains to the
//! shader's author whatever is still refused.
//!
//! A stage that was written in WGSL needs none of that, and goes through [`wgsl`].
//!
//! As in SPIR-V itself, every type, value, variable and block is named by a `u32` id.

mod arithmetic;
mod atomics;
mod barriers;
mod block_arrays;
mod blocks;
mod browser;
mod built_ins;
mod coherence;
mod composites;
mod copies;
mod emit;
mod exchanges;
mod floats;
mod foreign;
mod indexed_stores;
mod infinities;
mod inspect;
mod integers;
mod interpolation;
mod loop_exits;
mod matrices;
mod pairs;
mod pointers;
mod precise;
mod push_constants;
mod refusal;
mod resources;
mod samplers;
mod samples;
mod shared_memory;
mod structure;
mod subgroup_inputs;
mod switches;
mod textures;
mod twins;
mod types;
mod uniformity;
mod varyings;
pub mod wgsl;
#[cfg(feature = "check")]
pub(crate) mod writers;

use crate::subgroups::{self, Consumer};
use crate::table::{self, Construct};
use crate::{Refusal, with_bounded_growth};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use rhi_shader::spirv::{Module, Placement};
use rhi_shader::{Entry, Reflection, Result, Stage, Target, Wgsl};

pub use browser::WGSL_PRELUDE;
pub use resources::{Aliasing, Binding, StorageAccess};
pub use textures::{MAX_SPLIT_ELEMENTS, TextureBinding, element_binding, spare_bindings};

/// What translation has to know about a pipeline.
pub struct Pipeline<'a> {
    /// The API under wgpu.
    pub target: Target,
    /// Its stages, in order.
    pub stages: Vec<PlacedStage<'a>>,
    /// For each set, how each of its bindings is declared to wgpu.
    pub sets: Vec<Vec<Binding>>,
    /// The number of channels of each colour attachment.
    pub attachment_channels: Vec<u32>,
    /// What else it draws to.
    pub attachments: Attachments,
    /// How the device can be told of buffers that overlap, if it can.
    pub aliasing: Option<Aliasing>,
    /// The bind group whose binding 0 is a uniform buffer with the push constants, on a device that has none.
    pub push_constant_group: Option<u32>,
}

/// What decides which outputs of a fragment shader count, and where its samples lie.
#[derive(Clone, Copy)]
pub struct Attachments {
    /// The number of samples in a pixel.
    pub samples: u32,
    /// Whether there is a depth attachment.
    pub has_depth: bool,
    /// Whether a blend factor reads the second source.
    pub blends_second_source: bool,
}

impl Attachments {
    /// Attachments that take every output.
    pub const FULL: Self = Self {
        samples: 4,
        has_depth: true,
        blends_second_source: true,
    };
}

/// One stage of a [`Pipeline`].
pub struct PlacedStage<'a> {
    /// The shader as baked.
    pub entry: &'a Entry,
    /// Its SPIR-V, specialized and with its resources in place.
    pub module: Module,
    /// The reflection of the specialized SPIR-V.
    pub reflection: &'a Reflection,
    /// The place of each reflected resource; `None` if it is unused.
    pub placements: &'a [Option<Placement>],
}

impl PlacedStage<'_> {
    /// Returns the stage's WGSL, if it has any and the target can be given that.
    fn usable_wgsl(&self, pipeline: &Pipeline<'_>) -> Option<&Wgsl> {
        let wgsl = self.entry.wgsl.as_ref()?;
        let target = pipeline.target;
        if varyings::need_spirv(pipeline) {
            return None;
        }
        // Subgroup barriers are fitted to each target only in SPIR-V.
        if wgsl.text.contains("subgroupBarrier") {
            return None;
        }
        if pipeline.push_constant_group.is_some() && self.reflection.push_constants.is_some() {
            return None;
        }
        if self.module.is_mended_for_llvmpipe() {
            return None;
        }
        if textures::needs_spirv(self, target) {
            return None;
        }
        let is_misread = blocks::misreads_wgsl(&self.module, target);
        (!is_misread && !blocks::pads_end_of_buffer(&wgsl.text)).then_some(wgsl)
    }
}

/// The shaders of a pipeline, ready for wgpu.
pub struct Translation {
    /// One module for each stage, in the pipeline's order.
    pub modules: Vec<naga::Module>,
    /// Whether wgpu has to zero shared memory, because the shader's own zeroing was taken out.
    pub zeroes_shared_memory: bool,
    /// The constructs that naga has read from SPIR-V.
    pub constructs: Vec<Construct>,
}

/// A refusal, with the position of the stage that it is about.
pub(crate) struct StageRefusal {
    pub stage: usize,
    pub refusal: Refusal,
}

/// Translates every stage of a pipeline.
pub fn translate(pipeline: &Pipeline<'_>) -> Result<Translation> {
    translate_stages(pipeline).map_err(|StageRefusal { stage, refusal }| {
        refusal.into_error(pipeline.stages[stage].entry, pipeline.target)
    })
}

pub(crate) fn translate_stages(pipeline: &Pipeline<'_>) -> Result<Translation, StageRefusal> {
    let mut spirv_modules = Vec::new();
    let mut zeroes_shared_memory = false;
    for (stage, placed) in pipeline.stages.iter().enumerate() {
        let mut module = placed.module.clone();
        if placed.usable_wgsl(pipeline).is_some() {
            // Its SPIR-V only tells the other stage of their interface.
            spirv_modules.push(module);
            continue;
        }
        if placed.reflection.stage == Stage::Compute {
            zeroes_shared_memory = shared_memory::leave_zeroing_to_wgpu(&mut module);
        }
        let rewrite = |module: &mut Module| {
            refusal::contain_panics(|| rewrite_stage(module, placed.reflection, pipeline))
        };
        with_bounded_growth(&mut module, rewrite)
            .map_err(|refusal| StageRefusal { stage, refusal })?;
        spirv_modules.push(module);
    }

    let mut modules = Vec::new();
    let mut constructs = Vec::new();
    for (stage, spirv) in spirv_modules.iter().enumerate() {
        let placed = &pipeline.stages[stage];
        let module = refusal::contain_panics(|| match placed.usable_wgsl(pipeline) {
            Some(text) => {
                table::check_numbers(spirv, pipeline.target)?;
                wgsl::translate(text, placed, pipeline)
            }
            None => {
                constructs.extend(table::check(spirv, pipeline.target)?);
                parse(spirv)
            }
        });
        modules.push(module.map_err(|refusal| StageRefusal { stage, refusal })?);
    }
    if let [vertex, fragment] = &mut modules[..] {
        wgsl::match_interpolation(vertex, fragment);
    }
    for (stage, module) in modules.iter_mut().enumerate() {
        indexed_stores::spell_out(module, pipeline.target);
        if pipeline.target == Target::WebGpu {
            let is_from_spirv = pipeline.stages[stage].usable_wgsl(pipeline).is_none();
            browser::fit(module, is_from_spirv)
                .map_err(|refusal| StageRefusal { stage, refusal })?;
        }
        if pipeline.target == Target::WgpuVulkan {
            twins::separate_types(module);
        }
    }
    Ok(Translation {
        modules,
        zeroes_shared_memory,
        constructs,
    })
}

/// Applies the rewrites that look at only one stage.
fn rewrite_stage(
    module: &mut Module,
    reflection: &Reflection,
    pipeline: &Pipeline<'_>,
) -> Result<(), Refusal> {
    refusal::check_stage(reflection, pipeline.target)?;

    // naga refuses the name of any extension that it does not list, even one that is not needed.
    module.0.extensions.clear();
    module.0.debug_module_processed.clear();
    // FXC cannot index inputs by a variable, even through a copy.
    module.index_varyings_by_constants();
    varyings::rewrite(module, reflection.stage, pipeline)?;
    module.leave_loops_before_killing();
    foreign::rewrite(module)?;
    barriers::match_target(module, reflection.stage, pipeline.target)?;
    coherence::match_target(module, pipeline.target)?;
    atomics::rewrite(module)?;
    subgroups::rewrite(module, Consumer::Naga);
    subgroup_inputs::compute_missing(module, reflection.stage);
    resources::match_layout(module, &pipeline.sets, pipeline.aliasing);
    block_arrays::split(module, &pipeline.sets)?;
    textures::rewrite(module, &pipeline.sets)?;
    if let Some(group) = pipeline.push_constant_group {
        push_constants::move_to_group(module, group);
    }
    blocks::rewrite(module, pipeline.target)?;
    exchanges::pass_results_through_variables(module);
    arithmetic::rewrite(module, pipeline.target)?;
    infinities::compute_at_run_time(module);
    switches::number_defaults(module);
    loop_exits::set_flag_before_exits(module);
    module.repeat_chains_where_used();
    // naga trips over a texture type with no format even if nothing uses it.
    module.remove_unused_types();
    types::declare_coordinate_vectors(module);
    Ok(())
}

/// Has naga read the rewritten SPIR-V, then mends and validates the result.
fn parse(spirv: &Module) -> Result<naga::Module, Refusal> {
    use naga::front::spv;

    let options = spv::Options {
        adjust_coordinate_space: false,
        strict_capabilities: false,
        ..Default::default()
    };
    let frontend = spv::Frontend::new(spirv.words().into_iter(), &options);
    let mut module = frontend.parse().map_err(|cause| refusal::explain(&cause))?;

    varyings::restore_sampling(spirv, &mut module);
    loop_exits::break_where_flag_is_set(&mut module);
    switches::join_falling_cases(&mut module);
    exchanges::retry_spurious_failures(&mut module);
    textures::mend(&mut module);

    // wgpu validates too, but says only that the module is invalid.
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator
        .validate(&module)
        .map_err(|cause| refusal::explain(cause.as_inner()))?;
    Ok(module)
}
