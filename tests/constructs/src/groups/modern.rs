//! Dot products of integers, and atomics of floats. The other modern constructs are for Vulkan alone.

use crate::cell::{Cell, Text, expect_words, run_kernel};
use rhi::Stage;

const INPUT: [u32; 3] = [0x80FF_017F, 0xFE02_FF03, 0x7FFF_FFF0];

fn cell(name: &str, text: Text, expected: Vec<u32>) -> Cell {
    Cell::new(format!("modern/{name}"), vec![text], move |rhi, shader| {
        expect_words(&run_kernel(rhi, shader, &INPUT, expected.len())?, &expected)
    })
}

fn dot_product(name: &str, expression: &str, expected: i32) -> Cell {
    let source = format!(
        "#version 450
        #extension GL_EXT_integer_dot_product : require
        layout(binding = 0) readonly buffer In {{ uint a; uint b; int most; }};
        layout(binding = 1) buffer Out {{ int result; }};
        void main() {{ result = int({expression}); }}"
    );
    cell(
        &format!("glsl/dot/{name}"),
        Text::glsl(Stage::Compute, source),
        vec![expected as u32],
    )
}

pub fn cells() -> Vec<Cell> {
    let glsl_atomics = "#version 450
        #extension GL_EXT_shader_atomic_float : require
        layout(local_size_x = 8) in;
        layout(binding = 1) buffer Out { float sum; };
        void main() { atomicAdd(sum, float(gl_LocalInvocationIndex) / 2.0); }";
    vec![
        dot_product(
            "unsigned",
            "dotPacked4x8EXT(a, b)",
            381 + 255 + 510 + 128 * 254,
        ),
        dot_product(
            "signed",
            "dotPacked4x8EXT(int(a), int(b))",
            381 - 1 - 2 + 256,
        ),
        dot_product(
            "mixed",
            "dotPacked4x8EXT(int(a), b)",
            381 + 255 - 2 - 128 * 254,
        ),
        dot_product(
            "saturating",
            "dotPacked4x8AccSatEXT(int(a), int(b), most)",
            i32::MAX,
        ),
        dot_product(
            "vectors",
            "dotEXT(ivec3(a & 0xFF, -2, b & 0xFF), ivec3(2, 3, -4))",
            254 - 6 - 12,
        ),
        cell(
            "glsl/float_atomics",
            Text::glsl(Stage::Compute, glsl_atomics),
            vec![14.0_f32.to_bits()],
        ),
    ]
}
