//! Creates, records and destroys command buffers.

use crate::commands::Encoder;
use crate::convert::Context;
use crate::driver::Vulkan;
use ash::vk;
use rhi_core::Result;
use rhi_core::backend::{Objects, Step};

/// A command buffer with a pool of its own, which makes resetting it cheap.
#[derive(Clone, Copy)]
pub(crate) struct CommandBuffer {
    pub raw: vk::CommandBuffer,
    pool: vk::CommandPool,
}

impl CommandBuffer {
    /// Creates a command buffer for the device's queue.
    pub fn new(vulkan: &Vulkan) -> Result<Self> {
        let device = &vulkan.device;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(vulkan.queue.family);
        // SAFETY: the device was created with a queue of this family.
        let pool =
            unsafe { device.create_command_pool(&info, None) }.context("make a command pool")?;

        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .command_buffer_count(1);
        // SAFETY: the pool is new, so no other thread has it.
        let allocated = unsafe { device.allocate_command_buffers(&info) };
        if allocated.is_err() {
            // SAFETY: the pool is empty, and nothing else has its handle.
            unsafe { device.destroy_command_pool(pool, None) };
        }
        let buffers = allocated.context("make a command buffer")?;
        Ok(Self {
            raw: buffers[0],
            pool,
        })
    }

    /// Replaces the contents of the command buffer with the translation of `steps`.
    ///
    /// # Safety
    /// Neither the GPU nor another thread may be using the command buffer, and the steps must be
    /// [valid work](Encoder#valid-work).
    pub unsafe fn record(
        self,
        vulkan: &Vulkan,
        usage: vk::CommandBufferUsageFlags,
        steps: &[Step<'_>],
        objects: &Objects<Vulkan>,
    ) -> Result<()> {
        let device = &vulkan.device;
        let info = vk::CommandBufferBeginInfo::default().flags(usage);
        // SAFETY: this thread alone uses the command buffer and its pool, and the encoder gets
        // valid steps and lives only while the buffer is recording.
        unsafe {
            device
                .reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())
                .context("reset commands")?;
            device
                .begin_command_buffer(self.raw, &info)
                .context("record commands")?;
            Encoder::new(vulkan, objects, self.raw).encode(steps);
            device
                .end_command_buffer(self.raw)
                .context("record commands")
        }
    }

    /// Destroys the command buffer with its pool.
    ///
    /// # Safety
    /// Nothing may use the command buffer any more.
    pub unsafe fn destroy(self, device: &ash::Device) {
        // SAFETY: the pool holds only this command buffer, which is not in use.
        unsafe { device.destroy_command_pool(self.pool, None) };
    }
}
