//! The vertex and index buffers of a render pass.

use super::Recording;
use super::resources::Resources;
use super::segment::Segment;
use crate::backend::{Access, Command, Memory, Span, VertexBufferState};
use crate::resource::BufferSlice;
use crate::sync::{Claim, Contents, Interval};
use crate::types::{BufferUsage, IndexFormat, MAX_VERTEX_BUFFERS};
use rhi_shader::{Result, bail, ensure, error};
use smallvec::SmallVec;
use std::ops::Range;

const VERTEX_ALIGNMENT: u32 = 4;

/// Part of a buffer, or transient data.
#[derive(Clone, Copy, PartialEq)]
struct Source {
    start: Span,
    size: u64,
    /// What a draw that reads it claims. Nothing writes transient data, so that has no claim.
    claim: Option<Claim>,
}

impl Source {
    /// Its size as commands state it.
    fn short_size(self) -> u32 {
        self.size.try_into().unwrap_or(u32::MAX)
    }

    fn claim(self, resources: &mut Resources) -> Result<()> {
        self.claim.map_or(Ok(()), |claim| resources.claim(&claim))
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Indices {
    format: IndexFormat,
    source: Source,
}

/// How far draws can go in one of the pipeline's vertex buffers.
struct Supply {
    slot: usize,
    step_rate: u32,
    elements: u64,
}

#[derive(Default)]
pub(super) struct VertexInput {
    buffers: [Option<Source>; MAX_VERTEX_BUFFERS],
    indices: Option<Indices>,
    /// A bit for each slot that the commands show as it stands.
    encoded_slots: u32,
    are_indices_encoded: bool,
    supplies: SmallVec<[Supply; 4]>,
}

impl VertexInput {
    /// Makes the next draw encode everything.
    #[inline]
    pub fn invalidate(&mut self) {
        self.encoded_slots = 0;
        self.are_indices_encoded = false;
    }

    #[inline]
    pub fn is_encoded(&self) -> bool {
        self.encoded_slots == u32::MAX
    }

    /// Claims and encodes those of a pipeline's vertex buffers that have changed.
    pub fn encode_buffers(
        &mut self,
        wanted: &[VertexBufferState],
        resources: &mut Resources,
        commands: &mut Vec<Command>,
    ) -> Result<()> {
        self.supplies.clear();
        for (position, buffer) in wanted.iter().enumerate() {
            let slot = buffer.slot;
            let Some(source) = self.buffers[slot] else {
                bail!(
                    Binding,
                    "the pipeline reads vertex buffer {slot}; call `set_vertex_buffer` first"
                );
            };
            // The last element needs only its attributes, not a whole stride.
            let after_first = source.size.checked_sub(buffer.extent.into());
            let elements = after_first.map_or(0, |rest| rest / u64::from(buffer.stride) + 1);
            self.supplies.push(Supply {
                slot,
                step_rate: buffer.step_rate,
                elements,
            });
            let is_encoded = self.encoded_slots & 1 << slot != 0;
            if !is_encoded && elements > 0 {
                source.claim(resources)?;
                commands.push(Command::SetVertexBuffer {
                    slot: position as u8,
                    size: source.short_size(),
                    start: source.start,
                });
            }
        }
        self.encoded_slots = u32::MAX;
        Ok(())
    }

    /// Checks that the index buffer holds indices up to `end`, and claims and encodes it if it has changed.
    #[inline]
    pub fn encode_indices(&mut self, segment: &mut Segment, end: u32) -> Result<()> {
        let Some(Indices { format, source }) = &self.indices else {
            bail!(
                Binding,
                "the draw is indexed; call `set_index_buffer` first"
            );
        };
        let count = source.size >> format.size().ilog2();
        ensure!(
            u64::from(end) <= count,
            OutOfRange,
            "the draw needs {end} indices, and the index buffer holds {count}"
        );
        if !self.are_indices_encoded {
            source.claim(&mut segment.resources)?;
            segment.commands.push(Command::SetIndexBuffer {
                format: *format,
                size: source.short_size(),
                start: source.start,
            });
            self.are_indices_encoded = true;
        }
        Ok(())
    }

    /// Checks that the buffers hold vertices up to `vertices`, and these instances.
    #[inline]
    pub fn check_counts(&self, vertices: u32, instances: &Range<u32>) -> Result<()> {
        let highest = vertices.max(instances.end);
        ensure!(
            highest <= i32::MAX as u32,
            LimitExceeded,
            "vertices and instances are numbered below {}",
            i32::MAX
        );
        for &Supply {
            slot,
            step_rate,
            elements,
        } in &self.supplies
        {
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

impl Recording {
    pub fn set_vertex_buffer(&mut self, slot: u32, vertices: BufferSlice<'_>) {
        let source = self.buffer_source(
            vertices,
            BufferUsage::VERTEX,
            Access::VERTEX,
            VERTEX_ALIGNMENT,
        );
        self.set_vertex_source(slot as usize, source);
    }

    pub fn set_vertex_data(&mut self, slot: u32, bytes: &[u8]) {
        let source = self.transient_source(bytes);
        self.set_vertex_source(slot as usize, source);
    }

    pub fn set_index_buffer(&mut self, format: IndexFormat, indices: BufferSlice<'_>) {
        let source = self.buffer_source(indices, BufferUsage::INDEX, Access::INDEX, format.size());
        self.set_index_source(format, source);
    }

    pub fn set_index_data<T: bytemuck::Pod>(&mut self, format: IndexFormat, indices: &[T]) {
        let are_bytes_or_indices = [1, format.size() as usize].contains(&align_of::<T>());
        let source = if are_bytes_or_indices {
            self.transient_source(bytemuck::cast_slice(indices))
        } else {
            Err(error!(
                InvalidInput,
                "indices of {format:?} cannot be given as `{}`",
                std::any::type_name::<T>()
            ))
        };
        self.set_index_source(format, source);
    }

    fn buffer_source(
        &mut self,
        slice: BufferSlice<'_>,
        usage: BufferUsage,
        access: Access,
        alignment: u32,
    ) -> Result<Source> {
        let buffer = slice.buffer;
        slice.check(&self.device)?;
        buffer.check_usage(usage)?;
        let start = slice.span();
        ensure!(
            start.offset.is_multiple_of(alignment.into()),
            InvalidInput,
            "{} is bound at {}; make that a multiple of {alignment}",
            buffer.name(),
            slice.start
        );
        // Drivers may fetch the rest of the last word.
        let fetched = slice.size().next_multiple_of(alignment.into());
        let range = Interval::new(slice.start, (slice.start + fetched).min(buffer.size()));
        let resource = self.segment.resources.track_buffer(buffer);
        let claim = Claim {
            resource,
            range,
            access,
            contents: Contents::Needed,
        };
        Ok(Source {
            start,
            size: slice.size(),
            claim: Some(claim),
        })
    }

    fn transient_source(&mut self, bytes: &[u8]) -> Result<Source> {
        let start = self.transient.staging.stage(bytes, Memory::Upload)?;
        Ok(Source {
            start,
            size: bytes.len() as u64,
            claim: None,
        })
    }

    fn set_vertex_source(&mut self, slot: usize, source: Result<Source>) {
        if slot >= MAX_VERTEX_BUFFERS {
            let mistake = error!(
                LimitExceeded,
                "there is no vertex buffer slot {slot}; see `max_vertex_buffers`"
            );
            self.pass.bound.note(mistake);
            return;
        }
        let source = self.pass.bound.accept(source);
        let input = &mut self.pass.render.input;
        if input.buffers[slot] != source {
            input.buffers[slot] = source;
            input.encoded_slots &= !(1 << slot);
        }
    }

    fn set_index_source(&mut self, format: IndexFormat, source: Result<Source>) {
        let indices = self
            .pass
            .bound
            .accept(source)
            .map(|source| Indices { format, source });
        let input = &mut self.pass.render.input;
        if input.indices != indices {
            input.indices = indices;
            input.are_indices_encoded = false;
        }
    }
}
