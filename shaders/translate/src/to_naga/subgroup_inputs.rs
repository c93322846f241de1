//! Computes the subgroup built-ins that naga lacks, or refuses in some stage or shape of workgroup.

use super::copies::redeclare_privately;
use crate::math::{Math, UINT, Value};
use crate::subgroups::masks::MAX_LANES;
use rhi_shader::Stage;
use rhi_shader::spirv::{Index, Module, literal_operand};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, ExecutionMode, Op};

const MASKS: [BuiltIn; 5] = [
    BuiltIn::SubgroupEqMask,
    BuiltIn::SubgroupLtMask,
    BuiltIn::SubgroupLeMask,
    BuiltIn::SubgroupGtMask,
    BuiltIn::SubgroupGeMask,
];

/// Each step puts its code before that of the earlier ones, which may therefore use what it computes.
pub(super) fn compute_missing(module: &mut Module, stage: Stage) {
    for mask in MASKS {
        compute(module, mask, |math| write_mask(math, mask));
    }
    if stage == Stage::Vertex {
        compute(module, BuiltIn::SubgroupSize, write_size);
        compute(module, BuiltIn::SubgroupLocalInvocationId, write_lane);
    }
    // naga refuses only the two ids in more dimensions, but all four have to describe the same subgroups.
    let needs_one_dimension = [
        BuiltIn::SubgroupId,
        BuiltIn::SubgroupLocalInvocationId,
        BuiltIn::NumSubgroups,
        BuiltIn::SubgroupSize,
    ]
    .into_iter()
    .any(|built_in| module.find_built_in(built_in).is_some());
    if needs_one_dimension {
        flatten_workgroup(module);
    }
}

/// Turns a built-in, if the module has it, into a private variable that the entry point sets first of all.
fn compute(module: &mut Module, built_in: BuiltIn, write: impl FnOnce(&mut Math<'_, '_>) -> Value) {
    let Some(variable) = module.find_built_in(built_in) else {
        return;
    };
    let original = module.clone();
    let index = &Index::new(&original);
    let ty = index.pointee(variable);
    let scalar = index.numeric(ty).map_or(UINT, |numeric| numeric.scalar);
    redeclare_privately(module, variable, ty);

    let mut write = Some(write);
    module.rewrite_code(|writer, instruction| {
        // A function's variables have to come before all its other instructions.
        if writer.is_in_entry_point
            && !matches!(instruction.class.opcode, Op::Variable | Op::Line)
            && let Some(write) = write.take()
        {
            let mut math = Math { writer, index };
            let value = write(&mut math);
            let value = math.convert(Op::Bitcast, value, scalar);
            writer.store(variable, value.id);
        }
        writer.code.push(instruction);
    });
}

fn write_mask(math: &mut Math<'_, '_>, mask: BuiltIn) -> Value {
    let lane = math.lane();
    let excluded = match mask {
        BuiltIn::SubgroupEqMask => return math.only_lane(lane),
        BuiltIn::SubgroupLtMask => return math.lanes_below(lane),
        BuiltIn::SubgroupLeMask => return math.lanes_through(lane),
        BuiltIn::SubgroupGeMask => math.lanes_below(lane),
        _ => math.lanes_through(lane),
    };
    let all = math.all_lanes();
    math.without(all, excluded)
}

/// Only Vulkan has subgroups in the vertex stage, and its search of a ballot ignores the lanes that do not exist.
fn write_size(math: &mut Math<'_, '_>) -> Value {
    let word = math.uint(u32::MAX);
    let every_bit = math.splat(word, 4);
    let last = math.last_lane(every_bit);
    math.binary_with(Op::IAdd, last, 1)
}

/// Searches for the highest lane that has no more active ones below it than this invocation has.
fn write_lane(math: &mut Math<'_, '_>) -> Value {
    let active = math.active_lanes();
    let rank = math.rank();
    let mut lane = math.uint(0);
    for bit in (0..MAX_LANES.ilog2()).rev() {
        let candidate = math.binary_with(Op::IAdd, lane, 1 << bit);
        let below = math.lanes_below(candidate);
        let candidate_rank = math.count_common(active, below);
        let is_too_far = math.compare(Op::UGreaterThan, candidate_rank, rank);
        lane = math.select(is_too_far, lane, candidate);
    }
    lane
}

/// Lays a workgroup out in one row, and gives each invocation the ids that it would have had.
fn flatten_workgroup(module: &mut Module) {
    let local_size = Operand::ExecutionMode(ExecutionMode::LocalSize);
    let mut modes = module.0.execution_modes.iter_mut();
    let Some(mode) = modes.find(|mode| mode.operands.get(1) == Some(&local_size)) else {
        return;
    };
    let size = [2, 3, 4].map(|position| literal_operand(mode, position));
    let invocations = size.into_iter().fold(1, u32::saturating_mul);
    if invocations == size[0] {
        return;
    }
    mode.operands.truncate(2);
    mode.operands
        .extend([invocations, 1, 1].map(Operand::LiteralBit32));

    compute(module, BuiltIn::LocalInvocationId, |math| {
        write_local_id(math, size)
    });
    compute(module, BuiltIn::GlobalInvocationId, |math| {
        let local_id = write_local_id(math, size);
        let size = size.map(|len| math.uint(len));
        let size = math.gather(&size);
        let workgroup = math.built_in(BuiltIn::WorkgroupId, 3);
        let origin = math.binary(Op::IMul, workgroup, size);
        math.binary(Op::IAdd, origin, local_id)
    });
}

fn write_local_id(math: &mut Math<'_, '_>, [width, height, _]: [u32; 3]) -> Value {
    let position = math.built_in(BuiltIn::LocalInvocationIndex, 1);
    let x = math.binary_with(Op::UMod, position, width.into());
    let row = math.binary_with(Op::UDiv, position, width.into());
    let y = math.binary_with(Op::UMod, row, height.into());
    let z = math.binary_with(Op::UDiv, row, height.into());
    math.gather(&[x, y, z])
}
