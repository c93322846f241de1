use crate::capture::KeptTape;
use crate::record::KeptDraws;
use std::fmt;
use std::sync::Arc;

/// A list of draws that were recorded once, by [`Rhi::new_draw_list`](crate::Rhi::new_draw_list), to be
/// [run](crate::RenderPass::run) in any render pass with their layout. Clones share them, and they keep their resources
/// alive.
///
/// They read buffers and textures as those are when they run. Push constants, uniforms and vertex data that were given
/// while recording stay as they were.
///
/// # Examples
/// ```
/// # use rhi::*;
/// # let rhi = rhi::open()?;
/// # let vertex = bake::glsl(Stage::Vertex, "layout(location = 0) in vec2 p; void main() { gl_Position = vec4(p, 0, 1); }")?;
/// # let fragment = bake::glsl(Stage::Fragment, "layout(location = 0) out vec4 color; void main() { color = vec4(1); }")?;
/// # let positions = VertexLayout::per_vertex(8).attribute(0, VertexFormat::Float32x2, 0);
/// # let desc = GraphicsPipelineDesc::new(&vertex, TextureFormat::R8Unorm).shader(&fragment).vertex_buffer(positions);
/// # let white_pipeline = rhi.new_graphics_pipeline(desc)?;
/// # let picture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2).usage(TextureUsage::RENDER_TARGET))?;
/// # let target = RenderTarget::new().color(&picture);
/// # let covering_triangle = rhi.new_buffer_with(BufferUsage::VERTEX, &[[-1.0f32, -1.0], [3.0, -1.0], [-1.0, 3.0]])?;
/// let list = rhi.new_draw_list(&target, |pass| {
///     pass.set_pipeline(&white_pipeline).set_vertex_buffer(0, &covering_triangle).draw(0..3, 0..1)
/// })?;
///
/// // The list takes the pass's scissor, so it draws one pixel of the 2x2 target each time.
/// let mut frame = rhi.begin_frame()?;
/// let mut pass = frame.render_pass(&target)?;
/// pass.set_scissor(Rect::new(0, 0, 1, 1)).run(&list)?;
/// pass.set_scissor(Rect::new(1, 1, 1, 1)).run(&list)?;
/// drop(pass);
/// let pixels = frame.read_back_texture::<u8>(&picture)?;
/// frame.end()?;
/// assert_eq!(pixels.wait()?, [255, 0, 0, 255]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone)]
pub struct DrawList(pub(super) Arc<KeptDraws>, pub(super) Option<Arc<KeptTape>>);

impl fmt::Debug for DrawList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DrawList").field(&self.0.layout).finish()
    }
}
