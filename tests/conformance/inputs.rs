//! Shaders in each form that people have, run on every backend.

#[path = "../../samples/scene/mesh.rs"]
mod mesh;
#[path = "../../samples/scene/render.rs"]
mod render;
#[path = "../../samples/radix_sort/sort.rs"]
mod sort;

use crate::harness::*;
use crate::language::run;
use bake::{Baker, Language, Source};

cases! {
    wgsl_zeroes_large_shared_arrays a_version_1_package_runs qsb_files spirv_with_no_names wgsl_overrides
    wgsl_zeroes_shared_memory opengl_es_glsl padded_push_constants textures_need_their_features opengl_names
    opengl_declarations spirv_zeroes_shared_atomics spirv_needs_only_its_own_stage radix_sort the_scene_matches_vulkans
}

fn a_version_1_package_runs(gpu: &Gpu) -> Outcome {
    let shader = Shader::from_bytes(include_bytes!("../fixtures/version1.rhi"))?;
    let compute =
        gpu.new_compute_pipeline(ComputePipelineDesc::new(&shader).constant("SIZE", 2u32))?;
    let picture = gpu.new_texture(
        TextureDesc::new_2d(RGBA8, 2, 1).usage(TextureUsage::STORAGE | TextureUsage::SAMPLED),
    )?;
    let numbers = gpu.buffer(&[1u32, 2, 3])?;
    let set = gpu.new_shader_resource_bindings([
        Binding::buffer(2, &numbers),
        Binding::texture("picture", &picture),
        Binding::sampler("nearest", &gpu.nearest()?),
    ])?;
    gpu.frame(|frame| {
        frame
            .compute_pass()
            .set_pipeline(&compute)
            .set_shader_resources(&set)
            .set_push_constants(&10u32)
            .dispatch(1, 1, 1)
    })?;
    let drawn = gpu.drawn([2, 1], GraphicsPipelineDesc::new(&shader, RGBA8), |pass| {
        pass.set_shader_resources(&set)
            .set_uniform("added", paint('B'))
            .draw(0..3, 0..1)
    })?;
    assert_eq!(
        (gpu.read::<u32>(&numbers)?, &*drawn),
        (vec![13, 16, 3], "CW")
    );
    Ok(())
}

fn qsb_files(gpu: &Gpu) -> Outcome {
    for file in [
        &include_bytes!("../fixtures/spirv_only.qsb")[..],
        include_bytes!("../fixtures/every_target.qsb"),
    ] {
        let add = gpu.new_compute_pipeline(
            &Baker::new()
                .source(Source::bytes(Language::Qsb, file))
                .bake()?,
        )?;
        let numbers = gpu.buffer(&[3.0f32, 4.0])?;
        gpu.dispatch(
            &add,
            &gpu.new_shader_resource_bindings([Binding::buffer(1, &numbers)])?,
            2,
        )?;
        assert_eq!(gpu.read::<f32>(&numbers)?, [103.0, 104.0]);
    }
    Ok(())
}

fn spirv_with_no_names(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let (shader, word) = (
        bake::spirv(include_bytes!("../fixtures/nameless.spv"))?,
        gpu.buffer(&[3u32])?,
    );
    for name in ["double_cs", "square_cs"] {
        gpu.dispatch(
            &gpu.new_compute_pipeline(ComputePipelineDesc::new(&shader).entry_point(name))?,
            &gpu.set([&word])?,
            1,
        )?;
    }
    assert_eq!(gpu.read::<u32>(&word)?, [36]);
    fails(
        gpu.new_compute_pipeline(&shader),
        ErrorKind::InvalidInput,
        &["double_cs", "square_cs"],
    );
    Ok(())
}

fn spirv_needs_only_its_own_stage(gpu: &Gpu) -> Outcome {
    let (header, rest) = include_bytes!("../fixtures/nameless.spv").split_at(20);
    let geometry_and_tessellation = [0x2_0011u32, 2, 0x2_0011, 3].map(u32::to_le_bytes);
    let shader = bake::spirv(&[header, geometry_and_tessellation.as_flattened(), rest].concat())?;
    assert!(
        shader
            .entry_points()
            .all(|entry| entry.required_features.iter().eq([Feature::Compute]))
    );
    gpu.new_compute_pipeline(ComputePipelineDesc::new(&shader).entry_point("double_cs"))
        .map(drop)
}

fn spirv_zeroes_shared_atomics(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let (shader, totals) = (
        bake::spirv(include_bytes!("../fixtures/zeroed.spv"))?,
        gpu.zeros(500)?,
    );
    gpu.dispatch(
        &gpu.new_compute_pipeline(&shader)?,
        &gpu.set([&totals])?,
        500,
    )?;
    assert_eq!(gpu.read::<u32>(&totals)?, [7; 500]);
    Ok(())
}

fn wgsl_overrides(gpu: &Gpu) -> Outcome {
    let text = "override size: u32; @id(7) override added = 1u; @group(0) @binding(0) var<storage, read_write> words: array<u32>;
        @compute @workgroup_size(size) fn main(@builtin(local_invocation_index) index: u32) { words[index] += added; }";
    let shader = Baker::new()
        .source(Source::wgsl(text))
        .override_value("size", 2)
        .override_value("7", 5)
        .bake()?;
    let words = gpu.zeros(3)?;
    gpu.dispatch(&gpu.new_compute_pipeline(&shader)?, &gpu.set([&words])?, 1)?;
    assert_eq!(gpu.read::<u32>(&words)?, [5, 5, 0]);
    Ok(())
}

fn wgsl_zeroes_shared_memory(gpu: &Gpu) -> Outcome {
    let text = "struct Counts { atomics: array<atomic<u32>, 2>, plain: u32 } var<workgroup> counts: Counts;
        @group(0) @binding(0) var<storage, read_write> totals: array<u32>;
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) group: vec3u) {
            counts.plain += 10u;
            totals[group.x] = atomicAdd(&counts.atomics[1], 1u) + counts.plain;
        }";
    let totals = gpu.zeros(500)?;
    gpu.dispatch(
        &gpu.new_compute_pipeline(&bake::wgsl(text)?)?,
        &gpu.set([&totals])?,
        500,
    )?;
    assert_eq!(gpu.read::<u32>(&totals)?, [10; 500]);
    Ok(())
}

/// Each group dirties all that the next, on a software driver, would inherit.
fn wgsl_zeroes_large_shared_arrays(gpu: &Gpu) -> Outcome {
    let text = "override THREADS = 7u; var<workgroup> table: array<array<u32, 16>, 200>;
        @group(0) @binding(0) var<storage, read_write> totals: array<atomic<u32>>;
        struct Ids { @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32 }
        @compute @workgroup_size(THREADS) fn main(ids: Ids) {
            for (var n = ids.thread; n < 3200u; n += THREADS) {
                table[n / 16u][n % 16u]++;
                atomicAdd(&totals[ids.group.x], table[n / 16u][n % 16u]);
            }
        }";
    let totals = gpu.zeros(50)?;
    gpu.dispatch(
        &gpu.new_compute_pipeline(&bake::wgsl(text)?)?,
        &gpu.set([&totals])?,
        50,
    )?;
    assert_eq!(gpu.read::<u32>(&totals)?, [3200; 50]);
    Ok(())
}

/// With no locations, and with the stages' variables in different orders.
fn opengl_es_glsl(gpu: &Gpu) -> Outcome {
    let vertex = "#version 300 es\nout float red; out float blue; uniform float on;
        void main() { red = on; blue = 0.0; gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0, 0.0, 1.0); }";
    let fragment =
        "#version 300 es\nprecision highp float; in float blue; in float red; out vec4 color; uniform float on;
        void main() { color = vec4(red, on, blue, 1.0); }";
    assert_eq!(
        gpu.drawn([1, 1], pipeline_desc(vertex, fragment, RGBA8), |pass| pass
            .set_uniform("on", 1.0f32)
            .draw(0..3, 0..1))?,
        "Y"
    );
    Ok(())
}

/// The block's alignment pads it from 20 bytes to 32.
fn padded_push_constants(gpu: &Gpu) -> Outcome {
    let fragment = "layout(push_constant) uniform P { vec4 paint; float green; }; layout(location = 0) out vec4 color;
        void main() { color = paint + vec4(0.0, green, 0.0, 0.0); }";
    let draw = |pass: &mut RenderPass<'_>| {
        pass.set_push_constants(&[0.0f32, 0.0, 1.0, 1.0, 1.0])
            .draw(0..3, 0..1)
    };
    assert_eq!(
        gpu.drawn([1, 1], pipeline_desc(COVER, fragment, RGBA8), draw)?,
        "C"
    );
    Ok(())
}

fn textures_need_their_features(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    for (ty, read, feature) in [
        (
            "sampler1DArray",
            "texelFetch(t, ivec2(0), 0)",
            Feature::Texture1dExtended,
        ),
        (
            "readonly layout(r32f) image1DArray",
            "imageLoad(t, ivec2(0))",
            Feature::Texture1dExtended,
        ),
        (
            "sampler2DMSArray",
            "texelFetch(t, ivec3(0), 0)",
            Feature::MultisampleArrays,
        ),
    ] {
        let shader = compute_shader(&format!(
            "layout(binding = 1) uniform {ty} t; layout(binding = 0) buffer B {{ vec4 b; }}; void main() {{ b = {read}; }}"
        ));
        assert!(
            shader
                .entry_points()
                .all(|entry| entry.required_features.contains(feature)),
            "{ty}"
        );
        if !gpu.has(feature) {
            let refused = gpu
                .new_compute_pipeline(&shader)
                .err()
                .map(|error| error.kind());
            assert!(
                matches!(refused, Some(ErrorKind::MissingFeature(_))),
                "{ty}: {refused:?}"
            );
        }
    }
    Ok(())
}

/// Words that are types in Vulkan's GLSL, as names and as the old functions.
fn opengl_names(gpu: &Gpu) -> Outcome {
    let fragment = "#version 330\nuniform sampler2D sampler, texture; uniform float textureBuffer = 1.0; out vec4 color;
        void main() {
            color = vec4(texture2D(sampler, vec2(0.5)).r, texture2DLod(texture, vec2(0.5), 0.0).g * textureBuffer, 0, 1);
        }";
    let white = gpu.new_texture(TextureDesc::new_2d(RGBA8, 1, 1).usage(TextureUsage::SAMPLED))?;
    gpu.frame(|frame| frame.upload_texture(&white, &[255u8; 4]))?;
    let nearest = gpu.nearest()?;
    let set = gpu.new_shader_resource_bindings(
        ["sampler", "texture"].map(|name| Binding::sampled_texture(name, &white, &nearest)),
    )?;
    let draw = |pass: &mut RenderPass<'_>| pass.set_shader_resources(&set).draw(0..3, 0..1);
    assert_eq!(
        gpu.drawn([1, 1], pipeline_desc(COVER, fragment, RGBA8), draw)?,
        "Y"
    );
    Ok(())
}

fn opengl_declarations(gpu: &Gpu) -> Outcome {
    let source =
        "uniform layout(location = 0) uint x = 3u; uniform struct S { uint a; uvec2 b; } s = S(1u, uvec2(2, 5));
        const uint local_size_x = 7u; layout(binding = 0) buffer B { uvec4 seen; };
        void main() { seen = uvec4(x, s.b.y, local_size_x, gl_WorkGroupSize.x); }";
    assert_eq!(run(gpu, source, [&[0; 4]])?, [3, 5, 7, 1]);
    Ok(())
}

fn radix_sort(gpu: &Gpu) -> Outcome {
    let (sorter, mut random) = (sort::Sorter::new(gpu)?, fastrand::Rng::with_seed(1));
    for len in [1, 2048, 5001] {
        let mut keys: Vec<u32> = (0..len).map(|_| random.u32(..)).collect();
        let buffer = gpu.buffer(&keys)?;
        gpu.frame(|frame| sorter.sort(frame, &sort::Job::new(gpu, &buffer)?))?;
        keys.sort_unstable();
        assert_eq!(gpu.read::<u32>(&buffer)?, keys);
    }
    Ok(())
}

/// APIs leave the positions of samples and the precision of filtering to the driver, so edges may differ.
fn the_scene_matches_vulkans(gpu: &Gpu) -> Outcome {
    let size = [401, 225];
    let reference =
        std::env::var("RHI_TEST_REFERENCE").map_or(Ok(Backend::Vulkan), |name| name.parse())?;
    let (own, other) = (
        render::render(gpu, size)?,
        render::render(&open_with(Options::new().backend(reference))?, size)?,
    );
    let differences: Vec<u8> = own
        .iter()
        .zip(&other)
        .map(|(own, other)| own.abs_diff(*other))
        .collect();
    let share = |is_counted: fn(&&u8) -> bool| {
        differences.iter().filter(is_counted).count() as f64 / differences.len() as f64
    };
    let (mean, far) = (
        differences.iter().map(|&by| f64::from(by)).sum::<f64>() / own.len() as f64,
        share(|&&by| by > 8),
    );
    assert!(
        mean <= 0.5 && far <= 0.01,
        "the mean difference is {mean} of 255, and a share of {far} is over 8"
    );
    let color = |x: usize, y: usize| own.as_chunks::<4>().0[y * size[0] as usize + x];
    let (sky, ball) = (color(2, 2), color(265, 115));
    assert_near(&sky, &[39, 48, 69, 255], 1);
    assert!(
        ball[2] > ball[1] && ball[1] > ball[0] && ball[2] > 100,
        "the blue ball is {ball:?}"
    );
    Ok(())
}
