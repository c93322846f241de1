//! Sets of bindings, as wgpu's bind groups.
//!
//! wgpu has no combined textures and samplers, so each entry of a layout gets two binding numbers. Entry `n` has
//! binding `2n`, and if it is a sampled texture, its sampler has `2n + 1`.
//!
//! wgpu does not allow an array of textures in the same group as a uniform buffer. So a set has a *main group* for
//! its single resources and, if it has arrays, an *array group* for those. In a pipeline, the main group of set `n` is
//! group `n`, and the array groups follow all the main ones.

use crate::convert;
use crate::driver::Wgpu;
use rhi_core::backend::{BindingType, Bound, FormatInfo, LayoutEntry, Objects, Sharing};
use rhi_core::shader::{SampleType, TextureType};
use rhi_core::{Result, ensure};
use rhi_translate::to_naga::StorageAccess;
use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;
use wgpu::{BindGroupEntry, BindingResource};

/// The layouts of a set's bind groups.
#[derive(Clone)]
pub(crate) struct SetLayout {
    entries: Arc<[LayoutEntry]>,
    pub main_group: wgpu::BindGroupLayout,
    pub array_group: Option<wgpu::BindGroupLayout>,
}

/// The bind groups of one set.
pub(crate) struct Set {
    pub main_group: wgpu::BindGroup,
    pub array_group: Option<wgpu::BindGroup>,
}

/// Returns the index of each set's array group in a pipeline. The index means nothing for a set without arrays.
pub(crate) fn array_groups(layouts: &[SetLayout]) -> Vec<u32> {
    let mut indices = Vec::with_capacity(layouts.len());
    let mut next_index = layouts.len() as u32;
    for layout in layouts {
        indices.push(next_index);
        if layout.array_group.is_some() {
            next_index += 1;
        }
    }
    indices
}

/// Returns the ways in which a storage resource is declared to wgpu as being used.
pub(crate) fn storage_access(entry: &LayoutEntry) -> StorageAccess {
    // wgpu lets bindings share what one of them writes only if they are all declared alike.
    let is_shared = entry.sharing != Sharing::None;
    let is_buffer = entry.ty == BindingType::StorageBuffer;
    StorageAccess::least(
        is_buffer,
        entry.read || is_shared,
        entry.written || is_shared,
    )
}

/// Returns the binding number of the entry at `entry_index`.
fn binding_number(entry_index: usize) -> u32 {
    2 * entry_index as u32
}

/// Says whether an entry belongs in the array group.
fn is_array(entry: &LayoutEntry) -> bool {
    entry.count > 1
}

/// Says whether an entry binds a sampler beside its texture. A texture that is only fetched from has none.
fn has_paired_sampler(entry: &LayoutEntry) -> bool {
    matches!(entry.ty, BindingType::SampledTexture(_)) && entry.sampled
}

/// Returns the size that wgpu is told for a binding of `size` bytes.
fn binding_size(entry: &LayoutEntry, size: u64) -> Option<NonZeroU64> {
    let aligned_size = if entry.ty == BindingType::UniformBuffer {
        size.next_multiple_of(16)
    } else {
        // wgpu binds whole words. Rounding up could lengthen the array that ends the block.
        size & !3
    };
    // wgpu wants the padding at the end of a block to be bound too.
    NonZeroU64::new(aligned_size.max(entry.padded_size))
}

fn binding_type(entry: &LayoutEntry) -> wgpu::BindingType {
    match entry.ty {
        BindingType::UniformBuffer => buffer_type(entry, wgpu::BufferBindingType::Uniform),
        BindingType::StorageBuffer => {
            let read_only = !storage_access(entry).is_writable;
            buffer_type(entry, wgpu::BufferBindingType::Storage { read_only })
        }
        BindingType::SampledTexture(ty) | BindingType::Texture(ty) => texture_type(entry, ty),
        BindingType::StorageTexture(ty) => storage_texture_type(entry, ty),
        BindingType::Sampler => sampler_type(entry),
    }
}

fn buffer_type(entry: &LayoutEntry, ty: wgpu::BufferBindingType) -> wgpu::BindingType {
    wgpu::BindingType::Buffer {
        ty,
        has_dynamic_offset: entry.dynamic,
        min_binding_size: binding_size(entry, entry.min_size),
    }
}

fn texture_type(entry: &LayoutEntry, ty: TextureType) -> wgpu::BindingType {
    let sample_type = match ty.sample_type {
        _ if ty.depth || entry.compared => wgpu::TextureSampleType::Depth,
        SampleType::Int => wgpu::TextureSampleType::Sint,
        SampleType::Uint => wgpu::TextureSampleType::Uint,
        _ => wgpu::TextureSampleType::Float {
            filterable: entry.filtering,
        },
    };
    wgpu::BindingType::Texture {
        sample_type,
        view_dimension: convert::view_dimension(ty.kind),
        multisampled: ty.multisampled,
    }
}

fn storage_texture_type(entry: &LayoutEntry, ty: TextureType) -> wgpu::BindingType {
    let StorageAccess {
        is_readable,
        is_writable,
    } = storage_access(entry);
    let access = if !is_readable {
        wgpu::StorageTextureAccess::WriteOnly
    } else if is_writable {
        wgpu::StorageTextureAccess::ReadWrite
    } else {
        wgpu::StorageTextureAccess::ReadOnly
    };
    let format = ty
        .format_qualifier
        .and_then(FormatInfo::format_with_qualifier)
        .expect("the core knows the format of every storage texture");
    wgpu::BindingType::StorageTexture {
        access,
        format: convert::format(format),
        view_dimension: convert::view_dimension(ty.kind),
    }
}

fn sampler_type(entry: &LayoutEntry) -> wgpu::BindingType {
    let ty = if entry.compared {
        wgpu::SamplerBindingType::Comparison
    } else if entry.filtering {
        wgpu::SamplerBindingType::Filtering
    } else {
        wgpu::SamplerBindingType::NonFiltering
    };
    wgpu::BindingType::Sampler(ty)
}

impl Wgpu {
    /// Makes the layouts of a set's main group and of its array group, if it needs one.
    pub(crate) fn new_set_layout(&self, entries: &[LayoutEntry]) -> SetLayout {
        let mut main_entries = Vec::new();
        let mut array_entries = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let native_entry = wgpu::BindGroupLayoutEntry {
                binding: binding_number(index),
                visibility: convert::stages(entry.stages),
                ty: binding_type(entry),
                count: if is_array(entry) {
                    NonZeroU32::new(entry.count)
                } else {
                    None
                },
            };
            let group = if is_array(entry) {
                &mut array_entries
            } else {
                &mut main_entries
            };
            group.push(native_entry);
            if has_paired_sampler(entry) {
                group.push(wgpu::BindGroupLayoutEntry {
                    binding: native_entry.binding + 1,
                    ty: sampler_type(entry),
                    ..native_entry
                });
            }
        }

        let new_layout = |entries| {
            let desc = wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries,
            };
            self.device.create_bind_group_layout(&desc)
        };
        SetLayout {
            entries: entries.into(),
            main_group: new_layout(&main_entries),
            array_group: (!array_entries.is_empty()).then(|| new_layout(&array_entries)),
        }
    }

    /// Makes the bind groups of a set from one resource for each element of each entry of its layout.
    pub(crate) fn new_set(
        &self,
        layout: &SetLayout,
        resources: &[Bound],
        objects: &Objects<Self>,
    ) -> Result<Set> {
        // wgpu borrows an array as a slice of references, so the references have to be gathered first.
        let mut views = Vec::new();
        let mut samplers = Vec::new();
        for resource in resources {
            if let Bound::Texture { view, sampler } = *resource {
                views.extend(view.map(|view| &objects[view].raw));
                samplers.extend(sampler.map(|sampler| &objects[sampler]));
            }
        }
        let mut remaining = RemainingResources {
            objects,
            resources,
            views: &views,
            samplers: &samplers,
        };

        let mut main_entries = Vec::with_capacity(layout.entries.len());
        let mut array_entries = Vec::new();
        for (index, entry) in layout.entries.iter().enumerate() {
            let group = if is_array(entry) {
                &mut array_entries
            } else {
                &mut main_entries
            };
            remaining.bind_next(entry, binding_number(index), group)?;
        }

        let new_group = |layout, entries| {
            self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries,
            })
        };
        Ok(Set {
            main_group: new_group(&layout.main_group, &main_entries),
            array_group: layout
                .array_group
                .as_ref()
                .map(|layout| new_group(layout, &array_entries)),
        })
    }
}

/// The resources of a set that have yet to be bound, in the order of its layout.
struct RemainingResources<'a> {
    objects: &'a Objects<Wgpu>,
    resources: &'a [Bound],
    /// The views among `resources`.
    views: &'a [&'a wgpu::TextureView],
    /// The samplers among `resources`.
    samplers: &'a [&'a wgpu::Sampler],
}

impl<'a> RemainingResources<'a> {
    /// Takes the resources of the layout's next entry, and adds them to `group` at `binding`.
    fn bind_next(
        &mut self,
        entry: &LayoutEntry,
        binding: u32,
        group: &mut Vec<BindGroupEntry<'a>>,
    ) -> Result<()> {
        let count = entry.count as usize;
        // All the elements of an array are of one kind, so the first stands for them.
        match take_front(&mut self.resources, count)[0] {
            Bound::Buffer { start, size } => {
                check_buffer_size(entry, size)?;
                let resource = BindingResource::Buffer(wgpu::BufferBinding {
                    buffer: &self.objects[start.buffer].raw,
                    offset: start.offset,
                    size: binding_size(entry, size),
                });
                group.push(BindGroupEntry { binding, resource });
            }
            Bound::Texture { view, sampler } => {
                if view.is_some() {
                    let resource = match take_front(&mut self.views, count) {
                        [view] => BindingResource::TextureView(view),
                        views => BindingResource::TextureViewArray(views),
                    };
                    group.push(BindGroupEntry { binding, resource });
                }
                if sampler.is_some() {
                    let resource = match take_front(&mut self.samplers, count) {
                        [sampler] => BindingResource::Sampler(sampler),
                        samplers => BindingResource::SamplerArray(samplers),
                    };
                    if view.is_none() {
                        group.push(BindGroupEntry { binding, resource });
                    } else if has_paired_sampler(entry) {
                        let binding = binding + 1;
                        group.push(BindGroupEntry { binding, resource });
                    }
                }
            }
        }
        Ok(())
    }
}

/// Refuses a size for which [`binding_size`] would change the length of the array that ends the block.
fn check_buffer_size(entry: &LayoutEntry, size: u64) -> Result<()> {
    let Some(stride) = entry.open_stride else {
        return Ok(());
    };
    let least = entry.padded_size;
    ensure!(
        size >= least,
        Unsupported,
        "wgpu needs {least} bytes bound to this block, not {size}"
    );
    // The smallest element has two bytes, so losing one byte loses no element.
    ensure!(
        size % 4 < 2 || stride % 4 == 0,
        Unsupported,
        "wgpu binds whole words, so {size} bytes would lose an element; bind a multiple of 4"
    );
    Ok(())
}

/// Removes the first `count` items from a slice, and returns them.
fn take_front<'a, T>(items: &mut &'a [T], count: usize) -> &'a [T] {
    items
        .split_off(..count)
        .expect("a set has a resource for each element of its layout")
}
