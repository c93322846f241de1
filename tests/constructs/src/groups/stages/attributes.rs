//! The shapes of vertex inputs.

use super::scene::{Picture, new_attachment, render};
use super::text::{Cells, Code};
use crate::cell::{Cell, Outcome};
use rhi::{
    GraphicsPipelineDesc, RenderTarget, Rhi, Shader, Stage, TextureFormat, VertexFormat,
    VertexLayout,
};

/// The number of attributes that every cell is given. Component `c` of attribute `a` holds `4 * a + c + 1`.
const ATTRIBUTES: u32 = 8;

struct Inputs {
    name: &'static str,
    format: VertexFormat,
    declarations: &'static str,
    /// Four numbers, which may use `one`.
    shown: &'static str,
    expected: [f32; 4],
}

const INPUTS: [Inputs; 9] = [
    Inputs {
        name: "float",
        format: VertexFormat::Float32x4,
        declarations: "layout(location = 0) in float a; layout(location = 1) in vec2 b;
            layout(location = 3) in vec3 c; layout(location = 7) in vec4 d;",
        shown: "a, b.y, c.z, d[one + 2]",
        expected: [1.0, 6.0, 15.0, 32.0],
    },
    Inputs {
        name: "int",
        format: VertexFormat::Sint32x4,
        declarations: "layout(location = 0) in int a; layout(location = 1) in ivec2 b;
            layout(location = 3) in ivec3 c; layout(location = 7) in ivec4 d;",
        shown: "a, b.y, c.z, d[one + 2]",
        expected: [1.0, 6.0, 15.0, 32.0],
    },
    Inputs {
        name: "uint",
        format: VertexFormat::Uint32x4,
        declarations: "layout(location = 0) in uint a; layout(location = 1) in uvec2 b;
            layout(location = 3) in uvec3 c; layout(location = 7) in uvec4 d;",
        shown: "a, b.y, c.z, d[one + 2]",
        expected: [1.0, 6.0, 15.0, 32.0],
    },
    Inputs {
        name: "filled_in",
        format: VertexFormat::Float32x2,
        declarations: "layout(location = 1) in vec4 a;",
        shown: "a",
        expected: [5.0, 6.0, 0.0, 1.0],
    },
    Inputs {
        name: "float16",
        format: VertexFormat::Float32x4,
        declarations: "layout(location = 0) in float16_t a; layout(location = 2) in f16vec3 b;",
        shown: "a, b",
        expected: [1.0, 9.0, 10.0, 11.0],
    },
    Inputs {
        name: "matrices",
        format: VertexFormat::Float32x4,
        declarations: "layout(location = 0) in mat4 a; layout(location = 4) in mat2x3 b;
            layout(location = 6) in mat2 c;",
        shown: "a[3].y, a[one].w, b[1].z, (c * vec2(1, 2)).y",
        expected: [14.0, 8.0, 23.0, 86.0],
    },
    Inputs {
        name: "arrays",
        format: VertexFormat::Float32x4,
        declarations: "layout(location = 1) in vec2 a[3]; layout(location = 4) in mat2 b[2];",
        shown: "a[2].y, a[one].x, b[1][0].y, b[one][one].x",
        expected: [14.0, 9.0, 26.0, 29.0],
    },
    Inputs {
        name: "component",
        format: VertexFormat::Float32x4,
        declarations: "layout(location = 0, component = 0) in float a; layout(location = 0, component = 2) in vec2 b;
            layout(location = 1, component = 1) in float c;",
        shown: "a, b, c",
        expected: [1.0, 3.0, 4.0, 6.0],
    },
    Inputs {
        name: "unread",
        format: VertexFormat::Float32x4,
        declarations: "layout(location = 2) in vec4 a; layout(location = 9) in ivec2 unfed;",
        shown: "a",
        expected: [9.0, 10.0, 11.0, 12.0],
    },
];

pub fn cells() -> Vec<Cell> {
    let mut cells = Cells::new("attributes");
    for inputs in &INPUTS {
        let declarations = format!(
            "{}\nlayout(location = 0) flat out vec4 shown;",
            inputs.declarations
        );
        let statements = format!(
            "int one = gl_InstanceIndex + 1;
            shown = vec4({});
            gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);",
            inputs.shown
        );
        let vertex = Code::new(Stage::Vertex, &declarations, &statements)
            .extension("GL_EXT_shader_explicit_arithmetic_types");
        cells.add(
            inputs.name,
            &[vertex, Code::show_flat()],
            move |rhi, shader| check(rhi, shader, inputs.format, inputs.expected),
        );
    }
    cells.list
}

/// Draws one pixel with every attribute in `format`.
pub fn check(rhi: &Rhi, shader: &Shader, format: VertexFormat, expected: [f32; 4]) -> Outcome {
    let mut layout = VertexLayout::per_instance(16 * ATTRIBUTES);
    for location in 0..ATTRIBUTES {
        layout = layout.attribute(location, format, 16 * location);
    }
    let mut words: Vec<u32> = (1..=4 * ATTRIBUTES).collect();
    if !matches!(format, VertexFormat::Sint32x4 | VertexFormat::Uint32x4) {
        words = words
            .into_iter()
            .map(|word| (word as f32).to_bits())
            .collect();
    }
    let color = new_attachment(rhi, TextureFormat::Rgba32Float, [1, 1], 1)?;
    let target = RenderTarget::new().color(&color);
    let desc = GraphicsPipelineDesc::new(shader, &target).vertex_buffer(layout);
    render(rhi, &target, desc, |pass| {
        pass.set_vertex_data(0, &words).draw(0..3, 0..1)
    })?;
    Picture::read(rhi, &color)?.expect(|_, _| expected)
}
