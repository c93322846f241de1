//! Computes the subgroup built-ins that naga lacks, or refuses in some stage or shape of workgroup.

use super::copies::make_private;
use crate::subgroups::builder::{Builder, UINT, Value};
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
        compute(module, mask, |builder| write_mask(builder, mask));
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
fn compute(
    module: &mut Module,
    built_in: BuiltIn,
    write: impl FnOnce(&mut Builder<'_, '_>) -> Value,
) {
    let Some(variable) = module.find_built_in(built_in) else {
        return;
    };
    let index = Index::new(module);
    let ty = index.pointee(variable);
    let scalar = index.numeric(ty).map_or(UINT, |numeric| numeric.scalar);
    make_private(module, variable, ty);

    let mut write = Some(write);
    module.rewrite_code(|writer, instruction| {
        // A function's variables have to come before all its other instructions.
        if writer.is_in_entry_point
            && !matches!(instruction.class.opcode, Op::Variable | Op::Line)
            && let Some(write) = write.take()
        {
            let mut builder = Builder { writer };
            let value = write(&mut builder);
            let value = builder.convert(Op::Bitcast, value, scalar);
            writer.store(variable, value.id);
        }
        writer.code.push(instruction);
    });
}

fn write_mask(builder: &mut Builder<'_, '_>, mask: BuiltIn) -> Value {
    let lane = builder.lane();
    let excluded = match mask {
        BuiltIn::SubgroupEqMask => return builder.only_lane(lane),
        BuiltIn::SubgroupLtMask => return builder.lanes_below(lane),
        BuiltIn::SubgroupLeMask => return builder.lanes_through(lane),
        BuiltIn::SubgroupGeMask => builder.lanes_below(lane),
        _ => builder.lanes_through(lane),
    };
    let all = builder.all_lanes();
    builder.without(all, excluded)
}

/// Only Vulkan has subgroups in the vertex stage, and its search of a ballot ignores the lanes that do not exist.
fn write_size(builder: &mut Builder<'_, '_>) -> Value {
    let word = builder.uint(u32::MAX);
    let every_bit = builder.splat(word, 4);
    let last = builder.last_lane(every_bit);
    builder.with_constant(Op::IAdd, last, 1)
}

/// Searches for the highest lane that has no more active ones below it than this invocation has.
fn write_lane(builder: &mut Builder<'_, '_>) -> Value {
    let active = builder.active_lanes();
    let rank = builder.rank();
    let mut lane = builder.uint(0);
    for bit in (0..MAX_LANES.ilog2()).rev() {
        let candidate = builder.with_constant(Op::IAdd, lane, 1 << bit);
        let below = builder.lanes_below(candidate);
        let candidate_rank = builder.count_common(active, below);
        let is_too_far = builder.compare(Op::UGreaterThan, candidate_rank, rank);
        lane = builder.select(is_too_far, lane, candidate);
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

    compute(module, BuiltIn::LocalInvocationId, |builder| {
        write_local_id(builder, size)
    });
    compute(module, BuiltIn::GlobalInvocationId, |builder| {
        let local_id = write_local_id(builder, size);
        let size = size.map(|len| builder.uint(len));
        let size = builder.vector(&size);
        let workgroup = builder.built_in(BuiltIn::WorkgroupId, 3);
        let origin = builder.binary(Op::IMul, workgroup, size);
        builder.binary(Op::IAdd, origin, local_id)
    });
}

fn write_local_id(builder: &mut Builder<'_, '_>, [width, height, _]: [u32; 3]) -> Value {
    let position = builder.built_in(BuiltIn::LocalInvocationIndex, 1);
    let x = builder.with_constant(Op::UMod, position, width.into());
    let row = builder.with_constant(Op::UDiv, position, width.into());
    let y = builder.with_constant(Op::UMod, row, height.into());
    let z = builder.with_constant(Op::UDiv, row, height.into());
    builder.vector(&[x, y, z])
}
