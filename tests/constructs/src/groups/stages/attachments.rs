//! The shapes of fragment outputs, and how they are blended.

use super::scene::SIZE;
use super::scene::{Color, Scene, expect_depths, new_attachment, read_depths, read_texels, render};
use super::text::{Cells, Code, shows};
use crate::cell::{Cell, Outcome, expect_words};
use rhi::{
    Blend, BlendFactor, BlendOp, ColorAttachment, DepthStencilAttachment, RenderTarget, Rhi,
    Shader, Stage, TextureFormat,
};

/// What each channel holds before the draw.
pub const KEPT: u32 = 9;

struct Outputs {
    name: &'static str,
    format: TextureFormat,
    declarations: &'static str,
    /// They may use `one`.
    statements: &'static str,
    /// The texel of each attachment.
    expected: &'static [[u32; 4]],
}

const OUTPUTS: [Outputs; 10] = [
    Outputs {
        name: "float",
        format: TextureFormat::Rgba32Float,
        declarations: "layout(location = 0) out vec3 a; layout(location = 1) out float b;",
        statements: "a = vec3(one, 2, 3); b = 4;",
        expected: &[[1, 2, 3, KEPT], [4, KEPT, KEPT, KEPT]],
    },
    Outputs {
        name: "int",
        format: TextureFormat::Rgba32Sint,
        declarations: "layout(location = 0) out ivec4 a; layout(location = 1) out ivec2 b;",
        statements: "a = ivec4(one, 2, 3, 4); b = ivec2(5, 6);",
        expected: &[[1, 2, 3, 4], [5, 6, KEPT, KEPT]],
    },
    Outputs {
        name: "uint",
        format: TextureFormat::Rgba32Uint,
        declarations: "layout(location = 0) out uint a; layout(location = 1) out uvec4 b;",
        statements: "a = uint(one); b = uvec4(2, 3, 4, 5);",
        expected: &[[1, KEPT, KEPT, KEPT], [2, 3, 4, 5]],
    },
    Outputs {
        name: "float16",
        format: TextureFormat::Rgba32Float,
        declarations: "layout(location = 0) out f16vec4 a;",
        statements: "a = f16vec4(one, 2, 3, 4);",
        expected: &[[1, 2, 3, 4]],
    },
    Outputs {
        name: "array",
        format: TextureFormat::Rgba32Float,
        declarations: "layout(location = 0) out vec4 a[2];",
        statements: "a[0] = vec4(one, 2, 3, 4); a[1] = a[0] + 4;",
        expected: &[[1, 2, 3, 4], [5, 6, 7, 8]],
    },
    Outputs {
        name: "array_indexed_by_variable",
        format: TextureFormat::Rgba32Float,
        declarations: "layout(location = 0) out vec2 a[2];",
        statements: "a[one] = vec2(1, 2); a[one - 1] = vec2(3, 4);",
        expected: &[[3, 4, KEPT, KEPT], [1, 2, KEPT, KEPT]],
    },
    Outputs {
        name: "component",
        format: TextureFormat::Rgba32Float,
        declarations: "layout(location = 0, component = 0) out float a;
            layout(location = 0, component = 2) out vec2 b; layout(location = 1, component = 1) out float c;",
        statements: "a = one; b = vec2(2, 3); c = 4;",
        expected: &[[1, KEPT, 2, 3], [KEPT, 4, KEPT, KEPT]],
    },
    Outputs {
        name: "gap",
        format: TextureFormat::Rgba32Float,
        declarations: "layout(location = 1) out vec4 a;",
        statements: "a = vec4(one, 2, 3, 4);",
        expected: &[[KEPT; 4], [1, 2, 3, 4]],
    },
    Outputs {
        name: "more_than_attachments",
        format: TextureFormat::Rgba32Float,
        declarations: "layout(location = 0) out vec4 a; layout(location = 3) out ivec2 b;",
        statements: "b = ivec2(one, 2); a = vec4(b, 3, 4);",
        expected: &[[1, 2, 3, 4]],
    },
    Outputs {
        name: "first_source_alone",
        format: TextureFormat::Rgba32Float,
        declarations: "layout(location = 0, index = 0) out vec4 a; layout(location = 1) out vec4 b;",
        statements: "a = vec4(one, 2, 3, 4); b = a + 4;",
        expected: &[[1, 2, 3, 4], [5, 6, 7, 8]],
    },
];

pub fn cells() -> Vec<Cell> {
    let mut cells = Cells::new("attachments");
    for outputs in &OUTPUTS {
        let statements = format!("int one = int(gl_FragCoord.x) + 1;\n{}", outputs.statements);
        let fragment = Code::new(Stage::Fragment, outputs.declarations, &statements)
            .extension("GL_EXT_shader_explicit_arithmetic_types");
        cells.add(
            outputs.name,
            &[Code::vertex("", ""), fragment],
            move |rhi, shader| check(rhi, shader, outputs.format, outputs.expected),
        );
    }
    add_blending(&mut cells);

    let fragment = Code::fragment("", "color = vec4(1); gl_FragDepth = 0.5;");
    let stages = [Code::vertex("", ""), fragment];
    cells.add(
        "depth_without_attachment",
        &stages,
        shows(Scene::default(), |_, _| [1.0; 4]),
    );
    cells.add("color_without_attachment", &stages, |rhi, shader| {
        check_depth_only(rhi, shader, 0.5)
    });
    let vertex = Code::vertex(
        "layout(location = 0) out ivec2 unread;",
        "unread = ivec2(data);",
    );
    cells.add("no_fragment_stage", &[vertex], |rhi, shader| {
        check_depth_only(rhi, shader, super::scene::DEPTH)
    });
    cells.list
}

/// Draws one pixel to as many attachments as there are texels in `expected`.
pub fn check(rhi: &Rhi, shader: &Shader, format: TextureFormat, expected: &[[u32; 4]]) -> Outcome {
    let mut textures = Vec::new();
    let mut target = RenderTarget::new();
    for _ in expected {
        let texture = new_attachment(rhi, format, [1, 1], 1)?;
        target = target.color(ColorAttachment::new(&texture).clear([KEPT.into(); 4]));
        textures.push(texture);
    }
    let scene = Scene::default();
    render(rhi, &target, scene.pipeline(shader, &target), |pass| {
        scene.record(pass)
    })?;
    for (texture, &(mut texel)) in textures.iter().zip(expected) {
        if format == TextureFormat::Rgba32Float {
            texel = texel.map(|channel| (channel as f32).to_bits());
        }
        expect_words(&read_texels(rhi, texture)?, &texel)?;
    }
    Ok(())
}

fn check_depth_only(rhi: &Rhi, shader: &Shader, expected: f32) -> Outcome {
    let depth = new_attachment(rhi, TextureFormat::Depth16, [SIZE; 2], 1)?;
    let target =
        RenderTarget::new().depth_stencil(DepthStencilAttachment::new(&depth).clear_depth(1.0));
    let scene = Scene {
        depth: Some(1.0),
        ..Scene::default()
    };
    render(rhi, &target, scene.pipeline(shader, &target), |pass| {
        scene.record(pass)
    })?;
    expect_depths(&read_depths(rhi, &depth)?, |_| expected)
}

/// Blends (0.2, 0.6, 0, 0.8), with a second source of (0.5, 0, 1, 0.25), onto 0.4.
fn add_blending(cells: &mut Cells) {
    use BlendFactor::{
        DstAlpha, One, OneMinusSrc1Alpha, Src1Color, SrcAlpha, SrcAlphaSaturate, SrcColor, Zero,
    };
    use BlendOp::{Add, Max, Min};
    let first = "color = vec4(0.2, 0.6, 0, 0.8);";
    let single = Code::fragment("", first);
    let dual = Code::fragment(
        "layout(location = 0, index = 1) out vec4 second;",
        &format!("{first} second = vec4(0.5, 0, 1, 0.25);"),
    );
    let narrow = Code::new(
        Stage::Fragment,
        "layout(location = 0, index = 0) out vec3 color; layout(location = 0, index = 1) out vec4 second;",
        "color = vec3(0.2, 0.6, 0); second = vec4(0.5, 0, 1, 0.25);",
    );
    let mut add = |name: &str, fragment: &Code, blend: Blend, expected: Color| {
        let scene = Scene {
            blend: Some(blend),
            ..Scene::default()
        };
        cells.add(
            name,
            &[Code::vertex("", ""), fragment.clone()],
            shows(scene, move |_, _| expected),
        );
    };
    add(
        "second_source/unused",
        &dual,
        Blend::new(One, One, Add),
        [0.6, 1.0, 0.4, 1.0],
    );
    add(
        "second_source/color",
        &dual,
        Blend::new(One, Src1Color, Add),
        [0.4, 0.6, 0.4, 0.9],
    );
    add(
        "second_source/alpha",
        &dual,
        Blend::REPLACE.alpha(Zero, OneMinusSrc1Alpha, Add),
        [0.2, 0.6, 0.0, 0.3],
    );
    add(
        "second_source/narrow_first",
        &narrow,
        Blend::new(One, Src1Color, Add),
        [0.4, 0.6, 0.4, 0.4],
    );
    add(
        "blend/min_with_factors",
        &single,
        Blend::new(SrcAlpha, Zero, Min),
        [0.2, 0.4, 0.0, 0.4],
    );
    add(
        "blend/max_in_alpha",
        &single,
        Blend::new(One, One, Add).alpha(Zero, DstAlpha, Max),
        [0.6, 1.0, 0.4, 0.8],
    );
    add(
        "blend/saturate_source",
        &single,
        Blend::new(SrcAlphaSaturate, Zero, Add),
        [0.12, 0.36, 0.0, 0.8],
    );
    add(
        "blend/saturate_destination",
        &single,
        Blend::new(Zero, SrcAlphaSaturate, Add),
        [0.24, 0.24, 0.24, 0.4],
    );
    add(
        "blend/color_for_alpha",
        &single,
        Blend::new(SrcAlpha, Zero, Add).alpha(SrcColor, Zero, Add),
        [0.16, 0.48, 0.0, 0.64],
    );
}
