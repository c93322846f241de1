//! What the tickets of one frame share: whether it has been submitted, and with which serial.

use super::Queue;
use crate::device::Progress;
use crate::device::platform::Stopwatch;
use parking_lot::Mutex;
use rhi_shader::{Error, Result, error};
use std::time::Duration;

#[derive(Default)]
pub(crate) struct FrameStatus {
    /// The serial after which the frame's results can be read, or why there is none. `None` while the frame is open.
    serial: Mutex<Option<Result<u64>>>,
}

impl FrameStatus {
    pub fn is_open(&self) -> bool {
        self.serial.lock().is_none()
    }

    /// Says what became of the frame, unless that has been said.
    pub fn resolve(&self, outcome: Result<u64>) {
        self.serial.lock().get_or_insert(outcome);
    }

    /// Says that a submitted frame has turned out to fail.
    pub(super) fn fail(&self, error: Error) {
        *self.serial.lock() = Some(Err(error));
    }

    pub fn serial(&self) -> Result<u64> {
        let outcome = self.serial.lock().clone();
        outcome.unwrap_or_else(|| {
            Err(error!(
                NotSubmitted,
                "the frame is still open; `submit` it, or report it as `submitted`, before waiting"
            ))
        })
    }

    pub(super) fn is_complete(&self, progress: &Progress) -> bool {
        self.serial()
            .is_ok_and(|serial| serial <= progress.completed())
    }

    /// Makes the frame count as complete only with a later serial, and says whether that was still possible. It is not
    /// once the frame is complete, since a ticket may then have reported that it is ready.
    pub(super) fn delay_until(&self, later: u64, progress: &Progress) -> bool {
        match &mut *self.serial.lock() {
            Some(Ok(serial)) if *serial > progress.completed() => {
                *serial = later;
                true
            }
            _ => false,
        }
    }
}

impl Queue {
    /// Waits until a frame's results can be read, and says whether that happened in time.
    pub fn wait_for_frame(&self, status: &FrameStatus, timeout: Option<Duration>) -> Result<bool> {
        let stopwatch = timeout
            .filter(|timeout| !timeout.is_zero())
            .map(|_| Stopwatch::start());
        let mut serial = status.serial()?;
        let mut time_left = timeout;
        while self.wait_for(serial, time_left)? {
            // The frame may have been delayed meanwhile.
            let latest = status.serial()?;
            if latest == serial {
                return Ok(true);
            }
            serial = latest;
            if let (Some(timeout), Some(stopwatch)) = (timeout, &stopwatch) {
                time_left = Some(timeout.saturating_sub(stopwatch.elapsed()));
            }
        }
        Ok(false)
    }
}
