//! The description of a sampler.

use super::CompareOp;

/// A mip level past the last of any texture, whose sides are 32-bit numbers.
const PAST_LAST_LEVEL: f32 = 32.0;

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
    /// The sampler's [border colour](SamplerDesc::border_color). It needs
    /// [`Feature::BorderColors`](crate::Feature::BorderColors), and a texture that does not hold integers.
    ClampToBorder,
}

/// What lies outside a texture with [`AddressMode::ClampToBorder`]. Channels that a format lacks read as they do inside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BorderColor {
    /// Zeros.
    #[default]
    TransparentBlack,
    /// Black, with an alpha of 1. It cannot be seen through a [swizzle](crate::TextureView::swizzle).
    OpaqueBlack,
    /// Ones. For a shadow sampler this is the far plane.
    OpaqueWhite,
}

impl BorderColor {
    fn rgba(self) -> [f32; 4] {
        match self {
            Self::TransparentBlack => [0.0; 4],
            Self::OpaqueBlack => [0.0, 0.0, 0.0, 1.0],
            Self::OpaqueWhite => [1.0; 4],
        }
    }
}

/// The full description of a sampler. A [`Filter`] alone converts to one.
#[derive(Clone, Debug)]
pub struct SamplerDesc(pub(crate) SamplerState);

impl SamplerDesc {
    /// A sampler that uses `filter` throughout, reaches every mip level, and clamps to the edge.
    pub fn new(filter: Filter) -> Self {
        Self(SamplerState {
            mag_filter: filter,
            min_filter: filter,
            mip_filter: filter,
            address_modes: [AddressMode::ClampToEdge; 3],
            border_color: BorderColor::default(),
            compare: None,
            anisotropy: 1,
            lod_range: [0.0, PAST_LAST_LEVEL],
            lod_bias: 0.0,
            label: String::new(),
        })
    }

    setters! {
        /// Sets the filter where texels are larger than pixels.
        mag_filter(filter: Filter) => 0.mag_filter = filter;
        /// Sets the filter where texels are smaller than pixels.
        min_filter(filter: Filter) => 0.min_filter = filter;
        /// Sets the filter between mip levels.
        mip_filter(filter: Filter) => 0.mip_filter = filter;
        /// Sets what lies outside the texture, along every axis.
        address_mode(mode: AddressMode) => 0.address_modes = [mode; 3];
        /// Sets what lies outside the texture, along each axis.
        address_modes(u: AddressMode, v: AddressMode, w: AddressMode)
            => 0.address_modes = [u, v, w];
        /// Sets what lies outside the texture along the axes that clamp to the border.
        border_color(color: BorderColor) => 0.border_color = color;
        /// Makes it a shadow sampler, which gives 1 where the shader's value compares so with the
        /// texel.
        compare(op: CompareOp) => 0.compare = Some(op);
        /// Takes up to this many samples along a slanted footprint. All three filters have to be
        /// linear.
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

/// A sampler to make.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the setters of `SamplerDesc` describe these")]
pub struct SamplerState {
    pub mag_filter: Filter,
    pub min_filter: Filter,
    pub mip_filter: Filter,
    pub address_modes: [AddressMode; 3],
    pub(crate) border_color: BorderColor,
    pub compare: Option<CompareOp>,
    pub anisotropy: u32,
    pub lod_range: [f32; 2],
    pub lod_bias: f32,
    pub label: String,
}

impl SamplerState {
    pub(crate) fn filters(&self) -> [Filter; 3] {
        [self.mag_filter, self.min_filter, self.mip_filter]
    }

    /// Gives its border colour, if any axis clamps to that.
    pub fn border(&self) -> Option<BorderColor> {
        let has_border = self.address_modes.contains(&AddressMode::ClampToBorder);
        has_border.then_some(self.border_color)
    }

    /// Gives the same as red, green, blue and alpha.
    pub fn border_rgba(&self) -> Option<[f32; 4]> {
        self.border().map(BorderColor::rgba)
    }

    /// Says whether it blends texels or levels at all.
    pub fn is_filtering(&self) -> bool {
        self.filters().contains(&Filter::Linear)
    }
}
