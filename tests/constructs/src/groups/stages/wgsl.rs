//! The same topics in WGSL, whose inputs and outputs are scalars and vectors, as arguments or in structures.

use super::attachments::{self, KEPT};
use super::fragment::{self, check_counts, check_triangles, counts_around_discard, writes_depth};
use super::multisampling::{quarter_coverage, to_quarter, whole};
use super::scene::{DEPTH, SIZE, Scene, Slope, drawn_if};
use super::text::shows;
use super::{attributes, compute, vertex};
use crate::cell::{Cell, Outcome, Text};
use rhi::{Blend, BlendFactor, BlendOp, Feature, Rhi, Shader, Stage, TextureFormat, VertexFormat};

const PLAIN_VERTEX: &str =
    "@vertex fn vertex(@location(0) position: vec4f) -> @builtin(position) vec4f {
    return position; }";
const COUNTERS: &str = "@group(0) @binding(0) var<storage, read_write> counts: array<atomic<u32>>;";

#[derive(Default)]
struct Cells(Vec<Cell>);

impl Cells {
    fn add(
        &mut self,
        name: &str,
        text: String,
        check: impl Fn(&Rhi, &Shader) -> Outcome + 'static,
    ) {
        self.0.push(Cell::new(
            format!("stages/wgsl/{name}"),
            vec![Text::wgsl(text)],
            check,
        ));
    }
}

pub fn cells() -> Vec<Cell> {
    let mut cells = Cells::default();
    add_varyings(&mut cells);
    add_mixed_languages(&mut cells);
    add_vertex(&mut cells);
    add_fragment(&mut cells);
    add_outputs(&mut cells);
    add_multisampling(&mut cells);
    add_compute(&mut cells);
    cells.0
}

/// A module whose fragment stage has the position `p`, the column `x` and these further arguments.
fn shaded(declarations: &str, arguments: &str, statements: &str) -> String {
    format!(
        "{declarations}\n{PLAIN_VERTEX}
        @fragment fn fragment(@builtin(position) p: vec4f, {arguments}) -> @location(0) vec4f {{
            let x = u32(p.x);
            {statements}
        }}"
    )
}

/// A module whose fragment stage returns a structure with these members and values.
fn returning(enables: &str, attributes: &str, members: &str, values: &str) -> String {
    format!(
        "{enables}\n{PLAIN_VERTEX}\nstruct Outputs {{ {members} }}
        @fragment {attributes} fn fragment(@builtin(position) p: vec4f) -> Outputs {{ let x = u32(p.x);
        return Outputs({values}); }}"
    )
}

/// A module that passes on a structure `v` with these members and values.
fn passing(declarations: &str, members: &str, values: &str, color: &str) -> String {
    format!(
        "{declarations}\nstruct Passed {{ @builtin(position) p: vec4f, {members} }}
        @vertex fn vertex(@location(0) position: vec4f, @location(1) data: vec4f) -> Passed {{
        return Passed(position, {values}); }}
        fn shade(v: Passed) -> vec4f {{ return {color}; }}
        @fragment fn fragment(v: Passed) -> @location(0) vec4f {{ return shade(v); }}"
    )
}

fn add_varyings(cells: &mut Cells) {
    let kinds = [
        ("f32", "perspective"),
        ("f32", "perspective, centroid"),
        ("f32", "perspective, sample"),
        ("f32", "linear"),
        ("f32", "flat"),
        ("f32", "flat, first"),
        ("i32", "flat"),
        ("u32", "flat"),
        ("f16", "perspective"),
        ("f16", "flat"),
    ];
    for (number, interpolation) in kinds {
        let at = |location: u32| format!("@location({location}) @interpolate({interpolation})");
        let members = format!(
            "{} a: {number}, {} b: vec2<{number}>, {} c: vec3<{number}>, {} d: vec4<{number}>",
            at(5),
            at(0),
            at(2),
            at(1)
        );
        let values = format!(
            "{number}(data.x), vec2<{number}>(data.yx * 2), vec3<{number}>(data.yyx * 3), vec4<{number}>(data.yyyx * 4)"
        );
        let enables = if number == "f16" { "enable f16;" } else { "" };
        let text = passing(
            enables,
            &members,
            &values,
            "vec4f(vec4(v.a, v.b.y, v.c.z, v.d.w))",
        );
        let name = format!("varyings/{number}/{}", interpolation.replace(", ", "_"));
        cells.add(&name, text, move |rhi, shader| {
            const COLUMN: u32 = 20;
            let mut picture = Slope::scene().draw(rhi, shader)?;
            if number == "f16" {
                picture.tolerance = 4e-3;
            }
            let datum = if !interpolation.starts_with("flat") {
                Slope::interpolate(COLUMN, interpolation != "linear")
            } else if rhi.has(Feature::FirstProvokingVertex) {
                Slope::DATA[0]
            } else {
                Slope::DATA[2]
            };
            picture.expect_pixel(
                COLUMN,
                Slope::ROW,
                [1.0, 2.0, 3.0, 4.0].map(|factor| factor * datum),
            )
        });
    }

    let text = "struct Passed {
        @builtin(position) @invariant p: vec4f, @location(0) a: f32, @location(1) @interpolate(flat, either) b: u32,
        @location(2) c: vec2f }
        struct Part { @location(2) c: vec2f }
        @vertex fn vertex(@location(0) position: vec4f, @location(1) data: vec4f) -> Passed {
        return Passed(position, 1, u32(data.x) + 2, data.xy + 3); }
        @fragment fn fragment(part: Part, @location(1) @interpolate(flat, either) b: u32) -> @location(0) vec4f {
        return vec4f(part.c, f32(b), 1); }";
    cells.add(
        "varyings/partly_read",
        text.into(),
        shows(Scene::default(), |_, _| [3.0, 3.0, 2.0, 1.0]),
    );
}

/// One stage is in GLSL. Only the fragment stage asks for the centroid.
fn add_mixed_languages(cells: &mut Cells) {
    for (number, glsl_type, enables) in [("f32", "float", ""), ("f16", "float16_t", "enable f16;")]
    {
        let header = "#extension GL_EXT_shader_explicit_arithmetic_types : require";
        let glsl_vertex = format!(
            "{header}\nlayout(location = 0) in vec4 position; layout(location = 0) out vec4 clip;
            layout(location = 1) flat out {glsl_type} one;
            void main() {{ gl_Position = position; clip = position; one = {glsl_type}(1); }}"
        );
        let wgsl_vertex = format!(
            "{enables} struct Passed {{
                @builtin(position) p: vec4f, @location(0) clip: vec4f, @location(1) @interpolate(flat) one: {number}
            }}
            @vertex fn vertex(@location(0) position: vec4f) -> Passed {{ return Passed(position, position, 1); }}"
        );
        let glsl_fragment = format!(
            "{header}\nlayout(location = 0) centroid in vec4 clip; layout(location = 1) flat in {glsl_type} one;
            layout(location = 0) out vec4 color;
            void main() {{ color = vec4(clip.x / clip.w < 0.065) * float(one); }}"
        );
        let wgsl_fragment = format!(
            "{enables} @fragment fn fragment(
                @location(0) @interpolate(perspective, centroid) clip: vec4f,
                @location(1) @interpolate(flat) one: {number},
            ) -> @location(0) vec4f {{ return vec4f(f32(clip.x / clip.w < 0.065) * f32(one)); }}"
        );
        let pairs = [
            (
                "from_glsl",
                vec![
                    Text::glsl(Stage::Vertex, glsl_vertex),
                    Text::wgsl(wgsl_fragment),
                ],
            ),
            (
                "to_glsl",
                vec![
                    Text::wgsl(wgsl_vertex),
                    Text::glsl(Stage::Fragment, glsl_fragment),
                ],
            ),
        ];
        for (direction, texts) in pairs {
            let name = format!("stages/wgsl/varyings/{direction}/{number}");
            cells.0.push(Cell::new(
                name,
                texts,
                shows(to_quarter(), quarter_coverage),
            ));
        }
    }
}

fn add_vertex(cells: &mut Cells) {
    let showing = |declarations: &str, arguments: &str, position: &str, shown: &str| {
        format!(
            "{declarations}\nstruct Passed {{
                @builtin(position) p: vec4f, @location(0) @interpolate(flat) shown: vec4f }}
            @vertex fn vertex(@builtin(vertex_index) n: u32, {arguments}) -> Passed {{
            return Passed({position}, {shown}); }}
            @fragment fn fragment(v: Passed) -> @location(0) vec4f {{ return v.shown; }}"
        )
    };
    let inputs =
        "struct Inputs { @location(0) position: vec4f, @builtin(instance_index) instance: u32 }";
    let text = showing(
        inputs,
        "inputs: Inputs",
        "inputs.position",
        "vec4f(f32(n), f32(inputs.instance), 0, 1)",
    );
    cells.add(
        "vertex/indices",
        text,
        shows(vertex::numbered_points(), vertex::point_numbers),
    );

    let formats = [
        ("f32", VertexFormat::Float32x4),
        ("i32", VertexFormat::Sint32x4),
        ("u32", VertexFormat::Uint32x4),
        ("f16", VertexFormat::Float32x4),
    ];
    for (number, format) in formats {
        let enables = if number == "f16" { "enable f16;" } else { "" };
        let arguments = format!(
            "@location(0) a: {number}, @location(1) b: vec2<{number}>, @location(3) c: vec3<{number}>,
                @location(7) d: vec4<{number}>"
        );
        let cover = "vec4f(select(-1., 3., n == 1), select(-1., 3., n == 2), 0, 1)";
        let text = showing(enables, &arguments, cover, "vec4f(vec4(a, b.y, c.z, d.w))");
        cells.add(&format!("attributes/{number}"), text, move |rhi, shader| {
            attributes::check(rhi, shader, format, [1.0, 6.0, 15.0, 32.0])
        });
    }

    let text = "enable clip_distances;
        struct Passed { @builtin(position) p: vec4f, @builtin(clip_distances) distances: array<f32, 2> }
        @vertex fn vertex(@location(0) position: vec4f) -> Passed {
        return Passed(position, array(position.x, position.y)); }
        @fragment fn fragment() -> @location(0) vec4f { return vec4f(1); }";
    let top_right = shows(Scene::default(), |x, y| {
        drawn_if(x >= SIZE / 2 && y < SIZE / 2, [1.0; 4])
    });
    cells.add("vertex/clip_distances", text.into(), top_right);
}

fn add_fragment(cells: &mut Cells) {
    let with_depth = Scene {
        depth: Some(1.0),
        ..Scene::default()
    };
    cells.add(
        "fragment/position",
        shaded("", "", "return p;"),
        shows(with_depth, fragment::fragment_position),
    );
    let text = shaded(
        "",
        "@builtin(front_facing) is_front: bool",
        "return vec4f(select(2., 1., is_front));",
    );
    cells.add("fragment/front_facing", text, |rhi, shader| {
        check_triangles(rhi, shader, &fragment::two_faces(), [[1.0; 4], [2.0; 4]])
    });
    let text = shaded(
        "enable primitive_index;",
        "@builtin(primitive_index) n: u32",
        "return vec4f(f32(n + 1));",
    );
    cells.add("fragment/primitive_index", text, |rhi, shader| {
        check_triangles(rhi, shader, &Scene::default(), [[1.0; 4], [2.0; 4]])
    });

    for control in ["", "Coarse", "Fine"] {
        let statements = format!(
            "let f = 2 * p.x - 3 * p.y; let g = vec2(f, p.y); let h = vec3(g, p.x); let i = vec4(h, -f);
            return vec4(dpdx{control}(f), dpdy{control}(g).x, fwidth{control}(h).x,
            dpdy{control}(i).w + dpdx{control}(h).z);"
        );
        let linear = shows(Scene::default(), |_, _| [2.0, -3.0, 5.0, 4.0]);
        cells.add(
            &format!("fragment/derivatives/linear{control}"),
            shaded("", "", &statements),
            linear,
        );
    }
    let text = shaded(
        "",
        "",
        "let f = p.x * p.y; return vec4(dpdxFine(f), dpdyFine(f), fwidthFine(f), 1);",
    );
    cells.add(
        "fragment/derivatives/product",
        text,
        shows(Scene::default(), fragment::product_derivatives),
    );

    // WGSL's `discard` demotes the invocation, which goes on helping its neighbours.
    let drop_odd = "fn drop_odd(x: u32) -> f32 { if x % 2 == 1 { discard; return 4; } return 1; }";
    let even_columns = |value: f32| {
        shows(Scene::default(), move |x, _| {
            drawn_if(x % 2 == 0, [value; 4])
        })
    };
    cells.add(
        "fragment/discard/called",
        shaded(drop_odd, "", "return vec4f(drop_odd(x));"),
        even_columns(1.0),
    );
    cells.add(
        "fragment/discard/derivative",
        shaded(drop_odd, "", "return vec4f(dpdx(drop_odd(x)));"),
        even_columns(3.0),
    );
    let statements = "var n = x; loop { if n == 1 { discard; } if n == 0 { break; } n -= 2; } return vec4f(dpdx(p.x));";
    cells.add(
        "fragment/discard/ends_loop",
        shaded("", "", statements),
        even_columns(1.0),
    );
    let statements = "atomicAdd(&counts[x], 1); let step = dpdx(drop_odd(x)); atomicAdd(&counts[x], u32(step) - 1);
        return vec4f(1);";
    let text = shaded(&format!("{COUNTERS} {drop_odd}"), "", statements);
    cells.add("fragment/discard/stores", text, |rhi, shader| {
        check_counts(rhi, shader, 1.0, counts_around_discard)
    });
}

fn add_outputs(cells: &mut Cells) {
    let formats = [
        ("f32", TextureFormat::Rgba32Float),
        ("i32", TextureFormat::Rgba32Sint),
        ("u32", TextureFormat::Rgba32Uint),
        ("f16", TextureFormat::Rgba32Float),
    ];
    for (number, format) in formats {
        let enables = if number == "f16" { "enable f16;" } else { "" };
        let members = format!("@location(1) a: vec2<{number}>, @location(0) b: vec4<{number}>");
        let text = returning(
            enables,
            "",
            &members,
            &format!("vec2({number}(x + 5), 6), vec4(1, 2, 3, 4)"),
        );
        cells.add(
            &format!("attachments/{number}"),
            text,
            move |rhi, shader| {
                attachments::check(rhi, shader, format, &[[1, 2, 3, 4], [5, 6, KEPT, KEPT]])
            },
        );
    }

    let sources =
        "@location(0) @blend_src(0) first: vec4f, @location(0) @blend_src(1) second: vec4f";
    let text = returning(
        "enable dual_source_blending;",
        "",
        sources,
        "vec4(0.2, 0.6, 0, 0.8), vec4(0.5, 0, 1, 0.25)",
    );
    let blends = [
        ("used", BlendFactor::Src1Color, [0.4, 0.6, 0.4, 0.9]),
        ("unused", BlendFactor::One, [0.6, 1.0, 0.4, 1.0]),
    ];
    for (name, factor, expected) in blends {
        let scene = Scene {
            blend: Some(Blend::new(BlendFactor::One, factor, BlendOp::Add)),
            ..Scene::default()
        };
        cells.add(
            &format!("attachments/second_source/{name}"),
            text.clone(),
            shows(scene, move |_, _| expected),
        );
    }

    let members = "@location(0) color: vec4f, @builtin(frag_depth) depth: f32";
    let text = returning("", "", members, "vec4(1), f32(x) / 8");
    cells.add(
        "fragment/depth/plain",
        text.clone(),
        writes_depth(|x| x as f32 / 8.0),
    );
    cells.add(
        "fragment/depth/no_attachment",
        text,
        shows(Scene::default(), |_, _| [1.0; 4]),
    );
    let text = returning(
        "",
        "@early_depth_test(greater_equal)",
        members,
        "vec4(1), p.z + f32(x) / 16",
    );
    cells.add(
        "fragment/depth/greater",
        text,
        writes_depth(|x| DEPTH + x as f32 / 16.0),
    );
    let text = shaded(COUNTERS, "", "atomicAdd(&counts[x], 1); return vec4f(1);")
        .replace("@fragment", "@fragment @early_depth_test(force)");
    cells.add("fragment/early_tests", text, |rhi, shader| {
        check_counts(rhi, shader, 0.1, |_| 0)
    });
}

fn add_multisampling(cells: &mut Cells) {
    let text = shaded(
        "",
        "@builtin(sample_index) n: u32",
        "return vec4f(vec4(n) == vec4(0, 1, 2, 3));",
    );
    cells.add(
        "multisampling/sample_index",
        text,
        shows(whole(), |_, _| [0.25; 4]),
    );
    let text = returning(
        "",
        "",
        "@location(0) color: vec4f, @builtin(sample_mask) mask: u32",
        "vec4(1), (1u << (x % 5)) - 1",
    );
    cells.add(
        "multisampling/sample_mask/written",
        text,
        shows(whole(), |x, _| [(x % 5) as f32 / 4.0; 4]),
    );
    let text = shaded(
        "",
        "@builtin(sample_mask) mask: u32",
        "return vec4f(f32(countOneBits(mask)) / 4);",
    );
    cells.add("multisampling/sample_mask/read", text, |rhi, shader| {
        to_quarter()
            .draw(rhi, shader)?
            .expect_pixel(4, 7, [1.0 / 16.0; 4])
    });

    let pixel =
        "fn pixel(clip: vec4f) -> vec2f { return (clip.xy / clip.w * vec2(1, -1) + 1) * 4; }";
    let clip =
        |sampling: &str| format!("@location(0) @interpolate(perspective, {sampling}) clip: vec4f");
    let text = passing(
        pixel,
        &clip("sample"),
        "position",
        "vec4(2 * abs(pixel(v.clip) - floor(v.p.xy) - 0.5), 0, 1)",
    );
    cells.add(
        "multisampling/sample",
        text,
        shows(whole(), |_, _| [0.5, 0.5, 0.0, 1.0]),
    );
    let text = passing(
        pixel,
        &clip("centroid"),
        "position",
        "vec4(f32(pixel(v.clip).x < 4.26))",
    );
    cells.add(
        "multisampling/centroid",
        text,
        shows(to_quarter(), quarter_coverage),
    );
}

fn add_compute(cells: &mut Cells) {
    let text = "@group(0) @binding(0) var<storage, read_write> words: array<u32>;
        struct Ids { @builtin(local_invocation_id) local: vec3u, @builtin(workgroup_id) group: vec3u,
        @builtin(num_workgroups) groups: vec3u }
        fn store(first: u32, value: vec3u) { for (var axis = 0u; axis < 3; axis++) {
        words[first + axis] = value[axis]; } }
        fn store_ids(ids: Ids, id: vec3u, index: u32) {
            let size = ids.groups * vec3(2, 3, 4);
            let first = 16 * (id.x + size.x * (id.y + size.y * id.z));
            store(first, ids.local); store(first + 3, ids.group); store(first + 6, id); store(first + 9, ids.groups);
            store(first + 12, vec3(2, 3, 4));
            words[first + 15] = index;
        }
        @compute @workgroup_size(2, 3, 4)
        fn main(ids: Ids, @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
        store_ids(ids, id, index); }";
    cells.add("compute/ids", text.into(), compute::check);
}
