//! Texture formats, and the facts about each.

use rhi_shader::SampleType;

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
        let mut formats = TextureFormat::ALL.iter().copied();
        formats.find(|format| format.info().qualifier == Some(qualifier))
    }

    /// Lets it be a storage texture, with this GLSL qualifier.
    const fn storable_as(mut self, qualifier: &'static str) -> Self {
        self.qualifier = Some(qualifier);
        self
    }
}

/// A family of compressed formats, which devices have or lack as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// BC1 to BC7.
    Bc,
    /// ETC2 and EAC.
    Etc2,
    /// ASTC.
    Astc,
}

impl Compression {
    /// The family of a format, if that is compressed.
    pub fn of(format: TextureFormat) -> Option<Self> {
        use TextureFormat::{
            Astc4x4Unorm, Astc12x12Srgb, EacR11Unorm, EacRg11Snorm, Etc2Rgb8Unorm, Etc2Rgba8Srgb,
        };
        let is_among = |first: TextureFormat, last: TextureFormat| {
            (first as usize..=last as usize).contains(&(format as usize))
        };
        if is_among(Astc4x4Unorm, Astc12x12Srgb) {
            Some(Self::Astc)
        } else if is_among(Etc2Rgb8Unorm, Etc2Rgba8Srgb) || is_among(EacR11Unorm, EacRg11Snorm) {
            Some(Self::Etc2)
        } else {
            format.is_compressed().then_some(Self::Bc)
        }
    }
}

/// Describes an uncompressed colour format, by the bits of each channel.
const fn color(channel: Channel, bits: [u8; 4]) -> FormatInfo {
    let [red, green, blue, alpha] = bits;
    FormatInfo {
        channel,
        bits,
        block: [1, 1],
        size: (red + green + blue + alpha) as u32 / 8,
        qualifier: None,
    }
}

/// Describes a depth format. Outside a texture, 24 bits of depth take a whole word.
const fn depth(depth_bits: u8, stencil_bits: u8) -> FormatInfo {
    FormatInfo {
        channel: Channel::Depth,
        bits: [depth_bits, stencil_bits, 0, 0],
        block: [1, 1],
        size: depth_bits.next_power_of_two() as u32 / 8,
        qualifier: None,
    }
}

/// Describes a compressed format, by the texels across and down a block, and the bytes in one.
const fn compressed(channel: Channel, block: [u32; 2], size: u32) -> FormatInfo {
    FormatInfo {
        channel,
        bits: [0; 4],
        block,
        size,
        qualifier: None,
    }
}

/// Defines [`TextureFormat`] and [`FormatInfo::of`] from one table.
macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident = $info:expr,)*) => {
        /// The channels and the encoding of a texture's texels.
        /// [`Rhi::format_support`](crate::Rhi::format_support) tells what a device can do with
        /// each.
        ///
        /// ```
        /// use rhi::TextureFormat;
        ///
        /// let format = TextureFormat::Bc7Srgb;
        /// let [block_width, _] = format.block_extent();
        /// let row_bytes = 256u32.div_ceil(block_width) * format.block_size();
        /// assert_eq!(row_bytes, 1024);
        /// assert_eq!(format.srgb_twin(), Some(TextureFormat::Bc7Unorm));
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum TextureFormat {
            $($(#[$doc])* $name,)*
        }

        impl TextureFormat {
            /// Every texture format. Later releases add more.
            pub const ALL: &[TextureFormat] = &[$(Self::$name),*];

            pub(crate) const NAMES: &[&str] = &[$(stringify!($name)),*];
        }

        impl FormatInfo {
            /// The facts about `format`.
            #[inline]
            pub fn of(format: TextureFormat) -> Self {
                use Channel::{Float, Sint, Snorm, Srgb, Uint, Unorm};
                static INFOS: &[FormatInfo] = &[$($info,)*];
                INFOS[format as usize]
            }
        }
    };
}

formats! {
    /// One 8-bit channel, normalized to 0..1.
    R8Unorm = color(Unorm, [8, 0, 0, 0]).storable_as("r8"),
    /// One 8-bit channel, normalized to -1..1.
    R8Snorm = color(Snorm, [8, 0, 0, 0]).storable_as("r8_snorm"),
    /// One 8-bit channel, unsigned.
    R8Uint = color(Uint, [8, 0, 0, 0]).storable_as("r8ui"),
    /// One 8-bit channel, signed.
    R8Sint = color(Sint, [8, 0, 0, 0]).storable_as("r8i"),
    /// Two 8-bit channels, normalized to 0..1.
    Rg8Unorm = color(Unorm, [8, 8, 0, 0]).storable_as("rg8"),
    /// Two 8-bit channels, normalized to -1..1.
    Rg8Snorm = color(Snorm, [8, 8, 0, 0]).storable_as("rg8_snorm"),
    /// Two 8-bit channels, unsigned.
    Rg8Uint = color(Uint, [8, 8, 0, 0]).storable_as("rg8ui"),
    /// Two 8-bit channels, signed.
    Rg8Sint = color(Sint, [8, 8, 0, 0]).storable_as("rg8i"),
    /// Four 8-bit channels, normalized to 0..1.
    Rgba8Unorm = color(Unorm, [8, 8, 8, 8]).storable_as("rgba8"),
    /// Four 8-bit channels, normalized to -1..1.
    Rgba8Snorm = color(Snorm, [8, 8, 8, 8]).storable_as("rgba8_snorm"),
    /// Four 8-bit channels, unsigned.
    Rgba8Uint = color(Uint, [8, 8, 8, 8]).storable_as("rgba8ui"),
    /// Four 8-bit channels, signed.
    Rgba8Sint = color(Sint, [8, 8, 8, 8]).storable_as("rgba8i"),
    /// One 16-bit channel, normalized to 0..1.
    R16Unorm = color(Unorm, [16, 0, 0, 0]).storable_as("r16"),
    /// One 16-bit channel, unsigned.
    R16Uint = color(Uint, [16, 0, 0, 0]).storable_as("r16ui"),
    /// One 16-bit channel, signed.
    R16Sint = color(Sint, [16, 0, 0, 0]).storable_as("r16i"),
    /// One 16-bit channel, floating-point.
    R16Float = color(Float, [16, 0, 0, 0]).storable_as("r16f"),
    /// Two 16-bit channels, normalized to 0..1.
    Rg16Unorm = color(Unorm, [16, 16, 0, 0]).storable_as("rg16"),
    /// Two 16-bit channels, unsigned.
    Rg16Uint = color(Uint, [16, 16, 0, 0]).storable_as("rg16ui"),
    /// Two 16-bit channels, signed.
    Rg16Sint = color(Sint, [16, 16, 0, 0]).storable_as("rg16i"),
    /// Two 16-bit channels, floating-point.
    Rg16Float = color(Float, [16, 16, 0, 0]).storable_as("rg16f"),
    /// Four 16-bit channels, normalized to 0..1.
    Rgba16Unorm = color(Unorm, [16, 16, 16, 16]).storable_as("rgba16"),
    /// Four 16-bit channels, unsigned.
    Rgba16Uint = color(Uint, [16, 16, 16, 16]).storable_as("rgba16ui"),
    /// Four 16-bit channels, signed.
    Rgba16Sint = color(Sint, [16, 16, 16, 16]).storable_as("rgba16i"),
    /// Four 16-bit channels, floating-point.
    Rgba16Float = color(Float, [16, 16, 16, 16]).storable_as("rgba16f"),
    /// One 32-bit channel, unsigned.
    R32Uint = color(Uint, [32, 0, 0, 0]).storable_as("r32ui"),
    /// One 32-bit channel, signed.
    R32Sint = color(Sint, [32, 0, 0, 0]).storable_as("r32i"),
    /// One 32-bit channel, floating-point.
    R32Float = color(Float, [32, 0, 0, 0]).storable_as("r32f"),
    /// Two 32-bit channels, unsigned.
    Rg32Uint = color(Uint, [32, 32, 0, 0]).storable_as("rg32ui"),
    /// Two 32-bit channels, signed.
    Rg32Sint = color(Sint, [32, 32, 0, 0]).storable_as("rg32i"),
    /// Two 32-bit channels, floating-point.
    Rg32Float = color(Float, [32, 32, 0, 0]).storable_as("rg32f"),
    /// Four 32-bit channels, unsigned.
    Rgba32Uint = color(Uint, [32, 32, 32, 32]).storable_as("rgba32ui"),
    /// Four 32-bit channels, signed.
    Rgba32Sint = color(Sint, [32, 32, 32, 32]).storable_as("rgba32i"),
    /// Four 32-bit channels, floating-point.
    Rgba32Float = color(Float, [32, 32, 32, 32]).storable_as("rgba32f"),
    /// Four 8-bit channels, with sRGB-encoded colour.
    Rgba8Srgb = color(Srgb, [8, 8, 8, 8]),
    /// Four 8-bit channels, normalized, with blue first in memory.
    Bgra8Unorm = color(Unorm, [8, 8, 8, 8]),
    /// Four 8-bit channels, with sRGB-encoded colour and blue first in memory.
    Bgra8Srgb = color(Srgb, [8, 8, 8, 8]),
    /// 10 bits of each colour and 2 of alpha in one word, with red lowest.
    Rgb10A2Unorm = color(Unorm, [10, 10, 10, 2]).storable_as("rgb10_a2"),
    /// Unsigned floats of 11, 11 and 10 bits in one word, with red lowest.
    Rg11B10Float = color(Float, [11, 11, 10, 0]).storable_as("r11f_g11f_b10f"),
    /// 16-bit depth. It reads back as `u16`.
    Depth16 = depth(16, 0),
    /// 24-bit depth. It reads back as the low bits of a `u32`.
    Depth24 = depth(24, 0),
    /// 24-bit depth with a stencil.
    Depth24Stencil8 = depth(24, 8),
    /// Floating-point depth. It reads back as `f32`.
    Depth32Float = depth(32, 0),
    /// Floating-point depth with a stencil.
    Depth32FloatStencil8 = depth(32, 8),
    /// BC1 colour with 1-bit alpha.
    Bc1Unorm = compressed(Unorm, [4, 4], 8),
    /// BC1 colour with 1-bit alpha, sRGB-encoded.
    Bc1Srgb = compressed(Srgb, [4, 4], 8),
    /// BC2 colour with 4-bit alpha.
    Bc2Unorm = compressed(Unorm, [4, 4], 16),
    /// BC2 colour with 4-bit alpha, sRGB-encoded.
    Bc2Srgb = compressed(Srgb, [4, 4], 16),
    /// BC3 colour and alpha.
    Bc3Unorm = compressed(Unorm, [4, 4], 16),
    /// BC3 colour and alpha, sRGB-encoded.
    Bc3Srgb = compressed(Srgb, [4, 4], 16),
    /// BC4, one channel.
    Bc4Unorm = compressed(Unorm, [4, 4], 8),
    /// BC5, two channels.
    Bc5Unorm = compressed(Unorm, [4, 4], 16),
    /// BC6H unsigned floating-point colour.
    Bc6hUfloat = compressed(Float, [4, 4], 16),
    /// BC7 colour and alpha.
    Bc7Unorm = compressed(Unorm, [4, 4], 16),
    /// BC7 colour and alpha, sRGB-encoded.
    Bc7Srgb = compressed(Srgb, [4, 4], 16),
    /// ETC2 colour.
    Etc2Rgb8Unorm = compressed(Unorm, [4, 4], 8),
    /// ETC2 colour, sRGB-encoded.
    Etc2Rgb8Srgb = compressed(Srgb, [4, 4], 8),
    /// ETC2 colour with 1-bit alpha.
    Etc2Rgb8A1Unorm = compressed(Unorm, [4, 4], 8),
    /// ETC2 colour with 1-bit alpha, sRGB-encoded.
    Etc2Rgb8A1Srgb = compressed(Srgb, [4, 4], 8),
    /// ETC2 colour and alpha.
    Etc2Rgba8Unorm = compressed(Unorm, [4, 4], 16),
    /// ETC2 colour and alpha, sRGB-encoded.
    Etc2Rgba8Srgb = compressed(Srgb, [4, 4], 16),
    /// ASTC in blocks of 4 by 4.
    Astc4x4Unorm = compressed(Unorm, [4, 4], 16),
    /// ASTC in blocks of 4 by 4, sRGB-encoded.
    Astc4x4Srgb = compressed(Srgb, [4, 4], 16),
    /// ASTC in blocks of 5 by 4.
    Astc5x4Unorm = compressed(Unorm, [5, 4], 16),
    /// ASTC in blocks of 5 by 4, sRGB-encoded.
    Astc5x4Srgb = compressed(Srgb, [5, 4], 16),
    /// ASTC in blocks of 5 by 5.
    Astc5x5Unorm = compressed(Unorm, [5, 5], 16),
    /// ASTC in blocks of 5 by 5, sRGB-encoded.
    Astc5x5Srgb = compressed(Srgb, [5, 5], 16),
    /// ASTC in blocks of 6 by 5.
    Astc6x5Unorm = compressed(Unorm, [6, 5], 16),
    /// ASTC in blocks of 6 by 5, sRGB-encoded.
    Astc6x5Srgb = compressed(Srgb, [6, 5], 16),
    /// ASTC in blocks of 6 by 6.
    Astc6x6Unorm = compressed(Unorm, [6, 6], 16),
    /// ASTC in blocks of 6 by 6, sRGB-encoded.
    Astc6x6Srgb = compressed(Srgb, [6, 6], 16),
    /// ASTC in blocks of 8 by 5.
    Astc8x5Unorm = compressed(Unorm, [8, 5], 16),
    /// ASTC in blocks of 8 by 5, sRGB-encoded.
    Astc8x5Srgb = compressed(Srgb, [8, 5], 16),
    /// ASTC in blocks of 8 by 6.
    Astc8x6Unorm = compressed(Unorm, [8, 6], 16),
    /// ASTC in blocks of 8 by 6, sRGB-encoded.
    Astc8x6Srgb = compressed(Srgb, [8, 6], 16),
    /// ASTC in blocks of 8 by 8.
    Astc8x8Unorm = compressed(Unorm, [8, 8], 16),
    /// ASTC in blocks of 8 by 8, sRGB-encoded.
    Astc8x8Srgb = compressed(Srgb, [8, 8], 16),
    /// ASTC in blocks of 10 by 5.
    Astc10x5Unorm = compressed(Unorm, [10, 5], 16),
    /// ASTC in blocks of 10 by 5, sRGB-encoded.
    Astc10x5Srgb = compressed(Srgb, [10, 5], 16),
    /// ASTC in blocks of 10 by 6.
    Astc10x6Unorm = compressed(Unorm, [10, 6], 16),
    /// ASTC in blocks of 10 by 6, sRGB-encoded.
    Astc10x6Srgb = compressed(Srgb, [10, 6], 16),
    /// ASTC in blocks of 10 by 8.
    Astc10x8Unorm = compressed(Unorm, [10, 8], 16),
    /// ASTC in blocks of 10 by 8, sRGB-encoded.
    Astc10x8Srgb = compressed(Srgb, [10, 8], 16),
    /// ASTC in blocks of 10 by 10.
    Astc10x10Unorm = compressed(Unorm, [10, 10], 16),
    /// ASTC in blocks of 10 by 10, sRGB-encoded.
    Astc10x10Srgb = compressed(Srgb, [10, 10], 16),
    /// ASTC in blocks of 12 by 10.
    Astc12x10Unorm = compressed(Unorm, [12, 10], 16),
    /// ASTC in blocks of 12 by 10, sRGB-encoded.
    Astc12x10Srgb = compressed(Srgb, [12, 10], 16),
    /// ASTC in blocks of 12 by 12.
    Astc12x12Unorm = compressed(Unorm, [12, 12], 16),
    /// ASTC in blocks of 12 by 12, sRGB-encoded.
    Astc12x12Srgb = compressed(Srgb, [12, 12], 16),
    /// BC4, one signed channel.
    Bc4Snorm = compressed(Snorm, [4, 4], 8),
    /// BC5, two signed channels.
    Bc5Snorm = compressed(Snorm, [4, 4], 16),
    /// BC6H signed floating-point colour.
    Bc6hFloat = compressed(Float, [4, 4], 16),
    /// EAC, one channel.
    EacR11Unorm = compressed(Unorm, [4, 4], 8),
    /// EAC, one signed channel.
    EacR11Snorm = compressed(Snorm, [4, 4], 8),
    /// EAC, two channels.
    EacRg11Unorm = compressed(Unorm, [4, 4], 16),
    /// EAC, two signed channels.
    EacRg11Snorm = compressed(Snorm, [4, 4], 16),
    /// Three mantissas of 9 bits in one word, with red lowest, and the exponent of 5 bits that they share.
    Rgb9E5Float = FormatInfo { size: 4, ..color(Float, [9, 9, 9, 0]) },
}

impl TextureFormat {
    /// Returns the size in bytes of a texel, or of a block if the format is compressed. For a depth
    /// format, this is the size of the depth alone.
    #[inline]
    pub fn block_size(self) -> u32 {
        self.info().size
    }

    /// Returns the width and height of a block in texels, which is 1 by 1 unless the format is
    /// compressed.
    #[inline]
    pub fn block_extent(self) -> [u32; 2] {
        self.info().block
    }

    /// Says whether the format is block-compressed.
    pub fn is_compressed(self) -> bool {
        self.block_extent() != [1, 1]
    }

    /// Says whether the format is decoded from sRGB when sampled, and encoded when drawn to.
    pub fn is_srgb(self) -> bool {
        self.info().channel == Channel::Srgb
    }

    /// Says whether the format holds depth.
    pub fn has_depth(self) -> bool {
        self.info().channel == Channel::Depth
    }

    /// Says whether the format holds a stencil.
    pub fn has_stencil(self) -> bool {
        let [_, stencil_bits, ..] = self.info().bits;
        self.has_depth() && stencil_bits > 0
    }

    /// Returns the format with the same bytes and the other encoding, if there is one: sRGB for
    /// linear, and linear for sRGB.
    pub fn srgb_twin(self) -> Option<Self> {
        match self {
            Self::Rgba8Unorm => return Some(Self::Rgba8Srgb),
            Self::Rgba8Srgb => return Some(Self::Rgba8Unorm),
            _ => {}
        }
        // Each other sRGB format follows its twin in the table.
        let position = Self::ALL.iter().position(|&format| format == self)?;
        if self.is_srgb() {
            return Some(Self::ALL[position - 1]);
        }
        let next = *Self::ALL.get(position + 1)?;
        let is_twin = next.is_srgb() && next != Self::Rgba8Srgb;
        is_twin.then_some(next)
    }

    #[doc(hidden)]
    pub fn is_bgra(self) -> bool {
        matches!(self, Self::Bgra8Unorm | Self::Bgra8Srgb)
    }

    #[inline]
    pub(crate) fn info(self) -> FormatInfo {
        FormatInfo::of(self)
    }
}
