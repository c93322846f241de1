//! Translates copies and fills.

use crate::commands::Encoder;
use crate::convert;
use ash::vk;
use rhi_core::TextureKind;
use rhi_core::backend::{Aspect, Span, TextureBox, TextureId, Transfer};

const SOURCE: vk::ImageLayout = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
const DESTINATION: vk::ImageLayout = vk::ImageLayout::TRANSFER_DST_OPTIMAL;

struct Region {
    image: vk::Image,
    layers: vk::ImageSubresourceLayers,
    offset: vk::Offset3D,
    extent: vk::Extent3D,
}

impl Encoder<'_> {
    pub(crate) fn transfer(&self, transfer: &Transfer) {
        let (device, commands, raw) = (self.device, self.commands, |span: Span| {
            self.objects[span.buffer].raw
        });
        // SAFETY: see `Encoder`.
        unsafe {
            match *transfer {
                Transfer::Copy { from, to, size } => {
                    let region = vk::BufferCopy {
                        src_offset: from.offset,
                        dst_offset: to.offset,
                        size,
                    };
                    device.cmd_copy_buffer(commands, raw(from), raw(to), &[region]);
                }
                Transfer::Fill { to, size, value } => {
                    device.cmd_fill_buffer(commands, raw(to), to.offset, size, value)
                }
                Transfer::Write { from, stride, to } => {
                    let (image, rows) = self.rows(from, stride, to);
                    device.cmd_copy_buffer_to_image(
                        commands,
                        raw(from),
                        image,
                        DESTINATION,
                        &[rows],
                    );
                }
                Transfer::Read { from, to, stride } => {
                    let (image, rows) = self.rows(to, stride, from);
                    device.cmd_copy_image_to_buffer(commands, image, SOURCE, raw(to), &[rows]);
                }
                Transfer::CopyTexture { from, to } => {
                    let aspects = convert::aspects(self.objects[from.texture].spec.format);
                    let (from, to) = (self.region(from), self.region(to));
                    let region = vk::ImageCopy {
                        src_subresource: from.layers.aspect_mask(aspects),
                        src_offset: from.offset,
                        dst_subresource: to.layers.aspect_mask(aspects),
                        dst_offset: to.offset,
                        extent: from.extent.depth(from.extent.depth.max(to.extent.depth)),
                    };
                    device.cmd_copy_image(
                        commands,
                        from.image,
                        SOURCE,
                        to.image,
                        DESTINATION,
                        &[region],
                    );
                }
                Transfer::Downsample { texture, level } => {
                    let ((src_subresource, src_offsets), (dst_subresource, dst_offsets)) =
                        (self.level(texture, level - 1), self.level(texture, level));
                    let (image, blit) = (
                        self.objects[texture].raw,
                        vk::ImageBlit {
                            src_subresource,
                            src_offsets,
                            dst_subresource,
                            dst_offsets,
                        },
                    );
                    device.cmd_blit_image(
                        commands,
                        image,
                        SOURCE,
                        image,
                        DESTINATION,
                        &[blit],
                        vk::Filter::LINEAR,
                    );
                }
            }
        }
    }

    fn region(
        &self,
        TextureBox {
            texture,
            level,
            aspect,
            origin: [x, y, z],
            size: [width, height, depth],
        }: TextureBox,
    ) -> Region {
        let texture = &self.objects[texture];
        let (slices, layers) = if texture.spec.kind == TextureKind::D3 {
            ((z, depth), (0, 1))
        } else {
            ((0, 1), (z, depth))
        };
        Region {
            image: texture.raw,
            layers: vk::ImageSubresourceLayers {
                aspect_mask: convert::aspect(aspect),
                mip_level: level,
                base_array_layer: layers.0,
                layer_count: layers.1,
            },
            offset: vk::Offset3D {
                x: x as i32,
                y: y as i32,
                z: slices.0 as i32,
            },
            extent: vk::Extent3D {
                width,
                height,
                depth: slices.1,
            },
        }
    }

    fn rows(
        &self,
        buffer: Span,
        stride: u32,
        texels: TextureBox,
    ) -> (vk::Image, vk::BufferImageCopy) {
        let (format, region) = (
            self.objects[texels.texture].spec.format,
            self.region(texels),
        );
        let block_size = if texels.aspect == Aspect::Stencil {
            1
        } else {
            format.block_size()
        };
        let rows = vk::BufferImageCopy {
            buffer_offset: buffer.offset,
            buffer_row_length: stride / block_size * format.block_extent()[0],
            buffer_image_height: 0,
            image_subresource: region.layers,
            image_offset: region.offset,
            image_extent: region.extent,
        };
        (region.image, rows)
    }

    /// The layers and the corners of a whole level.
    fn level(
        &self,
        texture: TextureId,
        level: u32,
    ) -> (vk::ImageSubresourceLayers, [vk::Offset3D; 2]) {
        let size = self.objects[texture].spec.extent(level);
        let Region {
            layers,
            offset,
            extent,
            ..
        } = self.region(TextureBox {
            texture,
            level,
            aspect: Aspect::Color,
            origin: [0; 3],
            size,
        });
        (
            layers,
            [
                offset,
                vk::Offset3D {
                    x: extent.width as i32,
                    y: extent.height as i32,
                    z: extent.depth as i32,
                },
            ],
        )
    }
}
