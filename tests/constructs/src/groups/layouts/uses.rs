//! Other things that shaders do with blocks in awkward layouts. The input is at binding 0, and the output at 1.

use crate::cell::{Cell, Text, expect_words, run_kernel};
use rhi::{Binding, BufferUsage, Stage};

/// The floats 0, 1, 2 and so on, so that a value tells which word it came from.
fn ramp() -> Vec<u32> {
    (0..64u8).map(|word| f32::from(word).to_bits()).collect()
}

fn floats<const N: usize>(values: [u16; N]) -> Vec<u32> {
    values.map(|value| f32::from(value).to_bits()).into()
}

fn cell(name: &str, glsl: &str, input: Vec<u32>, expected: Vec<u32>) -> Cell {
    let text = format!(
        "#version 450
        #extension GL_EXT_scalar_block_layout : require
        {glsl}"
    );
    Cell::new(
        format!("layouts/glsl/uses/{name}"),
        vec![Text::glsl(Stage::Compute, text)],
        move |rhi, shader| {
            expect_words(&run_kernel(rhi, shader, &input, expected.len())?, &expected)
        },
    )
}

pub fn cells() -> Vec<Cell> {
    vec![
        cell(
            "row_major_products",
            "layout(binding = 0, row_major) readonly buffer In { mat3x2 wide; mat2 square; };
            layout(binding = 1, row_major) buffer Out { vec2 right; mat2 product; vec2 left; };
            void main() {
                right = wide * vec3(1, 2, 3);
                product = square * transpose(square);
                product[1] += vec2(1, 2);
                left = (vec2(1, 2) * wide).zy;
            }",
            ramp(),
            // The rows of `wide` are 0 1 2 and 4 5 6, and those of `square` are 8 9 and 10 11.
            floats([8, 32, 145, 180, 179, 223, 14, 11]),
        ),
        cell(
            "copy_between_layouts",
            "struct S { float a[2]; mat2 m; };
            layout(binding = 0, std140, row_major) readonly buffer In { S from; };
            layout(binding = 1, std430) buffer Out { S to; };
            void main() { to = from; }",
            ramp(),
            floats([0, 4, 8, 12, 9, 13]),
        ),
        cell(
            "swap_in_place",
            "layout(binding = 0, std140) buffer In { float a[2]; };
            layout(binding = 1, scalar) buffer Out { float first; vec3 rest; };
            void swap(inout float x, inout float y) { float old = x; x = y; y = old; }
            void main() { swap(a[0], a[1]); first = a[0]; rest = vec3(a[1], 1, 2); rest.zx = rest.xz; }",
            ramp(),
            floats([4, 2, 1, 0]),
        ),
        cell(
            "specialized_index",
            "layout(constant_id = 0) const int INDEX = 2;
            layout(binding = 0, scalar) readonly buffer In { vec3 a[4]; };
            layout(binding = 1) buffer Out { float b; };
            void main() { b = a[INDEX].y; }",
            ramp(),
            floats([7]),
        ),
        cell(
            "signed_atomics",
            "layout(binding = 0) readonly buffer In { int step; };
            layout(binding = 1, scalar) buffer Out { int least; vec2 moved; uint sum; int old[2]; };
            void main() {
                moved = vec2(1, 2);
                least = 3;
                sum = 5u;
                old[0] = atomicMin(least, step);
                atomicAdd(sum, 2u);
                old[1] = int(atomicCompSwap(sum, 7u, 9u));
            }",
            vec![-4i32 as u32],
            vec![-4i32 as u32, 1f32.to_bits(), 2f32.to_bits(), 9, 3, 7],
        ),
        cell(
            "unsigned_atomics",
            "layout(local_size_x = 8) in;
            layout(binding = 0, std140) buffer In { uint most[2]; };
            layout(binding = 1) buffer Out { uint seen[2]; };
            void main() {
                uint i = gl_LocalInvocationIndex;
                atomicMax(most[i & 1u], i << 29);
                memoryBarrierBuffer();
                barrier();
                if (i < 2u) seen[i] = atomicOr(most[i], 0u);
            }",
            vec![1; 8],
            vec![6 << 29, 7 << 29],
        ),
        cell(
            "halves_of_a_word",
            "#extension GL_EXT_shader_explicit_arithmetic_types : require
            layout(local_size_x = 6) in;
            layout(binding = 0) readonly buffer In { uint first; };
            layout(binding = 1, scalar) buffer Out { u16vec3 halves[2]; };
            void main() { uint i = gl_LocalInvocationIndex; halves[i / 3u][i % 3u] = uint16_t(first + i); }",
            vec![0xa0],
            vec![0x00a1_00a0, 0x00a3_00a2, 0x00a5_00a4],
        ),
        cell(
            "indexed_stores_to_shared_memory",
            "layout(local_size_x = 6) in;
            layout(binding = 0) readonly buffer In { float given[6]; };
            layout(binding = 1, row_major) buffer Out { mat2x3 seen; };
            shared mat2x3 gathered;
            void main() {
                int i = int(gl_LocalInvocationIndex);
                gathered[i / 3][i % 3] = given[i];
                barrier();
                if (i == 0) seen = gathered;
            }",
            ramp(),
            floats([0, 3, 1, 4, 2, 5]),
        ),
        structure_in_push_constants_and_a_buffer(),
    ]
}

fn structure_in_push_constants_and_a_buffer() -> Cell {
    let glsl = "struct S { mat2 m; };
        layout(push_constant, row_major) uniform Push { S from; };
        layout(binding = 0, row_major) buffer Out { S to; vec2 column; };
        void main() { to = from; column = from.m[1]; }";
    Cell::new(
        "layouts/glsl/uses/structure_in_push_constants_and_a_buffer",
        vec![Text::glsl(Stage::Compute, glsl)],
        |rhi, shader| {
            let expected = floats([1, 2, 3, 4, 2, 4]);
            let pipeline = rhi.new_compute_pipeline(shader)?;
            let output = rhi.new_buffer(BufferUsage::STORAGE, 4 * expected.len() as u64)?;
            let bindings = rhi.new_shader_resource_bindings([Binding::buffer(0, &output)])?;
            let mut frame = rhi.begin_offscreen_frame()?;
            frame
                .compute_pass()
                .set_pipeline(&pipeline)
                .set_shader_resources(&bindings)
                .set_push_constants(&[1f32, 2.0, 3.0, 4.0])
                .dispatch(1, 1, 1)?;
            let result = frame.read_back_buffer::<u32>(&output, ..)?;
            frame.end()?;
            expect_words(&result.wait()?, &expected)
        },
    )
}
