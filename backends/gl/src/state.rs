//! The context's fixed-function state. Whatever this module sets, `host_state` has to save.
//!
//! State is of two sorts. Some is the same for all of the backend's work, and is set by
//! [`Context::reset_state`] after others have used the context. The rest is set by each pipeline or
//! transfer that depends on it, so what it holds in between does not matter.

use crate::capabilities::MAX_VERTEX_ATTRIBUTES;
use crate::context::Context;
use crate::convert;
use crate::extensions::Extension;
use crate::functions::Functions;
use glow::HasContext;
use rhi_core::backend::{BlendState, DepthBias, Equation, GraphicsState};
use rhi_core::{ColorMask, CullMode, FrontFace, Topology};

/// The number of clip distances that every context with any has.
pub(crate) const MAX_CLIP_DISTANCES: u32 = 8;

// glow lacks the names that only the compatibility profile has.
const ALPHA_TEST: u32 = 0x0BC0;
const POINT_SMOOTH: u32 = 0x0B10;
const LINE_STIPPLE: u32 = 0x0B24;
const POLYGON_STIPPLE: u32 = 0x0B42;
const POINT_SPRITE: u32 = 0x8861;

/// The state that the backend relies on and no pipeline sets, as far as the context has it.
#[derive(Default)]
pub(crate) struct FixedState {
    /// The capabilities that have to be disabled.
    pub disabled: Vec<u32>,
    /// The capabilities that have to be enabled.
    pub enabled: Vec<u32>,
    /// The parameters of pixel transfers that have to be 0. The two alignments have to be 1.
    pub zero_pixel_store: Vec<u32>,
}

/// The parameters of pixel transfers that have to be 1, so that rows can have any length.
pub(crate) const PIXEL_ALIGNMENTS: [u32; 2] = [glow::PACK_ALIGNMENT, glow::UNPACK_ALIGNMENT];

impl FixedState {
    pub fn new(gl: &Functions) -> Self {
        let mut state = Self::default();
        state.add_capabilities(gl);
        state.add_pixel_store(gl);
        state
    }

    fn add_capabilities(&mut self, gl: &Functions) {
        self.disabled.extend([
            glow::DITHER,
            glow::RASTERIZER_DISCARD,
            glow::SAMPLE_COVERAGE,
        ]);

        if gl.at_least(40, 32) {
            self.disabled.push(glow::SAMPLE_SHADING);
        }
        if gl.is_es {
            // ES converts sRGB always, unless this extension lets a host turn that off.
            if gl.lists("EXT_sRGB_write_control") {
                self.enabled.push(glow::FRAMEBUFFER_SRGB);
            }
            return;
        }
        self.disabled.extend([
            glow::SAMPLE_ALPHA_TO_ONE,
            glow::COLOR_LOGIC_OP,
            glow::LINE_SMOOTH,
            glow::POLYGON_SMOOTH,
            glow::POLYGON_OFFSET_POINT,
            glow::PRIMITIVE_RESTART,
            glow::FRAMEBUFFER_SRGB,
        ]);
        self.enabled.extend([
            glow::MULTISAMPLE,
            glow::PROGRAM_POINT_SIZE,
            glow::TEXTURE_CUBE_MAP_SEAMLESS,
        ]);
        let is_core_profile =
            gl.integer(glow::CONTEXT_PROFILE_MASK) & glow::CONTEXT_CORE_PROFILE_BIT != 0;
        if !is_core_profile {
            self.disabled
                .extend([ALPHA_TEST, POINT_SMOOTH, LINE_STIPPLE, POLYGON_STIPPLE]);
            self.enabled.push(POINT_SPRITE);
        }
    }

    fn add_pixel_store(&mut self, gl: &Functions) {
        self.zero_pixel_store.extend([
            glow::PACK_ROW_LENGTH,
            glow::PACK_SKIP_PIXELS,
            glow::PACK_SKIP_ROWS,
            glow::UNPACK_ROW_LENGTH,
            glow::UNPACK_IMAGE_HEIGHT,
            glow::UNPACK_SKIP_PIXELS,
            glow::UNPACK_SKIP_ROWS,
            glow::UNPACK_SKIP_IMAGES,
        ]);
        if !gl.is_es {
            self.zero_pixel_store.extend([
                glow::PACK_IMAGE_HEIGHT,
                glow::PACK_SKIP_IMAGES,
                glow::PACK_SWAP_BYTES,
                glow::UNPACK_SWAP_BYTES,
            ]);
        }
        if gl.is_desktop(42) {
            self.zero_pixel_store
                .push(glow::UNPACK_COMPRESSED_BLOCK_SIZE);
        }
    }

    fn apply(&self, gl: &Functions) {
        for &capability in &self.disabled {
            gl.set_enabled(capability, false);
        }
        for &capability in &self.enabled {
            gl.set_enabled(capability, true);
        }
        for &name in &self.zero_pixel_store {
            // SAFETY: a baseline call, which touches no memory.
            unsafe { gl.pixel_store_i32(name, 0) };
        }
        for name in PIXEL_ALIGNMENTS {
            // SAFETY: a baseline call, which touches no memory.
            unsafe { gl.pixel_store_i32(name, 1) };
        }
    }
}

/// The parts of a pipeline's state that are only on or off. By default all are off.
#[derive(Default)]
struct Toggles {
    culling: bool,
    depth_test: bool,
    stencil_test: bool,
    depth_bias: bool,
    depth_clamp: bool,
    primitive_restart: bool,
    wireframe: bool,
    alpha_to_coverage: bool,
    sample_mask: bool,
    /// How many clip distances are on, counting from the first.
    clip_distances: u32,
}

impl Context {
    /// Sets all that work relies on and does not set itself, if others may have changed it.
    pub fn reset_state(&mut self) {
        if !self.needs_reset {
            return;
        }
        self.needs_reset = false;
        let gl = &self.gl;
        self.fixed_state.apply(gl);
        gl.set_enabled(glow::SCISSOR_TEST, false);
        // SAFETY: a baseline call, on the context's own vertex array.
        unsafe { gl.bind_vertex_array(Some(self.vertex_array)) };
        if gl.has(Extension::IndirectCount) {
            // Mesa takes the count of every indirect draw from a buffer that is bound here.
            // SAFETY: a baseline call, and the extension adds this target.
            unsafe { gl.bind_buffer(glow::PARAMETER_BUFFER, None) };
        }
        if gl.has(Extension::ClipControl) {
            // SAFETY: the context has `Extension::ClipControl`.
            unsafe { gl.clip_control(glow::LOWER_LEFT, glow::ZERO_TO_ONE) };
        }
        if !gl.is_es {
            // SAFETY: desktop OpenGL 3.3 has both functions.
            unsafe {
                gl.provoking_vertex(glow::FIRST_VERTEX_CONVENTION);
                gl.point_parameter(glow::POINT_SPRITE_COORD_ORIGIN, glow::UPPER_LEFT as i32);
            }
        }
        self.framebuffers.deselect_unused_colors(gl);
        self.allow_all_writes();
    }

    /// Unbinds the program and the storage textures, which has to precede each use of a
    /// framebuffer.
    ///
    /// NVIDIA checks the last program against the bound textures even when it only clears or blits,
    /// and loses later stores to a texture that stays bound as storage while it is attached.
    pub fn unbind_pipeline(&self) {
        let gl = &self.gl;
        // SAFETY: a baseline call, which touches no memory.
        unsafe { gl.use_program(None) };
        for unit in 0..self.units_used.images {
            // SAFETY: a pipeline has storage textures, so the context has compute.
            unsafe { gl.bind_image_texture(unit, None, 0, false, 0, glow::READ_ONLY, glow::R32UI) };
        }
    }

    /// Opens the write masks, so that clears and blits write everything.
    pub fn allow_all_writes(&self) {
        // SAFETY: baseline calls, which touch no memory.
        unsafe {
            self.gl.color_mask(true, true, true, true);
            self.gl.depth_mask(true);
            self.gl.stencil_mask(u32::MAX);
        }
    }

    /// Sets the fixed-function state of a pipeline, except its stencil functions, which include the
    /// pass's reference.
    pub fn set_graphics_state(&self, state: &GraphicsState, clip_distances: u32) {
        self.set_toggles(&Toggles {
            culling: state.cull_mode != CullMode::None,
            depth_test: state.tests_depth(),
            stencil_test: state.stencil.is_some(),
            depth_bias: state.is_biased(),
            depth_clamp: state.depth_clamp,
            primitive_restart: state.restarts(),
            wireframe: state.wireframe,
            alpha_to_coverage: state.alpha_to_coverage,
            sample_mask: state.sample_mask != u32::MAX,
            clip_distances,
        });
        self.set_rasterization(state);
        self.set_depth_stencil(state);
        self.set_blending(state);
    }

    /// Sets the state for a draw of the backend's own, with no attributes, tests or blending.
    pub fn set_plain_state(&mut self) {
        self.change_enabled_attributes(self.enabled_attributes, 0);
        self.enabled_attributes = 0;
        self.set_toggles(&Toggles::default());
        self.gl.set_enabled(glow::BLEND, false);
    }

    /// Goes from one set of enabled vertex attributes to another. Each has a bit for each location.
    pub fn change_enabled_attributes(&self, old: u32, new: u32) {
        let changed = old ^ new;
        for location in 0..MAX_VERTEX_ATTRIBUTES {
            let bit = 1 << location;
            if changed & bit == 0 {
                continue;
            }
            // SAFETY: baseline calls. An attribute gets its buffer before the next draw.
            unsafe {
                if new & bit != 0 {
                    self.gl.enable_vertex_attrib_array(location);
                } else {
                    self.gl.disable_vertex_attrib_array(location);
                }
            }
        }
    }

    /// The capability by which this context restarts strips.
    pub fn restart_capability(&self) -> u32 {
        if self.gl.is_es || self.gl.has(Extension::FixedRestartIndex) {
            glow::PRIMITIVE_RESTART_FIXED_INDEX
        } else {
            glow::PRIMITIVE_RESTART
        }
    }

    fn set_toggles(&self, toggles: &Toggles) {
        let gl = &self.gl;
        gl.set_enabled(glow::CULL_FACE, toggles.culling);
        gl.set_enabled(glow::DEPTH_TEST, toggles.depth_test);
        gl.set_enabled(glow::STENCIL_TEST, toggles.stencil_test);
        gl.set_enabled(glow::POLYGON_OFFSET_FILL, toggles.depth_bias);
        gl.set_enabled(self.restart_capability(), toggles.primitive_restart);
        gl.set_enabled(glow::SAMPLE_ALPHA_TO_COVERAGE, toggles.alpha_to_coverage);
        if gl.at_least(32, 31) {
            gl.set_enabled(glow::SAMPLE_MASK, toggles.sample_mask);
        }
        if gl.has(Extension::DepthClamp) {
            gl.set_enabled(glow::DEPTH_CLAMP, toggles.depth_clamp);
        }
        if gl.has(Extension::ClipDistance) {
            for index in 0..MAX_CLIP_DISTANCES {
                gl.set_enabled(glow::CLIP_DISTANCE0 + index, index < toggles.clip_distances);
            }
        }
        if !gl.is_es {
            gl.set_enabled(glow::POLYGON_OFFSET_LINE, toggles.depth_bias);
            let mode = if toggles.wireframe {
                glow::LINE
            } else {
                glow::FILL
            };
            // SAFETY: every desktop version has this function.
            unsafe { gl.polygon_mode(glow::FRONT_AND_BACK, mode) };
        }
    }

    fn set_rasterization(&self, state: &GraphicsState) {
        let gl = &self.gl;
        if state.cull_mode != CullMode::None {
            let face = if state.cull_mode == CullMode::Front {
                glow::FRONT
            } else {
                glow::BACK
            };
            // SAFETY: a baseline call, which touches no memory.
            unsafe { gl.cull_face(face) };
        }
        // The picture is upside down, so its windings are reversed.
        let winding = if state.front_face == FrontFace::Clockwise {
            glow::CCW
        } else {
            glow::CW
        };
        // SAFETY: baseline calls, which touch no memory.
        unsafe {
            gl.front_face(winding);
            gl.line_width(state.line_width);
        }
        let DepthBias {
            constant,
            slope,
            clamp,
        } = state.depth_bias;
        // SAFETY: the core allows a clamp only with `Extension::PolygonOffsetClamp`, and the other is a baseline call.
        unsafe {
            if clamp == 0.0 {
                gl.polygon_offset(slope, constant as f32);
            } else {
                gl.polygon_offset_clamp(slope, constant as f32, clamp);
            }
        }
        if state.sample_mask != u32::MAX {
            // SAFETY: the core allows a mask only with `Feature::SampleMask`.
            unsafe { gl.sample_mask(0, state.sample_mask) };
        }
        if let Topology::Patches(size) = state.topology {
            // SAFETY: the core allows patches only with `Feature::Tessellation`.
            unsafe { gl.patch_parameter_i32(glow::PATCH_VERTICES, size as i32) };
        }
    }

    fn set_depth_stencil(&self, state: &GraphicsState) {
        let gl = &self.gl;
        // SAFETY: baseline calls, which touch no memory.
        unsafe {
            gl.depth_func(convert::compare(state.depth_compare));
            gl.depth_mask(state.depth_write);
        }
        let Some([front, back]) = &state.stencil else {
            return;
        };
        let write_mask = u32::from(state.stencil_write_mask);
        for (face, stencil) in [(glow::FRONT, front), (glow::BACK, back)] {
            let fail = convert::stencil_op(stencil.fail);
            let depth_fail = convert::stencil_op(stencil.depth_fail);
            let pass = convert::stencil_op(stencil.pass);
            // SAFETY: baseline calls, which touch no memory.
            unsafe {
                gl.stencil_op_separate(face, fail, depth_fail, pass);
                gl.stencil_mask_separate(face, write_mask);
            }
        }
    }

    fn set_blending(&self, state: &GraphicsState) {
        let [first, others @ ..] = &state.colors[..] else {
            return;
        };
        if others.iter().all(|other| other.blend == first.blend) {
            Blend::of(&first.blend).apply_to_all(&self.gl);
            return;
        }
        for (draw_buffer, target) in (0..).zip(&state.colors) {
            // SAFETY: the core lets attachments differ only with `Feature::IndependentBlend`, which
            // needs OpenGL 4.0 or ES 3.2.
            unsafe { Blend::of(&target.blend).apply_to(&self.gl, draw_buffer) };
        }
    }
}

/// The blending and write mask of a colour attachment, in OpenGL's terms.
///
/// Equal equations are set with the call that takes one. A host may use an advanced equation, which
/// the call that takes two refuses.
#[derive(Clone, Copy)]
pub(crate) struct Blend {
    pub is_enabled: bool,
    pub color: BlendFormula,
    pub alpha: BlendFormula,
    /// Whether red, green, blue and alpha are written.
    pub write_mask: [bool; 4],
}

/// How the colour, or the alpha, is blended.
#[derive(Clone, Copy)]
pub(crate) struct BlendFormula {
    pub source: u32,
    pub destination: u32,
    pub equation: u32,
}

impl Blend {
    fn of(state: &BlendState) -> Self {
        let formula = |equation: Equation| BlendFormula {
            source: convert::blend_factor(equation.source),
            destination: convert::blend_factor(equation.destination),
            equation: convert::blend_op(equation.op),
        };
        let channels = [ColorMask::R, ColorMask::G, ColorMask::B, ColorMask::A];
        Self {
            is_enabled: state.blends(),
            color: formula(state.color),
            alpha: formula(state.alpha),
            write_mask: channels.map(|channel| state.mask.contains(channel)),
        }
    }

    /// Sets this for every attachment.
    pub fn apply_to_all(self, gl: &Functions) {
        let Self { color, alpha, .. } = self;
        let [r, g, b, a] = self.write_mask;
        gl.set_enabled(glow::BLEND, self.is_enabled);
        // SAFETY: baseline calls, which touch no memory.
        unsafe {
            gl.blend_func_separate(
                color.source,
                color.destination,
                alpha.source,
                alpha.destination,
            );
            if color.equation == alpha.equation {
                gl.blend_equation(color.equation);
            } else {
                gl.blend_equation_separate(color.equation, alpha.equation);
            }
            gl.color_mask(r, g, b, a);
        }
    }

    /// Sets this for one attachment. Without `Extension::IndexedBlend` the formulas are shared, and
    /// are left alone.
    ///
    /// # Safety
    /// The context has to be desktop OpenGL, or ES 3.2.
    pub unsafe fn apply_to(self, gl: &Functions, draw_buffer: u32) {
        let Self { color, alpha, .. } = self;
        let [r, g, b, a] = self.write_mask;
        // SAFETY: the versions that the caller vouches for have these functions.
        unsafe {
            if self.is_enabled {
                gl.enable_draw_buffer(glow::BLEND, draw_buffer);
            } else {
                gl.disable_draw_buffer(glow::BLEND, draw_buffer);
            }
            gl.color_mask_draw_buffer(draw_buffer, r, g, b, a);
        }
        if !gl.has(Extension::IndexedBlend) {
            return;
        }
        // SAFETY: the context has `Extension::IndexedBlend`.
        unsafe {
            gl.blend_func_separate_draw_buffer(
                draw_buffer,
                color.source,
                color.destination,
                alpha.source,
                alpha.destination,
            );
            if color.equation == alpha.equation {
                gl.blend_equation_draw_buffer(draw_buffer, color.equation);
            } else {
                gl.blend_equation_separate_draw_buffer(draw_buffer, color.equation, alpha.equation);
            }
        }
    }
}
