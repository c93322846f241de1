use super::handle_traits;
use crate::backend::{SamplerId, SamplerState};
use crate::device::{HandleKind, Named, Owned, Slot};
use crate::{CompareOp, Feature, Result, Rhi, ensure, within_limit};
use std::sync::Arc;

/// The least bias that every device allows.
const MAX_LOD_BIAS: f32 = 2.0;

/// How a sampler picks among neighbouring texels or mip levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// Takes the nearest.
    Nearest,
    /// Blends them.
    Linear,
}

/// What a sampler gives outside a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressMode {
    /// The texel at the edge.
    ClampToEdge,
    /// The texture again.
    Repeat,
    /// The texture again, mirrored every other time.
    Mirror,
}

impl SamplerState {
    fn filters(&self) -> [Filter; 3] {
        [self.mag_filter, self.min_filter, self.mip_filter]
    }

    /// Does it blend texels or levels at all?
    pub fn is_filtering(&self) -> bool {
        self.filters().contains(&Filter::Linear)
    }
}

/// The full description of a sampler. A [`Filter`] alone converts to one.
#[derive(Clone, Debug)]
pub struct SamplerDesc(SamplerState);

impl SamplerDesc {
    /// A sampler that uses `filter` throughout, reaches every mip level, and clamps to the edge.
    pub fn new(filter: Filter) -> Self {
        Self(SamplerState {
            mag_filter: filter,
            min_filter: filter,
            mip_filter: filter,
            address_modes: [AddressMode::ClampToEdge; 3],
            compare: None,
            anisotropy: 1,
            lod_range: [0.0, 32.0],
            lod_bias: 0.0,
            label: String::new(),
        })
    }

    setters! {
        /// The filter where texels are larger than pixels.
        mag_filter(filter: Filter) => 0.mag_filter = filter;
        /// The filter where texels are smaller than pixels.
        min_filter(filter: Filter) => 0.min_filter = filter;
        /// The filter between mip levels.
        mip_filter(filter: Filter) => 0.mip_filter = filter;
        /// What lies outside the texture, along every axis.
        address_mode(mode: AddressMode) => 0.address_modes = [mode; 3];
        /// What lies outside the texture, along each axis.
        address_modes(u: AddressMode, v: AddressMode, w: AddressMode) => 0.address_modes = [u, v, w];
        /// Makes it a shadow sampler, which gives 1 where the shader's value compares so with the texel.
        compare(op: CompareOp) => 0.compare = Some(op);
        /// Takes up to this many samples along a slanted footprint. All three filters have to be linear.
        anisotropy(samples: u32) => 0.anisotropy = samples;
        /// Keeps the mip level between these.
        lod_range(min: f32, max: f32) => 0.lod_range = [min, max];
        /// Adds this, between -2 and 2, to the mip level.
        lod_bias(bias: f32) => 0.lod_bias = bias;
        /// Names it in errors and debuggers.
        label(label: impl Into<String>) => 0.label = label.into();
    }
}

impl From<Filter> for SamplerDesc {
    fn from(filter: Filter) -> Self {
        Self::new(filter)
    }
}

/// A way of reading textures. Clones share it.
#[derive(Clone)]
#[doc(alias = "QRhiSampler")]
pub struct Sampler(pub(crate) Arc<Inner>);
handle_traits!(Sampler);

pub(crate) struct Inner {
    pub slot: Slot,
    pub native: Owned<SamplerId>,
    pub state: SamplerState,
}

impl Rhi {
    /// Makes a sampler.
    pub fn new_sampler(&self, desc: impl Into<SamplerDesc>) -> Result<Sampler> {
        let (SamplerDesc(state), device, limits) = (desc.into(), self.device(), self.limits());
        let SamplerState {
            lod_range: [min, max],
            lod_bias,
            anisotropy,
            ..
        } = state;
        let name = Named("sampler", &state.label);
        ensure!(
            0.0 <= min && min <= max,
            InvalidInput,
            "{name}: its LOD range {min}..{max} has to rise from 0 or more"
        );
        ensure!(
            lod_bias.abs() <= MAX_LOD_BIAS,
            InvalidInput,
            "{name}: its LOD bias {lod_bias} is not between -2 and 2"
        );
        if lod_bias != 0.0 {
            device.require(Feature::LodBias, &name)?;
        }
        if anisotropy != 1 {
            device.require(Feature::Anisotropy, &name)?;
            within_limit!(
                anisotropy,
                limits.max_anisotropy,
                "the anisotropy of {name}"
            );
            let is_linear = state.filters() == [Filter::Linear; 3];
            ensure!(
                is_linear && anisotropy > 0,
                InvalidInput,
                "{name}: anisotropy is 1 or more, and needs linear filters"
            );
        }
        let native = Owned::new(
            device,
            device.call("create_sampler", |driver| driver.create_sampler(&state))?,
        );
        Ok(Sampler(Arc::new(Inner {
            slot: Slot::new(device, HandleKind::Sampler),
            native,
            state,
        })))
    }
}

impl Sampler {
    /// Its label, which may be empty.
    pub fn label(&self) -> &str {
        &self.0.state.label
    }

    pub(crate) fn name(&self) -> Named<'_> {
        Named("sampler", self.label())
    }
}
