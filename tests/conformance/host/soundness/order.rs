//! Checks that operations which conflict run in the order recorded.
//!
//! Conflicts are taken from the model and not from the record, where operations that have nothing in common may
//! still meet in scratch memory. Uploads that the CPU writes, and readbacks, have no label and are not seen here.

use super::hazards::ranges_overlap;
use super::{Rule, Violation};
use crate::random::model::{Area, Executed};
use rhi_null::Event;

/// `order` lists a step of a command list once for each run. Work is labelled with the number of its step.
pub fn check_order(events: &[Event], order: &[Executed]) -> Option<Violation> {
    // The position in `order` of all work so far.
    let mut ranks: Vec<usize> = Vec::new();
    for (position, event) in events.iter().enumerate() {
        let Event::Work(work) = event else {
            continue;
        };
        let Ok(step) = work.label.parse::<usize>() else {
            continue;
        };
        let violation = |details| Violation {
            rule: Rule::Order,
            event: position,
            details,
        };
        let Some(operation) = order.iter().find(|executed| executed.step == step) else {
            return Some(violation(format!("step {step} was never submitted")));
        };
        let conflicting = ranks
            .iter()
            .filter(|&&rank| conflict(&order[rank], operation));
        let earliest = conflicting.copied().max().unwrap_or(0);
        let Some(rank) = (earliest..order.len()).find(|&rank| order[rank].step == step) else {
            let later = order[earliest].step;
            return Some(violation(format!("step {step} runs after step {later}")));
        };
        if ranks.last() != Some(&rank) {
            ranks.push(rank);
        }
    }
    None
}

fn conflict(a: &Executed, b: &Executed) -> bool {
    any_overlap(&a.writes, &b.writes)
        || any_overlap(&a.writes, &b.reads)
        || any_overlap(&a.reads, &b.writes)
}

fn any_overlap(some: &[Area], others: &[Area]) -> bool {
    some.iter().any(|a| others.iter().any(|b| overlap(a, b)))
}

fn overlap(a: &Area, b: &Area) -> bool {
    match (a, b) {
        (Area::Bytes(a), Area::Bytes(b)) => {
            a.buffer == b.buffer && ranges_overlap(&a.range, &b.range)
        }
        (Area::Texels(a), Area::Texels(b)) => {
            let overlap_along = |axis: usize| {
                let a = a.origin[axis]..a.origin[axis] + a.size[axis];
                let b = b.origin[axis]..b.origin[axis] + b.size[axis];
                ranges_overlap(&a, &b)
            };
            let is_same_layer = a.texture == b.texture && a.level == b.level && a.layer == b.layer;
            is_same_layer && (0..2).all(overlap_along)
        }
        (Area::Arguments, Area::Arguments) => true,
        _ => false,
    }
}
