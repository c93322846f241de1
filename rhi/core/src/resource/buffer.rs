use super::host_memory::Pages;
use super::{bounds, handle_traits};
use crate::backend::{Access, Memory, Span};
use crate::device::{Allocation, Device, HandleKind, Named, Slot};
use crate::queue::History;
use crate::{Result, Rhi, ensure, within_limit};
use bytemuck::Pod;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;

/// Buffers up to this size go in memory that the host can write, where the GPU has any. That is often scarce.
const MAX_SHARED_SIZE: u64 = 64 << 10;

flags! {
    /// What a buffer may be bound as. Any buffer can be uploaded to, copied, filled and read back.
    BufferUsage {
        /// Vertex attributes.
        VERTEX = 0,
        /// Indices.
        INDEX = 1,
        /// A `uniform` block.
        UNIFORM = 2,
        /// A `buffer` block.
        STORAGE = 3,
        /// The arguments of indirect dispatches and draws.
        INDIRECT = 4,
    }
}

/// A hint of where a buffer is best kept. It changes speed, never results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Placement {
    /// Where the GPU reaches it fastest.
    #[default]
    #[doc(alias = "Static", alias = "Immutable")]
    Device,
    /// Where uploads need no GPU copy: for data that is rewritten often and read about once.
    #[doc(alias = "Dynamic")]
    Upload,
    /// Where readbacks need no GPU copy: for results that are written about once and then read back.
    Readback,
}

/// The full description of a buffer. A [`BufferUsage`] alone converts to one.
#[derive(Clone, Debug)]
pub struct BufferDesc {
    usage: BufferUsage,
    placement: Placement,
    label: String,
}

impl BufferDesc {
    /// A buffer for these uses.
    pub fn new(usage: BufferUsage) -> Self {
        Self {
            usage,
            placement: Placement::Device,
            label: String::new(),
        }
    }

    setters! {
        /// Hints at where it is best kept.
        placement(placement: Placement) => placement = placement;
        /// Names it in errors and debuggers.
        label(label: impl Into<String>) => label = label.into();
    }
}

impl From<BufferUsage> for BufferDesc {
    fn from(usage: BufferUsage) -> Self {
        Self::new(usage)
    }
}

/// Bytes on the device. Clones share them.
#[derive(Clone)]
#[doc(alias = "QRhiBuffer")]
pub struct Buffer(pub(crate) Arc<Inner>);
handle_traits!(Buffer);

pub(crate) struct Inner {
    pub slot: Slot,
    /// What was done to it before the queue met it.
    pub first_history: History,
    pub allocation: Allocation,
    pub ownership: Ownership,
    size: u64,
    usage: BufferUsage,
    label: Box<str>,
}

pub(crate) enum Ownership {
    Ours,
    /// The host's buffer, which it may touch between any two submissions.
    Borrowed,
    /// Pages that are freed after the native buffer.
    Pages(#[expect(dead_code, reason = "held to be dropped")] Arc<Pages>),
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.slot
            .device
            .allocator
            .free(&self.slot.device, &self.allocation);
    }
}

impl Rhi {
    /// Makes a buffer of `size` bytes, which read as zeros. Any size works, 0 too.
    pub fn new_buffer(&self, desc: impl Into<BufferDesc>, size: u64) -> Result<Buffer> {
        let (desc, device): (BufferDesc, _) = (desc.into(), self.device());
        device.check_open()?;
        let memory = match desc.placement {
            _ if !device.capabilities.maps => Memory::Device,
            Placement::Upload => Memory::Upload,
            Placement::Readback => Memory::Readback,
            Placement::Device if size <= MAX_SHARED_SIZE => Memory::Shared,
            Placement::Device => Memory::Device,
        };
        Buffer::allocate(device, desc, size, memory)
    }

    /// Makes a buffer that holds `data`.
    pub fn new_buffer_with<T: Pod>(
        &self,
        desc: impl Into<BufferDesc>,
        data: &[T],
    ) -> Result<Buffer> {
        let buffer = self.new_buffer(desc, size_of_val(data) as u64)?;
        if buffer.is_mapped() {
            // SAFETY: nothing else has the buffer yet.
            unsafe { buffer.write(0, bytemuck::cast_slice(data)) }?;
            return Ok(buffer.written_by(Access::empty()));
        }
        let mut frame = self.begin_offscreen_frame()?;
        frame.upload_buffer(&buffer, 0, data)?;
        frame.submit().map(|_| buffer)
    }
}

impl Buffer {
    pub(crate) fn allocate(
        device: &Arc<Device>,
        desc: BufferDesc,
        size: u64,
        memory: Memory,
    ) -> Result<Self> {
        let (limits, name) = (&device.capabilities.limits, Named("buffer", &desc.label));
        within_limit!(size, limits.max_buffer_size, "the size of {name}");
        // A label can only name a whole native buffer.
        let is_alone = !desc.label.is_empty()
            || desc.usage.contains(BufferUsage::INDEX)
                && !device.capabilities.offsets_indirect_indices;
        let allocation = match is_alone {
            true => device
                .allocator
                .allocate_alone(device, size, memory, &desc.label),
            false => device.allocator.allocate(device, size, memory),
        };
        let allocation =
            allocation.map_err(|error| error.about(format_args!("{name} of {size} bytes")))?;
        Ok(Self::new(device, desc, size, allocation, Ownership::Ours))
    }

    /// A buffer of the library's own, which reads as zeros if it is used like any other.
    pub(crate) fn internal(device: &Arc<Device>, size: u64, memory: Memory) -> Result<Self> {
        Self::allocate(
            device,
            (BufferUsage::UNIFORM
                | BufferUsage::STORAGE
                | BufferUsage::VERTEX
                | BufferUsage::INDIRECT)
                .into(),
            size,
            memory,
        )
    }

    pub(crate) fn new(
        device: &Arc<Device>,
        desc: BufferDesc,
        size: u64,
        allocation: Allocation,
        ownership: Ownership,
    ) -> Self {
        let first_history = History {
            initialized: !matches!(ownership, Ownership::Ours),
            ..History::default()
        };
        Self(Arc::new(Inner {
            slot: Slot::new(device, HandleKind::Buffer),
            first_history,
            allocation,
            ownership,
            size,
            usage: desc.usage,
            label: desc.label.into(),
        }))
    }

    /// Notes that a new buffer gets its contents from a write that is not tracked; with no access, from the host.
    pub(crate) fn written_by(mut self, write: Access) -> Self {
        let inner = Arc::get_mut(&mut self.0).expect("a new buffer has one handle");
        inner.first_history = History {
            write,
            initialized: true,
            ..History::default()
        };
        self
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.0.size
    }

    /// What it may be bound as.
    pub fn usage(&self) -> BufferUsage {
        self.0.usage
    }

    /// Its label, which may be empty.
    pub fn label(&self) -> &str {
        &self.0.label
    }

    /// A range of its bytes. The range is checked where the slice is used.
    pub fn slice(&self, range: impl RangeBounds<u64>) -> BufferSlice<'_> {
        let (start, end) = bounds(range);
        BufferSlice {
            buffer: self,
            start,
            end: end.unwrap_or(self.size().max(start)),
        }
    }

    pub(crate) fn device(&self) -> &Arc<Device> {
        &self.0.slot.device
    }

    pub(crate) fn name(&self) -> Named<'_> {
        Named("buffer", self.label())
    }

    pub(crate) fn span(&self, offset: u64) -> Span {
        self.0.allocation.span.skip(offset)
    }

    /// Can the host read it quickly, where it is?
    pub(crate) fn is_readable(&self) -> bool {
        self.0.allocation.memory == Memory::Readback
    }

    pub(crate) fn check_usage(&self, usage: BufferUsage) -> Result<()> {
        ensure!(
            self.usage().contains(usage),
            InvalidInput,
            "{} was not made for this use; add `BufferUsage::{usage}` when making it",
            self.name()
        );
        Ok(())
    }
}

/// A range of a buffer's bytes. A `&Buffer` converts to the whole of it.
#[derive(Clone, Copy, Debug)]
pub struct BufferSlice<'a> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) start: u64,
    pub(crate) end: u64,
}

impl<'a> BufferSlice<'a> {
    /// `size` bytes at `offset`.
    pub(crate) fn at(buffer: &'a Buffer, offset: u64, size: u64) -> Self {
        Self {
            buffer,
            start: offset,
            end: offset.saturating_add(size),
        }
    }

    /// The range, if it lies inside the buffer.
    pub(crate) fn checked(self) -> Result<Range<u64>> {
        let Self { buffer, start, end } = self;
        ensure!(
            start <= end && end <= buffer.size(),
            OutOfRange,
            "bytes {start}..{end} are not inside {}, which has {}; shorten the range or make the buffer larger",
            buffer.name(),
            buffer.size()
        );
        Ok(start..end)
    }

    /// The size of a checked slice.
    pub(crate) fn size(self) -> u64 {
        self.end - self.start
    }

    pub(crate) fn span(self) -> Span {
        self.buffer.span(self.start)
    }

    pub(crate) fn is_whole(self) -> bool {
        self.start == 0 && self.end == self.buffer.size()
    }
}

impl<'a> From<&'a Buffer> for BufferSlice<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        buffer.slice(..)
    }
}
