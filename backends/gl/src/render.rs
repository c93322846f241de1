//! Render passes and their draws. A pass with several views runs once for each.

use crate::commands::Executor;
use crate::context::Context;
use crate::convert;
use crate::driver::Gl;
use crate::framebuffer::{Blit, Place, Side, attachment_of};
use crate::functions::Part;
use crate::pipeline::Pipeline;
use crate::transfer::Address;
use glow::HasContext;
use rhi_core::IndexFormat;
use rhi_core::backend::{
    Attachment, Channel, Command, FormatInfo, Indirect, Objects, Pass, Payload, VertexInfo,
};
use smallvec::SmallVec;

impl Context {
    pub fn render(
        &mut self,
        pass: &Pass,
        commands: &[Command],
        payload: &Payload,
        queries: &[glow::Query],
        objects: &Objects<Gl>,
    ) {
        let colors = (glow::COLOR_ATTACHMENT0..).zip(&pass.colors);
        let depth = pass
            .depth_stencil
            .iter()
            .map(|attachment| (attachment_of(attachment.format).0, attachment));
        let attachments: SmallVec<[(u32, &Attachment); 9]> = colors.chain(depth).collect();
        let points = |filter: fn(&Attachment) -> bool| -> SmallVec<[u32; 9]> {
            attachments
                .iter()
                .filter(|(_, attachment)| filter(attachment))
                .map(|&(point, _)| point)
                .collect()
        };
        let (gl, target) = (&self.gl, glow::DRAW_FRAMEBUFFER);
        self.convert_srgb(true);
        for view in 0..pass.views {
            let place = |id| Place::of(&objects[id], view);
            self.unbind_pipeline();
            // SAFETY: the contract.
            unsafe {
                self.bind_framebuffer_for(target, place(attachments[0].1.view).image);
                attachments.iter().for_each(|&(point, attachment)| {
                    self.attach(target, point, place(attachment.view))
                });
                let drawn = points(|attachment| !attachment.format.has_depth());
                gl.draw_buffers(if drawn.is_empty() {
                    &[glow::NONE]
                } else {
                    &drawn
                });
                (0..)
                    .zip(&attachments)
                    .for_each(|(index, (_, attachment))| self.clear(index, attachment));

                gl.enable(glow::SCISSOR_TEST);
                let mut drawer = Drawer::new(self, objects, view, queries);
                commands
                    .iter()
                    .for_each(|command| drawer.run(command, payload));
                self.attributes = drawer.attributes;
                gl.disable(glow::SCISSOR_TEST);
                self.open_masks();

                let discarded =
                    points(|attachment| !attachment.store && attachment.resolve.is_none());
                if gl.has(Part::Invalidate) && !discarded.is_empty() {
                    gl.invalidate_framebuffer(target, &discarded);
                }
            }
            attachments
                .iter()
                .for_each(|&(point, _)| self.detach(target, point));
            for (from, to) in attachments
                .iter()
                .filter_map(|(_, attachment)| Some((attachment.view, attachment.resolve?)))
            {
                self.blit(&Blit::whole(
                    Side::Image(place(from)),
                    Side::Image(place(to)),
                    pass.size,
                ));
            }
        }
        self.convert_srgb(false);
    }

    fn clear(&self, index: u32, attachment: &Attachment) {
        let gl = &self.gl;
        // SAFETY: the contract; each slice has as many values as its buffer has channels.
        unsafe {
            match (attachment.clear, FormatInfo::of(attachment.format).channel) {
                (None, _) => {}
                (Some([depth, ..]), Channel::Depth) => {
                    gl.clear_buffer_f32_slice(glow::DEPTH, 0, &[depth as f32])
                }
                (Some(color), Channel::Uint) => {
                    gl.clear_buffer_u32_slice(glow::COLOR, index, &color.map(|n| n as u32))
                }
                (Some(color), Channel::Sint) => {
                    gl.clear_buffer_i32_slice(glow::COLOR, index, &color.map(|n| n as i32))
                }
                (Some(color), _) => {
                    gl.clear_buffer_f32_slice(glow::COLOR, index, &color.map(|n| n as f32))
                }
            }
            if let Some(value) = attachment.clear_stencil {
                gl.clear_buffer_i32_slice(glow::STENCIL, 0, &[value.into()]);
            }
        }
    }
}

/// The state of a render pass.
struct Drawer<'a> {
    context: &'a Context,
    executor: Executor<'a>,
    view: u32,
    queries: &'a [glow::Query],
    stencil_reference: i32,
    /// A bit for each attribute that is on.
    attributes: u32,
    vertex_buffers: [Option<Address>; 32],
    /// A bit for each vertex buffer whose attributes have to be pointed again.
    stale: u32,
    /// The instance at which the attributes start, where draws take no first instance.
    first_instance: u32,
    /// Their format, and their offset in the bound buffer.
    indices: (IndexFormat, u64),
    /// The index that restarts strips, where that is not fixed.
    restart_index: Option<u32>,
    sets_restart_index: bool,
}

impl<'a> Drawer<'a> {
    fn new(
        context: &'a Context,
        objects: &'a Objects<Gl>,
        view: u32,
        queries: &'a [glow::Query],
    ) -> Self {
        let (executor, attributes, vertex_buffers) =
            (Executor::new(objects), context.attributes, [None; 32]);
        Self {
            context,
            executor,
            view,
            queries,
            stencil_reference: 0,
            attributes,
            vertex_buffers,
            stale: 0,
            first_instance: 0,
            indices: (IndexFormat::Uint16, 0),
            restart_index: None,
            sets_restart_index: context.restart_switch() == glow::PRIMITIVE_RESTART,
        }
    }

    #[inline]
    fn run(&mut self, command: &Command, payload: &'a Payload) {
        let (gl, objects) = (&self.context.gl, self.executor.objects);
        // SAFETY: the contract.
        unsafe {
            match *command {
                Command::SetPipeline(id) => {
                    self.executor
                        .set_pipeline(self.context, &objects[id])
                        .inspect(|pipeline| self.set_state(pipeline));
                }
                Command::SetVertexBuffer {
                    slot, start: span, ..
                } => {
                    self.vertex_buffers[usize::from(slot)] =
                        Some((objects[span.buffer].name, span.offset));
                    self.stale |= 1 << slot;
                }
                Command::SetIndexBuffer { format, start, .. } => {
                    self.indices = (format, start.offset);
                    gl.bind_buffer(glow::ELEMENT_ARRAY_BUFFER, Some(objects[start.buffer].name));
                }
                Command::SetViewport(index) => {
                    let (rect, [near, far]) = payload.viewports[index as usize];
                    gl.viewport(rect.x, rect.y, rect.width as i32, rect.height as i32);
                    gl.depth_range(near.into(), far.into());
                }
                Command::SetScissor(rect) => {
                    gl.scissor(rect.x, rect.y, rect.width as i32, rect.height as i32)
                }
                Command::SetBlendConstant([r, g, b, a]) => gl.blend_color(r, g, b, a),
                Command::SetStencilReference(reference) => {
                    self.stencil_reference = reference as i32;
                    self.set_stencil_functions();
                }
                Command::Draw {
                    first,
                    count,
                    first_instance,
                    instances,
                } => {
                    let (first, count, instances) = (first as i32, count as i32, instances as i32);
                    match self.prepare(first_instance, false) {
                        (mode, 0) if instances == 1 => gl.draw_arrays(mode, first, count),
                        (mode, 0) => gl.draw_arrays_instanced(mode, first, count, instances),
                        (mode, base) => gl.draw_arrays_instanced_base_instance(
                            mode, first, count, instances, base,
                        ),
                    }
                }
                Command::DrawIndexed {
                    first,
                    count,
                    base_vertex,
                    first_instance,
                    instances,
                } => {
                    let ((ty, offset), count, instances) =
                        (self.index_at(first), count as i32, instances as i32);
                    match self.prepare(first_instance, true) {
                        (mode, 0) if base_vertex == 0 => {
                            gl.draw_elements_instanced(mode, count, ty, offset, instances)
                        }
                        (mode, 0) => gl.draw_elements_instanced_base_vertex(
                            mode,
                            count,
                            ty,
                            offset,
                            instances,
                            base_vertex,
                        ),
                        (mode, base) => gl.draw_elements_instanced_base_vertex_base_instance(
                            mode,
                            count,
                            ty,
                            offset,
                            instances,
                            base_vertex,
                            base,
                        ),
                    }
                }
                Command::DrawIndirect(index) => {
                    self.draw_indirect(&payload.indirect[index as usize])
                }
                Command::BeginQuery(index) => {
                    gl.begin_query(glow::ANY_SAMPLES_PASSED, self.queries[index as usize])
                }
                Command::EndQuery(_) => gl.end_query(glow::ANY_SAMPLES_PASSED),
                _ => self.executor.run(self.context, command, payload),
            }
        }
    }

    fn set_state(&mut self, pipeline: &Pipeline) {
        let (gl, Some(state)) = (&self.context.gl, &pipeline.graphics) else {
            return;
        };
        self.context.set_graphics_state(pipeline, state);
        self.set_stencil_functions();
        let mut wanted = 0;
        // SAFETY: the contract.
        unsafe {
            for buffer in &state.vertex_buffers {
                for attribute in &buffer.attributes {
                    gl.vertex_attrib_divisor(attribute.location, buffer.step_rate);
                    wanted |= 1 << attribute.location;
                }
            }

            pipeline
                .view
                .as_ref()
                .inspect(|&location| self.set_view(pipeline, location));
            pipeline
                .first_instance
                .as_ref()
                .inspect(|&location| gl.uniform_1_i32(Some(location), self.first_instance as i32));
        }
        (self.attributes, self.stale) = (
            self.context.switch_attributes(self.attributes, wanted),
            u32::MAX,
        );
    }

    /// GLSL declares the view index as `int`, and WGSL as `uint`.
    fn set_view(&self, pipeline: &Pipeline, location: &glow::UniformLocation) {
        // SAFETY: the contract.
        unsafe {
            match pipeline.is_view_signed {
                true => self
                    .context
                    .gl
                    .uniform_1_i32(Some(location), self.view as i32),
                false => self.context.gl.uniform_1_u32(Some(location), self.view),
            }
        }
    }

    fn set_stencil_functions(&self) {
        let Some(state) = self
            .executor
            .pipeline
            .and_then(|pipeline| pipeline.graphics.as_ref())
        else {
            return;
        };
        for (face, stencil) in [glow::FRONT, glow::BACK]
            .into_iter()
            .zip(state.stencil.iter().flatten())
        {
            let (compare, mask) = (
                convert::compare(stencil.compare),
                state.stencil_masks[0].into(),
            );
            // SAFETY: the contract.
            unsafe {
                self.context
                    .gl
                    .stencil_func_separate(face, compare, self.stencil_reference, mask)
            };
        }
    }

    /// Binds what a draw uses. Returns its mode, and the first instance that is left for it to pass.
    #[inline]
    fn prepare(&mut self, first_instance: u32, is_indexed: bool) -> (u32, u32) {
        let (gl, pipeline) = (&self.context.gl, self.executor.prepare(self.context));
        if first_instance != self.first_instance && !gl.has_first_instance() {
            (self.first_instance, self.stale) = (first_instance, u32::MAX);
            // SAFETY: the contract.
            unsafe { gl.uniform_1_i32(pipeline.first_instance.as_ref(), first_instance as i32) };
        }
        if self.sets_restart_index {
            // On NVIDIA this restarts draws with no indices too.
            let is_short = is_indexed && self.indices.0 == IndexFormat::Uint16;
            let index = if is_short { 0xFFFF } else { u32::MAX };
            if self.restart_index.replace(index) != Some(index) {
                // SAFETY: the contract.
                unsafe { gl.primitive_restart_index(index) };
            }
        }
        if self.stale != 0 {
            self.point_attributes(pipeline);
        }
        (pipeline.mode, first_instance - self.first_instance)
    }

    fn point_attributes(&mut self, pipeline: &Pipeline) {
        let (gl, stale) = (&self.context.gl, std::mem::take(&mut self.stale));
        let buffers = pipeline
            .graphics
            .iter()
            .flat_map(|state| &state.vertex_buffers)
            .zip(self.vertex_buffers);
        for (_, (state, address)) in buffers
            .enumerate()
            .filter(|(slot, _)| stale >> slot & 1 == 1)
        {
            let Some((buffer, offset)) = address else {
                continue;
            };
            let start = offset as u32
                + if state.step_rate > 0 {
                    self.first_instance * state.stride
                } else {
                    0
                };
            // SAFETY: the contract.
            unsafe {
                gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
                for attribute in &state.attributes {
                    let VertexInfo {
                        channel,
                        bits,
                        components,
                    } = attribute.format;
                    let (location, size, ty) = (
                        attribute.location,
                        components as i32,
                        convert::component_type(channel, bits),
                    );
                    let (stride, offset) = (state.stride as i32, (start + attribute.offset) as i32);
                    match channel {
                        Channel::Uint | Channel::Sint => {
                            gl.vertex_attrib_pointer_i32(location, size, ty, stride, offset)
                        }
                        _ => gl.vertex_attrib_pointer_f32(
                            location,
                            size,
                            ty,
                            channel != Channel::Float,
                            stride,
                            offset,
                        ),
                    }
                }
            }
        }
    }

    /// The type of the indices, and the offset of one.
    #[inline]
    fn index_at(&self, index: u32) -> (u32, i32) {
        let (format, offset) = self.indices;
        let (ty, size) = if format == IndexFormat::Uint16 {
            (glow::UNSIGNED_SHORT, 2)
        } else {
            (glow::UNSIGNED_INT, 4)
        };
        (ty, (offset as u32 + index * size) as i32)
    }

    fn draw_indirect(&mut self, draws: &Indirect) {
        let (context, objects, (mode, _)) = (
            self.context,
            self.executor.objects,
            self.prepare(0, draws.indexed),
        );
        let (gl, offset, count, stride) = (
            &context.gl,
            draws.arguments.offset as usize,
            draws.count as i32,
            // The stride of a single draw is not bounded by its buffer, and may not fit.
            if draws.count > 1 {
                draws.stride as i32
            } else {
                0
            },
        );
        // SAFETY: the contract.
        unsafe {
            gl.bind_buffer(
                glow::DRAW_INDIRECT_BUFFER,
                Some(objects[draws.arguments.buffer].name),
            );
            let counter = draws.counter.map(|span| {
                gl.bind_buffer(glow::PARAMETER_BUFFER, Some(objects[span.buffer].name));
                span.offset as isize
            });
            let each = (0..count).map(|n| offset as i32 + n * stride);
            match (
                draws.indexed.then(|| self.index_at(0).0),
                counter,
                gl.has(Part::MultiDrawIndirect),
            ) {
                (Some(ty), Some(counter), _) => {
                    gl.multi_draw_elements_indirect_count(mode, ty, offset, counter, count, stride)
                }
                (None, Some(counter), _) => {
                    gl.multi_draw_arrays_indirect_count(mode, offset, counter, count, stride)
                }
                (Some(ty), None, true) => {
                    gl.multi_draw_elements_indirect(mode, ty, offset, count, stride)
                }
                (None, None, true) => gl.multi_draw_arrays_indirect(mode, offset, count, stride),
                (Some(ty), None, false) => {
                    each.for_each(|offset| gl.draw_elements_indirect_offset(mode, ty, offset))
                }
                (None, None, false) => {
                    each.for_each(|offset| gl.draw_arrays_indirect_offset(mode, offset))
                }
            }
            if counter.is_some() {
                // Mesa takes the count of every later indirect draw from a buffer that stays bound here.
                gl.bind_buffer(glow::PARAMETER_BUFFER, None);
            }
        }
    }
}
