//! Copies to, from and between textures, free of wgpu's rules on strides and on depth.

use crate::commands::Encoder;
use crate::convert;
use rhi_core::backend::{Aspect, Span, TextureBox};
use wgpu::{
    COPY_BYTES_PER_ROW_ALIGNMENT, Extent3d, TexelCopyBufferInfo, TexelCopyBufferLayout,
    TexelCopyTextureInfo,
};

impl<'a> Encoder<'a> {
    /// The start of a box, and its size in whole blocks.
    fn texels(&self, texels: TextureBox) -> (TexelCopyTextureInfo<'a>, Extent3d) {
        let (texture, [x, y, z], [width, height, depth_or_array_layers]) =
            (&self.objects[texels.texture], texels.origin, texels.size);
        let (origin, aspect) = (wgpu::Origin3d { x, y, z }, convert::aspect(texels.aspect));
        let size = Extent3d {
            width,
            height,
            depth_or_array_layers,
        }
        .physical_size(texture.format());
        (
            TexelCopyTextureInfo {
                texture,
                mip_level: texels.level,
                origin,
                aspect,
            },
            size,
        )
    }

    /// Divides a copy into those that wgpu takes: all of it at once, or else a row at a time.
    fn in_pieces(
        &mut self,
        texels: TextureBox,
        (span, stride): (Span, u32),
        copy: fn(
            &mut wgpu::CommandEncoder,
            TexelCopyBufferInfo<'_>,
            TexelCopyTextureInfo<'_>,
            Extent3d,
        ),
    ) {
        let ((start, size), buffer) = (self.texels(texels), &self.objects[span.buffer].raw);
        let block_height = start.texture.format().block_dimensions().1;
        let rows = size.height / block_height;
        let any_stride = self
            .driver
            .features
            .contains(wgpu::Features::UNRESTRICTED_BYTES_PER_ROW);
        // On Direct3D 12 such a copy goes through a buffer of wgpu's, and overwrites the gaps between rows.
        let spoils_gaps =
            self.driver.api == wgpu::Backend::Dx12 && !span.offset.is_multiple_of(512);
        if (any_stride || stride.is_multiple_of(COPY_BYTES_PER_ROW_ALIGNMENT)) && !spoils_gaps {
            let layout = TexelCopyBufferLayout {
                offset: span.offset,
                bytes_per_row: Some(stride),
                rows_per_image: Some(rows),
            };
            return copy(
                &mut self.raw,
                TexelCopyBufferInfo { buffer, layout },
                start,
                size,
            );
        }
        for row in 0..rows * size.depth_or_array_layers {
            let layout = TexelCopyBufferLayout {
                offset: span.offset + u64::from(row) * u64::from(stride),
                ..Default::default()
            };
            let mut start = start;
            start.origin.y += row % rows * block_height;
            start.origin.z += row / rows;
            let size = Extent3d {
                height: block_height,
                depth_or_array_layers: 1,
                ..size
            };
            copy(
                &mut self.raw,
                TexelCopyBufferInfo { buffer, layout },
                start,
                size,
            );
        }
    }

    pub(crate) fn write_texels(&mut self, from: Span, stride: u32, to: TextureBox) {
        self.in_pieces(to, (from, stride), |raw, buffer, texture, size| {
            raw.copy_buffer_to_texture(buffer, texture, size)
        });
    }

    pub(crate) fn read_texels(&mut self, from: TextureBox, to: Span, stride: u32) {
        let (start, size) = self.texels(from);
        let whole = start
            .texture
            .size()
            .mip_level_size(from.level, start.texture.dimension());
        if from.aspect == Aspect::Color || (size.width, size.height) == (whole.width, whole.height)
        {
            return self.in_pieces(from, (to, stride), |raw, buffer, texture, size| {
                raw.copy_texture_to_buffer(texture, buffer, size)
            });
        }
        // wgpu reads depth and stencil only in whole layers, so the rows are cut out afterwards.
        let texel = start
            .texture
            .format()
            .block_copy_size(Some(start.aspect))
            .expect("the format can be read back");
        let whole_stride = (whole.width * texel).next_multiple_of(COPY_BYTES_PER_ROW_ALIGNMENT);
        let layer_size = u64::from(whole_stride) * u64::from(whole.height);
        let buffer = &self
            .driver
            .raw_buffer("", layer_size, wgpu::BufferUsages::COPY_SRC);
        let layout = TexelCopyBufferLayout {
            bytes_per_row: Some(whole_stride),
            ..Default::default()
        };
        for layer in 0..size.depth_or_array_layers {
            let source = TexelCopyTextureInfo {
                origin: wgpu::Origin3d {
                    x: 0,
                    y: 0,
                    z: start.origin.z + layer,
                },
                ..start
            };
            self.raw.copy_texture_to_buffer(
                source,
                TexelCopyBufferInfo { buffer, layout },
                Extent3d {
                    depth_or_array_layers: 1,
                    ..whole
                },
            );
            for row in 0..size.height {
                let offset = u64::from(start.origin.y + row) * u64::from(whole_stride)
                    + u64::from(start.origin.x * texel);
                let destination =
                    to.offset + u64::from(layer * size.height + row) * u64::from(stride);
                self.copy(
                    (buffer, offset),
                    (&self.objects[to.buffer].raw, destination),
                    (size.width * texel).into(),
                );
            }
        }
    }

    pub(crate) fn copy_texels(&mut self, from: TextureBox, to: TextureBox) {
        let [(from, size), (to, _)] = [from, to].map(|texels| {
            self.texels(TextureBox {
                aspect: Aspect::Color,
                ..texels
            })
        });
        if from.texture.dimension() == to.texture.dimension() {
            return self.raw.copy_texture_to_texture(from, to, size);
        }
        // wgpu mistakes layers for slices, and the reverse, in a copy of several.
        for n in 0..size.depth_or_array_layers {
            let [mut from, mut to] = [from, to];
            (from.origin.z, to.origin.z) = (from.origin.z + n, to.origin.z + n);
            self.raw.copy_texture_to_texture(
                from,
                to,
                Extent3d {
                    depth_or_array_layers: 1,
                    ..size
                },
            );
        }
    }
}
