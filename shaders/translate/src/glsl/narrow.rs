//! Computes with 16-bit numbers in 32 bits.
//!
//! `NV_gpu_shader5` gives a driver the types, but not the functions. It keeps each such integer in 32 bits, and neither
//! wraps nor extends it. So each operand is extended here by the sign that its operation asks for, and each result by
//! that of its type.

use super::conversions::hide;
use crate::math::{Math, Type, UINT, Value};
use rhi_shader::ScalarType::{Float, Int, Uint};
use rspirv::dr::Instruction;
use rspirv::spirv::{GlslStd450Op as Glsl, Op};

/// Replaces an instruction that has an operand or a result of 16 bits, unless the driver gets it right.
pub(super) fn widen(math: &mut Math<'_, '_>, instruction: &Instruction) -> Option<u32> {
    let opcode = instruction.class.opcode;
    let ty = math.type_named(instruction.result_type?)?;
    let mut function = None;
    let mut operands = Vec::new();
    if let Some((called, arguments)) = math.glsl_call(instruction) {
        function = Some(called);
        operands = arguments;
    } else {
        for position in 0..instruction.operands.len() {
            operands.push(math.operand(instruction, position)?);
        }
    }
    let first = *operands.first()?;
    let mut types = operands.iter().map(|operand| operand.ty).chain([ty]);
    if !types.any(is_narrow) {
        return None;
    }
    if opcode == Op::Bitcast {
        return (first.ty.len == ty.len).then(|| cast(math, first, ty).id);
    }

    let is_signed = match function {
        Some(function) => !matches!(function, Glsl::UMin | Glsl::UMax | Glsl::UClamp),
        None => is_signed(opcode, ty)?,
    };
    for operand in &mut operands {
        *operand = extend(math, *operand, is_signed);
    }
    // The driver would merge the two conversions, or hand the 16 bits as they are to a shuffle.
    if first.ty.scalar == Float(16) && function.is_none() && ty.width() > 16 {
        operands[0] = hide(math, operands[0], false);
    }
    let wide = match ty.scalar {
        Int(16) | Uint(16) => ty.with_width(32).with_sign(is_signed),
        Float(16) => ty.with_width(32),
        _ => ty,
    };
    let is_resizing = matches!(opcode, Op::SConvert | Op::UConvert | Op::FConvert);
    let mut result = match function {
        Some(function) => math.call(function, wide, &operands),
        None if is_resizing && operands[0].ty.width() == wide.width() => {
            math.bitcast(operands[0], wide)
        }
        None => math.apply(opcode, wide, &operands),
    };
    // The driver has whatever gives the 32 bits write the 16 itself, which only arithmetic on floats can do.
    if ty.scalar == Float(16) && function.is_none() && first.ty.width() > 16 {
        result = math.call(Glsl::FMax, wide, &[result, result]);
    }
    Some(narrow(math, result, ty).id)
}

fn is_narrow(ty: Type) -> bool {
    matches!(ty.scalar, Int(16) | Uint(16) | Float(16))
}

/// Says whether an operation takes its integers as signed. It is `None` for one that can stay as it is.
fn is_signed(opcode: Op, result: Type) -> Option<bool> {
    use Op::*;
    match opcode {
        Select if result.scalar == Float(16) => None,
        SConvert | ConvertSToF | ConvertFToS | SNegate | SDiv | SRem | SMod => Some(true),
        ShiftRightArithmetic | SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual => {
            Some(true)
        }
        UConvert | ConvertUToF | ConvertFToU | UDiv | UMod => Some(false),
        ShiftRightLogical | ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual => {
            Some(false)
        }
        // The sign makes no difference to these.
        IAdd | ISub | IMul | Not | BitwiseAnd | BitwiseOr | BitwiseXor | ShiftLeftLogical => {
            Some(false)
        }
        IEqual | INotEqual | Select | FConvert | Dot => Some(false),
        _ => None,
    }
}

/// Takes the low half of each word, with or without its sign.
fn low_half(math: &mut Math<'_, '_>, word: Value, is_signed: bool) -> Value {
    let word = math.bitcast(word, word.ty.with_sign(is_signed));
    if !is_signed {
        return math.binary_with(Op::BitwiseAnd, word, u16::MAX.into());
    }
    let [offset, count] = [0, 16].map(|bits| math.constant(word.ty.component(), bits));
    math.apply(Op::BitFieldSExtract, word.ty, &[word, offset, count])
}

fn extend(math: &mut Math<'_, '_>, value: Value, is_signed: bool) -> Value {
    if !is_narrow(value.ty) {
        return value;
    }
    let wide = math.resize(value, 32);
    match wide.ty.scalar {
        Float(_) => wide,
        _ => low_half(math, wide, is_signed),
    }
}

fn narrow(math: &mut Math<'_, '_>, mut wide: Value, ty: Type) -> Value {
    if let Int(16) | Uint(16) = ty.scalar {
        wide = low_half(math, wide, ty.scalar == Int(16));
    }
    if is_narrow(ty) {
        return math.resize(wide, 16);
    }
    wide
}

/// Reads 16-bit numbers as others. A float goes by way of a pair, which is all that the driver can cast.
fn cast(math: &mut Math<'_, '_>, value: Value, ty: Type) -> Value {
    if value.ty.scalar != Float(16) && ty.scalar != Float(16) {
        let word = extend(math, value, false);
        return narrow(math, word, ty);
    }
    let word_type = ty.component().of(UINT);
    let pair_type = Type {
        scalar: Float(16),
        len: 2,
    };
    let mut components = Vec::new();
    for position in 0..ty.len {
        let component = math.component(value, position);
        if ty.scalar == Float(16) {
            let word = extend(math, component, false);
            let pair = math.bitcast(word, pair_type);
            components.push(math.component(pair, 0));
        } else {
            let pair = math.gather(&[component, component]);
            let word = math.bitcast(pair, word_type);
            components.push(narrow(math, word, ty.component()));
        }
    }
    math.gather(&components)
}
