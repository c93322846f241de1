//! Translates render passes, and those of their commands that take more than one plain call.

use crate::commands::Encoder;
use crate::convert;
use crate::kept_draws::is_kept;
use ash::vk;
use rhi_core::TextureFormat;
use rhi_core::backend::{
    Attachment, Channel, Command, DrawKind, FormatInfo, Indirect, Pass, Payload, QueriesId, Span,
};
use smallvec::SmallVec;

impl Encoder<'_> {
    /// Records a whole render pass.
    ///
    /// # Safety
    /// The pass and its commands must be [valid work](Encoder#valid-work), and no other pass may be open.
    pub(crate) unsafe fn render(
        &mut self,
        pass: &Pass,
        commands: &[Command],
        payload: &Payload,
        queries: Option<QueriesId>,
    ) {
        // SAFETY: the work is valid, and a pass that runs kept draws has no queries.
        unsafe {
            if payload.has_kept_draws && commands.iter().any(is_kept) {
                return self.render_with_kept_draws(pass, commands, payload);
            }
            self.begin_rendering(pass, vk::RenderingFlags::empty());
            self.encode_commands(commands, payload, queries);
            self.device.cmd_end_rendering(self.command_buffer);
        }
    }

    /// Opens an instance of a render pass.
    ///
    /// # Safety
    /// The pass must be [valid work](Encoder#valid-work), and no other may be open.
    pub(crate) unsafe fn begin_rendering(&self, pass: &Pass, flags: vk::RenderingFlags) {
        let colors: SmallVec<[_; 4]> = pass
            .colors
            .iter()
            .map(|attachment| self.color_attachment(attachment))
            .collect();
        let depth = pass
            .depth_stencil
            .as_ref()
            .map(|attachment| self.depth_attachment(attachment));
        let stencil = pass
            .depth_stencil
            .as_ref()
            .filter(|attachment| attachment.format.has_stencil())
            .map(|attachment| self.stencil_attachment(attachment));

        let mut info = vk::RenderingInfo::default()
            .render_area(convert::extent_2d(pass.size).into())
            .flags(flags)
            .layer_count(pass.layers)
            .view_mask(pass.view_mask)
            .color_attachments(&colors);
        let mut shading_rates = pass.shading_rates.map(|view| {
            let tile = self.vulkan.properties.shading_rate_tile_size();
            vk::RenderingFragmentShadingRateAttachmentInfoKHR::default()
                .image_view(self.objects[view].raw)
                .image_layout(vk::ImageLayout::GENERAL)
                .shading_rate_attachment_texel_size(convert::extent_2d([tile, tile]))
        });
        if let Some(shading_rates) = &mut shading_rates {
            info = info.push_next(shading_rates);
        }
        if let Some(depth) = &depth {
            info = info.depth_attachment(depth);
        }
        if let Some(stencil) = &stencil {
            info = info.stencil_attachment(stencil);
        }
        // SAFETY: the views are alive, cover the render area, and are in their attachment layouts.
        unsafe { self.device.cmd_begin_rendering(self.command_buffer, &info) };
    }

    fn color_attachment(&self, attachment: &Attachment) -> vk::RenderingAttachmentInfo<'static> {
        let clear = attachment
            .clear
            .map(|color| clear_color(attachment.format, color));
        self.attachment_info(attachment, clear)
    }

    fn depth_attachment(&self, attachment: &Attachment) -> vk::RenderingAttachmentInfo<'static> {
        let clear = attachment
            .clear
            .map(|[depth, ..]| clear_depth_stencil(depth as f32, 0));
        self.attachment_info(attachment, clear)
    }

    fn stencil_attachment(&self, attachment: &Attachment) -> vk::RenderingAttachmentInfo<'static> {
        let clear = attachment
            .clear_stencil
            .map(|stencil| clear_depth_stencil(0.0, stencil.into()));
        self.attachment_info(attachment, clear)
    }

    /// Describes one aspect of an attachment, which is loaded unless it has a value to clear to.
    fn attachment_info(
        &self,
        attachment: &Attachment,
        clear: Option<vk::ClearValue>,
    ) -> vk::RenderingAttachmentInfo<'static> {
        let layout = if attachment.read_only {
            convert::read_only_layout(attachment.format)
        } else {
            convert::attachment_layout(attachment.format)
        };
        // Storing counts as a write, even of contents that have not changed.
        let store_op = if attachment.read_only {
            vk::AttachmentStoreOp::NONE
        } else if attachment.store {
            vk::AttachmentStoreOp::STORE
        } else {
            vk::AttachmentStoreOp::DONT_CARE
        };
        let mut info = vk::RenderingAttachmentInfo::default()
            .image_view(self.objects[attachment.view].raw)
            .image_layout(layout)
            .load_op(vk::AttachmentLoadOp::LOAD)
            .store_op(store_op);
        if let Some(value) = clear {
            info = info.load_op(vk::AttachmentLoadOp::CLEAR).clear_value(value);
        }
        if let Some(target) = attachment.resolve {
            let mode = match FormatInfo::of(attachment.format).channel {
                Channel::Depth => vk::ResolveModeFlags::SAMPLE_ZERO,
                _ => vk::ResolveModeFlags::AVERAGE,
            };
            info = info
                .resolve_mode(mode)
                .resolve_image_view(self.objects[target].raw)
                .resolve_image_layout(layout);
        }
        info
    }

    /// Binds `size` bytes of a buffer as vertices, or all the rest of it if `size` is `u32::MAX`.
    /// Giving the size keeps a draw from reading the neighbours that share the native buffer.
    ///
    /// # Safety
    /// The slot must be within the device's limit, and `start` must lie within a vertex buffer.
    #[inline]
    pub(crate) unsafe fn set_vertex_buffer(&self, slot: u8, start: Span, size: u32) {
        let buffer = &self.objects[start.buffer];
        let available = buffer.usable_end - start.offset;
        // Mesa fetches whole words, so the size is rounded up to them.
        let size = match size.checked_next_multiple_of(4) {
            Some(rounded) => available.min(rounded.into()),
            None => available,
        };
        // SAFETY: the slot exists, and the range ends within the buffer.
        unsafe {
            self.device.cmd_bind_vertex_buffers2(
                self.command_buffer,
                slot.into(),
                &[buffer.raw],
                &[start.offset],
                Some(&[size]),
                None,
            );
        }
    }

    /// Records draws whose arguments are in a buffer.
    ///
    /// # Safety
    /// The draws must be [valid work](Encoder#valid-work) in the render pass that is open.
    pub(crate) unsafe fn draw_indirect(&self, draws: &Indirect) {
        // SAFETY: the draws are valid, and a counter is passed on with the draws that it counts.
        unsafe {
            if draws.kind == DrawKind::MeshTasks {
                return self.draw_mesh_tasks_indirect(draws);
            }
            match draws.counter {
                Some(counter) => self.draw_with_counter(draws, counter),
                None => self.draw_in_batches(draws),
            }
        }
    }

    /// # Safety
    /// As for [`draw_indirect`](Self::draw_indirect), and the draws must be of mesh tasks.
    unsafe fn draw_mesh_tasks_indirect(&self, draws: &Indirect) {
        let functions = &self.vulkan.ext_mesh;
        let buffer = self.objects[draws.arguments.buffer].raw;
        // SAFETY: as for the same draws of vertices.
        unsafe {
            let Some(counter) = draws.counter else {
                for (offset, count) in self.batches(draws) {
                    functions.cmd_draw_mesh_tasks_indirect(
                        self.command_buffer,
                        buffer,
                        offset,
                        count,
                        draws.stride,
                    );
                }
                return;
            };
            functions.cmd_draw_mesh_tasks_indirect_count(
                self.command_buffer,
                buffer,
                draws.arguments.offset,
                self.objects[counter.buffer].raw,
                counter.offset,
                draws.count,
                draws.stride,
            );
        }
    }

    /// Divides draws into as few commands as the device allows. Each has the offset of its arguments, and their number.
    fn batches(&self, draws: &Indirect) -> impl Iterator<Item = (u64, u32)> {
        let batch_size = self
            .vulkan
            .properties
            .max_draws_per_command(&self.vulkan.features);
        (0..draws.count)
            .step_by(batch_size as usize)
            .map(move |first| {
                let offset = draws.arguments.offset + u64::from(first) * u64::from(draws.stride);
                (offset, batch_size.min(draws.count - first))
            })
    }

    /// Records as many indirect draws as `counter` holds when they run.
    ///
    /// # Safety
    /// As for [`draw_indirect`](Self::draw_indirect), and `counter` must be that of the draws.
    unsafe fn draw_with_counter(&self, draws: &Indirect, counter: Span) {
        let draw = if draws.is_indexed() {
            ash::Device::cmd_draw_indexed_indirect_count
        } else {
            ash::Device::cmd_draw_indirect_count
        };
        // SAFETY: only devices with `drawIndirectCount` get a counter, and it and the arguments of
        // `draws.count` draws lie within their buffers.
        unsafe {
            draw(
                self.device,
                self.command_buffer,
                self.objects[draws.arguments.buffer].raw,
                draws.arguments.offset,
                self.objects[counter.buffer].raw,
                counter.offset,
                draws.count,
                draws.stride,
            );
        }
    }

    /// Records a fixed number of indirect draws.
    ///
    /// # Safety
    /// As for [`draw_indirect`](Self::draw_indirect).
    unsafe fn draw_in_batches(&self, draws: &Indirect) {
        let draw = if draws.is_indexed() {
            ash::Device::cmd_draw_indexed_indirect
        } else {
            ash::Device::cmd_draw_indirect
        };

        let buffer = self.objects[draws.arguments.buffer].raw;
        for (offset, count) in self.batches(draws) {
            // SAFETY: the batch is within the device's limit, and its arguments within the buffer.
            unsafe {
                draw(
                    self.device,
                    self.command_buffer,
                    buffer,
                    offset,
                    count,
                    draws.stride,
                )
            };
        }
    }
}

/// Converts a colour to the type of number that attachments of `format` are cleared with.
fn clear_color(format: TextureFormat, channels: [f64; 4]) -> vk::ClearValue {
    let color = match FormatInfo::of(format).channel {
        Channel::Uint => vk::ClearColorValue {
            uint32: channels.map(|channel| channel as u32),
        },
        Channel::Sint => vk::ClearColorValue {
            int32: channels.map(|channel| channel as i32),
        },
        _ => vk::ClearColorValue {
            float32: channels.map(|channel| channel as f32),
        },
    };
    vk::ClearValue { color }
}

fn clear_depth_stencil(depth: f32, stencil: u32) -> vk::ClearValue {
    vk::ClearValue {
        depth_stencil: vk::ClearDepthStencilValue { depth, stencil },
    }
}
