//! Divides a long render pass into *parts*, so that several threads can translate it.
//!
//! Each part begins by setting all state again, so it can run as a pass of its own. `plan` decides whether it does.

use super::Recording;
use super::bound::Changes;
use crate::backend::{Command, Run};
use smallvec::SmallVec;

/// The last command that set each kind of state that is not part of a pipeline.
#[derive(Default)]
pub(super) struct DynamicState {
    pub viewport: Option<Command>,
    pub scissor: Option<Command>,
    pub blend_constant: Option<Command>,
    pub stencil_reference: Option<Command>,
}

#[derive(Default)]
pub(super) struct Parts {
    /// The first draw after the segment has this many commands begins another part.
    pub next_start: usize,
    /// Where the pass's own entries in [`Segment::part_starts`](super::Segment::part_starts) begin.
    pub first_entry: usize,
    pub state: DynamicState,
    /// The labels of the open debug groups that the commands show.
    pub open_labels: SmallVec<[Run; 2]>,
}

impl Recording {
    /// Notes that a part of the open pass begins at the next command.
    pub(super) fn limit_part(&mut self) {
        let length = self.device.capabilities.tuning.pass_part;
        let start = self.segment.commands.len();
        self.pass.render.parts.next_start = length.map_or(usize::MAX, |length| start + length);
    }

    #[cold]
    pub(super) fn begin_part(&mut self) {
        let commands = &mut self.segment.commands;
        let parts = &mut self.pass.render.parts;
        for _ in &parts.open_labels {
            commands.push(Command::PopGroup);
        }
        self.segment.part_starts.push(commands.len());
        for &label in &parts.open_labels {
            commands.push(Command::PushGroup(label));
        }
        commands.extend(parts.state.viewport);
        commands.extend(parts.state.scissor);
        commands.extend(parts.state.blend_constant);
        commands.extend(parts.state.stencil_reference);
        self.pass.bound.changes = Changes::ALL;
        self.pass.render.input.invalidate();
        self.limit_part();
    }
}
