//! Sets as bind groups.
//!
//! Entry `n` has binding `2n`, and the sampler of a sampled texture `2n + 1`. wgpu keeps arrays of textures apart from
//! uniform buffers, so a set's arrays form a second group, which follows all the pipeline's first ones.

use crate::convert;
use crate::driver::Wgpu;
use rhi_core::backend::{BindingType, Bound, FormatInfo, LayoutEntry, Objects};
use rhi_core::shader::{SampleType, TextureType};
use rhi_core::{Result, ensure};
use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;
use wgpu::{BindingResource, ShaderStages};

#[derive(Clone)]
pub(crate) struct SetLayout {
    entries: Arc<[LayoutEntry]>,
    pub singles: wgpu::BindGroupLayout,
    pub arrays: Option<wgpu::BindGroupLayout>,
}

pub(crate) struct Set {
    pub singles: wgpu::BindGroup,
    pub arrays: Option<wgpu::BindGroup>,
}

/// The group of each set's arrays, where it has any.
pub(crate) fn array_groups(layouts: &[SetLayout]) -> Vec<u32> {
    let mut next = layouts.len() as u32;
    let group = |layout: &SetLayout| {
        let own = next;
        next += u32::from(layout.arrays.is_some());
        own
    };
    layouts.iter().map(group).collect()
}

/// Whether shaders are told that a storage resource is read, and whether written.
pub(crate) fn storage_access(entry: &LayoutEntry) -> (bool, bool) {
    (
        entry.read || !entry.written || entry.ty == BindingType::StorageBuffer,
        entry.written,
    )
}

fn has_sampler(entry: &LayoutEntry) -> bool {
    matches!(entry.ty, BindingType::SampledTexture(_)) && entry.sampled
}

fn sampler_type(entry: &LayoutEntry) -> wgpu::BindingType {
    wgpu::BindingType::Sampler(match (entry.compared, entry.filtering) {
        (true, _) => wgpu::SamplerBindingType::Comparison,
        (false, true) => wgpu::SamplerBindingType::Filtering,
        (false, false) => wgpu::SamplerBindingType::NonFiltering,
    })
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
    let view_dimension = convert::view_dimension(ty.kind);
    wgpu::BindingType::Texture {
        sample_type,
        view_dimension,
        multisampled: ty.multisampled,
    }
}

/// wgpu wants the padding at the end of a block to be bound too.
fn binding_size(entry: &LayoutEntry, size: u64) -> Option<NonZeroU64> {
    let size = if entry.ty == BindingType::UniformBuffer {
        size.next_multiple_of(16)
    } else {
        size & !3
    };
    NonZeroU64::new(size.max(entry.padded_size))
}

fn binding_type(entry: &LayoutEntry) -> wgpu::BindingType {
    let min_binding_size = binding_size(entry, entry.min_size);
    let buffer = |ty| wgpu::BindingType::Buffer {
        ty,
        has_dynamic_offset: entry.dynamic,
        min_binding_size,
    };
    match entry.ty {
        BindingType::UniformBuffer => buffer(wgpu::BufferBindingType::Uniform),
        BindingType::StorageBuffer => buffer(wgpu::BufferBindingType::Storage {
            read_only: !entry.written,
        }),
        BindingType::SampledTexture(ty) | BindingType::Texture(ty) => texture_type(entry, ty),
        BindingType::Sampler => sampler_type(entry),
        BindingType::StorageTexture(ty) => {
            let access = match storage_access(entry) {
                (true, true) => wgpu::StorageTextureAccess::ReadWrite,
                (true, false) => wgpu::StorageTextureAccess::ReadOnly,
                (false, _) => wgpu::StorageTextureAccess::WriteOnly,
            };
            let format = ty
                .format_qualifier
                .and_then(FormatInfo::format_with_qualifier)
                .expect("the core knows the format");
            let (format, view_dimension) =
                (convert::format(format), convert::view_dimension(ty.kind));
            wgpu::BindingType::StorageTexture {
                access,
                format,
                view_dimension,
            }
        }
    }
}

impl Wgpu {
    pub(crate) fn new_set_layout(&self, entries: &[LayoutEntry]) -> SetLayout {
        let mut groups = [Vec::new(), Vec::new()];
        for (binding, entry) in (0..).step_by(2).zip(entries) {
            let stages = entry.stages.iter().map(|stage| match stage {
                rhi_core::Stage::Vertex => ShaderStages::VERTEX,
                rhi_core::Stage::Fragment => ShaderStages::FRAGMENT,
                _ => ShaderStages::COMPUTE,
            });
            let (visibility, count) = (
                stages.fold(ShaderStages::NONE, ShaderStages::union),
                NonZeroU32::new(entry.count).filter(|count| count.get() > 1),
            );
            let group = &mut groups[usize::from(count.is_some())];
            group.push(wgpu::BindGroupLayoutEntry {
                binding,
                visibility,
                ty: binding_type(entry),
                count,
            });
            if has_sampler(entry) {
                group.push(wgpu::BindGroupLayoutEntry {
                    binding: binding + 1,
                    visibility,
                    ty: sampler_type(entry),
                    count,
                });
            }
        }
        let create = |entries| {
            self.device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                    label: None,
                    entries,
                })
        };
        let [singles, arrays] = &groups;
        SetLayout {
            entries: entries.into(),
            singles: create(singles),
            arrays: (!arrays.is_empty()).then(|| create(arrays)),
        }
    }

    pub(crate) fn new_set(
        &self,
        layout: &SetLayout,
        resources: &[Bound],
        objects: &Objects<Self>,
    ) -> Result<Set> {
        let (mut views, mut samplers) = (Vec::new(), Vec::new());
        for resource in resources {
            if let Bound::Texture(view, sampler) = *resource {
                views.extend(view.map(|view| &objects[view].raw));
                samplers.extend(sampler.map(|sampler| &objects[sampler]));
            }
        }
        let (mut resources, mut views, mut samplers) = (resources, &views[..], &samplers[..]);
        let mut groups = [Vec::with_capacity(layout.entries.len()), Vec::new()];
        for (binding, entry) in (0..).step_by(2).zip(&*layout.entries) {
            let count = entry.count as usize;
            let mut add = |binding, resource| {
                groups[usize::from(count > 1)].push(wgpu::BindGroupEntry { binding, resource })
            };
            match take(&mut resources, count)[0] {
                Bound::Buffer(span, size) => {
                    let least = entry.padded_size;
                    ensure!(
                        size >= least || entry.open_stride.is_none(),
                        Unsupported,
                        "wgpu needs {least} bytes bound to this block, not {size}"
                    );
                    ensure!(
                        size % 4 < 2 || entry.open_stride.is_none_or(|stride| stride % 4 == 0),
                        Unsupported,
                        "wgpu binds whole words, so {size} bytes would lose an element; bind a multiple of 4"
                    );
                    let (buffer, size) = (&objects[span.buffer].raw, binding_size(entry, size));
                    add(
                        binding,
                        BindingResource::Buffer(wgpu::BufferBinding {
                            buffer,
                            offset: span.offset,
                            size,
                        }),
                    );
                }
                Bound::Texture(view, sampler) => {
                    match view.map(|_| take(&mut views, count)) {
                        Some([only]) => add(binding, BindingResource::TextureView(only)),
                        Some(all) => add(binding, BindingResource::TextureViewArray(all)),
                        None => {}
                    }
                    let binding = binding + u32::from(view.is_some());
                    match sampler
                        .map(|_| take(&mut samplers, count))
                        .filter(|_| view.is_none() || has_sampler(entry))
                    {
                        Some([only]) => add(binding, BindingResource::Sampler(only)),
                        Some(all) => add(binding, BindingResource::SamplerArray(all)),
                        None => {}
                    }
                }
            }
        }
        let create = |layout, entries| {
            self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries,
            })
        };
        Ok(Set {
            singles: create(&layout.singles, &groups[0]),
            arrays: layout
                .arrays
                .as_ref()
                .map(|arrays| create(arrays, &groups[1])),
        })
    }
}

fn take<'a, T>(items: &mut &'a [T], count: usize) -> &'a [T] {
    items
        .split_off(..count)
        .expect("a set has a resource for each element of its layout")
}
