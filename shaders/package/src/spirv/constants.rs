//! Evaluates constants, including the expressions that are made of specialization constants.

use super::{Index, id_operand, literal_operand};
use crate::Scalar;
use crate::data_type::{sign_extend, truncate};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Op;

/// The value of a constant.
#[derive(Clone, Debug)]
pub(super) enum Value {
    /// A scalar's bit pattern.
    Bits(u64),
    /// The ids of a composite's parts, each of which has a value too.
    Parts(Vec<u32>),
}

impl Index<'_> {
    /// The bit pattern of a scalar constant.
    pub fn bits(&self, id: u32) -> Option<u64> {
        match self.values.get(&id)? {
            Value::Bits(bits) => Some(*bits),
            Value::Parts(_) => None,
        }
    }

    /// The ids of the parts of a composite constant.
    pub(super) fn parts(&self, id: u32) -> Option<&[u32]> {
        match self.values.get(&id)? {
            Value::Bits(_) => None,
            Value::Parts(parts) => Some(parts),
        }
    }

    /// Fills in the table of values. One pass is enough, because each constant follows its operands.
    pub(super) fn evaluate_constants(&mut self) {
        for global in &self.module.types_global_values {
            if let Some(id) = global.result_id
                && let Some(value) = self.evaluate(global)
            {
                self.values.insert(id, value);
            }
        }
    }

    fn evaluate(&self, constant: &Instruction) -> Option<Value> {
        match (constant.class.opcode, &constant.operands[..]) {
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => Some(Value::Bits(1)),
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => Some(Value::Bits(0)),
            (Op::ConstantNull, _) => {
                let is_scalar = self.scalar_type(constant.result_type?).is_some();
                is_scalar.then_some(Value::Bits(0))
            }
            (Op::Constant | Op::SpecConstant, [Operand::LiteralBit32(bits)]) => {
                Some(Value::Bits((*bits).into()))
            }
            (Op::Constant | Op::SpecConstant, [Operand::LiteralBit64(bits)]) => {
                Some(Value::Bits(*bits))
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, operands) => {
                let known_id =
                    |part: &Operand| part.id_ref_any().filter(|id| self.values.contains_key(id));
                let parts = operands.iter().map(known_id).collect::<Option<_>>()?;
                Some(Value::Parts(parts))
            }
            (Op::SpecConstantOp, [Operand::LiteralSpecConstantOpInteger(operation), ..]) => {
                self.evaluate_operation(*operation, constant)
            }
            _ => None,
        }
    }

    /// Evaluates an `OpSpecConstantOp`. Arithmetic on whole vectors is not folded; it is left for the driver.
    fn evaluate_operation(&self, operation: Op, constant: &Instruction) -> Option<Value> {
        // Operand 0 is the operation itself.
        let first = id_operand(constant, 1);
        let second = id_operand(constant, 2);
        let operand_count = constant.operands.len();
        let literals_from = |start| {
            (start..operand_count).map(|position| literal_operand(constant, position) as usize)
        };
        match operation {
            Op::CompositeExtract => {
                let mut part = first;
                for position in literals_from(2) {
                    part = *self.parts(part)?.get(position)?;
                }
                self.values.get(&part).cloned()
            }
            Op::VectorShuffle => {
                let components = [self.parts(first)?, self.parts(second)?].concat();
                let mut picked = Vec::new();
                for position in literals_from(3) {
                    picked.push(*components.get(position)?);
                }
                Some(Value::Parts(picked))
            }
            Op::Select => {
                let is_true = self.bits(first)? != 0;
                let chosen = if is_true {
                    second
                } else {
                    id_operand(constant, 3)
                };
                self.values.get(&chosen).cloned()
            }
            Op::FConvert => {
                let from = self.scalar_type(self.type_of(first))?;
                let to = self.scalar_type(constant.result_type?)?;
                let value = Scalar::from_bits(self.bits(first)?, from);
                value.to_bits(to).map(Value::Bits)
            }
            _ => {
                let is_unary = second == 0;
                let left = self.bits(first)?;
                let right = if is_unary { 0 } else { self.bits(second)? };
                let operand_width = self.scalar_type(self.type_of(first))?.bits();
                let result_width = self.scalar_type(constant.result_type?)?.bits();
                let result = integer_operation(operation, left, right, operand_width)?;
                Some(Value::Bits(truncate(result, result_width)))
            }
        }
    }
}

/// Applies an operation to integers or booleans of `width` bits. The caller truncates the result.
/// There is none for an unknown operation, or for a division whose result is undefined.
fn integer_operation(operation: Op, left: u64, right: u64, width: u32) -> Option<u64> {
    let a = truncate(left, width);
    let b = truncate(right, width);
    let signed_a = sign_extend(left, width);
    let signed_b = sign_extend(right, width);
    let result = match operation {
        Op::UConvert => a,
        Op::SConvert => signed_a as u64,
        Op::SNegate => a.wrapping_neg(),
        Op::Not => !a,
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b)?,
        Op::UMod => a.checked_rem(b)?,
        Op::SDiv => signed_a.checked_div(signed_b)? as u64,
        Op::SRem => signed_a.checked_rem(signed_b)? as u64,
        Op::SMod => {
            // The result has the sign of the divisor, where a remainder has that of the dividend.
            let remainder = signed_a.checked_rem(signed_b)?;
            remainder.wrapping_add(signed_b).checked_rem(signed_b)? as u64
        }
        Op::ShiftLeftLogical => a.wrapping_shl(b as u32),
        Op::ShiftRightLogical => a.wrapping_shr(b as u32),
        Op::ShiftRightArithmetic => signed_a.wrapping_shr(b as u32) as u64,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::LogicalNot => (a == 0).into(),
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (signed_a < signed_b).into(),
        Op::SLessThanEqual => (signed_a <= signed_b).into(),
        Op::SGreaterThan => (signed_a > signed_b).into(),
        Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
        _ => return None,
    };
    Some(result)
}
