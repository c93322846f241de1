//! The scissor of a multisampled pass holds every sample.
//!
//! Old versions of llvmpipe let some leak. Where rhi cannot undo that it refuses the draw, and these cases take the
//! remedy that it gives.

use crate::harness::*;

cases! { on_every_side state_outlasts_a_scissor depth_and_stencil_are_held in_and_around_queries }

/// A target that is resolved to a picture.
struct Canvas {
    target: RenderTarget,
    resolved: Texture,
}

fn multisampled(gpu: &Gpu, format: TextureFormat, [width, height]: [u32; 2]) -> Result<Texture> {
    let desc = TextureDesc::new_2d(format, width, height).samples(4);
    gpu.new_texture(desc.usage(TextureUsage::RENDER_TARGET))
}

fn canvas(gpu: &Gpu, size: [u32; 2]) -> Result<Canvas> {
    let resolved = gpu.target(RGBA8, size[0], size[1])?;
    let color = ColorAttachment::new(&multisampled(gpu, RGBA8, size)?)
        .clear(BLACK)
        .resolve_to(&resolved)
        .discard();
    let target = RenderTarget::new().color(color);
    Ok(Canvas { target, resolved })
}

/// Runs a draw that covers the viewport, under a scissor. Says whether that took the remedy.
fn draw_within(
    pass: &mut RenderPass<'_>,
    [width, height]: [u32; 2],
    scissor: Rect,
    draw: impl Fn(&mut RenderPass<'_>) -> Outcome,
) -> Result<bool> {
    let outcome = draw(pass.set_scissor(scissor));
    if outcome.is_ok() {
        return Ok(false);
    }
    fails(
        outcome,
        ErrorKind::Unsupported,
        &["llvmpipe", "start the viewport"],
    );
    draw(pass.set_viewport(scissor))?;
    pass.set_viewport(Rect::new(0, 0, width, height));
    Ok(true)
}

fn fill_within(
    pass: &mut RenderPass<'_>,
    size: [u32; 2],
    scissor: Rect,
    letter: char,
) -> Result<bool> {
    draw_within(pass, size, scissor, |pass| {
        fill(pass, &columns(0..4, 0.5), letter)
    })
}

fn on_every_side(gpu: &Gpu) -> Outcome {
    let size = [4, 4];
    let Canvas { target, resolved } = canvas(gpu, size)?;
    gpu.render(&target, painter(&target), |pass| {
        fill(pass, &columns(0..4, 0.5), 'B')?;
        fill_within(pass, size, Rect::new(3, 0, 1, 2), 'R')?;
        fill_within(pass, size, Rect::new(0, 3, 2, 1), 'Y')?;
        let was_refused = fill_within(pass, size, Rect::new(1, 1, 1, 1), 'G')?;
        assert!(!was_refused || !matches!(gpu.profile.backend, Backend::Vulkan | Backend::Gl));
        Ok(())
    })?;
    assert_eq!(gpu.picture(&resolved)?, "BBBR BGBR BBBB YYBB");
    Ok(())
}

/// All the state is set once, and a debug group is open throughout.
fn state_outlasts_a_scissor(gpu: &Gpu) -> Outcome {
    let size = [5, 1];
    let Canvas { target, resolved } = canvas(gpu, size)?;
    let fragment = "
        uniform Red { float red; };
        layout(push_constant) uniform Green { float green; };
        layout(location = 0) out vec4 color;
        void main() { color = vec4(red, green, 0.0, 1.0); }";
    let desc = pipeline_desc(PLACE, fragment, &target)
        .vertex_buffer(VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0));
    let set =
        gpu.new_shader_resource_bindings([Binding::buffer("Red", &gpu.buffer(&[1.0f32; 4])?)])?;
    gpu.render(&target, desc, |pass| {
        pass.push_debug_group("scissors");
        pass.set_shader_resources(&set)
            .set_push_constants(&1.0f32)
            .set_vertex_data(0, &columns(0..4, 0.5))
            .set_index_data(IndexFormat::Uint16, &[0u16, 1, 2, 3, 4, 5]);
        for column in [2, 4, 0] {
            let scissor = Rect::new(column, 0, 1, 1);
            draw_within(pass, size, scissor, |pass| pass.draw_indexed(0..6, 0, 0..1))?;
        }
        Ok(())
    })?;
    assert_eq!(gpu.picture(&resolved)?, "Y.Y.Y");
    Ok(())
}

/// The second draw reaches only the samples whose depth and stencil the first has left alone.
fn depth_and_stencil_are_held(gpu: &Gpu) -> Outcome {
    let size = [3, 3];
    let formats = [
        TextureFormat::Depth24Stencil8,
        TextureFormat::Depth32FloatStencil8,
    ];
    let has_samples = |&format: &TextureFormat| {
        gpu.format_support(format)
            .sample_counts()
            .any(|count| count == 4)
    };
    for format in formats.into_iter().filter(has_samples) {
        let Canvas { target, resolved } = canvas(gpu, size)?;
        let depth = DepthStencilAttachment::new(&multisampled(gpu, format, size)?)
            .clear_depth(1.0)
            .clear_stencil(0)
            .discard();
        let target = target.depth_stencil(depth);
        let once = StencilFace::new(CompareOp::Equal).on_pass(StencilOp::Invert);
        let desc = painter(&target)
            .depth_test(CompareOp::Less)
            .stencil_test(once, once);
        gpu.render(&target, desc, |pass| {
            fill_within(pass, size, Rect::new(1, 1, 1, 1), 'G')?;
            fill(
                pass.set_scissor(Rect::new(0, 0, 3, 3)),
                &columns(0..4, 0.75),
                'B',
            )
        })?;
        assert_eq!(gpu.picture(&resolved)?, "BBB BGB BBB", "{format:?}");
    }
    Ok(())
}

fn in_and_around_queries(gpu: &Gpu) -> Outcome {
    let size = [4, 1];
    let Canvas { target, resolved } = canvas(gpu, size)?;
    let mut queries = Vec::new();
    gpu.render(&target, painter(&target), |pass| {
        fill_within(pass, size, Rect::new(3, 0, 1, 1), 'R')?;
        queries.push(pass.begin_occlusion_query()?);
        fill_within(pass, size, Rect::new(1, 0, 1, 1), 'G')?;
        pass.end_occlusion_query();
        fill_within(pass, size, Rect::new(3, 0, 1, 1), 'B')?;
        queries.push(pass.begin_occlusion_query()?);
        Ok(())
    })?;
    assert_eq!(gpu.picture(&resolved)?, ".G.B");
    assert_eq!([queries[0].wait()?, queries[1].wait()?], [true, false]);
    Ok(())
}
