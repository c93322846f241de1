//! 100,000 particles in a window, moved by compute and drawn indirectly, with no barrier written.

use rhi::bake::{self, Baker, Source};
use rhi::*;
use rhi_samples::Outcome;
use rhi_samples::window::{self, App, Arguments};
use std::sync::Arc;
use winit::window::Window;

const COUNT: u32 = 100_000;
const STEP_SECONDS: f32 = 1.0 / 60.0;

struct Particles {
    rhi: Rhi,
    swapchain: Swapchain,
    mover: ComputePipeline,
    sparks: GraphicsPipeline,
    bindings: ShaderResourceBindings,
    visible: Buffer,
    draw: Buffer,
    seconds: f32,
}

fn main() -> std::process::ExitCode {
    let arguments: Arguments = clap::Parser::parse();
    window::run("rhi: particles", &arguments, |window| {
        Particles::new(arguments.options(&window), window)
    })
}

/// A position and a velocity on a circular orbit.
fn orbiting(random: &mut fastrand::Rng) -> [f32; 4] {
    let (radius, (sin, cos)) = (
        0.15 + 0.7 * random.f32(),
        (random.f32() * std::f32::consts::TAU).sin_cos(),
    );
    let speed = (0.11 / radius).sqrt();
    [radius * cos, radius * sin, -speed * sin, speed * cos]
}

impl Particles {
    fn new(options: Options, window: Arc<Window>) -> Outcome<Self> {
        let rhi = open_with(options.require(Feature::Compute))?;
        let size = window.inner_size();
        let swapchain = rhi.new_swapchain(SwapchainDesc::new(window, size.width, size.height))?;

        let mover =
            rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, include_str!("move.comp"))?)?;
        let shader = Baker::new()
            .source(Source::glsl(Stage::Vertex, include_str!("spark.vert")))
            .source(Source::glsl(Stage::Fragment, include_str!("spark.frag")))
            .bake()?;
        let instance = VertexLayout::per_instance(16).attribute(0, VertexFormat::Float32x4, 0);
        let sparks = GraphicsPipelineDesc::new(&shader, &swapchain).vertex_buffer(instance);
        let sparks =
            rhi.new_graphics_pipeline(sparks.topology(Topology::TriangleStrip).blend(Blend::ADD))?;

        let mut random = fastrand::Rng::with_seed(1);
        let all = rhi.new_buffer_with(
            BufferUsage::STORAGE,
            &Vec::from_iter((0..COUNT).map(|_| orbiting(&mut random))),
        )?;
        let visible = rhi.new_buffer(BufferUsage::STORAGE | BufferUsage::VERTEX, all.size())?;
        let draw = rhi.new_buffer(BufferUsage::STORAGE | BufferUsage::INDIRECT, 16)?;
        let bindings = rhi.new_shader_resource_bindings([
            Binding::buffer(0, &all),
            Binding::buffer(1, &visible),
            Binding::buffer(2, &draw),
        ])?;
        Ok(Self {
            rhi,
            swapchain,
            mover,
            sparks,
            bindings,
            visible,
            draw,
            seconds: 0.0,
        })
    }
}

impl App for Particles {
    fn draw(&mut self, [width, height]: [u32; 2]) -> Outcome {
        self.swapchain.resize(width, height);
        self.seconds += STEP_SECONDS;
        let step = [
            0.06 * (1.3 * self.seconds).sin(),
            0.06 * (1.3 * self.seconds).cos(),
            STEP_SECONDS,
        ];

        let mut frame = self.rhi.begin_frame()?;
        frame.upload_buffer(&self.draw, 0, &[4u32, 0, 0, 0])?;
        frame
            .compute_pass()
            .set_pipeline(&self.mover)
            .set_shader_resources(&self.bindings)
            .set_push_constants(&step)
            .dispatch_threads(COUNT, 1, 1)?;
        if let Acquired::Ready(backbuffer) = frame.acquire(&self.swapchain)? {
            let mut pass = frame.render_pass(&backbuffer.render_target([0.0, 0.0, 0.02, 1.0]))?;
            pass.set_pipeline(&self.sparks)
                .set_push_constants(&[width as f32, height as f32]);
            pass.set_vertex_buffer(0, &self.visible)
                .draw_indirect(&self.draw)?;
        }
        frame.submit()?;
        Ok(())
    }
}
