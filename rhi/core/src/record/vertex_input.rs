//! The vertex and index buffers of a render pass.

use super::Recording;
use super::resources::Resources;
use super::segment::Segment;
use crate::backend::{Access, Command, GraphicsState, Memory, Span};
use crate::resource::BufferSlice;
use crate::sync::{Claim, Contents, Interval, ResourceIndex};
use crate::types::{BufferUsage, IndexFormat, MAX_VERTEX_BUFFERS};
use rhi_shader::{Error, Result, bail, ensure, error};
use smallvec::SmallVec;
use std::ops::Range;

const VERTEX_ALIGNMENT: u32 = 4;

/// Part of a buffer, or transient data.
#[derive(Clone, Copy)]
struct Source {
    start: Span,
    size: u64,
    /// Nothing writes transient data, so that is not tracked.
    resource: Option<ResourceIndex>,
    /// The bytes of that resource which a draw may read.
    range: Interval,
}

/// The other fields follow from these.
impl PartialEq for Source {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.start == other.start && self.size == other.size
    }
}

impl Source {
    /// Its size as commands state it.
    #[inline]
    fn short_size(&self) -> u32 {
        self.size.try_into().unwrap_or(u32::MAX)
    }

    #[inline(always)]
    fn claim(&self, access: Access, resources: &mut Resources) -> Result<()> {
        let Some(resource) = self.resource else {
            return Ok(());
        };
        resources.claim(&Claim {
            resource,
            range: self.range,
            access,
            contents: Contents::Needed,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Indices {
    format: IndexFormat,
    source: Source,
}

/// One of the pipeline's vertex buffers, with what it takes to tell how far draws can go in it.
struct Supply {
    slot: usize,
    step_rate: u32,
    stride: u32,
    /// The last element needs only its attributes, not a whole stride.
    extent: u32,
    size: u64,
}

impl Supply {
    #[inline]
    fn holds(&self, elements: u32) -> bool {
        let Some(last) = elements.checked_sub(1) else {
            return true;
        };
        u64::from(last) * u64::from(self.stride) + u64::from(self.extent) <= self.size
    }

    #[cold]
    fn shortfall(&self, needed: u32) -> Error {
        let after_first = self.size.checked_sub(self.extent.into());
        let elements = after_first.map_or(0, |rest| rest / u64::from(self.stride.max(1)) + 1);
        error!(
            OutOfRange,
            "the draw needs {needed} elements of vertex buffer {}, which holds {elements}",
            self.slot
        )
    }
}

#[derive(Default)]
pub(super) struct VertexInput {
    buffers: [Option<Source>; MAX_VERTEX_BUFFERS],
    indices: Option<Indices>,
    /// A bit for each slot that the commands show as it stands.
    encoded_slots: u32,
    are_indices_encoded: bool,
    /// Whether `supplies` are those of the pipeline in use, and that has been checked against the pass.
    has_pipeline: bool,
    /// Whether that pipeline has a mesh stage.
    is_mesh: bool,
    supplies: SmallVec<[Supply; 4]>,
}

impl VertexInput {
    /// Forgets all buffers, for a new pass.
    pub fn clear(&mut self) {
        for buffer in &mut self.buffers {
            *buffer = None;
        }
        self.indices = None;
        self.invalidate();
    }

    /// Makes the next draw check and encode everything.
    #[inline]
    pub fn invalidate(&mut self) {
        self.encoded_slots = 0;
        self.are_indices_encoded = false;
        self.has_pipeline = false;
    }

    #[inline]
    pub fn is_encoded(&self) -> bool {
        self.encoded_slots == u32::MAX
    }

    #[inline]
    pub fn has_pipeline(&self) -> bool {
        self.has_pipeline
    }

    /// Takes the vertex buffers of a pipeline that suits the pass.
    pub fn set_pipeline(&mut self, state: &GraphicsState) {
        self.is_mesh = state.is_mesh;
        self.supplies.clear();
        for buffer in &state.vertex_buffers {
            self.supplies.push(Supply {
                slot: buffer.slot,
                step_rate: buffer.step_rate,
                stride: buffer.stride,
                extent: buffer.extent,
                size: 0,
            });
        }
        self.has_pipeline = true;
    }

    pub fn check_is_mesh(&self) -> Result<()> {
        ensure!(
            self.is_mesh,
            InvalidInput,
            "the pipeline has no mesh shader; draw vertices with it"
        );
        Ok(())
    }

    /// Claims and encodes those of the pipeline's vertex buffers that have changed.
    #[inline(always)]
    pub fn encode_buffers(&mut self, segment: &mut Segment) -> Result<()> {
        for (position, supply) in self.supplies.iter_mut().enumerate() {
            let slot = supply.slot;
            if self.encoded_slots & 1 << slot != 0 {
                continue;
            }
            let Some(source) = &self.buffers[slot] else {
                bail!(
                    Binding,
                    "the pipeline reads vertex buffer {slot}; call `set_vertex_buffer` first"
                );
            };
            supply.size = source.size;
            if supply.holds(1) {
                source.claim(Access::VERTEX, &mut segment.resources)?;
                segment.commands.push(Command::SetVertexBuffer {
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
            source.claim(Access::INDEX, &mut segment.resources)?;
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
        ensure!(
            !self.is_mesh,
            InvalidInput,
            "the pipeline has a mesh shader; call `draw_mesh_tasks`"
        );
        let highest = vertices.max(instances.end);
        ensure!(
            highest <= i32::MAX as u32,
            LimitExceeded,
            "vertices and instances are numbered below {}",
            i32::MAX
        );
        for supply in &self.supplies {
            let needed = match supply.step_rate {
                0 => vertices,
                1 => instances.end,
                rate => instances.start + (instances.end - instances.start).div_ceil(rate),
            };
            if !supply.holds(needed) {
                return Err(supply.shortfall(needed));
            }
        }
        Ok(())
    }
}

impl Recording {
    #[inline]
    pub fn set_vertex_buffer(&mut self, slot: u32, vertices: BufferSlice<'_>) {
        let source = self.buffer_source(vertices, BufferUsage::VERTEX, VERTEX_ALIGNMENT);
        self.set_vertex_source(slot as usize, source);
    }

    pub fn set_vertex_data(&mut self, slot: u32, bytes: &[u8]) {
        let source = self.transient_source(bytes);
        self.set_vertex_source(slot as usize, source);
    }

    #[inline]
    pub fn set_index_buffer(&mut self, format: IndexFormat, indices: BufferSlice<'_>) {
        let source = self.buffer_source(indices, BufferUsage::INDEX, format.size());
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

    /// `alignment` is a power of two.
    #[inline(always)]
    fn buffer_source(
        &mut self,
        slice: BufferSlice<'_>,
        usage: BufferUsage,
        alignment: u32,
    ) -> Result<Source> {
        let buffer = slice.buffer;
        slice.check(&self.device)?;
        buffer.check_usage(usage)?;
        let start = slice.span();
        let low_bits = u64::from(alignment - 1);
        ensure!(
            start.offset & low_bits == 0,
            InvalidInput,
            "{} is bound at {}; make that a multiple of {alignment}",
            buffer.name(),
            slice.start
        );
        // Drivers may fetch the rest of the last word.
        let fetched = (slice.size() + low_bits) & !low_bits;
        Ok(Source {
            start,
            size: slice.size(),
            resource: Some(self.segment.resources.track_buffer(buffer)),
            range: Interval::new(slice.start, (slice.start + fetched).min(buffer.size())),
        })
    }

    fn transient_source(&mut self, bytes: &[u8]) -> Result<Source> {
        let start = self.transient.staging.stage(bytes, Memory::Upload)?;
        Ok(Source {
            start,
            size: bytes.len() as u64,
            resource: None,
            range: Interval::new(0, 0),
        })
    }

    #[inline(always)]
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

    #[inline(always)]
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
