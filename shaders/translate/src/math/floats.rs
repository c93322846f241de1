//! Tests and rounds floats by their bits.
//!
//! A compiler with fast math, as Metal's is, takes it that no float is NaN or infinite, and folds away the tests for
//! those. It has no such licence with integers.

use super::{Math, UINT, Value};
use rhi_shader::ScalarType;
use rspirv::spirv::Op;

const SIGN_BIT: u64 = 1 << 31;
const INFINITY: u64 = f32::INFINITY.to_bits() as u64;

/// Returns the ordered comparison that differs from an unordered one only for NaN.
fn ordered_twin(opcode: Op) -> Option<Op> {
    match opcode {
        Op::FUnordEqual => Some(Op::FOrdEqual),
        Op::FUnordNotEqual => Some(Op::FOrdNotEqual),
        Op::FUnordLessThan => Some(Op::FOrdLessThan),
        Op::FUnordLessThanEqual => Some(Op::FOrdLessThanEqual),
        Op::FUnordGreaterThan => Some(Op::FOrdGreaterThan),
        Op::FUnordGreaterThanEqual => Some(Op::FOrdGreaterThanEqual),
        _ => None,
    }
}

impl Math<'_, '_> {
    /// Computes `OpIsNan` or `OpIsInf`.
    pub fn classify(&mut self, opcode: Op, value: Value) -> Value {
        // No target with doubles has fast math.
        if value.ty.width() == 64 {
            return self.apply(opcode, value.ty.of(ScalarType::Bool), &[value]);
        }
        let float = self.resize(value, 32);
        let bits = self.bitcast(float, float.ty.of(UINT));
        let magnitude = self.binary_with(Op::BitwiseAnd, bits, SIGN_BIT - 1);
        let comparison = match opcode {
            Op::IsNan => Op::UGreaterThan,
            _ => Op::IEqual,
        };
        self.compare_with(comparison, magnitude, INFINITY)
    }

    /// Computes an unordered comparison, or an ordered test of equality, so that the result for NaN does not depend on
    /// the target. Returns `None` for any other opcode.
    pub fn compare_minding_nan(&mut self, opcode: Op, left: Value, right: Value) -> Option<Value> {
        let twin = ordered_twin(opcode);
        if twin.is_none() && !matches!(opcode, Op::FOrdEqual | Op::FOrdNotEqual) {
            return None;
        }
        let holds = self.compare(twin.unwrap_or(opcode), left, right);
        let left_is_nan = self.classify(Op::IsNan, left);
        let right_is_nan = self.classify(Op::IsNan, right);
        let has_nan = self.binary(Op::LogicalOr, left_is_nan, right_is_nan);
        if twin.is_some() {
            return Some(self.binary(Op::LogicalOr, holds, has_nan));
        }
        let is_ordered = self.apply(Op::LogicalNot, has_nan.ty, &[has_nan]);
        Some(self.binary(Op::LogicalAnd, holds, is_ordered))
    }

    /// Computes `OpQuantizeToF16`, which rounds to a 16-bit float's precision. What is too large for one becomes
    /// infinite, and what is too small for a normal one becomes zero.
    pub fn quantize_to_half(&mut self, value: Value) -> Value {
        const DROPPED_WIDTH: u64 = 13;
        const DROPPED_BITS: u64 = (1 << DROPPED_WIDTH) - 1;
        const LARGEST: u64 = 65504_f32.to_bits() as u64;
        const SMALLEST: u64 = (1.0_f32 / 16384.0).to_bits() as u64;

        let bits = self.bitcast(value, value.ty.of(UINT));
        let sign = self.binary_with(Op::BitwiseAnd, bits, SIGN_BIT);
        let magnitude = self.binary(Op::BitwiseXor, bits, sign);

        // Adding just under half a step, and the lowest bit that stays, sends ties to even.
        let kept = self.binary_with(Op::ShiftRightLogical, magnitude, DROPPED_WIDTH);
        let is_odd = self.binary_with(Op::BitwiseAnd, kept, 1);
        let bias = self.binary_with(Op::IAdd, is_odd, DROPPED_BITS / 2);
        let biased = self.binary(Op::IAdd, magnitude, bias);
        let rounded = self.binary_with(Op::BitwiseAnd, biased, u64::from(u32::MAX) - DROPPED_BITS);

        let is_too_large = self.compare_with(Op::UGreaterThan, rounded, LARGEST);
        let is_too_small = self.compare_with(Op::ULessThan, rounded, SMALLEST);
        let is_nan = self.compare_with(Op::UGreaterThan, magnitude, INFINITY);
        let infinity = self.constant(bits.ty, INFINITY);
        let zero = self.constant(bits.ty, 0);
        let mut result = self.select(is_too_large, infinity, rounded);
        result = self.select(is_too_small, zero, result);
        result = self.select(is_nan, magnitude, result);
        result = self.binary(Op::BitwiseOr, result, sign);
        self.bitcast(result, value.ty)
    }
}
