//! Rewrites the arithmetic that naga refuses or gets wrong.

use rhi_core::shader::spirv::{Index, Module, id_operand, literal_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{GlslStd450Op, Op};

/// Appends instructions to a block.
struct Writer<'m> {
    module: &'m mut Module,
    code: Vec<Instruction>,
}

pub(super) fn rewrite(module: &mut Module) {
    let original = module.clone();
    let (index, mut functions) = (Index::new(&original), std::mem::take(&mut module.0.functions));
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        let mut writer = Writer { module, code: Vec::new() };
        block.instructions.drain(..).for_each(|instruction| writer.translate(&index, instruction));
        block.instructions = writer.code;
    }
    module.0.functions = functions;
}

/// Is it a function of vectors that GLSL also has for scalars?
fn is_geometric(index: &Index<'_>, call: &Instruction) -> bool {
    use GlslStd450Op::*;
    let is_glsl = index.definition(id_operand(call, 0)).is_some_and(|set| set.operands == ["GLSL.std.450".into()]);
    let mut functions = [Normalize, FaceForward, Reflect, Refract].into_iter();
    is_glsl && functions.any(|function| call.operands[1] == Operand::LiteralExtInstInteger(function as u32))
}

impl Writer<'_> {
    fn add(&mut self, opcode: Op, ty: u32, operands: impl IntoIterator<Item = Operand>) -> u32 {
        let id = self.module.new_id();
        self.code.push(Instruction::new(opcode, Some(ty), Some(id), operands.into_iter().collect()));
        id
    }

    fn apply<const N: usize>(&mut self, opcode: Op, ty: u32, values: [u32; N]) -> u32 {
        self.add(opcode, ty, values.map(Operand::IdRef))
    }

    fn zero(&mut self, ty: u32) -> u32 {
        self.module.declare(Op::ConstantNull, Some(ty), Vec::new())
    }

    fn vector(&mut self, scalar: u32, len: u32) -> u32 {
        self.module.declare(Op::TypeVector, None, vec![Operand::IdRef(scalar), Operand::LiteralBit32(len)])
    }

    fn component(&mut self, ty: u32, vector: u32, position: u32) -> u32 {
        self.add(Op::CompositeExtract, ty, [Operand::IdRef(vector), Operand::LiteralBit32(position)])
    }

    fn translate(&mut self, index: &Index<'_>, instruction: Instruction) {
        let (ty, [a, b]) = (instruction.result_type.unwrap_or(0), [0, 1].map(|at| id_operand(&instruction, at)));
        let len = index.definition(ty).map_or(0, |ty| literal_operand(ty, 1));
        match instruction.class.opcode {
            // naga negates only signed types.
            Op::SNegate => {
                let zero = self.zero(ty);
                self.apply(Op::ISub, ty, [zero, a]);
            }
            // naga divides as floats, which loses the low bits.
            Op::SMod => {
                let scalar = self.module.declare(Op::TypeBool, None, Vec::new());
                let truth = if index.opcode(ty) == Op::TypeVector { self.vector(scalar, len) } else { scalar };
                let (zero, rest) = (self.zero(ty), self.apply(Op::SRem, ty, [a, b]));
                let signs = self.apply(Op::BitwiseXor, ty, [rest, b]);
                let (differs, is_zero) =
                    (self.apply(Op::SLessThan, truth, [signs, zero]), self.apply(Op::IEqual, truth, [rest, zero]));
                let moved = self.apply(Op::IAdd, ty, [rest, b]);
                let moved = self.apply(Op::Select, ty, [differs, moved, rest]);
                self.apply(Op::Select, ty, [is_zero, zero, moved]);
            }
            // naga mistakes the shape of the result.
            Op::OuterProduct => {
                let column_type = index.operand(ty, 0);
                let column = |position| {
                    let factor = self.component(index.operand(column_type, 0), b, position);
                    Operand::IdRef(self.apply(Op::VectorTimesScalar, column_type, [a, factor]))
                };
                let columns: Vec<Operand> = (0..len).map(column).collect();
                self.add(Op::CompositeConstruct, ty, columns);
            }
            Op::ExtInst if index.opcode(ty) == Op::TypeFloat && is_geometric(index, &instruction) => {
                let (wide, zero, mut operands) = (self.vector(ty, 2), self.zero(ty), instruction.operands.clone());
                let refracts = operands[1] == Operand::LiteralExtInstInteger(GlslStd450Op::Refract as u32);
                for argument in operands.iter_mut().skip(2).take(if refracts { 2 } else { 3 }) {
                    *argument =
                        Operand::IdRef(self.apply(Op::CompositeConstruct, wide, [argument.unwrap_id_ref(), zero]));
                }
                let result = self.add(Op::ExtInst, wide, operands);
                self.component(ty, result, 0);
            }
            _ => return self.code.push(instruction),
        }
        self.code.last_mut().into_iter().for_each(|last| last.result_id = instruction.result_id);
    }
}
