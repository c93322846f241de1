//! The host's side: its own Vulkan device, memory and commands.

use ash::prelude::VkResult;
use ash::vk::{self, Handle};
use rhi::native::{VulkanDevice, VulkanHost, VulkanRequirements, adopt_vulkan};
use rhi::{Options, Rhi};
use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex};

pub const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

pub struct Host {
    pub device: ash::Device,
    pub queue: Arc<Mutex<vk::Queue>>,
    /// rhi on that device.
    pub rhi: Rhi,
    pool: vk::CommandPool,
    memory_types: vk::PhysicalDeviceMemoryProperties,
    images: Vec<vk::Image>,
    buffers: Vec<vk::Buffer>,
    memories: Vec<vk::DeviceMemory>,
    pub instance: ash::Instance,
    _entry: ash::Entry,
}

impl Host {
    /// Makes a device with these layers, and with what rhi asks for.
    pub fn new(layers: &[&CStr], options: Options) -> Result<Self, Box<dyn std::error::Error>> {
        // SAFETY: each object is made from live ones, and `drop` shuts rhi down before it destroys any.
        unsafe {
            let entry = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let layers: Vec<_> = layers.iter().map(|name| name.as_ptr()).collect();
            let extensions = [ash::ext::debug_utils::NAME.as_ptr()];
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(
                &info
                    .enabled_layer_names(&layers)
                    .enabled_extension_names(&extensions),
                None,
            )?;
            let physical = *instance
                .enumerate_physical_devices()?
                .first()
                .ok_or("Vulkan has no device")?;

            let loader = entry.static_fn().get_instance_proc_addr as *const c_void;
            let mut needs =
                VulkanRequirements::query(loader, instance.handle().as_raw(), physical.as_raw())?;
            let (features, family) = (needs.features(), needs.queue_family());
            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo {
                p_next: features,
                ..Default::default()
            };
            let info = info
                .queue_create_infos(&queues)
                .enabled_extension_names(needs.extensions());
            let device = instance.create_device(physical, &info, None)?;
            let queue = device.get_device_queue(family, 0);

            let handles = VulkanDevice::new(
                instance.handle().as_raw(),
                physical.as_raw(),
                device.handle().as_raw(),
                queue.as_raw(),
                family,
            );
            let queue = Arc::new(Mutex::new(queue));
            let shared = queue.clone();
            let host = VulkanHost::new(loader, handles, (&raw const info).cast())
                .instance_extensions([ash::ext::debug_utils::NAME]);
            let host = host.queue_guard(move |use_queue| {
                let _lock = shared.lock();
                use_queue();
            });
            let rhi = adopt_vulkan(host, options)?;

            let pool = device.create_command_pool(
                &vk::CommandPoolCreateInfo::default().queue_family_index(family),
                None,
            )?;
            let memory_types = instance.get_physical_device_memory_properties(physical);
            let (images, buffers, memories) = Default::default();
            Ok(Self {
                device,
                queue,
                rhi,
                pool,
                memory_types,
                images,
                buffers,
                memories,
                instance,
                _entry: entry,
            })
        }
    }

    fn allocate(
        &mut self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> VkResult<vk::DeviceMemory> {
        let mut types = (0..).zip(self.memory_types.memory_types_as_slice());
        let found = types.find(|(index, ty)| {
            needs.memory_type_bits >> index & 1 == 1 && ty.property_flags.contains(flags)
        });
        let (index, _) = found.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index);
        // SAFETY: the device has this type of memory.
        unsafe { self.device.allocate_memory(&info, None) }
            .inspect(|&memory| self.memories.push(memory))
    }

    /// An RGBA8 image to draw to, sample and copy, which lives as long as the host.
    pub fn image(&mut self, [width, height]: [u32; 2]) -> VkResult<vk::Image> {
        use vk::ImageUsageFlags as Usage;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(vk::Format::R8G8B8A8_UNORM)
            .extent(vk::Extent3D {
                width,
                height,
                depth: 1,
            })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(
                Usage::COLOR_ATTACHMENT
                    | Usage::SAMPLED
                    | Usage::TRANSFER_SRC
                    | Usage::TRANSFER_DST,
            );
        // SAFETY: every device takes such an image, and the memory is what it asks for.
        unsafe {
            let image = *self.images.push_mut(self.device.create_image(&info, None)?);
            let memory = self.allocate(
                self.device.get_image_memory_requirements(image),
                Default::default(),
            )?;
            self.device
                .bind_image_memory(image, memory, 0)
                .map(|()| image)
        }
    }

    /// A buffer for storage and copies with its mapped bytes, which live as long as the host.
    pub fn buffer(&mut self, size: u64) -> VkResult<(vk::Buffer, *mut [u8])> {
        use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};
        let info = vk::BufferCreateInfo::default()
            .size(size)
            .usage(Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: the memory is what the buffer asks for, and can be mapped.
        unsafe {
            let buffer = *self
                .buffers
                .push_mut(self.device.create_buffer(&info, None)?);
            let needs = self.device.get_buffer_memory_requirements(buffer);
            let memory = self.allocate(needs, Memory::HOST_VISIBLE | Memory::HOST_COHERENT)?;
            self.device.bind_buffer_memory(buffer, memory, 0)?;
            let start = self
                .device
                .map_memory(memory, 0, size, Default::default())?;
            Ok((
                buffer,
                std::ptr::slice_from_raw_parts_mut(start.cast(), size as usize),
            ))
        }
    }

    /// Submits commands between a wait for and a signal of binary semaphores, and does not wait for them.
    ///
    /// # Safety
    /// The commands and the semaphores have to be valid.
    pub unsafe fn submit(
        &self,
        waits: &[vk::Semaphore],
        signals: &[vk::Semaphore],
        record: impl FnOnce(vk::CommandBuffer),
    ) -> VkResult<()> {
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
        // SAFETY: the caller's promise; and the queue is locked.
        unsafe {
            let commands = self.device.allocate_command_buffers(&info)?;
            self.device
                .begin_command_buffer(commands[0], &Default::default())?;
            record(commands[0]);
            self.device.end_command_buffer(commands[0])?;
            let submit = vk::SubmitInfo::default()
                .command_buffers(&commands)
                .signal_semaphores(signals);
            let submit = submit.wait_semaphores(waits).wait_dst_stage_mask(&stages);
            self.device
                .queue_submit(*self.queue.lock().unwrap(), &[submit], vk::Fence::null())
        }
    }

    /// Submits a clear of an image, which leaves it in `TRANSFER_DST_OPTIMAL`.
    pub fn clear(
        &self,
        image: vk::Image,
        color: [f32; 4],
        signals: &[vk::Semaphore],
    ) -> VkResult<()> {
        assert!(self.images.contains(&image));
        let layout = vk::ImageLayout::TRANSFER_DST_OPTIMAL;
        let barrier = vk::ImageMemoryBarrier::default()
            .image(image)
            .subresource_range(WHOLE_IMAGE)
            .new_layout(layout)
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE);
        // SAFETY: the image is this host's.
        unsafe {
            self.submit(&[], signals, |commands| {
                self.device.cmd_pipeline_barrier(
                    commands,
                    vk::PipelineStageFlags::ALL_COMMANDS,
                    vk::PipelineStageFlags::TRANSFER,
                    vk::DependencyFlags::empty(),
                    &[],
                    &[],
                    &[barrier],
                );
                self.device.cmd_clear_color_image(
                    commands,
                    image,
                    layout,
                    &vk::ClearColorValue { float32: color },
                    &[WHOLE_IMAGE],
                );
            })
        }
    }

    /// Reads an image of this size, which is in `TRANSFER_SRC_OPTIMAL`.
    pub fn read(
        &mut self,
        image: vk::Image,
        [width, height]: [u32; 2],
        waits: &[vk::Semaphore],
    ) -> VkResult<Vec<u8>> {
        assert!(self.images.contains(&image));
        let (buffer, bytes) = self.buffer(4 * u64::from(width) * u64::from(height))?;
        let layer = vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .layer_count(1);
        let region = vk::BufferImageCopy::default()
            .image_subresource(layer)
            .image_extent(vk::Extent3D {
                width,
                height,
                depth: 1,
            });
        let to_host = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        // SAFETY: the image is this host's, and the bytes are read once the queue is idle.
        unsafe {
            self.submit(waits, &[], |commands| {
                self.device.cmd_copy_image_to_buffer(
                    commands,
                    image,
                    vk::ImageLayout::TRANSFER_SRC_OPTIMAL,
                    buffer,
                    &[region],
                );
                self.device.cmd_pipeline_barrier(
                    commands,
                    vk::PipelineStageFlags::TRANSFER,
                    vk::PipelineStageFlags::HOST,
                    vk::DependencyFlags::empty(),
                    &[to_host],
                    &[],
                    &[],
                );
            })?;
            self.device.queue_wait_idle(*self.queue.lock().unwrap())?;
            Ok((*bytes).to_vec())
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // After this no handle of rhi's touches the device, whichever of them survive.
        self.rhi.shutdown();
        // SAFETY: the device is idle, and all of these are its objects.
        unsafe {
            _ = self.device.device_wait_idle();
            self.images
                .iter()
                .for_each(|&image| self.device.destroy_image(image, None));
            self.buffers
                .iter()
                .for_each(|&buffer| self.device.destroy_buffer(buffer, None));
            self.memories
                .iter()
                .for_each(|&memory| self.device.free_memory(memory, None));
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
