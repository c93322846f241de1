//! What a driver can do.

use crate::{AdapterInfo, Features, FormatUses, Limits};

/// What a driver offers, to users and to the core.
#[derive(Clone, Debug)]
pub struct Capabilities {
    /// The device.
    pub adapter: AdapterInfo,
    /// Its features.
    pub features: Features,
    /// Its limits.
    pub limits: Limits,
    /// Whether host-visible buffers stay mapped, and work like any others. Otherwise they serve only for staging.
    pub maps: bool,
    /// Whether several of the user's buffers may share a native one.
    pub suballocates: bool,
    /// Whether it can do [`Transfer::Fill`](super::Transfer::Fill).
    pub fills: bool,
    /// Whether indirect draws heed the offset of the index buffer. If not, the core keeps that offset at 0.
    pub offsets_indirect_indices: bool,
    /// Whether a counted draw leaves later indirect draws alone. If not, the core gives each of those a counter too.
    pub forgets_draw_counter: bool,
    /// Whether new and discarded textures read as zeros with no help.
    pub zeroes_textures: bool,
    /// Whether [`LayoutEntry::filtering`] affects its pipelines.
    pub typed_filtering: bool,
    /// Whether the GPU starts on a submission while the rest of it is translated. If not, large ones come in pieces.
    pub starts_early: bool,
    /// Whether only the thread that opened it may call it.
    pub single_threaded: bool,
    /// The multiple of bytes between staged rows that it copies fastest.
    pub row_alignment: u32,
}

/// What a device can do with one format.
#[derive(Clone, Copy, Debug, Default)]
pub struct Supported {
    /// Empty if it lacks the format.
    pub uses: FormatUses,
    /// The numbers of samples that a render target can have, or'ed together.
    pub sample_counts: u32,
}
