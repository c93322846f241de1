//! Faults in transfers that are too large to be staged whole.

use crate::harness::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};

cases! {
    exhausted_memory_leaves_a_buffer_as_it_was exhausted_memory_leaves_a_texture_as_it_was
    a_refused_chunk_fails_the_frame_of_a_buffer a_refused_chunk_fails_the_frame_of_a_texture
    a_failed_readback_can_be_read_again large_allocations_on_the_cpu_can_fail refused_frames_do_not_pile_up
    lent_memory_is_free_after_an_error a_kept_readback_fails_only_the_frames_that_overwrite_it
}

/// More than the 16 MiB from which transfers are streamed.
pub const STREAMED: usize = 17 << 20;
const WIDTH: u32 = 2047;
const HEIGHT: u32 = 2200;
const ROW_BYTES: usize = 4 * WIDTH as usize;
/// No backend stages rows this far apart, so they have to be repacked.
const STRIDE: usize = ROW_BYTES + 12;
const TEXTURE_BYTES: usize = ROW_BYTES * HEIGHT as usize;

const OLD: u8 = 0x11;
const NEW: u8 = 0x22;
/// The contents of a resource that has been dropped, whose memory a later one may get.
const DROPPED: u8 = 0x33;

const ALLOCATIONS: &[&str] = &["create_buffer", "allocate"];

/// A device that opens with a hook before each call of its backend.
pub fn hooked(
    gpu: &Gpu,
    hook: impl Fn(&'static str) -> Result<()> + Send + Sync + 'static,
) -> Result<Gpu> {
    gpu.another_with(|mut options| {
        rhi_core::backend::settings(&mut options).hooks.before_call = Some(Arc::new(hook));
        options
    })
}

fn no_memory(call: &str) -> Error {
    Error::new(ErrorKind::OutOfMemory, format!("a fault in {call}"))
}

/// A device on which some calls can be made to run out of memory, and to go on doing so.
struct Exhaustible {
    gpu: Gpu,
    calls_left: Arc<AtomicI64>,
}

impl Exhaustible {
    fn open(gpu: &Gpu, names: &'static [&'static str]) -> Result<Self> {
        let calls_left = Arc::new(AtomicI64::new(i64::MAX));
        let counter = calls_left.clone();
        let gpu = hooked(gpu, move |call| {
            if names.contains(&call) && counter.fetch_sub(1, SeqCst) <= 0 {
                return Err(no_memory(call));
            }
            Ok(())
        })?;
        Ok(Self { gpu, calls_left })
    }

    /// Runs `work` with no memory kept for reuse, and lets only its first `calls` calls succeed.
    fn failing_after<T>(&self, calls: i64, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.gpu.wait_idle()?;
        self.gpu.release_cached_resources();
        self.calls_left.store(calls, SeqCst);
        let outcome = work();
        self.calls_left.store(i64::MAX, SeqCst);
        outcome
    }
}

/// Says whether every byte is one of `allowed`. It compares whole pages where it can, for the sake of debug builds.
fn holds_only(bytes: &[u8], allowed: &[u8]) -> bool {
    bytes.chunks(4096).all(|page| {
        let is_uniform = page[1..] == page[..page.len() - 1];
        let distinct = if is_uniform { &page[..1] } else { page };
        distinct.iter().all(|byte| allowed.contains(byte))
    })
}

/// A texture that nothing has written, and that probably lies in the memory of a dropped one.
fn recycled_texture(gpu: &Gpu) -> Result<Texture> {
    let desc = || TextureDesc::new_2d(RGBA8, WIDTH, HEIGHT);
    drop(gpu.new_texture_with(desc(), &vec![DROPPED; TEXTURE_BYTES])?);
    gpu.wait_idle()?;
    gpu.new_texture(desc())
}

fn upload_padded_rows(frame: &mut Frame, texture: &Texture) -> Outcome {
    let region = texture.region().row_stride(STRIDE as u32);
    frame.upload_texture(region, &vec![NEW; STRIDE * HEIGHT as usize])
}

fn exhausted_memory_leaves_a_buffer_as_it_was(gpu: &Gpu) -> Outcome {
    let device = Exhaustible::open(gpu, ALLOCATIONS)?;
    let gpu = &device.gpu;
    let buffer = gpu.buffer(&vec![OLD; STREAMED + 4])?;
    let data = vec![NEW; STREAMED];
    for calls in 0.. {
        let mut frame = gpu.begin_frame()?;
        // Some backends need scratch memory for bytes that are not whole words.
        let outcome = device.failing_after(calls, || frame.upload_buffer(&buffer, 1, &data));
        frame.end()?;
        let bytes = gpu.read::<u8>(&buffer)?;
        if outcome.is_ok() {
            assert!(calls >= 2, "faults do not reach the stream's staging");
            assert_eq!(bytes[0], OLD);
            assert!(bytes[1..=STREAMED] == data);
            assert_eq!(bytes[STREAMED + 1..], [OLD; 3]);
            break;
        }
        fails(outcome, ErrorKind::OutOfMemory, &[]);
        assert!(holds_only(&bytes, &[OLD]), "after {calls} calls");
    }
    Ok(())
}

fn exhausted_memory_leaves_a_texture_as_it_was(gpu: &Gpu) -> Outcome {
    let device = Exhaustible::open(gpu, ALLOCATIONS)?;
    let gpu = &device.gpu;
    for calls in 0.. {
        let texture = recycled_texture(gpu)?;
        let mut frame = gpu.begin_frame()?;
        let outcome = device.failing_after(calls, || upload_padded_rows(&mut frame, &texture));
        frame.end()?;
        let bytes = gpu.texels::<u8>(&texture)?;
        if outcome.is_ok() {
            assert!(calls >= 3, "faults do not reach the stream's memory");
            assert!(holds_only(&bytes, &[NEW]));
            break;
        }
        fails(outcome, ErrorKind::OutOfMemory, &[]);
        assert!(holds_only(&bytes, &[0]), "after {calls} calls");
    }
    Ok(())
}

fn a_refused_chunk_fails_the_frame_of_a_buffer(gpu: &Gpu) -> Outcome {
    let device = Exhaustible::open(gpu, &["submit"])?;
    let gpu = &device.gpu;
    let data = vec![NEW; STREAMED];
    for calls in 0.. {
        drop(gpu.buffer(&vec![DROPPED; STREAMED])?);
        gpu.wait_idle()?;
        let buffer = gpu.new_buffer(ANY_USE, STREAMED as u64)?;
        gpu.frame(|frame| frame.upload_buffer(&buffer, 0, &vec![OLD; STREAMED / 2]))?;

        let mut frame = gpu.begin_frame()?;
        let outcome = device.failing_after(calls, || frame.upload_buffer(&buffer, 0, &data));
        let ticket = frame.read_back_buffer::<u8>(&buffer, ..4)?;
        let ended = frame.end();
        let bytes = gpu.read::<u8>(&buffer)?;
        if outcome.is_ok() {
            assert!(calls >= 3, "faults do not reach the stream's chunks");
            assert!(bytes == data);
            return ended;
        }
        fails(outcome, ErrorKind::OutOfMemory, &["submit"]);
        fails(ended, ErrorKind::OutOfMemory, &["submit"]);
        fails(ticket.wait(), ErrorKind::OutOfMemory, &["submit"]);
        let (was_old, was_zero) = bytes.split_at(STREAMED / 2);
        assert!(holds_only(was_old, &[OLD, NEW]), "after {calls} calls");
        assert!(holds_only(was_zero, &[0, NEW]), "after {calls} calls");
    }
    Ok(())
}

fn a_refused_chunk_fails_the_frame_of_a_texture(gpu: &Gpu) -> Outcome {
    let device = Exhaustible::open(gpu, &["submit"])?;
    let gpu = &device.gpu;
    let mut failed_frames = 0;
    for calls in 0.. {
        let texture = recycled_texture(gpu)?;
        let mut frame = gpu.begin_frame()?;
        let outcome = device.failing_after(calls, || upload_padded_rows(&mut frame, &texture));
        let ended = frame.end();
        let bytes = gpu.texels::<u8>(&texture)?;
        if outcome.is_ok() {
            ended?;
            assert!(holds_only(&bytes, &[NEW]));
            break;
        }
        fails(outcome, ErrorKind::OutOfMemory, &["submit"]);
        if ended.is_ok() {
            // The stream had not begun.
            assert!(holds_only(&bytes, &[0]), "after {calls} calls");
        } else {
            fails(ended, ErrorKind::OutOfMemory, &["submit"]);
            assert!(holds_only(&bytes, &[0, NEW]), "after {calls} calls");
            failed_frames += 1;
        }
    }
    assert!(
        failed_frames >= 3,
        "faults do not reach the stream's chunks"
    );
    Ok(())
}

fn a_failed_readback_can_be_read_again(gpu: &Gpu) -> Outcome {
    let device = Exhaustible::open(gpu, &["create_buffer", "submit", "read_buffer"])?;
    let gpu = &device.gpu;
    let buffer = gpu.buffer(&vec![OLD; STREAMED])?;
    let ticket = gpu.frame(|frame| frame.read_back_buffer::<u8>(&buffer, ..))?;
    for calls in 0.. {
        let outcome = device.failing_after(calls, || ticket.wait());
        if let Ok(bytes) = outcome {
            assert!(calls >= 5, "faults do not reach the stream");
            assert!(holds_only(&bytes, &[OLD]));
            break;
        }
        fails(outcome, ErrorKind::OutOfMemory, &[]);
    }
    Ok(())
}

fn large_allocations_on_the_cpu_can_fail(gpu: &Gpu) -> Outcome {
    const SIZE: usize = 1 << 20;
    let device = Exhaustible::open(gpu, &["allocate"])?;
    let gpu = &device.gpu;
    let pages = device.failing_after(0, || gpu.new_host_memory::<u8>(SIZE));
    fails(pages, ErrorKind::OutOfMemory, &["allocate"]);

    let buffer = gpu.buffer(&vec![OLD; SIZE])?;
    let ticket = gpu.frame(|frame| frame.read_back_buffer::<u8>(&buffer, ..))?;
    let vector = device.failing_after(0, || ticket.wait());
    fails(vector, ErrorKind::OutOfMemory, &["allocate"]);
    assert!(holds_only(&ticket.wait()?, &[OLD]));

    let texture = gpu.new_texture(TextureDesc::new_2d(RGBA8, WIDTH, 64))?;
    let mut batch = UpdateBatch::new();
    let padded = texture.region().row_stride(STRIDE as u32);
    batch.upload_texture(padded, &vec![NEW; STRIDE * 64]);
    let mut frame = gpu.begin_frame()?;
    let applied = device.failing_after(0, || frame.apply(&batch));
    fails(applied, ErrorKind::OutOfMemory, &["allocate"]);
    let before = frame.read_back_texture::<u8>(&texture)?;
    frame.apply(&batch)?;
    frame.end()?;
    assert!(holds_only(&before.wait()?, &[0]));
    assert!(holds_only(&gpu.texels(&texture)?, &[NEW]));
    Ok(())
}

fn refused_frames_do_not_pile_up(gpu: &Gpu) -> Outcome {
    const SIZE: usize = 1 << 20;
    let device = Exhaustible::open(gpu, &["submit"])?;
    let gpu = &device.gpu;
    let buffer = gpu.buffer(&vec![OLD; SIZE])?;
    let data = vec![NEW; SIZE];
    device.failing_after(0, || {
        for _ in 0..32 {
            let outcome = gpu.frame(|frame| frame.upload_buffer(&buffer, 0, &data));
            fails(outcome, ErrorKind::OutOfMemory, &["submit"]);
        }
        Ok(())
    })?;
    let peak = gpu.statistics().peak_buffer_bytes;
    assert!(peak < 8 << 20, "{peak} bytes");
    assert!(holds_only(&gpu.read(&buffer)?, &[OLD]));
    Ok(())
}

/// The copy is submitted, and then no wait for it works.
fn lent_memory_is_free_after_an_error(gpu: &Gpu) -> Outcome {
    #[derive(Default)]
    struct Fault {
        is_armed: AtomicBool,
        has_struck: AtomicBool,
    }
    gpu.need(Feature::HostMemory)?;
    let fault = Arc::new(Fault::default());
    let seen = fault.clone();
    let gpu = hooked(gpu, move |call| {
        if call == "submit" && seen.is_armed.swap(false, SeqCst) {
            seen.has_struck.store(true, SeqCst);
        }
        if call == "wait" && seen.has_struck.load(SeqCst) {
            return Err(no_memory(call));
        }
        Ok(())
    })?;
    let buffer = gpu.new_buffer(ANY_USE, STREAMED as u64)?;
    let mut pages = gpu.new_host_memory::<u8>(STREAMED)?;
    pages.fill(NEW);

    // The last byte is the one that a copy which is still running would reach last.
    let mut frame = gpu.begin_frame()?;
    fault.is_armed.store(true, SeqCst);
    let uploaded = frame.upload_buffer(&buffer, 0, &pages);
    pages[STREAMED - 1] = OLD;
    fault.has_struck.store(false, SeqCst);
    fails(uploaded, ErrorKind::OutOfMemory, &["wait"]);
    fails(frame.end(), ErrorKind::OutOfMemory, &["wait"]);
    assert!(holds_only(&gpu.read(&buffer)?, &[NEW]));

    let ticket = gpu.frame(|frame| frame.read_back_buffer::<u8>(&buffer, ..))?;
    fault.is_armed.store(true, SeqCst);
    let read = ticket.wait_into(&mut pages);
    assert_eq!(pages[STREAMED - 1], NEW);
    fault.has_struck.store(false, SeqCst);
    fails(read, ErrorKind::OutOfMemory, &["wait"]);
    Ok(())
}

fn a_kept_readback_fails_only_the_frames_that_overwrite_it(gpu: &Gpu) -> Outcome {
    let device = Exhaustible::open(gpu, &["create_buffer"])?;
    let gpu = &device.gpu;
    let buffer = gpu.buffer(&vec![OLD; STREAMED])?;
    let readback = gpu.frame(|frame| frame.read_back_buffer::<u8>(&buffer, ..))?;

    device.failing_after(0, || gpu.frame(|_| Ok(())))?;
    let overwrite = || gpu.frame(|frame| frame.fill_buffer(&buffer, 0));
    // In a browser the readback has been copied with its own frame.
    if !IN_BROWSER {
        fails(
            device.failing_after(0, overwrite),
            ErrorKind::OutOfMemory,
            &[],
        );
    }

    overwrite()?;
    assert!(holds_only(&readback.wait()?, &[OLD]));
    Ok(())
}
