//! How far the GPU has come. Each submission that can be waited for has a serial, one more than the last.

use super::platform::{SPIN, Stopwatch};
use super::{Device, would_block};
use crate::types::AdapterKind;
use rhi_shader::Result;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// The longest single wait in the driver, after which loss and shutdown are noticed.
pub(crate) const WAIT_SLICE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Progress {
    frames: AtomicU64,
    submitted: AtomicU64,
    completed: AtomicU64,
}

impl Progress {
    /// A number for a new frame; never 0.
    pub fn next_frame(&self) -> u64 {
        self.frames.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    pub fn set_submitted(&self, serial: u64) {
        self.submitted.store(serial, Ordering::Release);
    }

    /// The last serial that is known to be complete. Only asking the driver moves it on.
    pub fn completed(&self) -> u64 {
        self.completed.load(Ordering::Acquire)
    }
}

impl Device {
    /// Asks the driver once whether a submitted serial is complete, and lets it wait up to `timeout`.
    pub fn ask(&self, serial: u64, timeout: Duration) -> Result<bool> {
        let completed = self.call("wait", |driver| driver.wait(serial, timeout))?;
        let known = self
            .progress
            .completed
            .fetch_max(completed, Ordering::AcqRel);
        Ok(completed.max(known) >= serial)
    }

    /// Asks until a submitted serial is complete, and says whether that happened in time.
    pub fn wait_for(&self, serial: u64, timeout: Option<Duration>) -> Result<bool> {
        if self.progress.completed() >= serial {
            return Ok(true);
        }
        if self.capabilities.never_blocks {
            let is_complete = self.ask(serial, Duration::ZERO)?;
            if is_complete || timeout == Some(Duration::ZERO) {
                return Ok(is_complete);
            }
            return Err(would_block(
                "`await` the readback or the query, or the `Completion` that `Frame::submit` gives",
            ));
        }
        // A software renderer needs the core that spinning would take.
        let is_software = self.capabilities.adapter.kind == AdapterKind::Software;
        let spin = if is_software { Duration::ZERO } else { SPIN };
        let stopwatch = Stopwatch::start();
        let mut waited = Duration::ZERO;
        loop {
            let left = timeout.map_or(WAIT_SLICE, |timeout| timeout.saturating_sub(waited));
            let patience = if waited < spin {
                Duration::ZERO
            } else {
                left.min(WAIT_SLICE)
            };
            match self.ask(serial, patience) {
                Ok(true) => return Ok(true),
                Ok(false) if left.is_zero() => return Ok(false),
                Ok(false) => waited = stopwatch.elapsed(),
                // Another thread may have finished the work and shut the device down.
                Err(_) if self.progress.completed() >= serial => return Ok(true),
                Err(error) => return Err(error),
            }
        }
    }
}
