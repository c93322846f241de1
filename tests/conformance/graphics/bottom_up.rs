//! Shaders that were written for OpenGL. Each picture is given as `glReadPixels` would give it, with its bottom row first.

use crate::harness::*;
use rhi::bake::{Baker, Source};

cases! { rows_count_from_the_bottom a_target_is_sampled_upright triangles_face_as_in_opengl depth_is_from_minus_one points_start_at_their_top wgsl }

const PLACE_WITH_UV: &str = "#version 330 core
    layout(location = 0) in vec3 position;
    out vec2 uv;
    void main() { uv = position.xy * 0.5 + 0.5; gl_Position = vec4(position, 1.0); }";

fn bake(
    sources: impl IntoIterator<Item = Source>,
    target: impl Into<TargetLayout>,
) -> Result<GraphicsPipelineDesc> {
    let baker = sources.into_iter().fold(Baker::new(), Baker::source);
    let package = baker
        .clip_space(ClipSpace::OpenGlBottomUp)
        .bake()?
        .to_bytes();
    let positions = VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0);
    Ok(GraphicsPipelineDesc::new(&Shader::from_bytes(&package)?, target).vertex_buffer(positions))
}

/// A pipeline that colours by an expression.
pub fn coloring(color: &str, target: impl Into<TargetLayout>) -> Result<GraphicsPipelineDesc> {
    let fragment = format!(
        "#version 330 core\n uniform sampler2D t; in vec2 uv; out vec4 color; void main() {{ color = {color}; }}"
    );
    bake(
        [
            Source::glsl(Stage::Vertex, PLACE_WITH_UV),
            Source::glsl(Stage::Fragment, &fragment),
        ],
        target,
    )
}

pub fn draw(pass: &mut RenderPass<'_>, vertices: &[[f32; 3]]) -> Outcome {
    pass.set_vertex_data(0, vertices)
        .draw(0..vertices.len() as u32, 0..1)
}

/// Its triangles are counter-clockwise.
pub fn top_half(z: f32) -> [[f32; 3]; 6] {
    quad([-1.0, 1.0, 1.0, 0.0], z)
}

fn rows_count_from_the_bottom(gpu: &Gpu) -> Outcome {
    let desc = coloring(
        "vec4(uv.y > 0.5, gl_FragCoord.y > 1.0, dFdy(uv.y) > 0.0, 1)",
        RGBA8,
    )?;
    assert_eq!(
        gpu.drawn([1, 2], desc.clone(), |pass| draw(pass, &columns(0..4, 0.0)))?,
        "B W"
    );
    assert_eq!(
        gpu.drawn([1, 4], desc, |pass| draw(
            pass.set_viewport(Rect::new(0, 0, 1, 2)),
            &top_half(0.0)
        ))?,
        ". W . ."
    );
    Ok(())
}

fn a_target_is_sampled_upright(gpu: &Gpu) -> Outcome {
    let first = gpu.target(RGBA8, 1, 2)?;
    gpu.render(
        &cleared(&first),
        coloring("vec4(1, 0, 0, 1)", RGBA8)?,
        |pass| draw(pass, &top_half(0.0)),
    )?;
    let set =
        gpu.new_shader_resource_bindings([Binding::sampled_texture("t", &first, &gpu.nearest()?)])?;
    let second = coloring(
        "texture(t, uv) + texture(t, gl_FragCoord.xy / vec2(1, 2)).grba",
        RGBA8,
    )?;
    assert_eq!(
        gpu.drawn([1, 2], second, |pass| draw(
            pass.set_shader_resources(&set),
            &columns(0..4, 0.0)
        ))?,
        ". Y"
    );
    Ok(())
}

fn triangles_face_as_in_opengl(gpu: &Gpu) -> Outcome {
    let desc = coloring("vec4(!gl_FrontFacing, gl_FrontFacing, 0, 1)", RGBA8)?;
    for (desc, expected) in [
        (desc.clone().cull_mode(CullMode::Back), ". G"),
        (desc.clone().cull_mode(CullMode::Front), ". ."),
        (desc.front_face(FrontFace::Clockwise), ". R"),
    ] {
        assert_eq!(
            gpu.drawn([1, 2], desc, |pass| draw(pass, &top_half(0.0)))?,
            expected
        );
    }
    Ok(())
}

fn depth_is_from_minus_one(gpu: &Gpu) -> Outcome {
    let depth = gpu.target(TextureFormat::Depth32Float, 1, 2)?;
    let target =
        RenderTarget::new().depth_stencil(DepthStencilAttachment::new(&depth).clear_depth(1.0));
    gpu.render(
        &target,
        coloring("vec4(1)", &target)?.depth_test(CompareOp::Less),
        |pass| draw(pass, &top_half(-0.5)),
    )?;
    assert_eq!(gpu.texels::<f32>(&depth)?, [1.0, 0.25]);
    Ok(())
}

fn points_start_at_their_top(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::PointSize)?;
    let vertex = "#version 330 core\n in vec3 position; void main() { gl_Position = vec4(position, 1); gl_PointSize = 2.0; }";
    let fragment = "#version 330 core\n out vec4 color; void main() { color = vec4(gl_PointCoord.x > 0.5, round(gl_PointCoord).y, 0, 1); }";
    let desc = bake(
        [
            Source::glsl(Stage::Vertex, vertex),
            Source::glsl(Stage::Fragment, fragment),
        ],
        RGBA8,
    )?;
    assert_eq!(
        gpu.drawn([2, 2], desc.topology(Topology::Points), |pass| draw(
            pass,
            &[[0.0; 3]]
        ))?,
        "GY .R"
    );
    Ok(())
}

fn wgsl(gpu: &Gpu) -> Outcome {
    let source = "
        @vertex fn place(@location(0) position: vec3f) -> @builtin(position) vec4f { return vec4f(position, 1); }
        @fragment fn paint(@builtin(position) place: vec4f) -> @location(0) vec4f { return vec4f(0, 4 * place.z, 0, 1); }";
    let desc = bake([Source::wgsl(source)], RGBA8)?.cull_mode(CullMode::Back);
    assert_eq!(
        gpu.drawn([1, 2], desc, |pass| draw(pass, &top_half(-0.5)))?,
        ". G"
    );
    Ok(())
}
