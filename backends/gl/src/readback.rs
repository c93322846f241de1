//! Copying textures to buffers, which OpenGL calls packing.
//!
//! Desktop OpenGL packs nearly everything straight into a buffer. ES packs only a few formats, and
//! no depth. The rest takes a detour through the CPU, which waits for the GPU: BGRA is swapped
//! here, and anything else is left to `shader_readback`.

use crate::context::Context;
use crate::extensions::Extension;
use crate::formats::{self, PixelFormat};
use crate::framebuffer::{ImageLayer, PixelStorage};
use crate::resource::BufferAddress;
use crate::texture::{Image, Texture};
use glow::{HasContext, PixelPackData};
use rhi_core::backend::{Aspect, FormatInfo, TextureBox};
use rhi_core::{Result, TextureFormat};

/// The one pixel format that ES packs whatever the driver.
const RGBA8: PixelFormat = PixelFormat {
    format: glow::RGBA,
    ty: glow::UNSIGNED_BYTE,
};
const STENCIL8: PixelFormat = PixelFormat {
    format: glow::STENCIL_INDEX,
    ty: glow::UNSIGNED_BYTE,
};

impl Context {
    /// Copies a box of a texture to rows that are `stride` bytes apart.
    pub fn read_texture(
        &mut self,
        texture: &Texture,
        from: &TextureBox,
        to: BufferAddress,
        stride: u32,
    ) -> Result<()> {
        if self.try_pack(texture.image, from, to, stride) {
            return self.check_errors("read a texture");
        }
        let texels = if formats::is_swapped_on_cpu(&self.gl, texture.image.format) {
            self.read_swapped(texture.image, from)?
        } else {
            self.read_through_shader(texture, from)?
        };
        let [_, height, depth] = from.size.map(u64::from);
        self.write_rows(&texels, height * depth, to, stride.into())
    }

    /// Spreads tightly packed rows out in a buffer. They go through the staging buffer, since the
    /// destination may not be writable by the CPU.
    fn write_rows(&self, texels: &[u8], rows: u64, to: BufferAddress, stride: u64) -> Result<()> {
        let staged = self.stage(texels)?;
        let size = texels.len() as u64;
        let row_size = size / rows;
        if row_size == stride {
            self.copy_buffer(staged, to, size);
        } else {
            for row in 0..rows {
                self.copy_buffer(staged.skip(row * row_size), to.skip(row * stride), row_size);
            }
        }
        Ok(())
    }

    /// Reads a BGRA texture on ES, as tightly packed rows.
    fn read_swapped(&self, image: Image, from: &TextureBox) -> Result<Vec<u8>> {
        let as_stored = Image {
            format: TextureFormat::Rgba8Unorm,
            ..image
        };
        let [width, height, depth] = from.size;
        let stride = 4 * width;
        let mut texels = vec![0; stride as usize * height as usize * depth as usize];
        let staged = self.reallocate_staging(texels.len() as u64);
        // Every context can pack this format.
        self.try_pack(as_stored, from, staged, stride);
        self.read_buffer(staged.buffer, staged.offset, &mut texels)?;
        formats::swap_red_and_blue(&mut texels);
        Ok(texels)
    }

    /// Reads straight into a buffer, and returns whether the context could do that.
    fn try_pack(&self, image: Image, from: &TextureBox, to: BufferAddress, stride: u32) -> bool {
        let gl = &self.gl;
        // OpenGL would put 24-bit depth in the high bits.
        if from.aspect == Aspect::Depth && FormatInfo::of(image.format).bits[0] == 24 {
            return false;
        }
        if gl.is_es && (image.format.has_depth() || image.format.is_bgra()) {
            return false;
        }
        let is_stencil = from.aspect == Aspect::Stencil;
        let pixel_format = if is_stencil {
            STENCIL8
        } else {
            formats::external(image.format, gl.is_es)
        };
        let texel_size = if is_stencil {
            1
        } else {
            image.format.block_size()
        };
        // SAFETY: a baseline call, which touches no memory.
        unsafe { gl.pixel_store_i32(glow::PACK_ROW_LENGTH, (stride / texel_size) as i32) };

        if gl.has(Extension::GetTextureSubImage) && from.aspect == Aspect::Color {
            // SAFETY: the context has `Extension::GetTextureSubImage`.
            unsafe { self.pack_from_texture(image, from, to, pixel_format) };
            return true;
        }
        self.try_pack_from_framebuffer(image, from, to, stride, pixel_format)
    }

    /// # Safety
    /// The context has to have `Extension::GetTextureSubImage`.
    unsafe fn pack_from_texture(
        &self,
        image: Image,
        from: &TextureBox,
        to: BufferAddress,
        pixel_format: PixelFormat,
    ) {
        let mut origin = from.origin;
        let mut size = from.size;
        if image.target == glow::TEXTURE_1D_ARRAY {
            // The layers of a 1D array count as rows.
            origin.swap(1, 2);
            size.swap(1, 2);
        }
        let [x, y, z] = origin.map(|n| n as i32);
        let [width, height, depth] = size.map(|n| n as i32);
        self.bind_buffer(glow::PIXEL_PACK_BUFFER, to.buffer);
        // SAFETY: the caller vouches for the function. With a buffer bound it takes an offset, and
        // fails if the rows are not in that buffer, so it needs no other bound on their size.
        unsafe {
            self.gl.get_texture_sub_image(
                image.name.get(),
                from.level as i32,
                x,
                y,
                z,
                width,
                height,
                depth,
                pixel_format.format,
                pixel_format.ty,
                i32::MAX,
                to.offset as usize,
            );
        }
    }

    /// Attaches and reads each layer in turn, and returns whether the context could do that.
    fn try_pack_from_framebuffer(
        &self,
        image: Image,
        from: &TextureBox,
        to: BufferAddress,
        stride: u32,
        pixel_format: PixelFormat,
    ) -> bool {
        let gl = &self.gl;
        if !formats::is_renderable(gl, image.format) {
            return false;
        }
        let PixelFormat { format, ty } = pixel_format;
        let [x, y, _] = from.origin.map(|n| n as i32);
        let [width, height, depth] = from.size;
        self.unbind_pipeline();
        self.bind_buffer(glow::PIXEL_PACK_BUFFER, to.buffer);
        for layer in 0..depth {
            let source = PixelStorage::Image(ImageLayer::of_box(image, from, layer));
            let data = PixelPackData::BufferOffset(to.offset as u32 + layer * height * stride);
            let was_read = self.with_bound(glow::READ_FRAMEBUFFER, source, || {
                if !self.can_read_pixels_as(pixel_format) {
                    return false;
                }
                // SAFETY: a baseline call. With a buffer bound it takes an offset, and fails if the
                // rows are not in that buffer.
                unsafe { gl.read_pixels(x, y, width as i32, height as i32, format, ty, data) };
                true
            });
            if !was_read {
                return false;
            }
        }
        true
    }

    /// Can `glReadPixels` give the bound framebuffer in this format? Beside RGBA8, ES offers one
    /// format of the driver's choosing.
    fn can_read_pixels_as(&self, pixel_format: PixelFormat) -> bool {
        let gl = &self.gl;
        if !gl.is_es || pixel_format == RGBA8 {
            return true;
        }
        let offered = PixelFormat {
            format: gl.integer(glow::IMPLEMENTATION_COLOR_READ_FORMAT),
            ty: gl.integer(glow::IMPLEMENTATION_COLOR_READ_TYPE),
        };
        pixel_format == offered
    }
}
