//! Catches damage in SPIR-V from outside, which has no checksum. SPIRV-Cross and drivers crash on ids of the wrong
//! kind and on indices past the end, so those are what it looks for. It is not the whole of the specification.

use super::index::as_literal;
use super::{Index, Module, Walk, id_operand, ids, literal_operand};
use crate::{Result, bail};
use rspirv::dr::{Function, Instruction, Operand};
use rspirv::spirv::{Decoration, Op};
use std::collections::HashSet;

/// The highest location or component that is accepted. It is far past any device's limit.
const MAX_LOCATION: u32 = 65_535;
/// The specification's universal limit on the nesting of types.
const MAX_NESTING: usize = 255;
/// In `OpVectorShuffle`, this component selects an undefined value.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl Module {
    /// Checks that each instruction has operands of the kinds and types that it takes.
    pub(super) fn check_types(&self) -> Result<()> {
        let index = Index::new(self);
        let module = &self.0;
        for global in &module.types_global_values {
            require(global, index.is_sound_global(global))?;
        }
        for annotation in module.debug_names.iter().chain(&module.annotations) {
            require(annotation, index.is_sound_annotation(annotation))?;
        }
        for entry_point in &module.entry_points {
            require(entry_point, index.is_sound_entry_point(entry_point))?;
        }
        for function in &module.functions {
            check_function(&index, function)?;
        }
        Ok(())
    }
}

/// Fails with an error that names `instruction`, unless it `is_sound`.
fn require(instruction: &Instruction, is_sound: bool) -> Result<()> {
    if is_sound {
        return Ok(());
    }
    let name = instruction.class.opname;
    let id = match instruction.result_id {
        Some(id) => format!(" %{id}"),
        None => String::new(),
    };
    bail!(
        Shader,
        "the SPIR-V is damaged: Op{name}{id} does not fit its operands"
    )
}

fn check_function(index: &Index<'_>, function: &Function) -> Result<()> {
    if let Some(definition) = &function.def {
        require(definition, index.is_sound_signature(function))?;
    }

    let result_id = |instruction: &Instruction| instruction.result_id;
    let local_ids: HashSet<u32> = function.walk().filter_map(result_id).collect();
    let mut defined: HashSet<u32> = function.parameters.iter().filter_map(result_id).collect();
    for instruction in function.blocks.iter().flat_map(|block| &block.instructions) {
        let is_in_scope = |id: u32| {
            if index.is_label(id) {
                // A branch may go forwards, but not into another function.
                return local_ids.contains(&id);
            }
            // Only a phi may name a value that its function defines later.
            let is_defined_later = local_ids.contains(&id) && !defined.contains(&id);
            !is_defined_later || instruction.class.opcode == Op::Phi
        };
        let is_sound = ids(instruction).all(is_in_scope) && index.is_sound_instruction(instruction);
        require(instruction, is_sound)?;
        defined.extend(instruction.result_id);
    }
    Ok(())
}

/// The rules for declarations.
impl Index<'_> {
    fn is_sound_global(&self, global: &Instruction) -> bool {
        let ty = global.result_type.unwrap_or(0);
        let first = id_operand(global, 0);
        let literal = |position| literal_operand(global, position);
        let is_part_type = |part| self.is_data_type(part) && self.is_within_nesting_limit(part);
        match global.class.opcode {
            Op::TypeInt => matches!(literal(0), 8 | 16 | 32 | 64) && matches!(literal(1), 0 | 1),
            Op::TypeFloat => matches!(literal(0), 16 | 32 | 64),
            Op::TypeVector => self.is_scalar_type(first) && matches!(literal(1), 2..=4),
            Op::TypeMatrix => self.opcode(first) == Op::TypeVector && matches!(literal(1), 2..=4),
            Op::TypeImage => self.is_scalar_type(first),
            Op::TypeSampledImage => self.opcode(first) == Op::TypeImage,
            Op::TypeArray => {
                let len = id_operand(global, 1);
                let is_integer = self.opcode(self.type_of(len)) == Op::TypeInt;
                is_integer && self.plain_integer(len) != Some(0) && is_part_type(first)
            }
            Op::TypeRuntimeArray | Op::TypeStruct | Op::TypePointer => {
                ids(global).all(is_part_type)
            }
            Op::TypeForwardPointer => true,
            Op::TypeCooperativeMatrixKHR => {
                self.is_scalar_type(first) && ids(global).skip(1).all(|id| self.is_value(id))
            }
            Op::SpecConstantOp
                if global.operands[0]
                    == Operand::LiteralSpecConstantOpInteger(Op::CooperativeMatrixLengthKHR) =>
            {
                self.opcode(id_operand(global, 1)) == Op::TypeCooperativeMatrixKHR
            }
            Op::TypeFunction => {
                let mut parameters = ids(global).skip(1);
                self.is_type(first) && parameters.all(|parameter| self.is_data_type(parameter))
            }
            Op::Constant | Op::SpecConstant => {
                matches!(self.opcode(ty), Op::TypeInt | Op::TypeFloat)
            }
            Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                self.opcode(ty) == Op::TypeBool
            }
            Op::ConstantComposite | Op::SpecConstantComposite => self.has_all_parts(global, ty),
            _ => self.is_sound_instruction(global),
        }
    }

    /// Checks a name or a decoration.
    fn is_sound_annotation(&self, annotation: &Instruction) -> bool {
        use Decoration::{Component, Location};
        let operands = &annotation.operands[..];
        if let [
            ..,
            Operand::Decoration(Location | Component),
            Operand::LiteralBit32(number),
        ] = *operands
            && number > MAX_LOCATION
        {
            return false;
        }
        if let [Operand::IdRef(ty), Operand::LiteralBit32(member), ..] = *operands {
            return self.opcode(ty) == Op::TypeStruct && self.part_type(ty, Some(member)).is_some();
        }
        true
    }

    /// An entry point lists only global variables, and its function takes no parameters.
    fn is_sound_entry_point(&self, entry_point: &Instruction) -> bool {
        let is_global_variable = |id| self.variables().any(|(variable, _)| variable == id);
        let function = id_operand(entry_point, 1);
        let mut interface = ids(entry_point).skip(1);
        interface.all(is_global_variable) && self.signature(function).count() == 1
    }

    /// A function has a body, and the result and parameters that its type states.
    fn is_sound_signature(&self, function: &Function) -> bool {
        let Some(id) = function.def_id() else {
            return false;
        };
        let declarations = function.def.iter().chain(&function.parameters);
        let declared_types = declarations.filter_map(|declaration| declaration.result_type);
        self.opcode(self.operand(id, 1)) == Op::TypeFunction
            && declared_types.eq(self.signature(id))
            && !function.blocks.is_empty()
    }
}

/// The rules for code.
impl Index<'_> {
    fn is_sound_instruction(&self, instruction: &Instruction) -> bool {
        let first = id_operand(instruction, 0);
        let is_label = |id| self.is_label(id);
        match instruction.class.opcode {
            Op::Branch | Op::SelectionMerge | Op::LoopMerge => ids(instruction).all(is_label),
            Op::BranchConditional | Op::Switch => {
                self.is_value(first) && ids(instruction).skip(1).all(is_label)
            }
            Op::Phi => {
                let mut values = ids(instruction).step_by(2);
                let mut predecessors = ids(instruction).skip(1).step_by(2);
                values.all(|value| Some(self.type_of(value)) == instruction.result_type)
                    && predecessors.all(is_label)
            }
            Op::FunctionCall => {
                let argument_types = ids(instruction).skip(1).map(|id| self.type_of(id));
                let types = instruction.result_type.into_iter().chain(argument_types);
                self.opcode(first) == Op::Function && types.eq(self.signature(first))
            }
            Op::ExtInst => self.is_sound_extended_instruction(instruction),
            Op::CooperativeMatrixLengthKHR => self.opcode(first) == Op::TypeCooperativeMatrixKHR,
            Op::Line => self.opcode(first) == Op::String,
            // All other instructions take values, and give a value or nothing.
            _ => {
                self.do_types_agree(instruction)
                    && ids(instruction).all(|id| self.is_value(id))
                    && instruction
                        .result_type
                        .is_none_or(|ty| self.is_data_type(ty))
            }
        }
    }

    fn is_sound_extended_instruction(&self, instruction: &Instruction) -> bool {
        let Some(set) = self.definition(id_operand(instruction, 0)) else {
            return false;
        };
        if set.class.opcode != Op::ExtInstImport {
            return false;
        }
        // Reflection refuses the other sets, with a better message.
        if set.operands != ["GLSL.std.450".into()] {
            return true;
        }
        // The arguments follow the set and the number of the instruction.
        let has_arguments = instruction.operands.len() > 2;
        has_arguments && ids(instruction).skip(1).all(|id| self.is_value(id))
    }

    /// Whether the types of the operands and the result agree, for the instructions on memory and composites.
    fn do_types_agree(&self, instruction: &Instruction) -> bool {
        let result_type = instruction.result_type;
        let first = id_operand(instruction, 0);
        let second = id_operand(instruction, 1);
        match instruction.class.opcode {
            Op::Variable => self.is_sound_variable(instruction),
            Op::Load => self.is_pointer(first) && Some(self.pointee(first)) == result_type,
            Op::Store => self.is_pointer(first) && self.pointee(first) == self.type_of(second),
            Op::AccessChain | Op::InBoundsAccessChain => self.is_sound_access_chain(instruction),
            Op::ArrayLength => self
                .selected_type(self.pointee(first), instruction)
                .is_some(),
            Op::CompositeExtract => {
                self.selected_type(self.type_of(first), instruction) == result_type
            }
            Op::CompositeInsert => {
                let composite_type = self.type_of(second);
                Some(composite_type) == result_type
                    && self.selected_type(composite_type, instruction) == Some(self.type_of(first))
            }
            // A vector may be made of shorter vectors, so its operands are not counted.
            Op::CompositeConstruct => result_type.is_some_and(|ty| {
                self.opcode(ty) == Op::TypeVector || self.has_all_parts(instruction, ty)
            }),
            Op::VectorShuffle => self.is_sound_shuffle(instruction),
            _ => true,
        }
    }

    /// A variable has the storage class of its pointer type, and any initialiser has the type that it points to.
    fn is_sound_variable(&self, variable: &Instruction) -> bool {
        let Some(pointer_type) = variable.result_type.and_then(|ty| self.definition(ty)) else {
            return false;
        };
        let pointee = id_operand(pointer_type, 1);
        pointer_type.class.opcode == Op::TypePointer
            && pointer_type.operands[0] == variable.operands[0]
            && ids(variable).all(|initializer| self.type_of(initializer) == pointee)
    }

    /// The indices of an access chain lead from the type of its base to that of its result.
    fn is_sound_access_chain(&self, chain: &Instruction) -> bool {
        let base = id_operand(chain, 0);
        let mut reached = self.pointee(base);
        for step in ids(chain).skip(1) {
            let Some(part) = self.part_type(reached, self.plain_integer(step)) else {
                return false;
            };
            reached = part;
        }
        self.is_pointer(base)
            && chain
                .result_id
                .is_some_and(|result| self.pointee(result) == reached)
    }

    /// A shuffle selects only components that its two vectors have.
    fn is_sound_shuffle(&self, shuffle: &Instruction) -> bool {
        let component_count = |position| {
            let vector = id_operand(shuffle, position);
            self.part_count(self.type_of(vector)).unwrap_or(0)
        };
        let available = component_count(0).saturating_add(component_count(1));
        let mut selected = shuffle.operands.iter().filter_map(as_literal);
        selected.all(|component| component < available || component == UNDEFINED_COMPONENT)
    }
}

/// The questions that the rules ask.
impl Index<'_> {
    fn is_label(&self, id: u32) -> bool {
        self.opcode(id) == Op::Label
    }

    fn is_type(&self, id: u32) -> bool {
        self.definition(id)
            .is_some_and(|definition| definition.class.opname.starts_with("Type"))
    }

    /// Whether `id` is a type that a value can have.
    fn is_data_type(&self, id: u32) -> bool {
        self.is_type(id) && !matches!(self.opcode(id), Op::TypeVoid | Op::TypeFunction)
    }

    fn is_scalar_type(&self, id: u32) -> bool {
        matches!(self.opcode(id), Op::TypeBool | Op::TypeInt | Op::TypeFloat)
    }

    fn is_value(&self, id: u32) -> bool {
        self.opcode(id) != Op::Function && self.is_data_type(self.type_of(id))
    }

    fn is_pointer(&self, value: u32) -> bool {
        self.opcode(self.type_of(value)) == Op::TypePointer
    }

    /// The type of a function's result, and then those of its parameters.
    fn signature(&self, function: u32) -> impl Iterator<Item = u32> {
        self.operand_ids(self.operand(function, 1))
    }

    /// The value of an integer constant that no specialization can change.
    fn plain_integer(&self, id: u32) -> Option<u32> {
        let constant = self.definition(id)?;
        let is_plain = constant.class.opcode == Op::Constant;
        let is_integer = self.opcode(self.type_of(id)) == Op::TypeInt;
        (is_plain && is_integer).then(|| literal_operand(constant, 0))
    }

    /// The number of parts in a composite type, if that is fixed.
    fn part_count(&self, ty: u32) -> Option<u32> {
        let definition = self.definition(ty)?;
        match definition.class.opcode {
            Op::TypeVector | Op::TypeMatrix => Some(literal_operand(definition, 1)),
            Op::TypeArray => self.plain_integer(id_operand(definition, 1)),
            Op::TypeStruct => Some(definition.operands.len() as u32),
            _ => None,
        }
    }

    /// The type of one part of a composite. The position is `None` if it is only known at run time.
    fn part_type(&self, ty: u32, position: Option<u32>) -> Option<u32> {
        let definition = self.definition(ty)?;
        match definition.class.opcode {
            Op::TypeStruct => definition.operands.get(position? as usize)?.id_ref_any(),
            Op::TypeVector
            | Op::TypeMatrix
            | Op::TypeArray
            | Op::TypeRuntimeArray
            | Op::TypeCooperativeMatrixKHR => Some(id_operand(definition, 0)),
            _ => None,
        }
    }

    /// The type of the part of `ty` that an instruction's literal indices select, if they are all in range.
    fn selected_type(&self, mut ty: u32, instruction: &Instruction) -> Option<u32> {
        for position in instruction.operands.iter().filter_map(as_literal) {
            if self.part_count(ty).is_some_and(|count| position >= count) {
                return None;
            }
            ty = self.part_type(ty, Some(position))?;
        }
        Some(ty)
    }

    /// Whether an instruction's operands are exactly the parts of the composite type `ty`.
    fn has_all_parts(&self, instruction: &Instruction, ty: u32) -> bool {
        let operand_count = instruction.operands.len() as u32;
        let fits =
            |(position, part)| self.part_type(ty, Some(position)) == Some(self.type_of(part));
        self.is_data_type(ty)
            && self
                .part_count(ty)
                .is_none_or(|count| count == operand_count)
            && (0..).zip(ids(instruction)).all(fits)
    }

    /// Whether a type nests no deeper than [`MAX_NESTING`]. It is walked one depth at a time, so that a type which
    /// many members share is visited once for each depth, and not once for each path to it.
    fn is_within_nesting_limit(&self, ty: u32) -> bool {
        let mut at_depth = HashSet::from([ty]);
        for _ in 0..=MAX_NESTING {
            let parts = at_depth.iter().flat_map(|&outer| self.operand_ids(outer));
            at_depth = parts
                .filter(|&part| self.is_type(part) && !self.is_address_type(part))
                .collect();
            if at_depth.is_empty() {
                return true;
            }
        }
        false
    }
}
