//! From version 1.4, SPIR-V converts and selects whole structures, arrays and matrices. naga needs that part by part.

use super::arithmetic::component;
use super::copies::parts;
use rhi_core::shader::spirv::{Index, Writer, id_operand};
use rspirv::dr::Instruction;
use rspirv::spirv::Op;

/// Writes what takes an instruction's place, if anything has to, and returns its result.
pub(super) fn translate(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    instruction: &Instruction,
) -> Option<u32> {
    let (ty, [a, b, c]) = (
        instruction.result_type?,
        [0, 1, 2].map(|at| id_operand(instruction, at)),
    );
    match instruction.class.opcode {
        Op::CopyLogical => Some(convert(writer, index, a, [index.type_of(a), ty])),
        Op::Select if !parts(index, ty).is_empty() => Some(select(writer, index, ty, a, [b, c])),
        _ => None,
    }
}

/// The types differ only in their layouts.
fn convert(writer: &mut Writer<'_>, index: &Index<'_>, value: u32, [from, to]: [u32; 2]) -> u32 {
    let convert_part = |(position, (from, to))| {
        let part = component(writer, from, value, position);
        if from == to {
            part
        } else {
            convert(writer, index, part, [from, to])
        }
    };
    let converted = Vec::from_iter(
        (0..)
            .zip(parts(index, from).into_iter().zip(parts(index, to)))
            .map(convert_part),
    );
    writer.apply(Op::CompositeConstruct, to, converted)
}

fn select(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    ty: u32,
    condition: u32,
    choices: [u32; 2],
) -> u32 {
    let select_part = |(position, ty)| {
        let choices = choices.map(|choice| component(writer, ty, choice, position));
        select(writer, index, ty, condition, choices)
    };
    let selected = Vec::from_iter((0..).zip(parts(index, ty)).map(select_part));
    match selected.is_empty() {
        true => writer.apply(Op::Select, ty, [condition, choices[0], choices[1]]),
        false => writer.apply(Op::CompositeConstruct, ty, selected),
    }
}
