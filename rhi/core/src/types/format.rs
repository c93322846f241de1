//! Texture formats, and what a device can do with each.

use super::Supported;
use rhi_shader::{Result, SampleType, ensure};

/// How the channels of a format are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// As integers that stand for 0 to 1.
    Unorm,
    /// As integers that stand for -1 to 1.
    Snorm,
    /// Like `Unorm`, with sRGB-encoded colour.
    Srgb,
    /// As floats.
    Float,
    /// As unsigned integers.
    Uint,
    /// As signed integers.
    Sint,
    /// As depth, and perhaps stencil.
    Depth,
}

/// The facts about a format.
#[derive(Clone, Copy, Debug)]
pub struct FormatInfo {
    /// How its channels are stored.
    pub channel: Channel,
    /// The bits of each channel, or of depth and stencil. All 0 if it is compressed.
    pub bits: [u8; 4],
    /// Texels across and down a block.
    pub block: [u32; 2],
    /// Bytes in a block; for depth formats, those of the depth alone.
    pub size: u32,
    /// Its GLSL qualifier, if it can be a storage texture.
    pub qualifier: Option<&'static str>,
}

impl FormatInfo {
    /// What its texels read as in a shader.
    pub fn sample_type(&self) -> SampleType {
        match self.channel {
            Channel::Uint => SampleType::Uint,
            Channel::Sint => SampleType::Int,
            _ => SampleType::Float,
        }
    }

    /// The format that has this GLSL qualifier.
    pub fn format_with_qualifier(qualifier: &str) -> Option<TextureFormat> {
        TextureFormat::ALL
            .iter()
            .copied()
            .find(|&format| Self::of(format).qualifier == Some(qualifier))
    }
}

macro_rules! formats {
    ($($name:ident($channel:ident, $bits:expr, $block:expr, $size:expr, $qualifier:expr) $doc:literal)*) => {
        /// What a texel is made of. [`Rhi::format_support`](crate::Rhi::format_support) tells what a device can do with each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum TextureFormat { $(#[doc = $doc] $name,)* }

        impl TextureFormat {
            /// Every format. Later releases add more.
            pub const ALL: &[TextureFormat] = &[$(Self::$name),*];
        }

        impl FormatInfo {
            /// The facts about `format`.
            pub fn of(format: TextureFormat) -> Self {
                match format {$(
                    TextureFormat::$name => {
                        Self { channel: Channel::$channel, bits: $bits, block: $block, size: $size, qualifier: $qualifier }
                    }
                )*}
            }
        }
    };
}

formats! {
    R8Unorm(Unorm, [8, 0, 0, 0], [1, 1], 1, Some("r8")) "One 8-bit channel, normalized to 0..1."
    R8Snorm(Snorm, [8, 0, 0, 0], [1, 1], 1, Some("r8_snorm")) "One 8-bit channel, normalized to -1..1."
    R8Uint(Uint, [8, 0, 0, 0], [1, 1], 1, Some("r8ui")) "One 8-bit channel, unsigned."
    R8Sint(Sint, [8, 0, 0, 0], [1, 1], 1, Some("r8i")) "One 8-bit channel, signed."
    Rg8Unorm(Unorm, [8, 8, 0, 0], [1, 1], 2, Some("rg8")) "Two 8-bit channels, normalized to 0..1."
    Rg8Snorm(Snorm, [8, 8, 0, 0], [1, 1], 2, Some("rg8_snorm")) "Two 8-bit channels, normalized to -1..1."
    Rg8Uint(Uint, [8, 8, 0, 0], [1, 1], 2, Some("rg8ui")) "Two 8-bit channels, unsigned."
    Rg8Sint(Sint, [8, 8, 0, 0], [1, 1], 2, Some("rg8i")) "Two 8-bit channels, signed."
    Rgba8Unorm(Unorm, [8, 8, 8, 8], [1, 1], 4, Some("rgba8")) "Four 8-bit channels, normalized to 0..1."
    Rgba8Snorm(Snorm, [8, 8, 8, 8], [1, 1], 4, Some("rgba8_snorm")) "Four 8-bit channels, normalized to -1..1."
    Rgba8Uint(Uint, [8, 8, 8, 8], [1, 1], 4, Some("rgba8ui")) "Four 8-bit channels, unsigned."
    Rgba8Sint(Sint, [8, 8, 8, 8], [1, 1], 4, Some("rgba8i")) "Four 8-bit channels, signed."
    R16Unorm(Unorm, [16, 0, 0, 0], [1, 1], 2, Some("r16")) "One 16-bit channel, normalized to 0..1."
    R16Uint(Uint, [16, 0, 0, 0], [1, 1], 2, Some("r16ui")) "One 16-bit channel, unsigned."
    R16Sint(Sint, [16, 0, 0, 0], [1, 1], 2, Some("r16i")) "One 16-bit channel, signed."
    R16Float(Float, [16, 0, 0, 0], [1, 1], 2, Some("r16f")) "One 16-bit channel, floating-point."
    Rg16Unorm(Unorm, [16, 16, 0, 0], [1, 1], 4, Some("rg16")) "Two 16-bit channels, normalized to 0..1."
    Rg16Uint(Uint, [16, 16, 0, 0], [1, 1], 4, Some("rg16ui")) "Two 16-bit channels, unsigned."
    Rg16Sint(Sint, [16, 16, 0, 0], [1, 1], 4, Some("rg16i")) "Two 16-bit channels, signed."
    Rg16Float(Float, [16, 16, 0, 0], [1, 1], 4, Some("rg16f")) "Two 16-bit channels, floating-point."
    Rgba16Unorm(Unorm, [16, 16, 16, 16], [1, 1], 8, Some("rgba16")) "Four 16-bit channels, normalized to 0..1."
    Rgba16Uint(Uint, [16, 16, 16, 16], [1, 1], 8, Some("rgba16ui")) "Four 16-bit channels, unsigned."
    Rgba16Sint(Sint, [16, 16, 16, 16], [1, 1], 8, Some("rgba16i")) "Four 16-bit channels, signed."
    Rgba16Float(Float, [16, 16, 16, 16], [1, 1], 8, Some("rgba16f")) "Four 16-bit channels, floating-point."
    R32Uint(Uint, [32, 0, 0, 0], [1, 1], 4, Some("r32ui")) "One 32-bit channel, unsigned."
    R32Sint(Sint, [32, 0, 0, 0], [1, 1], 4, Some("r32i")) "One 32-bit channel, signed."
    R32Float(Float, [32, 0, 0, 0], [1, 1], 4, Some("r32f")) "One 32-bit channel, floating-point."
    Rg32Uint(Uint, [32, 32, 0, 0], [1, 1], 8, Some("rg32ui")) "Two 32-bit channels, unsigned."
    Rg32Sint(Sint, [32, 32, 0, 0], [1, 1], 8, Some("rg32i")) "Two 32-bit channels, signed."
    Rg32Float(Float, [32, 32, 0, 0], [1, 1], 8, Some("rg32f")) "Two 32-bit channels, floating-point."
    Rgba32Uint(Uint, [32, 32, 32, 32], [1, 1], 16, Some("rgba32ui")) "Four 32-bit channels, unsigned."
    Rgba32Sint(Sint, [32, 32, 32, 32], [1, 1], 16, Some("rgba32i")) "Four 32-bit channels, signed."
    Rgba32Float(Float, [32, 32, 32, 32], [1, 1], 16, Some("rgba32f")) "Four 32-bit channels, floating-point."
    Rgba8Srgb(Srgb, [8, 8, 8, 8], [1, 1], 4, None) "Four 8-bit channels, with sRGB-encoded colour."
    Bgra8Unorm(Unorm, [8, 8, 8, 8], [1, 1], 4, None) "Four 8-bit channels, normalized, with blue first in memory."
    Bgra8Srgb(Srgb, [8, 8, 8, 8], [1, 1], 4, None) "Four 8-bit channels, with sRGB-encoded colour and blue first in memory."
    Rgb10A2Unorm(Unorm, [10, 10, 10, 2], [1, 1], 4, Some("rgb10_a2")) "10 bits of each colour and 2 of alpha in one word, with red lowest."
    Rg11B10Float(Float, [11, 11, 10, 0], [1, 1], 4, Some("r11f_g11f_b10f")) "Unsigned floats of 11, 11 and 10 bits in one word, with red lowest."
    Depth16(Depth, [16, 0, 0, 0], [1, 1], 2, None) "16-bit depth. It reads back as `u16`."
    Depth24(Depth, [24, 0, 0, 0], [1, 1], 4, None) "24-bit depth. It reads back as the low bits of a `u32`."
    Depth24Stencil8(Depth, [24, 8, 0, 0], [1, 1], 4, None) "24-bit depth with a stencil."
    Depth32Float(Depth, [32, 0, 0, 0], [1, 1], 4, None) "Floating-point depth. It reads back as `f32`."
    Depth32FloatStencil8(Depth, [32, 8, 0, 0], [1, 1], 4, None) "Floating-point depth with a stencil."
    Bc1Unorm(Unorm, [0, 0, 0, 0], [4, 4], 8, None) "BC1 colour with 1-bit alpha."
    Bc1Srgb(Srgb, [0, 0, 0, 0], [4, 4], 8, None) "BC1 colour with 1-bit alpha, sRGB-encoded."
    Bc2Unorm(Unorm, [0, 0, 0, 0], [4, 4], 16, None) "BC2 colour with 4-bit alpha."
    Bc2Srgb(Srgb, [0, 0, 0, 0], [4, 4], 16, None) "BC2 colour with 4-bit alpha, sRGB-encoded."
    Bc3Unorm(Unorm, [0, 0, 0, 0], [4, 4], 16, None) "BC3 colour and alpha."
    Bc3Srgb(Srgb, [0, 0, 0, 0], [4, 4], 16, None) "BC3 colour and alpha, sRGB-encoded."
    Bc4Unorm(Unorm, [0, 0, 0, 0], [4, 4], 8, None) "BC4, one channel."
    Bc5Unorm(Unorm, [0, 0, 0, 0], [4, 4], 16, None) "BC5, two channels."
    Bc6hUfloat(Float, [0, 0, 0, 0], [4, 4], 16, None) "BC6H unsigned floating-point colour."
    Bc7Unorm(Unorm, [0, 0, 0, 0], [4, 4], 16, None) "BC7 colour and alpha."
    Bc7Srgb(Srgb, [0, 0, 0, 0], [4, 4], 16, None) "BC7 colour and alpha, sRGB-encoded."
    Etc2Rgb8Unorm(Unorm, [0, 0, 0, 0], [4, 4], 8, None) "ETC2 colour."
    Etc2Rgb8Srgb(Srgb, [0, 0, 0, 0], [4, 4], 8, None) "ETC2 colour, sRGB-encoded."
    Etc2Rgb8A1Unorm(Unorm, [0, 0, 0, 0], [4, 4], 8, None) "ETC2 colour with 1-bit alpha."
    Etc2Rgb8A1Srgb(Srgb, [0, 0, 0, 0], [4, 4], 8, None) "ETC2 colour with 1-bit alpha, sRGB-encoded."
    Etc2Rgba8Unorm(Unorm, [0, 0, 0, 0], [4, 4], 16, None) "ETC2 colour and alpha."
    Etc2Rgba8Srgb(Srgb, [0, 0, 0, 0], [4, 4], 16, None) "ETC2 colour and alpha, sRGB-encoded."
    Astc4x4Unorm(Unorm, [0, 0, 0, 0], [4, 4], 16, None) "ASTC in blocks of 4 by 4."
    Astc4x4Srgb(Srgb, [0, 0, 0, 0], [4, 4], 16, None) "ASTC in blocks of 4 by 4, sRGB-encoded."
    Astc5x4Unorm(Unorm, [0, 0, 0, 0], [5, 4], 16, None) "ASTC in blocks of 5 by 4."
    Astc5x4Srgb(Srgb, [0, 0, 0, 0], [5, 4], 16, None) "ASTC in blocks of 5 by 4, sRGB-encoded."
    Astc5x5Unorm(Unorm, [0, 0, 0, 0], [5, 5], 16, None) "ASTC in blocks of 5 by 5."
    Astc5x5Srgb(Srgb, [0, 0, 0, 0], [5, 5], 16, None) "ASTC in blocks of 5 by 5, sRGB-encoded."
    Astc6x5Unorm(Unorm, [0, 0, 0, 0], [6, 5], 16, None) "ASTC in blocks of 6 by 5."
    Astc6x5Srgb(Srgb, [0, 0, 0, 0], [6, 5], 16, None) "ASTC in blocks of 6 by 5, sRGB-encoded."
    Astc6x6Unorm(Unorm, [0, 0, 0, 0], [6, 6], 16, None) "ASTC in blocks of 6 by 6."
    Astc6x6Srgb(Srgb, [0, 0, 0, 0], [6, 6], 16, None) "ASTC in blocks of 6 by 6, sRGB-encoded."
    Astc8x5Unorm(Unorm, [0, 0, 0, 0], [8, 5], 16, None) "ASTC in blocks of 8 by 5."
    Astc8x5Srgb(Srgb, [0, 0, 0, 0], [8, 5], 16, None) "ASTC in blocks of 8 by 5, sRGB-encoded."
    Astc8x6Unorm(Unorm, [0, 0, 0, 0], [8, 6], 16, None) "ASTC in blocks of 8 by 6."
    Astc8x6Srgb(Srgb, [0, 0, 0, 0], [8, 6], 16, None) "ASTC in blocks of 8 by 6, sRGB-encoded."
    Astc8x8Unorm(Unorm, [0, 0, 0, 0], [8, 8], 16, None) "ASTC in blocks of 8 by 8."
    Astc8x8Srgb(Srgb, [0, 0, 0, 0], [8, 8], 16, None) "ASTC in blocks of 8 by 8, sRGB-encoded."
    Astc10x5Unorm(Unorm, [0, 0, 0, 0], [10, 5], 16, None) "ASTC in blocks of 10 by 5."
    Astc10x5Srgb(Srgb, [0, 0, 0, 0], [10, 5], 16, None) "ASTC in blocks of 10 by 5, sRGB-encoded."
    Astc10x6Unorm(Unorm, [0, 0, 0, 0], [10, 6], 16, None) "ASTC in blocks of 10 by 6."
    Astc10x6Srgb(Srgb, [0, 0, 0, 0], [10, 6], 16, None) "ASTC in blocks of 10 by 6, sRGB-encoded."
    Astc10x8Unorm(Unorm, [0, 0, 0, 0], [10, 8], 16, None) "ASTC in blocks of 10 by 8."
    Astc10x8Srgb(Srgb, [0, 0, 0, 0], [10, 8], 16, None) "ASTC in blocks of 10 by 8, sRGB-encoded."
    Astc10x10Unorm(Unorm, [0, 0, 0, 0], [10, 10], 16, None) "ASTC in blocks of 10 by 10."
    Astc10x10Srgb(Srgb, [0, 0, 0, 0], [10, 10], 16, None) "ASTC in blocks of 10 by 10, sRGB-encoded."
    Astc12x10Unorm(Unorm, [0, 0, 0, 0], [12, 10], 16, None) "ASTC in blocks of 12 by 10."
    Astc12x10Srgb(Srgb, [0, 0, 0, 0], [12, 10], 16, None) "ASTC in blocks of 12 by 10, sRGB-encoded."
    Astc12x12Unorm(Unorm, [0, 0, 0, 0], [12, 12], 16, None) "ASTC in blocks of 12 by 12."
    Astc12x12Srgb(Srgb, [0, 0, 0, 0], [12, 12], 16, None) "ASTC in blocks of 12 by 12, sRGB-encoded."
}

impl TextureFormat {
    /// Bytes in a texel, or in a block if it is compressed. For depth formats, those of the depth alone.
    pub fn block_size(self) -> u32 {
        self.info().size
    }

    /// Texels across and down a block: 1 by 1 unless it is compressed.
    pub fn block_extent(self) -> [u32; 2] {
        self.info().block
    }

    /// Is it stored in blocks?
    pub fn is_compressed(self) -> bool {
        self.block_extent() != [1, 1]
    }

    /// Is it decoded from sRGB when sampled, and encoded when drawn to?
    pub fn is_srgb(self) -> bool {
        self.info().channel == Channel::Srgb
    }

    /// Does it hold depth?
    pub fn has_depth(self) -> bool {
        self.info().channel == Channel::Depth
    }

    /// Does it hold a stencil?
    pub fn has_stencil(self) -> bool {
        self.has_depth() && self.info().bits[1] > 0
    }

    /// The format with the same bytes and the other encoding: sRGB for linear, and linear for sRGB.
    pub fn srgb_twin(self) -> Option<Self> {
        let position = Self::ALL.iter().position(|&format| format == self)?;
        match self {
            Self::Rgba8Unorm => Some(Self::Rgba8Srgb),
            Self::Rgba8Srgb => Some(Self::Rgba8Unorm),
            // Each other sRGB format follows its twin in the table.
            _ if self.is_srgb() => Some(Self::ALL[position - 1]),
            _ => Self::ALL
                .get(position + 1)
                .copied()
                .filter(|&next| next.is_srgb() && next != Self::Rgba8Srgb),
        }
    }

    pub(crate) fn info(self) -> FormatInfo {
        FormatInfo::of(self)
    }
}

flags! {
    /// What can be done with a format.
    FormatUses {
        /// Making textures, uploading colour to them, and reading them in shaders.
        SAMPLED = 0,
        /// Sampling with linear filters. Depth formats lack this, but comparisons may always filter.
        FILTER = 1,
        /// Loading or storing in shaders.
        STORAGE = 2,
        /// Both loading and storing through one binding.
        STORAGE_READ_WRITE = 3,
        /// Drawing to it.
        RENDER_TARGET = 4,
        /// Blending when drawing to it.
        BLEND = 5,
        /// Generating mip levels.
        GENERATE_MIPS = 6,
        /// Copying between textures.
        COPY = 7,
        /// Reading back its colour or depth.
        READBACK = 8,
    }
}

/// What a device can do with a format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatSupport {
    uses: FormatUses,
    sample_counts: u32,
}

impl FormatSupport {
    /// Takes a driver's answer, less what rhi offers on no backend.
    pub(crate) fn new(format: TextureFormat, supported: Supported) -> Self {
        let mut uses = supported.uses;
        if format.is_compressed() {
            uses &= FormatUses::SAMPLED | FormatUses::FILTER | FormatUses::COPY;
        }
        if format.has_depth() || format.info().sample_type() != SampleType::Float {
            uses -= FormatUses::FILTER | FormatUses::BLEND | FormatUses::GENERATE_MIPS;
        }
        if format.info().qualifier.is_none() {
            uses -= FormatUses::STORAGE | FormatUses::STORAGE_READ_WRITE;
        }
        let mut sample_counts = 0;
        if uses.contains(FormatUses::RENDER_TARGET) {
            sample_counts = supported.sample_counts | 1;
        }
        Self {
            uses,
            sample_counts,
        }
    }

    /// Everything that can be done. Empty if the device lacks the format.
    pub fn uses(self) -> FormatUses {
        self.uses
    }

    /// Can all of these be done?
    pub fn allows(self, uses: FormatUses) -> bool {
        self.uses.contains(uses)
    }

    /// The numbers of samples that a render target can have, from 1 up.
    #[doc(alias = "supportedSampleCounts")]
    pub fn sample_counts(self) -> impl Iterator<Item = u32> {
        (0..7)
            .map(|power| 1 << power)
            .filter(move |count| self.sample_counts & count != 0)
    }

    pub(crate) fn check_samples(self, format: TextureFormat, samples: u32) -> Result<()> {
        let counts: Vec<u32> = self.sample_counts().collect();
        ensure!(
            counts.contains(&samples),
            Unsupported,
            "this device draws to {format:?} with {counts:?} samples, not {samples}"
        );
        Ok(())
    }
}
