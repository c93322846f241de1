//! The formats and layouts of vertices and indices.

use super::Channel;

/// What a row of the table starts from.
const PLAIN: VertexInfo = VertexInfo {
    channel: Channel::Float,
    bits: 32,
    components: 1,
    packing: Packing::Plain,
};

/// Defines [`VertexFormat`] and its [`VertexInfo`] from one table.
macro_rules! vertex_formats {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $value:expr),* },)*) => {
        /// What a vertex attribute is made of. Components that it lacks read as 0, and the fourth
        /// as 1.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum VertexFormat {
            $($(#[$doc])* $name,)*
        }

        impl VertexFormat {
            /// Every format. Later releases may add more.
            pub const ALL: &[VertexFormat] = &[$(Self::$name),*];

            pub(crate) const NAMES: &[&str] = &[$(stringify!($name)),*];

            #[allow(clippy::needless_update, reason = "most rows leave the packing out")]
            pub(crate) fn info(self) -> VertexInfo {
                use Channel::{Float, Sint, Snorm, Uint, Unorm};
                match self {
                    $(Self::$name => VertexInfo { $($field: $value,)* ..PLAIN },)*
                }
            }
        }
    };
}

vertex_formats! {
    /// 1 of `f32`.
    Float32 { channel: Float, bits: 32, components: 1 },
    /// 2 of `f32`.
    Float32x2 { channel: Float, bits: 32, components: 2 },
    /// 3 of `f32`.
    Float32x3 { channel: Float, bits: 32, components: 3 },
    /// 4 of `f32`.
    Float32x4 { channel: Float, bits: 32, components: 4 },
    /// 1 of `u32`.
    Uint32 { channel: Uint, bits: 32, components: 1 },
    /// 2 of `u32`.
    Uint32x2 { channel: Uint, bits: 32, components: 2 },
    /// 3 of `u32`.
    Uint32x3 { channel: Uint, bits: 32, components: 3 },
    /// 4 of `u32`.
    Uint32x4 { channel: Uint, bits: 32, components: 4 },
    /// 1 of `i32`.
    Sint32 { channel: Sint, bits: 32, components: 1 },
    /// 2 of `i32`.
    Sint32x2 { channel: Sint, bits: 32, components: 2 },
    /// 3 of `i32`.
    Sint32x3 { channel: Sint, bits: 32, components: 3 },
    /// 4 of `i32`.
    Sint32x4 { channel: Sint, bits: 32, components: 4 },
    /// 1 of half floats.
    Float16 { channel: Float, bits: 16, components: 1 },
    /// 2 of half floats.
    Float16x2 { channel: Float, bits: 16, components: 2 },
    /// 3 of half floats.
    Float16x3 { channel: Float, bits: 16, components: 3 },
    /// 4 of half floats.
    Float16x4 { channel: Float, bits: 16, components: 4 },
    /// 1 of `u16`.
    Uint16 { channel: Uint, bits: 16, components: 1 },
    /// 2 of `u16`.
    Uint16x2 { channel: Uint, bits: 16, components: 2 },
    /// 3 of `u16`.
    Uint16x3 { channel: Uint, bits: 16, components: 3 },
    /// 4 of `u16`.
    Uint16x4 { channel: Uint, bits: 16, components: 4 },
    /// 1 of `i16`.
    Sint16 { channel: Sint, bits: 16, components: 1 },
    /// 2 of `i16`.
    Sint16x2 { channel: Sint, bits: 16, components: 2 },
    /// 3 of `i16`.
    Sint16x3 { channel: Sint, bits: 16, components: 3 },
    /// 4 of `i16`.
    Sint16x4 { channel: Sint, bits: 16, components: 4 },
    /// 1 of `u16`, normalized to 0..1.
    Unorm16 { channel: Unorm, bits: 16, components: 1 },
    /// 2 of `u16`, normalized to 0..1.
    Unorm16x2 { channel: Unorm, bits: 16, components: 2 },
    /// 4 of `u16`, normalized to 0..1.
    Unorm16x4 { channel: Unorm, bits: 16, components: 4 },
    /// 1 of `i16`, normalized to -1..1.
    Snorm16 { channel: Snorm, bits: 16, components: 1 },
    /// 2 of `i16`, normalized to -1..1.
    Snorm16x2 { channel: Snorm, bits: 16, components: 2 },
    /// 4 of `i16`, normalized to -1..1.
    Snorm16x4 { channel: Snorm, bits: 16, components: 4 },
    /// 1 of `u8`.
    Uint8 { channel: Uint, bits: 8, components: 1 },
    /// 2 of `u8`.
    Uint8x2 { channel: Uint, bits: 8, components: 2 },
    /// 4 of `u8`.
    Uint8x4 { channel: Uint, bits: 8, components: 4 },
    /// 1 of `i8`.
    Sint8 { channel: Sint, bits: 8, components: 1 },
    /// 2 of `i8`.
    Sint8x2 { channel: Sint, bits: 8, components: 2 },
    /// 4 of `i8`.
    Sint8x4 { channel: Sint, bits: 8, components: 4 },
    /// 1 of `u8`, normalized to 0..1.
    Unorm8 { channel: Unorm, bits: 8, components: 1 },
    /// 2 of `u8`, normalized to 0..1.
    Unorm8x2 { channel: Unorm, bits: 8, components: 2 },
    /// 4 of `u8`, normalized to 0..1.
    Unorm8x4 { channel: Unorm, bits: 8, components: 4 },
    /// 1 of `i8`, normalized to -1..1.
    Snorm8 { channel: Snorm, bits: 8, components: 1 },
    /// 2 of `i8`, normalized to -1..1.
    Snorm8x2 { channel: Snorm, bits: 8, components: 2 },
    /// 4 of `i8`, normalized to -1..1.
    Snorm8x4 { channel: Snorm, bits: 8, components: 4 },
    /// 4 of `u8`, normalized to 0..1, with blue first in memory. It needs
    /// [`Feature::BgraVertices`](crate::Feature::BgraVertices).
    Unorm8x4Bgra { channel: Unorm, bits: 8, components: 4, packing: Packing::Bgra },
    /// Three numbers of 10 bits and one of 2 in a word, with the first lowest, normalized to 0..1.
    Unorm10x3A2 { channel: Unorm, bits: 8, components: 4, packing: Packing::TenBits },
    /// The same, signed and normalized to -1..1. It needs
    /// [`Feature::SignedPackedVertices`](crate::Feature::SignedPackedVertices).
    Snorm10x3A2 { channel: Snorm, bits: 8, components: 4, packing: Packing::TenBits },
}

impl VertexFormat {
    /// Its size in bytes.
    pub fn size(self) -> u32 {
        let info = self.info();
        info.bits / 8 * info.components
    }
}

/// The attributes in one vertex buffer. Its stride is a multiple of 4, as is the offset of any
/// attribute of more than 2 bytes. A matrix takes one attribute for each column.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "QRhiVertexInputLayout", alias = "QRhiVertexInputBinding")]
pub struct VertexLayout {
    pub(crate) stride: u32,
    /// Instances for each element, or `None` for one vertex each.
    pub(crate) step_rate: Option<u32>,
    pub(crate) attributes: Vec<VertexAttribute>,
}

/// One attribute of a [`VertexLayout`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct VertexAttribute {
    pub location: u32,
    pub format: VertexFormat,
    pub offset: u32,
}

impl VertexLayout {
    /// A buffer with an element of `stride` bytes for each vertex. With a stride of 0, all share the first element.
    pub fn per_vertex(stride: u32) -> Self {
        Self {
            stride,
            step_rate: None,
            attributes: Vec::new(),
        }
    }

    /// A buffer with an element of `stride` bytes for each instance.
    pub fn per_instance(stride: u32) -> Self {
        Self::per_vertex(stride).step_rate(1)
    }

    setters! {
        /// Makes each element serve this many instances, up to 65,535.
        step_rate(instances: u32) => step_rate = Some(instances);
    }

    /// Feeds the shader's input at `location` from `offset` bytes into each element.
    #[must_use]
    #[doc(alias = "QRhiVertexInputAttribute")]
    pub fn attribute(mut self, location: u32, format: VertexFormat, offset: u32) -> Self {
        self.attributes.push(VertexAttribute {
            location,
            format,
            offset,
        });
        self
    }
}

/// The facts about a [`VertexFormat`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexInfo {
    /// How each component is stored.
    pub channel: Channel,
    /// The bits of each component, on average.
    pub bits: u32,
    /// The number of components. It is 3 only with 32 bits.
    pub components: u32,
    /// How the components lie.
    pub packing: Packing,
}

/// How the components of a vertex attribute lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// In order, each with the same number of bits.
    Plain,
    /// With the first and the third swapped.
    Bgra,
    /// With 10 bits for each of the first three, and 2 for the last.
    TenBits,
}

/// The type of each index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IndexFormat {
    /// `u16`.
    Uint16,
    /// `u32`.
    Uint32,
}

impl IndexFormat {
    /// Bytes in an index.
    #[inline]
    pub fn size(self) -> u32 {
        match self {
            Self::Uint16 => 2,
            Self::Uint32 => 4,
        }
    }
}
