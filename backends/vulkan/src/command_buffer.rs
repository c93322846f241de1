//! Creates, records and destroys command buffers.

use crate::commands::Encoder;
use crate::convert::Context;
use crate::driver::Vulkan;
use crate::formats::texture_format;
use ash::vk;
use rhi_core::backend::{Command, Objects, Payload, Step, view_mask};
use rhi_core::{Result, TargetLayout};

/// A command buffer with a pool of its own, which makes resetting it cheap.
#[derive(Clone, Copy)]
pub(crate) struct CommandBuffer {
    pub raw: vk::CommandBuffer,
    pool: vk::CommandPool,
    /// Whether it holds draws that other command buffers run. Such a one is not used again.
    pub is_secondary: bool,
}

impl CommandBuffer {
    /// Creates a command buffer for the device's queue.
    pub fn new(vulkan: &Vulkan) -> Result<Self> {
        Self::of_level(vulkan, vk::CommandBufferLevel::PRIMARY)
    }

    /// Records draws for [`Command::RunDraws`].
    ///
    /// # Safety
    /// The commands must be [valid work](Encoder#valid-work) in any pass with this layout.
    pub unsafe fn of_draws(
        vulkan: &Vulkan,
        target: &TargetLayout,
        commands: &[Command],
        payload: &Payload,
        objects: &Objects<Vulkan>,
    ) -> Result<Self> {
        let colors = Vec::from_iter(target.color_formats().iter().copied().map(texture_format));
        let depth = target.depth_stencil_format();
        let stencil = depth.filter(|format| format.has_stencil());
        let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
            .view_mask(view_mask(target.view_count()))
            .color_attachment_formats(&colors)
            .depth_attachment_format(depth.map(texture_format).unwrap_or_default())
            .stencil_attachment_format(stencil.map(texture_format).unwrap_or_default())
            .rasterization_samples(vk::SampleCountFlags::from_raw(target.sample_count()));
        let inheritance = vk::CommandBufferInheritanceInfo::default().push_next(&mut rendering);
        let usage = vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE
            | vk::CommandBufferUsageFlags::SIMULTANEOUS_USE;
        let info = vk::CommandBufferBeginInfo::default()
            .flags(usage)
            .inheritance_info(&inheritance);

        let device = &vulkan.device;
        let buffer = Self::of_level(vulkan, vk::CommandBufferLevel::SECONDARY)?;
        // SAFETY: the command buffer is new, so only this thread has it, and the commands are valid.
        unsafe {
            let recorded = device
                .begin_command_buffer(buffer.raw, &info)
                .and_then(|()| {
                    Encoder::new(vulkan, objects, buffer.raw)
                        .encode_commands(commands, payload, None);
                    device.end_command_buffer(buffer.raw)
                });
            recorded
                .inspect_err(|_| buffer.destroy(device))
                .context("record draws")?;
        }
        Ok(buffer)
    }

    fn of_level(vulkan: &Vulkan, level: vk::CommandBufferLevel) -> Result<Self> {
        let device = &vulkan.device;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(vulkan.queue.family);
        // SAFETY: the device was created with a queue of this family.
        let pool =
            unsafe { device.create_command_pool(&info, None) }.context("make a command pool")?;

        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .level(level)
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
            is_secondary: level == vk::CommandBufferLevel::SECONDARY,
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
