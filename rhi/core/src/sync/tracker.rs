//! Finds the hazards inside one segment, and schedules its operations around them.
//!
//! An operation claims the ranges that it uses, and then commits. It gets the earliest *phase* in which it follows
//! every write that it reads and every use that it overwrites. Phases run in order, with one merged barrier before
//! each. So independent chains of work share their barriers: 1,000 jobs of ten steps need 9.
//!
//! The tracker knows nothing of earlier segments. For each use that may meet what those left, it notes an
//! [`EntryUse`](super::schedule::EntryUse), which the [history](super::History) serves when the segment is submitted.

use super::claims::{Claim, ClaimMark, Claims, Conflict, Contents};
use super::digest::Digest;
use super::patches::{Coverage, Patch};
use super::range_map::{Interval, RangeMap};
use super::resource::{ResourceIndex, ResourceKey, Role, TextureShape};
use super::resting::Resting;
use super::schedule::{PatchIndex, Schedule};
use super::track::Tracked;
use crate::backend::{Access, Barrier, Sharing};
use rustc_hash::FxHashMap;

/// One unit of a texture.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Unit {
    pub resource: ResourceIndex,
    pub unit: u64,
}

/// A range whose contents are thrown away at the end of the segment.
#[derive(Clone, Copy)]
pub(super) struct Discard {
    pub resource: ResourceIndex,
    pub range: Interval,
}

#[derive(Default)]
pub(crate) struct Tracker {
    pub(super) resources: Vec<Tracked>,
    claims: Claims,
    pub(super) schedule: Schedule,
    /// The last series of patches of each unit that has had one.
    pub(super) series: FxHashMap<Unit, Coverage>,
    pub(super) patches: Vec<Patch>,
    pub(super) discards: Vec<Discard>,
    pub(super) digest: Option<Digest>,
    pub(super) resting: Resting,
    /// The least phase of any further operation.
    floor: u32,
    /// Whether operations keep the order in which they were recorded.
    pub keeps_order: bool,
}

impl Tracker {
    /// Starts to track a resource, which gets the next index.
    #[inline]
    pub fn add_resource(
        &mut self,
        key: ResourceKey,
        texture: Option<TextureShape>,
    ) -> ResourceIndex {
        let index = ResourceIndex::new(self.resources.len());
        self.resources.push(Tracked {
            key,
            texture,
            tracks: RangeMap::Empty,
        });
        self.claims.add_resource(texture.is_some());
        self.resting.is_involved |= key.role != Role::Plain;
        index
    }

    #[inline]
    pub fn key(&self, resource: ResourceIndex) -> ResourceKey {
        self.resources[resource.get()].key
    }

    /// Gives the index at a position, if that is where this resource is.
    #[inline]
    pub fn find_at(&self, position: usize, key: ResourceKey) -> Option<ResourceIndex> {
        let is_there = self.resources.get(position)?.key.generation == key.generation;
        is_there.then(|| ResourceIndex::new(position))
    }

    pub fn resources(&self) -> impl Iterator<Item = ResourceIndex> + use<> {
        (0..self.resources.len()).map(ResourceIndex::new)
    }

    /// Adds a use to the open operation.
    #[inline(always)]
    pub fn claim(&mut self, claim: &Claim) -> Result<(), Conflict> {
        self.claims.add(claim)
    }

    /// Adds a transfer into the same part of each of some units. It has to be the open operation's only write.
    pub fn claim_patch(
        &mut self,
        resource: ResourceIndex,
        range: Interval,
        patch: Patch,
    ) -> Result<(), Conflict> {
        let mut joins_series = true;
        self.resources[resource.get()]
            .tracks
            .visit(range, |_, track| {
                joins_series &= track.is_some_and(|track| track.state.is_patched);
            });
        let is_free = |unit| !self.series[&Unit { resource, unit }].overlaps(patch);
        joins_series = joins_series && range.units().all(is_free);
        let contents = if joins_series {
            Contents::NextPatch
        } else {
            Contents::FirstPatch
        };
        self.patches.push(patch);
        self.claims.add(&Claim {
            resource,
            range,
            access: Access::COPY_WRITE,
            contents,
        })
    }

    /// The most that two uses of the open operation have in common, where one of them writes.
    #[inline]
    pub fn sharing(&self) -> Sharing {
        self.claims.sharing()
    }

    /// All that the open operation does to a resource.
    pub fn claimed_accesses(&self, resource: ResourceIndex) -> Access {
        self.claims.accesses_of(resource)
    }

    /// Gives the claims of the open operation, with neighbours merged. Nothing may be rolled back afterwards.
    pub fn open_claims(&mut self) -> Vec<Claim> {
        self.claims.arrange();
        self.claims.iter().copied().collect()
    }

    #[inline]
    pub fn mark(&self) -> ClaimMark {
        self.claims.mark()
    }

    /// Takes back the claims since `mark`.
    pub fn roll_back(&mut self, mark: ClaimMark) {
        self.claims.roll_back(mark);
    }

    /// Closes the open operation, plans its barriers, and returns its phase.
    pub fn commit(&mut self) -> u32 {
        self.claims.arrange();
        let phase = if self.resting.is_involved {
            let claims = Vec::from_iter(self.claims.iter().copied());
            self.phase_among_members(&claims)
        } else {
            self.phase_for(self.claims.iter())
        };
        self.enter(phase);
        for claim in self.claims.iter() {
            let mut patch = None;
            if matches!(claim.contents, Contents::FirstPatch | Contents::NextPatch) {
                let latest = PatchIndex::new(self.patches.len() - 1);
                add_to_series(&mut self.series, claim, self.patches[latest.get()]);
                patch = Some(latest);
            }
            self.schedule.place(
                &mut self.resources[claim.resource.get()],
                claim,
                phase,
                patch,
            );
        }
        self.claims.close();
        phase
    }

    /// Does the same for an operation with just these claims, while none is open. None overlaps another or
    /// is a patch, so they need no comparing.
    #[inline(always)]
    pub fn commit_separate(&mut self, claims: &[Claim]) -> u32 {
        let phase = if self.resting.is_involved {
            self.phase_among_members(claims)
        } else {
            self.phase_for(claims.iter())
        };
        self.place_separate(claims, phase);
        phase
    }

    #[inline(always)]
    pub(super) fn place_separate(&mut self, claims: &[Claim], phase: u32) {
        self.enter(phase);
        for claim in claims {
            self.schedule.place(
                &mut self.resources[claim.resource.get()],
                claim,
                phase,
                None,
            );
        }
    }

    /// The earliest phase that suits all claims of an operation.
    #[inline(always)]
    pub(super) fn phase_for<'a>(&self, claims: impl Iterator<Item = &'a Claim>) -> u32 {
        let mut phase = self.floor;
        for claim in claims {
            phase = phase.max(self.resources[claim.resource.get()].earliest_phase(claim));
        }
        phase
    }

    /// Notes that an operation is in this phase.
    #[inline(always)]
    fn enter(&mut self, phase: u32) {
        self.schedule.reach(phase);
        if self.keeps_order {
            self.floor = phase;
        }
    }

    /// Keeps all further operations after all earlier ones, and returns the last phase so far. Work that is put in that
    /// phase now stays between the two, since operations of one phase keep their order.
    pub fn pin_order(&mut self) -> u32 {
        self.schedule.reach(0);
        self.floor = self.phase_count() - 1;
        self.floor
    }

    /// Throws the contents of a range away. The segment must not use that range again.
    pub fn discard(&mut self, resource: ResourceIndex, range: Interval) {
        self.discards.push(Discard { resource, range });
    }

    pub fn phase_count(&self) -> u32 {
        self.schedule.barriers.len() as u32
    }

    /// The barrier that precedes a phase. The first phase has none of its own.
    #[inline]
    pub fn barrier_before(&self, phase: u32) -> Option<&Barrier> {
        (phase > 0).then(|| &self.schedule.barriers[phase as usize])
    }

    /// Says whether no committed operation has used any of a range.
    #[inline]
    pub fn is_untouched(&self, resource: ResourceIndex, range: Interval) -> bool {
        self.resources[resource.get()].joined(range).is_none()
    }

    /// Says whether the segment may write some of a buffer's range in or after a phase.
    pub fn writes_from(&self, resource: ResourceIndex, range: Interval, phase: u32) -> bool {
        let joined = self.resources[resource.get()].joined(range);
        joined.is_some_and(|track| track.readable_from > phase)
    }

    /// Readies a finished segment for being submitted many times.
    pub fn make_digest(&mut self) {
        self.digest = Some(Digest::new(&self.resources, &self.schedule.entry_uses));
    }

    pub fn clear(&mut self) {
        self.digest = None;
        self.resting.clear();
        self.claims.clear();
        self.resources.clear();
        self.schedule.barriers.clear();
        self.schedule.entry_uses.clear();
        self.series.clear();
        self.patches.clear();
        self.discards.clear();
        self.floor = 0;
    }
}

#[cold]
fn add_to_series(series: &mut FxHashMap<Unit, Coverage>, claim: &Claim, patch: Patch) {
    for unit in claim.range.units() {
        let coverage = series
            .entry(Unit {
                resource: claim.resource,
                unit,
            })
            .or_default();
        if claim.contents == Contents::FirstPatch {
            *coverage = Coverage::default();
        }
        coverage.add(patch);
    }
}
