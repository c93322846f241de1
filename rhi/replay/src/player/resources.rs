//! Makes resources, and the arguments that name parts of them.

use super::Player;
use rhi_core::capture::format::{self, Bounds, Key, Resource};
use rhi_core::{
    Binding, BindingKey, Blas, BlasDesc, BlasGeometry, Buffer, BufferDesc, BufferSlice,
    BufferUsage, ColorAttachment, DepthStencilAttachment, Filter, RenderTarget, ResourceTable,
    ResourceTableDesc, Result, Sampler, SamplerDesc, Texture, TextureDesc, TextureKind,
    TextureRegion, TextureUsage, TextureView,
};
use std::ops::Bound;

const CUBE_FACES: u32 = 6;

pub(super) fn binding_key(key: &Key) -> BindingKey {
    match key {
        Key::Number(number) => (*number).into(),
        Key::Name(name) => name.into(),
    }
}

fn range(bounds: Bounds) -> (Bound<u32>, Bound<u32>) {
    (
        Bound::Included(bounds.start),
        bounds.end.map_or(Bound::Unbounded, Bound::Excluded),
    )
}

impl Player {
    pub(super) fn make_buffer(&self, label: &str, usage: BufferUsage, size: u64) -> Result<Buffer> {
        // Nobody else has a replay's memory, or its addresses.
        let usage = usage - BufferUsage::EXPORT - BufferUsage::ADDRESS;
        self.rhi
            .new_buffer(BufferDesc::new(usage).label(label), size)
    }

    pub(super) fn make_texture(&self, texture: &format::Texture) -> Result<Texture> {
        let format = texture.format.0;
        let [width, height, depth] = texture.size;
        let desc = match texture.kind.0 {
            TextureKind::D1 => TextureDesc::new_1d(format, width),
            TextureKind::D1Array => TextureDesc::new_1d(format, width).array(texture.layers),
            TextureKind::D2Array => {
                TextureDesc::new_2d(format, width, height).array(texture.layers)
            }
            TextureKind::D3 => TextureDesc::new_3d(format, width, height, depth),
            TextureKind::Cube => TextureDesc::new_cube(format, width),
            TextureKind::CubeArray => {
                TextureDesc::new_cube(format, width).array(texture.layers / CUBE_FACES)
            }
            _ => TextureDesc::new_2d(format, width, height),
        };
        let usage = texture.usage.0 - TextureUsage::EXPORT;
        self.rhi.new_texture(
            desc.levels(texture.levels)
                .samples(texture.samples)
                .usage(usage)
                .label(&texture.label),
        )
    }

    pub(super) fn make_sampler(&self, sampler: &format::Sampler) -> Result<Sampler> {
        let [magnifying, minifying, between_levels]: [Filter; 3] =
            sampler.filters.map(|filter| filter.0);
        let [u, v, w] = sampler.address_modes.map(|mode| mode.0);
        let [min_lod, max_lod] = sampler.lod_range;
        let mut desc = SamplerDesc::new(magnifying)
            .min_filter(minifying)
            .mip_filter(between_levels)
            .address_modes(u, v, w)
            .border_color(sampler.border_color.0)
            .anisotropy(sampler.anisotropy)
            .lod_range(min_lod, max_lod)
            .lod_bias(sampler.lod_bias)
            .label(&sampler.label);
        if let Some(compare) = sampler.compare {
            desc = desc.compare(compare.0);
        }
        self.rhi.new_sampler(desc)
    }

    pub(super) fn make_table(
        &self,
        label: &str,
        kind: Option<TextureKind>,
        slots: u32,
    ) -> Result<ResourceTable> {
        let desc = match kind {
            Some(kind) => ResourceTableDesc::textures(kind, slots),
            None => ResourceTableDesc::buffers(slots),
        };
        self.rhi.new_resource_table(desc.label(label))
    }

    pub(super) fn make_blas(
        &self,
        label: &str,
        stored: &[format::Geometry],
        is_updatable: bool,
    ) -> Result<Blas> {
        let mut geometries = Vec::new();
        for own in stored {
            let mut geometry = match own.vertex_stride {
                Some(stride) => BlasGeometry::triangles(self.slice(own.data)?, stride),
                None => BlasGeometry::boxes(self.slice(own.data)?),
            };
            if let Some(indices) = &own.indices {
                geometry = geometry.indices(indices.format.0, self.slice(indices.data)?);
            }
            geometries.push(geometry.opaque(own.is_opaque));
        }
        self.rhi.new_blas(
            BlasDesc::new(geometries)
                .updatable(is_updatable)
                .label(label),
        )
    }

    pub(super) fn slice(&self, slice: format::Slice) -> Result<BufferSlice<'_>> {
        Ok(self
            .get::<Buffer>(slice.buffer)?
            .slice(slice.start..slice.end))
    }

    pub(super) fn region(&self, stored: format::Region) -> Result<TextureRegion> {
        let mut region = self
            .get::<Texture>(stored.texture)?
            .region()
            .level(stored.level)
            .layers(range(stored.layers));
        if let Some([x, y, width, height]) = stored.rect {
            region = region.rect(x, y, width, height);
        }
        if let Some(stride) = stored.row_stride {
            region = region.row_stride(stride);
        }
        Ok(if stored.is_stencil {
            region.stencil()
        } else {
            region
        })
    }

    fn view(&self, stored: format::View) -> Result<TextureView> {
        let mut view = self
            .get::<Texture>(stored.texture)?
            .view()
            .format(stored.format.0)
            .swizzle(stored.swizzle.map(|source| source.0));
        if let Some(levels) = stored.levels {
            view = view.levels(range(levels));
        }
        if let Some(layers) = stored.layers {
            view = view.layers(range(layers));
        }
        Ok(if stored.is_stencil {
            view.stencil()
        } else {
            view
        })
    }

    pub(super) fn bindings(&self, stored: &[format::Binding]) -> Result<Vec<Binding>> {
        stored.iter().map(|binding| self.binding(binding)).collect()
    }

    fn binding(&self, stored: &format::Binding) -> Result<Binding> {
        let key = binding_key(&stored.key);
        Ok(match &stored.resource {
            Resource::Buffers(slices) => Binding::buffers(
                key,
                slices
                    .iter()
                    .map(|&slice| self.slice(slice))
                    .collect::<Result<Vec<_>>>()?,
            ),
            Resource::BufferTexture { slice, format } => {
                Binding::buffer_texture(key, self.slice(*slice)?, format.0)
            }
            Resource::Textures { views, samplers } => {
                let views: Vec<TextureView> = views
                    .iter()
                    .map(|&view| self.view(view))
                    .collect::<Result<_>>()?;
                let samplers: Vec<&Sampler> = samplers
                    .iter()
                    .map(|&id| self.get(id))
                    .collect::<Result<_>>()?;
                if samplers.is_empty() {
                    Binding::textures(key, views)
                } else if views.is_empty() {
                    Binding::samplers(key, samplers)
                } else {
                    Binding::sampled_textures(key, views.into_iter().zip(samplers))
                }
            }
            Resource::Table(id) => Binding::table(key, self.get(*id)?),
            Resource::Tlas(id) => Binding::tlas(key, self.get(*id)?),
        })
    }

    pub(super) fn target(&self, stored: &format::Target) -> Result<RenderTarget> {
        /// Sets what both kinds of attachment have.
        macro_rules! attachment {
            ($kind:ident, $stored:ident) => {{
                let mut attachment = $kind::new(self.view($stored.view)?);
                if let Some(view) = $stored.resolve {
                    attachment = attachment.resolve_to(self.view(view)?);
                }
                if $stored.discards {
                    attachment = attachment.discard();
                }
                if $stored.is_input {
                    attachment.input()
                } else {
                    attachment
                }
            }};
        }

        let mut target = RenderTarget::new().label(&stored.label);
        for color in &stored.colors {
            let mut attachment = attachment!(ColorAttachment, color);
            if let Some(value) = color.clear {
                attachment = attachment.clear(value);
            }
            target = target.color(attachment);
        }
        if let Some(depth) = &stored.depth_stencil {
            let mut attachment = attachment!(DepthStencilAttachment, depth);
            if let Some([value, ..]) = depth.clear {
                attachment = attachment.clear_depth(value as f32);
            }
            if let Some(value) = depth.clear_stencil {
                attachment = attachment.clear_stencil(value);
            }
            target = target.depth_stencil(if depth.is_read_only {
                attachment.read_only()
            } else {
                attachment
            });
        }
        if let Some(rates) = stored.shading_rates {
            target = target.shading_rate_image(self.view(rates)?);
        }
        if let Some([width, height]) = stored.size {
            target = target.size(width, height);
        }
        Ok(if stored.is_layered {
            target.layered()
        } else {
            target
        })
    }
}
