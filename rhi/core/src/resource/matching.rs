//! Finds which of a set's bindings fills each entry of a layout, and whether it is what the entry assumes.

use super::bindings::{Resource, TextureElement};
use super::sampling::common_sampling;
use super::{Binding, BindingKey, ShaderResourceBindings, TextureView, Variable};
use crate::backend::{BindingType, LayoutEntry};
use crate::types::{BufferUsage, FormatUses};
use rhi_shader::{Error, Result, ensure, error};

/// How well a binding fills a variable. A name outranks a number, and a number may be shared among kinds of resource,
/// as in OpenGL.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Rank {
    is_named: bool,
    /// Whether it is exactly the kind of resource that is wanted, and not merely one that will do.
    is_exact: bool,
}

impl Binding {
    /// Gives `None` if it cannot fill the variable.
    fn rank(&self, entry: &LayoutEntry, variable: &Variable) -> Option<Rank> {
        let is_exact = match &self.resource {
            Resource::Buffers(elements) => {
                let usage = buffer_usage(entry.ty)?;
                elements.first()?.buffer.usage().contains(usage)
            }
            Resource::BufferTexture(..) => match entry.ty {
                BindingType::BufferTexture(_) | BindingType::StorageBufferTexture(_) => true,
                _ => return None,
            },
            Resource::Table(_) => matches!(entry.ty, BindingType::Table(_)).then_some(true)?,
            Resource::Tlas(_) => (entry.ty == BindingType::Structure).then_some(true)?,
            Resource::Textures(elements) => {
                let first = elements.first()?;
                let has_view = first.view.is_some();
                let has_sampler = first.sampler.is_some();
                match entry.ty {
                    BindingType::SampledTexture(_) if has_view && has_sampler => true,
                    BindingType::Texture(_) | BindingType::StorageTexture(_) if has_view => {
                        !has_sampler
                    }
                    BindingType::Sampler if has_sampler => !has_view,
                    _ => return None,
                }
            }
        };
        let is_named = matches!(self.key, BindingKey::Name(_));
        variable
            .matches(&self.key)
            .then_some(Rank { is_named, is_exact })
    }
}

impl ShaderResourceBindings {
    /// Finds the one binding that fills a variable best.
    pub(super) fn find(&self, entry: &LayoutEntry, variable: &Variable) -> Result<&Binding> {
        let mut best = None;
        let mut best_rank = None;
        let mut is_tied = false;
        for binding in &self.0.bindings {
            let rank = binding.rank(entry, variable);
            if rank > best_rank {
                best = Some(binding);
                best_rank = rank;
                is_tied = false;
            } else if rank.is_some() && rank == best_rank {
                is_tied = true;
            }
        }
        ensure!(
            !is_tied,
            Binding,
            "the set has two resources for it; keep one, or bind them by name"
        );
        best.ok_or_else(|| self.lacks(entry))
    }

    #[cold]
    fn lacks(&self, entry: &LayoutEntry) -> Error {
        let remedy = match entry.ty {
            BindingType::UniformBuffer | BindingType::StorageBuffer => "buffer",
            BindingType::SampledTexture(_) => "sampled_texture",
            BindingType::Texture(_) | BindingType::StorageTexture(_) => "texture",
            BindingType::Sampler => "sampler",
            BindingType::Table(_) => "table",
            BindingType::Structure => "tlas",
            BindingType::BufferTexture(_) | BindingType::StorageBufferTexture(_) => {
                "buffer_texture"
            }
        };
        let has_table = self
            .0
            .bindings
            .iter()
            .any(|binding| matches!(binding.resource, Resource::Table(_)));
        let hint = if has_table && remedy != "table" {
            ". A table fills only an array of open length, which GLSL makes only if some index is no constant"
        } else {
            ""
        };
        let keys: Vec<String> = self
            .0
            .bindings
            .iter()
            .map(|binding| binding.key.to_string())
            .collect();
        error!(
            Binding,
            "the shader uses it and the set lacks it; add a `Binding::{remedy}` with its name or number. \
             None of [{}] has both that kind and that key{hint}",
            keys.join(", ")
        )
    }

    /// Changes what `entries` assume about formats and filtering to what is true of this set.
    pub(crate) fn adapt(&self, entries: &mut [LayoutEntry], variables: &[Variable]) -> Result<()> {
        for (entry, variable) in entries.iter_mut().zip(variables) {
            let binding = self
                .find(entry, variable)
                .map_err(|error| error.about(variable))?;
            let Resource::Textures(elements) = &binding.resource else {
                continue;
            };
            let used = elements.iter().take(entry.count as usize);
            if entry.sampling.is_some() {
                let sampling = common_sampling(entry.ty, used.clone());
                entry.sampling = Some(sampling.map_err(|error| error.about(variable))?);
            }
            let mut views = used.clone().filter_map(|element| element.view.as_ref());
            let mut samplers = used.filter_map(|element| element.sampler.as_ref());
            match &mut entry.ty {
                BindingType::StorageTexture(ty) if variable.takes_any_format => {
                    let qualifier = views.next().and_then(|view| view.format.info().qualifier);
                    ty.format_qualifier = qualifier.or(ty.format_qualifier);
                }
                _ if !entry.sampled || entry.compared => {}
                BindingType::Sampler => {
                    entry.filtering = samplers.any(|sampler| sampler.state().is_filtering())
                }
                _ => entry.filtering = views.all(is_filterable),
            }
        }
        Ok(())
    }
}

impl TextureElement {
    /// Says whether it agrees with what an entry assumes about its format and its filtering.
    pub(super) fn fits(&self, entry: &LayoutEntry) -> bool {
        if entry
            .sampling
            .is_some_and(|assumed| !self.is_served_by(entry.ty, assumed))
        {
            return false;
        }
        let sampler_filters = self
            .sampler
            .as_ref()
            .is_some_and(|sampler| sampler.state().is_filtering());
        match (entry.ty, &self.view) {
            (BindingType::StorageTexture(ty), Some(view)) => {
                ty.format_qualifier == view.format.info().qualifier
            }
            _ if !entry.sampled || entry.compared => true,
            (BindingType::Sampler, _) => entry.filtering || !sampler_filters,
            (BindingType::SampledTexture(_), _) if !entry.filtering => !sampler_filters,
            (_, Some(view)) => !entry.filtering || is_filterable(view),
            (_, None) => true,
        }
    }
}

fn is_filterable(view: &TextureView) -> bool {
    view.texture.format_allows(FormatUses::FILTER)
}

/// The usage that a buffer needs for an entry of this type, if that is a block.
pub(super) fn buffer_usage(ty: BindingType) -> Option<BufferUsage> {
    match ty {
        BindingType::UniformBuffer => Some(BufferUsage::UNIFORM),
        BindingType::StorageBuffer => Some(BufferUsage::STORAGE),
        _ => None,
    }
}
