//! The OpenGL context of a host, as each system makes one.

use crate::harness::Gpu;
#[cfg(not(windows))]
use glutin::api::egl as system;
#[cfg(windows)]
use glutin::api::wgl as system;
use glutin::config::{Api, ConfigTemplateBuilder};
use glutin::context::ContextAttributesBuilder;
use glutin::prelude::*;
use system::{context::PossiblyCurrentContext, display::Display};

/// A context that is current on the thread that made it.
pub struct HostContext {
    pub context: PossiblyCurrentContext,
    pub display: Display,
    #[cfg(windows)]
    surface: system::surface::Surface<glutin::surface::WindowSurface>,
    #[cfg(windows)]
    _window: std::sync::Arc<crate::windows::desktop::Window>,
}

impl HostContext {
    pub fn make_current(&self) {
        #[cfg(not(windows))]
        self.context.make_current_surfaceless().unwrap();
        #[cfg(windows)]
        self.context.make_current(&self.surface).unwrap();
    }

    #[cfg(not(windows))]
    pub fn new(gpu: &Gpu, api: Api, attributes: ContextAttributesBuilder) -> Self {
        let template = ConfigTemplateBuilder::new()
            .with_surface_type(glutin::config::ConfigSurfaceTypes::empty())
            .with_api(api);
        // SAFETY: no window or native display is involved.
        unsafe {
            let display = match system::device::Device::query_devices() {
                Ok(mut devices) => {
                    Display::with_device(&devices.nth(gpu.adapter().index).unwrap(), None)
                }
                // This stands for the default display, which is all that ANGLE has.
                Err(_) => Display::new(rhi::raw_window_handle::AndroidDisplayHandle::new().into()),
            };
            let display = display.unwrap();
            let config = display
                .find_configs(template.build())
                .unwrap()
                .next()
                .unwrap();
            let context = display
                .create_context(&config, &attributes.build(None))
                .unwrap();
            Self {
                context: context.make_current_surfaceless().unwrap(),
                display,
            }
        }
    }

    #[cfg(windows)]
    pub fn new(_: &Gpu, api: Api, attributes: ContextAttributesBuilder) -> Self {
        use glutin::surface::{SurfaceAttributesBuilder, WindowSurface};
        use rhi::raw_window_handle::{HasWindowHandle, WindowsDisplayHandle};
        use std::num::NonZeroU32;

        let window = crate::windows::desktop::Desktop::take().window([1, 1]);
        // SAFETY: the window is dropped last.
        unsafe {
            let handle = window.window_handle().unwrap().as_raw();
            let display = Display::new(WindowsDisplayHandle::new().into(), Some(handle)).unwrap();
            let template = ConfigTemplateBuilder::new()
                .with_api(api)
                .compatible_with_native_window(handle);
            let config = display
                .find_configs(template.build())
                .unwrap()
                .next()
                .unwrap();
            let context = display
                .create_context(&config, &attributes.build(Some(handle)))
                .unwrap();
            let size = NonZeroU32::MIN;
            let surface_attributes =
                SurfaceAttributesBuilder::<WindowSurface>::new().build(handle, size, size);
            let surface = display
                .create_window_surface(&config, &surface_attributes)
                .unwrap();
            Self {
                context: context.make_current(&surface).unwrap(),
                display,
                surface,
                _window: window,
            }
        }
    }
}
