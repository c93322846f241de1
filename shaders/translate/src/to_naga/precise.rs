//! Keeps `precise` operations from being fused or reordered. naga drops their decoration, `NoContraction`.
//!
//! Each operand and result passes through an integer operation that changes nothing but the payload of one NaN. A
//! compiler can neither remove that nor do algebra across it, even with fast math.

use crate::math::{Math, Type, UINT, Value, replace_each};
use rhi_shader::ScalarType;
use rhi_shader::spirv::Module;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, GlslStd450Op, Op};

pub(super) fn keep_operations_apart(module: &mut Module) {
    let decoration = Operand::Decoration(Decoration::NoContraction);
    let mut annotations = module.0.annotations.iter();
    if annotations.any(|annotation| annotation.operands.contains(&decoration)) {
        replace_each(module, replace);
        module.remove_decoration(Decoration::NoContraction);
    }
}

fn replace(math: &mut Math<'_, '_>, instruction: &Instruction) -> Option<u32> {
    let id = instruction.result_id?;
    let type_id = instruction.result_type?;
    if !is_precise(math, id) {
        return None;
    }
    let mut operands = instruction.operands.clone();
    for (position, operand) in operands.iter_mut().enumerate() {
        if let Some(value) = math.operand(instruction, position)
            && needs_fence(math, value)
        {
            *operand = Operand::IdRef(fence(math, value).id);
        }
    }
    let result = math.writer.add(instruction.class.opcode, type_id, operands);
    if let Some(ty) = math.type_named(type_id) {
        return Some(fence(math, Value { id: result, ty }).id);
    }
    // The columns of a matrix get their fences where they become operands.
    Some(result)
}

/// Whether a result is made of floats, and has the decoration.
fn is_precise(math: &Math<'_, '_>, id: u32) -> bool {
    let index = math.index;
    let numeric = index.numeric(index.type_of(id));
    index.has(id, None, Decoration::NoContraction)
        && numeric.is_some_and(|numeric| matches!(numeric.scalar, ScalarType::Float(_)))
}

fn needs_fence(math: &Math<'_, '_>, operand: Value) -> bool {
    let opcode = math.index.opcode(operand.id);
    let is_constant = matches!(opcode, Op::Constant | Op::ConstantComposite);
    let is_float = matches!(operand.ty.scalar, ScalarType::Float(_));
    is_float && !is_constant && !is_precise(math, operand.id)
}

fn fence(math: &mut Math<'_, '_>, value: Value) -> Value {
    if value.ty.width() == 32 {
        let words = math.bitcast(value, value.ty.of(UINT));
        let words = fence_words(math, words);
        return math.bitcast(words, value.ty);
    }
    // The device may have no integers of the floats' own width.
    let mut components = Vec::new();
    for position in 0..value.ty.len {
        let component = math.component(value, position);
        components.push(match value.ty.width() {
            16 => fence_half(math, component),
            _ => fence_double(math, component),
        });
    }
    math.gather(&components)
}

fn fence_half(math: &mut Math<'_, '_>, half: Value) -> Value {
    let twice = math.gather(&[half, half]);
    let word = math.bitcast(twice, half.ty.of(UINT));
    let word = fence_words(math, word);
    let twice = math.bitcast(word, twice.ty);
    math.component(twice, 0)
}

fn fence_double(math: &mut Math<'_, '_>, double: Value) -> Value {
    let two_words = Type {
        scalar: UINT,
        len: 2,
    };
    let words = math.bitcast(double, two_words);
    let low = math.component(words, 0);
    let high = math.component(words, 1);
    let high = fence_words(math, high);
    let words = math.gather(&[low, high]);
    math.bitcast(words, double.ty)
}

/// Clears the lowest bit of a word in which all are set.
fn fence_words(math: &mut Math<'_, '_>, words: Value) -> Value {
    let limit = math.constant(words.ty, u64::from(u32::MAX - 1));
    math.call(GlslStd450Op::UMin, words.ty, &[words, limit])
}
