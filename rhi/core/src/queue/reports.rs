//! The end of work on a driver that never blocks.
//!
//! Such a driver learns of mistakes only after its calls have returned, and reports each serial when it is complete.
//! That report does what the `reaper` does elsewhere, and it fails the frame whose work the driver refused.

use super::reaper::wake_all;
use super::{Admission, FrameStatus, Queue, SubmitOptions};
use crate::backend::Subject;
use rhi_shader::Error;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A frame that is dropped after a flush never ends, so only this many failures are kept for frames that may yet.
const MAX_FAILED_FRAMES: usize = 256;

/// The first failure of each frame whose end has not been reported.
pub(super) type FailedFrames = BTreeMap<u64, Error>;

impl Queue {
    pub(super) fn expect_report(self: &Arc<Self>, serial: u64, options: SubmitOptions<'_>) {
        let queue = self.clone();
        let frame = options.frame;
        let status = options.status.cloned();
        self.device
            .report_later(Subject::Submission(serial), move |verdict| {
                if let Err(error) = &verdict {
                    log::error!("{error}");
                }
                if let Some(frame) = frame {
                    queue.judge_frame(frame, verdict.err(), status.as_deref());
                }
                queue.catch_up();
            });
    }

    /// Takes the verdict on part of a frame. The last part comes with the frame's status.
    fn judge_frame(&self, frame: u64, failure: Option<Error>, status: Option<&FrameStatus>) {
        let failed_frames = &mut self.state.lock().failed_frames;
        if let Some(error) = failure {
            failed_frames.entry(frame).or_insert(error);
        }
        if let Some(status) = status
            && let Some(error) = failed_frames.remove(&frame)
        {
            status.fail(error);
        }
        if failed_frames.len() > MAX_FAILED_FRAMES {
            failed_frames.pop_first();
        }
    }

    fn catch_up(self: &Arc<Self>) {
        // After an error every task asks for itself, and so learns of it.
        let woken_up_to = match self.poll() {
            Ok(()) => self.device.progress.completed(),
            Err(_) => u64::MAX,
        };
        self.retire();
        let due = self.in_flight.state.lock().reaper.take_wakers(woken_up_to);
        let is_shutting_down = self.state.lock().admits == Admission::Nothing;
        if is_shutting_down {
            self.shut_down();
        }
        wake_all(due);
    }

    /// Says whether a shutdown has to be finished by a later report.
    pub(super) fn awaits_reports(&self) -> bool {
        let progress = &self.device.progress;
        self.device.capabilities.never_blocks
            && self.poll().is_ok()
            && progress.completed() < progress.submitted()
    }
}
