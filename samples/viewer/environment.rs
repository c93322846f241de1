//! The light that comes from far away, as cubes that are blurred for each roughness.

use crate::effect::{Effect, HDR};
use glam::Vec3;
use image::{Rgba, Rgba32FImage};
use rhi::{
    AddressMode, Filter, GraphicsPipelineDesc, RenderTarget, Result, Rhi, SamplerDesc, Texture,
    TextureDesc, TextureFormat, TextureUsage,
};
use rhi_sample_shaders::prefilter::{self, PushConstants};
use std::f32::consts::{PI, TAU};

/// The `REFLECTION_LEVELS` of `common.glsl`.
const REFLECTION_LEVELS: u32 = 6;
/// This stands for a roughness in `prefilter.frag`, to ask for diffuse light.
const DIFFUSE: f32 = -1.0;
/// Half floats end a little above this.
const BRIGHTEST: f32 = 60_000.0;

pub struct Environment {
    /// Its levels go from a mirror to the roughest surface.
    pub reflections: Texture,
    pub irradiance: Texture,
}

impl Environment {
    pub fn new(rhi: &Rhi, sky: &Rgba32FImage) -> Result<Self> {
        let values = Vec::from_iter(sky.iter().map(|value| value.min(BRIGHTEST)));
        let floats = rhi.new_texture_with(
            TextureDesc::new_2d(TextureFormat::Rgba32Float, sky.width(), sky.height()),
            &values,
        )?;
        // Not every device filters 32-bit floats.
        let panorama =
            rhi.new_texture(TextureDesc::new_2d(HDR, sky.width(), sky.height()).mipmapped())?;
        let sampler = SamplerDesc::new(Filter::Linear).address_modes(
            AddressMode::Repeat,
            AddressMode::ClampToEdge,
            AddressMode::ClampToEdge,
        );
        let sampler = rhi.new_sampler(sampler)?;
        let inputs = prefilter::Set0 {
            panorama: (panorama.view(), &sampler),
        }
        .create(rhi)?;
        let prefilter = Effect::new(rhi, GraphicsPipelineDesc::new(&prefilter::shader()?, HDR))?;
        let cube = |side| {
            TextureDesc::new_cube(HDR, side)
                .usage(TextureUsage::SAMPLED | TextureUsage::RENDER_TARGET)
        };
        let reflections = rhi.new_texture(cube(128).levels(REFLECTION_LEVELS))?;
        let irradiance = rhi.new_texture(cube(16))?;

        let mut frame = rhi.begin_frame()?;
        frame.blit(&floats, &panorama, Filter::Nearest)?;
        frame.generate_mips(&panorama)?;
        for face in 0..6 {
            let constants = |roughness| PushConstants {
                face: face as f32,
                roughness,
            };
            let target = RenderTarget::new().color(irradiance.view().layer(face));
            prefilter.run(&mut frame, &target, &inputs, &constants(DIFFUSE))?;
            for level in 0..REFLECTION_LEVELS {
                let target = RenderTarget::new().color(reflections.view().layer(face).level(level));
                let roughness = level as f32 / (REFLECTION_LEVELS - 1) as f32;
                prefilter.run(&mut frame, &target, &inputs, &constants(roughness))?;
            }
        }
        frame.submit()?;
        Ok(Self {
            reflections,
            irradiance,
        })
    }
}

/// An equirectangular picture of an evening sky, with a few bright clouds.
pub fn daylight() -> Rgba32FImage {
    const WIDTH: u32 = 512;
    const HEIGHT: u32 = 256;
    let zenith = Vec3::new(0.08, 0.18, 0.45);
    let horizon = Vec3::new(0.55, 0.5, 0.48);
    let ground = Vec3::new(0.09, 0.08, 0.075);
    Rgba32FImage::from_fn(WIDTH, HEIGHT, |x, y| {
        let around = TAU * (x as f32 + 0.5) / WIDTH as f32;
        let height = (PI * (y as f32 + 0.5) / HEIGHT as f32).cos();
        let mut color = if height > 0.0 {
            horizon.lerp(zenith, height.sqrt())
        } else {
            horizon.lerp(ground, (-6.0 * height).min(1.0))
        };
        let cloud = (3.0 * around).sin().max(0.0).powi(6) * (-120.0 * (height - 0.6).powi(2)).exp();
        color += 4.0 * cloud;
        Rgba(color.extend(1.0).into())
    })
}
