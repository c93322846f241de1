//! EGL. Its device platform needs no display server.

use crate::open::unavailable;
use api::context::{NotCurrentContext, PossiblyCurrentContext};
use api::device::Device;
use api::display::Display;
pub(crate) use glutin::api::egl as api;
use glutin::context::RawContext;
use raw_window_handle::{RawDisplayHandle, RawWindowHandle};
use rhi_core::backend::Settings;
use rhi_core::{AdapterKind, Result, error};

/// A device, or with `None` whatever drives the display.
pub(crate) struct Adapter(Option<Device>);

pub(crate) fn adapters(settings: &Settings) -> Result<Vec<Adapter>> {
    if settings.display.is_some() {
        return Ok(vec![Adapter(None)]);
    }
    let devices = Device::query_devices()
        .map_err(|cause| error!(Unavailable, "EGL is missing, or lists no devices: {cause}"))?;
    Ok(devices.map(Some).map(Adapter).collect())
}

impl Adapter {
    pub fn describe(&self) -> (String, AdapterKind) {
        match &self.0 {
            Some(device) if device.extensions().contains("EGL_MESA_device_software") => {
                ("Mesa's software device".into(), AdapterKind::Software)
            }
            Some(device) => (
                device.name().unwrap_or("an EGL device").into(),
                AdapterKind::Unknown,
            ),
            None => ("the display's device".into(), AdapterKind::Unknown),
        }
    }

    /// # Safety
    /// The display has to outlive the connection.
    pub unsafe fn connect(self, display: Option<RawDisplayHandle>) -> Result<Connection> {
        // SAFETY: the caller's promise.
        let display = unsafe {
            match (&self.0, display) {
                (Some(device), _) => Display::with_device(device, None),
                (None, display) => {
                    Display::new(display.ok_or_else(|| unavailable("there is no display"))?)
                }
            }
        };
        Ok(Connection {
            display: display.map_err(unavailable)?,
        })
    }
}

pub(crate) struct Connection {
    pub display: Display,
}

impl Connection {
    /// The window that the context needs, if it needs one.
    pub fn window(&self) -> Option<RawWindowHandle> {
        None
    }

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

pub(crate) fn address(RawContext::Egl(context): RawContext) -> u64 {
    context as u64
}
