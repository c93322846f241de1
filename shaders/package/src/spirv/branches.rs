//! Lets a rewrite put code under a condition, in the middle of a block.
//!
//! [`Writer::write_if`] leaves labels among a block's instructions. [`Module::split_blocks_at_labels`] then makes
//! blocks of them, and has to be called before anything else reads the module.

use super::{Module, Walk, Writer};
use rspirv::dr::{Block, Instruction, Operand};
use rspirv::spirv::{Op, SelectionControl};
use std::collections::HashMap;

fn statement(opcode: Op, operands: Vec<Operand>) -> Instruction {
    Instruction::new(opcode, None, None, operands)
}

fn label(id: u32) -> Instruction {
    Instruction::new(Op::Label, None, Some(id), Vec::new())
}

impl Writer<'_> {
    /// Has what `write` writes run only if `condition` is true. Its results cannot be used afterwards.
    pub fn write_if(&mut self, condition: u32, write: impl FnOnce(&mut Self)) {
        let merge = self.begin_branch(condition);
        write(self);
        self.code
            .push(statement(Op::Branch, vec![Operand::IdRef(merge)]));
        self.code.push(label(merge));
    }

    /// Like [`Self::write_if`], for code that ends with a return or a kill.
    pub(super) fn leave_if(&mut self, condition: u32, write: impl FnOnce(&mut Self)) {
        let merge = self.begin_branch(condition);
        write(self);
        self.code.push(label(merge));
    }

    /// Starts the block that runs if `condition` is true, and returns the label of the one after it.
    fn begin_branch(&mut self, condition: u32) -> u32 {
        let body = self.module.new_id();
        let merge = self.module.new_id();
        let merge_operands = vec![Operand::IdRef(merge), SelectionControl::NONE.into()];
        let branch_operands = [condition, body, merge].map(Operand::IdRef).to_vec();
        self.code
            .push(statement(Op::SelectionMerge, merge_operands));
        self.code
            .push(statement(Op::BranchConditional, branch_operands));
        self.code.push(label(body));
        merge
    }
}

impl Module {
    /// Starts a new block at each label that is among the instructions of another.
    pub fn split_blocks_at_labels(&mut self) {
        let mut functions = std::mem::take(&mut self.0.functions);
        for function in &mut functions {
            // For each block that was split, the new one that now branches to its successors.
            let mut last_parts = HashMap::new();
            for mut block in std::mem::take(&mut function.blocks) {
                let first_label = block.label_id();
                self.keep_loop_merge_in_header(&mut block);
                function.blocks.push(Block {
                    label: block.label,
                    instructions: Vec::new(),
                });
                for instruction in block.instructions {
                    if instruction.class.opcode == Op::Label {
                        last_parts.insert(first_label, instruction.result_id);
                        function.blocks.push(Block {
                            label: Some(instruction),
                            instructions: Vec::new(),
                        });
                    } else if let Some(current) = function.blocks.last_mut() {
                        current.instructions.push(instruction);
                    }
                }
            }

            let phis = function
                .walk_mut()
                .filter(|instruction| instruction.class.opcode == Op::Phi);
            for operand in phis.flat_map(|phi| &mut phi.operands) {
                if let Some(&Some(last)) = last_parts.get(&operand.id_ref_any()) {
                    *operand = Operand::IdRef(last);
                }
            }
        }
        self.0.functions = functions;
    }

    /// A loop is declared in the block that its back edge leads to. So if that block is to be split, the declaration
    /// moves up to its first part, which then holds only phis.
    fn keep_loop_merge_in_header(&mut self, block: &mut Block) {
        let header = block.label_id();
        let code = &mut block.instructions;
        let position_of = |opcode| {
            code.iter()
                .position(|instruction| instruction.class.opcode == opcode)
        };
        let (Some(_), Some(position)) = (position_of(Op::Label), position_of(Op::LoopMerge)) else {
            return;
        };
        let mut loop_merge = code.remove(position);
        let rest = self.new_id();
        // A loop of one block is its own continue target.
        if loop_merge.operands[1].id_ref_any() == header {
            loop_merge.operands[1] = Operand::IdRef(rest);
        }
        let phi_count = code
            .iter()
            .take_while(|instruction| instruction.class.opcode == Op::Phi)
            .count();
        let branch = statement(Op::Branch, vec![Operand::IdRef(rest)]);
        code.splice(phi_count..phi_count, [loop_merge, branch, label(rest)]);
    }
}
