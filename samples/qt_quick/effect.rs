//! The effect itself: a kernel works out the heights of some bars, and a pass draws them. It knows nothing of Qt.

use rhi::bake::{Baker, Source};
use rhi::*;

const BARS: u32 = 8;

pub struct Bars {
    kernel: ComputePipeline,
    heights: Buffer,
    bindings: ShaderResourceBindings,
}

impl Bars {
    pub fn new(rhi: &Rhi) -> Result<Self> {
        let heights = rhi.new_buffer(
            BufferUsage::STORAGE | BufferUsage::VERTEX,
            u64::from(4 * BARS),
        )?;
        Ok(Self {
            kernel: rhi
                .new_compute_pipeline(&bake::glsl(Stage::Compute, include_str!("bars.comp"))?)?,
            bindings: rhi.new_shader_resource_bindings([Binding::buffer(0, &heights)])?,
            heights,
        })
    }

    pub fn pipeline(rhi: &Rhi, target: TargetLayout) -> Result<GraphicsPipeline> {
        let shader = Baker::new()
            .source(Source::glsl(Stage::Vertex, include_str!("bars.vert")))
            .source(Source::glsl(Stage::Fragment, include_str!("bars.frag")))
            .bake()?;
        let heights = VertexLayout::per_instance(4).attribute(0, VertexFormat::Float32, 0);
        rhi.new_graphics_pipeline(
            GraphicsPipelineDesc::new(&shader, target)
                .topology(Topology::TriangleStrip)
                .vertex_buffer(heights),
        )
    }

    pub fn compute(&self, frame: &mut Frame, seconds: f32) -> Result<()> {
        frame
            .compute_pass()
            .set_pipeline(&self.kernel)
            .set_shader_resources(&self.bindings)
            .set_push_constants(&seconds)
            .dispatch(1, 1, 1)
    }

    pub fn draw(&self, pass: &mut RenderPass<'_>, pipeline: &GraphicsPipeline) -> Result<()> {
        pass.set_pipeline(pipeline)
            .set_vertex_buffer(0, &self.heights)
            .draw(0..4, 0..BARS)
    }
}
