//! Rewrites subgroup operations into those that a target has.
//!
//! Only Vulkan takes every type of operand, so booleans and narrow numbers travel as 32 bits, and 64-bit integers in
//! halves. naga also lacks elections, clusters, most scans and most functions of ballots. Those are built from
//! ballots, shuffles and sums, which wgpu always offers together. A lane is an invocation's place in its subgroup.

pub(crate) mod masks;
mod operands;
mod scans;

use crate::math::{Math, Type, UINT, Value, replace_each};
use rhi_shader::ScalarType;
use rhi_shader::spirv::{Module, Walk, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{GroupOperation, Op};
use scans::Collective;

/// What reads the rewritten module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consumer {
    /// A driver with `GL_KHR_shader_subgroup`.
    OpenGl,
    /// naga, for any API.
    Naga,
}

/// Says whether an instruction is a subgroup operation.
pub fn is_operation(instruction: &Instruction) -> bool {
    instruction.class.opname.starts_with("GroupNonUniform")
}

/// Replaces the subgroup operations that `consumer` lacks, or lacks for their type of operand.
pub fn rewrite(module: &mut Module, consumer: Consumer) {
    if !module.0.walk().any(is_operation) {
        return;
    }
    replace_each(module, |math, instruction| {
        if !is_operation(instruction) {
            return None;
        }
        replace(math, instruction, consumer).map(|result| result.id)
    });
}

/// Writes the replacement of an operation, or returns `None` if it can stay.
fn replace(
    math: &mut Math<'_, '_>,
    instruction: &Instruction,
    consumer: Consumer,
) -> Option<Value> {
    let opcode = instruction.class.opcode;
    // Operand 0 is the scope.
    let values = Vec::from_iter(
        instruction
            .operands
            .iter()
            .map(|operand| math.value(operand.id_ref_any()?)),
    );
    let value = |position: usize| *values.get(position)?;
    let index = math.index;
    let constant = |position| index.bits(id_operand(instruction, position));
    match opcode {
        Op::GroupNonUniformAllEqual => {
            let value = value(1)?;
            let is_native = consumer == Consumer::OpenGl
                && (value.ty.scalar == ScalarType::Bool || value.ty.scalar.size() == 4);
            (!is_native).then(|| math.equals_first_lane_everywhere(value))
        }
        Op::GroupNonUniformBroadcastFirst => Some(math.exchange(opcode, value(1)?, None)),
        Op::GroupNonUniformBroadcast
        | Op::GroupNonUniformShuffle
        | Op::GroupNonUniformShuffleXor
        | Op::GroupNonUniformShuffleUp
        | Op::GroupNonUniformShuffleDown
        | Op::GroupNonUniformQuadBroadcast
        | Op::GroupNonUniformQuadSwap => {
            let source = match constant(2) {
                Some(bits) => math.uint(bits as u32),
                None => as_lane(math, value(2)?),
            };
            // Only SPIR-V can broadcast from a lane that is no constant.
            Some(match (opcode, constant(2)) {
                (Op::GroupNonUniformBroadcast, None) => math.shuffle(value(1)?, source),
                (Op::GroupNonUniformQuadBroadcast, None) => {
                    math.broadcast_in_quad(value(1)?, source)
                }
                _ => math.exchange(opcode, value(1)?, Some(source)),
            })
        }
        _ => match instruction.operands.get(1) {
            Some(&Operand::GroupOperation(operation))
                if opcode != Op::GroupNonUniformBallotBitCount =>
            {
                let cluster_size = match operation {
                    GroupOperation::ClusteredReduce => {
                        Some(constant(3)?.clamp(1, masks::MAX_LANES.into()) as u32)
                    }
                    _ => None,
                };
                let collective = Collective::new(opcode, operation, cluster_size);
                Some(collective.write(math, consumer, value(2)?))
            }
            _ if consumer == Consumer::Naga => replace_use_of_ballot(math, instruction, value),
            _ => None,
        },
    }
}

/// Converts an integer of any type to the type that numbers lanes.
fn as_lane(math: &mut Math<'_, '_>, value: Value) -> Value {
    let opcode = match value.ty.scalar {
        ScalarType::Int(32) => Op::Bitcast,
        _ => Op::UConvert,
    };
    math.convert(opcode, value, UINT)
}

/// Replaces an election or a function of a ballot. The bits of a ballot beyond the subgroup's size do not count.
fn replace_use_of_ballot(
    math: &mut Math<'_, '_>,
    instruction: &Instruction,
    value: impl Fn(usize) -> Option<Value>,
) -> Option<Value> {
    let opcode = instruction.class.opcode;
    match opcode {
        Op::GroupNonUniformElect => {
            let rank = math.rank();
            let zero = math.uint(0);
            Some(math.compare(Op::IEqual, rank, zero))
        }
        Op::GroupNonUniformInverseBallot => {
            let lane = math.lane();
            Some(math.has_lane(value(1)?, lane))
        }
        Op::GroupNonUniformBallotBitExtract => {
            let lane = as_lane(math, value(2)?);
            Some(math.has_lane(value(1)?, lane))
        }
        Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
            let all = math.all_lanes();
            let ballot = math.binary(Op::BitwiseAnd, value(1)?, all);
            Some(math.in_subgroup(opcode, Type::new(UINT, 1), [Operand::IdRef(ballot.id)]))
        }
        Op::GroupNonUniformBallotBitCount => {
            let counted = match instruction.operands[1] {
                Operand::GroupOperation(GroupOperation::InclusiveScan) => {
                    let lane = math.lane();
                    math.lanes_through(lane)
                }
                Operand::GroupOperation(GroupOperation::ExclusiveScan) => {
                    let lane = math.lane();
                    math.lanes_below(lane)
                }
                _ => math.all_lanes(),
            };
            Some(math.count_common(value(2)?, counted))
        }
        _ => None,
    }
}
