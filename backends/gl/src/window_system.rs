//! The glutin objects behind a context of our own, and its window surfaces.

use crate::platform::{self, Connection, api};
use crate::surface::{SurfaceKey, WindowHandles, WindowSystem, surface_lost};
use glutin::context::AsRawContext;
use glutin::error::ErrorKind;
use glutin::prelude::{GlConfig, GlDisplay, GlSurface, PossiblyCurrentGlContext};
use glutin::surface::{SurfaceAttributesBuilder, SwapInterval, WindowSurface};
use raw_window_handle::{RawDisplayHandle, RawWindowHandle};
use rhi_core::backend::Settings;
use rhi_core::{PresentMode, Result, ensure, error};
use std::cell::Cell;
use std::collections::HashMap;
use std::num::NonZeroU32;

pub(crate) type NativeSurface = api::surface::Surface<WindowSurface>;

/// The surface of a window. EGL allows a window only one, so its swapchains share that.
struct SharedSurface {
    native: NativeSurface,
    window: RawWindowHandle,
    is_srgb: bool,
    swapchains: u32,
}

/// Owns a context and its surfaces. Fields drop in order, each before what it was made from.
pub(crate) struct Glutin {
    surfaces: HashMap<SurfaceKey, SharedSurface>,
    surfaces_created: u64,
    /// The surface that is current. glutin cannot tell that on WGL.
    current_surface: Cell<Option<SurfaceKey>>,
    context: api::context::PossiblyCurrentContext,
    config: api::config::Config,
    connection: Connection,
    display_handle: Option<RawDisplayHandle>,
    /// Keeps the display alive.
    _settings: Settings,
}

/// Makes a surface for a window.
///
/// # Safety
/// The window has to outlive the surface.
pub(crate) unsafe fn window_surface(
    display: &api::display::Display,
    config: &api::config::Config,
    window: RawWindowHandle,
    is_srgb: bool,
) -> Result<NativeSurface> {
    let attributes = SurfaceAttributesBuilder::<WindowSurface>::new()
        .with_srgb(is_srgb.then_some(true))
        .build(window, NonZeroU32::MIN, NonZeroU32::MIN);
    // SAFETY: the caller keeps the window alive.
    let surface = unsafe { display.create_window_surface(config, &attributes) };
    surface.map_err(|cause| match cause.error_kind() {
        // This is how EGL says that the window has a surface already.
        ErrorKind::OutOfMemory => error!(
            SurfaceLost,
            "OpenGL cannot draw to the window: another device has a swapchain for it, or memory \
             has run out; drop that swapchain first"
        ),
        _ => surface_lost(cause),
    })
}

impl Glutin {
    pub fn new(
        context: api::context::PossiblyCurrentContext,
        config: api::config::Config,
        connection: Connection,
        display_handle: Option<RawDisplayHandle>,
        settings: &Settings,
    ) -> Self {
        Self {
            surfaces: HashMap::new(),
            surfaces_created: 0,
            current_surface: Cell::new(None),
            context,
            config,
            connection,
            display_handle,
            _settings: settings.clone(),
        }
    }

    /// Keeps the context current, without any of the user's windows.
    fn leave_surface(&self) -> Result<()> {
        self.current_surface.set(None);
        self.connection.leave_surface(&self.context)
    }

    /// Counts one more swapchain for a window's surface, which is made if it has none.
    fn share_surface(&mut self, window: RawWindowHandle, is_srgb: bool) -> Result<SurfaceKey> {
        for (&key, surface) in &mut self.surfaces {
            if surface.window == window {
                ensure!(
                    surface.is_srgb == is_srgb,
                    Unsupported,
                    "on OpenGL ES the swapchains of one window are all sRGB or none is; drop the other one first"
                );
                surface.swapchains += 1;
                return Ok(key);
            }
        }
        let display = &self.connection.display;
        // SAFETY: each of the backend's `Surface`s keeps the window until it lets go of this.
        let native = unsafe { window_surface(display, &self.config, window, is_srgb) }?;
        self.surfaces_created += 1;
        let key = SurfaceKey(self.surfaces_created);
        let surface = SharedSurface {
            native,
            window,
            is_srgb,
            swapchains: 1,
        };
        self.surfaces.insert(key, surface);
        Ok(key)
    }
}

impl WindowSystem for Glutin {
    fn native_context(&self) -> u64 {
        platform::address(self.context.raw_context())
    }

    fn create_surface(&mut self, handles: WindowHandles, is_srgb: bool) -> Result<SurfaceKey> {
        // WGL, where the connection has a window of its own, knows only one display.
        ensure!(
            self.connection.window().is_some() || self.display_handle == Some(handles.display),
            InvalidInput,
            "an OpenGL context belongs to one display; open the device with this window's, through `Options::display`"
        );
        ensure!(
            !is_srgb || self.config.srgb_capable(),
            Unsupported,
            "this driver has no sRGB windows for OpenGL ES"
        );
        let key = self.share_surface(handles.window, is_srgb)?;
        // This finds out at once whether the surface can be drawn to.
        self.set_present_mode(key, PresentMode::VSync)
            .inspect_err(|_| self.destroy_surface(key))?;
        Ok(key)
    }

    fn set_present_mode(&self, key: SurfaceKey, mode: PresentMode) -> Result<()> {
        let interval = if mode == PresentMode::VSync {
            SwapInterval::Wait(NonZeroU32::MIN)
        } else {
            SwapInterval::DontWait
        };
        let surface = &self.surfaces[&key].native;
        self.context.make_current(surface).map_err(surface_lost)?;
        // A system that refuses the interval waits for the display, which will do.
        _ = surface.set_swap_interval(&self.context, interval);
        self.leave_surface()
    }

    fn resize_surface(&mut self, key: SurfaceKey, size: [u32; 2]) {
        let [width, height] = size.map(|side| NonZeroU32::new(side).unwrap_or(NonZeroU32::MIN));
        // While a surface is current, Mesa may hold on to a buffer of the old size.
        _ = self.leave_surface();
        self.surfaces[&key]
            .native
            .resize(&self.context, width, height);
    }

    fn present(&self, key: SurfaceKey, draw: &dyn Fn()) -> Result<()> {
        let surface = &self.surfaces[&key].native;
        // If making it current fails, no surface is known to be.
        if self.current_surface.take() != Some(key) {
            self.context.make_current(surface).map_err(surface_lost)?;
        }
        self.current_surface.set(Some(key));
        draw();
        surface.swap_buffers(&self.context).map_err(surface_lost)
    }

    fn destroy_surface(&mut self, key: SurfaceKey) {
        _ = self.leave_surface();
        if let Some(surface) = self.surfaces.get_mut(&key) {
            surface.swapchains -= 1;
            if surface.swapchains == 0 {
                self.surfaces.remove(&key);
            }
        }
    }
}

impl Drop for Glutin {
    fn drop(&mut self) {
        // A context that is still current is never destroyed.
        _ = self.context.make_not_current_in_place();
    }
}
