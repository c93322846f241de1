//! Makes a `discard` end the loops around it.
//!
//! NVIDIA's Vulkan lets an invocation run on after `OpKill`, as a helper, so a loop that only the kill would end never
//! does. Such a kill becomes a flag and a return from every function, and a new entry point kills by that flag.

use super::writer::without_operands;
use super::{Index, Module, Walk, Writer, id_operand, ids};
use crate::ScalarType;
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};
use std::collections::{HashMap, HashSet};

impl Module {
    /// Rewrites the kills of a fragment shader, if any is in a loop.
    pub fn leave_loops_before_killing(&mut self) {
        let killers = self.functions_that_kill();
        let functions = self.0.functions.iter();
        let places: Vec<Place> = functions.map(|own| Place::of(own, &killers)).collect();
        // Nothing may return from a loop's last step.
        if !places.contains(&Place::Loop) || places.contains(&Place::LastStep) {
            return;
        }

        let original = self.clone();
        let index = Index::new(&original);
        let mut result_types = HashMap::new();
        for function in &original.0.functions {
            let result_type = index.type_of(function.def_id().unwrap_or(0));
            for block in &function.blocks {
                result_types.insert(block.label_id(), result_type);
            }
        }
        let bool_type = self.numeric_type(ScalarType::Bool, 1);
        let [yes, no] = [Op::ConstantTrue, Op::ConstantFalse]
            .map(|opcode| self.declare(opcode, Some(bool_type), Vec::new()));
        let flag = self.add_variable(StorageClass::Private, bool_type);

        self.rewrite_code(|writer, instruction| {
            let result_type = result_types[&writer.label];
            if instruction.class.opcode == Op::Kill {
                writer.store(flag, yes);
                return write_return(writer, &index, result_type);
            }
            let may_have_killed = may_kill(&instruction, &killers);
            writer.code.push(instruction);
            if may_have_killed {
                let is_killed = writer.apply(Op::Load, bool_type, [flag]);
                writer.leave_if(is_killed, |writer| {
                    write_return(writer, &index, result_type)
                });
            }
        });
        self.wrap_entry_point(|writer, call| {
            writer.store(flag, no);
            writer.code.push(call);
            let is_killed = writer.apply(Op::Load, bool_type, [flag]);
            writer.leave_if(is_killed, |writer| {
                writer.code.push(without_operands(Op::Kill))
            });
        });
        self.split_blocks_at_labels();
    }

    /// The functions that have a kill, or call one that may.
    fn functions_that_kill(&self) -> HashSet<u32> {
        let mut killers = HashSet::new();
        loop {
            let count = killers.len();
            for function in &self.0.functions {
                let mut code = function.walk();
                if code.any(|instruction| may_kill(instruction, &killers)) {
                    killers.extend(function.def_id());
                }
            }
            if killers.len() == count {
                return killers;
            }
        }
    }

    /// Moves the entry point's code to a new function. `write` writes the new code, around the call that it is given.
    fn wrap_entry_point(&mut self, write: impl FnOnce(&mut Writer<'_>, Instruction)) {
        let entry_id = id_operand(&self.0.entry_points[0], 1);
        let [inner_id, call_id, label_id] = [(); 3].map(|()| self.new_id());
        let mut definitions = self.0.functions.iter_mut().flat_map(|own| &mut own.def);
        let Some(inner) = definitions.find(|own| own.result_id == Some(entry_id)) else {
            return;
        };
        let definition = inner.clone();
        inner.result_id = Some(inner_id);

        let void = definition.result_type;
        let callee = vec![Operand::IdRef(inner_id)];
        let call = Instruction::new(Op::FunctionCall, void, Some(call_id), callee);
        let mut writer = Writer {
            module: self,
            label: Some(label_id),
            code: Vec::new(),
            is_in_entry_point: true,
        };
        write(&mut writer, call);
        writer.code.push(without_operands(Op::Return));
        let body = Block {
            label: Some(Instruction::new(
                Op::Label,
                None,
                Some(label_id),
                Vec::new(),
            )),
            instructions: writer.code,
        };
        self.0.functions.push(Function {
            def: Some(definition),
            parameters: Vec::new(),
            blocks: vec![body],
            end: Some(without_operands(Op::FunctionEnd)),
        });
    }
}

fn may_kill(instruction: &Instruction, killers: &HashSet<u32>) -> bool {
    match instruction.class.opcode {
        Op::Kill => true,
        Op::FunctionCall => killers.contains(&id_operand(instruction, 0)),
        _ => false,
    }
}

fn write_return(writer: &mut Writer<'_>, index: &Index<'_>, ty: u32) {
    if index.opcode(ty) == Op::TypeVoid {
        return writer.code.push(without_operands(Op::Return));
    }
    let zero = writer
        .module
        .declare(Op::ConstantNull, Some(ty), Vec::new());
    let operands = vec![Operand::IdRef(zero)];
    let instruction = Instruction::new(Op::ReturnValue, None, None, operands);
    writer.code.push(instruction);
}

/// The most awkward place in which a function may kill.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Elsewhere,
    Loop,
    /// A loop's continue construct.
    LastStep,
}

impl Place {
    fn of(function: &Function, killers: &HashSet<u32>) -> Self {
        let mut blocks = HashMap::new();
        for block in &function.blocks {
            blocks.extend(block.label_id().map(|label| (label, block)));
        }
        // Whether a kill can be reached from `start` without passing the `ends`.
        let reaches_kill = |start: u32, ends: &[u32]| {
            let mut seen: HashSet<u32> = ends.iter().copied().chain([start]).collect();
            let mut pending = vec![start];
            while let Some(label) = pending.pop() {
                let code = blocks.get(&label).map_or(&[][..], |own| &own.instructions);
                if code.iter().any(|own| may_kill(own, killers)) {
                    return true;
                }
                let targets = code.last().into_iter().flat_map(ids);
                pending.extend(targets.filter(|&target| seen.insert(target)));
            }
            false
        };

        let mut place = Self::Elsewhere;
        for (&header, block) in &blocks {
            let [.., declaration, _] = &block.instructions[..] else {
                continue;
            };
            if declaration.class.opcode != Op::LoopMerge {
                continue;
            }
            let merge = id_operand(declaration, 0);
            if reaches_kill(id_operand(declaration, 1), &[header, merge]) {
                return Self::LastStep;
            }
            if reaches_kill(header, &[merge]) {
                place = Self::Loop;
            }
        }
        place
    }
}
