//! Restates in glslang's terms some code that only other compilers write, so that later passes meet one form of it.

mod zeroing;

use super::{Index, Module, Writer, id_operand};
use crate::ScalarType;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{MemoryAccess, Op};
use std::collections::{HashMap, HashSet};

impl Module {
    /// Leaves no copy of a pointer or a handle, no `OpCopyMemory`, no handle that outlives its block, no switch or
    /// index of other than 32 bits, and no initialiser of shared memory.
    pub fn simplify(&mut self) {
        self.forward_copied_references();
        let original = self.clone();
        let index = Index::new(&original);
        let mut defined_in_block = HashSet::new();
        self.rewrite_code(|writer, mut instruction| {
            if writer.code.is_empty() {
                defined_in_block.clear();
            }
            defined_in_block.extend(instruction.result_id);
            match instruction.class.opcode {
                Op::CopyMemory => return load_and_store(writer, &index, &instruction),
                Op::Nop => return,
                Op::Switch => narrow_switch(writer, &index, &mut instruction),
                Op::AccessChain | Op::InBoundsAccessChain => {
                    narrow_indices(writer, &index, &mut instruction)
                }
                // Nothing may come before a phi.
                Op::Phi => {}
                _ => {
                    let operands = instruction.operands.iter_mut();
                    for id in operands.filter_map(Operand::id_ref_any_mut) {
                        if !defined_in_block.contains(id) {
                            *id = repeat_handle(writer, &index, *id);
                        }
                    }
                }
            }
            writer.code.push(instruction);
        });
        zeroing::replace_initializers(self, &index);
    }

    /// Has the code use each pointer or handle itself, in place of a copy or of an access chain with no indices.
    fn forward_copied_references(&mut self) {
        let index = Index::new(self);
        let mut originals: HashMap<u32, u32> = HashMap::new();
        for instruction in index.code() {
            let Some(id) = instruction.result_id else {
                continue;
            };
            let is_copy = instruction.class.opcode == Op::CopyObject
                || (index.is_chain(id) && instruction.operands.len() == 1);
            let is_pointer = index.opcode(index.type_of(id)) == Op::TypePointer;
            if is_copy && (is_pointer || is_handle(&index, id)) {
                let source = id_operand(instruction, 0);
                originals.insert(id, originals.get(&source).copied().unwrap_or(source));
            }
        }
        if originals.is_empty() {
            return;
        }

        self.rewrite_code(|writer, mut instruction| {
            let result = instruction.result_id;
            if result.is_some_and(|id| originals.contains_key(&id)) {
                return;
            }
            let operands = instruction.operands.iter_mut();
            for id in operands.filter_map(Operand::id_ref_any_mut) {
                *id = originals.get(id).copied().unwrap_or(*id);
            }
            writer.code.push(instruction);
        });
        self.remove(&originals.into_keys().collect());
    }
}

fn is_handle(index: &Index<'_>, value: u32) -> bool {
    matches!(
        index.opcode(index.type_of(value)),
        Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage
    )
}

/// Loads a texture or a sampler again, if `value` is one, and returns the id to use. A translator would keep it in a
/// variable, which no language allows.
fn repeat_handle(writer: &mut Writer<'_>, index: &Index<'_>, value: u32) -> u32 {
    if !is_handle(index, value) {
        return value;
    }
    let ty = index.type_of(value);
    let source = index.operand(value, 0);
    match index.opcode(value) {
        Op::Load => writer.apply(Op::Load, ty, [source]),
        Op::Image if index.opcode(source) == Op::Load => {
            let sampled_image = repeat_handle(writer, index, source);
            writer.apply(Op::Image, ty, [sampled_image])
        }
        _ => value,
    }
}

/// Writes an `OpCopyMemory` as a load and a store.
fn load_and_store(writer: &mut Writer<'_>, index: &Index<'_>, copy: &Instruction) {
    let target = id_operand(copy, 0);
    let source = id_operand(copy, 1);
    // The first set of memory operands is the target's, and also the source's unless there is a second.
    let begins_set = |operand: &Operand| matches!(operand, Operand::MemoryAccess(_));
    let sets: Vec<&[Operand]> = copy.operands[2..]
        .chunk_by(|_, next| !begins_set(next))
        .collect();

    let mut load = vec![Operand::IdRef(source)];
    load.extend(without(sets.last(), MemoryAccess::MAKE_POINTER_AVAILABLE));
    let value = writer.add(Op::Load, index.pointee(source), load);
    let mut store = vec![Operand::IdRef(target), Operand::IdRef(value)];
    store.extend(without(sets.first(), MemoryAccess::MAKE_POINTER_VISIBLE));
    writer
        .code
        .push(Instruction::new(Op::Store, None, None, store));
}

/// A set of memory operands, less one flag and its argument.
fn without(set: Option<&&[Operand]>, dropped: MemoryAccess) -> Vec<Operand> {
    const FLAGS_WITH_ARGUMENTS: [MemoryAccess; 3] = [
        MemoryAccess::ALIGNED,
        MemoryAccess::MAKE_POINTER_AVAILABLE,
        MemoryAccess::MAKE_POINTER_VISIBLE,
    ];
    let Some([Operand::MemoryAccess(mask), arguments @ ..]) = set else {
        return Vec::new();
    };
    let mut operands = vec![Operand::MemoryAccess(mask.difference(dropped))];
    let flags = FLAGS_WITH_ARGUMENTS.into_iter();
    for (flag, argument) in flags.filter(|&flag| mask.contains(flag)).zip(arguments) {
        if flag != dropped {
            operands.push(argument.clone());
        }
    }
    operands
}

/// Converts each index of an access chain to 32 bits.
fn narrow_indices(writer: &mut Writer<'_>, index: &Index<'_>, chain: &mut Instruction) {
    let steps = chain.operands.iter_mut().skip(1);
    for step in steps.filter_map(Operand::id_ref_any_mut) {
        let Some(scalar) = index.scalar_type(index.type_of(*step)) else {
            continue;
        };
        if scalar.bits() == 32 {
            continue;
        }
        let (opcode, is_signed) = match scalar {
            ScalarType::Uint(_) => (Op::UConvert, false),
            _ => (Op::SConvert, true),
        };
        let ty = writer.module.integer_type(is_signed);
        *step = match index.bits(*step) {
            // The position of a member has to stay a constant.
            Some(bits) if index.opcode(*step) == Op::Constant => writer.constant(ty, bits as u32),
            _ => writer.apply(opcode, ty, [*step]),
        };
    }
}

/// Makes a switch on an integer of another width choose by the position of the matching case, as a 32-bit number.
fn narrow_switch(writer: &mut Writer<'_>, index: &Index<'_>, switch: &mut Instruction) {
    let selector = id_operand(switch, 0);
    let ty = index.type_of(selector);
    if index.scalar_type(ty).is_none_or(|ty| ty.bits() == 32) {
        return;
    }
    // The merge instruction has to stay directly before its switch.
    let merge = writer
        .code
        .pop_if(|last| last.class.opcode == Op::SelectionMerge);
    let uint = writer.module.integer_type(false);
    let boolean = writer.module.declare(Op::TypeBool, None, Vec::new());

    let mut position = writer.constant(uint, 0);
    for (number, case) in (1..).zip(switch.operands[2..].chunks_mut(2)) {
        let literal = std::mem::replace(&mut case[0], Operand::LiteralBit32(number));
        let value = writer.module.declare(Op::Constant, Some(ty), vec![literal]);
        let number = writer.constant(uint, number);
        let matches = writer.apply(Op::IEqual, boolean, [selector, value]);
        position = writer.apply(Op::Select, uint, [matches, number, position]);
    }
    switch.operands[0] = Operand::IdRef(position);
    writer.code.extend(merge);
}
