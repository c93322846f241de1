//! Spells out the operations that have two results, none of which naga reads.

use super::emit::{bool_type, vector_type, zero};
use super::inspect::{FIRST_GLSL_ARGUMENT, glsl_function};
use rhi_shader::spirv::{Index, Writer, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{GlslStd450Op, Op};

/// An operation with two results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PairOperation {
    AddWithCarry,
    SubtractWithBorrow,
    UnsignedWideProduct,
    SignedWideProduct,
    Modf,
    Frexp,
}

impl PairOperation {
    /// Returns the operation that an instruction performs, if it has two results.
    pub fn of(index: &Index<'_>, instruction: &Instruction) -> Option<Self> {
        match instruction.class.opcode {
            Op::IAddCarry => Some(Self::AddWithCarry),
            Op::ISubBorrow => Some(Self::SubtractWithBorrow),
            Op::UMulExtended => Some(Self::UnsignedWideProduct),
            Op::SMulExtended => Some(Self::SignedWideProduct),
            _ => match glsl_function(index, instruction)? {
                GlslStd450Op::Modf | GlslStd450Op::ModfStruct => Some(Self::Modf),
                GlslStd450Op::Frexp | GlslStd450Op::FrexpStruct => Some(Self::Frexp),
                _ => None,
            },
        }
    }

    pub fn glsl_name(self) -> &'static str {
        match self {
            Self::AddWithCarry => "uaddCarry",
            Self::SubtractWithBorrow => "usubBorrow",
            Self::UnsignedWideProduct => "umulExtended",
            Self::SignedWideProduct => "imulExtended",
            Self::Modf => "modf",
            Self::Frexp => "frexp",
        }
    }
}

/// The two results of an operation, or their types, in the order that SPIR-V gives them.
#[derive(Clone, Copy)]
struct Pair {
    first: u32,
    second: u32,
}

/// Writes the replacement of an operation with two results, and returns its result. Returns `None`
/// for any other instruction, and for numbers of other than 32 bits, which only `modf` may have.
pub(super) fn replace(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    instruction: &Instruction,
) -> Option<u32> {
    let operation = PairOperation::of(index, instruction)?;
    let result_type = instruction.result_type?;
    let first_argument = match instruction.class.opcode {
        Op::ExtInst => FIRST_GLSL_ARGUMENT,
        _ => 0,
    };
    let left = id_operand(instruction, first_argument);
    let right = id_operand(instruction, first_argument + 1);

    // The older forms of `modf` and `frexp` store their second result through a pointer argument.
    let returns_both = index.opcode(result_type) == Op::TypeStruct;
    let types = if returns_both {
        Pair {
            first: index.operand(result_type, 0),
            second: index.operand(result_type, 1),
        }
    } else {
        Pair {
            first: result_type,
            second: index.pointee(right),
        }
    };
    let numeric = index.numeric(types.first)?;

    let results = if operation == PairOperation::Modf {
        let glsl_set = id_operand(instruction, 0);
        modf(writer, glsl_set, types.first, numeric.rows, left)
    } else if numeric.scalar.size() == 4 {
        let words = WordWriter::new(writer, numeric.rows).compute(operation, left, right);
        Pair {
            first: writer.apply(Op::Bitcast, types.first, [words.first]),
            second: writer.apply(Op::Bitcast, types.second, [words.second]),
        }
    } else {
        return None;
    };

    if returns_both {
        let members = [results.first, results.second];
        Some(writer.apply(Op::CompositeConstruct, result_type, members))
    } else {
        writer.store(right, results.second);
        // A replacement has to end with the instruction that gives its result.
        Some(writer.apply(Op::CopyObject, result_type, [results.first]))
    }
}

/// Splits `len` floats into their fractions and their whole parts.
fn modf(writer: &mut Writer<'_>, glsl_set: u32, ty: u32, len: u32, value: u32) -> Pair {
    let truncate = [
        Operand::IdRef(glsl_set),
        Operand::LiteralExtInstInteger(GlslStd450Op::Trunc as u32),
        Operand::IdRef(value),
    ];
    let whole = writer.add(Op::ExtInst, ty, truncate);
    let bool_type = bool_type(writer.module, len);
    let zero = zero(writer.module, ty);
    // The difference alone would be NaN for an infinity.
    let is_whole = writer.apply(Op::FOrdEqual, bool_type, [value, whole]);
    let difference = writer.apply(Op::FSub, ty, [value, whole]);
    let fraction = writer.apply(Op::Select, ty, [is_whole, zero, difference]);
    Pair {
        first: fraction,
        second: whole,
    }
}

/// The two 16-bit digits of a word.
struct Digits {
    low: u32,
    high: u32,
}

/// Writes arithmetic on `len` words, which are unsigned 32-bit integers, at a time.
struct WordWriter<'w, 'm> {
    writer: &'w mut Writer<'m>,
    /// The type of one word.
    scalar_type: u32,
    /// The type of `len` words.
    ty: u32,
    len: u32,
}

impl<'w, 'm> WordWriter<'w, 'm> {
    fn new(writer: &'w mut Writer<'m>, len: u32) -> Self {
        let scalar_type = writer.module.integer_type(false);
        let ty = vector_type(writer.module, scalar_type, len);
        Self {
            writer,
            scalar_type,
            ty,
            len,
        }
    }

    /// Computes the bits of both results. For integers these are the low word and then the carry,
    /// the borrow or the high word.
    fn compute(&mut self, operation: PairOperation, left: u32, right: u32) -> Pair {
        let left = self.cast(left);
        if operation == PairOperation::Frexp {
            return self.frexp(left);
        }
        let right = self.cast(right);
        let one = self.constant(1);
        let zero = self.constant(0);
        match operation {
            PairOperation::AddWithCarry => {
                let sum = self.apply(Op::IAdd, left, right);
                // A sum that has wrapped is less than either of its terms.
                let carry = self.select_if_less(sum, left, one, zero);
                Pair {
                    first: sum,
                    second: carry,
                }
            }
            PairOperation::SubtractWithBorrow => Pair {
                first: self.apply(Op::ISub, left, right),
                second: self.select_if_less(left, right, one, zero),
            },
            PairOperation::UnsignedWideProduct => Pair {
                first: self.apply(Op::IMul, left, right),
                second: self.unsigned_high_product(left, right),
            },
            PairOperation::SignedWideProduct => Pair {
                first: self.apply(Op::IMul, left, right),
                second: self.signed_high_product(left, right),
            },
            PairOperation::Modf | PairOperation::Frexp => unreachable!("these take floats"),
        }
    }

    /// Computes the high word of a product, by long multiplication in digits of 16 bits.
    fn unsigned_high_product(&mut self, left: u32, right: u32) -> u32 {
        let left = self.digits(left);
        let right = self.digits(right);

        let lowest = self.apply(Op::IMul, left.low, right.low);
        let lowest = self.digits(lowest);
        let first_middle = self.multiply_add(left.high, right.low, lowest.high);
        let first_middle = self.digits(first_middle);
        let second_middle = self.multiply_add(left.low, right.high, first_middle.low);
        let second_middle = self.digits(second_middle);

        let carry = self.apply(Op::IAdd, first_middle.high, second_middle.high);
        self.multiply_add(left.high, right.high, carry)
    }

    /// Computes the high word of a signed product. Read as unsigned, a negative factor is 2^32 too
    /// large, which makes the high word too large by the other factor.
    fn signed_high_product(&mut self, left: u32, right: u32) -> u32 {
        let mut high = self.unsigned_high_product(left, right);
        for (factor, other_factor) in [(left, right), (right, left)] {
            let sign_bit = self.apply_constant(Op::ShiftRightLogical, factor, 31);
            let excess = self.apply(Op::IMul, sign_bit, other_factor);
            high = self.apply(Op::ISub, high, excess);
        }
        high
    }

    /// Splits the bits of a float into a fraction, whose size is in `0.5..1`, and an exponent. Zero
    /// has the exponent 0, and so have denormals, which GLSL may take for zero.
    fn frexp(&mut self, bits: u32) -> Pair {
        const MANTISSA_WIDTH: u32 = 23;
        const EXPONENT_MASK: u32 = 0xFF;
        const SIGN_AND_MANTISSA_MASK: u32 = 0x807F_FFFF;
        const BITS_OF_ONE_HALF: u32 = 0.5_f32.to_bits();
        const EXPONENT_OF_ONE_HALF: u32 = BITS_OF_ONE_HALF >> MANTISSA_WIDTH;

        let shifted = self.apply_constant(Op::ShiftRightLogical, bits, MANTISSA_WIDTH);
        let biased_exponent = self.apply_constant(Op::BitwiseAnd, shifted, EXPONENT_MASK);
        let exponent = self.apply_constant(Op::ISub, biased_exponent, EXPONENT_OF_ONE_HALF);
        let mantissa = self.apply_constant(Op::BitwiseAnd, bits, SIGN_AND_MANTISSA_MASK);
        let fraction = self.apply_constant(Op::BitwiseOr, mantissa, BITS_OF_ONE_HALF);
        let zero = self.constant(0);
        Pair {
            first: self.select_if_less(zero, biased_exponent, fraction, bits),
            second: self.select_if_less(zero, biased_exponent, exponent, zero),
        }
    }

    fn cast(&mut self, value: u32) -> u32 {
        self.writer.apply(Op::Bitcast, self.ty, [value])
    }

    /// Declares the constant in which every word is `number`.
    fn constant(&mut self, number: u32) -> u32 {
        let scalar = self.writer.constant(self.scalar_type, number);
        if self.len == 1 {
            return scalar;
        }
        let components = vec![Operand::IdRef(scalar); self.len as usize];
        let module = &mut *self.writer.module;
        module.declare(Op::ConstantComposite, Some(self.ty), components)
    }

    fn apply(&mut self, opcode: Op, left: u32, right: u32) -> u32 {
        self.writer.apply(opcode, self.ty, [left, right])
    }

    /// Applies an operation whose right operand is a number rather than an id.
    fn apply_constant(&mut self, opcode: Op, left: u32, number: u32) -> u32 {
        let right = self.constant(number);
        self.apply(opcode, left, right)
    }

    fn multiply_add(&mut self, left: u32, right: u32, addend: u32) -> u32 {
        let product = self.apply(Op::IMul, left, right);
        self.apply(Op::IAdd, product, addend)
    }

    /// Computes `if left < right { then } else { otherwise }` for each word.
    fn select_if_less(&mut self, left: u32, right: u32, then: u32, otherwise: u32) -> u32 {
        let bool_type = bool_type(self.writer.module, self.len);
        let is_less = self.writer.apply(Op::ULessThan, bool_type, [left, right]);
        self.writer
            .apply(Op::Select, self.ty, [is_less, then, otherwise])
    }

    fn digits(&mut self, word: u32) -> Digits {
        Digits {
            low: self.apply_constant(Op::BitwiseAnd, word, 0xFFFF),
            high: self.apply_constant(Op::ShiftRightLogical, word, 16),
        }
    }
}
