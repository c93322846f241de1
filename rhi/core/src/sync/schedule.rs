//! Places each use in its phase: it adds what the use needs to a barrier, or leaves that to an [`EntryUse`].

use super::claims::{Claim, Contents};
use super::range_map::{Interval, Piece, RangeMap};
use super::resource::{ResourceIndex, TextureShape};
use super::state::{State, Use};
use super::track::{Track, Tracked};
use crate::backend::{Access, Barrier};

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
    /// A position in [`Tracker::patches`](super::Tracker::patches).
    pub(super) PatchIndex
}

/// A claim whose operation has its phase.
struct Placed<'a> {
    claim: &'a Claim,
    usage: Use,
    phase: u32,
    patch: Option<PatchIndex>,
}

impl<'a> Placed<'a> {
    #[inline(always)]
    fn new(resource: &Tracked, claim: &'a Claim, phase: u32, patch: Option<PatchIndex>) -> Self {
        Self {
            claim,
            usage: resource.usage(claim),
            phase,
            patch,
        }
    }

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
    pub barriers: Vec<Barrier>,
    pub entry_uses: Vec<EntryUse>,
}

impl Schedule {
    /// Makes sure that a phase exists. It is at most one past the last.
    #[inline]
    pub fn reach(&mut self, phase: u32) {
        if self.barriers.len() <= phase as usize {
            self.barriers.push(Barrier::default());
        }
    }

    /// Orders one use after the earlier ones, and moves its range on.
    #[inline(always)]
    pub fn place(
        &mut self,
        resource: &mut Tracked,
        claim: &Claim,
        phase: u32,
        patch: Option<PatchIndex>,
    ) {
        let range = claim.range;
        let placed = &Placed::new(resource, claim, phase, patch);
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
        let placed = &Placed::new(resource, claim, phase, patch);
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
