//! What submitted work has done to each resource.
//!
//! The queue keeps this in arrays by slot, and not in the handles. So joining a segment takes no lock for each
//! resource, and seldom touches the memory of a buffer's handle.

use crate::backend::{Access, Barrier, Layout};
use crate::device::Key;
use crate::record::Track;
use crate::resource::{Ownership, Provenance};
use crate::ticket::Contents;
use crate::{Buffer, Texture};
use std::sync::Weak;

/// What submitted work has done to a buffer or a subresource.
#[derive(Clone, Copy, Default)]
pub(crate) struct History {
    /// The last write. A change of layout counts, with the access that needed it.
    pub write: Access,
    /// The reads since, which have all been shown that write.
    pub reads: Access,
    pub layout: Layout,
    /// If not, it has to be zeroed before anything depends on its contents.
    pub initialized: bool,
}

impl History {
    /// Adds what `track` needs to `barrier`, and moves on to the end of its segment.
    #[inline]
    pub(super) fn enter(&mut self, track: &Track, barrier: &mut Barrier) {
        let changes_layout = self.layout != track.first_layout;
        if changes_layout || !track.write.is_empty() {
            let before = self.write | self.reads;
            if changes_layout || !before.is_empty() {
                barrier.add(before, track.first);
            }
            self.write = if track.write.writes() {
                track.write
            } else {
                self.write | track.write | track.first
            };
            self.reads = track.reads;
        } else {
            if !self.write.is_empty() && !self.reads.contains(track.first) {
                barrier.add(self.write, track.first);
            }
            self.reads |= track.reads;
        }
        (self.layout, self.initialized) = (track.layout, !track.discarded);
    }

    /// The history of a resource that the host may have touched.
    pub(super) fn from_host(layout: Layout) -> Self {
        Self {
            write: Access::EXTERNAL,
            reads: Access::empty(),
            layout,
            initialized: true,
        }
    }
}

#[derive(Default)]
pub(super) struct BufferState {
    pub history: History,
    /// Whether it is the host's.
    pub is_borrowed: bool,
    /// The serial after which no submitted work uses it.
    pub last_use: u64,
    /// Readbacks that still take their bytes from this buffer. They move elsewhere before it is written.
    pub readers: Vec<Weak<Contents>>,
}

/// A value for each slot, with the birth of the handle that it belongs to. Dropping a handle leaves its value.
#[derive(Default)]
struct BySlot<T>(Vec<(u64, T)>);

impl<T: Default> BySlot<T> {
    /// `start` gives the value of a handle that is met for the first time.
    #[inline]
    fn get(&mut self, key: Key, start: impl FnOnce() -> T) -> &mut T {
        if self
            .0
            .get(key.index as usize)
            .is_none_or(|(birth, _)| *birth != key.birth)
        {
            self.insert(key, start());
        }
        &mut self.0[key.index as usize].1
    }

    #[cold]
    fn insert(&mut self, key: Key, value: T) {
        self.0
            .resize_with(self.0.len().max(key.index as usize + 1), Default::default);
        self.0[key.index as usize] = (key.birth, value);
    }
}

#[derive(Default)]
pub(super) struct Histories {
    buffers: BySlot<BufferState>,
    textures: BySlot<Vec<History>>,
}

impl Histories {
    pub fn buffer(&mut self, buffer: &Buffer) -> &mut BufferState {
        self.buffer_by_key(buffer.0.slot.key(), || buffer)
    }

    /// The same, where the handle takes time to find.
    #[inline]
    pub fn buffer_by_key<'b>(
        &mut self,
        key: Key,
        find: impl FnOnce() -> &'b Buffer,
    ) -> &mut BufferState {
        self.buffers.get(key, || {
            let buffer = &find().0;
            let is_borrowed = matches!(buffer.ownership, Ownership::Borrowed);
            BufferState {
                history: buffer.first_history,
                is_borrowed,
                ..BufferState::default()
            }
        })
    }

    /// One for each layer of each level.
    pub fn texture(&mut self, texture: &Texture) -> &mut [History] {
        self.textures.get(texture.0.slot.key(), || {
            let initialized = matches!(texture.0.provenance, Provenance::Borrowed(_));
            vec![
                History {
                    initialized,
                    ..History::default()
                };
                (texture.levels() * texture.layers()) as usize
            ]
        })
    }
}
