//! Clipping, and the edges of what the APIs agree on: wide points, the ends of lines, and tiny depths.

use crate::harness::*;

cases! {
    clipped_triangles_reach_every_view views_keep_their_own_depth wide_points_off_the_target
    wide_points_heed_viewport_and_scissor a_closed_line_strip tiny_depths
    tiny_depths_in_perspective tiny_depths_take_a_bias a_shader_sees_a_tiny_depth
}

const TARGET: TextureUsage = TextureUsage::RENDER_TARGET;
const DEPTH: TextureFormat = TextureFormat::Depth32Float;

/// Red in view 0, yellow in view 1, and magenta in view 2.
const BY_VIEW: &str = "
    #extension GL_EXT_multiview : require
    layout(location = 0) out vec4 color;
    void main() { color = vec4(1, gl_ViewIndex & 1, gl_ViewIndex >> 1, 1); }";

fn three_layers(gpu: &Gpu, format: TextureFormat) -> Result<Texture> {
    gpu.new_texture(TextureDesc::new_2d(format, 2, 1).array(3).usage(TARGET))
}

fn clipped_triangles_reach_every_view(gpu: &Gpu) -> Outcome {
    let layers = three_layers(gpu, RGBA8)?;
    let target = cleared(layers.view().layers(..));
    gpu.render(&target, pipeline_desc(COVER, BY_VIEW, &target), |pass| {
        pass.draw(0..3, 0..1)
    })?;
    assert_eq!(gpu.picture(&layers)?, "RR YY MM");
    Ok(())
}

/// The depth is loaded, and then discarded.
fn views_keep_their_own_depth(gpu: &Gpu) -> Outcome {
    let layers = three_layers(gpu, RGBA8)?;
    let depth = three_layers(gpu, DEPTH)?;
    for (layer, value) in [(0, 1.0), (1, 0.0), (2, 1.0)] {
        let attachment = DepthStencilAttachment::new(depth.view().layer(layer)).clear_depth(value);
        let target = RenderTarget::new().depth_stencil(attachment);
        gpu.frame(|frame| frame.render_pass(&target).map(drop))?;
    }
    let attachment = DepthStencilAttachment::new(depth.view().layers(..)).discard();
    let target = cleared(layers.view().layers(..)).depth_stencil(attachment);
    let desc = pipeline_desc(COVER, BY_VIEW, &target).depth_test(CompareOp::Less);
    gpu.render(&target, desc, |pass| pass.draw(0..3, 0..1))?;
    assert_eq!(gpu.picture(&layers)?, "RR .. MM");
    Ok(())
}

/// A place in a viewport of 4 by 4 pixels.
fn at(x: f32, y: f32) -> [f32; 3] {
    [x / 2.0 - 1.0, 1.0 - y / 2.0, 0.0]
}

fn wide_points() -> GraphicsPipelineDesc {
    let vertex = PLACE.replace("= position;", "= position; gl_PointSize = 4.0;");
    pipeline_desc(&vertex, PAINT, RGBA8)
        .vertex_buffer(VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0))
        .topology(Topology::Points)
}

fn wide_points_off_the_target(gpu: &Gpu) -> Outcome {
    let picture = gpu.drawn([4, 4], wide_points(), |pass| {
        fill(pass, &[at(-1.0, 0.0)], 'G')?;
        fill(pass, &[at(4.0, 5.0)], 'R')
    })?;
    assert_eq!(picture, "G... G... .... ..RR");
    Ok(())
}

/// Later pipelines have the viewport that was set.
fn wide_points_heed_viewport_and_scissor(gpu: &Gpu) -> Outcome {
    let triangles = gpu.new_graphics_pipeline(painter(RGBA8))?;
    let picture = gpu.drawn([6, 4], wide_points(), |pass| {
        pass.set_viewport(Rect::new(0, 0, 4, 4));
        fill(pass, &[at(1.0, -1.0)], 'R')?;
        pass.set_viewport(Rect::new(2, 0, 4, 4))
            .set_scissor(Rect::new(0, 2, 6, 2));
        fill(pass, &[at(5.0, 1.0)], 'G')?;
        fill(pass.set_pipeline(&triangles), &columns(1..2, 0.0), 'B')
    })?;
    assert_eq!(picture, "RRR... ...... ...B.G ...B..");
    Ok(())
}

/// A square through the centres of the outermost of 4 by 4 pixels.
fn outline(gpu: &Gpu) -> Result<String> {
    let corners = [
        at(0.5, 0.5),
        at(3.5, 0.5),
        at(3.5, 3.5),
        at(0.5, 3.5),
        at(0.5, 0.5),
    ];
    let desc = painter(RGBA8).topology(Topology::LineStrip);
    gpu.drawn([4, 4], desc, |pass| fill(pass, &corners, 'G'))
}

/// Every API leaves the corners to the driver. Vulkan is given OpenGL's rule, so those two agree on one device.
fn a_closed_line_strip(gpu: &Gpu) -> Outcome {
    let picture = outline(gpu)?;
    let rows: Vec<&str> = picture.split(' ').collect();
    assert_eq!(
        [&rows[0][1..3], rows[1], rows[2], &rows[3][1..3]],
        ["GG", "G..G", "G..G", "GG"]
    );

    if gpu.profile.backend == Backend::Vulkan && !gpu.profile.is_lean {
        let opengl = gpu.another_with(|options| options.backend(Backend::Gl))?;
        if opengl.adapter().name.starts_with(&gpu.adapter().name) {
            assert_eq!(picture, outline(&opengl)?);
        }
    }
    Ok(())
}

/// The depths that a draw of `vertices` writes to a row of four pixels.
fn depths_of(gpu: &Gpu, vertices: &[[f32; 4]], slope_bias: f32) -> Result<Vec<f32>> {
    let depth = gpu.target(DEPTH, 4, 1)?;
    let target =
        RenderTarget::new().depth_stencil(DepthStencilAttachment::new(&depth).clear_depth(0.0));
    let desc = GraphicsPipelineDesc::new(&graphics_shader(&[(Stage::Vertex, PLACE)]), &target)
        .vertex_buffer(VertexLayout::per_vertex(16).attribute(0, VertexFormat::Float32x4, 0))
        .depth_bias(0, slope_bias)
        .depth_test(CompareOp::Greater);
    gpu.render(&target, desc, |pass| {
        pass.set_vertex_data(0, vertices)
            .draw(0..vertices.len() as u32, 0..1)
    })?;
    gpu.texels(&depth)
}

#[track_caller]
fn assert_depths(actual: &[f32], expected: [f32; 4]) {
    assert_eq!(actual.len(), expected.len());
    for (&depth, wanted) in actual.iter().zip(expected) {
        assert!(
            (depth / wanted - 1.0).abs() < 1e-5,
            "{actual:?} is not {expected:?}"
        );
    }
}

fn tiny_depths(gpu: &Gpu) -> Outcome {
    let expected = [1.2345e-8, 3e-20, 0.001, 0.7];
    let mut vertices = Vec::new();
    for (column, depth) in (0..).zip(expected) {
        vertices.extend(columns(column..column + 1, depth).map(|[x, y, z]| [x, y, z, 1.0]));
    }
    assert_depths(&depths_of(gpu, &vertices, 0.0)?, expected);
    Ok(())
}

/// Reversed depth with no far plane, on a wall that recedes to the right. Depth is linear on the screen.
fn distant_wall() -> [[f32; 4]; 6] {
    columns(0..4, 0.0).map(|[x, y, _]| {
        let distance = if x < 0.0 { 1000.0 } else { 5000.0 };
        [x * distance, y * distance, 1e-4, distance]
    })
}

fn tiny_depths_in_perspective(gpu: &Gpu) -> Outcome {
    assert_depths(
        &depths_of(gpu, &distant_wall(), 0.0)?,
        [9e-8, 7e-8, 5e-8, 3e-8],
    );
    Ok(())
}

/// The wall's slope is 2e-8 for each pixel.
fn tiny_depths_take_a_bias(gpu: &Gpu) -> Outcome {
    assert_depths(
        &depths_of(gpu, &distant_wall(), 0.5)?,
        [10e-8, 8e-8, 6e-8, 4e-8],
    );
    Ok(())
}

fn a_shader_sees_a_tiny_depth(gpu: &Gpu) -> Outcome {
    let fragment = "
        layout(location = 0) out vec4 color;
        void main() { color = vec4(abs(gl_FragCoord.z * 1e8 - 1.2345) < 1e-4); }";
    let desc = pipeline_desc(PLACE, fragment, RGBA8)
        .vertex_buffer(VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0));
    let picture = gpu.drawn([1, 1], desc, |pass| {
        pass.set_vertex_data(0, &columns(0..4, 1.2345e-8))
            .draw(0..6, 0..1)
    })?;
    assert_eq!(picture, "W");
    Ok(())
}
