//! Subgroups in the vertex and fragment stages, where each invocation checks what holds for any subgroup.

use super::harness::expect_glsl;
use crate::cell::{Cell, Text};
use crate::groups::spirv::drawing::expect_row;
use rhi::{Stage, Topology};

/// `faults()` has a bit for each thing that is wrong.
const CHECKS: &str = "#version 450
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
uint faults() {
    uint lane = gl_SubgroupInvocationID;
    uint size = gl_SubgroupSize;
    uint found = uint(lane >= size || bitCount(size) != 1);
    found |= uint(subgroupInclusiveMax(lane) != lane) << 1;
    found |= uint(subgroupBallotFindLSB(gl_SubgroupEqMask) != lane) << 2;
    found |= uint(subgroupBallotBitCount(gl_SubgroupGeMask) != size - lane) << 3;
    found |= uint(!subgroupInverseBallot(subgroupBallot(true))) << 4;
    found |= uint(!subgroupAllEqual(size)) << 5;
    bool is_elected = subgroupElect();
    uint first = subgroupBroadcastFirst(lane);
    return found | uint(is_elected && first != lane) << 6;
}";

fn cell(checked: Stage) -> Cell {
    let start = |stage| {
        if stage == checked {
            CHECKS
        } else {
            "#version 450\nuint faults() { return 0u; }"
        }
    };
    let vertex = format!(
        "{}
        layout(location = 0) out float found;
        void main() {{
            found = float(faults());
            gl_Position = vec4(4 * (gl_VertexIndex & 1) - 1, 2 * (gl_VertexIndex & 2) - 1, 0, 1);
        }}",
        start(Stage::Vertex)
    );
    let fragment = format!(
        "{}
        layout(location = 0) in float found; layout(location = 0) out vec4 color;
        void main() {{ color = vec4(found, float(faults()) / 255.0, 0, 1); }}",
        start(Stage::Fragment)
    );
    let texts = vec![
        Text::glsl(Stage::Vertex, vertex),
        Text::glsl(Stage::Fragment, fragment),
    ];
    let name = format!("subgroups/glsl/stage/{checked}");
    Cell::new(name, texts, |rhi, shader| {
        expect_glsl(shader)?;
        let black = [0xFF00_0000; 8];
        expect_row(rhi, shader, Topology::Triangles, Vec::new(), &black)
    })
}

pub fn cells() -> Vec<Cell> {
    vec![cell(Stage::Vertex), cell(Stage::Fragment)]
}
