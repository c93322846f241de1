//! WGSL, which wgpu gets from its text and the other backends through SPIR-V.

use crate::harness::*;
use bake::{Baker, Source};

cases! {
    a_version_2_package_runs packed_bytes_need_no_feature halves subgroup_sums pointers_to_parts
    shared_arrays_sized_by_overrides uses_that_never_happen atomics_that_are_only_loaded
    storage_textures_pass_through_functions clip_spaces narrow_outputs stages_in_two_languages warnings_have_lines
}

fn kernel(declarations: &str, body: &str) -> String {
    format!(
        "{declarations}
        @group(0) @binding(0) var<storage, read_write> x: array<u32>;
        @compute @workgroup_size(1) fn main() {{ {body} }}"
    )
}

/// Runs one workgroup on a buffer of `words`, and returns what they become.
fn run(gpu: &Gpu, shader: &Shader, words: &[u32]) -> Result<Vec<u32>> {
    gpu.need(Feature::Compute)?;
    let buffer = gpu.buffer(words)?;
    gpu.dispatch(&gpu.new_compute_pipeline(shader)?, &gpu.set([&buffer])?, 1)?;
    gpu.read(&buffer)
}

fn required_features(shader: &Shader) -> Vec<Feature> {
    let entry_point = shader.entry_points().next().unwrap();
    entry_point.required_features.iter().collect()
}

fn draw(gpu: &Gpu, size: [u32; 2], desc: GraphicsPipelineDesc) -> Result<String> {
    gpu.drawn(size, desc, |pass| pass.draw(0..3, 0..1))
}

fn a_version_2_package_runs(gpu: &Gpu) -> Outcome {
    let shader = Shader::from_bytes(include_bytes!("../fixtures/version2.rhi"))?;
    let warnings = shader.warnings();
    let is_kept = |warning: &String| warning.contains("wgpu") && warning.contains("tessellation");
    assert!(warnings.iter().any(is_kept), "{warnings:?}");

    // The text has to be read with the override and the clip space that it was baked with.
    assert_eq!(run(gpu, &shader, &[6])?, [42]);
    let entries = rhi_core::shader::entries(&shader).iter();
    let from_wgsl = entries
        .filter(|entry| entry.wgsl.is_some())
        .cloned()
        .collect();
    let desc = GraphicsPipelineDesc::new(&rhi_core::shader::package(from_wgsl)?, RGBA8);
    assert_eq!(draw(gpu, [1, 2], desc)?, ". G");
    Ok(())
}

fn packed_bytes_need_no_feature(gpu: &Gpu) -> Outcome {
    let shader = bake::wgsl(&kernel(
        "",
        "let a = x[0]; let b = x[1];
        x[0] = dot4U8Packed(a, b);
        x[1] = u32(dot4I8Packed(a, b));
        x[2] = pack4xU8(unpack4xU8(a) + 1u);
        x[3] = pack4xI8Clamp(unpack4xI8(a) * 50);",
    ))?;
    assert_eq!(required_features(&shader), [Feature::Compute]);
    assert_eq!(
        run(gpu, &shader, &[0xFF03_0201, 0x0807_0605, 0, 0])?,
        [38 + 255 * 8, 38 - 8, 0x0004_0302, 0xCE7F_6432]
    );
    Ok(())
}

fn halves(gpu: &Gpu) -> Outcome {
    let shader = bake::wgsl(&kernel("enable f16;", "x[0] = u32(f16(x[0]) * 2.5h);"))?;
    assert_eq!(
        required_features(&shader),
        [Feature::Compute, Feature::Float16]
    );
    gpu.need(Feature::Float16)?;
    assert_eq!(run(gpu, &shader, &[6])?, [15]);
    Ok(())
}

fn subgroup_sums(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::SubgroupArithmetic)?;
    let shader = bake::wgsl(
        "@group(0) @binding(0) var<storage, read_write> total: atomic<u32>;
        @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) index: u32) {
            let sum = subgroupAdd(index);
            if subgroupMin(index) == index { atomicAdd(&total, sum); }
        }",
    )?;
    assert_eq!(run(gpu, &shader, &[0])?, [(0..64).sum::<u32>()]);
    Ok(())
}

fn pointers_to_parts(gpu: &Gpu) -> Outcome {
    let shader = bake::wgsl(&kernel(
        "struct S { a: u32, b: array<u32, 2> }
        var<private> global: S;
        fn bump(p: ptr<function, u32>) -> u32 { *p += 100; return 1; }
        fn bump_last(p: ptr<function, S>) { _ = bump(&(*p).b[1]); }
        fn add(p: ptr<private, u32>, n: u32) { *p += n; }",
        "var s = S(x[0], array(x[1], x[2]));
        for (var i = 0u; i < 2; i += bump(&s.a)) { _ = bump(&s.b[i]); }
        bump_last(&s);
        add(&global.b[x[0]], 5);
        add(&global.b[1], 6);
        x[0] = s.a; x[1] = s.b[0]; x[2] = s.b[1]; x[3] = global.b[1];",
    ))?;
    assert_eq!(run(gpu, &shader, &[1, 2, 3, 0])?, [201, 102, 203, 11]);
    Ok(())
}

fn shared_arrays_sized_by_overrides(gpu: &Gpu) -> Outcome {
    let text = kernel(
        "override N = 1u; var<workgroup> counts: array<atomic<u32>, 2 * N>;",
        "atomicAdd(&counts[x[0]], N); x[0] = atomicLoad(&counts[5]); x[1] = atomicLoad(&counts[4]);",
    );
    let baker = Baker::new().source(Source::wgsl(&text));
    let shader = baker.override_value("N", 3).bake()?;
    assert_eq!(run(gpu, &shader, &[5, 9])?, [3, 0]);
    Ok(())
}

fn uses_that_never_happen(gpu: &Gpu) -> Outcome {
    let shader = bake::wgsl(&kernel(
        "struct Open { words: array<u32> }
        @group(0) @binding(1) var<storage, read_write> unbound: Open;",
        "_ = &unbound; x[0] = 7u; { return; } unbound.words[0] = 1u;",
    ))?;
    assert_eq!(run(gpu, &shader, &[0])?, [7]);
    Ok(())
}

fn atomics_that_are_only_loaded(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let shader = bake::wgsl(&kernel(
        "struct Counts { all: array<atomic<u32>, 2> }
        @group(0) @binding(1) var<storage, read_write> counts: Counts;",
        "x[0] = atomicLoad(&counts.all[1]);",
    ))?;
    assert_eq!(shader.warnings(), [""; 0]);
    let output = gpu.zeros(1)?;
    let set = gpu.set([&output, &gpu.buffer(&[3u32, 4])?])?;
    gpu.dispatch(&gpu.new_compute_pipeline(&shader)?, &set, 1)?;
    assert_eq!(gpu.read::<u32>(&output)?, [4]);
    Ok(())
}

/// The two textures have one type in the text, but only one of them is written.
fn storage_textures_pass_through_functions(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let shader = bake::wgsl(
        "alias Image = texture_storage_2d<r32uint, read_write>;
        @group(0) @binding(0) var source: Image;
        @group(0) @binding(1) var sum: Image;
        fn texel(image: Image) -> u32 { return textureLoad(image, vec2(0)).x; }
        fn both(a: Image, b: Image) -> u32 { return 10 * texel(a) + texel(b); }
        @compute @workgroup_size(1) fn main() { textureStore(sum, vec2(0), vec4(both(source, sum))); }",
    )?;
    let desc = TextureDesc::new_2d(TextureFormat::R32Uint, 1, 1).usage(TextureUsage::STORAGE);
    let source = gpu.new_texture_with(desc.clone(), &[4u32])?;
    let sum = gpu.new_texture_with(desc, &[2u32])?;
    let bindings = [Binding::texture(0, &source), Binding::texture(1, &sum)];
    let set = gpu.new_shader_resource_bindings(bindings)?;
    gpu.dispatch(&gpu.new_compute_pipeline(&shader)?, &set, 1)?;
    assert_eq!(gpu.texels::<u32>(&sum)?, [42]);
    Ok(())
}

/// The triangle covers the half where Y is positive, at a depth that only OpenGL's convention keeps.
fn clip_spaces(gpu: &Gpu) -> Outcome {
    for (clip_space, depth, expected) in [
        (ClipSpace::Standard, 0.5, "G ."),
        (ClipSpace::Standard, -0.5, ". ."),
        (ClipSpace::OpenGl, -0.5, "G ."),
        (ClipSpace::Vulkan, 0.5, ". G"),
    ] {
        let text = format!(
            "struct Corner {{ @location(0) green: f32, @builtin(position) place: vec4f }}
            @vertex fn corner(@builtin(vertex_index) n: u32) -> Corner {{
                if n == 0 {{ return Corner(1, vec4(-1, 0, {depth}, 1)); }}
                return Corner(1, vec4(f32(n & 1) * 8 - 1, f32(n >> 1) * 4, {depth}, 1));
            }}
            @fragment fn shade(corner: Corner) -> @location(0) vec4f {{ return vec4(0, corner.green, 0, 1); }}"
        );
        let baker = Baker::new().source(Source::wgsl(&text));
        let desc = GraphicsPipelineDesc::new(&baker.clip_space(clip_space).bake()?, RGBA8);
        assert_eq!(draw(gpu, [1, 2], desc)?, expected, "{clip_space:?}");
    }
    Ok(())
}

fn narrow_outputs(gpu: &Gpu) -> Outcome {
    for (ty, expected) in [("f32", [255, 0, 0, 255]), ("vec2f", [255, 255, 0, 255])] {
        let fragment = bake::wgsl(&format!(
            "@fragment fn shade() -> @location(0) {ty} {{ return {ty}(1); }}"
        ))?;
        let texture = gpu.target(RGBA8, 1, 1)?;
        let target = RenderTarget::new().color(ColorAttachment::new(&texture).clear(BLACK));
        let desc = GraphicsPipelineDesc::new(&graphics_shader(&[(Stage::Vertex, COVER)]), RGBA8);
        gpu.render(&target, desc.shader(&fragment), |pass| {
            pass.draw(0..3, 0..1)
        })?;
        assert_eq!(gpu.texels::<u8>(&texture)?, expected);
    }
    Ok(())
}

/// Only the fragment stage says that `uv` is flat, and it decides.
fn stages_in_two_languages(gpu: &Gpu) -> Outcome {
    let vertex_stages = [
        graphics_shader(&[(Stage::Vertex, COVER)]),
        bake::wgsl(
            "struct Corner { @builtin(position) place: vec4f, @location(0) uv: vec2f }
            @vertex fn corner(@builtin(vertex_index) n: u32) -> Corner {
                let uv = vec2f(vec2(n & 1, n >> 1)) * 2;
                return Corner(vec4(uv.x * 2 - 1, 1 - uv.y * 2, 0, 1), uv);
            }",
        )?,
    ];
    let glsl = "layout(location = 0) flat in vec2 uv; layout(location = 0) out vec4 color;
        void main() { color = vec4(uv.x, 1, 0, 1); }";
    let fragment_stages = [
        graphics_shader(&[(Stage::Fragment, glsl)]),
        bake::wgsl(
            "@fragment fn shade(@location(0) @interpolate(flat, either) uv: vec2f) -> @location(0) vec4f {
                return vec4(uv.x, 1, 0, 1);
            }",
        )?,
    ];
    for vertex in &vertex_stages {
        for fragment in &fragment_stages {
            let desc = GraphicsPipelineDesc::new(vertex, RGBA8).shader(fragment);
            assert_eq!(draw(gpu, [2, 1], desc)?, "GG");
        }
    }
    Ok(())
}

/// Metal has no 64-bit atomic sum.
fn warnings_have_lines(_: &Gpu) -> Outcome {
    let text = "@group(0) @binding(0) var<storage, read_write> total: atomic<u64>;
        @compute @workgroup_size(1) fn main() {
            atomicAdd(&total, 1lu);
        }";
    let source = Source::wgsl(text).name("folder/sum.wgsl");
    let warnings = Baker::new().source(source).bake()?.warnings();
    let is_placed = |warning: &String| warning.contains("Metal: sum.wgsl:3: ");
    assert!(warnings.iter().any(is_placed), "{warnings:?}");
    Ok(())
}
