//! Uploads, copies and fills of buffers. They are stored as asked for, at any offset and size, and `plan` lowers them.

use super::Recording;
use crate::backend::{Access, Memory, Span, Transfer};
use crate::device::MAX_GATHERED;
use crate::resource::BufferSlice;
use crate::sync::Contents;
use rhi_shader::{Result, ensure};

impl Recording {
    /// Stages `bytes`, and records their copy to a checked slice of the same size.
    #[inline]
    pub fn upload_buffer(&mut self, to: BufferSlice<'_>, bytes: &[u8]) -> Result<()> {
        if (1..=MAX_GATHERED).contains(&bytes.len()) {
            self.end_open_pass();
            return self.upload_few_bytes(to, bytes);
        }
        self.end_pass();
        if bytes.is_empty() {
            return Ok(());
        }
        let from = self.transient.staging.stage(bytes, Memory::Staging)?;
        self.commit_copy_to(from, to)
    }

    /// Claims `to`, and commits a copy to it. The source is either claimed already, or is staging that nothing tracks
    /// and that the caller keeps alive.
    pub fn commit_copy_to(&mut self, from: Span, to: BufferSlice<'_>) -> Result<()> {
        self.segment
            .resources
            .claim_buffer(to, Access::COPY_WRITE, Contents::Overwritten)?;
        self.segment.commit_transfers([Transfer::Copy {
            from,
            to: to.span(),
            size: to.size(),
        }]);
        Ok(())
    }

    /// Records a copy to staging, for the CPU to read. The slice may reach into the padding after its buffer.
    pub fn copy_to_staging(&mut self, from: BufferSlice<'_>, to: Span) -> Result<()> {
        let inside = BufferSlice {
            end: from.end.min(from.buffer.size()),
            ..from
        };
        self.segment
            .resources
            .claim_buffer(inside, Access::COPY_READ, Contents::Needed)?;
        self.segment.commit_transfers([Transfer::Copy {
            from: from.span(),
            to,
            size: from.size(),
        }]);
        self.segment.copies_to_cpu = true;
        Ok(())
    }

    pub fn check_buffer_copy(&self, from: BufferSlice<'_>, to: BufferSlice<'_>) -> Result<()> {
        from.check(&self.device)?;
        to.check(&self.device)?;
        ensure!(
            from.size() <= to.size(),
            OutOfRange,
            "{} bytes do not fit in the {} given of {}; copy a shorter slice",
            from.size(),
            to.size(),
            to.buffer.name()
        );
        Ok(())
    }

    pub fn copy_buffer(&mut self, from: BufferSlice<'_>, to: BufferSlice<'_>) -> Result<()> {
        self.end_pass();
        self.check_buffer_copy(from, to)?;
        if from.size() == 0 || from.span() == to.span() {
            return Ok(());
        }
        self.segment
            .resources
            .claim_buffer(from, Access::COPY_READ, Contents::Needed)?;
        self.commit_copy_to(
            from.span(),
            BufferSlice::at(to.buffer, to.start, from.size()),
        )
    }

    pub fn fill_buffer(&mut self, slice: BufferSlice<'_>, value: u32) -> Result<()> {
        self.end_pass();
        slice.check(&self.device)?;
        if slice.size() > 0 {
            self.segment.resources.claim_buffer(
                slice,
                Access::COPY_WRITE,
                Contents::Overwritten,
            )?;
            self.segment.commit_transfers([Transfer::Fill {
                to: slice.span(),
                size: slice.size(),
                value,
            }]);
        }
        Ok(())
    }
}
