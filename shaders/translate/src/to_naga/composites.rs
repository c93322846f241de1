//! Spells out operations on whole structures, arrays and matrices.
//!
//! From version 1.4, SPIR-V can convert and select such values in one instruction. naga needs that
//! done part by part.

use super::emit::extract;
use super::inspect::part_types;
use rhi_shader::spirv::{Index, Writer, id_operand};
use rspirv::dr::Instruction;
use rspirv::spirv::Op;

/// Writes the replacement of an instruction and returns its result, or returns `None` if the
/// instruction can stay.
pub(super) fn replace(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    instruction: &Instruction,
) -> Option<u32> {
    let ty = instruction.result_type?;
    match instruction.class.opcode {
        Op::CopyLogical => {
            let value = id_operand(instruction, 0);
            Some(convert(writer, index, value, index.type_of(value), ty))
        }
        Op::Select if !part_types(index, ty).is_empty() => {
            let condition = id_operand(instruction, 0);
            let if_true = id_operand(instruction, 1);
            let if_false = id_operand(instruction, 2);
            Some(select(writer, index, ty, condition, if_true, if_false))
        }
        _ => None,
    }
}

/// Converts a value between two types that differ only in their layouts.
fn convert(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    value: u32,
    from_type: u32,
    to_type: u32,
) -> u32 {
    let type_pairs = std::iter::zip(part_types(index, from_type), part_types(index, to_type));
    let mut parts = Vec::new();
    for (position, (from_part_type, to_part_type)) in (0..).zip(type_pairs) {
        let mut part = extract(writer, from_part_type, value, position);
        if from_part_type != to_part_type {
            part = convert(writer, index, part, from_part_type, to_part_type);
        }
        parts.push(part);
    }
    writer.apply(Op::CompositeConstruct, to_type, parts)
}

/// Selects between two values of any type, one scalar or vector at a time.
fn select(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    ty: u32,
    condition: u32,
    if_true: u32,
    if_false: u32,
) -> u32 {
    let part_types = part_types(index, ty);
    if part_types.is_empty() {
        return writer.apply(Op::Select, ty, [condition, if_true, if_false]);
    }
    let mut parts = Vec::new();
    for (position, part_type) in (0..).zip(part_types) {
        let true_part = extract(writer, part_type, if_true, position);
        let false_part = extract(writer, part_type, if_false, position);
        parts.push(select(
            writer, index, part_type, condition, true_part, false_part,
        ));
    }
    writer.apply(Op::CompositeConstruct, ty, parts)
}
