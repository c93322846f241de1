//! Reading back what OpenGL can sample but not pack.
//!
//! A shader fetches each texel and draws the raw bits of its four values to an `Rgba32Uint`
//! texture, which every context can read. The CPU then encodes those values in the original format.
//! This waits for the GPU.

use crate::context::Context;
use crate::framebuffer::{ImageLayer, PixelStorage};
use crate::texture::{Image, Texture};
use glow::{HasContext, PixelPackData};
use rhi_core::backend::{Aspect, Channel, FormatInfo, TextureBox, TextureSpec};
use rhi_core::{Result, TextureFormat, TextureKind};

/// [`fragment_shader`] replaces the words in capitals.
const FRAGMENT_TEMPLATE: &str = "
uniform highp SAMPLER source;
uniform highp ivec2 origin;
uniform highp int layer;
uniform highp int level;
uniform highp vec2 extent;
out highp uvec4 bits;

// Cube maps have no texelFetch, so they are sampled towards the centre of the texel.
highp vec3 direction(highp ivec2 texel, int face) {
    highp vec2 p = (vec2(texel) + 0.5) / extent * 2.0 - 1.0;
    // Mali's compiler refuses an array constructor here, for want of a precision.
    if (face == 0) return vec3(1, -p.y, -p.x);
    if (face == 1) return vec3(-1, -p.y, p.x);
    if (face == 2) return vec3(p.x, 1, p.y);
    if (face == 3) return vec3(p.x, -1, -p.y);
    if (face == 4) return vec3(p.x, -p.y, 1);
    return vec3(-p.x, -p.y, -1);
}

void main() {
    highp ivec2 texel = ivec2(gl_FragCoord.xy) + origin;
    bits = TO_BITS(FETCH);
}";

/// The bits of the four values that a shader sees of one texel.
type RawTexel = [u32; 4];

impl Context {
    /// Returns the texels of a box, tightly packed.
    pub fn read_through_shader(&mut self, texture: &Texture, from: &TextureBox) -> Result<Vec<u8>> {
        let image = texture.image;
        let is_stencil = from.aspect == Aspect::Stencil;
        let format = if is_stencil {
            TextureFormat::R8Uint
        } else {
            image.format
        };
        let info = FormatInfo::of(format);
        let [width, height, depth] = from.size;
        let program = self.covering_program(&fragment_shader(image.target, info.channel))?;
        let canvas_spec = TextureSpec {
            kind: TextureKind::D2,
            format: TextureFormat::Rgba32Uint,
            size: [width, height, 1],
            layers: 1,
            levels: 1,
            label: String::new(),
            ..texture.spec
        };
        let canvas = self.create_texture(&canvas_spec)?.image;

        self.unbind_pipeline();
        self.set_plain_state();
        self.bind_for_editing(image);
        self.use_readback_program(program, texture, from);
        let sample_aspect = |aspect| {
            self.set_texture_parameter(image.target, glow::DEPTH_STENCIL_TEXTURE_MODE, aspect)
        };
        if is_stencil {
            sample_aspect(glow::STENCIL_INDEX);
        }

        let mut texels = Vec::new();
        let [_, _, first_layer] = from.origin;
        for layer in first_layer..first_layer + depth {
            self.draw_layer(program, layer, canvas);
            for raw in self.read_canvas(canvas, width, height) {
                let bytes = encode_texel(&info, raw).to_le_bytes();
                texels.extend(&bytes[..info.size as usize]);
            }
        }

        if is_stencil {
            sample_aspect(glow::DEPTH_COMPONENT);
        }
        self.delete_image(canvas);
        Ok(texels)
    }

    /// Sets all that the draws of a box have in common. The texture has to be bound to unit 0.
    fn use_readback_program(&self, program: glow::Program, texture: &Texture, from: &TextureBox) {
        let gl = &self.gl;
        let [x, y, _] = from.origin.map(|n| n as i32);
        let [width, height, _] = from.size.map(|n| n as i32);
        let [level_width, level_height, _] = texture.spec.extent(from.level).map(|n| n as f32);
        // SAFETY: baseline calls, with locations in the program that the first puts in use.
        unsafe {
            gl.use_program(Some(program));
            gl.bind_sampler(0, Some(self.nearest_sampler));
            gl.viewport(0, 0, width, height);
            let location = |name| gl.get_uniform_location(program, name);
            gl.uniform_2_i32(location("origin").as_ref(), x, y);
            gl.uniform_1_i32(location("level").as_ref(), from.level as i32);
            gl.uniform_2_f32(location("extent").as_ref(), level_width, level_height);
        }
    }

    fn draw_layer(&self, program: glow::Program, layer: u32, canvas: Image) {
        let gl = &self.gl;
        // SAFETY: baseline calls, with a location in the program that is in use.
        unsafe {
            let location = gl.get_uniform_location(program, "layer");
            gl.uniform_1_i32(location.as_ref(), layer as i32);
        }
        self.cover(PixelStorage::Image(ImageLayer::first(canvas)));
    }

    fn read_canvas(&self, canvas: Image, width: u32, height: u32) -> Vec<RawTexel> {
        let gl = &self.gl;
        let mut texels = vec![RawTexel::default(); width as usize * height as usize];
        let data = PixelPackData::Slice(Some(bytemuck::cast_slice_mut(&mut texels)));
        let canvas = PixelStorage::Image(ImageLayer::first(canvas));
        self.with_bound(glow::READ_FRAMEBUFFER, canvas, || {
            // SAFETY: baseline calls. With no row length, and the rest of the pixel store as
            // `reset_state` leaves it, the pixels have no gaps and so fill the slice exactly.
            unsafe {
                gl.bind_buffer(glow::PIXEL_PACK_BUFFER, None);
                gl.pixel_store_i32(glow::PACK_ROW_LENGTH, 0);
                gl.read_pixels(
                    0,
                    0,
                    width as i32,
                    height as i32,
                    glow::RGBA_INTEGER,
                    glow::UNSIGNED_INT,
                    data,
                );
            }
        });
        texels
    }
}

/// Completes the fragment shader for a kind of texture. It has no header yet.
fn fragment_shader(target: u32, channel: Channel) -> String {
    let (shape, fetch) = match target {
        glow::TEXTURE_1D => ("1D", "texelFetch(source, texel.x, level)"),
        glow::TEXTURE_1D_ARRAY => (
            "1DArray",
            "texelFetch(source, ivec2(texel.x, layer), level)",
        ),
        glow::TEXTURE_2D => ("2D", "texelFetch(source, texel, level)"),
        glow::TEXTURE_2D_ARRAY => ("2DArray", "texelFetch(source, ivec3(texel, layer), level)"),
        glow::TEXTURE_3D => ("3D", "texelFetch(source, ivec3(texel, layer), level)"),
        glow::TEXTURE_CUBE_MAP => (
            "Cube",
            "textureLod(source, direction(texel, layer), float(level))",
        ),
        _ => (
            "CubeArray",
            "textureLod(source, vec4(direction(texel, layer % 6), layer / 6), float(level))",
        ),
    };
    let (sampler, to_bits) = match channel {
        Channel::Uint => ("usampler", ""),
        Channel::Sint => ("isampler", "uvec4"),
        _ => ("sampler", "floatBitsToUint"),
    };
    FRAGMENT_TEMPLATE
        .replace("SAMPLER", &format!("{sampler}{shape}"))
        .replace("TO_BITS", to_bits)
        .replace("FETCH", fetch)
}

/// Packs the values that a shader saw into the bits that held them, with the first lowest.
fn encode_texel(info: &FormatInfo, raw: RawTexel) -> u128 {
    // A depth format may list its stencil as a second channel.
    let channels = if info.channel == Channel::Depth { 1 } else { 4 };
    let mut packed = 0;
    let mut shift = 0;
    for (&bits, word) in info.bits[..channels].iter().zip(raw) {
        if bits > 0 {
            packed |= u128::from(encode_channel(info.channel, bits.into(), word)) << shift;
            shift += u32::from(bits);
        }
    }
    packed
}

/// Converts the 32 bits that a shader saw of one channel to the `bits` that held it.
fn encode_channel(channel: Channel, bits: u32, word: u32) -> u32 {
    if bits == 32 {
        return word;
    }
    let mask = (1 << bits) - 1;
    let value = f32::from_bits(word);
    let stored = match channel {
        Channel::Uint | Channel::Sint => word,
        Channel::Float => {
            // The small unsigned floats are half floats without the sign and the last bits.
            let half_bits = u32::from(half::f16::from_f32(value).to_bits());
            half_bits >> 15u32.saturating_sub(bits)
        }
        Channel::Snorm => {
            let largest = (mask / 2) as f32;
            (value * largest).round() as i32 as u32
        }
        _ => (f64::from(value) * f64::from(mask)).round() as u32,
    };
    stored & mask
}
