//! The commands inside a render pass.
//!
//! Vertex buffers are bound with `glVertexAttribPointer`, which takes the buffer and the
//! attribute's format at once. So that call waits for a draw, when both the pipeline and the
//! buffers are known.
//!
//! Where draws take no first instance, it is emulated: the attributes of per-instance buffers
//! start that many elements further on, and a uniform tells the shader.

mod indirect;
mod viewport;

pub(crate) use viewport::PointLimits;

use crate::capabilities::MAX_VERTEX_ATTRIBUTES;
use crate::commands::Executor;
use crate::context::Context;
use crate::convert;
use crate::driver::Gl;
use crate::functions::Functions;
use crate::pipeline::Pipeline;
use crate::resource::BufferAddress;
use glow::HasContext;
use rhi_core::backend::{
    Attribute, Channel, Command, GraphicsState, Objects, Packing, Payload, ScissoredViewport, Span,
    VertexBufferState, ViewportState,
};
use rhi_core::{Error, IndexFormat, Rect};

/// Runs the commands of a render pass for one of its views.
pub(crate) struct DrawExecutor<'a> {
    context: &'a Context,
    executor: Executor<'a>,
    view_index: u32,
    queries: &'a [glow::Query],
    /// The target of the last query that was begun.
    query_target: u32,
    /// The first error of a draw.
    pub failure: Option<Error>,
    viewport: Rect,
    scissor: Rect,
    /// The viewports after the first, which OpenGL forgets whenever that is set.
    further_viewports: &'a [ScissoredViewport],
    /// Whether OpenGL's viewport is wider than the pass's, for the sake of wide points.
    has_point_margin: bool,
    stencil_reference: i32,
    /// A bit for each attribute that is enabled. The context takes this back after the pass.
    pub enabled_attributes: u32,
    vertex_buffers: [Option<BufferAddress>; MAX_VERTEX_ATTRIBUTES as usize],
    /// A bit for each vertex buffer whose attribute pointers have to be set again.
    dirty_vertex_buffers: u32,
    /// The first instance that is being emulated. It stays 0 where draws take one.
    emulated_first_instance: u32,
    index_format: IndexFormat,
    /// Where the indices start in the bound index buffer, in bytes.
    index_offset: u32,
    /// Whether the index that restarts strips has to be set, rather than follow the index format.
    needs_restart_index: bool,
    /// The restart index that was last set.
    restart_index: Option<u32>,
}

/// The arguments of a draw call that come from the state of the pass.
struct PreparedDraw {
    mode: u32,
    /// The first instance, or 0 if that is emulated.
    base_instance: u32,
}

impl<'a> DrawExecutor<'a> {
    pub fn new(
        context: &'a Context,
        objects: &'a Objects<Gl>,
        view_index: u32,
        queries: &'a [glow::Query],
    ) -> Self {
        Self {
            context,
            executor: Executor::new(objects),
            view_index,
            queries,
            query_target: glow::ANY_SAMPLES_PASSED,
            failure: None,
            viewport: Rect::default(),
            scissor: Rect::default(),
            further_viewports: &[],
            has_point_margin: false,
            stencil_reference: 0,
            enabled_attributes: context.enabled_attributes,
            vertex_buffers: [None; _],
            dirty_vertex_buffers: 0,
            emulated_first_instance: 0,
            index_format: IndexFormat::Uint16,
            index_offset: 0,
            needs_restart_index: context.restart_capability() == glow::PRIMITIVE_RESTART,
            restart_index: None,
        }
    }

    #[inline]
    pub fn run(&mut self, command: &Command, payload: &'a Payload) {
        let gl = &self.context.gl;
        let objects = self.executor.objects;
        match *command {
            Command::SetPipeline(id) => {
                let pipeline = &objects[id];
                let has_changed = self.executor.set_pipeline(self.context, pipeline);
                if has_changed {
                    self.set_pipeline_state(pipeline);
                }
            }
            Command::SetVertexBuffer { slot, start, .. } => {
                self.vertex_buffers[usize::from(slot)] = Some(BufferAddress::of(start, objects));
                self.dirty_vertex_buffers |= 1 << slot;
            }
            Command::SetIndexBuffer { format, start, .. } => {
                self.index_format = format;
                self.index_offset = start.offset as u32;
                self.bind_buffer_of(glow::ELEMENT_ARRAY_BUFFER, start);
            }
            Command::SetViewport(index) => {
                let ViewportState {
                    rect,
                    min_depth,
                    max_depth,
                } = payload.viewports[index as usize];
                self.set_viewport(rect);
                // SAFETY: a baseline call, which touches no memory.
                unsafe { gl.depth_range(min_depth.into(), max_depth.into()) };
            }
            Command::SetScissor(rect) => self.set_scissor(rect),
            Command::SetFurtherViewports(run) => {
                self.further_viewports = &payload.further_viewports[run.range()];
                self.apply_further_viewports();
            }
            Command::SetBlendConstant([red, green, blue, alpha]) => {
                // SAFETY: a baseline call, which touches no memory.
                unsafe { gl.blend_color(red, green, blue, alpha) };
                if gl.workarounds.flushes_for_blend_constants {
                    // SAFETY: a baseline call with no arguments.
                    unsafe { gl.flush() };
                }
            }
            Command::SetStencilReference(reference) => {
                self.stencil_reference = reference as i32;
                if let Some(pipeline) = self.executor.pipeline
                    && let Some(state) = &pipeline.graphics
                {
                    self.set_stencil_functions(state);
                }
            }
            Command::Draw {
                first,
                count,
                first_instance,
                instances,
            } => self.draw(first, count, first_instance, instances),
            Command::DrawIndexed {
                first,
                count,
                base_vertex,
                first_instance,
                instances,
            } => self.draw_indexed(first, count, base_vertex, first_instance, instances),
            Command::DrawIndirect(index) => self.draw_indirect(&payload.indirect[index as usize]),
            Command::BeginQuery { index, counts } => {
                self.query_target = if counts {
                    glow::SAMPLES_PASSED
                } else {
                    glow::ANY_SAMPLES_PASSED
                };
                let query = self.queries[index as usize];
                // SAFETY: a baseline call, on a query that the core keeps alive.
                unsafe { gl.begin_query(self.query_target, query) };
            }
            Command::EndQuery(_) => {
                // SAFETY: a baseline call, which touches no memory.
                unsafe { gl.end_query(self.query_target) };
            }
            _ => self.executor.run(self.context, command, payload),
        }
    }

    /// Binds the whole buffer that a span lies in.
    #[inline]
    fn bind_buffer_of(&self, target: u32, span: Span) {
        let buffer = self.executor.objects[span.buffer].name;
        self.context.bind_buffer(target, buffer);
    }

    /// Sets the state of a pipeline whose program has just been put in use.
    fn set_pipeline_state(&mut self, pipeline: &Pipeline) {
        let Some(state) = &pipeline.graphics else {
            return;
        };
        self.context
            .set_graphics_state(state, pipeline.clip_distances);
        self.set_stencil_functions(state);
        self.set_vertex_layout(state);
        if self.has_point_margin || pipeline.point_scale.is_some() {
            self.apply_point_margin();
        }
        self.set_view_index(pipeline);
        self.set_emulated_first_instance(pipeline);
    }

    /// OpenGL takes the pipeline's comparison and the pass's reference in one call.
    fn set_stencil_functions(&self, state: &GraphicsState) {
        let Some([front, back]) = &state.stencil else {
            return;
        };
        let gl = &self.context.gl;
        let read_mask = u32::from(state.stencil_read_mask);
        for (face, stencil) in [(glow::FRONT, front), (glow::BACK, back)] {
            let compare = convert::compare(stencil.compare);
            // SAFETY: a baseline call, which touches no memory.
            unsafe { gl.stencil_func_separate(face, compare, self.stencil_reference, read_mask) };
        }
    }

    fn set_vertex_layout(&mut self, state: &GraphicsState) {
        let gl = &self.context.gl;
        let mut wanted = 0;
        for buffer in &state.vertex_buffers {
            for attribute in &buffer.attributes {
                // SAFETY: a baseline call, which touches no memory.
                unsafe { gl.vertex_attrib_divisor(attribute.location, self.divisor(buffer)) };
                wanted |= 1 << attribute.location;
            }
        }
        self.context
            .change_enabled_attributes(self.enabled_attributes, wanted);
        self.enabled_attributes = wanted;
        self.dirty_vertex_buffers = u32::MAX;
    }

    /// To `glVertexAttribPointer` a stride of 0 means tight packing. Where nothing else sets a stride, one element
    /// serves all instances instead.
    fn divisor(&self, buffer: &VertexBufferState) -> u32 {
        if buffer.stride == 0 && !has_vertex_bindings(&self.context.gl) {
            i32::MAX as u32
        } else {
            buffer.step_rate
        }
    }

    fn set_view_index(&self, pipeline: &Pipeline) {
        let Some(uniform) = &pipeline.view_index else {
            return;
        };
        let gl = &self.context.gl;
        // SAFETY: baseline calls, with a location in the program that is in use.
        unsafe {
            if uniform.is_signed {
                gl.uniform_1_i32(Some(&uniform.location), self.view_index as i32);
            } else {
                gl.uniform_1_u32(Some(&uniform.location), self.view_index);
            }
        }
    }

    #[inline]
    fn set_emulated_first_instance(&self, pipeline: &Pipeline) {
        if let Some(location) = &pipeline.first_instance {
            let value = self.emulated_first_instance as i32;
            // SAFETY: a baseline call, with a location in the program that is in use.
            unsafe { self.context.gl.uniform_1_i32(Some(location), value) };
        }
    }

    /// Brings all the state that a draw uses up to date.
    #[inline]
    fn prepare_draw(&mut self, first_instance: u32, is_indexed: bool) -> PreparedDraw {
        let pipeline = self.executor.flush_bindings(self.context);
        if first_instance != self.emulated_first_instance && !self.context.gl.has_first_instance() {
            self.emulated_first_instance = first_instance;
            self.dirty_vertex_buffers = u32::MAX;
            self.set_emulated_first_instance(pipeline);
        }
        if self.needs_restart_index {
            self.set_restart_index(is_indexed);
        }
        if self.dirty_vertex_buffers != 0 {
            self.flush_vertex_buffers(pipeline);
        }
        PreparedDraw {
            mode: pipeline.mode,
            base_instance: first_instance - self.emulated_first_instance,
        }
    }

    #[inline]
    fn set_restart_index(&mut self, is_indexed: bool) {
        // On NVIDIA this restarts draws with no indices too, so they get an index out of reach.
        let is_16_bit = is_indexed && self.index_format == IndexFormat::Uint16;
        let index = if is_16_bit { u16::MAX.into() } else { u32::MAX };
        if self.restart_index != Some(index) {
            self.restart_index = Some(index);
            // SAFETY: only desktop OpenGL needs this, and has had the function since 3.1.
            unsafe { self.context.gl.primitive_restart_index(index) };
        }
    }

    fn flush_vertex_buffers(&mut self, pipeline: &Pipeline) {
        let dirty = std::mem::take(&mut self.dirty_vertex_buffers);
        let Some(state) = &pipeline.graphics else {
            return;
        };
        let gl = &self.context.gl;
        for (slot, layout) in state.vertex_buffers.iter().enumerate() {
            if dirty & (1 << slot) == 0 {
                continue;
            }
            let Some(address) = self.vertex_buffers[slot] else {
                continue;
            };
            let mut start = address.offset as u32;
            if layout.step_rate > 0 {
                start += self.emulated_first_instance * layout.stride;
            }
            self.context.bind_buffer(glow::ARRAY_BUFFER, address.buffer);
            for attribute in &layout.attributes {
                // SAFETY: a vertex buffer was bound just above.
                unsafe { set_attribute_pointer(gl, attribute, start, layout.stride) };
                if layout.stride == 0 && has_vertex_bindings(gl) {
                    let offset = (start + attribute.offset) as i32;
                    // SAFETY: the context has this function, and each attribute uses the binding of its own number.
                    unsafe {
                        gl.bind_vertex_buffer(attribute.location, Some(address.buffer), offset, 0)
                    };
                }
            }
        }
    }

    #[inline]
    fn draw(&mut self, first: u32, count: u32, first_instance: u32, instances: u32) {
        let PreparedDraw {
            mode,
            base_instance,
        } = self.prepare_draw(first_instance, false);
        let gl = &self.context.gl;
        // The core numbers vertices and instances below `i32::MAX`.
        let first = first as i32;
        let count = count as i32;
        let instances = instances as i32;
        // SAFETY: the core has checked that the vertex buffers hold what is drawn. There is a base
        // instance only with `Extension::BaseInstance`, and the other two are baseline calls.
        unsafe {
            if base_instance != 0 {
                gl.draw_arrays_instanced_base_instance(
                    mode,
                    first,
                    count,
                    instances,
                    base_instance,
                );
            } else if instances != 1 {
                gl.draw_arrays_instanced(mode, first, count, instances);
            } else {
                gl.draw_arrays(mode, first, count);
            }
        }
    }

    #[inline]
    fn draw_indexed(
        &mut self,
        first: u32,
        count: u32,
        base_vertex: i32,
        first_instance: u32,
        instances: u32,
    ) {
        let PreparedDraw {
            mode,
            base_instance,
        } = self.prepare_draw(first_instance, true);
        let gl = &self.context.gl;
        let ty = convert::index_type(self.index_format);
        let offset = (self.index_offset + first * self.index_format.size()) as i32;
        let count = count as i32;
        let instances = instances as i32;
        // SAFETY: the core has bound an index buffer that holds these indices. There is a base
        // instance only with `Extension::BaseInstance`, and a base vertex only with
        // `Extension::BaseVertex`.
        unsafe {
            if base_instance != 0 {
                gl.draw_elements_instanced_base_vertex_base_instance(
                    mode,
                    count,
                    ty,
                    offset,
                    instances,
                    base_vertex,
                    base_instance,
                );
            } else if base_vertex != 0 {
                gl.draw_elements_instanced_base_vertex(
                    mode,
                    count,
                    ty,
                    offset,
                    instances,
                    base_vertex,
                );
            } else {
                gl.draw_elements_instanced(mode, count, ty, offset, instances);
            }
        }
    }
}

/// Does the context have `glBindVertexBuffer`?
fn has_vertex_bindings(gl: &Functions) -> bool {
    gl.at_least(43, 31)
}

/// Points an attribute at the elements that begin `start` bytes into the bound vertex buffer.
///
/// # Safety
/// A buffer has to be bound to `ARRAY_BUFFER`, or else the offset is taken for an address.
#[inline]
unsafe fn set_attribute_pointer(gl: &Functions, attribute: &Attribute, start: u32, stride: u32) {
    let Attribute {
        location, format, ..
    } = *attribute;
    let size = match format.packing {
        Packing::Bgra => glow::BGRA as i32,
        Packing::Plain | Packing::TenBits => format.components as i32,
    };
    let ty = match (format.packing, format.channel) {
        (Packing::TenBits, Channel::Snorm) => glow::INT_2_10_10_10_REV,
        (Packing::TenBits, _) => glow::UNSIGNED_INT_2_10_10_10_REV,
        _ => convert::component_type(format.channel, format.bits),
    };
    let stride = stride as i32;
    let offset = (start + attribute.offset) as i32;
    let is_integer = matches!(format.channel, Channel::Uint | Channel::Sint);
    // SAFETY: baseline calls, and the caller has bound the buffer.
    unsafe {
        if is_integer {
            gl.vertex_attrib_pointer_i32(location, size, ty, stride, offset);
        } else {
            let is_normalized = format.channel != Channel::Float;
            gl.vertex_attrib_pointer_f32(location, size, ty, is_normalized, stride, offset);
        }
    }
}
