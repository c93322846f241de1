//! Creates descriptor set layouts, and allocates and writes descriptor sets.
//!
//! Each layout has descriptor pools of its own. All the sets of a pool are allocated at once and
//! never freed, so pools cannot fragment. A set that the core destroys goes back on its layout's
//! free list, and is written afresh when it is next taken.

use crate::convert::{self, Context};
use crate::driver::Vulkan;
use crate::formats::texture_format;
use ash::vk;
use parking_lot::Mutex;
use rhi_core::Result;
use rhi_core::backend::{BindingType, Bound, LayoutEntry, Objects, elements};
use smallvec::SmallVec;
use std::slice;
use std::sync::Arc;

/// A layout's first pool is small, and each later one has four times the sets, up to a limit.
const SETS_IN_FIRST_POOL: u32 = 16;
const MAX_SETS_IN_POOL: u32 = 1024;

/// A descriptor set layout, with the pools that its sets come from.
pub(crate) struct SetLayout {
    pub raw: vk::DescriptorSetLayout,
    entries: Vec<LayoutEntry>,
    allocator: Mutex<SetAllocator>,
}

#[derive(Default)]
struct SetAllocator {
    pools: Vec<vk::DescriptorPool>,
    /// The sets that neither the core nor the GPU is using.
    free_sets: Vec<vk::DescriptorSet>,
}

/// A descriptor set, which is written once and then only bound.
pub(crate) struct Set {
    pub raw: vk::DescriptorSet,
    layout: Arc<SetLayout>,
    /// The views through which it holds buffer textures.
    buffer_views: Vec<vk::BufferView>,
}

impl SetLayout {
    /// Creates a layout in which each entry's position is its binding number.
    ///
    /// # Safety
    /// The entries must be within the device's limits.
    pub unsafe fn new(device: &ash::Device, entries: &[LayoutEntry]) -> Result<Self> {
        let bindings: Vec<_> = (0..)
            .zip(entries)
            .map(|(number, entry)| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(number)
                    .descriptor_type(convert::descriptor_type(entry))
                    .descriptor_count(entry.count)
                    .stage_flags(convert::shader_stages(entry.stages))
            })
            .collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the bindings have distinct numbers, and are within the device's limits.
        let raw = unsafe { device.create_descriptor_set_layout(&info, None) }
            .context("make a set layout")?;
        Ok(Self {
            raw,
            entries: entries.to_vec(),
            allocator: Mutex::default(),
        })
    }

    /// Takes a set from the free list, after adding a pool if the list is empty.
    fn take_free_set(&self, device: &ash::Device) -> Result<vk::DescriptorSet> {
        let mut allocator = self.allocator.lock();
        if allocator.free_sets.is_empty() {
            self.add_pool(device, &mut allocator)?;
        }
        Ok(allocator.free_sets.pop().expect("a new pool has sets"))
    }

    /// Creates a pool, and fills the empty free list with all of its sets.
    fn add_pool(&self, device: &ash::Device, allocator: &mut SetAllocator) -> Result<()> {
        let array_lengths = self.entries.iter().map(|entry| entry.count);
        let set_count = sets_in_next_pool(allocator.pools.len(), array_lengths);
        let sizes: Vec<_> = self
            .entries
            .iter()
            .map(|entry| vk::DescriptorPoolSize {
                ty: convert::descriptor_type(entry),
                descriptor_count: entry.count * set_count,
            })
            .collect();
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(set_count)
            .pool_sizes(&sizes);
        // SAFETY: the pool is for at least one set, and `info` points to live data.
        let pool = unsafe { device.create_descriptor_pool(&info, None) }
            .context("make a descriptor pool")?;
        allocator.pools.push(pool);

        let layouts = vec![self.raw; set_count as usize];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&layouts);
        // SAFETY: the pool was sized for exactly these sets, and no other thread has it.
        let sets = unsafe { device.allocate_descriptor_sets(&info) };
        allocator.free_sets = sets.context("make descriptor sets")?;
        Ok(())
    }

    /// Destroys the layout, its pools, and with those all of its sets.
    ///
    /// # Safety
    /// Nothing may use the layout or its sets any more.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        for pool in self.allocator.lock().pools.drain(..) {
            // SAFETY: none of the pool's sets is in use.
            unsafe { device.destroy_descriptor_pool(pool, None) };
        }
        // SAFETY: nothing uses the layout, and its sets are gone.
        unsafe { device.destroy_descriptor_set_layout(self.raw, None) };
    }
}

impl Set {
    /// Takes a set from the layout's pools, and writes a descriptor for each resource.
    ///
    /// # Safety
    /// `resources` must hold one live resource for each element of each of the layout's entries,
    /// with the type, alignment and size that the entry needs.
    pub unsafe fn new(
        device: &ash::Device,
        layout: &Arc<SetLayout>,
        resources: &[Bound],
        objects: &Objects<Vulkan>,
    ) -> Result<Self> {
        let mut set = Self {
            raw: layout.take_free_set(device)?,
            layout: layout.clone(),
            buffer_views: Vec::new(),
        };
        // SAFETY: the set is new, and the caller vouches for the resources.
        unsafe {
            if let Err(error) = set.write(device, resources, objects) {
                set.recycle(device);
                return Err(error);
            }
        }
        Ok(set)
    }

    /// # Safety
    /// As for [`new`](Self::new), and no pending work may use the set.
    unsafe fn write(
        &mut self,
        device: &ash::Device,
        resources: &[Bound],
        objects: &Objects<Vulkan>,
    ) -> Result<()> {
        let raw = self.raw;
        let layout = &self.layout;

        // The writes point to the descriptors, so those have to be in place first.
        let mut descriptors = SmallVec::<[_; 8]>::new();
        for element in elements(&layout.entries, resources) {
            let is_storage = matches!(element.entry.ty, BindingType::StorageTexture(_));
            // SAFETY: the resource suits its entry.
            let descriptor =
                unsafe { Descriptor::new(device, is_storage, element.bound, objects) }?;
            if let Descriptor::BufferView(view) = descriptor {
                self.buffer_views.push(view);
            }
            descriptors.push(descriptor);
        }
        let mut writes = SmallVec::<[_; 8]>::new();
        for (element, descriptor) in elements(&layout.entries, resources).zip(&descriptors) {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(raw)
                .dst_binding(element.binding)
                .dst_array_element(element.index)
                .descriptor_type(convert::descriptor_type(element.entry));
            if let Descriptor::Structure(structure) = descriptor {
                let mut info = vk::WriteDescriptorSetAccelerationStructureKHR::default()
                    .acceleration_structures(slice::from_ref(structure));
                let write = write.descriptor_count(1).push_next(&mut info);
                // SAFETY: the set is new, and the structure suits its entry and is alive.
                unsafe { device.update_descriptor_sets(&[write], &[]) };
            } else {
                writes.push(descriptor.complete(write));
            }
        }
        // SAFETY: each resource suits its binding, and no pending work uses a set that was free.
        unsafe { device.update_descriptor_sets(&writes, &[]) };
        Ok(())
    }

    /// Puts the set back on its layout's free list.
    ///
    /// # Safety
    /// Nothing may use the set any more.
    pub unsafe fn recycle(self, device: &ash::Device) {
        for view in self.buffer_views {
            // SAFETY: only the set has used the view.
            unsafe { device.destroy_buffer_view(view, None) };
        }
        self.layout.allocator.lock().free_sets.push(self.raw);
    }
}

/// The contents of one descriptor.
pub(crate) enum Descriptor {
    Buffer(vk::DescriptorBufferInfo),
    /// An image view, a sampler, or both.
    Image(vk::DescriptorImageInfo),
    BufferView(vk::BufferView),
    Structure(vk::AccelerationStructureKHR),
}

impl Descriptor {
    /// # Safety
    /// The resource must be alive, and suit its binding.
    #[inline]
    pub unsafe fn new(
        device: &ash::Device,
        is_storage_texture: bool,
        resource: Bound,
        objects: &Objects<Vulkan>,
    ) -> Result<Self> {
        Ok(match resource {
            Bound::BufferTexture {
                start,
                size,
                format,
            } => {
                let info = vk::BufferViewCreateInfo::default()
                    .buffer(objects[start.buffer].raw)
                    .format(texture_format(format))
                    .offset(start.offset)
                    .range(size);
                // SAFETY: the range is aligned and within the limits, and Vulkan promises the format.
                let view = unsafe { device.create_buffer_view(&info, None) };
                Self::BufferView(view.context("make a buffer texture")?)
            }
            Bound::Buffer { start, size } => Self::Buffer(vk::DescriptorBufferInfo {
                buffer: objects[start.buffer].raw,
                offset: start.offset,
                range: size,
            }),
            Bound::Texture { view, sampler } => Self::Image(vk::DescriptorImageInfo {
                sampler: sampler.map_or(vk::Sampler::null(), |id| objects[id]),
                image_view: view.map_or(vk::ImageView::null(), |id| objects[id].raw),
                image_layout: match view {
                    Some(id) if !is_storage_texture => {
                        convert::read_only_layout(objects[id].format)
                    }
                    _ => vk::ImageLayout::GENERAL,
                },
            }),
            Bound::Structure(id) => Self::Structure(objects[id]),
        })
    }

    /// Has a write point to it. An acceleration structure needs a further structure in the write's chain instead.
    #[inline]
    pub fn complete<'a>(&'a self, write: vk::WriteDescriptorSet<'a>) -> vk::WriteDescriptorSet<'a> {
        match self {
            Self::Buffer(info) => write.buffer_info(slice::from_ref(info)),
            Self::Image(info) => write.image_info(slice::from_ref(info)),
            Self::BufferView(view) => write.texel_buffer_view(slice::from_ref(view)),
            Self::Structure(_) => write,
        }
    }
}

/// Chooses how many sets a layout's next pool holds, from the array lengths of its entries.
fn sets_in_next_pool(earlier_pools: usize, array_lengths: impl Iterator<Item = u32>) -> u32 {
    let growth = 4_u32.saturating_pow(earlier_pools as u32);
    let wanted = SETS_IN_FIRST_POOL
        .saturating_mul(growth)
        .min(MAX_SETS_IN_POOL);
    // Drivers allow arrays of millions of descriptors, but a pool counts them in 32 bits.
    let descriptors_per_set = array_lengths.fold(0, u32::saturating_add);
    wanted.min(u32::MAX / descriptors_per_set.max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pools_grow_up_to_a_limit() {
        let sizes = [0, 1, 2, 3, 4, 1000].map(|pools| sets_in_next_pool(pools, [1, 8].into_iter()));
        assert_eq!(sizes, [16, 64, 256, 1024, 1024, 1024]);
    }

    #[test]
    fn the_descriptors_of_a_pool_fit_in_32_bits() {
        assert_eq!(sets_in_next_pool(3, [1 << 23].into_iter()), 511);
        assert_eq!(sets_in_next_pool(0, [u32::MAX, 1].into_iter()), 1);
    }
}
