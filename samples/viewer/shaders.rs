//! Bakes the viewer's shaders, each of which begins with `common.glsl`.

use rhi::bake::{Baker, Source};
use rhi::{
    GraphicsPipeline, GraphicsPipelineDesc, RenderTarget, Result, Rhi, Shader, Stage, TargetLayout,
    TextureFormat,
};
use rhi::{Recorder, ShaderResourceBindings};

/// The format of linear light.
pub const HDR: TextureFormat = TextureFormat::Rgba16Float;

/// Bakes two stages, with a line of definitions before them.
pub fn bake(definitions: &str, vertex: &str, fragment: &str) -> Result<Shader> {
    let source = |stage, text: &str| {
        let common = include_str!("shaders/common.glsl");
        Source::glsl(
            stage,
            &format!("#version 450\n{definitions}\n{common}\n{text}"),
        )
    };
    Baker::new()
        .source(source(Stage::Vertex, vertex))
        .source(source(Stage::Fragment, fragment))
        .bake()
}

/// Describes a pipeline whose one triangle covers its target.
pub fn covering(fragment: &str, target: impl Into<TargetLayout>) -> Result<GraphicsPipelineDesc> {
    let shader = bake("", include_str!("shaders/cover.vert"), fragment)?;
    Ok(GraphicsPipelineDesc::new(&shader, target))
}

/// A fragment shader that is run over the whole of a target.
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
        constants: [f32; 2],
    ) -> Result<()> {
        recorder
            .render_pass(target)?
            .set_pipeline(&self.0)
            .set_shader_resources(inputs)
            .set_push_constants(&constants)
            .draw(0..3, 0..1)
    }
}
