//! The transfers that wgpu leaves out, or gets wrong, on WebGL 2.

use crate::commands::Encoder;
use crate::convert;
use crate::resource::Buffer;
use rhi_core::backend::{BYTE_MOVE_HEADER, Span, TextureBox, Transfer};
use std::ops::Range;
use wgpu::{TextureDimension, TextureUsages};

impl Encoder<'_> {
    /// Encodes a transfer if it needs another way than on other APIs, and says whether it did.
    pub(in crate::browser) fn transfer_on_webgl(&mut self, transfer: Transfer) -> bool {
        match transfer {
            Transfer::MoveBytes { buffer, size, .. } => {
                self.move_bytes_on_cpu(&self.objects[buffer], size)
            }
            Transfer::Read { from, to, stride } if from.format.has_depth() => {
                self.read_depth(from, to, stride)
            }
            Transfer::CopyTexture { from, to } if from.format.has_depth() => {
                self.copy_depth(from, to)
            }
            Transfer::Read { from, to, stride } if self.has_layers(from) => {
                self.read_layers(from, to, stride)
            }
            Transfer::Write { from, stride, to } if to.format.is_compressed() => {
                self.write_block_rows(from, stride, to)
            }
            Transfer::Downsample { texture, level }
                if self.is_layered_2d(&self.objects[texture]) =>
            {
                self.downsample_layers(&self.objects[texture], level)
            }
            _ => return false,
        }
        true
    }

    /// Submits the work so far, and gives some whole words of a buffer as they are after that.
    pub(super) fn read_now(&mut self, buffer: &wgpu::Buffer, bytes: Range<u64>) -> Vec<u8> {
        let size = bytes.end - bytes.start;
        let mappable = self
            .driver
            .raw_buffer("", size, wgpu::BufferUsages::MAP_READ);
        self.raw
            .copy_buffer_to_buffer(buffer, bytes.start, &mappable, 0, size);
        self.submit_so_far();
        let mut contents = vec![0; size as usize];
        // This fails only with the context, which fails the submission too.
        _ = self.driver.read(&Buffer::new(mappable), 0, &mut contents);
        contents
    }

    /// There are no compute shaders to do it.
    fn move_bytes_on_cpu(&mut self, buffer: &Buffer, size: u64) {
        let mut bytes = self.read_now(&buffer.raw, 0..size);
        let (header, body) = bytes.split_at_mut(BYTE_MOVE_HEADER as usize);
        let [source, destination, len, _] =
            bytemuck::pod_read_unaligned::<[u32; 4]>(header).map(|word| word as usize);
        body.copy_within(source..source + len, destination);
        self.driver.write(&buffer.raw, 0, &bytes);
    }

    fn has_layers(&self, texels: TextureBox) -> bool {
        let texture = &self.objects[texels.texture];
        texture.dimension() == TextureDimension::D3 || self.is_layered_2d(texture)
    }

    fn is_layered_2d(&self, texture: &wgpu::Texture) -> bool {
        use wgpu::TextureViewDimension::{Cube, D2Array};
        matches!(
            texture.texture_binding_view_dimension(),
            Some(Cube | D2Array)
        )
    }

    pub(super) fn plain_texture(
        &self,
        format: wgpu::TextureFormat,
        size: wgpu::Extent3d,
        levels: u32,
    ) -> wgpu::Texture {
        self.driver.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                depth_or_array_layers: 1,
                ..size
            },
            mip_level_count: levels,
            sample_count: 1,
            dimension: TextureDimension::D2,
            format,
            usage: TextureUsages::COPY_SRC
                | TextureUsages::COPY_DST
                | TextureUsages::TEXTURE_BINDING
                | TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    }

    /// wgpu reads no cubes, and only the first slices of a volume. So each layer goes through a plain texture.
    fn read_layers(&mut self, from: TextureBox, to: Span, stride: u32) {
        let size = crate::transfer::extent(from.layer(0));
        let plain = self.plain_texture(convert::format(from.format), size, 1);
        for layer in 0..from.size[2] {
            self.raw.copy_texture_to_texture(
                self.corner(from.layer(layer)),
                plain.as_image_copy(),
                size,
            );
            self.read_layer_from(&plain, from, layer, to, stride);
        }
    }

    /// Reads a plain texture in the place of one layer of some texels.
    pub(super) fn read_layer_from(
        &mut self,
        plain: &wgpu::Texture,
        texels: TextureBox,
        layer: u32,
        to: Span,
        stride: u32,
    ) {
        let start = to.skip(u64::from(layer) * u64::from(stride) * u64::from(texels.layer_rows()));
        let rows = self.rows(start, stride, texels.layer(layer));
        self.raw
            .copy_texture_to_buffer(plain.as_image_copy(), rows, plain.size());
    }

    /// WebGL takes compressed blocks only with no gaps between their rows, and wgpu has to be told the stride of even one.
    fn write_block_rows(&mut self, from: Span, stride: u32, to: TextureBox) {
        let rows_at_once = if stride == to.row_bytes() {
            to.layer_rows()
        } else {
            1
        };
        for band in to.bands(stride, u64::from(rows_at_once) * u64::from(stride)) {
            let mut rows = self.rows(
                from.skip(band.first_row * u64::from(stride)),
                stride,
                band.texels,
            );
            rows.layout.bytes_per_row = Some(to.row_bytes());
            self.raw.copy_buffer_to_texture(
                rows,
                self.corner(band.texels),
                crate::transfer::extent(band.texels),
            );
        }
    }

    /// One layer cannot be sampled by itself, so each goes through a plain texture of two levels.
    fn downsample_layers(&mut self, texture: &wgpu::Texture, level: u32) {
        let source_size = texture
            .size()
            .mip_level_size(level - 1, TextureDimension::D2);
        let plain = self.plain_texture(texture.format(), source_size, 2);
        let corner = |texture, mip_level, z| wgpu::TexelCopyTextureInfo {
            texture,
            mip_level,
            origin: wgpu::Origin3d { x: 0, y: 0, z },
            aspect: wgpu::TextureAspect::All,
        };
        for layer in 0..texture.depth_or_array_layers() {
            self.raw.copy_texture_to_texture(
                corner(texture, level - 1, layer),
                corner(&plain, 0, 0),
                plain.size(),
            );
            self.downsample(&plain, 1);
            let size = plain.size().mip_level_size(1, TextureDimension::D2);
            self.raw.copy_texture_to_texture(
                corner(&plain, 1, 0),
                corner(texture, level, layer),
                size,
            );
        }
    }
}
