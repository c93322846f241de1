//! Reduces the ways in which a fragment shader discards to the oldest one.

use super::Module;
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{Capability, FunctionControl, Op};

impl Module {
    /// Turns SPIR-V 1.6's two instructions for `discard` into `OpKill`, which is all that OpenGL and naga have.
    pub fn discard_by_killing(&mut self) {
        let void = self.declare(Op::TypeVoid, None, Vec::new());
        let mut kill_function = None;
        self.rewrite_code(|writer, instruction| match instruction.class.opcode {
            Op::TerminateInvocation => writer.code.push(without_operands(Op::Kill)),
            // `OpKill` would end the block, which a demotion does not. So it gets a function of its own.
            Op::DemoteToHelperInvocation => {
                let function = *kill_function.get_or_insert_with(|| writer.module.new_id());
                writer.apply(Op::FunctionCall, void, [function]);
            }
            _ => writer.code.push(instruction),
        });
        self.remove_capability(Capability::DemoteToHelperInvocation);
        if let Some(id) = kill_function {
            self.add_kill_function(id, void);
        }
    }

    /// Defines `id` as a function whose only instruction is `OpKill`.
    fn add_kill_function(&mut self, id: u32, void: u32) {
        let signature = self.declare(Op::TypeFunction, None, vec![Operand::IdRef(void)]);
        let operands = vec![FunctionControl::NONE.into(), Operand::IdRef(signature)];
        let definition = Instruction::new(Op::Function, Some(void), Some(id), operands);
        let label = Instruction::new(Op::Label, None, Some(self.new_id()), Vec::new());
        let body = Block {
            label: Some(label),
            instructions: vec![without_operands(Op::Kill)],
        };
        self.0.functions.push(Function {
            def: Some(definition),
            parameters: Vec::new(),
            blocks: vec![body],
            end: Some(without_operands(Op::FunctionEnd)),
        });
    }
}

fn without_operands(opcode: Op) -> Instruction {
    Instruction::new(opcode, None, None, Vec::new())
}
