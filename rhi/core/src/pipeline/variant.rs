//! Variants of a pipeline, for what only the bound resources can tell.
//!
//! A pipeline assumes the usual: that a storage texture with no declared format has a common one, that textures can
//! be filtered, and that the storage bindings of a dispatch have nothing in common. Where the bound sets say
//! otherwise, it compiles a variant of itself whose layouts say so too, and keeps that.

use super::{NativeSource, Pipeline};
use crate::backend::{BindingType, LayoutEntry, Sharing};
use crate::resource::{Prepared, ShaderResourceBindings, Subresources};
use crate::sync::{Interval, ResourceKey};
use crate::types::FormatUses;
use rhi_shader::Result;
use smallvec::SmallVec;
use std::sync::Arc;

/// One of a pipeline's sets, as a dispatch has it bound.
pub(crate) struct DispatchSet<'a> {
    pub prepared: &'a Prepared,
    /// The dynamic offsets, as the caller gave them.
    pub offsets: &'a [u32],
}

/// What one storage binding of a dispatch reaches.
struct Storage<'a> {
    set: usize,
    entry: usize,
    resource: ResourceKey,
    part: Part<'a>,
    is_written: bool,
}

enum Part<'a> {
    Bytes(Interval),
    Texels(&'a Subresources),
}

impl Storage<'_> {
    fn sharing_with(&self, other: &Self, tracks_whole_buffers: bool) -> Sharing {
        if self.resource != other.resource || !(self.is_written || other.is_written) {
            return Sharing::None;
        }
        match (&self.part, &other.part) {
            (Part::Bytes(own), Part::Bytes(other)) if own.overlaps(*other) => Sharing::Memory,
            (Part::Texels(own), Part::Texels(other)) if own.overlaps(other) => Sharing::Memory,
            (Part::Bytes(_), _) if tracks_whole_buffers && !self.is_written => Sharing::Buffer,
            _ => Sharing::None,
        }
    }
}

impl Pipeline {
    /// Gives the form of this pipeline that suits the formats and the filtering in `sets`, one for each of its own.
    pub fn variant_for_textures(
        self: &Arc<Self>,
        sets: &[&ShaderResourceBindings],
    ) -> Result<Arc<Self>> {
        let mut entries = self.entries();
        for ((bound, own), entries) in sets.iter().zip(&self.sets).zip(&mut entries) {
            bound.adapt(entries, &own.layout.variables)?;
        }
        self.variant(entries)
    }

    /// Gives the form of this pipeline that allows for what the storage bindings in `sets` share.
    pub fn variant_for_sharing(self: &Arc<Self>, sets: &[DispatchSet<'_>]) -> Result<Arc<Self>> {
        let tracks_whole_buffers = self.slot.device.capabilities.tracks_whole_buffers;
        let bindings = self.storage_bindings(sets);
        let mut entries = self.entries();
        for (position, binding) in bindings.iter().enumerate() {
            let entry = &mut entries[binding.set][binding.entry];
            for (other_position, other) in bindings.iter().enumerate() {
                if position != other_position {
                    entry.sharing = entry
                        .sharing
                        .max(binding.sharing_with(other, tracks_whole_buffers));
                }
            }
        }
        if tracks_whole_buffers {
            // Such a driver tracks a texture's uses too, so both bindings have to be declared for loads and stores.
            for (set, entries) in sets.iter().zip(&entries) {
                for used in &set.prepared.textures {
                    if entries[used.entry as usize].sharing == Sharing::Memory {
                        let allowed = used
                            .texture
                            .check_format_allows(FormatUses::STORAGE_READ_WRITE);
                        allowed.map_err(|error| {
                            error.about("two storage bindings overlap; use a second texture")
                        })?;
                    }
                }
            }
        }
        self.variant(entries)
    }

    fn storage_bindings<'a>(&self, sets: &[DispatchSet<'a>]) -> SmallVec<[Storage<'a>; 8]> {
        let mut bindings = SmallVec::new();
        for (set, (bound, own)) in sets.iter().zip(&self.sets).enumerate() {
            let mut add = |entry: u32, resource, part| {
                let LayoutEntry { ty, written, .. } = own.layout.entries[entry as usize];
                if matches!(
                    ty,
                    BindingType::StorageBuffer
                        | BindingType::StorageTexture(_)
                        | BindingType::StorageBufferTexture(_)
                ) {
                    bindings.push(Storage {
                        set,
                        entry: entry as usize,
                        resource,
                        part,
                        is_written: written,
                    });
                }
            };
            for used in &bound.prepared.buffers {
                add(used.entry, used.key, Part::Bytes(used.range));
            }
            for (dynamic, &position) in bound.prepared.dynamic_buffers.iter().zip(&own.offset_order)
            {
                let range = dynamic.range_at(bound.offsets[position]);
                add(dynamic.used.entry, dynamic.used.key, Part::Bytes(range));
            }
            for used in &bound.prepared.textures {
                add(used.entry, used.texture.key(), Part::Texels(&used.part));
            }
        }
        bindings
    }

    fn entries(&self) -> Vec<Vec<LayoutEntry>> {
        self.sets
            .iter()
            .map(|set| set.layout.entries.clone())
            .collect()
    }

    fn has_entries(&self, entries: &[Vec<LayoutEntry>]) -> bool {
        self.sets.iter().map(|set| &set.layout.entries).eq(entries)
    }

    fn variant(self: &Arc<Self>, entries: Vec<Vec<LayoutEntry>>) -> Result<Arc<Self>> {
        if self.has_entries(&entries) {
            return Ok(self.clone());
        }
        if let Some(known) = self
            .variants
            .lock()
            .iter()
            .find(|variant| variant.has_entries(&entries))
        {
            return Ok(known.clone());
        }
        let device = &self.slot.device;
        let own_entries = self.sets.iter().flat_map(|set| &set.layout.entries);
        let mut pairs = own_entries.zip(entries.iter().flatten());
        let differs_only_in_filtering =
            pairs.all(|(own, new)| own.ty == new.ty && own.sharing == new.sharing);
        let can_reuse = differs_only_in_filtering && !device.capabilities.typed_filtering;
        let source = if can_reuse {
            NativeSource::Reuse(self.natives.clone())
        } else {
            NativeSource::Compile {
                is_in_background: false,
            }
        };
        let variant = Self::build(device, &self.layouts, self.recipe.clone(), entries, source)?;
        self.variants.lock().push(variant.clone());
        Ok(variant)
    }
}
