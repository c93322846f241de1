//! Memory that the CPU writes and commands read: uploads and transient data.
//!
//! Small pieces are *gathered* in ordinary memory, and written to their chunks in one go just before submission. That
//! keeps locks and uncached memory out of recording, and lets an upload go straight to its buffer instead. Large data
//! gets a block of its own, and is written at once.

use super::{Block, Device};
use crate::backend::{Memory, Span};
use parking_lot::Mutex;
use rhi_shader::Result;
use std::sync::Arc;

/// The most bytes that are gathered as one piece.
pub(crate) const MAX_GATHERED: usize = 64 << 10;
const MAX_CHUNK: usize = 1 << 20;
/// Enough for the texels of any format, and for the instances of an acceleration structure.
const UPLOAD_ALIGNMENT: usize = 16;
const MAX_SPARE_VECTORS: usize = 16;
/// The most bytes that those hold together, so that one huge recording does not cost its memory for good.
const MAX_SPARE_BYTES: usize = 128 << 20;

/// Empty vectors that have kept their capacity, for gathering.
#[derive(Default)]
pub(super) struct SpareBytes(Mutex<Vec<Vec<u8>>>);

impl SpareBytes {
    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

/// A block that holds many gathered pieces.
struct Chunk {
    block: Block,
    /// Where its bytes start among the gathered ones.
    start: usize,
    /// How many of its pieces the GPU reads.
    pieces_in_use: usize,
}

/// One gathered piece.
#[derive(Clone, Copy)]
pub(crate) struct Gathered {
    /// Where the GPU finds it.
    pub span: Span,
    /// Bytes from the start of its chunk.
    pub offset: u32,
    chunk: u32,
}

impl Gathered {
    pub fn chunk_start(self) -> Span {
        Span {
            offset: self.span.offset - u64::from(self.offset),
            ..self.span
        }
    }
}

/// The staging of one recording, or of one plan. It has to live until the GPU is done with that.
pub(crate) struct Staging {
    device: Arc<Device>,
    smallest_chunk: usize,
    bytes: Vec<u8>,
    chunks: Vec<Chunk>,
    /// The chunks before this one have been written, and take no more.
    first_open_chunk: usize,
    large: Vec<Block>,
    size: u64,
}

impl Staging {
    /// Makes staging whose chunks start at `smallest_chunk` bytes, and grow with use.
    pub fn new(device: &Arc<Device>, smallest_chunk: usize) -> Self {
        Self {
            device: device.clone(),
            smallest_chunk,
            bytes: Vec::new(),
            chunks: Vec::new(),
            first_open_chunk: 0,
            large: Vec::new(),
            size: 0,
        }
    }

    /// The bytes of the device's memory that it holds.
    #[inline]
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Adds a piece, at a multiple of `alignment`, which is a power of two.
    #[inline]
    pub fn gather(&mut self, bytes: &[u8], alignment: usize) -> Result<Gathered> {
        let offset = match self.room_for(bytes.len(), alignment) {
            Some(offset) => offset,
            None => self.add_chunk(bytes.len()).map(|()| 0)?,
        };
        let index = self.chunks.len() - 1;
        let chunk = &mut self.chunks[index];
        let start = chunk.start + offset;
        chunk.pieces_in_use += 1;
        if self.bytes.len() < start {
            self.bytes.resize(start, 0);
        }
        self.bytes.extend_from_slice(bytes);
        Ok(Gathered {
            span: chunk.block.span(offset as u64),
            offset: offset as u32,
            chunk: index as u32,
        })
    }

    /// The offset at which the last chunk has room for a piece, if it has.
    #[inline]
    fn room_for(&self, size: usize, alignment: usize) -> Option<usize> {
        let chunk = self.chunks[self.first_open_chunk..].last()?;
        // A division would take as long as the rest of a small upload.
        let offset = (self.bytes.len() - chunk.start + alignment - 1) & !(alignment - 1);
        (offset + size <= chunk.block.capacity() as usize).then_some(offset)
    }

    #[cold]
    fn add_chunk(&mut self, least: usize) -> Result<()> {
        let wanted = self
            .bytes
            .len()
            .clamp(self.smallest_chunk, MAX_CHUNK)
            .max(least);
        let block = Block::new(&self.device, wanted as u64, Memory::Transient)?;
        if self.chunks.is_empty() {
            self.bytes = self.device.spare_bytes.0.lock().pop().unwrap_or_default();
        }
        let capacity = block.capacity() as usize;
        self.device
            .allocate_on_cpu(capacity, || self.bytes.try_reserve(capacity).ok())?;
        self.size += block.capacity();
        self.chunks.push(Chunk {
            block,
            start: self.bytes.len(),
            pieces_in_use: 0,
        });
        Ok(())
    }

    /// Gathers bytes that are the source of a copy.
    #[inline]
    pub fn gather_upload(&mut self, bytes: &[u8]) -> Result<Gathered> {
        self.gather(bytes, UPLOAD_ALIGNMENT)
    }

    /// Gathers rows of texels, where the driver can copy them all at once.
    pub fn gather_rows(&mut self, bytes: &[u8]) -> Result<Gathered> {
        let alignment = self.device.capabilities.copy_rules.rows_offset_alignment;
        self.gather(bytes, UPLOAD_ALIGNMENT.max(alignment as usize))
    }

    /// Stages rows of texels of any size, likewise.
    pub fn stage_rows(&mut self, bytes: &[u8]) -> Result<Span> {
        if bytes.len() <= MAX_GATHERED {
            return Ok(self.gather_rows(bytes)?.span);
        }
        self.stage(bytes, Memory::Staging)
    }

    /// Puts bytes of any size where the GPU can use them. `memory` says how it will, if they are many.
    pub fn stage(&mut self, bytes: &[u8], memory: Memory) -> Result<Span> {
        if bytes.len() <= MAX_GATHERED {
            return Ok(self.gather_upload(bytes)?.span);
        }
        let block = Block::new(&self.device, bytes.len() as u64, memory)?;
        // SAFETY: nothing else has the block yet.
        unsafe { block.fill(bytes) }?;
        let span = block.span(0);
        self.size += block.capacity();
        self.large.push(block);
        Ok(span)
    }

    /// Gives the bytes of a piece that the GPU will not read after all.
    pub fn withdraw(&mut self, piece: Gathered, size: usize) -> &[u8] {
        let chunk = &mut self.chunks[piece.chunk as usize];
        chunk.pieces_in_use -= 1;
        &self.bytes[chunk.start + piece.offset as usize..][..size]
    }

    /// Writes the bytes that were gathered since the last call to their chunks.
    pub fn write(&mut self) -> Result<()> {
        while let Some(chunk) = self.chunks.get(self.first_open_chunk) {
            let next = self.chunks.get(self.first_open_chunk + 1);
            let end = next.map_or(self.bytes.len(), |next| next.start);
            if chunk.pieces_in_use > 0 {
                // SAFETY: the chunk is ours alone, and is written this once, before any work that reads it is submitted.
                unsafe { chunk.block.write(0, &self.bytes[chunk.start..end]) }?;
            }
            self.first_open_chunk += 1;
        }
        Ok(())
    }

    /// Lets go of the gathered bytes, once they are written and no piece will be added or withdrawn.
    pub fn release_bytes(&mut self) {
        let mut bytes = std::mem::take(&mut self.bytes);
        if bytes.capacity() > 0 {
            bytes.clear();
            let mut spare = self.device.spare_bytes.0.lock();
            let kept: usize = spare.iter().map(Vec::capacity).sum();
            if spare.len() < MAX_SPARE_VECTORS && kept + bytes.capacity() <= MAX_SPARE_BYTES {
                spare.push(bytes);
            }
        }
    }
}
