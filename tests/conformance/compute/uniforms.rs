//! Data that is set on the pass: push constants, loose uniforms and transient blocks.

use super::dispatch::COPY_UNIFORM;
use crate::harness::*;

cases! {
    push_constants_are_captured push_constants_of_every_shape loose_uniforms_of_every_shape loose_uniforms_start_at_their_initializer
    loose_uniforms_are_captured small_matrices wrong_uniforms transient_blocks
}

/// The floats that one dispatch writes to binding 0.
fn floats(
    gpu: &Gpu,
    source: &str,
    count: u64,
    prepare: impl FnOnce(&mut ComputePass<'_>),
) -> Result<Vec<f32>> {
    let (pipeline, result) = (gpu.compute(source)?, gpu.zeros(count)?);
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        prepare(
            pass.set_pipeline(&pipeline)
                .set_shader_resources(&gpu.set([&result])?),
        );
        pass.dispatch(1, 1, 1)
    })?;
    gpu.read(&result)
}

fn push_constants_are_captured(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(push_constant) uniform P { uint index; int value; };
        layout(binding = 0) buffer B { int n[]; };
        void main() { n[index] = value; }",
    )?;
    let result = gpu.zeros(3)?;
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&pipeline)
            .set_shader_resources(&gpu.set([&result])?);
        fails(
            pass.set_push_constants(&0u32).dispatch(1, 1, 1),
            ErrorKind::Binding,
            &["8 bytes", "4 are set"],
        );
        (0..3).try_for_each(|n: i32| pass.set_push_constants(&[n, -n]).dispatch(1, 1, 1))
    })?;
    assert_eq!(gpu.read::<i32>(&result)?, [0, -1, -2]);
    Ok(())
}

fn push_constants_of_every_shape(gpu: &Gpu) -> Outcome {
    let source = "
        struct Pair { float first, second; };
        layout(push_constant) uniform P { mat3 matrix; vec3 vector; float array[3]; Pair pairs[2]; layout(offset = 124) float last; };
        layout(binding = 0) buffer B { float n[5]; };
        void main() { n = float[](matrix[2].y, vector.z, array[2], pairs[1].second, last); }";
    let words: [f32; 32] = std::array::from_fn(|n| n as f32);
    assert_eq!(
        floats(gpu, source, 5, |pass| _ = pass.set_push_constants(&words))?,
        [9.0, 14.0, 17.0, 21.0, 31.0]
    );
    Ok(())
}

fn loose_uniforms_of_every_shape(gpu: &Gpu) -> Outcome {
    let source = "
        struct Light { vec3 color; int kind; };
        uniform bool on; uniform ivec2 pair; uniform mat3 matrix; uniform float array[3]; uniform Light lights[2];
        layout(binding = 0) buffer B { float n[6]; };
        void main() { n = float[](on ? 1.0 : 0.0, pair.y, matrix[2].y, array[2], lights[1].color.b, lights[0].kind); }";
    let result = floats(gpu, source, 6, |pass| {
        pass.set_uniform("on", true)
            .set_uniform("pair", [1, -2])
            .set_uniform("array", [3.0f32, 4.0, 5.0]);
        pass.set_uniform(
            "matrix",
            [[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]],
        );
        pass.set_uniform("lights[1].color", [0.25f32, 0.5, 0.75])
            .set_uniform("lights[0].kind", 6);
    })?;
    assert_eq!(result, [1.0, -2.0, 8.0, 5.0, 0.75, 6.0]);
    Ok(())
}

const INITIALIZED: &str = "
    uniform vec2 kept = vec2(1.5, 2.5); uniform float changed = 3.0; uniform float unset;
    layout(binding = 0) buffer B { float n[3]; };
    void main() { n = float[](kept.y, changed, unset); }";

fn loose_uniforms_start_at_their_initializer(gpu: &Gpu) -> Outcome {
    assert_eq!(
        floats(gpu, INITIALIZED, 3, |pass| _ =
            pass.set_uniform("changed", 4.0f32))?,
        [2.5, 4.0, 0.0]
    );
    assert_eq!(floats(gpu, INITIALIZED, 3, |_| {})?, [2.5, 3.0, 0.0]);
    Ok(())
}

fn loose_uniforms_are_captured(gpu: &Gpu) -> Outcome {
    let pipeline =
        gpu.compute("uniform uint index, scale; buffer B { uint n[]; }; void main() { n[index] = index * scale; }")?;
    let result = gpu.zeros(2000)?;
    let set = gpu.new_shader_resource_bindings([Binding::buffer("B", &result)])?;
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&pipeline)
            .set_shader_resources(&set)
            .set_uniform("scale", 3u32);
        (0..2000u32).try_for_each(|index| pass.set_uniform("index", index).dispatch(1, 1, 1))
    })?;
    assert_eq!(
        gpu.read::<u32>(&result)?,
        Vec::from_iter((0..6000).step_by(3))
    );
    Ok(())
}

fn small_matrices(gpu: &Gpu) -> Outcome {
    let source = "
        uniform mat2 matrix;
        layout(binding = 0) buffer B { vec2 n; };
        void main() { n = matrix * vec2(1.0, 10.0); }";
    let result = floats(gpu, source, 2, |pass| {
        _ = pass.set_uniform("matrix", [[1.0f32, 2.0], [3.0, 4.0]])
    });
    assert_eq!(result?, [31.0, 42.0]);
    let stored = gpu.compute(
        "layout(binding = 0, std140) buffer B { mat2 matrix; }; void main() { matrix *= 2.0; }",
    )?;
    let matrix = gpu.buffer(&[1.0f32, 2.0, 0.0, 0.0, 3.0, 4.0, 0.0, 0.0])?;
    gpu.dispatch(&stored, &gpu.set([&matrix])?, 1)?;
    let doubled = gpu.read::<f32>(&matrix)?;
    assert_eq!([&doubled[..2], &doubled[4..6]], [[2.0, 4.0], [6.0, 8.0]]);
    Ok(())
}

fn wrong_uniforms(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    fails(
        floats(gpu, INITIALIZED, 3, |pass| {
            _ = pass.set_uniform("chnaged", 1.0f32)
        }),
        ErrorKind::Binding,
        &["`chnaged`", "spelling"],
    );
    fails(
        floats(gpu, INITIALIZED, 3, |pass| {
            _ = pass.set_uniform("kept", 1.0f32)
        }),
        ErrorKind::Binding,
        &["kept", "vec2"],
    );
    Ok(())
}

fn transient_blocks(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.new_compute_pipeline(
        ComputePipelineDesc::new(&compute_shader(COPY_UNIFORM)).transient_uniforms("In"),
    )?;
    let result = gpu.zeros(4)?;
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&pipeline).set_shader_resources(
            &gpu.new_shader_resource_bindings([Binding::buffer(1, &result)])?,
        );
        (5..8u32).try_for_each(|value| pass.set_uniform_block("In", &value).dispatch(1, 1, 1))
    })?;
    assert_eq!(gpu.read::<u32>(&result)?, [3, 5, 6, 7]);
    Ok(())
}
