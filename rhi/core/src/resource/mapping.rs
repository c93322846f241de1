//! The host's reads and writes of a buffer's memory.

use crate::{Buffer, Result};

/// Copies of this size would push all else out of the caches.
#[cfg(target_arch = "x86_64")]
const UNCACHED_COPY: usize = 4 << 20;

impl Buffer {
    /// Writes mapped or staging memory, which no GPU work and no other thread may be using.
    pub(crate) fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        assert!(offset + bytes.len() as u64 <= self.0.allocation.capacity);
        let Some(mapping) = self.0.allocation.mapping else {
            return self.device().call("write_buffer", |driver| driver.write_buffer(self.span(offset), bytes));
        };
        self.device().while_open(|_| {
            // SAFETY: the range was checked, the device is open, and nothing else uses these bytes.
            unsafe { copy_bytes(bytes.as_ptr(), mapping.0.as_ptr().add(offset as usize), bytes.len()) };
            Ok(())
        })
    }

    /// Zeroes it if it is mapped, and says whether it did. Nothing may be using it.
    pub(crate) fn zero_if_mapped(&self) -> Result<bool> {
        let Some(mapping) = self.0.allocation.mapping else { return Ok(false) };
        self.device().while_open(|_| {
            // SAFETY: the size is within the mapping, the device is open, and nothing else uses these bytes.
            unsafe { mapping.0.write_bytes(0, self.size() as usize) };
            Ok(true)
        })
    }

    /// Reads [`Memory::Readback`](crate::backend::Memory::Readback), which nothing may be writing.
    pub(crate) fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        assert!(offset + bytes.len() as u64 <= self.0.allocation.capacity);
        let Some(mapping) = self.0.allocation.mapping else {
            return self.device().call("read_buffer", |driver| driver.read_buffer(self.span(offset), bytes));
        };
        self.device().while_open(|_| {
            // SAFETY: the range was checked, the device is open, and nothing writes these bytes.
            unsafe { copy_bytes(mapping.0.as_ptr().add(offset as usize), bytes.as_mut_ptr(), bytes.len()) };
            Ok(())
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
                let parts = [0, 16, 32, 48].map(|part| (line + part, _mm_loadu_si128(from.add(line + part).cast())));
                parts.into_iter().for_each(|(offset, value)| _mm_stream_si128(to.add(offset).cast(), value));
            }
            _mm_sfence();
            return std::ptr::copy_nonoverlapping(from.add(tail), to.add(tail), len - tail);
        }
    }
    // SAFETY: the caller's promise.
    unsafe { std::ptr::copy_nonoverlapping(from, to, len) }
}
