//! Replaces the arithmetic that GLSL lacks, or that SPIRV-Cross or a driver gets wrong.

use super::{conversions, narrow};
use crate::math::{Math, UINT, Value, replace_each};
use rhi_shader::ScalarType::Float;
use rhi_shader::spirv::{Index, Module, literal_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op, StorageClass};

/// Rewrites a module's arithmetic before SPIRV-Cross reads it.
pub fn rewrite_arithmetic(module: &mut Module) {
    replace_each(module, spell_out);
    // What was spelled out has shifts of its own.
    replace_each(module, mend_operands);
    replace_each(module, narrow::widen);
    conversions::keep_apart(module);
}

fn spell_out(math: &mut Math<'_, '_>, instruction: &Instruction) -> Option<u32> {
    let opcode = instruction.class.opcode;
    if opcode == Op::ExtInst {
        return Some(replace_call(math, instruction)?.id);
    }
    let left = math.operand(instruction, 0)?;
    match opcode {
        // SPIRV-Cross packs and unpacks, which keeps denormals and needs GLSL 4.20.
        Op::QuantizeToF16 => Some(math.quantize_to_half(left).id),
        Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended
            if left.ty.width() != 32 =>
        {
            math.spell_out_carry(instruction)
        }
        Op::VectorInsertDynamic if left.ty.width() == 64 => {
            let operands = [math.operand(instruction, 1)?, math.operand(instruction, 2)?];
            Some(insert_by_selecting(math, left, operands[0], operands[1]).id)
        }
        Op::Bitcast => {
            let ty = math.type_named(instruction.result_type?)?;
            let regroups = ty.len != left.ty.len && ty.width().min(left.ty.width()) >= 16;
            regroups.then(|| math.regroup(left, ty).id)
        }
        // These two are GLSL's `==` and `!=`.
        Op::FOrdEqual | Op::FUnordNotEqual => None,
        // SPIRV-Cross negates the opposite comparison, which drivers undo, and takes any `!=` for the unordered one.
        _ => {
            let right = math.operand(instruction, 1)?;
            Some(math.compare_minding_nan(opcode, left, right)?.id)
        }
    }
}

/// NVIDIA cannot store to a component of 64 bits by an index that varies.
fn insert_by_selecting(math: &mut Math<'_, '_>, vector: Value, new: Value, at: Value) -> Value {
    let mut components = Vec::new();
    for position in 0..vector.ty.len {
        let old = math.component(vector, position);
        let is_chosen = math.compare_with(Op::IEqual, at, position.into());
        components.push(math.select(is_chosen, new, old));
    }
    math.gather(&components)
}

/// Replaces the functions that a driver gets wrong.
fn replace_call(math: &mut Math<'_, '_>, call: &Instruction) -> Option<Value> {
    let (function, arguments) = math.glsl_call(call)?;
    match (function, arguments.first()?.ty.scalar, &arguments[..]) {
        (Glsl::Round | Glsl::RoundEven, Float(64), &[value]) => Some(round_to_even(math, value)),
        // Mesa gives zero an exponent.
        (Glsl::Ldexp, Float(64), &[fraction, _]) => {
            let scaled = math.call(function, fraction.ty, &arguments);
            let is_zero = math.compare_with(Op::FOrdEqual, fraction, 0);
            Some(math.select(is_zero, fraction, scaled))
        }
        (Glsl::Ldexp, Float(32), &[fraction, exponent]) => Some(scale(math, fraction, exponent)),
        _ => None,
    }
}

/// Computes `ldexp`. NVIDIA multiplies by a power of two, which is infinite for the greatest exponent.
fn scale(math: &mut Math<'_, '_>, fraction: Value, exponent: Value) -> Value {
    let ty = fraction.ty;
    let exponent = math.resize(exponent, 32);
    let is_greatest = math.compare_with(Op::SGreaterThanEqual, exponent, f32::MAX_EXP as u64);
    let doubled = math.binary(Op::FAdd, fraction, fraction);
    let lowered = math.binary_with(Op::ISub, exponent, 1);
    let fraction = math.select(is_greatest, doubled, fraction);
    let exponent = math.select(is_greatest, lowered, exponent);
    math.call(Glsl::Ldexp, ty, &[fraction, exponent])
}

/// Rounds with exact steps only. Mesa adds one half first, and that sum may be rounded itself.
fn round_to_even(math: &mut Math<'_, '_>, value: Value) -> Value {
    let ty = value.ty;
    let half = math.float(ty, 0.5);
    let whole = math.call(Glsl::Trunc, ty, &[value]);
    let fraction = math.binary(Op::FSub, value, whole);
    let distance = math.call(Glsl::FAbs, ty, &[fraction]);

    let halved = math.binary(Op::FMul, whole, half);
    let halved_whole = math.call(Glsl::Trunc, ty, &[halved]);
    let is_even = math.compare(Op::FOrdEqual, halved, halved_whole);
    let is_past_half = math.compare(Op::FOrdGreaterThan, distance, half);
    let reaches_half = math.compare(Op::FOrdGreaterThanEqual, distance, half);

    let sign = math.call(Glsl::FSign, ty, &[value]);
    let next = math.binary(Op::FAdd, whole, sign);
    let if_even = math.select(is_past_half, next, whole);
    let if_odd = math.select(reaches_half, next, whole);
    math.select(is_even, if_even, if_odd)
}

fn mend_operands(math: &mut Math<'_, '_>, instruction: &Instruction) -> Option<u32> {
    match instruction.class.opcode {
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
            Some(mend_shift(math, instruction)?.id)
        }
        Op::VectorExtractDynamic | Op::VectorInsertDynamic => math.resize_vector_index(instruction),
        Op::AccessChain | Op::InBoundsAccessChain => {
            let may_clamp = has_plain_data(math.index, instruction.result_type?);
            math.mend_steps(instruction, |math, step, ty| {
                let clamped = may_clamp.then(|| clamp_constant_step(math, step, ty));
                clamped.flatten().unwrap_or_else(|| math.resize(step, 32))
            })
        }
        _ => None,
    }
}

/// SPIRV-Cross casts a count to the type of what it shifts, and takes that for a bit cast. So the count needs the same
/// width. But Mesa takes no count of 64 bits, and there only a scalar of 32 bits escapes the cast.
fn mend_shift(math: &mut Math<'_, '_>, shift: &Instruction) -> Option<Value> {
    let opcode = shift.class.opcode;
    let ty = math.type_named(shift.result_type?)?;
    let base = math.operand(shift, 0)?;
    let count = math.operand(shift, 1)?;
    if ty.width() < 64 {
        if count.ty.width() == ty.width() {
            return None;
        }
        let count = math.resize(count, ty.width());
        return Some(math.apply(opcode, ty, &[base, count]));
    }
    let count = math.resize(count, 32);
    let mut components = Vec::new();
    for position in 0..ty.len {
        let operands = [base, count].map(|operand| math.component(operand, position));
        components.push(math.apply(opcode, ty.component(), &operands));
    }
    Some(math.gather(&components))
}

/// Whether a pointer leads to something other than textures and varyings, whose indices may have to stay constant.
fn has_plain_data(index: &Index<'_>, pointer_type: u32) -> bool {
    use StorageClass::{Input, Output, UniformConstant};
    let definition = index.definition(pointer_type);
    let class = definition.and_then(|pointer| pointer.operands.first());
    !matches!(
        class,
        Some(Operand::StorageClass(UniformConstant | Input | Output))
    )
}

/// GLSL refuses a constant index that is out of bounds, as specialization may leave in a branch that is never taken.
/// This clamps one if it or the length is still to be specialized.
fn clamp_constant_step(math: &mut Math<'_, '_>, step: Value, ty: u32) -> Option<Value> {
    let index = math.index;
    let is_special = |id| matches!(index.opcode(id), Op::SpecConstant | Op::SpecConstantOp);
    let length_id = index.operand(ty, 1);
    let is_plain = index.opcode(step.id) == Op::Constant;
    let may_overrun = is_special(step.id) || (is_plain && is_special(length_id));
    let element = index.operand(ty, 0);
    let has_blocks = [Decoration::Block, Decoration::BufferBlock]
        .iter()
        .any(|&kind| index.has(element, None, kind));
    if !may_overrun || has_blocks {
        return None;
    }

    let uint = step.ty.of(UINT);
    let length = match index.opcode(ty) {
        Op::TypeArray => to_uint(math, math.value(length_id)?),
        Op::TypeVector | Op::TypeMatrix => {
            math.constant(uint, literal_operand(index.definition(ty)?, 1).into())
        }
        // In an open-ended array, only a negative index is refused.
        _ => math.constant(uint, 1 << 31),
    };
    let last = math.binary_with(Op::ISub, length, 1);
    let step = to_uint(math, step);
    Some(math.call(Glsl::UMin, uint, &[step, last]))
}

fn to_uint(math: &mut Math<'_, '_>, value: Value) -> Value {
    let word = math.resize(value, 32);
    math.bitcast(word, word.ty.of(UINT))
}
