//! Swapchains on canvases.
//!
//! WebGPU takes a canvas's own image away when the program next awaits anything, and on WebGL 2 it cannot be copied. So
//! frames draw to an ordinary texture, and presenting draws that to the canvas.

use super::canvas::AnyCanvas;
use crate::convert;
use crate::driver::Wgpu;
use crate::shader::{built_in, built_in_pipeline_desc};
use rhi_core::backend::{NextImage, SurfaceSpec, Window, window_support};
use rhi_core::{
    AlphaMode, ColorSpace, PresentMode, Result, TextureFormat, WindowSupport, bail, ensure,
};
use std::sync::Arc;
use wgpu::TextureUsages;

/// The formats that every canvas can show.
const FORMATS: [TextureFormat; 2] = [TextureFormat::Rgba8Unorm, TextureFormat::Rgba8Srgb];

/// It follows three constants that say what the image holds.
const SHADERS: &str = "
@group(0) @binding(0) var image: texture_2d<f32>;

@vertex fn cover_canvas(@builtin(vertex_index) vertex: u32) -> @builtin(position) vec4f {
    return vec4f(f32(vertex & 1) * 4 - 1, f32(vertex >> 1) * 4 - 1, 0, 1);
}

@fragment fn show(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let texel = textureLoad(image, vec2i(position.xy), 0);
    let encoded = select(1.055 * pow(texel.rgb, vec3f(1 / 2.4)) - 0.055, texel.rgb * 12.92, texel.rgb <= vec3f(0.0031308));
    let color = select(texel.rgb, encoded, IS_SRGB);
    return vec4f(color * select(1.0, texel.a, IS_STRAIGHT), select(texel.a, 1.0, IS_OPAQUE));
}";

/// A canvas, with the image that frames draw to.
pub(crate) struct Surface {
    canvas: AnyCanvas,
    raw: Arc<wgpu::Surface<'static>>,
    config: wgpu::SurfaceConfiguration,
    format: TextureFormat,
    pipeline: wgpu::RenderPipeline,
    image: Option<Image>,
    /// What the canvas covered when the image was made.
    size_on_page: Option<[u32; 2]>,
}

struct Image {
    view: wgpu::TextureView,
    group: wgpu::BindGroup,
    /// Holding this tells [`free_at_once`](super::Browser::free_at_once) that the texture is still wanted.
    texture: Arc<wgpu::Texture>,
}

impl Wgpu {
    pub(crate) fn new_surface(&self, spec: &SurfaceSpec) -> Result<(Surface, TextureFormat)> {
        let format = spec.choose_format(&self.query_window(&spec.window)?)?;
        let canvas = AnyCanvas::of(&*spec.window)?;
        let raw = match (&self.browser.webgl, &self.instance) {
            (Some(webgl), _) => webgl.surface.clone(),
            (None, Some(instance)) => Arc::new(canvas.new_surface(instance)?),
            (None, None) => unreachable!("a browser's device is never the host's"),
        };
        let Some(mut config) = raw.get_default_config(&self.adapter, 1, 1) else {
            bail!(Unsupported, "this device cannot show that canvas");
        };
        if self.browser.is_webgl() {
            config.format = wgpu::TextureFormat::Rgba8Unorm;
        } else if spec.alpha_mode != AlphaMode::Opaque {
            config.alpha_mode = wgpu::CompositeAlphaMode::PreMultiplied;
        }
        let pipeline = self.checked(rhi_core::ErrorKind::Shader, || {
            self.new_presenter(format, spec.alpha_mode, config.format)
        })?;
        let surface = Surface {
            canvas,
            raw,
            config,
            format,
            pipeline,
            image: None,
            size_on_page: None,
        };
        Ok((surface, format))
    }

    pub(crate) fn query_window(&self, window: &Arc<dyn Window>) -> Result<WindowSupport> {
        let canvas = AnyCanvas::of(&**window)?;
        ensure!(
            self.browser
                .webgl
                .as_ref()
                .is_none_or(|webgl| webgl.canvas == canvas),
            WrongDevice,
            "a device on WebGL 2 belongs to one canvas; open one for this canvas, with `Options::window`"
        );
        let is_offered = |format, space| space == ColorSpace::Srgb && FORMATS.contains(&format);
        Ok(window_support(is_offered, false))
    }

    fn new_presenter(
        &self,
        format: TextureFormat,
        alpha: AlphaMode,
        target: wgpu::TextureFormat,
    ) -> wgpu::RenderPipeline {
        let is_srgb = format == TextureFormat::Rgba8Srgb;
        let is_straight = alpha == AlphaMode::Straight;
        let is_opaque = alpha == AlphaMode::Opaque;
        let text = format!(
            "const IS_SRGB = {is_srgb}; const IS_STRAIGHT = {is_straight}; const IS_OPAQUE = {is_opaque};{SHADERS}"
        );
        let module = built_in(&self.device, &text);
        self.device.create_render_pipeline(&built_in_pipeline_desc(
            &module,
            "show",
            &[Some(target.into())],
        ))
    }
}

impl Surface {
    /// Makes an image of the size that the canvas has on its page, or else of this one, and returns its size.
    pub fn configure(
        &mut self,
        driver: &Wgpu,
        requested: [u32; 2],
        _mode: PresentMode,
    ) -> [u32; 2] {
        let device = &driver.device;
        let most = device.limits().max_texture_dimension_2d;
        let [width, height] = self
            .canvas
            .size_on_page()
            .unwrap_or(requested)
            .map(|length| length.min(most));
        self.free_image(&driver.browser);
        if width == 0 || height == 0 {
            return [0, 0];
        }
        self.config.width = width;
        self.config.height = height;
        self.canvas
            .resize(|| self.raw.configure(device, &self.config));
        self.size_on_page = self.canvas.size_on_page();

        let texture = Arc::new(device.create_texture(&wgpu::TextureDescriptor {
            label: Some("window image"),
            size: wgpu::Extent3d {
                width,
                height,
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: convert::format(self.format),
            usage: TextureUsages::RENDER_ATTACHMENT
                | TextureUsages::TEXTURE_BINDING
                | TextureUsages::COPY_SRC
                | TextureUsages::COPY_DST,
            view_formats: &[],
            texture_binding_view_dimension: None,
        }));
        let mut claims = driver.browser.surface_images.lock();
        claims.retain(|claim| claim.strong_count() > 0);
        claims.push(Arc::downgrade(&texture));
        let view = texture.create_view(&Default::default());
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: wgpu::BindingResource::TextureView(&view),
            }],
        });
        self.image = Some(Image {
            view,
            group,
            texture,
        });
        [width, height]
    }

    /// Frees the image, which no later work names.
    pub(super) fn free_image(&mut self, browser: &super::Browser) {
        if let Some(image) = self.image.take()
            && !browser.is_webgl()
        {
            image.texture.destroy();
        }
    }

    pub fn acquire(&mut self) -> Result<NextImage<wgpu::Texture>> {
        let is_unchanged = self.canvas.size_on_page() == self.size_on_page
            && self.canvas.pixel_size() == [self.config.width, self.config.height];
        Ok(match &self.image {
            Some(image) if is_unchanged => NextImage::Ready(image.view.texture().clone()),
            _ => NextImage::Outdated,
        })
    }

    /// Draws the image to the canvas, and leaves it as zeros. Returns false if the surface should be configured again.
    pub fn present(&mut self, driver: &Wgpu) -> bool {
        use wgpu::CurrentSurfaceTexture::{Suboptimal, Success};
        let (Some(image), Success(target) | Suboptimal(target)) =
            (&self.image, self.raw.get_current_texture())
        else {
            return false;
        };
        let mut encoder = driver.device.create_command_encoder(&Default::default());
        let mut pass = begin_clearing(
            &mut encoder,
            &target.texture.create_view(&Default::default()),
        );
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &image.group, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);
        drop(begin_clearing(&mut encoder, &image.view));
        driver.queue.submit([encoder.finish()]);
        driver.queue.present(target);
        true
    }
}

fn begin_clearing<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    view: &wgpu::TextureView,
) -> wgpu::RenderPass<'a> {
    let attachment = wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: Default::default(),
    };
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(attachment)],
        ..Default::default()
    })
}
