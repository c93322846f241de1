//! Stores the public enums by the names of their variants, since a later release may add one anywhere.

use crate::types::{
    AddressMode, BlendFactor, BlendOp, BorderColor, BufferUsage, ColorMask, ColorMatrix, CompareOp,
    CullMode, Filter, FrontFace, IndexFormat, StencilOp, Swizzle, TextureFormat, TextureUsage,
    Topology, VertexFormat, VideoFormat,
};
use rhi_shader::{Stage, TextureKind};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

/// A value that is stored as its name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Name<T>(pub T);

/// An enum whose variants have names.
pub trait Named: Copy + PartialEq + 'static {
    const VALUES: &[Self];
    const VALUE_NAMES: &[&str];
}

impl<T: Named> Serialize for Name<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let position = T::VALUES.iter().position(|&value| value == self.0);
        let position = position.ok_or_else(|| ser::Error::custom("a value has no name"))?;
        serializer.serialize_str(T::VALUE_NAMES[position])
    }
}

impl<'de, T: Named> Deserialize<'de> for Name<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = <&str>::deserialize(deserializer)?;
        let position = T::VALUE_NAMES.iter().position(|&known| known == name);
        let position = position.ok_or_else(|| de::Error::unknown_variant(name, T::VALUE_NAMES))?;
        Ok(Self(T::VALUES[position]))
    }
}

/// Lists the variants of enums. One that is left out fails to compile, unless a pattern in brackets covers it.
macro_rules! named {
    ($($ty:ident: $($variant:ident)* $([$others:pat])?;)*) => {$(
        impl Named for $ty {
            const VALUES: &[Self] = &[$(Self::$variant),*];
            const VALUE_NAMES: &[&str] = &[$(stringify!($variant)),*];
        }

        const _: fn($ty) = |value| match value {
            $($ty::$variant)|* $(| $others)? => {}
        };
    )*};
}

named! {
    AddressMode: ClampToEdge Repeat Mirror ClampToBorder;
    BlendFactor: Zero One SrcColor OneMinusSrcColor DstColor OneMinusDstColor SrcAlpha OneMinusSrcAlpha DstAlpha
        OneMinusDstAlpha ConstantColor OneMinusConstantColor ConstantAlpha OneMinusConstantAlpha SrcAlphaSaturate
        Src1Color OneMinusSrc1Color Src1Alpha OneMinusSrc1Alpha;
    BlendOp: Add Subtract ReverseSubtract Min Max;
    BorderColor: TransparentBlack OpaqueBlack OpaqueWhite;
    ColorMatrix: Bt601 Bt709 Bt2020;
    CompareOp: Never Less Equal LessOrEqual Greater NotEqual GreaterOrEqual Always;
    CullMode: None Front Back;
    Filter: Nearest Linear;
    FrontFace: CounterClockwise Clockwise;
    IndexFormat: Uint16 Uint32;
    Stage: Vertex TessellationControl TessellationEvaluation Geometry Fragment Compute Task Mesh RayGeneration AnyHit
        ClosestHit Miss Intersection Callable [_];
    StencilOp: Keep Zero Replace IncrementAndClamp DecrementAndClamp Invert IncrementAndWrap DecrementAndWrap;
    Swizzle: R G B A Zero One;
    TextureKind: D1 D1Array D2 D2Array D3 Cube CubeArray Buffer [_];
    Topology: Points Lines LineStrip Triangles TriangleStrip TriangleFan [Topology::Patches(_)];
    VideoFormat: Nv12 P010;
}

/// Takes the lists of enums that have their own.
macro_rules! named_by_themselves {
    ($($ty:ident)*) => {$(
        impl Named for $ty {
            const VALUES: &[Self] = Self::ALL;
            const VALUE_NAMES: &[&str] = Self::NAMES;
        }
    )*};
}

named_by_themselves!(TextureFormat VertexFormat);

/// A set of flags that is stored as its bits. A flag never changes its bit.
#[derive(Clone, Copy, Debug)]
pub struct Flags<T>(pub T);

macro_rules! stored_flags {
    ($($ty:ident)*) => {$(
        impl Serialize for Flags<$ty> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_u32(self.0.0)
            }
        }

        impl<'de> Deserialize<'de> for Flags<$ty> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Ok(Self($ty(u32::deserialize(deserializer)?).iter().collect()))
            }
        }
    )*};
}

stored_flags!(BufferUsage ColorMask TextureUsage);
