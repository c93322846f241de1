//! Checks this module against naive models, which keep a value for every byte or texel.

mod cases;
mod claims;
mod disjoint;
mod gpu;
mod growth;
mod intervals;
mod programs;

use super::{
    Claim, Contents, Description, EntryBarrier, History, Interval, ResourceIndex, ResourceKey,
    Role, Timeline, Tracker,
};
use crate::backend::Access;
use fastrand::Rng;
use std::cell::Cell;

thread_local! {
    /// The work that range maps have done. Unlike a clock, it does not depend on the machine's load.
    static STEPS: Cell<usize> = const { Cell::new(0) };
}

/// Notes that a range map has looked at one piece, or has been edited.
pub(super) fn count_step() {
    STEPS.set(STEPS.get() + 1);
}

/// A range of at least one of the first `units` units. Half of them are short, so that many do not overlap.
fn random_range(rng: &mut Rng, units: u64) -> Interval {
    let start = rng.u64(0..units);
    let longest = if rng.bool() { 2 } else { units };
    let end = start + rng.u64(1..=longest);
    Interval::new(start, end.min(units))
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn key(slot: u32) -> ResourceKey {
    ResourceKey {
        slot,
        generation: u64::from(slot) + 1,
        role: Role::Plain,
    }
}

fn claim(resource: ResourceIndex, range: Interval, access: Access) -> Claim {
    Claim {
        resource,
        range,
        access,
        contents: Contents::Needed,
    }
}

/// Records an operation with a single claim, and returns its phase.
fn record(tracker: &mut Tracker, resource: ResourceIndex, range: Interval, access: Access) -> u32 {
    tracker.claim(&claim(resource, range, access)).unwrap();
    tracker.commit()
}

/// Adds a segment to the history. All its resources are large, and have contents.
fn submit(history: &mut History, tracker: &Tracker, timeline: &Timeline) -> EntryBarrier {
    let description = Description {
        units: 1 << 40,
        is_written: true,
        is_borrowed: false,
    };
    let entry = history.entry_barrier(tracker, timeline, |_| description, &mut Vec::new());
    history.advance(tracker, timeline);
    entry
}

/// The place of a submission before which nothing has completed.
fn busy_timeline(serial: u64) -> Timeline {
    Timeline {
        frame: None,
        serial,
        completed: 0,
        completion_is_barrier: true,
    }
}
