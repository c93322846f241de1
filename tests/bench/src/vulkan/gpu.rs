//! A Vulkan device with one command buffer, whose every submission is waited for.

use ash::prelude::VkResult;
use ash::vk;
use bytemuck::Pod;

pub struct Gpu {
    pub device: ash::Device,
    pub name: String,
    pub subgroup_size: u32,
    memory: vk::PhysicalDeviceMemoryProperties,
    commands: vk::CommandBuffer,
    _entry: ash::Entry,
}

impl Gpu {
    pub fn open() -> Result<Self, Box<dyn std::error::Error>> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = [ash::khr::cooperative_matrix::NAME.as_ptr()];
        let mut matrices =
            vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
        let mut of_1_1 =
            vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(true);
        let mut of_1_2 = vk::PhysicalDeviceVulkan12Features::default()
            .shader_float16(true)
            .vulkan_memory_model(true);
        let mut of_1_3 = vk::PhysicalDeviceVulkan13Features::default().maintenance4(true);
        let device_info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut matrices)
            .push_next(&mut of_1_1)
            .push_next(&mut of_1_2)
            .push_next(&mut of_1_3);
        // SAFETY: each object is made from live ones, and none is destroyed.
        unsafe {
            let entry = ash::Entry::load()?;
            let instance = entry.create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                None,
            )?;
            let physical = *instance
                .enumerate_physical_devices()?
                .first()
                .ok_or("Vulkan has no device")?;
            let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
            instance.get_physical_device_properties2(physical, &mut properties);
            let name = properties
                .properties
                .device_name_as_c_str()?
                .to_str()?
                .to_owned();
            let device = instance.create_device(physical, &device_info, None)?;
            let info = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            Ok(Self {
                commands: device.allocate_command_buffers(&info)?[0],
                memory: instance.get_physical_device_memory_properties(physical),
                subgroup_size: subgroups.subgroup_size,
                device,
                name,
                _entry: entry,
            })
        }
    }

    fn allocate(
        &self,
        size: usize,
        flags: vk::MemoryPropertyFlags,
    ) -> VkResult<(vk::Buffer, vk::DeviceMemory)> {
        use vk::BufferUsageFlags as Usage;
        let info = vk::BufferCreateInfo::default()
            .size(size as u64)
            .usage(Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: the memory is of a type and a size that the buffer asks for.
        unsafe {
            let buffer = self.device.create_buffer(&info, None)?;
            let needs = self.device.get_buffer_memory_requirements(buffer);
            let fits = |&index: &u32| {
                needs.memory_type_bits >> index & 1 == 1
                    && self.memory.memory_types[index as usize]
                        .property_flags
                        .contains(flags)
            };
            let index = (0..self.memory.memory_type_count)
                .find(fits)
                .expect("Vulkan promises such memory");
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index);
            let memory = self.device.allocate_memory(&info, None)?;
            self.device.bind_buffer_memory(buffer, memory, 0)?;
            Ok((buffer, memory))
        }
    }

    pub fn buffer(&self, size: usize) -> VkResult<vk::Buffer> {
        Ok(self
            .allocate(size, vk::MemoryPropertyFlags::DEVICE_LOCAL)?
            .0)
    }

    fn staging<T: Pod>(&self, len: usize) -> VkResult<(vk::Buffer, &'static mut [T])> {
        let flags = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let (buffer, memory) = self.allocate(len * size_of::<T>(), flags)?;
        // SAFETY: the memory has this size, is mapped once, and is never freed.
        unsafe {
            let start =
                self.device
                    .map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?;
            Ok((buffer, std::slice::from_raw_parts_mut(start.cast(), len)))
        }
    }

    pub fn filled<T: Pod>(&self, data: &[T]) -> VkResult<vk::Buffer> {
        let buffer = self.buffer(size_of_val(data))?;
        let (staging, mapped) = self.staging(data.len())?;
        mapped.copy_from_slice(data);
        self.copy(staging, buffer, size_of_val(data))?;
        Ok(buffer)
    }

    pub fn read<T: Pod>(&self, buffer: vk::Buffer, len: usize) -> VkResult<Vec<T>> {
        let (staging, mapped) = self.staging(len)?;
        self.copy(buffer, staging, len * size_of::<T>())?;
        Ok(mapped.to_vec())
    }

    fn copy(&self, from: vk::Buffer, to: vk::Buffer, size: usize) -> VkResult<()> {
        let stages = vk::PipelineStageFlags::ALL_COMMANDS | vk::PipelineStageFlags::HOST;
        self.run(|commands| {
            self.barrier(stages);
            // SAFETY: the command buffer is recording, and both buffers have this size.
            unsafe {
                self.device.cmd_copy_buffer(
                    commands,
                    from,
                    to,
                    &[vk::BufferCopy::default().size(size as u64)],
                )
            };
            self.barrier(stages);
        })
    }

    /// Orders these stages among themselves. It is for the closure of [`run`](Self::run).
    pub fn barrier(&self, stages: vk::PipelineStageFlags) {
        let any = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(any);
        // SAFETY: the command buffer is recording.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.commands,
                stages,
                stages,
                vk::DependencyFlags::empty(),
                &[barrier],
                &[],
                &[],
            )
        };
    }

    pub fn run(&self, record: impl FnOnce(vk::CommandBuffer)) -> VkResult<()> {
        // SAFETY: the last submission of the command buffer was waited for.
        unsafe {
            let queue = self.device.get_device_queue(0, 0);
            self.device
                .begin_command_buffer(self.commands, &vk::CommandBufferBeginInfo::default())?;
            record(self.commands);
            self.device.end_command_buffer(self.commands)?;
            let commands = [self.commands];
            self.device.queue_submit(
                queue,
                &[vk::SubmitInfo::default().command_buffers(&commands)],
                vk::Fence::null(),
            )?;
            self.device.queue_wait_idle(queue)
        }
    }
}
