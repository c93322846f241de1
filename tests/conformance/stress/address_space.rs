//! Memory that runs out where there is no device whose hooks could fail. The data takes most of the address space,
//! and no memory.

use crate::harness::*;

cases! { a_batch_reports_the_copy_that_it_could_not_make }

/// More than half of a process's 128 TiB.
const SIZE: usize = 65 << 40;
const PROT_READ: i32 = 1;
const MAP_PRIVATE_ANONYMOUS: i32 = 0x22;

unsafe extern "C" {
    fn mmap(
        at: *mut u8,
        len: usize,
        protection: i32,
        flags: i32,
        file: i32,
        offset: i64,
    ) -> *mut u8;
    fn munmap(at: *mut u8, len: usize) -> i32;
}

/// Lends more zeros than there is room to copy.
fn with_too_many_zeros(work: impl FnOnce(&[u8])) {
    let anywhere = std::ptr::null_mut();
    // SAFETY: a mapping at no fixed address replaces nothing.
    let start = unsafe { mmap(anywhere, SIZE, PROT_READ, MAP_PRIVATE_ANONYMOUS, -1, 0) };
    assert_ne!(start.addr(), usize::MAX, "the address space is limited");
    // SAFETY: those bytes are mapped for reading, and nothing can write them.
    work(unsafe { std::slice::from_raw_parts(start, SIZE) });
    // SAFETY: the slice is no longer borrowed.
    unsafe { munmap(start, SIZE) };
}

fn a_batch_reports_the_copy_that_it_could_not_make(gpu: &Gpu) -> Outcome {
    let buffer = gpu.buffer(&[0u32])?;
    let mut batch = UpdateBatch::new();
    batch.fill_buffer(&buffer, 1);
    with_too_many_zeros(|zeros| {
        batch.upload_buffer(&buffer, 0, zeros);
    });
    let mut frame = gpu.begin_frame()?;
    fails(frame.apply(&batch), ErrorKind::OutOfMemory, &["update 1"]);
    frame.end()
}
