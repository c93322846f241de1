//! Orders the resources that shaders reach without a claim: the members of tables, and the bottom-level acceleration
//! structures behind top-level ones.
//!
//! Such a resource *rests*: between segments, and whenever an operation *reaches* through any table or top-level
//! structure, every stage can read it with no barrier. So that operation claims only the table, however large it is.
//!
//! An operation that *disturbs* a member, by writing it or changing its layout, is put between two reads by every stage.
//! The first stands for all that has reached the member so far, in any segment. The second brings it back to rest, and
//! waits until another operation reaches or the segment ends, so that several changes share it.

use super::claims::{Claim, Contents};
use super::range_map::Interval;
use super::resource::{ResourceIndex, Role};
use super::tracker::Tracker;
use crate::backend::{Access, Layout};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Part {
    resource: ResourceIndex,
    range: Interval,
}

#[derive(Default)]
pub(super) struct Resting {
    /// Whether the segment has any resource that is not plain.
    pub is_involved: bool,
    /// What has to be brought to rest.
    restless: Vec<Part>,
    /// Those of them that have had their first read.
    disturbed: FxHashSet<Part>,
    /// The phase from which all that was brought to rest is.
    rested_from: u32,
    /// The last phase in which an operation reaches.
    last_reach: u32,
}

impl Resting {
    pub fn clear(&mut self) {
        if self.is_involved {
            *self = Self::default();
        }
    }
}

/// Says whether an access takes a resource out of its rest.
pub(crate) fn disturbs(role: Role, is_texture: bool, access: Access) -> bool {
    let changes_layout = is_texture && access.layout() != Layout::Sampled;
    matches!(role, Role::Member | Role::Blas) && (access.writes() || changes_layout)
}

impl Tracker {
    /// Notes that part of a resource joins a table, so that it has contents and rests before the next reach.
    pub fn admit(&mut self, resource: ResourceIndex, range: Interval) {
        self.resting.restless.push(Part { resource, range });
    }

    /// Brings everything to rest. If there was anything, it gives a phase in which the segment needs an operation.
    #[inline]
    pub fn settle(&mut self) -> Option<u32> {
        if self.resting.restless.is_empty() {
            return None;
        }
        for part in std::mem::take(&mut self.resting.restless) {
            let phase = self.read_in_every_stage(part, Contents::Needed, 0);
            self.resting.rested_from = self.resting.rested_from.max(phase);
        }
        self.resting.disturbed.clear();
        Some(self.resting.rested_from)
    }

    /// Gives the phase of an operation in a segment that is [involved](Resting::is_involved).
    #[cold]
    pub(super) fn phase_among_members(&mut self, claims: &[Claim]) -> u32 {
        let reaches = claims.iter().any(|claim| self.reaches(claim));
        if reaches {
            self.settle();
        }
        for claim in claims {
            if self.disturbs(claim) {
                self.disturb(claim);
            }
        }
        let mut phase = self.phase_for(claims.iter());
        if reaches {
            phase = phase.max(self.resting.rested_from);
            self.resting.last_reach = self.resting.last_reach.max(phase);
        }
        phase
    }

    fn reaches(&self, claim: &Claim) -> bool {
        let leads_on = matches!(self.key(claim.resource).role, Role::Table | Role::Tlas);
        leads_on && claim.access.as_shader().is_some()
    }

    fn disturbs(&self, claim: &Claim) -> bool {
        let tracked = &self.resources[claim.resource.get()];
        disturbs(tracked.key.role, tracked.texture.is_some(), claim.access)
    }

    fn disturb(&mut self, claim: &Claim) {
        let part = Part {
            resource: claim.resource,
            range: claim.range,
        };
        // A series of patches was disturbed by its first.
        if claim.contents == Contents::NextPatch || !self.resting.disturbed.insert(part) {
            return;
        }
        // This read becomes the first use, so it decides whether the range is zeroed. A copy may read what it overwrites.
        let is_buffer = self.resources[claim.resource.get()].texture.is_none();
        let is_also_read =
            is_buffer && !claim.access.contains(self.claimed_accesses(claim.resource));
        let contents = if claim.contents == Contents::Overwritten && !is_also_read {
            Contents::Overwritten
        } else {
            Contents::Needed
        };
        self.read_in_every_stage(part, contents, self.resting.last_reach);
        self.resting.restless.push(part);
    }

    fn read_in_every_stage(&mut self, part: Part, contents: Contents, earliest_phase: u32) -> u32 {
        let tracked = &self.resources[part.resource.get()];
        let access = match tracked.key.role {
            Role::Blas => Access::STRUCTURES,
            _ if tracked.texture.is_some() => Access::SAMPLED,
            _ => Access::STORAGE_READS,
        };
        let claims = [Claim {
            resource: part.resource,
            range: part.range,
            access,
            contents,
        }];
        let phase = self.phase_for(claims.iter()).max(earliest_phase);
        self.place_separate(&claims, phase);
        phase
    }
}
