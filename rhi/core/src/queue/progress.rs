//! What the GPU has finished, waiting for it, and letting go of what it no longer uses.
//!
//! Submitting and waiting retire finished work, and otherwise the `reaper` does.

use super::Flush;
use crate::device::Device;
use crate::record::Part;
use crate::ticket::Settle;
use crate::{AdapterKind, Result, Rhi};
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

pub(crate) const MAX_FRAMES_IN_FLIGHT: usize = 16;
/// Waking from a blocked wait takes tens of microseconds, so shorter work is waited for by spinning.
const SPIN: Duration = Duration::from_micros(250);
/// The longest single wait in the driver, after which loss and shutdown are noticed.
pub(super) const WAIT_SLICE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Progress {
    frames: AtomicU64,
    submitted: AtomicU64,
    completed: AtomicU64,
    pub(super) state: Mutex<State>,
    pub(super) changed: Condvar,
    /// Held while retiring, so that a wait ends only when the work's resources have been let go.
    pub(super) retiring: Mutex<()>,
    tickets: Mutex<Vec<Weak<dyn Settle>>>,
}

#[derive(Default)]
pub(super) struct State {
    pub in_flight: VecDeque<(u64, Vec<Part>)>,
    pub wakers: Vec<(u64, Waker)>,
    pub reaper: Option<JoinHandle<()>>,
    pub reaper_is_asleep: bool,
    pub stopped: bool,
}

impl Progress {
    /// A number for a new frame; never 0.
    pub fn next_frame(&self) -> u64 {
        self.frames.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    pub fn completed(&self) -> u64 {
        self.completed.load(Ordering::Acquire)
    }

    /// Notes results that have to reach the host before the device shuts down.
    pub fn add_ticket(&self, ticket: Weak<dyn Settle>) {
        let mut tickets = self.tickets.lock();
        if tickets.len() == tickets.capacity() {
            tickets.retain(|ticket| ticket.strong_count() > 0);
            let live = tickets.len();
            tickets.reserve(live);
        }
        tickets.push(ticket);
    }

    pub(super) fn release(&self) {
        let mut state = self.state.lock();
        let (work, wakers) = (
            std::mem::take(&mut state.in_flight),
            std::mem::take(&mut state.wakers),
        );
        drop(state);
        drop(work);
        wakers.into_iter().for_each(|(_, waker)| waker.wake());
    }

    /// The serial that has to be complete before another frame is submitted.
    fn oldest_allowed(&self) -> u64 {
        self.submitted()
            .saturating_sub(MAX_FRAMES_IN_FLIGHT as u64 - 1)
    }
}

impl Rhi {
    /// Would [`Frame::submit`](crate::Frame::submit) return without waiting for an earlier frame?
    pub fn can_submit(&self) -> Result<bool> {
        self.device().wait_for(
            self.device().progress.oldest_allowed(),
            Some(Duration::ZERO),
        )
    }
}

impl Device {
    pub(super) fn add_in_flight(self: &Arc<Self>, serial: u64, work: Vec<Part>) {
        let mut state = self.progress.state.lock();
        state.in_flight.push_back((serial, work));
        self.progress.submitted.store(serial, Ordering::Release);
        self.rouse_reaper(&mut state, false);
    }

    pub(super) fn ask(&self, serial: u64, timeout: Duration) -> Result<bool> {
        let completed = self.call("wait", |driver| driver.wait(serial, timeout))?;
        Ok(self
            .progress
            .completed
            .fetch_max(completed, Ordering::AcqRel)
            .max(completed)
            >= serial)
    }

    /// Retires what is complete, without waiting.
    pub fn poll(&self) -> Result<()> {
        let submitted = self.progress.submitted();
        if self.progress.completed() < submitted {
            self.ask(submitted, Duration::ZERO)?;
            self.progress.retiring.try_lock().inspect(|_| self.retire());
        }
        Ok(())
    }

    pub(super) fn retire(&self) {
        let completed = self.progress.completed();
        let next = || {
            self.progress
                .state
                .lock()
                .in_flight
                .pop_front_if(|(serial, _)| *serial <= completed)
        };
        while let Some((_, work)) = next() {
            work.into_iter()
                .for_each(|part| self.recordings.recycle(part));
        }
    }

    /// Waits until `serial` is complete, and says whether that happened in time.
    pub fn wait_for(self: &Arc<Self>, serial: u64, timeout: Option<Duration>) -> Result<bool> {
        if serial > self.progress.submitted() {
            // Its flush failed after part of it had run, or is still under way.
            self.flush(Vec::new(), Flush::default())?;
        }
        if self.progress.completed() < serial {
            // A software renderer needs the core that spinning would take.
            let spin = if self.capabilities.adapter.kind == AdapterKind::Software {
                Duration::ZERO
            } else {
                SPIN
            };
            let (start, mut waited) = (Instant::now(), Duration::ZERO);
            loop {
                let left = timeout.map_or(WAIT_SLICE, |timeout| timeout.saturating_sub(waited));
                match self.ask(
                    serial,
                    if waited < spin {
                        Duration::ZERO
                    } else {
                        left.min(WAIT_SLICE)
                    },
                ) {
                    Ok(true) => break,
                    Ok(false) if left.is_zero() => return Ok(false),
                    Ok(false) => waited = start.elapsed(),
                    // Another thread may have finished the work and shut the device down.
                    Err(_) if self.progress.completed() >= serial => break,
                    Err(error) => return Err(error),
                }
            }
        }
        let _retiring = self.progress.retiring.lock();
        self.retire();
        Ok(true)
    }

    pub fn wait_idle(self: &Arc<Self>) -> Result<()> {
        self.check_open()?;
        let has_uncovered = !self.queue.lock().uncovered.is_empty();
        self.wait_for(self.progress.submitted() + u64::from(has_uncovered), None)
            .map(drop)
    }

    pub fn wait_for_room(self: &Arc<Self>) -> Result<()> {
        let oldest = self.progress.oldest_allowed();
        if self.progress.completed() < oldest {
            self.wait_for(oldest, None).map(drop)
        } else {
            Ok(())
        }
    }

    pub(super) fn settle_tickets(self: &Arc<Self>) {
        if self.wait_idle().is_ok() {
            let tickets = self.progress.tickets.lock().clone();
            tickets
                .iter()
                .filter_map(Weak::upgrade)
                .for_each(|ticket| ticket.settle());
        }
    }
}
