//! The ranges that the open operation uses, and whether those uses can be together.
//!
//! An operation is one transfer, one dispatch or one whole render pass. Nothing orders the accesses inside it.

use super::range_map::{Interval, RangeMap};
use super::resource::{ResourceIndex, layout_for};
use crate::backend::{Access, Sharing};
use rustc_hash::FxHashMap;

/// Up to this many claims are compared one by one. A render pass may have far more.
const MAX_SCANNED: usize = 16;
/// No API aligns uniform blocks more coarsely, so a shorter gap between two of them is taken for padding.
const UNIFORM_PADDING: u64 = 256;

/// What a use does with the contents that it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Contents {
    /// It reads them, or leaves some of them in place.
    Needed,
    /// It replaces all of them.
    Overwritten,
    /// It is a [patch](super::patches) that starts a series.
    FirstPatch,
    /// It is a patch that joins the last series.
    NextPatch,
}

/// One use by the open operation. Its range is not empty, and it has a single access.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Claim {
    pub resource: ResourceIndex,
    pub range: Interval,
    pub access: Access,
    pub contents: Contents,
}

/// The open operation already uses part of the range in this other way.
#[derive(Debug)]
pub(crate) struct Conflict(pub Access);

/// A point to which the claims can be rolled back.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClaimMark(usize);

/// A claim, with what it takes to undo it.
#[derive(Clone, Copy)]
struct Logged {
    claim: Claim,
    /// The accesses that the resource had before.
    earlier: Access,
    /// What the operation's uses shared before.
    earlier_sharing: Sharing,
}

/// A summary of the claims on one resource, which spares most of them any comparison.
#[derive(Clone, Copy)]
struct Summary {
    accesses: Access,
    /// The position of its latest claim, unless that was rolled back.
    latest: u32,
    is_texture: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct IndexKey {
    resource: ResourceIndex,
    access: Access,
}

#[derive(Default)]
pub(super) struct Claims {
    list: Vec<Logged>,
    resources: Vec<Summary>,
    /// The ranges of the first `indexed` claims. Each access has its own map, in which overlapping ranges merge.
    index: FxHashMap<IndexKey, RangeMap<()>>,
    indexed: usize,
    /// Whether any resource has several claims.
    has_repeats: bool,
    sharing: Sharing,
}

impl Claims {
    #[inline]
    pub fn add_resource(&mut self, is_texture: bool) {
        self.resources.push(Summary {
            accesses: Access::empty(),
            latest: 0,
            is_texture,
        });
    }

    #[inline(always)]
    pub fn add(&mut self, claim: &Claim) -> Result<(), Conflict> {
        if self.resources[claim.resource.get()].accesses.is_empty() {
            self.push(claim);
            Ok(())
        } else if self.repeats_latest_read(claim) {
            Ok(())
        } else {
            self.add_repeat(claim)
        }
    }

    /// Says whether the latest claim on the resource has read all that this one does, as when draws share a mesh.
    #[inline(always)]
    fn repeats_latest_read(&self, claim: &Claim) -> bool {
        let position = self.resources[claim.resource.get()].latest as usize;
        self.list
            .get(position)
            .is_some_and(|Logged { claim: latest, .. }| {
                latest.resource == claim.resource
                    && latest.access == claim.access
                    && latest.range.contains(claim.range)
                    && !claim.access.writes()
            })
    }

    #[inline(always)]
    fn push(&mut self, claim: &Claim) {
        let summary = &mut self.resources[claim.resource.get()];
        let earlier = summary.accesses;
        summary.accesses |= claim.access;
        summary.latest = self.list.len() as u32;
        self.list.push(Logged {
            claim: *claim,
            earlier,
            earlier_sharing: self.sharing,
        });
    }

    /// Adds a claim on a resource that already has one.
    #[inline(never)]
    fn add_repeat(&mut self, claim: &Claim) -> Result<(), Conflict> {
        let summary = self.resources[claim.resource.get()];
        let all = summary.accesses | claim.access;
        let mut sharing = self.sharing;
        if all.writes() || (summary.is_texture && all != claim.access) {
            for other in self.overlapping_accesses(claim) {
                sharing = sharing.max(share(other, claim.access, summary.is_texture)?);
            }
            let is_mixed = all.writes() && !Access::WRITES.contains(all);
            if is_mixed && !summary.is_texture {
                sharing = sharing.max(Sharing::Buffer);
            }
        }
        self.has_repeats = true;
        self.push(claim);
        self.sharing = sharing;
        Ok(())
    }

    /// The accesses of the earlier claims that overlap this one.
    fn overlapping_accesses(&mut self, claim: &Claim) -> Access {
        if self.list.len() - self.indexed > 2 * MAX_SCANNED {
            self.index_older();
        }
        let resource = claim.resource;
        let mut accesses = Access::empty();
        for Logged { claim: other, .. } in &self.list[self.indexed..] {
            if other.resource == resource && other.range.overlaps(claim.range) {
                accesses |= other.access;
            }
        }
        if self.indexed > 0 {
            for access in self.accesses_of(resource) {
                let ranges = self.index.get(&IndexKey { resource, access });
                if ranges.is_some_and(|ranges| ranges.overlaps(claim.range)) {
                    accesses |= access;
                }
            }
        }
        accesses
    }

    /// Indexes all but the latest claims. Those may yet be rolled back, which would cost the whole index.
    fn index_older(&mut self) {
        let end = self.list.len() - MAX_SCANNED;
        for Logged { claim, .. } in &self.list[self.indexed..end] {
            let key = IndexKey {
                resource: claim.resource,
                access: claim.access,
            };
            self.index.entry(key).or_default().set(claim.range, ());
        }
        self.indexed = end;
    }

    /// The most that any two uses have in common, where one of them writes.
    #[inline]
    pub fn sharing(&self) -> Sharing {
        self.sharing
    }

    pub fn accesses_of(&self, resource: ResourceIndex) -> Access {
        self.resources[resource.get()].accesses
    }

    #[inline]
    pub fn mark(&self) -> ClaimMark {
        ClaimMark(self.list.len())
    }

    pub fn roll_back(&mut self, ClaimMark(len): ClaimMark) {
        for undone in self.list.drain(len..).rev() {
            self.resources[undone.claim.resource.get()].accesses = undone.earlier;
            self.sharing = undone.earlier_sharing;
        }
        if len < self.indexed {
            self.index.clear();
            self.indexed = 0;
        }
        if len == 0 {
            self.has_repeats = false;
            self.sharing = Sharing::None;
        }
    }

    /// Readies the claims for scheduling: reads precede the writes that overlap them, and many small ranges of one
    /// resource become few.
    #[inline]
    pub fn arrange(&mut self) {
        if self.has_repeats && (self.list.len() > MAX_SCANNED || self.sharing == Sharing::Memory) {
            self.sort_and_merge();
        }
    }

    #[inline(never)]
    fn sort_and_merge(&mut self) {
        self.list.sort_by_key(|Logged { claim, .. }| {
            (
                claim.access.writes(),
                claim.resource,
                claim.access.bits(),
                claim.range.start,
            )
        });
        self.list
            .dedup_by(|Logged { claim: next, .. }, Logged { claim: kept, .. }| {
                let is_alike = next.resource == kept.resource
                    && next.access == kept.access
                    && next.contents == kept.contents;
                let longest_gap = if Access::UNIFORMS.contains(next.access) {
                    UNIFORM_PADDING - 1
                } else {
                    0
                };
                let continues = is_alike && next.range.start <= kept.range.end + longest_gap;
                if continues {
                    kept.range.end = kept.range.end.max(next.range.end);
                }
                continues
            });
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Claim> {
        self.list.iter().map(|recorded| &recorded.claim)
    }

    /// Ends the open operation.
    #[inline]
    pub fn close(&mut self) {
        for Logged { claim, .. } in &self.list {
            self.resources[claim.resource.get()].accesses = Access::empty();
        }
        self.list.clear();
        if self.has_repeats {
            self.roll_back(ClaimMark::default());
        }
    }

    pub fn clear(&mut self) {
        self.roll_back(ClaimMark::default());
        self.resources.clear();
    }
}

/// Decides whether one operation can make two accesses to the same units.
fn share(earlier: Access, later: Access, is_texture: bool) -> Result<Sharing, Conflict> {
    let both = earlier | later;
    let has_one_layout = layout_for(is_texture, earlier) == layout_for(is_texture, later);
    if !has_one_layout {
        return Err(Conflict(earlier));
    }
    if !both.writes() || both == Access::GRAPHICS_WRITE || both == Access::EXTERNAL {
        return Ok(Sharing::None);
    }
    let is_in_place_kernel = (Access::COMPUTE_READ | Access::COMPUTE_WRITE).contains(both)
        || (Access::RAY_READ | Access::RAY_WRITE).contains(both);
    if is_in_place_kernel || Access::COPIES.contains(both) {
        return Ok(Sharing::Memory);
    }
    Err(Conflict(earlier))
}
