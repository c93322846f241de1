//! Replaces the operations on floats that naga lacks, or whose edge cases it leaves to the target.

use crate::math::{Math, Type, Value};
use rhi_shader::Target;
use rspirv::dr::Instruction;
use rspirv::spirv::{GlslStd450Op as Glsl, Op};

/// Writes the replacement of an instruction and returns its result, or returns `None` if the instruction can stay.
pub(super) fn replace(
    math: &mut Math<'_, '_>,
    instruction: &Instruction,
    target: Target,
) -> Option<u32> {
    let ty = math.type_named(instruction.result_type?)?;
    let opcode = instruction.class.opcode;
    let result = match opcode {
        Op::ExtInst => {
            let (function, arguments) = math.glsl_call(instruction)?;
            replace_call(math, function, ty, &arguments, target)?
        }
        Op::IsNan | Op::IsInf => math.classify(opcode, math.operand(instruction, 0)?),
        Op::QuantizeToF16 => math.quantize_to_half(math.operand(instruction, 0)?),
        // naga reads ordered and unordered comparisons alike, and each target has its own idea of `!=`.
        _ => {
            let left = math.operand(instruction, 0)?;
            let right = math.operand(instruction, 1)?;
            math.compare_minding_nan(opcode, left, right)?
        }
    };
    Some(result.id)
}

fn replace_call(
    math: &mut Math<'_, '_>,
    function: Glsl,
    ty: Type,
    arguments: &[Value],
    target: Target,
) -> Option<Value> {
    let result = match (function, arguments) {
        (Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32, &[value]) => math.bitcast(value, ty),
        // HLSL's own `min` and `max` skip NaN.
        (Glsl::NMin | Glsl::NMax | Glsl::NClamp, _) if target == Target::Direct3d12 => return None,
        (Glsl::NMin, &[left, right]) => skip_nan(math, Glsl::FMin, left, right),
        (Glsl::NMax, &[left, right]) => skip_nan(math, Glsl::FMax, left, right),
        (Glsl::NClamp, &[value, low, high]) => {
            let raised = skip_nan(math, Glsl::FMax, value, low);
            skip_nan(math, Glsl::FMin, raised, high)
        }
        (Glsl::Normalize | Glsl::FaceForward | Glsl::Reflect | Glsl::Refract, _) if ty.len == 1 => {
            call_on_vectors(math, function, ty, arguments)
        }
        (Glsl::Ldexp, &[fraction, exponent]) => ldexp(math, fraction, exponent),
        // naga's HLSL lets the least integer give less than -1.
        (Glsl::UnpackSnorm2x16 | Glsl::UnpackSnorm4x8, _) => {
            let unpacked = math.call(function, ty, arguments);
            let least = math.float(ty, -1.0);
            math.call(Glsl::FMax, ty, &[unpacked, least])
        }
        // naga's formula for HLSL loses all precision far below zero.
        (Glsl::Asinh, &[value]) => {
            let sign = math.call(Glsl::FSign, ty, &[value]);
            let magnitude = math.call(Glsl::FAbs, ty, &[value]);
            let positive = math.call(function, ty, &[magnitude]);
            math.binary(Op::FMul, sign, positive)
        }
        // A quotient of exponentials, as fast math makes of it, is NaN once they overflow. By 10 it has rounded to 1.
        (Glsl::Tanh, &[value]) => {
            let low = math.float(ty, -10.0);
            let high = math.float(ty, 10.0);
            let clamped = math.call(Glsl::FClamp, ty, &[value, low, high]);
            math.call(function, ty, &[clamped])
        }
        _ => return None,
    };
    Some(result)
}

/// Computes a minimum or a maximum that is the other operand where one is NaN.
fn skip_nan(math: &mut Math<'_, '_>, function: Glsl, left: Value, right: Value) -> Value {
    let left_is_nan = math.classify(Op::IsNan, left);
    let right_is_nan = math.classify(Op::IsNan, right);
    let extreme = math.call(function, left.ty, &[left, right]);
    let unless_left_is_nan = math.select(right_is_nan, left, extreme);
    math.select(left_is_nan, right, unless_left_is_nan)
}

/// Calls a geometric function of scalars on vectors `(x, 0)`, since naga has it only for vectors.
fn call_on_vectors(
    math: &mut Math<'_, '_>,
    function: Glsl,
    ty: Type,
    arguments: &[Value],
) -> Value {
    // The third argument of `refract` is a ratio, which stays a scalar.
    let most_vectors = if function == Glsl::Refract { 2 } else { 3 };
    let zero = math.constant(ty, 0);
    let mut arguments = arguments.to_vec();
    for argument in arguments.iter_mut().take(most_vectors) {
        *argument = math.gather(&[*argument, zero]);
    }
    let result = math.call(function, Type { len: 2, ..ty }, &arguments);
    math.component(result, 0)
}

/// naga wants signed exponents of 32 bits. HLSL multiplies by a power of two, which can overflow where the product
/// would not, so each half of the exponent is applied by itself.
fn ldexp(math: &mut Math<'_, '_>, fraction: Value, exponent: Value) -> Value {
    let exponent = math.bitcast(exponent, exponent.ty.with_sign(true));
    let exponent = math.resize(exponent, 32);
    let half = math.binary_with(Op::ShiftRightArithmetic, exponent, 1);
    let rest = math.binary(Op::ISub, exponent, half);
    let halfway = math.call(Glsl::Ldexp, fraction.ty, &[fraction, half]);
    math.call(Glsl::Ldexp, fraction.ty, &[halfway, rest])
}
