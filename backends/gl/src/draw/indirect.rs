//! Draws whose arguments are in a buffer.
//!
//! Where shaders cannot see a draw's first instance, that of an indirect draw has to reach them in
//! some other way. [`IndirectFirstInstance`] lists the ways.

use super::DrawExecutor;
use crate::convert;
use crate::extensions::Extension;
use crate::functions::Functions;
use crate::pipeline::{IndirectFirstInstance, Pipeline};
use crate::resource::BufferAddress;
use glow::HasContext;
use rhi_core::Result;
use rhi_core::backend::Indirect;

const WORD: usize = size_of::<u32>();

/// Where the first instance is in the arguments of one draw. It is their last word.
fn first_instance_offset(draws: &Indirect) -> usize {
    draws.kind.packed_stride() as usize - WORD
}

impl DrawExecutor<'_> {
    pub(super) fn draw_indirect(&mut self, draws: &Indirect) {
        let mode = self.prepare_draw(0, draws.is_indexed()).mode;
        let pipeline = self.executor.flush_bindings(self.context);
        self.bind_buffer_of(glow::DRAW_INDIRECT_BUFFER, draws.arguments);
        let call = IndirectCall {
            mode,
            index_type: draws
                .is_indexed()
                .then(|| convert::index_type(self.index_format)),
            offset: draws.arguments.offset as usize,
            count: draws.count as i32,
            // The stride of a single draw is not bounded by its buffer, and may not fit.
            stride: if draws.count > 1 {
                draws.stride as i32
            } else {
                0
            },
        };
        match pipeline.indirect_first_instance {
            IndirectFirstInstance::Native => self.draw_natively(draws, call),
            IndirectFirstInstance::Attribute(location) => {
                self.draw_with_attribute(draws, call, pipeline, location);
            }
            IndirectFirstInstance::ReadBack => {
                if let Err(error) = self.draw_after_reading(draws, call) {
                    self.failure.get_or_insert(error);
                }
            }
        }
    }

    fn draw_natively(&self, draws: &Indirect, call: IndirectCall) {
        let gl = &self.context.gl;
        if let Some(counter) = draws.counter {
            self.bind_buffer_of(glow::PARAMETER_BUFFER, counter);
            // SAFETY: the buffers are bound, and the core has checked what is read from them. It
            // gives a counter only with the feature that stands for `Extension::IndirectCount`.
            unsafe { call.draw_counted(gl, counter.offset as isize) };
            // Mesa takes the count of every later indirect draw from a buffer that stays bound.
            // SAFETY: a baseline call, which touches no memory.
            unsafe { gl.bind_buffer(glow::PARAMETER_BUFFER, None) };
        } else {
            // SAFETY: the buffers are bound, and the core has checked what is read from them. It
            // draws indirectly only with the feature that stands for `Extension::DrawIndirect`.
            unsafe { call.draw_all(gl) };
        }
    }

    /// Makes the draws one by one, with an attribute that reads the first instance of each.
    fn draw_with_attribute(
        &self,
        draws: &Indirect,
        call: IndirectCall,
        pipeline: &Pipeline,
        location: u32,
    ) {
        let gl = &self.context.gl;
        let arguments = Some(self.executor.objects[draws.arguments.buffer].name);
        // SAFETY: a pipeline has such an attribute only on OpenGL 4.3 and ES 3.1, which have these
        // functions. The core has checked that the arguments lie in their buffer.
        unsafe {
            gl.uniform_1_i32(pipeline.first_instance.as_ref(), -1);
            gl.vertex_attrib_format_i32(location, 1, glow::INT, 0);
            gl.vertex_attrib_binding(location, location);
            gl.enable_vertex_attrib_array(location);
            for draw in call.one_by_one() {
                let offset = draw.offset + first_instance_offset(draws);
                // With a stride of 0, every vertex reads the same word.
                gl.bind_vertex_buffer(location, arguments, offset as i32, 0);
                draw.draw_all(gl);
            }
            gl.disable_vertex_attrib_array(location);
            gl.bind_vertex_buffer(location, None, 0, 0);
        }
        self.set_emulated_first_instance(pipeline);
    }

    /// Waits for the arguments, and emulates the first instance of each draw as for a direct one.
    fn draw_after_reading(&mut self, draws: &Indirect, call: IndirectCall) -> Result<()> {
        let context = self.context;
        if context.gl.has_compute() {
            // SAFETY: every version with compute has this function.
            unsafe { context.gl.memory_barrier(glow::BUFFER_UPDATE_BARRIER_BIT) };
        }
        // The arguments may not be readable by the CPU, but a copy of them is.
        let size = draws.argument_bytes();
        let copy = context.reallocate_staging(size);
        context.copy_buffer(
            BufferAddress::of(draws.arguments, self.executor.objects),
            copy,
            size,
        );
        let mut words = vec![0u32; size as usize / WORD];
        context.read_buffer(
            copy.buffer,
            copy.offset,
            bytemuck::cast_slice_mut(&mut words),
        )?;

        // The draws take their other arguments from the copy, with first instances of 0.
        let call = IndirectCall { offset: 0, ..call };
        let mut first_instances = Vec::new();
        for draw in call.one_by_one() {
            let position = (draw.offset + first_instance_offset(draws)) / WORD;
            first_instances.push(std::mem::take(&mut words[position]));
        }
        context.write_buffer(copy.buffer, copy.offset, bytemuck::cast_slice(&words))?;
        context.bind_buffer(glow::DRAW_INDIRECT_BUFFER, copy.buffer);

        for (draw, first_instance) in call.one_by_one().zip(first_instances) {
            if self.can_start_at_instance(first_instance) {
                self.prepare_draw(first_instance, draws.is_indexed());
                // SAFETY: the copy is bound, and holds these arguments. The core draws indirectly
                // only with the feature that stands for `Extension::DrawIndirect`.
                unsafe { draw.draw_all(&context.gl) };
            }
        }
        Ok(())
    }

    /// Says whether an instance's elements have offsets that OpenGL takes. No buffer reaches others.
    fn can_start_at_instance(&self, instance: u32) -> bool {
        let state = self
            .executor
            .pipeline
            .and_then(|pipeline| pipeline.graphics.as_ref());
        let layouts = state.map_or(&[][..], |state| &state.vertex_buffers);
        for (layout, address) in layouts.iter().zip(self.vertex_buffers) {
            let start = address.map_or(0, |address| address.offset);
            let end = start + (u64::from(instance) + 1) * u64::from(layout.stride);
            if layout.step_rate > 0 && end > i32::MAX as u64 {
                return false;
            }
        }
        true
    }
}

/// Indirect draws, in the terms of OpenGL's calls.
#[derive(Clone, Copy)]
struct IndirectCall {
    mode: u32,
    /// The type of the indices, if the draws are indexed.
    index_type: Option<u32>,
    /// Where the arguments of the first draw are in the bound buffer.
    offset: usize,
    count: i32,
    stride: i32,
}

impl IndirectCall {
    /// Gives a call for each of the draws.
    fn one_by_one(self) -> impl Iterator<Item = Self> {
        (0..self.count as usize).map(move |draw| Self {
            offset: self.offset + draw * self.stride as usize,
            count: 1,
            stride: 0,
            ..self
        })
    }

    /// Makes as many of the draws as the word at offset `counter` of the parameter buffer says.
    ///
    /// # Safety
    /// The context has to have `Extension::IndirectCount`, and the bound buffers have to hold the
    /// arguments and the counter.
    unsafe fn draw_counted(self, gl: &Functions, counter: isize) {
        let Self {
            mode,
            index_type,
            offset,
            count,
            stride,
        } = self;
        // SAFETY: the caller vouches for the extension and the buffers.
        unsafe {
            match index_type {
                Some(ty) => {
                    gl.multi_draw_elements_indirect_count(mode, ty, offset, counter, count, stride)
                }
                None => gl.multi_draw_arrays_indirect_count(mode, offset, counter, count, stride),
            }
        }
    }

    /// Makes all the draws, with one call if the context can.
    ///
    /// # Safety
    /// The context has to have `Extension::DrawIndirect`, and the bound buffer has to hold the
    /// arguments.
    unsafe fn draw_all(self, gl: &Functions) {
        let Self {
            mode,
            index_type,
            offset,
            count,
            stride,
        } = self;
        if gl.has(Extension::MultiDrawIndirect) {
            // SAFETY: the context has these functions, and the caller vouches for the buffer.
            unsafe {
                match index_type {
                    Some(ty) => gl.multi_draw_elements_indirect(mode, ty, offset, count, stride),
                    None => gl.multi_draw_arrays_indirect(mode, offset, count, stride),
                }
            }
            return;
        }
        for draw in 0..count {
            let offset = offset as i32 + draw * stride;
            // SAFETY: the caller vouches for the extension and the buffer.
            unsafe {
                match index_type {
                    Some(ty) => gl.draw_elements_indirect_offset(mode, ty, offset),
                    None => gl.draw_arrays_indirect_offset(mode, offset),
                }
            }
        }
    }
}
