//! Transfers into part of a texture's layer.
//!
//! A texture's state is kept for whole layers. So that the glyphs of an atlas need not wait for each other, a
//! transfer into part of a layer is a *patch*. Patches that follow each other and do not overlap form a series,
//! which counts as one write. A [`Coverage`] holds the texels of a series.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The side of the squares in which texels are kept, one bit each.
const TILE: u32 = u64::BITS;
/// Up to this many patches are compared one by one, so that a few large ones cost no tiles.
const MAX_LISTED: usize = 8;

/// A box of texels in one unit of a texture. Only in a volume is it more than one slice deep.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Patch {
    pub origin: [u32; 3],
    pub size: [u32; 3],
}

/// The rows of a tile, with a bit for each texel.
type Tile = [u64; TILE as usize];

/// The part of a patch that lies in one tile.
struct TilePart {
    tile: [u32; 3],
    rows: std::ops::Range<usize>,
    columns: u64,
}

impl Patch {
    fn end(self, axis: usize) -> u32 {
        self.origin[axis] + self.size[axis]
    }

    fn overlaps(self, other: Self) -> bool {
        (0..3)
            .all(|axis| self.origin[axis] < other.end(axis) && other.origin[axis] < self.end(axis))
    }

    /// Gives the box that the two make up together, if they do.
    fn joined(self, other: Self) -> Option<Self> {
        let differs = |&axis: &usize| {
            self.origin[axis] != other.origin[axis] || self.size[axis] != other.size[axis]
        };
        let mut differing = (0..3).filter(differs);
        let Some(axis) = differing.next() else {
            return Some(self);
        };
        let touches = self.origin[axis] <= other.end(axis) && other.origin[axis] <= self.end(axis);
        if !touches || differing.next().is_some() {
            return None;
        }
        let mut joined = self;
        joined.origin[axis] = self.origin[axis].min(other.origin[axis]);
        joined.size[axis] = self.end(axis).max(other.end(axis)) - joined.origin[axis];
        Some(joined)
    }

    fn for_each_tile(self, mut visit: impl FnMut(TilePart)) {
        let tiles = |axis: usize| self.origin[axis] / TILE..self.end(axis).div_ceil(TILE);
        let inside = |axis: usize, tile: u32| {
            let start = self.origin[axis].saturating_sub(tile * TILE);
            let end = (self.end(axis) - tile * TILE).min(TILE);
            start as usize..end as usize
        };
        for z in self.origin[2]..self.end(2) {
            for y in tiles(1) {
                for x in tiles(0) {
                    let columns = inside(0, x);
                    let bits = u64::MAX >> (TILE as usize - columns.len());
                    visit(TilePart {
                        tile: [x, y, z],
                        rows: inside(1, y),
                        columns: bits << columns.start,
                    });
                }
            }
        }
    }
}

/// The texels that a series of patches has written.
#[derive(Default)]
pub(super) struct Coverage {
    listed: SmallVec<[Patch; 2]>,
    tiles: FxHashMap<[u32; 3], Box<Tile>>,
}

impl Coverage {
    pub fn overlaps(&self, patch: Patch) -> bool {
        let mut overlaps = self.listed.iter().any(|listed| listed.overlaps(patch));
        if !overlaps && !self.tiles.is_empty() {
            patch.for_each_tile(|part| {
                if let Some(tile) = self.tiles.get(&part.tile) {
                    overlaps |= tile[part.rows].iter().any(|row| row & part.columns != 0);
                }
            });
        }
        overlaps
    }

    pub fn add(&mut self, mut patch: Patch) {
        // The bands of a streamed upload join up, so that it needs no more memory once it has begun.
        let mut position = 0;
        while let Some(&listed) = self.listed.get(position) {
            if let Some(joined) = patch.joined(listed) {
                patch = joined;
                self.listed.swap_remove(position);
                position = 0;
            } else {
                position += 1;
            }
        }
        if self.listed.len() < MAX_LISTED {
            self.listed.push(patch);
            return;
        }
        patch.for_each_tile(|part| {
            for row in &mut self.tile(part.tile)[part.rows] {
                *row |= part.columns;
            }
        });
    }

    pub fn add_all(&mut self, other: &Self) {
        for &patch in &other.listed {
            self.add(patch);
        }
        for (&position, rows) in &other.tiles {
            for (row, added) in self.tile(position).iter_mut().zip(rows.iter()) {
                *row |= added;
            }
        }
    }

    fn tile(&mut self, position: [u32; 3]) -> &mut Tile {
        self.tiles
            .entry(position)
            .or_insert_with(|| Box::new([0; TILE as usize]))
    }
}
