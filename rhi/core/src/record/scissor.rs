//! Watches a multisampled pass on a driver whose scissor leaks samples to the left and above.
//!
//! Planning puts the leaked pixels back. What that cannot undo is refused here.

use super::segment::AttachedTexture;
use crate::pipeline::Pipeline;
use crate::types::Rect;
use rhi_shader::{Result, bail};

/// The rectangles that confine a draw.
#[derive(Clone, Copy, Default)]
pub(crate) struct DrawBounds {
    pub viewport: Rect,
    pub scissor: Rect,
}

impl DrawBounds {
    /// Says whether a draw can cross the scissor's left or top edge.
    pub fn can_leak(self) -> bool {
        let Self { viewport, scissor } = self;
        !scissor.is_empty() && (scissor.x > viewport.x.max(0) || scissor.y > viewport.y.max(0))
    }
}

pub(super) struct LeakyScissor {
    pub bounds: DrawBounds,
    /// Whether the draws have bounds of their own, which may be any.
    pub is_unknown: bool,
    has_leaked: bool,
    /// The attachments that the pass writes.
    attachments: Vec<AttachedTexture>,
}

impl LeakyScissor {
    pub fn new(attachments: Vec<AttachedTexture>) -> Self {
        Self {
            bounds: DrawBounds::default(),
            is_unknown: false,
            has_leaked: false,
            attachments,
        }
    }

    /// Notes a draw, and fails if it could leak in a way that cannot be undone.
    pub fn check_draw(&mut self, pipeline: &Pipeline, is_in_query: bool) -> Result<()> {
        let chooses_viewport = pipeline.graphics().viewports > 1;
        if !self.bounds.can_leak() && !self.is_unknown && !chooses_viewport {
            return Ok(());
        }
        let rules = pipeline.slot.device.capabilities.copy_rules;
        let mut entries = pipeline.sets.iter().flat_map(|set| &set.layout.entries);
        let obstacle = if !rules.parts_of_multisampled {
            "on this backend"
        } else if chooses_viewport {
            "with several viewports"
        } else if is_in_query {
            "in an occlusion query"
        } else if entries.any(|entry| entry.written) {
            "for a pipeline that writes to storage"
        } else {
            self.has_leaked = true;
            return Ok(());
        };
        bail!(
            Unsupported,
            "with several samples this version of llvmpipe draws past a scissor's left and top edges, which cannot \
             be undone {obstacle}; start the viewport where the scissor starts, or draw with one sample"
        )
    }

    /// The attachments that a draw may have leaked into.
    pub fn leaked_into(self) -> Vec<AttachedTexture> {
        if self.has_leaked {
            self.attachments
        } else {
            Vec::new()
        }
    }
}
