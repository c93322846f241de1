//! Finds hazards, and schedules work around them.
//!
//! Each buffer, and each layer of each level of a texture, has a [`Track`]. An operation claims the tracks that it
//! touches and then commits. It gets the earliest level at which it follows every write that it reads and every use
//! that it overwrites. Levels run in order with one merged barrier before each, so independent chains of work share
//! their barriers: 1,000 jobs of ten steps need 9.
//!
//! A track knows nothing of earlier segments. It notes what its first uses need, and the queue supplies that.

use crate::backend::{Access, Barrier, Layout, TextureId, Transition};

/// What a segment has done to one buffer or subresource.
#[derive(Clone, Copy, Default)]
pub(crate) struct Track {
    /// The accesses up to and including the first that wrote or changed the layout. Empty if it is untouched.
    pub first: Access,
    pub first_layout: Layout,
    /// Whether the first use depends on what it held.
    pub needs_contents: bool,
    /// Whether the last use threw its contents away.
    pub discarded: bool,
    pub layout: Layout,
    /// The last write. A change of layout counts, with the access that needed it.
    pub write: Access,
    /// The reads since, which have all been shown that write.
    pub reads: Access,
    /// The first level at which it may be read.
    pub ready: u32,
    /// The first level at which it may be written.
    free: u32,
    /// What the open operation does to it.
    claimed: Access,
    /// The texture, mip level and layer, unless it is a buffer's.
    subresource: Option<(TextureId, u16, u16)>,
}

#[derive(Clone, Copy)]
struct Claim {
    track: u32,
    access: Access,
    overwrites: bool,
}

/// The open operation already uses the track in this other way.
pub(super) struct Conflict(pub Access);

#[derive(Default)]
pub(crate) struct Tracker {
    pub tracks: Vec<Track>,
    /// Element `n` precedes level `n`.
    pub barriers: Vec<Barrier>,
    claims: Vec<Claim>,
    /// The least level of any further operation.
    floor: u32,
    pub in_order: bool,
}

impl Tracker {
    #[inline]
    pub fn add_track(&mut self, subresource: Option<(TextureId, u16, u16)>) -> u32 {
        self.tracks.push(Track {
            subresource,
            ..Track::default()
        });
        self.tracks.len() as u32 - 1
    }

    /// Adds a use to the open operation. `overwrites` says that none of the earlier contents survive it.
    #[inline(always)]
    pub(super) fn claim(
        &mut self,
        track: u32,
        access: Access,
        overwrites: bool,
    ) -> Result<(), Conflict> {
        let state = &mut self.tracks[track as usize];
        if !state.claimed.is_empty() {
            if state.claimed.contains(access) {
                return Ok(());
            }
            if !state.can_share(access) {
                return Err(Conflict(state.claimed));
            }
        }
        state.claimed |= access;
        self.claims.push(Claim {
            track,
            access,
            overwrites,
        });
        Ok(())
    }

    /// A point to [roll back](Self::roll_back) to.
    #[inline]
    pub fn mark(&self) -> usize {
        self.claims.len()
    }

    pub fn roll_back(&mut self, mark: usize) {
        for claim in self.claims.drain(mark..) {
            self.tracks[claim.track as usize].claimed -= claim.access;
        }
    }

    /// Closes the open operation, plans its barriers, and returns its level.
    #[inline]
    pub fn commit(&mut self) -> u32 {
        let mut level = self.floor;
        for claim in &self.claims {
            let track = &self.tracks[claim.track as usize];
            level = level.max(if track.is_changed_by(claim.access) {
                track.free
            } else {
                track.ready
            });
        }
        if self.barriers.len() <= level as usize {
            self.barriers.push(Barrier::default());
        }
        for claim in &self.claims {
            self.tracks[claim.track as usize].apply(*claim, level, &mut self.barriers);
        }
        self.claims.clear();
        if self.in_order {
            self.floor = level;
        }
        level
    }

    /// Keeps all further operations after all earlier ones, and returns the level between.
    pub fn fence(&mut self) -> u32 {
        if self.barriers.is_empty() {
            self.barriers.push(Barrier::default());
        }
        self.floor = self.barriers.len() as u32 - 1;
        self.floor
    }

    pub fn clear(&mut self) {
        self.tracks.clear();
        self.barriers.clear();
        self.claims.clear();
        self.floor = 0;
    }
}

impl Track {
    /// Can the open operation add this use to its others?
    #[cold]
    fn can_share(&self, access: Access) -> bool {
        !(self.claimed | access).writes()
            && self
                .claimed
                .iter()
                .all(|other| self.layout_for(other) == self.layout_for(access))
    }

    #[inline]
    fn layout_for(&self, access: Access) -> Layout {
        if self.subresource.is_some() {
            access.layout()
        } else {
            Layout::Undefined
        }
    }

    #[inline]
    fn is_changed_by(&self, access: Access) -> bool {
        access.writes() || self.layout != self.layout_for(access)
    }

    #[inline]
    fn apply(
        &mut self,
        Claim {
            access, overwrites, ..
        }: Claim,
        level: u32,
        barriers: &mut [Barrier],
    ) {
        let layout = self.layout_for(access);
        let is_first = self.first.is_empty();
        if is_first {
            (self.first_layout, self.layout, self.needs_contents) = (layout, layout, !overwrites);
        }
        if self.write.is_empty() {
            self.first |= access;
        }
        if !self.is_changed_by(access) {
            if !self.write.is_empty() {
                barriers[self.ready as usize].add(self.write, access);
            }
            self.reads |= access;
        } else {
            if !is_first {
                let barrier = &mut barriers[self.free as usize];
                barrier.add(self.write | self.reads, access);
                if let Some((texture, mip, layer)) =
                    self.subresource.filter(|_| layout != self.layout)
                {
                    let (level, layer) = (mip.into(), layer.into());
                    barrier.add_transition(Transition {
                        texture,
                        level,
                        layer,
                        layers: 1,
                        from: self.layout,
                        to: layout,
                    });
                }
            }
            (self.write, self.reads, self.ready) = match access.writes() {
                true => (access, Access::empty(), level + 1),
                false => (self.write | access, access, self.free),
            };
            self.layout = layout;
        }
        self.free = self.free.max(level + 1);
        self.claimed = Access::empty();
    }
}
