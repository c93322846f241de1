//! Copies at the start and the end of the entry point, through which a private variable stands in for one whose type
//! naga refuses.

use rhi_core::shader::spirv::{Index, Module, Writer, id_operand, literal_operand};
use rspirv::spirv::{Op, StorageClass};

/// A variable, and the indices that lead to a part of it.
type Path = (u32, Vec<u32>);

pub(super) struct Assignment {
    pub ty: u32,
    pub from: Path,
    pub to: Path,
}

/// The types of the members, elements or columns of a type. Scalars and vectors have none.
pub(super) fn parts(index: &Index<'_>, ty: u32) -> Vec<u32> {
    let Some(ty) = index.definition(ty) else {
        return Vec::new();
    };
    let count = match ty.class.opcode {
        Op::TypeStruct => {
            return (0..ty.operands.len())
                .map(|member| id_operand(ty, member))
                .collect();
        }
        Op::TypeMatrix => literal_operand(ty, 1),
        Op::TypeArray => index
            .definition(id_operand(ty, 1))
            .map_or(0, |length| literal_operand(length, 0)),
        _ => 0,
    };
    vec![id_operand(ty, 0); count as usize]
}

/// Pointers into the variable keep their old storage class, which naga does not read.
pub(super) fn make_private(module: &mut Module, variable: u32, ty: u32) {
    module.remove(&[variable].into());
    module.retype_variable(variable, StorageClass::Private, ty);
}

pub(super) fn insert(module: &mut Module, mut at_start: &[Assignment], at_end: &[Assignment]) {
    module.rewrite_code(|writer, instruction| {
        if writer.is_in_entry_point && instruction.class.opcode != Op::Variable {
            assign(writer, std::mem::take(&mut at_start));
            if instruction.class.opcode == Op::Return {
                assign(writer, at_end);
            }
        }
        writer.code.push(instruction);
    });
}

fn assign(writer: &mut Writer<'_>, assignments: &[Assignment]) {
    for Assignment { ty, from, to } in assignments {
        let [from, to] = [from, to]
            .map(|(variable, steps)| writer.pointer(StorageClass::Private, *ty, *variable, steps));
        let value = writer.apply(Op::Load, *ty, [from]);
        writer.store(to, value);
    }
}
