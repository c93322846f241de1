//! Descriptor sets. Each layout has pools of its own, which never fragment, and reuses the sets that come back.

use crate::convert::{self, Check};
use crate::driver::Vulkan;
use ash::vk;
use parking_lot::Mutex;
use rhi_core::Result;
use rhi_core::backend::{BindingType, Bound, LayoutEntry, Objects, elements};
use smallvec::SmallVec;
use std::sync::Arc;

/// Each pool has four times the sets of the one before, between these.
const SETS_IN_POOL: [u32; 2] = [16, 1024];

pub(crate) struct SetLayout {
    pub raw: vk::DescriptorSetLayout,
    entries: Vec<LayoutEntry>,
    stock: Mutex<Stock>,
}

#[derive(Default)]
struct Stock {
    pools: Vec<vk::DescriptorPool>,
    free: Vec<vk::DescriptorSet>,
}

pub(crate) struct Set {
    pub raw: vk::DescriptorSet,
    layout: Arc<SetLayout>,
}

impl SetLayout {
    pub fn new(device: &ash::Device, entries: &[LayoutEntry]) -> Result<Self> {
        let binding = |(number, entry): (u32, &LayoutEntry)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(convert::descriptor_type(entry))
                .descriptor_count(entry.count)
                .stage_flags(convert::stages(entry.stages))
        };
        let bindings: Vec<_> = (0..).zip(entries).map(binding).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the contract.
        let raw = unsafe { device.create_descriptor_set_layout(&info, None) }
            .check("make a set layout")?;
        Ok(Self {
            raw,
            entries: entries.to_vec(),
            stock: Mutex::default(),
        })
    }

    fn take(&self, device: &ash::Device) -> Result<vk::DescriptorSet> {
        let mut stock = self.stock.lock();
        if stock.free.is_empty() {
            let sets = sets_in_next_pool(
                stock.pools.len(),
                self.entries.iter().map(|entry| entry.count),
            );
            let size = |entry| vk::DescriptorPoolSize {
                ty: convert::descriptor_type(entry),
                descriptor_count: entry.count * sets,
            };
            let (sizes, layouts): (Vec<_>, _) = (
                self.entries.iter().map(size).collect(),
                vec![self.raw; sets as usize],
            );
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(sets)
                .pool_sizes(&sizes);
            // SAFETY: the pool is made for exactly these sets, and the lock guards it.
            unsafe {
                let pool = device
                    .create_descriptor_pool(&info, None)
                    .check("make a descriptor pool")?;
                stock.pools.push(pool);
                let info = vk::DescriptorSetAllocateInfo::default()
                    .descriptor_pool(pool)
                    .set_layouts(&layouts);
                stock.free = device
                    .allocate_descriptor_sets(&info)
                    .check("make descriptor sets")?;
            }
        }
        Ok(stock.free.pop().expect("a new pool has sets"))
    }

    /// # Safety
    /// Nothing may use it or its sets any more.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: the caller's promise.
        unsafe {
            self.stock
                .lock()
                .pools
                .drain(..)
                .for_each(|pool| device.destroy_descriptor_pool(pool, None));
            device.destroy_descriptor_set_layout(self.raw, None);
        }
    }
}

impl Set {
    pub fn new(
        device: &ash::Device,
        layout: &Arc<SetLayout>,
        resources: &[Bound],
        objects: &Objects<Vulkan>,
    ) -> Result<Self> {
        let raw = layout.take(device)?;
        let describe = |(_, entry, _, bound): (_, &LayoutEntry, _, _)| match bound {
            Bound::Buffer(span, range) => (
                vk::DescriptorBufferInfo {
                    buffer: objects[span.buffer].raw,
                    offset: span.offset,
                    range,
                },
                Default::default(),
            ),
            Bound::Texture(view, sampler) => {
                let image = vk::DescriptorImageInfo {
                    sampler: sampler.map(|id| objects[id]).unwrap_or_default(),
                    image_view: view.map(|id| objects[id]).unwrap_or_default(),
                    image_layout: match entry.ty {
                        BindingType::StorageTexture(_) => vk::ImageLayout::GENERAL,
                        _ => vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL,
                    },
                };
                (Default::default(), image)
            }
        };
        let infos: SmallVec<[_; 8]> = elements(&layout.entries, resources).map(describe).collect();
        // Vulkan reads whichever of the two suits the type.
        let writes = elements(&layout.entries, resources).zip(&infos).map(
            |((binding, entry, element, _), (buffer, image))| {
                vk::WriteDescriptorSet::default()
                    .dst_set(raw)
                    .dst_binding(binding)
                    .dst_array_element(element)
                    .descriptor_type(convert::descriptor_type(entry))
                    .buffer_info(std::slice::from_ref(buffer))
                    .image_info(std::slice::from_ref(image))
            },
        );
        // SAFETY: the contract, and no pending work uses a free set.
        unsafe { device.update_descriptor_sets(&writes.collect::<SmallVec<[_; 8]>>(), &[]) };
        Ok(Self {
            raw,
            layout: layout.clone(),
        })
    }

    pub fn recycle(self) {
        self.layout.stock.lock().free.push(self.raw);
    }
}

/// Chooses how many sets a layout's next pool holds, from the array lengths of its entries.
fn sets_in_next_pool(earlier_pools: usize, array_lengths: impl Iterator<Item = u32>) -> u32 {
    let growth = 4_u32.saturating_pow(earlier_pools as u32);
    let wanted = SETS_IN_POOL[0].saturating_mul(growth).min(SETS_IN_POOL[1]);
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
