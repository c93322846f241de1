//! Keeps the 64-bit numbers of local and private variables as pairs of words, if the code indexes any by a variable.
//!
//! NVIDIA's compiler puts such an array in memory that has 32 bits for each number. A vector becomes an array of pairs,
//! and a matrix an array of those, so every access chain keeps its indices.

use crate::math::{Math, Type, UINT, Value};
use crate::memory_model::class_of;
use rhi_shader::spirv::{Index, Module, Writer, id_operand, ids};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};
use std::collections::{HashMap, HashSet};

const PAIR: Type = Type {
    scalar: UINT,
    len: 2,
};

/// Rewrites the variables, with their loads and stores.
pub fn split_wide_locals(module: &mut Module) {
    let original = module.clone();
    let index = Index::new(&original);
    let mut locals = Locals {
        index: &index,
        wide_types: find_wide_types(&index),
        split_types: HashMap::new(),
    };
    if !locals.is_needed() {
        return;
    }

    let mut initializers = Vec::new();
    for (variable, _) in index.variables() {
        if locals.is_wide_pointer(variable) {
            let ty = locals.split_type(module, index.pointee(variable));
            module.retype_variable(variable, StorageClass::Private, ty);
            initializers.extend(Initializer::of(&index, variable));
        }
    }
    locals.retype_parameters(module);

    // Initialisers become stores, after the last variable of their function.
    let mut own_initializers = Vec::new();
    module.rewrite_code(|writer, mut instruction| {
        let opcode = instruction.class.opcode;
        if opcode != Op::Variable {
            if writer.is_in_entry_point {
                own_initializers.append(&mut initializers);
            }
            for Initializer { variable, value } in own_initializers.drain(..) {
                locals.store(writer, variable, value);
            }
        }
        let pointer = id_operand(&instruction, 0);
        match (opcode, instruction.result_id) {
            (Op::Store, _) if locals.is_wide_pointer(pointer) => {
                return locals.store(writer, pointer, id_operand(&instruction, 1));
            }
            (Op::Load, _) if locals.is_wide_pointer(pointer) => {
                let value = vec![Operand::IdRef(locals.load(writer, pointer))];
                let (ty, id) = (instruction.result_type, instruction.result_id);
                instruction = Instruction::new(Op::CopyObject, ty, id, value);
            }
            (_, Some(id)) if locals.is_wide_pointer(id) => {
                instruction.result_type = Some(locals.split_pointer_type(writer.module, id));
                if opcode == Op::Variable {
                    own_initializers.extend(Initializer::of(&index, id));
                    instruction.operands.truncate(1);
                }
            }
            _ => {}
        }
        writer.code.push(instruction);
    });
}

/// The types that hold any 64-bit number.
fn find_wide_types(index: &Index<'_>) -> HashSet<u32> {
    let mut wide = HashSet::new();
    // A type is declared after its parts.
    for ty in index.global_ids() {
        let is_wide = match index.opcode(ty) {
            Op::TypeStruct => index.members(ty).any(|member| wide.contains(&member)),
            Op::TypeArray => wide.contains(&index.operand(ty, 0)),
            _ => index.numeric(ty).is_some_and(|it| it.scalar.size() == 8),
        };
        if is_wide {
            wide.insert(ty);
        }
    }
    wide
}

struct Initializer {
    variable: u32,
    value: u32,
}

impl Initializer {
    fn of(index: &Index<'_>, variable: u32) -> Option<Self> {
        let value = index.definition(variable)?.operands.get(1)?.id_ref_any()?;
        Some(Self { variable, value })
    }
}

struct Locals<'a> {
    index: &'a Index<'a>,
    wide_types: HashSet<u32>,
    /// The type that stands for each one with 64-bit numbers.
    split_types: HashMap<u32, u32>,
}

impl Locals<'_> {
    fn is_wide(&self, ty: u32) -> bool {
        self.wide_types.contains(&ty)
    }

    fn is_wide_pointer(&self, id: u32) -> bool {
        let class = class_of(self.index, id);
        matches!(class, Some(StorageClass::Function | StorageClass::Private))
            && self.is_wide(self.index.pointee(id))
    }

    /// Whether an index varies, and nothing is in the way: a built-in function that stores through a pointer, or an
    /// array that is copied whole before its length is known.
    fn is_needed(&self) -> bool {
        let index = self.index;
        let mut varies = false;
        for instruction in index.code() {
            let first = id_operand(instruction, 0);
            match instruction.class.opcode {
                Op::AccessChain | Op::InBoundsAccessChain if self.is_wide_pointer(first) => {
                    varies |= ids(instruction).skip(1).any(|id| index.bits(id).is_none());
                }
                Op::ExtInst if ids(instruction).any(|id| self.is_wide_pointer(id)) => return false,
                Op::Load | Op::Store if self.is_wide_pointer(first) => {
                    let types = index.types_within([index.pointee(first)]);
                    if types.into_iter().any(|ty| index.has_specialized_length(ty)) {
                        return false;
                    }
                }
                _ => {}
            }
        }
        varies
    }

    /// The types of the components, columns, elements or members of a type.
    fn parts(&self, ty: u32) -> Vec<u32> {
        let index = self.index;
        let count = match (index.opcode(ty), index.numeric(ty)) {
            (Op::TypeStruct, _) => return index.members(ty).collect(),
            (Op::TypeArray, _) => index.array_len(ty).unwrap_or(0),
            (Op::TypeMatrix, Some(matrix)) => matrix.columns,
            (Op::TypeVector, Some(vector)) => vector.rows,
            _ => 0,
        };
        vec![index.operand(ty, 0); count as usize]
    }

    fn split_type(&mut self, module: &mut Module, ty: u32) -> u32 {
        if let Some(&known) = self.split_types.get(&ty) {
            return known;
        }
        let index = self.index;
        let split = match index.opcode(ty) {
            _ if !self.is_wide(ty) => ty,
            Op::TypeInt | Op::TypeFloat => module.numeric_type(PAIR.scalar, PAIR.len),
            Op::TypeStruct => {
                let members = index.members(ty);
                let members = members.map(|member| Operand::IdRef(self.split_type(module, member)));
                let members = members.collect();
                module.add_global(Op::TypeStruct, None, members)
            }
            opcode => {
                let element = self.split_type(module, index.operand(ty, 0));
                let mut len = index.operand(ty, 1);
                if opcode != Op::TypeArray {
                    let uint = module.integer_type(false);
                    let count = Operand::LiteralBit32(self.parts(ty).len() as u32);
                    len = module.declare(Op::Constant, Some(uint), vec![count]);
                }
                let operands = [element, len].map(Operand::IdRef).to_vec();
                module.declare(Op::TypeArray, None, operands)
            }
        };
        self.split_types.insert(ty, split);
        split
    }

    fn split_pointer_type(&mut self, module: &mut Module, pointer: u32) -> u32 {
        let class = class_of(self.index, pointer).unwrap_or(StorageClass::Function);
        let pointee = self.split_type(module, self.index.pointee(pointer));
        module.pointer_type(class, pointee)
    }

    fn retype_parameters(&mut self, module: &mut Module) {
        let mut functions = std::mem::take(&mut module.0.functions);
        for function in &mut functions {
            let Some(definition) = &mut function.def else {
                continue;
            };
            let mut signature = Vec::from_iter(definition.result_type.map(Operand::IdRef));
            for parameter in &mut function.parameters {
                if let Some(id) = parameter.result_id.filter(|&id| self.is_wide_pointer(id)) {
                    parameter.result_type = Some(self.split_pointer_type(module, id));
                }
                signature.extend(parameter.result_type.map(Operand::IdRef));
            }
            let signature = module.declare(Op::TypeFunction, None, signature);
            definition.operands[1] = Operand::IdRef(signature);
        }
        module.0.functions = functions;
    }

    fn load(&mut self, writer: &mut Writer<'_>, pointer: u32) -> u32 {
        let ty = self.index.pointee(pointer);
        let split_type = self.split_type(writer.module, ty);
        let split = writer.apply(Op::Load, split_type, [pointer]);
        self.convert(writer, split, ty, Direction::Join)
    }

    fn store(&mut self, writer: &mut Writer<'_>, pointer: u32, value: u32) {
        let split = self.convert(writer, value, self.index.pointee(pointer), Direction::Split);
        writer.store(pointer, split);
    }

    /// Converts a value between `ty` and the type that stands for it.
    fn convert(&mut self, writer: &mut Writer<'_>, id: u32, ty: u32, direction: Direction) -> u32 {
        let index = self.index;
        if !self.is_wide(ty) {
            return id;
        }
        if let Op::TypeInt | Op::TypeFloat = index.opcode(ty) {
            let mut math = Math { writer, index };
            let number = math.type_named(ty).expect("it is a scalar");
            return match direction {
                Direction::Split => math.regroup(Value { id, ty: number }, PAIR).id,
                Direction::Join => math.regroup(Value { id, ty: PAIR }, number).id,
            };
        }
        let mut parts = Vec::new();
        for (position, part_type) in (0..).zip(self.parts(ty)) {
            let from = match direction {
                Direction::Split => part_type,
                Direction::Join => self.split_type(writer.module, part_type),
            };
            let operands = [Operand::IdRef(id), Operand::LiteralBit32(position)];
            let part = writer.add(Op::CompositeExtract, from, operands);
            parts.push(self.convert(writer, part, part_type, direction));
        }
        let to = match direction {
            Direction::Split => self.split_type(writer.module, ty),
            Direction::Join => ty,
        };
        writer.apply(Op::CompositeConstruct, to, parts)
    }
}

#[derive(Clone, Copy)]
enum Direction {
    Split,
    Join,
}
