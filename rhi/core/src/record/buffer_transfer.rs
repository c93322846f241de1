//! Uploads, copies and fills of buffers. Any offset and size works.

use super::segment::Upload;
use super::staging::MAX_GATHERED;
use super::{Recorder, Work};
use crate::backend::{Access, Memory, Span, Transfer};
use crate::queue::STREAM_THRESHOLD;
use crate::resource::Ownership;
use crate::{Buffer, BufferSlice, Result, ensure};
use bytemuck::Pod;
use smallvec::SmallVec;

/// Without native fills, a staged pattern of at most this size is copied over and over.
const MAX_PATTERN: u64 = 1 << 20;

impl Recorder {
    #[inline]
    pub(super) fn check_slice(&self, slice: BufferSlice<'_>) -> Result<()> {
        self.device
            .check_owns(slice.buffer.device(), slice.buffer.name())?;
        slice.checked().map(drop)
    }

    /// Writes `data` at `offset` bytes into a buffer. The data is copied before this returns.
    ///
    /// A frame's staging is bounded, so a large upload, or one after many, submits the frame so far and may wait.
    #[doc(alias = "uploadStaticBuffer", alias = "updateDynamicBuffer")]
    pub fn upload_buffer<T: Pod>(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        data: &[T],
    ) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        let to = BufferSlice::at(buffer, offset, bytes.len() as u64);
        self.end_pass();
        self.check_slice(to)?;
        if bytes.is_empty() {
            return Ok(());
        }
        if to.size() > STREAM_THRESHOLD && self.frame.may_flush {
            self.flush(None)?;
            return self.device.stream_upload(to, bytes);
        }
        self.make_room(to.size())?;
        let segment = &mut *self.segment;
        let track = segment.resources.buffer(buffer);
        let is_first = segment.resources.tracker.tracks[track as usize]
            .first
            .is_empty();
        let is_writable = buffer.is_mapped() && matches!(buffer.0.ownership, Ownership::Ours);
        if !(is_first && is_writable && bytes.len() <= MAX_GATHERED) {
            let from = segment.staging.stage(&self.device, bytes)?;
            return self.copy_from_staging(from, to, to.is_whole());
        }
        let piece = segment.staging.gather(&self.device, bytes, 16)?;
        segment
            .resources
            .claim(track, Access::COPY_WRITE, to.is_whole())?;
        let transfer = Some(Transfer::Copy {
            from: piece.span,
            to: to.span(),
            size: to.size(),
        });
        segment.uploads.push(Upload {
            buffer: buffer.clone(),
            offset,
            piece,
            transfer,
        });
        segment.commit(Work::Upload(segment.uploads.len() as u32 - 1));
        Ok(())
    }

    /// `overwrites` says that this copy, or the stream that it belongs to, fills the whole buffer.
    pub(crate) fn copy_from_staging(
        &mut self,
        from: Span,
        to: BufferSlice<'_>,
        overwrites: bool,
    ) -> Result<()> {
        self.segment
            .resources
            .claim_buffer(to.buffer, Access::COPY_WRITE, overwrites)?;
        self.segment.commit_transfers([Transfer::Copy {
            from,
            to: to.span(),
            size: to.size(),
        }]);
        Ok(())
    }

    pub(crate) fn copy_to_staging(&mut self, from: BufferSlice<'_>, to: Span) -> Result<()> {
        self.segment
            .resources
            .claim_buffer(from.buffer, Access::COPY_READ, false)?;
        self.segment.commit_transfers([Transfer::Copy {
            from: from.span(),
            to,
            size: from.size(),
        }]);
        self.segment.reads_back = true;
        Ok(())
    }

    /// Keeps untracked staging alive until the work is done.
    pub(crate) fn retain(&mut self, staging: &Buffer) {
        self.segment.staging.retained.push(staging.clone());
    }

    pub(super) fn check_copy(&self, from: BufferSlice<'_>, to: BufferSlice<'_>) -> Result<()> {
        self.check_slice(from)?;
        self.check_slice(to)?;
        let (size, room, name) = (from.size(), to.size(), to.buffer.name());
        ensure!(
            size <= room,
            OutOfRange,
            "{size} bytes do not fit in the {room} given of {name}; copy a shorter slice"
        );
        Ok(())
    }

    /// Copies all of `from` to the start of `to`. They may be in one buffer, and may overlap.
    pub fn copy_buffer<'b>(
        &mut self,
        from: impl Into<BufferSlice<'b>>,
        to: impl Into<BufferSlice<'b>>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        self.end_pass();
        self.check_copy(from, to)?;
        let to = BufferSlice::at(to.buffer, to.start, from.size());
        if from.size() == 0 {
            Ok(())
        } else if from.buffer == to.buffer {
            let between = Buffer::internal(&self.device, from.size(), Memory::Device)?;
            self.copy_between(from, between.slice(..))?;
            self.copy_between(between.slice(..), to)
        } else {
            self.copy_between(from, to)
        }
    }

    fn copy_between(&mut self, from: BufferSlice<'_>, to: BufferSlice<'_>) -> Result<()> {
        self.segment
            .resources
            .claim_buffer(from.buffer, Access::COPY_READ, false)?;
        self.copy_from_staging(from.span(), to, to.is_whole())
    }

    /// Repeats the four little-endian bytes of `value` over a buffer or a slice, from its start.
    pub fn fill_buffer<'b>(&mut self, slice: impl Into<BufferSlice<'b>>, value: u32) -> Result<()> {
        let slice = slice.into();
        self.end_pass();
        self.check_slice(slice)?;
        let (to, size) = (slice.span(), slice.size());
        let head = (to.offset.next_multiple_of(4) - to.offset).min(size);
        let body = if self.device.capabilities.fills {
            (size - head) & !3
        } else {
            0
        };
        let mut transfers = SmallVec::<[Transfer; 3]>::new();
        let mut copied = [0..size, 0..0];
        if body > 0 {
            transfers.push(Transfer::Fill {
                to: to.skip(head),
                size: body,
                value: value.rotate_right(8 * head as u32),
            });
            copied = [0..head, head + body..size];
        }
        for range in copied.into_iter().filter(|range| !range.is_empty()) {
            let words = (range.end - range.start).min(MAX_PATTERN).div_ceil(4);
            let pattern = SmallVec::<[u32; 1]>::from_elem(
                value.rotate_right(8 * (range.start % 4) as u32).to_le(),
                words as usize,
            );
            let from = self
                .segment
                .staging
                .stage(&self.device, bytemuck::cast_slice(&pattern))?;
            let copy = |start: u64| Transfer::Copy {
                from,
                to: to.skip(start),
                size: (range.end - start).min(MAX_PATTERN),
            };
            transfers.extend(range.clone().step_by(MAX_PATTERN as usize).map(copy));
        }
        if size > 0 {
            self.segment.resources.claim_buffer(
                slice.buffer,
                Access::COPY_WRITE,
                slice.is_whole(),
            )?;
            self.segment.commit_transfers(transfers);
        }
        Ok(())
    }
}
