//! Windows.

use crate::convert;
use crate::driver::Wgpu;
use rhi_core::backend::SurfaceSpec;
use rhi_core::{AlphaMode, PresentMode, Result, TextureFormat, bail, ensure, error};
use wgpu::{CompositeAlphaMode as Alpha, CurrentSurfaceTexture as Current, TextureUsages};

pub(crate) struct Surface {
    /// Dropped before the surface that it is from.
    image: Option<wgpu::SurfaceTexture>,
    raw: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    is_optimal: bool,
}

impl Wgpu {
    pub(crate) fn new_surface(&self, spec: &SurfaceSpec) -> Result<(Surface, TextureFormat)> {
        let raw = self.instance.create_surface(spec.window.clone());
        let raw =
            raw.map_err(|cause| error!(Unsupported, "wgpu cannot use the window: {cause}"))?;
        let config = raw.get_default_config(&self.adapter, 1, 1);
        let mut config =
            config.ok_or_else(|| error!(Unsupported, "this device cannot show that window"))?;
        let offered = raw.get_capabilities(&self.adapter);
        let format =
            spec.choose_format(|format| offered.formats.contains(&convert::format(format)))?;
        config.format = convert::format(format);
        config.usage =
            TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
        ensure!(
            offered.usages.contains(config.usage),
            Unsupported,
            "the window's images cannot be copied"
        );
        config.present_mode = match spec.present_mode {
            PresentMode::NoVSync => wgpu::PresentMode::AutoNoVsync,
            _ => wgpu::PresentMode::Fifo,
        };
        let suitable: &[Alpha] = match spec.alpha_mode {
            AlphaMode::Premultiplied => &[Alpha::PreMultiplied, Alpha::Inherit],
            AlphaMode::Straight => &[Alpha::PostMultiplied],
            _ => &[Alpha::Opaque, Alpha::Inherit],
        };
        let alpha_mode = suitable
            .iter()
            .find(|mode| offered.alpha_modes.contains(mode));
        config.alpha_mode = *alpha_mode
            .ok_or_else(|| error!(Unsupported, "the window lacks {:?} alpha", spec.alpha_mode))?;
        Ok((
            Surface {
                image: None,
                raw,
                config,
                is_optimal: true,
            },
            format,
        ))
    }
}

impl Surface {
    pub fn configure(&mut self, device: &wgpu::Device, size: [u32; 2]) {
        self.image = None;
        [self.config.width, self.config.height] = size;
        if !size.contains(&0) {
            self.raw.configure(device, &self.config);
        }
    }

    pub fn acquire(&mut self) -> Result<Option<wgpu::Texture>> {
        // An image that was acquired and never shown is still ours.
        if self.image.is_none() {
            (self.image, self.is_optimal) = match self.raw.get_current_texture() {
                Current::Success(image) => (Some(image), true),
                Current::Suboptimal(image) => (Some(image), false),
                Current::Timeout | Current::Occluded | Current::Outdated => (None, false),
                Current::Lost | Current::Validation => bail!(SurfaceLost, "the window is gone"),
            };
        }
        Ok(self.image.as_ref().map(|image| image.texture.clone()))
    }

    pub fn present(&mut self, queue: &wgpu::Queue) -> bool {
        self.image
            .take()
            .into_iter()
            .for_each(|image| queue.present(image));
        self.is_optimal
    }
}
