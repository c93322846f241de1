//! The host's reads and writes of a buffer's memory.

use crate::device::Device;
use crate::{Buffer, Result};

/// Copies of this size would push all else out of the caches.
#[cfg(target_arch = "x86_64")]
const UNCACHED_COPY: usize = 4 << 20;

/// Keeps the device open, and so its buffers mapped, for many writes. Any lock between two writes would wait for the
/// first to cross the bus.
pub(crate) struct Mappings(());

impl Device {
    pub fn with_mappings(&self, work: impl FnOnce(&Mappings)) -> Result<()> {
        self.while_open(|_| {
            work(&Mappings(()));
            Ok(())
        })
    }
}

impl Mappings {
    /// # Safety
    /// The buffer has to be of this device, and no GPU work and no other thread may be using those bytes.
    pub unsafe fn write(&self, buffer: &Buffer, offset: u64, bytes: &[u8]) {
        // SAFETY: the range is checked, the device is open, and nothing else uses these bytes.
        unsafe {
            copy_bytes(
                bytes.as_ptr(),
                buffer.address(offset, bytes.len()),
                bytes.len(),
            )
        };
    }

    /// # Safety
    /// As for [`write`](Self::write).
    pub unsafe fn zero(&self, buffer: &Buffer) {
        let size = buffer.size() as usize;
        // SAFETY: as above.
        unsafe { buffer.address(0, size).write_bytes(0, size) };
    }
}

impl Buffer {
    pub(crate) fn is_mapped(&self) -> bool {
        self.0.allocation.mapping.is_some()
    }

    fn address(&self, offset: u64, len: usize) -> *mut u8 {
        assert!(offset + len as u64 <= self.0.allocation.capacity);
        self.0
            .allocation
            .mapping
            .expect("the buffer is mapped")
            .0
            .as_ptr()
            .wrapping_add(offset as usize)
    }

    /// Writes mapped or staging memory.
    ///
    /// # Safety
    /// No GPU work and no other thread may be using those bytes.
    pub(crate) unsafe fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        match self.is_mapped() {
            // SAFETY: the caller's promise.
            true => self
                .device()
                .with_mappings(|mappings| unsafe { mappings.write(self, offset, bytes) }),
            false => self.device().call("write_buffer", |driver| {
                driver.write_buffer(self.span(offset), bytes)
            }),
        }
    }

    /// Reads [`Memory::Readback`](crate::backend::Memory::Readback).
    ///
    /// # Safety
    /// Nothing may be writing those bytes.
    pub(crate) unsafe fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        if !self.is_mapped() {
            return self.device().call("read_buffer", |driver| {
                driver.read_buffer(self.span(offset), bytes)
            });
        }
        self.device().with_mappings(|_| {
            // SAFETY: the range is checked, the device is open, and nothing writes these bytes.
            unsafe {
                copy_bytes(
                    self.address(offset, bytes.len()),
                    bytes.as_mut_ptr(),
                    bytes.len(),
                )
            }
        })
    }
}

/// Copies bytes, past the caches if there are many: that saves reading the destination first.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
unsafe fn copy_bytes(from: *const u8, to: *mut u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    if len >= UNCACHED_COPY {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
        let head = to.align_offset(64);
        let tail = head + (len - head) / 64 * 64;
        // SAFETY: every access is within `len`, the streamed stores are aligned, and the fence ends them.
        unsafe {
            std::ptr::copy_nonoverlapping(from, to, head);
            for line in (head..tail).step_by(64) {
                let parts = [0, 16, 32, 48]
                    .map(|part| (line + part, _mm_loadu_si128(from.add(line + part).cast())));
                parts
                    .into_iter()
                    .for_each(|(offset, value)| _mm_stream_si128(to.add(offset).cast(), value));
            }
            _mm_sfence();
            return std::ptr::copy_nonoverlapping(from.add(tail), to.add(tail), len - tail);
        }
    }
    // SAFETY: the caller's promise.
    unsafe { std::ptr::copy_nonoverlapping(from, to, len) }
}
