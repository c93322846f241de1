//! The description of a sampler.

use super::CompareOp;

/// A mip level past the last of any texture, whose sides are 32-bit numbers.
const PAST_LAST_LEVEL: f32 = 32.0;

/// The way in which a sampler filters neighbouring texels or mip levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// Takes the nearest texel or mip level.
    Nearest,
    /// Interpolates linearly between neighbouring texels or mip levels.
    Linear,
}

/// The way in which a sampler treats coordinates outside a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressMode {
    /// Coordinates outside the texture read the texel at its edge.
    ClampToEdge,
    /// The texture repeats.
    Repeat,
    /// The texture repeats, and every other repetition is mirrored.
    Mirror,
    /// Coordinates outside the texture read the sampler's [border
    /// colour](SamplerDesc::border_color). This needs
    /// [`Feature::BorderColors`](crate::Feature::BorderColors), and a texture that does not hold
    /// integers.
    ClampToBorder,
}

/// The colour that a sampler reads outside a texture with [`AddressMode::ClampToBorder`]. Channels
/// that a format lacks read as they do inside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BorderColor {
    /// Transparent black, with 0 in every channel.
    #[default]
    TransparentBlack,
    /// Black, with an alpha of 1. It cannot be seen through a [swizzle](crate::TextureView::swizzle).
    OpaqueBlack,
    /// Opaque white, with 1 in every channel. For a shadow sampler this is the far plane.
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

/// The filters, address modes and other settings of a new sampler. A [`Filter`] alone converts to
/// one.
///
/// ```
/// # use rhi::{BufferUsage, Stage};
/// use rhi::{AddressMode, Binding, Filter, SamplerDesc, TextureDesc, TextureFormat};
///
/// # let rhi = rhi::open()?;
/// let sampler = rhi.new_sampler(SamplerDesc::new(Filter::Nearest).address_mode(AddressMode::Repeat))?;
/// let desc = TextureDesc::new_2d(TextureFormat::R32Float, 2, 1);
/// let texture = rhi.new_texture_with(desc, &[10.0f32, 20.0])?;
///
/// // The coordinate 1.25 wraps around to the first texel.
/// let glsl = "uniform sampler2D tiles;
///     buffer Result { float texel; };
///     void main() { texel = textureLod(tiles, vec2(1.25, 0.5), 0).r; }";
/// # let pipeline = rhi.new_compute_pipeline(&rhi::bake::glsl(Stage::Compute, glsl)?)?;
/// # let result = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
/// let bindings = rhi.new_shader_resource_bindings([
///     Binding::sampled_texture("tiles", &texture, &sampler),
///     Binding::buffer("Result", &result),
/// ])?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&bindings).dispatch(1, 1, 1)?;
/// let texel = frame.read_back_buffer::<f32>(&result, ..)?;
/// frame.end()?;
/// assert_eq!(texel.wait()?, [10.0]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SamplerDesc(pub(crate) SamplerState);

impl SamplerDesc {
    /// Describes a sampler that uses `filter` throughout, reaches every mip level, and clamps to
    /// the edge.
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
        /// Sets the magnification filter, which applies where texels are larger than pixels.
        mag_filter(filter: Filter) => 0.mag_filter = filter;
        /// Sets the minification filter, which applies where texels are smaller than pixels.
        min_filter(filter: Filter) => 0.min_filter = filter;
        /// Sets the filter between mip levels.
        mip_filter(filter: Filter) => 0.mip_filter = filter;
        /// Sets one address mode for all three axes.
        address_mode(mode: AddressMode) => 0.address_modes = [mode; 3];
        /// Sets the address mode of each axis.
        address_modes(u: AddressMode, v: AddressMode, w: AddressMode)
            => 0.address_modes = [u, v, w];
        /// Sets the border colour, for the axes that clamp to the border.
        border_color(color: BorderColor) => 0.border_color = color;
        /// Makes the sampler a comparison (shadow) sampler. It gives 1 where the shader's reference
        /// value passes `op` against the texel.
        compare(op: CompareOp) => 0.compare = Some(op);
        /// Turns on anisotropic filtering, with up to this many samples. All three filters have to
        /// be linear.
        anisotropy(samples: u32) => 0.anisotropy = samples;
        /// Clamps the mip level that is sampled to the range from `min` to `max`.
        lod_range(min: f32, max: f32) => 0.lod_range = [min, max];
        /// Adds a bias, between -2 and 2, to the mip level that is sampled.
        lod_bias(bias: f32) => 0.lod_bias = bias;
        /// Names the sampler in errors and debuggers.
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
