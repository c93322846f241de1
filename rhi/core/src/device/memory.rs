//! Blocks of buffer memory, and the CPU's reads and writes of them.

use super::Device;
use super::allocator::{Allocation, MAX_BLOCK, NewBuffer};
use crate::backend::{AnyDriver, BINDING_ALIGNMENT, Backing, BufferSpec, Memory, Span, copy_bytes};
use rhi_shader::{ErrorKind, Result};
use std::sync::Arc;

/// Larger blocks of the device's own memory would waste too much of it by rounding.
const MAX_DEVICE_BLOCK: u64 = 64 << 10;
const SLAB_SIZE: u64 = 1 << 20;
/// With their caller, this many threads copy as fast as the bus does.
pub(crate) const MAX_COPY_HELPERS: usize = 7;
/// The bytes that are worth waking a thread for.
const PARALLEL_COPY: usize = 2 << 20;

/// Bytes of a native buffer, which are freed when this is dropped. Nothing tracks their hazards, and they start with
/// any contents. Work holds every block that it uses until the GPU is done.
pub(crate) struct Block {
    device: Arc<Device>,
    allocation: Allocation,
}

impl Block {
    /// Takes at least `size` bytes, from a slab if they are few enough.
    pub fn new(device: &Arc<Device>, size: u64, memory: Memory) -> Result<Self> {
        let largest = if matches!(memory, Memory::Device | Memory::Table | Memory::Shared) {
            MAX_DEVICE_BLOCK
        } else {
            MAX_BLOCK
        };
        if size > largest {
            return Self::alone(device, size, memory, "");
        }
        Self::in_slab(device, size, memory)
    }

    /// Takes at least `size` bytes from a slab, which is kept for reuse. They are at most [`MAX_BLOCK`].
    pub fn in_slab(device: &Arc<Device>, size: u64, memory: Memory) -> Result<Self> {
        let limits = &device.capabilities.limits;
        let alignment = limits
            .storage_buffer_alignment
            .max(limits.uniform_buffer_alignment);
        let block_size = size
            .max(BINDING_ALIGNMENT)
            .max(alignment.into())
            .next_power_of_two();
        if let Some(allocation) = device.allocator.lock().take(memory, block_size) {
            return Ok(Self {
                device: device.clone(),
                allocation,
            });
        }
        let slab_size = if device.capabilities.suballocates {
            SLAB_SIZE.max(block_size)
        } else {
            block_size
        };
        let slab = create_native(device, slab_size, memory, "")?;
        let allocation = device.allocator.lock().add_slab(slab, block_size);
        Ok(Self {
            device: device.clone(),
            allocation,
        })
    }

    /// Takes a native buffer that nothing else shares.
    pub fn alone(device: &Arc<Device>, size: u64, memory: Memory, label: &str) -> Result<Self> {
        let native = create_native(
            device,
            size.max(1).next_multiple_of(BINDING_ALIGNMENT),
            memory,
            label,
        )?;
        let allocation = device.allocator.lock().add_whole(native, true);
        Ok(Self {
            device: device.clone(),
            allocation,
        })
    }

    /// Lets the device use memory that is not its alone: imported or exportable memory, or a buffer of the host's.
    ///
    /// # Safety
    /// That memory holds `size` bytes, which is not 0, and outlives the result.
    pub unsafe fn over(device: &Arc<Device>, size: u64, backing: Backing<'_>) -> Result<Self> {
        let spec = BufferSpec {
            size,
            backing,
            label: "",
        };
        // SAFETY: the caller promises all that a buffer with no memory of its own needs.
        let (buffer, mapping) = device.call("create_buffer", |driver| unsafe {
            driver.create_buffer(&spec)
        })?;
        let offset = if let Backing::Borrowed(native) = backing {
            native.offset()
        } else {
            0
        };
        let native = NewBuffer {
            start: Span { buffer, offset },
            size,
            mapping,
            memory: Memory::Device,
        };
        let allocation = device.allocator.lock().add_whole(native, false);
        Ok(Self {
            device: device.clone(),
            allocation,
        })
    }

    #[inline]
    pub fn span(&self, offset: u64) -> Span {
        self.allocation.span.skip(offset)
    }

    /// Its size, which may be more than was asked for.
    #[inline]
    pub fn capacity(&self) -> u64 {
        self.allocation.capacity
    }

    #[inline]
    pub fn is_mapped(&self) -> bool {
        self.allocation.mapping.is_some()
    }

    /// Says whether its memory is meant for the CPU to read. Other memory may be mapped too, but reads far slower.
    pub fn is_for_cpu_reads(&self) -> bool {
        self.allocation.memory == Memory::Readback
    }

    /// Writes a block that is mapped, or that is for uploads.
    ///
    /// # Safety
    /// No GPU work and no other thread is using those bytes.
    pub unsafe fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.check_holds(offset, bytes.len());
        if self.is_mapped() {
            // SAFETY: the caller makes the same promise.
            self.device
                .with_mappings(|mappings| unsafe { mappings.write(self, offset, bytes) })
        } else {
            // SAFETY: the bytes are inside the block, and the caller has them to itself.
            self.device.call("write_buffer", |driver| unsafe {
                driver.write_buffer(self.span(offset), bytes)
            })
        }
    }

    /// Writes it from its start, on several threads if the bytes are many and it is mapped.
    ///
    /// # Safety
    /// As for [`write`](Self::write).
    pub unsafe fn fill(&self, bytes: &[u8]) -> Result<()> {
        let part_count = bytes.len() / PARALLEL_COPY;
        if part_count < 2 || !self.is_mapped() {
            // SAFETY: the caller makes the same promise.
            return unsafe { self.write(0, bytes) };
        }
        let offsets = (0..).step_by(PARALLEL_COPY);
        let parts = offsets.zip(bytes.chunks(PARALLEL_COPY));
        // SAFETY: the caller makes the same promise, and the parts do not overlap.
        let write = |(offset, part)| unsafe { self.write(offset, part) };
        let helpers = MAX_COPY_HELPERS.min(part_count - 1);
        self.device.workers.for_each(helpers, parts, write)
    }

    /// Reads a block that is [meant for that](Self::is_for_cpu_reads).
    ///
    /// # Safety
    /// Nothing is writing those bytes.
    pub unsafe fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.check_holds(offset, bytes.len());
        if self.is_mapped() {
            // SAFETY: the caller makes the same promise.
            self.device
                .with_mappings(|mappings| unsafe { mappings.read(self, offset, bytes) })
        } else {
            // SAFETY: the bytes are inside the block, and the GPU is done writing them.
            self.device.call("read_buffer", |driver| unsafe {
                driver.read_buffer(self.span(offset), bytes)
            })
        }
    }

    fn check_holds(&self, offset: u64, len: usize) {
        assert!(
            offset + len as u64 <= self.capacity(),
            "the core stays inside its blocks"
        );
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let unneeded = self.device.allocator.lock().give_back(&self.allocation);
        for buffer in unneeded {
            // SAFETY: every block of the buffer has been dropped, so no work uses it.
            unsafe { self.device.destroy(buffer) };
        }
    }
}

/// Makes a native buffer. If memory is short, the empty slabs make way for it.
fn create_native(device: &Device, size: u64, memory: Memory, label: &str) -> Result<NewBuffer> {
    let limits = &device.capabilities.limits;
    within_limit!(size, limits.max_buffer_size, "the size of a native buffer");
    let spec = BufferSpec {
        size,
        backing: Backing::New(memory),
        label,
    };
    let create = || {
        // SAFETY: the size is within the limit, and is not 0.
        device.call("create_buffer", |driver| unsafe {
            driver.create_buffer(&spec)
        })
    };
    let (buffer, mapping) = match create() {
        Err(error) if error.kind() == ErrorKind::OutOfMemory && device.trim_slabs() => create()?,
        result => result?,
    };
    Ok(NewBuffer {
        start: Span { buffer, offset: 0 },
        size,
        mapping,
        memory,
    })
}

impl Device {
    /// Destroys the empty slabs, and says whether there were any.
    pub(super) fn trim_slabs(&self) -> bool {
        let mut were_any = false;
        loop {
            let Some(buffer) = self.allocator.lock().remove_oldest_idle_slab() else {
                return were_any;
            };
            // SAFETY: the slab has no block in use, and the allocator has forgotten it.
            unsafe { self.destroy(buffer) };
            were_any = true;
        }
    }

    /// Keeps the device open, and so its blocks mapped, for many accesses. A lock between two writes would wait for
    /// the first to cross the bus.
    pub fn with_mappings(&self, work: impl FnOnce(&Mappings<'_>)) -> Result<()> {
        self.while_open(|driver| {
            work(&Mappings { driver });
            Ok(())
        })
    }
}

/// Access to the mapped blocks of an open device. Every block that its methods take has to be of that device.
pub(crate) struct Mappings<'a> {
    driver: &'a dyn AnyDriver,
}

impl Mappings<'_> {
    fn address(&self, block: &Block, offset: u64, len: usize, writes: bool) -> *mut u8 {
        block.check_holds(offset, len);
        self.driver
            .note_cpu_access(block.span(offset), len as u64, writes);
        let mapping = block.allocation.mapping.expect("the block is mapped");
        mapping.0.as_ptr().wrapping_add(offset as usize)
    }

    /// # Safety
    /// No GPU work and no other thread is using those bytes.
    pub unsafe fn write(&self, block: &Block, offset: u64, bytes: &[u8]) {
        let to = self.address(block, offset, bytes.len(), true);
        // SAFETY: the range is inside a live mapping, and the caller has it to itself.
        unsafe { copy_bytes(bytes.as_ptr(), to, bytes.len()) };
    }

    /// # Safety
    /// No GPU work and no other thread is using those bytes.
    pub unsafe fn zero(&self, block: &Block, offset: u64, len: usize) {
        let to = self.address(block, offset, len, true);
        // SAFETY: the range is inside a live mapping, and the caller has it to itself.
        unsafe { to.write_bytes(0, len) };
    }

    /// # Safety
    /// Nothing is writing those bytes.
    pub unsafe fn read(&self, block: &Block, offset: u64, bytes: &mut [u8]) {
        let from = self.address(block, offset, bytes.len(), false);
        // SAFETY: the range is inside a live mapping, and nothing writes it.
        unsafe { copy_bytes(from, bytes.as_mut_ptr(), bytes.len()) };
    }
}
