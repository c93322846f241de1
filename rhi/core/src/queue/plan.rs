//! Turns a sealed segment's operations into steps.

use crate::backend::{Access, Barrier, Dispatches, Step, Transfer};
use crate::record::{MAX_GROUP_DEPTH, NONE, Op, Segment, Work};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::slice::from_ref;

#[derive(Default)]
pub(crate) struct Plan<'a> {
    pub steps: Vec<Step<'a>>,
    /// How many of the steps are barriers.
    pub barriers: u64,
}

impl<'a> Plan<'a> {
    pub fn whole(segment: &'a Segment) -> Vec<Step<'a>> {
        let mut plan = Self::default();
        plan.push_ops(segment, &segment.ops, &mut 0);
        plan.steps
    }

    #[inline]
    pub fn push_barrier(&mut self, barrier: Cow<'a, Barrier>) {
        match self.steps.last_mut() {
            _ if barrier.after.is_empty() => {}
            // Two transitions of one subresource have to stay in separate barriers.
            Some(Step::Barrier(last))
                if last.transitions.is_empty() || barrier.transitions.is_empty() =>
            {
                let last = last.to_mut();
                last.add(barrier.before, barrier.after);
                last.transitions.extend(&barrier.transitions);
            }
            _ => {
                self.steps.push(Step::Barrier(barrier));
                self.barriers += 1;
            }
        }
    }

    /// Adds operations that are in order of level, with the barriers after `level`, which it advances.
    pub fn push_ops(&mut self, segment: &'a Segment, ops: &'a [Op], level: &mut u32) {
        let (commands, payload, mut group) = (&segment.commands, &segment.payload, NONE);
        let is_alike = |a: &Op, b: &Op| {
            matches!((a.work, b.work), (Work::Dispatch(_), Work::Dispatch(_)))
                && (a.level, a.group) == (b.level, b.group)
        };
        for ops in ops.chunk_by(is_alike) {
            let op = &ops[0];
            while *level < op.level {
                *level += 1;
                self.push_barrier(Cow::Borrowed(
                    &segment.resources.tracker.barriers[*level as usize],
                ));
            }
            let step = match op.work {
                Work::Nothing => None,
                Work::Transfers(run) => Some(Step::Transfers(&segment.transfers[run.range()])),
                Work::Upload(index) => segment.uploads[index as usize]
                    .transfer
                    .as_ref()
                    .map(from_ref)
                    .map(Step::Transfers),
                Work::Readback(index) => segment.readbacks[index as usize]
                    .transfer
                    .as_ref()
                    .map(from_ref)
                    .map(Step::Transfers),
                Work::Dispatch(_) => Some(Step::Compute(Dispatches { ops, commands }, payload)),
                Work::Render(index) => {
                    let render = &segment.renders[index as usize];
                    self.copy_indices(&render.index_copies);
                    let queries = render.queries.as_ref().map(|queries| queries.id());
                    Some(Step::Render(
                        &render.pass,
                        &commands[render.commands.range()],
                        payload,
                        queries,
                    ))
                }
                Work::Timestamp(index) => segment
                    .timestamps
                    .as_ref()
                    .map(|queries| Step::Timestamp(queries.id(), index)),
            };
            if let Some(step) = step {
                if op.group != group {
                    self.change_group(segment, std::mem::replace(&mut group, op.group), op.group);
                }
                self.steps.push(step);
            }
        }
        self.change_group(segment, group, NONE);
    }

    /// The copies' destinations are not tracked, since only the next pass reads them. A list may do that many times.
    fn copy_indices(&mut self, copies: &'a [Transfer]) {
        if !copies.is_empty() {
            self.push_barrier(Cow::Owned(Barrier::new(Access::INDEX, Access::COPY_WRITE)));
            self.steps.push(Step::Transfers(copies));
            self.push_barrier(Cow::Owned(Barrier::new(Access::COPY_WRITE, Access::INDEX)));
        }
    }

    /// Scheduling interleaves the work of different groups, so a group may be opened several times.
    fn change_group(&mut self, segment: &'a Segment, mut from: u32, mut to: u32) {
        let mut opened = SmallVec::<[Step<'a>; 4]>::new();
        while from != to {
            // A group comes after its parent, and `NONE` wraps around to come before all.
            if from.wrapping_add(1) > to.wrapping_add(1) {
                let group = &segment.groups[from as usize];
                self.steps
                    .extend((group.depth < MAX_GROUP_DEPTH).then_some(Step::PopGroup));
                from = group.parent;
            } else {
                let group = &segment.groups[to as usize];
                let label = &segment.payload.text[group.label.range()];
                opened.extend((group.depth < MAX_GROUP_DEPTH).then_some(Step::PushGroup(label)));
                to = group.parent;
            }
        }
        self.steps.extend(opened.into_iter().rev());
    }
}
