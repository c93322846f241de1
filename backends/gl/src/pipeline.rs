//! Pipelines: a program, and the state that goes with it.

use crate::bindings::Slots;
use crate::context::Context;
use crate::convert;
use crate::functions::Part;
use crate::push_constants::{self, Uniform};
use crate::source::{self, Sources};
use glow::HasContext;
use rhi_core::backend::{BlendState, GraphicsState, PipelineSpec};
use rhi_core::{ColorMask, CullMode, FrontFace, Result, Topology, ensure};

pub(crate) const MAX_CLIP_DISTANCES: u32 = 8;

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
    clip_distances: u32,
}

impl Context {
    pub fn new_pipeline(&mut self, spec: &PipelineSpec<'_>) -> Result<Pipeline> {
        let sources = Sources::new(&self.gl, spec)?;
        let units = sources.slots.units;
        let needs = [
            ("storage buffers", units.storage_buffers, glow::MAX_SHADER_STORAGE_BUFFER_BINDINGS),
            ("storage textures", units.images, glow::MAX_IMAGE_UNITS),
            ("pairs of texture and sampler", units.textures, glow::MAX_COMBINED_TEXTURE_IMAGE_UNITS),
        ];
        for (what, count, limit) in needs.into_iter().filter(|need| need.1 > 0) {
            let most = self.gl.number(limit);
            ensure!(count <= most, LimitExceeded, "its stages use {count} {what} together, and OpenGL allows {most}");
        }
        self.units = self.units.max(units);
        let program = self.programs.create(&self.gl, &sources.stages)?;
        self.complete(program, sources, spec).inspect_err(|_| self.programs.delete(&self.gl, program))
    }

    fn complete(&self, program: glow::Program, sources: Sources, spec: &PipelineSpec<'_>) -> Result<Pipeline> {
        let (gl, mut uniforms) = (&self.gl, Vec::new());
        for (number, stage) in spec.stages.iter().enumerate() {
            if let Some(block) = &stage.reflection.push_constants {
                push_constants::find(gl, program, &source::push_constants(number), 0, &block.ty, &mut uniforms)?;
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
                gl.uniform_1_i32(gl.get_uniform_location(program, name).as_ref(), *unit as i32);
            }
            ["SPIRV_Cross_BaseInstance", "RHI_view"].map(|name| gl.get_uniform_location(program, name))
        };
        self.check("make a pipeline")?;
        Ok(Pipeline {
            program,
            slots: sources.slots,
            push_constants: uniforms,
            first_instance,
            view,
            is_view_signed: sources.stages.iter().any(|(_, text)| text.contains(" int RHI_view;")),
            graphics: spec.graphics.cloned(),
            mode: spec.graphics.map_or(glow::POINTS, |state| convert::topology(state.topology)),
            clip_distances: sources.clip_distances,
        })
    }

    /// Sets all the fixed-function state of a pipeline but its stencil functions, which include the reference.
    pub fn set_graphics_state(&self, pipeline: &Pipeline, state: &GraphicsState) {
        let (gl, (bias, slope)) = (&self.gl, state.depth_bias);
        self.set_switches(Some(state), pipeline.clip_distances);
        // SAFETY: the contract.
        unsafe {
            if state.cull_mode != CullMode::None {
                gl.cull_face(if state.cull_mode == CullMode::Front { glow::FRONT } else { glow::BACK });
            }
            // The picture is upside down, so its windings are reversed.
            gl.front_face(if state.front_face == FrontFace::Clockwise { glow::CCW } else { glow::CW });
            gl.line_width(state.line_width);
            gl.polygon_offset(slope, bias as f32);
            gl.depth_func(convert::compare(state.depth_compare));
            gl.depth_mask(state.depth_write);
            if let Topology::Patches(size) = state.topology {
                gl.patch_parameter_i32(glow::PATCH_VERTICES, size as i32);
            }
            for (face, ops) in [glow::FRONT, glow::BACK].into_iter().zip(state.stencil.iter().flatten()) {
                let [fail, depth_fail, pass] = [ops.fail, ops.depth_fail, ops.pass].map(convert::stencil_op);
                gl.stencil_op_separate(face, fail, depth_fail, pass);
                gl.stencil_mask_separate(face, state.stencil_masks[1].into());
            }
        }
        match &state.colors[..] {
            [(_, first), rest @ ..] if rest.iter().all(|(_, blend)| blend == first) => self.set_blend(None, first),
            colors => (0..).zip(colors).for_each(|(index, (_, blend))| self.set_blend(Some(index), blend)),
        }
    }

    /// Sets the state for a draw of the backend's own, to one integer attachment.
    pub fn set_plain_state(&mut self) {
        self.attributes = self.switch_attributes(self.attributes, 0);
        self.set_switches(None, 0);
        self.gl.switch(glow::BLEND, false);
    }

    /// Goes from one set of vertex attributes to another, with a bit for each, and returns the second.
    pub fn switch_attributes(&self, from: u32, to: u32) -> u32 {
        for location in (0..32).filter(|location| (from ^ to) >> location & 1 == 1) {
            // SAFETY: the contract.
            unsafe {
                match to >> location & 1 {
                    0 => self.gl.disable_vertex_attrib_array(location),
                    _ => self.gl.enable_vertex_attrib_array(location),
                }
            }
        }
        to
    }

    fn set_switches(&self, state: Option<&GraphicsState>, clip_distances: u32) {
        let (gl, is) = (&self.gl, |test: fn(&GraphicsState) -> bool| state.is_some_and(test));
        let is_biased = is(GraphicsState::is_biased);
        gl.switch(glow::CULL_FACE, is(|state| state.cull_mode != CullMode::None));
        gl.switch(glow::DEPTH_TEST, is(GraphicsState::tests_depth));
        gl.switch(glow::STENCIL_TEST, is(|state| state.stencil.is_some()));
        gl.switch(glow::POLYGON_OFFSET_FILL, is_biased);
        gl.switch(self.restart_switch(), is(GraphicsState::restarts));
        if gl.has(Part::DepthClamp) {
            gl.switch(glow::DEPTH_CLAMP, is(|state| state.depth_clamp));
        }
        if gl.has(Part::ClipDistance) {
            (0..MAX_CLIP_DISTANCES).for_each(|n| gl.switch(glow::CLIP_DISTANCE0 + n, n < clip_distances));
        }
        if !gl.is_es {
            gl.switch(glow::POLYGON_OFFSET_LINE, is_biased);
            // SAFETY: the contract.
            unsafe {
                gl.polygon_mode(glow::FRONT_AND_BACK, if is(|state| state.wireframe) { glow::LINE } else { glow::FILL })
            };
        }
    }

    pub fn restart_switch(&self) -> u32 {
        if self.gl.is_es || self.gl.has(Part::FixedRestartIndex) {
            glow::PRIMITIVE_RESTART_FIXED_INDEX
        } else {
            glow::PRIMITIVE_RESTART
        }
    }

    /// Sets the blending of one attachment, or of all.
    fn set_blend(&self, index: Option<u32>, blend: &BlendState) {
        let mask = [ColorMask::R, ColorMask::G, ColorMask::B, ColorMask::A].map(|channel| blend.mask.contains(channel));
        let equations = [blend.color.2, blend.alpha.2].map(convert::blend_op);
        self.set_raw_blend(index, blend.blends(), blend.factors().map(convert::blend_factor), equations, mask);
    }

    pub fn set_raw_blend(&self, index: Option<u32>, on: bool, factors: [u32; 4], equations: [u32; 2], mask: [bool; 4]) {
        let (gl, [source, destination, source_alpha, destination_alpha], [r, g, b, a]) = (&self.gl, factors, mask);
        // The host may use an advanced equation, which the separate calls refuse.
        let [color, alpha] = equations;
        // SAFETY: the contract.
        unsafe {
            if let Some(index) = index {
                if on {
                    gl.enable_draw_buffer(glow::BLEND, index)
                } else {
                    gl.disable_draw_buffer(glow::BLEND, index)
                }
                gl.color_mask_draw_buffer(index, r, g, b, a);
                if gl.has(Part::IndexedBlend) {
                    gl.blend_func_separate_draw_buffer(index, source, destination, source_alpha, destination_alpha);
                    match color == alpha {
                        true => gl.blend_equation_draw_buffer(index, color),
                        false => gl.blend_equation_separate_draw_buffer(index, color, alpha),
                    }
                }
            } else {
                gl.switch(glow::BLEND, on);
                gl.blend_func_separate(source, destination, source_alpha, destination_alpha);
                if color == alpha {
                    gl.blend_equation(color)
                } else {
                    gl.blend_equation_separate(color, alpha)
                }
                gl.color_mask(r, g, b, a);
            }
        }
    }
}
