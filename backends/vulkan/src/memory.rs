//! The memory behind buffers and images.

use crate::capabilities::Properties;
use crate::convert::Check;
use crate::driver::Vulkan;
use crate::resource::Buffer;
use ash::vk::{self, MemoryPropertyFlags as M};
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, AllocationSizes, MemoryLocation};
use parking_lot::Mutex;
use rhi_core::backend::*;
use rhi_core::{Result, error};

// The names by which tests mask these kinds of memory.
pub(crate) const MAPPED_DEVICE_MEMORY: &str = "host-visible device memory";
pub(crate) const COHERENT_READBACK: &str = "coherent readback";

/// Blocks start small so that opening a device is quick, and grow from there.
const BLOCK_SIZES: [u64; 2] = [4 << 20, 64 << 20];

pub(crate) struct Memories {
    allocator: Mutex<Option<Allocator>>,
    /// The properties and the heap's size of each memory type.
    types: Vec<(M, u64)>,
    maps_device_memory: bool,
    trusts_coherence: bool,
}

impl Memories {
    pub fn new(Properties { memory, .. }: &Properties, settings: &Settings) -> Self {
        let describe = |ty: &vk::MemoryType| {
            (
                ty.property_flags,
                memory.memory_heaps[ty.heap_index as usize].size,
            )
        };
        Self {
            allocator: Mutex::new(None),
            types: memory
                .memory_types_as_slice()
                .iter()
                .map(describe)
                .collect(),
            maps_device_memory: settings.allows(MAPPED_DEVICE_MEMORY),
            trusts_coherence: settings.allows(COHERENT_READBACK),
        }
    }

    pub fn start(
        &self,
        instance: &ash::Instance,
        device: &ash::Device,
        physical: vk::PhysicalDevice,
    ) -> Result<()> {
        let [first, largest] = BLOCK_SIZES;
        let sizes = AllocationSizes::new(first, first);
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: device.clone(),
            physical_device: physical,
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: sizes
                .with_max_device_memblock_size(largest)
                .with_max_host_memblock_size(largest),
        });
        *self.allocator.lock() = Some(allocator.map_err(allocation_error)?);
        Ok(())
    }

    pub fn stop(&self) {
        *self.allocator.lock() = None;
    }

    /// The memory types that will do, best first.
    fn suitable(&self, allowed: u32, memory: Memory) -> impl Iterator<Item = usize> {
        let (local, coherent, cached) = (
            M::DEVICE_LOCAL,
            M::HOST_VISIBLE | M::HOST_COHERENT,
            M::HOST_VISIBLE | M::HOST_CACHED,
        );
        // Each is the properties that it has to have, and those that it must not.
        let wishes = match memory {
            Memory::Shared if self.maps_device_memory => [
                (local | coherent, M::empty()),
                (local, M::empty()),
                (M::empty(), local),
            ],
            Memory::Device | Memory::Shared => [
                (local, M::HOST_VISIBLE),
                (local, M::empty()),
                (M::empty(), local),
            ],
            Memory::Upload => [
                (coherent, local | M::HOST_CACHED),
                (coherent, local),
                (coherent, M::empty()),
            ],
            Memory::Readback => [
                (cached | coherent, M::empty()),
                (cached, M::empty()),
                (coherent, M::empty()),
            ],
        };
        let special = M::PROTECTED | M::LAZILY_ALLOCATED | M::DEVICE_COHERENT_AMD;
        wishes.into_iter().flat_map(move |(with, without)| {
            let fits = move |flags: M| flags.contains(with) && !flags.intersects(without | special);
            (0..self.types.len())
                .filter(move |&ty| allowed >> ty & 1 == 1 && fits(self.types[ty].0))
        })
    }

    pub fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        memory: Memory,
        linear: bool,
    ) -> Result<Allocation> {
        let mut allocator = self.allocator.lock();
        let allocator = allocator
            .as_mut()
            .expect("the allocator lives as long as the device");
        let mut outcome = Err(AllocationError::OutOfMemory);
        for ty in self
            .suitable(needs.memory_type_bits, memory)
            .filter(|&ty| needs.size <= self.types[ty].1)
        {
            outcome = allocator.allocate(&AllocationCreateDesc {
                name: "",
                requirements: needs.memory_type_bits(1 << ty),
                location: MemoryLocation::Unknown,
                linear,
                allocation_scheme: AllocationScheme::GpuAllocatorManaged,
            });
            if outcome.is_ok() {
                break;
            }
        }
        outcome.map_err(|cause| {
            allocation_error(cause).about(format_args!("allocating {} bytes", needs.size))
        })
    }

    fn free(&self, allocation: Allocation) {
        if let Some(Err(cause)) = self
            .allocator
            .lock()
            .as_mut()
            .map(|allocator| allocator.free(allocation))
        {
            log::warn!("memory could not be freed: {cause}");
        }
    }

    pub fn mapping(&self, allocation: &Allocation, memory: Memory) -> Option<Mapping> {
        let is_wanted = match memory {
            Memory::Device => false,
            Memory::Shared => self.maps_device_memory,
            Memory::Upload => true,
            Memory::Readback => self.trusts_coherence,
        };
        let is_coherent = allocation.memory_properties().contains(M::HOST_COHERENT);
        allocation
            .mapped_ptr()
            .filter(|_| is_wanted && is_coherent)
            .map(|address| Mapping(address.cast()))
    }
}

fn allocation_error(cause: AllocationError) -> rhi_core::Error {
    match cause {
        AllocationError::OutOfMemory => {
            error!(
                OutOfMemory,
                "the device has no more memory; free some, or ask for less"
            )
        }
        _ => error!(Driver, "Vulkan could not allocate memory: {cause}"),
    }
}

/// What stands behind a buffer or an image.
pub(crate) enum Storage {
    /// Nothing yet.
    Unbound,
    Allocated(Box<Allocation>),
    Imported(vk::DeviceMemory),
    /// The host or a swapchain owns the object.
    Borrowed,
}

pub(crate) const HOST_PAGES: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

impl Vulkan {
    pub(crate) fn import(
        &self,
        Mapping(pages): Mapping,
        size: u64,
        allowed: u32,
    ) -> Result<vk::DeviceMemory> {
        let host = ash::ext::external_memory_host::Device::new(&self.instance.raw, &self.device);
        let (ask, mut found) = (
            host.fp().get_memory_host_pointer_properties_ext,
            Default::default(),
        );
        // SAFETY: the core's pages are aligned for any driver, and outlive the memory.
        unsafe {
            ask(
                self.device.handle(),
                HOST_PAGES,
                pages.as_ptr().cast(),
                &mut found,
            )
            .result()
            .check("import memory")?;
            let mut types = self
                .memories
                .suitable(allowed & found.memory_type_bits, Memory::Readback);
            let ty = types.find(|&ty| self.memories.types[ty].0.contains(M::HOST_COHERENT));
            let ty =
                ty.ok_or_else(|| error!(Unsupported, "the device cannot import this memory"))?;
            let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
                .handle_type(HOST_PAGES)
                .host_pointer(pages.as_ptr().cast());
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(size)
                .memory_type_index(ty as u32);
            self.device
                .allocate_memory(&info.push_next(&mut import), None)
                .check("import memory")
        }
    }

    pub(crate) fn read_incoherent(
        &self,
        buffer: &Buffer,
        offset: u64,
        bytes: &mut [u8],
    ) -> Result<()> {
        let Storage::Allocated(allocation) = &buffer.storage else {
            unreachable!("readback memory is ours")
        };
        let address = allocation
            .mapped_ptr()
            .expect("readback memory is visible to the host")
            .cast::<u8>();
        // SAFETY: the allocation is mapped and of whole atoms, and the GPU is done with the part that is read.
        unsafe {
            let range = vk::MappedMemoryRange::default()
                .memory(allocation.memory())
                .offset(allocation.offset());
            self.device
                .invalidate_mapped_memory_ranges(&[range.size(allocation.size())])
                .check("read memory")?;
            address
                .add(offset as usize)
                .as_ptr()
                .copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len());
        }
        Ok(())
    }

    /// Destroys an object, unless it is borrowed, and frees its memory.
    ///
    /// # Safety
    /// Nothing may use the object any more.
    pub(crate) unsafe fn release(&self, storage: Storage, destroy: impl FnOnce()) {
        if !matches!(storage, Storage::Borrowed) {
            destroy();
        }
        match storage {
            Storage::Allocated(allocation) => self.memories.free(*allocation),
            // SAFETY: its only buffer is gone.
            Storage::Imported(memory) => unsafe { self.device.free_memory(memory, None) },
            Storage::Unbound | Storage::Borrowed => {}
        }
    }
}
