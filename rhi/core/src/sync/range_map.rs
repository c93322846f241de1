//! Values for disjoint ranges of a line.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};

/// The units from `start` up to `end`. Unlike a [`Range`] it is `Copy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Interval {
    pub start: u64,
    pub end: u64,
}

impl Interval {
    #[inline]
    pub fn new(start: u64, end: u64) -> Self {
        Self { start, end }
    }

    #[inline]
    pub fn len(self) -> u64 {
        self.end - self.start
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    #[inline]
    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// The same number of units, `offset` further on.
    #[inline]
    pub fn shifted(self, offset: u64) -> Self {
        Self::new(self.start + offset, self.end + offset)
    }

    pub fn units(self) -> Range<u64> {
        self.start..self.end
    }
}

/// A range with its value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece<T> {
    pub range: Interval,
    pub value: T,
}

/// Values for disjoint ranges, with gaps between them. Every range that is passed in holds at least one unit.
#[derive(Debug, Default)]
// A tag of its own is quicker to test than one that is hidden in a value.
#[repr(u8)]
pub(super) enum RangeMap<T> {
    #[default]
    Empty,
    /// The usual case, which needs no allocation and no search.
    One(Piece<T>),
    /// Two or more pieces, by their ends. The first that ends after a unit is the only one that can hold it.
    Many(BTreeMap<u64, Piece<T>>),
}

impl<T: Copy + PartialEq> RangeMap<T> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    /// The number of pieces.
    pub fn len(&self) -> usize {
        match self {
            Self::Empty => 0,
            Self::One(_) => 1,
            Self::Many(pieces) => pieces.len(),
        }
    }

    /// The value of the piece that is exactly this range, if there is one.
    #[inline]
    pub fn exact_mut(&mut self, range: Interval) -> Option<&mut T> {
        let piece = match self {
            Self::Empty => return None,
            Self::One(piece) => piece,
            Self::Many(pieces) => pieces.get_mut(&range.end)?,
        };
        (piece.range == range).then_some(&mut piece.value)
    }

    /// Says whether any piece has some of `range`.
    pub fn overlaps(&self, range: Interval) -> bool {
        let candidate = match self {
            Self::Empty => None,
            Self::One(piece) => Some(piece),
            Self::Many(pieces) => {
                let mut later = pieces.range((Bound::Excluded(range.start), Bound::Unbounded));
                later.next().map(|(_, piece)| piece)
            }
        };
        candidate.is_some_and(|piece| piece.range.overlaps(range))
    }

    /// Calls `visit` with every piece, in order.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(&Piece<T>)) {
        match self {
            Self::Empty => {}
            Self::One(piece) => visit(piece),
            Self::Many(pieces) => pieces.values().for_each(visit),
        }
    }

    /// Divides `range` at the edges of the pieces, and calls `visit` with each part in order. A gap has no value.
    #[inline(always)]
    pub fn visit(&self, range: Interval, mut visit: impl FnMut(Interval, Option<&T>)) {
        match self {
            Self::Empty => visit(range, None),
            Self::One(piece) if piece.range.contains(range) => visit(range, Some(&piece.value)),
            Self::One(piece) => visit_among([piece].into_iter(), range, &mut visit),
            Self::Many(pieces) => visit_tree(pieces, range, &mut visit),
        }
    }

    /// Gives all of `range` one value. Neighbours that have the same value merge with it.
    #[inline]
    pub fn set(&mut self, range: Interval, value: T) {
        match self {
            Self::Empty => *self = Self::One(Piece { range, value }),
            Self::One(piece) if range.contains(piece.range) => *piece = Piece { range, value },
            _ => self.edit(|pieces| {
                cut_out(pieces, range);
                insert_merging(pieces, Piece { range, value });
            }),
        }
    }

    /// Makes all of `range` a gap.
    #[inline]
    pub fn remove(&mut self, range: Interval) {
        match self {
            Self::Empty => {}
            Self::One(piece) if range.contains(piece.range) => *self = Self::Empty,
            Self::One(piece) if !range.overlaps(piece.range) => {}
            Self::One(piece) if range.start <= piece.range.start => piece.range.start = range.end,
            Self::One(piece) if range.end >= piece.range.end => piece.range.end = range.start,
            _ => self.edit(|pieces| cut_out(pieces, range)),
        }
    }

    /// Replaces each piece's value, or removes the piece, and merges the neighbours that become equal.
    pub fn rebuild(&mut self, mut change: impl FnMut(T) -> Option<T>) {
        let old = std::mem::take(self);
        old.for_each(|piece| {
            if let Some(value) = change(piece.value) {
                self.set(piece.range, value);
            }
        });
    }

    /// Changes the pieces as a tree, and goes back to a cheaper form if few are left.
    #[inline(never)]
    fn edit(&mut self, change: impl FnOnce(&mut BTreeMap<u64, Piece<T>>)) {
        #[cfg(test)]
        super::tests::count_step();
        let mut pieces = match std::mem::take(self) {
            Self::Empty => BTreeMap::new(),
            Self::One(piece) => BTreeMap::from([(piece.range.end, piece)]),
            Self::Many(pieces) => pieces,
        };
        change(&mut pieces);
        if pieces.len() > 1 {
            *self = Self::Many(pieces);
        } else if let Some((_, only)) = pieces.pop_first() {
            *self = Self::One(only);
        }
    }
}

#[inline(never)]
fn visit_tree<T>(
    pieces: &BTreeMap<u64, Piece<T>>,
    range: Interval,
    visit: &mut impl FnMut(Interval, Option<&T>),
) {
    // A slice is mostly used as it was before, and looking up one key is far quicker than a range of them.
    if let Some(piece) = pieces.get(&range.end)
        && piece.range.contains(range)
    {
        visit(range, Some(&piece.value));
        return;
    }
    let later = pieces.range((Bound::Excluded(range.start), Bound::Unbounded));
    visit_among(later.map(|(_, piece)| piece), range, visit);
}

#[inline(never)]
fn visit_among<'a, T: 'a>(
    pieces: impl Iterator<Item = &'a Piece<T>>,
    range: Interval,
    visit: &mut impl FnMut(Interval, Option<&T>),
) {
    let mut position = range.start;
    for piece in pieces {
        #[cfg(test)]
        super::tests::count_step();
        if !piece.range.overlaps(range) {
            break;
        }
        if position < piece.range.start {
            visit(Interval::new(position, piece.range.start), None);
            position = piece.range.start;
        }
        let end = piece.range.end.min(range.end);
        visit(Interval::new(position, end), Some(&piece.value));
        position = end;
        if position == range.end {
            return;
        }
    }
    visit(Interval::new(position, range.end), None);
}

/// Removes what lies inside `range`, and keeps the parts of pieces that reach outside it.
fn cut_out<T: Copy>(pieces: &mut BTreeMap<u64, Piece<T>>, range: Interval) {
    let mut head = None;
    while let Some((_, piece)) = pieces
        .range_mut((Bound::Excluded(range.start), Bound::Unbounded))
        .next()
    {
        let old = *piece;
        if !old.range.overlaps(range) {
            break;
        }
        if old.range.start < range.start {
            head = Some(Piece {
                range: Interval::new(old.range.start, range.start),
                value: old.value,
            });
        }
        if old.range.end > range.end {
            piece.range.start = range.end;
            break;
        }
        pieces.remove(&old.range.end);
    }
    if let Some(head) = head {
        pieces.insert(head.range.end, head);
    }
}

/// Puts a piece in a gap.
fn insert_merging<T: Copy + PartialEq>(pieces: &mut BTreeMap<u64, Piece<T>>, mut new: Piece<T>) {
    let mut previous_end = None;
    let mut has_joined_next = false;
    for (_, neighbour) in pieces.range_mut(new.range.start..).take(2) {
        if neighbour.value != new.value {
            continue;
        }
        if neighbour.range.end == new.range.start {
            previous_end = Some(neighbour.range.end);
            new.range.start = neighbour.range.start;
        } else if neighbour.range.start == new.range.end {
            neighbour.range.start = new.range.start;
            has_joined_next = true;
        }
    }
    if let Some(end) = previous_end {
        pieces.remove(&end);
    }
    if !has_joined_next {
        pieces.insert(new.range.end, new);
    }
}
