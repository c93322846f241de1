//! For a driver whose multisampled draws reach half a pixel past the scissor's left and top edges.
//!
//! The pass is cut into parts, so that the draws under each such scissor have one to themselves. The column and the
//! row of pixels that they could spoil are copied aside before that part, and copied back after it.

use super::actions::{ALL_WORK, Lowering};

use super::textures::{ATTACHMENTS, attached_box, transition};
use crate::backend::{Access, Barrier, Command, Layout, Payload, Run, TextureBox, Transfer};
use crate::record::{AttachedTexture, DrawBounds, RecordedPass};
use crate::resource::Texture;
use crate::types::{Rect, TextureSpec, TextureUsage};
use rhi_shader::Result;
use std::mem::discriminant;

/// Some of the commands of a pass, after those that set the state in force.
#[derive(Default)]
struct Part {
    commands: Vec<Command>,
    /// The scissor of all its draws, if that leaks.
    leaking: Option<Rect>,
}

/// An attachment, and the texture that holds its pixels meanwhile, in the same places.
struct Backup {
    attachment: Texture,
    attached: TextureBox,
    copy: Texture,
    copied: TextureBox,
}

impl Lowering<'_> {
    /// Runs pass `index` by adding one pass for each of its parts.
    pub fn draw_and_undo_leaks(
        &mut self,
        index: u32,
        passes: &mut Vec<RecordedPass>,
        commands: &mut Vec<Command>,
        payload: &Payload,
    ) -> Result<()> {
        let recorded = &passes[index as usize];
        let mut backups = Vec::new();
        for (number, attachment) in recorded.leaked_into.iter().enumerate() {
            backups.push(self.backup_for(attachment, number)?);
        }
        let parts = cut_into_parts(&commands[recorded.commands.range()], payload);
        for (position, part) in parts.iter().enumerate() {
            let is_first = position == 0;
            let is_last = position + 1 == parts.len();
            let recorded = &passes[index as usize];
            let pass = recorded.pass.part(is_first, is_last);
            let start = commands.len();
            commands.extend_from_slice(&part.commands);
            passes.push(recorded.part(pass, Run::between(start, commands.len())));
            let position = passes.len() - 1;

            if !is_first {
                self.barrier(ALL_WORK, ALL_WORK);
            }
            let Some(scissor) = part.leaking else {
                self.render(position, passes);
                continue;
            };
            for backup in &backups {
                self.save_borders(backup, scissor);
            }
            self.render(position, passes);
            for backup in &backups {
                self.restore_borders(backup, scissor);
            }
        }
        Ok(())
    }

    fn backup_for(&mut self, attachment: &AttachedTexture, number: usize) -> Result<Backup> {
        let AttachedTexture { texture, view } = attachment;
        let copy = self.scratch.texture(TextureSpec {
            usage: TextureUsage::RENDER_TARGET,
            // The label keeps the attachments of one pass from sharing a texture.
            label: format!("scissor borders {number}"),
            ..*texture.spec()
        })?;
        let attached = attached_box(texture, view);
        Ok(Backup {
            attachment: texture.clone(),
            attached,
            copied: TextureBox {
                texture: copy.id(),
                ..attached
            },
            copy,
        })
    }

    fn save_borders(&mut self, backup: &Backup, scissor: Rect) {
        let Backup {
            attached, copied, ..
        } = *backup;
        self.push_barrier(Barrier {
            before: ATTACHMENTS | Access::COPIES,
            after: Access::COPIES,
            transitions: vec![
                transition(
                    &backup.attachment,
                    attached,
                    Layout::Attachment,
                    Layout::CopySource,
                ),
                transition(
                    &backup.copy,
                    copied,
                    Layout::Undefined,
                    Layout::CopyDestination,
                ),
            ],
        });
        self.copy_borders(attached, copied, scissor);
        self.attach_again(backup, Layout::CopySource);
    }

    fn restore_borders(&mut self, backup: &Backup, scissor: Rect) {
        let Backup {
            attached, copied, ..
        } = *backup;
        self.push_barrier(Barrier {
            before: ATTACHMENTS | Access::COPIES,
            after: Access::COPIES,
            transitions: vec![
                transition(
                    &backup.copy,
                    copied,
                    Layout::CopyDestination,
                    Layout::CopySource,
                ),
                transition(
                    &backup.attachment,
                    attached,
                    Layout::Attachment,
                    Layout::CopyDestination,
                ),
            ],
        });
        self.copy_borders(copied, attached, scissor);
        self.attach_again(backup, Layout::CopyDestination);
    }

    fn attach_again(&mut self, backup: &Backup, from: Layout) {
        self.push_barrier(Barrier {
            before: Access::COPIES,
            after: ATTACHMENTS,
            transitions: vec![transition(
                &backup.attachment,
                backup.attached,
                from,
                Layout::Attachment,
            )],
        });
    }

    /// Copies the column to the left of a scissor, and the row above it with the corner between the two.
    fn copy_borders(&mut self, from: TextureBox, to: TextureBox, scissor: Rect) {
        let Rect {
            x,
            y,
            width,
            height,
        } = scissor;
        if x > 0 {
            self.copy_rect(from, to, Rect::new(x - 1, y, 1, height));
        }
        if y > 0 {
            let corner = x.min(1);
            self.copy_rect(
                from,
                to,
                Rect::new(x - corner, y - 1, width + corner as u32, 1),
            );
        }
    }

    fn copy_rect(&mut self, mut from: TextureBox, mut to: TextureBox, rect: Rect) {
        for texels in [&mut from, &mut to] {
            texels.origin = [rect.x as u32, rect.y as u32, texels.origin[2]];
            texels.size = [rect.width, rect.height, texels.size[2]];
        }
        self.transfer(Transfer::CopyTexture { from, to });
    }
}

/// Cuts the commands of a pass into parts, of which the first and the last do not leak.
fn cut_into_parts(commands: &[Command], payload: &Payload) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut part = Part::default();
    let mut state = State::default();
    let mut bounds = DrawBounds::default();
    for &command in commands {
        let mut leaking = part.leaking;
        match command {
            Command::SetViewport(index) => bounds.viewport = payload.viewports[index as usize].rect,
            Command::SetScissor(rect) => bounds.scissor = rect,
            _ if command.draws() => {
                leaking = bounds.can_leak().then_some(bounds.scissor);
            }
            // A query has to lie in one part. Recording has refused it any draw that leaks.
            Command::BeginQuery { .. } => leaking = None,
            _ => {}
        }
        if leaking != part.leaking {
            state.close_groups(&mut part.commands);
            parts.push(part);
            part = Part {
                commands: state.commands.clone(),
                leaking,
            };
        }
        part.commands.push(command);
        state.apply(command);
    }
    let ends_with_leak = part.leaking.is_some();
    parts.push(part);
    if ends_with_leak {
        parts.push(Part::default());
    }
    parts
}

/// The state of a pass, as the commands that would bring a new pass to it.
#[derive(Default)]
struct State {
    commands: Vec<Command>,
}

impl State {
    fn apply(&mut self, command: Command) {
        match command {
            _ if command.draws() => {}
            Command::BeginQuery { .. } | Command::EndQuery(_) => {}
            Command::PushGroup(_) => self.commands.push(command),
            Command::PopGroup => {
                if let Some(innermost) = self.commands.iter().rposition(opens_group) {
                    self.commands.remove(innermost);
                }
            }
            _ => {
                self.commands.retain(|&earlier| !replaces(command, earlier));
                self.commands.push(command);
            }
        }
    }

    fn close_groups(&self, commands: &mut Vec<Command>) {
        let open_groups = self.commands.iter().filter(|command| opens_group(command));
        commands.extend(open_groups.map(|_| Command::PopGroup));
    }
}

fn opens_group(command: &Command) -> bool {
    matches!(command, Command::PushGroup(_))
}

/// Says whether one command leaves no need for the state that an earlier one has set.
fn replaces(later: Command, earlier: Command) -> bool {
    use Command::{PushConstants, SetBindings, SetPipeline, SetVertexBuffer};
    match (later, earlier) {
        (SetPipeline(_), SetBindings { .. } | PushConstants(_) | SetVertexBuffer { .. }) => true,
        (SetBindings { index, .. }, SetBindings { index: other, .. }) => index == other,
        (SetVertexBuffer { slot, .. }, SetVertexBuffer { slot: other, .. }) => slot == other,
        _ => discriminant(&later) == discriminant(&earlier),
    }
}
