//! Joins recorded segments to all that ran before, and sends them to the driver.
//!
//! The queue keeps a [`History`] of each resource. That tells which barrier a segment needs on entry, whether the
//! resource still has to be zeroed, and whether the host may write it directly.
//!
//! Histories change before the driver is called. If that call fails, the work is dropped but its barriers stay
//! owed, and precede the next submission. So the histories remain true, and the device usable.

mod entry;
mod history;
mod plan;
mod progress;
mod reaper;
mod stream;

pub(crate) use history::History;
pub(crate) use plan::Plan;
pub(crate) use progress::{MAX_FRAMES_IN_FLIGHT, Progress};
pub(crate) use stream::STREAM_THRESHOLD;

use crate::Result;
use crate::backend::{Access, Barrier, Step, Submission};
use crate::device::{Device, shut_down};
use crate::native::{NativeCommands, NativeSemaphore};
use crate::record::{Part, Segment};
use entry::Entry;
use history::Histories;
use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Operations in the first piece of a submission. It is small so that the GPU starts early.
const FIRST_PIECE: usize = 128;
/// Operations in later pieces. Each piece costs the driver about as much as a hundred dispatches.
const MAX_PIECE: usize = 1024;

#[derive(Default)]
pub(crate) struct Queue {
    histories: Histories,
    /// The barriers of work that the driver refused.
    owed: Vec<Barrier>,
    /// Work that the next serial will cover.
    uncovered: Vec<Part>,
    /// Whether frames are refused, since the device is shutting down.
    closing: bool,
    /// Whether the library's own work is refused too.
    closed: bool,
}

/// What a flush holds besides recorded work.
#[derive(Clone, Copy, Default)]
pub(crate) struct Flush<'a> {
    /// The number of the frame, or 0 for the library's own work.
    pub frame: u64,
    pub native: Option<&'a (dyn Fn(NativeCommands) + Sync)>,
    pub waits: &'a [NativeSemaphore],
    pub signals: &'a [NativeSemaphore],
}

impl Device {
    /// Submits work, and returns the serial that is complete when it is.
    pub fn flush(self: &Arc<Self>, mut parts: Vec<Part>, flush: Flush<'_>) -> Result<u64> {
        self.check_thread()?;
        parts.iter_mut().try_for_each(Part::seal)?;
        self.poll()?;
        let mut queue = self.queue.lock();
        if queue.closed || queue.closing && flush.frame != 0 {
            return Err(shut_down());
        }
        let serial = self.progress.submitted() + 1;
        queue.run(self, parts, flush, Some(serial))?;
        self.add_in_flight(serial, std::mem::take(&mut queue.uncovered));
        Ok(serial)
    }

    /// Finishes all work and all tickets, and refuses any more.
    pub fn close_queue(self: &Arc<Self>) {
        // Large readbacks need the queue to reach the host, and other threads may be reading some.
        self.queue.lock().closing = true;
        self.settle_tickets();
        self.queue.lock().closed = true;
        self.settle_tickets();
        self.stop_reaper();
    }

    /// Lets go of every handle that the device itself holds, since each of them holds the device.
    pub fn release_work(&self) {
        let uncovered = std::mem::take(&mut self.queue.lock().uncovered);
        drop(uncovered);
        self.progress.release();
        self.recordings.clear();
    }
}

impl Queue {
    fn run(
        &mut self,
        device: &Arc<Device>,
        mut parts: Vec<Part>,
        flush: Flush<'_>,
        serial: Option<u64>,
    ) -> Result<()> {
        let result = self.translate(device, &mut parts, flush, serial);
        if result.is_ok() {
            parts
                .iter()
                .flat_map(|part| part.segment().queries())
                .for_each(|queries| queries.mark_submitted());
        }
        match self.uncovered.is_empty() {
            true => self.uncovered = parts,
            false => self.uncovered.append(&mut parts),
        }
        result
    }

    fn translate(
        &mut self,
        device: &Arc<Device>,
        parts: &mut [Part],
        flush: Flush<'_>,
        serial: Option<u64>,
    ) -> Result<()> {
        let mut outbox = Outbox {
            device,
            plan: Plan::default(),
            waits: flush.waits,
            piece: FIRST_PIECE,
            outcome: Ok(()),
        };
        let mut entry = Entry::new(device, flush.frame);
        for part in parts {
            if let Err(error) = self.prepare(&mut outbox, &entry, part) {
                outbox.outcome = Err(error);
            }
            if outbox.outcome.is_err() {
                break;
            }
            let (segment, native): (&Segment, _) = match part {
                Part::Own(segment) => (segment, None),
                Part::Kept(kept) => (&kept.segment, kept.native.as_ref()),
            };
            outbox
                .plan
                .push_barrier(Cow::Owned(entry.enter(segment, &mut self.histories)));
            match native {
                Some(list) => outbox
                    .plan
                    .steps
                    .push(Step::List(list.id, &segment.resources.tracker.barriers)),
                None => outbox.add(self, segment),
            }
            if segment.reads_back {
                outbox.plan.push_barrier(Cow::Owned(Barrier::new(
                    Access::COPY_WRITE,
                    Access::HOST_READ,
                )));
            }
        }
        outbox.plan.steps.extend(flush.native.map(Step::Native));
        outbox
            .plan
            .push_barrier(Cow::Owned(entry.hand_back(&mut self.histories)));
        outbox.send(self, serial, flush.signals);
        outbox.outcome
    }

    /// Does what has to precede a segment: zeroing, saving readbacks that it would spoil, and the host's writes.
    fn prepare(
        &mut self,
        outbox: &mut Outbox<'_>,
        entry: &Entry<'_>,
        part: &mut Part,
    ) -> Result<()> {
        if let Some(prologue) = entry.prologue(part.segment(), &mut self.histories)? {
            outbox.send(self, None, &[]);
            outbox.outcome.clone()?;
            prologue.run(entry, self)?;
        }
        match part {
            Part::Own(segment) => entry.write_from_host(segment, &mut self.histories),
            Part::Kept(_) => Ok(()),
        }
    }
}

/// Steps on their way to the driver.
struct Outbox<'a> {
    device: &'a Arc<Device>,
    plan: Plan<'a>,
    waits: &'a [NativeSemaphore],
    piece: usize,
    outcome: Result<()>,
}

impl<'a> Outbox<'a> {
    /// Adds a segment, and sends pieces of it on, so that the GPU works while the rest is translated.
    fn add(&mut self, queue: &mut Queue, segment: &'a Segment) {
        let (mut rest, mut level) = (&segment.ops[..], 0);
        while rest.len() > self.piece + self.piece / 2 && !self.device.capabilities.starts_early {
            let (piece, later) = rest.split_at(self.piece);
            self.plan.push_ops(segment, piece, &mut level);
            self.send(queue, None, &[]);
            (rest, self.piece) = (later, (2 * self.piece).min(MAX_PIECE));
        }
        self.plan.push_ops(segment, rest, &mut level);
        // Many small segments add up too, and Metal takes only so many passes at once.
        if self.plan.steps.len() > MAX_PIECE {
            self.send(queue, None, &[]);
        }
    }

    fn send(&mut self, queue: &mut Queue, serial: Option<u64>, signals: &[NativeSemaphore]) {
        let steps = &mut self.plan.steps;
        if steps.is_empty() && serial.is_none() {
            return;
        }
        if !queue.owed.is_empty() {
            steps.splice(
                0..0,
                queue
                    .owed
                    .drain(..)
                    .map(|barrier| Step::Barrier(Cow::Owned(barrier))),
            );
        }
        if self.outcome.is_ok() {
            let submission = Submission {
                steps,
                serial,
                waits: std::mem::take(&mut self.waits),
                signals,
            };
            self.outcome = self
                .device
                .call("submit", |driver| driver.submit(&submission));
        }
        if self.outcome.is_ok() {
            self.device
                .counters
                .barriers
                .fetch_add(std::mem::take(&mut self.plan.barriers), Relaxed);
        } else {
            for step in steps.iter() {
                match step {
                    Step::Barrier(barrier) => queue.owed.push(barrier.clone().into_owned()),
                    Step::List(_, barriers) => queue
                        .owed
                        .extend(barriers.iter().filter(|b| !b.after.is_empty()).cloned()),
                    _ => {}
                }
            }
        }
        steps.clear();
    }
}
