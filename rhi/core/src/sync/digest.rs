//! A segment that is submitted many times, packed for the history.
//!
//! Running a kept list costs the CPU little but the history's walk over its resources, and that is bound by memory.
//! Most of those are buffers with one range, and all that the walk needs of such a one is put together.

use super::range_map::Interval;
use super::resource::{ResourceIndex, ResourceKey};
use super::schedule::EntryUse;
use super::state::State;
use super::track::Tracked;

/// A buffer that a segment uses in just one range.
pub(super) struct SimpleBuffer {
    pub resource: ResourceIndex,
    pub key: ResourceKey,
    pub range: Interval,
    /// The state in which the segment leaves it.
    pub state: State,
    pub inherits: bool,
}

#[derive(Default)]
pub(super) struct Digest {
    pub simple: Vec<SimpleBuffer>,
    /// All other resources.
    pub others: Vec<ResourceIndex>,
    /// The entry uses of those.
    pub other_uses: Vec<EntryUse>,
}

impl Digest {
    pub fn new(resources: &[Tracked], entry_uses: &[EntryUse]) -> Self {
        let mut digest = Self::default();
        for (position, tracked) in resources.iter().enumerate() {
            let resource = ResourceIndex::new(position);
            match tracked.only_buffer_range() {
                Some(piece) => digest.simple.push(SimpleBuffer {
                    resource,
                    key: tracked.key,
                    range: piece.range,
                    state: piece.value.state,
                    inherits: piece.value.inherits,
                }),
                None => digest.others.push(resource),
            }
        }
        for used in entry_uses {
            if resources[used.resource.get()].only_buffer_range().is_none() {
                digest.other_uses.push(*used);
            }
        }
        digest
    }
}
