//! Pipelines: a program, and the state that goes with it.

use crate::context::Context;
use crate::convert;
use crate::extensions::Extension;
use crate::program::StartedProgram;
use crate::push_constants::{Uniform, UniformFinder};
use crate::slots::{Slots, UnitCounts};
use crate::source::{self, NamedUnit, Sources};
use glow::HasContext;
use rhi_core::backend::{GraphicsState, PipelineSpec};
use rhi_core::{Error, ErrorKind, Result, ensure, error};
use rhi_translate::glsl;

/// A compute or graphics pipeline.
pub(crate) struct Pipeline {
    pub program: glow::Program,
    pub slots: Slots,
    pub push_constants: Vec<Uniform>,
    /// The uniform that stands in for the first instance, where draws take none.
    pub first_instance: Option<glow::UniformLocation>,
    pub indirect_first_instance: IndirectFirstInstance,
    /// The uniform that makes up for the margin around the viewport, if it draws wide points.
    pub point_scale: Option<glow::UniformLocation>,
    /// The uniform that stands in for the view index, if a shader reads that.
    pub view_index: Option<ViewIndexUniform>,
    /// The fixed-function state, which a compute pipeline does not have.
    pub graphics: Option<GraphicsState>,
    /// The kind of primitive that draws make. It means nothing for compute.
    pub mode: u32,
    /// How many clip distances the shaders write.
    pub clip_distances: u32,
}

/// How the first instance of an indirect draw reaches a pipeline.
#[derive(Clone, Copy)]
pub(crate) enum IndirectFirstInstance {
    /// The context sees to all that depends on it.
    Native,
    /// The context sees to the vertex buffers. The shader reads it from the draw's arguments, as
    /// the attribute at this location.
    Attribute(u32),
    /// The CPU reads the arguments, which waits for the GPU.
    ReadBack,
}

pub(crate) struct ViewIndexUniform {
    pub location: glow::UniformLocation,
    /// GLSL declares the view index as `int`, and WGSL as `uint`.
    pub is_signed: bool,
}

impl Context {
    /// Writes the GLSL of a pipeline, and checks its resources against the context.
    pub fn sources_for(&mut self, spec: &PipelineSpec<'_>) -> Result<Sources> {
        let sources = Sources::new(&self.gl, spec)?;
        let unit_counts = sources.slots.unit_counts;
        self.check_unit_counts(unit_counts)?;
        self.units_used = self.units_used.max(unit_counts);
        Ok(sources)
    }

    /// Makes a pipeline, of the program that was `started` from its preferred stages if that has linked.
    pub fn create_pipeline(
        &mut self,
        spec: &PipelineSpec<'_>,
        sources: Sources,
        started: Option<StartedProgram>,
    ) -> Result<Pipeline> {
        let linked = started.and_then(|started| self.programs.finish(&self.gl, started));
        let program = linked.map_or_else(|| self.create_program(&sources), Ok);
        let program = program.map_err(|error| self.explain_refusal(error, spec))?;
        let pipeline = self.complete_pipeline(program, sources, spec);
        if pipeline.is_err() {
            self.programs.delete(&self.gl, program);
        }
        pipeline
    }

    fn create_program(&mut self, sources: &Sources) -> Result<glow::Program> {
        // This form does not link if the shaders have no varying to spare.
        if let Some(stages) = &sources.with_precise_depth
            && let Ok(program) = self.programs.create(&self.gl, stages)
        {
            return Ok(program);
        }
        self.programs.create(&self.gl, &sources.stages)
    }

    /// Prefers what baking said of a shader that the driver refuses, since that is in its author's terms.
    fn explain_refusal(&self, error: Error, spec: &PipelineSpec<'_>) -> Error {
        let target = source::dialect(&self.gl).target();
        let warning = spec
            .stages
            .iter()
            .find_map(|stage| stage.entry.warning_for(target));
        match warning {
            Some(reason) if error.kind() == ErrorKind::Unsupported => {
                error!(Unsupported, "it will not run on {target}: {reason}")
            }
            _ => error,
        }
    }

    /// Checks the limits on all stages together. The core has checked each stage alone.
    fn check_unit_counts(&self, counts: UnitCounts) -> Result<()> {
        let check = |count: u32, what: &str, limit: u32| {
            // A context that has no such resources does not know their limit either.
            if count > 0 {
                let most = self.gl.limit(limit);
                ensure!(
                    count <= most,
                    LimitExceeded,
                    "its stages use {count} {what} together, and OpenGL allows {most}"
                );
            }
            Ok(())
        };
        check(
            counts.storage_buffers,
            "storage buffers",
            glow::MAX_SHADER_STORAGE_BUFFER_BINDINGS,
        )?;
        check(counts.images, "storage textures", glow::MAX_IMAGE_UNITS)?;
        check(
            counts.textures,
            "pairs of texture and sampler",
            glow::MAX_COMBINED_TEXTURE_IMAGE_UNITS,
        )
    }

    /// Sets up a linked program, and finds the uniforms that draws and dispatches set.
    fn complete_pipeline(
        &self,
        program: glow::Program,
        sources: Sources,
        spec: &PipelineSpec<'_>,
    ) -> Result<Pipeline> {
        let push_constants = self.find_push_constants(program, spec)?;
        self.set_label(glow::PROGRAM, program.0, spec.label);
        self.set_units(program, &sources);
        let first_instance = self
            .uniform_location(program, glsl::FIRST_INSTANCE)
            .or_else(|| self.uniform_location(program, glsl::DIRECT_FIRST_INSTANCE));
        let indirect_first_instance =
            self.choose_indirect_first_instance(spec, &sources, first_instance.is_some());
        let point_scale = self.uniform_location(program, glsl::POINT_SCALE);
        let chooses_viewport = spec.graphics.is_some_and(|state| state.viewports > 1);
        ensure!(
            point_scale.is_none() || !chooses_viewport,
            Unsupported,
            "OpenGL cannot send wide points to several viewports; draw to each in turn"
        );
        let view_index = self.find_view_index(program, &sources);
        self.check_errors("make a pipeline")?;
        Ok(Pipeline {
            program,
            slots: sources.slots,
            push_constants,
            first_instance,
            indirect_first_instance,
            point_scale,
            view_index,
            graphics: spec.graphics.cloned(),
            mode: spec
                .graphics
                .map_or(glow::POINTS, |state| convert::draw_mode(state.topology)),
            clip_distances: sources.clip_distances,
        })
    }

    /// `has_uniform` says whether the shader reads the first instance from a uniform.
    fn choose_indirect_first_instance(
        &self,
        spec: &PipelineSpec<'_>,
        sources: &Sources,
        has_uniform: bool,
    ) -> IndirectFirstInstance {
        if has_uniform {
            return match sources.first_instance_attribute {
                Some(location) => IndirectFirstInstance::Attribute(location),
                None => IndirectFirstInstance::ReadBack,
            };
        }
        let buffers = spec.graphics.map_or(&[][..], |state| &state.vertex_buffers);
        let has_instance_data = buffers.iter().any(|buffer| buffer.step_rate > 0);
        if has_instance_data && !self.gl.has(Extension::IndirectFirstInstance) {
            IndirectFirstInstance::ReadBack
        } else {
            IndirectFirstInstance::Native
        }
    }

    fn uniform_location(
        &self,
        program: glow::Program,
        name: &str,
    ) -> Option<glow::UniformLocation> {
        // SAFETY: a baseline call, on a linked program.
        unsafe { self.gl.get_uniform_location(program, name) }
    }

    fn find_push_constants(
        &self,
        program: glow::Program,
        spec: &PipelineSpec<'_>,
    ) -> Result<Vec<Uniform>> {
        let mut finder = UniformFinder {
            gl: &self.gl,
            program,
            found: Vec::new(),
        };
        for (stage_index, stage) in spec.stages.iter().enumerate() {
            if let Some(block) = &stage.reflection.push_constants {
                finder.visit_block(&source::push_constants_name(stage_index), &block.ty)?;
            }
        }
        Ok(finder.found)
    }

    fn find_view_index(
        &self,
        program: glow::Program,
        sources: &Sources,
    ) -> Option<ViewIndexUniform> {
        let location = self.uniform_location(program, "RHI_view")?;
        let is_signed = sources
            .stages
            .iter()
            .any(|stage| stage.text.contains(" int RHI_view;"));
        Some(ViewIndexUniform {
            location,
            is_signed,
        })
    }

    /// Tells a program the units of its uniform blocks and samplers, and leaves it in use.
    fn set_units(&self, program: glow::Program, sources: &Sources) {
        let gl = &self.gl;
        // SAFETY: a baseline call, on a linked program.
        unsafe { gl.use_program(Some(program)) };
        for NamedUnit { name, unit } in &sources.uniform_blocks {
            // SAFETY: baseline calls, on a linked program and a block that it has.
            unsafe {
                if let Some(index) = gl.get_uniform_block_index(program, name) {
                    gl.uniform_block_binding(program, index, *unit);
                }
            }
        }
        for NamedUnit { name, unit } in &sources.samplers {
            if let Some(location) = self.uniform_location(program, name) {
                // SAFETY: a baseline call, with a location in the program that is in use.
                unsafe { gl.uniform_1_i32(Some(&location), *unit as i32) };
            }
        }
    }
}
