//! Copies at the start and the end of the entry point, through which a private variable stands in for one whose type
//! naga refuses.

use rhi_core::shader::spirv::{Index, Module, id_operand, literal_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};

/// A variable, and the indices that lead to a part of it.
pub(super) type Path = (u32, Vec<u32>);

pub(super) struct Copy {
    pub ty: u32,
    pub from: Path,
    pub to: Path,
}

/// The types of the members, elements or columns of a type. Scalars and vectors have none.
pub(super) fn parts(index: &Index<'_>, ty: u32) -> Vec<u32> {
    let Some(ty) = index.definition(ty) else { return Vec::new() };
    let count = match ty.class.opcode {
        Op::TypeStruct => return (0..ty.operands.len()).map(|member| id_operand(ty, member)).collect(),
        Op::TypeMatrix => literal_operand(ty, 1),
        Op::TypeArray => index.definition(id_operand(ty, 1)).map_or(0, |length| literal_operand(length, 0)),
        _ => 0,
    };
    vec![id_operand(ty, 0); count as usize]
}

/// Pointers into the variable keep their old storage class, which naga does not read.
pub(super) fn make_private(module: &mut Module, variable: u32, ty: u32) {
    module.remove(&[variable].into());
    module.retype_variable(variable, StorageClass::Private, ty);
}

pub(super) fn insert(module: &mut Module, at_start: &[Copy], at_end: &[Copy]) {
    let entry = id_operand(&module.0.entry_points[0], 1);
    let mut functions = std::mem::take(&mut module.0.functions);
    let blocks = functions
        .iter_mut()
        .filter(|function| function.def_id() == Some(entry))
        .flat_map(|function| &mut function.blocks);
    for (position, code) in blocks.map(|block| &mut block.instructions).enumerate() {
        if position == 0 {
            let start = code.iter().take_while(|instruction| instruction.class.opcode == Op::Variable).count();
            code.splice(start..start, instructions(module, at_start));
        }
        if let Some(exit) = code.pop_if(|last| last.class.opcode == Op::Return) {
            code.extend(instructions(module, at_end).into_iter().chain([exit]));
        }
    }
    module.0.functions = functions;
}

fn instructions(module: &mut Module, copies: &[Copy]) -> Vec<Instruction> {
    let mut code = Vec::new();
    for Copy { ty, from, to } in copies {
        let [from, to] = [from, to].map(|path| Operand::IdRef(pointer(module, &mut code, *ty, path)));
        let value = module.new_id();
        code.push(Instruction::new(Op::Load, Some(*ty), Some(value), vec![from]));
        code.push(Instruction::new(Op::Store, None, None, vec![to, Operand::IdRef(value)]));
    }
    code
}

fn pointer(module: &mut Module, code: &mut Vec<Instruction>, ty: u32, (variable, steps): &Path) -> u32 {
    if steps.is_empty() {
        return *variable;
    }
    let uint = module.declare(Op::TypeInt, None, vec![Operand::LiteralBit32(32), Operand::LiteralBit32(0)]);
    let steps = steps.iter().map(|&step| module.declare(Op::Constant, Some(uint), vec![Operand::LiteralBit32(step)]));
    let chain = std::iter::once(*variable).chain(steps).map(Operand::IdRef).collect();
    let (pointer, id) = (module.pointer_type(StorageClass::Private, ty), module.new_id());
    code.push(Instruction::new(Op::AccessChain, Some(pointer), Some(id), chain));
    id
}
