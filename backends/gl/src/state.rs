//! The context's fixed-function state. Whatever this sets, `host_state` has to save.

use crate::context::Context;
use crate::convert;
use crate::functions::Part;
use crate::pipeline::Pipeline;
use glow::HasContext;
use rhi_core::backend::{BlendState, GraphicsState};
use rhi_core::{ColorMask, CullMode, FrontFace, Topology};

pub(crate) const MAX_CLIP_DISTANCES: u32 = 8;

impl Context {
    /// Each switch that no pipeline sets, with the position that the backend relies on.
    pub fn fixed_switches(&self) -> impl Iterator<Item = (u32, bool)> + use<> {
        const ALPHA_TEST: u32 = 0x0BC0;
        const POINT_SMOOTH: u32 = 0x0B10;
        const LINE_STIPPLE: u32 = 0x0B24;
        const POLYGON_STIPPLE: u32 = 0x0B42;
        const POINT_SPRITE: u32 = 0x8861;
        let (gl, desktop, legacy) = (&self.gl, !self.gl.is_es, self.is_compatibility_profile);
        let switches = [
            (true, glow::DITHER, false),
            (true, glow::RASTERIZER_DISCARD, false),
            (true, glow::SAMPLE_ALPHA_TO_COVERAGE, false),
            (true, glow::SAMPLE_COVERAGE, false),
            (gl.at_least(32, 31), glow::SAMPLE_MASK, false),
            (gl.at_least(40, 32), glow::SAMPLE_SHADING, false),
            (desktop, glow::SAMPLE_ALPHA_TO_ONE, false),
            (desktop, glow::COLOR_LOGIC_OP, false),
            (desktop, glow::LINE_SMOOTH, false),
            (desktop, glow::POLYGON_SMOOTH, false),
            (desktop, glow::POLYGON_OFFSET_POINT, false),
            (desktop, glow::PRIMITIVE_RESTART, false),
            (desktop, glow::FRAMEBUFFER_SRGB, false),
            (desktop, glow::MULTISAMPLE, true),
            (desktop, glow::PROGRAM_POINT_SIZE, true),
            (desktop, glow::TEXTURE_CUBE_MAP_SEAMLESS, true),
            (
                !desktop && gl.has_extension("EXT_sRGB_write_control"),
                glow::FRAMEBUFFER_SRGB,
                true,
            ),
            (legacy, ALPHA_TEST, false),
            (legacy, POINT_SMOOTH, false),
            (legacy, LINE_STIPPLE, false),
            (legacy, POLYGON_STIPPLE, false),
            (legacy, POINT_SPRITE, true),
        ];
        switches
            .into_iter()
            .filter_map(|(exists, switch, on)| exists.then_some((switch, on)))
    }

    /// Each parameter of pixel transfers, with the value that the backend relies on.
    pub fn pixel_store(&self) -> impl Iterator<Item = (u32, i32)> + use<> {
        use glow::*;
        let everywhere = [
            PACK_ROW_LENGTH,
            PACK_SKIP_PIXELS,
            PACK_SKIP_ROWS,
            UNPACK_ROW_LENGTH,
            UNPACK_IMAGE_HEIGHT,
            UNPACK_SKIP_PIXELS,
            UNPACK_SKIP_ROWS,
            UNPACK_SKIP_IMAGES,
        ];
        let desktop = [
            PACK_IMAGE_HEIGHT,
            PACK_SKIP_IMAGES,
            PACK_SWAP_BYTES,
            UNPACK_SWAP_BYTES,
        ];
        let zeros = everywhere
            .into_iter()
            .chain((!self.gl.is_es).then_some(desktop).into_iter().flatten());
        let zeros = zeros.chain(
            self.gl
                .is_desktop(42)
                .then_some(UNPACK_COMPRESSED_BLOCK_SIZE),
        );
        zeros
            .map(|name| (name, 0))
            .chain([(PACK_ALIGNMENT, 1), (UNPACK_ALIGNMENT, 1)])
    }

    /// Sets all that work relies on and does not set itself, after others have used the context.
    pub fn reset_state(&mut self) {
        if !std::mem::take(&mut self.is_disturbed) {
            return;
        }
        let gl = &self.gl;
        self.fixed_switches()
            .for_each(|(switch, on)| gl.switch(switch, on));
        // SAFETY: the contract.
        unsafe {
            self.pixel_store()
                .for_each(|(name, value)| gl.pixel_store_i32(name, value));
            gl.disable(glow::SCISSOR_TEST);
            gl.bind_vertex_array(Some(self.vertex_array));
            if gl.has(Part::IndirectCount) {
                // Mesa takes the count of every indirect draw from a buffer that is bound here.
                gl.bind_buffer(glow::PARAMETER_BUFFER, None);
            }
            if gl.has(Part::ClipControl) {
                gl.clip_control(glow::LOWER_LEFT, glow::ZERO_TO_ONE);
            }
            if !gl.is_es {
                gl.provoking_vertex(glow::FIRST_VERTEX_CONVENTION);
                gl.point_parameter(glow::POINT_SPRITE_COORD_ORIGIN, glow::UPPER_LEFT as i32);
            }
            for [drawn, read] in self
                .framebuffers
                .into_iter()
                .filter(|_| !gl.at_least(41, 30))
            {
                // There a framebuffer is incomplete if it would read or draw to a colour that it lacks.
                gl.bind_framebuffer(glow::READ_FRAMEBUFFER, Some(drawn));
                gl.read_buffer(glow::NONE);
                gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, Some(read));
                gl.draw_buffer(glow::NONE);
            }
        }
        self.open_masks();
    }

    /// Comes before each use of a framebuffer. NVIDIA checks the last program against the bound textures even when it
    /// only clears or blits, and loses later stores to a texture that stays bound as storage while it is attached.
    pub fn unbind_pipeline(&self) {
        // SAFETY: the contract.
        unsafe {
            self.gl.use_program(None);
            for unit in 0..self.units.images {
                self.gl
                    .bind_image_texture(unit, None, 0, false, 0, glow::READ_ONLY, glow::R32UI);
            }
        }
    }

    /// Lets clears and blits write everything.
    pub fn open_masks(&self) {
        // SAFETY: the contract.
        unsafe {
            self.gl.color_mask(true, true, true, true);
            self.gl.depth_mask(true);
            self.gl.stencil_mask(u32::MAX);
        }
    }

    /// Sets all the fixed-function state of a pipeline but its stencil functions, which include the reference.
    pub fn set_graphics_state(&self, pipeline: &Pipeline, state: &GraphicsState) {
        let (gl, (bias, slope)) = (&self.gl, state.depth_bias);
        self.set_switches(Some(state), pipeline.clip_distances);
        // SAFETY: the contract.
        unsafe {
            if state.cull_mode != CullMode::None {
                gl.cull_face(if state.cull_mode == CullMode::Front {
                    glow::FRONT
                } else {
                    glow::BACK
                });
            }
            // The picture is upside down, so its windings are reversed.
            gl.front_face(if state.front_face == FrontFace::Clockwise {
                glow::CCW
            } else {
                glow::CW
            });
            gl.line_width(state.line_width);
            gl.polygon_offset(slope, bias as f32);
            gl.depth_func(convert::compare(state.depth_compare));
            gl.depth_mask(state.depth_write);
            if let Topology::Patches(size) = state.topology {
                gl.patch_parameter_i32(glow::PATCH_VERTICES, size as i32);
            }
            for (face, ops) in [glow::FRONT, glow::BACK]
                .into_iter()
                .zip(state.stencil.iter().flatten())
            {
                let [fail, depth_fail, pass] =
                    [ops.fail, ops.depth_fail, ops.pass].map(convert::stencil_op);
                gl.stencil_op_separate(face, fail, depth_fail, pass);
                gl.stencil_mask_separate(face, state.stencil_masks[1].into());
            }
        }
        match &state.colors[..] {
            [(_, first), rest @ ..] if rest.iter().all(|(_, blend)| blend == first) => {
                self.set_blend(None, first)
            }
            colors => (0..)
                .zip(colors)
                .for_each(|(index, (_, blend))| self.set_blend(Some(index), blend)),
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
        let (gl, is) = (&self.gl, |test: fn(&GraphicsState) -> bool| {
            state.is_some_and(test)
        });
        let is_biased = is(GraphicsState::is_biased);
        gl.switch(
            glow::CULL_FACE,
            is(|state| state.cull_mode != CullMode::None),
        );
        gl.switch(glow::DEPTH_TEST, is(GraphicsState::tests_depth));
        gl.switch(glow::STENCIL_TEST, is(|state| state.stencil.is_some()));
        gl.switch(glow::POLYGON_OFFSET_FILL, is_biased);
        gl.switch(self.restart_switch(), is(GraphicsState::restarts));
        if gl.has(Part::DepthClamp) {
            gl.switch(glow::DEPTH_CLAMP, is(|state| state.depth_clamp));
        }
        if gl.has(Part::ClipDistance) {
            (0..MAX_CLIP_DISTANCES)
                .for_each(|n| gl.switch(glow::CLIP_DISTANCE0 + n, n < clip_distances));
        }
        if !gl.is_es {
            gl.switch(glow::POLYGON_OFFSET_LINE, is_biased);
            // SAFETY: the contract.
            unsafe {
                gl.polygon_mode(
                    glow::FRONT_AND_BACK,
                    if is(|state| state.wireframe) {
                        glow::LINE
                    } else {
                        glow::FILL
                    },
                )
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
        let mask = [ColorMask::R, ColorMask::G, ColorMask::B, ColorMask::A]
            .map(|channel| blend.mask.contains(channel));
        let equations = [blend.color.2, blend.alpha.2].map(convert::blend_op);
        self.set_raw_blend(
            index,
            blend.blends(),
            blend.factors().map(convert::blend_factor),
            equations,
            mask,
        );
    }

    pub fn set_raw_blend(
        &self,
        index: Option<u32>,
        on: bool,
        factors: [u32; 4],
        equations: [u32; 2],
        mask: [bool; 4],
    ) {
        let (gl, [source, destination, source_alpha, destination_alpha], [r, g, b, a]) =
            (&self.gl, factors, mask);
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
                    gl.blend_func_separate_draw_buffer(
                        index,
                        source,
                        destination,
                        source_alpha,
                        destination_alpha,
                    );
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
