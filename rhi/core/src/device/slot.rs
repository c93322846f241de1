//! Gives each handle a small index, by which recorders' tables find it.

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
    kind: HandleKind,
}

impl Slot {
    pub fn new(device: &Arc<Device>, kind: HandleKind) -> Self {
        let mut slots = device.counters.slots[kind as usize].lock();
        let index = slots.free.pop().unwrap_or_else(|| {
            slots.issued += 1;
            slots.issued - 1
        });
        Self { device: device.clone(), index, kind }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.device.counters.slots[self.kind as usize].lock().free.push(self.index);
    }
}
