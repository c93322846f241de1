//! Parts of the shading language that a translator or a driver gets wrong without help.

use crate::harness::*;

cases! {
    arithmetic_is_exact row_major_matrices row_major_reads nan_is_unequal functions_with_two_results
    asinh_far_below_zero row_major_push_constants switches_fall_through continue_in_a_switch bits_of_either_sign
    atomics_in_vectors_and_copies infinite_constants extensions_of_old_versions results_shaped_like_a_block
    loose_doubles
    optimized_spirv spirv_1_6 a_function_that_ends_with_no_return
}

fn arithmetic_is_exact(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(binding = 0) buffer B { ivec2 pair; int big; uint one; float x; float y; };
        void main() {
            pair %= big % 10; big %= 1000; one = -one;
            y = outerProduct(vec2(x, 2.0), vec3(1.0, 5.0, x))[1].y + normalize(x);
        }",
    )?;
    let buffer = gpu.buffer(&[2_000_000_001, 14, 1_000_000_007, 1, 4.0f32.to_bits(), 0])?;
    gpu.dispatch(&pipeline, &gpu.set([&buffer])?, 1)?;
    let words = gpu.read::<u32>(&buffer)?;
    assert_eq!(words[..4], [6, 0, 7, u32::MAX]);
    assert!((f32::from_bits(words[5]) - 11.0).abs() < 1e-5);
    Ok(())
}

fn row_major_matrices(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(binding = 0, std140) uniform U { layout(row_major) mat3x2 wide[2]; mat2 plain; };
        layout(binding = 1) buffer B { vec2 seen[3]; };
        void main() { seen = vec2[](wide[0][2], wide[1][1], plain[1]); }",
    )?;
    let seen = gpu.zeros(6)?;
    gpu.dispatch(
        &pipeline,
        &gpu.set([
            &gpu.buffer(&Vec::from_iter((0..24u8).map(f32::from)))?,
            &seen,
        ])?,
        1,
    )?;
    assert_eq!(gpu.read::<f32>(&seen)?, [2.0, 6.0, 9.0, 13.0, 20.0, 21.0]);

    let store =
        gpu.compute("layout(binding = 0, row_major) buffer B { mat2 m; }; void main() { m = mat2(1, 2, 3, 4); }");
    gpu.dispatch(&store?, &gpu.set([&seen])?, 1)?;
    assert_eq!(gpu.read::<f32>(&seen)?[..4], [1.0, 3.0, 2.0, 4.0]);
    Ok(())
}

/// Runs one group, with each list of words in a buffer, and returns the first buffer.
pub fn run<const N: usize>(gpu: &Gpu, source: &str, words: [&[u32]; N]) -> Result<Vec<u32>> {
    let (pipeline, buffers) = (
        gpu.compute(source)?,
        words.map(|words| gpu.buffer(words).unwrap()),
    );
    gpu.dispatch(&pipeline, &gpu.set(buffers.each_ref())?, 1)?;
    gpu.read(&buffers[0])
}

fn row_major_reads(gpu: &Gpu) -> Outcome {
    let read = |class: &str, members: &str, code: &str| {
        let source = format!(
            "struct S {{ mat4 m; }}; layout(binding = 0) buffer B {{ int one; uint seen; }};
            layout(binding = 1, row_major) {class} M {{ {members}; }};
            void main() {{ {code}; seen = uint(value); }}"
        );
        run(
            gpu,
            &source,
            [
                &[1, 0],
                &Vec::from_iter((0..32u8).map(|n| f32::from(n).to_bits())),
            ],
        )
        .map(|words| words[1])
    };
    assert_eq!(read("uniform", "mat4 m", "float value = m[one][2]")?, 9);
    assert_eq!(
        read(
            "buffer",
            "mat4 m",
            "mat4 copy = m; float value = copy[one][2]"
        )?,
        9
    );
    for (members, code) in [
        (
            "mat4 m[2]",
            "mat4 copy[2] = m; float value = copy[one][1][2]",
        ),
        (
            "S s[2]",
            "S copy = s[one], other = S(copy.m); float value = other.m[1][2]",
        ),
    ] {
        assert_eq!(read("uniform", members, code)?, 25);
        assert_eq!(read("buffer", members, code)?, 25);
    }
    Ok(())
}

fn nan_is_unequal(gpu: &Gpu) -> Outcome {
    let source = "layout(binding = 0) buffer B { vec2 a, b; uvec4 seen; };
        void main() { seen = uvec4(a.x != b.x, a.x == b.x, notEqual(a, b)); }";
    let [nan, one] = [f32::NAN, 1.0].map(f32::to_bits);
    assert_eq!(
        run(gpu, source, [&[nan, one, one, one, 9, 9, 9, 9]])?[4..],
        [1, 0, 1, 0]
    );
    Ok(())
}

fn functions_with_two_results(gpu: &Gpu) -> Outcome {
    let source = "layout(binding = 0) buffer R { uvec4 r[12]; uint scalars[4]; };
        layout(binding = 1) buffer B { uvec4 a, b; vec4 x; };
        void main() {
            ivec4 high, low, exponent; vec4 whole;
            r[0] = uaddCarry(a, b, r[1]); r[2] = usubBorrow(a, b, r[3]); umulExtended(a, b, r[5], r[4]);
            imulExtended(ivec4(a), ivec4(b), high, low); r[6] = uvec4(low); r[7] = uvec4(high);
            r[8] = floatBitsToUint(abs(modf(x, whole))); r[9] = floatBitsToUint(whole);
            r[10] = floatBitsToUint(frexp(x, exponent)); r[11] = uvec4(exponent);
            umulExtended(a.x, b.x, scalars[1], scalars[0]);
            scalars[2] = floatBitsToUint(modf(x.y, whole.x)); scalars[3] = floatBitsToUint(frexp(x.y, exponent.x));
        }";
    let (a, b) = (
        [u32::MAX, 3, 0x8000_0000, 0x1234_FFFF],
        [u32::MAX, 5, 7, 0xFEDC_BA98],
    );
    let floats = |numbers: [f32; 4]| numbers.map(f32::to_bits);
    let words = run(
        gpu,
        source,
        [
            &[0; 52],
            [a, b, floats([8.0, -2.5, 0.0, 0.375])].as_flattened(),
        ],
    )?;
    let (rows, _) = words.as_chunks::<4>();
    for (at, (a, b)) in a.into_iter().zip(b).enumerate() {
        let (sum, difference) = (a.overflowing_add(b), a.overflowing_sub(b));
        let products = [
            u64::from(a) * u64::from(b),
            (i64::from(a as i32) * i64::from(b as i32)) as u64,
        ];
        let [unsigned, signed] = products.map(|product| [product as u32, (product >> 32) as u32]);
        let expected = [
            [sum.0, sum.1.into()],
            [difference.0, difference.1.into()],
            unsigned,
            signed,
        ];
        assert_eq!(
            Vec::from_iter(rows[..8].iter().map(|row| row[at])),
            expected.as_flattened(),
            "{a:#x}, {b:#x}"
        );
    }
    assert_eq!(
        rows[8..11],
        [
            [0.0, 0.5, 0.0, 0.375],
            [8.0, -2.0, 0.0, 0.0],
            [0.5, -0.625, 0.0, 0.75]
        ]
        .map(floats)
    );
    assert_eq!(
        rows[11..],
        [
            [4, 2, 0, u32::MAX],
            [1, u32::MAX - 1, (-0.5f32).to_bits(), (-0.625f32).to_bits()]
        ]
    );
    Ok(())
}

fn asinh_far_below_zero(gpu: &Gpu) -> Outcome {
    let (inputs, source) = (
        [-1e10f32, -0.5, 0.0, 1e10],
        "layout(binding = 0) buffer B { vec4 n; }; void main() { n = asinh(n); }",
    );
    let numbers = gpu.buffer(&inputs)?;
    gpu.dispatch(&gpu.compute(source)?, &gpu.set([&numbers])?, 1)?;
    let results = gpu.read::<f32>(&numbers)?;
    assert!(
        results
            .iter()
            .zip(inputs)
            .all(|(result, x)| (result - x.asinh()).abs() < 1e-3),
        "{results:?}"
    );
    Ok(())
}

fn row_major_push_constants(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "struct S { mat2 m; }; layout(binding = 0) buffer B { vec2 seen[5]; };
        layout(push_constant, row_major) uniform P { mat4 square; mat3x2 wide; S s[2]; };
        void main() {
            S copy = s[1];
            seen = vec2[](square[2].xy, (square * vec4(0, 1, 0, 0)).zw, wide[2], s[0].m[1], copy.m[0]);
        }",
    )?;
    let (seen, numbers) = (
        gpu.zeros(10)?,
        std::array::from_fn::<f32, 32, _>(|n| n as f32),
    );
    let set = gpu.set([&seen])?;
    gpu.frame(|frame| {
        frame
            .compute_pass()
            .set_pipeline(&pipeline)
            .set_shader_resources(&set)
            .set_push_constants(&numbers)
            .dispatch(1, 1, 1)
    })?;
    assert_eq!(
        gpu.read::<f32>(&seen)?,
        [2.0, 6.0, 9.0, 13.0, 18.0, 22.0, 25.0, 27.0, 28.0, 30.0]
    );
    Ok(())
}

/// The default takes each place among three cases, under each choice of which of the four break or are empty.
fn switches_fall_through(gpu: &Gpu) -> Outcome {
    for place in 0..4 {
        let mut labels = vec![Some(0), Some(1), Some(2)];
        labels.insert(place, None);
        let (mut code, mut expected) = (String::new(), Vec::new());
        // An arm breaks, falls through or is empty. The last cannot be empty.
        for (switch, arms) in (0..27)
            .map(|n| [n % 3, n / 3 % 3, n / 9, n % 2])
            .enumerate()
        {
            code += "switch (k) {";
            for (arm, (label, kind)) in labels.iter().zip(arms).enumerate() {
                code += &label.map_or("default:".into(), |value| format!("case {value}u:"));
                let work = format!("if (k < 9u) seen[{}u + k] += {}u;", 4 * switch, 1 << arm);
                code += &[format!("{work} break;"), work, String::new()][kind];
            }
            code += "}";
            for k in 0..4 {
                let start = labels
                    .iter()
                    .position(|&label| label == Some(k))
                    .unwrap_or(place);
                let end = (start..4).find(|&arm| arms[arm] == 0).unwrap_or(3);
                expected.push(
                    (start..=end)
                        .filter(|&arm| arms[arm] != 2)
                        .map(|arm| 1u32 << arm)
                        .sum::<u32>(),
                );
            }
        }
        let source = format!(
            "layout(local_size_x = 4) in; layout(binding = 0) buffer B {{ uint seen[]; }};
            void main() {{ uint k = gl_LocalInvocationIndex; {code} }}"
        );
        assert_eq!(
            run(gpu, &source, [&[0; 4 * 27]])?,
            expected,
            "with the default at {place}"
        );
    }
    Ok(())
}

fn continue_in_a_switch(gpu: &Gpu) -> Outcome {
    let source = "layout(binding = 0) buffer B { int turns, a, b; };
        void main() {
            for (int k = 0; k < turns; k++) { switch (k) { default: if (k == 1) continue; } a += 100; }
            for (int k = 0; k < turns; k++) { switch (k) { default: if (k == 1) continue; case 0: b++; } b += 10; }
        }";
    assert_eq!(run(gpu, source, [&[3, 0, 0]])?, [3, 200, 22]);
    Ok(())
}

fn bits_of_either_sign(gpu: &Gpu) -> Outcome {
    let source = "layout(binding = 0) buffer B { uvec2 u; ivec2 i; ivec2 seen[6]; };
        void main() { seen = ivec2[](bitCount(u), findLSB(u), findMSB(u), bitCount(i), findLSB(i), findMSB(i)); }";
    let mut words = [0; 16];
    words[..4].copy_from_slice(&[0xFFFF_FFF0, 0, 0xFFFF_FFF0, 6]);
    let seen = run(gpu, source, [&words])?;
    assert_eq!(
        bytemuck::cast_slice::<u32, i32>(&seen[4..]),
        [28, 0, 4, -1, 31, -1, 28, 2, 4, 1, 3, 2]
    );
    Ok(())
}

fn atomics_in_vectors_and_copies(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    for (members, code) in [
        ("uvec2 v", "atomicAdd(v.y, 4u); v.x = 1u"),
        ("S s", "S copy = s; atomicAdd(s.b, 4u); s.a = copy.a + 1u"),
    ] {
        let source = format!(
            "struct S {{ uint a, b; }}; layout(binding = 0) buffer B {{ {members}; }}; void main() {{ {code}; }}"
        );
        assert_eq!(run(gpu, &source, [&[0; 2]])?, [1, 4]);
    }
    Ok(())
}

fn infinite_constants(gpu: &Gpu) -> Outcome {
    let source = "layout(binding = 0) buffer B { float x; uint at; vec2 seen[3]; };
        const float INFINITY = 1.0 / 0.0; const vec2 TABLE[2] = vec2[](vec2(1.0), vec2(-INFINITY, 3.0));
        vec2 far = vec2(INFINITY, 2.0);
        float nearer(float y) { return min(y, INFINITY); }
        void main() { seen = vec2[](TABLE[at], far, vec2(nearer(x), at > 0u ? 0.0 / 0.0 : x)); }";
    let words = run(gpu, source, [&[5.0f32.to_bits(), 1, 0, 0, 0, 0, 0, 0]])?;
    assert_eq!(
        words[2..7],
        [f32::NEG_INFINITY, 3.0, f32::INFINITY, 2.0, 5.0].map(f32::to_bits)
    );
    assert!(f32::from_bits(words[7]).is_nan());
    Ok(())
}

fn extensions_of_old_versions(gpu: &Gpu) -> Outcome {
    let source = "#version 330 core
        #extension GL_ARB_compute_shader : require
        #extension GL_ARB_arrays_of_arrays : require
        #extension GL_ARB_shader_storage_buffer_object : require
        layout(std430) buffer B { uint n[2][2]; }; void main() { n[1][0] = uint(__VERSION__); }";
    assert_eq!(run(gpu, source, [&[0; 4]])?, [0, 0, 330, 0]);

    let names = "#version 330\n#extension GL_ARB_separate_shader_objects : enable
        out vec4 color; void main() { vec4 sample = vec4(1.0); color = sample; }";
    assert_eq!(
        gpu.drawn([1, 1], pipeline_desc(COVER, names, RGBA8), |pass| pass
            .draw(0..3, 0..1))?,
        "W"
    );

    if gpu.has(Feature::Int64) {
        let source = "#version 430\n#extension GL_ARB_gpu_shader_int64 : require
            layout(std430, binding = 0) buffer B { int64_t n; }; void main() { n = int64_t(abs(n)); }";
        assert_eq!(
            run(gpu, source, [&[1, 1 << 30]])?,
            [1, 1 << 30],
            "a double cannot hold it"
        );
    }
    Ok(())
}

fn results_shaped_like_a_block(gpu: &Gpu) -> Outcome {
    let source = "layout(binding = 0) buffer B { uint a, b; }; void main() { b += a; umulExtended(a, b, a, b); }";
    assert_eq!(run(gpu, source, [&[1 << 20, 3]])?, [1 << 8, 3 << 20]);
    Ok(())
}

/// Their block is padded to 32 bytes.
fn loose_doubles(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Float64)?;
    let source = "uniform dvec4 wide = dvec4(1, 2, 3, 4); uniform float last = 5.0;
        layout(binding = 0) buffer B { uint seen; }; void main() { seen = uint(wide.w * last); }";
    assert_eq!(run(gpu, source, [&[0]])?, [20]);
    Ok(())
}

fn optimized_spirv(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let pipeline =
        gpu.new_compute_pipeline(&bake::spirv(include_bytes!("../fixtures/optimized.spv"))?)?;
    for (words, expected) in [
        ([1, 2, 3, 2, 3, 2, 4], [4002, 1]),
        ([2, 5, 1, 10, 3, 2, 5], [5103, 2]),
        ([2, 2, 1, 2, 2, 2, 9], [9099, 5]),
    ] {
        let totals = gpu.zeros(2)?;
        gpu.dispatch(
            &pipeline,
            &gpu.set([&gpu.buffer::<u32>(&words)?, &totals])?,
            1,
        )?;
        assert_eq!(gpu.read::<u32>(&totals)?, expected);
    }

    let pipeline =
        gpu.new_compute_pipeline(&bake::spirv(include_bytes!("../fixtures/inlined.spv"))?)?;
    let words = gpu.buffer(&[10u32, 1, 2, 3, 2])?;
    gpu.dispatch(&pipeline, &gpu.set([&words])?, 1)?;
    assert_eq!(gpu.read::<u32>(&words)?, [10, 21, 22, 23, 2201]);
    Ok(())
}

fn a_function_that_ends_with_no_return(gpu: &Gpu) -> Outcome {
    let source = "layout(binding = 0) buffer B { uint n; };
        uint odd_part(uint x) { while (true) { if (x % 2u == 1u) return x; x /= 2u; } }
        void main() { n = odd_part(n); }";
    assert_eq!(run(gpu, source, [&[40]])?, [5]);
    Ok(())
}

fn spirv_1_6(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let (shader, items) = (
        bake::spirv(include_bytes!("../fixtures/modern.spv"))?,
        gpu.buffer(&[1u32, 4, 5, 3, 6, 7])?,
    );
    let pipeline = gpu.new_compute_pipeline(ComputePipelineDesc::new(&shader).constant(0, 2u32));
    if gpu.is_before_vulkan_1_3() {
        fails(
            pipeline,
            ErrorKind::Unsupported,
            &["SPIR-V 1.6", "for Vulkan 1.1"],
        );
        return Ok(());
    }
    gpu.dispatch(&pipeline?, &gpu.set([&items])?, 1)?;
    assert_eq!(gpu.read::<u32>(&items)?, [2, 5, 0, 3, 18, 7]);
    Ok(())
}
