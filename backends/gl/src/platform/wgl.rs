//! WGL. A context needs a window there, so each has a hidden one.

use crate::open::{WindowSurfaceOf, unavailable, window_surface};
use api::context::{NotCurrentContext, PossiblyCurrentContext};
use api::display::Display;
pub(crate) use glutin::api::wgl as api;
use glutin::context::RawContext;
use glutin::prelude::*;
use raw_window_handle::{
    RawDisplayHandle, RawWindowHandle, Win32WindowHandle, WindowsDisplayHandle,
};
use rhi_core::backend::Settings;
use rhi_core::{AdapterKind, Result};
use std::num::NonZeroIsize;

#[link(name = "user32")]
unsafe extern "system" {
    fn CreateWindowExA(
        extended_style: u32,
        class: *const std::ffi::c_char,
        title: *const std::ffi::c_char,
        style: u32,
        x: i32,
        y: i32,
        width: i32,
        height: i32,
        parent: isize,
        menu: isize,
        instance: isize,
        parameter: isize,
    ) -> isize;
    fn DestroyWindow(window: isize) -> i32;
}

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleHandleA(name: *const std::ffi::c_char) -> isize;
}

/// WGL offers no choice of device.
pub(crate) struct Adapter;

pub(crate) fn adapters(_: &Settings) -> Result<Vec<Adapter>> {
    Ok(vec![Adapter])
}

struct HiddenWindow(Win32WindowHandle);

impl Drop for HiddenWindow {
    fn drop(&mut self) {
        // SAFETY: the window is ours, and this is the thread that made it.
        unsafe { DestroyWindow(self.0.hwnd.get()) };
    }
}

impl Adapter {
    pub fn describe(&self) -> (String, AdapterKind) {
        ("the display's device".into(), AdapterKind::Unknown)
    }

    /// # Safety
    /// None; it is `unsafe` as EGL's is.
    pub unsafe fn connect(self, _: Option<RawDisplayHandle>) -> Result<Connection> {
        // SAFETY: the strings end in NUL, the class is one of the system's, and the window outlives the display.
        unsafe {
            let instance = GetModuleHandleA(std::ptr::null());
            let window = CreateWindowExA(
                0,
                c"STATIC".as_ptr(),
                c"rhi".as_ptr(),
                0,
                0,
                0,
                1,
                1,
                0,
                0,
                instance,
                0,
            );
            let window = NonZeroIsize::new(window)
                .ok_or_else(|| unavailable(std::io::Error::last_os_error()))?;
            let mut window = HiddenWindow(Win32WindowHandle::new(window));
            window.0.hinstance = NonZeroIsize::new(instance);
            let display = Display::new(WindowsDisplayHandle::new().into(), Some(window.0.into()))
                .map_err(unavailable)?;
            Ok(Connection {
                surface: None,
                display,
                window,
            })
        }
    }
}

pub(crate) struct Connection {
    surface: Option<WindowSurfaceOf>,
    pub display: Display,
    window: HiddenWindow,
}

impl Connection {
    /// The window that the context needs.
    pub fn window(&self) -> Option<RawWindowHandle> {
        Some(self.window.0.into())
    }

    pub fn make_current(
        &mut self,
        context: NotCurrentContext,
        config: &api::config::Config,
    ) -> Result<PossiblyCurrentContext> {
        // SAFETY: the surface is dropped before the window.
        let surface =
            unsafe { window_surface(&self.display, config, self.window.0.into(), false) }?;
        context
            .make_current(self.surface.insert(surface))
            .map_err(unavailable)
    }

    /// Keeps the context current, without any of the user's windows.
    pub fn leave_surface(&self, context: &PossiblyCurrentContext) -> Result<()> {
        self.surface
            .iter()
            .try_for_each(|surface| context.make_current(surface))
            .map_err(unavailable)
    }
}

pub(crate) fn address(context: RawContext) -> u64 {
    let (RawContext::Wgl(context) | RawContext::Egl(context)) = context;
    context as u64
}
