//! Spells out the integer operations that also give a carry, a borrow or a high half, for integers of any width.

use super::{Math, Pair, Value};
use rspirv::dr::Instruction;
use rspirv::spirv::Op;

/// The two halves of an unsigned integer.
struct Digits {
    low: Value,
    high: Value,
}

impl Math<'_, '_> {
    /// Writes the replacement of such an operation, and returns its result. Returns `None` for any other instruction.
    pub fn spell_out_carry(&mut self, instruction: &Instruction) -> Option<u32> {
        let compute = match instruction.class.opcode {
            Op::IAddCarry => Self::add_with_carry,
            Op::ISubBorrow => Self::subtract_with_borrow,
            Op::UMulExtended => Self::unsigned_wide_product,
            Op::SMulExtended => Self::signed_wide_product,
            _ => return None,
        };
        let result_type = instruction.result_type?;
        let left = self.operand(instruction, 0)?;
        let right = self.operand(instruction, 1)?;

        // Both operands and both results have one type.
        let ty = left.ty;
        let left = self.bitcast(left, ty.with_sign(false));
        let right = self.bitcast(right, ty.with_sign(false));
        let Pair { first, second } = compute(self, left, right);
        let members = [self.bitcast(first, ty).id, self.bitcast(second, ty).id];
        let writer = &mut *self.writer;
        Some(writer.apply(Op::CompositeConstruct, result_type, members))
    }

    fn add_with_carry(&mut self, left: Value, right: Value) -> Pair {
        let sum = self.binary(Op::IAdd, left, right);
        // A sum that has wrapped is less than either of its terms.
        Pair {
            first: sum,
            second: self.one_if_less(sum, left),
        }
    }

    fn subtract_with_borrow(&mut self, left: Value, right: Value) -> Pair {
        Pair {
            first: self.binary(Op::ISub, left, right),
            second: self.one_if_less(left, right),
        }
    }

    /// Computes the high half by long multiplication, in digits of half the width.
    fn unsigned_wide_product(&mut self, left: Value, right: Value) -> Pair {
        let low_half = self.binary(Op::IMul, left, right);
        let left = self.digits(left);
        let right = self.digits(right);

        let lowest = self.binary(Op::IMul, left.low, right.low);
        let lowest = self.digits(lowest);
        let first_middle = self.multiply_add(left.high, right.low, lowest.high);
        let first_middle = self.digits(first_middle);
        let second_middle = self.multiply_add(left.low, right.high, first_middle.low);
        let second_middle = self.digits(second_middle);

        let carry = self.binary(Op::IAdd, first_middle.high, second_middle.high);
        Pair {
            first: low_half,
            second: self.multiply_add(left.high, right.high, carry),
        }
    }

    /// Read as unsigned, a negative factor is too large by 2 to the power of its width, which makes the high half too
    /// large by the other factor.
    fn signed_wide_product(&mut self, left: Value, right: Value) -> Pair {
        let mut product = self.unsigned_wide_product(left, right);
        for (factor, other_factor) in [(left, right), (right, left)] {
            let sign_bit = self.shift_right(factor, factor.ty.width() - 1);
            let excess = self.binary(Op::IMul, sign_bit, other_factor);
            product.second = self.binary(Op::ISub, product.second, excess);
        }
        product
    }

    fn one_if_less(&mut self, left: Value, right: Value) -> Value {
        let is_less = self.compare(Op::ULessThan, left, right);
        let one = self.constant(left.ty, 1);
        let zero = self.constant(left.ty, 0);
        self.select(is_less, one, zero)
    }

    fn multiply_add(&mut self, left: Value, right: Value, addend: Value) -> Value {
        let product = self.binary(Op::IMul, left, right);
        self.binary(Op::IAdd, product, addend)
    }

    fn shift_right(&mut self, value: Value, count: u32) -> Value {
        let count = self.constant(value.ty.of(super::UINT), count.into());
        self.binary(Op::ShiftRightLogical, value, count)
    }

    fn digits(&mut self, value: Value) -> Digits {
        let digit_width = value.ty.width() / 2;
        Digits {
            low: self.binary_with(Op::BitwiseAnd, value, (1 << digit_width) - 1),
            high: self.shift_right(value, digit_width),
        }
    }
}
