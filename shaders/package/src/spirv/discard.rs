//! Reduces the ways in which a fragment shader discards to the oldest one, which is all that OpenGL and naga have.
//!
//! `OpKill` ends an invocation, whereas a demoted one goes on as a helper of its neighbours. Where those could tell the
//! difference, a demotion only sets a flag. That keeps the invocation from writing memory, and kills it at the end.

use super::writer::without_operands;
use super::{Index, Module, Writer, id_operand};
use crate::ScalarType;
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, FunctionControl, Op, StorageClass};

/// Whether an instruction can learn anything from other invocations, as derivatives do.
pub fn looks_at_neighbours(instruction: &Instruction) -> bool {
    const PARTS_OF_NAMES: [&str; 5] = [
        "DPd",
        "Fwidth",
        "ImplicitLod",
        "QueryLod",
        "GroupNonUniform",
    ];
    let name = instruction.class.opname;
    PARTS_OF_NAMES.iter().any(|part| name.contains(part))
}

impl Index<'_> {
    /// Whether any instruction [`looks_at_neighbours`].
    pub fn looks_at_neighbours(&self) -> bool {
        self.code().any(looks_at_neighbours)
    }

    /// Whether an instruction writes to a buffer or an image.
    fn writes_memory(&self, instruction: &Instruction) -> bool {
        match instruction.class.opcode {
            Op::Store | Op::CopyMemory => {
                let pointer_type = self.definition(self.type_of(id_operand(instruction, 0)));
                let class = pointer_type.and_then(|pointer| pointer.operands.first());
                matches!(
                    class,
                    Some(Operand::StorageClass(
                        StorageClass::StorageBuffer | StorageClass::Uniform
                    ))
                )
            }
            Op::ImageWrite => true,
            Op::AtomicLoad => false,
            _ => instruction.class.opname.starts_with("Atomic"),
        }
    }
}

impl Module {
    /// Turns SPIR-V 1.6's two instructions for `discard` into `OpKill`.
    pub fn discard_by_killing(&mut self) {
        let index = Index::new(self);
        let has = |opcode| {
            index
                .code()
                .any(|instruction| instruction.class.opcode == opcode)
        };
        let has_to_go_on = has(Op::DemoteToHelperInvocation) && index.looks_at_neighbours();
        if has(Op::IsHelperInvocationEXT) {
            self.load_helper_built_in();
        }
        if has_to_go_on {
            self.demote_only_at_end();
        }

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
        self.remove_extension("SPV_EXT_demote_to_helper_invocation");
        if let Some(id) = kill_function {
            self.add_kill_function(id, void);
        }
    }

    /// Replaces `OpIsHelperInvocationEXT` with a load of the built-in.
    fn load_helper_built_in(&mut self) {
        let bool_type = self.numeric_type(ScalarType::Bool, 1);
        let built_in =
            self.declare_built_in(StorageClass::Input, BuiltIn::HelperInvocation, bool_type);
        self.rewrite_code(|writer, mut instruction| {
            if instruction.class.opcode == Op::IsHelperInvocationEXT {
                let operands = vec![Operand::IdRef(built_in)];
                instruction =
                    Instruction::new(Op::Load, Some(bool_type), instruction.result_id, operands);
            }
            writer.code.push(instruction);
        });
    }

    /// Replaces each demotion with a flag, and demotes by that before the entry point returns.
    fn demote_only_at_end(&mut self) {
        let original = self.clone();
        let index = Index::new(&original);
        let helper = index.built_in_variable(StorageClass::Input, BuiltIn::HelperInvocation);
        let bool_type = self.numeric_type(ScalarType::Bool, 1);
        let [yes, no] = [Op::ConstantTrue, Op::ConstantFalse]
            .map(|opcode| self.declare(opcode, Some(bool_type), Vec::new()));
        let flag = self.add_variable(StorageClass::Private, bool_type);
        let is_demoted = |writer: &mut Writer<'_>| writer.apply(Op::Load, bool_type, [flag]);

        self.rewrite_code(|writer, instruction| match instruction.class.opcode {
            Op::DemoteToHelperInvocation => writer.store(flag, yes),
            Op::Load if Some(id_operand(&instruction, 0)) == helper => {
                let was_helper = writer.add(Op::Load, bool_type, instruction.operands);
                let operands = [was_helper, is_demoted(writer)]
                    .map(Operand::IdRef)
                    .to_vec();
                writer.code.push(Instruction::new(
                    Op::LogicalOr,
                    Some(bool_type),
                    instruction.result_id,
                    operands,
                ));
            }
            Op::Return if writer.is_in_entry_point => {
                let condition = is_demoted(writer);
                writer.write_if(condition, |writer| {
                    writer
                        .code
                        .push(without_operands(Op::DemoteToHelperInvocation))
                });
                writer.code.push(instruction);
            }
            _ if index.writes_memory(&instruction) => {
                let is_demoted = is_demoted(writer);
                let is_live = writer.apply(Op::LogicalNot, bool_type, [is_demoted]);
                run_if(writer, is_live, instruction);
            }
            _ => writer.code.push(instruction),
        });
        self.split_blocks_at_labels();
        self.at_start(|writer| writer.store(flag, no));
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

/// Writes an instruction under a condition. Its result, if it has one, is undefined where it does not run.
fn run_if(writer: &mut Writer<'_>, condition: u32, instruction: Instruction) {
    let Some(ty) = instruction.result_type else {
        return writer.write_if(condition, |writer| writer.code.push(instruction));
    };
    let kept = writer.module.add_variable(StorageClass::Private, ty);
    writer.write_if(condition, |writer| {
        let result = writer.add(instruction.class.opcode, ty, instruction.operands);
        writer.store(kept, result);
    });
    writer.code.push(Instruction::new(
        Op::Load,
        Some(ty),
        instruction.result_id,
        vec![Operand::IdRef(kept)],
    ));
}
