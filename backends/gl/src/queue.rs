//! Submissions, and the fences that follow them.

use crate::context::{Context, creation_failed};
use crate::driver::Gl;
use crate::extensions::Extension;
use glow::HasContext;
use rhi_core::backend::{Objects, Submission};
use rhi_core::{ErrorKind, Result, bail, ensure};
use std::collections::VecDeque;
use std::time::Duration;

/// The fences that tell which serials are complete.
#[derive(Default)]
pub(crate) struct Fences {
    /// The fences that have not been seen signalled, oldest first.
    pending: VecDeque<SerialFence>,
    /// The fences that nothing waits for any more. They are deleted while the GPU is next busy.
    retired: Vec<glow::Fence>,
    completed_serial: u64,
}

/// A fence that is signalled when a serial is complete.
#[derive(Clone, Copy)]
struct SerialFence {
    serial: u64,
    fence: glow::Fence,
}

impl Fences {
    pub fn are_pending(&self) -> bool {
        !self.pending.is_empty()
    }
}

impl Context {
    pub fn submit(&mut self, submission: &Submission<'_>, objects: &Objects<Gl>) -> Result<()> {
        self.reset_state();
        for &semaphore in submission.waits {
            self.use_semaphore(semaphore, false);
        }
        let steps_outcome = self.run_steps(submission.steps, objects);
        for &semaphore in submission.signals {
            self.use_semaphore(semaphore, true);
        }
        let fence = submission.serial.map(|serial| self.insert_fence(serial));
        // SAFETY: a baseline call with no arguments.
        unsafe { self.gl.flush() };

        // The rest is done while the GPU works.
        self.delete_retired_fences();
        let outcome = self.check_errors("run a frame").and(steps_outcome);
        match fence {
            None => {}
            Some(Err(failure)) => return outcome.and(Err(failure)),
            Some(Ok(fence)) if outcome.is_ok() => self.fences.pending.push_back(fence),
            // The serial of a failed submission must not be reported as complete.
            Some(Ok(unused)) => self.fences.retired.push(unused.fence),
        }
        outcome
    }

    fn insert_fence(&self, serial: u64) -> Result<SerialFence> {
        // SAFETY: a baseline call, which touches no memory.
        let fence = unsafe { self.gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0) }
            .map_err(creation_failed)?;
        Ok(SerialFence { serial, fence })
    }

    pub fn delete_retired_fences(&mut self) {
        for fence in self.fences.retired.drain(..) {
            // SAFETY: a baseline call, and this list held the only copy of the fence.
            unsafe { self.gl.delete_sync(fence) };
        }
    }

    /// Waits for each fence up to that of `serial`, and returns the last complete serial. It
    /// changes no state.
    pub fn wait(&mut self, serial: u64, timeout: Duration) -> Result<u64> {
        while let Some(&oldest) = self.fences.pending.front() {
            // Later fences are only polled.
            let nanoseconds = if oldest.serial <= serial {
                i32::try_from(timeout.as_nanos()).unwrap_or(i32::MAX)
            } else {
                0
            };
            // SAFETY: a baseline call, and a fence is deleted only after it has left this list.
            let status = unsafe { self.gl.client_wait_sync(oldest.fence, 0, nanoseconds) };
            if status == glow::TIMEOUT_EXPIRED {
                break;
            }
            self.fences.pending.pop_front();
            self.fences.retired.push(oldest.fence);
            if !matches!(status, glow::ALREADY_SIGNALED | glow::CONDITION_SATISFIED) {
                bail!(
                    DeviceLost,
                    "OpenGL could not wait for its work; open a new device"
                );
            }
            // A reset signals every fence. Some drivers show it only by their status, and others only as an error.
            ensure!(
                !self.has_been_reset(),
                DeviceLost,
                "the GPU was reset; open a new device"
            );
            match self.check_errors("finish a frame") {
                Err(error) if error.kind() == ErrorKind::DeviceLost => return Err(error),
                Err(error) => log::error!("{error}"),
                Ok(()) => {}
            }
            self.fences.completed_serial = oldest.serial;
        }
        Ok(self.fences.completed_serial)
    }

    fn has_been_reset(&self) -> bool {
        self.gl.has(Extension::ResetStatus)
            // SAFETY: the context has `Extension::ResetStatus`, and the call has no arguments.
            && unsafe { self.gl.get_graphics_reset_status() } != glow::NO_ERROR
    }

    /// Waits for all work, and returns the last complete serial.
    pub fn finish(&mut self) -> Result<u64> {
        // SAFETY: a baseline call with no arguments.
        unsafe { self.gl.finish() };
        self.wait(u64::MAX, Duration::MAX)
    }
}
