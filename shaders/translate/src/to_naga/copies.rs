//! Lets a private variable stand in for an input, output or block whose type naga refuses.
//!
//! The refused variable becomes private, so the code that uses it stays as it is. New variables of
//! simpler types take its place in the interface, and the entry point copies from them when it
//! starts, or to them before it returns.

use rhi_shader::spirv::{Module, Writer};
use rspirv::spirv::{Op, StorageClass};
use std::collections::HashSet;

/// A variable, or a part of one.
pub(super) struct Place {
    pub variable: u32,
    /// The indices that lead from the variable to the part.
    pub path: Vec<u32>,
}

impl Place {
    pub fn part(variable: u32, path: Vec<u32>) -> Self {
        Self { variable, path }
    }

    fn pointer(&self, writer: &mut Writer<'_>, ty: u32) -> u32 {
        writer.pointer(StorageClass::Private, ty, self.variable, &self.path)
    }
}

/// A copy of one value of type `ty`.
pub(super) struct Assignment {
    pub ty: u32,
    pub from: Place,
    pub to: Place,
}

/// Takes a variable of type `ty` out of the interface, and makes it private. Pointers into it keep
/// their old storage class, which naga does not read.
pub(super) fn redeclare_privately(module: &mut Module, variable: u32, ty: u32) {
    module.remove(&HashSet::from([variable]));
    module.retype_variable(variable, StorageClass::Private, ty);
}

/// Inserts assignments at the start of the entry point, and before each of its returns.
pub(super) fn insert(module: &mut Module, at_start: &[Assignment], before_return: &[Assignment]) {
    let mut has_started = false;
    module.rewrite_code(|writer, instruction| {
        let opcode = instruction.class.opcode;
        // A function's variables have to come before all its other instructions.
        if writer.is_in_entry_point && opcode != Op::Variable {
            if !has_started {
                write_assignments(writer, at_start);
                has_started = true;
            }
            if opcode == Op::Return {
                write_assignments(writer, before_return);
            }
        }
        writer.code.push(instruction);
    });
}

fn write_assignments(writer: &mut Writer<'_>, assignments: &[Assignment]) {
    for assignment in assignments {
        let source = assignment.from.pointer(writer, assignment.ty);
        let destination = assignment.to.pointer(writer, assignment.ty);
        let value = writer.apply(Op::Load, assignment.ty, [source]);
        writer.store(destination, value);
    }
}
