//! Shows a fragment shader, and bakes it again when it or an include is saved. A broken edit keeps the last picture.

use clap::Parser;
use rhi::bake::{Baker, Source};
use rhi::{Acquired, GraphicsPipeline, GraphicsPipelineDesc, Rhi, Stage, Swapchain, SwapchainDesc};
use rhi_samples::Outcome;
use rhi_samples::window::{self, App, Arguments};
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

#[derive(Parser)]
struct Command {
    /// A fragment shader. It declares `uniform vec2 size` and `uniform float seconds`
    #[arg(default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/hot_reload/waves.frag"))]
    shader: PathBuf,
    #[command(flatten)]
    window: Arguments,
}

struct Viewer {
    rhi: Rhi,
    swapchain: Swapchain,
    baker: Baker,
    /// When the baker's files had been saved, at the last bake.
    baked: Option<Vec<Option<SystemTime>>>,
    pipeline: Option<GraphicsPipeline>,
    start: Instant,
}

fn main() -> std::process::ExitCode {
    let command = Command::parse();
    window::run("rhi: hot reload", &command.window, |window| {
        let (rhi, size) = (
            rhi::open_with(command.window.options(&window))?,
            window.inner_size(),
        );
        let swapchain = rhi.new_swapchain(SwapchainDesc::new(window, size.width, size.height))?;
        let baker = Baker::new()
            .source(Source::glsl(Stage::Vertex, include_str!("cover.vert")))
            .source(Source::file(&command.shader).stage(Stage::Fragment));
        println!("watching {}", command.shader.display());
        Ok(Viewer {
            rhi,
            swapchain,
            baker,
            baked: None,
            pipeline: None,
            start: Instant::now(),
        })
    })
}

impl Viewer {
    fn reload_if_saved(&mut self) {
        let saved = self
            .baker
            .dependencies()
            .iter()
            .map(|path| path.metadata().and_then(|file| file.modified()).ok());
        let saved = Some(saved.collect());
        if saved == self.baked {
            return;
        }
        self.baked = saved;
        let desc = self
            .baker
            .bake()
            .map(|shader| GraphicsPipelineDesc::new(&shader, &self.swapchain));
        match desc.and_then(|desc| self.rhi.new_graphics_pipeline(desc)) {
            Ok(pipeline) => {
                self.pipeline = Some(pipeline);
                println!("loaded");
            }
            Err(error) => println!("not loaded: {error}"),
        }
    }
}

impl App for Viewer {
    fn draw(&mut self, [width, height]: [u32; 2]) -> Outcome {
        self.reload_if_saved();
        self.swapchain.resize(width, height);
        let mut frame = self.rhi.begin_frame()?;
        if let (Acquired::Ready(backbuffer), Some(pipeline)) =
            (frame.acquire(&self.swapchain)?, &self.pipeline)
        {
            let mut pass = frame.render_pass(&backbuffer.render_target([0.0, 0.0, 0.0, 1.0]))?;
            pass.set_pipeline(pipeline)
                .set_uniform("size", [width as f32, height as f32]);
            // An edit may also remove a uniform, or add a texture that nothing binds.
            if let Err(error) = pass
                .set_uniform("seconds", self.start.elapsed().as_secs_f32())
                .draw(0..3, 0..1)
            {
                self.pipeline = None;
                println!("not drawn: {error}");
            }
        }
        frame.submit()?;
        Ok(())
    }
}
