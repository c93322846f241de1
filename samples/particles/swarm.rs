//! The particles, and the frame that moves and draws them.

use rhi::*;
use rhi_sample_shaders::motion::{self, Draw, ParticlesElement as Particle};
use rhi_sample_shaders::spark;

const COUNT: u32 = 100_000;
const STEP_SECONDS: f32 = 1.0 / 60.0;

pub struct Swarm {
    rhi: Rhi,
    swapchain: Swapchain,
    mover: ComputePipeline,
    sparks: GraphicsPipeline,
    bindings: ShaderResourceBindings,
    visible: Buffer,
    draw: Buffer,
    seconds: f32,
}

/// A particle on a circular orbit.
fn orbiting(random: &mut fastrand::Rng) -> Particle {
    let radius = 0.15 + 0.7 * random.f32();
    let (sin, cos) = (random.f32() * std::f32::consts::TAU).sin_cos();
    let speed = (0.11 / radius).sqrt();
    Particle {
        position: [radius * cos, radius * sin],
        velocity: [-speed * sin, speed * cos],
    }
}

impl Swarm {
    pub fn new(rhi: Rhi, swapchain: Swapchain) -> Result<Self> {
        let mover = rhi.new_compute_pipeline(&motion::shader()?)?;
        let instance = VertexLayout::per_instance(16).attribute(0, VertexFormat::Float32x4, 0);
        let sparks =
            GraphicsPipelineDesc::new(&spark::shader()?, &swapchain).vertex_buffer(instance);
        let sparks =
            rhi.new_graphics_pipeline(sparks.topology(Topology::TriangleStrip).blend(Blend::ADD))?;

        let mut random = fastrand::Rng::with_seed(1);
        let all = Vec::from_iter((0..COUNT).map(|_| orbiting(&mut random)));
        let all = rhi.new_buffer_with(BufferUsage::STORAGE, &all)?;
        let visible = rhi.new_buffer(BufferUsage::STORAGE | BufferUsage::VERTEX, all.size())?;
        let draw = rhi.new_buffer(
            BufferUsage::STORAGE | BufferUsage::INDIRECT,
            size_of::<Draw>() as u64,
        )?;
        let bindings = motion::Set0 {
            particles: all.slice(..),
            visible: visible.slice(..),
            draw: draw.slice(..),
        }
        .create(&rhi)?;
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

    pub fn advance(&mut self, [width, height]: [u32; 2]) -> Result<()> {
        self.swapchain.resize(width, height);
        self.seconds += STEP_SECONDS;
        let (sin, cos) = (1.3 * self.seconds).sin_cos();
        let step = motion::PushConstants {
            attractor: [0.06 * sin, 0.06 * cos],
            seconds: STEP_SECONDS,
        };
        let nothing_yet = Draw {
            vertices: 4,
            ..Default::default()
        };

        let mut frame = self.rhi.begin_frame()?;
        frame.upload_buffer(&self.draw, 0, &[nothing_yet])?;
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
