//! Makes 16-bit inputs and outputs 32 bits wide. Many devices that compute with 16 bits cannot pass them on.

use super::{Index, Module, Writer, id_operand, ids};
use crate::{DataType, ScalarType};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Op, StorageClass};
use std::collections::HashMap;

/// More scalars, vectors and matrices than any device passes in one variable, for all the vertices of a patch.
const MAX_PARTS: u64 = 4096;

fn count_parts(ty: &DataType) -> u64 {
    match ty {
        DataType::Numeric(_) => 1,
        DataType::Array { element, len, .. } => {
            count_parts(element).saturating_mul(len.unwrap_or(0).into())
        }
        DataType::Struct { members } => members
            .iter()
            .map(|member| count_parts(&member.ty))
            .fold(1, u64::saturating_add),
    }
}

impl Module {
    /// Widens the 16-bit numbers in every input and output, and converts them where they are loaded and stored. A
    /// module that does anything else with them is left as it is.
    pub fn widen_varyings(&mut self) {
        let capability = Operand::from(Capability::StorageInputOutput16);
        if !self
            .0
            .capabilities
            .iter()
            .any(|declaration| declaration.operands.contains(&capability))
        {
            return;
        }
        let original = self.clone();
        let mut widener = Widener {
            index: Index::new(&original),
            wide_types: HashMap::new(),
        };
        // The storage class of each pointer into a variable that has changed.
        let mut pointers = HashMap::new();
        for (variable, class) in widener.index.variables() {
            let ty = widener.index.pointee(variable);
            if matches!(class, StorageClass::Input | StorageClass::Output) {
                // The capability stays, and is refused, if a type is too large to convert.
                if !widener
                    .index
                    .data_type(ty)
                    .is_ok_and(|ty| count_parts(&ty) <= MAX_PARTS)
                {
                    *self = original.clone();
                    return;
                }
                let wide = widener.widen(self, ty);
                if wide != ty {
                    self.retype_variable(variable, class, wide);
                    pointers.insert(variable, class);
                }
            }
        }

        let mut is_complete = true;
        self.rewrite_code(|writer, instruction| {
            let class = ids(&instruction).find_map(|id| pointers.get(&id).copied());
            match class {
                Some(class) => {
                    if let Some(id) = instruction
                        .result_id
                        .filter(|&id| widener.index.is_chain(id))
                    {
                        pointers.insert(id, class);
                    }
                    is_complete &= widener.rewrite_access(writer, instruction, class);
                }
                None => writer.code.push(instruction),
            }
        });
        if is_complete {
            self.remove_capability(Capability::StorageInputOutput16);
        } else {
            *self = original.clone();
        }
    }

    /// Declares a capability, unless it is declared already.
    pub(super) fn require_capability(&mut self, capability: Capability) {
        self.remove_capability(capability);
        let declaration = Instruction::new(Op::Capability, None, None, vec![capability.into()]);
        self.0.capabilities.push(declaration);
    }
}

struct Widener<'m> {
    index: Index<'m>,
    /// The counterpart of each type that has been met, which is the type itself if it holds nothing narrow.
    wide_types: HashMap<u32, u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Widen,
    Narrow,
}

impl Widener<'_> {
    fn widen(&mut self, module: &mut Module, ty: u32) -> u32 {
        if let Some(&wide) = self.wide_types.get(&ty) {
            return wide;
        }
        let wide = match self.index.scalar_type(ty) {
            Some(ScalarType::Float(16)) => {
                widen_scalar(module, ScalarType::Float(32), Capability::Float16)
            }
            Some(ScalarType::Int(16)) => {
                widen_scalar(module, ScalarType::Int(32), Capability::Int16)
            }
            Some(ScalarType::Uint(16)) => {
                widen_scalar(module, ScalarType::Uint(32), Capability::Int16)
            }
            _ => self.widen_composite(module, ty),
        };
        self.wide_types.insert(ty, wide);
        wide
    }

    fn widen_composite(&mut self, module: &mut Module, ty: u32) -> u32 {
        let opcode = self.index.opcode(ty);
        let (Some(definition), Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeStruct) =
            (self.index.definition(ty), opcode)
        else {
            return ty;
        };
        let mut operands = definition.operands.clone();
        for part in operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
            *part = self.widen(module, *part);
        }
        if operands == definition.operands {
            return ty;
        }
        if opcode != Op::TypeStruct {
            return module.declare(opcode, None, operands);
        }
        let wide = module.add_global(opcode, None, operands);
        for section in [&mut module.0.annotations, &mut module.0.debug_names] {
            let mut copies: Vec<_> = section
                .iter()
                .filter(|annotation| id_operand(annotation, 0) == ty)
                .cloned()
                .collect();
            for copy in &mut copies {
                copy.operands[0] = Operand::IdRef(wide);
            }
            section.extend(copies);
        }
        wide
    }

    /// Writes an instruction that uses a pointer into a widened variable. Returns whether it knew how.
    fn rewrite_access(
        &mut self,
        writer: &mut Writer<'_>,
        mut instruction: Instruction,
        class: StorageClass,
    ) -> bool {
        let result = instruction.result_id.unwrap_or(0);
        let ty = self.index.type_of(result);
        match instruction.class.opcode {
            Op::AccessChain | Op::InBoundsAccessChain => {
                let pointee = self.widen(writer.module, self.index.pointee(result));
                instruction.result_type = Some(writer.module.pointer_type(class, pointee));
            }
            Op::Store => {
                let value = id_operand(&instruction, 1);
                let pointee = self.index.pointee(id_operand(&instruction, 0));
                instruction.operands[1] =
                    Operand::IdRef(self.convert(writer, value, pointee, Direction::Widen));
            }
            // The only functions that take a pointer to an input are those that interpolate it.
            opcode
                if opcode == Op::Load
                    || (opcode == Op::ExtInst && class == StorageClass::Input) =>
            {
                let wide_type = self.widen(writer.module, ty);
                let wide = writer.add(opcode, wide_type, instruction.operands);
                let narrow = self.convert(writer, wide, ty, Direction::Narrow);
                instruction = Instruction::new(
                    Op::CopyObject,
                    Some(ty),
                    Some(result),
                    vec![Operand::IdRef(narrow)],
                );
            }
            _ => return false,
        }
        writer.code.push(instruction);
        true
    }

    /// Converts a value between the type `narrow` and its counterpart.
    fn convert(
        &mut self,
        writer: &mut Writer<'_>,
        value: u32,
        narrow: u32,
        direction: Direction,
    ) -> u32 {
        let wide = self.widen(writer.module, narrow);
        if wide == narrow {
            return value;
        }
        let result_type = if direction == Direction::Widen {
            wide
        } else {
            narrow
        };
        let element = self.index.operand(narrow, 0);
        let part_types: Vec<u32> = match self.index.numeric(narrow) {
            Some(numeric) if numeric.columns == 1 => {
                let opcode = match numeric.scalar {
                    ScalarType::Float(_) => Op::FConvert,
                    ScalarType::Int(_) => Op::SConvert,
                    _ => Op::UConvert,
                };
                return writer.apply(opcode, result_type, [value]);
            }
            Some(matrix) => vec![element; matrix.columns as usize],
            None if self.index.opcode(narrow) == Op::TypeArray => {
                vec![element; self.index.array_len(narrow).unwrap_or(0) as usize]
            }
            None => self.index.members(narrow).collect(),
        };
        let mut parts = Vec::new();
        for (position, narrow_part) in (0..).zip(part_types) {
            let part_type = match direction {
                Direction::Widen => narrow_part,
                Direction::Narrow => self.widen(writer.module, narrow_part),
            };
            let part = writer.add(
                Op::CompositeExtract,
                part_type,
                [Operand::IdRef(value), Operand::LiteralBit32(position)],
            );
            parts.push(self.convert(writer, part, narrow_part, direction));
        }
        writer.apply(Op::CompositeConstruct, result_type, parts)
    }
}

/// Declares the type `wide`. Converting to it takes the `arithmetic` capability, once the one for varyings is gone.
fn widen_scalar(module: &mut Module, wide: ScalarType, arithmetic: Capability) -> u32 {
    module.require_capability(arithmetic);
    module.numeric_type(wide, 1)
}
