//! What stages pass on and share, in forms that a translator or a driver gets wrong without help.

use crate::harness::*;

cases! {
    outputs_narrower_than_their_target varyings_that_nothing_reads nested_structures_between_stages invariant_varyings
    initializers_hold_for_every_stage sample_masks arrays_for_a_patch discard_in_spirv_1_6 interpolation_functions
    stages_of_different_versions
}

/// The picture of one pixel, from stages that are given as declarations and the body of `main`.
fn linked(gpu: &Gpu, vertex: [&str; 2], fragment: [&str; 2]) -> Result<String> {
    let cover =
        "gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0, 0.0, 1.0);";
    let vertex = format!("{} void main() {{ {cover} {}; }}", vertex[0], vertex[1]);
    let fragment = format!(
        "{} out vec4 color; void main() {{ {}; }}",
        fragment[0], fragment[1]
    );
    gpu.drawn([1, 1], pipeline_desc(&vertex, &fragment, RGBA8), |pass| {
        pass.draw(0..3, 0..1)
    })
}

/// The other channels keep what they held.
fn outputs_narrower_than_their_target(gpu: &Gpu) -> Outcome {
    for (format, order) in [
        (RGBA8, [0, 1, 2, 3]),
        (TextureFormat::Bgra8Unorm, [2, 1, 0, 3]),
    ] {
        for (ty, value, expected) in [
            ("float", "1.0", [255, 51, 102, 153]),
            ("vec2", "1, 0", [255, 0, 102, 153]),
            ("vec3", "0, 1, 0", [0, 255, 0, 153]),
        ] {
            let fragment = format!(
                "layout(location = 0) out {ty} color; void main() {{ color = {ty}({value}); }}"
            );
            let texture = gpu.target(format, 8, 1)?;
            let target = RenderTarget::new()
                .color(ColorAttachment::new(&texture).clear([0.0, 0.2, 0.4, 0.6]));
            gpu.render(&target, pipeline_desc(COVER, &fragment, format), |pass| {
                pass.draw(0..3, 0..1)
            })?;
            assert_eq!(
                gpu.texels::<[u8; 4]>(&texture)?,
                [order.map(|at| expected[at]); 8],
                "a {ty} to {format:?}"
            );
        }
    }
    Ok(())
}

fn varyings_that_nothing_reads(gpu: &Gpu) -> Outcome {
    let vertex = [
        "in vec3 unfed; out vec4 tint; out int id;",
        "tint = vec4(0, 1, 0, 1); id = 1",
    ];
    assert_eq!(
        linked(
            gpu,
            vertex,
            ["in vec4 tint; in vec3 normal;", "color = tint"]
        )?,
        "G"
    );
    Ok(())
}

fn nested_structures_between_stages(gpu: &Gpu) -> Outcome {
    let types = "struct Light { vec4 tints[2]; }; struct Scene { float gain; Light light; };";
    let [outputs, inputs] =
        ["out", "in"].map(|way| format!("{types} {way} Block {{ Scene scene; Light lamp; }};"));
    let vertex = [
        &*outputs,
        "lamp = Light(vec4[](vec4(0, 0, 1, 1), vec4(1, 0, 0, 1))); scene = Scene(1.0, lamp)",
    ];
    assert_eq!(
        linked(
            gpu,
            vertex,
            [
                &inputs,
                "color = scene.gain * scene.light.tints[1] + lamp.tints[0]"
            ]
        )?,
        "M"
    );
    Ok(())
}

fn invariant_varyings(gpu: &Gpu) -> Outcome {
    let vertex = [
        "invariant gl_Position; invariant out vec4 tint;",
        "tint = vec4(0, 1, 1, 1)",
    ];
    assert_eq!(
        linked(
            gpu,
            vertex,
            ["#version 330\ninvariant in vec4 tint;", "color = tint"]
        )?,
        "C"
    );
    Ok(())
}

fn initializers_hold_for_every_stage(gpu: &Gpu) -> Outcome {
    let vertex = [
        "uniform float red = 1.0, green; out float passed;",
        "passed = green",
    ];
    let fragment = [
        "uniform float red, green = 1.0; in float passed;",
        "color = vec4(red, passed, 0, 1)",
    ];
    assert_eq!(linked(gpu, vertex, fragment)?, "Y");
    Ok(())
}

fn sample_masks(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::SampleShading)?;
    let glsl = "layout(location = 0) out vec4 color;
        void main() { gl_SampleMask[0] = gl_SampleMaskIn[0] & 5; color = vec4(1.0); }";
    let wgsl = "struct Output { @location(0) color: vec4f, @builtin(sample_mask) mask: u32 }
        @fragment fn main(@builtin(sample_mask) mask: u32) -> Output { return Output(vec4f(1.0), mask & 5u); }";
    for fragment in [
        graphics_shader(&[(Stage::Fragment, glsl)]),
        bake::wgsl(wgsl)?,
    ] {
        let samples = TextureDesc::new_2d(RGBA8, 1, 1)
            .samples(4)
            .usage(TextureUsage::RENDER_TARGET);
        let (samples, resolved) = (gpu.new_texture(samples)?, gpu.target(RGBA8, 1, 1)?);
        let target = RenderTarget::new().color(
            ColorAttachment::new(&samples)
                .clear([0.0; 4])
                .resolve_to(&resolved),
        );
        let desc =
            GraphicsPipelineDesc::new(&graphics_shader(&[(Stage::Vertex, COVER)]), target.layout());
        let drawn = gpu.render(&target, desc.shader(&fragment), |pass| {
            pass.draw(0..3, 0..1)
        });
        match gpu.backend() {
            Backend::Wgpu if !gpu.is_wgpu_without_vulkan() => {
                fails(drawn, ErrorKind::Unsupported, &["sample mask"])
            }
            _ => assert_near(
                &drawn.and_then(|()| gpu.texels::<u8>(&resolved))?,
                &[128; 4],
                1,
            ),
        }
    }
    Ok(())
}

fn arrays_for_a_patch(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Tessellation)?;
    let control = "layout(vertices = 1) out; patch out vec4 tints[2];
        void main() {
            tints = vec4[](vec4(1, 0, 0, 1), vec4(0, 0, 1, 1));
            gl_TessLevelOuter = float[](1.0, 1.0, 1.0, 1.0); gl_TessLevelInner = float[](1.0, 1.0);
        }";
    let evaluation = "layout(quads) in; patch in vec4[2] tints; out vec4 tint;
        void main() { tint = tints[1]; gl_Position = vec4(gl_TessCoord.xy * 2.0 - 1.0, 0.0, 1.0); }";
    let stages = [
        (Stage::Vertex, "void main() {}"),
        (Stage::TessellationControl, control),
        (Stage::TessellationEvaluation, evaluation),
        (
            Stage::Fragment,
            "in vec4 tint; out vec4 color; void main() { color = tint; }",
        ),
    ];
    let desc =
        GraphicsPipelineDesc::new(&graphics_shader(&stages), RGBA8).topology(Topology::Patches(1));
    assert_eq!(gpu.drawn([1, 1], desc, |pass| pass.draw(0..1, 0..1))?, "B");
    Ok(())
}

fn discard_in_spirv_1_6(gpu: &Gpu) -> Outcome {
    for bytes in [
        &include_bytes!("../../fixtures/discard.spv")[..],
        include_bytes!("../../fixtures/demote.spv"),
    ] {
        let desc = GraphicsPipelineDesc::new(&graphics_shader(&[(Stage::Vertex, COVER)]), RGBA8);
        let drawn = gpu.drawn([2, 1], desc.shader(&bake::spirv(bytes)?), |pass| {
            pass.draw(0..3, 0..1)
        });
        // Before Vulkan 1.3, demoting is optional.
        let is_demoting = bytes == include_bytes!("../../fixtures/demote.spv");
        if is_demoting && gpu.is_before_vulkan_1_3() && drawn.is_err() {
            fails(drawn, ErrorKind::Unsupported, &["DemoteToHelperInvocation"]);
        } else {
            assert_eq!(drawn?, ".W");
        }
    }
    Ok(())
}

fn interpolation_functions(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::SampleShading)?;
    let picture = gpu.shaded(
        [1, 1],
        "",
        "vec4(step(0.6, interpolateAtOffset(uv, vec2(0.25, -0.25))), 0, 1)",
        [],
    );
    assert_eq!(picture?, "R");
    Ok(())
}

fn stages_of_different_versions(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::GeometryShader)?;
    let geometry = "#version 450
        layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
        void main() { for (int n = 0; n < 3; n++) { gl_Position = gl_in[n].gl_Position; EmitVertex(); } }";
    let stages = [
        (Stage::Vertex, &*format!("#version 330\n{PLACE}")),
        (Stage::Geometry, geometry),
        (
            Stage::Fragment,
            "#version 400\nout vec4 color; void main() { color = vec4(1.0); }",
        ),
    ];
    let positions = VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0);
    let desc = GraphicsPipelineDesc::new(&graphics_shader(&stages), RGBA8).vertex_buffer(positions);
    assert_eq!(
        gpu.drawn([2, 1], desc, |pass| pass
            .set_vertex_data(0, &columns(0..4, 0.5))
            .draw(0..6, 0..1))?,
        "WW"
    );
    Ok(())
}
