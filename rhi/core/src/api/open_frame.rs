//! What a frame has and a command list has not: it can be submitted, and it has tickets.
//!
//! A *flush* submits the frame so far, before its end.

use super::capturing::{FramePart, FrameRole};
use super::swapchain::Lease;
use super::ticket::Completion;

use crate::plan::{Draft, ReadbackPolicy, STREAM_THRESHOLD};
use crate::queue::{FrameStatus, HostedWork, Queue, SubmitOptions};
use crate::types::native::{NativeCommands, NativeSemaphore};
use rhi_shader::{Error, Result, ensure, error};
use std::sync::Arc;

/// A frame submits what it has so far, rather than stage more than this.
const MAX_STAGED: u64 = 2 * STREAM_THRESHOLD;

pub(super) struct OpenFrame {
    pub queue: Arc<Queue>,
    pub number: u64,
    pub role: FrameRole,
    pub status: Arc<FrameStatus>,
    /// Why part of the frame could not be submitted. The rest then is not submitted either.
    failure: Option<Error>,
    /// The staging and scratch that it has flushed since it last waited for a flush.
    submitted_bytes: u64,
    has_flushed: bool,
    pub leases: Vec<Lease>,
    pub waits: Vec<NativeSemaphore>,
    pub signals: Vec<NativeSemaphore>,
}

impl OpenFrame {
    pub fn new(queue: &Arc<Queue>, role: FrameRole) -> Self {
        Self {
            queue: queue.clone(),
            number: queue.device.progress.next_frame(),
            role,
            status: Arc::default(),
            failure: None,
            submitted_bytes: 0,
            has_flushed: false,
            leases: Vec::new(),
            waits: Vec::new(),
            signals: Vec::new(),
        }
    }

    /// The ticket that all results of this frame share.
    pub fn completion(&self) -> Completion {
        Completion::new(&self.queue, &self.status)
    }

    /// Runs something that submits part of the frame. If that fails, so does the whole frame.
    fn try_submit(&mut self, submit: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let outcome = submit(self);
        self.failure = outcome.clone().err();
        outcome
    }

    /// Submits the frame so far, followed by the host's commands if there are any.
    pub fn flush(
        &mut self,
        draft: &mut Draft,
        native: Option<&(dyn Fn(NativeCommands) + Sync)>,
    ) -> Result<()> {
        self.try_submit(|frame| {
            let tape = draft.tape.as_mut().map(|tape| tape.take());
            frame.captured(tape, FramePart::Flush, |frame| {
                frame.submit_so_far(draft, native)
            })
        })
    }

    fn submit_so_far(
        &mut self,
        draft: &mut Draft,
        native: Option<&(dyn Fn(NativeCommands) + Sync)>,
    ) -> Result<()> {
        let work = draft.plan_so_far()?;
        if work.parts.is_empty() && self.waits.is_empty() && native.is_none() {
            return Ok(());
        }
        self.submitted_bytes += work.memory.size();
        self.has_flushed = true;
        let waits = std::mem::take(&mut self.waits);
        let options = SubmitOptions {
            native,
            waits: &waits,
            ..SubmitOptions::flush_of(self.number)
        };
        self.queue.submit(work, options).map(drop)
    }

    /// Keeps the frame's staging bounded, before `size` more bytes are staged.
    #[inline]
    pub fn make_room(&mut self, draft: &mut Draft, size: u64) -> Result<()> {
        if self.submitted_bytes + draft.recording.staged_bytes() + size > MAX_STAGED {
            self.flush(draft, None)?;
            self.wait_for_previous_flush()?;
        }
        Ok(())
    }

    /// Runs an upload that submits its own chunks. The frame has just been flushed.
    pub fn stream(&mut self, draft: &mut Draft, upload: impl FnOnce() -> Result<()>) -> Result<()> {
        self.try_submit(|frame| {
            frame.has_flushed = true;
            let tape = draft.tape.as_mut().map(|tape| tape.take());
            frame.captured(tape, FramePart::Flush, |_| upload())?;
            frame.wait_for_previous_flush()
        })
    }

    fn wait_for_previous_flush(&mut self) -> Result<()> {
        self.submitted_bytes = 0;
        self.queue.wait_for_previous_flush()
    }

    /// Records the rest of the frame into the host's commands.
    pub fn record_rest(
        &mut self,
        mut draft: Draft,
        commands: NativeCommands,
    ) -> Result<HostedWork> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        ensure!(
            self.leases.is_empty() && self.waits.is_empty() && self.signals.is_empty(),
            InvalidInput,
            "a frame that the host submits takes no window's image and no semaphore"
        );
        ensure!(
            !self.has_flushed,
            LimitExceeded,
            "part of the frame has been submitted, for its large uploads or native commands; give those a frame of their own"
        );
        self.queue.make_room()?;
        self.captured(
            draft.tape.take().map(|tape| *tape),
            FramePart::Hosted,
            |frame| {
                let work = draft.plan(ReadbackPolicy::AlwaysCopy)?;
                frame.queue.record_for_host(work, frame.number, commands)
            },
        )
    }

    /// Submits the rest of the frame, and shows its windows' images.
    pub fn submit(mut self, draft: Draft) -> Result<Completion> {
        if let Err(error) = self.try_submit(|frame| frame.submit_rest(draft)) {
            self.status.resolve(Err(error.clone()));
            return Err(error);
        }
        // One window's failure does not keep the others from showing their images.
        let mut outcome = Ok(self.completion());
        for lease in self.leases.drain(..) {
            let presented = lease.present(&self.status);
            outcome = outcome.and_then(|completion| presented.map(|()| completion));
        }
        outcome
    }

    fn submit_rest(&mut self, mut draft: Draft) -> Result<()> {
        for lease in &self.leases {
            lease.finish_image(&mut draft)?;
        }
        self.queue.make_room()?;
        self.captured(
            draft.tape.take().map(|tape| *tape),
            FramePart::Rest,
            |frame| frame.plan_and_submit(draft),
        )
    }

    fn plan_and_submit(&self, draft: Draft) -> Result<()> {
        // Bytes that stay in their buffer are fetched when they are read, which takes a wait.
        let policy = if self.queue.device.capabilities.never_blocks {
            ReadbackPolicy::AlwaysCopy
        } else {
            ReadbackPolicy::MayStayInBuffer
        };
        let work = draft.plan(policy)?;
        let options = SubmitOptions {
            frame: Some(self.number),
            status: Some(&self.status),
            native: None,
            waits: &self.waits,
            signals: &self.signals,
        };
        self.queue.submit(work, options).map(drop)
    }
}

impl Drop for OpenFrame {
    fn drop(&mut self) {
        if self.status.is_open() {
            self.status
                .resolve(Err(error!(Abandoned, "the frame was dropped; `submit` it")));
        }
    }
}
