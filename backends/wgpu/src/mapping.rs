//! How data moves between the CPU and a buffer.
//!
//! wgpu survives exhausted memory in `create_buffer`, but loses the device if memory runs out in
//! `Queue::write_buffer`, which allocates a hidden staging buffer for each call. So bulk data avoids that call:
//!
//! - A staging buffer is mapped and filled directly, which allocates nothing.
//! - A bindable buffer cannot be mapped. A large write to one goes through a temporary staging buffer of the
//!   backend's own, and a small write through the queue. [`QueueWrites`] decides which.

use crate::driver::Wgpu;
use crate::resource::{Buffer, ONLY_QUEUES, STAGING_USAGE};
use rhi_core::backend::copy_bytes;
use rhi_core::{Error, ErrorKind, Result, error};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use wgpu::{BufferUsages, MapMode};

/// wgpu copies and maps only whole words of this many bytes.
const WORD_SIZE: u64 = wgpu::COPY_BUFFER_ALIGNMENT;

/// Counts the bytes that go through `Queue::write_buffer`, to keep its hidden staging buffers from needing new memory.
///
/// On Vulkan, wgpu takes those buffers from a pool whose first block, of 16 MiB, it never frees. That block is
/// allocated when the device opens, so writes that fit in it cannot run out of memory.
#[derive(Default)]
pub(crate) struct QueueWrites {
    /// The number of bytes written since the device opened.
    written: AtomicU64,
    /// The number of those bytes whose staging buffers wgpu has freed.
    freed: AtomicU64,
}

impl QueueWrites {
    /// A write of at most this size always uses the queue, because a submission of its own would cost far more.
    const ALWAYS_QUEUED: u64 = 4 << 10;
    /// A write of more than this size never uses the queue.
    pub const MAX_QUEUED: u64 = 1 << 20;
    /// The writes in flight may hold this much of the block. The rest is left for gaps and for the smallest writes.
    const BUDGET: u64 = 12 << 20;

    /// Says whether a write of `size` bytes should use the queue.
    fn has_room_for(&self, size: u64) -> bool {
        let freed = self.freed.load(Ordering::Relaxed);
        let in_flight = self.written().saturating_sub(freed);
        size <= Self::ALWAYS_QUEUED
            || (size <= Self::MAX_QUEUED && in_flight + size <= Self::BUDGET)
    }

    /// Returns the number of bytes written so far, all of which the next submission carries out.
    pub fn written(&self) -> u64 {
        self.written.load(Ordering::Relaxed)
    }

    /// Notes that the first `written` bytes have reached their buffers.
    pub fn mark_freed(&self, written: u64) {
        self.freed.fetch_max(written, Ordering::Relaxed);
    }
}

impl Wgpu {
    /// Makes wgpu allocate the block that [`QueueWrites`] relies on, while there is still memory for it.
    pub(crate) fn reserve_queue_staging(&self) -> Result<()> {
        self.checked(ErrorKind::Driver, || {
            let buffer = self.raw_buffer("", WORD_SIZE, BufferUsages::empty());
            self.write(&buffer, 0, &[0; WORD_SIZE as usize]);
        })
    }

    /// Writes to a buffer that the GPU is not using, by the route that the module's documentation describes.
    pub(crate) fn upload(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        #[cfg(target_family = "wasm")]
        self.write_index_twin(buffer, offset, bytes);
        if buffer.raw.usage().contains(BufferUsages::MAP_WRITE) {
            let _map_guard = buffer.map_lock.lock();
            self.write_mapped(&buffer.raw, offset, bytes)
        } else if ONLY_QUEUES || self.queue_writes.has_room_for(bytes.len() as u64) {
            self.checked(ErrorKind::Driver, || self.write(&buffer.raw, offset, bytes))
        } else {
            self.write_through_staging(&buffer.raw, offset, bytes)
        }
    }

    /// Writes `bytes` through the queue, ahead of the next submission, and pads their last word with zeros.
    pub(crate) fn write(&self, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks::<{ WORD_SIZE as usize }>();
        let words = words.as_flattened();
        self.queue.write_buffer(buffer, offset, words);
        if !rest.is_empty() {
            let mut last_word = [0; WORD_SIZE as usize];
            last_word[..rest.len()].copy_from_slice(rest);
            let last_offset = offset + words.len() as u64;
            self.queue.write_buffer(buffer, last_offset, &last_word);
        }
        let written = &self.queue_writes.written;
        written.fetch_add(bytes.len() as u64, Ordering::Relaxed);
    }

    /// Does what [`write`](Self::write) does, but leaves the device working if memory runs out.
    fn write_through_staging(
        &self,
        buffer: &wgpu::Buffer,
        offset: u64,
        bytes: &[u8],
    ) -> Result<()> {
        let size = (bytes.len() as u64).next_multiple_of(WORD_SIZE);
        let staging = self.checked(ErrorKind::Driver, || {
            self.allocate_buffer("", size, STAGING_USAGE)
        })?;
        self.write_mapped(&staging, 0, bytes)?;
        // Submitting at once keeps this write in order with those that go through the queue.
        self.checked(ErrorKind::Driver, || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&staging, 0, buffer, offset, size);
            self.queue.submit([encoder.finish()]);
        })
    }

    /// Writes to a staging buffer that the GPU is not using.
    fn write_mapped(&self, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let mapping = self.map(buffer, MapMode::Write, offset, bytes.len())?;
        let mut view = buffer
            .get_mapped_range_mut(mapping.range.clone())
            .map_err(map_error)?;
        view.slice(mapping.requested.clone()).copy_from_slice(bytes);
        Ok(())
    }

    /// Reads from a readback buffer that the GPU has finished writing.
    pub(crate) fn read(&self, buffer: &Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        #[cfg(target_family = "wasm")]
        if !buffer.raw.usage().contains(BufferUsages::MAP_READ) {
            return buffer.in_browser.read_mirror(offset, bytes);
        }
        let _map_guard = buffer.map_lock.lock();
        let mapping = self.map(&buffer.raw, MapMode::Read, offset, bytes.len())?;
        let view = buffer
            .raw
            .get_mapped_range(mapping.range.clone())
            .map_err(map_error)?;
        let mapped = &view[mapping.requested.clone()];
        // SAFETY: as many bytes were requested as `bytes` has, and that is borrowed exclusively.
        unsafe { copy_bytes(mapped.as_ptr(), bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    /// Maps `len` bytes at `offset` of a buffer that the GPU is not using. This does not wait for the GPU.
    fn map<'a>(
        &self,
        buffer: &'a wgpu::Buffer,
        mode: MapMode,
        offset: u64,
        len: usize,
    ) -> Result<Mapping<'a>> {
        // wgpu zeroes whatever is mapped for the first time, so no more is mapped than alignment demands.
        let lead = offset % wgpu::MAP_ALIGNMENT;
        let range = offset - lead..(offset + len as u64).next_multiple_of(WORD_SIZE);
        let (sender, receiver) = mpsc::channel();
        self.checked(ErrorKind::Driver, || {
            buffer.map_async(mode, range.clone(), move |result| {
                _ = sender.send(result);
            });
        })?;
        // One poll is enough, unless another thread's poll has taken the callback and is about to run it.
        loop {
            self.poll(None, Duration::ZERO)?;
            let answer = if cfg!(target_family = "wasm") {
                Ok(receiver.try_recv().map_err(map_error)?)
            } else {
                receiver.recv_timeout(Duration::from_micros(100))
            };
            match answer {
                Ok(result) => break result.map_err(map_error)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(cause) => return Err(map_error(cause)),
            }
        }
        Ok(Mapping {
            buffer,
            range,
            requested: lead as usize..lead as usize + len,
        })
    }
}

/// A mapped range of a buffer, which is unmapped when this is dropped. Views of it have to be dropped first.
struct Mapping<'a> {
    buffer: &'a wgpu::Buffer,
    /// The mapped bytes of the buffer, aligned as wgpu requires.
    range: Range<u64>,
    /// The bytes that were asked for, counted from the start of `range`.
    requested: Range<usize>,
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        self.buffer.unmap();
    }
}

fn map_error(cause: impl std::fmt::Display) -> Error {
    error!(Driver, "a buffer could not be mapped: {cause}")
}
