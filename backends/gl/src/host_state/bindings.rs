//! Saves which objects the host has bound.

use super::{HostState, read_integer};
use crate::extensions::Extension;
use crate::functions::Functions;
use crate::slots::UnitCounts;
use glow::HasContext;
use std::num::NonZeroU32;

/// The names by which the range in a unit of an indexed buffer target is read.
struct IndexedTarget {
    target: u32,
    binding: u32,
    start: u32,
    size: u32,
}

const UNIFORM_BUFFERS: IndexedTarget = IndexedTarget {
    target: glow::UNIFORM_BUFFER,
    binding: glow::UNIFORM_BUFFER_BINDING,
    start: glow::UNIFORM_BUFFER_START,
    size: glow::UNIFORM_BUFFER_SIZE,
};

const STORAGE_BUFFERS: IndexedTarget = IndexedTarget {
    target: glow::SHADER_STORAGE_BUFFER,
    binding: glow::SHADER_STORAGE_BUFFER_BINDING,
    start: glow::SHADER_STORAGE_BUFFER_START,
    size: glow::SHADER_STORAGE_BUFFER_SIZE,
};

/// Reads the name of the object at a binding, if there is one.
fn bound_name(gl: &Functions, binding: u32, unit: Option<u32>) -> Option<NonZeroU32> {
    NonZeroU32::new(read_integer(gl, binding, unit) as u32)
}

impl HostState {
    /// Saves the bindings that have no index, and those of the first `texture_units` units.
    pub(super) fn save_bindings(&mut self, gl: &Functions, texture_units: u32) {
        self.pause_transform_feedback(gl);
        self.save_objects(gl);
        self.save_buffers(gl);

        let active_unit = gl.integer(glow::ACTIVE_TEXTURE);
        // SAFETY: a baseline call, which touches no memory.
        self.on_restore(move |gl| unsafe { gl.active_texture(active_unit) });
        for unit in 0..texture_units {
            self.save_texture_unit(gl, unit);
        }
    }

    /// No program can be changed while transform feedback runs.
    fn pause_transform_feedback(&mut self, gl: &Functions) {
        let is_running = gl.at_least(40, 30)
            && gl.integer(glow::TRANSFORM_FEEDBACK_ACTIVE) != 0
            && gl.integer(glow::TRANSFORM_FEEDBACK_PAUSED) == 0;
        if is_running {
            // SAFETY: OpenGL 4.0 and ES 3.0 have this function.
            unsafe { gl.pause_transform_feedback() };
            // SAFETY: the versions that can pause can resume.
            self.on_restore(|gl| unsafe { gl.resume_transform_feedback() });
        }
    }

    fn save_objects(&mut self, gl: &Functions) {
        let bound = |binding| bound_name(gl, binding, None);
        let program = bound(glow::CURRENT_PROGRAM).map(glow::NativeProgram);
        let vertex_array = bound(glow::VERTEX_ARRAY_BINDING).map(glow::NativeVertexArray);
        let renderbuffer = bound(glow::RENDERBUFFER_BINDING).map(glow::NativeRenderbuffer);
        let read_framebuffer = bound(glow::READ_FRAMEBUFFER_BINDING).map(glow::NativeFramebuffer);
        let draw_framebuffer = bound(glow::DRAW_FRAMEBUFFER_BINDING).map(glow::NativeFramebuffer);
        // SAFETY: baseline calls, on the objects that were bound.
        self.on_restore(move |gl| unsafe {
            gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, draw_framebuffer);
            gl.bind_framebuffer(glow::READ_FRAMEBUFFER, read_framebuffer);
            gl.bind_renderbuffer(glow::RENDERBUFFER, renderbuffer);
            gl.bind_vertex_array(vertex_array);
            gl.use_program(program);
        });
    }

    fn save_buffers(&mut self, gl: &Functions) {
        let mut save = |target, binding| {
            let buffer = bound_name(gl, binding, None).map(glow::NativeBuffer);
            // SAFETY: a baseline call, on the buffer that was bound.
            self.on_restore(move |gl| unsafe { gl.bind_buffer(target, buffer) });
        };
        save(glow::ARRAY_BUFFER, glow::ARRAY_BUFFER_BINDING);
        save(glow::COPY_READ_BUFFER, glow::COPY_READ_BUFFER_BINDING);
        save(glow::COPY_WRITE_BUFFER, glow::COPY_WRITE_BUFFER_BINDING);
        save(glow::PIXEL_PACK_BUFFER, glow::PIXEL_PACK_BUFFER_BINDING);
        save(glow::PIXEL_UNPACK_BUFFER, glow::PIXEL_UNPACK_BUFFER_BINDING);
        save(glow::UNIFORM_BUFFER, glow::UNIFORM_BUFFER_BINDING);
        if gl.has_compute() {
            save(
                glow::SHADER_STORAGE_BUFFER,
                glow::SHADER_STORAGE_BUFFER_BINDING,
            );
            save(
                glow::DISPATCH_INDIRECT_BUFFER,
                glow::DISPATCH_INDIRECT_BUFFER_BINDING,
            );
        }
        if gl.has(Extension::DrawIndirect) {
            save(
                glow::DRAW_INDIRECT_BUFFER,
                glow::DRAW_INDIRECT_BUFFER_BINDING,
            );
        }
        if gl.has(Extension::IndirectCount) {
            save(glow::PARAMETER_BUFFER, glow::PARAMETER_BUFFER_BINDING);
        }
        if gl.is_desktop(44) {
            save(glow::QUERY_BUFFER, glow::QUERY_BUFFER_BINDING);
        }
    }

    /// Saves the sampler and the textures of a unit, and leaves that unit active.
    fn save_texture_unit(&mut self, gl: &Functions, unit: u32) {
        // SAFETY: a baseline call, which touches no memory.
        let activate = move |gl: &Functions| unsafe { gl.active_texture(glow::TEXTURE0 + unit) };
        activate(gl);

        let sampler = bound_name(gl, glow::SAMPLER_BINDING, None).map(glow::NativeSampler);
        // SAFETY: a baseline call, on the sampler that was bound.
        self.on_restore(move |gl| unsafe { gl.bind_sampler(unit, sampler) });

        let mut save = |target, binding| {
            let texture = bound_name(gl, binding, None).map(glow::NativeTexture);
            // SAFETY: a baseline call, on the texture that was bound.
            self.on_restore(move |gl| unsafe { gl.bind_texture(target, texture) });
        };
        save(glow::TEXTURE_2D, glow::TEXTURE_BINDING_2D);
        save(glow::TEXTURE_2D_ARRAY, glow::TEXTURE_BINDING_2D_ARRAY);
        save(glow::TEXTURE_3D, glow::TEXTURE_BINDING_3D);
        save(glow::TEXTURE_CUBE_MAP, glow::TEXTURE_BINDING_CUBE_MAP);
        if !gl.is_es {
            save(glow::TEXTURE_1D, glow::TEXTURE_BINDING_1D);
            save(glow::TEXTURE_1D_ARRAY, glow::TEXTURE_BINDING_1D_ARRAY);
        }
        if gl.at_least(40, 32) {
            save(
                glow::TEXTURE_CUBE_MAP_ARRAY,
                glow::TEXTURE_BINDING_CUBE_MAP_ARRAY,
            );
        }
        if gl.has(Extension::BufferTextures) {
            save(glow::TEXTURE_BUFFER, glow::TEXTURE_BINDING_BUFFER);
        }
        if gl.has(Extension::MultisampleTextures) {
            save(
                glow::TEXTURE_2D_MULTISAMPLE,
                glow::TEXTURE_BINDING_2D_MULTISAMPLE,
            );
        }
        if gl.has(Extension::MultisampleArrays) {
            save(
                glow::TEXTURE_2D_MULTISAMPLE_ARRAY,
                glow::TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY,
            );
        }
        // This runs before the textures are bound again.
        self.on_restore(activate);
    }

    /// Saves the buffer and image units that pipelines use. Binding to a buffer unit also sets the
    /// target's plain binding, so this has to follow [`Self::save_bindings`].
    pub(super) fn save_indexed_bindings(&mut self, gl: &Functions, counts: UnitCounts) {
        for unit in 0..counts.uniform_buffers {
            self.save_buffer_unit(gl, &UNIFORM_BUFFERS, unit);
        }
        for unit in 0..counts.storage_buffers {
            self.save_buffer_unit(gl, &STORAGE_BUFFERS, unit);
        }
        for unit in 0..counts.images {
            self.save_image_unit(gl, unit);
        }
    }

    fn save_buffer_unit(&mut self, gl: &Functions, names: &IndexedTarget, unit: u32) {
        let target = names.target;
        let buffer = bound_name(gl, names.binding, Some(unit)).map(glow::NativeBuffer);
        let start = read_integer(gl, names.start, Some(unit));
        let size = read_integer(gl, names.size, Some(unit));
        // SAFETY: baseline calls, with the buffer and the range that were bound.
        self.on_restore(move |gl| unsafe {
            // A whole buffer reads as a size of 0.
            if size == 0 {
                gl.bind_buffer_base(target, unit, buffer);
            } else {
                gl.bind_buffer_range(target, unit, buffer, start, size);
            }
        });
    }

    fn save_image_unit(&mut self, gl: &Functions, unit: u32) {
        let read = |name| read_integer(gl, name, Some(unit));
        let texture = bound_name(gl, glow::IMAGE_BINDING_NAME, Some(unit)).map(glow::NativeTexture);
        let level = read(glow::IMAGE_BINDING_LEVEL);
        let is_layered = read(glow::IMAGE_BINDING_LAYERED) != 0;
        let layer = read(glow::IMAGE_BINDING_LAYER);
        let access = read(glow::IMAGE_BINDING_ACCESS) as u32;
        // Mesa starts ES contexts with a format that ES refuses.
        let format = if gl.is_es && texture.is_none() {
            glow::R32UI
        } else {
            read(glow::IMAGE_BINDING_FORMAT) as u32
        };
        // SAFETY: a pipeline has storage textures, so the context has compute.
        self.on_restore(move |gl| unsafe {
            gl.bind_image_texture(unit, texture, level, is_layered, layer, access, format);
        });
    }
}
