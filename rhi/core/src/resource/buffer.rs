//! Buffers, and slices of them.

use crate::backend::{Backing, Memory, Span};
use crate::device::{Block, Device, HandleKind, Named, Slot};
use crate::sync::{Description, Interval, ResourceKey, Role};
use crate::types::Bounds;
use crate::types::native::{ExternalMemory, NativeBuffer};
use crate::types::{BufferDesc, BufferUsage, Placement};
use rhi_shader::{Feature, Result, bail, ensure};
use std::any::Any;
use std::ops::RangeBounds;
use std::sync::Arc;

/// Buffers up to this size go in memory that the CPU can write, where the GPU has any. That is often scarce.
const MAX_SHARED_SIZE: u64 = 64 << 10;

/// A buffer of bytes on the device. Clones share its contents.
///
/// ```
/// use rhi::BufferUsage;
///
/// # let rhi = rhi::open()?;
/// let buffer = rhi.new_buffer(BufferUsage::STORAGE, 16)?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.upload_buffer(&buffer, 4, &[1u32, 2])?; // Offsets and sizes are in bytes.
/// let words = frame.read_back_buffer::<u32>(&buffer, ..)?;
/// frame.end()?;
/// assert_eq!(words.wait()?, [0, 1, 2, 0]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "QRhiBuffer")]
pub struct Buffer(Arc<Inner>);
handle_traits!(Buffer);

struct Inner {
    slot: Slot,
    block: Block,
    size: u64,
    usage: BufferUsage,
    /// Whether it had contents before any frame used it.
    is_written: bool,
    /// Whether it is the host's.
    is_borrowed: bool,
    label: Box<str>,
}

impl Buffer {
    pub(crate) fn create(device: &Arc<Device>, desc: BufferDesc, size: u64) -> Result<Self> {
        device.check_open()?;
        let capabilities = &device.capabilities;
        let limits = &capabilities.limits;
        let name = Named::new("buffer", &desc.label);
        within_limit!(size, limits.max_buffer_size, "the size of {name}");
        let memory = match desc.placement {
            _ if !capabilities.maps => Memory::Device,
            Placement::Upload => Memory::Upload,
            Placement::Readback => Memory::Readback,
            Placement::Device if size <= MAX_SHARED_SIZE => Memory::Shared,
            Placement::Device => Memory::Device,
        };
        let needs_offset_zero =
            desc.usage.contains(BufferUsage::INDEX) && !capabilities.offsets_indirect_indices;
        // A label can only name a whole native buffer.
        let block = if needs_offset_zero || !desc.label.is_empty() {
            Block::alone(device, size, memory, &desc.label)
        } else {
            Block::new(device, size, memory)
        };
        let block = block.map_err(|error| error.about(format_args!("{name} of {size} bytes")))?;
        let role = if desc.usage.contains(BufferUsage::TABLE) {
            Role::Member
        } else {
            Role::Plain
        };
        Ok(Self::new(device, desc, size, block, false, role))
    }

    /// Makes memory that only the GPU touches, for a table or an acceleration structure.
    pub(crate) fn create_for(
        role: Role,
        device: &Arc<Device>,
        size: u64,
        label: &str,
    ) -> Result<Self> {
        let memory = if role == Role::Table {
            Memory::Table
        } else {
            Memory::Device
        };
        let block = Block::new(device, size, memory)?;
        let desc = BufferDesc::new(BufferUsage::STORAGE).label(label);
        Ok(Self::new(device, desc, size, block, false, role))
    }

    /// Makes a buffer that others use too, and whose contents rhi therefore takes as they are.
    ///
    /// # Safety
    /// The backing holds `size` bytes, and a buffer of the host's outlives the handle.
    pub(crate) unsafe fn shared(
        device: &Arc<Device>,
        desc: BufferDesc,
        size: u64,
        backing: Backing<'_>,
    ) -> Result<Self> {
        let name = Named::new("buffer", &desc.label);
        ensure!(
            !desc.usage.contains(BufferUsage::TABLE),
            Unsupported,
            "others use {name}, so it cannot be in a table; copy it to one of rhi's"
        );
        let offset = if let Backing::Borrowed(native) = backing {
            native.offset()
        } else {
            let limits = &device.capabilities.limits;
            within_limit!(size, limits.max_buffer_size, "the size of {name}");
            0
        };
        ensure!(
            size > 0 && size.checked_add(offset).is_some(),
            InvalidInput,
            "{size} bytes of a buffer cannot be wrapped or shared"
        );
        ensure!(
            matches!(backing, Backing::Exportable) || !desc.usage.contains(BufferUsage::EXPORT),
            InvalidInput,
            "{name} is not rhi's, so it cannot have `BufferUsage::EXPORT`"
        );
        // SAFETY: the size is not 0, and the caller promises the rest.
        let block =
            unsafe { Block::over(device, size, backing) }.map_err(|error| error.about(name))?;
        Ok(Self::new(device, desc, size, block, true, Role::Plain))
    }

    fn new(
        device: &Arc<Device>,
        desc: BufferDesc,
        size: u64,
        block: Block,
        is_borrowed: bool,
        role: Role,
    ) -> Self {
        Self(Arc::new(Inner {
            slot: Slot::new(device, HandleKind::Buffer).with_role(role),
            block,
            size,
            usage: desc.usage,
            is_written: is_borrowed,
            is_borrowed,
            label: desc.label.into(),
        }))
    }

    /// Gives a mapped buffer that has just been made all its contents.
    pub(crate) fn initialize(&mut self, bytes: &[u8]) -> Result<()> {
        let inner = Arc::get_mut(&mut self.0).expect("a new buffer has one handle");
        // SAFETY: this is the only handle, so no work has used the buffer.
        unsafe { inner.block.fill(bytes) }?;
        inner.is_written = true;
        Ok(())
    }

    /// Returns the buffer's size in bytes.
    #[inline]
    pub fn size(&self) -> u64 {
        self.0.size
    }

    /// Returns the ways in which the buffer may be bound.
    #[inline]
    pub fn usage(&self) -> BufferUsage {
        self.0.usage
    }

    /// Returns the buffer's label, which may be empty.
    pub fn label(&self) -> &str {
        &self.0.label
    }

    /// Returns a slice that covers a range of the buffer's bytes. The range is checked where the
    /// slice is used.
    #[inline]
    pub fn slice(&self, range: impl RangeBounds<u64>) -> BufferSlice<'_> {
        let Bounds { start, end } = Bounds::of(range);
        BufferSlice {
            buffer: self,
            start,
            end: end.unwrap_or(self.size().max(start)),
        }
    }

    #[inline]
    pub(crate) fn check_usage(&self, usage: BufferUsage) -> Result<()> {
        ensure!(
            self.usage().contains(usage),
            InvalidInput,
            "{} was not made for this use; add `BufferUsage::{usage}` when making it",
            self.name()
        );
        Ok(())
    }

    /// Returns the device address of the buffer's first byte, for a shader's `buffer_reference`.
    /// The address lasts as long as the buffer. A pass has to
    /// [declare](crate::ComputePass::declare_buffers) the buffers that it reaches in this way.
    ///
    /// ```
    /// use rhi::{BufferUsage, Feature, Stage};
    ///
    /// let rhi = rhi::open()?;
    /// if !rhi.has(Feature::BufferAddresses) {
    ///     return Ok(());
    /// }
    /// let glsl = "#version 460
    ///     #extension GL_EXT_buffer_reference : require
    ///     layout(buffer_reference) buffer Counter { uint count; };
    ///     layout(push_constant) uniform Arguments { Counter counter; };
    ///     void main() { counter.count += 1; }";
    /// let pipeline = rhi.new_compute_pipeline(&rhi::bake::glsl(Stage::Compute, glsl)?)?;
    /// let counter = rhi.new_buffer_with(BufferUsage::ADDRESS, &[41u32])?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// let mut pass = frame.compute_pass();
    /// // SAFETY: the shader reaches only this buffer, which is declared as written.
    /// unsafe { pass.declare_buffers(&[], &[counter.slice(..)]) };
    /// pass.set_pipeline(&pipeline).set_push_constants(&counter.address()?).dispatch(1, 1, 1)?;
    /// drop(pass);
    /// let count = frame.read_back_buffer::<u32>(&counter, ..)?;
    /// frame.end()?;
    /// assert_eq!(count.wait()?, [42]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`MissingFeature`](crate::ErrorKind::MissingFeature) if the device lacks
    ///   [`Feature::BufferAddresses`].
    /// - [`InvalidInput`](crate::ErrorKind::InvalidInput) if the buffer lacks
    ///   [`BufferUsage::ADDRESS`].
    pub fn address(&self) -> Result<u64> {
        self.device()
            .require(Feature::BufferAddresses, "a buffer's address")?;
        self.check_usage(BufferUsage::ADDRESS)?;
        // SAFETY: the device has the feature, and the buffer has the usage.
        self.device()
            .while_open(|driver| unsafe { driver.buffer_address(self.span(0)) })
    }

    /// Returns the Vulkan or OpenGL buffer that holds the buffer's bytes. Name the buffer in
    /// [`Frame::run_native`](crate::Frame::run_native) before any outside use.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on `wgpu` and `null`, which have no native
    /// handles.
    pub fn native(&self) -> Result<NativeBuffer> {
        self.device()
            .while_open(|driver| driver.native_buffer(self.span(0)))
    }

    /// Returns a new handle to the buffer's memory, for another API or process to import.
    ///
    /// # Errors
    ///
    /// - [`InvalidInput`](crate::ErrorKind::InvalidInput) if the buffer lacks
    ///   [`BufferUsage::EXPORT`].
    /// - [`Unsupported`](crate::ErrorKind::Unsupported) on `wgpu`, which shares buffers only with
    ///   its host.
    pub fn export(&self) -> Result<ExternalMemory> {
        self.check_usage(BufferUsage::EXPORT)?;
        self.device()
            .while_open(|driver| driver.export_buffer(self.span(0).buffer))
    }

    /// Gives the handle that the native object with this key already has, or else makes this one its handle.
    #[doc(hidden)]
    pub fn sole_handle(&self, key: u64) -> Self {
        Self(self.device().shared_handles.find_or_insert(key, &self.0))
    }

    /// Shows the backend's object behind a buffer that others may use, to the crate that embeds that backend.
    #[doc(hidden)]
    pub fn with_object<T>(&self, inspect: impl FnOnce(&dyn Any) -> Result<T>) -> Result<T> {
        if !self.is_borrowed() {
            self.check_usage(BufferUsage::EXPORT)?;
        }
        self.device()
            .while_open(|driver| inspect(driver.buffer_object(self.span(0).buffer)))
    }

    #[inline]
    pub(crate) fn device(&self) -> &Arc<Device> {
        &self.0.slot.device
    }

    #[inline]
    pub(crate) fn key(&self) -> ResourceKey {
        self.0.slot.key()
    }

    #[inline]
    pub(crate) fn name(&self) -> Named<'_> {
        Named::new("buffer", self.label())
    }

    #[inline]
    pub(crate) fn block(&self) -> &Block {
        &self.0.block
    }

    #[inline]
    pub(crate) fn span(&self, offset: u64) -> Span {
        self.0.block.span(offset)
    }

    #[inline]
    pub(crate) fn is_borrowed(&self) -> bool {
        self.0.is_borrowed
    }

    pub(crate) fn description(&self) -> Description {
        Description {
            units: self.size(),
            is_written: self.0.is_written,
            is_borrowed: self.0.is_borrowed,
        }
    }
}

/// A range of a buffer's bytes. A `&Buffer` converts to a slice of the whole buffer.
///
/// ```
/// use rhi::{BufferUsage, ErrorKind};
///
/// # let rhi = rhi::open()?;
/// let buffer = rhi.new_buffer_with(BufferUsage::STORAGE, &[1u32, 2, 3, 4])?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.copy_buffer(buffer.slice(..8), buffer.slice(8..))?;
/// // A slice is checked where it is used.
/// let error = frame.fill_buffer(buffer.slice(8..32), 0).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::OutOfRange);
/// let words = frame.read_back_buffer::<u32>(&buffer, ..)?;
/// frame.end()?;
/// assert_eq!(words.wait()?, [1, 2, 1, 2]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct BufferSlice<'a> {
    pub(crate) buffer: &'a Buffer,
    pub(crate) start: u64,
    pub(crate) end: u64,
}

impl<'a> BufferSlice<'a> {
    /// `size` bytes at `offset`.
    #[inline]
    pub(crate) fn at(buffer: &'a Buffer, offset: u64, size: u64) -> Self {
        Self {
            buffer,
            start: offset,
            end: offset.saturating_add(size),
        }
    }

    /// Fails unless it lies inside a buffer of this device.
    #[inline(always)]
    pub(crate) fn check(self, device: &Device) -> Result<()> {
        let is_ours = std::ptr::eq(device, &**self.buffer.device());
        if is_ours && self.start <= self.end && self.end <= self.buffer.size() {
            return Ok(());
        }
        self.explain_fault(device)
    }

    #[cold]
    fn explain_fault(self, device: &Device) -> Result<()> {
        let Self { buffer, start, end } = self;
        device.check_owns(buffer.device(), buffer.name())?;
        bail!(
            OutOfRange,
            "bytes {start}..{end} are not inside {}, which has {}; shorten the range or make the buffer larger",
            buffer.name(),
            buffer.size()
        );
    }

    /// The size of a checked slice.
    #[inline]
    pub(crate) fn size(self) -> u64 {
        self.end - self.start
    }

    #[inline]
    pub(crate) fn span(self) -> Span {
        self.buffer.span(self.start)
    }

    #[inline]
    pub(crate) fn range(self) -> Interval {
        Interval::new(self.start, self.end)
    }
}

impl<'a> From<&'a Buffer> for BufferSlice<'a> {
    #[inline]
    fn from(buffer: &'a Buffer) -> Self {
        buffer.slice(..)
    }
}
