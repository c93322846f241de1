//! The built-in variables of the fragment stage, derivatives, discarding and depth.

use super::scene::{Color, DEPTH, SIZE, Scene, drawn_if, expect_depths, new_attachment, render};
use super::text::{Cells, Code, shows};
use crate::cell::{Cell, Outcome, expect_words};
use rhi::{Binding, BufferUsage, DepthStencilAttachment, RenderTarget, Rhi, Shader, TextureFormat};

const DEMOTE: &str = "GL_EXT_demote_to_helper_invocation";
/// One word for each column, which counts the fragments that get that far.
const COUNTERS: &str = "layout(binding = 0) buffer Counters { uint counts[]; };";
const PLACE: &str = "int x = int(gl_FragCoord.x); vec2 p = gl_FragCoord.xy;";

pub fn cells() -> Vec<Cell> {
    let mut cells = Cells::new("fragment");
    add_inputs(&mut cells);
    add_derivatives(&mut cells);
    add_discards(&mut cells);
    add_depth(&mut cells);
    cells.list
}

fn stages(declarations: &str, statements: &str) -> [Code; 2] {
    [
        Code::vertex("", ""),
        Code::fragment(declarations, &format!("{PLACE}\n{statements}")),
    ]
}

fn demoting_stages(declarations: &str, statements: &str) -> [Code; 2] {
    stages(declarations, statements).map(|code| code.extension(DEMOTE))
}

/// The position of a fragment of the default scene.
pub fn fragment_position(x: u32, y: u32) -> Color {
    let across = (x as f32 + 0.5) / SIZE as f32;
    [x as f32 + 0.5, y as f32 + 0.5, DEPTH, 1.0 - across / 2.0]
}

/// The default scene, with its second triangle turned over.
pub fn two_faces() -> Scene {
    let mut scene = Scene::default();
    scene.vertices.swap(4, 5);
    scene
}

/// Checks a picture of the default scene's two triangles, but for the pixels on the edge between them.
pub fn check_triangles(rhi: &Rhi, shader: &Shader, scene: &Scene, colors: [Color; 2]) -> Outcome {
    let picture = scene.draw(rhi, shader)?;
    for y in 0..SIZE {
        for x in (0..SIZE).filter(|x| x + y != SIZE - 1) {
            picture.expect_pixel(x, y, colors[usize::from(x + y >= SIZE)])?;
        }
    }
    Ok(())
}

fn add_inputs(cells: &mut Cells) {
    let position = stages("", "color = gl_FragCoord;");
    cells.add_twice(
        "position",
        &position,
        shows(
            Scene {
                depth: Some(1.0),
                ..Scene::default()
            },
            fragment_position,
        ),
    );
    cells.add(
        "position/no_depth_attachment",
        &position,
        shows(Scene::default(), fragment_position),
    );
    cells.add_twice(
        "front_facing",
        &stages("", "color = vec4(gl_FrontFacing ? 1 : 2);"),
        |rhi, shader| check_triangles(rhi, shader, &two_faces(), [[1.0; 4], [2.0; 4]]),
    );
    cells.add_twice(
        "primitive",
        &stages("", "color = vec4(gl_PrimitiveID + 1);"),
        |rhi, shader| check_triangles(rhi, shader, &Scene::default(), [[1.0; 4], [2.0; 4]]),
    );

    let plain = stages("", "color = vec4(gl_HelperInvocation ? 1 : 2);");
    cells.add_twice(
        "helper/alone",
        &plain,
        shows(Scene::default(), |_, _| [2.0; 4]),
    );
    // Only the first column is covered, so its neighbours are helpers.
    let first_column = Scene::of(super::scene::rectangle(-0.75));
    let seen = stages(
        "",
        "color = vec4(dFdx(gl_HelperInvocation ? 3.0 : 0.0), 0, 0, 1);",
    );
    cells.add("helper/neighbour", &seen, move |rhi, shader| {
        first_column
            .draw(rhi, shader)?
            .expect_pixel(0, 0, [3.0, 0.0, 0.0, 1.0])
    });
}

fn add_derivatives(cells: &mut Cells) {
    for control in ["", "Coarse", "Fine"] {
        let statements = format!(
            "float f = 2 * p.x - 3 * p.y; vec2 g = vec2(f, p.y); vec3 h = vec3(g, p.x); vec4 i = vec4(h, -f);
            color = vec4(dFdx{control}(f), dFdy{control}(g).x, fwidth{control}(h).x,
            dFdy{control}(i).w + dFdx{control}(h).z);"
        );
        let linear = shows(Scene::default(), |_, _| [2.0, -3.0, 5.0, 4.0]);
        cells.add_twice(
            &format!("derivatives/linear{control}"),
            &stages("", &statements),
            linear,
        );
    }
    let product = stages(
        "",
        "float f = p.x * p.y; color = vec4(dFdxFine(f), dFdyFine(f), fwidthFine(f), 1);",
    );
    cells.add(
        "derivatives/product",
        &product,
        shows(Scene::default(), product_derivatives),
    );
}

/// The fine derivatives of the product of a fragment's coordinates.
pub fn product_derivatives(x: u32, y: u32) -> Color {
    [y as f32 + 0.5, x as f32 + 0.5, (x + y + 1) as f32, 1.0]
}

/// Draws the default scene with a depth attachment, and compares the counter of each column.
pub fn check_counts(
    rhi: &Rhi,
    shader: &Shader,
    start_depth: f32,
    expected: impl Fn(u32) -> u32,
) -> Outcome {
    let color = new_attachment(rhi, TextureFormat::Rgba32Float, [SIZE; 2], 1)?;
    let depth = new_attachment(rhi, TextureFormat::Depth16, [SIZE; 2], 1)?;
    let target = RenderTarget::new()
        .color(&color)
        .depth_stencil(DepthStencilAttachment::new(&depth).clear_depth(start_depth));
    let counters = rhi.new_buffer(BufferUsage::STORAGE, 4 * u64::from(SIZE))?;
    let bindings = rhi.new_shader_resource_bindings([Binding::buffer(0, &counters)])?;
    let scene = Scene {
        depth: Some(start_depth),
        ..Scene::default()
    };
    render(rhi, &target, scene.pipeline(shader, &target), |pass| {
        scene.record(pass.set_shader_resources(&bindings))
    })?;

    let mut frame = rhi.begin_offscreen_frame()?;
    let counts = frame.read_back_buffer(&counters, ..)?;
    frame.end()?;
    let expected: Vec<u32> = (0..SIZE).map(expected).collect();
    expect_words(&counts.wait()?, &expected)
}

/// The counts of a shader that counts each fragment once, discards the odd columns, and counts the others twice more.
pub fn counts_around_discard(x: u32) -> u32 {
    if x.is_multiple_of(2) { 3 * SIZE } else { SIZE }
}

fn add_discards(cells: &mut Cells) {
    let even_columns =
        |color: Color| shows(Scene::default(), move |x, _| drawn_if(x % 2 == 0, color));
    cells.add_twice(
        "discard/branch",
        &stages("", "color = vec4(1); if (x % 2 == 1) discard;"),
        even_columns([1.0; 4]),
    );
    let in_loop = stages(
        "",
        "for (int n = x; n != 0; n -= 2) { switch (n) { case 1: discard; default: break; } } color = vec4(1);",
    );
    cells.add_twice("discard/loop", &in_loop, even_columns([1.0; 4]));
    let counted = stages(
        COUNTERS,
        "atomicAdd(counts[x], 1); if (x % 2 == 1) discard; atomicAdd(counts[x], 2); color = vec4(1);",
    );
    cells.add_twice("discard/stores", &counted, |rhi, shader| {
        check_counts(rhi, shader, 1.0, counts_around_discard)
    });

    cells.add(
        "demote/branch",
        &demoting_stages("", "if (x % 2 == 1) demote; color = vec4(1);"),
        even_columns([1.0; 4]),
    );
    let derivative = demoting_stages(
        "",
        "float f = 1; if (x % 2 == 1) { demote; f = 4; } color = vec4(dFdx(f));",
    );
    cells.add_twice("demote/derivative", &derivative, even_columns([3.0; 4]));
    let counted = demoting_stages(COUNTERS,
        "atomicAdd(counts[x], 1); float f = 0; if (x % 2 == 1) { demote; f = 2; counts[x] = 1000; }
        uint step = uint(dFdx(f)); for (uint n = 0; n < step; n++) color = vec4(atomicAdd(counts[x], 1));");
    cells.add_twice("demote/stores", &counted, |rhi, shader| {
        check_counts(rhi, shader, 1.0, counts_around_discard)
    });
    let asked = demoting_stages(
        "",
        "if (x % 2 == 1) demote; color = vec4(helperInvocationEXT() ? 1 : 2);",
    );
    cells.add("demote/is_helper", &asked, even_columns([2.0; 4]));
}

/// Checks a shader whose depth is `written` for each column, against an attachment that starts at 0.6.
pub fn writes_depth(written: fn(u32) -> f32) -> impl Fn(&Rhi, &Shader) -> Outcome + Clone {
    const START: f32 = 0.6;
    move |rhi, shader| {
        let picture = Scene {
            depth: Some(START),
            ..Scene::default()
        }
        .draw(rhi, shader)?;
        picture.expect(|x, _| drawn_if(written(x) < START, [1.0; 4]))?;
        expect_depths(&picture.depths, |x| written(x).min(START))
    }
}

fn add_depth(cells: &mut Cells) {
    let depth = |layout: &str, value: &str| {
        let declaration = format!("layout({layout}) out float gl_FragDepth;");
        stages(
            &declaration,
            &format!("color = vec4(1); gl_FragDepth = {value};"),
        )
    };
    let plain = stages("", "color = vec4(1); gl_FragDepth = x; gl_FragDepth /= 8;");
    cells.add_twice("depth/plain", &plain, writes_depth(|x| x as f32 / 8.0));
    cells.add(
        "depth/any",
        &depth("depth_any", "x / 8.0"),
        writes_depth(|x| x as f32 / 8.0),
    );
    cells.add(
        "depth/greater",
        &depth("depth_greater", "gl_FragCoord.z + x / 16.0"),
        writes_depth(|x| DEPTH + x as f32 / 16.0),
    );
    cells.add(
        "depth/less",
        &depth("depth_less", "gl_FragCoord.z - x / 32.0"),
        writes_depth(|x| DEPTH - x as f32 / 32.0),
    );
    cells.add(
        "depth/unchanged",
        &depth("depth_unchanged", "gl_FragCoord.z"),
        writes_depth(|_| DEPTH),
    );
    cells.add(
        "depth/greater/no_attachment",
        &depth("depth_greater", "1.0"),
        shows(Scene::default(), |_, _| [1.0; 4]),
    );

    let unwritten = stages(
        "layout(depth_greater) out float gl_FragDepth;",
        "color = vec4(1);",
    );
    cells.add("depth/declared_only", &unwritten, writes_depth(|_| DEPTH));

    let early = "layout(early_fragment_tests) in;";
    let ignored = stages(early, "color = vec4(1); gl_FragDepth = 0.9;");
    cells.add(
        "early_tests/depth_ignored",
        &ignored,
        writes_depth(|_| DEPTH),
    );
    cells.add(
        "early_tests/discard",
        &stages(early, "discard;"),
        |rhi, shader| {
            let picture = Scene {
                depth: Some(1.0),
                ..Scene::default()
            }
            .draw(rhi, shader)?;
            expect_depths(&picture.depths, |_| DEPTH)
        },
    );
    let count = "atomicAdd(counts[x], 1); color = vec4(1);";
    cells.add(
        "early_tests/stores",
        &stages(&format!("{early} {COUNTERS}"), count),
        |rhi, shader| {
            check_counts(rhi, shader, 0.1, |_| 0)?;
            check_counts(rhi, shader, 1.0, |_| SIZE)
        },
    );
    cells.add(
        "late_tests/stores",
        &stages(COUNTERS, count),
        |rhi, shader| check_counts(rhi, shader, 0.1, |_| SIZE),
    );
}
