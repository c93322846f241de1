//! Checks a binding set against a layout, once, and keeps the native set with the ranges that it uses.

use super::bindings::{BufferElement, Resource, TextureElement};
use super::buffer_texture::check_buffer_texture;
use super::matching::buffer_usage;
use super::{
    Buffer, Sampler, SetLayout, ShaderResourceBindings, Subresources, Texture, TextureView,
    Variable,
};
use crate::backend::{
    Access, BindingType, Bound, LayoutEntry, SetId, ShaderAccess, ShaderUse, ViewId, ViewUse,
};
use crate::sync::{Interval, ResourceKey};
use crate::types::{BorderColor, FormatUses, TextureFormat};
use rhi_shader::{Result, TextureType, ensure};
use smallvec::SmallVec;
use std::sync::{Arc, OnceLock};

/// A set as one layout sees it. In this order, all that recording reads of most sets lies together.
#[repr(C)]
pub(crate) struct Prepared {
    pub layout: Arc<SetLayout>,
    /// `None` if the set is valid, but needs a variant of the pipeline that is [adapted](ShaderResourceBindings::adapt)
    /// to its textures.
    pub native: Option<SetId>,
    /// Whether it has no dynamic offsets, and no two of its uses share anything that the driver tracks.
    pub is_separate: bool,
    /// Whether `textures` and `dynamic_buffers` are both empty.
    pub has_only_buffers: bool,
    /// The buffers that take no dynamic offset.
    pub buffers: SmallVec<[BufferUse; 2]>,
    pub textures: Vec<TextureUse>,
    /// The buffers that take one, in the order of their entries.
    pub dynamic_buffers: Vec<DynamicBuffer>,
    /// The same set under another layout.
    next: OnceLock<Box<Prepared>>,
    /// What the native set holds. It is kept only for drivers whose sets may have to be made again around copies.
    pub resources: SmallVec<[Bound; 2]>,
}

/// What one entry does to a buffer.
#[derive(Clone, Copy)]
pub(crate) struct BufferUse {
    pub key: ResourceKey,
    /// The bytes that shaders can reach. There may be none.
    pub range: Interval,
    pub access: Access,
    pub entry: u32,
}

/// A [`BufferUse`] that moves with a dynamic offset.
#[derive(Clone, Copy)]
pub(crate) struct DynamicBuffer {
    /// The use at offset 0.
    pub used: BufferUse,
    /// The largest offset that keeps the binding inside its buffer.
    pub largest_offset: u64,
    pub alignment: u32,
    buffer_size: u64,
}

impl DynamicBuffer {
    /// The bytes that shaders can reach at a valid offset. A uniform block's padding may lie past the buffer's end.
    #[inline]
    pub fn range_at(&self, offset: u32) -> Interval {
        let range = self.used.range.shifted(offset.into());
        Interval::new(range.start, range.end.min(self.buffer_size))
    }
}

/// What one element of an entry does to a texture.
pub(crate) struct TextureUse {
    pub texture: Texture,
    pub part: Subresources,
    pub access: Access,
    pub entry: u32,
}

impl Prepared {
    fn has_separate_uses(&self, tracks_whole_buffers: bool) -> bool {
        // Larger sets are not worth comparing in pairs.
        const MAX_COMPARED: usize = 16;
        let is_large = self.buffers.len() + self.textures.len() > MAX_COMPARED;
        if is_large || !self.dynamic_buffers.is_empty() {
            return false;
        }
        for (position, used) in self.buffers.iter().enumerate() {
            for earlier in &self.buffers[..position] {
                if earlier.key == used.key
                    && (tracks_whole_buffers || earlier.range.overlaps(used.range))
                {
                    return false;
                }
            }
        }
        for (position, used) in self.textures.iter().enumerate() {
            let is_same = |earlier: &TextureUse| earlier.texture == used.texture;
            if self.textures[..position].iter().any(is_same) {
                return false;
            }
        }
        true
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        if let Some(set) = self.native {
            // SAFETY: unfinished work holds the binding set that owns this, and that is being dropped.
            unsafe { self.layout.native.device.destroy(set) };
        }
    }
}

impl ShaderResourceBindings {
    /// Gives the set as a layout sees it, and checks it against that layout the first time.
    #[inline]
    pub(crate) fn prepare(&self, layout: &Arc<SetLayout>) -> Result<&Prepared> {
        let mut link = &self.0.prepared;
        loop {
            match link.get() {
                Some(prepared) if Arc::ptr_eq(&prepared.layout, layout) => return Ok(prepared),
                Some(other) => link = &other.next,
                // If another thread wins this link, the loop goes on from what it put there.
                None => _ = link.set(self.check(layout)?),
            }
        }
    }

    /// Gives the set as each layout that it has met sees it.
    pub(crate) fn all_prepared(&self) -> impl Iterator<Item = &Prepared> {
        std::iter::successors(self.0.prepared.get(), |prepared| prepared.next.get())
            .map(Box::as_ref)
    }

    #[inline(never)]
    fn check(&self, layout: &Arc<SetLayout>) -> Result<Box<Prepared>> {
        let prepared = Box::new(Prepared {
            layout: layout.clone(),
            native: None,
            is_separate: false,
            has_only_buffers: false,
            textures: Vec::new(),
            dynamic_buffers: Vec::new(),
            buffers: SmallVec::new(),
            resources: SmallVec::new(),
            next: OnceLock::new(),
        });
        let mut builder = Builder {
            prepared,
            resources: SmallVec::new(),
            fits: true,
        };
        for (position, (entry, variable)) in (0..).zip(layout.entries.iter().zip(&layout.variables))
        {
            let target = Target {
                position,
                entry,
                variable,
            };
            let added = self
                .find(entry, variable)
                .and_then(|binding| builder.add(target, &binding.resource));
            added.map_err(|error| error.about(variable))?;
        }
        let Builder {
            mut prepared,
            resources,
            fits,
        } = builder;
        if fits {
            // SAFETY: each entry has been checked against its resource, which this set holds for as long as the result.
            prepared.native = Some(unsafe { layout.create_set(&resources) }?);
        }
        let tracks_whole_buffers = layout.native.device.capabilities.tracks_whole_buffers;
        prepared.is_separate = prepared.has_separate_uses(tracks_whole_buffers);
        prepared.has_only_buffers =
            prepared.textures.is_empty() && prepared.dynamic_buffers.is_empty();
        if tracks_whole_buffers {
            prepared.resources.extend_from_slice(&resources);
        }
        Ok(prepared)
    }
}

/// The entry that is being filled.
#[derive(Clone, Copy)]
struct Target<'a> {
    position: u32,
    entry: &'a LayoutEntry,
    variable: &'a Variable,
}

impl Target<'_> {
    /// Gives those of a binding's elements that the entry takes.
    fn select<T>(self, elements: &[T]) -> Result<&[T]> {
        let wanted = self.entry.count as usize;
        let given = elements.len();
        ensure!(
            wanted <= given,
            Binding,
            "the shader has an array of {wanted}, and the set gives {given}"
        );
        Ok(&elements[..wanted])
    }

    fn access(self) -> Access {
        let kind = match self.entry.ty {
            BindingType::UniformBuffer => ShaderUse::Uniform,
            _ if self.entry.written => ShaderUse::StorageWrite,
            BindingType::Structure => ShaderUse::Structure,
            BindingType::Table(_)
            | BindingType::StorageBuffer
            | BindingType::StorageTexture(_)
            | BindingType::StorageBufferTexture(_) => ShaderUse::StorageRead,
            _ => ShaderUse::Sampled,
        };
        let stage = self.entry.stages.work_stage();
        ShaderAccess { stage, kind }.into()
    }
}

/// How a buffer is bound to one entry.
struct BufferBinding {
    size: u64,
    largest_offset: u64,
    alignment: u32,
    /// The name of the limit that the alignment comes from.
    alignment_name: &'static str,
}

struct Builder {
    prepared: Box<Prepared>,
    resources: SmallVec<[Bound; 8]>,
    /// Whether all textures and samplers so far are what their entries assume.
    fits: bool,
}

impl Builder {
    fn add(&mut self, target: Target<'_>, resource: &Resource) -> Result<()> {
        match resource {
            Resource::Buffers(elements) => {
                for BufferElement { buffer, range } in target.select(elements)? {
                    self.add_buffer(target, buffer, *range)?;
                }
            }
            Resource::BufferTexture(element, format) => {
                target.select(std::slice::from_ref(element))?;
                self.add_buffer_texture(target, element, *format)?;
            }
            Resource::Table(table) => {
                table.check_fills(target.entry.ty)?;
                let indices = table.indices();
                self.resources.push(Bound::Buffer {
                    start: indices.buffer.span(0),
                    size: indices.range.len(),
                });
                self.add_use(target, indices);
            }
            Resource::Tlas(tlas) => {
                target.select(std::slice::from_ref(tlas))?;
                self.resources.push(Bound::Structure(tlas.structure().id()));
                self.add_use(target, &tlas.structure().storage);
            }
            Resource::Textures(elements) => {
                for element in target.select(elements)? {
                    self.add_texture(target, element)?;
                }
            }
        }
        Ok(())
    }

    fn add_buffer_texture(
        &mut self,
        target: Target<'_>,
        element: &BufferElement,
        format: TextureFormat,
    ) -> Result<()> {
        check_buffer_texture(target.entry, element, format)?;
        let BufferElement { buffer, range } = element;
        self.resources.push(Bound::BufferTexture {
            start: buffer.span(range.start),
            size: range.len(),
            format,
        });
        self.add_use(target, element);
        Ok(())
    }

    fn add_use(&mut self, target: Target<'_>, element: &BufferElement) {
        self.prepared.buffers.push(BufferUse {
            key: element.buffer.key(),
            range: element.range,
            access: target.access(),
            entry: target.position,
        });
    }

    fn add_buffer(&mut self, target: Target<'_>, buffer: &Buffer, range: Interval) -> Result<()> {
        let entry = target.entry;
        let name = buffer.name();
        buffer.check_usage(buffer_usage(entry.ty).unwrap_or_default())?;
        let needed = entry.min_size;
        let given = range.len();
        ensure!(
            given >= needed,
            Binding,
            "it needs at least {needed} bytes, and {given} of {name} are bound; bind more"
        );
        let BufferBinding {
            size,
            largest_offset,
            alignment,
            alignment_name,
        } = if entry.ty == BindingType::UniformBuffer {
            bind_uniforms(entry, buffer, range)
        } else {
            bind_storage(buffer, range)?
        };
        let start = buffer.span(range.start);
        ensure!(
            start.offset.is_multiple_of(alignment.into()),
            Binding,
            "{name} is bound at offset {}; make that a multiple of this device's `{alignment_name}` of {alignment}",
            range.start
        );
        self.resources.push(Bound::Buffer { start, size });

        let reached = Interval::new(range.start, (range.start + size).min(buffer.size()));
        let used = BufferUse {
            key: buffer.key(),
            range: reached,
            access: target.access(),
            entry: target.position,
        };
        if entry.dynamic {
            let dynamic = DynamicBuffer {
                used,
                largest_offset,
                alignment,
                buffer_size: buffer.size(),
            };
            self.prepared.dynamic_buffers.push(dynamic);
        } else {
            self.prepared.buffers.push(used);
        }
        Ok(())
    }

    fn add_texture(&mut self, target: Target<'_>, element: &TextureElement) -> Result<()> {
        let entry = target.entry;
        let ty = match entry.ty {
            BindingType::SampledTexture(ty)
            | BindingType::Texture(ty)
            | BindingType::StorageTexture(ty) => Some(ty),
            _ => None,
        };
        let takes_sampler = matches!(
            entry.ty,
            BindingType::SampledTexture(_) | BindingType::Sampler
        );
        let sampler = element.sampler.as_ref().filter(|_| takes_sampler);
        let view = element.view.as_ref().filter(|_| ty.is_some());
        if let Some(sampler) = sampler
            && entry.sampled
        {
            check_sampler(entry, sampler, view)?;
        }
        let mut native_view = None;
        if let (Some(ty), Some(view)) = (ty, view) {
            native_view = Some(self.add_view(target, ty, view)?);
        }
        self.resources.push(Bound::Texture {
            view: native_view,
            sampler: sampler.map(Sampler::id),
        });
        self.fits &= element.fits(entry);
        Ok(())
    }

    fn add_view(
        &mut self,
        target: Target<'_>,
        ty: TextureType,
        view: &TextureView,
    ) -> Result<ViewId> {
        let Target {
            entry, variable, ..
        } = target;
        let texture = &view.texture;
        let name = texture.name();
        let format = view.format;
        let is_storage = matches!(entry.ty, BindingType::StorageTexture(_));
        let usage = if is_storage {
            ViewUse::Storage
        } else {
            ViewUse::Sampled
        };
        let spec = view.resolve(usage, Some(ty.kind))?;

        let wanted = ty.sample_type;
        ensure!(
            wanted == view.sample_type(),
            Binding,
            "it reads {wanted:?} texels, and {name} is {format:?}"
        );
        ensure!(
            ty.multisampled == (texture.samples() > 1),
            Binding,
            "it and {name} differ in being multisampled"
        );
        ensure!(
            format.has_depth() || !(entry.compared || ty.depth),
            Binding,
            "it reads depth, and {name} is {format:?}"
        );
        if is_storage
            && !variable.takes_any_format
            && let Some(declared) = ty.format_qualifier
        {
            ensure!(
                format.info().qualifier == Some(declared),
                Binding,
                "it is declared `{declared}`, and {name} is {format:?}"
            );
        }
        if is_storage && entry.read && entry.written {
            texture.check_format_allows(FormatUses::STORAGE_READ_WRITE)?;
        }
        self.prepared.textures.push(TextureUse {
            texture: texture.clone(),
            part: view.subresources(&spec),
            access: target.access(),
            entry: target.position,
        });
        texture.native_view(&spec)
    }
}

/// A uniform block takes only its own size of what is bound.
fn bind_uniforms(entry: &LayoutEntry, buffer: &Buffer, range: Interval) -> BufferBinding {
    let alignment = buffer.device().capabilities.limits.uniform_buffer_alignment;
    let largest_offset = buffer.size() - range.start - entry.min_size;
    let mut furthest_start = range.start;
    if entry.dynamic {
        furthest_start += largest_offset & !u64::from(alignment - 1);
    }
    // OpenGL and wgpu round a block up to 16 bytes. Our own buffers have the room.
    let room = buffer.block().capacity() - furthest_start;
    let size = entry.min_size.next_multiple_of(16).min(room);
    BufferBinding {
        size,
        largest_offset,
        alignment,
        alignment_name: "uniform_buffer_alignment",
    }
}

fn bind_storage(buffer: &Buffer, range: Interval) -> Result<BufferBinding> {
    let limits = &buffer.device().capabilities.limits;
    within_limit!(
        range.len(),
        limits.max_storage_buffer_range,
        "the bound size of {}",
        buffer.name()
    );
    Ok(BufferBinding {
        size: range.len(),
        largest_offset: buffer.size() - range.end,
        alignment: limits.storage_buffer_alignment,
        alignment_name: "storage_buffer_alignment",
    })
}

/// Checks a sampler that a shader samples through, with its texture if the two are bound as one.
fn check_sampler(entry: &LayoutEntry, sampler: &Sampler, view: Option<&TextureView>) -> Result<()> {
    let name = sampler.name();
    let compares = sampler.state().compare.is_some();
    ensure!(
        compares || !entry.compared,
        Binding,
        "it compares depths; give {name} a comparison"
    );
    ensure!(
        !compares || entry.compared,
        Binding,
        "it is no shadow sampler, and {name} compares"
    );
    if let Some(view) = view
        && sampler.state().is_filtering()
        && !entry.compared
    {
        let allowed = view.texture.check_format_allows(FormatUses::FILTER);
        allowed.map_err(|error| error.about("it needs `Filter::Nearest`"))?;
    }
    if let Some(border) = sampler.state().border() {
        check_border(entry, border, view).map_err(|error| error.about(name))?;
    }
    Ok(())
}

/// Refuses the uses of a border colour in which APIs differ.
fn check_border(
    entry: &LayoutEntry,
    border: BorderColor,
    view: Option<&TextureView>,
) -> Result<()> {
    ensure!(
        !entry.has_integers,
        Unsupported,
        "a texture of integers has no border; clamp to the edge, and test the coordinates"
    );
    ensure!(
        entry.sampling.is_none(),
        Unsupported,
        "wgpu lacks a lookup that the shader does, and it cannot be imitated with a border; clamp to the edge"
    );
    if let Some(view) = view {
        view.check_border(Some(border))?;
    }
    Ok(())
}
