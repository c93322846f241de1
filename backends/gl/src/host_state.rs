//! Saves the state of a host's context that the backend changes, and puts it back.

use crate::adopt::Touches;
use crate::context::Context;
use crate::functions::{Functions, Part};
use crate::state::MAX_CLIP_DISTANCES;
use glow::*;
use std::num::NonZeroU32;

type Undo = Box<dyn FnOnce(&Context)>;

/// The calls that bring the state back, to be made last to first.
pub(crate) struct HostState(Vec<Undo>);

fn integers<const N: usize>(gl: &Functions, name: u32, index: Option<u32>) -> [i32; N] {
    let mut values = [0; 4];
    // SAFETY: the contract; nothing that is asked for has more than four values.
    unsafe {
        match index {
            Some(index) => gl.get_integer_indexed(name, index, values.as_mut_ptr()),
            None => gl.get_parameter_i32_slice(name, &mut values),
        }
    }
    std::array::from_fn(|n| values[n])
}

fn floats(gl: &Functions, name: u32, index: Option<u32>) -> [f32; 4] {
    let mut values = [0.0; 4];
    // SAFETY: as above.
    unsafe {
        match index {
            Some(index) => gl.get_float_indexed(name, index, values.as_mut_ptr()),
            None => gl.get_parameter_f32_slice(name, &mut values),
        }
    }
    values
}

fn object<T>(
    gl: &Functions,
    binding: u32,
    index: Option<u32>,
    wrap: fn(NonZeroU32) -> T,
) -> Option<T> {
    NonZeroU32::new(integers::<1>(gl, binding, index)[0] as u32).map(wrap)
}

/// Reads some values now, and adds a call that sets them again.
macro_rules! keep {
    ($state:ident, $values:pat = $read:expr, |$context:ident| $write:expr) => {{
        let $values = $read;
        // SAFETY: the contract; the values came from this context.
        $state.0.push(Box::new(move |$context| unsafe { $write }));
    }};
}

impl HostState {
    pub fn save(context: &Context, touches: Touches) -> Self {
        let (mut state, gl) = (Self(Vec::new()), &context.gl);
        if touches != Touches::Nothing {
            state.save_bindings(
                gl,
                if touches == Touches::Everything {
                    context.units.textures
                } else {
                    1
                },
            );
        }
        if touches == Touches::Everything {
            state.save_indexed_bindings(context);
            state.save_switches(context);
            state.save_viewports(gl);
            state.save_rasterization(gl);
            state.save_output(gl);
        }
        state
    }

    pub fn restore(self, context: &Context) {
        self.0.into_iter().rev().for_each(|undo| undo(context));
    }

    fn save_bindings(&mut self, gl: &Functions, texture_units: u32) {
        // No program can be changed while transform feedback runs.
        if gl.at_least(40, 30)
            && gl.number(TRANSFORM_FEEDBACK_ACTIVE) != 0
            && gl.number(TRANSFORM_FEEDBACK_PAUSED) == 0
        {
            // SAFETY: the contract.
            unsafe { gl.pause_transform_feedback() };
            keep!(self, () = (), |c| c.gl.resume_transform_feedback());
        }
        keep!(
            self,
            name = object(gl, CURRENT_PROGRAM, None, NativeProgram),
            |c| c.gl.use_program(name)
        );
        keep!(
            self,
            name = object(gl, VERTEX_ARRAY_BINDING, None, NativeVertexArray),
            |c| c.gl.bind_vertex_array(name)
        );
        keep!(
            self,
            name = object(gl, RENDERBUFFER_BINDING, None, NativeRenderbuffer),
            |c| c.gl.bind_renderbuffer(RENDERBUFFER, name)
        );
        for (target, binding) in [
            (READ_FRAMEBUFFER, READ_FRAMEBUFFER_BINDING),
            (DRAW_FRAMEBUFFER, DRAW_FRAMEBUFFER_BINDING),
        ] {
            keep!(
                self,
                name = object(gl, binding, None, NativeFramebuffer),
                |c| c.gl.bind_framebuffer(target, name)
            );
        }
        let buffers = [
            (true, ARRAY_BUFFER, ARRAY_BUFFER_BINDING),
            (true, COPY_READ_BUFFER, COPY_READ_BUFFER_BINDING),
            (true, COPY_WRITE_BUFFER, COPY_WRITE_BUFFER_BINDING),
            (true, PIXEL_PACK_BUFFER, PIXEL_PACK_BUFFER_BINDING),
            (true, PIXEL_UNPACK_BUFFER, PIXEL_UNPACK_BUFFER_BINDING),
            (true, UNIFORM_BUFFER, UNIFORM_BUFFER_BINDING),
            (
                gl.has_compute(),
                SHADER_STORAGE_BUFFER,
                SHADER_STORAGE_BUFFER_BINDING,
            ),
            (
                gl.has_compute(),
                DISPATCH_INDIRECT_BUFFER,
                DISPATCH_INDIRECT_BUFFER_BINDING,
            ),
            (
                gl.has(Part::DrawIndirect),
                DRAW_INDIRECT_BUFFER,
                DRAW_INDIRECT_BUFFER_BINDING,
            ),
            (
                gl.has(Part::IndirectCount),
                PARAMETER_BUFFER,
                PARAMETER_BUFFER_BINDING,
            ),
            (gl.is_desktop(44), QUERY_BUFFER, QUERY_BUFFER_BINDING),
        ];
        for (_, target, binding) in buffers.into_iter().filter(|buffer| buffer.0) {
            keep!(self, name = object(gl, binding, None, NativeBuffer), |c| c
                .gl
                .bind_buffer(target, name));
        }
        let textures = [
            (!gl.is_es, TEXTURE_1D, TEXTURE_BINDING_1D),
            (!gl.is_es, TEXTURE_1D_ARRAY, TEXTURE_BINDING_1D_ARRAY),
            (true, TEXTURE_2D, TEXTURE_BINDING_2D),
            (true, TEXTURE_2D_ARRAY, TEXTURE_BINDING_2D_ARRAY),
            (true, TEXTURE_3D, TEXTURE_BINDING_3D),
            (true, TEXTURE_CUBE_MAP, TEXTURE_BINDING_CUBE_MAP),
            (
                gl.at_least(40, 32),
                TEXTURE_CUBE_MAP_ARRAY,
                TEXTURE_BINDING_CUBE_MAP_ARRAY,
            ),
            (
                gl.has(Part::MultisampleTextures),
                TEXTURE_2D_MULTISAMPLE,
                TEXTURE_BINDING_2D_MULTISAMPLE,
            ),
            (
                gl.has(Part::MultisampleArrays),
                TEXTURE_2D_MULTISAMPLE_ARRAY,
                TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY,
            ),
        ];
        keep!(self, unit = gl.number(ACTIVE_TEXTURE), |c| c
            .gl
            .active_texture(unit));
        for unit in 0..texture_units {
            // SAFETY: the contract.
            unsafe { gl.active_texture(TEXTURE0 + unit) };
            keep!(
                self,
                name = object(gl, SAMPLER_BINDING, None, NativeSampler),
                |c| c.gl.bind_sampler(unit, name)
            );
            for (_, target, binding) in textures.into_iter().filter(|texture| texture.0) {
                keep!(self, name = object(gl, binding, None, NativeTexture), |c| c
                    .gl
                    .bind_texture(target, name));
            }
            keep!(self, () = (), |c| c.gl.active_texture(TEXTURE0 + unit));
        }
    }

    fn save_indexed_bindings(&mut self, context: &Context) {
        let (gl, units) = (&context.gl, context.units);
        let buffers = [
            (
                UNIFORM_BUFFER,
                units.uniform_buffers,
                [
                    UNIFORM_BUFFER_BINDING,
                    UNIFORM_BUFFER_START,
                    UNIFORM_BUFFER_SIZE,
                ],
            ),
            (
                SHADER_STORAGE_BUFFER,
                units.storage_buffers,
                [
                    SHADER_STORAGE_BUFFER_BINDING,
                    SHADER_STORAGE_BUFFER_START,
                    SHADER_STORAGE_BUFFER_SIZE,
                ],
            ),
        ];
        for (target, count, [binding, start, size]) in buffers {
            for unit in 0..count {
                let [[start], [size]] = [start, size].map(|name| integers(gl, name, Some(unit)));
                keep!(
                    self,
                    name = object(gl, binding, Some(unit), NativeBuffer),
                    |c| match size {
                        0 => c.gl.bind_buffer_base(target, unit, name),
                        _ => c.gl.bind_buffer_range(target, unit, name, start, size),
                    }
                );
            }
        }
        for unit in 0..units.images {
            let names = [
                IMAGE_BINDING_LEVEL,
                IMAGE_BINDING_LAYERED,
                IMAGE_BINDING_LAYER,
                IMAGE_BINDING_ACCESS,
                IMAGE_BINDING_FORMAT,
            ];
            let [[level], [layered], [layer], [access], [format]] =
                names.map(|name| integers(gl, name, Some(unit)));
            let name = object(gl, IMAGE_BINDING_NAME, Some(unit), NativeTexture);
            // Mesa starts ES contexts with a format that ES refuses.
            let format = if gl.is_es && name.is_none() {
                R32UI
            } else {
                format as u32
            };
            keep!(self, () = (), |c| c.gl.bind_image_texture(
                unit,
                name,
                level,
                layered != 0,
                layer,
                access as u32,
                format
            ));
        }
    }

    fn save_switches(&mut self, context: &Context) {
        let gl = &context.gl;
        let per_pipeline = [
            CULL_FACE,
            DEPTH_TEST,
            STENCIL_TEST,
            POLYGON_OFFSET_FILL,
            context.restart_switch(),
        ];
        let optional = [
            (gl.has(Part::DepthClamp), DEPTH_CLAMP),
            (!gl.is_es, POLYGON_OFFSET_LINE),
        ];
        let clip_distances = (CLIP_DISTANCE0..CLIP_DISTANCE0 + MAX_CLIP_DISTANCES)
            .map(|switch| (gl.has(Part::ClipDistance), switch));
        let optional = optional
            .into_iter()
            .chain(clip_distances)
            .filter_map(|(exists, switch)| exists.then_some(switch));
        for switch in context
            .fixed_switches()
            .map(|(switch, _)| switch)
            .chain(per_pipeline)
            .chain(optional)
        {
            // SAFETY: the contract.
            let is_on = unsafe { gl.is_enabled(switch) };
            self.0.push(Box::new(move |c| c.gl.switch(switch, is_on)));
        }
        for (name, _) in context.pixel_store() {
            keep!(self, [value] = integers(gl, name, None), |c| c
                .gl
                .pixel_store_i32(name, value));
        }
    }

    /// Setting the viewport, the depth range or the scissor sets every one of an array of them.
    fn save_viewports(&mut self, gl: &Functions) {
        for index in (1..if gl.is_desktop(41) {
            gl.number(MAX_VIEWPORTS)
        } else {
            1
        })
            .rev()
        {
            let at = Some(index);
            keep!(self, rect = floats(gl, VIEWPORT, at), |c| c
                .gl
                .viewport_f32_slice(index, 1, &[rect]));
            keep!(self, rect = integers(gl, SCISSOR_BOX, at), |c| c
                .gl
                .scissor_slice(index, 1, &[rect]));
            keep!(self, [near, far, ..] = floats(gl, DEPTH_RANGE, at), |c| c
                .gl
                .depth_range_indexed(index, near.into(), far.into()));
            keep!(
                self,
                is_on = gl.is_enabled_at(SCISSOR_TEST, index),
                |c| match is_on {
                    true => c.gl.enable_draw_buffer(SCISSOR_TEST, index),
                    false => c.gl.disable_draw_buffer(SCISSOR_TEST, index),
                }
            );
        }
        keep!(
            self,
            [x, y, width, height] = integers(gl, VIEWPORT, None),
            |c| c.gl.viewport(x, y, width, height)
        );
        keep!(
            self,
            [x, y, width, height] = integers(gl, SCISSOR_BOX, None),
            |c| c.gl.scissor(x, y, width, height)
        );
        keep!(self, [near, far, ..] = floats(gl, DEPTH_RANGE, None), |c| c
            .gl
            .depth_range(near.into(), far.into()));
        let is_on = gl.number(SCISSOR_TEST) != 0;
        self.0
            .push(Box::new(move |c| c.gl.switch(SCISSOR_TEST, is_on)));
    }

    fn save_rasterization(&mut self, gl: &Functions) {
        let number = |name| gl.number(name);
        keep!(self, face = number(CULL_FACE_MODE), |c| c
            .gl
            .cull_face(face));
        keep!(self, winding = number(FRONT_FACE), |c| c
            .gl
            .front_face(winding));
        keep!(self, [width, ..] = floats(gl, LINE_WIDTH, None), |c| c
            .gl
            .line_width(width));
        // `glPolygonOffset` resets the clamp.
        if gl.has(Part::PolygonOffsetClamp) {
            let names = [
                POLYGON_OFFSET_FACTOR,
                POLYGON_OFFSET_UNITS,
                POLYGON_OFFSET_CLAMP,
            ];
            keep!(
                self,
                [factor, units, clamp] = names.map(|name| floats(gl, name, None)[0]),
                |c| c.gl.polygon_offset_clamp(factor, units, clamp)
            );
        } else {
            let names = [POLYGON_OFFSET_FACTOR, POLYGON_OFFSET_UNITS];
            keep!(
                self,
                [factor, units] = names.map(|name| floats(gl, name, None)[0]),
                |c| c.gl.polygon_offset(factor, units)
            );
        }
        if gl.at_least(40, 32) {
            keep!(self, size = number(PATCH_VERTICES), |c| c
                .gl
                .patch_parameter_i32(PATCH_VERTICES, size as i32));
        }
        if gl.has(Part::ClipControl) {
            keep!(
                self,
                [origin, depth] = [CLIP_ORIGIN, CLIP_DEPTH_MODE].map(number),
                |c| c.gl.clip_control(origin, depth)
            );
        }
        if !gl.is_es {
            keep!(self, [mode] = integers(gl, POLYGON_MODE, None), |c| c
                .gl
                .polygon_mode(FRONT_AND_BACK, mode as u32));
            keep!(self, vertex = number(PROVOKING_VERTEX), |c| c
                .gl
                .provoking_vertex(vertex));
            keep!(self, index = number(PRIMITIVE_RESTART_INDEX), |c| c
                .gl
                .primitive_restart_index(index));
            keep!(self, origin = number(POINT_SPRITE_COORD_ORIGIN), |c| c
                .gl
                .point_parameter(POINT_SPRITE_COORD_ORIGIN, origin as i32));
        }
    }

    fn save_output(&mut self, gl: &Functions) {
        keep!(self, compare = gl.number(DEPTH_FUNC), |c| c
            .gl
            .depth_func(compare));
        keep!(self, mask = gl.number(DEPTH_WRITEMASK), |c| c
            .gl
            .depth_mask(mask != 0));
        let front = [
            STENCIL_FUNC,
            STENCIL_REF,
            STENCIL_VALUE_MASK,
            STENCIL_WRITEMASK,
            STENCIL_FAIL,
            STENCIL_PASS_DEPTH_FAIL,
            STENCIL_PASS_DEPTH_PASS,
        ];
        let back = [
            STENCIL_BACK_FUNC,
            STENCIL_BACK_REF,
            STENCIL_BACK_VALUE_MASK,
            STENCIL_BACK_WRITEMASK,
            STENCIL_BACK_FAIL,
            STENCIL_BACK_PASS_DEPTH_FAIL,
            STENCIL_BACK_PASS_DEPTH_PASS,
        ];
        for (face, names) in [(FRONT, front), (BACK, back)] {
            keep!(
                self,
                [compare, reference, read, write, fail, depth_fail, pass] =
                    names.map(|name| gl.number(name)),
                |c| {
                    c.gl.stencil_func_separate(face, compare, reference as i32, read);
                    c.gl.stencil_mask_separate(face, write);
                    c.gl.stencil_op_separate(face, fail, depth_fail, pass);
                }
            );
        }
        keep!(self, [r, g, b, a] = floats(gl, BLEND_COLOR, None), |c| c
            .gl
            .blend_color(r, g, b, a));
        let others = (1..if gl.at_least(30, 32) {
            gl.number(MAX_DRAW_BUFFERS)
        } else {
            1
        })
            .map(Some);
        for index in others.chain([None]) {
            let get = |name| {
                integers::<1>(gl, name, index.filter(|_| gl.has(Part::IndexedBlend)))[0] as u32
            };
            let is_on =
                index.map_or_else(|| get(BLEND) != 0, |index| gl.is_enabled_at(BLEND, index));
            let factors = [
                BLEND_SRC_RGB,
                BLEND_DST_RGB,
                BLEND_SRC_ALPHA,
                BLEND_DST_ALPHA,
            ]
            .map(get);
            let equations = [BLEND_EQUATION_RGB, BLEND_EQUATION_ALPHA].map(get);
            let mask = integers(gl, COLOR_WRITEMASK, index).map(|on| on != 0);
            self.0.push(Box::new(move |c| {
                c.set_raw_blend(index, is_on, factors, equations, mask)
            }));
        }
    }
}
