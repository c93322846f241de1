//! What a device reports about itself and its work.

use std::time::Duration;

/// What a device holds and has done.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "QRhiStats")]
pub struct Statistics {
    /// Live buffers. Like every handle, one lives on while unfinished work uses it.
    pub buffers: usize,
    /// Live textures.
    pub textures: usize,
    /// Live samplers.
    pub samplers: usize,
    /// Live binding sets.
    pub binding_sets: usize,
    /// Live pipelines.
    pub pipelines: usize,
    /// Live objects of the backend, of all kinds.
    pub native_objects: usize,
    /// Bytes reserved for buffers, staging and unused space included.
    pub buffer_bytes: u64,
    /// The part of `buffer_bytes` that no buffer uses.
    pub unused_buffer_bytes: u64,
    /// The most that `buffer_bytes` has been.
    pub peak_buffer_bytes: u64,
    /// Bytes of the texels of all textures, without the driver's padding.
    pub texture_bytes: u64,
    /// Barriers sent to the backend so far.
    pub barriers: u64,
    /// Time spent compiling pipelines so far.
    pub pipeline_creation_time: Duration,
}

/// How long the GPU took over one pass.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PassTime {
    /// The label of the compute pass or the render target, which may be empty.
    pub label: String,
    /// The time from its start to its end.
    pub duration: Duration,
}
