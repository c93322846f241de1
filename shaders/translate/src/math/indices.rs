//! Changes the indices of an instruction. SPIR-V takes them in any width, and its targets only in 32 bits.

use super::{Math, Value};
use rhi_shader::spirv::id_operand;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Op;

impl Math<'_, '_> {
    /// Gives the index of `OpVectorExtractDynamic` or `OpVectorInsertDynamic` 32 bits. Returns `None` if it has them.
    pub fn resize_vector_index(&mut self, instruction: &Instruction) -> Option<u32> {
        let mut operands = instruction.operands.clone();
        let last = operands.len().checked_sub(1)?;
        let position = self.operand(instruction, last)?;
        operands[last] = Operand::IdRef(self.resize(position, 32).id);
        self.rewrite_if_changed(instruction, operands)
    }

    /// Passes each index of an access chain through `mend`, which is also given the vector, matrix or array type that
    /// it indexes. Returns `None` if all stay as they are.
    pub fn mend_steps(
        &mut self,
        chain: &Instruction,
        mend: impl Fn(&mut Self, Value, u32) -> Value,
    ) -> Option<u32> {
        let index = self.index;
        let mut operands = chain.operands.clone();
        let mut ty = index.pointee(id_operand(chain, 0));
        for (position, operand) in operands.iter_mut().enumerate().skip(1) {
            let Some(step) = self.operand(chain, position) else {
                break;
            };
            if index.opcode(ty) == Op::TypeStruct {
                ty = index.operand(ty, index.bits(step.id).unwrap_or(0) as usize);
            } else {
                *operand = Operand::IdRef(mend(self, step, ty).id);
                ty = index.operand(ty, 0);
            }
        }
        self.rewrite_if_changed(chain, operands)
    }

    fn rewrite_if_changed(
        &mut self,
        instruction: &Instruction,
        operands: Vec<Operand>,
    ) -> Option<u32> {
        if operands == instruction.operands {
            return None;
        }
        let ty = instruction.result_type?;
        Some(self.writer.add(instruction.class.opcode, ty, operands))
    }
}
