//! Conflicts and sharing inside one operation, against a comparison of every pair of claims.

use super::gpu::texture_shape;
use super::{claim, key, pick, random_range};
use crate::backend::{Access, Sharing};
use crate::sync::{Claim, Conflict, Interval, Tracker};
use fastrand::Rng;

/// What two claims of one operation have in common, or `None` if they conflict.
fn pair_sharing(a: &Claim, b: &Claim, is_texture: bool) -> Option<Sharing> {
    if a.resource != b.resource {
        return Some(Sharing::None);
    }
    let has_common_units = a.range.units().any(|unit| b.range.units().contains(&unit));
    let is_mixed_buffer = !is_texture && a.access.writes() != b.access.writes();
    if !has_common_units && is_mixed_buffer {
        return Some(Sharing::Buffer);
    }
    if !has_common_units {
        return Some(Sharing::None);
    }
    if is_texture && a.access.layout() != b.access.layout() {
        return None;
    }
    let both_among =
        |allowed: &[Access]| allowed.contains(&a.access) && allowed.contains(&b.access);
    let only_reads = !a.access.writes() && !b.access.writes();
    if only_reads || both_among(&[Access::GRAPHICS_WRITE]) || both_among(&[Access::EXTERNAL]) {
        Some(Sharing::None)
    } else if both_among(&[Access::COMPUTE_READ, Access::COMPUTE_WRITE])
        || both_among(&[Access::RAY_READ, Access::RAY_WRITE])
        || both_among(&[Access::COPY_READ, Access::COPY_WRITE])
    {
        Some(Sharing::Memory)
    } else {
        None
    }
}

/// Tries one claim. `accepted` holds the earlier ones, and `sharing` the most that those have in common.
fn try_claim(
    tracker: &mut Tracker,
    new: Claim,
    is_texture: bool,
    accepted: &mut Vec<Claim>,
    sharing: &mut Sharing,
) {
    let mut rivals = Access::empty();
    let mut shared = *sharing;
    for earlier in accepted.iter() {
        match pair_sharing(earlier, &new, is_texture) {
            Some(pair) => shared = shared.max(pair),
            None => rivals |= earlier.access,
        }
    }
    match tracker.claim(&new) {
        Ok(()) => {
            assert!(rivals.is_empty(), "{new:?} conflicts with {rivals:?}");
            accepted.push(new);
            *sharing = shared;
        }
        Err(Conflict(other)) => assert!(rivals.contains(other), "{new:?} is refused for {other:?}"),
    }
}

#[test]
fn conflicts_and_sharing_are_those_of_the_pairs() {
    let every_access = Vec::from_iter(Access::all());
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let mut tracker = Tracker::default();
        let buffer = tracker.add_resource(key(0), None);
        let texture = tracker.add_resource(key(1), Some(texture_shape(1)));
        for _ in 0..3 {
            let accesses = [(); 3].map(|()| pick(&mut rng, &every_access));
            let mut accepted = Vec::new();
            let mut sharing = Sharing::None;
            // The long ones outgrow the list that is scanned.
            for _ in 0..pick(&mut rng, &[2, 3, 6, 90]) {
                let resource = pick(&mut rng, &[buffer, texture]);
                let range = random_range(&mut rng, 8).shifted(rng.u64(..40));
                let new = claim(resource, range, pick(&mut rng, &accesses));
                let is_texture = resource == texture;
                try_claim(&mut tracker, new, is_texture, &mut accepted, &mut sharing);
                assert_eq!(tracker.sharing(), sharing, "seed {seed}");
            }
            tracker.commit();
        }
    }
}

#[test]
fn claims_that_were_rolled_back_leave_no_trace() {
    let accesses = [Access::VERTEX, Access::INDEX, Access::GRAPHICS_WRITE];
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let mut tracker = Tracker::default();
        let buffer = tracker.add_resource(key(0), None);
        let mut accepted = Vec::new();
        let mut sharing = Sharing::None;
        for _ in 0..8 {
            let mark = tracker.mark();
            let count_at_mark = accepted.len();
            let sharing_at_mark = sharing;
            for _ in 0..pick(&mut rng, &[1, 1, 3, 50]) {
                let start = rng.u64(..200);
                let range = Interval::new(start, start + rng.u64(1..4));
                let new = claim(buffer, range, pick(&mut rng, &accesses));
                try_claim(&mut tracker, new, false, &mut accepted, &mut sharing);
            }
            if rng.bool() {
                tracker.roll_back(mark);
                accepted.truncate(count_at_mark);
                sharing = sharing_at_mark;
            }
            let claimed = Access::from_iter(accepted.iter().map(|claim| claim.access));
            assert_eq!(tracker.claimed_accesses(buffer), claimed, "seed {seed}");
            assert_eq!(tracker.sharing(), sharing, "seed {seed}");
        }
    }
}

#[test]
fn a_draw_that_is_rolled_back_shares_nothing() {
    let mut tracker = Tracker::default();
    let buffer = tracker.add_resource(key(0), None);
    let vertices = claim(buffer, Interval::new(0, 4), Access::VERTEX);
    let storage = claim(buffer, Interval::new(4, 8), Access::GRAPHICS_WRITE);
    tracker.claim(&vertices).unwrap();
    let mark = tracker.mark();
    tracker.claim(&storage).unwrap();
    assert_eq!(tracker.sharing(), Sharing::Buffer);
    tracker.roll_back(mark);
    assert_eq!(tracker.sharing(), Sharing::None);
}
