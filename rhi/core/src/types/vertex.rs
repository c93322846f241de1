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
        /// The type and number of the components of a vertex attribute. Missing components read as
        /// 0, and a missing fourth as 1.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum VertexFormat {
            $($(#[$doc])* $name,)*
        }

        impl VertexFormat {
            /// Every vertex format. Later releases may add more.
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
    /// One `f32` component.
    Float32 { channel: Float, bits: 32, components: 1 },
    /// Two `f32` components.
    Float32x2 { channel: Float, bits: 32, components: 2 },
    /// Three `f32` components.
    Float32x3 { channel: Float, bits: 32, components: 3 },
    /// Four `f32` components.
    Float32x4 { channel: Float, bits: 32, components: 4 },
    /// One `u32` component.
    Uint32 { channel: Uint, bits: 32, components: 1 },
    /// Two `u32` components.
    Uint32x2 { channel: Uint, bits: 32, components: 2 },
    /// Three `u32` components.
    Uint32x3 { channel: Uint, bits: 32, components: 3 },
    /// Four `u32` components.
    Uint32x4 { channel: Uint, bits: 32, components: 4 },
    /// One `i32` component.
    Sint32 { channel: Sint, bits: 32, components: 1 },
    /// Two `i32` components.
    Sint32x2 { channel: Sint, bits: 32, components: 2 },
    /// Three `i32` components.
    Sint32x3 { channel: Sint, bits: 32, components: 3 },
    /// Four `i32` components.
    Sint32x4 { channel: Sint, bits: 32, components: 4 },
    /// One half-float component.
    Float16 { channel: Float, bits: 16, components: 1 },
    /// Two half-float components.
    Float16x2 { channel: Float, bits: 16, components: 2 },
    /// Three half-float components.
    Float16x3 { channel: Float, bits: 16, components: 3 },
    /// Four half-float components.
    Float16x4 { channel: Float, bits: 16, components: 4 },
    /// One `u16` component.
    Uint16 { channel: Uint, bits: 16, components: 1 },
    /// Two `u16` components.
    Uint16x2 { channel: Uint, bits: 16, components: 2 },
    /// Three `u16` components.
    Uint16x3 { channel: Uint, bits: 16, components: 3 },
    /// Four `u16` components.
    Uint16x4 { channel: Uint, bits: 16, components: 4 },
    /// One `i16` component.
    Sint16 { channel: Sint, bits: 16, components: 1 },
    /// Two `i16` components.
    Sint16x2 { channel: Sint, bits: 16, components: 2 },
    /// Three `i16` components.
    Sint16x3 { channel: Sint, bits: 16, components: 3 },
    /// Four `i16` components.
    Sint16x4 { channel: Sint, bits: 16, components: 4 },
    /// One `u16` component, normalized to 0..1.
    Unorm16 { channel: Unorm, bits: 16, components: 1 },
    /// Two `u16` components, normalized to 0..1.
    Unorm16x2 { channel: Unorm, bits: 16, components: 2 },
    /// Four `u16` components, normalized to 0..1.
    Unorm16x4 { channel: Unorm, bits: 16, components: 4 },
    /// One `i16` component, normalized to -1..1.
    Snorm16 { channel: Snorm, bits: 16, components: 1 },
    /// Two `i16` components, normalized to -1..1.
    Snorm16x2 { channel: Snorm, bits: 16, components: 2 },
    /// Four `i16` components, normalized to -1..1.
    Snorm16x4 { channel: Snorm, bits: 16, components: 4 },
    /// One `u8` component.
    Uint8 { channel: Uint, bits: 8, components: 1 },
    /// Two `u8` components.
    Uint8x2 { channel: Uint, bits: 8, components: 2 },
    /// Four `u8` components.
    Uint8x4 { channel: Uint, bits: 8, components: 4 },
    /// One `i8` component.
    Sint8 { channel: Sint, bits: 8, components: 1 },
    /// Two `i8` components.
    Sint8x2 { channel: Sint, bits: 8, components: 2 },
    /// Four `i8` components.
    Sint8x4 { channel: Sint, bits: 8, components: 4 },
    /// One `u8` component, normalized to 0..1.
    Unorm8 { channel: Unorm, bits: 8, components: 1 },
    /// Two `u8` components, normalized to 0..1.
    Unorm8x2 { channel: Unorm, bits: 8, components: 2 },
    /// Four `u8` components, normalized to 0..1.
    Unorm8x4 { channel: Unorm, bits: 8, components: 4 },
    /// One `i8` component, normalized to -1..1.
    Snorm8 { channel: Snorm, bits: 8, components: 1 },
    /// Two `i8` components, normalized to -1..1.
    Snorm8x2 { channel: Snorm, bits: 8, components: 2 },
    /// Four `i8` components, normalized to -1..1.
    Snorm8x4 { channel: Snorm, bits: 8, components: 4 },
    /// Four `u8` components, normalized to 0..1, with blue first in memory. It needs
    /// [`Feature::BgraVertices`](crate::Feature::BgraVertices).
    Unorm8x4Bgra { channel: Unorm, bits: 8, components: 4, packing: Packing::Bgra },
    /// Three unsigned 10-bit components and a 2-bit one in a 32-bit word, with the first lowest,
    /// normalized to 0..1.
    Unorm10x3A2 { channel: Unorm, bits: 8, components: 4, packing: Packing::TenBits },
    /// Three signed 10-bit components and a 2-bit one in a 32-bit word, with the first lowest,
    /// normalized to -1..1. It needs
    /// [`Feature::SignedPackedVertices`](crate::Feature::SignedPackedVertices).
    Snorm10x3A2 { channel: Snorm, bits: 8, components: 4, packing: Packing::TenBits },
}

impl VertexFormat {
    /// Returns the size in bytes of an attribute of this format.
    pub fn size(self) -> u32 {
        let info = self.info();
        info.bits / 8 * info.components
    }
}

/// The stride and the attributes of one vertex buffer. The stride is a multiple of 4, as is the
/// offset of any attribute of more than 2 bytes. A matrix takes one attribute for each column.
///
/// ```
/// # use rhi::{RenderTarget, Stage, TextureDesc, TextureFormat, TextureUsage};
/// use rhi::{GraphicsPipelineDesc, VertexFormat, VertexLayout};
///
/// # let rhi = rhi::open()?;
/// let vertex = "layout(location = 0) in vec2 position;
///     layout(location = 1) in vec4 tint;
///     out vec4 shade;
///     void main() { gl_Position = vec4(position, 0, 1); shade = tint; }";
/// # let fragment = "in vec4 shade; out vec4 color; void main() { color = shade; }";
/// # let shader = rhi::bake::Baker::new()
/// #     .source(rhi::bake::Source::glsl(Stage::Vertex, vertex))
/// #     .source(rhi::bake::Source::glsl(Stage::Fragment, fragment))
/// #     .bake()?;
/// # let desc = TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 1, 1);
/// # let picture = rhi.new_texture(desc.usage(TextureUsage::RENDER_TARGET))?;
/// # let target = RenderTarget::new().color(&picture);
/// let desc = GraphicsPipelineDesc::new(&shader, &target)
///     .vertex_buffer(VertexLayout::per_vertex(8).attribute(0, VertexFormat::Float32x2, 0))
///     .vertex_buffer(VertexLayout::per_instance(4).attribute(1, VertexFormat::Unorm8x4, 0));
/// let pipeline = rhi.new_graphics_pipeline(desc)?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame
///     .render_pass(&target)?
///     .set_pipeline(&pipeline)
///     .set_vertex_data(0, &[[-1.0f32, -1.0], [3.0, -1.0], [-1.0, 3.0]])
///     .set_vertex_data(1, &[[255u8, 0, 255, 255]])
///     .draw(0..3, 0..1)?;
/// let pixels = frame.read_back_texture::<u8>(&picture)?;
/// frame.end()?;
/// assert_eq!(pixels.wait()?, [255, 0, 255, 255]);
/// # Ok::<(), rhi::Error>(())
/// ```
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
    /// Describes a vertex buffer with an element of `stride` bytes for each vertex. With a stride
    /// of 0, all vertices share the first element.
    pub fn per_vertex(stride: u32) -> Self {
        Self {
            stride,
            step_rate: None,
            attributes: Vec::new(),
        }
    }

    /// Describes a vertex buffer with an element of `stride` bytes for each instance.
    pub fn per_instance(stride: u32) -> Self {
        Self::per_vertex(stride).step_rate(1)
    }

    setters! {
        /// Makes each element of the vertex buffer serve this many instances, up to 65,535.
        step_rate(instances: u32) => step_rate = Some(instances);
    }

    /// Adds an attribute that feeds the shader's input at `location` from `offset` bytes into each
    /// element.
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

/// The type of the indices in an index buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IndexFormat {
    /// 16-bit indices, as `u16`.
    Uint16,
    /// 32-bit indices, as `u32`.
    Uint32,
}

impl IndexFormat {
    /// Returns the size of one index in bytes.
    #[inline]
    pub fn size(self) -> u32 {
        match self {
            Self::Uint16 => 2,
            Self::Uint32 => 4,
        }
    }
}
