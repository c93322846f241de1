//! The ways in which a fragment shader discards.

use super::Module;
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{Capability, FunctionControl, Op};

impl Module {
    /// Turns SPIR-V 1.6's two words for `discard` into `OpKill`, which is all that OpenGL and naga have.
    pub fn discard_by_killing(&mut self) {
        let (mut killer, plain) = (None, |opcode| {
            Instruction::new(opcode, None, None, Vec::new())
        });
        let void = self.declare(Op::TypeVoid, None, Vec::new());
        self.rewrite_code(|writer, instruction| match instruction.class.opcode {
            Op::TerminateInvocation => writer.code.push(plain(Op::Kill)),
            // `OpKill` would end the block, so it gets a function of its own.
            Op::DemoteToHelperInvocation => {
                let function = *killer.get_or_insert_with(|| writer.module.new_id());
                writer.apply(Op::FunctionCall, void, [function]);
            }
            _ => writer.code.push(instruction),
        });
        self.0
            .capabilities
            .retain(|line| line.operands != [Capability::DemoteToHelperInvocation.into()]);
        let Some(id) = killer else { return };
        let signature = self.declare(Op::TypeFunction, None, vec![Operand::IdRef(void)]);
        let (operands, label) = (
            vec![FunctionControl::NONE.into(), Operand::IdRef(signature)],
            Some(self.new_id()),
        );
        let label = Some(Instruction::new(Op::Label, None, label, Vec::new()));
        self.0.functions.push(Function {
            def: Some(Instruction::new(
                Op::Function,
                Some(void),
                Some(id),
                operands,
            )),
            parameters: Vec::new(),
            blocks: vec![Block {
                label,
                instructions: vec![plain(Op::Kill)],
            }],
            end: Some(plain(Op::FunctionEnd)),
        });
    }
}
