//! Copying buffers to textures, which OpenGL calls unpacking.

use crate::context::Context;
use crate::formats::{self, PixelFormat};
use crate::resource::BufferAddress;
use crate::texture::Image;
use glow::{CompressedPixelUnpackData, HasContext, PixelUnpackData};
use rhi_core::Result;
use rhi_core::backend::TextureBox;

impl Context {
    /// Copies rows that are `stride` bytes apart into a box of a texture.
    pub fn write_texture(
        &self,
        from: BufferAddress,
        stride: u32,
        image: Image,
        to: &TextureBox,
    ) -> Result<()> {
        let rows = if formats::is_swapped_on_cpu(&self.gl, image.format) {
            self.stage_swapped(from, stride, to)?
        } else {
            from
        };
        self.unpack(rows, stride, image, to);
        Ok(())
    }

    /// Copies BGRA rows to the staging buffer as RGBA, with the same stride. It waits for the GPU.
    fn stage_swapped(
        &self,
        from: BufferAddress,
        stride: u32,
        to: &TextureBox,
    ) -> Result<BufferAddress> {
        let [width, height, depth] = to.size.map(u64::from);
        // The last row has no padding.
        let size = (height * depth - 1) * u64::from(stride) + 4 * width;
        // The source may not be readable by the CPU, but a copy of it is.
        let staged = self.reallocate_staging(size);
        self.copy_buffer(from, staged, size);
        let mut texels = vec![0; size as usize];
        self.read_buffer(staged.buffer, staged.offset, &mut texels)?;
        formats::swap_red_and_blue(&mut texels);
        self.write_buffer(staged.buffer, staged.offset, &texels)?;
        Ok(staged)
    }

    /// Copies rows into a texture, in the order of channels that [`formats::external`] gives.
    pub fn unpack(&self, from: BufferAddress, stride: u32, image: Image, to: &TextureBox) {
        self.bind_for_editing(image);
        if image.format.is_compressed() {
            self.unpack_blocks(from, stride, image, to);
        } else {
            self.unpack_texels(from, stride, image, to);
        }
    }

    fn unpack_texels(&self, from: BufferAddress, stride: u32, image: Image, to: &TextureBox) {
        let gl = &self.gl;
        let target = image.target;
        let level = to.level as i32;
        let [x, y, z] = to.origin.map(|n| n as i32);
        let [width, height, depth] = to.size.map(|n| n as i32);
        let PixelFormat { format, ty } = formats::external(image.format, gl.is_es);
        let row_length = stride / image.format.block_size();
        let data_of = |layer: i32| {
            let first_row = (layer * height) as u32;
            PixelUnpackData::BufferOffset(from.offset as u32 + first_row * stride)
        };
        self.bind_buffer(glow::PIXEL_UNPACK_BUFFER, from.buffer);
        // SAFETY: baseline calls, except the 1D one, whose target only desktop OpenGL gets. With a
        // buffer bound they take offsets, and fail if the rows are not in that buffer.
        unsafe {
            gl.pixel_store_i32(glow::UNPACK_ROW_LENGTH, row_length as i32);
            match target {
                glow::TEXTURE_1D => {
                    gl.tex_sub_image_1d(target, level, x, width, format, ty, from.offset as usize)
                }
                // The layers of a 1D array count as rows.
                glow::TEXTURE_1D_ARRAY => {
                    gl.tex_sub_image_2d(target, level, x, z, width, depth, format, ty, data_of(0))
                }
                glow::TEXTURE_2D | glow::TEXTURE_CUBE_MAP => {
                    for layer in 0..depth {
                        let face = face_target(target, z + layer);
                        let data = data_of(layer);
                        gl.tex_sub_image_2d(face, level, x, y, width, height, format, ty, data);
                    }
                }
                _ => {
                    let data = data_of(0);
                    gl.tex_sub_image_3d(
                        target, level, x, y, z, width, height, depth, format, ty, data,
                    );
                }
            }
        }
    }

    fn unpack_blocks(&self, from: BufferAddress, stride: u32, image: Image, to: &TextureBox) {
        let [block_width, block_height] = image.format.block_extent();
        let [x, y, z] = to.origin;
        let [width, height, depth] = to.size;
        let rows = height.div_ceil(block_height);
        let row_size = width.div_ceil(block_width) * image.format.block_size();
        // ES takes blocks only tightly packed, so rows with gaps between them go one at a time.
        let rows_per_call = if stride == row_size { rows } else { 1 };
        for layer in 0..depth {
            for row in (0..rows).step_by(rows_per_call as usize) {
                let top = row * block_height;
                // The last row of blocks may reach past the edge of the texture.
                let band_height = (rows_per_call * block_height).min(height - top);
                let band = TextureBox {
                    origin: [x, y + top, z + layer],
                    size: [width, band_height, 1],
                    ..*to
                };
                let start = from.skip(u64::from((layer * rows + row) * stride));
                self.unpack_tight_blocks(start, rows_per_call * row_size, image, &band);
            }
        }
    }

    /// Copies `size` bytes of tightly packed blocks into a box within one layer.
    fn unpack_tight_blocks(&self, from: BufferAddress, size: u32, image: Image, to: &TextureBox) {
        let gl = &self.gl;
        let target = image.target;
        let level = to.level as i32;
        let [x, y, z] = to.origin.map(|n| n as i32);
        let [width, height, _] = to.size.map(|n| n as i32);
        let format = formats::internal(image.format);
        let start = from.offset as u32;
        let data = CompressedPixelUnpackData::BufferRange(start..start + size);
        self.bind_buffer(glow::PIXEL_UNPACK_BUFFER, from.buffer);
        // SAFETY: baseline calls. With a buffer bound they take offsets, and fail if the blocks are
        // not in that buffer.
        unsafe {
            if matches!(target, glow::TEXTURE_2D | glow::TEXTURE_CUBE_MAP) {
                let face = face_target(target, z);
                gl.compressed_tex_sub_image_2d(face, level, x, y, width, height, format, data);
            } else {
                gl.compressed_tex_sub_image_3d(
                    target, level, x, y, z, width, height, 1, format, data,
                );
            }
        }
    }
}

/// The target by which 2D calls name a layer of a cube map, or the only layer of a 2D texture.
fn face_target(target: u32, layer: i32) -> u32 {
    if target == glow::TEXTURE_CUBE_MAP {
        glow::TEXTURE_CUBE_MAP_POSITIVE_X + layer as u32
    } else {
        target
    }
}
