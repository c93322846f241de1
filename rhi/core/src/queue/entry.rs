//! Meets what a segment's first uses need, from the histories of its resources.

use crate::backend::{Access, Barrier, Layout, Transition};
use crate::device::Device;
use crate::record::{Part, Segment, Track};
use crate::resource::{Ownership, Provenance};
use crate::ticket::Contents;
use crate::{Buffer, Recorder, Result, Texture};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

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
    fn enter(&mut self, track: &Track, barrier: &mut Barrier) {
        let changes_layout = self.layout != track.first_layout;
        if changes_layout || !track.write.is_empty() {
            let before = self.write | self.reads;
            if changes_layout || !before.is_empty() {
                barrier.add(before, track.first);
            }
            self.write = if track.write.writes() { track.write } else { self.write | track.write | track.first };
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
    fn from_host(layout: Layout) -> Self {
        Self { write: Access::EXTERNAL, reads: Access::empty(), layout, initialized: true }
    }
}

/// The state of one flush.
pub(super) struct Entry<'a> {
    device: &'a Arc<Device>,
    pub frame: u64,
    /// The serial that will cover the work.
    serial: u64,
    borrowed_textures: Vec<Texture>,
    /// All that the work does to the host's buffers.
    borrowed_access: Access,
}

/// The tracks of a texture, with their mip levels and layers.
fn subresources<'s>(
    segment: &'s Segment,
    texture: &Texture,
    first: u32,
) -> impl Iterator<Item = (u32, u32, &'s Track)> + use<'s> {
    let layers = texture.layers();
    let tracks = &segment.resources.tracker.tracks[first as usize..][..(layers * texture.levels()) as usize];
    (0..).zip(tracks).map(move |(index, track)| (index / layers, index % layers, track))
}

impl<'a> Entry<'a> {
    pub fn new(device: &'a Arc<Device>, frame: u64) -> Self {
        let serial = device.progress.submitted() + 1;
        Self { device, frame, serial, borrowed_textures: Vec::new(), borrowed_access: Access::empty() }
    }

    /// The work that has to run before the segment, if any.
    pub fn prologue(&self, segment: &Segment) -> Result<Option<Prologue>> {
        let (mut prologue, mut mapped) = (Prologue::default(), Vec::new());
        for (buffer, track) in &segment.resources.buffers.items {
            let (track, mut state) = (&segment.resources.tracker.tracks[*track as usize], buffer.0.state.lock());
            if track.needs_contents && !state.history.initialized {
                state.history.initialized = buffer.is_mapped();
                if buffer.is_mapped() { mapped.push(buffer) } else { prologue.buffers.push(buffer.clone()) }
            }
            if !track.write.is_empty() && !state.readers.is_empty() {
                state
                    .readers
                    .retain(|reader| reader.upgrade().is_some_and(|contents| contents.offset_in(buffer).is_some()));
                prologue
                    .readers
                    .extend(state.readers.iter().filter_map(Weak::upgrade).map(|reader| (buffer.clone(), reader)));
            }
        }
        if !mapped.is_empty() {
            self.device.with_mappings(|mappings| mapped.into_iter().for_each(|buffer| mappings.zero(buffer)))?;
        }
        for (texture, first) in
            segment.resources.textures.items.iter().filter(|_| !self.device.capabilities.zeroes_textures)
        {
            for ((level, layer, track), history) in
                subresources(segment, texture, *first).zip(texture.0.history.lock().iter())
            {
                if track.needs_contents && !history.initialized {
                    prologue.textures.push((texture.clone(), level, layer));
                }
            }
        }
        let is_empty = prologue.buffers.is_empty() && prologue.textures.is_empty() && prologue.readers.is_empty();
        Ok((!is_empty).then_some(prologue))
    }

    /// Writes small uploads straight into idle buffers, and the rest to staging.
    pub fn write_from_host(&self, segment: &mut Segment) -> Result<()> {
        let completed = self.device.progress.completed();
        for upload in &mut segment.uploads {
            let state = upload.buffer.0.state.lock();
            // After native commands the host's own work may still be using it.
            if state.last_use <= completed && !state.history.write.contains(Access::EXTERNAL) {
                segment.staging.release(&upload.piece);
                upload.transfer = None;
            }
        }
        self.device.with_mappings(|mappings| {
            for upload in segment.uploads.iter().filter(|upload| upload.transfer.is_none()) {
                mappings.write(&upload.buffer, upload.offset, &segment.staging.bytes[upload.piece.range.clone()]);
            }
        })?;
        segment.staging.write()
    }

    /// Moves the histories to the end of the segment, and returns the barrier that precedes it.
    pub fn enter(&mut self, segment: &Segment) -> Barrier {
        let mut barrier = Barrier::default();
        for (buffer, track) in &segment.resources.buffers.items {
            let track = &segment.resources.tracker.tracks[*track as usize];
            if track.first.is_empty() {
                continue;
            }
            let mut state = buffer.0.state.lock();
            if matches!(buffer.0.ownership, Ownership::Borrowed) {
                state.history.write |= Access::EXTERNAL;
                state.history.reads = state.history.reads.difference(track.first);
                self.borrowed_access |= track.first | track.write | track.reads;
            }
            state.history.enter(track, &mut barrier);
            state.last_use = self.serial;
        }
        for readback in segment.readbacks.iter().filter(|readback| readback.transfer.is_none()) {
            let readers = &mut readback.buffer.0.state.lock().readers;
            if readers.len() == readers.capacity() {
                readers.retain(|reader| reader.strong_count() > 0);
            }
            readers.push(readback.contents.clone());
        }
        for (texture, first) in &segment.resources.textures.items {
            let mut histories = texture.0.history.lock();
            if let Provenance::Borrowed(frame) = &texture.0.provenance
                && !self.borrowed_textures.contains(texture)
            {
                // Part of this frame may already have handed it back.
                let layout =
                    if frame.swap(self.frame, Relaxed) == self.frame { Layout::HostExit } else { Layout::HostEntry };
                histories.fill(History::from_host(layout));
                self.borrowed_textures.push(texture.clone());
            }
            for ((level, layer, track), history) in subresources(segment, texture, *first).zip(histories.iter_mut()) {
                if track.first.is_empty() {
                    continue;
                }
                if history.layout != track.first_layout {
                    let (texture, from, to) = (texture.0.id, history.layout, track.first_layout);
                    barrier.add_transition(Transition { texture, level, layer, layers: 1, from, to });
                }
                history.enter(track, &mut barrier);
            }
        }
        barrier
    }

    /// The barrier that returns the host's resources to it.
    pub fn hand_back(&self) -> Barrier {
        let mut barrier = Barrier::default();
        if !self.borrowed_access.is_empty() {
            barrier.add(self.borrowed_access, Access::EXTERNAL);
        }
        for texture in &self.borrowed_textures {
            for (index, history) in (0..).zip(texture.0.history.lock().iter()) {
                barrier.add(history.write | history.reads, Access::EXTERNAL);
                let (level, layer, from, to) =
                    (index / texture.layers(), index % texture.layers(), history.layout, Layout::HostExit);
                if from != to {
                    barrier.add_transition(Transition { texture: texture.0.id, level, layer, layers: 1, from, to });
                }
            }
        }
        barrier
    }
}

/// Zeroes what a segment reads and nothing has written, and moves readbacks out of the buffers that it writes.
#[derive(Default)]
pub(super) struct Prologue {
    buffers: Vec<Buffer>,
    textures: Vec<(Texture, u32, u32)>,
    readers: Vec<(Buffer, Arc<Contents>)>,
}

impl Prologue {
    pub fn run(self, entry: &Entry<'_>, submit: impl FnOnce(Vec<Part>) -> Result<()>) -> Result<()> {
        let mut recorder = Recorder::internal(entry.device, entry.frame);
        self.buffers.iter().try_for_each(|buffer| recorder.fill_buffer(buffer, 0))?;
        self.textures.iter().try_for_each(|(texture, level, layer)| recorder.zero_texture(texture, *level, *layer))?;
        let mut moved = Vec::new();
        for (buffer, contents) in &self.readers {
            let Some(offset) = contents.offset_in(buffer) else { continue };
            let copy = contents.new_home()?;
            recorder.copy_to_staging(buffer.slice(offset..offset + contents.size), copy.span(0))?;
            recorder.retain(&copy);
            moved.push((contents, copy));
        }
        let mut parts = recorder.into_parts();
        parts.iter_mut().try_for_each(Part::seal)?;
        submit(parts).inspect_err(|_| self.forget_zeroing())?;
        moved.iter().for_each(|(contents, copy)| contents.place_in(copy, 0, entry.serial));
        Ok(())
    }

    fn forget_zeroing(&self) {
        self.buffers.iter().for_each(|buffer| buffer.0.state.lock().history.initialized = false);
        for (texture, level, layer) in &self.textures {
            texture.0.history.lock()[(level * texture.layers() + layer) as usize].initialized = false;
        }
    }
}
