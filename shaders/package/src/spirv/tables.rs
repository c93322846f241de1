//! Has a shader find the members of its tables in the device's *heap*.
//!
//! The heap is one set with an array of textures and an array of buffers, whose elements never change while work may
//! use them. A table is a storage buffer that holds a heap index for each slot, and one more for an empty slot. So
//! `table[slot]` becomes `heap[indices[min(slot, indices.length() - 1)]]`, and changing a slot is an ordinary upload.
//!
//! A table of buffers goes on with the size of each of those slots, since llvmpipe gives every invocation the first one's.

use super::{Index, Module, Placement, Writer, id_operand, ids};
use crate::{Result, ScalarType, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};
use std::collections::{BTreeSet, HashMap};

/// The binding of the heap's textures, each with a sampler.
pub const TEXTURE_HEAP: u32 = 0;
/// The binding of the heap's storage buffers.
pub const BUFFER_HEAP: u32 = 1;

/// What has taken the place of an array of open length.
#[derive(Clone, Copy)]
struct Table {
    /// The variable of its buffer.
    indices: u32,
    has_sizes: bool,
}

/// The ids of the numbers that say where a slot is in its table.
#[derive(Clone, Copy)]
struct Slot {
    table: Table,
    position: u32,
    /// The number of indices.
    count: u32,
}

impl Module {
    /// Moves each array of open length to the heap's set, and puts a buffer of indices in its place. The resources
    /// have been placed already.
    pub fn reach_tables_through_heap(&mut self, heap_set: u32) -> Result<()> {
        let original = self.clone();
        let index = Index::new(&original);
        let mut tables = HashMap::new();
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
            tables.insert(
                table,
                Table {
                    indices,
                    has_sizes: binding == BUFFER_HEAP,
                },
            );
        }
        if tables.is_empty() {
            return Ok(());
        }
        for instruction in index.code() {
            let is_element = instruction.result_id.is_some_and(|id| index.is_chain(id))
                && instruction.operands.len() > 1;
            ensure!(
                is_element || !ids(instruction).any(|id| tables.contains_key(&id)),
                Unsupported,
                "its shader passes a whole array of open length around; pass an element or an index"
            );
        }
        self.require_capability(Capability::ShaderNonUniform);
        self.require_extension("SPV_EXT_descriptor_indexing");
        self.look_up_slots(&index, &tables);
        Ok(())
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
    fn look_up_slots(&mut self, index: &Index<'_>, tables: &HashMap<u32, Table>) {
        let references = self.references_to_members(index, tables);
        let mut slots = HashMap::new();
        self.rewrite_code(|writer, mut instruction| {
            let base = id_operand(&instruction, 0);
            if let Some(&table) = tables.get(&base) {
                let slot = Slot::find(writer, index, table, id_operand(&instruction, 1));
                instruction.operands[1] = Operand::IdRef(slot.load(writer, slot.position));
                slots.extend(instruction.result_id.map(|id| (id, slot)));
            } else if instruction.class.opcode == Op::ArrayLength
                && let Some(slot) = slots.get(&base)
            {
                let length = slot.array_length(writer, index, index.pointee(base));
                instruction = Instruction::new(
                    Op::CopyObject,
                    instruction.result_type,
                    instruction.result_id,
                    vec![Operand::IdRef(length)],
                );
            }
            writer.code.push(instruction);
        });
        for id in references {
            self.decorate(id, Decoration::NonUniform, None);
        }
    }

    /// Finds the pointers and the images that may stand for a member, also in the functions that they are passed to.
    fn references_to_members(
        &self,
        index: &Index<'_>,
        tables: &HashMap<u32, Table>,
    ) -> BTreeSet<u32> {
        let parameters: HashMap<_, _> = self
            .0
            .functions
            .iter()
            .map(|function| (function.def_id(), &function.parameters))
            .collect();
        let mut found = BTreeSet::new();
        loop {
            let count = found.len();
            for instruction in index.code() {
                if instruction.class.opcode == Op::FunctionCall {
                    let callee = parameters.get(&Some(id_operand(instruction, 0)));
                    for (argument, parameter) in ids(instruction)
                        .skip(1)
                        .zip(callee.copied().into_iter().flatten())
                    {
                        if found.contains(&argument) {
                            found.extend(parameter.result_id);
                        }
                    }
                }
                let is_reference = matches!(
                    index.opcode(instruction.result_type.unwrap_or(0)),
                    Op::TypePointer | Op::TypeImage | Op::TypeSampledImage
                );
                if is_reference
                    && ids(instruction).any(|id| tables.contains_key(&id) || found.contains(&id))
                {
                    found.extend(instruction.result_id);
                }
            }
            if found.len() == count {
                return found;
            }
        }
    }
}

/// Converts a 64-bit index, so that one which does not fit lies outside every table.
fn narrow_or_saturate(writer: &mut Writer<'_>, ty: u32, wide: u32) -> u32 {
    let uint = writer.module.integer_type(false);
    let boolean = writer.module.numeric_type(ScalarType::Bool, 1);
    let most = vec![Operand::LiteralBit64(u32::MAX.into())];
    let most = writer.module.declare(Op::Constant, Some(ty), most);
    let fits = writer.apply(Op::ULessThan, boolean, [wide, most]);
    let saturated = writer.apply(Op::Select, ty, [fits, wide, most]);
    writer.apply(Op::UConvert, uint, [saturated])
}

impl Slot {
    fn find(writer: &mut Writer<'_>, index: &Index<'_>, table: Table, slot: u32) -> Self {
        let uint = writer.module.integer_type(false);
        let boolean = writer.module.numeric_type(ScalarType::Bool, 1);
        let slot = match index.scalar_type(index.type_of(slot)) {
            Some(ScalarType::Uint(32)) => slot,
            Some(ScalarType::Int(32)) => writer.apply(Op::Bitcast, uint, [slot]),
            Some(ScalarType::Int(..32)) => writer.apply(Op::SConvert, uint, [slot]),
            Some(ScalarType::Uint(..32)) => writer.apply(Op::UConvert, uint, [slot]),
            _ => narrow_or_saturate(writer, index.type_of(slot), slot),
        };
        let one = writer.constant(uint, 1);
        let mut count = writer.add(
            Op::ArrayLength,
            uint,
            [Operand::IdRef(table.indices), Operand::LiteralBit32(0)],
        );
        if table.has_sizes {
            count = writer.apply(Op::ShiftRightLogical, uint, [count, one]);
        }
        let empty = writer.apply(Op::ISub, uint, [count, one]);
        let is_inside = writer.apply(Op::ULessThan, boolean, [slot, empty]);
        let position = writer.apply(Op::Select, uint, [is_inside, slot, empty]);
        Self {
            table,
            position,
            count,
        }
    }

    fn load(self, writer: &mut Writer<'_>, position: u32) -> u32 {
        let uint = writer.module.integer_type(false);
        let zero = writer.constant(uint, 0);
        let pointer_type = writer
            .module
            .pointer_type(StorageClass::StorageBuffer, uint);
        let pointer = writer.apply(
            Op::AccessChain,
            pointer_type,
            [self.table.indices, zero, position],
        );
        writer.apply(Op::Load, uint, [pointer])
    }

    /// Gives the length of the array that ends its block.
    fn array_length(self, writer: &mut Writer<'_>, index: &Index<'_>, block: u32) -> u32 {
        let (member, array) = (0..).zip(index.members(block)).last().unwrap_or_default();
        let offset = index
            .number(block, Some(member), Decoration::Offset)
            .unwrap_or(0);
        let stride = index
            .number(array, None, Decoration::ArrayStride)
            .unwrap_or(1);
        let uint = writer.module.integer_type(false);
        let boolean = writer.module.numeric_type(ScalarType::Bool, 1);
        let offset = writer.constant(uint, offset);
        let stride = writer.constant(uint, stride);
        let position = writer.apply(Op::IAdd, uint, [self.count, self.position]);
        let size = self.load(writer, position);
        let is_short = writer.apply(Op::ULessThan, boolean, [size, offset]);
        let end = writer.apply(Op::Select, uint, [is_short, offset, size]);
        let bytes = writer.apply(Op::ISub, uint, [end, offset]);
        writer.apply(Op::UDiv, uint, [bytes, stride])
    }
}
