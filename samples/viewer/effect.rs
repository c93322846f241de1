//! A fragment shader that is run over the whole of a target.

use bytemuck::Pod;
use rhi::{
    GraphicsPipeline, GraphicsPipelineDesc, Recorder, RenderTarget, Result, Rhi,
    ShaderResourceBindings, TextureFormat,
};

/// The format of linear light.
pub const HDR: TextureFormat = TextureFormat::Rgba16Float;

pub struct Effect(GraphicsPipeline);

impl Effect {
    pub fn new(rhi: &Rhi, desc: GraphicsPipelineDesc) -> Result<Self> {
        rhi.new_graphics_pipeline(desc).map(Self)
    }

    pub fn run(
        &self,
        recorder: &mut Recorder,
        target: &RenderTarget,
        inputs: &ShaderResourceBindings,
        constants: &impl Pod,
    ) -> Result<()> {
        recorder
            .render_pass(target)?
            .set_pipeline(&self.0)
            .set_shader_resources(inputs)
            .set_push_constants(constants)
            .draw(0..3, 0..1)
    }
}
