//! Dispatches, their order, and what shaders can do.

use super::buffers::{PLACEMENTS, placed};
use crate::harness::*;

cases! {
    three_axes no_groups many_groups indirect dispatches_are_ordered updates_are_ordered a_write_reaches_every_later_use
    constants_of_every_type atomics_in_a_called_function doubles long_integers half_floats subgroup_size_is_within_limits
    pipeline_cache_reloads wgsl_runs
}

pub const INCREMENT: &str =
    "layout(binding = 0) buffer B { uint n[]; }; void main() { n[gl_GlobalInvocationID.x]++; }";
pub const COPY_UNIFORM: &str = "
    layout(binding = 0) uniform In { uint value; };
    layout(binding = 1) buffer Out { uint next; uint values[]; };
    void main() { values[next++] = value; }";

/// What a shader leaves in a zeroed buffer at binding 0.
pub fn output<T: bytemuck::Pod>(gpu: &Gpu, source: &str, words: u64) -> Result<Vec<T>> {
    let result = gpu.zeros(words)?;
    gpu.dispatch(&gpu.compute(source)?, &gpu.set([&result])?, 1)?;
    gpu.read(&result)
}

fn three_axes(gpu: &Gpu) -> Outcome {
    let shader = compute_shader(
        "layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
        layout(binding = 0) buffer B { uint n[]; };
        void main() {
            uvec3 id = gl_GlobalInvocationID, size = gl_NumWorkGroups * gl_WorkGroupSize;
            n[(id.z * size.y + id.y) * size.x + id.x] = id.x + 100 * id.y + 10000 * id.z;
        }",
    );
    let pipeline =
        gpu.new_compute_pipeline(ComputePipelineDesc::new(&shader).workgroup_size(4, 3, 2))?;
    let result = gpu.zeros(8 * 9 * 2)?;
    let set = gpu.set([&result])?;
    gpu.frame(|frame| {
        frame
            .compute_pass()
            .set_pipeline(&pipeline)
            .set_shader_resources(&set)
            .dispatch_threads(5, 7, 2)
    })?;
    assert_eq!(
        gpu.read::<u32>(&result)?,
        Vec::from_iter((0..144).map(|n| n % 8 + 100 * (n / 8 % 9) + 10000 * (n / 72)))
    );
    Ok(())
}

fn no_groups(gpu: &Gpu) -> Outcome {
    let counter = gpu.zeros(1)?;
    gpu.dispatch(&gpu.compute(INCREMENT)?, &gpu.set([&counter])?, 0)?;
    assert_eq!(gpu.read::<u32>(&counter)?, [0]);
    Ok(())
}

fn many_groups(gpu: &Gpu) -> Outcome {
    const COUNT: u32 = 4_194_241;
    let pipeline = gpu.compute(
        "layout(local_size_x = 64) in;
        layout(binding = 0) buffer B { uint n[]; };
        void main() { uint i = gl_GlobalInvocationID.x; if (i < n.length()) n[i] = i; }",
    )?;
    let (result, most) = (
        gpu.zeros(COUNT.into())?,
        gpu.limits().max_workgroup_count[0],
    );
    let ran = gpu.dispatch(&pipeline, &gpu.set([&result])?, COUNT.div_ceil(64));
    if most < 65536 {
        fails(
            ran,
            ErrorKind::LimitExceeded,
            &["65536", "along X", &most.to_string()],
        );
    } else {
        assert!(ran.and_then(|()| gpu.read::<u32>(&result))? == Vec::from_iter(0..COUNT));
    }
    Ok(())
}

fn indirect(gpu: &Gpu) -> Outcome {
    let plan = gpu.compute(
        "layout(binding = 0) buffer B { uint n[4]; }; void main() { n = uint[](9, 3, 1, 1); }",
    )?;
    let (increment, arguments, result) = (gpu.compute(INCREMENT)?, gpu.zeros(4)?, gpu.zeros(5)?);
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&plan)
            .set_shader_resources(&gpu.set([&arguments])?)
            .dispatch(1, 1, 1)?;
        pass.set_pipeline(&increment)
            .set_shader_resources(&gpu.set([&result])?)
            .dispatch_indirect(arguments.slice(4..))
    })?;
    assert_eq!(gpu.read::<u32>(&result)?, [1, 1, 1, 0, 0]);
    Ok(())
}

fn dispatches_are_ordered(gpu: &Gpu) -> Outcome {
    for gpu in [gpu, &gpu.another_with(|options| options.scheduling(false))?] {
        let reverse = gpu.compute(
            "layout(local_size_x = 64) in;
            layout(binding = 0) buffer A { uint source[]; };
            layout(binding = 1) buffer B { uint target[]; };
            void main() { uint i = gl_GlobalInvocationID.x; target[i] = source[1023 - i] + 1; }",
        )?;
        let mut frame = gpu.begin_frame()?;
        let mut tickets = Vec::new();
        for _ in 0..3 {
            let (a, b) = (gpu.buffer(&Vec::from_iter(0..1024u32))?, gpu.zeros(1024)?);
            let (sets, mut pass) = (
                [gpu.set([&a, &b])?, gpu.set([&b, &a])?],
                frame.compute_pass(),
            );
            (0..100).try_for_each(|n| {
                pass.set_pipeline(&reverse)
                    .set_shader_resources(&sets[n % 2])
                    .dispatch(16, 1, 1)
            })?;
            drop(pass);
            tickets.push(frame.read_back_buffer::<u32>(&a, ..)?);
        }
        frame.end()?;
        tickets
            .iter()
            .for_each(|ticket| assert_eq!(ticket.wait().unwrap(), Vec::from_iter(100..1124)));
    }
    Ok(())
}

fn updates_are_ordered(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(COPY_UNIFORM)?;
    for placement in PLACEMENTS {
        let (uniform, result) = (gpu.new_buffer(placed(placement), 4)?, gpu.zeros(21)?);
        let set = gpu.set([&uniform, &result])?;
        for first in (1..21u32).step_by(2) {
            let mut frame = gpu.begin_frame()?;
            for value in [first, first + 1] {
                frame.upload_buffer(&uniform, 0, &[value])?;
                frame
                    .compute_pass()
                    .set_pipeline(&pipeline)
                    .set_shader_resources(&set)
                    .dispatch(1, 1, 1)?;
            }
            frame.submit()?;
        }
        assert_eq!(gpu.read::<u32>(&result)?[1..], Vec::from_iter(1..21));
    }
    Ok(())
}

fn a_write_reaches_every_later_use(gpu: &Gpu) -> Outcome {
    let (increment, copy) = (gpu.compute(INCREMENT)?, gpu.compute(COPY_UNIFORM)?);
    let (a, b, c) = (gpu.buffer(&[6u32])?, gpu.zeros(1)?, gpu.zeros(2)?);
    gpu.frame(|frame| {
        frame
            .compute_pass()
            .set_pipeline(&increment)
            .set_shader_resources(&gpu.set([&a])?)
            .dispatch(1, 1, 1)?;
        frame.copy_buffer(&a, &b)?;
        frame
            .compute_pass()
            .set_pipeline(&copy)
            .set_shader_resources(&gpu.set([&a, &c])?)
            .dispatch(1, 1, 1)
    })?;
    assert_eq!(
        (gpu.read::<u32>(&b)?, gpu.read::<u32>(&c)?),
        (vec![7], vec![1, 7])
    );
    Ok(())
}

fn constants_of_every_type(gpu: &Gpu) -> Outcome {
    let shader = compute_shader(
        "layout(constant_id = 0) const bool ON = false;
        layout(constant_id = 7) const int SIGNED = 1;
        layout(constant_id = 8) const float REAL = 2.0;
        layout(constant_id = 9) const uint KEPT = 42;
        const int DERIVED = SIGNED * 2 - 1;
        layout(binding = 0) buffer B { float n[4]; };
        void main() { n = float[](ON ? 1.0 : 0.0, float(DERIVED), REAL, float(KEPT)); }",
    );
    let (plain, result) = (ComputePipelineDesc::new(&shader), gpu.zeros(4)?);
    let changed = plain
        .clone()
        .constant("ON", true)
        .constant(7, -3)
        .constant("REAL", 0.1f32);
    for (desc, expected) in [
        (changed, [1.0, -7.0, 0.1, 42.0]),
        (plain, [0.0, 1.0, 2.0, 42.0]),
    ] {
        gpu.dispatch(&gpu.new_compute_pipeline(desc)?, &gpu.set([&result])?, 1)?;
        assert_eq!(gpu.read::<f32>(&result)?, expected);
    }
    Ok(())
}

fn atomics_in_a_called_function(gpu: &Gpu) -> Outcome {
    let source = "
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer B { uint sum; uint most; };
        void count(uint n) { atomicAdd(sum, n); atomicMax(most, n); }
        void main() { count(gl_LocalInvocationIndex); }";
    assert_eq!(output::<u32>(gpu, source, 2)?, [2016, 63]);
    Ok(())
}

fn doubles(gpu: &Gpu) -> Outcome {
    let source =
        "layout(binding = 0) buffer B { double n; }; void main() { n = n + 1.0lf + 1e-12lf; }";
    assert_eq!(output::<f64>(gpu, source, 2)?, [1.0 + 1e-12]);
    Ok(())
}

fn long_integers(gpu: &Gpu) -> Outcome {
    let source = "
        #extension GL_ARB_gpu_shader_int64 : require
        layout(binding = 0) buffer B { uint64_t n; };
        void main() { n = (n + 3ul) << 40; }";
    assert_eq!(output::<u64>(gpu, source, 2)?, [3 << 40]);
    Ok(())
}

fn half_floats(gpu: &Gpu) -> Outcome {
    let source = "
        #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
        #extension GL_EXT_shader_16bit_storage : require
        layout(binding = 0) buffer B { float16_t n[2]; };
        void main() { n[1] = n[0] + 1.5hf; }";
    assert_eq!(
        output::<u16>(gpu, source, 1)?,
        [0, half::f16::from_f32(1.5).to_bits()]
    );
    Ok(())
}

fn subgroup_size_is_within_limits(gpu: &Gpu) -> Outcome {
    let source = "
        #extension GL_KHR_shader_subgroup_basic : require
        layout(binding = 0) buffer B { uint n; };
        void main() { n = gl_SubgroupSize; }";
    let size = output::<u32>(gpu, source, 1)?[0];
    assert!((gpu.limits().min_subgroup_size..=gpu.limits().max_subgroup_size).contains(&size));
    Ok(())
}

fn pipeline_cache_reloads(gpu: &Gpu) -> Outcome {
    gpu.compute(INCREMENT)?;
    let saved = gpu.pipeline_cache()?;
    assert_eq!(saved.is_empty(), !gpu.has(Feature::PipelineCache));
    let damaged: Vec<u8> = saved
        .iter()
        .enumerate()
        .map(|(n, byte)| byte ^ u8::from(n + 1 == saved.len()))
        .collect();
    for cache in [&saved, &damaged, &saved[..saved.len() / 2], b"not a cache"] {
        assert_eq!(
            output::<u32>(
                &gpu.another_with(|options| options.pipeline_cache(cache))?,
                INCREMENT,
                1
            )?,
            [1]
        );
    }
    Ok(())
}

fn wgsl_runs(gpu: &Gpu) -> Outcome {
    let shader = bake::wgsl(
        "@group(0) @binding(0) var<storage, read_write> n: array<u32>;
        @compute @workgroup_size(3) fn double(@builtin(global_invocation_id) id: vec3u) { n[id.x] *= 2; }
        @compute @workgroup_size(1) fn measure() { n[0] = arrayLength(&n); }",
    )?;
    let numbers = gpu.buffer(&[1u32, 2, 3, 4])?;
    for name in ["measure", "double"] {
        gpu.dispatch(
            &gpu.new_compute_pipeline(ComputePipelineDesc::new(&shader).entry_point(name))?,
            &gpu.set([&numbers])?,
            1,
        )?;
    }
    assert_eq!(gpu.read::<u32>(&numbers)?, [8, 4, 6, 4]);
    Ok(())
}
