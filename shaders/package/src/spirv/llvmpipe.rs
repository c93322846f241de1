//! Works around the faults of subgroups in the Vulkan driver of llvmpipe 22.

use super::{Index, Module, Writer, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Op};

/// What `OpModuleProcessed` says of a module that has been changed.
const NOTE: &str = "rhi: mended for llvmpipe";
/// llvmpipe's subgroups have a power of two of invocations, up to this.
const MAX_SUBGROUP_SIZE: u32 = 16;

/// How a workgroup's invocations are dealt to subgroups. llvmpipe starts a new one for each row.
#[derive(Clone, Copy)]
struct Rows {
    count: u32,
    len: u32,
}

impl Module {
    /// Replaces what llvmpipe gets wrong in subgroups. `is_one_row` says whether the driver will be given the
    /// workgroup in one dimension, whatever its shape here.
    ///
    /// It aborts on a broadcast of the result of arithmetic on floats, so a shuffle takes the place of each broadcast.
    /// It also counts and numbers subgroups as if they were all full.
    pub fn mend_subgroups_for_llvmpipe(&mut self, is_one_row: bool) {
        let original = self.clone();
        let index = Index::new(&original);
        let [width, height, depth] = index.workgroup_size().invocations;
        let mut rows = Rows {
            count: height.saturating_mul(depth),
            len: width,
        };
        if is_one_row {
            rows.len = rows.len.saturating_mul(rows.count);
            rows.count = 1;
        }

        let mut has_changed = false;
        let mut has_shuffles = false;
        self.rewrite_code(|writer, mut instruction| {
            match instruction.class.opcode {
                Op::GroupNonUniformBroadcast | Op::GroupNonUniformBroadcastFirst => {
                    instruction = shuffle_for(writer, &index, instruction);
                    has_shuffles = true;
                }
                Op::Load if !rows.len.is_multiple_of(MAX_SUBGROUP_SIZE) => {
                    let built_in = index.built_in(id_operand(&instruction, 0), None);
                    if let Some(built_in @ (BuiltIn::NumSubgroups | BuiltIn::SubgroupId)) = built_in
                    {
                        let value = vec![Operand::IdRef(compute(writer, &index, built_in, rows))];
                        let (ty, id) = (instruction.result_type, instruction.result_id);
                        let is_signed = ty != Some(writer.module.integer_type(false));
                        let opcode = if is_signed {
                            Op::Bitcast
                        } else {
                            Op::CopyObject
                        };
                        instruction = Instruction::new(opcode, ty, id, value);
                        has_changed = true;
                    }
                }
                _ => {}
            }
            writer.code.push(instruction);
        });

        if has_shuffles {
            let operands = vec![Capability::GroupNonUniformShuffle.into()];
            let capability = Instruction::new(Op::Capability, None, None, operands);
            self.0.capabilities.push(capability);
        }
        if has_changed || has_shuffles {
            let note = Instruction::new(Op::ModuleProcessed, None, None, vec![NOTE.into()]);
            self.0.debug_module_processed.push(note);
        }
    }

    /// Whether [`Self::mend_subgroups_for_llvmpipe`] has changed the module, so that its source is no substitute.
    pub fn is_mended_for_llvmpipe(&self) -> bool {
        let mut notes = self.0.debug_module_processed.iter();
        notes.any(|note| note.operands == [NOTE.into()])
    }
}

fn shuffle_for(writer: &mut Writer<'_>, index: &Index<'_>, broadcast: Instruction) -> Instruction {
    let mut operands = broadcast.operands;
    if broadcast.class.opcode == Op::GroupNonUniformBroadcastFirst {
        let uint = writer.module.integer_type(false);
        let lane = load(writer, index, BuiltIn::SubgroupLocalInvocationId);
        let of_lane = [operands[0].clone(), Operand::IdRef(lane)];
        let first = writer.add(Op::GroupNonUniformBroadcastFirst, uint, of_lane);
        operands.push(Operand::IdRef(first));
    }
    Instruction::new(
        Op::GroupNonUniformShuffle,
        broadcast.result_type,
        broadcast.result_id,
        operands,
    )
}

/// Works out the number of subgroups, or the id of this one.
fn compute(writer: &mut Writer<'_>, index: &Index<'_>, built_in: BuiltIn, rows: Rows) -> u32 {
    let uint = writer.module.integer_type(false);
    let size = load(writer, index, BuiltIn::SubgroupSize);
    let [one, last, len, count] =
        [1, rows.len - 1, rows.len, rows.count].map(|number| writer.constant(uint, number));
    let last_in_row = writer.apply(Op::UDiv, uint, [last, size]);
    let per_row = writer.apply(Op::IAdd, uint, [last_in_row, one]);
    if built_in == BuiltIn::NumSubgroups {
        return writer.apply(Op::IMul, uint, [per_row, count]);
    }
    let position = load(writer, index, BuiltIn::LocalInvocationIndex);
    let row = writer.apply(Op::UDiv, uint, [position, len]);
    let column = writer.apply(Op::UMod, uint, [position, len]);
    let first_in_row = writer.apply(Op::IMul, uint, [row, per_row]);
    let within_row = writer.apply(Op::UDiv, uint, [column, size]);
    writer.apply(Op::IAdd, uint, [first_in_row, within_row])
}

/// Loads a scalar built-in as an unsigned integer.
fn load(writer: &mut Writer<'_>, index: &Index<'_>, built_in: BuiltIn) -> u32 {
    let uint = writer.module.integer_type(false);
    let variable = writer.module.built_in_input(built_in, uint);
    let ty = index.pointee(variable);
    if ty == 0 || ty == uint {
        return writer.apply(Op::Load, uint, [variable]);
    }
    let signed = writer.apply(Op::Load, ty, [variable]);
    writer.apply(Op::Bitcast, uint, [signed])
}
