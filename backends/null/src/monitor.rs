//! What a test sees of a device, and its ways to hold work back.

use crate::event::Event;
use parking_lot::{Condvar, Mutex};
use std::time::Duration;

/// Watches a null device, and decides when its work is complete. By default that is as soon as the core asks.
#[derive(Default)]
pub struct Monitor {
    state: Mutex<State>,
    resumed: Condvar,
}

#[derive(Default)]
struct State {
    events: Vec<Event>,
    is_paused: bool,
    /// The last serial that the core has been told is complete.
    completed: u64,
    /// Says whether the oldest unfinished submission has finished. With `None` it always has.
    has_finished: Option<Box<dyn FnMut() -> bool + Send>>,
}

impl State {
    fn complete(&mut self, serial: u64) {
        if serial > self.completed {
            self.completed = serial;
            self.events.push(Event::Completed { serial });
        }
    }

    fn finishes_another(&mut self) -> bool {
        match &mut self.has_finished {
            Some(has_finished) => has_finished(),
            None => true,
        }
    }
}

impl Monitor {
    /// Makes a monitor whose device is slow. Work that the core does not wait for stays in flight until
    /// `has_finished` says otherwise. That is asked about the oldest submission whenever the core asks.
    pub fn lagging(has_finished: impl FnMut() -> bool + Send + 'static) -> Self {
        let monitor = Self::default();
        monitor.state.lock().has_finished = Some(Box::new(has_finished));
        monitor
    }

    /// Takes what has happened since the last call.
    pub fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut self.state.lock().events)
    }

    /// While paused, no more work completes.
    pub fn pause(&self, paused: bool) {
        self.state.lock().is_paused = paused;
        self.resumed.notify_all();
    }

    pub(crate) fn record(&self, events: impl IntoIterator<Item = Event>) {
        self.state.lock().events.extend(events);
    }

    /// Does the work of [`Driver::wait`](rhi_core::backend::Driver::wait), where `submitted` is the last serial.
    pub(crate) fn wait(&self, serial: u64, submitted: u64, timeout: Duration) -> u64 {
        let mut state = self.state.lock();
        self.resumed
            .wait_while_for(&mut state, |state| state.is_paused, timeout);
        if state.is_paused {
            return state.completed;
        }
        let mut reached = state.completed;
        if !timeout.is_zero() {
            reached = reached.max(serial.min(submitted));
        }
        while reached < submitted && state.finishes_another() {
            reached += 1;
        }
        state.complete(reached);
        reached
    }

    /// Completes everything up to the last serial, even while paused.
    pub(crate) fn finish(&self, submitted: u64) {
        self.state.lock().complete(submitted);
    }
}
