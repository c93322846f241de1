//! Writes the small pieces of SPIR-V that several rewrites need.

use rhi_shader::spirv::{Module, Writer};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op};

/// Declares the constant of a type in which every number is zero.
pub(super) fn zero(module: &mut Module, ty: u32) -> u32 {
    module.declare(Op::ConstantNull, Some(ty), Vec::new())
}

/// Writes code that takes one part, of type `ty`, out of a vector, matrix, array or structure.
pub(super) fn extract(writer: &mut Writer<'_>, ty: u32, composite: u32, position: u32) -> u32 {
    let operands = [Operand::IdRef(composite), Operand::LiteralBit32(position)];
    writer.add(Op::CompositeExtract, ty, operands)
}

/// Gives an id a decoration that takes a number, such as a location or a binding.
pub(super) fn decorate_with_number(
    module: &mut Module,
    id: u32,
    decoration: Decoration,
    number: u32,
) {
    module.decorate(id, decoration, Some(Operand::LiteralBit32(number)));
}

/// Returns the instruction that names an id. naga keeps names, so a name can mark something that
/// has to be found again in naga's module.
pub(super) fn debug_name(id: u32, name: &str) -> Instruction {
    Instruction::new(Op::Name, None, None, vec![Operand::IdRef(id), name.into()])
}
