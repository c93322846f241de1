//! A triangle that is red at the top, green at the bottom left and blue at the bottom right.

use rhi::{
    GraphicsPipeline, GraphicsPipelineDesc, RenderPass, Rhi, TargetLayout, VertexFormat,
    VertexLayout,
};

// A browser has no baker.
#[cfg(target_family = "wasm")]
use rhi_sample_shaders::triangle::shader;

/// X and Y, with Y up; then red, green and blue.
const VERTICES: [[f32; 5]; 3] = [
    [0.0, 0.8, 1.0, 0.0, 0.0],
    [-0.8, -0.8, 0.0, 1.0, 0.0],
    [0.8, -0.8, 0.0, 0.0, 1.0],
];

pub struct Triangle(GraphicsPipeline);

impl Triangle {
    pub fn new(rhi: &Rhi, target: impl Into<TargetLayout>) -> rhi::Result<Self> {
        let vertex = VertexLayout::per_vertex(20)
            .attribute(0, VertexFormat::Float32x2, 0)
            .attribute(1, VertexFormat::Float32x3, 8);
        rhi.new_graphics_pipeline(
            GraphicsPipelineDesc::new(&shader()?, target).vertex_buffer(vertex),
        )
        .map(Self)
    }

    pub fn draw(&self, pass: &mut RenderPass<'_>) -> rhi::Result<()> {
        pass.set_pipeline(&self.0)
            .set_vertex_data(0, &VERTICES)
            .draw(0..3, 0..1)
    }
}

#[cfg(not(target_family = "wasm"))]
fn shader() -> rhi::Result<rhi::Shader> {
    use rhi::Stage;
    use rhi::bake::{Baker, Source};
    Baker::new()
        .source(Source::glsl(Stage::Vertex, include_str!("triangle.vert")))
        .source(Source::glsl(Stage::Fragment, include_str!("triangle.frag")))
        .bake()
}
