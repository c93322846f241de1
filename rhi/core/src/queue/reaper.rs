//! So that nobody has to pump the device, a thread retires finished work for a program that has gone quiet, and wakes
//! futures. It sleeps while nothing is in flight.

use super::progress::{State, WAIT_SLICE};
use crate::device::Device;
use parking_lot::MutexGuard;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

/// How long the reaper leaves finished work to the program's own calls.
const REAPER_DELAY: Duration = Duration::from_millis(50);

impl Device {
    /// Wakes a task when `serial` is complete, or cannot become so.
    pub fn wake_at(self: &Arc<Self>, serial: u64, waker: &Waker) {
        let mut state = self.progress.state.lock();
        self.rouse_reaper(&mut state, true);
        if state.reaper.is_none() {
            // With no thread to do the waking, the task has to ask again.
            drop(state);
            _ = self.wait_for(serial, Some(Duration::from_millis(1)));
            waker.wake_by_ref();
        } else if !state
            .wakers
            .iter()
            .any(|(known, other)| *known == serial && other.will_wake(waker))
        {
            state.wakers.push((serial, waker.clone()));
        }
    }

    pub(super) fn rouse_reaper(self: &Arc<Self>, state: &mut State, is_urgent: bool) {
        if state.reaper.is_none() && !state.stopped && !self.capabilities.single_threaded {
            let device = self.clone();
            state.reaper = std::thread::Builder::new()
                .name("rhi reaper".into())
                .spawn(move || device.reap())
                .ok();
        } else if std::mem::take(&mut state.reaper_is_asleep) || is_urgent {
            self.progress.changed.notify_one();
        }
    }

    fn reap(&self) {
        let progress = &self.progress;
        let (mut state, mut seen) = (progress.state.lock(), 0);
        while !state.stopped {
            let is_quiet = std::mem::replace(&mut seen, progress.submitted()) == seen;
            if state.wakers.is_empty()
                && is_quiet
                && (state.in_flight.is_empty() || self.check_open().is_err())
            {
                state.reaper_is_asleep = true;
                progress.changed.wait(&mut state);
                continue;
            }
            if state.wakers.is_empty() {
                progress.changed.wait_for(&mut state, REAPER_DELAY);
                if state.wakers.is_empty()
                    && (state.in_flight.is_empty() || seen != progress.submitted())
                {
                    continue;
                }
            }
            let next = progress.submitted().min(progress.completed() + 1);
            let is_awaited =
                state.wakers.iter().all(|(serial, _)| *serial >= next) && !state.wakers.is_empty();
            let failed = MutexGuard::unlocked(&mut state, || {
                let asked = self.ask(
                    next,
                    if is_awaited {
                        WAIT_SLICE
                    } else {
                        Duration::ZERO
                    },
                );
                let _retiring = progress.retiring.lock();
                self.retire();
                asked.is_err()
            });
            let completed = progress.completed();
            let due: Vec<_> = state
                .wakers
                .extract_if(.., |(serial, _)| failed || *serial <= completed)
                .collect();
            MutexGuard::unlocked(&mut state, || {
                due.into_iter().for_each(|(_, waker)| waker.wake())
            });
        }
    }

    pub(super) fn stop_reaper(&self) {
        let mut state = self.progress.state.lock();
        state.stopped = true;
        self.progress.changed.notify_one();
        let reaper = state.reaper.take();
        drop(state);
        // A task that the reaper woke may have dropped the last `Rhi`.
        if let Some(reaper) =
            reaper.filter(|reaper| reaper.thread().id() != std::thread::current().id())
        {
            _ = reaper.join();
        }
    }
}
