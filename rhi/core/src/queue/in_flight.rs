//! Holds submitted work until the GPU is done with it.
//!
//! Submitting and waiting *retire* finished work, which lets go of all that it holds. Otherwise the `reaper` does.

use super::reaper::{Reaper, wake_all};
use super::{Queue, SubmitOptions};
use crate::plan::PlannedWork;
use crate::types::MAX_FRAMES_IN_FLIGHT;
use parking_lot::{Condvar, Mutex};
use rhi_shader::Result;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

#[derive(Default)]
pub(super) struct InFlight {
    pub state: Mutex<InFlightState>,
    /// Wakes the reaper.
    pub changed: Condvar,
    /// Held while retiring, so that a wait ends only when the work's resources have been let go.
    retiring: Mutex<()>,
    /// The serial of the last flush that a frame made to free its staging. All frames share it, since one that
    /// is dropped after its first flush would otherwise never wait.
    last_flush: AtomicU64,
}

#[derive(Default)]
pub(super) struct InFlightState {
    /// Oldest first.
    pub work: VecDeque<SubmittedWork>,
    pub reaper: Reaper,
}

pub(super) struct SubmittedWork {
    serial: u64,
    work: PlannedWork,
}

impl Queue {
    /// Notes that a serial has been submitted, with the work that it covers.
    pub(super) fn add_in_flight(
        self: &Arc<Self>,
        serial: u64,
        work: PlannedWork,
        options: SubmitOptions<'_>,
    ) {
        let mut state = self.in_flight.state.lock();
        state.work.push_back(SubmittedWork { serial, work });
        self.device.progress.set_submitted(serial);
        self.rouse_reaper(&mut state.reaper, false);
        if self.device.capabilities.never_blocks {
            self.expect_report(serial, options);
        }
    }

    /// Retires what is complete, without waiting.
    pub(super) fn poll(&self) -> Result<()> {
        let submitted = self.device.progress.submitted();
        if self.device.progress.completed() < submitted {
            self.device.ask(submitted, Duration::ZERO)?;
            if let Some(_retiring) = self.in_flight.retiring.try_lock() {
                self.retire_locked();
            }
        }
        Ok(())
    }

    pub(super) fn retire(&self) {
        let _retiring = self.in_flight.retiring.lock();
        self.retire_locked();
    }

    fn retire_locked(&self) {
        let completed = if self.device.capabilities.never_blocks {
            u64::MAX
        } else {
            self.device.progress.completed()
        };
        loop {
            let oldest = self
                .in_flight
                .state
                .lock()
                .work
                .pop_front_if(|oldest| oldest.serial <= completed);
            let Some(SubmittedWork { work, .. }) = oldest else {
                return;
            };
            work.recycle(&self.pool);
        }
    }

    /// Waits until a submitted serial is complete, and says whether that happened in time.
    pub fn wait_for(&self, serial: u64, timeout: Option<Duration>) -> Result<bool> {
        let is_complete = self.device.wait_for(serial, timeout)?;
        if is_complete {
            self.retire();
        }
        Ok(is_complete)
    }

    /// Waits until a submitted serial is complete.
    pub fn wait(&self, serial: u64) -> Result<()> {
        self.wait_for(serial, None).map(drop)
    }

    /// Waits for a serial only so that the CPU does not run too far ahead, or can write staging again. A driver that never
    /// blocks needs neither.
    pub fn pace(&self, serial: u64) -> Result<()> {
        if self.device.capabilities.never_blocks {
            return Ok(());
        }
        self.wait(serial)
    }

    /// Waits until another frame may be submitted, unless the driver never blocks.
    pub fn make_room(&self) -> Result<()> {
        if self.device.capabilities.never_blocks {
            return Ok(());
        }
        self.wait_for_room(None).map(drop)
    }

    /// Waits until another frame may be submitted, and says whether that happened in time.
    pub fn wait_for_room(&self, timeout: Option<Duration>) -> Result<bool> {
        let progress = &self.device.progress;
        let must_be_complete = progress
            .submitted()
            .saturating_sub(MAX_FRAMES_IN_FLIGHT as u64 - 1);
        if progress.completed() >= must_be_complete {
            return Ok(true);
        }
        self.wait_for(must_be_complete, timeout)
    }

    /// Leaves only the flush that has just been submitted in flight, so that the staging of the others is free again.
    pub fn wait_for_previous_flush(&self) -> Result<()> {
        let submitted = self.device.progress.submitted();
        let previous = self.in_flight.last_flush.fetch_max(submitted, Relaxed);
        self.pace(previous)
    }

    /// Lets go of all work and wakes every task, once the driver is gone.
    pub(super) fn release_in_flight(&self) {
        let mut state = self.in_flight.state.lock();
        let work = std::mem::take(&mut state.work);
        let wakers = state.reaper.take_wakers(u64::MAX);
        drop(state);
        drop(work);
        wake_all(wakers);
    }
}
