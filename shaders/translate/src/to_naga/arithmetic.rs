//! Replaces the arithmetic instructions that naga refuses or gets wrong.
//!
//! Each replacement writes new code and returns the id of its result, which has to come from the
//! last instruction written. That instruction then takes over the id of the one that it replaces,
//! so nothing that uses the result has to change.

use super::emit::{bool_type, extract, vector_type, zero};
use super::inspect::{FIRST_GLSL_ARGUMENT, glsl_function};
use super::{composites, pairs};
use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Module, Writer, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{GlslStd450Op, Op};

/// Replaces every instruction that this file, `pairs` or `composites` has a replacement for.
pub(super) fn rewrite(module: &mut Module) {
    let original = module.clone();
    let index = Index::new(&original);
    module.rewrite_code(|writer, instruction| {
        let replacement = replace(writer, &index, &instruction)
            .or_else(|| pairs::replace(writer, &index, &instruction))
            .or_else(|| composites::replace(writer, &index, &instruction));
        let Some(result) = replacement else {
            writer.code.push(instruction);
            return;
        };
        let last = writer
            .code
            .last_mut()
            .filter(|last| last.result_id == Some(result))
            .expect("a replacement ends with its result");
        last.result_id = instruction.result_id;
    });
}

/// Writes the replacement of an instruction and returns its result, or returns `None` if the
/// instruction can stay.
fn replace(writer: &mut Writer<'_>, index: &Index<'_>, instruction: &Instruction) -> Option<u32> {
    let ty = instruction.result_type?;
    let opcode = instruction.class.opcode;
    // naga miscounts its expressions around an undefined value inside a function.
    if opcode == Op::Undef {
        let zero = zero(writer.module, ty);
        return Some(writer.apply(Op::CopyObject, ty, [zero]));
    }

    let numeric = index.numeric(ty)?;
    let is_integer = matches!(numeric.scalar, ScalarType::Int(32) | ScalarType::Uint(32));
    let is_scalar_float = numeric.rows == 1 && matches!(numeric.scalar, ScalarType::Float(_));
    let left = id_operand(instruction, 0);
    let right = id_operand(instruction, 1);
    match opcode {
        // naga negates only signed types.
        Op::SNegate => {
            let zero = zero(writer.module, ty);
            Some(writer.apply(Op::ISub, ty, [zero, left]))
        }
        Op::SMod => Some(signed_modulo(writer, ty, numeric.rows, left, right)),
        Op::OuterProduct => Some(outer_product(
            writer,
            index,
            ty,
            numeric.columns,
            left,
            right,
        )),
        Op::BitCount | Op::ExtInst if is_integer => {
            unify_signedness(writer, index, instruction, numeric.rows)
        }
        Op::ExtInst if is_scalar_float => call_on_vectors(writer, index, instruction),
        // naga reads an unordered comparison as an ordered one, which is false for NaN.
        _ => {
            let opposite = writer.apply(ordered_opposite(opcode)?, ty, [left, right]);
            Some(writer.apply(Op::LogicalNot, ty, [opposite]))
        }
    }
}

/// Returns the ordered comparison that is the negation of an unordered one.
fn ordered_opposite(opcode: Op) -> Option<Op> {
    match opcode {
        Op::FUnordEqual => Some(Op::FOrdNotEqual),
        Op::FUnordNotEqual => Some(Op::FOrdEqual),
        Op::FUnordLessThan => Some(Op::FOrdGreaterThanEqual),
        Op::FUnordLessThanEqual => Some(Op::FOrdGreaterThan),
        Op::FUnordGreaterThan => Some(Op::FOrdLessThanEqual),
        Op::FUnordGreaterThanEqual => Some(Op::FOrdLessThan),
        _ => None,
    }
}

/// Computes `OpSMod` from the remainder. naga would divide as floats, which loses the low bits.
///
/// The remainder has the sign of the dividend, and the modulo that of the divisor. So the divisor
/// is added to a remainder of the other sign, unless that is zero.
fn signed_modulo(writer: &mut Writer<'_>, ty: u32, len: u32, dividend: u32, divisor: u32) -> u32 {
    let bool_type = bool_type(writer.module, len);
    let zero = zero(writer.module, ty);
    let remainder = writer.apply(Op::SRem, ty, [dividend, divisor]);
    let differing_bits = writer.apply(Op::BitwiseXor, ty, [remainder, divisor]);
    let signs_differ = writer.apply(Op::SLessThan, bool_type, [differing_bits, zero]);
    let is_zero = writer.apply(Op::IEqual, bool_type, [remainder, zero]);
    let shifted = writer.apply(Op::IAdd, ty, [remainder, divisor]);
    let modulo = writer.apply(Op::Select, ty, [signs_differ, shifted, remainder]);
    writer.apply(Op::Select, ty, [is_zero, zero, modulo])
}

/// Builds an outer product column by column, since naga mistakes the shape of the result.
fn outer_product(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    matrix_type: u32,
    column_count: u32,
    left: u32,
    right: u32,
) -> u32 {
    let column_type = index.operand(matrix_type, 0);
    let scalar_type = index.operand(column_type, 0);
    let mut columns = Vec::new();
    for position in 0..column_count {
        let factor = extract(writer, scalar_type, right, position);
        columns.push(writer.apply(Op::VectorTimesScalar, column_type, [left, factor]));
    }
    writer.apply(Op::CompositeConstruct, matrix_type, columns)
}

/// Casts the arguments and the result of a function of integers to the signedness that it works in.
///
/// In SPIR-V the function says whether its integers are signed, whatever their types. naga goes by
/// the type of the first argument, for the result too.
fn unify_signedness(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    instruction: &Instruction,
    len: u32,
) -> Option<u32> {
    let opcode = instruction.class.opcode;
    let is_call = opcode == Op::ExtInst;
    let is_signed = is_call && works_on_signed(glsl_function(index, instruction)?)?;
    let first_argument = if is_call { FIRST_GLSL_ARGUMENT } else { 0 };
    let integer = writer.module.integer_type(is_signed);
    let working_type = vector_type(writer.module, integer, len);
    let result_type = instruction.result_type?;

    let mut operands = instruction.operands.clone();
    for argument in operands.iter_mut().skip(first_argument) {
        let value = argument.unwrap_id_ref();
        if index.type_of(value) != working_type {
            *argument = Operand::IdRef(writer.apply(Op::Bitcast, working_type, [value]));
        }
    }
    if result_type != working_type {
        let result = writer.add(opcode, working_type, operands);
        Some(writer.apply(Op::Bitcast, result_type, [result]))
    } else if operands != instruction.operands {
        Some(writer.add(opcode, working_type, operands))
    } else {
        None
    }
}

/// Returns whether a function takes its integers as signed, or `None` if it needs no casts.
fn works_on_signed(function: GlslStd450Op) -> Option<bool> {
    use GlslStd450Op as Glsl;

    match function {
        Glsl::FindILsb | Glsl::FindUMsb | Glsl::UMin | Glsl::UMax | Glsl::UClamp => Some(false),
        Glsl::FindSMsb | Glsl::SMin | Glsl::SMax | Glsl::SClamp | Glsl::SAbs | Glsl::SSign => {
            Some(true)
        }
        _ => None,
    }
}

/// Calls a geometric function of scalars on vectors `(x, 0)`, since naga has it only for vectors.
fn call_on_vectors(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    instruction: &Instruction,
) -> Option<u32> {
    let most_vector_arguments = match glsl_function(index, instruction)? {
        GlslStd450Op::Normalize | GlslStd450Op::FaceForward | GlslStd450Op::Reflect => 3,
        // Its third argument is a ratio, which stays a scalar.
        GlslStd450Op::Refract => 2,
        _ => return None,
    };
    let scalar_type = instruction.result_type?;
    let wide_type = vector_type(writer.module, scalar_type, 2);
    let zero = zero(writer.module, scalar_type);

    let mut operands = instruction.operands.clone();
    let arguments = operands.iter_mut().skip(FIRST_GLSL_ARGUMENT);
    for argument in arguments.take(most_vector_arguments) {
        let components = [argument.unwrap_id_ref(), zero];
        *argument = Operand::IdRef(writer.apply(Op::CompositeConstruct, wide_type, components));
    }
    let result = writer.add(Op::ExtInst, wide_type, operands);
    Some(extract(writer, scalar_type, result, 0))
}
