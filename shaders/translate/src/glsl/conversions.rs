//! Keeps NVIDIA's compiler from merging a conversion with its neighbours.
//!
//! It takes the signed and the unsigned conversion of one value for the same. It also folds a negation, a boolean or
//! another conversion into one of 64 bits, and then fails or gives nonsense. So the operand is *hidden* behind a
//! maximum that changes nothing, which the driver's next stage removes.

use crate::math::{Math, UINT, Value, replace_each};
use rhi_shader::ScalarType::{Float, Int, Uint};
use rhi_shader::spirv::{Module, Walk};
use rspirv::dr::Instruction;
use rspirv::spirv::{GlslStd450Op as Glsl, Op};

pub(super) fn keep_apart(module: &mut Module) {
    let is_signed = |instruction: &Instruction| instruction.class.opcode == Op::ConvertSToF;
    let has_signed = module.0.walk().any(is_signed);
    replace_each(module, |math, instruction| {
        let result = match instruction.class.opcode {
            Op::Select => convert_boolean(math, instruction),
            Op::ConvertFToS => truncate_as_double(math, instruction),
            _ => convert_integer(math, instruction, has_signed),
        };
        Some(result?.id)
    });
}

/// Hides a value of 32 or 64 bits. A float counts as its bits.
pub(super) fn hide(math: &mut Math<'_, '_>, value: Value, is_signed: bool) -> Value {
    let integer = math.bitcast(value, value.ty.with_sign(is_signed));
    let (function, least) = match is_signed {
        true => (Glsl::SMax, 1 << (integer.ty.width() - 1)),
        false => (Glsl::UMax, 0),
    };
    let least = math.constant(integer.ty, least);
    let hidden = math.call(function, integer.ty, &[integer, least]);
    math.bitcast(hidden, value.ty)
}

/// `has_signed` says whether the module converts any signed integer to a float.
fn convert_integer(
    math: &mut Math<'_, '_>,
    conversion: &Instruction,
    has_signed: bool,
) -> Option<Value> {
    let opcode = conversion.class.opcode;
    let ty = math.type_named(conversion.result_type?)?;
    let operand = math.operand(conversion, 0)?;
    let is_needed = match opcode {
        Op::ConvertUToF => has_signed || ty.width() == 64,
        Op::ConvertSToF | Op::SConvert | Op::UConvert => ty.width() == 64,
        _ => false,
    };
    if !is_needed || operand.ty.width() < 32 {
        return None;
    }
    let is_signed = matches!(opcode, Op::ConvertSToF | Op::SConvert);
    let hidden = hide(math, operand, is_signed);
    Some(math.apply(opcode, ty, &[hidden]))
}

/// The driver would cut a float down to an integer of 32 bits, and extend that.
fn truncate_as_double(math: &mut Math<'_, '_>, conversion: &Instruction) -> Option<Value> {
    let ty = math.type_named(conversion.result_type?)?;
    let operand = math.operand(conversion, 0)?;
    if ty.width() != 64 || operand.ty.width() != 32 {
        return None;
    }
    let double = math.resize(operand, 64);
    let hidden = hide(math, double, false);
    Some(math.apply(Op::ConvertFToS, ty, &[hidden]))
}

/// SPIRV-Cross writes a choice between 1 and 0 as a conversion of the condition.
fn convert_boolean(math: &mut Math<'_, '_>, select: &Instruction) -> Option<Value> {
    let ty = math.type_named(select.result_type?)?;
    let (opcode, one) = match ty.scalar {
        Float(64) => (Op::ConvertUToF, 1f64.to_bits()),
        Int(64) => (Op::SConvert, 1),
        Uint(64) => (Op::UConvert, 1),
        _ => return None,
    };
    let condition = math.operand(select, 0)?;
    let is_all = |position, bits| {
        let value = math.operand(select, position);
        value.is_some_and(|value| is_filled_with(math, value, bits))
    };
    if condition.ty.len != ty.len || !is_all(1, one) || !is_all(2, 0) {
        return None;
    }
    let [one, zero] = [1, 0].map(|bits| math.constant(ty.of(UINT), bits));
    let word = math.select(condition, one, zero);
    let hidden = hide(math, word, false);
    Some(math.apply(opcode, ty, &[hidden]))
}

/// Whether a value is a constant with these bits in each component.
fn is_filled_with(math: &Math<'_, '_>, value: Value, bits: u64) -> bool {
    let index = math.index;
    let has_bits = |id| index.opcode(id) == Op::Constant && index.bits(id) == Some(bits);
    match index.opcode(value.id) {
        Op::ConstantNull => bits == 0,
        Op::ConstantComposite => {
            (0..value.ty.len as usize).all(|position| has_bits(index.operand(value.id, position)))
        }
        _ => has_bits(value.id),
    }
}
