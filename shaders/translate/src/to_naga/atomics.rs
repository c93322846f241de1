//! Reshapes the variables that have atomic parts, and the code that copies them.
//!
//! In SPIR-V an operation is atomic, and in naga a type is. naga gives an atomic type to each member that such an
//! operation reaches, with all its elements. It cannot do that inside a vector, so those vectors become arrays here.
//! Nor can it load or store a composite that holds atomics, so those are copied part by part.

use super::emit::{decorate_with_number, extract};
use crate::Refusal;
use crate::memory_model::is_atomic;
use rhi_shader::spirv::{Index, Module, Walk, Writer, id_operand, ids, literal_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// Each part of a copy takes a few instructions, and drivers are slow to compile many thousands.
const MAX_COPIED_PARTS: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Member {
    structure: u32,
    position: u32,
}

/// One part of a composite type.
struct Part {
    position: u32,
    ty: u32,
    has_atomics: bool,
}

/// What naga will make atomic.
struct Atomics<'a> {
    index: &'a Index<'a>,
    variables: HashMap<u32, StorageClass>,
    members: HashSet<Member>,
    /// The new type of each composite that is, or holds, a vector with an atomic component.
    reshaped: HashMap<u32, u32>,
}

/// Rewrites what naga cannot do with atomics.
pub(super) fn rewrite(module: &mut Module) -> Result<(), Refusal> {
    if !module.0.walk().any(is_atomic) {
        return Ok(());
    }
    let original = module.clone();
    let index = Index::new(&original);
    let mut atomics = Atomics::find(&index);
    atomics.check_copies()?;
    if let Some(atomic) = index.shared_float_atomic() {
        let refusal = Refusal::new(
            "an atomic operation on a float in shared memory",
            "keep the float in a buffer",
        );
        return Err(refusal.at(atomic.result_id));
    }

    for (variable, class) in index.variables() {
        if atomics.variables.contains_key(&variable) {
            let ty = index.pointee(variable);
            let reshaped = atomics.reshape(module, ty);
            if reshaped != ty {
                module.retype_variable(variable, class, reshaped);
            }
        }
    }
    module.rewrite_code(|writer, instruction| atomics.rewrite_instruction(writer, instruction));
    Ok(())
}

/// Lists the members that a pointer passes through, on its way from its variable.
fn members_on_path(index: &Index<'_>, pointer: u32) -> Vec<Member> {
    let mut members = Vec::new();
    for chain in index.bases(pointer).filter(|&base| index.is_chain(base)) {
        let mut ty = index.pointee(index.operand(chain, 0));
        for step in index.definition(chain).into_iter().flat_map(ids).skip(1) {
            // A structure has an operand for each member. Other types name their one part type first.
            let mut position = 0;
            if index.opcode(ty) == Op::TypeStruct {
                position = index.bits(step).unwrap_or(0) as u32;
                members.push(Member {
                    structure: ty,
                    position,
                });
            }
            ty = index.operand(ty, position as usize);
        }
    }
    members
}

impl<'a> Atomics<'a> {
    fn find(index: &'a Index<'a>) -> Self {
        let classes: HashMap<u32, StorageClass> = index.variables().collect();
        let mut variables = HashMap::new();
        let mut members = HashSet::new();
        for atomic in index.code().filter(|instruction| is_atomic(instruction)) {
            let pointer = id_operand(atomic, 0);
            let variable = index.root(pointer);
            if let Some(&class) = classes.get(&variable) {
                variables.insert(variable, class);
                members.extend(members_on_path(index, pointer));
            }
        }
        Self {
            index,
            variables,
            members,
            reshaped: HashMap::new(),
        }
    }

    /// Returns the storage class of a pointer, if it points to something that is or holds an atomic.
    fn class_if_atomic(&self, pointer: u32) -> Option<StorageClass> {
        let class = self.variables.get(&self.index.root(pointer))?;
        let path = members_on_path(self.index, pointer);
        let is_atomic = path.iter().all(|member| self.members.contains(member));
        is_atomic.then_some(*class)
    }

    /// The number of elements of an array or a vector. It is 0 for other types.
    fn len(&self, ty: u32) -> u32 {
        match self.index.definition(ty) {
            Some(vector) if vector.class.opcode == Op::TypeVector => literal_operand(vector, 1),
            Some(array) if array.class.opcode == Op::TypeArray => {
                self.index.array_len(ty).unwrap_or(0)
            }
            _ => 0,
        }
    }

    /// The members of a type that holds atomics, if it is a structure.
    fn members_of(&self, structure: u32) -> Vec<Part> {
        let mut parts = Vec::new();
        for (position, ty) in (0..).zip(self.index.members(structure)) {
            let member = Member {
                structure,
                position,
            };
            parts.push(Part {
                position,
                ty,
                has_atomics: self.members.contains(&member),
            });
        }
        parts
    }

    /// The members or elements of a type that holds atomics.
    fn parts(&self, composite: u32) -> Vec<Part> {
        let mut parts = self.members_of(composite);
        parts.extend((0..self.len(composite)).map(|position| Part {
            position,
            ty: self.index.operand(composite, 0),
            has_atomics: true,
        }));
        parts
    }

    fn count_copied_parts(&self, ty: u32) -> u64 {
        let len = u64::from(self.len(ty));
        if len > 0 {
            return len.saturating_mul(self.count_copied_parts(self.index.operand(ty, 0)));
        }
        let mut count: u64 = 0;
        for member in self.members_of(ty) {
            let is_split = member.has_atomics;
            let parts = is_split.then(|| self.count_copied_parts(member.ty));
            count = count.saturating_add(parts.unwrap_or(1));
        }
        count.max(1)
    }

    fn check_copies(&self) -> Result<(), Refusal> {
        for instruction in self.index.code() {
            let pointer_count = match instruction.class.opcode {
                Op::Load | Op::Store => 1,
                Op::CopyMemory => 2,
                _ => 0,
            };
            for pointer in ids(instruction).take(pointer_count) {
                if self.class_if_atomic(pointer).is_some()
                    && self.count_copied_parts(self.index.pointee(pointer)) > MAX_COPIED_PARTS
                {
                    let construct = format!("a copy of over {MAX_COPIED_PARTS} atomics at once");
                    let refusal = Refusal::new(construct, "copy them in a loop");
                    return Err(refusal.at(instruction.result_id));
                }
            }
        }
        Ok(())
    }

    /// Returns a type like `ty`, which holds atomics, with an array for each vector of them.
    fn reshape(&mut self, module: &mut Module, ty: u32) -> u32 {
        let index = self.index;
        if let Some(&reshaped) = self.reshaped.get(&ty) {
            return reshaped;
        }
        let Some(definition) = index.definition(ty) else {
            return ty;
        };
        let mut operands = definition.operands.clone();
        match definition.class.opcode {
            Op::TypeVector => return self.replace_vector(module, ty),
            Op::TypeArray | Op::TypeRuntimeArray => {
                operands[0] = Operand::IdRef(self.reshape(module, index.operand(ty, 0)));
            }
            _ => {
                for member in self.members_of(ty) {
                    if member.has_atomics {
                        let reshaped = self.reshape(module, member.ty);
                        operands[member.position as usize] = Operand::IdRef(reshaped);
                    }
                }
            }
        }
        let mut reshaped = ty;
        if operands != definition.operands {
            reshaped = module.add_global(definition.class.opcode, None, operands);
            copy_annotations(&mut module.0.annotations, ty, reshaped);
            copy_annotations(&mut module.0.debug_names, ty, reshaped);
        }
        self.reshaped.insert(ty, reshaped);
        reshaped
    }

    fn replace_vector(&mut self, module: &mut Module, vector: u32) -> u32 {
        let scalar = self.index.operand(vector, 0);
        let uint = module.integer_type(false);
        let len = vec![Operand::LiteralBit32(self.len(vector))];
        let len = module.declare(Op::Constant, Some(uint), len);
        let operands = vec![Operand::IdRef(scalar), Operand::IdRef(len)];
        let array = module.add_global(Op::TypeArray, None, operands);
        let stride = self.index.scalar_type(scalar).map_or(4, |ty| ty.size());
        decorate_with_number(module, array, Decoration::ArrayStride, stride);
        self.reshaped.insert(vector, array);
        array
    }

    fn stored_type(&self, ty: u32) -> u32 {
        self.reshaped.get(&ty).copied().unwrap_or(ty)
    }

    fn rewrite_instruction(&self, writer: &mut Writer<'_>, mut instruction: Instruction) {
        let first = id_operand(&instruction, 0);
        let second = id_operand(&instruction, 1);
        match instruction.class.opcode {
            Op::AccessChain | Op::InBoundsAccessChain => {
                let chain = instruction.result_id.unwrap_or(0);
                if let Some(class) = self.class_if_atomic(chain) {
                    let ty = self.stored_type(self.index.pointee(chain));
                    instruction.result_type = Some(writer.module.pointer_type(class, ty));
                }
            }
            Op::Load if self.class_if_atomic(first).is_some() => {
                let value = self.load(writer, self.pointer(first));
                let operands = vec![Operand::IdRef(value)];
                let ty = instruction.result_type;
                instruction = Instruction::new(Op::CopyObject, ty, instruction.result_id, operands);
            }
            Op::Store => return self.store(writer, self.pointer(first), second),
            Op::CopyMemory => {
                let value = self.load(writer, self.pointer(second));
                return self.store(writer, self.pointer(first), value);
            }
            // naga does not carry the value of these out of the loop or branch that computes it, as it does for a copy.
            _ if is_atomic(&instruction) && instruction.result_type.is_some() => {
                if let Some(Operand::IdRef(value)) = instruction.operands.get_mut(3) {
                    *value = writer.apply(Op::CopyObject, self.index.type_of(*value), [*value]);
                }
            }
            _ => {}
        }
        writer.code.push(instruction);
    }

    fn pointer(&self, id: u32) -> Pointer {
        Pointer {
            id,
            ty: self.index.pointee(id),
            atomic_class: self.class_if_atomic(id),
        }
    }

    /// The parts into which a copy through `pointer` is split. There are none if it is made whole.
    fn split(&self, writer: &mut Writer<'_>, pointer: Pointer) -> Vec<Pointer> {
        let Some(class) = pointer.atomic_class else {
            return Vec::new();
        };
        let mut pointers = Vec::new();
        for part in self.parts(pointer.ty) {
            let stored = part.has_atomics.then(|| self.stored_type(part.ty));
            let stored = stored.unwrap_or(part.ty);
            pointers.push(Pointer {
                id: writer.pointer(class, stored, pointer.id, &[part.position]),
                ty: part.ty,
                atomic_class: part.has_atomics.then_some(class),
            });
        }
        pointers
    }

    fn load(&self, writer: &mut Writer<'_>, pointer: Pointer) -> u32 {
        let mut values = Vec::new();
        for part in self.split(writer, pointer) {
            values.push(self.load(writer, part));
        }
        if values.is_empty() {
            return writer.apply(Op::Load, pointer.ty, [pointer.id]);
        }
        writer.apply(Op::CompositeConstruct, pointer.ty, values)
    }

    fn store(&self, writer: &mut Writer<'_>, pointer: Pointer, value: u32) {
        let parts = self.split(writer, pointer);
        if parts.is_empty() {
            return writer.store(pointer.id, value);
        }
        for (position, part) in (0..).zip(parts) {
            let part_value = extract(writer, part.ty, value, position);
            self.store(writer, part, part_value);
        }
    }
}

#[derive(Clone, Copy)]
struct Pointer {
    id: u32,
    /// The type of the values that are loaded and stored through it.
    ty: u32,
    /// Its storage class, if it points to something that is or holds an atomic.
    atomic_class: Option<StorageClass>,
}

/// Gives `to` the names or decorations that `from` has. Each follows its original, since their order matters to naga.
fn copy_annotations(annotations: &mut Vec<Instruction>, from: u32, to: u32) {
    for mut annotation in std::mem::take(annotations) {
        annotations.push(annotation.clone());
        if id_operand(&annotation, 0) == from {
            annotation.operands[0] = Operand::IdRef(to);
            annotations.push(annotation);
        }
    }
}
