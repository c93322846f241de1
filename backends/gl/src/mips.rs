//! Mip generation.
//!
//! Each texel is a linear sample of the level above, taken at its centre, as on the other backends.
//! `glGenerateMipmap` is not used, since it may filter in any way: NVIDIA's gives other values
//! where a side is odd.

use crate::context::Context;
use crate::framebuffer::{Blit, BlitRegion, ImageLayer, PixelStorage};
use crate::texture::Texture;
use glow::HasContext;
use rhi_core::Result;

/// Draws one slice of a volume's level from the level above, which is the base level meanwhile.
const VOLUME_SHADER: &str = "
uniform highp sampler3D source;
uniform highp vec3 size;
uniform highp float slice;
out highp vec4 color;

void main() {
    color = textureLod(source, vec3(gl_FragCoord.xy, slice + 0.5) / size, 0.0);
}";

impl Context {
    /// Makes a mip level from the one above.
    pub fn downsample(&mut self, texture: &Texture, level: u32) -> Result<()> {
        if texture.image.target == glow::TEXTURE_3D {
            return self.downsample_volume(texture, level);
        }
        let region = |level, layer| {
            let [width, height, _] = texture.spec.extent(level);
            BlitRegion::whole(layer_of(texture, level, layer), [width, height])
        };
        self.set_srgb_conversion(true);
        for layer in 0..texture.spec.layers {
            self.blit(&Blit {
                from: region(level - 1, layer),
                to: region(level, layer),
                filter: glow::LINEAR,
            });
        }
        self.set_srgb_conversion(false);
        Ok(())
    }

    /// A blit cannot filter between slices, so these are drawn.
    fn downsample_volume(&mut self, texture: &Texture, level: u32) -> Result<()> {
        let program = self.covering_program(VOLUME_SHADER)?;
        self.unbind_pipeline();
        self.set_plain_state();
        self.set_srgb_conversion(true);
        self.bind_for_editing(texture.image);
        // The sampler reads only the base level, so drawing to another one is no feedback loop.
        let target = texture.image.target;
        self.set_texture_parameter(target, glow::TEXTURE_BASE_LEVEL, level - 1);

        let gl = &self.gl;
        let [width, height, depth] = texture.spec.extent(level);
        // SAFETY: baseline calls, with a location in the program that the first puts in use.
        let slice_location = unsafe {
            gl.use_program(Some(program));
            gl.bind_sampler(0, Some(self.linear_sampler));
            gl.viewport(0, 0, width as i32, height as i32);
            let size = gl.get_uniform_location(program, "size");
            gl.uniform_3_f32(size.as_ref(), width as f32, height as f32, depth as f32);
            gl.get_uniform_location(program, "slice")
        };
        for slice in 0..depth {
            // SAFETY: a baseline call, with a location in the program that is in use.
            unsafe { gl.uniform_1_f32(slice_location.as_ref(), slice as f32) };
            self.cover(layer_of(texture, level, slice));
        }

        self.set_texture_parameter(target, glow::TEXTURE_BASE_LEVEL, 0);
        self.set_srgb_conversion(false);
        Ok(())
    }
}

fn layer_of(texture: &Texture, level: u32, layer: u32) -> PixelStorage {
    PixelStorage::Image(ImageLayer {
        image: texture.image,
        level,
        layer,
    })
}
