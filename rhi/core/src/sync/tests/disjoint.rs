//! The search for overlaps, against comparing every pair.

use super::pick;
use crate::sync::{Interval, hull_if_disjoint};
use fastrand::Rng;

/// Shuffled ranges in a row, of which one may reach into the next. Long gaps have them sorted, and short ones marked.
fn random_ranges(rng: &mut Rng) -> Vec<Interval> {
    let cell = pick(rng, &[1, 4, 64]);
    let longest_gap = pick(rng, &[0, 3, 100, 100_000]);
    let mut end = cell * pick(rng, &[0, 7, 1 << 40]);
    let mut ranges = Vec::new();
    for _ in 0..rng.usize(1..20) {
        let start = end + cell * rng.u64(0..=longest_gap);
        end = start + cell * rng.u64(1..150);
        ranges.push(Interval::new(start, end));
    }
    rng.shuffle(&mut ranges);
    if rng.bool() {
        ranges[0].end += cell * rng.u64(1..=longest_gap + 1);
    }
    ranges
}

#[test]
fn overlaps_are_those_of_some_pair() {
    for seed in 0..3000 {
        let ranges = random_ranges(&mut Rng::with_seed(seed));
        let mut hull = ranges[0];
        let mut overlap = false;
        for (position, range) in ranges.iter().enumerate() {
            hull = Interval::new(hull.start.min(range.start), hull.end.max(range.end));
            overlap |= ranges[..position]
                .iter()
                .any(|earlier| earlier.overlaps(*range));
        }
        assert_eq!(
            hull_if_disjoint(ranges.iter().copied()),
            (!overlap).then_some(hull),
            "seed {seed}"
        );
    }
}
