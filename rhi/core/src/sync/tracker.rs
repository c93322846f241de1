//! Finds the hazards inside one segment, and schedules its operations around them.
//!
//! An operation claims the ranges that it uses, and then commits. It gets the earliest *phase* in which it follows
//! every write that it reads and every use that it overwrites. Phases run in order, with one merged barrier before
//! each. So independent chains of work share their barriers: 1,000 jobs of ten steps need 9.
//!
//! The tracker knows nothing of earlier segments. For each use that may meet what those left, it notes an
//! [`EntryUse`], which the [history](super::History) serves when the segment is submitted.

use super::claims::{Claim, ClaimMark, Claims, Conflict, Contents};
use super::digest::Digest;
use super::patches::{Coverage, Patch};
use super::range_map::{Interval, Piece, RangeMap};
use super::resource::{ResourceIndex, ResourceKey, Role, TextureShape, layout_for};
use super::resting::Resting;
use super::state::{State, Use};
use crate::backend::{Access, Barrier, Sharing};
use rustc_hash::FxHashMap;

/// What a segment has done to one range, and when.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Track {
    pub state: State,
    /// Whether some of the range has only been read, so that earlier segments still decide its hazards.
    pub inherits: bool,
    /// While it inherits, its visible kinds of read have entry uses for this phase and later ones.
    entry_phase: u32,
    /// While it inherits, a number that tells its first read from all others, and zero after that. It keeps
    /// neighbours from merging that may have different pasts, since the history gives each track a single state.
    merge_guard: u32,
    /// The first phase in which it may be read.
    readable_from: u32,
    /// The first phase in which it may be changed.
    writable_from: u32,
    /// While it is patched, the phase in which the series began.
    series_phase: u32,
}

impl Track {
    /// The track after a first use, with which the segment has this many entry uses.
    #[inline]
    fn first(usage: Use, phase: u32, entry_uses: usize) -> Self {
        let mut state = State {
            layout: usage.layout,
            ..State::default()
        };
        state.apply(usage);
        let writes = usage.access.writes();
        Self {
            state,
            inherits: !writes,
            entry_phase: phase,
            merge_guard: if writes { 0 } else { entry_uses as u32 },
            readable_from: if writes { phase + 1 } else { 0 },
            writable_from: phase + 1,
            series_phase: phase,
        }
    }

    fn join(self, other: Self) -> Self {
        Self {
            state: self.state.join(other.state),
            inherits: self.inherits || other.inherits,
            entry_phase: self.entry_phase.max(other.entry_phase),
            merge_guard: self.merge_guard.max(other.merge_guard),
            readable_from: self.readable_from.max(other.readable_from),
            writable_from: self.writable_from.max(other.writable_from),
            series_phase: self.series_phase.max(other.series_phase),
        }
    }

    #[inline]
    fn earliest_phase(&self, usage: Use, contents: Contents) -> u32 {
        if contents == Contents::NextPatch {
            self.series_phase
        } else if self.state.is_changed_by(usage) {
            self.writable_from
        } else {
            self.readable_from
        }
    }
}

/// What a segment has done to one resource.
pub(super) struct Tracked {
    pub key: ResourceKey,
    /// `None` for a buffer.
    pub texture: Option<TextureShape>,
    pub tracks: RangeMap<Track>,
}

impl Tracked {
    /// Its one track, if it is a buffer and has just one.
    #[inline(always)]
    pub fn only_buffer_range(&self) -> Option<&Piece<Track>> {
        match &self.tracks {
            RangeMap::One(piece) if self.texture.is_none() => Some(piece),
            _ => None,
        }
    }

    #[inline]
    fn usage(&self, claim: &Claim) -> Use {
        Use {
            access: claim.access,
            layout: layout_for(self.texture.is_some(), claim.access),
        }
    }

    /// The first phase in which a claim follows the earlier uses of its range.
    #[inline(always)]
    fn earliest_phase(&self, claim: &Claim) -> u32 {
        match &self.tracks {
            RangeMap::Empty => 0,
            RangeMap::One(piece) if piece.range.overlaps(claim.range) => piece
                .value
                .earliest_phase(self.usage(claim), claim.contents),
            _ => self.earliest_phase_across(claim),
        }
    }

    #[inline(never)]
    fn earliest_phase_across(&self, claim: &Claim) -> u32 {
        let joined = self.joined(claim.range);
        joined.map_or(0, |track| {
            track.earliest_phase(self.usage(claim), claim.contents)
        })
    }

    /// One track for all that has been used of a range, if any has.
    #[inline]
    fn joined(&self, range: Interval) -> Option<Track> {
        let mut joined: Option<Track> = None;
        self.tracks.visit(range, |_, track| {
            if let Some(&track) = track {
                joined = Some(joined.map_or(track, |others| others.join(track)));
            }
        });
        joined
    }
}

/// A use that has to follow what earlier segments did to its range.
#[derive(Clone, Copy)]
pub(super) struct EntryUse {
    pub resource: ResourceIndex,
    pub range: Interval,
    pub usage: Use,
    /// The first phase that depends on it.
    pub phase: u32,
    /// Whether it is the segment's first use of the range. Only that one sets the layout and finds the contents.
    pub is_first: bool,
    /// Whether the segment goes on to change the range, whatever `usage` says.
    pub changes: bool,
    pub needs_contents: bool,
    pub patch: Option<PatchIndex>,
}

impl EntryUse {
    /// The accesses that it has to wait for, if earlier segments left its range in this state.
    #[inline]
    pub fn hazards(&self, earlier: State) -> Access {
        if self.changes {
            earlier.accesses()
        } else {
            earlier.hazards(self.usage)
        }
    }
}

index_type! {
    /// A position in [`Tracker::patches`].
    pub(super) PatchIndex
}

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

/// A claim whose operation has its phase.
struct Placed<'a> {
    claim: &'a Claim,
    usage: Use,
    phase: u32,
    patch: Option<PatchIndex>,
}

impl Placed<'_> {
    #[inline]
    fn first_use_of(&self, range: Interval) -> EntryUse {
        EntryUse {
            resource: self.claim.resource,
            range,
            usage: self.usage,
            phase: self.phase,
            is_first: true,
            changes: false,
            needs_contents: self.claim.contents != Contents::Overwritten,
            patch: self.patch,
        }
    }

    fn later_use(&self) -> EntryUse {
        EntryUse {
            is_first: false,
            needs_contents: false,
            ..self.first_use_of(self.claim.range)
        }
    }
}

/// What orders a segment's operations after each other, and after earlier segments.
#[derive(Default)]
pub(super) struct Schedule {
    /// Element `n` precedes phase `n`.
    barriers: Vec<Barrier>,
    pub entry_uses: Vec<EntryUse>,
}

impl Schedule {
    /// Makes sure that a phase exists. It is at most one past the last.
    #[inline]
    fn reach(&mut self, phase: u32) {
        if self.barriers.len() <= phase as usize {
            self.barriers.push(Barrier::default());
        }
    }

    /// Orders one use after the earlier ones, and moves its range on.
    #[inline(always)]
    fn place(
        &mut self,
        resource: &mut Tracked,
        claim: &Claim,
        phase: u32,
        patch: Option<PatchIndex>,
    ) {
        let range = claim.range;
        let placed = &Placed {
            claim,
            usage: resource.usage(claim),
            phase,
            patch,
        };
        if resource.tracks.is_empty() && placed.patch.is_none() {
            self.entry_uses.push(placed.first_use_of(range));
            let value = Track::first(placed.usage, placed.phase, self.entry_uses.len());
            resource.tracks = RangeMap::One(Piece { range, value });
        } else if let Some(track) = resource.tracks.exact_mut(range) {
            self.change_layout(resource.texture, range, track, placed);
            self.advance(track, placed);
        } else {
            self.place_across(resource, claim, phase, patch);
        }
    }

    /// Does the same for a range that is not one track yet. Its tracks and its untouched parts fuse into one.
    #[inline(never)]
    fn place_across(
        &mut self,
        resource: &mut Tracked,
        claim: &Claim,
        phase: u32,
        patch: Option<PatchIndex>,
    ) {
        let range = claim.range;
        let placed = &Placed {
            claim,
            usage: resource.usage(claim),
            phase,
            patch,
        };
        let mut joined: Option<Track> = None;
        let mut has_untouched_parts = false;
        resource.tracks.visit(range, |part, track| match track {
            Some(track) => {
                self.change_layout(resource.texture, part, track, placed);
                joined = Some(joined.map_or(*track, |others| others.join(*track)));
            }
            None => {
                self.entry_uses.push(placed.first_use_of(part));
                has_untouched_parts = true;
            }
        });
        let mut untouched = Track::first(placed.usage, placed.phase, self.entry_uses.len());
        untouched.state.is_patched = placed.patch.is_some();
        let mut fused = untouched;
        if let Some(mut track) = joined {
            self.advance(&mut track, placed);
            fused = if has_untouched_parts {
                track.join(untouched)
            } else {
                track
            };
        }
        resource.tracks.set(range, fused);
    }

    #[inline(always)]
    fn change_layout(
        &mut self,
        texture: Option<TextureShape>,
        range: Interval,
        track: &Track,
        placed: &Placed<'_>,
    ) {
        if let Some(texture) = texture
            && track.state.layout != placed.usage.layout
        {
            let barrier = &mut self.barriers[placed.phase as usize];
            texture.add_transitions(barrier, range, track.state.layout, placed.usage.layout);
        }
    }

    #[inline(always)]
    fn advance(&mut self, track: &mut Track, placed: &Placed<'_>) {
        if placed.claim.contents == Contents::NextPatch {
            self.advance_series(track, placed);
        } else if track.state.is_changed_by(placed.usage) {
            self.advance_past_change(track, placed);
        } else {
            self.advance_past_read(track, placed);
        }
        track.writable_from = track.writable_from.max(placed.phase + 1);
    }

    #[inline(always)]
    fn advance_past_read(&mut self, track: &mut Track, placed: &Placed<'_>) {
        let access = placed.usage.access;
        // A later operation may read in an earlier phase, so the barrier goes right after the write.
        let hazards = track.state.hazards(placed.usage);
        if !hazards.is_empty() {
            self.barriers[track.readable_from as usize].add(hazards, access);
        }
        if track.inherits {
            // Here a kind of read counts as visible once it has an entry use. This read runs before those that were
            // noted so far, so they do not cover it.
            if placed.phase < track.entry_phase {
                track.state.visible = Access::empty();
            }
            if !track.state.visible.contains(access) {
                self.entry_uses.push(placed.later_use());
                track.entry_phase = placed.phase;
            }
        }
        track.state.apply(placed.usage);
    }

    #[inline(always)]
    fn advance_past_change(&mut self, track: &mut Track, placed: &Placed<'_>) {
        let access = placed.usage.access;
        if track.inherits {
            // Naming the reads lets the entry barrier chain to the barrier below, which may change the layout.
            let usage = Use {
                access: access | track.state.reads,
                layout: track.state.layout,
            };
            self.entry_uses.push(EntryUse {
                usage,
                changes: true,
                patch: None,
                ..placed.later_use()
            });
            track.inherits = false;
            track.merge_guard = 0;
        }
        self.barriers[placed.phase as usize].add(track.state.hazards(placed.usage), access);
        track.state.apply(placed.usage);
        track.state.is_patched = placed.patch.is_some();
        track.series_phase = placed.phase;
        track.readable_from = if access.writes() {
            placed.phase + 1
        } else {
            placed.phase
        };
    }

    /// The barrier before the series serves this patch too, unless it overlaps one from an earlier segment.
    #[inline(always)]
    fn advance_series(&mut self, track: &mut Track, placed: &Placed<'_>) {
        self.entry_uses.push(placed.later_use());
        track.readable_from = track.readable_from.max(placed.phase + 1);
    }
}
