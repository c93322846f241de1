//! Large transfers. One thread cannot copy as fast as the bus, so a few each move chunks through two staging buffers
//! of their own, while the GPU copies the chunks of the others. Host memory of the library's own needs no staging.

use crate::backend::Memory;
use crate::device::Device;
use crate::{Buffer, BufferSlice, ErrorKind, Recorder, Result};
use parking_lot::Mutex;
use std::sync::Arc;

/// Transfers of more than this are streamed.
pub(crate) const STREAM_THRESHOLD: u64 = 16 << 20;
const CHUNK: usize = 4 << 20;
/// With two chunks each, this bounds a stream's staging to 64 MiB.
const MAX_THREADS: usize = 8;

impl Device {
    pub fn stream_upload(self: &Arc<Self>, to: BufferSlice<'_>, bytes: &[u8]) -> Result<()> {
        let copy = |staging: &Buffer, from: u64, offset: usize, size: usize| {
            let mut recorder = Recorder::internal(self, 0);
            let part = BufferSlice::at(to.buffer, to.start + offset as u64, size as u64);
            recorder.copy_from_staging(staging.span(from), part, to.is_whole())?;
            recorder.retain(staging);
            recorder.submit_internal()
        };
        if let Some((host, from)) = self.host_ranges.find(bytes) {
            return self.wait_surely(copy(&host, from, 0, bytes.len())?);
        }
        let chunks = Mutex::new(bytes.chunks(CHUNK).enumerate());
        self.on_threads(bytes.len(), || {
            let mut slots = [
                self.staging_slot(Memory::Upload)?,
                self.staging_slot(Memory::Upload)?,
            ];
            while let Some((index, chunk)) = next(&chunks) {
                slots.swap(0, 1);
                let (staging, serial) = &mut slots[0];
                self.wait_for(*serial, None)?;
                // SAFETY: the staging is this thread's, and its last copy is complete.
                unsafe { staging.write(0, chunk) }?;
                *serial = copy(staging, 0, index * CHUNK, chunk.len())?;
            }
            Ok(())
        })
    }

    /// Fills `bytes` from wherever `source` says that they are. It is asked again after each copy is submitted,
    /// since a write to the buffer may have moved them meanwhile.
    pub fn stream_readback(
        self: &Arc<Self>,
        source: &(dyn Fn() -> Result<(Buffer, u64)> + Sync),
        bytes: &mut [u8],
    ) -> Result<()> {
        let copy = |staging: &Buffer, to: u64, offset: usize, size: usize| loop {
            let (buffer, start) = source()?;
            let mut recorder = Recorder::internal(self, 0);
            recorder.copy_to_staging(
                BufferSlice::at(&buffer, start + offset as u64, size as u64),
                staging.span(to),
            )?;
            recorder.retain(staging);
            let serial = recorder.submit_internal()?;
            if source().is_ok_and(|(now, _)| now == buffer) {
                return Ok(serial);
            }
            self.wait_surely(serial)?;
        };
        if let Some((host, to)) = self.host_ranges.find(bytes) {
            return self.wait_surely(copy(&host, to, 0, bytes.len())?);
        }
        let size = bytes.len();
        let chunks = Mutex::new(bytes.chunks_mut(CHUNK).enumerate());
        self.on_threads(size, || {
            let mut slots = [
                self.staging_slot(Memory::Readback)?,
                self.staging_slot(Memory::Readback)?,
            ];
            let mut arriving: Option<&mut [u8]> = None;
            loop {
                slots.swap(0, 1);
                let requested = next(&chunks);
                if let Some((index, chunk)) = &requested {
                    slots[0].1 = copy(&slots[0].0, 0, index * CHUNK, chunk.len())?;
                }
                if let Some(chunk) = arriving {
                    self.wait_for(slots[1].1, None)?;
                    // SAFETY: the staging is this thread's, and its last copy is complete.
                    unsafe { slots[1].0.read(0, chunk) }?;
                }
                let Some((_, chunk)) = requested else {
                    return Ok(());
                };
                arriving = Some(chunk);
            }
        })
    }

    /// A staging buffer, with the serial of its last use.
    fn staging_slot(self: &Arc<Self>, memory: Memory) -> Result<(Buffer, u64)> {
        Ok((Buffer::internal(self, CHUNK as u64, memory)?, 0))
    }

    /// Waits for a copy that uses the caller's memory, and so may not outlast the call.
    fn wait_surely(self: &Arc<Self>, serial: u64) -> Result<()> {
        loop {
            match self.wait_for(serial, None) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => std::thread::yield_now(),
                result => return result.map(drop),
            }
        }
    }

    fn on_threads(&self, size: usize, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = if self.capabilities.single_threaded {
            1
        } else {
            cores.min(MAX_THREADS).min(size / (2 * CHUNK))
        };
        std::thread::scope(|scope| {
            // A helper that cannot start leaves its share to the others.
            let spawn = |_| {
                std::thread::Builder::new()
                    .name("rhi transfer".into())
                    .spawn_scoped(scope, &work)
                    .ok()
            };
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let own = work();
            helpers
                .into_iter()
                .map(|helper| {
                    helper
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .fold(own, Result::and)
        })
    }
}

fn next<I: Iterator>(shared: &Mutex<I>) -> Option<I::Item> {
    shared.lock().next()
}
