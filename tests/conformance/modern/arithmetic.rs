//! Packed dot products, atomics of floats, and subgroups of a chosen size or of unusual types.

use crate::harness::*;

cases! {
    packed_dot_products dot_products_saturate float_atomics a_chosen_subgroup_size subgroups_of_8_bits subgroups_of_16_bits
    subgroups_of_64_bits
}

fn packed_dot_products(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::IntegerDotProducts)?;
    let pipeline = gpu.compute(
        "#extension GL_EXT_integer_dot_product : require
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer In { uvec2 pairs[]; };
        layout(binding = 1) writeonly buffer Out { ivec4 sums[]; };
        void main() {
            uvec2 pair = pairs[gl_GlobalInvocationID.x];
            sums[gl_GlobalInvocationID.x] = ivec4(
                dotPacked4x8EXT(pair.x, pair.y),
                dotPacked4x8EXT(int(pair.x), int(pair.y)),
                dotPacked4x8EXT(int(pair.x), pair.y),
                dotEXT(ivec2(pair), ivec2(3, -5)));
        }",
    )?;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut pairs = vec![[u32::MAX; 2], [0x8080_8080; 2], [0x8080_8080, u32::MAX]];
    pairs.resize_with(64, || [rng.u32(..), rng.u32(..)]);
    let sums = gpu.zeros(4 * 64)?;
    gpu.dispatch(&pipeline, &gpu.set([&gpu.buffer(&pairs)?, &sums])?, 1)?;

    for ([left, right], actual) in pairs.into_iter().zip(gpu.read::<[i32; 4]>(&sums)?) {
        let mut expected = [0; 4];
        for (a, b) in left.to_le_bytes().into_iter().zip(right.to_le_bytes()) {
            expected[0] += i32::from(a) * i32::from(b);
            expected[1] += i32::from(a as i8) * i32::from(b as i8);
            expected[2] += i32::from(a as i8) * i32::from(b);
        }
        expected[3] = left.wrapping_mul(3).wrapping_sub(right.wrapping_mul(5)) as i32;
        assert_eq!(actual, expected, "{left:#x} and {right:#x}");
    }
    Ok(())
}

fn dot_products_saturate(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::IntegerDotProducts)?;
    let pipeline = gpu.compute(
        "#extension GL_EXT_integer_dot_product : require
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Data { int ones; int minus_ones; int sums[5]; };
        void main() {
            sums[0] = dotPacked4x8AccSatEXT(ones, ones, sums[0]);
            sums[1] = dotPacked4x8AccSatEXT(ones, minus_ones, sums[1]);
            sums[2] = dotPacked4x8AccSatEXT(ones, minus_ones, sums[2]);
            sums[3] = int(dotPacked4x8AccSatEXT(uint(ones), uint(ones), uint(sums[3])));
            sums[4] = int(dotPacked4x8AccSatEXT(uint(ones), uint(ones), uint(sums[4])));
        }",
    )?;
    let data = gpu.buffer(&[0x0101_0101, -1, i32::MAX - 2, i32::MIN + 2, 1, -3, 7])?;
    gpu.dispatch(&pipeline, &gpu.set([&data])?, 1)?;
    assert_eq!(
        gpu.read::<i32>(&data)?[2..],
        [i32::MAX, i32::MIN, -3, -1, 11]
    );
    Ok(())
}

fn float_atomics(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::FloatAtomics)?;
    let pipeline = gpu.compute(
        "#extension GL_EXT_shader_atomic_float : require
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Data { float sums[2]; float swapped; float old; };
        void main() {
            uint index = gl_GlobalInvocationID.x;
            atomicAdd(sums[index % 2], float(index) / 4.0);
            if (index == 0) { old = atomicExchange(swapped, 2.5); }
        }",
    )?;
    let data = gpu.buffer(&[0.0_f32, 1.0, -7.0, 0.0])?;
    gpu.dispatch(&pipeline, &gpu.set([&data])?, 4)?;
    // Every partial sum is exact, so the order does not matter.
    assert_eq!(gpu.read::<f32>(&data)?, [4064.0, 4097.0, 2.5, -7.0]);
    Ok(())
}

fn a_chosen_subgroup_size(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::SubgroupArithmetic)?;
    let shader = compute_shader(
        "#extension GL_KHR_shader_subgroup_arithmetic : require
        layout(local_size_x = 128) in;
        layout(binding = 0) buffer Out { uvec2 sizes[]; };
        void main() { sizes[gl_GlobalInvocationID.x] = uvec2(gl_SubgroupSize, subgroupAdd(1)); }",
    );
    let with_size =
        |size| gpu.new_compute_pipeline(ComputePipelineDesc::new(&shader).subgroup_size(size));
    let limits = gpu.limits();
    for size in [limits.min_subgroup_size, limits.max_subgroup_size] {
        let sizes = gpu.zeros(256)?;
        gpu.dispatch(&with_size(size)?, &gpu.set([&sizes])?, 1)?;
        assert_eq!(gpu.read::<u32>(&sizes)?, [size; 256]);
    }
    for size in [0, 24, 256, u32::MAX] {
        fails(with_size(size), ErrorKind::LimitExceeded, &["power of two"]);
    }
    Ok(())
}

/// Adds `value` over a subgroup, and swaps it between neighbours. Both have to agree with plain arithmetic in its type.
fn subgroups_of(gpu: &Gpu, scalar: &str, value: &str) -> Outcome {
    let pipeline = gpu.compute(&format!(
        "#extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_KHR_shader_subgroup_shuffle : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_shader_subgroup_extended_types_int8 : require
        #extension GL_EXT_shader_subgroup_extended_types_int16 : require
        #extension GL_EXT_shader_subgroup_extended_types_int64 : require
        #extension GL_EXT_shader_subgroup_extended_types_float16 : require
        layout(local_size_x = 128) in;
        layout(binding = 0) buffer Out {{ uvec2 agreements[]; }};
        {scalar} of(uint lane) {{ return {value}; }}
        void main() {{
            {scalar} own = of(gl_SubgroupInvocationID);
            uint lanes = subgroupAdd(1);
            {scalar} sum = {scalar}(0);
            for (uint lane = 0; lane < lanes; lane++) {{ sum += of(lane); }}
            agreements[gl_GlobalInvocationID.x] = uvec2(
                subgroupAdd(own) == sum, subgroupShuffleXor(own, 1) == of(gl_SubgroupInvocationID ^ 1));
        }}"
    ))?;
    let agreements = gpu.zeros(256)?;
    gpu.dispatch(&pipeline, &gpu.set([&agreements])?, 1)?;
    assert_eq!(gpu.read::<u32>(&agreements)?, [1; 256], "{scalar}");
    Ok(())
}

fn subgroups_of_8_bits(gpu: &Gpu) -> Outcome {
    subgroups_of(gpu, "uint8_t", "uint8_t(lane * 37 + 100)")
}

fn subgroups_of_16_bits(gpu: &Gpu) -> Outcome {
    subgroups_of(gpu, "float16_t", "float16_t(float(lane % 8) / 2.0)")?;
    subgroups_of(gpu, "int16_t", "int16_t(int(lane) * -9001)")
}

fn subgroups_of_64_bits(gpu: &Gpu) -> Outcome {
    subgroups_of(gpu, "uint64_t", "uint64_t(lane + 1) * 0x1F0000001UL")
}
