//! Catches damage in SPIR-V from outside, which has no checksum. SPIRV-Cross and drivers crash on ids of the wrong
//! kind and on indices past the end, so those are what it looks for. It is not the whole of the specification.

use super::{Index, Module, id_operand, ids, literal_operand};
use crate::{Result, ensure};
use rspirv::dr::{Function, Instruction, Operand};
use rspirv::spirv::Op;
use std::collections::HashSet;

/// Far past any device's limit.
const MAX_LOCATION: u32 = 65_535;
/// The universal limit in the specification.
const MAX_NESTING: usize = 255;

impl Module {
    pub(super) fn check_types(&self) -> Result<()> {
        let (index, module) = (Index::new(self), &self.0);
        let check = |instruction: &Instruction, is_sound: bool| {
            let (name, id) = (
                instruction.class.opname,
                instruction.result_id.map(|id| format!(" %{id}")),
            );
            ensure!(
                is_sound,
                Shader,
                "the SPIR-V is damaged: Op{name}{} does not fit its operands",
                id.unwrap_or_default()
            );
            Ok(())
        };
        module
            .types_global_values
            .iter()
            .try_for_each(|global| check(global, index.is_sound_global(global)))?;
        module
            .debug_names
            .iter()
            .chain(&module.annotations)
            .try_for_each(|note| check(note, index.is_sound_note(note)))?;
        for entry in &module.entry_points {
            let is_global = |id| index.variables().any(|(variable, _)| variable == id);
            check(
                entry,
                ids(entry).skip(1).all(is_global)
                    && index.named_by(index.operand(id_operand(entry, 1), 1)).len() == 1,
            )?;
        }
        for function in &module.functions {
            let own: HashSet<u32> = function
                .all_inst_iter()
                .filter_map(|instruction| instruction.result_id)
                .collect();
            function
                .def
                .iter()
                .try_for_each(|def| check(def, index.is_sound_signature(function)))?;
            let mut known: HashSet<u32> = function
                .parameters
                .iter()
                .filter_map(|parameter| parameter.result_id)
                .collect();
            for instruction in function.blocks.iter().flat_map(|block| &block.instructions) {
                let is_later = |id: u32| {
                    own.contains(&id) && !known.contains(&id) && index.opcode(id) != Op::Label
                };
                let is_in_order =
                    instruction.class.opcode == Op::Phi || !ids(instruction).any(is_later);
                let is_local =
                    ids(instruction).all(|id| index.opcode(id) != Op::Label || own.contains(&id));
                check(
                    instruction,
                    is_in_order && is_local && index.is_sound_code(instruction),
                )?;
                known.extend(instruction.result_id);
            }
        }
        Ok(())
    }
}

impl Index<'_> {
    fn is_type(&self, id: u32) -> bool {
        self.definition(id)
            .is_some_and(|definition| definition.class.opname.starts_with("Type"))
    }

    fn is_data_type(&self, id: u32) -> bool {
        self.is_type(id) && !matches!(self.opcode(id), Op::TypeVoid | Op::TypeFunction)
    }

    fn is_value(&self, id: u32) -> bool {
        self.opcode(id) != Op::Function && self.is_data_type(self.type_of(id))
    }

    fn is_pointer(&self, value: u32) -> bool {
        self.opcode(self.type_of(value)) == Op::TypePointer
    }

    /// The ids that a definition names.
    fn named_by(&self, id: u32) -> Vec<u32> {
        self.definition(id).into_iter().flat_map(ids).collect()
    }

    fn integer(&self, id: u32) -> Option<u32> {
        let constant = self
            .definition(id)
            .filter(|constant| constant.class.opcode == Op::Constant)?;
        (self.opcode(self.type_of(id)) == Op::TypeInt).then(|| literal_operand(constant, 0))
    }

    /// The number of parts in a composite type, if that is fixed.
    fn len(&self, ty: u32) -> Option<u32> {
        match self.opcode(ty) {
            Op::TypeVector | Op::TypeMatrix => self.definition(ty).map(|ty| literal_operand(ty, 1)),
            Op::TypeArray => self.integer(self.operand(ty, 1)),
            Op::TypeStruct => self.definition(ty).map(|ty| ty.operands.len() as u32),
            _ => None,
        }
    }

    /// The type of one part of a composite, at a position that may only be known at run time.
    fn part(&self, ty: u32, position: Option<u32>) -> Option<u32> {
        match self.opcode(ty) {
            Op::TypeStruct => self
                .definition(ty)?
                .operands
                .get(position? as usize)?
                .id_ref_any(),
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => {
                Some(self.operand(ty, 0))
            }
            _ => None,
        }
    }

    /// The type that an instruction's literal positions lead to.
    fn extracted(&self, ty: u32, instruction: &Instruction) -> Option<u32> {
        let mut positions = instruction
            .operands
            .iter()
            .filter_map(|operand| match *operand {
                Operand::LiteralBit32(position) => Some(position),
                _ => None,
            });
        positions.try_fold(ty, |ty, at| {
            self.part(ty, Some(at))
                .filter(|_| self.len(ty).is_none_or(|len| at < len))
        })
    }

    /// Does a type nest no deeper than the limit?
    fn is_shallow(&self, ty: u32) -> bool {
        let mut level = HashSet::from([ty]);
        (0..=MAX_NESTING).any(|_| {
            level = level
                .iter()
                .flat_map(|&ty| self.named_by(ty))
                .filter(|&part| self.is_type(part))
                .collect();
            level.is_empty()
        })
    }

    fn is_sound_global(&self, global: &Instruction) -> bool {
        let (first, ty, number) = (
            id_operand(global, 0),
            global.result_type.unwrap_or(0),
            |at| literal_operand(global, at),
        );
        let is_scalar = |ty| matches!(self.opcode(ty), Op::TypeBool | Op::TypeInt | Op::TypeFloat);
        match global.class.opcode {
            Op::TypeInt => [8, 16, 32, 64].contains(&number(0)) && number(1) <= 1,
            Op::TypeFloat => [16, 32, 64].contains(&number(0)),
            Op::TypeVector => is_scalar(first) && (2..=4).contains(&number(1)),
            Op::TypeMatrix => self.opcode(first) == Op::TypeVector && (2..=4).contains(&number(1)),
            Op::TypeImage => is_scalar(first),
            Op::TypeSampledImage => self.opcode(first) == Op::TypeImage,
            Op::TypeArray => {
                let len = id_operand(global, 1);
                let is_counted =
                    self.opcode(self.type_of(len)) == Op::TypeInt && self.integer(len) != Some(0);
                is_counted && self.is_data_type(first) && self.is_shallow(first)
            }
            Op::TypeRuntimeArray | Op::TypeStruct | Op::TypePointer => {
                ids(global).all(|part| self.is_data_type(part) && self.is_shallow(part))
            }
            Op::TypeFunction => {
                self.is_type(first) && ids(global).skip(1).all(|part| self.is_data_type(part))
            }
            Op::Constant | Op::SpecConstant => {
                matches!(self.opcode(ty), Op::TypeInt | Op::TypeFloat)
            }
            Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                self.opcode(ty) == Op::TypeBool
            }
            Op::ConstantComposite | Op::SpecConstantComposite => self.fills(ty, global),
            _ => self.is_sound_code(global),
        }
    }

    /// Are an instruction's operands exactly the parts of a composite type?
    fn fills(&self, ty: u32, instruction: &Instruction) -> bool {
        let is_part = |(position, part)| self.part(ty, Some(position)) == Some(self.type_of(part));
        let count = instruction.operands.len() as u32;
        self.is_data_type(ty)
            && self.len(ty).is_none_or(|len| len == count)
            && (0..).zip(ids(instruction)).all(is_part)
    }

    fn is_sound_note(&self, note: &Instruction) -> bool {
        use rspirv::spirv::Decoration::{Component, Location};
        match note.operands[..] {
            [
                ..,
                Operand::Decoration(Location | Component),
                Operand::LiteralBit32(number),
            ] if number > MAX_LOCATION => false,
            [Operand::IdRef(ty), Operand::LiteralBit32(member), ..] => {
                self.opcode(ty) == Op::TypeStruct && self.part(ty, Some(member)).is_some()
            }
            _ => true,
        }
    }

    fn is_sound_signature(&self, function: &Function) -> bool {
        let ty = self.operand(function.def_id().unwrap_or(0), 1);
        let types = function
            .def
            .iter()
            .chain(&function.parameters)
            .filter_map(|instruction| instruction.result_type);
        self.opcode(ty) == Op::TypeFunction
            && types.eq(self.named_by(ty))
            && !function.blocks.is_empty()
    }

    fn is_sound_code(&self, code: &Instruction) -> bool {
        let ([first, second], ty) = (
            [0, 1].map(|position| id_operand(code, position)),
            code.result_type,
        );
        let is_label = |id| self.opcode(id) == Op::Label;
        let are_values = |skipped| ids(code).skip(skipped).all(|id| self.is_value(id));
        let (opcode, has_type) = (code.class.opcode, |id| Some(self.type_of(id)) == ty);
        let fits = match opcode {
            Op::Branch | Op::SelectionMerge | Op::LoopMerge => return ids(code).all(is_label),
            Op::BranchConditional | Op::Switch => {
                return self.is_value(first) && ids(code).skip(1).all(is_label);
            }
            Op::Phi => {
                return ids(code).step_by(2).all(has_type)
                    && ids(code).skip(1).step_by(2).all(is_label);
            }
            Op::FunctionCall => {
                let types = ty
                    .into_iter()
                    .chain(ids(code).skip(1).map(|argument| self.type_of(argument)));
                return self.opcode(first) == Op::Function
                    && types.eq(self.named_by(self.operand(first, 1)));
            }
            Op::ExtInst => {
                let set = self
                    .definition(first)
                    .filter(|set| set.class.opcode == Op::ExtInstImport);
                let is_glsl = set.is_some_and(|set| set.operands == ["GLSL.std.450".into()]);
                return set.is_some() && (!is_glsl || code.operands.len() > 2 && are_values(1));
            }
            Op::Line => return self.opcode(first) == Op::String,
            Op::Variable => {
                let pointer = self
                    .definition(ty.unwrap_or(0))
                    .filter(|pointer| pointer.class.opcode == Op::TypePointer);
                pointer.is_some_and(|pointer| {
                    pointer.operands[0] == code.operands[0]
                        && ids(code).all(|initial| self.type_of(initial) == id_operand(pointer, 1))
                })
            }
            Op::Load => self.is_pointer(first) && Some(self.pointee(first)) == ty,
            Op::Store => self.is_pointer(first) && self.pointee(first) == self.type_of(second),
            Op::AccessChain | Op::InBoundsAccessChain => {
                let reached = ids(code)
                    .skip(1)
                    .try_fold(self.pointee(first), |ty, position| {
                        self.part(ty, self.integer(position))
                    });
                self.is_pointer(first)
                    && reached.is_some()
                    && reached == code.result_id.map(|id| self.pointee(id))
            }
            Op::ArrayLength => self.extracted(self.pointee(first), code).is_some(),
            Op::CompositeExtract => self.extracted(self.type_of(first), code) == ty,
            Op::CompositeInsert => {
                has_type(second)
                    && self.extracted(self.type_of(second), code) == Some(self.type_of(first))
            }
            Op::CompositeConstruct => {
                self.opcode(ty.unwrap_or(0)) == Op::TypeVector || self.fills(ty.unwrap_or(0), code)
            }
            Op::VectorShuffle => {
                let total = [first, second]
                    .iter()
                    .map(|&vector| self.len(self.type_of(vector)).unwrap_or(0))
                    .fold(0, u32::saturating_add);
                (2..code.operands.len())
                    .map(|at| literal_operand(code, at))
                    .all(|component| component < total || component == u32::MAX)
            }
            _ => true,
        };
        fits && are_values(0) && ty.is_none_or(|ty| self.is_data_type(ty))
    }
}
