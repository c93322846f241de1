//! Meets what a segment's first uses need, from the histories of its resources.

use super::history::{Histories, History};
use super::{Flush, Queue};
use crate::backend::{Access, Barrier, Layout, Transition};
use crate::device::Device;
use crate::record::{Part, Segment, Track, Upload};
use crate::resource::{Mappings, Provenance};
use crate::ticket::Contents;
use crate::{Buffer, Recorder, Result, Texture};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

/// The state of one flush.
pub(super) struct Entry<'a> {
    device: &'a Arc<Device>,
    frame: u64,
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
    let tracks =
        &segment.resources.tracker.tracks[first as usize..][..(layers * texture.levels()) as usize];
    (0..)
        .zip(tracks)
        .map(move |(index, track)| (index / layers, index % layers, track))
}

impl<'a> Entry<'a> {
    pub fn new(device: &'a Arc<Device>, frame: u64) -> Self {
        let serial = device.progress.submitted() + 1;
        Self {
            device,
            frame,
            serial,
            borrowed_textures: Vec::new(),
            borrowed_access: Access::empty(),
        }
    }

    /// The work that has to run before the segment, if any.
    pub fn prologue(
        &self,
        segment: &Segment,
        histories: &mut Histories,
    ) -> Result<Option<Prologue>> {
        let (resources, mut prologue, mut mapped) =
            (&segment.resources, Prologue::default(), Vec::new());
        for used in &resources.buffers.items {
            let (track, buffer) = (&resources.tracker.tracks[used.track as usize], || {
                resources.handle(used)
            });
            let state = histories.buffer_by_key(used.key, buffer);
            if track.needs_contents && !state.history.initialized {
                let buffer = buffer();
                state.history.initialized = buffer.is_mapped();
                if buffer.is_mapped() {
                    mapped.push(buffer)
                } else {
                    prologue.buffers.push(buffer.clone())
                }
            }
            if !track.write.is_empty() && !state.readers.is_empty() {
                let buffer = buffer();
                state.readers.retain(|reader| {
                    reader
                        .upgrade()
                        .is_some_and(|contents| contents.offset_in(buffer).is_some())
                });
                prologue.readers.extend(
                    state
                        .readers
                        .iter()
                        .filter_map(Weak::upgrade)
                        .map(|reader| (buffer.clone(), reader)),
                );
            }
        }
        if !mapped.is_empty() {
            // SAFETY: no submitted work has used these, or it would have initialized them, and the queue is locked.
            let zero = |mappings: &Mappings| {
                mapped
                    .into_iter()
                    .for_each(|buffer| unsafe { mappings.zero(buffer) })
            };
            self.device.with_mappings(zero)?;
        }
        for (texture, first) in resources
            .textures
            .items
            .iter()
            .filter(|_| !self.device.capabilities.zeroes_textures)
        {
            for ((level, layer, track), history) in
                subresources(segment, texture, *first).zip(histories.texture(texture))
            {
                if track.needs_contents && !history.initialized {
                    prologue.textures.push((texture.clone(), level, layer));
                }
            }
        }
        let is_empty = prologue.buffers.is_empty()
            && prologue.textures.is_empty()
            && prologue.readers.is_empty();
        Ok((!is_empty).then_some(prologue))
    }

    /// Writes small uploads straight into idle buffers, and the rest to staging.
    pub fn write_from_host(&self, segment: &mut Segment, histories: &mut Histories) -> Result<()> {
        let (
            Segment {
                uploads, staging, ..
            },
            completed,
        ) = (segment, self.device.progress.completed());
        if !uploads.is_empty() {
            self.device.with_mappings(|mappings| {
                for Upload {
                    buffer,
                    offset,
                    piece,
                    transfer,
                } in uploads
                {
                    let state = histories.buffer(buffer);
                    // After native commands the host's own work may still be using it.
                    if state.last_use <= completed
                        && !state.history.write.contains(Access::EXTERNAL)
                    {
                        // SAFETY: its work is complete, its readbacks have moved out, and the queue is locked.
                        unsafe {
                            mappings.write(buffer, *offset, &staging.bytes[piece.range.clone()])
                        };
                        staging.release(piece);
                        *transfer = None;
                    }
                }
            })?;
        }
        staging.write()
    }

    /// Moves the histories to the end of the segment, and returns the barrier that precedes it.
    pub fn enter(&mut self, segment: &Segment, histories: &mut Histories) -> Barrier {
        let (resources, mut barrier) = (&segment.resources, Barrier::default());
        for used in &resources.buffers.items {
            let track = &resources.tracker.tracks[used.track as usize];
            if track.first.is_empty() {
                continue;
            }
            let state = histories.buffer_by_key(used.key, || resources.handle(used));
            if state.is_borrowed {
                state.history.write |= Access::EXTERNAL;
                state.history.reads = state.history.reads.difference(track.first);
                self.borrowed_access |= track.first | track.write | track.reads;
            }
            state.history.enter(track, &mut barrier);
            state.last_use = self.serial;
        }
        for readback in segment
            .readbacks
            .iter()
            .filter(|readback| readback.transfer.is_none())
        {
            let Some(contents) = readback.contents.upgrade() else {
                continue;
            };
            contents.place_in(&readback.buffer, readback.offset, 0);
            let readers = &mut histories.buffer(&readback.buffer).readers;
            if readers.len() == readers.capacity() {
                readers.retain(|reader| reader.strong_count() > 0);
            }
            readers.push(readback.contents.clone());
        }
        for (texture, first) in &resources.textures.items {
            let histories = histories.texture(texture);
            if let Provenance::Borrowed(frame) = &texture.0.provenance
                && !self.borrowed_textures.contains(texture)
            {
                // Part of this frame may already have handed it back.
                let layout = if frame.swap(self.frame, Relaxed) == self.frame {
                    Layout::HostExit
                } else {
                    Layout::HostEntry
                };
                histories.fill(History::from_host(layout));
                self.borrowed_textures.push(texture.clone());
            }
            for ((level, layer, track), history) in
                subresources(segment, texture, *first).zip(histories)
            {
                if track.first.is_empty() {
                    continue;
                }
                if history.layout != track.first_layout {
                    let (texture, from, to) = (texture.0.id, history.layout, track.first_layout);
                    barrier.add_transition(Transition {
                        texture,
                        level,
                        layer,
                        layers: 1,
                        from,
                        to,
                    });
                }
                history.enter(track, &mut barrier);
            }
        }
        barrier
    }

    /// The barrier that returns the host's resources to it.
    pub fn hand_back(&self, histories: &mut Histories) -> Barrier {
        let mut barrier = Barrier::default();
        if !self.borrowed_access.is_empty() {
            barrier.add(self.borrowed_access, Access::EXTERNAL);
        }
        for texture in &self.borrowed_textures {
            for (index, history) in (0..).zip(histories.texture(texture)) {
                barrier.add(history.write | history.reads, Access::EXTERNAL);
                let (level, layer, from, to) = (
                    index / texture.layers(),
                    index % texture.layers(),
                    history.layout,
                    Layout::HostExit,
                );
                if from != to {
                    barrier.add_transition(Transition {
                        texture: texture.0.id,
                        level,
                        layer,
                        layers: 1,
                        from,
                        to,
                    });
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
    pub fn run(self, entry: &Entry<'_>, queue: &mut Queue) -> Result<()> {
        let mut recorder = Recorder::internal(entry.device, entry.frame);
        self.buffers
            .iter()
            .try_for_each(|buffer| recorder.fill_buffer(buffer, 0))?;
        self.textures
            .iter()
            .try_for_each(|(texture, level, layer)| {
                recorder.zero_texture(texture, *level, *layer)
            })?;
        let mut moved = Vec::new();
        for (buffer, contents) in &self.readers {
            let Some(offset) = contents.offset_in(buffer) else {
                continue;
            };
            let copy = contents.new_home()?;
            recorder.copy_to_staging(buffer.slice(offset..offset + contents.size), copy.span(0))?;
            recorder.retain(&copy);
            moved.push((contents, copy));
        }
        let mut parts = recorder.into_parts();
        parts.iter_mut().try_for_each(Part::seal)?;
        let flush = Flush {
            frame: entry.frame,
            ..Flush::default()
        };
        queue
            .run(entry.device, parts, flush, None)
            .inspect_err(|_| self.forget_zeroing(&mut queue.histories))?;
        moved
            .iter()
            .for_each(|(contents, copy)| contents.place_in(copy, 0, entry.serial));
        Ok(())
    }

    fn forget_zeroing(&self, histories: &mut Histories) {
        self.buffers
            .iter()
            .for_each(|buffer| histories.buffer(buffer).history.initialized = false);
        for (texture, level, layer) in &self.textures {
            histories.texture(texture)[(level * texture.layers() + layer) as usize].initialized =
                false;
        }
    }
}
