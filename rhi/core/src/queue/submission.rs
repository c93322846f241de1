//! Joins planned segments to all that ran before, and sends their steps to the driver.
//!
//! The history tells which barrier a segment needs on entry, what still has to be zeroed, and whether the CPU may
//! write an upload directly. It moves on before the driver is called. If that call fails, the work is dropped but its
//! barriers stay owed, and precede the next submission. So the history remains true, and the device usable.
//!
//! Part of such work may be running, so it keeps its memory until an empty submission has *covered* it with a serial.
//! That is tried at once, since memory is probably short, and no other work is taken until it has succeeded.

use super::batches::Batcher;
use super::hosted::HostCommands;
use super::sender::Sender;
use super::{Queue, State, SubmitOptions};
use crate::backend::Step;
use crate::device::Staging;
use crate::plan::{
    Part, Plan, PlannedWork, Steps, WorkMemory, check_structures_are_built, plan_zeroing,
};
use crate::record::{Handle, Pool, Route, Segment};
use crate::sync::{EntryBarrier, History, Timeline, Unwritten};
use rhi_shader::Result;
use std::borrow::Cow;
use std::sync::Arc;

impl Queue {
    /// Submits work under the queue's lock, and returns its serial. Its readbacks are the caller's to place.
    pub(super) fn submit_locked(
        self: &Arc<Self>,
        state: &mut State,
        mut work: PlannedWork,
        options: SubmitOptions<'_>,
    ) -> Result<u64> {
        self.cover_refused_work(state)?;
        let serial = self.device.progress.submitted() + 1;
        if let Err(error) = self.join(state, &mut work, options, None) {
            self.refuse(state, work);
            return Err(error);
        }
        state.history.confirm_writes();
        work.confirm_references();
        self.add_in_flight(serial, work, options);
        Ok(serial)
    }

    /// Moves the history past some work, and sends its steps to the driver or into the host's commands.
    pub(super) fn join(
        &self,
        state: &mut State,
        work: &mut PlannedWork,
        options: SubmitOptions<'_>,
        host: Option<&mut HostCommands>,
    ) -> Result<()> {
        let device = &self.device;
        let timeline = Timeline {
            frame: options.frame,
            serial: device.progress.submitted() + 1,
            completed: device.progress.completed(),
            completion_is_barrier: device.capabilities.completion_is_barrier,
        };
        let sender = Sender {
            device,
            owed: &mut state.owed_barriers,
            waits: options.waits,
            // The host's own commands may come first.
            follows_idle: host.is_none()
                && timeline.completion_is_barrier
                && timeline.completed + 1 == timeline.serial,
            host,
            outcome: Ok(()),
        };
        let mut joiner = Joiner {
            history: &mut state.history,
            timeline,
            pool: &self.pool,
            sender,
            batcher: Batcher::new(),
        };
        joiner.run(work, options);
        let outcome = joiner.sender.outcome;
        work.batches = joiner.batcher.lists;

        work.memory.transient.staging.release_bytes();
        work.memory.scratch.release_bytes();
        outcome
    }

    /// Keeps work of which any part may have run, or none.
    pub(super) fn refuse(self: &Arc<Self>, state: &mut State, work: PlannedWork) {
        state.history.revoke_writes();
        work.allow_for_references();
        state.uncovered = Some(work);
        // If this fails too, the next submission or `wait_idle` tries again.
        _ = self.cover_refused_work(state);
    }

    /// Gives a serial to the work that the driver last refused, if that has none yet.
    pub(super) fn cover_refused_work(self: &Arc<Self>, state: &mut State) -> Result<()> {
        let Some(work) = state.uncovered.take() else {
            return Ok(());
        };
        let serial = self.device.progress.submitted() + 1;
        let mut sender = Sender {
            device: &self.device,
            owed: &mut state.owed_barriers,
            waits: &[],
            follows_idle: false,
            host: None,
            outcome: Ok(()),
        };
        sender.send(&mut Steps::default(), Some(serial), &[]);
        if sender.outcome.is_ok() {
            self.add_in_flight(serial, work, SubmitOptions::default());
        } else {
            state.uncovered = Some(work);
        }
        sender.outcome
    }
}

/// The state of one submission.
struct Joiner<'q> {
    history: &'q mut History,
    timeline: Timeline,
    pool: &'q Arc<Pool>,
    sender: Sender<'q>,
    batcher: Batcher,
}

impl Joiner<'_> {
    fn run(&mut self, work: &mut PlannedWork, options: SubmitOptions<'_>) {
        let PlannedWork {
            parts,
            prologues,
            memory,
            ..
        } = work;
        let mut steps = Steps::default();
        for part in parts {
            let entry = match self.prepare(part, memory, prologues, &mut steps) {
                Ok(entry) => entry,
                Err(error) => {
                    self.sender.outcome = Err(error);
                    break;
                }
            };
            self.add_part(part, entry, &mut steps);
            if self.sender.outcome.is_err() {
                break;
            }
        }
        steps.list.extend(options.native.map(Step::Native));
        steps.push_barrier(Cow::Owned(self.history.hand_back()));
        self.sender
            .send(&mut steps, Some(self.timeline.serial), options.signals);
    }

    /// Does what has to precede a segment, which is zeroing and the CPU's writes, and gives its entry barrier.
    ///
    /// The order matters. Entering the segment starts the records that the CPU's writes consult, those writes decide
    /// what staging still has to hold, and the history moves past the segment only after all of this.
    fn prepare(
        &mut self,
        part: &mut Part,
        memory: &mut WorkMemory,
        prologues: &mut Vec<Plan>,
        steps: &mut Steps<'_>,
    ) -> Result<EntryBarrier> {
        let segment = &part.plan().segment;
        let mut unwritten = Vec::new();
        let mut entry = self.entry_barrier(segment, &mut unwritten);
        if !unwritten.is_empty() {
            check_structures_are_built(&unwritten, &segment.resources)?;
            self.zero_from_cpu(segment, &mut unwritten)?;
        }
        if !unwritten.is_empty() {
            let zeroing = plan_zeroing(
                unwritten,
                &segment.resources,
                self.timeline.frame,
                self.pool,
                &mut memory.scratch,
            )?;
            self.sender.send(steps, None, &[]);
            self.run_prologue(prologues.push_mut(zeroing))?;
            // Zeroing has changed the history, so the first barrier is stale.
            entry = self.entry_barrier(segment, &mut Vec::new());
        }
        if let Part::Own(plan) = part {
            self.upload_from_cpu(plan, &mut memory.transient.staging)?;
        }
        memory.transient.staging.write()?;
        Ok(entry)
    }

    fn entry_barrier(&mut self, segment: &Segment, unwritten: &mut Vec<Unwritten>) -> EntryBarrier {
        let resources = &segment.resources;
        let describe = |resource| resources.describe(resource);
        self.history
            .entry_barrier(&resources.tracker, &self.timeline, describe, unwritten)
    }

    /// Zeroes those of the ranges that are mapped and idle, and leaves the others in the list.
    fn zero_from_cpu(&mut self, segment: &Segment, unwritten: &mut Vec<Unwritten>) -> Result<()> {
        self.sender.device.with_mappings(|mappings| {
            unwritten.retain(|&Unwritten { resource, range }| {
                let Handle::Buffer(buffer) = segment.resources.handle(resource) else {
                    return true;
                };
                let is_writable = buffer.block().is_mapped()
                    && self.history.is_idle(buffer.key(), range, &self.timeline);
                if is_writable {
                    // SAFETY: no unfinished work uses the range, no readback is of unwritten bytes, and the queue is locked.
                    unsafe { mappings.zero(buffer.block(), range.start, range.len() as usize) };
                }
                !is_writable
            });
        })
    }

    /// Writes small uploads straight into their buffers, where those bytes are idle.
    fn upload_from_cpu(&mut self, plan: &mut Plan, staging: &mut Staging) -> Result<()> {
        let segment = &mut *plan.segment;
        // The host may drop its commands, and nothing of them may then have happened.
        if segment.uploads.is_empty() || self.sender.host.is_some() {
            return Ok(());
        }
        self.sender.device.with_mappings(|mappings| {
            for upload in &mut segment.uploads {
                if upload.route != Route::CopyUnlessIdle {
                    continue;
                }
                let buffer = segment.resources.buffer(upload.resource);
                if self
                    .history
                    .is_idle(buffer.key(), upload.range, &self.timeline)
                {
                    let bytes = staging.withdraw(upload.data, upload.range.len() as usize);
                    // SAFETY: no unfinished work uses the range, its readbacks have moved out, and the queue is locked.
                    unsafe { mappings.write(buffer.block(), upload.range.start, bytes) };
                    upload.route = Route::Direct;
                }
            }
        })?;
        plan.actions.remove_written_uploads(&segment.uploads);
        Ok(())
    }

    /// Sends some zeroing by itself, since the steps of the frame cannot borrow from a list that still grows.
    fn run_prologue(&mut self, zeroing: &Plan) -> Result<()> {
        let entry = self.entry_barrier(&zeroing.segment, &mut Vec::new());
        self.history
            .advance(&zeroing.segment.resources.tracker, &self.timeline);
        let mut steps = Steps::default();
        self.batcher
            .add_plan(zeroing, entry, &mut steps, &mut self.sender);
        self.sender.send(&mut steps, None, &[]);
        self.sender.outcome.clone()
    }

    fn add_part<'a>(&mut self, part: &'a Part, entry: EntryBarrier, steps: &mut Steps<'a>) {
        let plan = part.plan();
        self.history
            .advance(&plan.segment.resources.tracker, &self.timeline);
        if let Part::Kept(kept) = part
            && self.sender.host.is_none()
            && let Some(list) = kept.native()
        {
            steps.push_barrier(Cow::Owned(entry.barrier));
            steps.push_kept_list(list, plan);
        } else {
            self.batcher.add_plan(plan, entry, steps, &mut self.sender);
        }
    }
}
