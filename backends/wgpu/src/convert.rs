//! rhi's enums as wgpu's.

use rhi_core::backend::{Aspect, Channel, StencilState, VertexInfo};
use rhi_core::*;

/// The core's enums are open only to users; this crate is always built with the same ones.
fn unknown(value: impl std::fmt::Debug) -> ! {
    unreachable!("the core has no {value:?}, or refuses it for lack of a feature")
}

macro_rules! conversions {
    ($($function:ident: $from:ident -> $to:ident { $($same:ident)*; $($old:ident $new:ident),* })*) => {$(
        pub(crate) fn $function(value: $from) -> wgpu::$to {
            match value {
                $($from::$same => wgpu::$to::$same,)*
                $($from::$old => wgpu::$to::$new,)*
                _ => unknown(value),
            }
        }
    )*};
}

conversions! {
    plain_format: TextureFormat -> TextureFormat {
        R8Unorm R8Snorm R8Uint R8Sint Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint Rgba8Unorm Rgba8Snorm Rgba8Uint Rgba8Sint
        R16Unorm R16Uint R16Sint R16Float Rg16Unorm Rg16Uint Rg16Sint Rg16Float Rgba16Unorm Rgba16Uint Rgba16Sint
        Rgba16Float R32Uint R32Sint R32Float Rg32Uint Rg32Sint Rg32Float Rgba32Uint Rgba32Sint Rgba32Float
        Bgra8Unorm Depth32Float Depth32FloatStencil8 Etc2Rgb8Unorm Etc2Rgb8A1Unorm Etc2Rgba8Unorm;
        Rgba8Srgb Rgba8UnormSrgb, Bgra8Srgb Bgra8UnormSrgb, Rgb10A2Unorm Rgb10a2Unorm, Rg11B10Float Rg11b10Ufloat,
        Depth16 Depth16Unorm, Depth24 Depth24Plus, Depth24Stencil8 Depth24PlusStencil8, Bc1Unorm Bc1RgbaUnorm,
        Bc1Srgb Bc1RgbaUnormSrgb, Bc2Unorm Bc2RgbaUnorm, Bc2Srgb Bc2RgbaUnormSrgb, Bc3Unorm Bc3RgbaUnorm,
        Bc3Srgb Bc3RgbaUnormSrgb, Bc4Unorm Bc4RUnorm, Bc5Unorm Bc5RgUnorm, Bc6hUfloat Bc6hRgbUfloat,
        Bc7Unorm Bc7RgbaUnorm, Bc7Srgb Bc7RgbaUnormSrgb, Etc2Rgb8Srgb Etc2Rgb8UnormSrgb,
        Etc2Rgb8A1Srgb Etc2Rgb8A1UnormSrgb, Etc2Rgba8Srgb Etc2Rgba8UnormSrgb
    }
    view_dimension: TextureKind -> TextureViewDimension { D1 D2 D2Array D3 Cube CubeArray; }
    compare: CompareOp -> CompareFunction {
        Never Less Equal Greater NotEqual Always; LessOrEqual LessEqual, GreaterOrEqual GreaterEqual
    }
    filter: Filter -> FilterMode { Nearest Linear; }
    mip_filter: Filter -> MipmapFilterMode { Nearest Linear; }
    address_mode: AddressMode -> AddressMode { ClampToEdge Repeat; Mirror MirrorRepeat }
    index_format: IndexFormat -> IndexFormat { Uint16 Uint32; }
    front_face: FrontFace -> FrontFace { ; CounterClockwise Ccw, Clockwise Cw }
    topology: Topology -> PrimitiveTopology {
        LineStrip TriangleStrip; Points PointList, Lines LineList, Triangles TriangleList
    }
    stencil_op: StencilOp -> StencilOperation {
        Keep Zero Replace Invert;
        IncrementAndClamp IncrementClamp, DecrementAndClamp DecrementClamp,
        IncrementAndWrap IncrementWrap, DecrementAndWrap DecrementWrap
    }
    blend_op: BlendOp -> BlendOperation { Add Subtract ReverseSubtract Min Max; }
    blend_factor: BlendFactor -> BlendFactor {
        Zero One SrcAlpha OneMinusSrcAlpha DstAlpha OneMinusDstAlpha Src1Alpha OneMinusSrc1Alpha;
        SrcColor Src, OneMinusSrcColor OneMinusSrc, DstColor Dst, OneMinusDstColor OneMinusDst,
        ConstantColor Constant, OneMinusConstantColor OneMinusConstant,
        ConstantAlpha Constant, OneMinusConstantAlpha OneMinusConstant,
        SrcAlphaSaturate SrcAlphaSaturated, Src1Color Src1, OneMinusSrc1Color OneMinusSrc1
    }
}

pub(crate) fn format(format: TextureFormat) -> wgpu::TextureFormat {
    use TextureFormat::*;
    use wgpu::AstcBlock::*;
    let block = match format {
        Astc4x4Unorm | Astc4x4Srgb => B4x4,
        Astc5x4Unorm | Astc5x4Srgb => B5x4,
        Astc5x5Unorm | Astc5x5Srgb => B5x5,
        Astc6x5Unorm | Astc6x5Srgb => B6x5,
        Astc6x6Unorm | Astc6x6Srgb => B6x6,
        Astc8x5Unorm | Astc8x5Srgb => B8x5,
        Astc8x6Unorm | Astc8x6Srgb => B8x6,
        Astc8x8Unorm | Astc8x8Srgb => B8x8,
        Astc10x5Unorm | Astc10x5Srgb => B10x5,
        Astc10x6Unorm | Astc10x6Srgb => B10x6,
        Astc10x8Unorm | Astc10x8Srgb => B10x8,
        Astc10x10Unorm | Astc10x10Srgb => B10x10,
        Astc12x10Unorm | Astc12x10Srgb => B12x10,
        Astc12x12Unorm | Astc12x12Srgb => B12x12,
        _ => return plain_format(format),
    };
    let channel = if format.is_srgb() {
        wgpu::AstcChannel::UnormSrgb
    } else {
        wgpu::AstcChannel::Unorm
    };
    wgpu::TextureFormat::Astc { block, channel }
}

pub(crate) fn aspect(aspect: Aspect) -> wgpu::TextureAspect {
    match aspect {
        Aspect::Color => wgpu::TextureAspect::All,
        Aspect::Depth => wgpu::TextureAspect::DepthOnly,
        Aspect::Stencil => wgpu::TextureAspect::StencilOnly,
    }
}

/// wgpu has no three 16-bit values, so those are read as four. Alignment leaves room for the fourth.
pub(crate) fn vertex_format(info: VertexInfo) -> wgpu::VertexFormat {
    use wgpu::VertexFormat::*;
    let by_components = match (info.channel, info.bits) {
        (Channel::Float, 32) => [Float32, Float32x2, Float32x3, Float32x4],
        (Channel::Uint, 32) => [Uint32, Uint32x2, Uint32x3, Uint32x4],
        (Channel::Sint, 32) => [Sint32, Sint32x2, Sint32x3, Sint32x4],
        (Channel::Float, 16) => [Float16, Float16x2, Float16x4, Float16x4],
        (Channel::Uint, 16) => [Uint16, Uint16x2, Uint16x4, Uint16x4],
        (Channel::Sint, 16) => [Sint16, Sint16x2, Sint16x4, Sint16x4],
        (Channel::Unorm, 16) => [Unorm16, Unorm16x2, Unorm16x4, Unorm16x4],
        (Channel::Snorm, 16) => [Snorm16, Snorm16x2, Snorm16x4, Snorm16x4],
        (Channel::Uint, 8) => [Uint8, Uint8x2, Uint8x4, Uint8x4],
        (Channel::Sint, 8) => [Sint8, Sint8x2, Sint8x4, Sint8x4],
        (Channel::Unorm, 8) => [Unorm8, Unorm8x2, Unorm8x4, Unorm8x4],
        (Channel::Snorm, 8) => [Snorm8, Snorm8x2, Snorm8x4, Snorm8x4],
        _ => unknown(info),
    };
    by_components[info.components as usize - 1]
}

pub(crate) fn stencil_face(mut face: StencilState) -> wgpu::StencilFaceState {
    // wgpu sets the reference only if it seems needed, and Vulkan wants it always. These operations never run.
    match face.compare {
        CompareOp::Always => face.fail = StencilOp::Replace,
        CompareOp::Never => face.pass = StencilOp::Replace,
        _ => {}
    }
    let [fail_op, depth_fail_op, pass_op] = [face.fail, face.depth_fail, face.pass].map(stencil_op);
    wgpu::StencilFaceState {
        compare: compare(face.compare),
        fail_op,
        depth_fail_op,
        pass_op,
    }
}

pub(crate) fn color([r, g, b, a]: [f64; 4]) -> wgpu::Color {
    wgpu::Color { r, g, b, a }
}

pub(crate) fn label(text: &str) -> wgpu::Label<'_> {
    Some(text).filter(|text| !text.is_empty())
}

/// The mask that selects every one of `views`, if there are several.
pub(crate) fn multiview_mask(views: u32) -> Option<std::num::NonZeroU32> {
    std::num::NonZeroU32::new(if views > 1 {
        u32::MAX >> (32 - views)
    } else {
        0
    })
}
