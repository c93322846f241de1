//! The sizes from which a detour pays on a driver. Results are the same with any of them.

use super::AdapterKind;

/// When the core takes each of its detours. With `None` it never does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    /// One dispatch does the small uploads to a native buffer, if a phase has this many.
    pub scattered_uploads: Option<usize>,
    /// One dispatch does the small uploads to a layer of a texture, likewise.
    pub scattered_rectangles: Option<usize>,
    /// This many small uploads in a row to one buffer are tracked as one write, from the first of their bytes to the
    /// last.
    pub merged_uploads: Option<usize>,
    /// Several threads translate a frame, each in batches that cost as much as this many dispatches.
    pub parallel_batch: Option<usize>,
    /// A render pass is divided after every so many commands, so that several threads can translate it.
    pub pass_part: Option<usize>,
}

impl Tuning {
    /// What suits a driver that can translate on several threads.
    pub fn for_adapter(kind: AdapterKind) -> Self {
        // A software renderer copies quicker than it dispatches, and needs the cores itself.
        if kind == AdapterKind::Software {
            return Self::default();
        }
        Self {
            // NVIDIA takes 3 µs for each copy, and about 30 for a dispatch with its set and its barriers.
            scattered_uploads: Some(32),
            scattered_rectangles: Some(32),
            merged_uploads: Some(256),
            parallel_batch: Some(256),
            // Any other GPU may draw in tiles, and would store and load them all for each part.
            pass_part: (kind == AdapterKind::Discrete).then_some(2048),
        }
    }
}
