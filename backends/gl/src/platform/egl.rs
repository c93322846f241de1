//! Reaching the driver through EGL, whose device platform needs no display server.

use crate::open::unavailable;
use api::context::{NotCurrentContext, PossiblyCurrentContext};
use api::device::Device;
use api::display::Display;
pub(crate) use glutin::api::egl as api;
use glutin::context::RawContext;
use glutin::error::ErrorKind;
use raw_window_handle::{AndroidDisplayHandle, RawDisplayHandle, RawWindowHandle};
use rhi_core::backend::Settings;
use rhi_core::{AdapterKind, Result};

/// Something on which a context can be made.
pub(crate) enum Adapter {
    /// A device that is used with no display.
    Device(Device),
    /// Whatever drives the display in the settings.
    BehindDisplay,
    /// EGL's default display, which is all that Android and ANGLE offer.
    Default,
}

pub(crate) fn adapters(settings: &Settings) -> Result<Vec<Adapter>> {
    if settings.display.is_some() {
        return Ok(vec![Adapter::BehindDisplay]);
    }
    match Device::query_devices() {
        Ok(devices) => Ok(devices.map(Adapter::Device).collect()),
        Err(cause) if cause.error_kind() == ErrorKind::NotFound => {
            Err(unavailable("EGL is missing"))
        }
        Err(_) => Ok(vec![Adapter::Default]),
    }
}

impl Adapter {
    /// Returns the name and the kind, as far as they are known without a context.
    pub fn describe(&self) -> (String, AdapterKind) {
        match self {
            Self::Device(device) if device.extensions().contains("EGL_MESA_device_software") => {
                ("Mesa's software device".into(), AdapterKind::Software)
            }
            Self::Device(device) => (
                device.name().unwrap_or("an EGL device").into(),
                AdapterKind::Unknown,
            ),
            Self::Default => ("EGL's default device".into(), AdapterKind::Unknown),
            Self::BehindDisplay => ("the display's device".into(), AdapterKind::Unknown),
        }
    }

    /// Opens the EGL display of this adapter.
    ///
    /// # Safety
    /// The display behind `handle` has to outlive the connection.
    pub unsafe fn connect(self, handle: Option<RawDisplayHandle>) -> Result<Connection> {
        let display = match self {
            // SAFETY: no native display is passed, so there is none to outlive.
            Self::Device(device) => unsafe { Display::with_device(&device, None) },
            // SAFETY: this handle holds no pointer. On any system, glutin takes it for the default display.
            Self::Default => unsafe { Display::new(AndroidDisplayHandle::new().into()) },
            Self::BehindDisplay => {
                let handle = handle.ok_or_else(|| unavailable("there is no display"))?;
                // SAFETY: the caller keeps the display alive.
                unsafe { Display::new(handle) }
            }
        };
        Ok(Connection {
            display: display.map_err(unavailable)?,
        })
    }
}

/// An open connection to the driver.
pub(crate) struct Connection {
    pub display: Display,
}

impl Connection {
    /// Returns the window that a context needs in order to be current. EGL needs none.
    pub fn window(&self) -> Option<RawWindowHandle> {
        None
    }

    /// Makes a new context current, without any of the user's windows.
    pub fn make_current(
        &mut self,
        context: NotCurrentContext,
        _: &api::config::Config,
    ) -> Result<PossiblyCurrentContext> {
        context.make_current_surfaceless().map_err(unavailable)
    }

    /// Keeps the context current, without any of the user's windows.
    pub fn leave_surface(&self, context: &PossiblyCurrentContext) -> Result<()> {
        context.make_current_surfaceless().map_err(unavailable)
    }
}

/// Returns the native handle of a context as a number.
pub(crate) fn address(RawContext::Egl(context): RawContext) -> u64 {
    context as u64
}

/// A context of the host's, by that number.
pub(crate) struct HostContext(pub u64);

impl glutin::context::AsRawContext for HostContext {
    fn raw_context(&self) -> RawContext {
        RawContext::Egl(self.0 as _)
    }
}
