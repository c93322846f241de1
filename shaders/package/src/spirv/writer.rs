//! Writes instructions into a module's functions.

use super::{Module, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};

/// Appends instructions to a block.
pub struct Writer<'m> {
    /// The module, for declaring types and constants. Its functions are taken out while they are rewritten.
    pub module: &'m mut Module,
    /// The id of the block's label.
    pub label: Option<u32>,
    /// The instructions that the block has so far.
    pub code: Vec<Instruction>,
    /// Whether the block is in the entry point's own function.
    pub is_in_entry_point: bool,
}

/// The id past which a module's code is no longer rewritten, if there is one.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct IdLimit(Option<u32>);

impl Module {
    /// Has [`Self::rewrite_code`] do nothing once this many more ids have been made, which bounds its time. The caller
    /// has to ask [`Self::has_outgrown_limit`] in the end, since the module is then only half rewritten.
    pub fn limit_growth(&mut self, new_ids: u32) {
        self.1 = IdLimit(Some(self.id_bound().saturating_add(new_ids)));
    }

    /// Whether the module has passed the limit of [`Self::limit_growth`].
    pub fn has_outgrown_limit(&self) -> bool {
        let IdLimit(limit) = self.1;
        limit.is_some_and(|limit| self.id_bound() > limit)
    }

    fn id_bound(&self) -> u32 {
        self.0.header.as_ref().map_or(0, |header| header.bound)
    }

    /// Replaces each instruction of each block with what `rewrite` writes for it. To keep an instruction, `rewrite`
    /// pushes it onto [`Writer::code`].
    pub fn rewrite_code(&mut self, mut rewrite: impl FnMut(&mut Writer<'_>, Instruction)) {
        self.rewrite_code_with(&mut rewrite);
    }

    /// This is not generic, so that it is compiled once for all the rewrites.
    fn rewrite_code_with(&mut self, rewrite: &mut dyn FnMut(&mut Writer<'_>, Instruction)) {
        let entry_point = self.0.entry_points.first();
        let entry_function = entry_point.map(|entry_point| id_operand(entry_point, 1));
        let mut functions = std::mem::take(&mut self.0.functions);
        for function in &mut functions {
            let is_in_entry_point = function.def_id() == entry_function;
            for block in &mut function.blocks {
                let mut writer = Writer {
                    module: self,
                    label: block.label_id(),
                    code: Vec::new(),
                    is_in_entry_point,
                };
                for instruction in block.instructions.drain(..) {
                    if writer.module.has_outgrown_limit() {
                        writer.code.push(instruction);
                    } else {
                        rewrite(&mut writer, instruction);
                    }
                }
                block.instructions = writer.code;
            }
        }
        self.0.functions = functions;
    }

    /// Inserts code at the start of the entry point.
    pub fn at_start(&mut self, write: impl FnOnce(&mut Writer<'_>)) {
        let mut write = Some(write);
        self.rewrite_code(|writer, instruction| {
            // A function's variables have to come before all its other instructions.
            if writer.is_in_entry_point
                && instruction.class.opcode != Op::Variable
                && let Some(write) = write.take()
            {
                write(writer);
            }
            writer.code.push(instruction);
        });
    }
}

impl Writer<'_> {
    /// Writes an instruction whose result has the type `ty`, and returns the id of that result.
    pub fn add(&mut self, opcode: Op, ty: u32, operands: impl IntoIterator<Item = Operand>) -> u32 {
        let id = self.module.new_id();
        let operands = operands.into_iter().collect();
        self.code
            .push(Instruction::new(opcode, Some(ty), Some(id), operands));
        id
    }

    /// Writes an instruction whose operands are all ids, and returns the id of its result.
    pub fn apply(&mut self, opcode: Op, ty: u32, values: impl IntoIterator<Item = u32>) -> u32 {
        self.add(opcode, ty, values.into_iter().map(Operand::IdRef))
    }

    /// Writes a store of `value` through `pointer`.
    pub fn store(&mut self, pointer: u32, value: u32) {
        let operands = vec![Operand::IdRef(pointer), Operand::IdRef(value)];
        self.code
            .push(Instruction::new(Op::Store, None, None, operands));
    }

    /// Returns the id of a constant of a 32-bit scalar type.
    pub fn constant(&mut self, ty: u32, bits: u32) -> u32 {
        let operands = vec![Operand::LiteralBit32(bits)];
        self.module.declare(Op::Constant, Some(ty), operands)
    }

    /// Returns a pointer to the part of a variable that the indices in `steps` lead to. `ty` is the part's type.
    pub fn pointer(&mut self, class: StorageClass, ty: u32, variable: u32, steps: &[u32]) -> u32 {
        if steps.is_empty() {
            return variable;
        }
        let int = self.module.integer_type(true);
        let mut operands = vec![variable];
        for &step in steps {
            operands.push(self.constant(int, step));
        }
        let pointer_type = self.module.pointer_type(class, ty);
        self.apply(Op::AccessChain, pointer_type, operands)
    }
}

/// Makes an instruction that has no operands and no result.
pub(super) fn without_operands(opcode: Op) -> Instruction {
    Instruction::new(opcode, None, None, Vec::new())
}
