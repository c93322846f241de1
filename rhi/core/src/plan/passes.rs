//! What some drivers need before a render pass: copies of what it reads, and changes to its commands.

use super::Scratch;
use super::actions::Lowering;
use super::sharing::NativeSets;
use super::textures::{attached_box, transition};
use crate::backend::{
    Access, Barrier, Command, Layout, Payload, Span, TextureBox, Transfer, ViewId, ViewSpec,
};
use crate::record::{AttachedTexture, RecordedPass};
use crate::types::FormatUses;
use crate::types::TextureSpec;
use rhi_shader::Result;
use rustc_hash::FxHashMap;

/// Gives every indirect draw a counter, for a driver that would otherwise go on using the last one.
pub(super) fn count_every_draw(payload: &mut Payload, scratch: &mut Scratch) -> Result<()> {
    for draws in &mut payload.indirect {
        if draws.counter.is_none() {
            draws.counter = Some(scratch.words(&[draws.count])?);
        }
    }
    Ok(())
}

impl Lowering<'_> {
    pub fn prepare_pass(
        &mut self,
        recorded: &mut RecordedPass,
        commands: &mut [Command],
        payload: &mut Payload,
        native_sets: &mut NativeSets<'_>,
    ) -> Result<()> {
        if recorded.shares_buffers && self.scratch.capabilities().tracks_whole_buffers {
            self.read_from_copies(commands, payload, native_sets)?;
        }
        if recorded.has_indirect_draws && !self.scratch.capabilities().offsets_indirect_indices {
            self.move_indices_to_start(commands, payload)?;
        }
        if let Some(depth) = &recorded.sampled_depth
            && let Some(attachment) = &mut recorded.pass.depth_stencil
            && !self.scratch.capabilities().samples_read_only_depth
        {
            let can_copy = depth.texture.check_format_allows(FormatUses::COPY);
            can_copy.map_err(|error| {
                error.about("this device samples a read-only depth attachment only by a copy")
            })?;
            attachment.view = self.copy_depth(depth)?;
        }
        Ok(())
    }

    /// Has indirect draws take their indices from the start of a native buffer, by copying those that lie elsewhere.
    fn move_indices_to_start(&mut self, commands: &mut [Command], payload: &Payload) -> Result<()> {
        let mut copies: FxHashMap<(Span, u32), Span> = FxHashMap::default();
        let mut binding = None;
        for position in 0..commands.len() {
            match commands[position] {
                Command::SetIndexBuffer { .. } => binding = Some(position),
                Command::DrawIndirect(index) if payload.indirect[index as usize].is_indexed() => {
                    if let Some(binding) = binding.take()
                        && let Command::SetIndexBuffer { size, start, .. } = &mut commands[binding]
                        && start.offset != 0
                    {
                        *start = self.copy_indices(*start, *size, &mut copies)?;
                    }
                }
                _ => {}
            }
        }
        if !copies.is_empty() {
            self.barrier(Access::COPIES, Access::INDEX);
        }
        Ok(())
    }

    fn copy_indices(
        &mut self,
        from: Span,
        size: u32,
        copies: &mut FxHashMap<(Span, u32), Span>,
    ) -> Result<Span> {
        if let Some(&known) = copies.get(&(from, size)) {
            return Ok(known);
        }
        if copies.is_empty() {
            // This follows the barrier that the pass has for its indices, and an earlier run of a command list.
            self.barrier(Access::INDEX, Access::COPIES);
        }
        let to = self.scratch.own_buffer(size.into())?;
        self.copy(from, to, size.into())?;
        copies.insert((from, size), to);
        Ok(to)
    }

    /// Copies a read-only depth attachment, so that the pass can test against the copy while it samples the original.
    fn copy_depth(&mut self, depth: &AttachedTexture) -> Result<ViewId> {
        let AttachedTexture { texture, view } = depth;
        let from = attached_box(texture, view);
        let [width, height, layers] = from.size;
        let copy = self.scratch.texture(TextureSpec {
            kind: view.kind,
            size: [width, height, 1],
            layers,
            levels: 1,
            label: String::new(),
            ..*texture.spec()
        })?;
        let to = TextureBox {
            texture: copy.id(),
            level: 0,
            origin: [0; 3],
            ..from
        };

        let reads = Access::SAMPLED | Access::DEPTH_READ;
        self.push_barrier(Barrier {
            before: reads,
            after: Access::COPIES,
            transitions: vec![
                transition(texture, from, Layout::Sampled, Layout::CopySource),
                transition(&copy, to, Layout::Undefined, Layout::CopyDestination),
            ],
        });
        self.transfer(Transfer::CopyTexture { from, to });
        self.push_barrier(Barrier {
            before: Access::COPIES,
            after: reads,
            transitions: vec![
                transition(texture, from, Layout::CopySource, Layout::Sampled),
                transition(&copy, to, Layout::CopyDestination, Layout::Sampled),
            ],
        });
        copy.native_view(&ViewSpec {
            levels: 0..1,
            layers: 0..layers,
            ..view.clone()
        })
    }
}
