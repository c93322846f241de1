//! Turns actions into the steps that a driver takes, with their barriers and their debug groups.

use super::Plan;
use super::actions::{Action, ActionKind};
use crate::backend::{Access, Barrier, Dispatches, ListId, Step};
use crate::sync::EntryBarrier;
use std::borrow::Cow;

/// Steps on their way to a driver.
#[derive(Default)]
pub(crate) struct Steps<'a> {
    pub list: Vec<Step<'a>>,
    /// How many of them are barriers.
    pub barrier_count: u64,
    /// Whether any of them throws the contents of an attachment away.
    pub discards: bool,
    /// What is behind each [`Step::List`], in order.
    translated: Vec<Translated<'a>>,
}

/// What a list was translated from. It is needed only if the list is never sent.
enum Translated<'a> {
    Plan(&'a Plan),
    /// The barriers among the steps of a batch.
    Batch(Vec<Cow<'a, Barrier>>),
}

/// Some steps with no list among them, which are translated together.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'s, 'a> {
    pub steps: &'s [Step<'a>],
    /// Whether any of them throws the contents of an attachment away.
    pub discards: bool,
}

impl<'s, 'a> Batch<'s, 'a> {
    fn barriers(self) -> impl Iterator<Item = &'s Cow<'a, Barrier>> {
        self.steps.iter().filter_map(|step| match step {
            Step::Barrier(barrier) => Some(barrier),
            _ => None,
        })
    }
}

impl<'a> Steps<'a> {
    /// Adds a barrier, unless it is empty. It merges with one that it follows directly.
    #[inline(always)]
    pub fn push_barrier(&mut self, barrier: Cow<'a, Barrier>) {
        if barrier.is_empty() {
            return;
        }
        // Two transitions of one subresource have to stay in separate barriers.
        if let Some(Step::Barrier(last)) = self.list.last_mut()
            && (last.transitions.is_empty() || barrier.transitions.is_empty())
        {
            let last = last.to_mut();
            last.add(barrier.before, barrier.after);
            last.transitions.extend(&barrier.transitions);
            return;
        }
        self.list.push(Step::Barrier(barrier));
        self.barrier_count += 1;
    }

    /// Drops the barrier that the steps begin with, if it only waits for the GPU's earlier work, of which there is none.
    /// One is left there when the CPU has written the uploads of the first phase.
    pub fn drop_barrier_after_idle(&mut self) {
        if let Some(Step::Barrier(first)) = self.list.first() {
            let leaves_the_gpu =
                (first.before | first.after).intersects(Access::CPU_READ | Access::EXTERNAL);
            if first.transitions.is_empty() && !leaves_the_gpu {
                self.list.remove(0);
                self.barrier_count -= 1;
            }
        }
    }

    /// Adds a plan that the driver has translated already.
    pub fn push_kept_list(&mut self, list: ListId, plan: &'a Plan) {
        self.list.push(Step::List(list));
        self.translated.push(Translated::Plan(plan));
    }

    /// Adds a batch that the driver has translated already.
    pub fn push_list(&mut self, list: ListId, batch: Batch<'_, 'a>) {
        let barriers = Vec::from_iter(batch.barriers().cloned());
        self.list.push(Step::List(list));
        self.discards |= batch.discards;
        self.barrier_count += barriers.len() as u64;
        self.translated.push(Translated::Batch(barriers));
    }

    /// Adds the steps of a batch as they are.
    pub fn append(&mut self, batch: Batch<'_, 'a>) {
        self.list.extend_from_slice(batch.steps);
        self.discards |= batch.discards;
        self.barrier_count += batch.barriers().count() as u64;
    }

    /// Adds some of a plan's actions. The entry barrier is taken and added at the start of its phase.
    pub fn push_actions(
        &mut self,
        plan: &'a Plan,
        actions: &'a [Action],
        entry: &mut Option<EntryBarrier>,
    ) {
        let segment = &*plan.segment;
        let mut open_group = None;
        for action in actions {
            match action.kind {
                ActionKind::Phase(phase) => {
                    if let Some(entry) = entry.take_if(|entry| entry.phase <= phase) {
                        self.push_barrier(Cow::Owned(entry.barrier));
                    }
                    if let Some(barrier) = segment.resources.tracker.barrier_before(phase) {
                        self.push_barrier(Cow::Borrowed(barrier));
                    }
                }
                ActionKind::Barrier(index) => {
                    self.push_barrier(Cow::Borrowed(&plan.actions.barriers[index as usize]))
                }
                work => {
                    let Some(step) = work_step(plan, work) else {
                        continue;
                    };
                    // Scheduling interleaves the work of different groups, so a group may be opened several times.
                    if action.group != open_group {
                        segment
                            .groups
                            .change(open_group, action.group, &mut self.list);
                        open_group = action.group;
                    }
                    self.list.push(step);
                    self.discards |= action.discards;
                }
            }
        }
        segment.groups.change(open_group, None, &mut self.list);
    }

    /// Gives every barrier among the steps, in order, with those inside translated lists.
    pub fn barriers(&self) -> Vec<Barrier> {
        let mut barriers = Vec::new();
        let mut translated = self.translated.iter();
        for step in &self.list {
            match step {
                Step::Barrier(barrier) => barriers.push(Barrier::clone(barrier)),
                Step::List(_) => match translated.next().expect("each list has its source") {
                    Translated::Plan(plan) => {
                        let mut inner = Steps::default();
                        inner.push_actions(plan, &plan.actions.list, &mut None);
                        barriers.extend(inner.barriers());
                    }
                    Translated::Batch(inner) => {
                        barriers.extend(inner.iter().map(|barrier| Barrier::clone(barrier)));
                    }
                },
                _ => {}
            }
        }
        barriers
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.barrier_count = 0;
        self.discards = false;
        self.translated.clear();
    }
}

/// The step of an action that does work.
#[inline]
fn work_step(plan: &Plan, kind: ActionKind) -> Option<Step<'_>> {
    let segment = &*plan.segment;
    let payload = &segment.payload;
    match kind {
        ActionKind::Dispatches(run) => {
            let dispatches = Dispatches {
                runs: &plan.actions.dispatches[run.range()],
                commands: &segment.commands,
            };
            Some(Step::Compute {
                dispatches,
                payload,
            })
        }
        ActionKind::Transfers(run) => Some(Step::Transfers(&plan.actions.transfers[run.range()])),
        ActionKind::DirectUpload { transfer, .. } => {
            let copy = std::slice::from_ref(&plan.actions.transfers[transfer as usize]);
            Some(Step::Transfers(copy))
        }
        ActionKind::Render(index) => {
            let recorded = &segment.passes[index as usize];
            let commands = &segment.commands[recorded.commands.range()];
            let queries = recorded.queries.as_ref().map(|queries| queries.id());
            Some(Step::Render {
                pass: &recorded.pass,
                commands,
                payload,
                queries,
            })
        }
        ActionKind::Build(index) => Some(Step::Build(&segment.builds[index as usize])),
        ActionKind::Timestamp(index) => Some(Step::Timestamp {
            queries: segment.timestamps.as_ref()?.id(),
            index,
        }),
        ActionKind::Phase(_) | ActionKind::Barrier(_) => None,
    }
}
