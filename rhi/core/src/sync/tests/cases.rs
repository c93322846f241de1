//! Short cases of what random programs find only now and then.

use super::gpu::texture_shape;
use super::{busy_timeline, claim, key, record, submit};
use crate::backend::Access;
use crate::sync::{History, Interval, Tracker};

#[test]
fn a_change_of_layout_keeps_the_other_reads_of_its_operation() {
    let first = Interval::new(0, 1);
    let second = Interval::new(1, 2);
    let both = Interval::new(0, 2);
    let mut tracker = Tracker::default();
    let depth = tracker.add_resource(key(0), Some(texture_shape(0)));
    record(&mut tracker, depth, first, Access::COMPUTE_SAMPLED);
    record(&mut tracker, depth, second, Access::DEPTH);

    // One pass tests against the first layer and samples both. Only the second has to change its layout.
    tracker
        .claim(&claim(depth, first, Access::DEPTH_READ))
        .unwrap();
    record(&mut tracker, depth, both, Access::GRAPHICS_SAMPLED);

    let phase = record(&mut tracker, depth, first, Access::COPY_WRITE);
    let barrier = tracker.barrier_before(phase).unwrap();
    assert!(barrier.before.contains(Access::DEPTH_READ));
}

#[test]
fn neighbours_that_are_read_alike_keep_their_own_pasts() {
    let written = Interval::new(0, 4);
    let constant = Interval::new(4, 8);
    let mut history = History::default();
    let mut run = |serial, ranges: &[Interval], access| {
        let mut tracker = Tracker::default();
        let buffer = tracker.add_resource(key(0), None);
        for &range in ranges {
            record(&mut tracker, buffer, range, access);
        }
        submit(&mut history, &tracker, &busy_timeline(serial))
    };
    run(1, &[written], Access::COPY_WRITE);
    run(2, &[written, constant], Access::COMPUTE_READ);
    assert!(run(3, &[constant], Access::VERTEX).barrier.is_empty());
    assert!(!run(4, &[written], Access::VERTEX).barrier.is_empty());
}
