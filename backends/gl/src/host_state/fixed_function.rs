//! Saves the host's fixed-function state: all that `state` and `draw` set.

use super::{HostState, read_integer, read_integers};
use crate::context::Context;
use crate::extensions::Extension;
use crate::functions::Functions;
use crate::state::{Blend, BlendFormula, MAX_CLIP_DISTANCES, PIXEL_ALIGNMENTS};
use glow::HasContext;

/// The names by which the stencil state of one face is read.
struct StencilNames {
    face: u32,
    compare: u32,
    reference: u32,
    read_mask: u32,
    write_mask: u32,
    fail: u32,
    depth_fail: u32,
    pass: u32,
}

const FRONT_STENCIL: StencilNames = StencilNames {
    face: glow::FRONT,
    compare: glow::STENCIL_FUNC,
    reference: glow::STENCIL_REF,
    read_mask: glow::STENCIL_VALUE_MASK,
    write_mask: glow::STENCIL_WRITEMASK,
    fail: glow::STENCIL_FAIL,
    depth_fail: glow::STENCIL_PASS_DEPTH_FAIL,
    pass: glow::STENCIL_PASS_DEPTH_PASS,
};

const BACK_STENCIL: StencilNames = StencilNames {
    face: glow::BACK,
    compare: glow::STENCIL_BACK_FUNC,
    reference: glow::STENCIL_BACK_REF,
    read_mask: glow::STENCIL_BACK_VALUE_MASK,
    write_mask: glow::STENCIL_BACK_WRITEMASK,
    fail: glow::STENCIL_BACK_FAIL,
    depth_fail: glow::STENCIL_BACK_PASS_DEPTH_FAIL,
    pass: glow::STENCIL_BACK_PASS_DEPTH_PASS,
};

/// Reads state of up to four floats.
fn read_floats(gl: &Functions, name: u32) -> [f32; 4] {
    let mut values = [0.0; 4];
    // SAFETY: a baseline call, and nothing that is saved has more than four values.
    unsafe { gl.get_parameter_f32_slice(name, &mut values) };
    values
}

fn read_float(gl: &Functions, name: u32) -> f32 {
    read_floats(gl, name)[0]
}

/// Reads the blending of one draw buffer, or with `None` that of the first.
fn read_blend(gl: &Functions, draw_buffer: Option<u32>, is_enabled: bool) -> Blend {
    // Without the extension, all draw buffers share their formulas.
    let formula_index = if gl.has(Extension::IndexedBlend) {
        draw_buffer
    } else {
        None
    };
    let read = |name| read_integer(gl, name, formula_index) as u32;
    Blend {
        is_enabled,
        color: BlendFormula {
            source: read(glow::BLEND_SRC_RGB),
            destination: read(glow::BLEND_DST_RGB),
            equation: read(glow::BLEND_EQUATION_RGB),
        },
        alpha: BlendFormula {
            source: read(glow::BLEND_SRC_ALPHA),
            destination: read(glow::BLEND_DST_ALPHA),
            equation: read(glow::BLEND_EQUATION_ALPHA),
        },
        write_mask: read_integers(gl, glow::COLOR_WRITEMASK, draw_buffer).map(|flag| flag != 0),
    }
}

impl HostState {
    pub(super) fn save_fixed_function(&mut self, context: &Context) {
        let gl = &context.gl;
        self.save_capabilities(context);
        self.save_pixel_store(context);
        // The calls with no index set every element of an array, so they are saved after the rest.
        self.save_further_viewports(gl);
        self.save_first_viewport(gl);
        self.save_rasterization(gl);
        self.save_depth_bias(gl);
        if !gl.is_es {
            self.save_desktop_rasterization(gl);
        }
        self.save_depth_test(gl);
        self.save_stencil(gl, &FRONT_STENCIL);
        self.save_stencil(gl, &BACK_STENCIL);
        self.save_blending(gl);
    }

    fn save_capability(&mut self, gl: &Functions, capability: u32) {
        // SAFETY: a baseline call, which touches no memory.
        let is_enabled = unsafe { gl.is_enabled(capability) };
        self.on_restore(move |gl| gl.set_enabled(capability, is_enabled));
    }

    fn save_capabilities(&mut self, context: &Context) {
        let gl = &context.gl;
        let mut save = |capability| self.save_capability(gl, capability);
        let fixed = &context.fixed_state;
        for &capability in fixed.disabled.iter().chain(&fixed.enabled) {
            save(capability);
        }
        save(glow::CULL_FACE);
        save(glow::SAMPLE_ALPHA_TO_COVERAGE);
        if gl.at_least(32, 31) {
            save(glow::SAMPLE_MASK);
        }
        save(glow::DEPTH_TEST);
        save(glow::STENCIL_TEST);
        save(glow::POLYGON_OFFSET_FILL);
        save(context.restart_capability());
        if gl.has(Extension::DepthClamp) {
            save(glow::DEPTH_CLAMP);
        }
        if !gl.is_es {
            save(glow::POLYGON_OFFSET_LINE);
        }
        if gl.has(Extension::ClipDistance) {
            for index in 0..MAX_CLIP_DISTANCES {
                save(glow::CLIP_DISTANCE0 + index);
            }
        }
    }

    fn save_pixel_store(&mut self, context: &Context) {
        let zeroed = &context.fixed_state.zero_pixel_store;
        for &name in zeroed.iter().chain(&PIXEL_ALIGNMENTS) {
            let value = read_integer(&context.gl, name, None);
            // SAFETY: a baseline call, which touches no memory.
            self.on_restore(move |gl| unsafe { gl.pixel_store_i32(name, value) });
        }
    }

    /// Saves the viewports after the first, with their scissors and depth ranges.
    fn save_further_viewports(&mut self, gl: &Functions) {
        if !gl.is_desktop(41) {
            return;
        }
        for index in 1..gl.limit(glow::MAX_VIEWPORTS) {
            let scissor = read_integers(gl, glow::SCISSOR_BOX, Some(index));
            let mut viewport = [0.0; 4];
            let mut depth_range = [0.0; 2];
            // SAFETY: OpenGL 4.1 has these functions, and each array has room for its values.
            let is_scissored = unsafe {
                gl.get_float_indexed(glow::VIEWPORT, index, viewport.as_mut_ptr());
                gl.get_float_indexed(glow::DEPTH_RANGE, index, depth_range.as_mut_ptr());
                gl.is_enabled_indexed(glow::SCISSOR_TEST, index) != 0
            };
            let [near, far] = depth_range.map(f64::from);
            // SAFETY: OpenGL 4.1 has these functions, and each slice has its one rectangle.
            self.on_restore(move |gl| unsafe {
                gl.viewport_f32_slice(index, 1, &[viewport]);
                gl.scissor_slice(index, 1, &[scissor]);
                gl.depth_range_indexed(index, near, far);
                if is_scissored {
                    gl.enable_draw_buffer(glow::SCISSOR_TEST, index);
                } else {
                    gl.disable_draw_buffer(glow::SCISSOR_TEST, index);
                }
            });
        }
    }

    fn save_first_viewport(&mut self, gl: &Functions) {
        let [x, y, width, height] = read_integers(gl, glow::VIEWPORT, None);
        // SAFETY: a baseline call, which touches no memory.
        self.on_restore(move |gl| unsafe { gl.viewport(x, y, width, height) });

        let [x, y, width, height] = read_integers(gl, glow::SCISSOR_BOX, None);
        // SAFETY: a baseline call, which touches no memory.
        self.on_restore(move |gl| unsafe { gl.scissor(x, y, width, height) });

        let [near, far, ..] = read_floats(gl, glow::DEPTH_RANGE).map(f64::from);
        // SAFETY: a baseline call, which touches no memory.
        self.on_restore(move |gl| unsafe { gl.depth_range(near, far) });

        let is_scissored = gl.integer(glow::SCISSOR_TEST) != 0;
        self.on_restore(move |gl| gl.set_enabled(glow::SCISSOR_TEST, is_scissored));
    }

    fn save_rasterization(&mut self, gl: &Functions) {
        let culled_face = gl.integer(glow::CULL_FACE_MODE);
        let winding = gl.integer(glow::FRONT_FACE);
        let line_width = read_float(gl, glow::LINE_WIDTH);
        // SAFETY: baseline calls, which touch no memory.
        self.on_restore(move |gl| unsafe {
            gl.cull_face(culled_face);
            gl.front_face(winding);
            gl.line_width(line_width);
        });
        if gl.at_least(40, 32) {
            let size = read_integer(gl, glow::PATCH_VERTICES, None);
            // SAFETY: OpenGL 4.0 and ES 3.2 have this function.
            self.on_restore(move |gl| unsafe {
                gl.patch_parameter_i32(glow::PATCH_VERTICES, size)
            });
        }
        if gl.at_least(32, 31) {
            let mask = read_integer(gl, glow::SAMPLE_MASK_VALUE, Some(0)) as u32;
            // SAFETY: OpenGL 3.2 and ES 3.1 have this function.
            self.on_restore(move |gl| unsafe { gl.sample_mask(0, mask) });
        }
        if gl.has(Extension::ClipControl) {
            let origin = gl.integer(glow::CLIP_ORIGIN);
            let depth_mode = gl.integer(glow::CLIP_DEPTH_MODE);
            // SAFETY: the context has `Extension::ClipControl`.
            self.on_restore(move |gl| unsafe { gl.clip_control(origin, depth_mode) });
        }
    }

    fn save_depth_bias(&mut self, gl: &Functions) {
        let factor = read_float(gl, glow::POLYGON_OFFSET_FACTOR);
        let units = read_float(gl, glow::POLYGON_OFFSET_UNITS);
        if gl.has(Extension::PolygonOffsetClamp) {
            let clamp = read_float(gl, glow::POLYGON_OFFSET_CLAMP);
            // SAFETY: the context has `Extension::PolygonOffsetClamp`.
            self.on_restore(move |gl| unsafe { gl.polygon_offset_clamp(factor, units, clamp) });
        } else {
            // SAFETY: a baseline call, which touches no memory.
            self.on_restore(move |gl| unsafe { gl.polygon_offset(factor, units) });
        }
    }

    fn save_desktop_rasterization(&mut self, gl: &Functions) {
        // Some drivers give two values for the polygon mode, which `read_integer` has room for.
        let polygon_mode = read_integer(gl, glow::POLYGON_MODE, None) as u32;
        let provoking_vertex = gl.integer(glow::PROVOKING_VERTEX);
        let restart_index = gl.integer(glow::PRIMITIVE_RESTART_INDEX);
        let point_origin = read_integer(gl, glow::POINT_SPRITE_COORD_ORIGIN, None);
        // SAFETY: only desktop OpenGL gets here, and 3.3 has these functions.
        self.on_restore(move |gl| unsafe {
            gl.polygon_mode(glow::FRONT_AND_BACK, polygon_mode);
            gl.provoking_vertex(provoking_vertex);
            gl.primitive_restart_index(restart_index);
            gl.point_parameter(glow::POINT_SPRITE_COORD_ORIGIN, point_origin);
        });
    }

    fn save_depth_test(&mut self, gl: &Functions) {
        let compare = gl.integer(glow::DEPTH_FUNC);
        let is_written = gl.integer(glow::DEPTH_WRITEMASK) != 0;
        // SAFETY: baseline calls, which touch no memory.
        self.on_restore(move |gl| unsafe {
            gl.depth_func(compare);
            gl.depth_mask(is_written);
        });
    }

    fn save_stencil(&mut self, gl: &Functions, names: &StencilNames) {
        let face = names.face;
        let compare = gl.integer(names.compare);
        let reference = gl.integer(names.reference) as i32;
        let read_mask = gl.integer(names.read_mask);
        let write_mask = gl.integer(names.write_mask);
        let fail = gl.integer(names.fail);
        let depth_fail = gl.integer(names.depth_fail);
        let pass = gl.integer(names.pass);
        // SAFETY: baseline calls, which touch no memory.
        self.on_restore(move |gl| unsafe {
            gl.stencil_func_separate(face, compare, reference, read_mask);
            gl.stencil_mask_separate(face, write_mask);
            gl.stencil_op_separate(face, fail, depth_fail, pass);
        });
    }

    fn save_blending(&mut self, gl: &Functions) {
        let [red, green, blue, alpha] = read_floats(gl, glow::BLEND_COLOR);
        // SAFETY: a baseline call, which touches no memory.
        self.on_restore(move |gl| unsafe { gl.blend_color(red, green, blue, alpha) });

        if gl.at_least(30, 32) {
            for draw_buffer in 1..gl.limit(glow::MAX_DRAW_BUFFERS) {
                // SAFETY: OpenGL 3.0 and ES 3.2 have this function.
                let is_enabled = unsafe { gl.is_enabled_indexed(glow::BLEND, draw_buffer) } != 0;
                let blend = read_blend(gl, Some(draw_buffer), is_enabled);
                // SAFETY: the context is desktop OpenGL, or ES 3.2.
                self.on_restore(move |gl| unsafe { blend.apply_to(gl, draw_buffer) });
            }
        }
        // This sets every draw buffer, so it has to run before the others are restored.
        let first = read_blend(gl, None, gl.integer(glow::BLEND) != 0);
        self.on_restore(move |gl| first.apply_to_all(gl));
    }
}
