//! Submission and waiting.
//!
//! The core names submissions by serial, and wgpu by `SubmissionIndex`. [`InFlight`] pairs the two so that a serial
//! can be waited for. A callback advances the completed serial, whichever thread's call makes wgpu notice it.

use crate::commands::Encoded;
use crate::driver::Wgpu;
use rhi_core::backend::{Objects, Step, Submission};
use rhi_core::{ErrorKind, Result, bail};
use smallvec::SmallVec;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// A submission that the GPU may still be running.
pub(crate) struct InFlight {
    serial: u64,
    index: wgpu::SubmissionIndex,
}

impl Wgpu {
    /// Encodes a submission and hands it to the queue.
    pub(crate) fn encode_and_submit(
        &self,
        submission: &Submission<'_>,
        objects: &Objects<Self>,
    ) -> Result<()> {
        let encoded = self.checked(ErrorKind::Driver, || {
            self.command_buffers(submission.steps, objects)
        })?;
        let mut pushes = Vec::new();
        let mut commands = SmallVec::<[wgpu::CommandBuffer; 1]>::new();
        for each in encoded {
            commands.push(each.commands);
            pushes.extend(each.pushes);
        }
        let written_bytes = self.queue_writes.written();
        let mut index = None;
        let outcome = self.checked(ErrorKind::Driver, || index = self.queue.submit(commands));
        #[cfg(target_family = "wasm")]
        for buffer in &pushes {
            self.browser.free_buffer(buffer);
        }
        match outcome {
            // Submitting runs the host's callbacks, whose mistakes are not this frame's.
            Err(error)
                if index.is_some()
                    && self.instance.is_none()
                    && error.kind() == ErrorKind::Driver =>
            {
                log::error!("in a callback of the host's: {error}")
            }
            outcome => outcome?,
        }
        // In a browser a serial becomes complete with its report.
        if cfg!(target_family = "wasm") {
            return Ok(());
        }
        let Some(index) = index else {
            bail!(Driver, "wgpu did not take the frame");
        };
        let Some(serial) = submission.serial else {
            return Ok(());
        };

        let mut in_flight = self.in_flight.lock();
        let last_completed = self.completed_serial.load(Ordering::Acquire);
        in_flight.retain(|earlier| earlier.serial > last_completed);
        in_flight.push_back(InFlight { serial, index });

        let completed_serial = Arc::clone(&self.completed_serial);
        let queue_writes = Arc::clone(&self.queue_writes);
        self.queue.on_submitted_work_done(move || {
            queue_writes.mark_freed(written_bytes);
            completed_serial.fetch_max(serial, Ordering::AcqRel);
        });
        Ok(())
    }

    /// A list is already a command buffer. Each run of steps between lists is encoded into one.
    fn command_buffers(
        &self,
        steps: &[Step<'_>],
        objects: &Objects<Self>,
    ) -> SmallVec<[Encoded; 1]> {
        let mut buffers = SmallVec::new();
        for run in Step::runs_between_lists(steps) {
            match run {
                [Step::List(id)] => buffers.extend(objects[*id].lock().take()),
                _ => buffers.push(self.encode(run, objects)),
            }
        }
        buffers
    }

    /// Waits until `serial` is complete or the time is up, and returns the last complete serial.
    pub(crate) fn wait_for_serial(&self, serial: u64, timeout: Duration) -> Result<u64> {
        #[cfg(target_family = "wasm")]
        self.check_alive()?;
        if let Some(index) = self.submission_index(serial) {
            let is_complete = self.poll(Some(index), timeout)?;
            if is_complete {
                // Another thread may have taken the callback that does this, and not have run it yet.
                self.completed_serial.fetch_max(serial, Ordering::AcqRel);
            }
        }
        Ok(self.completed_serial.load(Ordering::Acquire))
    }

    /// Returns wgpu's index for `serial`, or `None` if that submission is complete and forgotten.
    fn submission_index(&self, serial: u64) -> Option<wgpu::SubmissionIndex> {
        let in_flight = self.in_flight.lock();
        let submission = in_flight
            .iter()
            .find(|submission| submission.serial == serial)?;
        Some(submission.index.clone())
    }

    /// Waits for a submission, or for all work if none is given, and then lets wgpu run its callbacks.
    ///
    /// Returns whether that work is known to be complete. With a zero timeout, this does not wait at all.
    pub fn poll(
        &self,
        submission: Option<wgpu::SubmissionIndex>,
        timeout: Duration,
    ) -> Result<bool> {
        let poll_type = if timeout.is_zero() {
            wgpu::PollType::Poll
        } else {
            wgpu::PollType::Wait {
                submission_index: submission,
                timeout: Some(timeout),
            }
        };
        // wgpu panics when it finds the device lost here.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.device.poll(poll_type)));
        if outcome.is_err() {
            self.loss_reason
                .get_or_init(|| "wgpu could not wait for it".into());
        }
        self.check_alive()?;
        match outcome {
            Ok(Ok(status)) => Ok(status.wait_finished()),
            Ok(Err(wgpu::PollError::Timeout)) => Ok(false),
            Ok(Err(cause)) => bail!(Driver, "{cause}"),
            Err(_) => unreachable!("a panic marks the device as lost"),
        }
    }
}
