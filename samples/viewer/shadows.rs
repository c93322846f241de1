//! The depths around the point light. Neither it nor the model moves, so they are drawn once.

use crate::geometry::Geometry;
use rhi::{
    CompareOp, DepthStencilAttachment, Feature, GraphicsPipelineDesc, RenderTarget, Result, Rhi,
    TargetLayout, Texture, TextureDesc, TextureFormat,
};
use rhi_sample_shaders::{layered_shadow, shadow};

const FORMAT: TextureFormat = TextureFormat::Depth32Float;

/// Draws a cube of depths. Each instance of a draw goes to one face.
pub fn draw_shadows(rhi: &Rhi, geometry: &Geometry) -> Result<Texture> {
    let cube = rhi.new_texture(TextureDesc::new_cube(FORMAT, 1024).label("shadows"))?;
    let is_layered = rhi.has(Feature::VertexLayer);
    let shader = if is_layered {
        layered_shadow::shader()?
    } else {
        shadow::shader()?
    };
    let desc = GraphicsPipelineDesc::new(&shader, TargetLayout::new([]).depth_stencil(FORMAT));
    let pipeline = rhi.new_graphics_pipeline(
        desc.vertex_buffer(Geometry::layout())
            .depth_test(CompareOp::Less)
            .depth_bias(0, 2.0),
    )?;

    let mut frame = rhi.begin_frame()?;
    let faces_per_pass = if is_layered { 6 } else { 1 };
    for first in (0..6).step_by(faces_per_pass as usize) {
        let faces = first..first + faces_per_pass;
        let depths =
            DepthStencilAttachment::new(cube.view().layers(faces.clone())).clear_depth(1.0);
        let mut target = RenderTarget::new().depth_stencil(depths);
        if is_layered {
            target = target.layered();
        }
        let mut pass = frame.render_pass(&target)?;
        geometry.bind(pass.set_pipeline(&pipeline));
        for piece in geometry.opaque() {
            piece.draw(&mut pass, faces.clone())?;
        }
    }
    frame.submit()?;
    Ok(cube)
}
