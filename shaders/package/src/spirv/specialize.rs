//! Turns specialization constants into plain ones.

use super::constants::Value;
use super::{Index, Module};
use crate::data_type::sign_extend;
use crate::{Result, ScalarType};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, ExecutionMode, Op};
use std::collections::HashMap;

impl Module {
    /// Bakes `values` (bit patterns by constant id) and all other defaults into the module, and states the resulting
    /// workgroup size as literals. No driver then sees a specialization constant, so none can mishandle one.
    pub fn specialize(&mut self, values: &HashMap<u32, u64>) {
        // The given values go in first, so that the expressions which use them are folded with those.
        self.replace_constants(|index, id| {
            let constant_id = index.number(id, None, Decoration::SpecId)?;
            values.get(&constant_id).copied().map(Value::Bits)
        });
        self.replace_constants(|index, id| index.values.get(&id).cloned());
        self.remove_decoration(Decoration::SpecId);

        let workgroup_size = Index::new(self).workgroup_size();
        self.set_local_size(workgroup_size.invocations);
    }

    /// Fails if specializing has left an array with no valid length. Reflection sees only those of the interface.
    pub fn check_array_lengths(&self) -> Result<()> {
        let index = Index::new(self);
        for global in &self.0.types_global_values {
            if let (Op::TypeArray, Some(ty)) = (global.class.opcode, global.result_id)
                && !index.has_specialized_length(ty)
            {
                index.array_len(ty)?;
            }
        }
        Ok(())
    }

    /// Replaces each global for which `value_of` has a value with a plain constant.
    fn replace_constants(&mut self, value_of: impl Fn(&Index<'_>, u32) -> Option<Value>) {
        let index = Index::new(self);
        let replacement = |global: &Instruction| {
            let id = global.result_id?;
            let ty = global.result_type?;
            plain_constant(&index, id, ty, &value_of(&index, id)?)
        };
        let mut globals = Vec::with_capacity(self.0.types_global_values.len());
        for global in &self.0.types_global_values {
            globals.push(replacement(global).unwrap_or_else(|| global.clone()));
        }
        self.0.types_global_values = globals;
    }

    /// Rewrites the execution mode that gives the workgroup size, so that it gives `size` as literals.
    fn set_local_size(&mut self, size: [u32; 3]) {
        use ExecutionMode::{LocalSize, LocalSizeId};
        for mode in &mut self.0.execution_modes {
            if let [
                function,
                Operand::ExecutionMode(LocalSize | LocalSizeId),
                ..,
            ] = &mode.operands[..]
            {
                let mut operands = vec![function.clone(), Operand::ExecutionMode(LocalSize)];
                operands.extend(size.map(Operand::LiteralBit32));
                *mode = Instruction::new(Op::ExecutionMode, None, None, operands);
            }
        }
    }
}

/// The declaration of a plain constant with this id, type and value.
fn plain_constant(index: &Index<'_>, id: u32, ty: u32, value: &Value) -> Option<Instruction> {
    let declaration = |opcode, operands| Instruction::new(opcode, Some(ty), Some(id), operands);
    let constant = match value {
        Value::Parts(parts) => {
            let operands = parts.iter().copied().map(Operand::IdRef).collect();
            declaration(Op::ConstantComposite, operands)
        }
        Value::Bits(bits) => match index.scalar_type(ty)? {
            ScalarType::Bool if *bits == 0 => declaration(Op::ConstantFalse, Vec::new()),
            ScalarType::Bool => declaration(Op::ConstantTrue, Vec::new()),
            scalar => declaration(Op::Constant, vec![number_literal(*bits, scalar)]),
        },
    };
    Some(constant)
}

fn number_literal(bits: u64, ty: ScalarType) -> Operand {
    match ty {
        _ if ty.bits() == 64 => Operand::LiteralBit64(bits),
        // Narrow signed literals are stored sign-extended.
        ScalarType::Int(width) => Operand::LiteralBit32(sign_extend(bits, width) as u32),
        _ => Operand::LiteralBit32(bits as u32),
    }
}
