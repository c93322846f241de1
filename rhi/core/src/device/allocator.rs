//! Memory for buffers.
//!
//! Small buffers and staging are blocks of a power-of-two size in slabs, so that making one is a pop from a free
//! list. Slabs that fall empty are kept for reuse; past a budget, those that have been empty longest go. Anything
//! else gets a native buffer of its own.

use super::Device;
use crate::backend::{Backing, BufferId, BufferSpec, Mapping, Memory, Span};
use crate::{ErrorKind, Result};
use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};
use std::collections::VecDeque;

/// No API asks for a coarser binding offset than this.
const MIN_BLOCK: u64 = 256;
const MAX_DEVICE_BLOCK: u64 = 64 << 10;
const MAX_STAGING_BLOCK: u64 = 16 << 20;
const SLAB_SIZE: u64 = 1 << 20;
/// Enough for the staging of a streamed upload and a streamed readback.
const IDLE_BUDGET: u64 = 128 << 20;
const MAX_IDLE_SLABS: usize = 256;
const SIZE_CLASSES: usize = MAX_STAGING_BLOCK.ilog2() as usize + 1;

/// The memory of one buffer.
#[derive(Clone, Copy)]
pub(crate) struct Allocation {
    pub span: Span,
    /// Bytes that may be bound; at least the size asked for.
    pub capacity: u64,
    pub mapping: Option<Mapping>,
    pub memory: Memory,
    owner: Owner,
}

#[derive(Clone, Copy)]
enum Owner {
    Slab(u32),
    /// A native buffer of its own, for which this many bytes were reserved.
    Itself(u64),
}

struct Slab {
    first: Allocation,
    blocks: u32,
    free: Vec<u32>,
}

impl Slab {
    fn size(&self) -> u64 {
        self.first.capacity * u64::from(self.blocks)
    }

    fn is_idle(&self) -> bool {
        self.free.len() == self.blocks as usize
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub reserved: u64,
    pub used: u64,
    pub peak: u64,
}

#[derive(Default)]
struct State {
    slabs: Vec<Option<Slab>>,
    vacant: Vec<u32>,
    /// For each kind of memory and size class, the slabs that have a free block.
    open: [[Vec<u32>; SIZE_CLASSES]; 4],
    idle_bytes: u64,
    /// The empty slabs, oldest first.
    idle: VecDeque<u32>,
    usage: Usage,
}

#[derive(Default)]
pub(crate) struct Allocator(Mutex<State>);

impl Allocator {
    /// A block of a slab, if it is small enough.
    pub fn allocate(&self, device: &Device, size: u64, memory: Memory) -> Result<Allocation> {
        let limits = &device.capabilities.limits;
        let alignment = MIN_BLOCK.max(
            limits
                .storage_buffer_alignment
                .max(limits.uniform_buffer_alignment)
                .into(),
        );
        let is_staging = matches!(memory, Memory::Upload | Memory::Readback);
        if size
            > if is_staging {
                MAX_STAGING_BLOCK
            } else {
                MAX_DEVICE_BLOCK
            }
        {
            return self.allocate_alone(device, size, memory, "");
        }
        let block = size.max(alignment).next_power_of_two();
        if let Some(allocation) = self.0.lock().take(memory, block) {
            return Ok(allocation);
        }
        let blocks = if device.capabilities.suballocates {
            (SLAB_SIZE / block).max(1)
        } else {
            1
        };
        let whole = self.create(device, block * blocks, Backing::New(memory), "")?;
        let mut state = self.0.lock();
        state.add_slab(
            Allocation {
                capacity: block,
                ..whole
            },
            blocks as u32,
        );
        Ok(state
            .take(memory, block)
            .expect("the new slab has a free block"))
    }

    /// A native buffer that nothing else shares.
    pub fn allocate_alone(
        &self,
        device: &Device,
        size: u64,
        memory: Memory,
        label: &str,
    ) -> Result<Allocation> {
        self.create(
            device,
            size.max(1).next_multiple_of(MIN_BLOCK),
            Backing::New(memory),
            label,
        )
    }

    /// Makes a native buffer of exactly this size.
    pub fn create(
        &self,
        device: &Device,
        size: u64,
        backing: Backing,
        label: &str,
    ) -> Result<Allocation> {
        let create = || {
            device.call("create_buffer", |driver| {
                driver.create_buffer(&BufferSpec {
                    size,
                    backing,
                    label,
                })
            })
        };
        let (buffer, mapping) = match create() {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && self.trim(device) => create()?,
            result => result?,
        };
        let (memory, offset, reserved) = match backing {
            Backing::New(memory) => (memory, 0, size),
            Backing::Host(_) => (Memory::Device, 0, 0),
            Backing::Borrowed(native) => (Memory::Device, native.offset(), 0),
        };
        let usage = &mut self.0.lock().usage;
        usage.reserved += reserved;
        usage.used += reserved;
        usage.peak = usage.peak.max(usage.reserved);
        Ok(Allocation {
            span: Span { buffer, offset },
            capacity: size,
            mapping,
            memory,
            owner: Owner::Itself(reserved),
        })
    }

    pub fn free(&self, device: &Device, allocation: &Allocation) {
        let unneeded = self.0.lock().give_back(allocation);
        unneeded
            .into_iter()
            .for_each(|buffer| device.destroy(buffer));
    }

    /// Destroys the empty slabs, and says whether there were any.
    pub fn trim(&self, device: &Device) -> bool {
        let mut state = self.0.lock();
        let buffers = Vec::from_iter(std::iter::from_fn(|| state.remove_oldest_idle_slab()));
        drop(state);
        buffers.iter().for_each(|&buffer| device.destroy(buffer));
        !buffers.is_empty()
    }

    pub fn usage(&self) -> Usage {
        self.0.lock().usage
    }
}

impl State {
    fn class(&mut self, memory: Memory, block: u64) -> &mut Vec<u32> {
        &mut self.open[memory as usize][block.ilog2() as usize]
    }

    fn slab(&mut self, index: u32) -> &mut Slab {
        self.slabs[index as usize]
            .as_mut()
            .expect("a slab lives while it has blocks in use or is listed as open")
    }

    fn add_slab(&mut self, first: Allocation, blocks: u32) {
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.slabs.push(None);
            self.slabs.len() as u32 - 1
        });
        let first = Allocation {
            owner: Owner::Slab(index),
            ..first
        };
        let slab = Slab {
            first,
            blocks,
            free: (0..blocks).rev().collect(),
        };
        self.usage.used -= slab.size();
        self.idle_bytes += slab.size();
        self.idle.push_back(index);
        self.slabs[index as usize] = Some(slab);
        self.class(first.memory, first.capacity).push(index);
    }

    fn take(&mut self, memory: Memory, block: u64) -> Option<Allocation> {
        let index = *self.class(memory, block).last()?;
        let slab = self.slab(index);
        let (was_idle, size, first) = (slab.is_idle(), slab.size(), slab.first);
        let offset = u64::from(slab.free.pop()?) * block;
        if slab.free.is_empty() {
            self.class(memory, block).pop();
        }
        if was_idle {
            self.idle_bytes -= size;
            self.idle
                .iter()
                .rposition(|&idle| idle == index)
                .and_then(|position| self.idle.remove(position));
        }
        self.usage.used += block;
        // SAFETY: the block lies inside the slab, all of which is mapped.
        let mapping = first
            .mapping
            .map(|Mapping(start)| Mapping(unsafe { start.add(offset as usize) }));
        Some(Allocation {
            span: first.span.skip(offset),
            mapping,
            ..first
        })
    }

    /// Returns the native buffers to destroy.
    fn give_back(&mut self, allocation: &Allocation) -> SmallVec<[BufferId; 2]> {
        let index = match allocation.owner {
            Owner::Slab(index) => index,
            Owner::Itself(reserved) => {
                self.usage.used -= reserved;
                self.usage.reserved -= reserved;
                return smallvec![allocation.span.buffer];
            }
        };
        self.usage.used -= allocation.capacity;
        let slab = self.slab(index);
        slab.free
            .push((allocation.span.offset >> allocation.capacity.ilog2()) as u32);
        let (reopened, is_idle, size) = (slab.free.len() == 1, slab.is_idle(), slab.size());
        if reopened {
            self.class(allocation.memory, allocation.capacity)
                .push(index);
        }
        let mut unneeded = SmallVec::new();
        if is_idle {
            self.idle_bytes += size;
            self.idle.push_back(index);
            while self.idle_bytes > IDLE_BUDGET || self.idle.len() > MAX_IDLE_SLABS {
                unneeded.extend(self.remove_oldest_idle_slab());
            }
        }
        unneeded
    }

    fn remove_oldest_idle_slab(&mut self) -> Option<BufferId> {
        let index = self.idle.pop_front()?;
        let slab = self.slab(index);
        let (first, size) = (slab.first, slab.size());
        self.slabs[index as usize] = None;
        self.vacant.push(index);
        self.class(first.memory, first.capacity)
            .retain(|&open| open != index);
        self.idle_bytes -= size;
        self.usage.reserved -= size;
        Some(first.span.buffer)
    }
}
