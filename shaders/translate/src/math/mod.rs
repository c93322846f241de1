//! Writes arithmetic as SPIR-V, for the rewrites that spell out an instruction which a target lacks.

mod carries;
mod casts;
mod floats;
mod indices;

use rhi_shader::spirv::{GLSL_LIBRARY, Index, Module, Writer, id_operand};
use rhi_shader::{Scalar, ScalarType};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{GlslStd450Op, Op};

pub(crate) const UINT: ScalarType = ScalarType::Uint(32);

/// The type of a scalar or a vector.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Type {
    pub scalar: ScalarType,
    /// The number of components, which is 1 for a scalar.
    pub len: u32,
}

impl Type {
    pub const fn new(scalar: ScalarType, len: u32) -> Self {
        Self { scalar, len }
    }

    /// The type of the same length with other components.
    pub fn of(self, scalar: ScalarType) -> Self {
        Self { scalar, ..self }
    }

    /// The type of one component.
    pub fn component(self) -> Self {
        Self { len: 1, ..self }
    }

    /// The number of bits in a component.
    pub fn width(self) -> u32 {
        8 * self.scalar.size()
    }

    /// The same kind of number in another width.
    pub fn with_width(self, width: u32) -> Self {
        match self.scalar {
            ScalarType::Int(_) => self.of(ScalarType::Int(width)),
            ScalarType::Uint(_) => self.of(ScalarType::Uint(width)),
            _ => self.of(ScalarType::Float(width)),
        }
    }

    /// The integers of the same width with a chosen signedness.
    pub fn with_sign(self, is_signed: bool) -> Self {
        if is_signed {
            self.of(ScalarType::Int(self.width()))
        } else {
            self.of(ScalarType::Uint(self.width()))
        }
    }
}

/// A scalar or a vector that the shader computes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Value {
    pub id: u32,
    pub ty: Type,
}

/// The two results of an operation, in the order that SPIR-V gives them.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub first: Value,
    pub second: Value,
}

/// Replaces each instruction for which `replace` writes code and returns the id of a result. That result takes over the
/// instruction's id, so nothing that uses it has to change. If `replace` returns `None`, it must have written nothing.
pub(crate) fn replace_each(
    module: &mut Module,
    replace: impl Fn(&mut Math<'_, '_>, &Instruction) -> Option<u32>,
) {
    let original = module.clone();
    let index = &Index::new(&original);
    module.rewrite_code(|writer, instruction| {
        let start = writer.code.len();
        let Some(result) = replace(&mut Math { writer, index }, &instruction) else {
            writer.code.push(instruction);
            return;
        };
        match writer.code[start..].last_mut() {
            Some(last) if last.result_id == Some(result) => last.result_id = instruction.result_id,
            _ => writer.code.push(Instruction::new(
                Op::CopyObject,
                instruction.result_type,
                instruction.result_id,
                vec![Operand::IdRef(result)],
            )),
        }
    });
}

/// A writer that keeps track of the types of its values.
pub(crate) struct Math<'a, 'm> {
    pub writer: &'a mut Writer<'m>,
    /// The module as it was before the rewrite.
    pub index: &'a Index<'a>,
}

impl Math<'_, '_> {
    /// The scalar or vector type that an id names, if it names one.
    pub fn type_named(&self, id: u32) -> Option<Type> {
        let numeric = self.index.numeric(id)?;
        (numeric.columns == 1).then_some(Type {
            scalar: numeric.scalar,
            len: numeric.rows,
        })
    }

    /// The value that an id names, if it is a scalar or a vector.
    pub fn value(&self, id: u32) -> Option<Value> {
        let ty = self.type_named(self.index.type_of(id))?;
        Some(Value { id, ty })
    }

    /// An instruction's operand, if it is a scalar or a vector.
    pub fn operand(&self, instruction: &Instruction, position: usize) -> Option<Value> {
        self.value(id_operand(instruction, position))
    }

    /// The function of GLSL's standard library that an instruction calls, with its arguments, if those are all values.
    pub fn glsl_call(&self, instruction: &Instruction) -> Option<(GlslStd450Op, Vec<Value>)> {
        let [
            Operand::IdRef(set),
            Operand::LiteralExtInstInteger(number),
            arguments @ ..,
        ] = &instruction.operands[..]
        else {
            return None;
        };
        if self.index.definition(*set)?.operands != [GLSL_LIBRARY.into()] {
            return None;
        }
        let values = arguments
            .iter()
            .map(|argument| self.value(argument.id_ref_any()?));
        GlslStd450Op::from_u32(*number).zip(values.collect())
    }

    /// Declares a type, and returns its id.
    pub fn declare(&mut self, ty: Type) -> u32 {
        self.writer.module.numeric_type(ty.scalar, ty.len)
    }

    /// Declares the constant in which every component has these bits.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let (opcode, operands) = match ty.scalar {
            ScalarType::Bool if bits == 0 => (Op::ConstantFalse, Vec::new()),
            ScalarType::Bool => (Op::ConstantTrue, Vec::new()),
            _ if ty.width() == 64 => (Op::Constant, vec![Operand::LiteralBit64(bits)]),
            _ => (Op::Constant, vec![Operand::LiteralBit32(bits as u32)]),
        };
        let scalar_type = Some(self.declare(ty.component()));
        let whole_type = Some(self.declare(ty));
        let module = &mut *self.writer.module;
        let mut id = module.declare(opcode, scalar_type, operands);
        if ty.len > 1 {
            let components = vec![Operand::IdRef(id); ty.len as usize];
            id = module.declare(Op::ConstantComposite, whole_type, components);
        }
        Value { id, ty }
    }

    pub fn uint(&mut self, number: u32) -> Value {
        self.constant(Type::new(UINT, 1), number.into())
    }

    /// Declares the constant in which every component is this float.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        let bits = Scalar::from(number).to_bits(ty.scalar);
        self.constant(ty, bits.expect("a float converts to any width"))
    }

    /// Writes an instruction whose operands are all values.
    pub fn apply(&mut self, opcode: Op, ty: Type, operands: &[Value]) -> Value {
        let type_id = self.declare(ty);
        let operands = operands.iter().map(|operand| operand.id);
        let id = self.writer.apply(opcode, type_id, operands);
        Value { id, ty }
    }

    /// Writes a call of a function of GLSL's standard library.
    pub fn call(&mut self, function: GlslStd450Op, ty: Type, arguments: &[Value]) -> Value {
        let mut operands = vec![
            Operand::IdRef(self.writer.module.import_glsl()),
            Operand::LiteralExtInstInteger(function as u32),
        ];
        operands.extend(arguments.iter().map(|value| Operand::IdRef(value.id)));
        let type_id = self.declare(ty);
        let id = self.writer.add(Op::ExtInst, type_id, operands);
        Value { id, ty }
    }

    pub fn unary(&mut self, opcode: Op, value: Value) -> Value {
        self.apply(opcode, value.ty, &[value])
    }

    /// Writes an operation whose result has the type of its left operand.
    pub fn binary(&mut self, opcode: Op, left: Value, right: Value) -> Value {
        self.apply(opcode, left.ty, &[left, right])
    }

    /// Like [`Self::binary`], with the bits of a constant on the right.
    pub fn binary_with(&mut self, opcode: Op, left: Value, bits: u64) -> Value {
        let right = self.constant(left.ty, bits);
        self.binary(opcode, left, right)
    }

    pub fn compare(&mut self, opcode: Op, left: Value, right: Value) -> Value {
        self.apply(opcode, left.ty.of(ScalarType::Bool), &[left, right])
    }

    /// Like [`Self::compare`], with the bits of a constant on the right.
    pub fn compare_with(&mut self, opcode: Op, left: Value, bits: u64) -> Value {
        let right = self.constant(left.ty, bits);
        self.compare(opcode, left, right)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let condition = self.splat(condition, if_true.ty.len);
        self.apply(Op::Select, if_true.ty, &[condition, if_true, if_false])
    }

    /// Shifts each component by a number of bits.
    pub fn shift(&mut self, opcode: Op, value: Value, bits: u32) -> Value {
        let bits = self.constant(value.ty.of(UINT), bits.into());
        self.binary(opcode, value, bits)
    }

    /// Converts a value with `opcode`, unless it is made of such scalars already.
    pub fn convert(&mut self, opcode: Op, value: Value, scalar: ScalarType) -> Value {
        if value.ty.scalar == scalar {
            return value;
        }
        self.apply(opcode, value.ty.of(scalar), &[value])
    }

    /// Repeats a scalar in a vector. A value of that length already stays as it is.
    pub fn splat(&mut self, value: Value, len: u32) -> Value {
        if value.ty.len == len {
            return value;
        }
        self.gather(&vec![value; len as usize])
    }

    /// Reads a value's bits as another type of the same size.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if value.ty == ty {
            return value;
        }
        self.apply(Op::Bitcast, ty, &[value])
    }

    /// Converts numbers to the same kind in another width.
    pub fn resize(&mut self, value: Value, width: u32) -> Value {
        if value.ty.width() == width {
            return value;
        }
        let opcode = match value.ty.scalar {
            ScalarType::Int(_) => Op::SConvert,
            ScalarType::Uint(_) => Op::UConvert,
            _ => Op::FConvert,
        };
        self.apply(opcode, value.ty.with_width(width), &[value])
    }

    /// Takes one component of a vector. A scalar is its own only component.
    pub fn component(&mut self, value: Value, position: u32) -> Value {
        if value.ty.len == 1 {
            return value;
        }
        let ty = value.ty.component();
        let type_id = self.declare(ty);
        let operands = [Operand::IdRef(value.id), Operand::LiteralBit32(position)];
        let id = self.writer.add(Op::CompositeExtract, type_id, operands);
        Value { id, ty }
    }

    /// Makes a vector of scalars. One scalar stays as it is.
    pub fn gather(&mut self, components: &[Value]) -> Value {
        if let [scalar] = components {
            return *scalar;
        }
        let ty = Type {
            scalar: components[0].ty.scalar,
            len: components.len() as u32,
        };
        self.apply(Op::CompositeConstruct, ty, components)
    }
}
