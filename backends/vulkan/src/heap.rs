//! The one descriptor set that holds the members of all tables. `rhi_shader::spirv` has shaders look them up in it.
//!
//! Its descriptors are written while work that uses others is pending, and most are never written at all.

use crate::bindings::Descriptor;
use crate::convert::Context;
use crate::driver::Vulkan;
use ash::vk;
use rhi_core::Result;
use rhi_core::backend::{Bound, Objects};
use rhi_core::shader::spirv::{BUFFER_HEAP, TEXTURE_HEAP};

/// One of the heap's two arrays.
#[derive(Clone, Copy)]
struct Array {
    binding: u32,
    ty: vk::DescriptorType,
}

/// A shader that declares textures alone can use these too.
const TEXTURES: Array = Array {
    binding: TEXTURE_HEAP,
    ty: vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
};
const BUFFERS: Array = Array {
    binding: BUFFER_HEAP,
    ty: vk::DescriptorType::STORAGE_BUFFER,
};

#[derive(Clone, Copy, Default)]
pub(crate) struct Heap {
    pub layout: vk::DescriptorSetLayout,
    pool: vk::DescriptorPool,
    pub set: vk::DescriptorSet,
}

impl Heap {
    /// Fills in the handles one by one, so that the caller can destroy those that were made.
    ///
    /// # Safety
    /// The device must have the features for a heap, and limits that allow arrays of this size.
    unsafe fn create(&mut self, device: &ash::Device, size: u32) -> Result<()> {
        let bindings = [TEXTURES, BUFFERS].map(|array| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(array.binding)
                .descriptor_type(array.ty)
                .descriptor_count(size)
                .stage_flags(vk::ShaderStageFlags::ALL)
        });
        let flags = [vk::DescriptorBindingFlags::PARTIALLY_BOUND
            | vk::DescriptorBindingFlags::UPDATE_AFTER_BIND
            | vk::DescriptorBindingFlags::UPDATE_UNUSED_WHILE_PENDING; 2];
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&bindings)
            .push_next(&mut flags);
        // SAFETY: the device has the features and the limits.
        self.layout = unsafe { device.create_descriptor_set_layout(&info, None) }
            .context("lay out its heap")?;

        let sizes = [TEXTURES, BUFFERS].map(|array| vk::DescriptorPoolSize {
            ty: array.ty,
            descriptor_count: size,
        });
        let info = vk::DescriptorPoolCreateInfo::default()
            .flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND)
            .max_sets(1)
            .pool_sizes(&sizes);
        // SAFETY: the sizes are within the limits for descriptors that are updated after binding.
        self.pool =
            unsafe { device.create_descriptor_pool(&info, None) }.context("make its heap")?;

        let layouts = [self.layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pool)
            .set_layouts(&layouts);
        // SAFETY: the pool was sized for exactly this set, and no other thread has it.
        self.set = unsafe { device.allocate_descriptor_sets(&info) }.context("make its heap")?[0];
        Ok(())
    }

    /// # Safety
    /// Nothing may use the heap any more.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: nothing uses them, and a null handle is ignored.
        unsafe {
            device.destroy_descriptor_pool(self.pool, None);
            device.destroy_descriptor_set_layout(self.layout, None);
        }
    }
}

impl Vulkan {
    /// Gives the heap, which it makes the first time.
    ///
    /// # Safety
    /// The device must have `Feature::Bindless`.
    pub(crate) unsafe fn heap(&self) -> Result<Heap> {
        let mut known = self.heap.lock();
        if let Some(heap) = *known {
            return Ok(heap);
        }
        let mut heap = Heap::default();
        let size = self.properties.modern.heap_size(&self.features);
        // SAFETY: the size follows from the device's limits, and nothing has used a heap that is not complete.
        unsafe {
            if let Err(error) = heap.create(&self.device, size) {
                heap.destroy(&self.device);
                return Err(error);
            }
        }
        Ok(*known.insert(heap))
    }

    /// # Safety
    /// As for [`Driver::write_heap`](rhi_core::backend::Driver::write_heap).
    pub(crate) unsafe fn write_heap_descriptor(
        &self,
        index: u32,
        member: Bound,
        objects: &Objects<Self>,
    ) -> Result<()> {
        let array = match member {
            Bound::Texture { .. } => TEXTURES,
            _ => BUFFERS,
        };
        // SAFETY: the core has members only with the feature, and has checked this one.
        let (heap, descriptor) = unsafe {
            (
                self.heap()?,
                Descriptor::new(&self.device, false, member, objects)?,
            )
        };
        let write = vk::WriteDescriptorSet::default()
            .dst_set(heap.set)
            .dst_binding(array.binding)
            .dst_array_element(index)
            .descriptor_type(array.ty);
        // Vulkan lets threads write different descriptors of such a set at once, but its validation layer objects.
        let _turn = self.heap.lock();
        // SAFETY: the index is inside the array, and no pending work uses it.
        unsafe {
            self.device
                .update_descriptor_sets(&[descriptor.complete(write)], &[])
        };
        Ok(())
    }
}
