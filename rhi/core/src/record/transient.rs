//! The data that a recording carries: its staging, and the sets through which shaders read uniforms from that.

use crate::backend::{Bound, SetId, Span};
use crate::device::{Device, MAX_GATHERED, Owned, Staging};
use crate::resource::SetLayout;
use rhi_shader::Result;
use std::sync::Arc;

/// A set whose dynamic uniform buffers all start at one chunk of staging.
struct UniformSet {
    native: Owned<SetId>,
    layout: Arc<SetLayout>,
    chunk_start: Span,
}

/// The fields drop in this order, so each set goes before the chunk that it binds.
pub(crate) struct Transient {
    uniform_sets: Vec<UniformSet>,
    pub staging: Staging,
}

impl Transient {
    pub(super) fn new(device: &Arc<Device>) -> Self {
        Self {
            uniform_sets: Vec::new(),
            staging: Staging::new(device, MAX_GATHERED),
        }
    }

    /// Gives a set of a pipeline's uniform layout over the latest chunk, which holds at least one copy of its blocks.
    #[inline]
    pub(super) fn uniform_set(
        &mut self,
        chunk_start: Span,
        layout: &Arc<SetLayout>,
    ) -> Result<SetId> {
        let mut of_chunk = self
            .uniform_sets
            .iter()
            .rev()
            .take_while(|set| set.chunk_start == chunk_start);
        if let Some(known) = of_chunk.find(|set| Arc::ptr_eq(&set.layout, layout)) {
            return Ok(known.native.id);
        }
        self.add_uniform_set(chunk_start, layout)
    }

    #[cold]
    fn add_uniform_set(&mut self, chunk_start: Span, layout: &Arc<SetLayout>) -> Result<SetId> {
        let mut resources = Vec::new();
        for entry in &layout.entries {
            resources.push(Bound::Buffer {
                start: chunk_start,
                size: entry.padded_size.next_multiple_of(16),
            });
        }
        // SAFETY: every entry is a uniform block that fits in the chunk, and the chunk outlives the set.
        let id = unsafe { layout.create_set(&resources) }?;
        let native = Owned::new(&layout.native.device, id);
        self.uniform_sets.push(UniformSet {
            native,
            layout: layout.clone(),
            chunk_start,
        });
        Ok(id)
    }
}
