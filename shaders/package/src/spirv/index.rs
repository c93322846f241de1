//! Looks things up in a module by id.
//!
//! SPIR-V never defines the id 0. A lookup that finds no id returns 0, and a lookup of 0 finds nothing. So lookups
//! can be chained, as in `index.opcode(index.pointee(id))`, and even on a damaged module they never panic.

use super::constants::Value;
use super::{Module, Walk};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// The id in operand `position`, or 0, which names nothing.
pub fn id_operand(instruction: &Instruction, position: usize) -> u32 {
    let operand = instruction.operands.get(position);
    operand.and_then(Operand::id_ref_any).unwrap_or(0)
}

/// The ids among an instruction's operands.
pub fn ids(instruction: &Instruction) -> impl Iterator<Item = u32> {
    instruction.operands.iter().filter_map(Operand::id_ref_any)
}

/// The 32-bit literal in operand `position`, or 0 if there is none.
pub fn literal_operand(instruction: &Instruction, position: usize) -> u32 {
    let operand = instruction.operands.get(position);
    operand.and_then(as_literal).unwrap_or(0)
}

/// The value of an operand, if it is a 32-bit literal.
pub(super) fn as_literal(operand: &Operand) -> Option<u32> {
    match *operand {
        Operand::LiteralBit32(value) => Some(value),
        _ => None,
    }
}

/// What a name or a decoration applies to: an id, or one member of a structure type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Target {
    id: u32,
    member: Option<u32>,
}

/// Tables of a module's definitions, names, decorations and constant values.
pub struct Index<'m> {
    /// The indexed module.
    pub module: &'m dr::Module,
    /// By id.
    definitions: Vec<Option<&'m Instruction>>,
    names: HashMap<Target, &'m str>,
    /// The operands that follow each decoration.
    decorations: HashMap<(Target, Decoration), &'m [Operand]>,
    /// The value of each constant that can be evaluated. Specialization constants have their defaults.
    pub(super) values: HashMap<u32, Value>,
}

impl<'m> Index<'m> {
    /// Indexes a module and evaluates its constants.
    pub fn new(Module(module, _): &'m Module) -> Self {
        let bound = module.header.as_ref().map_or(0, |header| header.bound);
        let mut definitions = vec![None; bound as usize];
        for instruction in module.walk() {
            if let Some(id) = instruction.result_id {
                definitions[id as usize] = Some(instruction);
            }
        }
        let mut index = Self {
            module,
            definitions,
            names: HashMap::new(),
            decorations: HashMap::new(),
            values: HashMap::new(),
        };
        for annotation in module.debug_names.iter().chain(&module.annotations) {
            index.add_annotation(annotation);
        }
        index.evaluate_constants();
        index
    }

    /// Records a name or a decoration.
    fn add_annotation(&mut self, annotation: &'m Instruction) {
        let [Operand::IdRef(id), after_id @ ..] = &annotation.operands[..] else {
            return;
        };
        let member = after_id.first().and_then(as_literal);
        let target = Target { id: *id, member };
        let content = if member.is_some() {
            &after_id[1..]
        } else {
            after_id
        };
        match content {
            [Operand::LiteralString(name)] => {
                self.names.insert(target, name);
            }
            [Operand::Decoration(decoration), operands @ ..] => {
                self.decorations.insert((target, *decoration), operands);
            }
            _ => {}
        }
    }

    /// The instruction that defines `id`.
    pub fn definition(&self, id: u32) -> Option<&'m Instruction> {
        *self.definitions.get(id as usize)?
    }

    /// The opcode that defines `id`, or `OpNop` if nothing does.
    pub fn opcode(&self, id: u32) -> Op {
        self.definition(id)
            .map_or(Op::Nop, |instruction| instruction.class.opcode)
    }

    /// The id in operand `position` of the definition of `id`, or 0.
    pub fn operand(&self, id: u32, position: usize) -> u32 {
        self.definition(id)
            .map_or(0, |instruction| id_operand(instruction, position))
    }

    /// The ids among the operands of the definition of `id`.
    pub(super) fn operand_ids(&self, id: u32) -> impl Iterator<Item = u32> + use<'m> {
        self.definition(id).into_iter().flat_map(ids)
    }

    /// The type of the value `id`, or 0.
    pub fn type_of(&self, id: u32) -> u32 {
        self.definition(id)
            .and_then(|instruction| instruction.result_type)
            .unwrap_or(0)
    }

    /// The type that the pointer `id` points to.
    pub fn pointee(&self, id: u32) -> u32 {
        self.operand(self.type_of(id), 1)
    }

    /// The element type of an array of any depth, or the type itself if it is no array.
    pub fn innermost(&self, mut ty: u32) -> u32 {
        while matches!(self.opcode(ty), Op::TypeArray | Op::TypeRuntimeArray) {
            ty = self.operand(ty, 0);
        }
        ty
    }

    /// The types `roots`, and every type and array length that they are built from.
    pub fn types_within(&self, roots: impl IntoIterator<Item = u32>) -> HashSet<u32> {
        let mut found = HashSet::new();
        let mut pending = Vec::from_iter(roots);
        while let Some(ty) = pending.pop() {
            if found.insert(ty) {
                pending.extend(self.operand_ids(ty));
            }
        }
        found
    }

    /// The debug name of an id or a member, or the empty string.
    pub fn name(&self, id: u32, member: Option<u32>) -> &'m str {
        self.names
            .get(&Target { id, member })
            .copied()
            .unwrap_or_default()
    }

    /// The operands of a decoration, if the id or member has it.
    fn decoration(
        &self,
        id: u32,
        member: Option<u32>,
        decoration: Decoration,
    ) -> Option<&'m [Operand]> {
        let target = Target { id, member };
        self.decorations.get(&(target, decoration)).copied()
    }

    /// Whether an id or a member has this decoration.
    pub fn has(&self, id: u32, member: Option<u32>, decoration: Decoration) -> bool {
        self.decoration(id, member, decoration).is_some()
    }

    /// The number in a decoration of an id or a member.
    pub fn number(&self, id: u32, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        let operands = self.decoration(id, member, decoration)?;
        as_literal(operands.first()?)
    }

    /// The built-in that an id or a member stands for.
    pub fn built_in(&self, id: u32, member: Option<u32>) -> Option<BuiltIn> {
        match self.decoration(id, member, Decoration::BuiltIn)? {
            [Operand::BuiltIn(built_in)] => Some(*built_in),
            _ => None,
        }
    }

    /// The id and storage class of each global variable, in the order of declaration.
    pub fn variables(&self) -> impl Iterator<Item = (u32, StorageClass)> + use<'m> {
        self.module.types_global_values.iter().filter_map(|global| {
            match (global.class.opcode, global.operands.first()) {
                (Op::Variable, Some(Operand::StorageClass(class))) => {
                    Some((global.result_id?, *class))
                }
                _ => None,
            }
        })
    }

    /// The id of each global variable of one storage class, in the order of declaration.
    pub fn variables_in(&self, wanted: StorageClass) -> impl Iterator<Item = u32> + use<'m> {
        self.variables()
            .filter(move |&(_, class)| class == wanted)
            .map(|(id, _)| id)
    }

    /// The id of each global type, constant and variable, in the order of declaration.
    pub fn global_ids(&self) -> impl DoubleEndedIterator<Item = u32> + use<'m> {
        let globals = self.module.types_global_values.iter();
        globals.filter_map(|global| global.result_id)
    }

    /// The instructions of all functions.
    pub fn code(&self) -> impl Iterator<Item = &'m Instruction> + use<'m> {
        let functions = self.module.functions.iter();
        functions.flat_map(|function| function.walk())
    }
}
