//! Memory that the host writes and a segment's commands read: uploads and transient data.
//!
//! Small pieces are gathered in ordinary memory and written in one go when the segment is submitted. That keeps
//! locks and uncached memory out of recording, and lets an upload go straight to its buffer instead.

use crate::backend::{Bound, Memory, SetId, Span};
use crate::device::{Device, Owned};
use crate::pipeline::SetLayout;
use crate::{Buffer, Result};
use std::ops::Range;
use std::sync::Arc;

/// Larger data gets a buffer of its own, and is written at once.
pub(super) const MAX_GATHERED: usize = 64 << 10;
const MAX_CHUNK: usize = 1 << 20;

struct Chunk {
    buffer: Buffer,
    /// Where its bytes start among the gathered ones.
    start: usize,
    /// How many of its pieces the GPU reads.
    readers: usize,
}

/// Gathered bytes.
#[derive(Clone)]
pub(crate) struct Piece {
    pub span: Span,
    pub range: Range<usize>,
    chunk: usize,
}

impl Piece {
    /// Its offset in the set that [`Staging::set`] gives.
    pub fn dynamic_offset(&self, staging: &Staging) -> u32 {
        (self.range.start - staging.chunks[self.chunk].start) as u32
    }
}

#[derive(Default)]
pub(crate) struct Staging {
    /// Dropped before the buffers that they bind.
    sets: Vec<(usize, Owned<SetId>, Arc<SetLayout>)>,
    chunks: Vec<Chunk>,
    pub bytes: Vec<u8>,
    zeros: Option<(Span, u64)>,
    /// Buffers that only have to outlive the work.
    pub retained: Vec<Buffer>,
}

impl Staging {
    /// Makes room for `size` zeroed bytes.
    #[inline]
    pub fn reserve(
        &mut self,
        device: &Arc<Device>,
        size: usize,
        alignment: usize,
    ) -> Result<Piece> {
        loop {
            if let Some(chunk) = self.chunks.last_mut() {
                let offset = (self.bytes.len() - chunk.start).next_multiple_of(alignment);
                if offset + size <= chunk.buffer.size() as usize {
                    let (span, range) = (
                        chunk.buffer.span(offset as u64),
                        chunk.start + offset..chunk.start + offset + size,
                    );
                    chunk.readers += 1;
                    self.bytes.resize(range.end, 0);
                    return Ok(Piece {
                        span,
                        range,
                        chunk: self.chunks.len() - 1,
                    });
                }
            }
            let capacity = self
                .bytes
                .len()
                .clamp(MAX_GATHERED, MAX_CHUNK)
                .max(size)
                .next_power_of_two();
            let buffer = Buffer::internal(device, capacity as u64, Memory::Upload)?;
            self.chunks.push(Chunk {
                buffer,
                start: self.bytes.len(),
                readers: 0,
            });
        }
    }

    pub fn gather(
        &mut self,
        device: &Arc<Device>,
        bytes: &[u8],
        alignment: usize,
    ) -> Result<Piece> {
        let piece = self.reserve(device, bytes.len(), alignment)?;
        self.bytes[piece.range.clone()].copy_from_slice(bytes);
        Ok(piece)
    }

    /// Puts bytes of any size where the GPU can read them.
    pub fn stage(&mut self, device: &Arc<Device>, bytes: &[u8]) -> Result<Span> {
        if bytes.len() <= MAX_GATHERED {
            return Ok(self.gather(device, bytes, 16)?.span);
        }
        let buffer = Buffer::internal(device, bytes.len() as u64, Memory::Upload)?;
        // SAFETY: nothing else has the buffer yet.
        unsafe { buffer.write(0, bytes) }?;
        let span = buffer.span(0);
        self.retained.push(buffer);
        Ok(span)
    }

    /// At least `size` staged zeros, which are shared.
    pub fn zeros(&mut self, device: &Arc<Device>, size: u64) -> Result<Span> {
        match self.zeros {
            Some((span, known)) if known >= size => Ok(span),
            _ => self
                .stage(device, &vec![0; size as usize])
                .inspect(|&span| self.zeros = Some((span, size))),
        }
    }

    /// A set whose dynamic uniform buffers all lie in the chunk of `piece`.
    pub fn set(&mut self, piece: &Piece, layout: &Arc<SetLayout>) -> Result<SetId> {
        let mut of_chunk = self
            .sets
            .iter()
            .rev()
            .take_while(|(chunk, ..)| *chunk == piece.chunk);
        if let Some((_, set, _)) = of_chunk.find(|(.., known)| Arc::ptr_eq(known, layout)) {
            return Ok(set.id);
        }
        let (span, device) = (
            self.chunks[piece.chunk].buffer.span(0),
            &layout.native.device,
        );
        let bound: Vec<Bound> = layout
            .entries
            .iter()
            .map(|entry| Bound::Buffer(span, entry.padded_size.next_multiple_of(16)))
            .collect();
        let set = device.call("create_set", |driver| {
            driver.create_set(layout.native.id, &bound)
        })?;
        self.sets
            .push((piece.chunk, Owned::new(device, set), layout.clone()));
        Ok(set)
    }

    /// Notes that the GPU will not read `piece` after all.
    pub fn release(&mut self, piece: &Piece) {
        self.chunks[piece.chunk].readers -= 1;
    }

    /// Writes the gathered bytes to their buffers.
    pub fn write(&mut self) -> Result<()> {
        let mut end = self.bytes.len();
        for chunk in self.chunks.iter().rev() {
            if chunk.readers > 0 {
                // SAFETY: only this segment uses its chunks, and it writes them once, before it is first submitted.
                unsafe { chunk.buffer.write(0, &self.bytes[chunk.start..end]) }?;
            }
            end = chunk.start;
        }
        Ok(())
    }

    pub fn clear(&mut self) {
        self.sets.clear();
        self.chunks.clear();
        self.bytes.clear();
        self.retained.clear();
        self.zeros = None;
    }
}
