//! What a device reports about itself and its work.

use std::time::Duration;

/// Counters of a device's live objects, its memory and its work so far.
///
/// ```
/// use rhi::{TextureDesc, TextureFormat};
///
/// # let rhi = rhi::open()?;
/// let before = rhi.statistics();
/// let texture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 16, 16))?;
/// let after = rhi.statistics();
/// assert_eq!(after.textures, before.textures + 1);
/// assert_eq!(after.texture_bytes, before.texture_bytes + 16 * 16 * 4);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "QRhiStats")]
pub struct Statistics {
    /// The number of live buffers. Like every handle, a buffer lives on while unfinished work uses
    /// it.
    pub buffers: usize,
    /// The number of live textures.
    pub textures: usize,
    /// The number of live samplers.
    pub samplers: usize,
    /// The number of live binding sets.
    pub binding_sets: usize,
    /// The number of live pipelines.
    pub pipelines: usize,
    /// The number of live backend objects, of all kinds.
    pub native_objects: usize,
    /// The bytes reserved for buffers, including staging and unused space.
    pub buffer_bytes: u64,
    /// The part of `buffer_bytes` that no buffer uses.
    pub unused_buffer_bytes: u64,
    /// The highest value that `buffer_bytes` has had.
    pub peak_buffer_bytes: u64,
    /// The bytes of the texels of all textures, without the driver's padding.
    pub texture_bytes: u64,
    /// The number of barriers sent to the backend so far.
    pub barriers: u64,
    /// The time spent compiling pipelines so far.
    pub pipeline_creation_time: Duration,
}

/// The GPU time of one pass, from [`Frame::time_passes`](crate::Frame::time_passes).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PassTime {
    /// The label of the compute pass or the render target, which may be empty.
    pub label: String,
    /// The time from the start of the pass to its end.
    pub duration: Duration,
}
