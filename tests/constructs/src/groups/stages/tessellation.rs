//! The built-in variables and execution modes of tessellation, and what belongs to a whole patch.

use super::scene::{Color, SIZE, Scene, Vertex, drawn_if};
use super::text::{Cells, Code, shows};
use super::vertex::{is_in_large_point, large_point};
use crate::cell::Cell;
use rhi::{CullMode, Stage, Topology};

const SHOWN: &str = "layout(location = 0) flat out vec4 shown;";
const LEVELS_OF_ONE: &str =
    "gl_TessLevelOuter = float[](1, 1, 1, 1); gl_TessLevelInner = float[](1, 1);";
const COVER: &str = "gl_Position = vec4(gl_TessCoord.xy * 2 - 1, 0, 1);";

pub fn cells() -> Vec<Cell> {
    let mut cells = Cells::new("tessellation");
    add_built_ins(&mut cells);
    add_patch_variables(&mut cells);
    add_modes(&mut cells);
    cells.list
}

fn control(declarations: &str, statements: &str) -> Code {
    Code::new(
        Stage::TessellationControl,
        &format!("layout(vertices = 4) out;\n{declarations}"),
        statements,
    )
}

fn evaluation(declarations: &str, statements: &str) -> Code {
    Code::new(Stage::TessellationEvaluation, declarations, statements)
}

/// Patches of two vertices, in which `position.x` counts the vertices from 1.
fn patches(count: u32) -> Scene {
    let vertices = (1..=2 * count).map(|number| Vertex::at(number as f32, 0.0, 1.0));
    Scene::of(vertices.collect()).topology(Topology::Patches(2))
}

fn add_built_ins(cells: &mut Cells) {
    // The second patch is drawn over the first.
    let stages = [
        Code::vertex("", ""),
        control("", &format!("{LEVELS_OF_ONE}
            gl_out[gl_InvocationID].gl_Position = vec4(gl_InvocationID, gl_PatchVerticesIn, gl_PrimitiveID,
            gl_in[1].gl_Position.x);")),
        evaluation(&format!("layout(quads) in; {SHOWN}"), &format!("{COVER}
            shown = gl_in[3].gl_Position + 10 * vec4(0, gl_PatchVerticesIn, gl_PrimitiveID, 0);")),
        Code::show_flat(),
    ];
    cells.add_twice(
        "indices",
        &stages,
        shows(patches(2), |_, _| [3.0, 42.0, 11.0, 4.0]),
    );

    let stages = [
        Code::vertex("", ""),
        control(
            "",
            "gl_TessLevelOuter[gl_InvocationID] = gl_InvocationID + 1;
            if (gl_InvocationID < 2) gl_TessLevelInner[gl_InvocationID] = gl_InvocationID + 5;",
        ),
        evaluation(
            "layout(quads) in; layout(location = 0) out vec4 shown;",
            &format!(
                "{COVER}
            shown = vec4(gl_TessCoord.xy, gl_TessLevelOuter[1] + 10 * gl_TessLevelOuter[3],
            gl_TessLevelInner[0] + 10 * gl_TessLevelInner[1]);"
            ),
        ),
        Code::fragment("layout(location = 0) in vec4 shown;", "color = shown;"),
    ];
    // The inner vertices are snapped to a grid that may be as coarse as a sixteenth of a pixel.
    cells.add_twice("levels_and_coordinates", &stages, |rhi, shader| {
        let mut picture = patches(1).draw(rhi, shader)?;
        picture.tolerance = 1.0 / (16 * SIZE) as f32;
        let centre = |pixel: u32| (pixel as f32 + 0.5) / SIZE as f32;
        picture.expect(|x, y| [centre(x), 1.0 - centre(y), 42.0, 65.0])
    });

    let stages = [
        Code::vertex("", "gl_ClipDistance[0] = position.x;"),
        control(
            "",
            &format!(
                "{LEVELS_OF_ONE} gl_out[gl_InvocationID].gl_ClipDistance[0] = gl_in[1].gl_ClipDistance[0];"
            ),
        ),
        evaluation(
            "layout(quads) in;",
            &format!(
                "{COVER} gl_ClipDistance[0] = gl_in[2].gl_ClipDistance[0] * gl_TessCoord.x - 0.5;"
            ),
        ),
        Code::white(),
    ];
    cells.add(
        "clip_distance",
        &stages,
        shows(patches(1), |x, _| drawn_if(x >= SIZE / 4, [1.0; 4])),
    );

    let stages = [
        Code::vertex("", "gl_PointSize = data.x / 4;"),
        control(
            "",
            &format!(
                "{LEVELS_OF_ONE}
            gl_out[gl_InvocationID].gl_Position = gl_in[0].gl_Position;
            gl_out[gl_InvocationID].gl_PointSize = 2 * gl_in[0].gl_PointSize;"
            ),
        ),
        evaluation(
            "layout(quads, point_mode) in;",
            "gl_Position = gl_in[0].gl_Position;
            gl_PointSize = 2 * gl_in[1].gl_PointSize;",
        ),
        Code::white(),
    ];
    let scene = large_point().topology(Topology::Patches(1));
    cells.add_twice(
        "point_size",
        &stages,
        shows(scene, |x, y| drawn_if(is_in_large_point(x, y), [1.0; 4])),
    );
}

/// Each cell has the control stage write 1, 2, 3 and 4 in some way, and the evaluation stage gather them.
fn add_patch_variables(cells: &mut Cells) {
    let mut add = |name: &str, declarations: &str, writes: &str, gathered: &str| {
        let outputs = declarations.replace("WAY", "out");
        let inputs = declarations.replace("WAY", "in");
        let start = "int id = gl_InvocationID; float one = gl_in[0].gl_Position.x;";
        let stages = [
            Code::vertex("", ""),
            control(&outputs, &format!("{LEVELS_OF_ONE}\n{start}\n{writes}")),
            evaluation(
                &format!("layout(quads) in; {SHOWN}\n{inputs}"),
                &format!("{COVER} shown = vec4({gathered});"),
            ),
            Code::show_flat(),
        ];
        let expected: Color = [1.0, 2.0, 3.0, 4.0];
        cells.add(
            &format!("patch/{name}"),
            &stages,
            shows(patches(1), move |_, _| expected),
        );
    };
    let vector = "layout(location = 0) patch WAY vec4 v;";
    add("vector/whole", vector, "v = vec4(one, 2, 3, 4);", "v");
    add(
        "vector/one_invocation",
        vector,
        "if (id == 2) v = vec4(one, 2, 3, 4);",
        "v",
    );
    add("vector/component_each", vector, "v[id] = id + one;", "v");
    add(
        "vector/branch_each",
        vector,
        "if (id == 0) v.x = one; if (id == 1) v.y = 2; if (id == 2) v.z = 3; if (id == 3) v.w = 4;",
        "v",
    );
    add(
        "vector/swizzles",
        vector,
        "if (id == 1) v.wx = vec2(4, one); if (id == 3) v.yz = vec2(2, 3);",
        "v",
    );
    add(
        "vector/loop",
        vector,
        "if (id == 1) for (int n = 0; n < 4 * one; n++) v[n] = n + 1;",
        "v",
    );
    add(
        "vector/after_barrier",
        vector,
        "if (id == 3) v = vec4(0, one, 2, 3); barrier(); float old = v[id]; barrier(); v[id] = old + 1;",
        "v",
    );
    add(
        "scalars",
        "layout(location = 0) patch WAY float a; layout(location = 1) patch WAY ivec2 b;
            layout(location = 2) patch WAY uint c;",
        "if (id == 0) a = one; if (id < 2) b[id] = id + 2; if (id == 3) c = 4;",
        "a, b, c",
    );
    add(
        "array",
        "layout(location = 0) patch WAY float a[4];",
        "a[id] = id + one;",
        "a[0], a[1], a[2], a[3 + gl_PrimitiveID]",
    );
    add(
        "array_of_vectors",
        "layout(location = 0) patch WAY vec2 a[2];",
        "a[id / 2][id % 2] = id + one;",
        "a[0], a[1]",
    );
    add(
        "matrix",
        "layout(location = 0) patch WAY mat2 m;",
        "m[id / 2][id % 2] = id + one;",
        "m[0], m[1]",
    );
    add(
        "structure",
        "struct S { float a; vec3 b; }; layout(location = 0) patch WAY S s;",
        "if (id == 0) s.a = one; else s.b[id - 1] = id + 1;",
        "s.a, s.b",
    );
    add(
        "block",
        "layout(location = 0) patch WAY Block { vec2 a; float b[2]; } p;",
        "if (id < 2) p.a[id] = id + one; else p.b[id - 2] = id + 1;",
        "p.a, p.b[0], p.b[1]",
    );
    add(
        "beside_vertices",
        "layout(location = 0) patch WAY vec2 p; layout(location = 1) WAY float own[];",
        "own[gl_InvocationID] = id + one; barrier(); if (id == 3) p = vec2(own[0], own[1]);",
        "p, own[2], own[3]",
    );
    add(
        "component",
        "layout(location = 0, component = 0) patch WAY float a; layout(location = 0, component = 1) patch WAY vec3 b;",
        "if (id == 0) a = one; if (id == 1) b = vec3(2, 3, 4);",
        "a, b",
    );
}

fn add_modes(cells: &mut Cells) {
    // As in OpenGL, the domain's origin is at its lower left.
    for (name, place) in [
        ("quads", COVER),
        (
            "triangles",
            "gl_Position = vec4(gl_TessCoord.xy * 4 - 1, 0, 1);",
        ),
    ] {
        for (order, is_front) in [("ccw", true), ("cw", false)] {
            let stages = [
                Code::vertex("", ""),
                control("", LEVELS_OF_ONE),
                evaluation(&format!("layout({name}, {order}) in;"), place),
                Code::white(),
            ];
            let scene = Scene {
                cull_mode: CullMode::Back,
                ..patches(1)
            };
            cells.add(
                &format!("{name}/{order}"),
                &stages,
                shows(scene, move |_, _| drawn_if(is_front, [1.0; 4])),
            );
        }
    }

    // One line is divided, and a point of the default size is drawn at each of its vertices, in the top row.
    let spacings = [
        ("equal_spacing", 2.5, 3),
        ("fractional_even_spacing", 1.0, 2),
        ("fractional_odd_spacing", 3.0, 3),
    ];
    for (spacing, level, segments) in spacings {
        let stages = [
            Code::vertex("", ""),
            control(
                "",
                &format!("gl_TessLevelOuter[0] = 1; gl_TessLevelOuter[1] = {level:?};"),
            ),
            evaluation(
                &format!("layout(isolines, {spacing}, point_mode) in;"),
                "gl_Position = vec4((gl_TessCoord.x * 6 + 0.5) / 4 - 1, 0.875, 0, 1);",
            ),
            Code::white(),
        ];
        let points = shows(patches(1), move |x, y| {
            drawn_if(y == 0 && x % (6 / segments) == 0, [1.0; 4])
        });
        cells.add(&format!("point_mode/{spacing}"), &stages, points);
    }

    let stages = [
        Code::vertex("", ""),
        control("", "gl_TessLevelOuter[0] = 2; gl_TessLevelOuter[1] = 1;"),
        evaluation(
            "layout(isolines) in;",
            "gl_Position = vec4(gl_TessCoord.x * 4 - 2, 0.875 - gl_TessCoord.y, 0, 1);",
        ),
        Code::white(),
    ];
    cells.add(
        "isolines",
        &stages,
        shows(patches(1), |_, y| drawn_if(y == 0 || y == 2, [1.0; 4])),
    );
}
