//! Writes arithmetic on scalars and vectors, keeping track of their types.

use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Writer};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Op, Scope};

pub(crate) const UINT: ScalarType = ScalarType::Uint(32);

/// A scalar, if `len` is 1, or a vector.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub id: u32,
    pub scalar: ScalarType,
    pub len: u32,
}

impl Value {
    /// Describes a value of the module, if it is a scalar or a vector.
    pub fn of(index: &Index<'_>, id: u32) -> Option<Self> {
        let numeric = index.numeric(index.type_of(id))?;
        Some(Self {
            id,
            scalar: numeric.scalar,
            len: numeric.rows,
        })
    }
}

pub(crate) struct Builder<'w, 'm> {
    pub writer: &'w mut Writer<'m>,
}

impl Builder<'_, '_> {
    pub fn type_id(&mut self, scalar: ScalarType, len: u32) -> u32 {
        let literal = Operand::LiteralBit32;
        let (opcode, operands) = match scalar {
            ScalarType::Int(width) => (Op::TypeInt, vec![literal(width), literal(1)]),
            ScalarType::Uint(width) => (Op::TypeInt, vec![literal(width), literal(0)]),
            ScalarType::Float(width) => (Op::TypeFloat, vec![literal(width)]),
            _ => (Op::TypeBool, Vec::new()),
        };
        let module = &mut *self.writer.module;
        let scalar = module.declare(opcode, None, operands);
        if len == 1 {
            return scalar;
        }
        let operands = vec![Operand::IdRef(scalar), literal(len)];
        module.declare(Op::TypeVector, None, operands)
    }

    fn add(&mut self, opcode: Op, scalar: ScalarType, len: u32, operands: Vec<Operand>) -> Value {
        let ty = self.type_id(scalar, len);
        let id = self.writer.add(opcode, ty, operands);
        Value { id, scalar, len }
    }

    /// Writes an instruction with a result of the given type.
    pub fn apply(&mut self, opcode: Op, scalar: ScalarType, len: u32, values: &[Value]) -> Value {
        let operands = values.iter().map(|value| Operand::IdRef(value.id));
        self.add(opcode, scalar, len, operands.collect())
    }

    /// Writes a subgroup instruction. `operands` are those after its scope.
    pub fn in_subgroup(
        &mut self,
        opcode: Op,
        scalar: ScalarType,
        len: u32,
        operands: impl IntoIterator<Item = Operand>,
    ) -> Value {
        let mut all = vec![Operand::IdScope(self.uint(Scope::Subgroup as u32).id)];
        all.extend(operands);
        self.add(opcode, scalar, len, all)
    }

    /// Declares the constant that has the type of `like`, with these bits in each component.
    pub fn constant(&mut self, like: Value, bits: u64) -> Value {
        let Value { scalar, len, .. } = like;
        let (opcode, operands) = match scalar {
            ScalarType::Bool if bits == 0 => (Op::ConstantFalse, Vec::new()),
            ScalarType::Bool => (Op::ConstantTrue, Vec::new()),
            _ if scalar.size() == 8 => (Op::Constant, vec![Operand::LiteralBit64(bits)]),
            _ => (Op::Constant, vec![Operand::LiteralBit32(bits as u32)]),
        };
        let ty = self.type_id(scalar, 1);
        let mut id = self.writer.module.declare(opcode, Some(ty), operands);
        if len > 1 {
            let ty = self.type_id(scalar, len);
            let parts = vec![Operand::IdRef(id); len as usize];
            let module = &mut *self.writer.module;
            id = module.declare(Op::ConstantComposite, Some(ty), parts);
        }
        Value { id, scalar, len }
    }

    pub fn scalar_constant(&mut self, scalar: ScalarType, bits: u64) -> Value {
        let like = Value {
            id: 0,
            scalar,
            len: 1,
        };
        self.constant(like, bits)
    }

    pub fn uint(&mut self, number: u32) -> Value {
        self.scalar_constant(UINT, number.into())
    }

    pub fn unary(&mut self, opcode: Op, value: Value) -> Value {
        self.apply(opcode, value.scalar, value.len, &[value])
    }

    pub fn binary(&mut self, opcode: Op, left: Value, right: Value) -> Value {
        self.apply(opcode, left.scalar, left.len, &[left, right])
    }

    pub fn with_constant(&mut self, opcode: Op, left: Value, right: u64) -> Value {
        let right = self.constant(left, right);
        self.binary(opcode, left, right)
    }

    pub fn compare(&mut self, opcode: Op, left: Value, right: Value) -> Value {
        self.apply(opcode, ScalarType::Bool, left.len, &[left, right])
    }

    pub fn is_nonzero(&mut self, value: Value) -> Value {
        let zero = self.constant(value, 0);
        self.compare(Op::INotEqual, value, zero)
    }

    /// Shifts each component by a number of bits.
    pub fn shift(&mut self, opcode: Op, value: Value, bits: u32) -> Value {
        let bits = self.uint(bits);
        let bits = self.splat(bits, value.len);
        self.binary(opcode, value, bits)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let Value { scalar, len, .. } = if_true;
        let condition = self.splat(condition, len);
        self.apply(Op::Select, scalar, len, &[condition, if_true, if_false])
    }

    /// Converts a value with `opcode`, unless it is made of such scalars already.
    pub fn convert(&mut self, opcode: Op, value: Value, scalar: ScalarType) -> Value {
        if value.scalar == scalar {
            return value;
        }
        self.apply(opcode, scalar, value.len, &[value])
    }

    /// Repeats a scalar in a vector. A value of that length already stays as it is.
    pub fn splat(&mut self, value: Value, len: u32) -> Value {
        if value.len == len {
            return value;
        }
        self.vector(&vec![value; len as usize])
    }

    pub fn vector(&mut self, parts: &[Value]) -> Value {
        let len = parts.len() as u32;
        self.apply(Op::CompositeConstruct, parts[0].scalar, len, parts)
    }

    pub fn component(&mut self, vector: Value, position: u32) -> Value {
        let operands = vec![Operand::IdRef(vector.id), Operand::LiteralBit32(position)];
        self.add(Op::CompositeExtract, vector.scalar, 1, operands)
    }

    /// Loads a built-in input of `len` unsigned integers, which is declared if the module lacks it.
    pub fn built_in(&mut self, built_in: BuiltIn, len: u32) -> Value {
        let ty = self.type_id(UINT, len);
        let variable = self.writer.module.built_in_input(built_in, ty);
        self.add(Op::Load, UINT, len, vec![Operand::IdRef(variable)])
    }
}
