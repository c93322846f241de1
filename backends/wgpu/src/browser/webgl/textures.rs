//! What a new texture needs on WebGL 2.

use super::{Gl, WebGl};
use glow::HasContext;
use rhi_core::{Result, ensure};
use wgpu::hal::api::Gles;
use wgpu::hal::gles::TextureInner;

/// Asking WebGL for an error stalls, so that is done only for a texture with more texels than this.
const LARGE: u64 = 1 << 24;

impl WebGl {
    pub(in crate::browser) fn complete_texture(
        &self,
        device: &wgpu::Device,
        texels: u64,
        make: impl FnOnce() -> Result<wgpu::Texture>,
    ) -> Result<wgpu::Texture> {
        let is_large = texels > LARGE;
        if is_large {
            // This error is an earlier call's.
            self.keep_error(self.gl.get_error());
        }
        let texture = make()?;
        ensure!(
            !is_large || self.gl.get_error() == Gl::NO_ERROR,
            OutOfMemory,
            "WebGL has no room for a texture of {texels} texels"
        );
        if texture.format().has_depth_aspect() {
            turn_off_filtering(device, &texture);
        }
        Ok(texture)
    }
}

/// A texture filters by default, and depth that is fetched with no sampler then reads as 0.
fn turn_off_filtering(device: &wgpu::Device, texture: &wgpu::Texture) {
    // SAFETY: nothing is destroyed, and wgpu binds a texture anew whenever it uses one.
    unsafe {
        if let Some(device) = device.as_hal::<Gles>()
            && let Some(texture) = texture.as_hal::<Gles>()
            && let TextureInner::Texture { raw, target } = texture.inner
        {
            let gl = device.context().lock();
            gl.bind_texture(target, Some(raw));
            for filter in [glow::TEXTURE_MIN_FILTER, glow::TEXTURE_MAG_FILTER] {
                gl.tex_parameter_i32(target, filter, glow::NEAREST as i32);
            }
            gl.bind_texture(target, None);
        }
    }
}
