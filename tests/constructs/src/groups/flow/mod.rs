//! Control flow, order of evaluation, atomics and barriers.

use crate::cell::{Cell, Text, expect_words, run_kernel};
use rhi::Stage;

pub fn cells() -> Vec<Cell> {
    let glsl =
        "layout(binding = 0) buffer In { uint a[]; }; layout(binding = 1) buffer Out { uint b[]; };
        void main() { if (a[0] == 1u) b[0] = 7u; }";
    let wgsl = "@group(0) @binding(0) var<storage> a: array<u32>;
        @group(0) @binding(1) var<storage, read_write> b: array<u32>;
        @compute @workgroup_size(1) fn main() { if a[0] == 1u { b[0] = 7u; } }";
    let check = |rhi: &_, shader: &_| expect_words(&run_kernel(rhi, shader, &[1], 1)?, &[7]);
    vec![
        Cell::new(
            "flow/glsl/if",
            vec![Text::glsl(Stage::Compute, glsl)],
            check,
        ),
        Cell::new("flow/wgsl/if", vec![Text::wgsl(wgsl)], check),
    ]
}
