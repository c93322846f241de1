//! Translates a render pass that runs kept draws, which are secondary command buffers.
//!
//! An instance of a pass holds either such buffers or commands of its own. So the pass gets a new instance wherever it
//! changes from one kind of draw to the other, and that loads what the last one stored.

use crate::commands::Encoder;
use ash::vk;
use rhi_core::backend::{Access, Barrier, Command, Pass, Payload};

pub(crate) fn is_kept(command: &Command) -> bool {
    matches!(command, Command::RunDraws(_))
}

fn is_group(command: &Command) -> bool {
    matches!(command, Command::PushGroup(_) | Command::PopGroup)
}

/// Counts the leading commands that share an instance, or that need none.
fn stretch_len(commands: &[Command]) -> usize {
    if !is_kept(&commands[0]) {
        return commands.iter().position(is_kept).unwrap_or(commands.len());
    }
    // State that is set between two lists has no effect, since each sets its own.
    let mut len = 1;
    for (position, command) in commands.iter().enumerate() {
        if is_kept(command) {
            len = position + 1;
        } else if command.draws() || is_group(command) {
            break;
        }
    }
    len
}

impl Encoder<'_> {
    /// # Safety
    /// As for [`render`](Self::render), and the commands begin no query.
    pub(crate) unsafe fn render_with_kept_draws(
        &mut self,
        pass: &Pass,
        mut commands: &[Command],
        payload: &Payload,
    ) {
        let attachments = Access::COLOR | Access::DEPTH;
        let mut is_first = true;
        while !commands.is_empty() {
            let (stretch, rest) = commands.split_at(stretch_len(commands));
            commands = rest;
            if !stretch.iter().any(Command::draws) {
                // SAFETY: all but draws and queries is valid outside a pass too.
                unsafe { self.encode_commands(stretch, payload, None) };
                continue;
            }
            let instance = pass.part(is_first, !rest.iter().any(Command::draws));
            // SAFETY: each instance has the pass's attachments, and ends before the next barrier.
            unsafe {
                if !is_first {
                    self.barrier(&Barrier::new(attachments, attachments));
                }
                if is_kept(&stretch[0]) {
                    self.begin_rendering(
                        &instance,
                        vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS,
                    );
                    self.execute_kept_draws(stretch);
                } else {
                    self.begin_rendering(&instance, vk::RenderingFlags::empty());
                    self.encode_commands(stretch, payload, None);
                }
                self.device.cmd_end_rendering(self.command_buffer);
            }
            is_first = false;
        }
    }

    /// # Safety
    /// An instance for secondary command buffers must be open, with the layout that the lists were recorded for.
    unsafe fn execute_kept_draws(&mut self, commands: &[Command]) {
        for command in commands {
            if let Command::RunDraws(list) = *command {
                let lists = [self.objects[list].raw];
                // SAFETY: the list is alive, and suits the open instance.
                unsafe {
                    self.device
                        .cmd_execute_commands(self.command_buffer, &lists)
                };
            }
        }
        self.bound_pipeline = None;
    }
}
