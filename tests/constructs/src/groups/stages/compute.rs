//! The built-in variables of the compute stage.

use super::text::{Cells, Code};
use crate::cell::{Cell, Outcome, expect_words};
use rhi::{Binding, BufferUsage, Rhi, Shader, Stage};

const LOCAL_SIZE: [u32; 3] = [2, 3, 4];
const GROUPS: [u32; 3] = [4, 2, 3];
/// Each invocation writes its local, group and global ids, the counts of groups, the local size and its local index.
const WORDS: usize = 16;

pub fn cells() -> Vec<Cell> {
    let mut cells = Cells::new("compute");
    let results = "layout(binding = 0) buffer Results { uint words[]; };";
    let statements =
        "uvec3 id = gl_GlobalInvocationID; uvec3 size = gl_NumWorkGroups * gl_WorkGroupSize;
        uint first = 16 * (id.x + size.x * (id.y + size.y * id.z));
        for (uint axis = 0; axis < 3; axis++) {
            words[first + axis] = gl_LocalInvocationID[axis];
            words[first + 3 + axis] = gl_WorkGroupID[axis];
            words[first + 6 + axis] = gl_GlobalInvocationID[axis];
            words[first + 9 + axis] = gl_NumWorkGroups[axis];
            words[first + 12 + axis] = gl_WorkGroupSize[axis];
        }
        words[first + 15] = gl_LocalInvocationIndex;";
    for (name, more) in [
        ("literal_size", ""),
        ("constant_size", ", local_size_y_id = 0"),
    ] {
        let declarations = format!(
            "layout(local_size_x = 2, local_size_y = 3, local_size_z = 4{more}) in;\n{results}"
        );
        cells.add_twice(
            name,
            &[Code::new(Stage::Compute, &declarations, statements)],
            check,
        );
    }
    cells.list
}

fn expected_words() -> Vec<u32> {
    let size = [0, 1, 2].map(|axis| LOCAL_SIZE[axis] * GROUPS[axis]);
    let mut words = Vec::new();
    for number in 0..size.iter().product() {
        let global = [
            number % size[0],
            number / size[0] % size[1],
            number / size[0] / size[1],
        ];
        let local = [0, 1, 2].map(|axis| global[axis] % LOCAL_SIZE[axis]);
        let group = [0, 1, 2].map(|axis| global[axis] / LOCAL_SIZE[axis]);
        words.extend([local, group, global, GROUPS, LOCAL_SIZE].as_flattened());
        words.push(local[0] + LOCAL_SIZE[0] * (local[1] + LOCAL_SIZE[1] * local[2]));
        assert!(words.len().is_multiple_of(WORDS));
    }
    words
}

pub fn check(rhi: &Rhi, shader: &Shader) -> Outcome {
    let expected = expected_words();
    let pipeline = rhi.new_compute_pipeline(shader)?;
    let results = rhi.new_buffer(BufferUsage::STORAGE, 4 * expected.len() as u64)?;
    let bindings = rhi.new_shader_resource_bindings([Binding::buffer(0, &results)])?;
    let mut frame = rhi.begin_offscreen_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&pipeline)
        .set_shader_resources(&bindings)
        .dispatch(GROUPS[0], GROUPS[1], GROUPS[2])?;
    let words = frame.read_back_buffer(&results, ..)?;
    frame.end()?;
    expect_words(&words.wait()?, &expected)
}
