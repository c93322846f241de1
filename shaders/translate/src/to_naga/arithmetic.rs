//! Replaces the arithmetic instructions that naga refuses or gets wrong.
//!
//! Most replacements are made for every target, even where only one needs them, so that what runs on Vulkan is what
//! Metal and Direct3D are given.

use super::emit::zero;
use super::{composites, floats, infinities, integers, matrices, pairs, precise};
use crate::math::{Math, replace_each};
use crate::{Refusal, table};
use rhi_shader::spirv::{Module, Walk};
use rhi_shader::{ScalarType, Target};
use rspirv::dr::Instruction;
use rspirv::spirv::Op;

/// Replaces every instruction that has a replacement.
pub(super) fn rewrite(module: &mut Module, target: Target) -> Result<(), Refusal> {
    // The replacements have no code for the other widths.
    table::check_numbers(module, target)?;
    // This can turn constants into instructions that need replacing in turn.
    infinities::compute_at_run_time(module);
    precise::keep_operations_apart(module);
    replace_each(module, |math, instruction| {
        replace_undefined(math, instruction)
            .or_else(|| integers::replace(math, instruction))
            .or_else(|| floats::replace(math, instruction, target))
            .or_else(|| matrices::replace(math, instruction))
            .or_else(|| pairs::replace(math, instruction))
            .or_else(|| composites::replace(math.writer, math.index, instruction))
    });
    if target == Target::Metal {
        replace_each(module, undo_promotion);
    }
    use_bitwise_logic(module);
    Ok(())
}

/// naga miscounts its expressions around an undefined value inside a function.
fn replace_undefined(math: &mut Math<'_, '_>, instruction: &Instruction) -> Option<u32> {
    if instruction.class.opcode != Op::Undef {
        return None;
    }
    Some(zero(math.writer.module, instruction.result_type?))
}

/// Metal's operators, like those of C++, widen a 16-bit scalar to 32 bits, and naga leaves the result so. A conversion
/// to the type that it should already have makes it wrap.
fn undo_promotion(math: &mut Math<'_, '_>, instruction: &Instruction) -> Option<u32> {
    let opcode = instruction.class.opcode;
    let is_operator = matches!(
        opcode,
        Op::IAdd
            | Op::ISub
            | Op::IMul
            | Op::Not
            | Op::BitwiseAnd
            | Op::BitwiseOr
            | Op::BitwiseXor
            | Op::ShiftLeftLogical
            | Op::ShiftRightLogical
            | Op::ShiftRightArithmetic
    );
    let ty = instruction.result_type.filter(|_| is_operator)?;
    let conversion = match math.index.scalar_type(ty)? {
        ScalarType::Int(16) => Op::SConvert,
        ScalarType::Uint(16) => Op::UConvert,
        _ => return None,
    };
    let promoted = math.writer.add(opcode, ty, instruction.operands.clone());
    Some(math.writer.apply(conversion, ty, [promoted]))
}

/// naga has `&&` and `||` only for scalars. It reads the bitwise instructions as `&` and `|`, which take vectors of
/// truth values too.
fn use_bitwise_logic(module: &mut Module) {
    let mut globals = module.0.types_global_values.iter();
    let scalar_type = globals.find(|global| global.class.opcode == Op::TypeBool);
    let scalar_type = scalar_type.and_then(|ty| ty.result_id);
    for instruction in module.0.walk_mut() {
        let opcode = match instruction.class.opcode {
            Op::LogicalAnd => Op::BitwiseAnd,
            Op::LogicalOr => Op::BitwiseOr,
            _ => continue,
        };
        if instruction.result_type != scalar_type {
            let operands = std::mem::take(&mut instruction.operands);
            *instruction = Instruction::new(
                opcode,
                instruction.result_type,
                instruction.result_id,
                operands,
            );
        }
    }
}
