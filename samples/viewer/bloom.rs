//! The glow around what is bright, and the way from linear light to a display.

use crate::effect::{Effect, HDR};
use rhi::{
    Blend, Filter, GraphicsPipelineDesc, Recorder, RenderTarget, Result, Rhi, Sampler, Texture,
    TextureDesc, TextureFormat, TextureUsage,
};
use rhi_sample_shaders::{spread, tone_map};

const STEPS: u32 = 6;
/// The share of the light that is spread.
const STRENGTH: f32 = 0.06;

pub struct Bloom {
    spread: Effect,
    tone_map: Effect,
    sampler: Sampler,
    /// The light at full size, and then at half the size of the one before.
    chain: Vec<Texture>,
}

impl Bloom {
    pub fn new(rhi: &Rhi, output: TextureFormat) -> Result<Self> {
        Ok(Self {
            spread: Effect::new(
                rhi,
                GraphicsPipelineDesc::new(&spread::shader()?, HDR).blend(Blend::ADD),
            )?,
            tone_map: Effect::new(rhi, GraphicsPipelineDesc::new(&tone_map::shader()?, output))?,
            sampler: rhi.new_sampler(Filter::Linear)?,
            chain: Vec::new(),
        })
    }

    /// Makes its textures anew, and gives the one that the scene has to be drawn to.
    pub fn resize(&mut self, rhi: &Rhi, size: [u32; 2]) -> Result<&Texture> {
        self.chain.clear();
        for step in 0..=STEPS {
            let [width, height] = size.map(|side| side.div_ceil(1 << step));
            let usage = TextureUsage::SAMPLED | TextureUsage::RENDER_TARGET;
            self.chain
                .push(rhi.new_texture(TextureDesc::new_2d(HDR, width, height).usage(usage))?);
        }
        Ok(&self.chain[0])
    }

    pub fn finish(&self, rhi: &Rhi, recorder: &mut Recorder, output: &Texture) -> Result<()> {
        for pair in self.chain.windows(2) {
            recorder.blit(&pair[0], &pair[1], Filter::Linear)?;
        }
        for pair in self.chain[1..].windows(2).rev() {
            let inputs = spread::Set0 {
                smaller: (pair[1].view(), &self.sampler),
            };
            let target = RenderTarget::new().color(&pair[0]);
            self.spread
                .run(recorder, &target, &inputs.create(rhi)?, &())?;
        }
        let inputs = tone_map::Set0 {
            light: (self.chain[0].view(), &self.sampler),
            glow: (self.chain[1].view(), &self.sampler),
        };
        let shares = tone_map::PushConstants {
            of_light: 1.0 - STRENGTH,
            of_glow: STRENGTH / STEPS as f32,
        };
        let target = RenderTarget::new().color(output);
        self.tone_map
            .run(recorder, &target, &inputs.create(rhi)?, &shares)
    }
}
