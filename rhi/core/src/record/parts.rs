//! Divides a long render pass into *parts*, so that several threads can translate it.
//!
//! Each part begins by setting all state again, so it can run as a pass of its own. `plan` decides whether it does.

use super::Recording;
use super::bound::Changes;
use crate::backend::{Command, Run};
use rhi_shader::Result;
use smallvec::SmallVec;

/// The last command that set each kind of state that is not part of a pipeline.
#[derive(Default)]
pub(super) struct DynamicState {
    pub viewport: Option<Command>,
    pub scissor: Option<Command>,
    pub blend_constant: Option<Command>,
    pub stencil_reference: Option<Command>,
}

impl DynamicState {
    fn commands(&self) -> impl Iterator<Item = Command> {
        [
            self.viewport,
            self.scissor,
            self.blend_constant,
            self.stencil_reference,
        ]
        .into_iter()
        .flatten()
    }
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
        let state = &mut self.pass.render;
        state.parts.next_start = match length {
            // Any draw may interrupt such a pass.
            _ if state.inputs.is_some() => 0,
            Some(length) => self.segment.commands.len() + length,
            None => usize::MAX,
        };
    }

    #[cold]
    pub(super) fn begin_part(&mut self) -> Result<()> {
        if self.pass.render.inputs.is_some() {
            return self.arrange_inputs_for_draw();
        }
        let commands = &mut self.segment.commands;
        for _ in &self.pass.render.parts.open_labels {
            commands.push(Command::PopGroup);
        }
        self.segment.part_starts.push(commands.len());
        self.reopen_groups();
        self.restate();
        self.limit_part();
        Ok(())
    }

    pub(super) fn reopen_groups(&mut self) {
        for &label in &self.pass.render.parts.open_labels {
            self.segment.commands.push(Command::PushGroup(label));
        }
    }

    /// Sets all state again, now or at the next draw, since the driver will have lost it.
    pub(super) fn restate(&mut self) {
        self.segment
            .commands
            .extend(self.pass.render.parts.state.commands());
        self.pass.bound.changes = Changes::ALL;
        self.pass.render.input.invalidate();
    }
}
