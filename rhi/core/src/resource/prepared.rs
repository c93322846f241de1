//! Checks a binding set against a layout, once, and keeps the native result.

use super::Subresources;
use super::bindings::Resource;
use crate::backend::{Access, BindingType, Bound, LayoutEntry, SetId, ViewId, ViewUse};
use crate::device::Key;
use crate::pipeline::{SetLayout, Variable};
use crate::{
    Binding, BindingKey, Buffer, BufferUsage, FormatUses, Result, Sampler, ShaderResourceBindings,
    Stage, Texture, TextureView, bail, ensure, within_limit,
};
use rhi_shader::TextureType;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A set as one layout sees it.
pub(crate) struct Prepared {
    layout: Arc<SetLayout>,
    /// `None` if the set is valid but needs a variant of the pipeline, with its [adapted](ShaderResourceBindings::adapt) layout.
    pub native: Option<SetId>,
    pub buffers: SmallVec<[(Key, Access); 2]>,
    pub textures: Vec<(Texture, Subresources, Access)>,
    /// For each dynamic entry: the largest offset that keeps it inside its buffer, and the offset's alignment.
    pub dynamic: Vec<(u64, u32)>,
    next: OnceLock<Box<Prepared>>,
}

impl Drop for Prepared {
    fn drop(&mut self) {
        self.native
            .inspect(|&set| self.layout.native.device.destroy(set));
    }
}

type Element = (Option<TextureView>, Option<Sampler>);

impl ShaderResourceBindings {
    #[inline]
    pub(crate) fn prepare(&self, layout: &Arc<SetLayout>) -> Result<&Prepared> {
        let mut link = &self.0.prepared;
        loop {
            match link.get() {
                Some(prepared) if Arc::ptr_eq(&prepared.layout, layout) => return Ok(prepared),
                Some(other) => link = &other.next,
                // If another thread wins this link, the loop goes on from what it put there.
                None => self.check(layout).map(|prepared| _ = link.set(prepared))?,
            }
        }
    }

    #[inline(never)]
    fn check(&self, layout: &Arc<SetLayout>) -> Result<Box<Prepared>> {
        let (native, buffers, textures, dynamic, next) = Default::default();
        let mut prepared = Box::new(Prepared {
            layout: layout.clone(),
            native,
            buffers,
            textures,
            dynamic,
            next,
        });
        let (mut bound, mut fits) = (SmallVec::<[Bound; 8]>::new(), true);
        for (entry, variable) in layout.entries.iter().zip(&layout.variables) {
            let mut add = || -> Result<()> {
                match &self.find(entry, variable)?.resource {
                    Resource::Buffer(buffer, range) => {
                        bound.push(prepared.add_buffer(entry, buffer, range)?)
                    }
                    Resource::Textures(elements) => {
                        for element in Self::elements(entry, elements)? {
                            bound.push(prepared.add_texture(entry, variable, element)?);
                            fits &= Self::fits(entry, element);
                        }
                    }
                }
                Ok(())
            };
            add().map_err(|error| error.about(variable))?;
        }
        if fits {
            let device = &self.0.slot.device;
            prepared.native = Some(device.call("create_set", |driver| {
                driver.create_set(layout.native.id, &bound)
            })?);
        }
        Ok(prepared)
    }

    /// The one binding that fills a variable. A name outranks a number, and a number may be shared among kinds of
    /// resource, as in OpenGL.
    fn find(&self, entry: &LayoutEntry, variable: &Variable) -> Result<&Binding> {
        let rank = |binding: &Binding| {
            let suits = match (&binding.resource, entry.ty) {
                (
                    Resource::Buffer(buffer, _),
                    BindingType::UniformBuffer | BindingType::StorageBuffer,
                ) => buffer.usage().contains(buffer_usage(entry)),
                (Resource::Textures(elements), ty) => match (elements.first(), ty) {
                    (Some((Some(_), Some(_))), BindingType::SampledTexture(_)) => true,
                    (
                        Some((Some(_), sampler)),
                        BindingType::Texture(_) | BindingType::StorageTexture(_),
                    ) => sampler.is_none(),
                    (Some((view, Some(_))), BindingType::Sampler) => view.is_none(),
                    _ => return None,
                },
                _ => return None,
            };
            variable
                .matches(&binding.key)
                .then_some((matches!(binding.key, BindingKey::Name(_)), suits))
        };
        let (mut best, mut is_tied) = (None, false);
        for (binding, rank) in self
            .0
            .bindings
            .iter()
            .filter_map(|binding| Some((binding, rank(binding)?)))
        {
            match best {
                Some((_, best_rank)) if rank <= best_rank => is_tied |= rank == best_rank,
                _ => (best, is_tied) = (Some((binding, rank)), false),
            }
        }
        ensure!(
            !is_tied,
            Binding,
            "the set has two resources for it; keep one, or bind them by name"
        );
        let remedy = match entry.ty {
            BindingType::UniformBuffer | BindingType::StorageBuffer => "buffer",
            BindingType::SampledTexture(_) => "sampled_texture",
            BindingType::Texture(_) | BindingType::StorageTexture(_) => "texture",
            BindingType::Sampler => "sampler",
        };
        match best {
            Some((binding, _)) => Ok(binding),
            None => {
                let keys = Vec::from_iter(
                    self.0
                        .bindings
                        .iter()
                        .map(|binding| binding.key.to_string()),
                )
                .join(", ");
                bail!(
                    Binding,
                    "the shader uses it and the set lacks it; add a `Binding::{remedy}` to [{keys}]"
                )
            }
        }
    }

    fn elements<'e>(entry: &LayoutEntry, elements: &'e [Element]) -> Result<&'e [Element]> {
        let (wanted, given) = (entry.count as usize, elements.len());
        ensure!(
            wanted <= given,
            Binding,
            "the shader has an array of {wanted}, and the set gives {given}"
        );
        Ok(&elements[..wanted])
    }

    /// Does an element agree with what the entry assumes about its format and filtering?
    fn fits(entry: &LayoutEntry, (view, sampler): &Element) -> bool {
        match (entry.ty, view, sampler) {
            (BindingType::StorageTexture(ty), Some(view), _) => {
                ty.format_qualifier == view.format.info().qualifier
            }
            _ if !entry.sampled || entry.compared => true,
            (BindingType::Sampler, _, Some(sampler)) => {
                entry.filtering || !sampler.0.state.is_filtering()
            }
            (BindingType::SampledTexture(_), _, Some(sampler)) if !entry.filtering => {
                !sampler.0.state.is_filtering()
            }
            (_, Some(view), _) => !entry.filtering || is_filterable(view),
            _ => true,
        }
    }

    /// Makes the assumptions of `entries` true of this set.
    pub(crate) fn adapt(&self, entries: &mut [LayoutEntry], variables: &[Variable]) -> Result<()> {
        for (entry, variable) in entries.iter_mut().zip(variables) {
            let found = self
                .find(entry, variable)
                .map_err(|error| error.about(variable))?;
            let Resource::Textures(elements) = &found.resource else {
                continue;
            };
            let mut views = elements
                .iter()
                .take(entry.count as usize)
                .filter_map(|(view, _)| view.as_ref());
            let mut samplers = elements
                .iter()
                .take(entry.count as usize)
                .filter_map(|(_, sampler)| sampler.as_ref());
            match &mut entry.ty {
                BindingType::StorageTexture(ty) if variable.takes_any_format => {
                    ty.format_qualifier = views
                        .next()
                        .and_then(|view| view.format.info().qualifier)
                        .or(ty.format_qualifier);
                }
                _ if !entry.sampled || entry.compared => {}
                BindingType::Sampler => {
                    entry.filtering = samplers.any(|sampler| sampler.0.state.is_filtering())
                }
                _ => entry.filtering = views.all(is_filterable),
            }
        }
        Ok(())
    }
}

fn is_filterable(view: &TextureView) -> bool {
    view.texture.0.support.allows(FormatUses::FILTER)
}

fn buffer_usage(entry: &LayoutEntry) -> BufferUsage {
    if entry.ty == BindingType::UniformBuffer {
        BufferUsage::UNIFORM
    } else {
        BufferUsage::STORAGE
    }
}

fn access(entry: &LayoutEntry) -> Access {
    let (compute, graphics) = match entry.ty {
        BindingType::UniformBuffer => (Access::COMPUTE_UNIFORM, Access::GRAPHICS_UNIFORM),
        _ if entry.written => (Access::COMPUTE_WRITE, Access::GRAPHICS_WRITE),
        BindingType::StorageBuffer | BindingType::StorageTexture(_) => {
            (Access::COMPUTE_READ, Access::GRAPHICS_READ)
        }
        _ => (Access::COMPUTE_SAMPLED, Access::GRAPHICS_SAMPLED),
    };
    if entry.stages.contains(Stage::Compute) {
        compute
    } else {
        graphics
    }
}

impl Prepared {
    fn add_buffer(
        &mut self,
        entry: &LayoutEntry,
        buffer: &Buffer,
        range: &Range<u64>,
    ) -> Result<Bound> {
        buffer.check_usage(buffer_usage(entry))?;
        let (limits, name) = (&buffer.device().capabilities.limits, buffer.name());
        let (span, mut size, needed) = (
            buffer.span(range.start),
            range.end - range.start,
            entry.min_size,
        );
        ensure!(
            size >= needed,
            Binding,
            "it needs at least {needed} bytes, and {size} of {name} are bound; bind more"
        );
        let (alignment, limit, last_offset);
        if entry.ty == BindingType::UniformBuffer {
            (alignment, limit) = (limits.uniform_buffer_alignment, "uniform_buffer_alignment");
            last_offset = buffer.size() - range.start - needed;
            let furthest = range.start
                + if entry.dynamic {
                    last_offset & !u64::from(alignment - 1)
                } else {
                    0
                };
            // OpenGL and wgpu round a block up to 16 bytes. Our own buffers have the room.
            size = needed
                .next_multiple_of(16)
                .min(buffer.0.allocation.capacity - furthest);
        } else {
            (alignment, limit) = (limits.storage_buffer_alignment, "storage_buffer_alignment");
            last_offset = buffer.size() - range.end;
            within_limit!(
                size,
                limits.max_storage_buffer_range,
                "the bound size of {name}"
            );
        }
        ensure!(
            span.offset.is_multiple_of(alignment.into()),
            Binding,
            "{name} is bound at offset {}; make that a multiple of this device's `{limit}` of {alignment}",
            range.start
        );
        self.dynamic
            .extend(entry.dynamic.then_some((last_offset, alignment)));
        self.buffers.push((buffer.0.slot.key(), access(entry)));
        Ok(Bound::Buffer(span, size))
    }

    fn add_texture(
        &mut self,
        entry: &LayoutEntry,
        variable: &Variable,
        (view, sampler): &Element,
    ) -> Result<Bound> {
        let (ty, sampler) = match entry.ty {
            BindingType::SampledTexture(ty) => (Some(ty), sampler.as_ref()),
            BindingType::Texture(ty) | BindingType::StorageTexture(ty) => (Some(ty), None),
            _ => (None, sampler.as_ref()),
        };
        if let Some(sampler) = sampler.filter(|_| entry.sampled) {
            let (name, state) = (sampler.name(), &sampler.0.state);
            ensure!(
                state.compare.is_some() || !entry.compared,
                Binding,
                "it compares depths; give {name} a comparison"
            );
            ensure!(
                state.compare.is_none() || entry.compared,
                Binding,
                "it is no shadow sampler, and {name} compares"
            );
            if let Some(view) = view
                .as_ref()
                .filter(|_| ty.is_some() && state.is_filtering() && !entry.compared)
            {
                view.texture
                    .check_format_allows(FormatUses::FILTER)
                    .map_err(|e| e.about("it needs `Filter::Nearest`"))?;
            }
        }
        let view = ty
            .zip(view.as_ref())
            .map(|(ty, view)| self.add_view(entry, variable, ty, view))
            .transpose()?;
        Ok(Bound::Texture(
            view,
            sampler.map(|sampler| sampler.0.native.id),
        ))
    }

    fn add_view(
        &mut self,
        entry: &LayoutEntry,
        variable: &Variable,
        ty: TextureType,
        view: &TextureView,
    ) -> Result<ViewId> {
        let (texture, name, format) = (&view.texture, view.texture.name(), view.format);
        let is_storage = matches!(entry.ty, BindingType::StorageTexture(_));
        let spec = view.resolve(
            if is_storage {
                ViewUse::Storage
            } else {
                ViewUse::Sampled
            },
            Some(ty.kind),
        )?;
        let (wanted, found) = (ty.sample_type, format.info().sample_type());
        ensure!(
            wanted == found,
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
        if let Some(declared) = ty
            .format_qualifier
            .filter(|_| is_storage && !variable.takes_any_format)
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
        self.textures
            .push((texture.clone(), view.subresources(&spec), access(entry)));
        texture.native_view(&spec)
    }
}
