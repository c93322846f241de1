//! The built-in variables of the vertex stage, and points.

use super::scene::{
    Color, Picture, SIZE, Scene, Vertex, drawn_if, new_attachment, rectangle, render,
};
use super::text::{Cells, Code, shows};
use crate::cell::{Cell, Outcome};
use rhi::{
    ColorAttachment, IndexFormat, RenderTarget, Rhi, Shader, Stage, TextureDesc, TextureFormat,
    TextureUsage, Topology,
};

const SHOWN: &str = "layout(location = 0) flat out vec4 shown;";

pub fn cells() -> Vec<Cell> {
    let mut cells = Cells::new("vertex");
    add_indices(&mut cells);
    add_positions(&mut cells);
    add_distances(&mut cells);
    add_points(&mut cells);
    cells.list
}

/// Points on the first pixels of the top row, of which the first two are not drawn. The instance is 5.
pub fn numbered_points() -> Scene {
    let points = (0..SIZE).map(|x| Vertex::at_pixel(x as f32 + 0.5, 0.5));
    Scene {
        first_vertex: 2,
        instances: 5..6,
        ..Scene::of(points.collect()).topology(Topology::Points)
    }
}

/// What [`numbered_points`] gives if each shows its vertex and instance.
pub fn point_numbers(x: u32, y: u32) -> Color {
    drawn_if(y == 0 && x >= 2, [x as f32, 5.0, 0.0, 1.0])
}

fn add_indices(cells: &mut Cells) {
    let vertex = Code::vertex(
        SHOWN,
        "shown = vec4(gl_VertexIndex, gl_InstanceIndex, 0, 1);",
    );
    cells.add_twice(
        "indices",
        &[vertex, Code::show_flat()],
        shows(numbered_points(), point_numbers),
    );

    let vertex = Code::vertex(
        SHOWN,
        "shown = vec4(gl_BaseVertex, gl_BaseInstance, gl_DrawID, 1);",
    );
    cells.add_twice(
        "draw_parameters",
        &[vertex, Code::show_flat()],
        |rhi, shader| {
            let color = new_attachment(rhi, TextureFormat::Rgba32Float, [SIZE; 2], 1)?;
            let target = RenderTarget::new().color(&color);
            let scene = Scene::default();
            render(rhi, &target, scene.pipeline(shader, &target), |pass| {
                pass.set_vertex_data(0, &scene.vertex_data())
                    .set_index_data(IndexFormat::Uint16, &[3u16, 4, 5, 6, 7, 8])
                    .draw_indexed(0..6, -3, 5..6)
            })?;
            Picture::read(rhi, &color)?.expect(|_, _| [-3.0, 5.0, 0.0, 1.0])
        },
    );

    let stages = [
        Code::vertex(SHOWN, "shown = vec4(gl_ViewIndex + 1);").extension("GL_EXT_multiview"),
        Code::fragment(
            "layout(location = 0) flat in vec4 shown;",
            "color = vec4(shown.x, gl_ViewIndex, 0, 1);",
        )
        .extension("GL_EXT_multiview"),
    ];
    cells.add_twice("view_index", &stages, check_views);
}

fn check_views(rhi: &Rhi, shader: &Shader) -> Outcome {
    let desc = TextureDesc::new_2d(TextureFormat::Rgba32Float, SIZE, SIZE).array(2);
    let color = rhi.new_texture(desc.usage(TextureUsage::RENDER_TARGET))?;
    let target =
        RenderTarget::new().color(ColorAttachment::new(color.view().layers(0..2)).clear([0.0; 4]));
    let scene = Scene::default();
    render(rhi, &target, scene.pipeline(shader, &target), |pass| {
        scene.record(pass)
    })?;
    // The second layer is read as further rows.
    Picture::read(rhi, &color)?.expect(|_, y| {
        let view = (y / SIZE) as f32;
        [view + 1.0, view, 0.0, 1.0]
    })
}

fn add_positions(cells: &mut Cells) {
    let left_half = || shows(Scene::default(), |x, _| drawn_if(x < SIZE / 2, [1.0; 4]));
    let squeeze = "gl_Position.x = (gl_Position.x - gl_Position.w) / 2;";
    let vertex = Code::vertex(
        "",
        &format!("{squeeze} if (data.x == 0) return; gl_Position = vec4(0);"),
    );
    cells.add_twice("position/read_back", &[vertex, Code::white()], left_half());
    let vertex = Code::vertex("invariant gl_Position;", squeeze);
    cells.add("position/invariant", &[vertex, Code::white()], left_half());
    let vertex = Code::vertex("out gl_PerVertex { vec4 gl_Position; };", squeeze);
    cells.add("position/redeclared", &[vertex, Code::white()], left_half());

    // Where such a shader's vertices land is undefined, so it shows only that the pipeline is made.
    let vertex = Code::new(Stage::Vertex, "", "");
    let nothing = Scene {
        instances: 0..0,
        ..Scene::default()
    };
    cells.add(
        "position/unwritten",
        &[vertex, Code::white()],
        shows(nothing, |_, _| [0.0; 4]),
    );
}

fn add_distances(cells: &mut Cells) {
    let two_planes = "gl_ClipDistance[0] = position.x; gl_ClipDistance[1] = position.y;";
    let top_right = || {
        shows(Scene::default(), |x, y| {
            drawn_if(x >= SIZE / 2 && y < SIZE / 2, [1.0; 4])
        })
    };
    cells.add_twice(
        "clip_distance/two",
        &[Code::vertex("", two_planes), Code::white()],
        top_right(),
    );
    let vertex = Code::vertex(
        "out float gl_ClipDistance[8];",
        "for (int n = int(data.x); n < 8; n++) gl_ClipDistance[n] = n == 2 ? position.x : n == 7 ? position.y : 1.0;",
    );
    cells.add("clip_distance/eight", &[vertex, Code::white()], top_right());
    let stages = [
        Code::vertex("", "gl_ClipDistance[0] = data.x + 3;"),
        Code::fragment("", "color = vec4(gl_ClipDistance[0]);"),
    ];
    cells.add(
        "clip_distance/read",
        &stages,
        shows(Scene::default(), |_, _| [3.0; 4]),
    );

    // The first rectangle covers everything, and is culled. The second is kept whole, though some corners are outside.
    let mut vertices = rectangle(1.0);
    vertices.iter_mut().for_each(|vertex| vertex.data[0] = -5.0);
    vertices.extend(rectangle(0.0));
    let scene = Scene::of(vertices);
    let vertex = Code::vertex(
        "",
        "gl_CullDistance[0] = 1; gl_CullDistance[1] = data.x + position.y;",
    );
    cells.add_twice(
        "cull_distance",
        &[vertex, Code::white()],
        shows(scene, |x, _| drawn_if(x < SIZE / 2, [1.0; 4])),
    );
}

/// One point, which covers columns 2 to 5 and rows 1 to 4 if its size is 4. That is its first datum.
pub fn large_point() -> Scene {
    let mut point = Vertex::at_pixel(4.0, 3.0);
    point.data[0] = 4.0;
    Scene::of(vec![point]).topology(Topology::Points)
}

pub fn is_in_large_point(x: u32, y: u32) -> bool {
    (2..6).contains(&x) && (1..5).contains(&y)
}

fn add_points(cells: &mut Cells) {
    let sized = Code::vertex("", "gl_PointSize = data.x;");
    let square = shows(large_point(), |x, y| {
        drawn_if(is_in_large_point(x, y), [1.0; 4])
    });
    cells.add_twice("point_size/large", &[sized.clone(), Code::white()], square);
    cells.add(
        "point_size/triangles",
        &[sized.clone(), Code::white()],
        shows(Scene::default(), |_, _| [1.0; 4]),
    );
    let stages = [Code::vertex("", "gl_PointSize = 1.0;"), Code::white()];
    cells.add(
        "point_size/one",
        &stages,
        shows(numbered_points(), |x, y| {
            drawn_if(y == 0 && x >= 2, [1.0; 4])
        }),
    );

    let fragment = Code::fragment(
        "",
        "color = vec4(gl_PointCoord, gl_PointCoord.y, gl_PointCoord[int(gl_FragCoord.z)]);",
    );
    let coordinates = shows(large_point(), |x, y| {
        let s = (x as f32 - 1.5) / 4.0;
        let t = (y as f32 - 0.5) / 4.0;
        drawn_if(is_in_large_point(x, y), [s, t, t, s])
    });
    cells.add_twice("point_coord", &[sized, fragment], coordinates);
}
