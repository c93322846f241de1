//! Copies and fills. Transfers between buffers and textures are in `upload` and `readback`, and mip
//! generation is in `mips`.

use crate::context::Context;
use crate::driver::Gl;
use crate::extensions::Extension;
use crate::formats;
use crate::framebuffer::{Blit, BlitRegion};
use crate::resource::BufferAddress;
use crate::texture::{Image, Texture};
use glow::HasContext;
use rhi_core::backend::{Objects, TextureBox, Transfer};
use rhi_core::{Result, bail};

impl Context {
    pub fn transfer(&mut self, transfer: &Transfer, objects: &Objects<Gl>) -> Result<()> {
        let address = |span| BufferAddress::of(span, objects);
        match *transfer {
            Transfer::Copy { from, to, size } => self.copy_buffer(address(from), address(to), size),
            Transfer::Fill { to, size, value } => self.fill_buffer(address(to), size, value),
            Transfer::MoveBytes { .. } => unreachable!("OpenGL copies bytes at any alignment"),
            Transfer::Write { from, stride, to } => {
                let image = objects[to.texture].image;
                self.write_texture(address(from), stride, image, &to)?;
            }
            Transfer::Read { from, to, stride } => {
                self.read_texture(&objects[from.texture], &from, address(to), stride)?;
            }
            Transfer::CopyTexture { from, to } => {
                let destination = objects[to.texture].image;
                self.copy_texture(&objects[from.texture], &from, destination, &to)?;
            }
            Transfer::Downsample { texture, level } => self.downsample(&objects[texture], level)?,
        }
        Ok(())
    }

    pub fn copy_buffer(&self, from: BufferAddress, to: BufferAddress, size: u64) {
        self.bind_buffer(glow::COPY_READ_BUFFER, from.buffer);
        self.bind_buffer(glow::COPY_WRITE_BUFFER, to.buffer);
        // SAFETY: a baseline call, which fails if a range is not in its buffer.
        unsafe {
            self.gl.copy_buffer_sub_data(
                glow::COPY_READ_BUFFER,
                glow::COPY_WRITE_BUFFER,
                from.offset as i32,
                to.offset as i32,
                size as i32,
            );
        }
    }

    fn fill_buffer(&self, to: BufferAddress, size: u64, value: u32) {
        self.bind_buffer(glow::COPY_WRITE_BUFFER, to.buffer);
        // SAFETY: the core fills only with `Extension::ClearBuffer`, and the call reads one word.
        unsafe {
            self.gl.clear_buffer_sub_data(
                glow::COPY_WRITE_BUFFER,
                glow::R32UI,
                to.offset as isize,
                size as isize,
                glow::RED_INTEGER,
                glow::UNSIGNED_INT,
                &value,
            );
        }
    }

    /// Gives the staging buffer new storage, and returns its start. Work that is queued already
    /// keeps the old storage.
    pub fn reallocate_staging(&self, size: u64) -> BufferAddress {
        let target = glow::COPY_WRITE_BUFFER;
        self.bind_buffer(target, self.staging_buffer);
        // SAFETY: a baseline call, with no data to read.
        unsafe {
            self.gl
                .buffer_data_size(target, size as i32, glow::STREAM_COPY)
        };
        BufferAddress {
            buffer: self.staging_buffer,
            offset: 0,
        }
    }

    /// Puts bytes in the staging buffer, and returns where they are.
    pub fn stage(&self, bytes: &[u8]) -> Result<BufferAddress> {
        let staged = self.reallocate_staging(bytes.len() as u64);
        self.write_buffer(staged.buffer, staged.offset, bytes)?;
        Ok(staged)
    }

    /// Copies between textures, by the quickest way that the context and the format allow.
    fn copy_texture(
        &mut self,
        source: &Texture,
        from: &TextureBox,
        destination: Image,
        to: &TextureBox,
    ) -> Result<()> {
        // Drivers disagree on which axis counts the layers of a 1D array.
        let is_copyable =
            |image: Image| image.target != glow::TEXTURE_1D_ARRAY && !image.is_renderbuffer();
        if self.gl.has(Extension::CopyImage)
            && is_copyable(source.image)
            && is_copyable(destination)
        {
            // SAFETY: the context has `Extension::CopyImage`.
            unsafe { self.copy_directly(source.image, from, destination, to) };
        } else if self.gl.is_es && source.spec.samples > 1 {
            bail!(
                Unsupported,
                "this OpenGL ES cannot copy a multisampled texture, which sampling a read-only attachment needs"
            );
        } else if formats::is_renderable(&self.gl, destination.format) {
            self.copy_by_blits(source.image, from, destination, to);
        } else {
            let texels = self.read_through_shader(source, from)?;
            let stride = from.size[0] * destination.format.block_size();
            self.unpack(self.stage(&texels)?, stride, destination, to);
        }
        Ok(())
    }

    /// # Safety
    /// The context has to have `Extension::CopyImage`.
    unsafe fn copy_directly(
        &self,
        source: Image,
        from: &TextureBox,
        destination: Image,
        to: &TextureBox,
    ) {
        let [from_x, from_y, from_z] = from.origin.map(|n| n as i32);
        let [to_x, to_y, to_z] = to.origin.map(|n| n as i32);
        let [width, height, depth] = from.size.map(|n| n as i32);
        // SAFETY: the caller vouches for the function, which touches none of the CPU's memory.
        unsafe {
            self.gl.copy_image_sub_data(
                source.texture(),
                source.target,
                from.level as i32,
                from_x,
                from_y,
                from_z,
                destination.texture(),
                destination.target,
                to.level as i32,
                to_x,
                to_y,
                to_z,
                width,
                height,
                depth,
            );
        }
    }

    fn copy_by_blits(&self, source: Image, from: &TextureBox, destination: Image, to: &TextureBox) {
        let [_, _, layers] = from.size;
        for layer in 0..layers {
            self.blit(&Blit {
                from: BlitRegion::of_box(source, from, layer),
                to: BlitRegion::of_box(destination, to, layer),
                filter: glow::NEAREST,
            });
        }
    }
}
