//! What a test sees of the submitted work, and its way to hold that back.

use crate::driver::Null;
use parking_lot::{Condvar, Mutex};
use rhi_core::backend::{Access, Layout, Objects, Step};
use std::ops::Range;
use std::time::Duration;

/// Memory on the device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// Bytes of a numbered buffer.
    Buffer(u64, Range<u64>),
    /// A level and a layer of a numbered texture.
    Texture(u64, u32, u32),
}

/// One access to a [`Place`].
pub type Use = (Place, Access);

/// One thing that was submitted.
#[derive(Clone, Debug)]
pub enum Event {
    /// A barrier from some accesses to others, with its changes of layout.
    Barrier(Access, Access, Vec<(Place, Layout, Layout)>),
    /// A transfer, a dispatch or a render pass, with the label of its innermost debug group. Staging is left out.
    Work(String, Vec<Use>),
}

/// Watches a null device, and can hold its work back.
#[derive(Default)]
pub struct Monitor {
    events: Mutex<Vec<Event>>,
    is_paused: Mutex<bool>,
    resumed: Condvar,
}

impl Monitor {
    /// What was submitted since the last call.
    pub fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut self.events.lock())
    }

    /// While paused, no more work completes.
    pub fn pause(&self, paused: bool) {
        *self.is_paused.lock() = paused;
        self.resumed.notify_all();
    }

    pub(crate) fn runs_within(&self, timeout: Duration) -> bool {
        let mut is_paused = self.is_paused.lock();
        self.resumed
            .wait_while_for(&mut is_paused, |paused| *paused, timeout);
        !*is_paused
    }

    pub(crate) fn record(&self, steps: &[Step<'_>], objects: &Objects<Null>) {
        crate::commands::translate(steps, objects, &mut self.events.lock());
    }
}
