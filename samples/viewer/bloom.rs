//! The glow around what is bright, and the way from linear light to a display.

use crate::shaders::{Effect, HDR, covering};
use rhi::{
    Binding, Blend, Filter, Recorder, RenderTarget, Result, Rhi, Sampler, Texture, TextureDesc,
    TextureFormat, TextureUsage,
};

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
                covering(include_str!("shaders/spread.frag"), HDR)?.blend(Blend::ADD),
            )?,
            tone_map: Effect::new(
                rhi,
                covering(include_str!("shaders/tone_map.frag"), output)?,
            )?,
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
            let inputs = rhi.new_shader_resource_bindings([Binding::sampled_texture(
                "smaller",
                &pair[1],
                &self.sampler,
            )])?;
            self.spread.run(
                recorder,
                &RenderTarget::new().color(&pair[0]),
                &inputs,
                [0.0; 2],
            )?;
        }
        let inputs = rhi.new_shader_resource_bindings([
            Binding::sampled_texture("light", &self.chain[0], &self.sampler),
            Binding::sampled_texture("glow", &self.chain[1], &self.sampler),
        ])?;
        let shares = [1.0 - STRENGTH, STRENGTH / STEPS as f32];
        self.tone_map.run(
            recorder,
            &RenderTarget::new().color(output),
            &inputs,
            shares,
        )
    }
}
