//! Counts of live objects.

use super::slot::{HandleKind, Slots};
use crate::Rhi;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// What a device holds and has done.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "QRhiStats")]
pub struct Statistics {
    /// Live buffers, staging included. Like every handle, one lives on while unfinished work uses it.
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

#[derive(Default)]
pub(crate) struct Counters {
    pub(super) slots: [Mutex<Slots>; 5],
    pub texture_bytes: AtomicU64,
    pub barriers: AtomicU64,
    pub pipeline_nanoseconds: AtomicU64,
}

impl Rhi {
    /// Counts the device's objects and memory.
    pub fn statistics(&self) -> Statistics {
        let (device, counters) = (self.device(), &self.device().counters);
        let live = |kind: HandleKind| counters.slots[kind as usize].lock().live();
        let usage = device.allocator.usage();
        Statistics {
            buffers: live(HandleKind::Buffer),
            textures: live(HandleKind::Texture),
            samplers: live(HandleKind::Sampler),
            binding_sets: live(HandleKind::Bindings),
            pipelines: live(HandleKind::Pipeline),
            native_objects: device
                .driver
                .read()
                .as_ref()
                .map_or(0, |driver| driver.object_count()),
            buffer_bytes: usage.reserved,
            unused_buffer_bytes: usage.reserved - usage.used,
            peak_buffer_bytes: usage.peak,
            texture_bytes: counters.texture_bytes.load(Relaxed),
            barriers: counters.barriers.load(Relaxed),
            pipeline_creation_time: Duration::from_nanos(
                counters.pipeline_nanoseconds.load(Relaxed),
            ),
        }
    }
}
