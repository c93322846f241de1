//! Large transfers, which pass through a few small blocks of staging.
//!
//! One thread cannot copy as fast as the bus. So each of a few has a *lane* of two staging blocks, and fills or
//! empties one while the GPU copies the other. Every chunk is a submission of its own. All the memory that the chunks
//! take is reserved before the first, so running out of it leaves the target as it was.
//!
//! Pages that the device has imported need no staging. They are lent to the GPU for one copy instead.

use super::{Queue, State, SubmitOptions};
use crate::backend::{Band, Memory, Span, Transfer};
use crate::device::{Block, Device, MAX_COPY_HELPERS};
use crate::plan::{Draft, PlannedWork, ReadbackPolicy, STAGING_CHUNK};
use crate::record::{ReadbackResult, TexelRows, copied_range, repack_rows};
use crate::resource::{Buffer, BufferSlice, ImportedBytes};
use crate::sync::Interval;
use parking_lot::{Mutex, MutexGuard};
use rhi_shader::{Error, ErrorKind, Result};
use smallvec::SmallVec;
use std::sync::Arc;
use std::time::Duration;

const CHUNK: usize = STAGING_CHUNK as usize;
const WORD: u64 = 4;
/// How often a readback that waits for the queue's lock looks whether it still needs that.
const LOCK_PATIENCE: Duration = Duration::from_millis(1);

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

/// An upload to a buffer that has all the memory that it needs, and has not begun.
pub(crate) struct BufferStream<'a> {
    queue: Arc<Queue>,
    frame: u64,
    /// The upload of the parts of words at either end, if the driver copies only whole words.
    ends: Option<PlannedWork>,
    /// Where the rest goes.
    to: BufferSlice<'a>,
    bytes: &'a [u8],
    source: Source,
}

enum Source {
    Staged(Vec<Lane>),
    Imported(ImportedBytes),
}

impl<'a> BufferStream<'a> {
    /// Readies a frame's upload to a checked slice of the same size as `bytes`.
    pub fn reserve(
        queue: &Arc<Queue>,
        frame: u64,
        mut to: BufferSlice<'a>,
        mut bytes: &'a [u8],
    ) -> Result<Self> {
        let start = to.span().offset;
        let head_size = start.next_multiple_of(WORD) - start;
        let tail_size = (start + to.size()) % WORD;
        let mut ends = None;
        // A chunk that is not whole words would need scratch memory, which might run out in mid-stream.
        if queue.device.capabilities.copy_rules.whole_words && head_size + tail_size > 0 {
            let (head, rest) = bytes.split_at(head_size as usize);
            let (body, tail) = rest.split_at(rest.len() - tail_size as usize);
            let head_slice = BufferSlice::at(to.buffer, to.start, head_size);
            let tail_slice = BufferSlice::at(to.buffer, to.end - tail_size, tail_size);
            let mut draft = queue.draft(Some(frame));
            draft.recording.upload_buffer(head_slice, head)?;
            draft.recording.upload_buffer(tail_slice, tail)?;
            ends = Some(draft.plan(ReadbackPolicy::AlwaysCopy)?);
            to = BufferSlice::at(to.buffer, head_slice.end, body.len() as u64);
            bytes = body;
        }
        let source = match queue.imports.find(bytes) {
            Some(imported) => Source::Imported(imported),
            None => Source::Staged(Lane::reserve(&queue.device, to.size(), Memory::Staging)?),
        };
        Ok(Self {
            queue: queue.clone(),
            frame,
            ends,
            to,
            bytes,
            source,
        })
    }

    pub fn upload(self) -> Result<()> {
        let Self {
            queue,
            frame,
            ends,
            to,
            bytes,
            source,
        } = self;
        if let Some(ends) = ends {
            queue.submit(ends, SubmitOptions::flush_of(frame))?;
        }
        let lanes = match source {
            Source::Staged(lanes) => lanes,
            Source::Imported(ImportedBytes { import, span }) => {
                let mut draft = queue.draft(Some(frame));
                draft.recording.commit_copy_to(span, to)?;
                return queue.lend(|| queue.submit_chunk(frame, draft, import));
            }
        };
        let stage = |(index, chunk): (usize, &[u8]), lane: &mut Lane, draft: &mut Draft| {
            let block = &lane.current().block;
            // SAFETY: the block is this lane's, and its last copy is complete.
            unsafe { block.write(0, chunk) }?;
            let start = to.start + (index * CHUNK) as u64;
            let part = BufferSlice::at(to.buffer, start, chunk.len() as u64);
            draft.recording.commit_copy_to(block.span(0), part)
        };
        queue.upload_chunks(frame, lanes, bytes.chunks(CHUNK).enumerate(), stage)
    }
}

/// An upload to a texture that has all the memory that it needs, and has not begun.
pub(crate) struct TextureStream<'a> {
    queue: Arc<Queue>,
    frame: u64,
    rows: TexelRows<'a>,
    data: &'a [u8],
    source: Source,
}

impl<'a> TextureStream<'a> {
    /// Readies a frame's upload to a checked region.
    pub fn reserve(
        queue: &Arc<Queue>,
        frame: u64,
        rows: TexelRows<'a>,
        data: &'a [u8],
    ) -> Result<Self> {
        let source = match queue.imports.find(data) {
            Some(imported) if rows.can_start_at(imported.span) => Source::Imported(imported),
            _ => Source::Staged(Self::reserve_lanes(&queue.device, rows)?),
        };
        Ok(Self {
            queue: queue.clone(),
            frame,
            rows,
            data,
            source,
        })
    }

    fn reserve_lanes(device: &Arc<Device>, rows: TexelRows<'_>) -> Result<Vec<Lane>> {
        let stride = rows.area.staged_stride();
        let size = rows.area.texels.bytes(stride);
        let mut lanes = Lane::reserve(device, size, Memory::Staging)?;
        if rows.stride != stride {
            for lane in &mut lanes {
                lane.repacked = device.zeroed_vec(CHUNK)?;
            }
        }
        Ok(lanes)
    }

    /// Zeroes the layers that have never been written, since each chunk fills only part of them. If this fails, the
    /// texture is as it was.
    pub fn prepare(&self) -> Result<()> {
        if let Source::Imported(_) = self.source {
            return Ok(());
        }
        let mut draft = self.queue.draft(Some(self.frame));
        draft.recording.prepare_for_patches(self.rows.area)?;
        let work = draft.plan(ReadbackPolicy::AlwaysCopy)?;
        let options = SubmitOptions::flush_of(self.frame);
        self.queue.submit(work, options).map(drop)
    }

    pub fn upload(self) -> Result<()> {
        let Self {
            queue,
            frame,
            rows,
            data,
            source,
        } = self;
        let lanes = match source {
            Source::Staged(lanes) => lanes,
            Source::Imported(ImportedBytes { import, span }) => {
                let write = Transfer::Write {
                    from: span,
                    stride: rows.stride,
                    to: rows.area.texels,
                };
                let mut draft = queue.draft(Some(frame));
                draft.recording.write_texels(rows.area, [write])?;
                return queue.lend(|| queue.submit_chunk(frame, draft, import));
            }
        };
        let stride = rows.area.staged_stride();
        let stage = |band: Band, lane: &mut Lane, draft: &mut Draft| {
            let bytes = repack_rows(&queue.device, rows, data, band, &mut lane.repacked)?;
            let block = &lane.slots[0].block;
            // SAFETY: the block is this lane's, and its last copy is complete.
            unsafe { block.write(0, bytes) }?;
            let write = Transfer::Write {
                from: block.span(0),
                stride,
                to: band.texels,
            };
            let area = rows.area.with_texels(band.texels);
            draft.recording.write_texels(area, [write])
        };
        let bands = rows.area.texels.bands(stride, STAGING_CHUNK);
        queue.upload_chunks(frame, lanes, bands, stage)
    }
}

impl Queue {
    /// Has `stage` write each chunk to a lane's current block and record its copy, and submits that.
    fn upload_chunks<I: Iterator + Send>(
        self: &Arc<Self>,
        frame: u64,
        lanes: Vec<Lane>,
        chunks: I,
        stage: impl Fn(I::Item, &mut Lane, &mut Draft) -> Result<()> + Sync,
    ) -> Result<()> {
        // A helper would wait for this thread's report for ever.
        self.check_not_hosting()?;
        Chunks::share_among(&self.device, chunks, lanes, |mut lane, chunks| {
            while let Some(chunk) = chunks.next() {
                lane.swap();
                self.pace(lane.current().serial)?;
                let mut draft = self.draft(Some(frame));
                stage(chunk, &mut lane, &mut draft)?;
                let block = lane.current().block.clone();
                lane.current().serial = self.submit_chunk(frame, draft, block)?;
            }
            Ok(())
        })
    }

    /// Submits one chunk of an upload. `source` lives until that is complete.
    fn submit_chunk(
        self: &Arc<Self>,
        frame: u64,
        draft: Draft,
        source: Arc<dyn Send + Sync>,
    ) -> Result<u64> {
        let mut work = draft.plan(ReadbackPolicy::AlwaysCopy)?;
        work.memory.scratch.hold(source);
        self.submit(work, SubmitOptions::flush_of(frame))
    }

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
