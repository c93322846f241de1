//! Gives a pipeline's resources their units, and has the translator complete its GLSL.

use crate::capabilities::MAX_VERTEX_ATTRIBUTES;
use crate::extensions::Extension;
use crate::functions::Functions;
use crate::slots::Slots;
use rhi_core::backend::{BindingType, GraphicsState, PipelineSpec, Sharing};
use rhi_core::shader::Dialect;
use rhi_core::{Result, TextureFormat, Topology};
use rhi_translate::glsl::{self, Compiler, FloatDepth, PlacedStage, Storage};

pub(crate) use rhi_translate::glsl::{StageSource, push_constants_name};

/// The name of a uniform block or sampler in GLSL, with the unit that it has to be given.
pub(crate) struct NamedUnit {
    pub name: String,
    pub unit: u32,
}

/// The GLSL of a pipeline, and what has to be set once it is linked.
#[derive(Default)]
pub(crate) struct Sources {
    pub stages: Vec<StageSource>,
    /// The stages in a form that keeps small depths exact, where the context would round them.
    pub with_precise_depth: Option<Vec<StageSource>>,
    /// The attribute that can feed the first instance to the shader, if there is one.
    pub first_instance_attribute: Option<u32>,
    pub slots: Slots,
    /// The uniform blocks. The oldest versions cannot state their units in the source.
    pub uniform_blocks: Vec<NamedUnit>,
    /// The samplers, whose units those versions cannot state either.
    pub samplers: Vec<NamedUnit>,
    /// How many clip distances the pipeline writes.
    pub clip_distances: u32,
}

pub(crate) fn dialect(gl: &Functions) -> Dialect {
    Dialect {
        es: gl.is_es,
        version: gl.version * 10,
    }
}

/// The first lines of a shader of the backend's own.
pub(crate) fn header(gl: &Functions) -> String {
    let Dialect { es, version } = dialect(gl);
    if es {
        format!("#version {version} es\nprecision highp float;\nprecision highp int;\n")
    } else {
        format!("#version {version}\n")
    }
}

impl Sources {
    /// The form that is tried first.
    pub fn preferred_stages(&self) -> &[StageSource] {
        self.with_precise_depth.as_ref().unwrap_or(&self.stages)
    }

    pub fn new(gl: &Functions, spec: &PipelineSpec<'_>) -> Result<Self> {
        let compiler = Compiler {
            dialect: dialect(gl),
            has_first_instance: gl.has_first_instance(),
            has_clip_control: gl.has(Extension::ClipControl),
        };
        let mut sources = Self::default();
        let mut stages = Vec::new();
        for stage_index in 0..spec.stages.len() {
            stages.push(sources.place_resources(compiler.dialect, spec, stage_index)?);
        }
        let draws_points = spec
            .graphics
            .is_some_and(|state| state.topology == Topology::Points);
        let mut program = glsl::complete(compiler, &stages, draws_points)?;
        if let Some(state) = spec.graphics {
            program.scale_wide_points(draws_points);
            if !compiler.has_first_instance
                && program.reads_first_instance()
                && let Some(location) = attribute_for_first_instance(gl, state)
            {
                program.take_first_instance_from_attribute(location);
                sources.first_instance_attribute = Some(location);
            }
            // A shader gives all the samples of a pixel one depth, which would be a greater error.
            let has_plain_depth = state.viewports == 1 && state.depth_bias.clamp == 0.0;
            if !compiler.has_clip_control && state.samples == 1 && has_plain_depth {
                let precise = program.with_precise_depth(float_depth(state));
                sources.with_precise_depth = precise.map(|precise| precise.stages);
            }
        }
        sources.stages = program.stages;
        sources.clip_distances = program.clip_distances;
        Ok(sources)
    }

    /// Gives a unit to each resource of a stage.
    fn place_resources<'a>(
        &mut self,
        dialect: Dialect,
        spec: &'a PipelineSpec<'_>,
        stage_index: usize,
    ) -> Result<PlacedStage<'a>> {
        let stage = &spec.stages[stage_index];
        let (_, text) = stage.entry.glsl_for(dialect)?;
        let placement_of = |index: u32| stage.resources.get(index as usize).copied().flatten();
        let mut storage = Vec::new();
        for (number, resource) in text.resources.iter().enumerate() {
            let placement = match resource.resource {
                Some(index) => placement_of(index),
                None => stage.loose_uniforms,
            };
            // A resource that the pipeline does not use has no placement.
            let Some(placement) = placement else { continue };
            let entry = &spec.sets[placement.set as usize][placement.binding as usize];
            if entry.ty == BindingType::Sampler || !glsl::declares_resource(text, number) {
                continue;
            }

            let sampler = resource.sampler.and_then(placement_of);
            let unit = self.slots.assign_unit(&spec.sets, placement, sampler);
            let name = glsl::resource_name(stage_index, number);
            match entry.ty {
                BindingType::UniformBuffer => {
                    add_named_units(&mut self.uniform_blocks, name, unit, entry.count)
                }
                BindingType::SampledTexture(_)
                | BindingType::Texture(_)
                | BindingType::BufferTexture(_) => {
                    add_named_units(&mut self.samplers, name, unit, entry.count)
                }
                _ => storage.push(Storage {
                    number,
                    unit,
                    format: placement.format,
                    is_aliased: entry.sharing == Sharing::Memory,
                }),
            }
        }
        Ok(PlacedStage {
            entry: stage.entry,
            glsl: text,
            specialized: stage.specialized,
            reflection: stage.reflection,
            constants: stage.constants,
            aliased: &stage.aliased,
            storage,
        })
    }
}

/// Finds a free location, if the context can point an attribute at a draw's first instance.
fn attribute_for_first_instance(gl: &Functions, state: &GraphicsState) -> Option<u32> {
    // Only these versions have a stride of 0.
    if !gl.has(Extension::IndirectFirstInstance) || !gl.at_least(43, 31) {
        return None;
    }
    let is_taken = |location| {
        let mut attributes = state
            .vertex_buffers
            .iter()
            .flat_map(|buffer| &buffer.attributes);
        attributes.any(|attribute| attribute.location == location)
    };
    let locations = gl
        .limit(glow::MAX_VERTEX_ATTRIBS)
        .min(MAX_VERTEX_ATTRIBUTES);
    (0..locations).rfind(|&location| !is_taken(location))
}

/// Describes the depth attachment, if the pipeline tests against one of floats.
fn float_depth(state: &GraphicsState) -> Option<FloatDepth> {
    let has_floats = matches!(
        state.depth_stencil,
        Some(TextureFormat::Depth32Float | TextureFormat::Depth32FloatStencil8)
    );
    (has_floats && state.tests_depth()).then_some(FloatDepth {
        constant_bias: state.depth_bias.constant,
        slope_bias: state.depth_bias.slope,
    })
}

/// Lists a resource both as an array and by its plain name, since one element may be either. The
/// names that the program does not have are skipped later.
fn add_named_units(list: &mut Vec<NamedUnit>, name: String, first_unit: u32, count: u32) {
    for element in 0..count {
        list.push(NamedUnit {
            name: format!("{name}[{element}]"),
            unit: first_unit + element,
        });
    }
    list.push(NamedUnit {
        name,
        unit: first_unit,
    });
}
