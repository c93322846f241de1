//! The units to which a pipeline binds its resources.
//!
//! OpenGL has no descriptor sets. It has numbered binding points, called units here, in four
//! series: uniform buffers, storage buffers, textures and images. A pipeline numbers its resources
//! of each series from 0. For each unit it keeps a [`Slot`], which says where in which set the
//! resource is. `bindings` follows the slots before each draw or dispatch.

use rhi_core::backend::{BindingType, LayoutEntry};
use rhi_core::shader::spirv::Placement;

/// A number of units in each series.
#[derive(Clone, Copy, Default)]
pub(crate) struct UnitCounts {
    pub uniform_buffers: u32,
    pub storage_buffers: u32,
    pub textures: u32,
    pub images: u32,
}

impl UnitCounts {
    /// Returns the larger count in each series.
    pub fn max(self, other: Self) -> Self {
        Self {
            uniform_buffers: self.uniform_buffers.max(other.uniform_buffers),
            storage_buffers: self.storage_buffers.max(other.storage_buffers),
            textures: self.textures.max(other.textures),
            images: self.images.max(other.images),
        }
    }

    /// Takes the next `count` units in the series of `kind`, and returns the first.
    fn allocate(&mut self, kind: SlotKind, count: u32) -> u32 {
        let used = match kind {
            SlotKind::Buffer {
                target: glow::UNIFORM_BUFFER,
                ..
            } => &mut self.uniform_buffers,
            SlotKind::Buffer { .. } => &mut self.storage_buffers,
            SlotKind::Texture { .. } => &mut self.textures,
            SlotKind::Image { .. } => &mut self.images,
        };
        let first = *used;
        *used += count;
        first
    }
}

/// Where a descriptor is among the sets of a pipeline.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct DescriptorIndex {
    pub set: usize,
    /// The position in that set, where each element of an array counts.
    pub index: usize,
}

impl DescriptorIndex {
    /// The descriptor of a binding, or the first of an array's.
    fn of(placement: Placement, sets: &[&[LayoutEntry]]) -> Self {
        let earlier = entries_before(placement, sets);
        Self {
            set: placement.set as usize,
            index: earlier.iter().map(|entry| entry.count as usize).sum(),
        }
    }

    fn skip(self, elements: u32) -> Self {
        Self {
            index: self.index + elements as usize,
            ..self
        }
    }
}

fn entries_before<'a>(placement: Placement, sets: &[&'a [LayoutEntry]]) -> &'a [LayoutEntry] {
    &sets[placement.set as usize][..placement.binding as usize]
}

/// How a resource is bound to its unit.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SlotKind {
    Buffer {
        /// Either `UNIFORM_BUFFER` or `SHADER_STORAGE_BUFFER`.
        target: u32,
        /// Which of its set's dynamic offsets applies, if one does.
        dynamic_offset: Option<usize>,
    },
    Texture {
        /// Where its sampler is, unless the texture is only fetched from.
        sampler: Option<DescriptorIndex>,
    },
    /// A storage texture, which OpenGL calls an image.
    Image {
        /// Either `READ_ONLY` or `READ_WRITE`.
        access: u32,
    },
}

/// One unit of a pipeline, and the descriptor that fills it.
pub(crate) struct Slot {
    pub kind: SlotKind,
    pub descriptor: DescriptorIndex,
    pub unit: u32,
    /// A bit for each set that it depends on. A separate sampler may be in a second one.
    pub set_mask: u32,
}

/// All that a pipeline binds.
#[derive(Default)]
pub(crate) struct Slots {
    pub list: Vec<Slot>,
    pub unit_counts: UnitCounts,
}

impl Slots {
    /// Gives a resource its unit, or an array its run of units, and returns the first. Stages that
    /// share a resource share its unit. A texture takes a unit for each separate `sampler` that it
    /// is used with.
    pub fn assign_unit(
        &mut self,
        sets: &[&[LayoutEntry]],
        resource: Placement,
        sampler: Option<Placement>,
    ) -> u32 {
        let entry = &sets[resource.set as usize][resource.binding as usize];
        let first = DescriptorIndex::of(resource, sets);
        let earlier = entries_before(resource, sets);
        let dynamic_offset = entry
            .dynamic
            .then(|| earlier.iter().filter(|entry| entry.dynamic).count());
        let kind_of = |descriptor: DescriptorIndex| match entry.ty {
            BindingType::UniformBuffer => SlotKind::Buffer {
                target: glow::UNIFORM_BUFFER,
                dynamic_offset,
            },
            BindingType::StorageBuffer => SlotKind::Buffer {
                target: glow::SHADER_STORAGE_BUFFER,
                dynamic_offset,
            },
            BindingType::StorageTexture(_) | BindingType::StorageBufferTexture(_) => {
                SlotKind::Image {
                    access: if entry.written {
                        glow::READ_WRITE
                    } else {
                        glow::READ_ONLY
                    },
                }
            }
            // The descriptor holds the sampler along with the texture.
            BindingType::SampledTexture(_) => SlotKind::Texture {
                sampler: entry.sampled.then_some(descriptor),
            },
            _ => SlotKind::Texture {
                sampler: sampler.map(|sampler| DescriptorIndex::of(sampler, sets)),
            },
        };

        let first_kind = kind_of(first);
        let is_same = |slot: &&Slot| slot.descriptor == first && slot.kind == first_kind;
        if let Some(shared) = self.list.iter().find(is_same) {
            return shared.unit;
        }

        let first_unit = self.unit_counts.allocate(first_kind, entry.count);
        let mut set_mask = 1 << resource.set;
        if let Some(sampler) = sampler {
            set_mask |= 1 << sampler.set;
        }
        for element in 0..entry.count {
            let descriptor = first.skip(element);
            self.list.push(Slot {
                kind: kind_of(descriptor),
                descriptor,
                unit: first_unit + element,
                set_mask,
            });
        }
        first_unit
    }
}
