//! Windows. A frame draws to a texture, which presenting copies to the window upside down.

use crate::context::Context;
use crate::formats;
use crate::framebuffer::{Blit, ImageLayer, PixelStorage};
use crate::texture::Texture;
use glow::HasContext;
use raw_window_handle::{RawDisplayHandle, RawWindowHandle};
use rhi_core::backend::{SurfaceSpec, TextureSpec, window_support};
use rhi_core::{
    AlphaMode, ColorSpace, Error, PresentMode, Result, TextureFormat, TextureKind, TextureUsage,
    WindowSupport, bail, ensure, error,
};

pub(crate) fn surface_lost(cause: impl std::fmt::Display) -> Error {
    error!(SurfaceLost, "OpenGL cannot draw to the window: {cause}")
}

/// What every window can show.
pub(crate) fn any_window_support() -> WindowSupport {
    let is_offered = |format, space| {
        space == ColorSpace::Srgb
            && matches!(formats::internal(format), glow::RGBA8 | glow::SRGB8_ALPHA8)
    };
    window_support(is_offered, true)
}

/// A window's handles. They are taken on the caller's thread, since winit refuses other threads on
/// Windows.
pub(crate) struct WindowHandles {
    pub display: RawDisplayHandle,
    pub window: RawWindowHandle,
}

// SAFETY: EGL and WGL take these on any thread, and the caller keeps the window meanwhile.
unsafe impl Send for WindowHandles {}

impl WindowHandles {
    pub fn of(spec: &SurfaceSpec) -> Result<Self> {
        Ok(Self {
            display: spec.window.display_handle().map_err(surface_lost)?.as_raw(),
            window: spec.window.window_handle().map_err(surface_lost)?.as_raw(),
        })
    }
}

/// Identifies one of the surfaces of a [`WindowSystem`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SurfaceKey(pub u64);

/// The window system's side of a context of our own. It is a trait so that this module builds on
/// systems where glutin is not used.
pub(crate) trait WindowSystem {
    /// Returns the native handle of the context.
    fn native_context(&self) -> u64;
    /// Makes a surface for a window, which the caller keeps alive until it destroys the surface.
    fn create_surface(&mut self, handles: WindowHandles, is_srgb: bool) -> Result<SurfaceKey>;
    /// Sets when a surface shows its images.
    fn set_present_mode(&self, key: SurfaceKey, mode: PresentMode) -> Result<()>;

    /// Tells a surface the size of its window.
    fn resize_surface(&mut self, key: SurfaceKey, size: [u32; 2]);
    /// Makes a surface the default framebuffer, runs `draw`, and shows the result.
    fn present(&self, key: SurfaceKey, draw: &dyn Fn()) -> Result<()>;
    /// Destroys a surface, and keeps the context current.
    fn destroy_surface(&mut self, key: SurfaceKey);
}

/// A window's surface, with the texture that frames draw to in its place.
pub(crate) struct Surface {
    key: SurfaceKey,
    format: TextureFormat,
    /// The description, which also keeps the window alive.
    spec: SurfaceSpec,
    /// The texture, which is `None` until the surface is configured.
    pub texture: Option<Texture>,
}

impl Context {
    pub fn create_surface(
        &mut self,
        spec: &SurfaceSpec,
        handles: WindowHandles,
    ) -> Result<(Surface, TextureFormat)> {
        let Some(window_system) = &mut self.window_system else {
            bail!(
                Unsupported,
                "an adopted context has no swapchains; wrap the host's framebuffer instead"
            );
        };
        let format = spec.choose_format(&any_window_support())?;
        ensure!(
            spec.alpha_mode != AlphaMode::Straight,
            Unsupported,
            "OpenGL's windows cannot have straight alpha"
        );
        // ES decodes an sRGB texture when it copies that, so the window has to encode it again.
        let is_srgb = format.is_srgb() && self.gl.is_es;
        let surface = Surface {
            key: window_system.create_surface(handles, is_srgb)?,
            format,
            spec: spec.clone(),
            texture: None,
        };
        Ok((surface, format))
    }

    pub fn resize_surface(
        &mut self,
        surface: &mut Surface,
        size: [u32; 2],
        mode: PresentMode,
    ) -> Result<[u32; 2]> {
        if let Some(old) = surface.texture.take() {
            self.delete_image(old.image);
        }
        if let Some(window_system) = &mut self.window_system {
            window_system.resize_surface(surface.key, size);
            window_system.set_present_mode(surface.key, mode)?;
        }
        let [width, height] = size;
        let spec = TextureSpec {
            kind: TextureKind::D2,
            format: surface.format,
            size: [width, height, 1],
            layers: 1,
            levels: 1,
            samples: 1,
            usage: TextureUsage::RENDER_TARGET,
            label: "window image".into(),
        };
        surface.texture = Some(self.create_texture(&spec)?);
        Ok(size)
    }

    /// Shows the surface's texture. It returns false if the surface has to be configured first.
    pub fn present(&mut self, surface: &Surface) -> Result<bool> {
        self.reset_state();
        let Some(window_system) = &self.window_system else {
            return Ok(false);
        };
        let Some(texture) = &surface.texture else {
            return Ok(false);
        };
        window_system.present(surface.key, &|| {
            self.copy_to_window(texture);
            if surface.spec.alpha_mode == AlphaMode::Opaque {
                self.make_window_opaque();
            }
        })?;
        self.check_errors("show a frame")?;
        Ok(true)
    }

    fn copy_to_window(&self, texture: &Texture) {
        let gl = &self.gl;
        // A context that began with no surface draws to no buffer of the next, until it is told to.
        // SAFETY: baseline calls, except `glDrawBuffer`, which every desktop version has.
        unsafe {
            gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, None);
            if gl.is_es {
                gl.draw_buffers(&[glow::BACK]);
            } else {
                gl.draw_buffer(glow::BACK);
            }
        }
        let [width, height, _] = texture.spec.size;
        let source = PixelStorage::Image(ImageLayer::first(texture.image));
        let window = PixelStorage::Framebuffer(None);
        self.blit(&Blit::whole(source, window, [width, height]).flipped(true));
    }

    /// Sets every alpha of the window, which is bound for drawing, to 1.
    fn make_window_opaque(&self) {
        // SAFETY: baseline calls, and the colour has its four values.
        unsafe {
            self.gl.color_mask(false, false, false, true);
            self.gl.clear_buffer_f32_slice(glow::COLOR, 0, &[1.0; 4]);
        }
        self.allow_all_writes();
    }

    pub fn destroy_surface(&mut self, surface: &mut Surface) {
        if let Some(texture) = surface.texture.take() {
            self.delete_image(texture.image);
        }
        if let Some(window_system) = &mut self.window_system {
            window_system.destroy_surface(surface.key);
        }
    }
}
