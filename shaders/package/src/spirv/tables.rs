//! Has a shader find the members of its tables in the device's *heap*.
//!
//! The heap is one set with an array of textures and an array of buffers, whose elements never change while work may
//! use them. A table is a storage buffer that holds a heap index for each slot, and one more for an empty slot. So
//! `table[slot]` becomes `heap[indices[min(slot, indices.length() - 1)]]`, and changing a slot is an ordinary upload.

use super::{Index, Module, Placement, Writer, id_operand, ids};
use crate::{Result, ScalarType, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// The binding of the heap's textures, each with a sampler.
pub const TEXTURE_HEAP: u32 = 0;
/// The binding of the heap's storage buffers.
pub const BUFFER_HEAP: u32 = 1;

impl Module {
    /// Moves each array of open length to the heap's set, and puts a buffer of indices in its place. The resources
    /// have been placed already.
    pub fn reach_tables_through_heap(&mut self, heap_set: u32) -> Result<()> {
        let original = self.clone();
        let index = Index::new(&original);
        let mut indices_of = HashMap::new();
        for table in index.bound_variables().resources {
            if index.opcode(index.pointee(table)) != Op::TypeRuntimeArray {
                continue;
            }
            let number = |decoration| index.number(table, None, decoration).unwrap_or(0);
            let indices = self.add_buffer_of_indices();
            let own = Placement {
                set: number(Decoration::DescriptorSet),
                binding: number(Decoration::Binding),
                format: None,
            };
            self.place_variable(indices, own)?;
            let (binding, capability) = if index.is_storage_buffer(table) {
                (
                    BUFFER_HEAP,
                    Capability::StorageBufferArrayNonUniformIndexing,
                )
            } else {
                (
                    TEXTURE_HEAP,
                    Capability::SampledImageArrayNonUniformIndexing,
                )
            };
            self.place_variable(
                table,
                Placement {
                    set: heap_set,
                    binding,
                    format: None,
                },
            )?;
            self.require_capability(capability);
            indices_of.insert(table, indices);
        }
        if indices_of.is_empty() {
            return Ok(());
        }
        for instruction in index.code() {
            let is_element = instruction.result_id.is_some_and(|id| index.is_chain(id))
                && instruction.operands.len() > 1;
            ensure!(
                is_element || !ids(instruction).any(|id| indices_of.contains_key(&id)),
                Unsupported,
                "its shader passes a whole array of open length around; pass an element or an index"
            );
        }
        self.require_capability(Capability::ShaderNonUniform);
        self.require_extension("SPV_EXT_descriptor_indexing");
        self.look_up_slots(&index, &indices_of);
        Ok(())
    }

    fn require_extension(&mut self, name: &str) {
        self.remove_extension(name);
        let declaration = Instruction::new(Op::Extension, None, None, vec![name.into()]);
        self.0.extensions.push(declaration);
    }

    /// Declares `readonly buffer { uint indices[]; }`.
    fn add_buffer_of_indices(&mut self) -> u32 {
        self.require_extension("SPV_KHR_storage_buffer_storage_class");
        let uint = self.integer_type(false);
        let array = self.add_global(Op::TypeRuntimeArray, None, vec![Operand::IdRef(uint)]);
        self.decorate(
            array,
            Decoration::ArrayStride,
            Some(Operand::LiteralBit32(4)),
        );
        let block = self.add_global(Op::TypeStruct, None, vec![Operand::IdRef(array)]);
        self.decorate(block, Decoration::Block, None);
        self.decorate_member(block, 0, Decoration::Offset, Some(Operand::LiteralBit32(0)));
        self.decorate_member(block, 0, Decoration::NonWritable, None);
        self.add_variable(StorageClass::StorageBuffer, block)
    }

    /// Also marks all that is made from a member as `NonUniform`, so that an author who forgets to still gets one result.
    fn look_up_slots(&mut self, index: &Index<'_>, indices_of: &HashMap<u32, u32>) {
        let mut from_members = HashSet::new();
        self.rewrite_code(|writer, mut instruction| {
            let is_reference = matches!(
                index.opcode(instruction.result_type.unwrap_or(0)),
                Op::TypePointer | Op::TypeImage | Op::TypeSampledImage
            );
            if let Some(&indices) = indices_of.get(&id_operand(&instruction, 0)) {
                let slot = id_operand(&instruction, 1);
                instruction.operands[1] = Operand::IdRef(heap_index(writer, index, indices, slot));
                from_members.extend(instruction.result_id);
            } else if is_reference && ids(&instruction).any(|id| from_members.contains(&id)) {
                from_members.extend(instruction.result_id);
            }
            writer.code.push(instruction);
        });
        let mut in_order = Vec::from_iter(from_members);
        in_order.sort_unstable();
        for id in in_order {
            self.decorate(id, Decoration::NonUniform, None);
        }
    }
}

fn heap_index(writer: &mut Writer<'_>, index: &Index<'_>, indices: u32, slot: u32) -> u32 {
    let uint = writer.module.integer_type(false);
    let boolean = writer.module.numeric_type(ScalarType::Bool, 1);
    let slot = match index.scalar_type(index.type_of(slot)) {
        Some(ScalarType::Uint(32)) => slot,
        Some(ScalarType::Int(32)) => writer.apply(Op::Bitcast, uint, [slot]),
        _ => writer.apply(Op::UConvert, uint, [slot]),
    };
    let zero = writer.constant(uint, 0);
    let one = writer.constant(uint, 1);
    let len = writer.add(
        Op::ArrayLength,
        uint,
        [Operand::IdRef(indices), Operand::LiteralBit32(0)],
    );
    let empty = writer.apply(Op::ISub, uint, [len, one]);
    let is_inside = writer.apply(Op::ULessThan, boolean, [slot, empty]);
    let position = writer.apply(Op::Select, uint, [is_inside, slot, empty]);
    let pointer_type = writer
        .module
        .pointer_type(StorageClass::StorageBuffer, uint);
    let pointer = writer.apply(Op::AccessChain, pointer_type, [indices, zero, position]);
    writer.apply(Op::Load, uint, [pointer])
}
