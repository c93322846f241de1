//! Opening a device in a browser.

use super::canvas::AnyCanvas;
use super::webgl::WebGl;
use crate::open::{describe, new_driver, start};
use js_sys::Reflect;
use rhi_core::backend::Settings;
use rhi_core::{Result, Rhi, ensure, error};
use std::fmt;

/// One of a browser's graphics APIs. Each is one adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BrowserApi {
    /// WebGPU.
    WebGpu,
    /// WebGL 2.
    WebGl,
}

impl fmt::Display for BrowserApi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::WebGpu => "WebGPU",
            Self::WebGl => "WebGL 2",
        })
    }
}

impl BrowserApi {
    /// In the order of preference, which is that of their adapters.
    pub const ALL: [Self; 2] = [Self::WebGpu, Self::WebGl];

    /// Opens a device.
    pub async fn open(self, settings: &Settings) -> Result<Rhi> {
        let mut desc = wgpu::InstanceDescriptor::new_without_display_handle();
        desc.flags = wgpu::InstanceFlags::empty();
        desc.backends = match self {
            Self::WebGpu => wgpu::Backends::BROWSER_WEBGPU,
            Self::WebGl => wgpu::Backends::GL,
        };
        // `WebGl` has fences of its own. With these wgpu maps a buffer at once, if need be after the GPU's work.
        desc.backend_options.gl.fence_behavior = wgpu::GlFenceBehavior::AutoFinish;
        ensure!(
            self == Self::WebGl || wgpu::util::is_browser_webgpu_supported().await,
            Unavailable,
            "this browser has none for this page"
        );
        let instance = wgpu::Instance::new(desc);

        let mut webgl = None;
        if self == Self::WebGl {
            let canvas = match &settings.window {
                Some(window) => AnyCanvas::of(&**window)?,
                None => AnyCanvas::hidden()?,
            };
            webgl = Some(WebGl::new(&instance, canvas)?);
        }
        let wishes = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            compatible_surface: webgl.as_ref().map(|webgl| &*webgl.surface),
            ..Default::default()
        };
        let adapter = instance
            .request_adapter(&wishes)
            .await
            .map_err(|cause| error!(Unavailable, "{cause}"))?;

        let mut info = describe(self as usize, adapter.get_info());
        info.driver = format!("wgpu on {self}");
        if let Some(webgl) = &webgl {
            webgl.complete(&mut info);
        }
        let mut driver = new_driver(instance, adapter, &info, settings).await?;
        if info.name.is_empty() {
            info.name = family_of(&driver.device).unwrap_or_else(|| self.to_string());
        }

        driver.browser.webgl = webgl;
        start(driver, info, settings)
    }
}

/// Browsers keep a GPU's name to themselves, and give its vendor and architecture, of which wgpu says nothing.
fn family_of(device: &wgpu::Device) -> Option<String> {
    let info = Reflect::get(device.as_webgpu()?, &"adapterInfo".into()).ok()?;
    let field = |name: &str| Reflect::get(&info, &name.into()).ok()?.as_string();
    let family = format!("{} {}", field("vendor")?, field("architecture")?);
    Some(family.trim().to_string()).filter(|family| !family.is_empty())
}
