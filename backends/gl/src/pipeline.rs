//! Pipelines: a program, and the state that goes with it.

use crate::bindings::Slots;
use crate::context::Context;
use crate::convert;
use crate::push_constants::{self, Uniform};
use crate::source::{self, Sources};
use glow::HasContext;
use rhi_core::backend::{GraphicsState, PipelineSpec};
use rhi_core::{Result, ensure};

pub(crate) struct Pipeline {
    pub program: glow::Program,
    pub slots: Slots,
    pub push_constants: Vec<Uniform>,
    /// The uniform that stands in for the first instance, where draws take none.
    pub first_instance: Option<glow::UniformLocation>,
    /// The uniform that stands in for the view index.
    pub view: Option<glow::UniformLocation>,
    pub is_view_signed: bool,
    pub graphics: Option<GraphicsState>,
    pub mode: u32,
    pub clip_distances: u32,
}

impl Context {
    pub fn new_pipeline(&mut self, spec: &PipelineSpec<'_>) -> Result<Pipeline> {
        let sources = Sources::new(&self.gl, spec)?;
        let units = sources.slots.units;
        let needs = [
            (
                "storage buffers",
                units.storage_buffers,
                glow::MAX_SHADER_STORAGE_BUFFER_BINDINGS,
            ),
            ("storage textures", units.images, glow::MAX_IMAGE_UNITS),
            (
                "pairs of texture and sampler",
                units.textures,
                glow::MAX_COMBINED_TEXTURE_IMAGE_UNITS,
            ),
        ];
        for (what, count, limit) in needs.into_iter().filter(|need| need.1 > 0) {
            let most = self.gl.number(limit);
            ensure!(
                count <= most,
                LimitExceeded,
                "its stages use {count} {what} together, and OpenGL allows {most}"
            );
        }
        self.units = self.units.max(units);
        let program = self.programs.create(&self.gl, &sources.stages)?;
        self.complete(program, sources, spec)
            .inspect_err(|_| self.programs.delete(&self.gl, program))
    }

    fn complete(
        &self,
        program: glow::Program,
        sources: Sources,
        spec: &PipelineSpec<'_>,
    ) -> Result<Pipeline> {
        let (gl, mut uniforms) = (&self.gl, Vec::new());
        for (number, stage) in spec.stages.iter().enumerate() {
            if let Some(block) = &stage.reflection.push_constants {
                push_constants::find(
                    gl,
                    program,
                    &source::push_constants(number),
                    0,
                    &block.ty,
                    &mut uniforms,
                )?;
            }
        }
        self.label(glow::PROGRAM, program.0, spec.label);
        // SAFETY: the contract.
        let [first_instance, view] = unsafe {
            gl.use_program(Some(program));
            for (name, unit) in &sources.blocks {
                gl.get_uniform_block_index(program, name)
                    .inspect(|&index| gl.uniform_block_binding(program, index, *unit));
            }
            for (name, unit) in &sources.samplers {
                gl.uniform_1_i32(
                    gl.get_uniform_location(program, name).as_ref(),
                    *unit as i32,
                );
            }
            ["SPIRV_Cross_BaseInstance", "RHI_view"]
                .map(|name| gl.get_uniform_location(program, name))
        };
        self.check("make a pipeline")?;
        Ok(Pipeline {
            program,
            slots: sources.slots,
            push_constants: uniforms,
            first_instance,
            view,
            is_view_signed: sources
                .stages
                .iter()
                .any(|(_, text)| text.contains(" int RHI_view;")),
            graphics: spec.graphics.cloned(),
            mode: spec
                .graphics
                .map_or(glow::POINTS, |state| convert::topology(state.topology)),
            clip_distances: sources.clip_distances,
        })
    }
}
