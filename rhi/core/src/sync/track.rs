//! What one segment has done to each range of a resource, and from which phase it may be used again.

use super::claims::{Claim, Contents};
use super::range_map::{Interval, Piece, RangeMap};
use super::resource::{ResourceKey, TextureShape, layout_for};
use super::state::{State, Use};

/// What a segment has done to one range, and when.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Track {
    pub state: State,
    /// Whether some of the range has only been read, so that earlier segments still decide its hazards.
    pub inherits: bool,
    /// While it inherits, its visible kinds of read have entry uses for this phase and later ones.
    pub entry_phase: u32,
    /// While it inherits, a number that tells its first read from all others, and zero after that. It keeps
    /// neighbours from merging that may have different pasts, since the history gives each track a single state.
    pub merge_guard: u32,
    /// The first phase in which it may be read.
    pub readable_from: u32,
    /// The first phase in which it may be changed.
    pub writable_from: u32,
    /// While it is patched, the phase in which the series began.
    pub series_phase: u32,
}

impl Track {
    /// The track after a first use, with which the segment has this many entry uses.
    #[inline]
    pub fn first(usage: Use, phase: u32, entry_uses: usize) -> Self {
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

    pub fn join(self, other: Self) -> Self {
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
    pub fn usage(&self, claim: &Claim) -> Use {
        Use {
            access: claim.access,
            layout: layout_for(self.texture.is_some(), claim.access),
        }
    }

    /// The first phase in which a claim follows the earlier uses of its range.
    #[inline(always)]
    pub fn earliest_phase(&self, claim: &Claim) -> u32 {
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
    pub fn joined(&self, range: Interval) -> Option<Track> {
        let mut joined: Option<Track> = None;
        self.tracks.visit(range, |_, track| {
            if let Some(&track) = track {
                joined = Some(joined.map_or(track, |others| others.join(track)));
            }
        });
        joined
    }
}
