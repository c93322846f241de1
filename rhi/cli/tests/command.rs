//! The `rhi` command, run as a user runs it.

use serde_json::Value;
use std::process::Command;
use tempfile::TempDir;

const SQUARE: &str = "#version 450
layout(local_size_x = SIZE) in;
layout(binding = 1) buffer Numbers { float scale; vec2 numbers[]; };
void main() { numbers[gl_LocalInvocationID.x] *= scale; }
";

const COMPUTE_SCRIPT: &str = "[compute shader]
#version 430
layout(binding = 0) buffer B { uint words[]; };
void main() { words[gl_WorkGroupID.x] += 100u; }

[test]
ssbo 0 subdata uint 0 1 2
compute 2 1 1
probe ssbo uint 0 0 == 101 102
";

const DRAW_SCRIPT: &str = "[vertex shader passthrough]

[fragment shader]
#version 450
layout(push_constant) uniform P { vec4 paint; };
layout(location = 0) out vec4 color;
void main() { color = paint; }

[test]
clear
push vec4 0 0 1 0 1
draw rect -1 -1 2 1
relative probe rect rgb (0, 0, 1, 0.5) (0, 1, 0)
relative probe rect rgb (0, 0.5, 1, 0.5) (0, 0, 0)
";

const NO_DRIVERS: &[(&str, &str)] = &[
    ("VK_DRIVER_FILES", "none"),
    ("VK_ICD_FILENAMES", "none"),
    ("__EGL_VENDOR_LIBRARY_FILENAMES", "none"),
];

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files
            .iter()
            .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    /// The exit code, and the standard output if that is 0 or else both outputs. There is never a display.
    fn run_with(&self, variables: &[(&str, &str)], arguments: &str) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rhi"));
        command
            .current_dir(&self.0)
            .args(arguments.split(' '))
            .envs(variables.iter().copied());
        let output = command
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .output()
            .unwrap();
        let errors = if output.status.success() {
            Vec::new()
        } else {
            output.stderr
        };
        (
            output.status.code().unwrap(),
            String::from_utf8([errors, output.stdout].concat()).unwrap(),
        )
    }

    #[track_caller]
    fn expect(&self, arguments: &str, code: i32, words: &[&str]) -> String {
        let (found, text) = self.run_with(&[], arguments);
        assert!(
            found == code && words.iter().all(|word| text.contains(word)),
            "exit code {found}: {text}"
        );
        text
    }
}

#[test]
fn probe_shows_every_backend() {
    let folder = Folder::with(&[]);
    folder.expect(
        "probe",
        0,
        &["vulkan", "gles", "wgpu", "max_workgroup_count"],
    );
    let backends: Vec<Value> =
        serde_json::from_str(&folder.expect("probe --json", 0, &[])).unwrap();
    assert_eq!(
        Vec::from_iter(backends.iter().map(|backend| &backend["backend"])),
        ["vulkan", "gl", "gles", "wgpu"]
    );
    for backend in &backends {
        assert_eq!(backend["available"], true);
        assert!(
            backend["features"]
                .as_array()
                .unwrap()
                .contains(&"compute".into())
        );
        assert_eq!(
            backend["limits"]["max_workgroup_size"]
                .as_array()
                .unwrap()
                .len(),
            3
        );
    }
    folder.expect(
        "probe --backend metal",
        2,
        &["metal", "vulkan, gl, gles, wgpu"],
    );
}

#[test]
fn with_no_driver_each_backend_says_why() {
    let folder = Folder::with(&[("a.vkscript", COMPUTE_SCRIPT)]);
    let backends: Vec<Value> =
        serde_json::from_str(&folder.run_with(NO_DRIVERS, "probe --json").1).unwrap();
    assert_eq!(backends.len(), 4);
    for backend in &backends {
        assert_eq!(backend["available"], false);
        assert!(backend["reason"].as_str().unwrap().len() > 20, "{backend}");
    }
    let (code, text) = folder.run_with(NO_DRIVERS, "test a.vkscript");
    assert!(
        code == 1 && text.contains("vulkan is unavailable") && !text.contains("passed"),
        "{text}"
    );
}

#[test]
fn bake_then_reflect() {
    let folder = Folder::with(&[("square.comp", SQUARE), ("square.txt", SQUARE)]);
    folder.expect("bake square.comp -D SIZE=8 -o a.rhi", 0, &[]);
    folder.expect("bake square.txt --stage comp -DSIZE=8 -o b.rhi", 0, &[]);
    let [a, b] = ["a.rhi", "b.rhi"].map(|name| std::fs::read(folder.0.path().join(name)).unwrap());
    assert!(a == b);
    folder.expect("reflect a.rhi", 0, &["Numbers", "binding 1", "stride 8"]);
    let json: Value = serde_json::from_str(&folder.expect("reflect a.rhi --json", 0, &[])).unwrap();
    assert!(
        json.to_string().contains(r#""workgroup_size":[8,1,1]"#),
        "{json}"
    );
    assert_eq!(
        json["entry_points"][0]["bindings"][0]["kind"],
        "storage_buffer"
    );
    folder.expect("reflect a.rhi -D SIZE=4", 1, &["a.rhi", "already baked"]);
    folder.expect("reflect a.rhi --clip-space standard", 1, &["already baked"]);
}

#[test]
fn json_names_are_snake_case() {
    let text = "layout(vertices = 1) out; uniform usampler2DArray t; void main() { gl_TessLevelOuter[0] = textureSize(t, 0).x; }";
    let words = [
        r#""tessellation_control""#,
        r#""sampled_texture""#,
        r#""2d_array""#,
        r#""uint""#,
    ];
    Folder::with(&[("a.tesc", text)]).expect("reflect a.tesc --json", 0, &words);
}

#[test]
fn an_include_is_never_the_output() {
    let folder = Folder::with(&[
        ("a.comp", "#include \"b.glsl\""),
        ("b.glsl", "void main() {}"),
    ]);
    folder.expect("bake a.comp -o b.glsl", 1, &["replace a source"]);
    folder.expect("bake a.comp -o a.rhi", 0, &[]);
}

#[test]
#[cfg(unix)]
fn links_and_pipes_are_written_through() {
    let folder = Folder::with(&[("a.comp", "void main() {}"), ("old.rhi", "old")]);
    let path = |name: &str| folder.0.path().join(name);
    for (link, target) in [("a", "old.rhi"), ("b", "new.rhi")] {
        std::os::unix::fs::symlink(target, path(link)).unwrap();
        folder.expect(&format!("bake a.comp -o {link}"), 0, &[]);
        assert!(
            path(link).is_symlink()
                && std::fs::read(path(target))
                    .unwrap()
                    .starts_with(b"RHISHADR")
        );
    }
    let pipe = path("pipe");
    assert!(
        Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    let reader = std::thread::spawn(|| std::fs::read(pipe).unwrap());
    folder.expect("bake a.comp -o pipe", 0, &[]);
    assert!(!path("pipe").is_file() && reader.join().unwrap().starts_with(b"RHISHADR"));
}

#[test]
fn a_failed_bake_leaves_the_old_output() {
    let folder = Folder::with(&[("square.comp", SQUARE), ("old.rhi", "old")]);
    folder.expect("bake square.comp -o old.rhi", 1, &["square.comp:2", "SIZE"]);
    folder.expect(
        "bake square.comp -D SIZE -o square.comp",
        1,
        &["replace a source"],
    );
    folder.expect("reflect old.rhi", 1, &["old.rhi"]);
    let read = |name| std::fs::read_to_string(folder.0.path().join(name)).unwrap();
    assert_eq!([read("old.rhi"), read("square.comp")], ["old", SQUARE]);
}

#[test]
fn scripts_pass_on_every_backend() {
    let saved_on_windows = format!("\u{feff}{}", DRAW_SCRIPT.replace('\n', "\r\n"));
    let folder = Folder::with(&[
        ("a.shader_test", COMPUTE_SCRIPT),
        ("b.VKSCRIPT", &saved_on_windows),
        ("notes.txt", ""),
    ]);
    assert_eq!(
        folder.expect("test .", 0, &[]),
        "8 passed, 0 failed, 0 skipped\n"
    );
}

#[test]
fn wrong_values_fail_and_unknown_commands_skip() {
    let folder = Folder::with(&[
        (
            "wrong.vkscript",
            &COMPUTE_SCRIPT.replace("101 102", "101 999"),
        ),
        (
            "colour.vkscript",
            &DRAW_SCRIPT.replace("(0, 1, 0)", "(1, 0, 0)"),
        ),
        ("unknown.vkscript", &format!("{COMPUTE_SCRIPT}levitate 3\n")),
        (
            "array.vk_shader_test",
            &format!("{COMPUTE_SCRIPT}ubo array index 1\n"),
        ),
        (
            "needs.vkscript",
            &format!("[require]\ntelepathy\n\n{COMPUTE_SCRIPT}"),
        ),
    ]);
    let text = folder.expect(
        "test . --backend gl",
        1,
        &["line 9", "999", "102", "levitate", "telepathy"],
    );
    assert!(
        text.ends_with("\n0 passed, 2 failed, 3 skipped\n"),
        "{text}"
    );
}

#[test]
fn probes_look_at_real_pixels() {
    let cleared = |probe| {
        format!(
            "[require]\nframebuffer A2B10G10R10_UNORM_PACK32\n[test]\nclear color 1 0.5 0 1\nclear\n{probe} (1, 0.5, 0)"
        )
    };
    let folder = Folder::with(&[
        ("edge.vkscript", &cleared("relative probe rgb (1, 1)")),
        (
            "empty.vkscript",
            &cleared("relative probe rect rgb (0.5, 0.5, 0.001, 0.001)"),
        ),
        (
            "negative.vkscript",
            &cleared("probe rect rgb (0, 0, -5, 10)"),
        ),
        ("outside.vkscript", &cleared("probe rgb (-1, 0)")),
    ]);
    let text = folder.expect(
        "test . --backend gl",
        1,
        &["empty or outside", "1 passed, 3 failed"],
    );
    assert!(!text.contains("edge.vkscript"), "{text}");
}

#[test]
fn a_draw_sets_a_samplers_unit() {
    let script = "[vertex shader passthrough]
[fragment shader]
uniform sampler2D picture; out vec4 color;
void main() { color = texelFetch(picture, ivec2(0), 0); }
[test]
texture rgbw 1 (4, 4)
uniform int picture 1
draw rect -1 -1 2 2
probe all rgb 1 0 0";
    Folder::with(&[("a.vkscript", script)]).expect("test . --backend gl", 0, &["1 passed"]);
}

#[test]
fn broken_scripts_are_named() {
    let cut = &COMPUTE_SCRIPT[..COMPUTE_SCRIPT.len() - 9];
    for text in [
        "",
        "garbage",
        cut,
        &COMPUTE_SCRIPT[..60],
        "[test]\nssbo 0 99999999999999999999\n",
        "\0\0\0",
    ] {
        let folder = Folder::with(&[("broken.vkscript", text)]);
        folder.expect(
            "test broken.vkscript --backend vulkan",
            1,
            &["broken.vkscript", "0 passed, 1 failed"],
        );
    }
    Folder::with(&[]).expect("test .", 1, &["no .shader_test"]);
}

#[test]
fn bake_writes_a_rust_module() {
    let folder = Folder::with(&[("square.comp", SQUARE)]);
    folder.expect("bake square.comp -D SIZE=8 --rust -o square.rs", 0, &[]);
    let module = std::fs::read_to_string(folder.0.path().join("square.rs")).unwrap();
    for item in [
        "pub struct Numbers {",
        "pub type NumbersElement = [f32; 2];",
        "[u32; 3] = [8, 1, 1];",
    ] {
        assert!(module.contains(item), "{module}");
    }
}

/// Captures a script on one backend.
fn captured(script: &str, backend: &str) -> Folder {
    let folder = Folder::with(&[("a.shader_test", script)]);
    let arguments = format!("test a.shader_test --backend {backend}");
    folder.run_with(&[("RHI_CAPTURE", "a.rhic")], &arguments);
    folder
}

#[test]
fn replay_agrees_and_writes_its_files() {
    let folder = captured(DRAW_SCRIPT, "gl");
    folder.expect("replay a.rhic", 0, &["from gl", "0 different"]);
    folder.expect(
        "replay a.rhic --backend vulkan --compare --report a.html --trace a.json",
        0,
        &["Through vulkan", "agrees with itself", "wgpu on"],
    );
    let read = |name| std::fs::read_to_string(folder.0.path().join(name)).unwrap();
    assert!(read("a.html").contains("data:image/png;base64,"));
    let trace: Value = serde_json::from_str(&read("a.json")).unwrap();
    assert!(
        trace["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .any(|event| event["ph"] == "X")
    );
}

#[test]
fn a_stored_capture_replays_on_every_backend() {
    let folder = captured(COMPUTE_SCRIPT, "vulkan");
    let stored = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/fixtures/version1_random.rhic"
    );
    std::fs::copy(stored, folder.0.path().join("stored.rhic")).unwrap();
    for backend in ["vulkan", "gl", "gles", "wgpu"] {
        folder.expect(
            &format!("replay stored.rhic --backend {backend}"),
            0,
            &["13 frames", "61 identical"],
        );
    }
}

#[test]
fn replay_names_a_result_that_differs() {
    let folder = captured(COMPUTE_SCRIPT, "vulkan");
    folder.expect("replay a.rhic --backend null", 1, &["B.words[0]", "101"]);
}

#[test]
fn replay_refuses_bad_input() {
    let folder = captured(COMPUTE_SCRIPT, "vulkan");
    folder.expect("replay a.shader_test", 2, &["no capture"]);
    folder.expect("replay missing.rhic", 2, &["missing.rhic"]);
    folder.expect("replay a.rhic --report a.rhic", 2, &["replace the capture"]);
    folder.expect("replay a.rhic --pixel-tolerance NaN", 2, &["from 0 up"]);
}
