//! Copying textures to buffers.
//!
//! Desktop OpenGL reads nearly everything straight into a buffer. ES reads only a few formats, and no depth. The rest
//! is drawn as raw bits to an integer texture, which every context can read, and packed on the CPU. That waits for
//! the GPU.

use crate::context::Context;
use crate::formats;
use crate::framebuffer::{Place, Side};
use crate::functions::Part;
use crate::resource::Texture;
use crate::transfer::{Address, swap_red_and_blue};
use glow::{HasContext, PixelPackData};
use rhi_core::backend::{Aspect, Channel, FormatInfo, TextureBox, TextureSpec};
use rhi_core::{Result, Stage, TextureFormat, TextureKind};

const VERTEX_SHADER: &str = "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }";

const FRAGMENT_SHADER: &str = "
uniform highp SAMPLER source;
uniform highp ivec4 place;
uniform highp vec2 extent;
out highp uvec4 bits;
highp vec3 direction(highp ivec2 texel, int face) {
    highp vec2 p = (vec2(texel) + 0.5) / extent * 2.0 - 1.0;
    return vec3[](vec3(1, -p.y, -p.x), vec3(-1, -p.y, p.x), vec3(p.x, 1, p.y), vec3(p.x, -1, -p.y), vec3(p.x, -p.y, 1),
        vec3(-p.x, -p.y, -1))[face];
}
void main() {
    highp ivec2 texel = ivec2(gl_FragCoord.xy) + place.xy;
    bits = TO_BITS(FETCH);
}";

impl Context {
    pub fn read_texture(
        &mut self,
        texture: &Texture,
        from: &TextureBox,
        to: Address,
        stride: u32,
    ) -> Result<()> {
        if self.pack(texture, from, to, stride) {
            return Ok(());
        }
        let texels = match self.gl.is_es && formats::is_bgra(texture.image.format) {
            true => self.swapped_texels(texture, from)?,
            false => self.texels_through_shader(texture, from)?,
        };
        self.write_buffer(self.renew_scratch(texels.len() as u64).0, 0, &texels)?;
        let (size, stride) = (texels.len() as u64, u64::from(stride));
        let row_size = size / u64::from(from.size[1] * from.size[2]);
        let piece = if row_size == stride { size } else { row_size };
        (0..size / piece).for_each(|n| {
            self.copy_buffer((self.scratch, n * piece), (to.0, to.1 + n * stride), piece)
        });
        Ok(())
    }

    /// Reads straight into a buffer, if the context can.
    fn pack(
        &self,
        texture: &Texture,
        from: &TextureBox,
        (buffer, offset): Address,
        stride: u32,
    ) -> bool {
        let (gl, image) = (&self.gl, texture.image);
        let ((layout, ty), texel_size) = match from.aspect {
            Aspect::Stencil => ((glow::STENCIL_INDEX, glow::UNSIGNED_BYTE), 1),
            // OpenGL would put 24-bit depth in the high bits.
            Aspect::Depth if FormatInfo::of(image.format).bits[0] == 24 => return false,
            _ => (
                formats::external(image.format, gl.is_es),
                image.format.block_size(),
            ),
        };
        if gl.is_es && (image.format.has_depth() || formats::is_bgra(image.format)) {
            return false;
        }
        let ([x, y, z], [width, height, depth]) =
            (from.origin.map(|n| n as i32), from.size.map(|n| n as i32));
        // SAFETY: the contract.
        unsafe {
            gl.bind_buffer(glow::PIXEL_PACK_BUFFER, Some(buffer));
            gl.pixel_store_i32(glow::PACK_ROW_LENGTH, (stride / texel_size) as i32);
            if gl.has(Part::GetTextureSubImage) && from.aspect == Aspect::Color {
                let [y, z, height, depth] = if image.target == glow::TEXTURE_1D_ARRAY {
                    [z, 0, depth, 1]
                } else {
                    [y, z, height, depth]
                };
                gl.get_texture_sub_image(
                    image.name.get(),
                    from.level as i32,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    layout,
                    ty,
                    i32::MAX,
                    offset as usize,
                );
                return true;
            }
            self.unbind_pipeline();
            let is_accepted = || {
                let offered = [
                    glow::IMPLEMENTATION_COLOR_READ_FORMAT,
                    glow::IMPLEMENTATION_COLOR_READ_TYPE,
                ];
                !gl.is_es
                    || (layout, ty) == (glow::RGBA, glow::UNSIGNED_BYTE)
                    || offered.map(|name| gl.number(name)) == [layout, ty]
            };
            formats::is_renderable(gl, image.format)
                && (0..from.size[2]).all(|layer| {
                    let data =
                        PixelPackData::BufferOffset(offset as u32 + layer * from.size[1] * stride);
                    let place = Side::Image(Place {
                        image,
                        level: from.level,
                        layer: from.origin[2] + layer,
                    });
                    let read = || {
                        is_accepted().then(|| gl.read_pixels(x, y, width, height, layout, ty, data))
                    };
                    self.with_side(glow::READ_FRAMEBUFFER, place, read)
                        .is_some()
                })
        }
    }

    fn swapped_texels(&self, texture: &Texture, from: &TextureBox) -> Result<Vec<u8>> {
        let mut as_stored = texture.lend();
        as_stored.image.format = TextureFormat::Rgba8Unorm;
        let mut texels = vec![0; from.size.iter().fold(4, |size, &axis| size * axis as usize)];
        self.pack(
            &as_stored,
            from,
            self.renew_scratch(texels.len() as u64),
            4 * from.size[0],
        );
        self.read_buffer(self.scratch, 0, &mut texels)?;
        swap_red_and_blue(&mut texels);
        Ok(texels)
    }

    /// The texels of a box, tightly packed.
    pub fn texels_through_shader(
        &mut self,
        texture: &Texture,
        from: &TextureBox,
    ) -> Result<Vec<u8>> {
        let (image, [width, height, depth]) = (texture.image, from.size);
        let info = FormatInfo::of(if from.aspect == Aspect::Stencil {
            TextureFormat::R8Uint
        } else {
            image.format
        });
        let program = self.reader(image.target, info.channel)?;
        let (kind, format, size) = (
            TextureKind::D2,
            TextureFormat::Rgba32Uint,
            [width, height, 1],
        );
        let spec = TextureSpec {
            kind,
            format,
            size,
            layers: 1,
            levels: 1,
            label: String::new(),
            ..texture.spec
        };
        let canvas = self.new_texture(&spec)?.image;
        self.unbind_pipeline();
        self.set_plain_state();
        let (mut words, mut texels) = (
            vec![[0u32; 4]; width as usize * height as usize],
            Vec::new(),
        );
        let (gl, side, [across, down, _]) = (
            &self.gl,
            Side::Image(Place::first(canvas)),
            texture.spec.extent(from.level),
        );
        self.select(image);
        // SAFETY: the contract; `words` has room for the pixels, which are read with no buffer bound and no gaps.
        unsafe {
            let choose = |mode: u32| {
                if from.aspect == Aspect::Stencil {
                    gl.tex_parameter_i32(
                        image.target,
                        glow::DEPTH_STENCIL_TEXTURE_MODE,
                        mode as i32,
                    );
                }
            };
            choose(glow::STENCIL_INDEX);
            gl.use_program(Some(program));
            gl.bind_sampler(0, Some(self.nearest_sampler));
            gl.viewport(0, 0, width as i32, height as i32);
            gl.bind_buffer(glow::PIXEL_PACK_BUFFER, None);
            gl.pixel_store_i32(glow::PACK_ROW_LENGTH, 0);
            gl.uniform_2_f32_slice(
                gl.get_uniform_location(program, "extent").as_ref(),
                &[across as f32, down as f32],
            );
            for layer in 0..depth {
                let place = [
                    from.origin[0],
                    from.origin[1],
                    from.origin[2] + layer,
                    from.level,
                ]
                .map(|n| n as i32);
                gl.uniform_4_i32_slice(gl.get_uniform_location(program, "place").as_ref(), &place);
                self.with_side(glow::DRAW_FRAMEBUFFER, side, || {
                    gl.draw_arrays(glow::TRIANGLES, 0, 3)
                });
                let data = PixelPackData::Slice(Some(bytemuck::cast_slice_mut(&mut words)));
                let read = || {
                    gl.read_pixels(
                        0,
                        0,
                        width as i32,
                        height as i32,
                        glow::RGBA_INTEGER,
                        glow::UNSIGNED_INT,
                        data,
                    )
                };
                self.with_side(glow::READ_FRAMEBUFFER, side, read);
                words.iter().for_each(|&texel| {
                    texels.extend(&encode(&info, texel).to_le_bytes()[..info.size as usize])
                });
            }
            choose(glow::DEPTH_COMPONENT);
        }
        self.delete_image(canvas);
        Ok(texels)
    }

    fn reader(&mut self, target: u32, channel: Channel) -> Result<glow::Program> {
        let (shape, fetch) = match target {
            glow::TEXTURE_1D => ("1D", "texelFetch(source, texel.x, place.w)"),
            glow::TEXTURE_1D_ARRAY => (
                "1DArray",
                "texelFetch(source, ivec2(texel.x, place.z), place.w)",
            ),
            glow::TEXTURE_2D => ("2D", "texelFetch(source, texel, place.w)"),
            glow::TEXTURE_2D_ARRAY => (
                "2DArray",
                "texelFetch(source, ivec3(texel, place.z), place.w)",
            ),
            glow::TEXTURE_3D => ("3D", "texelFetch(source, ivec3(texel, place.z), place.w)"),
            glow::TEXTURE_CUBE_MAP => (
                "Cube",
                "textureLod(source, direction(texel, place.z), float(place.w))",
            ),
            _ => (
                "CubeArray",
                "textureLod(source, vec4(direction(texel, place.z % 6), place.z / 6), float(place.w))",
            ),
        };
        let (prefix, to_bits) = match channel {
            Channel::Uint => ("u", ""),
            Channel::Sint => ("i", "uvec4"),
            _ => ("", "floatBitsToUint"),
        };
        let fragment = FRAGMENT_SHADER
            .replace("SAMPLER", &format!("{prefix}sampler{shape}"))
            .replace("TO_BITS", to_bits)
            .replace("FETCH", fetch);
        if let Some(&program) = self.readers.get(&fragment) {
            return Ok(program);
        }
        let header = crate::source::header(&self.gl);
        let sources = [
            (Stage::Vertex, format!("{header}{VERTEX_SHADER}")),
            (Stage::Fragment, format!("{header}{fragment}")),
        ];
        let program = crate::program::link(&self.gl, &sources, false)?;
        Ok(*self.readers.entry(fragment).or_insert(program))
    }
}

/// Packs the values that a shader saw into the bits that held them.
fn encode(info: &FormatInfo, texel: [u32; 4]) -> u128 {
    let channels = if info.channel == Channel::Depth { 1 } else { 4 };
    let (mut packed, mut shift) = (0, 0);
    for (bits, word) in info
        .bits
        .map(u32::from)
        .into_iter()
        .zip(texel)
        .take(channels)
        .filter(|&(bits, _)| bits > 0)
    {
        let (value, mask) = (f32::from_bits(word), u32::MAX >> (32 - bits));
        let stored = match info.channel {
            _ if bits == 32 => word,
            Channel::Uint | Channel::Sint => word,
            // The small unsigned floats are half floats without the sign and the last bits.
            Channel::Float => {
                u32::from(half::f16::from_f32(value).to_bits()) >> 15u32.saturating_sub(bits)
            }
            Channel::Snorm => (value * (mask / 2) as f32).round() as i32 as u32,
            _ => (f64::from(value) * f64::from(mask)).round() as u32,
        };
        packed |= u128::from(stored & mask) << shift;
        shift += bits;
    }
    packed
}
