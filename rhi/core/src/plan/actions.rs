//! A planned segment as a flat list of actions. Unlike steps, they borrow nothing, so they can be kept.

use super::Scratch;
use crate::backend::{Access, Barrier, Run, Transfer};
use crate::record::GroupIndex;
use crate::types::CopyRules;

/// One action holds at most this many transfers or dispatches, so that the queue can divide a plan between any two.
const MAX_RUN: u32 = 128;

/// Every access that the GPU makes in the library's own steps.
pub(super) const ALL_WORK: Access = Access::all()
    .difference(Access::CPU_READ)
    .difference(Access::PRESENT)
    .difference(Access::EXTERNAL);

#[derive(Clone, Copy)]
pub(crate) struct Action {
    /// The innermost debug group around it.
    pub(super) group: Option<GroupIndex>,
    pub(super) kind: ActionKind,
}

#[derive(Clone, Copy)]
pub(super) enum ActionKind {
    /// The start of a phase, with its barrier.
    Phase(u32),
    /// One of [`Actions::barriers`], which orders the parts of something that was lowered.
    Barrier(u32),
    /// Some of [`Actions::transfers`].
    Transfers(Run),
    /// Some of [`Actions::dispatches`].
    Dispatches(Run),
    /// One of the segment's uploads, unless the CPU has written it.
    DirectUpload(u32),
    /// One of the segment's passes.
    Render(u32),
    /// One of the segment's timestamps.
    Timestamp(u32),
}

impl Action {
    /// The number of transfers, dispatches and passes that it holds.
    pub fn operations(&self) -> usize {
        match self.kind {
            ActionKind::Phase(_) | ActionKind::Barrier(_) => 0,
            ActionKind::Transfers(run) | ActionKind::Dispatches(run) => run.len as usize,
            ActionKind::DirectUpload(_) | ActionKind::Render(_) | ActionKind::Timestamp(_) => 1,
        }
    }
}

#[derive(Default)]
pub(crate) struct Actions {
    pub list: Vec<Action>,
    /// The sum of their [operations](Action::operations).
    pub operations: usize,
    pub(super) barriers: Vec<Barrier>,
    pub(super) transfers: Vec<Transfer>,
    /// The commands of each dispatch.
    pub(super) dispatches: Vec<Run>,
}

/// Adds the actions of one operation after another. Its other methods, in the sibling modules, do the lowering.
pub(super) struct Lowering<'a> {
    pub actions: Actions,
    pub scratch: &'a mut Scratch,
    pub rules: CopyRules,
    /// The debug group of the current operation.
    pub group: Option<GroupIndex>,
}

impl Lowering<'_> {
    #[inline]
    pub fn push(&mut self, kind: ActionKind) {
        let action = Action {
            group: self.group,
            kind,
        };
        self.actions.operations += action.operations();
        self.actions.list.push(action);
    }

    /// Adds a transfer that keeps the driver's rules.
    #[inline]
    pub fn transfer(&mut self, transfer: Transfer) {
        let start = self.actions.transfers.len() as u32;
        self.actions.transfers.push(transfer);
        match self.actions.list.last_mut() {
            Some(Action {
                group,
                kind: ActionKind::Transfers(run),
            }) if *group == self.group && run.len < MAX_RUN => {
                run.len += 1;
                self.actions.operations += 1;
            }
            _ => self.push(ActionKind::Transfers(Run { start, len: 1 })),
        }
    }

    #[inline]
    pub fn dispatch(&mut self, commands: Run) {
        let start = self.actions.dispatches.len() as u32;
        self.actions.dispatches.push(commands);
        match self.actions.list.last_mut() {
            Some(Action {
                group,
                kind: ActionKind::Dispatches(run),
            }) if *group == self.group && run.len < MAX_RUN => {
                run.len += 1;
                self.actions.operations += 1;
            }
            _ => self.push(ActionKind::Dispatches(Run { start, len: 1 })),
        }
    }

    pub fn barrier(&mut self, before: Access, after: Access) {
        self.push_barrier(Barrier::new(before, after));
    }

    pub fn push_barrier(&mut self, barrier: Barrier) {
        self.push(ActionKind::Barrier(self.actions.barriers.len() as u32));
        self.actions.barriers.push(barrier);
    }
}
