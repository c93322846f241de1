//! Writes the code that replaces an operation.

use super::Float;
use rhi_shader::spirv::{Index, Module, ids, literal_operand};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{FunctionControl, GlslStd450Op, Op};
use std::cell::RefCell;
use std::collections::HashMap;

/// Gathers instructions. Its methods share it, so that formulas can nest.
pub struct Code<'m> {
    /// The module as it was before the pass.
    pub index: &'m Index<'m>,
    module: RefCell<Module>,
    instructions: RefCell<Vec<Instruction>>,
    /// The type of each new value.
    types: RefCell<HashMap<u32, u32>>,
    /// The component type and the length of each vector type that was asked for.
    vectors: RefCell<HashMap<u32, (u32, u32)>>,
}

impl<'m> Code<'m> {
    pub(super) fn new(index: &'m Index<'m>, module: Module) -> Self {
        Self {
            index,
            module: RefCell::new(module),
            instructions: RefCell::default(),
            types: RefCell::default(),
            vectors: RefCell::default(),
        }
    }

    pub(super) fn has_outgrown_limit(&self) -> bool {
        self.module.borrow().has_outgrown_limit()
    }

    pub(super) fn into_module(self) -> Module {
        self.module.into_inner()
    }

    /// Takes what was written, with `value` under the id of the instruction that it replaces.
    pub(super) fn finish(&self, replaced: &Instruction, value: u32) -> Vec<Instruction> {
        let mut instructions = self.instructions.take();
        let id = replaced.result_id;
        match instructions.last_mut() {
            _ if id.is_none() => {}
            Some(last) if last.result_id == Some(value) => last.result_id = id,
            _ => {
                let ty = replaced.result_type;
                let operands = vec![Operand::IdRef(value)];
                instructions.push(Instruction::new(Op::CopyObject, ty, id, operands));
            }
        }
        instructions
    }

    /// Returns an id that nothing uses yet.
    pub fn new_id(&self) -> u32 {
        self.module.borrow_mut().new_id()
    }

    /// Returns the id of a type or a constant.
    pub fn declare(&self, opcode: Op, ty: Option<u32>, operands: Vec<Operand>) -> u32 {
        let id = self.module.borrow_mut().declare(opcode, ty, operands);
        self.types.borrow_mut().extend(ty.map(|ty| (id, ty)));
        id
    }

    /// Writes an instruction, and returns the id of its result.
    pub fn add(&self, opcode: Op, ty: u32, operands: Vec<Operand>) -> u32 {
        let id = self.new_id();
        let instruction = Instruction::new(opcode, Some(ty), Some(id), operands);
        self.instructions.borrow_mut().push(instruction);
        self.types.borrow_mut().insert(id, ty);
        id
    }

    /// Writes an instruction whose operands are all ids.
    pub fn apply(&self, opcode: Op, ty: u32, values: &[u32]) -> u32 {
        self.add(opcode, ty, id_operands(values))
    }

    /// Writes an instruction that has no result.
    pub fn statement(&self, opcode: Op, operands: Vec<Operand>) {
        let instruction = Instruction::new(opcode, None, None, operands);
        self.instructions.borrow_mut().push(instruction);
    }

    /// Starts a block, in the body of [`Code::call_new_function`].
    pub fn label(&self, id: u32) {
        let label = Instruction::new(Op::Label, None, Some(id), Vec::new());
        self.instructions.borrow_mut().push(label);
    }

    /// Adds a function, and writes a call of it. `body` is given the ids of its parameters.
    pub fn call_new_function(&self, ty: u32, arguments: &[u32], body: impl FnOnce(&[u32])) -> u32 {
        let caller = self.instructions.take();
        let mut signature = vec![ty];
        let mut parameters = Vec::new();
        for &argument in arguments {
            signature.push(self.type_of(argument));
            parameters.push(self.apply(Op::FunctionParameter, self.type_of(argument), &[]));
        }
        let mut function = Function::new();
        function.parameters = self.instructions.take();
        self.label(self.new_id());
        body(&parameters);
        for instruction in self.instructions.replace(caller) {
            if instruction.class.opcode == Op::Label {
                let mut block = Block::new();
                block.label = Some(instruction);
                function.blocks.push(block);
            } else if let Some(block) = function.blocks.last_mut() {
                block.instructions.push(instruction);
            }
        }

        let id = self.new_id();
        let signature = self.declare(Op::TypeFunction, None, id_operands(&signature));
        let operands = vec![FunctionControl::NONE.into(), Operand::IdRef(signature)];
        function.def = Some(Instruction::new(Op::Function, Some(ty), Some(id), operands));
        function.end = Some(Instruction::new(Op::FunctionEnd, None, None, Vec::new()));
        self.module.borrow_mut().0.functions.push(function);
        self.apply(Op::FunctionCall, ty, &[&[id], arguments].concat())
    }

    /// Writes a call of a function of GLSL's library.
    pub fn call(&self, function: GlslStd450Op, ty: u32, arguments: &[u32]) -> u32 {
        let library = self.module.borrow_mut().import_glsl();
        let mut operands = vec![
            Operand::IdRef(library),
            Operand::LiteralExtInstInteger(function as u32),
        ];
        operands.extend(id_operands(arguments));
        self.add(Op::ExtInst, ty, operands)
    }

    /// The type of an old or a new value.
    pub fn type_of(&self, id: u32) -> u32 {
        let new = self.types.borrow().get(&id).copied();
        new.unwrap_or_else(|| self.index.type_of(id))
    }

    /// The type of 32-bit floats.
    pub fn float_type(&self) -> u32 {
        self.declare(Op::TypeFloat, None, vec![Operand::LiteralBit32(32)])
    }

    /// The type of signed 32-bit integers.
    pub fn int_type(&self) -> u32 {
        self.module.borrow_mut().integer_type(true)
    }

    /// The type of a vector, or the scalar type itself if `len` is 1.
    pub fn vector_type(&self, scalar: u32, len: usize) -> u32 {
        if len == 1 {
            return scalar;
        }
        let operands = vec![Operand::IdRef(scalar), Operand::LiteralBit32(len as u32)];
        let ty = self.declare(Op::TypeVector, None, operands);
        self.vectors.borrow_mut().insert(ty, (scalar, len as u32));
        ty
    }

    /// The type of a vector's components and their number. A scalar counts as a vector of one.
    pub fn scalar_and_len(&self, ty: u32) -> (u32, u32) {
        match self.index.definition(ty) {
            Some(vector) if vector.class.opcode == Op::TypeVector => {
                (self.index.operand(ty, 0), literal_operand(vector, 1))
            }
            _ => self.vectors.borrow().get(&ty).copied().unwrap_or((ty, 1)),
        }
    }

    /// A constant of a 32-bit scalar type.
    pub fn constant(&self, ty: u32, bits: u32) -> u32 {
        self.declare(Op::Constant, Some(ty), vec![Operand::LiteralBit32(bits)])
    }

    /// A constant signed integer.
    pub fn int(&self, value: i32) -> u32 {
        self.constant(self.int_type(), value as u32)
    }

    /// A constant vector of signed integers, or a scalar if there is one value.
    pub fn int_vector(&self, values: &[i32]) -> u32 {
        let parts: Vec<u32> = values.iter().map(|&value| self.int(value)).collect();
        if let [only] = parts[..] {
            return only;
        }
        let ty = self.vector_type(self.int_type(), parts.len());
        self.declare(Op::ConstantComposite, Some(ty), id_operands(&parts))
    }

    /// The `count` integers within an old constant, in order. Gives `None` if specialization can change them.
    pub fn fixed_integers(&self, id: u32, count: usize) -> Option<Vec<i32>> {
        let definition = self.index.definition(id)?;
        match definition.class.opcode {
            Op::ConstantNull => Some(vec![0; count]),
            Op::Constant => Some(vec![literal_operand(definition, 0) as i32]),
            Op::ConstantComposite => {
                let mut values = Vec::new();
                for part in ids(definition) {
                    values.extend(self.fixed_integers(part, count / definition.operands.len())?);
                }
                Some(values)
            }
            _ => None,
        }
    }

    /// Writes code that takes out one component of a vector.
    pub fn component(&self, vector: u32, position: u32) -> u32 {
        let (scalar, len) = self.scalar_and_len(self.type_of(vector));
        if len == 1 {
            return vector;
        }
        let operands = vec![Operand::IdRef(vector), Operand::LiteralBit32(position)];
        self.add(Op::CompositeExtract, scalar, operands)
    }

    /// Writes code that takes out all the components of a vector.
    pub fn components(&self, vector: u32) -> Vec<u32> {
        let (_, len) = self.scalar_and_len(self.type_of(vector));
        (0..len).map(|own| self.component(vector, own)).collect()
    }

    /// Writes code that makes a vector of scalars. One scalar stays what it is.
    pub fn vector(&self, components: &[u32]) -> u32 {
        if let [only] = *components {
            return only;
        }
        let ty = self.vector_type(self.type_of(components[0]), components.len());
        self.apply(Op::CompositeConstruct, ty, components)
    }

    /// Gives integers the sign of the type `ty`.
    pub fn cast(&self, ty: u32, value: u32) -> u32 {
        if self.type_of(value) == ty {
            return value;
        }
        self.apply(Op::Bitcast, ty, &[value])
    }

    /// The components of a vector of integers, as signed ones.
    pub fn ints(&self, vector: u32) -> Vec<u32> {
        let components = self.components(vector).into_iter();
        let signed = components.map(|component| self.cast(self.int_type(), component));
        signed.collect()
    }

    /// The float that has this id.
    pub fn float(&self, id: u32) -> Float<'_> {
        Float { code: self, id }
    }

    /// A constant float.
    pub fn number(&self, value: f32) -> Float<'_> {
        self.float(self.constant(self.float_type(), value.to_bits()))
    }

    /// The components of a vector of floats.
    pub fn floats(&self, vector: u32) -> Vec<Float<'_>> {
        let components = self.components(vector).into_iter();
        components.map(|id| self.float(id)).collect()
    }

    /// The components of a vector of integers, converted to floats.
    pub fn ints_as_floats(&self, vector: u32) -> Vec<Float<'_>> {
        let convert = |int| self.float(self.apply(Op::ConvertSToF, self.float_type(), &[int]));
        self.ints(vector).into_iter().map(convert).collect()
    }

    /// Writes code that makes a vector of floats.
    pub fn float_vector<'c>(&self, components: impl IntoIterator<Item = Float<'c>>) -> u32 {
        let ids: Vec<u32> = components.into_iter().map(|float| float.id).collect();
        self.vector(&ids)
    }
}

fn id_operands(ids: &[u32]) -> Vec<Operand> {
    ids.iter().copied().map(Operand::IdRef).collect()
}
