//! Storage bindings of one dispatch that overlap. Each invocation keeps to its own words, so none of these races.

use super::arena::{Arena, SLOT, run_once};
use super::ranges::ADD;
use crate::harness::*;

cases! {
    in_place a_load_sees_a_store a_store_sees_a_store partial_overlap overlap_across_sets overlap_at_some_offsets
    overlap_beside_uniforms_and_arguments a_wgsl_shader a_package_of_the_first_release
    a_load_that_the_first_release_moved two_images_of_one_level stores_in_functions_and_atomics
    two_color_images_in_place sampling_a_written_texture_conflicts
}

/// The qualifiers of a binding that is only loaded from, and of one that is only stored to.
const QUALIFIERS: [[&str; 2]; 3] = [
    ["", ""],
    ["readonly", "writeonly"],
    ["restrict readonly", "restrict writeonly"],
];

/// Loads from binding 0, stores that plus 5 to binding 1, and loads again. Binding 2 gets the sum of the loads.
/// The first load is used only once, which tempts a compiler to move it there.
fn load_store_load([input, output]: [&str; 2]) -> String {
    format!(
        "layout(local_size_x = 64) in;
        layout(binding = 0) {input} buffer A {{ uint a[]; }};
        layout(binding = 1) {output} buffer B {{ uint b[]; }};
        layout(binding = 2) {output} buffer Seen {{ uint seen[]; }};
        void main() {{
            uint i = gl_LocalInvocationID.x;
            uint before = a[i];
            b[i] = a[i] + 5;
            seen[i] = before + a[i];
        }}"
    )
}

/// Runs a shader like [`load_store_load`] on separate slots, on one slot, and on separate slots again.
fn check_load_store_load(gpu: &Gpu, pipeline: &ComputePipeline) -> Outcome {
    let mut arena = Arena::numbered(gpu, 6)?;
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(pipeline);
        for slots in [[0, 1, 3], [1, 1, 4], [1, 2, 5]] {
            pass.set_shader_resources(&arena.set(gpu, &slots)?)
                .dispatch(1, 1, 1)?;
        }
        Ok(())
    })?;
    arena.expect(1, |i| i + 10);
    arena.expect(2, |i| i + 15);
    arena.expect(3, |i| 2 * i);
    arena.expect(4, |i| 2 * i + 15);
    arena.expect(5, |i| 2 * i + 20);
    arena.check(gpu)
}

fn in_place(gpu: &Gpu) -> Outcome {
    let add = gpu.compute(ADD)?;
    let mut arena = Arena::numbered(gpu, 3)?;
    let mut recorder = gpu.begin_command_list()?;
    run_once(&mut recorder, &add, &arena.set(gpu, &[1, 1, 1])?)?;
    run_once(&mut recorder, &add, &arena.set(gpu, &[1, 2, 2])?)?;
    let list = recorder.finish()?;
    gpu.frame(|frame| {
        frame.run(&list)?;
        frame.run(&list)?;
        run_once(frame, &add, &arena.set(gpu, &[0, 1, 0])?)
    })?;
    arena.expect(0, |i| 4000 + 5 * i);
    arena.expect(1, |i| 4000 + 4 * i);
    arena.expect(2, |i| 8000 + 7 * i);
    arena.check(gpu)
}

fn a_load_sees_a_store(gpu: &Gpu) -> Outcome {
    for qualifiers in QUALIFIERS {
        check_load_store_load(gpu, &gpu.compute(&load_store_load(qualifiers))?)?;
    }
    Ok(())
}

/// A compiler that takes the bindings for separate drops the first store, or forwards it to the load.
fn a_store_sees_a_store(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(local_size_x = 64) in;
        layout(binding = 0) restrict buffer A { uint a[]; };
        layout(binding = 1) restrict buffer B { uint b[]; };
        void main() { uint i = gl_LocalInvocationID.x; a[i] = i; b[i] += 7; a[i] *= 2; }",
    )?;
    let mut arena = Arena::numbered(gpu, 2)?;
    gpu.dispatch(&pipeline, &arena.set(gpu, &[1, 1])?, 1)?;
    arena.expect(1, |i| 2 * (i + 7));
    arena.check(gpu)
}

fn stores_in_functions_and_atomics(gpu: &Gpu) -> Outcome {
    for store in [
        "store(i);",
        "atomicAdd(b[i], 5);",
        "if (i < 64) { b[i] += 5; }",
    ] {
        let source = load_store_load(["restrict readonly", "restrict"])
            .replace("b[i] = a[i] + 5;", store)
            .replace("void main", "void store(uint i) { b[i] += 5; } void main");
        let mut arena = Arena::numbered(gpu, 2)?;
        gpu.dispatch(&gpu.compute(&source)?, &arena.set(gpu, &[0, 0, 1])?, 1)?;
        arena.expect(0, |i| i + 5);
        arena.expect(1, |i| 2 * i + 5);
        arena.check(gpu)?;
    }
    Ok(())
}

fn partial_overlap(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(local_size_x = 64) in;
        layout(binding = 0) restrict readonly buffer A { uint a[]; };
        layout(binding = 1) restrict writeonly buffer B { uint b[]; };
        void main() {
            uint i = gl_LocalInvocationID.x;
            uint before = a[64 + i];
            b[i] = a[i] + 1;
            b[64 + i] = before + a[64 + i];
        }",
    )?;
    let mut arena = Arena::numbered(gpu, 4)?;
    let set = gpu.new_shader_resource_bindings([
        Binding::buffer(0, arena.slots(0, 2)),
        Binding::buffer(1, arena.slots(1, 2)),
    ])?;
    gpu.dispatch(&pipeline, &set, 1)?;
    arena.expect(1, |i| i + 1);
    arena.expect(2, |i| 1001 + 2 * i);
    arena.check(gpu)
}

fn overlap_across_sets(gpu: &Gpu) -> Outcome {
    let source = load_store_load(QUALIFIERS[2]).replace("binding = 1", "set = 1, binding = 0");
    let pipeline = gpu.compute(&source)?;
    let mut arena = Arena::numbered(gpu, 2)?;
    let set = arena.set(gpu, &[0, 0, 1])?;
    gpu.frame(|frame| {
        frame
            .compute_pass()
            .set_pipeline(&pipeline)
            .set_shader_resources(&set)
            .set_shader_resources_at(1, &set, &[])
            .dispatch(1, 1, 1)
    })?;
    arena.expect(0, |i| i + 5);
    arena.expect(1, |i| 2 * i + 5);
    arena.check(gpu)
}

fn overlap_at_some_offsets(gpu: &Gpu) -> Outcome {
    let desc = ComputePipelineDesc::new(&compute_shader(&load_store_load(QUALIFIERS[2])))
        .dynamic_offset(0, 1)
        .dynamic_offset(0, 2);
    let pipeline = gpu.new_compute_pipeline(desc)?;
    let mut arena = Arena::numbered(gpu, 6)?;
    let set = arena.set(gpu, &[1, 0, 3])?;
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&pipeline);
        for offset in [0, SLOT, 2 * SLOT] {
            pass.set_shader_resources_at(0, &set, &[offset, offset])
                .dispatch(1, 1, 1)?;
        }
        Ok(())
    })?;
    arena.expect(0, |i| 1005 + i);
    arena.expect(1, |i| 1005 + i);
    arena.expect(2, |i| 1010 + i);
    arena.expect(3, |i| 2000 + 2 * i);
    arena.expect(4, |i| 2005 + 2 * i);
    arena.expect(5, |i| 2010 + 2 * i);
    arena.check(gpu)
}

/// The variant has to get everything else that was bound, too.
fn overlap_beside_uniforms_and_arguments(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(local_size_x = 32) in;
        layout(binding = 0) readonly buffer A { uint a[]; };
        layout(binding = 1) writeonly buffer B { uint b[]; };
        layout(binding = 2) uniform Block { uint from_block; };
        layout(push_constant) uniform Constants { uint pushed; };
        uniform uint loose;
        void main() { uint i = gl_GlobalInvocationID.x; b[i] = a[i] + from_block + pushed + loose; }",
    )?;
    let mut arena = Arena::numbered(gpu, 4)?;
    gpu.frame(|frame| {
        arena.upload(frame, 3, &[2, 1, 1])?;
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&pipeline)
            .set_push_constants(&300u32)
            .set_uniform("loose", 40u32);
        for slots in [[0, 0, 2], [0, 1, 2], [1, 1, 2]] {
            pass.set_shader_resources(&arena.set(gpu, &slots)?)
                .dispatch_indirect(arena.slot(3))?;
        }
        Ok(())
    })?;
    arena.expect(0, |i| i + 2340);
    arena.expect(1, |i| i + 3 * 2340);
    arena.check(gpu)
}

fn a_wgsl_shader(gpu: &Gpu) -> Outcome {
    let shader = bake::wgsl(
        "@group(0) @binding(0) var<storage, read> a: array<u32>;
        @group(0) @binding(1) var<storage, read_write> b: array<u32>;
        @group(0) @binding(2) var<storage, read_write> seen: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
            let before = a[i];
            b[i] = a[i] + 5u;
            seen[i] = before + a[i];
        }",
    )?;
    check_load_store_load(gpu, &gpu.new_compute_pipeline(&shader)?)
}

fn a_package_of_the_first_release(gpu: &Gpu) -> Outcome {
    let shader = Shader::from_bytes(include_bytes!("../../fixtures/in_place.rhi"))?;
    check_load_store_load(gpu, &gpu.new_compute_pipeline(&shader)?)
}

fn a_load_that_the_first_release_moved(gpu: &Gpu) -> Outcome {
    let baked_now = gpu.compute(include_str!("../../fixtures/late_load.comp"))?;
    check_load_store_load(gpu, &baked_now)?;

    let shader = Shader::from_bytes(include_bytes!("../../fixtures/late_load.rhi"))?;
    let pipeline = gpu.new_compute_pipeline(&shader)?;
    if !matches!(gpu.backend(), Backend::Gl | Backend::Gles) {
        return check_load_store_load(gpu, &pipeline);
    }
    let mut arena = Arena::numbered(gpu, 3)?;
    gpu.frame(|frame| {
        fails(
            run_once(frame, &pipeline, &arena.set(gpu, &[0, 0, 2])?),
            ErrorKind::Unsupported,
            &["overlap", "bake the shader again"],
        );
        run_once(frame, &pipeline, &arena.set(gpu, &[0, 1, 2])?)
    })?;
    arena.expect(1, |i| i + 5);
    arena.expect(2, |i| 2 * i);
    arena.check(gpu)
}

fn image<T: bytemuck::Pod>(gpu: &Gpu, format: TextureFormat, texels: &[T]) -> Result<Texture> {
    let desc = TextureDesc::new_2d(format, texels.len() as u32, 1)
        .usage(TextureUsage::STORAGE | TextureUsage::SAMPLED);
    gpu.new_texture_with(desc, texels)
}

fn two_images_of_one_level(gpu: &Gpu) -> Outcome {
    for [input, output] in QUALIFIERS {
        let pipeline = gpu.compute(&format!(
            "layout(binding = 0, r32ui) {input} uniform uimage2D a;
            layout(binding = 1, r32ui) {output} uniform uimage2D b;
            layout(binding = 2) buffer Seen {{ uint seen[]; }};
            void main() {{
                ivec2 at = ivec2(gl_WorkGroupID.xy);
                uint before = imageLoad(a, at).x;
                imageStore(b, at, imageLoad(a, at) + 5);
                seen[at.x] = before + imageLoad(a, at).x;
            }}"
        ))?;
        let texture = image(gpu, TextureFormat::R32Uint, &[10u32, 20, 30])?;
        let seen = gpu.zeros(3)?;
        let set = gpu.new_shader_resource_bindings([
            Binding::texture(0, &texture),
            Binding::texture(1, &texture),
            Binding::buffer(2, &seen),
        ])?;
        let outcome = gpu.dispatch(&pipeline, &set, 3);
        if gpu.is_wgpu_without_vulkan() {
            fails(outcome, ErrorKind::Unsupported, &["a second texture"]);
            continue;
        }
        outcome?;
        assert_eq!(gpu.texels::<u32>(&texture)?, [15, 25, 35], "{input}");
        assert_eq!(gpu.read::<u32>(&seen)?, [25, 45, 65], "{input}");
    }
    Ok(())
}

/// Some devices cannot load and store this format through one binding. The output takes its format from the texture.
fn two_color_images_in_place(gpu: &Gpu) -> Outcome {
    let invert_and_rotate = gpu.compute(
        "layout(binding = 0, rgba8) readonly uniform image2D a;
        layout(binding = 1) writeonly uniform image2D b;
        void main() {
            ivec2 at = ivec2(gl_WorkGroupID.xy);
            imageStore(b, at, 1.0 - imageLoad(a, at));
            imageStore(b, at, imageLoad(a, at).gbra);
        }",
    )?;
    let texture = image(gpu, RGBA8, &pixels("RGW"))?;
    let set = gpu.new_shader_resource_bindings([
        Binding::texture(0, &texture),
        Binding::texture(1, &texture),
    ])?;
    let outcome = gpu.dispatch(&invert_and_rotate, &set, 3);
    let support = gpu.format_support(RGBA8);
    let lacks_format =
        gpu.backend() == Backend::Wgpu && !support.allows(FormatUses::STORAGE_READ_WRITE);
    if lacks_format || gpu.is_wgpu_without_vulkan() {
        fails(outcome, ErrorKind::Unsupported, &["a second texture"]);
        return Ok(());
    }
    outcome?;
    assert_eq!(gpu.picture(&texture)?, "YC.");
    Ok(())
}

fn sampling_a_written_texture_conflicts(gpu: &Gpu) -> Outcome {
    let copy = gpu.compute(
        "layout(binding = 0) uniform sampler2D a;
        layout(binding = 1, rgba8) writeonly uniform image2D b;
        void main() { imageStore(b, ivec2(0), texelFetch(a, ivec2(0), 0)); }",
    )?;
    let red = image(gpu, RGBA8, &pixels("R"))?;
    let green = image(gpu, RGBA8, &pixels("G"))?;
    let copy_red_to = |target: &Texture| {
        gpu.new_shader_resource_bindings([
            Binding::sampled_texture(0, &red, &gpu.nearest()?),
            Binding::texture(1, target),
        ])
    };
    gpu.frame(|frame| {
        fails(
            run_once(frame, &copy, &copy_red_to(&red)?),
            ErrorKind::UsageConflict,
            &["a sampled texture", "is written", "a second texture"],
        );
        run_once(frame, &copy, &copy_red_to(&green)?)
    })?;
    assert_eq!(gpu.picture(&green)?, "R");
    Ok(())
}
