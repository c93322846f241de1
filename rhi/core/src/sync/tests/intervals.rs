//! The containers, against a plain value for each unit or texel.

use super::random_range;
use crate::sync::Patch;
use crate::sync::patches::Coverage;
use crate::sync::range_map::RangeMap;
use fastrand::Rng;

const UNITS: u64 = 24;
/// More than two tiles wide, and more than one high.
const EXTENT: [u32; 3] = [140, 70, 2];

#[test]
fn a_range_map_equals_a_value_for_each_unit() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let mut map = RangeMap::default();
        let mut model = vec![None; UNITS as usize];
        for _ in 0..40 {
            change_both(&mut rng, &mut map, &mut model);
            compare_pieces(&map, &model);
            compare_queries(&mut rng, &mut map, &model);
        }
    }
}

fn change_both(rng: &mut Rng, map: &mut RangeMap<u8>, model: &mut [Option<u8>]) {
    let range = random_range(rng, UNITS);
    let units = range.start as usize..range.end as usize;
    match rng.u8(..10) {
        0 => {
            let change = |value: u8| value.checked_sub(1).map(|less| less / 2);
            map.rebuild(change);
            for value in model {
                *value = value.and_then(change);
            }
        }
        1..4 => {
            map.remove(range);
            model[units].fill(None);
        }
        _ => {
            let value = rng.u8(..4);
            map.set(range, value);
            model[units].fill(Some(value));
        }
    }
}

fn compare_pieces(map: &RangeMap<u8>, model: &[Option<u8>]) {
    let mut values = vec![None; model.len()];
    map.for_each(|piece| {
        for unit in piece.range.units() {
            assert_eq!(values[unit as usize].replace(piece.value), None);
        }
    });
    assert_eq!(values, model);

    let runs = model.chunk_by(|a, b| a == b);
    let pieces = runs.filter(|run| run[0].is_some()).count();
    assert_eq!(map.len(), pieces, "equal neighbours merge");
    assert_eq!(map.is_empty(), pieces == 0);
}

fn compare_queries(rng: &mut Rng, map: &mut RangeMap<u8>, model: &[Option<u8>]) {
    let range = random_range(rng, UNITS);
    let start = range.start as usize;
    let end = range.end as usize;
    let expected = &model[start..end];

    let mut visited = Vec::new();
    map.visit(range, |part, value| {
        assert_eq!(part.start as usize, start + visited.len());
        assert!(!part.is_empty());
        visited.extend(part.units().map(|_| value.copied()));
    });
    assert_eq!(visited, expected);
    assert_eq!(map.overlaps(range), expected.iter().any(Option::is_some));

    let value = expected[0];
    let is_one_piece = expected.iter().all(|&other| other == value)
        && model[..start].last() != Some(&value)
        && model.get(end) != Some(&value);
    let exact = map.exact_mut(range).copied();
    assert_eq!(exact, value.filter(|_| is_one_piece));
}

fn random_patch(rng: &mut Rng) -> Patch {
    let mut patch = Patch {
        origin: [0; 3],
        size: [0; 3],
    };
    for (axis, extent) in EXTENT.into_iter().enumerate() {
        let origin = rng.u32(..extent);
        let longest = if rng.u8(..6) == 0 { extent } else { 9 };
        patch.origin[axis] = origin;
        patch.size[axis] = rng.u32(1..=longest).min(extent - origin);
    }
    patch
}

/// The position of each texel of a patch.
fn texels(patch: Patch) -> Vec<usize> {
    let along = |axis: usize| patch.origin[axis]..patch.origin[axis] + patch.size[axis];
    let mut texels = Vec::new();
    for z in along(2) {
        for y in along(1) {
            for x in along(0) {
                texels.push(((z * EXTENT[1] + y) * EXTENT[0] + x) as usize);
            }
        }
    }
    texels
}

#[test]
fn a_coverage_equals_a_flag_for_each_texel() {
    for seed in 0..30 {
        let mut rng = Rng::with_seed(seed);
        let mut coverage = Coverage::default();
        let mut model = vec![false; EXTENT.iter().product::<u32>() as usize];
        for _ in 0..4 {
            let mut added = Coverage::default();
            for _ in 0..rng.u8(1..20) {
                let patch = random_patch(&mut rng);
                added.add(patch);
                for texel in texels(patch) {
                    model[texel] = true;
                }
            }
            coverage.add_all(&added);
            for _ in 0..100 {
                let patch = random_patch(&mut rng);
                let overlaps = texels(patch).into_iter().any(|texel| model[texel]);
                assert_eq!(coverage.overlaps(patch), overlaps, "seed {seed}");
            }
        }
    }
}
