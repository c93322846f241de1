//! Encodes render passes and their commands.

use crate::commands::Encoder;
use crate::convert;
use crate::driver::Wgpu;
use crate::pipeline::{PipelineKind, RenderPipeline};
use crate::push_constants::Pushes;
use rhi_core::backend::{
    Attachment, Command, Indirect, Objects, Pass, Payload, PipelineId, QueriesId, SetId, Span,
    ViewportState,
};
use rhi_core::{IndexFormat, TextureFormat};
use smallvec::SmallVec;
use std::num::NonZeroU32;

/// wgpu has no passes without attachments, so such a pass gets one of this format, which nothing uses.
pub(crate) const IDLE_ATTACHMENT: TextureFormat = TextureFormat::Depth16;

impl Wgpu {
    /// Gives an [`IDLE_ATTACHMENT`]. The last one is kept, since the next pass will probably have the same size.
    fn idle_attachment(&self, [width, height]: [u32; 2]) -> wgpu::TextureView {
        let size = wgpu::Extent3d {
            width,
            height,
            depth_or_array_layers: 1,
        };
        let mut kept = self.idle_attachment.lock();
        kept.take_if(|view| view.texture().size() != size);
        let create = || {
            let texture = self.device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size,
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format: convert::format(IDLE_ATTACHMENT),
                usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
                view_formats: &[],
                texture_binding_view_dimension: None,
            });
            texture.create_view(&Default::default())
        };
        kept.get_or_insert_with(create).clone()
    }
}

impl Encoder<'_> {
    /// Encodes a whole render pass. `queries` are the occlusion queries that its commands write.
    pub(crate) fn render_pass(
        &mut self,
        pass: &Pass,
        commands: &[Command],
        payload: &Payload,
        queries: Option<QueriesId>,
    ) {
        let objects = self.objects;
        if let Some(queries) = queries {
            self.written_queries.push(queries);
        }
        let color_attachments: SmallVec<[_; 8]> = pass
            .colors
            .iter()
            .map(|color| Some(color_attachment(color, objects)))
            .collect();
        let mut depth_stencil = pass
            .depth_stencil
            .map(|attachment| depth_stencil_attachment(&attachment, objects));
        let idle_view;
        if pass.colors.is_empty() && depth_stencil.is_none() {
            idle_view = self.driver.idle_attachment(pass.size);
            depth_stencil = Some(wgpu::RenderPassDepthStencilAttachment {
                view: &idle_view,
                depth_ops: Some(wgpu::Operations {
                    load: wgpu::LoadOp::Clear(0.0),
                    store: wgpu::StoreOp::Discard,
                }),
                stencil_ops: None,
            });
        }
        self.count_pass();
        let raw = self.raw.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &color_attachments,
            depth_stencil_attachment: depth_stencil,
            occlusion_query_set: queries.map(|queries| &objects[queries].raw),
            multiview_mask: NonZeroU32::new(pass.view_mask),
            ..Default::default()
        });
        let mut encoder = RenderPassEncoder {
            raw,
            objects,
            payload,
            pipeline: None,
            array_groups: &[],
            pushes: &mut self.pushes,
            push_group: None,
            index_format: IndexFormat::Uint16,
            blend_constant: [0.0; 4],
        };

        for label in &self.debug_groups {
            encoder.raw.push_debug_group(label);
        }
        for &command in commands {
            encoder.encode(command);
        }
        if self.driver.workarounds.scissors_resolves {
            let [width, height] = pass.size;
            encoder.raw.set_scissor_rect(0, 0, width, height);
        }
        for _ in &self.debug_groups {
            encoder.raw.pop_debug_group();
        }
    }
}

fn color_attachment<'a>(
    attachment: &Attachment,
    objects: &'a Objects<Wgpu>,
) -> wgpu::RenderPassColorAttachment<'a> {
    let view = &objects[attachment.view];
    wgpu::RenderPassColorAttachment {
        view: &view.raw,
        depth_slice: view.slice,
        resolve_target: attachment.resolve.map(|resolve| &objects[resolve].raw),
        ops: load_and_store(attachment, attachment.clear.map(convert::color)),
    }
}

fn depth_stencil_attachment<'a>(
    attachment: &Attachment,
    objects: &'a Objects<Wgpu>,
) -> wgpu::RenderPassDepthStencilAttachment<'a> {
    let clear_depth = attachment.clear.map(|[depth, ..]| depth as f32);
    let clear_stencil = attachment.clear_stencil.map(u32::from);
    // An aspect with no operations is read-only.
    let writes_depth = !attachment.read_only;
    let writes_stencil = !attachment.read_only && attachment.format.has_stencil();
    wgpu::RenderPassDepthStencilAttachment {
        view: &objects[attachment.view].raw,
        depth_ops: writes_depth.then(|| load_and_store(attachment, clear_depth)),
        stencil_ops: writes_stencil.then(|| load_and_store(attachment, clear_stencil)),
    }
}

/// Says what happens to one aspect of an attachment at the start and at the end of its pass.
fn load_and_store<T>(attachment: &Attachment, clear_value: Option<T>) -> wgpu::Operations<T> {
    let load = match clear_value {
        Some(value) => wgpu::LoadOp::Clear(value),
        None => wgpu::LoadOp::Load,
    };
    let store = if attachment.store {
        wgpu::StoreOp::Store
    } else {
        wgpu::StoreOp::Discard
    };
    wgpu::Operations { load, store }
}

/// An open render pass.
///
/// Two pieces of state are independent in rhi and tied together in wgpu: the native pipeline depends on the index
/// format, and the native blend constant on the pipeline. The pass remembers them, to set one when the other changes.
struct RenderPassEncoder<'a> {
    raw: wgpu::RenderPass<'a>,
    objects: &'a Objects<Wgpu>,
    payload: &'a Payload,
    pipeline: Option<&'a RenderPipeline>,
    /// For each set of the current pipeline, the index of the bind group that holds its arrays.
    array_groups: &'a [u32],
    pushes: &'a mut Pushes,
    push_group: Option<u32>,
    index_format: IndexFormat,
    /// The blend constant as the user gave it.
    blend_constant: [f32; 4],
}

impl RenderPassEncoder<'_> {
    #[inline]
    fn encode(&mut self, command: Command) {
        let payload = self.payload;
        match command {
            Command::SetPipeline(id) => self.set_pipeline(id),
            Command::SetBindings {
                index,
                set,
                offsets,
            } => self.set_bindings(index, set, &payload.words[offsets.range()]),
            Command::PushConstants(words) => {
                if let Some(index) = self.push_group {
                    let (group, offset) = self.pushes.next();
                    self.raw.set_bind_group(index, group, &offset);
                } else {
                    let bytes = bytemuck::cast_slice(&payload.words[words.range()]);
                    self.raw.set_immediates(0, bytes);
                }
            }
            Command::SetVertexBuffer { slot, start, .. } => {
                let vertices = self.objects[start.buffer].raw.slice(start.offset..);
                self.raw.set_vertex_buffer(slot.into(), vertices);
            }
            Command::SetIndexBuffer { format, start, .. } => self.set_index_buffer(start, format),
            Command::SetViewport(index) => self.set_viewport(payload.viewports[index as usize]),
            Command::SetScissor(rect) => {
                // The scissor lies inside the target, so its corner is not negative.
                self.raw
                    .set_scissor_rect(rect.x as u32, rect.y as u32, rect.width, rect.height);
            }
            Command::SetBlendConstant(color) => {
                self.blend_constant = color;
                self.apply_blend_constant();
            }
            Command::SetStencilReference(reference) => self.raw.set_stencil_reference(reference),
            Command::Draw {
                first,
                count,
                first_instance,
                instances,
            } => {
                let vertices = first..first + count;
                let instances = first_instance..first_instance + instances;
                self.raw.draw(vertices, instances);
            }
            Command::DrawIndexed {
                first,
                count,
                base_vertex,
                first_instance,
                instances,
            } => {
                let indices = first..first + count;
                let instances = first_instance..first_instance + instances;
                self.raw.draw_indexed(indices, base_vertex, instances);
            }
            Command::DrawIndirect(index) => self.draw_indirect(&payload.indirect[index as usize]),
            Command::BeginQuery { index, .. } => self.raw.begin_occlusion_query(index),
            Command::EndQuery(_) => self.raw.end_occlusion_query(),
            Command::PushGroup(label) => self.raw.push_debug_group(&payload.text[label.range()]),
            Command::PopGroup => self.raw.pop_debug_group(),
            Command::SetFurtherViewports(_)
            | Command::RunDraws(_)
            | Command::DrawMeshTasks(_)
            | Command::TraceRays(_)
            | Command::DeclareBuffers(_) => {
                unreachable!("this backend does not offer {command:?}")
            }
            Command::Dispatch(_) | Command::DispatchIndirect(_) => {
                unreachable!("{command:?} belongs in a compute pass")
            }
        }
    }

    #[inline]
    fn set_pipeline(&mut self, id: PipelineId) {
        let pipeline = &self.objects[id];
        let PipelineKind::Render(render_pipeline) = &pipeline.kind else {
            unreachable!("a render pass has graphics pipelines")
        };
        self.raw
            .set_pipeline(render_pipeline.for_indices(self.index_format));

        let was_spreading = self.spreads_blend_alpha();
        self.pipeline = Some(render_pipeline);
        self.array_groups = &pipeline.array_groups;
        self.push_group = pipeline.push_group;
        if render_pipeline.spreads_blend_alpha != was_spreading {
            self.apply_blend_constant();
        }
    }

    #[inline]
    fn set_bindings(&mut self, index: u8, set: SetId, dynamic_offsets: &[u32]) {
        let set = &self.objects[set];
        self.raw
            .set_bind_group(index.into(), &set.main_group, dynamic_offsets);
        if let Some(array_group) = &set.array_group {
            let group_index = self.array_groups[usize::from(index)];
            self.raw.set_bind_group(group_index, array_group, &[]);
        }
    }

    #[inline]
    fn set_index_buffer(&mut self, start: Span, format: IndexFormat) {
        let indices = self.objects[start.buffer]
            .for_indices()
            .slice(start.offset..);
        self.raw
            .set_index_buffer(indices, convert::index_format(format));
        if format != self.index_format {
            self.index_format = format;
            if let Some(pipeline) = self.pipeline {
                self.raw.set_pipeline(pipeline.for_indices(format));
            }
        }
    }

    fn set_viewport(&mut self, viewport: ViewportState) {
        let rect = viewport.rect;
        self.raw.set_viewport(
            rect.x as f32,
            rect.y as f32,
            rect.width as f32,
            rect.height as f32,
            viewport.min_depth,
            viewport.max_depth,
        );
    }

    fn spreads_blend_alpha(&self) -> bool {
        self.pipeline
            .is_some_and(|pipeline| pipeline.spreads_blend_alpha)
    }

    /// Gives wgpu the blend constant in the form that the current pipeline needs.
    fn apply_blend_constant(&mut self) {
        let mut color = self.blend_constant.map(f64::from);
        if self.spreads_blend_alpha() {
            let [.., alpha] = color;
            color = [alpha; 4];
        }
        self.raw.set_blend_constant(convert::color(color));
    }

    fn draw_indirect(&mut self, draws: &Indirect) {
        // wgpu takes several draws in one call only if their arguments are tightly packed.
        if draws.stride == draws.kind.packed_stride() {
            self.draw_packed(draws, draws.arguments.offset, draws.count);
        } else {
            for draw in 0..u64::from(draws.count) {
                let offset = draws.arguments.offset + draw * u64::from(draws.stride);
                self.draw_packed(draws, offset, 1);
            }
        }
    }

    /// Encodes `count` of `draws`, whose arguments are tightly packed from `offset` on.
    fn draw_packed(&mut self, draws: &Indirect, offset: u64, count: u32) {
        let pass = &mut self.raw;
        let arguments = &self.objects[draws.arguments.buffer].raw;
        if let Some(counter) = draws.counter {
            let counter_buffer = &self.objects[counter.buffer].raw;
            if draws.is_indexed() {
                pass.multi_draw_indexed_indirect_count(
                    arguments,
                    offset,
                    counter_buffer,
                    counter.offset,
                    count,
                );
            } else {
                pass.multi_draw_indirect_count(
                    arguments,
                    offset,
                    counter_buffer,
                    counter.offset,
                    count,
                );
            }
        } else if draws.is_indexed() {
            pass.multi_draw_indexed_indirect(arguments, offset, count);
        } else {
            pass.multi_draw_indirect(arguments, offset, count);
        }
    }
}
