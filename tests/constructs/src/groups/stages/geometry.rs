//! The built-in variables and execution modes of the geometry stage.

use super::scene::{SIZE, Scene, Vertex, drawn_if};
use super::text::{Cells, Code, shows};
use super::vertex::{is_in_large_point, large_point};
use crate::cell::Cell;
use rhi::{Stage, Topology};

/// Gives the position of the centre of a pixel.
const PIXEL: &str =
    "vec4 pixel(int x, int y) { return vec4((x + 0.5) / 4 - 1, 1 - (y + 0.5) / 4, 0, 1); }";

fn geometry(input: &str, output: &str, statements: &str) -> Code {
    let declarations = format!(
        "layout({input}) in;\nlayout({output},
            max_vertices = 8) out;\nlayout(location = 0) flat out vec4 shown;\n{PIXEL}"
    );
    Code::new(Stage::Geometry, &declarations, statements)
}

/// Six vertices, in which `position.x` counts from 1.
fn counted(topology: Topology) -> Scene {
    let vertices = (1..=6).map(|number| Vertex::at(number as f32, 0.0, 1.0));
    Scene::of(vertices.collect()).topology(topology)
}

pub fn cells() -> Vec<Cell> {
    let mut cells = Cells::new("geometry");
    let with = |geometry: Code, fragment: Code| [Code::vertex("", ""), geometry, fragment];

    // Each invocation draws a point of the default size, in the column of its primitive and a row of its own.
    let inputs = [
        ("points", Topology::Points, 1),
        ("lines", Topology::Lines, 2),
        ("triangles", Topology::Triangles, 3),
    ];
    for (input, topology, corners) in inputs {
        let code = geometry(
            &format!("{input}, invocations = 3"),
            "points",
            "shown = vec4(gl_in[gl_in.length() - 1].gl_Position.x, gl_in.length(), 0, 1);
            gl_Position = pixel(gl_PrimitiveIDIn, gl_InvocationID);
            EmitVertex();",
        );
        let points = shows(counted(topology), move |x, y| {
            drawn_if(
                x < 6 / corners && y < 3,
                [((x + 1) * corners) as f32, corners as f32, 0.0, 1.0],
            )
        });
        cells.add_twice(
            &format!("input/{input}"),
            &with(code, Code::show_flat()),
            points,
        );
    }

    let code = geometry(
        "triangles",
        "line_strip",
        "for (int row = 0; row < 2; row++) {
            for (int end = 0; end < 2; end++) {
                shown = vec4(row + 1);
                gl_Position = pixel(end * 12 - 2, gl_PrimitiveIDIn * 4 + row * 2);
                EmitVertex();
            }
            EndPrimitive();
        }",
    );
    let lines = shows(counted(Topology::Triangles), |_, y| {
        drawn_if(y % 2 == 0, [(y % 4 / 2 + 1) as f32; 4])
    });
    cells.add_twice("output/line_strip", &with(code, Code::show_flat()), lines);

    let strip = |statements: &str| {
        let corner = "gl_Position = vec4((n & 1) * 2 - 1, (n >> 1) * 2 - 1, 0, 1);";
        geometry(
            "triangles",
            "triangle_strip",
            &format!("for (int n = 0; n < 4; n++) {{ {corner} {statements} EmitVertex(); }}"),
        )
    };
    let fragment = Code::fragment(
        "",
        "color = vec4(gl_PrimitiveID, gl_Layer, gl_FrontFacing, 1);",
    );
    let stages = with(
        strip("gl_PrimitiveID = gl_PrimitiveIDIn + 6; gl_Layer = 0;"),
        fragment,
    );
    cells.add_twice(
        "primitive_and_layer",
        &stages,
        shows(counted(Topology::Triangles), |_, _| [7.0, 0.0, 1.0, 1.0]),
    );

    let stages = with(
        strip("gl_ViewportIndex = 1;"),
        Code::fragment("", "color = vec4(gl_ViewportIndex);"),
    );
    cells.add(
        "viewport",
        &stages,
        shows(counted(Topology::Triangles), |_, _| [1.0; 4]),
    );

    let stages = [
        Code::vertex("", "gl_ClipDistance[0] = 0.5 + data.x;"),
        strip("gl_ClipDistance[0] = gl_Position.x + gl_in[1].gl_ClipDistance[0];"),
        Code::white(),
    ];
    cells.add(
        "clip_distance",
        &stages,
        shows(counted(Topology::Triangles), |x, _| {
            drawn_if(x >= SIZE / 4, [1.0; 4])
        }),
    );

    let stages = [
        Code::vertex("", "gl_PointSize = data.x / 2;"),
        geometry(
            "points",
            "points",
            "gl_Position = gl_in[0].gl_Position; gl_PointSize = 2 * gl_in[0].gl_PointSize; EmitVertex();",
        ),
        Code::white(),
    ];
    cells.add_twice(
        "point_size",
        &stages,
        shows(large_point(), |x, y| {
            drawn_if(is_in_large_point(x, y), [1.0; 4])
        }),
    );
    cells.list
}
