//! Streams a readback out of the buffer in which it still lies.

use super::{CHUNK, Chunks, Lane, MOVED};
use crate::backend::{Memory, Span};
use crate::plan::ReadbackPolicy;
use crate::queue::{Queue, State, SubmitOptions};
use crate::record::{ReadbackResult, copied_range};
use crate::resource::{Buffer, ImportedBytes};
use crate::sync::Interval;
use parking_lot::MutexGuard;
use rhi_shader::{Error, Result};
use std::sync::Arc;
use std::time::Duration;

/// How often a readback that waits for the queue's lock looks whether it still needs that.
const LOCK_PATIENCE: Duration = Duration::from_millis(1);

/// A chunk of a readback whose copy has been submitted.
struct Arriving<'a> {
    bytes: &'a mut [u8],
    /// Where they start in their block.
    offset: u64,
}

impl Queue {
    /// Fills `bytes` from a buffer. It fails if the readback moves out of that buffer before every chunk is submitted.
    pub(in crate::queue) fn stream_readback(
        self: &Arc<Self>,
        result: &ReadbackResult,
        buffer: &Buffer,
        offset: u64,
        bytes: &mut [u8],
    ) -> Result<()> {
        let whole = Interval::new(offset, offset + bytes.len() as u64);
        if copied_range(&self.device, whole) == whole
            && let Some(ImportedBytes { import, span }) = self.imports.find(bytes)
        {
            return self.lend(|| self.submit_readback_chunk(result, buffer, whole, span, import));
        }
        let lanes = Lane::reserve(&self.device, whole.len(), Memory::Readback)?;
        // A chunk may be widened to whole words, and still has to fit in its block.
        let needs_margin = copied_range(&self.device, whole).start != whole.start;
        let chunk_size = if needs_margin {
            CHUNK - size_of::<u64>()
        } else {
            CHUNK
        };
        let chunks = bytes.chunks_mut(chunk_size).enumerate();
        Chunks::share_among(&self.device, chunks, lanes, |mut lane, chunks| {
            let mut arriving: Option<Arriving<'_>> = None;
            loop {
                lane.swap();
                let mut requested = None;
                if let Some((index, bytes)) = chunks.next() {
                    let wanted = Interval::new(0, bytes.len() as u64)
                        .shifted(offset + (index * chunk_size) as u64);
                    let copied = copied_range(&self.device, wanted);
                    let block = lane.current().block.clone();
                    lane.current().serial =
                        self.submit_readback_chunk(result, buffer, copied, block.span(0), block)?;
                    requested = Some(Arriving {
                        bytes,
                        offset: wanted.start - copied.start,
                    });
                }
                if let Some(Arriving { bytes, offset }) = arriving {
                    let previous = &lane.slots[1];
                    self.wait(previous.serial)?;
                    // SAFETY: the block is this lane's, and its last copy is complete.
                    unsafe { previous.block.read(offset, bytes) }?;
                }
                if requested.is_none() {
                    return Ok(());
                }
                arriving = requested;
            }
        })
    }

    /// Submits the copy of one chunk to `to`, which lies in `destination`.
    fn submit_readback_chunk(
        self: &Arc<Self>,
        result: &ReadbackResult,
        buffer: &Buffer,
        range: Interval,
        to: Span,
        destination: Arc<dyn Send + Sync>,
    ) -> Result<u64> {
        let mut draft = self.draft(None);
        draft
            .recording
            .copy_to_staging(buffer.slice(range.units()), to)?;
        let mut work = draft.plan(ReadbackPolicy::AlwaysCopy)?;
        work.memory.scratch.hold(destination);
        let mut state = self.lock_while_in_buffer(result)?;
        self.submit_locked(&mut state, work, SubmitOptions::default())
    }

    /// Takes the queue's lock, unless the readback moves first.
    ///
    /// Later work moves it under that lock, so while it is in its buffer none has been submitted. That work then keeps
    /// the lock for the whole of its submission, which a ready ticket must not wait for.
    fn lock_while_in_buffer(&self, result: &ReadbackResult) -> Result<MutexGuard<'_, State>> {
        self.poll()?;
        self.device.check_thread()?;
        loop {
            let state = self.state.try_lock_for(LOCK_PATIENCE);
            if result.buffer().is_none() {
                return Err(Error::new(MOVED, "the readback has moved"));
            }
            if let Some(state) = state {
                state.check_admits(None)?;
                // Recording for the host moves every such readback, unless there was no memory for that.
                state.check_no_hosted_work()?;
                return Ok(state);
            }
        }
    }
}
