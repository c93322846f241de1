//! Samples, their masks, and the places at which inputs are interpolated.
//!
//! The input `clip` is the position in clip space, so it tells where it was interpolated. The cells rely only on
//! there being one of the four samples in the middle of each quarter of a pixel's width, and of its height.

use super::scene::{Color, Scene, drawn_if, rectangle};
use super::text::{Cells, Code, shows};
use crate::cell::Cell;

/// Gives the place in the target, in pixels, of a position in clip space.
const PIXEL: &str = "vec2 pixel(vec4 clip) { return (clip.xy / clip.w * vec2(1, -1) + 1) * 4; }
    vec2 near(vec2 a, vec2 b) { return step(abs(a - b), vec2(0.07)); }";

pub fn cells() -> Vec<Cell> {
    let mut cells = Cells::new("multisampling");
    add_built_ins(&mut cells);
    add_qualifiers(&mut cells);
    add_functions(&mut cells);
    cells.list
}

/// Stages that pass `clip` with these qualifiers.
fn stages(qualifiers: &str, statements: &str) -> [Code; 2] {
    // Without perspective, it is the position after the division that is interpolated rightly.
    let clip = if qualifiers.contains("noperspective") {
        "position / position.w"
    } else {
        "position"
    };
    [
        Code::vertex(
            &format!("layout(location = 0) {qualifiers} out vec4 clip;"),
            &format!("clip = {clip};"),
        ),
        Code::fragment(
            &format!("layout(location = 0) {qualifiers} in vec4 clip;\n{PIXEL}"),
            &format!("vec2 corner = floor(gl_FragCoord.xy);\n{statements}"),
        ),
    ]
}

pub fn whole() -> Scene {
    Scene::default().multisampled()
}

/// Covers four columns, and the first quarter of the fifth.
pub fn to_quarter() -> Scene {
    Scene::of(rectangle(1.0 / 16.0)).multisampled()
}

/// What [`to_quarter`] gives if every fragment is white.
pub fn quarter_coverage(x: u32, _: u32) -> Color {
    if x == 4 {
        [0.25; 4]
    } else {
        drawn_if(x < 4, [1.0; 4])
    }
}

fn add_built_ins(cells: &mut Cells) {
    let index = stages(
        "",
        "color = vec4(equal(ivec4(gl_SampleID), ivec4(0, 1, 2, 3)));",
    );
    cells.add_twice("sample_index", &index, shows(whole(), |_, _| [0.25; 4]));
    let position = stages(
        "sample",
        "color = vec4(2 * abs(gl_SamplePosition - 0.5), near(corner + gl_SamplePosition, pixel(clip)));",
    );
    cells.add_twice(
        "sample_position",
        &position,
        shows(whole(), |_, _| [0.5, 0.5, 1.0, 1.0]),
    );
    let position = stages("", "color = vec4(gl_SamplePosition, gl_SampleID, 1);");
    cells.add(
        "sample_position/one_sample",
        &position,
        shows(Scene::default(), |_, _| [0.5, 0.5, 0.0, 1.0]),
    );

    let written = stages(
        "",
        "color = vec4(1); gl_SampleMask[0] = (1 << int(corner.x) % 5) - 1;",
    );
    cells.add_twice(
        "sample_mask/written",
        &written,
        shows(whole(), |x, _| [(x % 5) as f32 / 4.0; 4]),
    );
    // Each triangle shows how many samples it covers, in those samples.
    let read = stages("", "color = vec4(bitCount(gl_SampleMaskIn[0]) / 4.0);");
    cells.add_twice("sample_mask/read", &read, |rhi, shader| {
        let picture = to_quarter().draw(rhi, shader)?;
        picture.expect_pixel(0, 0, [1.0; 4])?;
        picture.expect_pixel(4, 7, [1.0 / 16.0; 4])
    });
}

fn add_qualifiers(cells: &mut Cells) {
    let spread = "color = vec4(2 * abs(pixel(clip) - corner - 0.5), 0, 1);";
    let is_covered = "color = vec4(pixel(clip).x < 4.26);";
    for (name, perspective) in [("perspective", ""), ("noperspective", "noperspective")] {
        let sample = stages(&format!("{perspective} sample"), spread);
        cells.add(
            &format!("sample/{name}"),
            &sample,
            shows(whole(), |_, _| [0.5, 0.5, 0.0, 1.0]),
        );
        let centroid = stages(&format!("{perspective} centroid"), is_covered);
        cells.add(
            &format!("centroid/{name}"),
            &centroid,
            shows(to_quarter(), quarter_coverage),
        );
    }

    // Only the fragment stage's qualifiers count.
    let [vertex, _] = stages("", "");
    let [_, fragment] = stages("centroid", is_covered);
    cells.add(
        "centroid/input_only",
        &[vertex, fragment],
        shows(to_quarter(), quarter_coverage),
    );

    for (name, blocks, member) in [("block", "b", "b"), ("array_of_blocks", "b[2]", "b[1]")] {
        let block = format!("Block {{ vec2 other; centroid vec4 clip; }} {blocks};");
        let stages = [
            Code::vertex(
                &format!("layout(location = 0) out {block}"),
                &format!("{member}.clip = position;"),
            ),
            Code::fragment(
                &format!("layout(location = 0) in {block}\n{PIXEL}"),
                &format!("vec4 clip = {member}.clip; {is_covered}"),
            ),
        ];
        cells.add(
            &format!("centroid/{name}"),
            &stages,
            shows(to_quarter(), quarter_coverage),
        );
    }
}

fn add_functions(cells: &mut Cells) {
    let white = || shows(whole(), |_, _| [1.0; 4]);
    let at_offset = "vec2 offset = (corner - 4) / 8;
        color.xy = near(pixel(interpolateAtOffset(clip, offset)), corner + 0.5 + offset);
        color.zw = near(pixel(interpolateAtOffset(clip, vec2(0.25, -0.375))), corner + vec2(0.75, 0.125));";
    for qualifiers in ["smooth", "noperspective", "centroid", "sample"] {
        cells.add(
            &format!("at_offset/{qualifiers}"),
            &stages(qualifiers, at_offset),
            white(),
        );
    }
    cells.add_twice(
        "at_offset/one_sample",
        &stages("", at_offset),
        shows(Scene::default(), |_, _| [1.0; 4]),
    );

    let own_sample = "color = near(pixel(interpolateAtSample(clip, gl_SampleID)), corner + gl_SamplePosition).xyxy;";
    cells.add_twice("at_sample/own", &stages("", own_sample), white());
    let each_sample = "vec2 spread = vec2(0);
        for (int n = 0; n < 4; n++) spread += abs(pixel(interpolateAtSample(clip, n)) - corner - 0.5);
        color = near(spread, vec2(1)).xyxy;";
    cells.add("at_sample/each", &stages("", each_sample), white());

    let at_centroid = "color = vec4(pixel(interpolateAtCentroid(clip)).x < 4.26);";
    cells.add(
        "at_centroid/alone",
        &stages("", at_centroid),
        shows(to_quarter(), quarter_coverage),
    );
    // Vulkan lets the plain input be anywhere in the pixel.
    let at_centroid = "color = vec4(pixel(interpolateAtCentroid(clip)).x < 4.26) * float(floor(pixel(clip)) == corner);";
    cells.add_twice(
        "at_centroid",
        &stages("", at_centroid),
        shows(to_quarter(), quarter_coverage),
    );

    let block = "Block { flat float kept; vec4 clips[2]; } b;";
    let parts = [
        Code::vertex(
            &format!("layout(location = 0) out {block}"),
            "b.kept = data.x + 1; b.clips[0] = vec4(0); b.clips[1] = position;",
        ),
        Code::fragment(
            &format!("layout(location = 0) in {block}\n{PIXEL}"),
            "vec2 offset = vec2(0.25, -0.25); int one = int(b.kept);
            vec4 clip = interpolateAtOffset(b.clips[one], offset);
            color.xy = near(pixel(clip), gl_FragCoord.xy + offset);
            color.z = float(abs(interpolateAtOffset(b.clips[1].x, offset) - clip.x) < 1e-3);
            color.w = interpolateAtOffset(b.kept, offset);",
        ),
    ];
    cells.add("at_offset/parts", &parts, white());
}
