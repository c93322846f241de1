//! Translates render passes, and the commands that only they hold.

use crate::commands::Encoder;
use crate::pipeline::view_mask;
use crate::resource::attachment_layout;
use ash::vk;
use rhi_core::Rect;
use rhi_core::backend::*;
use smallvec::SmallVec;

impl Encoder<'_> {
    fn attachment(
        &self,
        attachment: &Attachment,
        clear: Option<vk::ClearValue>,
    ) -> vk::RenderingAttachmentInfo<'static> {
        let layout = attachment_layout(attachment.format);
        let resolve_mode = match (
            attachment.resolve,
            FormatInfo::of(attachment.format).channel,
        ) {
            (None, _) => vk::ResolveModeFlags::NONE,
            (_, Channel::Depth) => vk::ResolveModeFlags::SAMPLE_ZERO,
            _ => vk::ResolveModeFlags::AVERAGE,
        };
        vk::RenderingAttachmentInfo::default()
            .image_view(self.objects[attachment.view])
            .image_layout(layout)
            .resolve_mode(resolve_mode)
            .resolve_image_view(
                attachment
                    .resolve
                    .map(|view| self.objects[view])
                    .unwrap_or_default(),
            )
            .resolve_image_layout(layout)
            .load_op(if clear.is_some() {
                vk::AttachmentLoadOp::CLEAR
            } else {
                vk::AttachmentLoadOp::LOAD
            })
            .store_op(if attachment.store {
                vk::AttachmentStoreOp::STORE
            } else {
                vk::AttachmentStoreOp::DONT_CARE
            })
            .clear_value(clear.unwrap_or_default())
    }

    pub(crate) fn begin_rendering(&self, pass: &Pass) {
        let color = |attachment: &Attachment| {
            let clear =
                attachment
                    .clear
                    .map(|value| match FormatInfo::of(attachment.format).channel {
                        Channel::Uint => vk::ClearColorValue {
                            uint32: value.map(|value| value as u32),
                        },
                        Channel::Sint => vk::ClearColorValue {
                            int32: value.map(|value| value as i32),
                        },
                        _ => vk::ClearColorValue {
                            float32: value.map(|value| value as f32),
                        },
                    });
            self.attachment(attachment, clear.map(|color| vk::ClearValue { color }))
        };
        let value = |depth, stencil| vk::ClearValue {
            depth_stencil: vk::ClearDepthStencilValue { depth, stencil },
        };
        let colors: SmallVec<[_; 4]> = pass.colors.iter().map(color).collect();
        let depth = pass
            .depth_stencil
            .map(|it| self.attachment(&it, it.clear.map(|depth| value(depth[0] as f32, 0))));
        let stencil = pass.depth_stencil.filter(|it| it.format.has_stencil());
        let stencil = stencil.map(|it| {
            self.attachment(
                &it,
                it.clear_stencil.map(|stencil| value(0.0, stencil.into())),
            )
        });
        let mut info = vk::RenderingInfo::default()
            .render_area(
                vk::Extent2D {
                    width: pass.size[0],
                    height: pass.size[1],
                }
                .into(),
            )
            .layer_count(1)
            .view_mask(view_mask(pass.views))
            .color_attachments(&colors);
        depth
            .iter()
            .for_each(|depth| info = info.depth_attachment(depth));
        stencil
            .iter()
            .for_each(|stencil| info = info.stencil_attachment(stencil));
        // SAFETY: see `Encoder`.
        unsafe { self.device.cmd_begin_rendering(self.commands, &info) };
    }

    pub(crate) fn draw_indirect(
        &self,
        Indirect {
            indexed,
            arguments,
            stride,
            count,
            counter,
        }: Indirect,
    ) {
        let (device, buffer) = (self.device, self.objects[arguments.buffer].raw);
        if let Some(counter) = counter {
            let draw = if indexed {
                ash::Device::cmd_draw_indexed_indirect_count
            } else {
                ash::Device::cmd_draw_indirect_count
            };
            let counts = self.objects[counter.buffer].raw;
            // SAFETY: see `Encoder`.
            return unsafe {
                draw(
                    device,
                    self.commands,
                    buffer,
                    arguments.offset,
                    counts,
                    counter.offset,
                    count,
                    stride,
                )
            };
        }
        let draw = if indexed {
            ash::Device::cmd_draw_indexed_indirect
        } else {
            ash::Device::cmd_draw_indirect
        };
        let at_once = self
            .vulkan
            .properties
            .max_draws_per_command(&self.vulkan.enabled);
        for first in (0..count).step_by(at_once as usize) {
            let offset = arguments.offset + u64::from(first) * u64::from(stride);
            // SAFETY: see `Encoder`.
            unsafe {
                draw(
                    device,
                    self.commands,
                    buffer,
                    offset,
                    at_once.min(count - first),
                    stride,
                )
            };
        }
    }
}

/// A negative height makes Y point up in clip space.
pub(crate) fn viewport((rect, [min_depth, max_depth]): (Rect, [f32; 2])) -> vk::Viewport {
    let (width, height) = (rect.width as f32, rect.height as f32);
    vk::Viewport {
        x: rect.x as f32,
        y: rect.y as f32 + height,
        width,
        height: -height,
        min_depth,
        max_depth,
    }
}
