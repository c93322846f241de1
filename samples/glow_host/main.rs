//! A plain OpenGL app that owns its context and window, and lets rhi draw a triangle between its own stripes.

#[path = "../triangle/draw.rs"]
mod draw;

use draw::Triangle;
use glow::HasContext;
use glutin::context::{ContextAttributesBuilder, GlProfile, PossiblyCurrentContext};
use glutin::display::{Display, DisplayApiPreference};
use glutin::prelude::*;
use glutin::surface::{Surface, SurfaceAttributesBuilder, WindowSurface};
use rhi::native::{NativeTexture, Origin, adopt_gl};
use rhi::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use rhi::{RenderTarget, Rhi, TextureDesc, TextureFormat, TextureUsage};
use rhi_samples::Outcome;
use rhi_samples::window::{self, App};
use std::num::NonZeroU32;
use std::sync::Arc;
use winit::window::Window;

const FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;

/// Fields drop in order, so rhi goes while the context is still current.
struct Host {
    guest: Guest,
    gl: glow::Context,
    surface: Surface<WindowSurface>,
    context: PossiblyCurrentContext,
    _window: Arc<Window>,
}

/// All that concerns rhi.
struct Guest {
    rhi: Rhi,
    triangle: Triangle,
    target: Option<([u32; 2], RenderTarget)>,
}

fn main() -> std::process::ExitCode {
    window::run("rhi: inside a glow app", &clap::Parser::parse(), Host::new)
}

impl Guest {
    fn draw(&mut self, size: [u32; 2]) -> rhi::Result<()> {
        let target = match self.target.take() {
            Some((known, target)) if known == size => target,
            _ => {
                let desc = TextureDesc::new_2d(FORMAT, size[0], size[1])
                    .usage(TextureUsage::RENDER_TARGET);
                let framebuffer = NativeTexture::gl_framebuffer(0, Origin::BottomLeft);
                // SAFETY: the window's framebuffer has this size and format, and outlives `self`.
                RenderTarget::new().color(&unsafe { self.rhi.wrap_texture(desc, framebuffer) }?)
            }
        };
        let mut frame = self.rhi.begin_frame()?;
        self.triangle.draw(&mut frame.render_pass(&target)?)?;
        self.target = Some((size, target));
        frame.submit().map(drop)
    }
}

impl Host {
    fn new(window: Arc<Window>) -> Outcome<Self> {
        let handle = window.window_handle()?.as_raw();
        #[cfg(windows)]
        let api = DisplayApiPreference::Wgl(Some(handle));
        #[cfg(not(windows))]
        let api = DisplayApiPreference::Egl;
        // SAFETY: the window outlives all that is made here, and the context stays current on this thread.
        unsafe {
            let display = Display::new(window.display_handle()?.as_raw(), api)?;
            let configs = display.find_configs(Default::default())?;
            let config = configs
                .min_by_key(|config| config.num_samples())
                .ok_or("OpenGL has no configuration")?;
            let attributes = SurfaceAttributesBuilder::<WindowSurface>::new().build(
                handle,
                NonZeroU32::MIN,
                NonZeroU32::MIN,
            );
            let surface = display.create_window_surface(&config, &attributes)?;
            let attributes = ContextAttributesBuilder::new()
                .with_profile(GlProfile::Core)
                .build(Some(handle));
            let context = display
                .create_context(&config, &attributes)?
                .make_current(&surface)?;
            let gl =
                glow::Context::from_loader_function_cstr(|name| display.get_proc_address(name));
            // The host sets this once: rhi is not bothered by it, and leaves it on.
            gl.enable(glow::SCISSOR_TEST);

            let rhi = adopt_gl(|name| display.get_proc_address(name), rhi::Options::new())?;
            let guest = Guest {
                triangle: Triangle::new(&rhi, FORMAT)?,
                rhi,
                target: None,
            };
            Ok(Self {
                guest,
                gl,
                surface,
                context,
                _window: window,
            })
        }
    }

    /// Fills rows, counted from the bottom.
    fn stripe(&self, width: u32, rows: std::ops::Range<u32>, [red, green, blue]: [f32; 3]) {
        // SAFETY: the context is current.
        unsafe {
            self.gl
                .scissor(0, rows.start as i32, width as i32, rows.len() as i32);
            self.gl.clear_color(red, green, blue, 1.0);
            self.gl.clear(glow::COLOR_BUFFER_BIT);
        }
    }
}

impl App for Host {
    fn draw(&mut self, [width, height]: [u32; 2]) -> Outcome {
        let [Some(wide), Some(high)] = [width, height].map(NonZeroU32::new) else {
            return Ok(());
        };
        self.surface.resize(&self.context, wide, high);
        for row in (0..height).step_by(40) {
            self.stripe(
                width,
                row..row + 40,
                [0.1, 0.1, 0.15 + 0.4 * row as f32 / height as f32],
            );
        }
        self.guest.draw([width, height])?;
        self.stripe(width, height / 4..height / 4 + 12, [1.0, 0.8, 0.1]);
        Ok(self.surface.swap_buffers(&self.context)?)
    }
}
