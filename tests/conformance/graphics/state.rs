//! Conventions, and the fixed-function state of pipelines and passes.

use crate::harness::*;

cases! {
    fragment_coordinates_and_derivatives depth_runs_from_0_to_1 other_clip_spaces winding viewports scissors depth_tests depth_bias
    depth_clamp stencil blending independent_blending dual_source_blending wireframe wide_lines state_survives_pipeline_changes
}

fn fragment_coordinates_and_derivatives(gpu: &Gpu) -> Outcome {
    assert_eq!(
        gpu.shaded(
            [3, 2],
            "",
            "vec4(gl_FragCoord.x == 0.5, gl_FragCoord.y == 0.5, 0, 1)",
            []
        )?,
        "YGG R.."
    );
    assert_eq!(
        gpu.shaded(
            [2, 2],
            "",
            "vec4(dFdx(uv.x) > 0.0, dFdy(uv.y) > 0.0, dFdy(gl_FragCoord.y) > 0.0, 1)",
            []
        )?,
        "WW WW"
    );
    Ok(())
}

/// Four pixels, and depths that start at 0.5.
fn with_depth(gpu: &Gpu, format: TextureFormat) -> Result<(Texture, RenderTarget)> {
    let (color, depth) = (gpu.target(RGBA8, 4, 1)?, gpu.target(format, 4, 1)?);
    let target = cleared(&color).depth_stencil(
        DepthStencilAttachment::new(&depth)
            .clear_depth(0.5)
            .clear_stencil(1),
    );
    Ok((color, target))
}

/// Draws a column at each depth.
fn at_depths(
    gpu: &Gpu,
    depths: [f32; 4],
    state: impl FnOnce(GraphicsPipelineDesc) -> GraphicsPipelineDesc,
) -> Result<String> {
    let (color, target) = with_depth(gpu, TextureFormat::Depth32Float)?;
    gpu.render(&target, state(painter(&target)), |pass| {
        (0..)
            .zip(depths)
            .try_for_each(|(n, z)| fill(pass, &columns(n..n + 1, z), 'G'))
    })?;
    gpu.picture(&color)
}

fn depth_runs_from_0_to_1(gpu: &Gpu) -> Outcome {
    assert_eq!(at_depths(gpu, [-0.1, 0.1, 0.9, 1.1], |desc| desc)?, ".GG.");
    let (color, target) = with_depth(gpu, TextureFormat::Depth32Float)?;
    let fragment =
        "layout(location = 0) out vec4 color; void main() { color = vec4(gl_FragCoord.z); }";
    let desc = pipeline_desc(PLACE, fragment, &target)
        .vertex_buffer(VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0));
    gpu.render(&target, desc.depth_test(CompareOp::Always), |pass| {
        pass.set_vertex_data(0, &columns(0..4, 0.25))
            .draw(0..6, 0..1)?;
        pass.set_viewport(Viewport::new(Rect::new(1, 0, 3, 1)).depth_range(0.5, 1.0))
            .draw(0..6, 0..1)
    })?;
    assert_near(&gpu.texels::<u8>(&color)?[3..5], &[64, 159], 1);
    Ok(())
}

fn other_clip_spaces(gpu: &Gpu) -> Outcome {
    for (clip_space, z, expected) in [
        (ClipSpace::OpenGl, -0.5, "G. .."),
        (ClipSpace::Vulkan, 0.5, ".. G."),
    ] {
        let source = |stage, text| bake::Source::glsl(stage, &format!("#version 450\n{text}"));
        let shader = bake::Baker::new()
            .source(source(Stage::Vertex, PLACE))
            .source(source(Stage::Fragment, PAINT))
            .clip_space(clip_space)
            .bake()?;
        let desc = GraphicsPipelineDesc::new(&shader, RGBA8)
            .vertex_buffer(VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0));
        assert_eq!(
            gpu.drawn([2, 2], desc, |pass| fill(
                pass,
                &quad([-1.0, 1.0, 0.0, 0.0], z),
                'G'
            ))?,
            expected
        );
    }
    Ok(())
}

/// Counter-clockwise on the left, and clockwise on the right.
fn both_windings() -> Vec<[f32; 3]> {
    columns(0..2, 0.0)
        .into_iter()
        .chain(columns(2..4, 0.0).into_iter().rev())
        .collect()
}

fn winding(gpu: &Gpu) -> Outcome {
    let fragment = "layout(location = 0) out vec4 color; void main() { color = vec4(!gl_FrontFacing, gl_FrontFacing, 0, 1); }";
    let desc = pipeline_desc(PLACE, fragment, RGBA8)
        .vertex_buffer(VertexLayout::per_vertex(12).attribute(0, VertexFormat::Float32x3, 0));
    for (desc, expected) in [
        (desc.clone(), "GR"),
        (desc.clone().cull_mode(CullMode::Back), "G."),
        (desc.clone().cull_mode(CullMode::Front), ".R"),
        (
            desc.cull_mode(CullMode::Back)
                .front_face(FrontFace::Clockwise),
            ".G",
        ),
    ] {
        assert_eq!(
            gpu.drawn([2, 1], desc, |pass| pass
                .set_vertex_data(0, &both_windings())
                .draw(0..12, 0..1))?,
            expected
        );
    }
    Ok(())
}

fn viewports(gpu: &Gpu) -> Outcome {
    let top_left = |rect| {
        gpu.drawn([4, 3], painter(RGBA8), |pass| {
            fill(
                pass.set_viewport(rect),
                &quad([-1.0, 1.0, 0.0, 0.0], 0.0),
                'G',
            )
        })
    };
    assert_eq!(top_left(Rect::new(1, 1, 2, 2))?, ".... .G.. ....");
    assert_eq!(top_left(Rect::new(-2, -1, 8, 4))?, "GG.. .... ....");
    assert_eq!(top_left(Rect::new(0, 0, 0, 3))?, ".... .... ....");
    Ok(())
}

fn scissors(gpu: &Gpu) -> Outcome {
    let cut = |rect| {
        gpu.drawn([3, 3], painter(RGBA8), |pass| {
            fill(pass.set_scissor(rect), &columns(0..4, 0.0), 'G')
        })
    };
    assert_eq!(cut(Rect::new(1, 0, 1, 2))?, ".G. .G. ...");
    assert_eq!(cut(Rect::new(-5, 2, 7, u32::MAX))?, "... ... GG.");
    assert_eq!(cut(Rect::new(7, 7, 1, 1))?, "... ... ...");
    Ok(())
}

fn depth_tests(gpu: &Gpu) -> Outcome {
    use CompareOp::*;
    let all = [
        Never,
        Less,
        Equal,
        LessOrEqual,
        Greater,
        NotEqual,
        GreaterOrEqual,
        Always,
    ];
    for (compare, expected) in all.into_iter().zip([
        "....", "G...", ".G..", "GG..", "..GG", "G.GG", ".GGG", "GGGG",
    ]) {
        assert_eq!(
            at_depths(gpu, [0.25, 0.5, 0.75, 1.0], |desc| desc.depth_test(compare))?,
            expected,
            "{compare:?}"
        );
    }
    // AMD has no depth of 24 bits.
    let has_24_bits = !gpu.format_support(TextureFormat::Depth24).uses().is_empty();
    let format = if has_24_bits {
        TextureFormat::Depth24
    } else {
        TextureFormat::Depth16
    };
    let (color, target) = with_depth(gpu, format)?;
    for (desc, expected) in [
        (painter(&target).depth_test(Less), "RRG."),
        (painter(&target).depth_test_read_only(Less), "RGG."),
    ] {
        gpu.render(&target, desc, |pass| {
            fill(pass, &columns(0..2, 0.1), 'R').and_then(|()| fill(pass, &columns(1..3, 0.2), 'G'))
        })?;
        assert_eq!(gpu.picture(&color)?, expected);
    }
    Ok(())
}

fn depth_bias(gpu: &Gpu) -> Outcome {
    assert_eq!(
        at_depths(gpu, [0.5, 0.5, 0.6, 0.4], |desc| desc
            .depth_test(CompareOp::Less)
            .depth_bias(-100, 0.0))?,
        "GG.G"
    );
    Ok(())
}

fn depth_clamp(gpu: &Gpu) -> Outcome {
    assert_eq!(
        at_depths(gpu, [-0.5, 0.1, 0.9, 1.5], |desc| desc
            .depth_test(CompareOp::Greater)
            .depth_clamp(true))?,
        "..GG"
    );
    Ok(())
}

fn stencil(gpu: &Gpu) -> Outcome {
    let (color, target) = with_depth(gpu, gpu.depth_stencil_format())?;
    let (always, equal) = (
        StencilFace::new(CompareOp::Always),
        StencilFace::new(CompareOp::Equal),
    );
    let mark = painter(&target).stencil_test(
        always.on_pass(StencilOp::IncrementAndClamp),
        always.on_pass(StencilOp::Invert),
    );
    let mark = gpu.new_graphics_pipeline(mark.stencil_masks(0xFF, 0x0F))?;
    let test = gpu.new_graphics_pipeline(
        painter(&target)
            .stencil_test(equal, equal)
            .stencil_masks(0x7F, 0),
    )?;
    gpu.frame(|frame| {
        let mut pass = frame.render_pass(&target)?;
        fill(
            pass.set_pipeline(&mark).set_scissor(Rect::new(1, 0, 3, 1)),
            &both_windings(),
            '.',
        )?;
        pass.set_pipeline(&test).set_scissor(Rect::new(0, 0, 4, 1));
        [(1, 'R'), (2, 'G'), (0x8E, 'B')]
            .into_iter()
            .try_for_each(|(value, letter)| {
                fill(
                    pass.set_stencil_reference(value),
                    &columns(0..4, 0.0),
                    letter,
                )
            })
    })?;
    assert_eq!(gpu.picture(&color)?, "RGBB");
    Ok(())
}

fn blending(gpu: &Gpu) -> Outcome {
    use BlendFactor::*;
    let (source, destination, constant) = (
        [0.8, 0.4, 0.2, 0.6],
        [0.2, 0.6, 0.4, 0.8],
        [0.5, 0.25, 1.0, 0.75],
    );
    let texture = gpu.target(RGBA8, 1, 1)?;
    let check = |blend: Blend, expected: &dyn Fn(usize) -> f64| {
        let target = RenderTarget::new().color(ColorAttachment::new(&texture).clear(destination));
        gpu.render(
            &target,
            pipeline_desc(COVER, PAINT, RGBA8).blend(blend),
            |pass| {
                pass.set_blend_constant(constant.map(|c: f64| c as f32))
                    .set_push_constants(&source.map(|c: f64| c as f32))
                    .draw(0..3, 0..1)
            },
        )?;
        assert_near(
            &gpu.texels(&texture)?,
            &[0, 1, 2, 3].map(|n| (expected(n) * 255.0).round() as u8),
            2,
        );
        Outcome::Ok(())
    };
    for (factor, opposite, value) in [
        (One, Zero, [1.0; 4]),
        (SrcColor, OneMinusSrcColor, source),
        (DstColor, OneMinusDstColor, destination),
        (SrcAlpha, OneMinusSrcAlpha, [source[3]; 4]),
        (DstAlpha, OneMinusDstAlpha, [destination[3]; 4]),
        (ConstantColor, OneMinusConstantColor, constant),
        (ConstantAlpha, OneMinusConstantAlpha, [constant[3]; 4]),
    ] {
        check(Blend::new(factor, opposite, BlendOp::Add), &|n| {
            source[n] * value[n] + destination[n] * (1.0 - value[n])
        })?;
    }
    check(Blend::new(SrcAlphaSaturate, Zero, BlendOp::Add), &|n| {
        source[n] * [0.2, 0.2, 0.2, 1.0][n]
    })?;
    check(Blend::new(One, One, BlendOp::Subtract), &|n| {
        source[n] - destination[n]
    })?;
    check(Blend::new(One, One, BlendOp::ReverseSubtract), &|n| {
        destination[n] - source[n]
    })?;
    check(
        Blend::new(Zero, Zero, BlendOp::Min).alpha(Zero, Zero, BlendOp::Max),
        &|n| [0.2, 0.4, 0.2, 0.8][n],
    )?;
    check(Blend::ALPHA, &|n| [0.56, 0.48, 0.28, 0.92][n])
}

fn independent_blending(gpu: &Gpu) -> Outcome {
    let [first, second] = [gpu.target(RGBA8, 1, 1)?, gpu.target(RGBA8, 1, 1)?];
    let target = [&first, &second]
        .into_iter()
        .fold(RenderTarget::new(), |target, texture| {
            target.color(ColorAttachment::new(texture).clear([1.0, 0.0, 0.0, 1.0]))
        });
    let fragment = "layout(location = 0) out vec4 colors[2]; void main() { colors[0] = vec4(0, 1, 0, 1); colors[1] = vec4(0, 0, 1, 1); }";
    gpu.render(
        &target,
        pipeline_desc(COVER, fragment, &target).target_blend(1, Blend::ADD),
        |pass| pass.draw(0..3, 0..1),
    )?;
    assert_eq!([gpu.picture(&first)?, gpu.picture(&second)?], ["G", "M"]);
    Ok(())
}

fn dual_source_blending(gpu: &Gpu) -> Outcome {
    let fragment = "
        layout(location = 0, index = 0) out vec4 color; layout(location = 0, index = 1) out vec4 weight;
        void main() { color = vec4(1, 1, 0, 1); weight = vec4(0, 1, 1, 1); }";
    let desc = pipeline_desc(COVER, fragment, RGBA8).blend(Blend::new(
        BlendFactor::Src1Color,
        BlendFactor::Zero,
        BlendOp::Add,
    ));
    assert_eq!(gpu.drawn([1, 1], desc, |pass| pass.draw(0..3, 0..1))?, "G");
    Ok(())
}

fn wireframe(gpu: &Gpu) -> Outcome {
    let corner = [[-0.75, 0.75, 0.0], [-0.75, -9.0, 0.0], [9.0, 0.75, 0.0]];
    let picture = gpu.drawn([4, 4], painter(RGBA8).wireframe(true), |pass| {
        fill(pass, &corner, 'G')
    })?;
    assert_eq!(&picture[1..14], "GGG G... G...");
    Ok(())
}

fn wide_lines(gpu: &Gpu) -> Outcome {
    let desc = painter(RGBA8).topology(Topology::Lines).line_width(3.0);
    assert_eq!(
        gpu.drawn([2, 4], desc, |pass| fill(
            pass,
            &[[-2.0, 0.25, 0.0], [2.0, 0.25, 0.0]],
            'G'
        ))?,
        "GG GG GG .."
    );
    Ok(())
}

fn state_survives_pipeline_changes(gpu: &Gpu) -> Outcome {
    let adding = gpu.new_graphics_pipeline(painter(RGBA8).blend(Blend::ADD))?;
    let picture = gpu.drawn([4, 1], painter(RGBA8), |pass| {
        fill(
            pass.set_scissor(Rect::new(1, 0, 3, 1))
                .set_viewport(Rect::new(0, 0, 3, 1)),
            &columns(0..4, 0.0),
            'R',
        )?;
        pass.set_push_constants(&paint('G'))
            .set_pipeline(&adding)
            .draw(0..6, 0..1)
    })?;
    assert_eq!(picture, ".YY.");
    Ok(())
}
