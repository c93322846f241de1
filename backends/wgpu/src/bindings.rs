//! Sets of bindings, as wgpu's bind groups.
//!
//! wgpu has no combined textures and samplers, so each entry of a layout gets two binding numbers. Entry `n` has
//! binding `2n`, and if it is a sampled texture, its sampler has `2n + 1`.
//!
//! Most arrays are split: each element has bindings of its own, and those after the first follow all the entries'. Only
//! a long array of textures or samplers stays one, on a device that has arrays. wgpu does not allow that in the same group as a uniform buffer.
//! So a set has a *main group* and, if it has such arrays, an *array group* for those. In a pipeline, the main group of
//! set `n` is group `n`, and the array groups follow all the main ones.

use crate::convert;
use crate::driver::Wgpu;
use rhi_core::backend::{BindingType, Bound, FormatInfo, LayoutEntry, Objects, Sharing};
use rhi_core::shader::{SampleType, TextureType};
use rhi_core::{Result, ensure};
use rhi_translate::to_naga::{MAX_SPLIT_ELEMENTS, StorageAccess, element_binding, spare_bindings};
use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;
use wgpu::{BindGroupEntry, BindingResource};

/// The layouts of a set's bind groups.
#[derive(Clone)]
pub(crate) struct SetLayout {
    entries: Arc<[LayoutEntry]>,
    forms: Arc<[Form]>,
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

/// Lists the main group of every set, followed by the array groups.
pub(crate) fn groups(layouts: &[SetLayout]) -> Vec<Option<&wgpu::BindGroupLayout>> {
    let main_groups = layouts.iter().map(|set| &set.main_group);
    let array_groups = layouts.iter().filter_map(|set| set.array_group.as_ref());
    main_groups.chain(array_groups).map(Some).collect()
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

/// How the elements of an entry are bound.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// There is only one.
    Single,
    /// Each by itself. Those after the first have the bindings from `spare` on.
    Split { spare: u32 },
    /// Together, in the array group.
    Array,
}

impl Form {
    /// Returns the binding of each element of entry `index`, or the only one.
    fn bindings(self, index: usize, count: u32) -> impl Iterator<Item = u32> {
        let (spare, count) = match self {
            Self::Split { spare } => (spare, count),
            Self::Single | Self::Array => (0, 1),
        };
        (0..count).map(move |element| element_binding(binding_number(index), spare, element))
    }
}

/// Returns the form of each entry of a set, on a device with these features.
pub(crate) fn forms(entries: &[LayoutEntry], features: wgpu::Features) -> Vec<Form> {
    let has_arrays = features.contains(wgpu::Features::TEXTURE_BINDING_ARRAY);
    let stays_array = |entry: &LayoutEntry| {
        let is_block = matches!(
            entry.ty,
            BindingType::UniformBuffer | BindingType::StorageBuffer
        );
        has_arrays && !is_block && entry.count > MAX_SPLIT_ELEMENTS
    };
    let binding_count = |entry: &LayoutEntry| if stays_array(entry) { 1 } else { entry.count };
    let counts: Vec<u32> = entries.iter().map(binding_count).collect();
    let mut forms = Vec::new();
    for (entry, spare) in entries.iter().zip(spare_bindings(&counts)) {
        forms.push(match entry.count {
            _ if stays_array(entry) => Form::Array,
            2.. => Form::Split { spare },
            _ => Form::Single,
        });
    }
    forms
}

/// Says whether an entry's texture is declared as holding depths.
pub(crate) fn is_depth(entry: &LayoutEntry) -> bool {
    match entry.ty {
        BindingType::SampledTexture(ty) | BindingType::Texture(ty) => ty.depth || entry.compared,
        _ => false,
    }
}

/// Says whether an entry binds a sampler beside its texture. A texture that is only fetched from has none.
fn has_paired_sampler(entry: &LayoutEntry) -> bool {
    matches!(entry.ty, BindingType::SampledTexture(_)) && entry.sampled
}

/// Says whether an entry is a sampler that nothing samples through. It gets no binding, since its type is unknown.
fn is_idle_sampler(entry: &LayoutEntry) -> bool {
    entry.ty == BindingType::Sampler && !entry.sampled
}

/// Returns the size that wgpu is told for a binding of `size` bytes.
fn binding_size(entry: &LayoutEntry, size: u64) -> Option<NonZeroU64> {
    let aligned_size = if entry.ty == BindingType::UniformBuffer {
        size.next_multiple_of(16)
    } else if entry.open_stride.is_none() {
        // A block of 16-bit members may end in the middle of a word.
        size.max(entry.padded_size).next_multiple_of(4)
    } else {
        // wgpu binds whole words. Rounding up could lengthen the array that ends the block.
        size & !3
    };
    // wgpu wants the padding at the end of a block to be bound too.
    NonZeroU64::new(aligned_size.max(entry.padded_size))
}

fn binding_type(entry: &LayoutEntry) -> wgpu::BindingType {
    match entry.ty {
        BindingType::Table(_) | BindingType::Structure => {
            unreachable!("this backend offers no tables and no rays")
        }
        BindingType::UniformBuffer => buffer_type(entry, wgpu::BufferBindingType::Uniform),
        BindingType::StorageBuffer => {
            let read_only = !storage_access(entry).is_writable;
            buffer_type(entry, wgpu::BufferBindingType::Storage { read_only })
        }
        BindingType::SampledTexture(ty) | BindingType::Texture(ty) => texture_type(entry, ty),
        BindingType::StorageTexture(ty) => storage_texture_type(entry, ty),
        BindingType::Sampler => sampler_type(entry),
        BindingType::BufferTexture(_) | BindingType::StorageBufferTexture(_) => {
            unreachable!("wgpu has no buffer textures")
        }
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
        _ if is_depth(entry) => wgpu::TextureSampleType::Depth,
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
        view_dimension: convert::storage_view_dimension(ty.kind),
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
        let forms = forms(entries, self.features);
        for (index, (entry, &form)) in entries.iter().zip(&forms).enumerate() {
            if is_idle_sampler(entry) {
                continue;
            }
            let (group, count) = if form == Form::Array {
                (&mut array_entries, NonZeroU32::new(entry.count))
            } else {
                (&mut main_entries, None)
            };
            for binding in form.bindings(index, entry.count) {
                let native_entry = wgpu::BindGroupLayoutEntry {
                    binding,
                    visibility: convert::stages(entry.stages),
                    ty: binding_type(entry),
                    count,
                };
                group.push(native_entry);
                if has_paired_sampler(entry) {
                    group.push(wgpu::BindGroupLayoutEntry {
                        binding: binding + 1,
                        ty: sampler_type(entry),
                        ..native_entry
                    });
                }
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
            forms: forms.into(),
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
        for (index, (entry, form)) in layout.entries.iter().zip(&*layout.forms).enumerate() {
            let (group, count) = if *form == Form::Array {
                (&mut array_entries, entry.count as usize)
            } else {
                (&mut main_entries, 1)
            };
            for binding in form.bindings(index, entry.count) {
                remaining.bind_next(entry, count, binding, group)?;
            }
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
    /// Takes the next `count` resources, which belong to `entry`, and adds them to `group` at `binding`.
    fn bind_next(
        &mut self,
        entry: &LayoutEntry,
        count: usize,
        binding: u32,
        group: &mut Vec<BindGroupEntry<'a>>,
    ) -> Result<()> {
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
            Bound::BufferTexture { .. } => unreachable!("wgpu has no buffer textures"),
            Bound::Structure(_) => unreachable!("this backend offers no rays"),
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
                    if view.is_none() && !is_idle_sampler(entry) {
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
