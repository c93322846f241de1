//! Streams uploads to buffers and textures.

use super::{CHUNK, Chunks, Lane};
use crate::backend::{Band, Memory, Transfer, WORD};
use crate::device::Device;
use crate::plan::{Draft, PlannedWork, ReadbackPolicy, STAGING_CHUNK};
use crate::queue::{Queue, SubmitOptions};
use crate::record::{TexelRows, repack_rows};
use crate::resource::{BufferSlice, ImportedBytes};
use rhi_shader::Result;
use std::sync::Arc;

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
}
