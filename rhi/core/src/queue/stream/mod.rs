//! Large transfers, which pass through a few small blocks of staging.
//!
//! One thread cannot copy as fast as the bus. So each of a few has a *lane* of two staging blocks, and fills or
//! empties one while the GPU copies the other. Every chunk is a submission of its own. All the memory that the chunks
//! take is reserved before the first, so running out of it leaves the target as it was.
//!
//! Pages that the device has imported need no staging. They are lent to the GPU for one copy instead.

mod readback;
mod upload;

pub(crate) use upload::{BufferStream, TextureStream};

use super::Queue;
use crate::backend::Memory;
use crate::device::{Block, Device, MAX_COPY_HELPERS};
use crate::plan::STAGING_CHUNK;
use parking_lot::Mutex;
use rhi_shader::{ErrorKind, Result};
use smallvec::SmallVec;
use std::sync::Arc;

const CHUNK: usize = STAGING_CHUNK as usize;

/// A staging block, with the serial of its last copy.
struct Slot {
    block: Arc<Block>,
    serial: u64,
}

struct Lane {
    /// Two, or one for an upload that has a lane for each of its chunks.
    slots: SmallVec<[Slot; 2]>,
    /// Room for the rows of one chunk, if they have to be repacked on their way to a block.
    repacked: Vec<u8>,
}

impl Lane {
    /// Reserves the lanes for a transfer of `size` bytes, which take at most 64 MiB.
    fn reserve(device: &Arc<Device>, size: u64, memory: Memory) -> Result<Vec<Self>> {
        let chunk_count = size.div_ceil(STAGING_CHUNK) as usize;
        let threads = 1 + device.workers.max_helpers().min(MAX_COPY_HELPERS);
        let is_short_upload = memory == Memory::Staging && chunk_count <= threads;
        let slot_count = if is_short_upload { 1 } else { 2 };
        let mut lanes = Vec::new();
        for _ in 0..threads.min(chunk_count) {
            let mut slots = SmallVec::new();
            for _ in 0..slot_count {
                let block = Arc::new(Block::new(device, STAGING_CHUNK, memory)?);
                slots.push(Slot { block, serial: 0 });
            }
            lanes.push(Self {
                slots,
                repacked: Vec::new(),
            });
        }
        Ok(lanes)
    }

    fn current(&mut self) -> &mut Slot {
        &mut self.slots[0]
    }

    fn swap(&mut self) {
        self.slots.reverse();
    }
}

/// The chunks that no lane has taken yet. After a failure there are none.
struct Chunks<I>(Mutex<Option<I>>);

impl<I: Iterator + Send> Chunks<I> {
    fn next(&self) -> Option<I::Item> {
        self.0.lock().as_mut()?.next()
    }

    /// Lets every lane take chunks until there are no more, or one lane fails.
    fn share_among(
        device: &Device,
        chunks: I,
        lanes: Vec<Lane>,
        work: impl Fn(Lane, &Self) -> Result<()> + Sync,
    ) -> Result<()> {
        let chunks = Self(Mutex::new(Some(chunks)));
        let helpers = lanes.len() - 1;
        device.workers.for_each(helpers, lanes.into_iter(), |lane| {
            work(lane, &chunks).inspect_err(|_| *chunks.0.lock() = None)
        })
    }
}

impl Queue {
    /// Runs a copy that uses the caller's memory. Whatever fails, it returns only once the GPU is done or lost.
    fn lend(&self, submit: impl FnOnce() -> Result<u64>) -> Result<()> {
        let outcome = submit().and_then(|serial| self.wait(serial));
        // Part of a failed submission may be running, with no serial to wait for. A readback that has moved has
        // submitted nothing, and must not wait for the work that moved it.
        if let Err(error) = &outcome
            && error.kind() != MOVED
        {
            self.device.finish();
        }
        outcome
    }
}

/// The error with which the stream of a readback stops once its bytes have moved. No caller of rhi sees it.
const MOVED: ErrorKind = ErrorKind::Abandoned;
