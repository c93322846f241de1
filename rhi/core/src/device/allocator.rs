//! The bookkeeping of buffer memory. It makes and destroys nothing itself.
//!
//! Small buffers and staging are blocks of a power-of-two size in *slabs*, which are native buffers. So making one is
//! a pop from a free list. Slabs that fall empty are kept for reuse; past a budget, those that have been empty
//! longest go.

use crate::backend::{BufferId, Mapping, Memory, Span};
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// The largest block of any slab.
pub(super) const MAX_BLOCK: u64 = 16 << 20;
/// Enough for the staging of a 4K video, with three frames in flight on their way up and down.
const IDLE_BUDGET: u64 = 256 << 20;
/// However small a slab is, its native object takes about this much.
const LEAST_SLAB_COST: u64 = 2 << 10;
const SIZE_CLASSES: usize = MAX_BLOCK.ilog2() as usize + 1;
const MEMORY_KINDS: usize = Memory::Readback as usize + 1;

index_type! {
    /// A position in [`Allocator::slabs`].
    SlabIndex
}

/// A range of a native buffer that is in use.
#[derive(Clone, Copy)]
pub(super) struct Allocation {
    pub span: Span,
    /// Bytes that may be bound; at least the size asked for.
    pub capacity: u64,
    pub mapping: Option<Mapping>,
    pub memory: Memory,
    owner: Owner,
}

#[derive(Clone, Copy)]
enum Owner {
    Slab(SlabIndex),
    /// It has a native buffer to itself, with this many bytes of the device's memory.
    Itself {
        reserved: u64,
    },
}

/// A native buffer that has just been made.
#[derive(Clone, Copy)]
pub(super) struct NewBuffer {
    pub start: Span,
    pub size: u64,
    pub mapping: Option<Mapping>,
    pub memory: Memory,
}

struct Slab {
    buffer: NewBuffer,
    block_size: u64,
    /// The numbers of its free blocks.
    free: Vec<u32>,
    /// While it has a free block, its position among the slabs that do.
    position: usize,
    /// While it is empty, its key in [`Allocator::idle`].
    idle_since: u64,
}

impl Slab {
    fn idle_cost(&self) -> u64 {
        self.buffer.size.max(LEAST_SLAB_COST)
    }

    fn is_idle(&self) -> bool {
        self.free.len() as u64 * self.block_size == self.buffer.size
    }
}

/// Bytes of the device's memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub reserved: u64,
    pub used: u64,
    pub peak: u64,
}

pub(super) struct Allocator {
    slabs: slab::Slab<Slab>,
    /// For each kind of memory and size of block, the slabs that have a free block.
    with_room: [[Vec<SlabIndex>; SIZE_CLASSES]; MEMORY_KINDS],
    /// The empty slabs, oldest first.
    idle: BTreeMap<u64, SlabIndex>,
    /// Counts the times that a slab has fallen empty.
    idle_clock: u64,
    idle_cost: u64,
    idle_budget: u64,
    usage: Usage,
}

impl Default for Allocator {
    fn default() -> Self {
        Self {
            slabs: slab::Slab::new(),
            with_room: Default::default(),
            idle: BTreeMap::new(),
            idle_clock: 0,
            idle_cost: 0,
            idle_budget: IDLE_BUDGET,
            usage: Usage::default(),
        }
    }
}

impl Allocator {
    pub fn usage(&self) -> Usage {
        self.usage
    }

    fn reserve(&mut self, bytes: u64) {
        self.usage.reserved += bytes;
        self.usage.peak = self.usage.peak.max(self.usage.reserved);
    }

    fn slabs_with_room(&mut self, memory: Memory, block_size: u64) -> &mut Vec<SlabIndex> {
        &mut self.with_room[memory as usize][block_size.ilog2() as usize]
    }

    fn note_room(&mut self, index: SlabIndex) {
        let slab = &self.slabs[index.get()];
        let list = self.slabs_with_room(slab.buffer.memory, slab.block_size);
        let position = list.len();
        list.push(index);
        self.slabs[index.get()].position = position;
    }

    fn note_idle(&mut self, index: SlabIndex) {
        let slab = &mut self.slabs[index.get()];
        self.idle_clock += 1;
        slab.idle_since = self.idle_clock;
        self.idle.insert(self.idle_clock, index);
        self.idle_cost += slab.idle_cost();
    }

    /// Takes all of a native buffer as one allocation. It counts as the device's memory if `is_ours`.
    pub fn add_whole(&mut self, buffer: NewBuffer, is_ours: bool) -> Allocation {
        let reserved = if is_ours { buffer.size } else { 0 };
        self.reserve(reserved);
        self.usage.used += reserved;
        Allocation {
            span: buffer.start,
            capacity: buffer.size,
            mapping: buffer.mapping,
            memory: buffer.memory,
            owner: Owner::Itself { reserved },
        }
    }

    /// Divides a native buffer into blocks, and takes the first.
    pub fn add_slab(&mut self, buffer: NewBuffer, block_size: u64) -> Allocation {
        let blocks = (buffer.size / block_size) as u32;
        let slab = Slab {
            buffer,
            block_size,
            free: (0..blocks).rev().collect(),
            position: 0,
            idle_since: 0,
        };
        let index = SlabIndex::new(self.slabs.insert(slab));
        self.reserve(buffer.size);
        self.note_idle(index);
        self.note_room(index);
        self.take(buffer.memory, block_size)
            .expect("a new slab has a free block")
    }

    /// Takes a block, if a slab has one free.
    pub fn take(&mut self, memory: Memory, block_size: u64) -> Option<Allocation> {
        let index = *self.slabs_with_room(memory, block_size).last()?;
        let slab = &mut self.slabs[index.get()];
        let buffer = slab.buffer;
        if slab.is_idle() {
            self.idle_cost -= slab.idle_cost();
            self.idle.remove(&slab.idle_since);
        }
        let offset = u64::from(slab.free.pop()?) * block_size;
        if slab.free.is_empty() {
            self.slabs_with_room(memory, block_size).pop();
        }
        self.usage.used += block_size;
        // SAFETY: the block lies inside the slab, all of which is mapped.
        let mapping = buffer
            .mapping
            .map(|Mapping(start)| Mapping(unsafe { start.add(offset as usize) }));
        Some(Allocation {
            span: buffer.start.skip(offset),
            capacity: block_size,
            mapping,
            memory,
            owner: Owner::Slab(index),
        })
    }

    /// Frees an allocation, and returns the native buffers that are to be destroyed.
    pub fn give_back(&mut self, allocation: &Allocation) -> SmallVec<[BufferId; 2]> {
        let mut unneeded = SmallVec::new();
        let index = match allocation.owner {
            Owner::Slab(index) => index,
            Owner::Itself { reserved } => {
                self.usage.used -= reserved;
                self.usage.reserved -= reserved;
                unneeded.push(allocation.span.buffer);
                return unneeded;
            }
        };
        self.usage.used -= allocation.capacity;
        let slab = &mut self.slabs[index.get()];
        let was_full = slab.free.is_empty();
        slab.free
            .push((allocation.span.offset >> slab.block_size.ilog2()) as u32);
        if slab.is_idle() {
            self.note_idle(index);
        }
        if was_full {
            self.note_room(index);
        }
        while self.idle_cost > self.idle_budget {
            unneeded.extend(self.remove_oldest_idle_slab());
        }
        unneeded
    }

    /// Forgets the slab that has been empty longest, and returns its native buffer to be destroyed.
    pub fn remove_oldest_idle_slab(&mut self) -> Option<BufferId> {
        let (_, index) = self.idle.pop_first()?;
        let slab = self.slabs.remove(index.get());
        let list = self.slabs_with_room(slab.buffer.memory, slab.block_size);
        list.swap_remove(slab.position);
        if let Some(&moved) = list.get(slab.position) {
            self.slabs[moved.get()].position = slab.position;
        }
        self.idle_cost -= slab.idle_cost();
        self.usage.reserved -= slab.buffer.size;
        Some(slab.buffer.start.buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashMap;

    const MAX_IDLE_SLABS: usize = 50;

    /// The model: for each byte of each native buffer, whether an allocation has it.
    #[derive(Default)]
    struct Bytes {
        buffers: HashMap<BufferId, (Memory, Vec<bool>)>,
        made: u32,
    }

    impl Bytes {
        fn create(&mut self, size: u64, memory: Memory) -> NewBuffer {
            self.made += 1;
            let buffer = BufferId(self.made);
            self.buffers
                .insert(buffer, (memory, vec![false; size as usize]));
            NewBuffer {
                start: Span { buffer, offset: 0 },
                size,
                mapping: None,
                memory,
            }
        }

        fn set_in_use(&mut self, allocation: &Allocation, in_use: bool) {
            let (memory, bytes) = self
                .buffers
                .get_mut(&allocation.span.buffer)
                .expect("its buffer is alive");
            assert_eq!(*memory, allocation.memory);
            for byte in
                &mut bytes[allocation.span.offset as usize..][..allocation.capacity as usize]
            {
                assert_ne!(*byte, in_use, "two allocations share a byte");
                *byte = in_use;
            }
        }

        fn destroy(&mut self, buffer: BufferId) {
            let (_, bytes) = self
                .buffers
                .remove(&buffer)
                .expect("a buffer is destroyed once");
            assert!(!bytes.contains(&true), "a buffer is destroyed while in use");
        }

        fn check_usage(&self, usage: Usage) {
            let bytes = || self.buffers.values().flat_map(|(_, bytes)| bytes);
            assert_eq!(usage.reserved, bytes().count() as u64);
            assert_eq!(usage.used, bytes().filter(|&&in_use| in_use).count() as u64);
            assert!(usage.peak >= usage.reserved);
        }
    }

    #[test]
    fn allocations_never_share_a_byte_and_everything_is_counted() {
        for seed in 0..8 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut allocator = Allocator {
                idle_budget: MAX_IDLE_SLABS as u64 * LEAST_SLAB_COST,
                ..Allocator::default()
            };
            let mut model = Bytes::default();
            let mut live: Vec<Allocation> = Vec::new();
            for step in 0..6000 {
                // Growing and then shrinking leaves more idle slabs than are kept.
                let percent_new = if step < 3000 { 80 } else { 15 };
                if live.is_empty() || random.u32(..100) < percent_new {
                    let memory =
                        [Memory::Device, Memory::Upload, Memory::Readback][random.usize(..3)];
                    let size = 1 << random.u32(..4);
                    let allocation = if random.u32(..10) == 0 {
                        allocator.add_whole(model.create(size + 3, memory), true)
                    } else {
                        let free_block = allocator.take(memory, size);
                        free_block
                            .unwrap_or_else(|| allocator.add_slab(model.create(8, memory), size))
                    };
                    assert!(
                        allocation.capacity >= size && allocation.span.offset.is_multiple_of(size)
                    );
                    model.set_in_use(&allocation, true);
                    live.push(allocation);
                } else {
                    let allocation = live.swap_remove(random.usize(..live.len()));
                    model.set_in_use(&allocation, false);
                    for buffer in allocator.give_back(&allocation) {
                        model.destroy(buffer);
                    }
                }
                if step % 100 == 0 {
                    model.check_usage(allocator.usage());
                    let idle = model
                        .buffers
                        .values()
                        .filter(|(_, bytes)| !bytes.contains(&true));
                    assert!(idle.count() <= MAX_IDLE_SLABS);
                }
            }
            while let Some(buffer) = allocator.remove_oldest_idle_slab() {
                model.destroy(buffer);
            }
            model.check_usage(allocator.usage());
            assert!(
                model
                    .buffers
                    .values()
                    .all(|(_, bytes)| bytes.contains(&true))
            );
        }
    }
}
