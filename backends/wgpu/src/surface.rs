//! The surfaces of windows, and their images.

use crate::convert;
use crate::driver::Wgpu;
use rhi_core::backend::{NextImage, SurfaceSpec, Window, window_support};
use rhi_core::{
    AlphaMode, ColorSpace, PresentMode, Result, TextureFormat, WindowSupport, bail, ensure, error,
};
use std::sync::Arc;
use wgpu::{CompositeAlphaMode, CurrentSurfaceTexture, TextureUsages};

/// A window's surface.
pub(crate) struct Surface {
    /// The image that has been acquired and not yet presented. It comes first so that it is dropped before `raw`.
    image: Option<wgpu::SurfaceTexture>,
    raw: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    /// Whether the configuration still suited the window when an image was last asked for.
    is_optimal: bool,
}

impl Wgpu {
    /// Makes a surface that has no images until it is configured, and chooses their format.
    pub(crate) fn new_surface(&self, spec: &SurfaceSpec) -> Result<(Surface, TextureFormat)> {
        let raw = self.raw_surface(&spec.window)?;
        let Some(mut config) = raw.get_default_config(&self.adapter, 1, 1) else {
            bail!(Unsupported, "this device cannot show that window");
        };
        let offered = raw.get_capabilities(&self.adapter);

        let format = spec.choose_format(&describe(&offered))?;
        config.color_space = color_space(spec.color_space);
        config.desired_maximum_frame_latency = spec.frame_latency;
        config.format = convert::format(format);
        config.usage =
            TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
        ensure!(
            offered.usages.contains(config.usage),
            Unsupported,
            "the window's images cannot be copied"
        );

        config.alpha_mode = choose_alpha_mode(spec.alpha_mode, &offered.alpha_modes)?;

        let surface = Surface {
            image: None,
            raw,
            config,
            is_optimal: true,
        };
        Ok((surface, format))
    }

    /// Asks what a window can show.
    pub(crate) fn query_window(&self, window: &Arc<dyn Window>) -> Result<WindowSupport> {
        Ok(describe(
            &self.raw_surface(window)?.get_capabilities(&self.adapter),
        ))
    }

    fn raw_surface(&self, window: &Arc<dyn Window>) -> Result<wgpu::Surface<'static>> {
        let Some(instance) = &self.instance else {
            rhi_core::bail!(
                Unsupported,
                "the host's wgpu device has no swapchains; wrap the texture of the host's surface"
            )
        };
        let created = instance.create_surface(window.clone());
        created.map_err(|cause| error!(Unsupported, "wgpu cannot use the window: {cause}"))
    }
}

fn describe(offered: &wgpu::SurfaceCapabilities) -> WindowSupport {
    let is_offered = |format, space| {
        let spaces = offered.color_spaces(convert::format(format));
        color_space(space)
            .to_color_spaces()
            .is_some_and(|wanted| spaces.contains(wanted))
    };
    let never_waits = |mode: &wgpu::PresentMode| {
        matches!(
            mode,
            wgpu::PresentMode::Immediate | wgpu::PresentMode::Mailbox
        )
    };
    window_support(is_offered, offered.present_modes.iter().any(never_waits))
}

fn color_space(space: ColorSpace) -> wgpu::SurfaceColorSpace {
    match space {
        ColorSpace::ExtendedLinear => wgpu::SurfaceColorSpace::ExtendedSrgbLinear,
        ColorSpace::Hdr10 => wgpu::SurfaceColorSpace::Bt2100Pq,
        _ => wgpu::SurfaceColorSpace::Srgb,
    }
}

/// Picks the best of the window's modes of compositing that gives the wanted result.
fn choose_alpha_mode(
    wanted: AlphaMode,
    offered: &[CompositeAlphaMode],
) -> Result<CompositeAlphaMode> {
    let suitable: &[CompositeAlphaMode] = match wanted {
        AlphaMode::Premultiplied => &[
            CompositeAlphaMode::PreMultiplied,
            CompositeAlphaMode::Inherit,
        ],
        AlphaMode::Straight => &[CompositeAlphaMode::PostMultiplied],
        _ => &[CompositeAlphaMode::Opaque, CompositeAlphaMode::Inherit],
    };
    match suitable.iter().find(|mode| offered.contains(mode)) {
        Some(&mode) => Ok(mode),
        None => bail!(Unsupported, "the window lacks {wanted:?} alpha"),
    }
}

impl Surface {
    /// Gives the surface new images of this size, and returns that.
    pub fn configure(
        &mut self,
        driver: &Wgpu,
        [width, height]: [u32; 2],
        mode: PresentMode,
    ) -> [u32; 2] {
        self.config.present_mode = match mode {
            PresentMode::NoVSync => wgpu::PresentMode::AutoNoVsync,
            _ => wgpu::PresentMode::Fifo,
        };
        self.image = None;
        self.config.width = width;
        self.config.height = height;
        // wgpu refuses the empty size of a minimised window.
        if width > 0 && height > 0 {
            self.raw.configure(&driver.device, &self.config);
        }
        [width, height]
    }

    /// Returns the next image.
    pub fn acquire(&mut self) -> Result<NextImage<wgpu::Texture>> {
        // An image that was acquired and never presented is still ours, and is used again.
        if self.image.is_none() {
            match self.raw.get_current_texture() {
                CurrentSurfaceTexture::Success(image) => {
                    self.image = Some(image);
                    self.is_optimal = true;
                }
                CurrentSurfaceTexture::Suboptimal(image) => {
                    self.image = Some(image);
                    self.is_optimal = false;
                }
                CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => {
                    return Ok(NextImage::Hidden);
                }
                CurrentSurfaceTexture::Outdated => self.is_optimal = false,
                CurrentSurfaceTexture::Lost | CurrentSurfaceTexture::Validation => {
                    bail!(SurfaceLost, "the window is gone")
                }
            }
        }
        let texture = self.image.as_ref().map(|image| image.texture.clone());
        Ok(texture.map_or(NextImage::Outdated, NextImage::Ready))
    }

    /// Shows the acquired image. Returns false if the surface should be configured again.
    pub fn present(&mut self, driver: &Wgpu) -> bool {
        if let Some(image) = self.image.take() {
            driver.queue.present(image);
        }
        self.is_optimal
    }
}
