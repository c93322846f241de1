//! Rewrites subgroup operations into those that a target has.
//!
//! Only Vulkan takes every type of operand, so booleans and narrow numbers travel as 32 bits, and 64-bit integers in
//! halves. naga also lacks elections, clusters, most scans and most functions of ballots. Those are built from
//! ballots, shuffles and sums, which wgpu always offers together. A lane is an invocation's place in its subgroup.

pub(crate) mod builder;
pub(crate) mod masks;
mod operands;
mod scans;

use builder::{Builder, UINT, Value};
use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Module, id_operand};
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
    if !module.0.all_inst_iter().any(is_operation) {
        return;
    }
    let original = module.clone();
    let index = Index::new(&original);
    module.rewrite_code(|writer, mut instruction| {
        if is_operation(&instruction)
            && let Some(result) = replace(&mut Builder { writer }, &index, &instruction, consumer)
        {
            instruction = Instruction::new(
                Op::CopyObject,
                instruction.result_type,
                instruction.result_id,
                vec![Operand::IdRef(result.id)],
            );
        }
        writer.code.push(instruction);
    });
}

/// Writes the replacement of an operation, or returns `None` if it can stay.
fn replace(
    builder: &mut Builder<'_, '_>,
    index: &Index<'_>,
    instruction: &Instruction,
    consumer: Consumer,
) -> Option<Value> {
    let opcode = instruction.class.opcode;
    // Operand 0 is the scope.
    let value = |position| Value::of(index, id_operand(instruction, position));
    let constant = |position| index.bits(id_operand(instruction, position));
    match opcode {
        Op::GroupNonUniformAllEqual => {
            let value = value(1)?;
            let is_native = consumer == Consumer::OpenGl
                && (value.scalar == ScalarType::Bool || value.scalar.size() == 4);
            (!is_native).then(|| builder.equals_first_lane_everywhere(value))
        }
        Op::GroupNonUniformBroadcastFirst => Some(builder.gather(opcode, value(1)?, None)),
        Op::GroupNonUniformBroadcast
        | Op::GroupNonUniformShuffle
        | Op::GroupNonUniformShuffleXor
        | Op::GroupNonUniformShuffleUp
        | Op::GroupNonUniformShuffleDown
        | Op::GroupNonUniformQuadBroadcast
        | Op::GroupNonUniformQuadSwap => {
            let source = match constant(2) {
                Some(bits) => builder.uint(bits as u32),
                None => as_lane(builder, value(2)?),
            };
            // Only SPIR-V can broadcast from a lane that is no constant.
            Some(match (opcode, constant(2)) {
                (Op::GroupNonUniformBroadcast, None) => builder.shuffle(value(1)?, source),
                (Op::GroupNonUniformQuadBroadcast, None) => {
                    builder.broadcast_in_quad(value(1)?, source)
                }
                _ => builder.gather(opcode, value(1)?, Some(source)),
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
                Some(collective.write(builder, consumer, value(2)?))
            }
            _ if consumer == Consumer::Naga => replace_use_of_ballot(builder, index, instruction),
            _ => None,
        },
    }
}

/// Converts an integer of any type to the type that numbers lanes.
fn as_lane(builder: &mut Builder<'_, '_>, value: Value) -> Value {
    let opcode = match value.scalar {
        ScalarType::Int(32) => Op::Bitcast,
        _ => Op::UConvert,
    };
    builder.convert(opcode, value, UINT)
}

/// Replaces an election or a function of a ballot. The bits of a ballot beyond the subgroup's size do not count.
fn replace_use_of_ballot(
    builder: &mut Builder<'_, '_>,
    index: &Index<'_>,
    instruction: &Instruction,
) -> Option<Value> {
    let value = |position| Value::of(index, id_operand(instruction, position));
    let opcode = instruction.class.opcode;
    match opcode {
        Op::GroupNonUniformElect => {
            let rank = builder.rank();
            let zero = builder.uint(0);
            Some(builder.compare(Op::IEqual, rank, zero))
        }
        Op::GroupNonUniformInverseBallot => {
            let lane = builder.lane();
            Some(builder.has_lane(value(1)?, lane))
        }
        Op::GroupNonUniformBallotBitExtract => {
            let lane = as_lane(builder, value(2)?);
            Some(builder.has_lane(value(1)?, lane))
        }
        Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
            let all = builder.all_lanes();
            let ballot = builder.binary(Op::BitwiseAnd, value(1)?, all);
            Some(builder.in_subgroup(opcode, UINT, 1, [Operand::IdRef(ballot.id)]))
        }
        Op::GroupNonUniformBallotBitCount => {
            let counted = match instruction.operands[1] {
                Operand::GroupOperation(GroupOperation::InclusiveScan) => {
                    let lane = builder.lane();
                    builder.lanes_through(lane)
                }
                Operand::GroupOperation(GroupOperation::ExclusiveScan) => {
                    let lane = builder.lane();
                    builder.lanes_below(lane)
                }
                _ => builder.all_lanes(),
            };
            Some(builder.count_common(value(2)?, counted))
        }
        _ => None,
    }
}
