//! Brings the bytes of a readback to the CPU, from wherever they are.

use super::Queue;
use crate::device::{MAX_COPY_HELPERS, shut_down};
use crate::record::{Place, ReadbackResult, Rows, Staged, StagedPart};
use rhi_shader::Result;
use std::sync::Arc;

/// Padded rows pass through this many bytes of the CPU's memory at a time.
const MAX_BAND: usize = 1 << 20;

impl Queue {
    /// Fills `bytes`, which has the readback's size. Its frame has to be complete.
    pub fn read(self: &Arc<Self>, result: &ReadbackResult, bytes: &mut [u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        loop {
            // The queue has to move the bytes before it overwrites them, and this lock holds that off.
            let place = result.place.lock();
            match &*place {
                Place::Nowhere => return Err(shut_down()),
                // Only the ticket that holds the destination reads it, and `bytes` is that.
                Place::Delivered => return Ok(()),
                Place::Copied(copied) => {
                    bytes.copy_from_slice(copied);
                    return Ok(());
                }
                Place::Staged(staged) if staged.serial <= self.device.progress.completed() => {
                    // SAFETY: the copy to it is complete, and nothing writes it again.
                    return unsafe { self.read_staged(staged, bytes) };
                }
                &Place::Staged(Staged { serial, .. }) => {
                    drop(place);
                    self.device.wait_for(serial, None)?;
                }
                Place::InBuffer { buffer, offset } if buffer.block().is_for_cpu_reads() => {
                    // SAFETY: its frame is complete, and the lock keeps later work from writing the range.
                    return unsafe { buffer.block().read(*offset, bytes) };
                }
                &Place::InBuffer { ref buffer, offset } => {
                    let buffer = buffer.clone();
                    drop(place);
                    let streamed = self.stream_readback(result, &buffer, offset, bytes);
                    // A stream stops if the bytes move, and they are then read from their new place.
                    if streamed.is_ok() || result.buffer().is_some() {
                        return streamed;
                    }
                }
            }
        }
    }

    /// Moves a readback whose frame is complete to the program's own memory.
    pub(super) fn copy_to_cpu(self: &Arc<Self>, result: &ReadbackResult) -> Result<()> {
        if matches!(
            *result.place.lock(),
            Place::Nowhere | Place::Copied(_) | Place::Delivered
        ) {
            return Ok(());
        }
        let mut bytes = self.device.zeroed_vec(result.size as usize)?;
        self.read(result, &mut bytes)?;
        *result.place.lock() = Place::Copied(bytes);
        Ok(())
    }

    /// # Safety
    /// Nothing is writing the staged bytes.
    unsafe fn read_staged(&self, staged: &Staged, mut bytes: &mut [u8]) -> Result<()> {
        let jobs = staged.parts.iter().map(|part| {
            let own_bytes = bytes.split_off_mut(..part.size as usize);
            (part, own_bytes.expect("the parts add up to the readback"))
        });
        // SAFETY: the caller makes the same promise.
        let read = |(part, bytes)| unsafe { self.read_part(part, staged.rows, bytes) };
        let helpers = MAX_COPY_HELPERS.min(staged.parts.len() - 1);
        self.device.workers.for_each(helpers, jobs, read)
    }

    /// # Safety
    /// Nothing is writing the staged bytes.
    unsafe fn read_part(
        &self,
        part: &StagedPart,
        rows: Option<Rows>,
        bytes: &mut [u8],
    ) -> Result<()> {
        match rows {
            Some(rows) if rows.stride != rows.bytes => {
                // SAFETY: the caller makes the same promise.
                unsafe { self.read_padded_rows(part, rows, bytes) }?
            }
            // SAFETY: the caller makes the same promise.
            _ => unsafe { part.block.read(part.offset, bytes) }?,
        }
        if rows.is_some_and(|rows| rows.is_24_bit) {
            for word in bytes.chunks_exact_mut(4) {
                word[3] = 0;
            }
        }
        Ok(())
    }

    /// # Safety
    /// Nothing is writing the staged bytes.
    unsafe fn read_padded_rows(
        &self,
        part: &StagedPart,
        rows: Rows,
        bytes: &mut [u8],
    ) -> Result<()> {
        let row_bytes = rows.bytes as usize;
        let stride = rows.stride as usize;
        let band_rows = (MAX_BAND / stride).clamp(1, bytes.len() / row_bytes);
        let mut band: Vec<u8> = self.device.zeroed_vec(band_rows * stride)?;
        let mut offset = part.offset;
        for packed in bytes.chunks_mut(band_rows * row_bytes) {
            let row_count = packed.len() / row_bytes;
            let padded = &mut band[..(row_count - 1) * stride + row_bytes];
            // SAFETY: the caller makes the same promise.
            unsafe { part.block.read(offset, padded) }?;
            for (to, from) in packed.chunks_mut(row_bytes).zip(padded.chunks(stride)) {
                to.copy_from_slice(&from[..row_bytes]);
            }
            offset += (row_count * stride) as u64;
        }
        Ok(())
    }
}
