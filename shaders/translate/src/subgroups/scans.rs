//! Writes reductions and scans, from shuffles where the target has no instruction for them.

use super::Consumer;
use super::masks::MAX_LANES;
use crate::math::{Math, Value};
use rhi_shader::ScalarType::{self, Float, Int, Uint};
use rspirv::dr::Operand;
use rspirv::spirv::{GroupOperation, Op};

/// An operation that combines the values of several lanes.
#[derive(Clone, Copy)]
pub(super) struct Collective {
    /// Its instruction, of which the logical ones have become bitwise.
    opcode: Op,
    operation: GroupOperation,
    /// The number of lanes in a cluster, if it is clustered.
    cluster_size: Option<u32>,
}

impl Collective {
    pub fn new(opcode: Op, operation: GroupOperation, cluster_size: Option<u32>) -> Self {
        let opcode = match opcode {
            Op::GroupNonUniformLogicalAnd => Op::GroupNonUniformBitwiseAnd,
            Op::GroupNonUniformLogicalOr => Op::GroupNonUniformBitwiseOr,
            Op::GroupNonUniformLogicalXor => Op::GroupNonUniformBitwiseXor,
            other => other,
        };
        Self {
            opcode,
            operation,
            cluster_size,
        }
    }

    fn is_signed(self) -> bool {
        matches!(
            self.opcode,
            Op::GroupNonUniformSMin | Op::GroupNonUniformSMax
        )
    }

    /// Both GLSL and naga take the sign of a minimum or a maximum from its operand, and not from the instruction.
    fn operand_type(self, scalar: ScalarType) -> ScalarType {
        match (self.opcode, scalar) {
            (_, Uint(width)) if self.is_signed() => Int(width),
            (Op::GroupNonUniformUMin | Op::GroupNonUniformUMax, Int(width)) => Uint(width),
            _ => scalar,
        }
    }

    fn is_native(self, consumer: Consumer, scalar: ScalarType) -> bool {
        let is_sum_or_product = matches!(
            self.opcode,
            Op::GroupNonUniformIAdd
                | Op::GroupNonUniformFAdd
                | Op::GroupNonUniformIMul
                | Op::GroupNonUniformFMul
        );
        match self.operation {
            _ if matches!(scalar, Int(64) | Uint(64)) => false,
            _ if consumer == Consumer::OpenGl => true,
            GroupOperation::Reduce => true,
            GroupOperation::ClusteredReduce => false,
            _ => is_sum_or_product,
        }
    }

    /// The bits of the value that an exclusive scan gives its first lane. `scalar` has 32 or 64 bits.
    fn identity(self, scalar: ScalarType) -> u64 {
        let all_ones = u64::MAX >> (64 - 8 * scalar.size());
        let float = |number: f32| match scalar {
            Float(64) => f64::from(number).to_bits(),
            _ => number.to_bits().into(),
        };
        match self.opcode {
            Op::GroupNonUniformIMul => 1,
            Op::GroupNonUniformFMul => float(1.0),
            Op::GroupNonUniformFMin => float(f32::INFINITY),
            Op::GroupNonUniformFMax => float(f32::NEG_INFINITY),
            Op::GroupNonUniformSMin => all_ones >> 1,
            Op::GroupNonUniformSMax => (all_ones >> 1) + 1,
            Op::GroupNonUniformUMin | Op::GroupNonUniformBitwiseAnd => all_ones,
            _ => 0,
        }
    }

    /// Writes the operation on a value of any type.
    pub fn write(self, math: &mut Math<'_, '_>, consumer: Consumer, value: Value) -> Value {
        let scalar = self.operand_type(value.ty.scalar);
        let operand = math.convert(Op::Bitcast, value, scalar);
        let mut operand = math.widen(operand);

        // In the high bits, a narrow number shares the identity of a signed minimum or maximum with a wide one.
        let spare_bits = match scalar {
            Int(width @ ..32) if self.is_signed() => Some(32 - width),
            _ => None,
        };
        if let Some(bits) = spare_bits {
            operand = math.shift(Op::ShiftLeftLogical, operand, bits);
        }
        let mut result = if self.is_native(consumer, scalar) {
            self.write_instruction(math, operand)
        } else {
            self.write_shuffles(math, operand)
        };
        if let Some(bits) = spare_bits {
            result = math.shift(Op::ShiftRightArithmetic, result, bits);
        }
        let result = math.narrow(result, scalar);
        math.convert(Op::Bitcast, result, value.ty.scalar)
    }

    fn write_instruction(self, math: &mut Math<'_, '_>, value: Value) -> Value {
        let mut operands = vec![self.operation.into(), Operand::IdRef(value.id)];
        if let Some(size) = self.cluster_size {
            operands.push(Operand::IdRef(math.uint(size).id));
        }
        math.in_subgroup(self.opcode, value.ty, operands)
    }

    /// Scans by pointer jumping, which reads only active lanes and needs no branch. Each lane starts out pointing at
    /// the active one before it. At each step it takes in the total of that lane, and then points where that one did.
    fn write_shuffles(self, math: &mut Math<'_, '_>, value: Value) -> Value {
        let lane = math.lane();
        let members = self.members(math, lane);
        let below = math.lanes_below(lane);
        let earlier_count = math.count_common(members, below);
        let has_earlier = math.compare_with(Op::INotEqual, earlier_count, 0);
        let earlier = math.binary(Op::BitwiseAnd, members, below);
        let previous = math.last_lane(earlier);
        let previous = math.select(has_earlier, previous, lane);

        let mut total = value;
        let mut source = previous;
        let lanes = self.cluster_size.unwrap_or(MAX_LANES);
        for step in 0..lanes.ilog2() {
            if step > 0 {
                source = math.shuffle(source, source);
            }
            let distance = math.uint(1 << step);
            let has_source = math.compare(Op::UGreaterThanEqual, earlier_count, distance);
            let other = math.shuffle(total, source);
            let combined = self.combine(math, other, total);
            total = math.select(has_source, combined, total);
        }

        match self.operation {
            GroupOperation::InclusiveScan => total,
            GroupOperation::ExclusiveScan => {
                let before = math.shuffle(total, previous);
                let identity = math.constant(value.ty, self.identity(value.ty.scalar));
                math.select(has_earlier, before, identity)
            }
            _ => {
                let last = math.last_lane(members);
                math.shuffle(total, last)
            }
        }
    }

    /// The mask of the lanes that take part together with `lane`.
    fn members(self, math: &mut Math<'_, '_>, lane: Value) -> Value {
        let active = math.active_lanes();
        let Some(size) = self.cluster_size else {
            return active;
        };
        let start = math.binary_with(Op::BitwiseAnd, lane, (!(size - 1)).into());
        let end = math.binary_with(Op::IAdd, start, size.into());
        let before_start = math.lanes_below(start);
        let before_end = math.lanes_below(end);
        let cluster = math.without(before_end, before_start);
        math.binary(Op::BitwiseAnd, active, cluster)
    }

    fn combine(self, math: &mut Math<'_, '_>, left: Value, right: Value) -> Value {
        let mut arithmetic = |opcode| math.binary(opcode, left, right);
        let comparison = match self.opcode {
            Op::GroupNonUniformIAdd => return arithmetic(Op::IAdd),
            Op::GroupNonUniformFAdd => return arithmetic(Op::FAdd),
            Op::GroupNonUniformIMul => return arithmetic(Op::IMul),
            Op::GroupNonUniformFMul => return arithmetic(Op::FMul),
            Op::GroupNonUniformBitwiseAnd => return arithmetic(Op::BitwiseAnd),
            Op::GroupNonUniformBitwiseOr => return arithmetic(Op::BitwiseOr),
            Op::GroupNonUniformBitwiseXor => return arithmetic(Op::BitwiseXor),
            Op::GroupNonUniformSMin => Op::SLessThan,
            Op::GroupNonUniformUMin => Op::ULessThan,
            Op::GroupNonUniformFMin => Op::FOrdLessThan,
            Op::GroupNonUniformSMax => Op::SGreaterThan,
            Op::GroupNonUniformUMax => Op::UGreaterThan,
            _ => Op::FOrdGreaterThan,
        };
        let prefers_left = math.compare(comparison, left, right);
        let preferred = math.select(prefers_left, left, right);
        if !matches!(left.ty.scalar, Float(_)) {
            return preferred;
        }
        // Any number wins against NaN.
        let right_is_number = math.compare(Op::FOrdEqual, right, right);
        math.select(right_is_number, preferred, left)
    }
}
