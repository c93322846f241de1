use super::Module;
use super::constants::Value;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};
use std::collections::HashMap;

/// The id in operand `position`, or 0, which names nothing.
pub fn id_operand(instruction: &Instruction, position: usize) -> u32 {
    instruction
        .operands
        .get(position)
        .and_then(Operand::id_ref_any)
        .unwrap_or(0)
}

/// The ids among an instruction's operands.
pub fn ids(instruction: &Instruction) -> impl Iterator<Item = u32> {
    instruction.operands.iter().filter_map(Operand::id_ref_any)
}

/// The 32-bit literal in operand `position`, or 0.
pub fn literal_operand(instruction: &Instruction, position: usize) -> u32 {
    instruction
        .operands
        .get(position)
        .and_then(literal)
        .unwrap_or(0)
}

fn literal(operand: &Operand) -> Option<u32> {
    match *operand {
        Operand::LiteralBit32(value) => Some(value),
        _ => None,
    }
}

/// An id, or one member of a structure type.
type Target = (u32, Option<u32>);

/// Looks things up in a module by id.
pub struct Index<'m> {
    /// The indexed module.
    pub module: &'m dr::Module,
    definitions: HashMap<u32, &'m Instruction>,
    names: HashMap<Target, &'m str>,
    decorations: HashMap<(Target, Decoration), &'m [Operand]>,
    pub(super) values: HashMap<u32, Value>,
}

impl<'m> Index<'m> {
    /// Indexes a module and evaluates its constants.
    pub fn new(Module(module): &'m Module) -> Self {
        let definitions = module
            .all_inst_iter()
            .filter_map(|i| Some((i.result_id?, i)))
            .collect();
        let (mut names, mut decorations) = (HashMap::new(), HashMap::new());
        for instruction in module.debug_names.iter().chain(&module.annotations) {
            let (target, rest) = match &instruction.operands[..] {
                [Operand::IdRef(id), Operand::LiteralBit32(member), rest @ ..] => {
                    ((*id, Some(*member)), rest)
                }
                [Operand::IdRef(id), rest @ ..] => ((*id, None), rest),
                _ => continue,
            };
            match rest {
                [Operand::LiteralString(name)] => _ = names.insert(target, name.as_str()),
                [Operand::Decoration(decoration), values @ ..] => {
                    _ = decorations.insert((target, *decoration), values)
                }
                _ => {}
            }
        }
        let mut index = Self {
            module,
            definitions,
            names,
            decorations,
            values: HashMap::new(),
        };
        index.evaluate_constants();
        index
    }

    /// The instruction that defines `id`.
    pub fn definition(&self, id: u32) -> Option<&'m Instruction> {
        self.definitions.get(&id).copied()
    }

    /// The opcode that defines `id`.
    pub fn opcode(&self, id: u32) -> Op {
        self.definition(id)
            .map_or(Op::Nop, |instruction| instruction.class.opcode)
    }

    /// The id in operand `position` of the definition of `id`, or 0.
    pub fn operand(&self, id: u32, position: usize) -> u32 {
        self.definition(id)
            .map_or(0, |instruction| id_operand(instruction, position))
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

    /// The element type of an array of any depth, or the type itself.
    pub fn innermost(&self, mut ty: u32) -> u32 {
        while matches!(self.opcode(ty), Op::TypeArray | Op::TypeRuntimeArray) {
            ty = self.operand(ty, 0);
        }
        ty
    }

    /// The debug name of an id or a member, or the empty string.
    pub fn name(&self, id: u32, member: Option<u32>) -> &'m str {
        self.names.get(&(id, member)).copied().unwrap_or_default()
    }

    /// Does an id or a member have this decoration?
    pub fn has(&self, id: u32, member: Option<u32>, decoration: Decoration) -> bool {
        self.decorations.contains_key(&((id, member), decoration))
    }

    /// The number in a decoration of an id or a member.
    pub fn number(&self, id: u32, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        self.decorations
            .get(&((id, member), decoration))?
            .first()
            .and_then(literal)
    }

    /// The built-in that an id or a member stands for.
    pub fn built_in(&self, id: u32, member: Option<u32>) -> Option<BuiltIn> {
        match self.decorations.get(&((id, member), Decoration::BuiltIn))? {
            [Operand::BuiltIn(built_in)] => Some(*built_in),
            _ => None,
        }
    }

    /// The global variables, in order.
    pub fn variables(&self) -> impl Iterator<Item = (u32, StorageClass)> + use<'m> {
        self.module.types_global_values.iter().filter_map(|i| {
            match (i.class.opcode, i.operands.first()) {
                (Op::Variable, Some(Operand::StorageClass(class))) => Some((i.result_id?, *class)),
                _ => None,
            }
        })
    }

    /// The instructions of all functions.
    pub fn code(&self) -> impl Iterator<Item = &'m Instruction> + use<'m> {
        self.module
            .functions
            .iter()
            .flat_map(|function| function.all_inst_iter())
    }
}
