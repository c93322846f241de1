//! Windows. A frame draws to a texture, which presenting copies to the window upside down.

use crate::context::Context;
use crate::framebuffer::{Blit, Place, Side};
use crate::resource::Texture;
use glow::HasContext;
use raw_window_handle::{RawDisplayHandle, RawWindowHandle};
use rhi_core::backend::{SurfaceSpec, TextureSpec};
use rhi_core::{
    AlphaMode, Error, PresentMode, Result, TextureFormat, TextureKind, TextureUsage, ensure, error,
};

pub(crate) fn surface_lost(cause: impl std::fmt::Display) -> Error {
    error!(SurfaceLost, "OpenGL cannot draw to the window: {cause}")
}

/// A window's handles. They are taken on the caller's thread, since winit refuses others on Windows.
pub(crate) struct Handles {
    pub display: RawDisplayHandle,
    pub window: RawWindowHandle,
}

// SAFETY: EGL and WGL take these on any thread, and the caller keeps the window meanwhile.
unsafe impl Send for Handles {}

impl Handles {
    pub fn of(spec: &SurfaceSpec) -> Result<Self> {
        let display = spec.window.display_handle().map_err(surface_lost)?.as_raw();
        Ok(Self {
            display,
            window: spec.window.window_handle().map_err(surface_lost)?.as_raw(),
        })
    }
}

/// The window system's side of a context of our own. Surfaces are known by number.
pub(crate) trait Windows {
    /// The native handle of the context.
    fn context(&self) -> u64;
    fn create(&mut self, handles: Handles, mode: PresentMode, is_srgb: bool) -> Result<u64>;
    fn resize(&mut self, surface: u64, size: [u32; 2]);
    /// Makes a surface the default framebuffer, runs `draw`, and shows the result.
    fn present(&self, surface: u64, draw: &dyn Fn()) -> Result<()>;
    fn destroy(&mut self, surface: u64);
}

pub(crate) struct Surface {
    number: u64,
    format: TextureFormat,
    /// Also keeps the window alive.
    spec: SurfaceSpec,
    pub image: Option<Texture>,
}

impl Context {
    pub fn new_surface(
        &mut self,
        spec: &SurfaceSpec,
        handles: Handles,
    ) -> Result<(Surface, TextureFormat)> {
        let adopted = || {
            error!(
                Unsupported,
                "an adopted context has no swapchains; wrap the host's framebuffer instead"
            )
        };
        let windows = self.windows.as_mut().ok_or_else(adopted)?;
        let format = spec.choose_format(|format| {
            [glow::RGBA8, glow::SRGB8_ALPHA8].contains(&crate::formats::internal(format))
        })?;
        ensure!(
            spec.alpha_mode != AlphaMode::Straight,
            Unsupported,
            "OpenGL's windows cannot have straight alpha"
        );
        // ES decodes an sRGB texture when it copies that, so the window has to encode it again.
        let number = windows.create(
            handles,
            spec.present_mode,
            format.is_srgb() && self.gl.is_es,
        )?;
        Ok((
            Surface {
                number,
                format,
                spec: spec.clone(),
                image: None,
            },
            format,
        ))
    }

    pub fn resize_surface(
        &mut self,
        surface: &mut Surface,
        [width, height]: [u32; 2],
    ) -> Result<[u32; 2]> {
        surface
            .image
            .take()
            .inspect(|texture| self.delete_image(texture.image));
        self.windows
            .iter_mut()
            .for_each(|windows| windows.resize(surface.number, [width, height]));
        let (kind, format, usage, label) = (
            TextureKind::D2,
            surface.format,
            TextureUsage::RENDER_TARGET,
            "window image".into(),
        );
        let spec = TextureSpec {
            kind,
            format,
            size: [width, height, 1],
            layers: 1,
            levels: 1,
            samples: 1,
            usage,
            label,
        };
        surface.image = Some(self.new_texture(&spec)?);
        Ok([width, height])
    }

    pub fn show(&mut self, surface: &Surface) -> Result<bool> {
        self.reset_state();
        let (gl, Some(windows), Some(texture)) = (&self.gl, &self.windows, &surface.image) else {
            return Ok(false);
        };
        let (image, [width, height, _]) =
            (Side::Image(Place::first(texture.image)), texture.spec.size);
        // SAFETY: the contract.
        let draw = || unsafe {
            // A context that began with no surface draws to no buffer of the next.
            gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, None);
            if gl.is_es {
                gl.draw_buffers(&[glow::BACK])
            } else {
                gl.draw_buffer(glow::BACK)
            }
            self.blit(&Blit::whole(image, Side::Framebuffer(None), [width, height]).flipped(true));
            if surface.spec.alpha_mode == AlphaMode::Opaque {
                gl.color_mask(false, false, false, true);
                gl.clear_buffer_f32_slice(glow::COLOR, 0, &[1.0; 4]);
                self.open_masks();
            }
        };
        windows.present(surface.number, &draw)?;
        self.check("show a frame").map(|()| true)
    }

    pub fn destroy_surface(&mut self, surface: &mut Surface) {
        surface
            .image
            .take()
            .inspect(|texture| self.delete_image(texture.image));
        self.windows
            .iter_mut()
            .for_each(|windows| windows.destroy(surface.number));
    }
}
