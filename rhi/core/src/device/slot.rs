//! Gives each handle a small number, by which segments and the history find it with no hash.

use super::Device;
use crate::sync::{ResourceKey, Role};
use parking_lot::Mutex;
use std::any::Any;
use std::sync::{Arc, Weak};

#[derive(Clone, Copy)]
pub(crate) enum HandleKind {
    Buffer,
    Texture,
    Sampler,
    Bindings,
    /// A texture or a buffer in the slot of a table. Its number is its index in the heap.
    TableMember,
    Pipeline,
}

/// Tells a handle from all others, and whether it is still alive.
pub(crate) type Identity = Weak<dyn Any + Send + Sync>;

const HANDLE_KINDS: usize = HandleKind::Pipeline as usize + 1;

/// The slots of one or two kinds of handle.
#[derive(Default)]
struct Numbering {
    taken: slab::Slab<()>,
    generations: u64,
    live: [usize; HANDLE_KINDS],
}

#[derive(Default)]
pub(super) struct Slots([Mutex<Numbering>; HANDLE_KINDS]);

impl Slots {
    fn numbering(&self, kind: HandleKind) -> &Mutex<Numbering> {
        match kind {
            // Hazards are tracked for buffers and textures in one table.
            HandleKind::Texture => &self.0[HandleKind::Buffer as usize],
            _ => &self.0[kind as usize],
        }
    }

    pub fn live(&self, kind: HandleKind) -> usize {
        self.numbering(kind).lock().live[kind as usize]
    }
}

/// A handle's device, and a number that no other live handle of its kind has there.
pub(crate) struct Slot {
    pub device: Arc<Device>,
    pub number: u32,
    generation: u64,
    kind: HandleKind,
    role: Role,
}

impl Slot {
    pub fn new(device: &Arc<Device>, kind: HandleKind) -> Self {
        let mut numbering = device.slots.numbering(kind).lock();
        numbering.generations += 1;
        numbering.live[kind as usize] += 1;
        Self {
            device: device.clone(),
            number: numbering.taken.insert(()) as u32,
            generation: numbering.generations,
            kind,
            role: Role::Plain,
        }
    }

    pub fn with_role(mut self, role: Role) -> Self {
        self.role = role;
        self
    }

    #[inline]
    pub fn key(&self) -> ResourceKey {
        ResourceKey {
            slot: self.number,
            generation: self.generation,
            role: self.role,
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut numbering = self.device.slots.numbering(self.kind).lock();
        numbering.taken.remove(self.number as usize);
        numbering.live[self.kind as usize] -= 1;
    }
}
