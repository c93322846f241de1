//! Exports and imports memory and semaphores, as opaque file descriptors.

use crate::convert::Context;
use crate::driver::Vulkan;
use crate::memory::BoundMemory;
use ash::khr;
use ash::vk::{self, Handle};
use rhi_core::native::{ExternalHandle, ExternalMemory, NativeSemaphore, SemaphoreKind};
use rhi_core::{Result, ensure, error};

pub(crate) const MEMORY_FD: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const SEMAPHORE_FD: vk::ExternalSemaphoreHandleTypeFlags =
    vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;

/// The bytes that an exported buffer gains where the driver [needs that](crate::workarounds::Workarounds::pads_exports).
pub(crate) const EXPORT_PADDING: u64 = 64;

/// The memory of a resource that others use too.
#[derive(Clone, Copy)]
pub(crate) enum Sharing<'a> {
    Export,
    Import(&'a ExternalMemory),
}

fn semaphore_type(kind: SemaphoreKind) -> vk::SemaphoreTypeCreateInfo<'static> {
    let ty = if kind == SemaphoreKind::Timeline {
        vk::SemaphoreType::TIMELINE
    } else {
        vk::SemaphoreType::BINARY
    };
    vk::SemaphoreTypeCreateInfo::default().semaphore_type(ty)
}

/// Says whether a device can share semaphores of a kind. Its extension may be for other handles alone.
///
/// # Safety
/// `physical_device` must belong to `instance`.
pub(crate) unsafe fn shares_semaphores(
    instance: &ash::Instance,
    physical_device: vk::PhysicalDevice,
    kind: SemaphoreKind,
) -> bool {
    use vk::ExternalSemaphoreFeatureFlags as Can;
    let mut ty = semaphore_type(kind);
    let info = vk::PhysicalDeviceExternalSemaphoreInfo::default()
        .handle_type(SEMAPHORE_FD)
        .push_next(&mut ty);
    let mut properties = vk::ExternalSemaphoreProperties::default();
    // SAFETY: the caller's promise, and Vulkan 1.1 has this function.
    unsafe {
        instance.get_physical_device_external_semaphore_properties(
            physical_device,
            &info,
            &mut properties,
        )
    };
    properties
        .external_semaphore_features
        .contains(Can::EXPORTABLE | Can::IMPORTABLE)
}

/// Says whether such a buffer can be exported, and imported, by a type of handle.
///
/// # Safety
/// `physical_device` must belong to `instance`, and know that type.
pub(crate) unsafe fn buffer_sharing(
    instance: &ash::Instance,
    physical_device: vk::PhysicalDevice,
    usage: vk::BufferUsageFlags,
    handle: vk::ExternalMemoryHandleTypeFlags,
) -> vk::ExternalMemoryFeatureFlags {
    let info = vk::PhysicalDeviceExternalBufferInfo::default()
        .usage(usage)
        .handle_type(handle);
    let mut properties = vk::ExternalBufferProperties::default();
    // SAFETY: the device is this instance's, and Vulkan 1.1 has this function.
    unsafe {
        instance.get_physical_device_external_buffer_properties(
            physical_device,
            &info,
            &mut properties,
        )
    };
    properties
        .external_memory_properties
        .external_memory_features
}

/// Fails unless the descriptor is a file that holds all of the memory.
fn check_file_size(memory: &ExternalMemory) -> Result<()> {
    let file_size = match &memory.handle {
        #[cfg(unix)]
        ExternalHandle::OpaqueFd(descriptor) => descriptor
            .try_clone()
            .and_then(|duplicate| std::fs::File::from(duplicate).metadata())
            .map_err(|cause| error!(Io, "the descriptor cannot be examined: {cause}"))?
            .len(),
        _ => 0,
    };
    ensure!(
        file_size >= memory.size,
        InvalidInput,
        "the memory has {file_size} bytes, not {}",
        memory.size
    );
    Ok(())
}

fn raw_semaphore(native: NativeSemaphore) -> vk::Semaphore {
    let NativeSemaphore::Vulkan { semaphore, .. } = native else {
        unreachable!("the core passes only Vulkan's objects")
    };
    vk::Semaphore::from_raw(semaphore)
}

impl Vulkan {
    /// Fails unless a buffer with these uses can be shared.
    pub(crate) fn check_shared_buffer(&self, usage: vk::BufferUsageFlags) -> Result<()> {
        use vk::ExternalMemoryFeatureFlags as Can;
        // SAFETY: the physical device belongs to this instance, and the core shares memory only with the extension for that.
        let features =
            unsafe { buffer_sharing(&self.instance.raw, self.physical_device, usage, MEMORY_FD) };
        ensure!(
            features.contains(Can::EXPORTABLE | Can::IMPORTABLE),
            Unsupported,
            "this device cannot share a buffer"
        );
        Ok(())
    }

    /// Fails unless such an image can be shared.
    pub(crate) fn check_shared_image(&self, image: &vk::ImageCreateInfo<'_>) -> Result<()> {
        use vk::ExternalMemoryFeatureFlags as Can;
        let mut handle =
            vk::PhysicalDeviceExternalImageFormatInfo::default().handle_type(MEMORY_FD);
        let info = vk::PhysicalDeviceImageFormatInfo2::default()
            .format(image.format)
            .ty(image.image_type)
            .tiling(image.tiling)
            .usage(image.usage)
            .flags(image.flags)
            .push_next(&mut handle);
        let mut external = vk::ExternalImageFormatProperties::default();
        let mut properties = vk::ImageFormatProperties2::default().push_next(&mut external);
        // SAFETY: the physical device belongs to this instance.
        unsafe {
            self.instance
                .raw
                .get_physical_device_image_format_properties2(
                    self.physical_device,
                    &info,
                    &mut properties,
                )
        }
        .context("share such a texture")?;
        let features = external.external_memory_properties.external_memory_features;
        ensure!(
            features.contains(Can::EXPORTABLE | Can::IMPORTABLE),
            Unsupported,
            "this device cannot share such a texture"
        );
        Ok(())
    }

    /// Allocates or imports the memory of the one resource that `dedicated` names.
    ///
    /// # Safety
    /// That resource must be unbound, be made for [`MEMORY_FD`], and have these requirements. What is imported must
    /// have been exported for its like.
    pub(crate) unsafe fn shared_memory(
        &self,
        sharing: Sharing<'_>,
        requirements: vk::MemoryRequirements,
        mut dedicated: vk::MemoryDedicatedAllocateInfo<'_>,
    ) -> Result<BoundMemory> {
        let mut addresses =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        // An import has to have the type of its export, so this choice must never change.
        let ty = self
            .allocator
            .best_device_type(requirements.memory_type_bits)
            .ok_or_else(|| error!(Unsupported, "the device has no memory for it"))?;
        let size = requirements.size;
        ensure!(
            size <= ty.heap_size,
            OutOfMemory,
            "the device has only {} bytes of such memory",
            ty.heap_size
        );
        let mut info = vk::MemoryAllocateInfo::default()
            .memory_type_index(ty.index)
            .allocation_size(size);
        if self.features.has_addresses() && !dedicated.buffer.is_null() {
            info = info.push_next(&mut addresses);
        }
        let is_dedicated = match sharing {
            Sharing::Export => true,
            Sharing::Import(memory) => memory.is_dedicated,
        };
        if is_dedicated {
            info = info.push_next(&mut dedicated);
        }
        let raw = match sharing {
            Sharing::Export => {
                let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(MEMORY_FD);
                // SAFETY: the type and the size are those that the resource asks for.
                unsafe {
                    self.device
                        .allocate_memory(&info.push_next(&mut export), None)
                }
                .context("allocate memory to export")?
            }
            Sharing::Import(memory) => {
                memory.check(self.properties.ids.device_uuid, requirements.size)?;
                memory.handle.give_to_driver(|descriptor| {
                    if self.workarounds.checks_imported_files {
                        check_file_size(memory)?;
                    }
                    let mut import = vk::ImportMemoryFdInfoKHR::default()
                        .handle_type(MEMORY_FD)
                        .fd(descriptor);
                    let info = info.allocation_size(memory.size).push_next(&mut import);
                    // SAFETY: the caller vouches for the memory.
                    unsafe { self.device.allocate_memory(&info, None) }.context("import memory")
                })?
            }
        };
        Ok(BoundMemory::Shared { raw, size })
    }

    pub(crate) fn export_memory(&self, memory: &BoundMemory) -> Result<ExternalMemory> {
        let BoundMemory::Shared { raw, size } = *memory else {
            unreachable!("the core exports only what was made for that")
        };
        let functions = khr::external_memory_fd::Device::new(&self.instance.raw, &self.device);
        let info = vk::MemoryGetFdInfoKHR::default()
            .memory(raw)
            .handle_type(MEMORY_FD);
        // SAFETY: the memory was allocated for export, and each call gives a new descriptor.
        let handle = unsafe {
            ExternalHandle::from_driver(functions.get_memory_fd(&info).context("export memory")?)
        };
        let mut exported = ExternalMemory::new(handle, size);
        exported.device_uuid = Some(self.properties.ids.device_uuid);
        Ok(exported)
    }

    /// # Safety
    /// The handle, if there is one, must be that of a semaphore of this kind.
    pub(crate) unsafe fn new_shared_semaphore(
        &self,
        kind: SemaphoreKind,
        imported: Option<&ExternalHandle>,
    ) -> Result<NativeSemaphore> {
        // SAFETY: the physical device belongs to this instance.
        let is_offered =
            unsafe { shares_semaphores(&self.instance.raw, self.physical_device, kind) };
        ensure!(
            is_offered,
            Unsupported,
            "this device cannot share a {kind:?} semaphore"
        );
        let mut ty = semaphore_type(kind);
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(SEMAPHORE_FD);
        let info = vk::SemaphoreCreateInfo::default()
            .push_next(&mut ty)
            .push_next(&mut export);
        // SAFETY: the device was just found to offer this.
        let raw =
            unsafe { self.device.create_semaphore(&info, None) }.context("make a semaphore")?;
        self.shared_semaphores.lock().push(raw);
        let native = NativeSemaphore::vulkan(raw.as_raw(), 0);
        let Some(handle) = imported else {
            return Ok(native);
        };

        let functions = khr::external_semaphore_fd::Device::new(&self.instance.raw, &self.device);
        let outcome = handle.give_to_driver(|descriptor| {
            let info = vk::ImportSemaphoreFdInfoKHR::default()
                .semaphore(raw)
                .handle_type(SEMAPHORE_FD)
                .fd(descriptor);
            // SAFETY: the semaphore is new, and the caller vouches for the handle.
            unsafe { functions.import_semaphore_fd(&info) }.context("import a semaphore")
        });
        if outcome.is_err() {
            // SAFETY: nothing has used it.
            unsafe { self.destroy_shared_semaphore(native) };
        }
        outcome.map(|()| native)
    }

    /// # Safety
    /// The semaphore must come from [`new_shared_semaphore`](Self::new_shared_semaphore), and be alive.
    pub(crate) unsafe fn export_shared_semaphore(
        &self,
        native: NativeSemaphore,
    ) -> Result<ExternalHandle> {
        let functions = khr::external_semaphore_fd::Device::new(&self.instance.raw, &self.device);
        let info = vk::SemaphoreGetFdInfoKHR::default()
            .semaphore(raw_semaphore(native))
            .handle_type(SEMAPHORE_FD);
        // SAFETY: it was made for export, and each call gives a new descriptor.
        Ok(unsafe {
            ExternalHandle::from_driver(
                functions
                    .get_semaphore_fd(&info)
                    .context("export a semaphore")?,
            )
        })
    }

    /// # Safety
    /// As for exporting it, and no unfinished work may use it.
    pub(crate) unsafe fn destroy_shared_semaphore(&self, native: NativeSemaphore) {
        let raw = raw_semaphore(native);
        self.shared_semaphores.lock().retain(|&own| own != raw);
        // SAFETY: this device made it, and no unfinished work uses it.
        unsafe { self.device.destroy_semaphore(raw, None) };
    }
}
