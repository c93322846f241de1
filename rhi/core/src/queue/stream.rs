//! Large transfers, which are never staged whole.
//!
//! One thread cannot copy as fast as the bus. So each of a few has a *lane* of two staging blocks, and fills or
//! empties one while the GPU copies the other. Every chunk is a submission of its own. All lanes are reserved before
//! the first chunk, so running out of memory leaves the target as it was.
//!
//! Pages that the device has imported need no staging. They are lent to the GPU for one copy instead.

use super::{Queue, SubmitOptions};
use crate::backend::{Memory, Span, Transfer};
use crate::device::{Block, Device, platform};
use crate::plan::{Draft, Readbacks};
use crate::record::{ReadbackResult, TexelRows, copied_range, repack_rows};
use crate::resource::{Area, Buffer, BufferSlice, ImportedBytes};
use crate::sync::Interval;
use parking_lot::Mutex;
use rhi_shader::{Result, ensure};
use std::sync::Arc;

const CHUNK: usize = 4 << 20;
/// With two chunks each, this bounds a stream's staging to 64 MiB.
const MAX_LANES: usize = 8;
const THREAD_NAME: &str = "rhi transfer";

/// A staging block, with the serial of its last copy.
struct Slot {
    block: Arc<Block>,
    serial: u64,
}

struct Lane {
    current: Slot,
    previous: Slot,
}

impl Lane {
    /// Reserves the lanes for a transfer of `size` bytes.
    fn reserve(device: &Arc<Device>, size: u64, memory: Memory) -> Result<Vec<Self>> {
        let threads = if device.capabilities.single_threaded {
            1
        } else {
            platform::cores().min(MAX_LANES)
        };
        let count = (size as usize / (2 * CHUNK)).clamp(1, threads);
        let slot = || -> Result<Slot> {
            Ok(Slot {
                block: Arc::new(Block::new(device, CHUNK as u64, memory)?),
                serial: 0,
            })
        };
        (0..count)
            .map(|_| {
                Ok(Self {
                    current: slot()?,
                    previous: slot()?,
                })
            })
            .collect()
    }

    fn swap(&mut self) {
        std::mem::swap(&mut self.current, &mut self.previous);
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
        chunks: I,
        lanes: Vec<Lane>,
        work: impl Fn(Lane, &Self) -> Result<()> + Sync,
    ) -> Result<()> {
        let chunks = Self(Mutex::new(Some(chunks)));
        platform::in_parallel(THREAD_NAME, lanes, |lane| {
            work(lane, &chunks).inspect_err(|_| *chunks.0.lock() = None)
        })
    }
}

/// An upload that has all the memory that it needs, and has not begun.
pub(crate) struct UploadStream {
    queue: Arc<Queue>,
    frame: u64,
    source: Source,
}

enum Source {
    Staged(Vec<Lane>),
    Imported(ImportedBytes),
}

impl Queue {
    /// Readies a frame's upload of these bytes to a buffer.
    pub fn stream_to_buffer(self: &Arc<Self>, frame: u64, bytes: &[u8]) -> Result<UploadStream> {
        let source = match self.imports.find(bytes) {
            Some(imported) => Source::Imported(imported),
            None => Source::Staged(Lane::reserve(
                &self.device,
                bytes.len() as u64,
                Memory::Staging,
            )?),
        };
        Ok(UploadStream {
            queue: self.clone(),
            frame,
            source,
        })
    }

    /// Readies a frame's upload to a texture, which takes `size` bytes as it is staged.
    pub fn stream_to_texture(self: &Arc<Self>, frame: u64, size: u64) -> Result<UploadStream> {
        let lanes = Lane::reserve(&self.device, size, Memory::Staging)?;
        Ok(UploadStream {
            queue: self.clone(),
            frame,
            source: Source::Staged(lanes),
        })
    }

    /// Submits one piece of an upload. `source` lives until that is complete.
    fn submit_upload(
        self: &Arc<Self>,
        draft: Draft,
        source: Option<Arc<dyn Send + Sync>>,
    ) -> Result<u64> {
        let options = SubmitOptions {
            frame: draft.recording.frame,
            ..SubmitOptions::default()
        };
        let mut work = draft.plan(Readbacks::Copied)?;
        if let Some(source) = source {
            work.memory.scratch.hold(source);
        }
        self.submit(work, options)
    }

    /// Runs a copy that uses the caller's memory. Whatever fails, it returns only once the GPU is done or lost.
    fn lend(&self, submit: impl FnOnce() -> Result<u64>) -> Result<()> {
        let outcome = submit().and_then(|serial| self.wait(serial));
        if outcome.is_err() {
            // Part of a failed submission may be running, with no serial to wait for.
            self.device.finish();
        }
        outcome
    }
}

impl UploadStream {
    /// Uploads the bytes that it was readied for.
    pub fn upload_buffer(self, to: BufferSlice<'_>, bytes: &[u8]) -> Result<()> {
        let Self {
            queue,
            frame,
            source,
        } = self;
        match source {
            Source::Imported(ImportedBytes { import, span }) => queue.lend(|| {
                let mut draft = queue.draft(Some(frame));
                draft.recording.copy_from_staging(span, to)?;
                queue.submit_upload(draft, Some(import))
            }),
            Source::Staged(lanes) => {
                let chunks = bytes.chunks(CHUNK).enumerate();
                upload_chunks(
                    &queue,
                    frame,
                    lanes,
                    chunks,
                    |(index, chunk), block, draft| {
                        // SAFETY: the block is this lane's, and its last copy is complete.
                        unsafe { block.write(0, chunk) }?;
                        let part = BufferSlice::at(
                            to.buffer,
                            to.start + (index * CHUNK) as u64,
                            chunk.len() as u64,
                        );
                        draft.recording.copy_from_staging(block.span(0), part)
                    },
                )
            }
        }
    }

    /// Zeroes the layers of a texture that have never been written, since each chunk fills only part of them. If this
    /// fails, the texture is as it was.
    pub fn prepare_texture(&self, area: Area<'_>) -> Result<()> {
        let mut draft = self.queue.draft(Some(self.frame));
        draft.recording.prepare_for_patches(area)?;
        self.queue.submit_upload(draft, None).map(drop)
    }

    pub fn upload_texture(self, rows: TexelRows<'_>, data: &[u8]) -> Result<()> {
        let Source::Staged(lanes) = self.source else {
            unreachable!("an upload to a texture is always staged");
        };
        let stride = rows.area.staged_stride();
        let bands = rows.area.texels.bands(stride, CHUNK as u64);
        upload_chunks(
            &self.queue,
            self.frame,
            lanes,
            bands,
            |band, block, draft| {
                let bytes = repack_rows(&self.queue.device, rows, data, band)?;
                // SAFETY: the block is this lane's, and its last copy is complete.
                unsafe { block.write(0, &bytes) }?;
                let write = Transfer::Write {
                    from: block.span(0),
                    stride,
                    to: band.texels,
                };
                draft
                    .recording
                    .write_texels(rows.area.with_texels(band.texels), [write])
            },
        )
    }
}

/// Has `stage` write each chunk to an idle block and record its copy, and submits that.
fn upload_chunks<I: Iterator + Send>(
    queue: &Arc<Queue>,
    frame: u64,
    lanes: Vec<Lane>,
    chunks: I,
    stage: impl Fn(I::Item, &Block, &mut Draft) -> Result<()> + Sync,
) -> Result<()> {
    Chunks::share_among(chunks, lanes, |mut lane, chunks| {
        while let Some(chunk) = chunks.next() {
            lane.swap();
            let slot = &mut lane.current;
            queue.wait(slot.serial)?;
            let mut draft = queue.draft(Some(frame));
            stage(chunk, &slot.block, &mut draft)?;
            slot.serial = queue.submit_upload(draft, Some(slot.block.clone()))?;
        }
        Ok(())
    })
}

/// A chunk of a readback whose copy has been submitted.
struct Arriving<'a> {
    bytes: &'a mut [u8],
    /// Where they start in their block.
    offset: u64,
}

impl Queue {
    /// Fills `bytes` from a buffer. It fails if the readback moves out of that buffer before every chunk is submitted.
    pub(super) fn stream_readback(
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
        Chunks::share_among(chunks, lanes, |mut lane, chunks| {
            let mut arriving: Option<Arriving<'_>> = None;
            loop {
                lane.swap();
                let mut requested = None;
                if let Some((index, bytes)) = chunks.next() {
                    let wanted = Interval::new(0, bytes.len() as u64)
                        .shifted(offset + (index * chunk_size) as u64);
                    let copied = copied_range(&self.device, wanted);
                    let block = lane.current.block.clone();
                    lane.current.serial =
                        self.submit_readback_chunk(result, buffer, copied, block.span(0), block)?;
                    requested = Some(Arriving {
                        bytes,
                        offset: wanted.start - copied.start,
                    });
                }
                if let Some(Arriving { bytes, offset }) = arriving {
                    self.wait(lane.previous.serial)?;
                    // SAFETY: the block is this lane's, and its last copy is complete.
                    unsafe { lane.previous.block.read(offset, bytes) }?;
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
        let mut work = draft.plan(Readbacks::Copied)?;
        work.memory.scratch.hold(destination);
        let mut state = self.lock_to_submit(None)?;
        // Later work moves the readback under this lock, so while it is in its buffer none has been submitted.
        ensure!(
            result.buffer().is_some(),
            Abandoned,
            "the readback has moved"
        );
        self.submit_locked(&mut state, work, SubmitOptions::default())
    }
}
