//! So that nobody has to pump the device, a thread retires finished work for a program that has gone quiet, and wakes
//! futures. It sleeps while nothing is in flight.

use super::Queue;
use super::in_flight::InFlightState;
use crate::device::WAIT_SLICE;
use crate::device::platform::Thread;
use parking_lot::MutexGuard;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

/// How long the reaper leaves finished work to the program's own calls.
const REAPER_DELAY: Duration = Duration::from_millis(50);
/// With no thread to do the waking, a poll waits this long and the task then asks again.
const POLL_WAIT: Duration = Duration::from_millis(1);

/// Names one future among those that wait, so that each poll of it replaces its waker.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WakerId(u64);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Waiter {
    serial: u64,
    id: WakerId,
}

#[derive(Default)]
pub(super) struct Reaper {
    wakers: BTreeMap<Waiter, Waker>,
    ids_issued: u64,
    thread: Option<Thread>,
    is_asleep: bool,
    is_stopped: bool,
}

impl Reaper {
    /// Takes the wakers that wait for serials up to this one.
    pub fn take_wakers(&mut self, completed: u64) -> Vec<Waker> {
        let mut due = Vec::new();
        while let Some(first) = self.wakers.first_entry()
            && first.key().serial <= completed
        {
            due.push(first.remove());
        }
        due
    }
}

/// Wakes every task, even if some wakers panic. No lock may be held, since a waker can run any code.
pub(crate) fn wake_all(wakers: impl IntoIterator<Item = Waker>) {
    for waker in wakers {
        if catch_unwind(AssertUnwindSafe(|| waker.wake())).is_err() {
            log::error!("a task's waker panicked; the other tasks are still woken");
        }
    }
}

impl Queue {
    /// Wakes a task when `serial` is complete, or cannot become so. `id` is the future's own, from its last poll.
    pub fn wake_at(self: &Arc<Self>, serial: u64, waker: &Waker, id: &mut Option<WakerId>) {
        let waker = waker.clone();
        let mut state = self.in_flight.state.lock();
        // If it has finished since the task asked, the reaper may be waiting for later work already.
        if self.device.progress.completed() >= serial {
            drop(state);
            waker.wake();
            return;
        }
        let reaper = &mut state.reaper;
        self.rouse_reaper(reaper, true);
        if reaper.thread.is_none() && !self.device.capabilities.never_blocks {
            drop(state);
            _ = self.wait_for(serial, Some(POLL_WAIT));
            waker.wake();
            return;
        }
        let id = *id.get_or_insert_with(|| {
            reaper.ids_issued += 1;
            WakerId(reaper.ids_issued)
        });
        let replaced = reaper.wakers.insert(Waiter { serial, id }, waker);
        // Dropping a waker can run any code too.
        drop(state);
        drop(replaced);
    }

    /// Starts the reaper, or wakes it from its sleep. If that `is_urgent`, it also cuts its delay short.
    pub(super) fn rouse_reaper(self: &Arc<Self>, reaper: &mut Reaper, is_urgent: bool) {
        let may_start = !reaper.is_stopped && self.device.has_reaper;
        if reaper.thread.is_none() && may_start {
            let queue = self.clone();
            reaper.thread = Thread::spawn("rhi reaper", move || queue.reap());
        } else if reaper.is_asleep || is_urgent {
            reaper.is_asleep = false;
            self.in_flight.changed.notify_one();
        }
    }

    fn reap(&self) {
        let progress = &self.device.progress;
        let mut state = self.in_flight.state.lock();
        let mut last_seen = 0;
        while !state.reaper.is_stopped {
            if state.reaper.wakers.is_empty() && !self.rest(&mut state, &mut last_seen) {
                continue;
            }
            let next = progress.submitted().min(progress.completed() + 1);
            let first_waiter = state.reaper.wakers.first_key_value();
            let is_awaited = first_waiter.is_some_and(|(waiter, _)| waiter.serial >= next);
            let patience = if is_awaited {
                WAIT_SLICE
            } else {
                Duration::ZERO
            };
            let asked = MutexGuard::unlocked(&mut state, || {
                let asked = self.device.ask(next, patience);
                self.retire();
                asked
            });
            // After an error every task asks for itself, and so learns of it.
            let woken_up_to = if asked.is_ok() {
                progress.completed()
            } else {
                u64::MAX
            };
            let due = state.reaper.take_wakers(woken_up_to);
            MutexGuard::unlocked(&mut state, || wake_all(due));
        }
    }

    /// Sleeps while no task waits, and says whether there is something to do afterwards. `last_seen` is the last
    /// serial that had been submitted at the previous call.
    fn rest(&self, state: &mut MutexGuard<'_, InFlightState>, last_seen: &mut u64) -> bool {
        let submitted = self.device.progress.submitted();
        let is_quiet = submitted == *last_seen;
        *last_seen = submitted;
        if is_quiet && (state.work.is_empty() || self.device.is_lost()) {
            state.reaper.is_asleep = true;
            self.in_flight.changed.wait(state);
            return false;
        }
        self.in_flight.changed.wait_for(state, REAPER_DELAY);
        let is_still_quiet = self.device.progress.submitted() == submitted;
        !state.reaper.wakers.is_empty() || (is_still_quiet && !state.work.is_empty())
    }

    pub(super) fn stop_reaper(&self) {
        let mut state = self.in_flight.state.lock();
        state.reaper.is_stopped = true;
        self.in_flight.changed.notify_one();
        let thread = state.reaper.thread.take();
        drop(state);
        // This may be the reaper itself, if a task that it woke has dropped the last `Rhi`.
        if let Some(thread) = thread {
            thread.join();
        }
    }
}
