//! Spells out the operations that have two results, none of which naga reads.

use super::inspect::{FIRST_GLSL_ARGUMENT, glsl_function};
use crate::math::{Math, Pair, Type, UINT, Value};
use rhi_shader::spirv::id_operand;
use rspirv::dr::Instruction;
use rspirv::spirv::{GlslStd450Op, Op};

/// Writes the replacement of an operation with two results, and returns its result. Returns `None` for any other
/// instruction.
pub(super) fn replace(math: &mut Math<'_, '_>, instruction: &Instruction) -> Option<u32> {
    let index = math.index;
    let split = match glsl_function(index, instruction) {
        Some(GlslStd450Op::Modf | GlslStd450Op::ModfStruct) => modf,
        Some(GlslStd450Op::Frexp | GlslStd450Op::FrexpStruct) => frexp,
        _ => return math.spell_out_carry(instruction),
    };
    let result_type = instruction.result_type?;
    let value = math.operand(instruction, FIRST_GLSL_ARGUMENT)?;

    // The older forms store their second result through a pointer argument.
    let returns_both = index.opcode(result_type) == Op::TypeStruct;
    let pointer = id_operand(instruction, FIRST_GLSL_ARGUMENT + 1);
    let second_type = if returns_both {
        index.operand(result_type, 1)
    } else {
        index.pointee(pointer)
    };
    let second_type = math.type_named(second_type)?;

    let Pair { first, second } = split(math, value);
    let second = math.resize(second, second_type.width());
    let second = math.bitcast(second, second_type);
    let writer = &mut *math.writer;
    if returns_both {
        return Some(writer.apply(Op::CompositeConstruct, result_type, [first.id, second.id]));
    }
    writer.store(pointer, second.id);
    Some(first.id)
}

/// Splits floats into their fractions and their whole parts.
fn modf(math: &mut Math<'_, '_>, value: Value) -> Pair {
    let whole = math.call(GlslStd450Op::Trunc, value.ty, &[value]);
    // The difference alone would be NaN for an infinity.
    let is_infinite = math.classify(Op::IsInf, value);
    let zero = math.constant(value.ty, 0);
    let difference = math.binary(Op::FSub, value, whole);
    Pair {
        first: math.select(is_infinite, zero, difference),
        second: whole,
    }
}

/// Splits floats into fractions, whose sizes are in `0.5..1`, and signed exponents of 32 bits.
fn frexp(math: &mut Math<'_, '_>, value: Value) -> Pair {
    if value.ty.width() == 64 {
        return frexp_of_doubles(math, value);
    }
    let float = math.resize(value, 32);
    let bits = math.bitcast(float, float.ty.of(UINT));
    let parts = split_top_word(math, bits, 0.5_f32.to_bits());
    let fraction = math.bitcast(parts.first, float.ty);
    Pair {
        first: math.resize(fraction, value.ty.width()),
        second: parts.second,
    }
}

/// Works on one component at a time, as two words, since the device may have no 64-bit integers.
fn frexp_of_doubles(math: &mut Math<'_, '_>, value: Value) -> Pair {
    let two_words = Type {
        scalar: UINT,
        len: 2,
    };
    let mut fractions = Vec::new();
    let mut exponents = Vec::new();
    for position in 0..value.ty.len {
        let double = math.component(value, position);
        let words = math.bitcast(double, two_words);
        let low = math.component(words, 0);
        let high = math.component(words, 1);
        let parts = split_top_word(math, high, (0.5_f64.to_bits() >> 32) as u32);
        let words = math.gather(&[low, parts.first]);
        fractions.push(math.bitcast(words, double.ty));
        exponents.push(parts.second);
    }
    Pair {
        first: math.gather(&fractions),
        second: math.gather(&exponents),
    }
}

/// Takes the exponent out of a float's top word, and puts in that of one half, whose top word is `one_half`. Zero has
/// the exponent 0, and so have denormals, which GLSL may take for zero.
fn split_top_word(math: &mut Math<'_, '_>, word: Value, one_half: u32) -> Pair {
    // The exponent of one half is even, and its second bit is set.
    let mantissa_width = one_half.trailing_zeros() - 1;
    let exponent_mask = (u32::MAX >> 1) >> mantissa_width << mantissa_width;

    let exponent_bits = math.binary_with(Op::BitwiseAnd, word, exponent_mask.into());
    let is_zero = math.compare_with(Op::IEqual, exponent_bits, 0);
    let sign_and_mantissa = math.binary(Op::BitwiseXor, word, exponent_bits);
    let fraction = math.binary_with(Op::BitwiseOr, sign_and_mantissa, one_half.into());

    let exponent_bits = math.bitcast(exponent_bits, word.ty.with_sign(true));
    let unbiased = math.binary_with(Op::ISub, exponent_bits, one_half.into());
    let exponent = math.binary_with(Op::ShiftRightArithmetic, unbiased, mantissa_width.into());
    Pair {
        first: math.select(is_zero, word, fraction),
        second: math.select(is_zero, exponent_bits, exponent),
    }
}
