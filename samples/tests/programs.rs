//! Runs the samples that write pictures or open windows. `samples/run` runs those that check their own answers.

use image::RgbaImage;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

const BACKENDS: [&str; 4] = ["vulkan", "gl", "gles", "wgpu"];

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
}

fn picture(program: &str, backend: &str, inputs: &[&Path]) -> RgbaImage {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("picture.png");
    run(Command::new(program)
        .env("RHI_BACKEND", backend)
        .args(inputs)
        .arg(&output));
    image::open(output).unwrap().into_rgba8()
}

/// The strongest channel near each corner of the triangle.
fn corners(picture: &RgbaImage) -> [usize; 3] {
    [(320, 70), (90, 420), (550, 420)].map(|place| {
        (0..3)
            .max_by_key(|&channel| picture[place][channel])
            .unwrap()
    })
}

#[test]
fn the_triangle_is_the_right_way_up() {
    for backend in BACKENDS {
        assert_eq!(
            corners(&picture(env!("CARGO_BIN_EXE_triangle"), backend, &[])),
            [0, 1, 2],
            "{backend}"
        );
    }
}

#[test]
fn the_ash_host_keeps_its_background() {
    let picture = picture(env!("CARGO_BIN_EXE_ash_host"), "vulkan", &[]);
    assert_eq!((corners(&picture), picture[(0, 0)][2]), ([0, 1, 2], 51));
}

#[test]
fn the_scene_is_written() {
    for backend in BACKENDS {
        let picture = picture(env!("CARGO_BIN_EXE_scene"), backend, &[]);
        let [red, green, blue, _] = picture[(530, 230)].0;
        assert!(
            picture.dimensions() == (800, 450) && blue > green && green > red,
            "{backend} has no blue ball"
        );
    }
}

fn viewed(backend: &str, inputs: &[&Path]) -> RgbaImage {
    picture(
        env!("CARGO_BIN_EXE_viewer"),
        backend,
        &[inputs, &["--output".as_ref()]].concat(),
    )
}

/// The bounds are those of the scene sample.
#[test]
fn the_viewer_agrees_across_backends() {
    let [reference, others @ ..] = BACKENDS.map(|backend| viewed(backend, &[]));
    let count = |is_counted: fn([u8; 4]) -> bool| {
        reference
            .pixels()
            .filter(|pixel| is_counted(pixel.0))
            .count()
    };
    assert!(
        count(|[red, _, blue, _]| blue > 150 && red < 100) > 2000,
        "there are no blue balls"
    );
    assert!(
        count(|[red, _, blue, _]| red > 120 && red.saturating_sub(blue) > 50) > 2000,
        "there is no gold"
    );
    for (other, backend) in others.iter().zip(&BACKENDS[1..]) {
        let differences = Vec::from_iter(
            reference
                .iter()
                .zip(other.iter())
                .map(|(a, b)| a.abs_diff(*b)),
        );
        let total = differences.len() as f64;
        let mean = differences.iter().copied().map(f64::from).sum::<f64>() / total;
        let far = differences.iter().filter(|&&by| by > 8).count() as f64 / total;
        assert!(
            mean <= 0.5 && far <= 0.01,
            "{backend} differs by {mean} on average, and by over 8 in a share of {far}"
        );
    }
}

/// One green triangle, whose positions are in `triangle.bin`.
const TRIANGLE: &str = r#"{
    "asset": { "version": "2.0" },
    "scenes": [{ "nodes": [0] }],
    "nodes": [{ "mesh": 0 }],
    "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "material": 0 }] }],
    "materials": [{ "pbrMetallicRoughness": { "baseColorFactor": [0, 1, 0, 1], "metallicFactor": 0 } }],
    "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [-1, 0, 0], "max": [1, 1, 0] }],
    "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
    "buffers": [{ "uri": "triangle.bin", "byteLength": 36 }]
}"#;

fn triangle_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let positions = [-1f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0];
    std::fs::write(
        folder.path().join("triangle.bin"),
        bytemuck::cast_slice(&positions),
    )
    .unwrap();
    folder
}

#[test]
fn with_no_display_the_viewer_writes_a_model_as_editors_save_it() {
    let folder = triangle_folder();
    let text = format!("\u{feff}{}", TRIANGLE.replace('\n', "\r\n"));
    std::fs::write(folder.path().join("Model.GLTF"), text).unwrap();
    let mut viewer = Command::new(env!("CARGO_BIN_EXE_viewer"));
    run(viewer
        .arg("Model.GLTF")
        .current_dir(&folder)
        .env_remove("DISPLAY")
        .env_remove("WAYLAND_DISPLAY"));
    let [red, green, blue, _] = image::open(folder.path().join("viewer.png"))
        .unwrap()
        .into_rgba8()[(400, 225)]
        .0;
    assert!(
        green > 180 && red < 100 && blue < 100,
        "the middle is {:?}",
        [red, green, blue]
    );
}

/// The triangle has no coordinates, so it takes its one colour from where the transform moves the origin.
#[test]
fn the_viewer_transforms_textures_and_names_what_it_ignores() {
    let folder = triangle_folder();
    let colors = [[255, 0, 0, 255], [0, 0, 255, 255]];
    // The model gives no media type, and the extension is in capitals.
    RgbaImage::from_fn(2, 1, |x, _| colors[x as usize].into())
        .save(folder.path().join("colors.PNG"))
        .unwrap();
    let textured = r#""baseColorTexture": { "index": 0, "extensions": { "KHR_texture_transform": { "offset": [0.75, 0.5] } } }"#;
    let additions = r#""textures": [{ "source": 0 }], "images": [{ "uri": "colors.PNG" }],
        "extensionsUsed": ["KHR_texture_transform", "KHR_materials_clearcoat"], "asset""#;
    let text = TRIANGLE
        .replace(r#""baseColorFactor": [0, 1, 0, 1]"#, textured)
        .replace(r#""asset""#, additions);
    std::fs::write(folder.path().join("model.gltf"), text).unwrap();

    let output = Command::new(env!("CARGO_BIN_EXE_viewer"))
        .args(["model.gltf", "--output", "seen.png"])
        .current_dir(&folder)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}");
    assert!(said.contains("KHR_materials_clearcoat"), "{said}");
    assert!(!said.contains("KHR_texture_transform"), "{said}");
    let seen = image::open(folder.path().join("seen.png")).unwrap();
    let [red, _, blue, _] = seen.into_rgba8()[(400, 225)].0;
    assert!(blue > 180 && red < 100, "red is {red}, and blue {blue}");
}

#[test]
fn the_viewer_says_what_is_wrong_with_a_file() {
    let folder = triangle_folder();
    let path = folder.path().join("bad.gltf");
    for (good, bad, message) in [
        ("{", "<", "no glTF file"),
        (
            "triangle.bin",
            "absent.bin",
            r#""absent.bin" cannot be read"#,
        ),
        (
            "triangle.bin",
            "data:;base64,AAAA",
            "buffer 0 has fewer than 36 bytes",
        ),
        (
            "{",
            r#"{ "images": [{ "uri": "absent.png" }],"#,
            r#""absent.png" cannot be read"#,
        ),
        (r#""count": 3"#, r#""count": 30"#, "outside their buffer"),
        (r#""POSITION": 0"#, r#""POSITION": 7"#, "glTF file"),
        (
            r#"{ "mesh": 0 }"#,
            r#"{ "mesh": 0, "children": [0] }"#,
            "inside itself",
        ),
        (r#"{ "mesh": 0 }"#, "{}", "no triangles"),
        (
            "{",
            r#"{ "extensionsRequired": ["KHR_draco_mesh_compression"],"#,
            "needs the extension",
        ),
    ] {
        std::fs::write(&path, TRIANGLE.replacen(good, bad, 1)).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_viewer"))
            .arg(&path)
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1)
                && said.contains("bad.gltf: ")
                && said.contains(message)
                && said.lines().count() == 1,
            "{said}"
        );
    }
}

#[test]
fn the_filter_inks_edges() {
    let folder = tempfile::tempdir().unwrap();
    let (input, colors) = (
        folder.path().join("Input.PNG"),
        [[255, 0, 0, 255], [0, 255, 255, 255], [0, 0, 0, 255]],
    );
    RgbaImage::from_fn(5, 9, |_, y| colors[usize::from(y >= 3)].into())
        .save(&input)
        .unwrap();
    let expected = RgbaImage::from_fn(5, 9, |_, y| {
        colors[[0, 0, 2, 2, 1, 1, 1, 1, 1][y as usize]].into()
    });
    for backend in BACKENDS {
        assert_eq!(
            picture(env!("CARGO_BIN_EXE_filter"), backend, &[&input]),
            expected,
            "{backend}"
        );
    }
}

#[test]
fn windows_draw_frames() {
    for backend in BACKENDS {
        for program in [
            env!("CARGO_BIN_EXE_particles"),
            env!("CARGO_BIN_EXE_egui_demo"),
            env!("CARGO_BIN_EXE_viewer"),
        ] {
            run(Command::new(program).args(["--backend", backend, "--frames", "5"]));
        }
    }
    run(Command::new(env!("CARGO_BIN_EXE_glow_host")).args(["--frames", "5"]));
}

#[test]
fn hot_reload_survives_broken_edits() {
    BACKENDS.into_iter().for_each(edit_while_running);
}

fn edit_while_running(backend: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (shader, include) = (folder.path().join("a.frag"), folder.path().join("b.glsl"));
    let save = |path: &Path, text: &str| {
        std::fs::write(folder.path().join("new"), text)
            .and_then(|()| std::fs::rename(folder.path().join("new"), path))
            .unwrap()
    };
    save(&include, "const float RED = 1.0;");
    save(
        &shader,
        "#version 330\n#include \"b.glsl\"\nuniform vec2 size; uniform float seconds; out vec4 color; void main() { color = vec4(RED); }",
    );
    let mut command = Command::new(env!("CARGO_BIN_EXE_hot_reload"));
    let mut child = command
        .arg(&shader)
        .args(["--backend", backend, "--frames", "5000"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let loaded = lines.any(|line| line == "loaded");
    save(&include, "const float RED = oops;");
    let reported = lines.any(|line| line.contains("b.glsl:1") && line.contains("oops"));
    save(&include, "const float RED = 0.5;");
    let recovered = lines.any(|line| line == "loaded");
    save(&include, "#include \"c.glsl\"");
    // The viewer bakes once more when its list of files changes, and only then is idle.
    let missed = lines
        .by_ref()
        .filter(|line| line.contains("not loaded") && line.contains("b.glsl:1"))
        .nth(1)
        .is_some();
    save(&folder.path().join("c.glsl"), "const float RED = 0.25;");
    let found = lines.any(|line| line == "loaded");
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(
        [loaded, reported, recovered, missed, found],
        [true; 5],
        "{backend}"
    );
}
