//! Describes one resource of a shader as an entry of a set layout.

use crate::backend::{BindingType, LayoutEntry, Sharing, Stages, TableKind};
use rhi_shader::spirv::Sampling;
use rhi_shader::{Block, DataType, Reflection, Resource, ResourceKind, SampleType, TextureKind};

/// Gives the entry for resource `index` of a stage.
pub(super) fn for_resource(stage: &Reflection, index: usize) -> LayoutEntry {
    let resource = &stage.resources[index];
    let mut entry = plain(binding_type(resource));
    entry.stages.insert(stage.stage);
    entry.count = resource.count.max(1);
    entry.read = resource.read;
    entry.written = resource.written;
    entry.compared = resource.compared;
    entry.sampling = resource.needs_sampler_state.then(Sampling::default);

    if resource.count == 0 {
        return entry;
    }
    if let Some(block) = block_of(resource) {
        entry.min_size = block.ty.size();
        entry.padded_size = padded_size(&block.ty);
        entry.open_stride = open_stride(&block.ty);
    }

    let mut may_filter = !resource.compared;
    if let BindingType::SampledTexture(ty) | BindingType::Texture(ty) = entry.ty {
        entry.sampled = !resource.samplers.is_empty();
        entry.has_integers = holds_integers(resource);
        may_filter &= ty.sample_type == SampleType::Float && !ty.depth;
    } else {
        // A sampler takes part in sampling if some texture names it.
        for texture in &stage.resources {
            if texture.samplers.contains(&index) && entry.ty == BindingType::Sampler {
                entry.sampled = true;
                entry.has_integers |= holds_integers(texture);
            }
        }
    }
    entry.filtering = entry.sampled && may_filter;
    entry
}

/// Gives the entry for a block of loose or transient uniforms, with no stages yet.
pub(super) fn for_uniform_block(block: &Block) -> LayoutEntry {
    LayoutEntry {
        dynamic: true,
        min_size: block.ty.size(),
        padded_size: padded_size(&block.ty),
        ..plain(BindingType::UniformBuffer)
    }
}

/// Says whether two stages declare and sample a resource in ways that one entry can serve.
pub(super) fn can_merge(entry: &LayoutEntry, other: &LayoutEntry) -> bool {
    let both_sample = entry.sampled && other.sampled;
    let compare_differently = both_sample && entry.compared != other.compared;
    entry.ty == other.ty && entry.count == other.count && !compare_differently
}

/// Widens `entry` to cover what another stage does with the same resource.
pub(super) fn merge(entry: &mut LayoutEntry, other: &LayoutEntry) {
    for stage in other.stages.iter() {
        entry.stages.insert(stage);
    }
    entry.min_size = entry.min_size.max(other.min_size);
    entry.padded_size = entry.padded_size.max(other.padded_size);
    entry.open_stride = entry.open_stride.or(other.open_stride);
    entry.read |= other.read;
    entry.written |= other.written;
    entry.sampled |= other.sampled;
    entry.compared |= other.compared;
    entry.filtering |= other.filtering;
    entry.has_integers |= other.has_integers;
    entry.sampling = entry.sampling.or(other.sampling);
}

/// Gives the block of a uniform or storage buffer.
pub(super) fn block_of(resource: &Resource) -> Option<&Block> {
    match &resource.kind {
        ResourceKind::UniformBuffer(block) | ResourceKind::StorageBuffer(block) => Some(block),
        _ => None,
    }
}

/// Gives an entry for a single resource that is only read.
fn plain(ty: BindingType) -> LayoutEntry {
    LayoutEntry {
        ty,
        count: 1,
        stages: Stages::default(),
        read: true,
        written: false,
        sharing: Sharing::None,
        dynamic: false,
        min_size: 0,
        padded_size: 0,
        open_stride: None,
        sampled: false,
        compared: false,
        filtering: false,
        has_integers: false,
        sampling: None,
    }
}

fn holds_integers(texture: &Resource) -> bool {
    match texture.kind {
        ResourceKind::SampledTexture(ty) | ResourceKind::Texture(ty) => {
            ty.sample_type != SampleType::Float
        }
        _ => false,
    }
}

fn binding_type(resource: &Resource) -> BindingType {
    match resource.kind {
        ResourceKind::SampledTexture(ty) | ResourceKind::Texture(ty) if resource.count == 0 => {
            BindingType::Table(TableKind::Textures(ty.kind))
        }
        ResourceKind::StorageBuffer(_) if resource.count == 0 => {
            BindingType::Table(TableKind::Buffers)
        }
        ResourceKind::AccelerationStructure => BindingType::Structure,
        ResourceKind::SampledTexture(ty) | ResourceKind::Texture(ty)
            if ty.kind == TextureKind::Buffer =>
        {
            BindingType::BufferTexture(ty)
        }
        ResourceKind::StorageTexture(ty) if ty.kind == TextureKind::Buffer => {
            BindingType::StorageBufferTexture(ty)
        }
        ResourceKind::UniformBuffer(_) => BindingType::UniformBuffer,
        ResourceKind::StorageBuffer(_) => BindingType::StorageBuffer,
        ResourceKind::SampledTexture(ty) => BindingType::SampledTexture(ty),
        ResourceKind::Texture(ty) => BindingType::Texture(ty),
        ResourceKind::StorageTexture(mut ty) => {
            // Drivers need a format. If the bound texture has another, a variant is compiled for
            // it.
            ty.format_qualifier.get_or_insert(ty.stand_in_format());
            BindingType::StorageTexture(ty)
        }
        _ => BindingType::Sampler,
    }
}

/// Gives the size of a type with the padding that its alignment adds. An open array counts as one
/// element.
fn padded_size(ty: &DataType) -> u64 {
    let end = match ty {
        DataType::Array { len, stride, .. } => u64::from(len.unwrap_or(1)) * u64::from(*stride),
        DataType::Struct { members, .. } => match members.last() {
            Some(last) => padded_size(&last.ty).saturating_add(last.offset.into()),
            None => 0,
        },
        _ => 0,
    };
    let size = end.max(ty.size());
    size.checked_next_multiple_of(alignment(ty))
        .unwrap_or(u64::MAX)
}

fn alignment(ty: &DataType) -> u64 {
    match ty {
        // A vector of three aligns like one of four.
        DataType::Numeric(numeric) => {
            u64::from(numeric.scalar.size() * numeric.rows.next_power_of_two())
        }
        DataType::Array { element, .. } => alignment(element),
        DataType::Struct { members, .. } => {
            let alignments = members.iter().map(|member| alignment(&member.ty));
            alignments.max().unwrap_or(1)
        }
        _ => 1,
    }
}

/// Gives the stride of the array that ends a block, if its length follows the bound size.
fn open_stride(ty: &DataType) -> Option<u32> {
    match ty {
        DataType::Struct { members, .. } => open_stride(&members.last()?.ty),
        DataType::Array {
            len: None, stride, ..
        } => Some(*stride),
        _ => None,
    }
}
