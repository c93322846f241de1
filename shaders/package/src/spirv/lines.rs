//! Where in the source each instruction came from.

use super::{Module, Walk, id_operand, literal_operand};
use rspirv::dr::Operand;
use rspirv::spirv::Op;
use std::collections::HashMap;

#[derive(Clone, Copy)]
struct Line {
    /// The id of the file's name.
    file: u32,
    number: u32,
}

/// A module's line numbers by result id. They are kept apart, so that no pass has to allow for them.
#[derive(Clone, Default)]
pub struct Lines {
    files: HashMap<u32, String>,
    by_id: HashMap<u32, Line>,
}

impl Lines {
    /// Reads the lines that a module states. `file_name` turns its name for a file into the one to show.
    pub fn of(module: &Module, file_name: impl Fn(&str) -> String) -> Self {
        let mut lines = Self::default();
        let mut current = None;
        for instruction in module.0.walk() {
            match (instruction.class.opcode, instruction.result_id) {
                (Op::Line, _) => {
                    current = Some(Line {
                        file: id_operand(instruction, 0),
                        number: literal_operand(instruction, 1),
                    });
                }
                (Op::NoLine | Op::Function, _) => current = None,
                (Op::String, Some(id)) => {
                    if let [Operand::LiteralString(name)] = &instruction.operands[..] {
                        lines.files.insert(id, file_name(name));
                    }
                }
                // A line outside the functions belongs to the next function, and not to what follows it here.
                (Op::Variable | Op::Constant, _) => {}
                (_, Some(id)) => lines.by_id.extend(current.map(|line| (id, line))),
                (_, None) => {}
            }
        }
        lines
    }

    /// The place of an instruction as `file:line`, if it is known.
    pub fn place_of(&self, id: u32) -> Option<String> {
        let line = self.by_id.get(&id)?;
        Some(format!("{}:{}", self.files.get(&line.file)?, line.number))
    }
}
