//! Finds out whether any two of many ranges overlap.

use super::range_map::Interval;

/// Ranges that lie further apart are sorted, so that marks take no more than 32 bytes for each.
const MAX_CELLS_PER_RANGE: u64 = 256;
const CELLS_PER_WORD: u64 = u64::BITS as u64;

/// Gives the smallest range that holds all of `ranges`, unless two overlap or there is none. None may be empty.
pub(crate) fn hull_if_disjoint(
    ranges: impl ExactSizeIterator<Item = Interval> + Clone,
) -> Option<Interval> {
    let mut hull = ranges.clone().next()?;
    let mut bits_of_edges = 0;
    for range in ranges.clone() {
        hull.start = hull.start.min(range.start);
        hull.end = hull.end.max(range.end);
        bits_of_edges |= range.start | range.end;
    }
    // A cell is the largest power of two that divides every edge, so each range is made of whole cells.
    let cell_shift = bits_of_edges.trailing_zeros();
    let cell_of = |unit: u64| (unit - hull.start) >> cell_shift;
    let cell_count = cell_of(hull.end);
    let overlap = if cell_count <= MAX_CELLS_PER_RANGE * ranges.len() as u64 {
        let cells = ranges.map(|range| Interval::new(cell_of(range.start), cell_of(range.end)));
        overlap_by_marking(cells, cell_count)
    } else {
        overlap_by_sorting(ranges.collect())
    };
    (!overlap).then_some(hull)
}

/// Sets a bit for each cell, and says whether any was set twice.
fn overlap_by_marking(ranges: impl Iterator<Item = Interval>, cell_count: u64) -> bool {
    let mut words = vec![0_u64; cell_count.div_ceil(CELLS_PER_WORD) as usize];
    for range in ranges {
        let mut cell = range.start;
        while cell < range.end {
            let first_bit = cell % CELLS_PER_WORD;
            let bit_count = (range.end - cell).min(CELLS_PER_WORD - first_bit);
            let bits = (u64::MAX >> (CELLS_PER_WORD - bit_count)) << first_bit;
            let word = &mut words[(cell / CELLS_PER_WORD) as usize];
            if *word & bits != 0 {
                return true;
            }
            *word |= bits;
            cell += bit_count;
        }
    }
    false
}

fn overlap_by_sorting(mut ranges: Vec<Interval>) -> bool {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges
        .array_windows()
        .any(|[range, next]| range.end > next.start)
}
