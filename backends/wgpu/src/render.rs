//! Render passes.

use crate::commands::Encoder;
use crate::convert;
use crate::driver::Wgpu;
use crate::pipeline::{Kind, RenderPipeline};
use rhi_core::IndexFormat;
use rhi_core::backend::{Attachment, Command, Indirect, Objects, Pass, Payload, QueriesId};
use smallvec::SmallVec;

fn operations<T>(attachment: &Attachment, clear: Option<T>) -> wgpu::Operations<T> {
    let store = if attachment.store {
        wgpu::StoreOp::Store
    } else {
        wgpu::StoreOp::Discard
    };
    wgpu::Operations {
        load: clear.map_or(wgpu::LoadOp::Load, wgpu::LoadOp::Clear),
        store,
    }
}

impl Encoder<'_> {
    pub(crate) fn render_pass(
        &mut self,
        pass: &Pass,
        commands: &[Command],
        payload: &Payload,
        queries: Option<QueriesId>,
    ) {
        let objects = self.objects;
        self.queries.extend(queries);
        let colors = pass
            .colors
            .iter()
            .map(|color| wgpu::RenderPassColorAttachment {
                view: &objects[color.view].raw,
                depth_slice: objects[color.view].slice,
                resolve_target: color.resolve.map(|view| &objects[view].raw),
                ops: operations(color, color.clear.map(convert::color)),
            });
        let depth_stencil_attachment =
            pass.depth_stencil
                .map(|depth| wgpu::RenderPassDepthStencilAttachment {
                    view: &objects[depth.view].raw,
                    depth_ops: Some(operations(&depth, depth.clear.map(|value| value[0] as f32))),
                    stencil_ops: depth
                        .format
                        .has_stencil()
                        .then(|| operations(&depth, depth.clear_stencil.map(u32::from))),
                });
        let raw = self.raw.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &colors.map(Some).collect::<SmallVec<[_; 8]>>(),
            depth_stencil_attachment,
            occlusion_query_set: queries.map(|queries| &objects[queries].raw),
            multiview_mask: convert::multiview_mask(pass.views),
            ..Default::default()
        });
        let (index_format, blend_constant) = (IndexFormat::Uint16, [0.0; 4]);
        let mut draws = Draws {
            raw,
            objects,
            payload,
            pipeline: None,
            array_groups: &[],
            index_format,
            blend_constant,
        };
        self.groups
            .iter()
            .for_each(|label| draws.raw.push_debug_group(label));
        commands.iter().for_each(|&command| draws.run(command));
        self.groups.iter().for_each(|_| draws.raw.pop_debug_group());
    }
}

struct Draws<'a> {
    raw: wgpu::RenderPass<'a>,
    objects: &'a Objects<Wgpu>,
    payload: &'a Payload,
    pipeline: Option<&'a RenderPipeline>,
    array_groups: &'a [u32],
    index_format: IndexFormat,
    blend_constant: [f32; 4],
}

impl Draws<'_> {
    #[inline]
    fn run(&mut self, command: Command) {
        let (raw, objects, payload) = (&mut self.raw, self.objects, self.payload);
        match command {
            Command::SetPipeline(id) => {
                let Kind::Render(pipeline) = &objects[id].kind else {
                    unreachable!("a render pass has graphics pipelines")
                };
                raw.set_pipeline(pipeline.for_indices(self.index_format));
                self.array_groups = &objects[id].array_groups;
                let previous = self.pipeline.replace(pipeline);
                if previous.is_some_and(|previous| previous.spreads_blend_alpha)
                    != pipeline.spreads_blend_alpha
                {
                    self.run(Command::SetBlendConstant(self.blend_constant));
                }
            }
            Command::SetBindings {
                index,
                set,
                offsets,
            } => {
                raw.set_bind_group(
                    index.into(),
                    &objects[set].singles,
                    &payload.words[offsets.range()],
                );
                if let Some(arrays) = &objects[set].arrays {
                    raw.set_bind_group(self.array_groups[usize::from(index)], arrays, &[]);
                }
            }
            Command::PushConstants(words) => {
                raw.set_immediates(0, bytemuck::cast_slice(&payload.words[words.range()]))
            }
            Command::SetVertexBuffer {
                slot, start: span, ..
            } => raw.set_vertex_buffer(slot.into(), objects[span.buffer].raw.slice(span.offset..)),
            Command::SetIndexBuffer { format, start, .. } => {
                raw.set_index_buffer(
                    objects[start.buffer].raw.slice(start.offset..),
                    convert::index_format(format),
                );
                if std::mem::replace(&mut self.index_format, format) != format {
                    self.pipeline
                        .inspect(|pipeline| raw.set_pipeline(pipeline.for_indices(format)));
                }
            }
            Command::SetViewport(index) => {
                let (rect, [near, far]) = payload.viewports[index as usize];
                raw.set_viewport(
                    rect.x as f32,
                    rect.y as f32,
                    rect.width as f32,
                    rect.height as f32,
                    near,
                    far,
                );
            }
            Command::SetScissor(rect) => {
                raw.set_scissor_rect(rect.x as u32, rect.y as u32, rect.width, rect.height)
            }
            Command::SetBlendConstant(color) => {
                self.blend_constant = color;
                let spreads = self
                    .pipeline
                    .is_some_and(|pipeline| pipeline.spreads_blend_alpha);
                raw.set_blend_constant(convert::color(
                    if spreads { [color[3]; 4] } else { color }.map(f64::from),
                ));
            }
            Command::SetStencilReference(reference) => raw.set_stencil_reference(reference),
            Command::Draw {
                first,
                count,
                first_instance,
                instances,
            } => raw.draw(
                first..first + count,
                first_instance..first_instance + instances,
            ),
            Command::DrawIndexed {
                first,
                count,
                base_vertex,
                first_instance,
                instances,
            } => raw.draw_indexed(
                first..first + count,
                base_vertex,
                first_instance..first_instance + instances,
            ),
            Command::DrawIndirect(index) => self.draw_indirect(&payload.indirect[index as usize]),
            Command::BeginQuery(index) => raw.begin_occlusion_query(index),
            Command::EndQuery(_) => raw.end_occlusion_query(),
            Command::PushGroup(label) => raw.push_debug_group(&payload.text[label.range()]),
            Command::PopGroup => raw.pop_debug_group(),
            Command::Dispatch(_) | Command::DispatchIndirect(_) => {
                unreachable!("{command:?} belongs in a compute pass")
            }
        }
    }

    fn draw_indirect(&mut self, draws: &Indirect) {
        let Indirect {
            indexed,
            arguments,
            stride,
            count,
            counter,
        } = *draws;
        // wgpu takes several draws at once only if they are tightly packed.
        let (buffer, is_packed) = (
            &self.objects[arguments.buffer].raw,
            stride == if indexed { 20 } else { 16 },
        );
        let calls = if is_packed { 1 } else { count };
        let each = if is_packed { count } else { 1 };
        for call in 0..calls {
            let offset = arguments.offset + u64::from(call) * u64::from(stride);
            let counts = counter.map(|counter| (&self.objects[counter.buffer].raw, counter.offset));
            match (indexed, counts) {
                (true, None) => self.raw.multi_draw_indexed_indirect(buffer, offset, each),
                (false, None) => self.raw.multi_draw_indirect(buffer, offset, each),
                (true, Some((counts, at))) => self
                    .raw
                    .multi_draw_indexed_indirect_count(buffer, offset, counts, at, each),
                (false, Some((counts, at))) => self
                    .raw
                    .multi_draw_indirect_count(buffer, offset, counts, at, each),
            }
        }
    }
}
