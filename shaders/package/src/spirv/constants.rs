//! Evaluates constants, and turns specialization constants into plain ones.

use super::{Index, Module, id_operand, literal_operand};
use crate::{Scalar, ScalarType};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, ExecutionMode, Op};
use std::collections::HashMap;

/// The value of a constant.
#[derive(Clone, Debug)]
pub(super) enum Value {
    /// A scalar's bit pattern.
    Bits(u64),
    /// The ids of a composite's parts.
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

    pub(super) fn parts(&self, id: u32) -> Option<&[u32]> {
        match self.values.get(&id)? {
            Value::Bits(_) => None,
            Value::Parts(parts) => Some(parts),
        }
    }

    pub(super) fn evaluate_constants(&mut self) {
        for global in &self.module.types_global_values {
            if let Some((id, value)) = global.result_id.zip(self.evaluate(global)) {
                self.values.insert(id, value);
            }
        }
    }

    fn evaluate(&self, constant: &Instruction) -> Option<Value> {
        Some(match (constant.class.opcode, &constant.operands[..]) {
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => Value::Bits(1),
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => Value::Bits(0),
            (Op::ConstantNull, _) => self
                .scalar_type(constant.result_type?)
                .map(|_| Value::Bits(0))?,
            (Op::Constant | Op::SpecConstant, [Operand::LiteralBit32(bits)]) => {
                Value::Bits((*bits).into())
            }
            (Op::Constant | Op::SpecConstant, [Operand::LiteralBit64(bits)]) => Value::Bits(*bits),
            (Op::ConstantComposite | Op::SpecConstantComposite, parts) => {
                let known =
                    |part: &Operand| part.id_ref_any().filter(|id| self.values.contains_key(id));
                Value::Parts(parts.iter().map(known).collect::<Option<_>>()?)
            }
            (Op::SpecConstantOp, [Operand::LiteralSpecConstantOpInteger(op), ..]) => {
                self.operate(*op, constant)?
            }
            _ => return None,
        })
    }

    /// Arithmetic on whole vectors is not folded; it stays an `OpSpecConstantOp` for the driver.
    fn operate(&self, op: Op, constant: &Instruction) -> Option<Value> {
        let [a, b, c] = [1, 2, 3].map(|position| id_operand(constant, position));
        let literals =
            |from| (from..constant.operands.len()).map(|i| literal_operand(constant, i) as usize);
        match op {
            Op::CompositeExtract => {
                let part =
                    literals(2).try_fold(a, |id, index| self.parts(id)?.get(index).copied())?;
                self.values.get(&part).cloned()
            }
            Op::VectorShuffle => {
                let both = [self.parts(a)?, self.parts(b)?].concat();
                literals(3)
                    .map(|index| both.get(index).copied())
                    .collect::<Option<_>>()
                    .map(Value::Parts)
            }
            Op::Select => self
                .values
                .get(if self.bits(a)? != 0 { &b } else { &c })
                .cloned(),
            Op::FConvert => {
                let value = Scalar::from_bits(self.bits(a)?, self.scalar_type(self.type_of(a))?);
                value
                    .to_bits(self.scalar_type(constant.result_type?)?)
                    .map(Value::Bits)
            }
            _ => {
                let width = |ty: u32| self.scalar_type(ty).map(|scalar| scalar.size() * 8);
                let second = if b == 0 { 0 } else { self.bits(b)? };
                let bits = integer_operation(op, self.bits(a)?, second, width(self.type_of(a))?)?;
                Some(Value::Bits(
                    bits & u64::MAX >> (64 - width(constant.result_type?)?),
                ))
            }
        }
    }

    /// A plain constant with this id, type and value.
    fn plain_constant(&self, id: u32, ty: u32, value: &Value) -> Option<Instruction> {
        let (opcode, operands) = match value {
            Value::Parts(parts) => (
                Op::ConstantComposite,
                parts.iter().copied().map(Operand::IdRef).collect(),
            ),
            Value::Bits(bits) => match self.scalar_type(ty)? {
                ScalarType::Bool => (
                    if *bits == 0 {
                        Op::ConstantFalse
                    } else {
                        Op::ConstantTrue
                    },
                    vec![],
                ),
                scalar if scalar.size() == 8 => (Op::Constant, vec![Operand::LiteralBit64(*bits)]),
                // Narrow signed literals are stored sign-extended.
                ScalarType::Int(width) => (
                    Op::Constant,
                    vec![Operand::LiteralBit32(signed(*bits, width) as u32)],
                ),
                _ => (Op::Constant, vec![Operand::LiteralBit32(*bits as u32)]),
            },
        };
        Some(Instruction::new(opcode, Some(ty), Some(id), operands))
    }
}

fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

fn integer_operation(op: Op, a: u64, b: u64, width: u32) -> Option<u64> {
    let mask = u64::MAX >> (64 - width);
    let (a, b, signed_a, signed_b) = (a & mask, b & mask, signed(a, width), signed(b, width));
    Some(match op {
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
        Op::SMod => signed_a
            .checked_rem(signed_b)?
            .wrapping_add(signed_b)
            .checked_rem(signed_b)? as u64,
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
    })
}

impl Module {
    /// Bakes `values` (bit patterns by constant id) and all other defaults into the module, and states the resulting
    /// workgroup size as literals. No driver then sees a specialization constant, so none can mishandle one.
    pub fn specialize(&mut self, values: &HashMap<u32, u64>) {
        self.replace_constants(|index, id| {
            values
                .get(&index.number(id, None, Decoration::SpecId)?)
                .copied()
                .map(Value::Bits)
        });
        self.replace_constants(|index, id| index.values.get(&id).cloned());
        let size = Index::new(self).workgroup_size().0;
        self.0.annotations.retain(|i| {
            !i.operands
                .contains(&Operand::Decoration(Decoration::SpecId))
        });
        for mode in &mut self.0.execution_modes {
            if let [
                function,
                Operand::ExecutionMode(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId),
                ..,
            ] = &mode.operands[..]
            {
                let head = [
                    function.clone(),
                    Operand::ExecutionMode(ExecutionMode::LocalSize),
                ];
                let operands = head
                    .into_iter()
                    .chain(size.map(Operand::LiteralBit32))
                    .collect();
                *mode = Instruction::new(Op::ExecutionMode, None, None, operands);
            }
        }
    }

    fn replace_constants(&mut self, value_of: impl Fn(&Index<'_>, u32) -> Option<Value>) {
        let index = Index::new(self);
        let replace = |global: &Instruction| {
            let id = global.result_id?;
            index.plain_constant(id, global.result_type?, &value_of(&index, id)?)
        };
        let globals = self
            .0
            .types_global_values
            .iter()
            .map(|i| replace(i).unwrap_or_else(|| i.clone()))
            .collect();
        self.0.types_global_values = globals;
    }
}
