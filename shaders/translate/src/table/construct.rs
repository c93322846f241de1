//! Takes a module apart into the things that a translator may or may not know.

use crate::memory_model::is_atomic;
use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Module, Walk, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{
    BuiltIn, Decoration, Dim, ExecutionMode, GlslStd450Op, GroupOperation, ImageOperands, Op,
    StorageClass,
};
use std::collections::HashSet;

/// One thing in a SPIR-V module that a translator has to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Construct {
    /// An instruction.
    Instruction(Op),
    /// A function of the `GLSL.std.450` set.
    Function(GlslStd450Op),
    /// A number that is no function of that set.
    UnknownFunction(u32),
    /// One option of one texture operation. A translator may know it for one operation and drop it for another.
    TextureOption(Op, ImageOperands),
    /// The kind of a subgroup's reduction or scan.
    GroupOperation(GroupOperation),
    /// A decoration.
    Decoration(Decoration),
    /// A built-in variable.
    BuiltIn(BuiltIn),
    /// An execution mode.
    Mode(ExecutionMode),
    /// A storage class.
    Storage(StorageClass),
    /// The shape of a texture.
    Shape(Dim),
    /// A type of number.
    Number(ScalarType),
    /// A matrix of 16-bit floats.
    HalfMatrix,
    /// An atomic operation on 64 bits.
    WideAtomic,
}

pub(super) struct Occurrence {
    pub construct: Construct,
    /// The result id of its instruction, or else of the last one before it that has any.
    pub id: Option<u32>,
}

/// Lists each construct of a module once. The code comes first, since that has lines.
pub(super) fn first_occurrences(module: &Module) -> Vec<Occurrence> {
    let index = Index::new(module);
    let mut seen = HashSet::new();
    let mut occurrences = Vec::new();
    let mut id = None;
    for instruction in index.code().chain(module.0.walk()) {
        id = instruction.result_id.or(id);
        visit(&index, instruction, |construct| {
            if seen.insert(construct) {
                occurrences.push(Occurrence { construct, id });
            }
        });
    }
    occurrences
}

fn visit(index: &Index<'_>, instruction: &Instruction, mut found: impl FnMut(Construct)) {
    let opcode = instruction.class.opcode;
    found(Construct::Instruction(opcode));
    if let Some(numeric) = instruction.result_type.and_then(|ty| index.numeric(ty))
        && numeric.scalar != ScalarType::Bool
    {
        found(Construct::Number(numeric.scalar));
    }
    if opcode == Op::TypeMatrix
        && let Some(matrix) = instruction.result_id.and_then(|ty| index.numeric(ty))
        && matrix.scalar == ScalarType::Float(16)
    {
        found(Construct::HalfMatrix);
    }
    if is_atomic(instruction) {
        let scalar = index.scalar_type(index.pointee(id_operand(instruction, 0)));
        if scalar.is_some_and(|scalar| scalar.size() == 8) {
            found(Construct::WideAtomic);
        }
    }
    for operand in &instruction.operands {
        match *operand {
            Operand::LiteralSpecConstantOpInteger(inner) => found(Construct::Instruction(inner)),
            // Reflection has refused every other set of functions.
            Operand::LiteralExtInstInteger(number) => {
                let function = GlslStd450Op::from_u32(number);
                found(function.map_or(Construct::UnknownFunction(number), Construct::Function));
            }
            Operand::ImageOperands(options) => {
                for option in options {
                    found(Construct::TextureOption(opcode, option));
                }
            }
            Operand::GroupOperation(operation) => found(Construct::GroupOperation(operation)),
            Operand::Decoration(decoration) => found(Construct::Decoration(decoration)),
            Operand::BuiltIn(built_in) => found(Construct::BuiltIn(built_in)),
            Operand::ExecutionMode(mode) => found(Construct::Mode(mode)),
            Operand::StorageClass(class) => found(Construct::Storage(class)),
            Operand::Dim(shape) => found(Construct::Shape(shape)),
            _ => {}
        }
    }
}
