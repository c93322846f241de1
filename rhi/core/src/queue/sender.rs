//! Hands steps to the driver.

use super::hosted::HostCommands;
use crate::backend::{Barrier, Step, Submission};
use crate::device::Device;
use crate::plan::Steps;
use crate::types::native::NativeSemaphore;
use rhi_shader::{Error, Result};
use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Sends steps to the driver until something fails, and after that only collects their barriers.
pub(super) struct Sender<'q> {
    pub device: &'q Arc<Device>,
    pub owed: &'q mut Vec<Barrier>,
    /// The host's semaphores, which the first batch waits for.
    pub waits: &'q [NativeSemaphore],
    /// Whether all work so far is complete, on a driver that takes that for a barrier.
    pub follows_idle: bool,
    /// Where the steps go, if not to the queue.
    pub host: Option<&'q mut HostCommands>,
    pub outcome: Result<()>,
}

impl Sender<'_> {
    /// Sends nothing more.
    pub fn fail(&mut self, error: &Error) {
        if self.outcome.is_ok() {
            self.outcome = Err(error.clone());
        }
    }

    pub fn send(
        &mut self,
        steps: &mut Steps<'_>,
        serial: Option<u64>,
        signals: &[NativeSemaphore],
    ) {
        if steps.list.is_empty() && serial.is_none() {
            return;
        }
        if self.outcome.is_ok() {
            if !self.owed.is_empty() {
                let owed = self
                    .owed
                    .drain(..)
                    .map(|barrier| Step::Barrier(Cow::Owned(barrier)));
                steps.list.splice(0..0, owed);
            }
            if std::mem::take(&mut self.follows_idle) {
                steps.drop_barrier_after_idle();
            }
            let submission = Submission {
                steps: &steps.list,
                serial,
                waits: std::mem::take(&mut self.waits),
                signals,
            };
            // SAFETY: the queue is locked. The steps were checked when recorded, have been lowered and have their
            // barriers, and their work holds all that they name until a later serial is complete.
            self.outcome = self.device.call("submit", |driver| unsafe {
                match &self.host {
                    Some(host) => driver.record_steps(host.native, submission.steps),
                    None => driver.submit(&submission),
                }
            });
        }
        if self.outcome.is_ok() {
            self.device
                .counters
                .barriers
                .fetch_add(steps.barrier_count, Relaxed);
            if let Some(host) = &mut self.host {
                host.barriers.extend(steps.barriers());
            }
        } else {
            self.owed.extend(steps.barriers());
        }
        steps.clear();
    }
}
