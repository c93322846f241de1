//! Lowers copies and fills of buffers, at any offset and size, to those that the driver takes.

use super::actions::{ALL_WORK, Lowering};
use super::scratch::MAX_ZEROS;
use crate::backend::{Access, BYTE_MOVE_HEADER, Span, Transfer, WORD};
use rhi_shader::Result;

/// The most bytes that pass through scratch memory at a time.
const MAX_CHUNK: u64 = 4 << 20;

/// The whole words around some bytes.
pub(super) struct Words {
    pub start: Span,
    pub size: u64,
    /// The bytes of the first word that precede those.
    pub lead: u64,
}

impl Words {
    pub fn around(first: Span, size: u64) -> Self {
        let lead = first.offset % WORD;
        Self {
            start: Span {
                offset: first.offset - lead,
                ..first
            },
            size: (lead + size).next_multiple_of(WORD),
            lead,
        }
    }
}

/// The starts of the chunks of a move along one axis, in an order that reads each chunk before it is overwritten.
pub(super) fn chunk_starts(length: u64, chunk: u64, moves_up: bool) -> impl Iterator<Item = u64> {
    let count = length.div_ceil(chunk);
    (0..count).map(move |step| chunk * if moves_up { count - 1 - step } else { step })
}

impl Lowering<'_> {
    /// Copies bytes. The two ranges may overlap.
    #[inline]
    pub fn copy(&mut self, from: Span, to: Span, size: u64) -> Result<()> {
        let is_aligned =
            !self.rules.whole_words || (from.offset | to.offset | size).is_multiple_of(WORD);
        let is_within_buffer = from.buffer == to.buffer;
        let overlaps = is_within_buffer && from.offset.abs_diff(to.offset) < size;
        if is_aligned && !overlaps && (self.rules.within_buffer || !is_within_buffer) {
            self.transfer(Transfer::Copy { from, to, size });
            return Ok(());
        }
        for start in chunk_starts(size, MAX_CHUNK, to.offset > from.offset) {
            let chunk = MAX_CHUNK.min(size - start);
            if is_aligned {
                self.copy_through_scratch(from.skip(start), to.skip(start), chunk)?;
            } else {
                self.copy_by_shader(from.skip(start), to.skip(start), chunk)?;
            }
        }
        Ok(())
    }

    fn copy_through_scratch(&mut self, from: Span, to: Span, size: u64) -> Result<()> {
        let scratch = self.scratch.transfer_buffer(size)?;
        self.barrier(Access::COPIES, Access::COPIES);
        self.transfer(Transfer::Copy {
            from,
            to: scratch,
            size,
        });
        self.barrier(Access::COPIES, Access::COPIES);
        self.transfer(Transfer::Copy {
            from: scratch,
            to,
            size,
        });
        Ok(())
    }

    /// Brings the words around both ranges into one buffer, moves the bytes there, and sends the result back. Those
    /// words hold bytes that the operation has not claimed, so it is ordered against all other work.
    fn copy_by_shader(&mut self, from: Span, to: Span, size: u64) -> Result<()> {
        let source = Words::around(from, size);
        let destination = Words::around(to, size);
        let total = BYTE_MOVE_HEADER + source.size + destination.size;
        let scratch = self.scratch.transfer_buffer(total)?;
        let result = scratch.skip(BYTE_MOVE_HEADER + source.size);
        let header =
            [source.lead, source.size + destination.lead, size, 0].map(|value| value as u32);
        let header = self.scratch.words(&header)?;

        self.barrier(ALL_WORK, Access::COPIES);
        self.transfer(Transfer::Copy {
            from: header,
            to: scratch,
            size: BYTE_MOVE_HEADER,
        });
        self.transfer(Transfer::Copy {
            from: source.start,
            to: scratch.skip(BYTE_MOVE_HEADER),
            size: source.size,
        });
        self.transfer(Transfer::Copy {
            from: destination.start,
            to: result,
            size: WORD,
        });
        let last_word = destination.size - WORD;
        if last_word > 0 {
            self.transfer(Transfer::Copy {
                from: destination.start.skip(last_word),
                to: result.skip(last_word),
                size: WORD,
            });
        }
        self.barrier(Access::COPIES, Access::COMPUTE_WRITE);
        self.transfer(Transfer::MoveBytes {
            buffer: scratch.buffer,
            size: total,
            words: (destination.size / WORD) as u32,
        });
        self.barrier(Access::COMPUTE_WRITE, Access::COPIES);
        self.transfer(Transfer::Copy {
            from: result,
            to: destination.start,
            size: destination.size,
        });
        self.barrier(Access::COPIES, ALL_WORK);
        Ok(())
    }

    /// Repeats the four little-endian bytes of `value` from `to` on.
    pub fn fill(&mut self, to: Span, size: u64, value: u32) -> Result<()> {
        let head = (to.offset.next_multiple_of(WORD) - to.offset).min(size);
        let body = (size - head) / WORD * WORD;
        let tail = size - head - body;
        // The pattern as it lies in each whole word.
        let word = value.rotate_right(u8::BITS * head as u32);
        self.fill_part_of_word(to, head, value)?;
        if body > 0 {
            self.fill_words(to.skip(head), body, word)?;
        }
        self.fill_part_of_word(to.skip(head + body), tail, word)
    }

    fn fill_part_of_word(&mut self, to: Span, size: u64, value: u32) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        let from = self.scratch.words(&[value.to_le()])?;
        self.copy(from, to, size)
    }

    fn fill_words(&mut self, to: Span, size: u64, value: u32) -> Result<()> {
        if self.rules.fills_any_value || (value == 0 && self.rules.fills_zeros) {
            self.transfer(Transfer::Fill { to, size, value });
            Ok(())
        } else if value == 0 {
            self.fill_from_zeros(to, size)
        } else {
            self.fill_by_doubling(to, size, value)
        }
    }

    fn fill_from_zeros(&mut self, to: Span, size: u64) -> Result<()> {
        let from = self.scratch.zeros(size.min(MAX_ZEROS))?;
        for start in chunk_starts(size, MAX_ZEROS, false) {
            self.transfer(Transfer::Copy {
                from,
                to: to.skip(start),
                size: MAX_ZEROS.min(size - start),
            });
        }
        Ok(())
    }

    /// Stages only the start of the pattern, and then copies what is filled after itself until the end.
    fn fill_by_doubling(&mut self, to: Span, size: u64, value: u32) -> Result<()> {
        let start = self.scratch.pattern(value, size)?;
        self.transfer(Transfer::Copy {
            from: start.span,
            to,
            size: start.size,
        });
        let mut filled = start.size;
        while filled < size {
            let more = filled.min(size - filled);
            self.barrier(Access::COPY_WRITE, Access::COPY_READ);
            self.copy(to, to.skip(filled), more)?;
            filled += more;
        }
        if size > start.size {
            // Later work waits only for the write that the fill has claimed.
            self.barrier(Access::COPY_READ, Access::COPY_WRITE);
        }
        Ok(())
    }
}
