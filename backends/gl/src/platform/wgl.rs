//! Reaching the driver through WGL. A context needs a window there, so each has a hidden one.

use crate::open::unavailable;
use crate::window_system::{NativeSurface, window_surface};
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
use std::ptr::{null, null_mut};
use windows_sys::Win32::System::LibraryLoader::GetModuleHandleA;
use windows_sys::Win32::UI::WindowsAndMessaging::{CreateWindowExA, DestroyWindow};
use windows_sys::core::s;

/// The one adapter, since WGL offers no choice of device.
pub(crate) struct Adapter;

pub(crate) fn adapters(_: &Settings) -> Result<Vec<Adapter>> {
    Ok(vec![Adapter])
}

/// A window that is never shown, and is destroyed when dropped.
struct HiddenWindow(Win32WindowHandle);

impl Drop for HiddenWindow {
    fn drop(&mut self) {
        // SAFETY: the window is ours, and this is the thread that made it.
        unsafe { DestroyWindow(self.0.hwnd.get() as _) };
    }
}

impl Adapter {
    /// Returns the name and the kind, as far as they are known without a context.
    pub fn describe(&self) -> (String, AdapterKind) {
        ("the display's device".into(), AdapterKind::Unknown)
    }

    /// Makes the hidden window, and loads WGL for it.
    ///
    /// # Safety
    /// It asks nothing of the caller, and is `unsafe` only to match EGL's.
    pub unsafe fn connect(self, _: Option<RawDisplayHandle>) -> Result<Connection> {
        // SAFETY: the strings end in NUL, the class is one of the system's, and the window
        // outlives the display.
        unsafe {
            let instance = GetModuleHandleA(null());
            let window = CreateWindowExA(
                0,
                s!("STATIC"),
                s!("rhi"),
                0,
                0,
                0,
                1,
                1,
                null_mut(),
                null_mut(),
                instance,
                null(),
            );
            let window = NonZeroIsize::new(window as isize)
                .ok_or_else(|| unavailable(std::io::Error::last_os_error()))?;
            let mut window = HiddenWindow(Win32WindowHandle::new(window));
            window.0.hinstance = NonZeroIsize::new(instance as isize);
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

/// An open connection to the driver. Fields drop in order, so the window goes last.
pub(crate) struct Connection {
    surface: Option<NativeSurface>,
    pub display: Display,
    window: HiddenWindow,
}

impl Connection {
    /// Returns the window that a context needs in order to be current.
    pub fn window(&self) -> Option<RawWindowHandle> {
        Some(self.window.0.into())
    }

    /// Makes a new context current, on the hidden window.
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
        if let Some(surface) = &self.surface {
            context.make_current(surface).map_err(unavailable)?;
        }
        Ok(())
    }
}

/// Returns the native handle of a context as a number.
pub(crate) fn address(context: RawContext) -> u64 {
    let (RawContext::Wgl(context) | RawContext::Egl(context)) = context;
    context as u64
}

/// A context of the host's, by that number.
pub(crate) struct HostContext(pub u64);

impl glutin::context::AsRawContext for HostContext {
    fn raw_context(&self) -> RawContext {
        RawContext::Wgl(self.0 as _)
    }
}
