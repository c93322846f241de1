//! Binding sets, slices and dynamic offsets.

use super::dispatch::{COPY_UNIFORM, INCREMENT};
use crate::harness::*;

cases! {
    the_last_half_word_counts unused_bindings_are_free by_name several_sets one_set_serves_several_pipelines
    slices_have_their_own_length dynamic_offsets one_buffer_read_twice blocks_need_no_padding the_largest_range
}

fn unused_bindings_are_free(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(binding = 0) buffer A { uint a; };
        layout(binding = 1) uniform B { uint b; };
        layout(binding = 2) buffer Answer { uint answer; };
        void main() { answer = 42; }",
    )?;
    let [a, b, c] = [gpu.zeros(1)?, gpu.zeros(1)?, gpu.zeros(1)?];
    gpu.dispatch(&pipeline, &gpu.set([&a, &b, &c, &c])?, 1)?;
    gpu.dispatch(
        &pipeline,
        &gpu.new_shader_resource_bindings([Binding::buffer(2, &a)])?,
        1,
    )?;
    assert_eq!(
        [gpu.read::<u32>(&a)?, gpu.read(&b)?, gpu.read(&c)?],
        [[42], [0], [42]]
    );
    fails(
        gpu.dispatch(&pipeline, &gpu.set([&a, &b])?, 1),
        ErrorKind::Binding,
        &["Answer", "binding 2"],
    );
    Ok(())
}

fn by_name(gpu: &Gpu) -> Outcome {
    let pipeline =
        gpu.compute("uniform Scale { uint by; } scale; buffer Numbers { uint n; }; void main() { n *= scale.by; }")?;
    let (scale, numbers) = (gpu.buffer(&[6u32])?, gpu.buffer(&[7u32])?);
    let set = gpu.new_shader_resource_bindings([
        Binding::buffer("Numbers", &numbers),
        Binding::buffer("scale", &scale),
    ])?;
    gpu.dispatch(&pipeline, &set, 1)?;
    assert_eq!(gpu.read::<u32>(&numbers)?, [42]);
    Ok(())
}

fn several_sets(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(set = 0, binding = 0) buffer A { uint a; };
        layout(set = 1, binding = 0) uniform B { uint b; };
        layout(set = 3, binding = 90) buffer C { uint c; };
        void main() { c = c * 100 + a * 10 + b; }",
    )?;
    let [one, two, three, result] = [1u32, 2, 3, 0].map(|value| gpu.buffer(&[value]).unwrap());
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_shader_resources_at(
            3,
            &gpu.new_shader_resource_bindings([Binding::buffer(90, &result)])?,
            &[],
        );
        pass.set_pipeline(&pipeline)
            .set_shader_resources(&gpu.set([&one])?);
        [two, three].iter().try_for_each(|b| {
            pass.set_shader_resources_at(1, &gpu.set([b])?, &[])
                .dispatch(1, 1, 1)
        })
    })?;
    assert_eq!(gpu.read::<u32>(&result)?, [1213]);
    Ok(())
}

fn one_set_serves_several_pipelines(gpu: &Gpu) -> Outcome {
    let (increment, copy) = (gpu.compute(INCREMENT)?, gpu.compute(COPY_UNIFORM)?);
    let result = gpu.zeros(3)?;
    let set = gpu.set([&gpu.zeros(1)?, &result])?;
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_shader_resources(&set);
        [&increment, &copy, &increment, &copy]
            .iter()
            .try_for_each(|pipeline| pass.set_pipeline(pipeline).dispatch(1, 1, 1))
    })?;
    assert_eq!(gpu.read::<u32>(&result)?, [2, 1, 2]);
    Ok(())
}

const MEASURE: &str =
    "layout(binding = 0) buffer B { uint count; uint n[]; }; void main() { count = n.length(); }";

fn slices_have_their_own_length(gpu: &Gpu) -> Outcome {
    let (pipeline, start) = (
        gpu.compute(MEASURE)?,
        u64::from(gpu.limits().storage_buffer_alignment),
    );
    let buffer = gpu.zeros(start / 4 + 10)?;
    for (size, length) in [(8, 1), (20, 4), (23, 4), (40, 9)] {
        gpu.dispatch(
            &pipeline,
            &gpu.new_shader_resource_bindings([Binding::buffer(
                0,
                buffer.slice(start..start + size),
            )])?,
            1,
        )?;
        assert_eq!(gpu.read::<u32>(&buffer)?[start as usize / 4], length);
    }
    Ok(())
}

fn dynamic_offsets(gpu: &Gpu) -> Outcome {
    let shader = compute_shader(
        "layout(binding = 0) uniform In { uint value; };
        layout(binding = 1) buffer Out { uint result; };
        void main() { result = value; }",
    );
    let pipeline = gpu.new_compute_pipeline(
        ComputePipelineDesc::new(&shader)
            .dynamic_offset(0, 0)
            .dynamic_offset(0, "Out"),
    )?;
    let (input, output) = (gpu.buffer(&Vec::from_iter(0..129u32))?, gpu.zeros(129)?);
    let set = gpu.new_shader_resource_bindings([
        Binding::buffer(0, input.slice(..4)),
        Binding::buffer(1, output.slice(..4)),
    ])?;
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        let mut run = |offsets: &[u32]| {
            pass.set_pipeline(&pipeline)
                .set_shader_resources_at(0, &set, offsets)
                .dispatch(1, 1, 1)
        };
        fails(run(&[768, 0]), ErrorKind::OutOfRange, &["768", "512"]);
        fails(run(&[2, 0]), ErrorKind::Binding, &["alignment"]);
        fails(run(&[0]), ErrorKind::Binding, &["takes 2", "1 were given"]);
        run(&[512, 0]).and_then(|()| run(&[256, 512]))
    })?;
    assert_eq!(
        Vec::from_iter(gpu.read::<u32>(&output)?.into_iter().step_by(64)),
        [128, 0, 64]
    );
    Ok(())
}

fn one_buffer_read_twice(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(binding = 0) buffer A { uint a[]; };
        layout(binding = 1) uniform B { uvec3 b; };
        layout(binding = 2) buffer C { uint c[]; };
        void main() { uint i = gl_WorkGroupID.x; c[i] = a[i] * b[i]; }",
    )?;
    let (input, result) = (gpu.buffer(&[1u32, 2, 3])?, gpu.zeros(3)?);
    gpu.dispatch(&pipeline, &gpu.set([&input, &input, &result])?, 3)?;
    assert_eq!(gpu.read::<u32>(&result)?, [1, 4, 9]);
    gpu.dispatch(&pipeline, &gpu.set([&result, &input, &result])?, 3)?;
    assert_eq!(gpu.read::<u32>(&result)?, [1, 8, 27]);
    fails(
        gpu.dispatch(&pipeline, &gpu.set([&input, &result, &result])?, 3),
        ErrorKind::UsageConflict,
        &["a uniform buffer", "is written"],
    );
    Ok(())
}

fn blocks_need_no_padding(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(binding = 0) uniform A { vec4 a; float b; };
        layout(binding = 1) buffer B { vec4 c; float d; };
        void main() { c = a.wzyx; d = b; }",
    )?;
    let result = gpu.zeros(5)?;
    gpu.dispatch(
        &pipeline,
        &gpu.set([&gpu.buffer(&[1.0f32, 2.0, 3.0, 4.0, 5.0])?, &result])?,
        1,
    )?;
    assert_eq!(gpu.read::<f32>(&result)?, [4.0, 3.0, 2.0, 1.0, 5.0]);
    Ok(())
}

fn the_largest_range(gpu: &Gpu) -> Outcome {
    let (pipeline, limits) = (gpu.compute(MEASURE)?, gpu.limits());
    let most = limits.max_storage_buffer_range.min(limits.max_buffer_size);
    let buffer = gpu.new_buffer(BufferUsage::STORAGE, (most + 4).min(limits.max_buffer_size))?;
    gpu.dispatch(
        &pipeline,
        &gpu.new_shader_resource_bindings([Binding::buffer(0, buffer.slice(..most))])?,
        1,
    )?;
    assert_eq!(
        gpu.frame(|frame| frame.read_back_buffer::<u32>(&buffer, ..4))?
            .wait()?,
        [(most / 4 - 1) as u32]
    );
    if buffer.size() > most {
        let numbers = [most.to_string(), buffer.size().to_string()];
        fails(
            gpu.dispatch(&pipeline, &gpu.set([&buffer])?, 1),
            ErrorKind::LimitExceeded,
            &[&numbers[0], &numbers[1]],
        );
    }
    Ok(())
}

fn the_last_half_word_counts(gpu: &Gpu) -> Outcome {
    [Feature::Float16, Feature::Storage16]
        .into_iter()
        .try_for_each(|feature| gpu.need(feature))?;
    let double = gpu.compute(
        "#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
        layout(binding = 0) buffer B { float16_t n[]; };
        void main() { n[gl_WorkGroupID.x] += n[gl_WorkGroupID.x]; }",
    )?;
    let [one, two] = [0x3C00u16, 0x4000];
    let numbers = gpu.buffer(&[one; 3])?;
    let outcome = gpu.dispatch(&double, &gpu.set([&numbers])?, 3);
    match gpu.backend() {
        Backend::Wgpu => fails(
            outcome,
            ErrorKind::Unsupported,
            &["6 bytes", "multiple of 4"],
        ),
        _ => assert_eq!(outcome.and_then(|()| gpu.read::<u16>(&numbers))?, [two; 3]),
    }
    Ok(())
}
