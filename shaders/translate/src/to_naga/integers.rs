//! Gives integer instructions the operands that naga expects.
//!
//! In SPIR-V the instruction says whether its integers are signed, whatever their types, and a count or an index may
//! have any width. naga goes by the types, and wants 32 bits. It also refuses a constant that makes a result undefined,
//! as specialization often leaves in a branch that is never taken.

use super::inspect::{FIRST_GLSL_ARGUMENT, glsl_function};
use crate::math::{Math, Type, UINT, Value};
use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, ids, literal_operand};
use rspirv::dr::Instruction;
use rspirv::spirv::{GlslStd450Op, Op};

/// Writes the replacement of an instruction and returns its result, or returns `None` if the instruction can stay.
pub(super) fn replace(math: &mut Math<'_, '_>, instruction: &Instruction) -> Option<u32> {
    let opcode = instruction.class.opcode;
    match opcode {
        Op::AccessChain | Op::InBoundsAccessChain => {
            return math.mend_steps(instruction, mend_step);
        }
        Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
            return math.resize_vector_index(instruction);
        }
        Op::Bitcast => return regroup_integers(math, instruction),
        _ => {}
    }

    let result_type = math.type_named(instruction.result_type?)?;
    let function = glsl_function(math.index, instruction);
    let is_signed = match function {
        Some(function) => function_is_signed(function)?,
        None => operation_is_signed(opcode, result_type)?,
    };
    let first_operand = function.map_or(0, |_| FIRST_GLSL_ARGUMENT);
    let originals: Vec<Value> = (first_operand..instruction.operands.len())
        .map(|position| math.operand(instruction, position))
        .collect::<Option<_>>()?;

    let mut operands = Vec::new();
    for (position, &operand) in originals.iter().enumerate() {
        operands.push(match role(opcode, position) {
            Role::Number => math.bitcast(operand, working_type(operand.ty, is_signed)),
            Role::Divisor => divisor(math, operand, is_signed),
            Role::Shift => shift_count(math, operand, result_type.width()),
            Role::BitPosition => math.resize(operand, 32),
        });
    }

    let ty = working_type(result_type, is_signed);
    let result = match opcode {
        // Negating the least integer is undefined in Metal and HLSL.
        Op::SNegate => {
            let zero = math.constant(ty, 0);
            math.binary(Op::ISub, zero, operands[0])
        }
        Op::SMod => signed_modulo(math, operands[0], operands[1]),
        // naga's writer for Metal panics on these.
        Op::ConvertFToS | Op::ConvertFToU if ty.width() < 32 => {
            let wide = math.apply(opcode, ty.with_width(32), &operands);
            math.resize(wide, ty.width())
        }
        _ if operands == originals && ty == result_type => return None,
        _ => match function {
            Some(function) => math.call(function, ty, &operands),
            None => math.apply(opcode, ty, &operands),
        },
    };
    Some(math.bitcast(result, result_type).id)
}

/// Returns whether an instruction takes its integers as signed, or `None` if naga gets it right anyway.
fn operation_is_signed(opcode: Op, result_type: Type) -> Option<bool> {
    match opcode {
        Op::SDiv
        | Op::SRem
        | Op::SMod
        | Op::ShiftRightArithmetic
        | Op::BitFieldSExtract
        | Op::SConvert
        | Op::ConvertSToF
        | Op::ConvertFToS => Some(true),
        Op::UDiv
        | Op::UMod
        | Op::ShiftRightLogical
        | Op::BitFieldUExtract
        | Op::BitCount
        | Op::UConvert
        | Op::ConvertUToF
        | Op::ConvertFToU => Some(false),
        Op::SNegate | Op::ShiftLeftLogical | Op::BitFieldInsert => {
            Some(matches!(result_type.scalar, ScalarType::Int(_)))
        }
        _ => None,
    }
}

/// Returns whether a function takes its integers as signed, or `None` if it takes none.
fn function_is_signed(function: GlslStd450Op) -> Option<bool> {
    use GlslStd450Op as Glsl;

    match function {
        Glsl::FindILsb | Glsl::FindUMsb | Glsl::UMin | Glsl::UMax | Glsl::UClamp => Some(false),
        Glsl::FindSMsb | Glsl::SMin | Glsl::SMax | Glsl::SClamp | Glsl::SAbs | Glsl::SSign => {
            Some(true)
        }
        _ => None,
    }
}

/// What an operand is to its instruction.
enum Role {
    Number,
    Divisor,
    Shift,
    /// The offset or the length of a bit field.
    BitPosition,
}

fn role(opcode: Op, position: usize) -> Role {
    match (opcode, position) {
        (Op::SDiv | Op::SRem | Op::SMod | Op::UDiv | Op::UMod, 1) => Role::Divisor,
        (Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic, 1) => Role::Shift,
        (Op::BitFieldSExtract | Op::BitFieldUExtract, 1..) | (Op::BitFieldInsert, 2..) => {
            Role::BitPosition
        }
        _ => Role::Number,
    }
}

/// The type that an instruction works in. Floats stay as they are.
fn working_type(ty: Type, is_signed: bool) -> Type {
    match ty.scalar {
        ScalarType::Float(_) => ty,
        _ => ty.with_sign(is_signed),
    }
}

/// Prepares a divisor, in which a constant zero becomes one.
fn divisor(math: &mut Math<'_, '_>, value: Value, is_signed: bool) -> Value {
    let has_zero = constant_components(math.index, value.id).contains(&0);
    let divisor = math.bitcast(value, value.ty.with_sign(is_signed));
    if !has_zero {
        return divisor;
    }
    let is_zero = math.compare_with(Op::IEqual, divisor, 0);
    let one = math.constant(divisor.ty, 1);
    math.select(is_zero, one, divisor)
}

/// Prepares the count for a shift of `width` bits. A constant that is too large is wrapped.
fn shift_count(math: &mut Math<'_, '_>, value: Value, width: u32) -> Value {
    let width = u64::from(width);
    let constants = constant_components(math.index, value.id);
    let count = math.resize(value, 32);
    if constants.iter().all(|&constant| constant < width) {
        return count;
    }
    math.binary_with(Op::BitwiseAnd, count, width - 1)
}

/// The bits of those components of a scalar or a vector that naga sees to be constant.
fn constant_components(index: &Index<'_>, value: u32) -> Vec<u64> {
    // This ends the search in a module whose definitions run in a circle.
    const MAX_STEPS: usize = 64;

    let mut components = Vec::new();
    let mut pending = vec![value];
    for _ in 0..MAX_STEPS {
        let Some(id) = pending.pop() else {
            break;
        };
        match index.opcode(id) {
            Op::ConstantNull | Op::Undef => components.push(0),
            Op::ConstantComposite | Op::CompositeConstruct | Op::CopyObject => {
                pending.extend(index.definition(id).into_iter().flat_map(ids));
            }
            _ => components.extend(index.bits(id)),
        }
    }
    components
}

/// Computes `OpSMod` from the remainder. naga would divide as floats, which loses the low bits.
///
/// The remainder has the sign of the dividend, and the modulo that of the divisor. So the divisor is added to a
/// remainder of the other sign, unless that is zero.
fn signed_modulo(math: &mut Math<'_, '_>, dividend: Value, divisor: Value) -> Value {
    let remainder = math.binary(Op::SRem, dividend, divisor);
    let differing_bits = math.binary(Op::BitwiseXor, remainder, divisor);
    let signs_differ = math.compare_with(Op::SLessThan, differing_bits, 0);
    let is_zero = math.compare_with(Op::IEqual, remainder, 0);
    let shifted = math.binary(Op::IAdd, remainder, divisor);
    let modulo = math.select(signs_differ, shifted, remainder);
    math.select(is_zero, remainder, modulo)
}

/// naga cannot write HLSL that casts integers of 16 or 64 bits to a type of another length, or back.
fn regroup_integers(math: &mut Math<'_, '_>, cast: &Instruction) -> Option<u32> {
    let value = math.operand(cast, 0)?;
    let ty = math.type_named(cast.result_type?)?;
    let scalars = [ty.scalar, value.ty.scalar];
    let is_awkward =
        |scalar| matches!(scalar, ScalarType::Int(16 | 64) | ScalarType::Uint(16 | 64));
    // Doubles never reach HLSL.
    let regroups = ty.len != value.ty.len
        && scalars.into_iter().any(is_awkward)
        && !scalars.contains(&ScalarType::Float(64));
    regroups.then(|| math.regroup(value, ty).id)
}

/// Gives an index into the type `ty` 32 bits, or replaces it with zero if it is a constant that is out of bounds.
fn mend_step(math: &mut Math<'_, '_>, step: Value, ty: u32) -> Value {
    match constant_components(math.index, step.id)[..] {
        [constant] if constant >= length(math.index, ty) => math.constant(step.ty.of(UINT), 0),
        _ => math.resize(step, 32),
    }
}

/// The number of parts in a vector, matrix or array. Where that is unknown, only negative indices reach the result.
fn length(index: &Index<'_>, ty: u32) -> u64 {
    let known = match index.opcode(ty) {
        Op::TypeVector | Op::TypeMatrix => {
            let definition = index.definition(ty);
            definition.map(|definition| literal_operand(definition, 1).into())
        }
        Op::TypeArray => index.bits(index.operand(ty, 1)),
        _ => None,
    };
    known.unwrap_or(1 << 31)
}
