//! What passes between stages, and the optional ones.

use crate::harness::*;

cases! {
    interface_blocks flat_inputs stages_baked_apart discard_and_depth_output point_size clip_distance draw_parameters tessellation
    geometry point_size_in_geometry constants_reach_every_stage wgsl_draws
}

fn cover(gpu: &Gpu, size: [u32; 2], desc: GraphicsPipelineDesc) -> Result<String> {
    gpu.drawn(size, desc, |pass| pass.draw(0..3, 0..1))
}

/// [`COVER`] with more declarations and statements.
fn cover_with(declarations: &str, statements: &str) -> String {
    COVER.replace(
        "void main() {",
        &format!("{declarations} void main() {{ {statements}"),
    )
}

fn interface_blocks(gpu: &Gpu) -> Outcome {
    let block = "Data { vec2 pair; flat int whole; float array[2]; mat2 matrix; }";
    let vertex = cover_with(
        &format!("layout(location = 1) out {block} given;"),
        "given.pair = vec2(1, 2); given.whole = 3; given.array[0] = 4; given.array[1] = 5; given.matrix = mat2(6, 7, 8, 9);",
    );
    let fragment = format!(
        "layout(location = 1) in {block} got; layout(location = 0) out vec4 color;
        void main() {{ color = vec4(distance(vec4(got.pair.y, got.whole, got.array[1], got.matrix[1].x), vec4(2, 3, 5, 8)) < 1e-3); }}"
    );
    assert_eq!(
        cover(gpu, [1, 1], pipeline_desc(&vertex, &fragment, RGBA8))?,
        "W"
    );
    Ok(())
}

fn flat_inputs(gpu: &Gpu) -> Outcome {
    let vertex = cover_with(
        "layout(location = 1) flat out vec4 tint;",
        "tint = vec4(equal(ivec4(gl_VertexIndex), ivec4(0, 1, 2, 3)));",
    );
    let fragment = "layout(location = 1) flat in vec4 tint; layout(location = 0) out vec4 color; void main() { color = tint; }";
    let expected = if gpu.has(Feature::FirstProvokingVertex) {
        "RR"
    } else {
        "BB"
    };
    assert_eq!(
        cover(gpu, [2, 1], pipeline_desc(&vertex, fragment, RGBA8))?,
        expected
    );
    Ok(())
}

/// Locations decide, as in Vulkan: names, interpolation and unused outputs may differ.
fn stages_baked_apart(gpu: &Gpu) -> Outcome {
    let vertex = graphics_shader(&[(
        Stage::Vertex,
        &cover_with(
            "layout(location = 2) out vec4 given;",
            "given = vec4(0, 1, 1, 1);",
        ),
    )]);
    let fragment = "layout(location = 2) flat in vec4 got; layout(location = 0) out vec4 color; void main() { color = got; }";
    assert_eq!(
        cover(
            gpu,
            [1, 1],
            GraphicsPipelineDesc::new(&vertex, RGBA8)
                .shader(&graphics_shader(&[(Stage::Fragment, fragment)]))
        )?,
        "C"
    );
    Ok(())
}

fn discard_and_depth_output(gpu: &Gpu) -> Outcome {
    let (color, depth) = (
        gpu.target(RGBA8, 4, 1)?,
        gpu.target(TextureFormat::Depth16, 4, 1)?,
    );
    let target =
        cleared(&color).depth_stencil(DepthStencilAttachment::new(&depth).clear_depth(0.75));
    let fragment = "
        layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
        void main() { if (uv.x < 0.25) discard; gl_FragDepth = uv.x; color = vec4(1.0); }";
    gpu.render(
        &target,
        pipeline_desc(COVER, fragment, &target).depth_test(CompareOp::Less),
        |pass| pass.draw(0..3, 0..1),
    )?;
    assert_eq!(gpu.picture(&color)?, ".WW.");
    Ok(())
}

fn point_size(gpu: &Gpu) -> Outcome {
    let vertex = "void main() { gl_Position = vec4(0, 0.5, 0, 1); gl_PointSize = 2.0; }";
    let fragment = "layout(location = 0) out vec4 color; void main() { color = vec4(round(gl_PointCoord), 1, 1); }";
    assert_eq!(
        cover(
            gpu,
            [4, 4],
            pipeline_desc(vertex, fragment, RGBA8).topology(Topology::Points)
        )?,
        ".BM. .CW. .... ...."
    );
    Ok(())
}

const WHITE: &str = "layout(location = 0) out vec4 color; void main() { color = vec4(1.0); }";

fn clip_distance(gpu: &Gpu) -> Outcome {
    let vertex = COVER.replace(
        "gl_Position =",
        "gl_ClipDistance[0] = uv.y - 0.5; gl_Position =",
    );
    assert_eq!(
        cover(gpu, [1, 2], pipeline_desc(&vertex, WHITE, RGBA8))?,
        ". W"
    );
    Ok(())
}

fn draw_parameters(gpu: &Gpu) -> Outcome {
    let vertex = cover_with(
        "layout(location = 1) out vec4 tint;",
        "tint = vec4(gl_BaseInstance == 5, gl_BaseVertex == -7, gl_DrawID == 0, 1);",
    );
    let fragment = "layout(location = 1) in vec4 tint; layout(location = 0) out vec4 color; void main() { color = tint; }";
    let draw = |pass: &mut RenderPass<'_>| {
        pass.set_index_data(IndexFormat::Uint16, &[7u16, 8, 9])
            .draw_indexed(0..3, -7, 5..6)
    };
    assert_eq!(
        gpu.drawn(
            [1, 1],
            pipeline_desc(&format!("#version 460\n{vertex}"), fragment, RGBA8),
            draw
        )?,
        "W"
    );
    Ok(())
}

const TINTED: &str = "layout(location = 0) in vec4 tint; layout(location = 0) out vec4 color; void main() { color = tint; }";

fn tessellation(gpu: &Gpu) -> Outcome {
    let control = "
        layout(vertices = 1) out;
        layout(location = 0) out Point { vec4 tint; } points[];
        void main() {
            points[gl_InvocationID].tint = vec4(1, 0, 1, 1);
            for (int n = 0; n < 4; n++) gl_TessLevelOuter[n] = 3.0;
            gl_TessLevelInner[0] = 3.0; gl_TessLevelInner[1] = 3.0;
        }";
    // As in OpenGL, the domain's origin is at its lower left.
    let evaluation = "
        layout(quads, ccw) in;
        layout(location = 0) in Point { vec4 tint; } points[];
        layout(location = 0) out vec4 tint;
        void main() { tint = points[0].tint; gl_Position = vec4(gl_TessCoord.xy, 0.5, 1.0); }";
    let stages = [
        (Stage::Vertex, "void main() {}"),
        (Stage::TessellationControl, control),
        (Stage::TessellationEvaluation, evaluation),
        (Stage::Fragment, TINTED),
    ];
    let desc =
        GraphicsPipelineDesc::new(&graphics_shader(&stages), RGBA8).topology(Topology::Patches(3));
    assert_eq!(cover(gpu, [2, 2], desc.cull_mode(CullMode::Back))?, ".M ..");
    Ok(())
}

fn geometry(gpu: &Gpu) -> Outcome {
    let geometry = "
        layout(points) in; layout(triangle_strip, max_vertices = 4) out;
        layout(location = 0) out vec4 tint;
        void main() {
            for (int n = 0; n < 4; n++) {
                tint = vec4(0, 1, 1, 1);
                gl_Position = gl_in[0].gl_Position + vec4(n & 1, n >> 1, 0, 0);
                EmitVertex();
            }
        }";
    let stages = [
        (
            Stage::Vertex,
            "void main() { gl_Position = vec4(-1, 0, 0.5, 1); }",
        ),
        (Stage::Geometry, geometry),
        (Stage::Fragment, TINTED),
    ];
    let desc =
        GraphicsPipelineDesc::new(&graphics_shader(&stages), RGBA8).topology(Topology::Points);
    assert_eq!(
        cover(gpu, [2, 2], desc.clone().cull_mode(CullMode::Back))?,
        "C. .."
    );
    fails(
        gpu.new_graphics_pipeline(desc.topology(Topology::Lines)),
        ErrorKind::InvalidInput,
        &["takes 1", "given 2"],
    );
    Ok(())
}

fn point_size_in_geometry(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::GeometryShader)?;
    let geometry = "
        layout(points) in; layout(points, max_vertices = 1) out;
        void main() { gl_Position = vec4(0, 0.5, 0, 1); gl_PointSize = 2.0; EmitVertex(); }";
    let stages = [
        (Stage::Vertex, "void main() {}"),
        (Stage::Geometry, geometry),
        (Stage::Fragment, WHITE),
    ];
    let desc =
        GraphicsPipelineDesc::new(&graphics_shader(&stages), RGBA8).topology(Topology::Points);
    let picture = cover(gpu, [4, 4], desc);
    match gpu.profile.name {
        "vulkan-lean" => fails(picture, ErrorKind::Unsupported, &["`gl_PointSize`"]),
        _ => assert_eq!(picture?, ".WW. .WW. .... ...."),
    }
    Ok(())
}

fn constants_reach_every_stage(gpu: &Gpu) -> Outcome {
    let constant = "layout(constant_id = 3) const float LEVEL = 0.0;";
    let vertex = cover_with(
        &format!("{constant} layout(location = 1) out float red;"),
        "red = LEVEL;",
    );
    let fragment = format!(
        "{constant} layout(location = 1) in float red; layout(location = 0) out vec4 color; void main() {{ color = vec4(red, LEVEL, 0, 1); }}"
    );
    assert_eq!(
        cover(
            gpu,
            [1, 1],
            pipeline_desc(&vertex, &fragment, RGBA8).constant("LEVEL", 1.0f32)
        )?,
        "Y"
    );
    Ok(())
}

fn wgsl_draws(gpu: &Gpu) -> Outcome {
    let shader = bake::wgsl(
        "@group(0) @binding(0) var picture: texture_2d<f32>;
        @group(0) @binding(1) var nearest: sampler;
        @vertex fn corner(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f {
            return vec4f(f32(n & 1) * 8 - 1, f32(n >> 1) * 4, 0, 1);
        }
        @fragment fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f { return textureSample(picture, nearest, at.xy / 2); }",
    )?;
    let set = gpu.new_shader_resource_bindings([
        Binding::texture("picture", &gpu.texture_of("RG BW")?),
        Binding::sampler(1, &gpu.nearest()?),
    ])?;
    assert_eq!(
        gpu.drawn([2, 2], GraphicsPipelineDesc::new(&shader, RGBA8), |pass| {
            pass.set_shader_resources(&set).draw(0..3, 0..1)
        })?,
        "RG .."
    );
    Ok(())
}
