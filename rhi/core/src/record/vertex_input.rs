//! The vertex and index buffers of a render pass.

use super::{MAX_VERTEX_BUFFERS, NONE, Segment};
use crate::backend::{Access, Command, Memory, Span, Transfer, VertexBufferState};
use crate::device::Device;
use crate::{Buffer, BufferUsage, Result, bail, ensure, error};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

/// The type of each index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IndexFormat {
    /// `u16`.
    Uint16,
    /// `u32`.
    Uint32,
}

impl IndexFormat {
    /// Bytes in an index.
    pub fn size(self) -> u32 {
        if self == Self::Uint16 { 2 } else { 4 }
    }
}

/// Part of a buffer, or transient data.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Source {
    pub span: Span,
    pub size: u64,
    /// `NONE` for transient data, which nothing writes.
    pub track: u32,
}

impl Source {
    fn short_size(self) -> u32 {
        self.size.try_into().unwrap_or(u32::MAX)
    }

    fn claim(self, segment: &mut Segment, access: Access) -> Result<()> {
        if self.track == NONE {
            Ok(())
        } else {
            segment.resources.claim(self.track, access, false)
        }
    }
}

#[derive(Default)]
pub(super) struct VertexInput {
    buffers: [Option<Source>; MAX_VERTEX_BUFFERS],
    indices: Option<(IndexFormat, Source)>,
    /// A bit for each slot that is bound as it stands.
    bound: u32,
    indices_bound: bool,
    /// For each of the pipeline's buffers: its slot, its step rate, and the number of its elements.
    counts: SmallVec<[(usize, u32, u64); 4]>,
    pub index_copies: Vec<Transfer>,
}

impl VertexInput {
    #[inline]
    pub fn set_buffer(&mut self, slot: usize, source: Option<Source>) {
        if self.buffers[slot] != source {
            self.buffers[slot] = source;
            self.bound &= !(1 << slot);
        }
    }

    #[inline]
    pub fn set_indices(&mut self, indices: Option<(IndexFormat, Source)>) {
        self.indices_bound &= self.indices == indices;
        self.indices = indices;
    }

    /// Makes the next draw bind everything.
    pub fn forget(&mut self) {
        (self.bound, self.indices_bound) = (0, false);
    }

    #[inline]
    pub fn is_bound(&self) -> bool {
        self.bound == !0
    }

    pub fn bind(&mut self, segment: &mut Segment, wanted: &[VertexBufferState]) -> Result<()> {
        self.counts.clear();
        for (
            index,
            &VertexBufferState {
                slot,
                stride,
                step_rate,
                extent,
                ..
            },
        ) in wanted.iter().enumerate()
        {
            let unbound = || {
                error!(
                    Binding,
                    "the pipeline reads vertex buffer {slot}; call `set_vertex_buffer` first"
                )
            };
            let source = self.buffers[slot].ok_or_else(unbound)?;
            let elements = source
                .size
                .checked_sub(extent.into())
                .map_or(0, |rest| rest / u64::from(stride) + 1);
            self.counts.push((slot, step_rate, elements));
            if self.bound >> slot & 1 == 0 && elements > 0 {
                source.claim(segment, Access::VERTEX)?;
                segment.commands.push(Command::SetVertexBuffer {
                    slot: index as u8,
                    size: source.short_size(),
                    start: source.span,
                });
            }
        }
        self.bound = !0;
        Ok(())
    }

    /// Binds the index buffer, and checks that it holds indices up to `end`.
    #[inline]
    pub fn bind_indices(&mut self, segment: &mut Segment, end: u32) -> Result<()> {
        let Some((format, source)) = self.indices else {
            bail!(
                Binding,
                "the draw is indexed; call `set_index_buffer` first"
            )
        };
        let count = if format == IndexFormat::Uint16 {
            source.size / 2
        } else {
            source.size / 4
        };
        ensure!(
            u64::from(end) <= count,
            OutOfRange,
            "the draw needs {end} indices, and the index buffer holds {count}"
        );
        if !self.indices_bound {
            source.claim(segment, Access::INDEX)?;
            segment.commands.push(Command::SetIndexBuffer {
                format,
                size: source.short_size(),
                start: source.span,
            });
            self.indices_bound = true;
        }
        Ok(())
    }

    /// Has the indices copied to the start of a native buffer before the pass, unless they are there already.
    pub fn move_indices_to_start(
        &mut self,
        device: &Arc<Device>,
        segment: &mut Segment,
    ) -> Result<()> {
        let Some((format, source)) = self
            .indices
            .filter(|(_, source)| source.span.offset != 0 && source.size > 0)
        else {
            return Ok(());
        };
        let copy = Buffer::allocate(
            device,
            BufferUsage::INDEX.into(),
            source.size,
            Memory::Device,
        )?;
        source.claim(segment, Access::COPY_READ)?;
        self.index_copies.push(Transfer::Copy {
            from: source.span,
            to: copy.span(0),
            size: source.size,
        });
        self.set_indices(Some((
            format,
            Source {
                span: copy.span(0),
                size: source.size,
                track: NONE,
            },
        )));
        segment.staging.retained.push(copy);
        Ok(())
    }

    /// Checks that the buffers hold vertices up to `vertices`, and these instances.
    #[inline]
    pub fn check(&self, vertices: u32, instances: &Range<u32>) -> Result<()> {
        let end = vertices | instances.end;
        ensure!(
            end <= i32::MAX as u32,
            LimitExceeded,
            "vertices and instances are numbered below {}",
            i32::MAX
        );
        for &(slot, step_rate, elements) in &self.counts {
            let needed = match step_rate {
                0 => vertices,
                1 => instances.end,
                _ => instances.start + (instances.end - instances.start).div_ceil(step_rate),
            };
            ensure!(
                u64::from(needed) <= elements,
                OutOfRange,
                "the draw needs {needed} elements of vertex buffer {slot}, which holds {elements}"
            );
        }
        Ok(())
    }
}
