//! Slices cost no more barriers than buffers, and neither state nor work grows faster than it has to.

use super::gpu::texture_shape;
use super::{STEPS, busy_timeline, claim, key, pick, record, submit};
use crate::backend::Access;
use crate::sync::{History, Interval, Patch, Timeline, Tracker};
use fastrand::Rng;

/// The number of slices in the tests of scale.
const MANY: u64 = 2000;
/// The steps that one slice may cost. Work that is quadratic takes about a thousand.
const STEPS_PER_SLICE: usize = 100;
const WHOLE: Interval = Interval {
    start: 0,
    end: MANY * 64,
};

/// A slice with a gap after it, so that it never merges with the next.
fn slice(number: u64) -> Interval {
    Interval::new(0, 32).shifted(number * 64)
}

#[test]
fn slices_get_the_phases_and_barriers_of_separate_buffers() {
    let accesses = [
        Access::COPY_READ,
        Access::COPY_WRITE,
        Access::COMPUTE_READ,
        Access::COMPUTE_WRITE,
        Access::COMPUTE_UNIFORM,
    ];
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let mut timeline = busy_timeline(1);
        timeline.completion_is_barrier = rng.bool();
        let stride = pick(&mut rng, &[32, 64]);
        let mut sliced_history = History::default();
        let mut separate_history = History::default();
        for serial in 1..6 {
            timeline.serial = serial;
            timeline.completed = rng.u64(timeline.completed..serial);
            let mut sliced = Tracker::default();
            let mut separate = Tracker::default();
            let arena = sliced.add_resource(key(0), None);
            let buffers = [0, 1, 2, 3, 4, 5].map(|slot| separate.add_resource(key(slot), None));
            for _ in 0..rng.u8(1..12) {
                let mut numbers = [0, 1, 2, 3, 4, 5];
                rng.shuffle(&mut numbers);
                for &number in &numbers[..rng.usize(1..=3)] {
                    let access = pick(&mut rng, &accesses);
                    let range = slice(0).shifted(number as u64 * stride);
                    sliced.claim(&claim(arena, range, access)).unwrap();
                    separate
                        .claim(&claim(buffers[number], slice(0), access))
                        .unwrap();
                }
                assert_eq!(sliced.commit(), separate.commit(), "seed {seed}");
            }
            for phase in 0..sliced.phase_count() {
                assert_eq!(sliced.barrier_before(phase), separate.barrier_before(phase));
            }
            let sliced_entry = submit(&mut sliced_history, &sliced, &timeline);
            let separate_entry = submit(&mut separate_history, &separate, &timeline);
            assert_eq!(sliced_entry.barrier, separate_entry.barrier, "seed {seed}");
            assert_eq!(sliced_entry.phase, separate_entry.phase, "seed {seed}");
        }
    }
}

#[test]
fn patches_that_are_apart_never_wait_for_each_other() {
    let mut history = History::default();
    for row in 0..4 {
        let mut tracker = Tracker::default();
        let atlas = tracker.add_resource(key(0), Some(texture_shape(0)));
        for column in 0..20 {
            let glyph = Patch {
                origin: [column * 10, row * 30, 0],
                size: [10, 30, 1],
            };
            tracker
                .claim_patch(atlas, Interval::new(0, 1), glyph)
                .unwrap();
            assert_eq!(tracker.commit(), 0);
        }
        let entry = submit(&mut history, &tracker, &busy_timeline(u64::from(row) + 1));
        // Only the first segment has a barrier, which sets the layout.
        assert_eq!(entry.barrier.is_empty(), row > 0);
    }
}

#[test]
fn the_history_of_a_buffer_does_not_grow_with_age() {
    for completion_is_barrier in [false, true] {
        let mut history = History::default();
        for serial in 1..2000 {
            let timeline = Timeline {
                completed: u64::saturating_sub(serial, 3),
                completion_is_barrier,
                ..busy_timeline(serial)
            };
            let range = |serial: u64| Interval::new(0, 64).shifted(serial * 64);
            let mut tracker = Tracker::default();
            let buffer = tracker.add_resource(key(0), None);
            record(&mut tracker, buffer, range(serial), Access::COPY_WRITE);
            submit(&mut history, &tracker, &timeline);
            assert!(history.range_count(key(0)) < 100);

            // Sweeping keeps what still matters.
            assert!(!history.is_idle(key(0), range(serial), &timeline));
            let mut reader = Tracker::default();
            let buffer = reader.add_resource(key(0), None);
            record(&mut reader, buffer, range(1), Access::VERTEX);
            let describe = |_| unreachable!("the history knows the buffer");
            let entry = history.entry_barrier(&reader, &timeline, describe, &mut Vec::new());
            let is_settled = completion_is_barrier && timeline.completed >= 1;
            assert_eq!(entry.barrier.is_empty(), is_settled);
        }
    }
}

/// Runs some work on the slices in ascending, descending and random order, and checks that it is about linear.
fn assert_linear(work: impl Fn(&[Interval])) {
    let ascending = Vec::from_iter((0..MANY).map(slice));
    let descending = Vec::from_iter((0..MANY).rev().map(slice));
    let mut shuffled = ascending.clone();
    Rng::with_seed(1).shuffle(&mut shuffled);
    for slices in [ascending, descending, shuffled] {
        STEPS.set(0);
        work(&slices);
        let steps = STEPS.get() / slices.len();
        assert!(steps <= STEPS_PER_SLICE, "each slice takes {steps} steps");
    }
}

fn write_each(slices: &[Interval]) -> Tracker {
    let mut tracker = Tracker::default();
    let buffer = tracker.add_resource(key(0), None);
    for &slice in slices {
        assert_eq!(record(&mut tracker, buffer, slice, Access::COPY_WRITE), 0);
    }
    tracker
}

#[test]
fn many_slices_take_linear_work() {
    assert_linear(|slices| {
        let mut history = History::default();
        let tracker = write_each(slices);
        submit(&mut history, &tracker, &busy_timeline(1));
        submit(&mut history, &tracker, &busy_timeline(2));
    });
}

#[test]
fn whole_reads_between_small_writes_take_linear_work() {
    assert_linear(|slices| {
        let mut history = History::default();
        submit(&mut history, &write_each(slices), &busy_timeline(1));
        let mut tracker = Tracker::default();
        let buffer = tracker.add_resource(key(0), None);
        for &slice in slices {
            record(&mut tracker, buffer, WHOLE, Access::COMPUTE_READ);
            record(&mut tracker, buffer, slice, Access::COMPUTE_WRITE);
        }
        record(&mut tracker, buffer, WHOLE, Access::VERTEX);
        let entry = submit(&mut history, &tracker, &busy_timeline(2));
        assert_eq!(entry.barrier.before, Access::COPY_WRITE);
        assert!(entry.barrier.after.contains(Access::VERTEX));
    });
}

/// Claims a pass that writes the end of a buffer, and whose draws each read a slice and all of the rest.
fn claim_pass(slices: &[Interval], retries_draws: bool) {
    let mut tracker = Tracker::default();
    let buffer = tracker.add_resource(key(0), None);
    let output = claim(buffer, slice(MANY), Access::GRAPHICS_WRITE);
    tracker.claim(&output).unwrap();
    for (position, &slice) in slices.iter().enumerate() {
        let draw = |tracker: &mut Tracker| {
            // The first claim on a resource is not compared with any other.
            let own = tracker.add_resource(key(position as u32 + 1), None);
            tracker.claim(&claim(own, slice, Access::INDEX)).unwrap();
            tracker
                .claim(&claim(buffer, slice, Access::VERTEX))
                .unwrap();
            tracker
                .claim(&claim(buffer, WHOLE, Access::GRAPHICS_READ))
                .unwrap();
        };
        if retries_draws {
            let mark = tracker.mark();
            draw(&mut tracker);
            tracker.roll_back(mark);
        }
        draw(&mut tracker);
    }
    assert_eq!(tracker.commit(), 0);
}

#[test]
fn a_pass_with_small_and_large_claims_takes_linear_work() {
    assert_linear(|slices| claim_pass(slices, false));
}

#[test]
fn a_pass_whose_draws_are_rolled_back_takes_linear_work() {
    assert_linear(|slices| claim_pass(slices, true));
}
