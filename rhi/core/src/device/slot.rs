//! Gives each handle a small index, by which the tables of recorders and of the queue find it.

use super::Device;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(crate) enum HandleKind {
    Buffer,
    Texture,
    Sampler,
    Bindings,
    Pipeline,
}

#[derive(Default)]
pub(super) struct Slots {
    issued: u32,
    births: u64,
    free: Vec<u32>,
}

impl Slots {
    pub fn live(&self) -> usize {
        self.issued as usize - self.free.len()
    }
}

/// A handle's device, and an index that no other live handle of its kind has there.
pub(crate) struct Slot {
    pub device: Arc<Device>,
    pub index: u32,
    birth: u64,
    kind: HandleKind,
}

/// Names a handle without holding it.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub index: u32,
    /// Tells it from all others that have had its index. Never 0.
    pub birth: u64,
}

impl Slot {
    pub fn new(device: &Arc<Device>, kind: HandleKind) -> Self {
        let mut slots = device.counters.slots[kind as usize].lock();
        let index = slots.free.pop().unwrap_or_else(|| {
            slots.issued += 1;
            slots.issued - 1
        });
        slots.births += 1;
        Self {
            device: device.clone(),
            index,
            birth: slots.births,
            kind,
        }
    }

    #[inline]
    pub fn key(&self) -> Key {
        Key {
            index: self.index,
            birth: self.birth,
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.device.counters.slots[self.kind as usize]
            .lock()
            .free
            .push(self.index);
    }
}
