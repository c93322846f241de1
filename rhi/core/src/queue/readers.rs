//! Readbacks whose bytes are still in the user's buffer, and how they get out of the way of later work.
//!
//! A ticket that is ready must never wait for work that was submitted after it. So before any such work is sent:
//!
//! - A readback that is to be streamed is copied whole, since its chunks would queue behind that work.
//! - One that the CPU reads in place moves only if the work writes its bytes. If its frame is complete, the CPU copies
//!   it. If not, the GPU does, and the frame counts as complete only after that copy.

use super::{FrameStatus, Queue, State, SubmitOptions};
use crate::device::MAX_GATHERED;
use crate::plan::{PlacedReadback, PlannedWork, ReadbackPolicy};
use crate::record::{Place, ReadbackResult};
use crate::resource::Buffer;
use crate::sync::{Interval, ResourceKey};
use rhi_shader::{ErrorKind, Result};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Weak};

/// While there are this few, dropped readbacks are forgotten at every submission.
const FEW_READERS: usize = 8;

/// One readback that is in a buffer.
struct Reader {
    result: Weak<ReadbackResult>,
    buffer: ResourceKey,
    range: Interval,
    frame: Arc<FrameStatus>,
    is_streamed: bool,
}

impl Reader {
    fn is_overwritten_by(&self, work: &PlannedWork) -> bool {
        for part in &work.parts {
            let tracker = &part.plan().segment.resources.tracker;
            let resource = tracker
                .resources()
                .find(|&resource| tracker.key(resource) == self.buffer);
            if resource.is_some_and(|resource| tracker.writes_from(resource, self.range, 0)) {
                return true;
            }
        }
        false
    }
}

#[derive(Default)]
pub(super) struct Readers {
    streamed: Vec<Reader>,
    in_place: FxHashMap<ResourceKey, Vec<Reader>>,
    /// At least the number of readers in `in_place`, and the number that the last sweep left.
    in_place_count: usize,
    swept_count: usize,
}

impl Readers {
    /// Puts a readback in the place that its plan chose, now that its work has been submitted with this serial.
    pub fn place(&mut self, placed: PlacedReadback, serial: u64, frame: Option<&Arc<FrameStatus>>) {
        let PlacedReadback {
            result: weak,
            mut place,
        } = placed;
        let Some(result) = weak.upgrade() else {
            return;
        };
        match &mut place {
            Place::Staged(staged) => staged.serial = serial,
            Place::InBuffer { buffer, offset } => self.add(Reader {
                result: weak,
                buffer: buffer.key(),
                range: Interval::new(*offset, *offset + result.size),
                frame: frame
                    .expect("readbacks stay in their buffer only at the end of a frame")
                    .clone(),
                is_streamed: !buffer.block().is_for_cpu_reads(),
            }),
            Place::Nowhere | Place::Copied(_) | Place::Delivered => {}
        }
        *result.place.lock() = place;
    }

    fn add(&mut self, reader: Reader) {
        if reader.is_streamed {
            self.streamed.push(reader);
        } else {
            self.in_place.entry(reader.buffer).or_default().push(reader);
            self.in_place_count += 1;
        }
    }

    /// Forgets the readbacks whose tickets are gone, often enough that they do not add up.
    fn sweep(&mut self) {
        if self.in_place_count <= FEW_READERS || self.in_place_count > 2 * self.swept_count {
            self.in_place.retain(|_, readers| {
                readers.retain(|reader| reader.result.strong_count() > 0);
                !readers.is_empty()
            });
            self.in_place_count = self.in_place.values().map(Vec::len).sum();
            self.swept_count = self.in_place_count;
        }
    }

    /// Takes the readers that have to move before some work runs.
    fn take_endangered(
        &mut self,
        work: &PlannedWork,
        is_complete: impl Fn(&FrameStatus) -> bool,
    ) -> Vec<Reader> {
        let mut endangered = std::mem::take(&mut self.streamed);
        self.sweep();
        if self.in_place.is_empty() {
            return endangered;
        }
        for part in &work.parts {
            let tracker = &part.plan().segment.resources.tracker;
            for resource in tracker.resources() {
                if let Some(readers) = self.in_place.get_mut(&tracker.key(resource))
                    && tracker.writes_from(resource, Interval::new(0, u64::MAX), 0)
                {
                    endangered.extend(readers.extract_if(.., |reader| {
                        // Moving the small ones that are done keeps the list short.
                        let is_cheap_to_move =
                            reader.range.len() <= MAX_GATHERED as u64 && is_complete(&reader.frame);
                        is_cheap_to_move || tracker.writes_from(resource, reader.range, 0)
                    }));
                }
            }
        }
        endangered
    }
}

/// A reader whose ticket is alive, with the buffer that it is still in.
struct LiveReader<'a> {
    reader: &'a Reader,
    result: Arc<ReadbackResult>,
    buffer: Buffer,
}

impl Queue {
    /// Moves the readbacks that some work would overwrite or hold up.
    pub(super) fn move_readbacks_aside(
        self: &Arc<Self>,
        state: &mut State,
        work: &PlannedWork,
    ) -> Result<()> {
        let is_complete = |frame: &FrameStatus| frame.is_complete(&self.device.progress);
        let endangered = state.readers.take_endangered(work, is_complete);
        let moved = self.move_readbacks(state, &endangered);
        let Err(error) = moved else {
            return Ok(());
        };
        let would_lose_bytes = endangered
            .iter()
            .any(|reader| reader.is_overwritten_by(work));
        for reader in endangered {
            state.readers.add(reader);
        }
        // With no memory for the copy, it is better that reading may wait than that every later frame fails.
        let can_wait = !self.device.capabilities.never_blocks;
        if error.kind() == ErrorKind::OutOfMemory && !would_lose_bytes && can_wait {
            return Ok(());
        }
        Err(error.about("keeping the bytes of an earlier readback"))
    }

    fn move_readbacks(self: &Arc<Self>, state: &mut State, readers: &[Reader]) -> Result<()> {
        let mut for_the_gpu = Vec::new();
        for reader in readers {
            let Some(result) = reader.result.upgrade() else {
                continue;
            };
            let Some(buffer) = result.buffer() else {
                continue;
            };
            if !reader.is_streamed && reader.frame.is_complete(&self.device.progress) {
                self.copy_to_cpu(&result)?;
            } else {
                for_the_gpu.push(LiveReader {
                    reader,
                    result,
                    buffer,
                });
            }
        }
        if for_the_gpu.is_empty() {
            Ok(())
        } else {
            self.move_on_gpu(state, &for_the_gpu)
        }
    }

    fn move_on_gpu(self: &Arc<Self>, state: &mut State, readers: &[LiveReader<'_>]) -> Result<()> {
        let mut draft = self.draft(None);
        for LiveReader {
            reader,
            result,
            buffer,
        } in readers
        {
            draft
                .recording
                .read_back_buffer(buffer.slice(reader.range.units()), result)?;
        }
        let mut work = draft.plan(ReadbackPolicy::AlwaysCopy)?;
        // Reads do not wait for each other, so these are in the order recorded.
        let copies = std::mem::take(&mut work.readbacks);
        let serial = self.submit_locked(state, work, SubmitOptions::default())?;
        for (LiveReader { reader, result, .. }, copy) in readers.iter().zip(copies) {
            let is_delayed = reader.frame.delay_until(serial, &self.device.progress);
            if is_delayed || reader.is_streamed {
                state.readers.place(copy, serial, None);
            } else {
                // Its frame has finished meanwhile, and other frames may lie between that and the copy.
                self.copy_to_cpu(result)?;
            }
        }
        Ok(())
    }
}
