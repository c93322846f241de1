//! Writes instructions into a module's functions.

use super::{Module, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};

/// Appends instructions to a block.
pub struct Writer<'m> {
    /// The module, with its functions taken out.
    pub module: &'m mut Module,
    /// The block's label.
    pub label: Option<u32>,
    /// The block so far.
    pub code: Vec<Instruction>,
    /// Whether the block is in the entry point's own function.
    pub is_in_entry_point: bool,
}

impl Module {
    /// Replaces each instruction of each block with what `rewrite` writes for it.
    pub fn rewrite_code(&mut self, mut rewrite: impl FnMut(&mut Writer<'_>, Instruction)) {
        let entry_point = self
            .0
            .entry_points
            .first()
            .map(|entry| id_operand(entry, 1));
        let mut functions = std::mem::take(&mut self.0.functions);
        for function in &mut functions {
            let is_in_entry_point = function.def_id() == entry_point;
            for block in &mut function.blocks {
                let mut writer = Writer {
                    module: self,
                    label: block.label_id(),
                    code: Vec::new(),
                    is_in_entry_point,
                };
                block
                    .instructions
                    .drain(..)
                    .for_each(|instruction| rewrite(&mut writer, instruction));
                block.instructions = writer.code;
            }
        }
        self.0.functions = functions;
    }
}

impl Writer<'_> {
    /// Writes an instruction with a result, and returns that.
    pub fn add(&mut self, opcode: Op, ty: u32, operands: impl IntoIterator<Item = Operand>) -> u32 {
        let id = self.module.new_id();
        self.code.push(Instruction::new(
            opcode,
            Some(ty),
            Some(id),
            operands.into_iter().collect(),
        ));
        id
    }

    /// The same, where every operand is an id.
    pub fn apply(&mut self, opcode: Op, ty: u32, values: impl IntoIterator<Item = u32>) -> u32 {
        self.add(opcode, ty, values.into_iter().map(Operand::IdRef))
    }

    /// Writes a store.
    pub fn store(&mut self, pointer: u32, value: u32) {
        self.code.push(Instruction::new(
            Op::Store,
            None,
            None,
            vec![Operand::IdRef(pointer), Operand::IdRef(value)],
        ));
    }

    /// A constant of a 32-bit scalar type.
    pub fn constant(&mut self, ty: u32, bits: u32) -> u32 {
        self.module
            .declare(Op::Constant, Some(ty), vec![Operand::LiteralBit32(bits)])
    }

    /// A pointer to the part of a variable, of type `ty`, that `steps` lead to.
    pub fn pointer(&mut self, class: StorageClass, ty: u32, variable: u32, steps: &[u32]) -> u32 {
        if steps.is_empty() {
            return variable;
        }
        let int = self.module.integer_type(true);
        let mut chain = vec![variable];
        chain.extend(steps.iter().map(|&step| self.constant(int, step)));
        let pointer = self.module.pointer_type(class, ty);
        self.apply(Op::AccessChain, pointer, chain)
    }
}
