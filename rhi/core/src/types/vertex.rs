//! The formats and layouts of vertices and indices.

use super::Channel;

macro_rules! vertex_formats {
    ($($channel:ident $bits:literal $doc:literal: $($name:ident $components:literal)*;)*) => {
        /// What a vertex attribute is made of. Components that it lacks read as 0, and the fourth as 1.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum VertexFormat {
            $($(#[doc = concat!($components, " of ", $doc)] $name,)*)*
        }

        impl VertexFormat {
            /// Every format. Later releases may add more.
            pub const ALL: &[VertexFormat] = &[$($(Self::$name,)*)*];

            pub(crate) fn info(self) -> VertexInfo {
                match self {
                    $($(Self::$name => VertexInfo { channel: Channel::$channel, bits: $bits, components: $components },)*)*
                }
            }
        }
    };
}

vertex_formats! {
    Float 32 "`f32`.": Float32 1 Float32x2 2 Float32x3 3 Float32x4 4;
    Uint 32 "`u32`.": Uint32 1 Uint32x2 2 Uint32x3 3 Uint32x4 4;
    Sint 32 "`i32`.": Sint32 1 Sint32x2 2 Sint32x3 3 Sint32x4 4;
    Float 16 "half floats.": Float16 1 Float16x2 2 Float16x3 3 Float16x4 4;
    Uint 16 "`u16`.": Uint16 1 Uint16x2 2 Uint16x3 3 Uint16x4 4;
    Sint 16 "`i16`.": Sint16 1 Sint16x2 2 Sint16x3 3 Sint16x4 4;
    Unorm 16 "`u16`, normalized to 0..1.": Unorm16 1 Unorm16x2 2 Unorm16x4 4;
    Snorm 16 "`i16`, normalized to -1..1.": Snorm16 1 Snorm16x2 2 Snorm16x4 4;
    Uint 8 "`u8`.": Uint8 1 Uint8x2 2 Uint8x4 4;
    Sint 8 "`i8`.": Sint8 1 Sint8x2 2 Sint8x4 4;
    Unorm 8 "`u8`, normalized to 0..1.": Unorm8 1 Unorm8x2 2 Unorm8x4 4;
    Snorm 8 "`i8`, normalized to -1..1.": Snorm8 1 Snorm8x2 2 Snorm8x4 4;
}

impl VertexFormat {
    /// Its size in bytes.
    pub fn size(self) -> u32 {
        self.info().bits / 8 * self.info().components
    }
}

/// The attributes in one vertex buffer. Its stride is a multiple of 4, as is the offset of any attribute of more
/// than 2 bytes. A matrix takes one attribute for each column.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "QRhiVertexInputLayout", alias = "QRhiVertexInputBinding")]
pub struct VertexLayout {
    pub(crate) stride: u32,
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
    /// A buffer with an element of `stride` bytes for each vertex.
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
    /// The bits of each component.
    pub bits: u32,
    /// The number of components. It is 3 only with 32 bits.
    pub components: u32,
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
    pub fn size(self) -> u32 {
        if self == Self::Uint16 { 2 } else { 4 }
    }
}
