//! The description of a texture.

use super::TextureFormat;
use rhi_shader::TextureKind;

/// The layers that one cube takes.
pub(crate) const CUBE_FACES: u32 = 6;

flags! {
    /// The ways in which a texture may be bound or drawn to. Any texture can be uploaded to, copied
    /// and read back, as its format allows.
    TextureUsage {
        /// Shaders may sample the texture, or fetch its texels.
        SAMPLED = 0,
        /// Shaders may load from and store to the texture.
        STORAGE = 1,
        /// Render passes may draw to the texture, or resolve to it.
        RENDER_TARGET = 2,
        /// The texture may also be viewed in its format's [sRGB twin](TextureFormat::srgb_twin).
        SRGB_VIEWS = 3,
        /// The texture may be the [shading rate image](crate::RenderTarget::shading_rate_image) of
        /// a pass.
        #[doc(alias = "UsedAsShadingRateMap")]
        SHADING_RATE = 4,
        /// The texture may be a member of a [bindless table](crate::ResourceTable). It needs
        /// `SAMPLED` too.
        TABLE = 5,
        /// The texture may be shared outside rhi, through
        /// [`Texture::export`](crate::Texture::export) or with a wgpu host.
        EXPORT = 6,
    }
}

/// The source of one channel of a [swizzled view](crate::TextureView::swizzle).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Swizzle {
    /// The texture's red channel.
    R,
    /// The texture's green channel.
    G,
    /// The texture's blue channel.
    B,
    /// The texture's alpha channel.
    A,
    /// The constant 0.
    Zero,
    /// The constant 1.
    One,
}

/// The swizzle that leaves every channel in its place.
pub const NO_SWIZZLE: [Swizzle; 4] = [Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A];

/// The shape, format, size and usage of a new texture. By default a texture has one mip level and
/// one sample, and is only sampled.
///
/// ```
/// use rhi::{TextureDesc, TextureFormat, TextureKind};
///
/// # let rhi = rhi::open()?;
/// let desc = TextureDesc::new_2d(TextureFormat::Rgba8Srgb, 256, 64).array(3).mipmapped();
/// let sprites = rhi.new_texture(desc.label("sprites"))?;
/// assert_eq!(sprites.kind(), TextureKind::D2Array);
/// assert_eq!(sprites.levels(), 9);
/// assert_eq!(sprites.level_size(2), [64, 16, 3]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TextureDesc {
    spec: TextureSpec,
}

impl TextureDesc {
    fn new(kind: TextureKind, format: TextureFormat, size: [u32; 3], layers: u32) -> Self {
        Self {
            spec: TextureSpec {
                kind,
                format,
                size,
                layers,
                levels: 1,
                samples: 1,
                usage: TextureUsage::SAMPLED,
                label: String::new(),
            },
        }
    }

    /// Describes a 1D texture, which is one row of texels.
    pub fn new_1d(format: TextureFormat, width: u32) -> Self {
        Self::new(TextureKind::D1, format, [width, 1, 1], 1)
    }

    /// Describes a 2D texture.
    pub fn new_2d(format: TextureFormat, width: u32, height: u32) -> Self {
        Self::new(TextureKind::D2, format, [width, height, 1], 1)
    }

    /// Describes a 3D texture, also called a volume.
    pub fn new_3d(format: TextureFormat, width: u32, height: u32, depth: u32) -> Self {
        Self::new(TextureKind::D3, format, [width, height, depth], 1)
    }

    /// Describes a cube map, whose faces are its six layers.
    pub fn new_cube(format: TextureFormat, side: u32) -> Self {
        Self::new(TextureKind::Cube, format, [side, side, 1], CUBE_FACES)
    }

    /// Makes the texture an array of `len` 1D textures, 2D textures or cube maps.
    #[must_use]
    pub fn array(mut self, len: u32) -> Self {
        self.spec.kind = match self.spec.kind {
            TextureKind::D1 => TextureKind::D1Array,
            TextureKind::D2 => TextureKind::D2Array,
            TextureKind::Cube => TextureKind::CubeArray,
            // A volume has no array form, and is refused with several layers when it is made.
            other => other,
        };
        self.spec.layers = match self.spec.kind {
            TextureKind::CubeArray => len.saturating_mul(CUBE_FACES),
            _ => len,
        };
        self
    }

    /// Gives the texture a full mip chain, down to one texel.
    #[must_use]
    pub fn mipmapped(self) -> Self {
        let levels = self.spec.full_levels();
        self.levels(levels)
    }

    setters! {
        /// Sets the texture's usage. A texture with depth is always a render target too.
        usage(usage: TextureUsage) => spec.usage = usage;
        /// Sets the texture's number of mip levels.
        levels(levels: u32) => spec.levels = levels;
        /// Sets the texture's number of samples per texel. A multisampled texture is always a
        /// render target.
        samples(samples: u32) => spec.samples = samples;
        /// Names the texture in errors and debuggers.
        label(label: impl Into<String>) => spec.label = label.into();
    }

    pub(crate) fn into_spec(self) -> TextureSpec {
        let mut spec = self.spec;
        // These can only be given contents, zeros included, by a render pass.
        if spec.samples > 1 || spec.format.has_depth() {
            spec.usage |= TextureUsage::RENDER_TARGET;
        }
        spec
    }
}

/// A texture to make.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextureSpec {
    /// Its shape.
    pub kind: TextureKind,
    /// Its format.
    pub format: TextureFormat,
    /// Width, height and depth.
    pub size: [u32; 3],
    /// Layers, six to a cube.
    pub layers: u32,
    /// Mip levels.
    pub levels: u32,
    /// Samples per texel.
    pub samples: u32,
    /// Its uses.
    pub usage: TextureUsage,
    /// Its name in debuggers. May be empty.
    pub label: String,
}

impl TextureSpec {
    /// The width, height, and depth or number of layers of a mip level.
    pub fn extent(&self, level: u32) -> [u32; 3] {
        let shrink = |size: u32| size.checked_shr(level).unwrap_or(0).max(1);
        let [width, height, depth] = self.size.map(shrink);
        [width, height, depth * self.layers]
    }

    /// The number of mip levels that reach down to one texel.
    pub(crate) fn full_levels(&self) -> u32 {
        self.longest_side().ilog2() + 1
    }

    /// The greatest of its width, height and depth, and at least 1.
    pub(crate) fn longest_side(&self) -> u32 {
        self.size.into_iter().fold(1, u32::max)
    }

    /// Says whether it is one row of texels, or an array of rows.
    pub(crate) fn is_1d(&self) -> bool {
        matches!(self.kind, TextureKind::D1 | TextureKind::D1Array)
    }

    /// Says whether some of its layers can be viewed as a cube.
    pub fn can_hold_cubes(&self) -> bool {
        let [width, height, _] = self.size;
        !self.is_1d()
            && width == height
            && self.layers.is_multiple_of(CUBE_FACES)
            && self.samples == 1
    }

    /// Bytes of all its texels, with no padding.
    pub fn bytes(&self) -> u64 {
        let [block_width, block_height] = self.format.block_extent();
        let mut blocks = 0;
        for level in 0..self.levels {
            let [width, height, depth] = self.extent(level);
            let columns = u64::from(width.div_ceil(block_width));
            let rows = u64::from(height.div_ceil(block_height));
            blocks += columns * rows * u64::from(depth);
        }
        blocks * u64::from(self.format.block_size() * self.samples)
    }
}
