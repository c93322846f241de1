//! Translates copies, fills and the generation of mip levels.

use crate::commands::Encoder;
use crate::convert;
use ash::vk;
use rhi_core::backend::{Aspect, Span, TextureBox, TextureId, Transfer};

const SOURCE_LAYOUT: vk::ImageLayout = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
const DESTINATION_LAYOUT: vk::ImageLayout = vk::ImageLayout::TRANSFER_DST_OPTIMAL;

/// A box of texels in Vulkan's terms, which keep the layers of an array apart from the slices of a
/// volume.
struct ImageRegion {
    subresource: vk::ImageSubresourceLayers,
    offset: vk::Offset3D,
    extent: vk::Extent3D,
}

impl ImageRegion {
    /// Returns the two opposite corners, which is how a blit takes a region.
    fn corners(&self) -> [vk::Offset3D; 2] {
        let end = vk::Offset3D {
            x: self.offset.x + self.extent.width as i32,
            y: self.offset.y + self.extent.height as i32,
            z: self.offset.z + self.extent.depth as i32,
        };
        [self.offset, end]
    }
}

impl Encoder<'_> {
    /// Records one transfer.
    ///
    /// # Safety
    /// The transfer must be [valid work](Encoder#valid-work), and no render pass may be open.
    pub(crate) unsafe fn transfer(&self, transfer: &Transfer) {
        let device = self.device;
        let objects = self.objects;
        let command_buffer = self.command_buffer;
        match *transfer {
            Transfer::Copy { from, to, size } => {
                let source = objects[from.buffer].raw;
                let destination = objects[to.buffer].raw;
                let region = vk::BufferCopy {
                    src_offset: from.offset,
                    dst_offset: to.offset,
                    size,
                };
                // SAFETY: both ranges lie within their buffers, and they do not overlap.
                unsafe { device.cmd_copy_buffer(command_buffer, source, destination, &[region]) };
            }
            Transfer::Fill { to, size, value } => {
                let buffer = objects[to.buffer].raw;
                // SAFETY: the range lies within the buffer, and is made of whole words.
                unsafe { device.cmd_fill_buffer(command_buffer, buffer, to.offset, size, value) };
            }
            Transfer::MoveBytes { .. } => unreachable!("Vulkan copies bytes at any alignment"),
            Transfer::Write { from, stride, to } => {
                let buffer = objects[from.buffer].raw;
                let image = objects[to.texture].raw;
                let region = self.buffer_image_copy(from, stride, to);
                // SAFETY: the rows and the box are in bounds, and a barrier has set the layout.
                unsafe {
                    device.cmd_copy_buffer_to_image(
                        command_buffer,
                        buffer,
                        image,
                        DESTINATION_LAYOUT,
                        &[region],
                    );
                }
            }
            Transfer::Read { from, to, stride } => {
                let image = objects[from.texture].raw;
                let buffer = objects[to.buffer].raw;
                let region = self.buffer_image_copy(to, stride, from);
                // SAFETY: the box and the rows are in bounds, and a barrier has set the layout.
                unsafe {
                    device.cmd_copy_image_to_buffer(
                        command_buffer,
                        image,
                        SOURCE_LAYOUT,
                        buffer,
                        &[region],
                    );
                }
            }
            Transfer::CopyTexture { from, to } => {
                let source = objects[from.texture].raw;
                let destination = objects[to.texture].raw;
                let region = self.image_copy(from, to);
                // SAFETY: the textures share a format, the boxes are in bounds and do not overlap,
                // and a barrier has set both layouts.
                unsafe {
                    device.cmd_copy_image(
                        command_buffer,
                        source,
                        SOURCE_LAYOUT,
                        destination,
                        DESTINATION_LAYOUT,
                        &[region],
                    );
                }
            }
            Transfer::Downsample { texture, level } => {
                let image = objects[texture].raw;
                let region = self.downsampling_blit(texture, level);
                // SAFETY: the format can be blitted with a filter, and a barrier has set the layout
                // of each of the two levels.
                unsafe {
                    device.cmd_blit_image(
                        command_buffer,
                        image,
                        SOURCE_LAYOUT,
                        image,
                        DESTINATION_LAYOUT,
                        &[region],
                        vk::Filter::LINEAR,
                    );
                }
            }
        }
    }

    /// Describes a copy between a box of texels and rows that are `stride` bytes apart.
    fn buffer_image_copy(
        &self,
        rows: Span,
        stride: u32,
        texels: TextureBox,
    ) -> vk::BufferImageCopy {
        let format = self.objects[texels.texture].spec.format;
        let block_size = if texels.aspect == Aspect::Stencil {
            1
        } else {
            format.block_size()
        };
        let [block_width, _] = format.block_extent();
        let region = self.image_region(texels);
        vk::BufferImageCopy {
            buffer_offset: rows.offset,
            // Vulkan counts the stride in texels.
            buffer_row_length: stride / block_size * block_width,
            // This puts the rows of each layer directly after those of the one before.
            buffer_image_height: 0,
            image_subresource: region.subresource,
            image_offset: region.offset,
            image_extent: region.extent,
        }
    }

    /// Describes a copy of every aspect from one texture to another.
    fn image_copy(&self, from: TextureBox, to: TextureBox) -> vk::ImageCopy {
        let aspects = convert::format_aspects(self.objects[from.texture].spec.format);
        let source = self.image_region(from);
        let destination = self.image_region(to);
        // Between layers and a volume, the extent has to count the slices of the volume.
        let depth = source.extent.depth.max(destination.extent.depth);
        vk::ImageCopy {
            src_subresource: source.subresource.aspect_mask(aspects),
            src_offset: source.offset,
            dst_subresource: destination.subresource.aspect_mask(aspects),
            dst_offset: destination.offset,
            extent: source.extent.depth(depth),
        }
    }

    /// Describes a blit that fills a mip level from the one before it.
    fn downsampling_blit(&self, texture: TextureId, level: u32) -> vk::ImageBlit {
        let source = self.whole_level(texture, level - 1);
        let destination = self.whole_level(texture, level);
        vk::ImageBlit {
            src_subresource: source.subresource,
            src_offsets: source.corners(),
            dst_subresource: destination.subresource,
            dst_offsets: destination.corners(),
        }
    }

    fn whole_level(&self, texture: TextureId, level: u32) -> ImageRegion {
        self.image_region(TextureBox {
            texture,
            format: self.objects[texture].spec.format,
            level,
            aspect: Aspect::Color,
            origin: [0; 3],
            size: self.objects[texture].spec.extent(level),
        })
    }

    fn image_region(&self, texels: TextureBox) -> ImageRegion {
        let [x, y, z] = texels.origin;
        let [width, height, depth] = texels.size;
        let mut region = ImageRegion {
            subresource: vk::ImageSubresourceLayers {
                aspect_mask: convert::aspect(texels.aspect),
                mip_level: texels.level,
                base_array_layer: 0,
                layer_count: 1,
            },
            offset: vk::Offset3D {
                x: x as i32,
                y: y as i32,
                z: 0,
            },
            extent: convert::extent_3d([width, height, 1]),
        };
        // The core's third axis counts the slices of a volume, and the layers of anything else.
        if self.objects[texels.texture].is_volume() {
            region.offset.z = z as i32;
            region.extent.depth = depth;
        } else {
            region.subresource.base_array_layer = z;
            region.subresource.layer_count = depth;
        }
        region
    }
}
