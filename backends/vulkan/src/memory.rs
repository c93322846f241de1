//! Allocates, imports and maps the memory behind buffers and images.
//!
//! `gpu-allocator` divides blocks of memory among resources, but the memory type is chosen here:
//! each kind of [`Memory`] has a list of preferences, and an allocation falls back along that list
//! as heaps fill up. Only coherent memory is ever offered to the core as a [`Mapping`].

use crate::convert::Context;
use crate::driver::Vulkan;
use ash::ext;
use ash::vk::{self, MemoryPropertyFlags};
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, AllocationSizes, MemoryLocation};
use parking_lot::Mutex;
use rhi_core::backend::{Mapping, Memory, Settings};
use rhi_core::{Error, Result, error};
use std::ffi::c_void;

/// The name by which tests mask device memory that the CPU can write.
pub(crate) const MAPPED_DEVICE_MEMORY: &str = "host-visible device memory";
/// The name by which tests make readback memory count as not coherent.
pub(crate) const COHERENT_READBACK: &str = "coherent readback";

/// The type of external memory that ordinary pages of this process are imported as.
pub(crate) const CPU_PAGES: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// Blocks start small so that opening a device is quick, and grow from there.
const FIRST_BLOCK_SIZE: u64 = 4 << 20;
const MAX_BLOCK_SIZE: u64 = 64 << 20;

/// The memory that a buffer or an image is bound to.
pub(crate) enum BoundMemory {
    /// The resource is still being created, and has no memory yet.
    Unbound,
    /// The memory is part of one of the allocator's blocks.
    Allocated(Box<Allocation>),
    /// The memory was imported from pages that the core owns.
    Imported(vk::DeviceMemory),
    /// The memory is this resource's alone, and other APIs or processes use it too.
    Shared { raw: vk::DeviceMemory, size: u64 },
    /// The host or a swapchain owns both the resource and its memory.
    Borrowed,
}

impl BoundMemory {
    pub fn is_borrowed(&self) -> bool {
        matches!(self, Self::Borrowed)
    }

    /// Gives the memory, if other APIs or processes use it too.
    pub fn shared(&self) -> Option<vk::DeviceMemory> {
        match *self {
            Self::Shared { raw, .. } => Some(raw),
            _ => None,
        }
    }
}

/// How a resource is laid out. Vulkan requires a gap between neighbours that differ in this.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tiling {
    /// The layout of buffers.
    Linear,
    /// The layout of images, which only the driver knows.
    Optimal,
}

pub(crate) struct MemoryType {
    pub index: u32,
    flags: MemoryPropertyFlags,
    pub heap_size: u64,
}

/// Describes memory types by the flags that they must have, and those that they must not.
#[derive(Clone, Copy)]
struct Preference {
    required: MemoryPropertyFlags,
    forbidden: MemoryPropertyFlags,
}

impl Preference {
    /// Starts with every type that has `required`, apart from those for special purposes.
    fn with(required: MemoryPropertyFlags) -> Self {
        let forbidden = MemoryPropertyFlags::PROTECTED
            | MemoryPropertyFlags::LAZILY_ALLOCATED
            | MemoryPropertyFlags::DEVICE_COHERENT_AMD;
        Self {
            required,
            forbidden,
        }
    }

    fn without(mut self, forbidden: MemoryPropertyFlags) -> Self {
        self.forbidden |= forbidden;
        self
    }

    fn matches(self, flags: MemoryPropertyFlags) -> bool {
        flags.contains(self.required) && !flags.intersects(self.forbidden)
    }
}

/// Chooses memory types, and allocates from blocks of them.
pub(crate) struct MemoryAllocator {
    /// The blocks, which exist between [`start`](Self::start) and [`stop`](Self::stop).
    blocks: Mutex<Option<Allocator>>,
    types: Vec<MemoryType>,
    maps_device_memory: bool,
    maps_readback_memory: bool,
}

impl MemoryAllocator {
    pub fn new(properties: &vk::PhysicalDeviceMemoryProperties, settings: &Settings) -> Self {
        let types = (0..)
            .zip(properties.memory_types_as_slice())
            .map(|(index, ty)| MemoryType {
                index,
                flags: ty.property_flags,
                heap_size: properties.memory_heaps[ty.heap_index as usize].size,
            })
            .collect();
        Self {
            blocks: Mutex::new(None),
            types,
            maps_device_memory: settings.allows(MAPPED_DEVICE_MEMORY),
            maps_readback_memory: settings.allows(COHERENT_READBACK),
        }
    }

    /// Prepares to allocate from a device.
    pub fn start(
        &self,
        instance: &ash::Instance,
        device: &ash::Device,
        physical_device: vk::PhysicalDevice,
        has_addresses: bool,
    ) -> Result<()> {
        let allocation_sizes = AllocationSizes::new(FIRST_BLOCK_SIZE, FIRST_BLOCK_SIZE)
            .with_max_device_memblock_size(MAX_BLOCK_SIZE)
            .with_max_host_memblock_size(MAX_BLOCK_SIZE);
        let desc = AllocatorCreateDesc {
            instance: instance.clone(),
            device: device.clone(),
            physical_device,
            debug_settings: Default::default(),
            buffer_device_address: has_addresses,
            allocation_sizes,
        };
        let blocks = Allocator::new(&desc).map_err(allocation_error)?;
        *self.blocks.lock() = Some(blocks);
        Ok(())
    }

    /// Frees all blocks, which has to happen before the device is destroyed.
    pub fn stop(&self) {
        *self.blocks.lock() = None;
    }

    /// Returns the preferences of a kind of memory, best first.
    fn preferences(&self, kind: Memory) -> [Preference; 3] {
        let any = MemoryPropertyFlags::empty();
        let local = MemoryPropertyFlags::DEVICE_LOCAL;
        let visible = MemoryPropertyFlags::HOST_VISIBLE;
        let coherent = MemoryPropertyFlags::HOST_COHERENT;
        let cached = MemoryPropertyFlags::HOST_CACHED;
        match kind {
            Memory::Shared if self.maps_device_memory => [
                Preference::with(local | visible | coherent),
                Preference::with(local),
                Preference::with(any).without(local),
            ],
            // Device memory that the CPU can see may be scarce, so it is left to those that map it.
            Memory::Device | Memory::Table | Memory::Shared => [
                Preference::with(local).without(visible),
                Preference::with(local),
                Preference::with(any).without(local),
            ],
            // A draw that fetched its uniforms across the bus would wait for them.
            Memory::Transient if self.maps_device_memory => [
                Preference::with(local | visible | coherent),
                Preference::with(visible | coherent).without(cached),
                Preference::with(visible | coherent),
            ],
            Memory::Upload | Memory::Transient | Memory::Staging => [
                Preference::with(visible | coherent).without(local | cached),
                Preference::with(visible | coherent).without(local),
                Preference::with(visible | coherent),
            ],
            Memory::Readback => [
                Preference::with(visible | cached | coherent),
                Preference::with(visible | cached),
                Preference::with(visible | coherent),
            ],
        }
    }

    /// Lists the types among `allowed_bits` that suit a kind of memory, best first.
    fn suitable_types(&self, allowed_bits: u32, kind: Memory) -> impl Iterator<Item = &MemoryType> {
        self.preferences(kind)
            .into_iter()
            .flat_map(move |preference| {
                self.types.iter().filter(move |ty| {
                    let is_allowed = allowed_bits & (1 << ty.index) != 0;
                    is_allowed && preference.matches(ty.flags)
                })
            })
    }

    /// Gives the fastest type among `allowed_bits`.
    pub fn best_device_type(&self, allowed_bits: u32) -> Option<&MemoryType> {
        self.suitable_types(allowed_bits, Memory::Device).next()
    }

    /// Allocates from the best memory type that has room.
    pub fn allocate(
        &self,
        requirements: vk::MemoryRequirements,
        kind: Memory,
        tiling: Tiling,
    ) -> Result<Allocation> {
        let mut blocks = self.blocks.lock();
        let blocks = blocks
            .as_mut()
            .expect("the allocator lives as long as the device");
        let mut last_failure = AllocationError::OutOfMemory;
        for ty in self.suitable_types(requirements.memory_type_bits, kind) {
            if requirements.size > ty.heap_size {
                continue;
            }
            let desc = AllocationCreateDesc {
                name: "",
                requirements: requirements.memory_type_bits(1 << ty.index),
                location: MemoryLocation::Unknown,
                linear: tiling == Tiling::Linear,
                allocation_scheme: AllocationScheme::GpuAllocatorManaged,
            };
            match blocks.allocate(&desc) {
                Ok(allocation) => return Ok(allocation),
                Err(cause) => last_failure = cause,
            }
        }
        let error = allocation_error(last_failure);
        Err(error.about(format_args!("allocating {} bytes", requirements.size)))
    }

    fn free(&self, allocation: Allocation) {
        if let Some(blocks) = self.blocks.lock().as_mut()
            && let Err(cause) = blocks.free(allocation)
        {
            log::warn!("memory could not be freed: {cause}");
        }
    }

    /// Returns the address through which the core may use an allocation directly, if it may.
    pub fn mapping(&self, allocation: &Allocation, kind: Memory) -> Option<Mapping> {
        let is_wanted = match kind {
            Memory::Device | Memory::Table => false,
            Memory::Shared => self.maps_device_memory,
            Memory::Upload | Memory::Transient | Memory::Staging => true,
            Memory::Readback => self.maps_readback_memory,
        };
        let is_coherent = allocation
            .memory_properties()
            .contains(MemoryPropertyFlags::HOST_COHERENT);
        if !is_wanted || !is_coherent {
            return None;
        }
        let address = allocation.mapped_ptr()?;
        Some(Mapping(address.cast()))
    }
}

fn allocation_error(cause: AllocationError) -> Error {
    match cause {
        AllocationError::OutOfMemory => error!(
            OutOfMemory,
            "the device has no more memory; free some, or ask for less"
        ),
        _ => error!(Driver, "Vulkan could not allocate memory: {cause}"),
    }
}

impl Vulkan {
    /// Imports pages of this process as coherent memory of one of the types in `allowed_bits`.
    ///
    /// # Safety
    /// `VK_EXT_external_memory_host` must be enabled. The pages must span `size` bytes, be aligned
    /// as the driver requires, and outlive the memory.
    pub(crate) unsafe fn import_pages(
        &self,
        Mapping(pages): Mapping,
        size: u64,
        allowed_bits: u32,
    ) -> Result<vk::DeviceMemory> {
        let address = pages.as_ptr().cast::<c_void>();
        let extension = ext::external_memory_host::Device::new(&self.instance.raw, &self.device);
        let get_properties = extension.fp().get_memory_host_pointer_properties_ext;
        let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
        // SAFETY: the extension is enabled, and the address is that of aligned pages.
        let code =
            unsafe { get_properties(self.device.handle(), CPU_PAGES, address, &mut properties) };
        code.result().context("import memory")?;

        let memory_type = self
            .allocator
            .suitable_types(allowed_bits & properties.memory_type_bits, Memory::Readback)
            .find(|ty| ty.flags.contains(MemoryPropertyFlags::HOST_COHERENT))
            .ok_or_else(|| error!(Unsupported, "the device cannot import this memory"))?;
        let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(CPU_PAGES)
            .host_pointer(address);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(memory_type.index)
            .push_next(&mut import);
        // SAFETY: the driver offers this type for these pages, and they outlive the memory.
        unsafe { self.device.allocate_memory(&info, None) }.context("import memory")
    }

    /// Copies bytes out of readback memory that the core has no mapping of.
    ///
    /// # Safety
    /// The bytes must lie within the buffer that `memory` is bound to, and the GPU must have
    /// finished writing them.
    pub(crate) unsafe fn read_incoherent(
        &self,
        memory: &BoundMemory,
        offset: u64,
        bytes: &mut [u8],
    ) -> Result<()> {
        let BoundMemory::Allocated(allocation) = memory else {
            unreachable!("readback memory comes from the allocator")
        };
        let start = allocation
            .mapped_ptr()
            .expect("readback memory is visible to the CPU")
            .cast::<u8>();
        // SAFETY: the block is mapped, and a buffer's allocation is made of whole atoms.
        unsafe {
            let range = vk::MappedMemoryRange::default()
                .memory(allocation.memory())
                .offset(allocation.offset())
                .size(allocation.size());
            self.device
                .invalidate_mapped_memory_ranges(&[range])
                .context("read memory")?;
        }
        // SAFETY: the bytes lie within the allocation, and the GPU is done with them.
        unsafe {
            let source = start.add(offset as usize).as_ptr();
            source.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len());
        }
        Ok(())
    }

    /// Frees the memory of a resource, unless it is borrowed.
    ///
    /// # Safety
    /// The resource that was bound to the memory must have been destroyed.
    pub(crate) unsafe fn free_memory(&self, memory: BoundMemory) {
        match memory {
            BoundMemory::Allocated(allocation) => self.allocator.free(*allocation),
            // SAFETY: such memory has only one resource, which is gone.
            BoundMemory::Imported(memory) | BoundMemory::Shared { raw: memory, .. } => unsafe {
                self.device.free_memory(memory, None)
            },
            BoundMemory::Unbound | BoundMemory::Borrowed => {}
        }
    }
}
