//! Copies, fills, uploads and mips.

use crate::context::Context;
use crate::driver::Gl;
use crate::formats;
use crate::framebuffer::{Blit, Place, Side};
use crate::functions::Part;
use crate::resource::{Image, Texture};
use glow::{CompressedPixelUnpackData, HasContext, PixelUnpackData};
use rhi_core::Result;
use rhi_core::backend::{Objects, Span, TextureBox, Transfer};

/// A place in a buffer.
pub(crate) type Address = (glow::Buffer, u64);

/// Swaps red and blue, which ES cannot do in a transfer.
pub(crate) fn swap_red_and_blue(texels: &mut [u8]) {
    texels
        .chunks_exact_mut(4)
        .for_each(|texel| texel.swap(0, 2));
}

impl Context {
    pub fn transfer(&mut self, transfer: &Transfer, objects: &Objects<Gl>) -> Result<()> {
        let address = |span: Span| (objects[span.buffer].name, span.offset);
        match *transfer {
            Transfer::Copy { from, to, size } => self.copy_buffer(address(from), address(to), size),
            // SAFETY: the contract.
            Transfer::Fill { to, size, value } => unsafe {
                let (target, offset) = (glow::COPY_WRITE_BUFFER, to.offset as isize);
                self.gl.bind_buffer(target, Some(address(to).0));
                self.gl.clear_buffer_sub_data(
                    target,
                    glow::R32UI,
                    offset,
                    size as isize,
                    glow::RED_INTEGER,
                    glow::UNSIGNED_INT,
                    &value,
                );
            },
            Transfer::Write { from, stride, to } => {
                return self.write_texture(address(from), stride, objects[to.texture].image, &to);
            }
            Transfer::Read { from, to, stride } => {
                return self.read_texture(&objects[from.texture], &from, address(to), stride);
            }
            Transfer::CopyTexture { from, to } => {
                return self.copy_texture(
                    &objects[from.texture],
                    &from,
                    objects[to.texture].image,
                    &to,
                );
            }
            Transfer::Downsample { texture, level } => self.downsample(&objects[texture], level),
        }
        Ok(())
    }

    pub fn copy_buffer(&self, from: Address, to: Address, size: u64) {
        let (read, write) = (glow::COPY_READ_BUFFER, glow::COPY_WRITE_BUFFER);
        // SAFETY: the contract.
        unsafe {
            self.gl.bind_buffer(read, Some(from.0));
            self.gl.bind_buffer(write, Some(to.0));
            self.gl
                .copy_buffer_sub_data(read, write, from.1 as i32, to.1 as i32, size as i32);
        }
    }

    /// Gives the scratch buffer new storage.
    pub fn renew_scratch(&self, size: u64) -> Address {
        // SAFETY: the contract.
        unsafe {
            self.gl
                .bind_buffer(glow::COPY_WRITE_BUFFER, Some(self.scratch));
            self.gl
                .buffer_data_size(glow::COPY_WRITE_BUFFER, size as i32, glow::STREAM_COPY);
        }
        (self.scratch, 0)
    }

    fn write_texture(
        &self,
        mut from: Address,
        stride: u32,
        image: Image,
        to: &TextureBox,
    ) -> Result<()> {
        if self.gl.is_es && formats::is_bgra(image.format) {
            let [width, height, depth] = to.size.map(u64::from);
            let size = (height * depth - 1) * u64::from(stride) + 4 * width;
            let mut texels = vec![0; size as usize];
            self.copy_buffer(from, self.renew_scratch(size), size);
            self.read_buffer(self.scratch, 0, &mut texels)?;
            swap_red_and_blue(&mut texels);
            self.write_buffer(self.scratch, 0, &texels)?;
            from = (self.scratch, 0);
        }
        self.unpack(from, stride, image, to);
        Ok(())
    }

    /// Copies rows into a texture, in the order of channels that [`formats::external`] gives.
    fn unpack(&self, (buffer, offset): Address, stride: u32, image: Image, to: &TextureBox) {
        let (gl, Image { target, format, .. }) = (&self.gl, image);
        let ([x, y, z], [width, height, depth]) =
            (to.origin.map(|n| n as i32), to.size.map(|n| n as i32));
        let (level, [across, down]) = (to.level as i32, format.block_extent());
        let (rows, row_size) = (
            to.size[1].div_ceil(down),
            to.size[0].div_ceil(across) * format.block_size(),
        );
        let start = |layer: i32, row: u32| offset as u32 + (layer as u32 * rows + row) * stride;
        let flat_target = |layer: i32| match target {
            glow::TEXTURE_CUBE_MAP => Some(glow::TEXTURE_CUBE_MAP_POSITIVE_X + (z + layer) as u32),
            _ => Some(target).filter(|&target| target == glow::TEXTURE_2D),
        };
        self.select(image);
        // SAFETY: the contract.
        unsafe {
            gl.bind_buffer(glow::PIXEL_UNPACK_BUFFER, Some(buffer));
            if format.is_compressed() {
                // ES takes blocks only tightly packed, so rows with gaps between them go one at a time.
                let (internal, step) = (
                    formats::internal(format),
                    if stride == row_size { rows } else { 1 },
                );
                for (layer, row) in (0..depth).flat_map(|layer| {
                    (0..rows)
                        .step_by(step as usize)
                        .map(move |row| (layer, row))
                }) {
                    let data = CompressedPixelUnpackData::BufferRange(
                        start(layer, row)..start(layer, row) + step * row_size,
                    );
                    let (top, height) = (
                        y + (row * down) as i32,
                        ((step * down) as i32).min(height - (row * down) as i32),
                    );
                    match flat_target(layer) {
                        Some(flat) => gl.compressed_tex_sub_image_2d(
                            flat, level, x, top, width, height, internal, data,
                        ),
                        None => gl.compressed_tex_sub_image_3d(
                            target,
                            level,
                            x,
                            top,
                            z + layer,
                            width,
                            height,
                            1,
                            internal,
                            data,
                        ),
                    }
                }
                return;
            }
            let ((layout, ty), data) = (formats::external(format, gl.is_es), |layer| {
                PixelUnpackData::BufferOffset(start(layer, 0))
            });
            gl.pixel_store_i32(
                glow::UNPACK_ROW_LENGTH,
                (stride / format.block_size()) as i32,
            );
            match target {
                glow::TEXTURE_1D => {
                    gl.tex_sub_image_1d(target, level, x, width, layout, ty, offset as usize)
                }
                glow::TEXTURE_1D_ARRAY => {
                    gl.tex_sub_image_2d(target, level, x, z, width, depth, layout, ty, data(0))
                }
                glow::TEXTURE_2D | glow::TEXTURE_CUBE_MAP => {
                    for (layer, flat) in
                        (0..depth).filter_map(|layer| Some((layer, flat_target(layer)?)))
                    {
                        gl.tex_sub_image_2d(
                            flat,
                            level,
                            x,
                            y,
                            width,
                            height,
                            layout,
                            ty,
                            data(layer),
                        );
                    }
                }
                _ => gl.tex_sub_image_3d(
                    target,
                    level,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    layout,
                    ty,
                    data(0),
                ),
            }
        }
    }

    fn copy_texture(
        &mut self,
        source: &Texture,
        from: &TextureBox,
        image: Image,
        to: &TextureBox,
    ) -> Result<()> {
        let (gl, original) = (&self.gl, source.image);
        // Drivers disagree on which axis counts the layers of a 1D array.
        let suits =
            |image: Image| ![glow::TEXTURE_1D_ARRAY, glow::RENDERBUFFER].contains(&image.target);
        if gl.has(Part::CopyImage) && suits(original) && suits(image) {
            let [[x, y, z], [x2, y2, z2], [width, height, depth]] =
                [from.origin, to.origin, from.size].map(|axes| axes.map(|n| n as i32));
            let (a, b, level, level2) = (
                original.texture(),
                image.texture(),
                from.level as i32,
                to.level as i32,
            );
            // SAFETY: the contract.
            unsafe {
                gl.copy_image_sub_data(
                    a,
                    original.target,
                    level,
                    x,
                    y,
                    z,
                    b,
                    image.target,
                    level2,
                    x2,
                    y2,
                    z2,
                    width,
                    height,
                    depth,
                )
            };
        } else if formats::is_renderable(gl, image.format) {
            for layer in 0..from.size[2] {
                let side = |image, part: &TextureBox| {
                    Side::Image(Place {
                        image,
                        level: part.level,
                        layer: part.origin[2] + layer,
                    })
                };
                let corners = [from, to].map(
                    |&TextureBox {
                         origin: [x, y, _],
                         size,
                         ..
                     }| [x, y, x + size[0], y + size[1]],
                );
                self.blit(&Blit {
                    sides: [side(original, from), side(image, to)],
                    corners,
                    filter: glow::NEAREST,
                });
            }
        } else {
            let texels = self.texels_through_shader(source, from)?;
            self.write_buffer(self.renew_scratch(texels.len() as u64).0, 0, &texels)?;
            self.unpack(
                (self.scratch, 0),
                from.size[0] * image.format.block_size(),
                image,
                to,
            );
        }
        Ok(())
    }

    /// A blit filters as the other backends do. `glGenerateMipmap` may do anything, but only it can shrink a volume.
    fn downsample(&self, Texture { image, spec, .. }: &Texture, level: u32) {
        if image.target == glow::TEXTURE_3D {
            self.select(*image);
            // SAFETY: the contract.
            unsafe {
                let limit = |levels: [u32; 2]| {
                    self.gl.tex_parameter_i32(
                        image.target,
                        glow::TEXTURE_BASE_LEVEL,
                        levels[0] as i32,
                    );
                    self.gl.tex_parameter_i32(
                        image.target,
                        glow::TEXTURE_MAX_LEVEL,
                        levels[1] as i32,
                    );
                };
                limit([level - 1, level]);
                self.gl.generate_mipmap(image.target);
                return limit([0, spec.levels - 1]);
            }
        }
        self.convert_srgb(true);
        for layer in 0..spec.layers {
            let sides = [level - 1, level].map(|level| {
                Side::Image(Place {
                    image: *image,
                    level,
                    layer,
                })
            });
            let corners = [level - 1, level]
                .map(|level| spec.extent(level))
                .map(|[width, height, _]| [0, 0, width, height]);
            self.blit(&Blit {
                sides,
                corners,
                filter: glow::LINEAR,
            });
        }
        self.convert_srgb(false);
    }
}
