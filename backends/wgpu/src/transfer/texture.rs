//! Copies to, from and between textures.

use crate::commands::Encoder;
use crate::convert;
use rhi_core::backend::{Aspect, Span, TextureBox};
use wgpu::{Extent3d, TexelCopyBufferInfo, TexelCopyBufferLayout, TexelCopyTextureInfo};

impl<'a> Encoder<'a> {
    pub(super) fn write_texels(&mut self, from: Span, stride: u32, to: TextureBox) {
        let rows = self.rows(from, stride, to);
        let corner = self.corner(to);
        self.raw.copy_buffer_to_texture(rows, corner, extent(to));
    }

    pub(super) fn read_texels(&mut self, from: TextureBox, to: Span, stride: u32) {
        let corner = self.corner(from);
        let rows = self.rows(to, stride, from);
        self.raw.copy_texture_to_buffer(corner, rows, extent(from));
    }

    pub(super) fn copy_texels(&mut self, from: TextureBox, to: TextureBox) {
        // The aspect for colour stands for all aspects, so a stencil moves with its depth.
        let corner = |texels| {
            self.corner(TextureBox {
                aspect: Aspect::Color,
                ..texels
            })
        };
        let mut source = corner(from);
        let mut destination = corner(to);
        let size = extent(from);
        if source.texture.dimension() == destination.texture.dimension() {
            self.raw.copy_texture_to_texture(source, destination, size);
            return;
        }
        // wgpu mistakes layers for slices, and the reverse, in a copy of several.
        let one_layer = Extent3d {
            depth_or_array_layers: 1,
            ..size
        };
        for _ in 0..size.depth_or_array_layers {
            self.raw
                .copy_texture_to_texture(source, destination, one_layer);
            source.origin.z += 1;
            destination.origin.z += 1;
        }
    }

    pub(crate) fn corner(&self, texels: TextureBox) -> TexelCopyTextureInfo<'a> {
        let [x, y, z] = texels.origin;
        TexelCopyTextureInfo {
            texture: &self.objects[texels.texture],
            mip_level: texels.level,
            origin: wgpu::Origin3d { x, y, z },
            aspect: convert::aspect(texels.aspect),
        }
    }

    pub(crate) fn rows(
        &self,
        start: Span,
        stride: u32,
        texels: TextureBox,
    ) -> TexelCopyBufferInfo<'a> {
        // A single row may have any stride, which wgpu would refuse if it were told.
        let has_many_rows = texels.rows() > 1;
        TexelCopyBufferInfo {
            buffer: &self.objects[start.buffer].raw,
            layout: TexelCopyBufferLayout {
                offset: start.offset,
                bytes_per_row: has_many_rows.then_some(stride),
                rows_per_image: has_many_rows.then_some(texels.layer_rows()),
            },
        }
    }
}

/// Returns the size of a box, rounded up to whole blocks.
pub(crate) fn extent(texels: TextureBox) -> Extent3d {
    let [width, height, depth_or_array_layers] = texels.size;
    let size = Extent3d {
        width,
        height,
        depth_or_array_layers,
    };
    size.physical_size(convert::format(texels.format))
}
