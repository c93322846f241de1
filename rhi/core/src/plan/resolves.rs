//! For a driver that resolves rightly only to a plain texture. The pass resolves to a scratch texture, which is then
//! copied into place.

use super::actions::Lowering;
use super::textures::{ATTACHMENTS, attached_box, transition};
use crate::backend::{Access, Barrier, Layout, TextureBox, Transfer, ViewSpec};
use crate::record::{MovedResolve, RecordedPass};
use crate::resource::Texture;
use crate::types::{TextureSpec, TextureUsage};
use rhi_shader::Result;

/// The copy that completes a resolve.
pub(super) struct ResolveCopy {
    scratch: Texture,
    destination: Texture,
    from: TextureBox,
    to: TextureBox,
}

impl Lowering<'_> {
    /// Points the resolves that would be misplaced at scratch textures, and gives the copies that have to follow.
    pub fn resolve_to_scratch(&mut self, recorded: &mut RecordedPass) -> Result<Vec<ResolveCopy>> {
        let mut copies = Vec::new();
        for (number, moved) in recorded.moved_resolves.iter().enumerate() {
            let copy = self.scratch_for_resolve(moved, number)?;
            let scratch_view = copy.scratch.native_view(&ViewSpec {
                levels: 0..1,
                layers: 0..moved.view.layers.len() as u32,
                ..moved.view.clone()
            })?;
            let pass = &mut recorded.pass;
            for attachment in pass.colors.iter_mut().chain(&mut pass.depth_stencil) {
                if attachment.resolve == Some(moved.id) {
                    attachment.resolve = Some(scratch_view);
                }
            }
            self.push_barrier(Barrier {
                before: Access::COPIES,
                after: ATTACHMENTS,
                transitions: vec![transition(
                    &copy.scratch,
                    copy.from,
                    Layout::Undefined,
                    Layout::Attachment,
                )],
            });
            copies.push(copy);
        }
        Ok(copies)
    }

    fn scratch_for_resolve(&mut self, moved: &MovedResolve, number: usize) -> Result<ResolveCopy> {
        let MovedResolve { texture, view, .. } = moved;
        let to = attached_box(texture, view);
        let [width, height, layers] = to.size;
        let ignores_view = self.scratch.device.pass_faults.ignores_format_of_resolves;
        let scratch = self.scratch.texture(TextureSpec {
            format: if ignores_view {
                view.format
            } else {
                texture.format()
            },
            kind: view.kind,
            size: [width, height, 1],
            layers,
            levels: 1,
            usage: texture.usage() & (TextureUsage::RENDER_TARGET | TextureUsage::SRGB_VIEWS),
            // The label keeps the resolves of one pass from sharing a texture.
            label: format!("resolve {number}"),
            ..*texture.spec()
        })?;
        let from = TextureBox {
            texture: scratch.id(),
            level: 0,
            origin: [0; 3],
            ..to
        };
        Ok(ResolveCopy {
            scratch,
            destination: texture.clone(),
            from,
            to,
        })
    }

    /// Copies what a pass has resolved to its destination, which is left as the pass itself would leave it.
    pub fn copy_resolved(&mut self, copy: &ResolveCopy) {
        let ResolveCopy { from, to, .. } = *copy;
        self.push_barrier(Barrier {
            before: ATTACHMENTS,
            after: Access::COPIES,
            transitions: vec![
                transition(&copy.scratch, from, Layout::Attachment, Layout::CopySource),
                transition(
                    &copy.destination,
                    to,
                    Layout::Attachment,
                    Layout::CopyDestination,
                ),
            ],
        });
        self.transfer(Transfer::CopyTexture { from, to });
        self.push_barrier(Barrier {
            before: Access::COPIES,
            after: ATTACHMENTS,
            transitions: vec![transition(
                &copy.destination,
                to,
                Layout::CopyDestination,
                Layout::Attachment,
            )],
        });
    }
}
