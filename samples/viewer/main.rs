//! Shows a glTF model, or a scene of its own, with image-based light, a point light's shadows, bloom and tone mapping.

mod bloom;
mod camera;
mod contents;
mod effect;
mod environment;
mod geometry;
mod load;
mod materials;
mod model;
mod renderer;
mod shadows;
mod still_life;

use camera::Camera;
use clap::Parser;
use image::Rgba32FImage;
use model::Model;
use renderer::Renderer;
use rhi::{Acquired, Rhi, Swapchain, SwapchainDesc, TextureDesc, TextureFormat, TextureUsage};
use rhi_samples::window::{self, App};
use rhi_samples::{Outcome, report, save_png};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use winit::event::WindowEvent;

const PICTURE_SIZE: [u32; 2] = [800, 450];

/// Shows a glTF model. Drag to turn it, and scroll to zoom.
#[derive(Parser)]
#[command(name = "viewer")]
struct CommandLine {
    /// A .gltf or .glb file. Without one, a scene of the viewer's own is shown
    model: Option<PathBuf>,
    /// An equirectangular .hdr picture that lights the model
    #[arg(long)]
    environment: Option<PathBuf>,
    /// Write a PNG file and open no window. With no display this is viewer.png
    #[arg(long)]
    output: Option<PathBuf>,
    #[command(flatten)]
    window: window::Arguments,
}

/// What there is to show.
struct Assets {
    model: Model,
    sky: Rgba32FImage,
}

impl Assets {
    fn load(arguments: &CommandLine) -> Outcome<Self> {
        let mut model = match &arguments.model {
            Some(path) => {
                load::load(path).map_err(|error| format!("{}: {error}", path.display()))?
            }
            None => still_life::still_life(),
        };
        model.stand_on_floor();
        let sky = match &arguments.environment {
            Some(path) => image::open(path)
                .map_err(|error| format!("{}: {error}", path.display()))?
                .into_rgba32f(),
            None => environment::daylight(),
        };
        Ok(Self { model, sky })
    }
}

fn main() -> ExitCode {
    let arguments = CommandLine::parse();
    let assets = match Assets::load(&arguments) {
        Ok(assets) => assets,
        Err(error) => return report(Err(error)),
    };
    if arguments.output.is_some() || !window::has_display() {
        let output = arguments.output.as_deref().unwrap_or("viewer.png".as_ref());
        return report(write_picture(&arguments.window, &assets, output));
    }
    window::run("viewer", &arguments.window, |window| {
        let rhi = rhi::open_with(arguments.window.options(&window))?;
        let size = window.inner_size();
        let swapchain = rhi.new_swapchain(SwapchainDesc::new(window, size.width, size.height))?;
        let renderer = Renderer::new(&rhi, &assets.model, &assets.sky, swapchain.format())?;
        Ok(Viewer {
            rhi,
            swapchain,
            renderer,
            camera: Camera::default(),
        })
    })
}

fn write_picture(arguments: &window::Arguments, assets: &Assets, path: &Path) -> Outcome {
    let rhi = rhi::open_with(arguments.offscreen_options())?;
    let [width, height] = PICTURE_SIZE;
    let format = TextureFormat::Rgba8Unorm;
    let picture = rhi.new_texture(
        TextureDesc::new_2d(format, width, height).usage(TextureUsage::RENDER_TARGET),
    )?;
    let mut renderer = Renderer::new(&rhi, &assets.model, &assets.sky, format)?;
    let mut frame = rhi.begin_frame()?;
    renderer.draw(&mut frame, &Camera::default(), &picture)?;
    let pixels = frame.read_back_texture(&picture)?;
    frame.submit()?;
    save_png(path, PICTURE_SIZE, &pixels.wait()?)
}

struct Viewer {
    rhi: Rhi,
    swapchain: Swapchain,
    renderer: Renderer,
    camera: Camera,
}

impl App for Viewer {
    fn event(&mut self, event: &WindowEvent) {
        self.camera.follow(event);
    }

    fn draw(&mut self, [width, height]: [u32; 2]) -> Outcome {
        self.swapchain.resize(width, height);
        let mut frame = self.rhi.begin_frame()?;
        if let Acquired::Ready(backbuffer) = frame.acquire(&self.swapchain)? {
            self.renderer
                .draw(&mut frame, &self.camera, backbuffer.texture())?;
        }
        frame.submit()?;
        Ok(())
    }
}
