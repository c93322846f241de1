//! A planned segment as a flat list of actions. Unlike steps, they borrow nothing, so they can be kept.

use super::Scratch;
use crate::backend::{Access, Barrier, Run, Transfer};
use crate::record::{GroupIndex, RecordedPass, Route, Segment, Upload};
use crate::types::CopyRules;

/// One action holds at most this many transfers or dispatches, so that the queue can divide a plan between any two.
const MAX_RUN: u32 = 128;
/// Enough for the phases and the work of a small frame.
const TYPICAL_ACTIONS: usize = 8;
/// The [cost](Action::cost) of beginning and ending a render pass.
const PASS_COST: u32 = 8;
/// The commands of a render pass that cost as much as a dispatch.
const COMMANDS_PER_COST: u32 = 8;

/// Every access that the GPU makes in the library's own steps.
pub(super) const ALL_WORK: Access = Access::all()
    .difference(Access::CPU_READ)
    .difference(Access::PRESENT)
    // Not every device knows this stage. It reads textures, and those always change their layout first.
    .difference(Access::SHADING_RATE)
    .difference(Access::EXTERNAL);

#[derive(Clone, Copy)]
pub(crate) struct Action {
    /// The innermost debug group around it.
    pub(super) group: Option<GroupIndex>,
    pub(super) kind: ActionKind,
    /// About how long a driver takes to translate it, counted in dispatches.
    pub cost: u32,
    /// Whether it is a pass that throws the contents of an attachment away.
    pub discards: bool,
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
    /// One of [`Actions::transfers`], which is removed if the CPU writes this one of the segment's uploads.
    DirectUpload { upload: u32, transfer: u32 },
    /// One of the segment's passes.
    Render(u32),
    /// One of the segment's builds.
    Build(u32),
    /// One of the segment's timestamps.
    Timestamp(u32),
}

#[derive(Default)]
pub(crate) struct Actions {
    pub list: Vec<Action>,
    /// The sum of their [costs](Action::cost).
    pub cost: usize,
    pub(super) barriers: Vec<Barrier>,
    pub(super) transfers: Vec<Transfer>,
    /// The commands of each dispatch.
    pub(super) dispatches: Vec<Run>,
}

impl Actions {
    /// Makes empty lists that seldom have to grow while a segment is lowered.
    pub(super) fn with_room_for(segment: &Segment) -> Self {
        // Merged uploads share one operation.
        let upload_ops = segment.uploads.len().min(segment.ops.len());
        Self {
            list: Vec::with_capacity(upload_ops + TYPICAL_ACTIONS),
            transfers: Vec::with_capacity(upload_ops),
            dispatches: Vec::with_capacity(segment.ops.len() - upload_ops),
            ..Self::default()
        }
    }

    /// Removes the copies of the uploads that the CPU has written, so that they do not make the plan seem large.
    pub fn remove_written_uploads(&mut self, uploads: &[Upload]) {
        self.list.retain(|action| {
            let ActionKind::DirectUpload { upload, .. } = action.kind else {
                return true;
            };
            let is_written = uploads[upload as usize].route == Route::Direct;
            if is_written {
                self.cost -= action.cost as usize;
            }
            !is_written
        });
    }
}

/// Adds the actions of one operation after another. Its other methods, in the sibling modules, do the lowering.
pub(super) struct Lowering<'a> {
    pub actions: Actions,
    pub scratch: &'a mut Scratch,
    pub rules: CopyRules,
    /// The debug group of the current operation.
    pub group: Option<GroupIndex>,
    /// Whether the GPU will probably have nothing else to do when the work is submitted.
    pub expects_idle_gpu: bool,
}

impl Lowering<'_> {
    #[inline]
    pub fn push(&mut self, kind: ActionKind) {
        let is_work = !matches!(kind, ActionKind::Phase(_) | ActionKind::Barrier(_));
        self.push_action(Action {
            group: self.group,
            kind,
            cost: is_work.into(),
            discards: false,
        });
    }

    #[inline]
    fn push_action(&mut self, action: Action) {
        self.actions.cost += action.cost as usize;
        self.actions.list.push(action);
    }

    /// Adds one of the segment's passes as it is.
    pub fn render(&mut self, index: usize, passes: &[RecordedPass]) {
        let RecordedPass { pass, commands, .. } = &passes[index];
        let mut attachments = pass.colors.iter().chain(&pass.depth_stencil);
        self.push_action(Action {
            group: self.group,
            kind: ActionKind::Render(index as u32),
            cost: PASS_COST + commands.len / COMMANDS_PER_COST,
            discards: attachments.any(|attachment| !attachment.store),
        });
    }

    /// Adds the copy of an upload that the CPU may yet write itself.
    pub fn direct_upload(&mut self, upload: u32, copy: Transfer) {
        let transfer = self.actions.transfers.len() as u32;
        self.actions.transfers.push(copy);
        self.push(ActionKind::DirectUpload { upload, transfer });
    }

    /// Adds a transfer that keeps the driver's rules.
    #[inline]
    pub fn transfer(&mut self, transfer: Transfer) {
        let start = self.actions.transfers.len() as u32;
        match self.actions.list.last_mut() {
            Some(Action {
                group,
                kind: ActionKind::Transfers(run),
                cost,
                ..
            }) if *group == self.group && run.len < MAX_RUN => {
                if join_copies(&mut self.actions.transfers[start as usize - 1], transfer) {
                    return;
                }
                run.len += 1;
                *cost += 1;
                self.actions.cost += 1;
            }
            _ => self.push(ActionKind::Transfers(Run { start, len: 1 })),
        }
        self.actions.transfers.push(transfer);
    }

    #[inline]
    pub fn dispatch(&mut self, commands: Run) {
        let start = self.actions.dispatches.len() as u32;
        self.actions.dispatches.push(commands);
        match self.actions.list.last_mut() {
            Some(Action {
                group,
                kind: ActionKind::Dispatches(run),
                cost,
                ..
            }) if *group == self.group && run.len < MAX_RUN => {
                run.len += 1;
                *cost += 1;
                self.actions.cost += 1;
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

/// Lengthens a copy between two buffers by the next, if that goes on where it ends on both sides. Says whether it did.
#[inline]
fn join_copies(last: &mut Transfer, next: Transfer) -> bool {
    if let Transfer::Copy { from, to, size } = last
        && let Transfer::Copy {
            from: next_from,
            to: next_to,
            size: next_size,
        } = next
        && from.buffer != to.buffer
        && from.skip(*size) == next_from
        && to.skip(*size) == next_to
    {
        *size += next_size;
        return true;
    }
    false
}
