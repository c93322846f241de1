//! The atomic and subgroup operations that GLSL cannot express.

use super::kernel::{Kernel, digest, return_digest, simple};
use crate::cell::Cell;

pub fn cells() -> Vec<Cell> {
    vec![
        counting_atomics(),
        dynamic_broadcasts(),
        scans_of_other_sign(),
    ]
}

/// The value that is subtracted comes out of a loop.
fn counting_atomics() -> Cell {
    let body = format!(
        "%index = OpLoad %uint %invocation
        %place = OpAccessChain %stored_uint %output %u0 %index
        OpAtomicStore %place %u1 %u0 %a
        %first = OpAtomicIIncrement %uint %place %u1 %u0
        OpBranch %header
        %header = OpLabel
        %round = OpPhi %uint %u0 %entry %next %header
        %next = OpIAdd %uint %round %u1
        %amount = OpIMul %uint %next %b
        %goes_on = OpULessThan %bool %next %u2
        OpLoopMerge %done %header None
        OpBranchConditional %goes_on %header %done
        %done = OpLabel
        %second = OpAtomicISub %uint %place %u1 %u0 %amount
        %third = OpAtomicIDecrement %uint %place %u1 %u0
        %last = OpAtomicLoad %uint %place %u1 %u0
        {}",
        return_digest(&["%first", "%second", "%third", "%last"])
    );
    simple("invocations/counting_atomics", &body, |a, b| {
        let last = a.wrapping_sub(b.wrapping_mul(2));
        digest(&[a, a.wrapping_add(1), last.wrapping_add(1), last])
    })
}

/// Each broadcast gives the number of the lane that it is from, which cancels out.
fn dynamic_broadcasts() -> Cell {
    let body = format!(
        "%lane = OpLoad %uint %lane_input
        %common = OpGroupNonUniformBroadcastFirst %uint %u3 %b
        %source = OpBitwiseAnd %uint %common %u3
        %in_subgroup = OpGroupNonUniformBroadcast %uint %u3 %lane %source
        %in_quad = OpGroupNonUniformQuadBroadcast %uint %u3 %lane %source
        %none = OpISub %uint %in_subgroup %source
        %quad_start = OpISub %uint %in_quad %source
        %position = OpISub %uint %lane %quad_start
        %is_in_quad = OpULessThan %bool %position %u4
        %kept = OpSelect %uint %is_in_quad %a %u0
        {}",
        return_digest(&["%none", "%kept"])
    );
    let kernel = Kernel {
        preamble: "OpCapability GroupNonUniformBallot\nOpCapability GroupNonUniformQuad",
        interface: "%lane_input",
        annotations: "OpDecorate %lane_input BuiltIn SubgroupLocalInvocationId",
        declarations: "%lane_input = OpVariable %input_uint Input",
        body: &body,
        ..Kernel::default()
    };
    kernel.cell("invocations/dynamic_broadcasts", |a, _| digest(&[0, a]))
}

/// The first lane has -1 and the others 1, so the signed minimum of an unsigned type is -1 in every lane.
fn scans_of_other_sign() -> Cell {
    let body = format!(
        "%is_first = OpGroupNonUniformElect %bool %u3
        %minus_one = OpNot %uint %u0
        %value = OpSelect %uint %is_first %minus_one %u1
        %least = OpGroupNonUniformSMin %uint %u3 Reduce %value
        %greatest = OpGroupNonUniformUMax %uint %u3 InclusiveScan %value
        {}",
        return_digest(&["%least", "%greatest", "%a"])
    );
    let kernel = Kernel {
        preamble: "OpCapability GroupNonUniformArithmetic",
        body: &body,
        ..Kernel::default()
    };
    kernel.cell("invocations/scans_of_other_sign", |a, _| {
        digest(&[u32::MAX, u32::MAX, a])
    })
}
