//! Answers the questions about a module that several rewrites ask.

use rhi_shader::spirv::{Index, Module, id_operand, ids, literal_operand};
use rspirv::dr::{Block, Instruction, Operand};
use rspirv::spirv::{GlslStd450Op, Op, StorageClass};
use std::collections::HashMap;

/// The position of the first argument of an `OpExtInst`, after the instruction set and the number
/// of the function.
pub(super) const FIRST_GLSL_ARGUMENT: usize = 2;

/// Returns the function of GLSL's standard library that an instruction calls, if it calls one.
pub(super) fn glsl_function(index: &Index<'_>, instruction: &Instruction) -> Option<GlslStd450Op> {
    let [
        Operand::IdRef(set),
        Operand::LiteralExtInstInteger(number),
        ..,
    ] = instruction.operands[..]
    else {
        return None;
    };
    let import = index.definition(set)?;
    if import.operands != ["GLSL.std.450".into()] {
        return None;
    }
    GlslStd450Op::from_u32(number)
}

/// Returns the types of a structure's members, an array's elements or a matrix's columns. Scalars
/// and vectors count as having no parts.
pub(super) fn part_types(index: &Index<'_>, ty: u32) -> Vec<u32> {
    let Some(definition) = index.definition(ty) else {
        return Vec::new();
    };
    let count = match definition.class.opcode {
        Op::TypeStruct => return ids(definition).collect(),
        Op::TypeMatrix => literal_operand(definition, 1),
        Op::TypeArray => {
            let length = index.definition(id_operand(definition, 1));
            length.map_or(0, |constant| literal_operand(constant, 0))
        }
        _ => return Vec::new(),
    };
    vec![id_operand(definition, 0); count as usize]
}

/// Lists the global variables of one storage class.
pub(super) fn variables_in(index: &Index<'_>, wanted: StorageClass) -> impl Iterator<Item = u32> {
    index
        .variables()
        .filter(move |&(_, class)| class == wanted)
        .map(|(variable, _)| variable)
}

/// Indexes the blocks of all functions by their labels.
pub(super) fn blocks_by_label(module: &Module) -> HashMap<u32, &Block> {
    let functions = &module.0.functions;
    functions
        .iter()
        .flat_map(|function| &function.blocks)
        .filter_map(|block| Some((block.label_id()?, block)))
        .collect()
}

/// Lists the ids that the last instruction of a block names, which include every block that it can
/// branch to. A condition or a selector is listed too, but is the label of no block.
pub(super) fn branch_targets(block: &Block) -> impl Iterator<Item = u32> {
    block.instructions.last().into_iter().flat_map(ids)
}

/// The two instructions that end a block which begins a switch.
pub(super) struct SwitchHeader<'a> {
    /// The block at which the cases meet again.
    pub merge_block: u32,
    pub switch: &'a Instruction,
}

impl<'a> SwitchHeader<'a> {
    /// Returns `None` unless the block ends in a switch.
    pub fn of(block: &'a Block) -> Option<Self> {
        match &block.instructions[..] {
            [.., merge, switch] if switch.class.opcode == Op::Switch => Some(Self {
                merge_block: id_operand(merge, 0),
                switch,
            }),
            _ => None,
        }
    }
}

/// Lists all the functions of a naga module, which keeps those of entry points apart.
pub(super) fn naga_functions(
    module: &mut naga::Module,
) -> impl Iterator<Item = &mut naga::Function> {
    let ordinary = module.functions.iter_mut().map(|(_, function)| function);
    let entry_points = module
        .entry_points
        .iter_mut()
        .map(|entry_point| &mut entry_point.function);
    ordinary.chain(entry_points)
}
