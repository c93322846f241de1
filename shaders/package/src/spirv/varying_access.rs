//! Changes how the code reaches into inputs and outputs, where NVIDIA's compilers go wrong. The declarations stay as
//! they are, so the stage still links with any other.

use super::{Index, Module, Writer, id_operand};
use crate::{ScalarType, Stage};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};

impl Module {
    /// Leaves only constant indices into the arrays and matrices that pass between stages, other than that of the
    /// vertex, and no copy of a whole array of structures.
    pub fn index_varyings_by_constants(&mut self) {
        let original = self.clone();
        let index = Index::new(&original);
        self.rewrite_code(|writer, instruction| {
            let part = Part::accessed_by(&index, &instruction);
            let Some(part) = part.filter(Part::is_awkward) else {
                return writer.code.push(instruction);
            };
            if instruction.class.opcode == Op::Store {
                return part.store(writer, id_operand(&instruction, 1));
            }
            let value = part.load(writer);
            give_result(writer, &instruction, value);
        });
        self.split_blocks_at_labels();
    }

    /// Has the vectors of 64-bit numbers that pass between stages loaded and stored whole.
    pub fn access_wide_varyings_whole(&mut self) {
        let original = self.clone();
        let index = Index::new(&original);
        self.rewrite_code(|writer, instruction| {
            let part = Part::accessed_by(&index, &instruction);
            let Some((vector, position)) = part.and_then(Part::split_off_wide_component) else {
                return writer.code.push(instruction);
            };
            let ty = vector.ty();
            let pointer = vector.pointer(writer);
            let whole = writer.apply(Op::Load, ty, [pointer]);
            if instruction.class.opcode == Op::Store {
                let operands = [whole, id_operand(&instruction, 1), position];
                let changed = writer.apply(Op::VectorInsertDynamic, ty, operands);
                return writer.store(pointer, changed);
            }
            let scalar = index.operand(ty, 0);
            let value = writer.apply(Op::VectorExtractDynamic, scalar, [whole, position]);
            give_result(writer, &instruction, value);
        });
    }
}

fn give_result(writer: &mut Writer<'_>, load: &Instruction, value: u32) {
    let operands = vec![Operand::IdRef(value)];
    let copy = Instruction::new(Op::CopyObject, load.result_type, load.result_id, operands);
    writer.code.push(copy);
}

/// One index of an access chain.
#[derive(Clone, Copy)]
struct Step {
    id: u32,
    /// Its value, if it is a constant.
    fixed: Option<u32>,
}

/// An input or an output that is no built-in, or something within one.
#[derive(Clone)]
struct Part<'a> {
    index: &'a Index<'a>,
    variable: u32,
    class: StorageClass,
    /// Whether the first step chooses a vertex.
    has_vertices: bool,
    steps: Vec<Step>,
}

/// A step that is no constant, with the number of values that it can have.
struct Choice {
    depth: usize,
    count: u32,
}

impl<'a> Part<'a> {
    /// The part that a load or a store is of.
    fn accessed_by(index: &'a Index<'a>, instruction: &Instruction) -> Option<Self> {
        if !matches!(instruction.class.opcode, Op::Load | Op::Store) {
            return None;
        }
        let (variable, ids) = index.steps_to(id_operand(instruction, 0));
        let &Operand::StorageClass(class) = index.definition(variable)?.operands.first()? else {
            return None;
        };
        index.location(variable)?;
        let has_vertices = match index.entry_point().ok()?.0 {
            Stage::TessellationControl => true,
            Stage::TessellationEvaluation | Stage::Geometry => class == StorageClass::Input,
            _ => false,
        };
        let step = |id| {
            let bits = index.bits(id).filter(|_| index.opcode(id) == Op::Constant);
            let fixed = bits.map(|bits| bits as u32);
            Step { id, fixed }
        };
        Some(Self {
            index,
            variable,
            class,
            has_vertices: has_vertices && !is_patch(index, variable),
            steps: ids.into_iter().map(step).collect(),
        })
    }

    /// The type that the first `depth` steps lead to.
    fn type_at(&self, depth: usize) -> u32 {
        let mut ty = self.index.pointee(self.variable);
        for step in &self.steps[..depth] {
            let is_structure = self.index.opcode(ty) == Op::TypeStruct;
            let member = step.fixed.filter(|_| is_structure).unwrap_or(0);
            ty = self.index.operand(ty, member as usize);
        }
        ty
    }

    fn ty(&self) -> u32 {
        self.type_at(self.steps.len())
    }

    /// The types of the elements, columns or members of a type. A scalar or a vector has none.
    fn types_in(&self, ty: u32) -> Vec<u32> {
        let index = self.index;
        let count = match index.opcode(ty) {
            Op::TypeStruct => return index.members(ty).collect(),
            Op::TypeArray => index.array_len(ty).unwrap_or(0),
            Op::TypeMatrix => index.numeric(ty).map_or(0, |matrix| matrix.columns),
            _ => 0,
        };
        vec![index.operand(ty, 0); count as usize]
    }

    fn first_choice(&self) -> Option<Choice> {
        for depth in usize::from(self.has_vertices)..self.steps.len() {
            let count = self.types_in(self.type_at(depth)).len() as u32;
            if self.steps[depth].fixed.is_none() && count > 0 {
                return Some(Choice { depth, count });
            }
        }
        None
    }

    fn is_awkward(&self) -> bool {
        let index = self.index;
        let is_array = |ty| index.opcode(ty) == Op::TypeArray;
        let has_open_len = |&ty: &u32| index.has_specialized_length(ty);
        let whole = self.type_at(self.steps.len().min(self.has_vertices.into()));
        if index.types_within([whole]).iter().any(has_open_len) {
            return false;
        }
        let holds_structures =
            |&ty: &u32| is_array(ty) && index.opcode(index.operand(ty, 0)) == Op::TypeStruct;
        let is_every_vertex = self.has_vertices && self.steps.is_empty();
        self.first_choice().is_some()
            || (!is_every_vertex && index.types_within([self.ty()]).iter().any(holds_structures))
    }

    /// The same part, but with a constant for its step at `depth`, which may be a new last one.
    fn with_step(&self, writer: &mut Writer<'_>, depth: usize, value: u32) -> Self {
        let int = writer.module.integer_type(true);
        let step = Step {
            id: writer.constant(int, value),
            fixed: Some(value),
        };
        let mut part = self.clone();
        match part.steps.get_mut(depth) {
            Some(old) => *old = step,
            None => part.steps.push(step),
        }
        part
    }

    fn pointer(&self, writer: &mut Writer<'_>) -> u32 {
        if self.steps.is_empty() {
            return self.variable;
        }
        let pointer_type = writer.module.pointer_type(self.class, self.ty());
        let steps = self.steps.iter().map(|step| step.id);
        let operands = std::iter::once(self.variable).chain(steps);
        writer.apply(Op::AccessChain, pointer_type, operands)
    }

    fn step_equals(&self, writer: &mut Writer<'_>, depth: usize, value: u32) -> u32 {
        let step = self.steps[depth].id;
        let constant = writer.constant(self.index.type_of(step), value);
        let bool_type = writer.module.numeric_type(ScalarType::Bool, 1);
        writer.apply(Op::IEqual, bool_type, [step, constant])
    }

    /// Loads each scalar or vector from every place that it may be in, and selects.
    fn load(&self, writer: &mut Writer<'_>) -> u32 {
        let ty = self.ty();
        let mut values = Vec::new();
        for position in 0..self.types_in(ty).len() as u32 {
            let inner = self.with_step(writer, self.steps.len(), position);
            values.push(inner.load(writer));
        }
        if !values.is_empty() {
            return writer.apply(Op::CompositeConstruct, ty, values);
        }
        let Some(Choice { depth, count }) = self.first_choice() else {
            let pointer = self.pointer(writer);
            return writer.apply(Op::Load, ty, [pointer]);
        };
        let mut chosen = self.with_step(writer, depth, 0).load(writer);
        for candidate in 1..count {
            let value = self.with_step(writer, depth, candidate).load(writer);
            let is_chosen = self.step_equals(writer, depth, candidate);
            chosen = writer.apply(Op::Select, ty, [is_chosen, value, chosen]);
        }
        chosen
    }

    /// Branches to the place that is meant, and stores each scalar or vector there.
    fn store(&self, writer: &mut Writer<'_>, value: u32) {
        if let Some(Choice { depth, count }) = self.first_choice() {
            for candidate in 0..count {
                let place = self.with_step(writer, depth, candidate);
                let is_chosen = self.step_equals(writer, depth, candidate);
                writer.write_if(is_chosen, |writer| place.store(writer, value));
            }
            return;
        }
        let inner_types = self.types_in(self.ty());
        if inner_types.is_empty() {
            let pointer = self.pointer(writer);
            return writer.store(pointer, value);
        }
        for (position, ty) in (0..).zip(inner_types) {
            let operands = [Operand::IdRef(value), Operand::LiteralBit32(position)];
            let inner_value = writer.add(Op::CompositeExtract, ty, operands);
            let inner = self.with_step(writer, self.steps.len(), position);
            inner.store(writer, inner_value);
        }
    }

    /// Gives the vector and the last index, if this is a component of 64 bits that no other invocation shares.
    fn split_off_wide_component(mut self) -> Option<(Self, u32)> {
        let last = self.steps.pop()?;
        let vector = self.index.numeric(self.ty())?;
        let is_wide = vector.columns == 1 && vector.scalar.size() == 8;
        let is_shared = self.class == StorageClass::Output && is_patch(self.index, self.variable);
        (is_wide && !is_shared).then_some((self, last.id))
    }
}

fn is_patch(index: &Index<'_>, variable: u32) -> bool {
    let block = index.innermost(index.pointee(variable));
    index.has(variable, None, Decoration::Patch) || index.has(block, Some(0), Decoration::Patch)
}
