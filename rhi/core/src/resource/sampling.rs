//! Describes bound textures and samplers to a driver whose shaders do some lookups by themselves.

use super::bindings::TextureElement;
use crate::backend::{BindingType, ViewUse};
use crate::types::{AddressMode, CompareOp, Filter, SamplerState, TextureFormat};
use rhi_shader::spirv::{SamplerFacts, Sampling, Wrap};
use rhi_shader::{Result, ensure};

impl TextureElement {
    fn sampling(&self, ty: BindingType) -> Sampling {
        let mut sampling = Sampling::default();
        if let Some(view) = &self.view {
            // A range that does not exist is reported when the view is made.
            let levels = view.resolve_levels(ViewUse::Sampled);
            sampling.has_several_levels = levels.is_ok_and(|levels| levels.len() > 1);
            if matches!(ty, BindingType::StorageTexture(_)) || view.texture.samples() > 1 {
                let layers = view.resolve_layers(ViewUse::Storage, 0);
                sampling.layers = layers.map_or(0, |layers| layers.end - layers.start);
                sampling.has_several_levels = false;
            }
            sampling.has_integer_depth = matches!(
                view.format,
                TextureFormat::Depth16 | TextureFormat::Depth24 | TextureFormat::Depth24Stencil8
            );
        }
        if let Some(sampler) = &self.sampler {
            sampling.sampler = facts(sampler.state());
        }
        sampling
    }

    /// Says whether a shader that was compiled for `assumed` does this element's lookups right.
    pub(super) fn is_served_by(&self, ty: BindingType, assumed: Sampling) -> bool {
        let mut own = self.sampling(ty);
        own.has_several_levels |= assumed.has_several_levels;
        own == assumed
    }
}

/// Gives what a shader has to assume in order to serve all the elements of a binding.
pub(super) fn common_sampling<'a>(
    ty: BindingType,
    mut elements: impl Iterator<Item = &'a TextureElement> + Clone,
) -> Result<Sampling> {
    let mut all = elements.clone().map(|element| element.sampling(ty));
    let mut common = all.next().unwrap_or_default();
    common.has_several_levels |= all.any(|other| other.has_several_levels);
    ensure!(
        elements.all(|own| own.is_served_by(ty, common)),
        Unsupported,
        "wgpu lacks an operation that the shader does on this array, and it can be imitated only if the elements are \
         alike; give them the same sampler, kind of depth and number of layers"
    );
    Ok(common)
}

fn facts(state: &SamplerState) -> SamplerFacts {
    use CompareOp::{Always, Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    let compare = state.compare.unwrap_or(CompareOp::Never);
    SamplerFacts {
        wraps: state.address_modes.map(|mode| match mode {
            // A set refuses a border for a lookup that is imitated.
            AddressMode::ClampToEdge | AddressMode::ClampToBorder => Wrap::Clamp,
            AddressMode::Repeat => Wrap::Repeat,
            AddressMode::Mirror => Wrap::Mirror,
        }),
        blends_magnified: state.mag_filter == Filter::Linear,
        blends_minified: state.min_filter == Filter::Linear,
        blends_levels: state.mip_filter == Filter::Linear,
        level_range: state.lod_range.map(f32::to_bits),
        passes_less: matches!(compare, Less | LessOrEqual | NotEqual | Always),
        passes_equal: matches!(compare, Equal | LessOrEqual | GreaterOrEqual | Always),
        passes_greater: matches!(compare, Greater | GreaterOrEqual | NotEqual | Always),
    }
}
