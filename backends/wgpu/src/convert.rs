//! Translates rhi's enums and other plain values into wgpu's.

use rhi_core::backend::{Aspect, Channel, Packing, Stages, StencilState, VertexInfo};
use rhi_core::{
    AddressMode, BlendFactor, BlendOp, BorderColor, CompareOp, CullMode, Filter, FrontFace,
    IndexFormat, Stage, StencilOp, Swizzle, TextureFormat, TextureKind, Topology,
};

/// Panics on a value that cannot reach this backend.
///
/// The core's enums are non-exhaustive for the sake of users, but this crate is always built with the same ones. The
/// core refuses the remaining values for lack of a feature.
fn unknown(value: impl std::fmt::Debug) -> ! {
    unreachable!("the core has no {value:?}, or refuses it for lack of a feature")
}

/// Translates any texture format but those of ASTC.
fn plain_format(value: TextureFormat) -> wgpu::TextureFormat {
    match value {
        TextureFormat::R8Unorm => wgpu::TextureFormat::R8Unorm,
        TextureFormat::R8Snorm => wgpu::TextureFormat::R8Snorm,
        TextureFormat::R8Uint => wgpu::TextureFormat::R8Uint,
        TextureFormat::R8Sint => wgpu::TextureFormat::R8Sint,
        TextureFormat::Rg8Unorm => wgpu::TextureFormat::Rg8Unorm,
        TextureFormat::Rg8Snorm => wgpu::TextureFormat::Rg8Snorm,
        TextureFormat::Rg8Uint => wgpu::TextureFormat::Rg8Uint,
        TextureFormat::Rg8Sint => wgpu::TextureFormat::Rg8Sint,
        TextureFormat::Rgba8Unorm => wgpu::TextureFormat::Rgba8Unorm,
        TextureFormat::Rgba8Snorm => wgpu::TextureFormat::Rgba8Snorm,
        TextureFormat::Rgba8Uint => wgpu::TextureFormat::Rgba8Uint,
        TextureFormat::Rgba8Sint => wgpu::TextureFormat::Rgba8Sint,
        TextureFormat::R16Unorm => wgpu::TextureFormat::R16Unorm,
        TextureFormat::R16Uint => wgpu::TextureFormat::R16Uint,
        TextureFormat::R16Sint => wgpu::TextureFormat::R16Sint,
        TextureFormat::R16Float => wgpu::TextureFormat::R16Float,
        TextureFormat::Rg16Unorm => wgpu::TextureFormat::Rg16Unorm,
        TextureFormat::Rg16Uint => wgpu::TextureFormat::Rg16Uint,
        TextureFormat::Rg16Sint => wgpu::TextureFormat::Rg16Sint,
        TextureFormat::Rg16Float => wgpu::TextureFormat::Rg16Float,
        TextureFormat::Rgba16Unorm => wgpu::TextureFormat::Rgba16Unorm,
        TextureFormat::Rgba16Uint => wgpu::TextureFormat::Rgba16Uint,
        TextureFormat::Rgba16Sint => wgpu::TextureFormat::Rgba16Sint,
        TextureFormat::Rgba16Float => wgpu::TextureFormat::Rgba16Float,
        TextureFormat::R32Uint => wgpu::TextureFormat::R32Uint,
        TextureFormat::R32Sint => wgpu::TextureFormat::R32Sint,
        TextureFormat::R32Float => wgpu::TextureFormat::R32Float,
        TextureFormat::Rg32Uint => wgpu::TextureFormat::Rg32Uint,
        TextureFormat::Rg32Sint => wgpu::TextureFormat::Rg32Sint,
        TextureFormat::Rg32Float => wgpu::TextureFormat::Rg32Float,
        TextureFormat::Rgba32Uint => wgpu::TextureFormat::Rgba32Uint,
        TextureFormat::Rgba32Sint => wgpu::TextureFormat::Rgba32Sint,
        TextureFormat::Rgba32Float => wgpu::TextureFormat::Rgba32Float,
        TextureFormat::Bgra8Unorm => wgpu::TextureFormat::Bgra8Unorm,
        TextureFormat::Rgba8Srgb => wgpu::TextureFormat::Rgba8UnormSrgb,
        TextureFormat::Bgra8Srgb => wgpu::TextureFormat::Bgra8UnormSrgb,
        TextureFormat::Rgb10A2Unorm => wgpu::TextureFormat::Rgb10a2Unorm,
        TextureFormat::Rg11B10Float => wgpu::TextureFormat::Rg11b10Ufloat,
        TextureFormat::Depth32Float => wgpu::TextureFormat::Depth32Float,
        TextureFormat::Depth32FloatStencil8 => wgpu::TextureFormat::Depth32FloatStencil8,
        TextureFormat::Depth16 => wgpu::TextureFormat::Depth16Unorm,
        TextureFormat::Depth24 => wgpu::TextureFormat::Depth24Plus,
        TextureFormat::Depth24Stencil8 => wgpu::TextureFormat::Depth24PlusStencil8,
        TextureFormat::Bc1Unorm => wgpu::TextureFormat::Bc1RgbaUnorm,
        TextureFormat::Bc1Srgb => wgpu::TextureFormat::Bc1RgbaUnormSrgb,
        TextureFormat::Bc2Unorm => wgpu::TextureFormat::Bc2RgbaUnorm,
        TextureFormat::Bc2Srgb => wgpu::TextureFormat::Bc2RgbaUnormSrgb,
        TextureFormat::Bc3Unorm => wgpu::TextureFormat::Bc3RgbaUnorm,
        TextureFormat::Bc3Srgb => wgpu::TextureFormat::Bc3RgbaUnormSrgb,
        TextureFormat::Bc4Unorm => wgpu::TextureFormat::Bc4RUnorm,
        TextureFormat::Bc5Unorm => wgpu::TextureFormat::Bc5RgUnorm,
        TextureFormat::Bc6hUfloat => wgpu::TextureFormat::Bc6hRgbUfloat,
        TextureFormat::Bc7Unorm => wgpu::TextureFormat::Bc7RgbaUnorm,
        TextureFormat::Bc7Srgb => wgpu::TextureFormat::Bc7RgbaUnormSrgb,
        TextureFormat::Etc2Rgb8Unorm => wgpu::TextureFormat::Etc2Rgb8Unorm,
        TextureFormat::Etc2Rgb8A1Unorm => wgpu::TextureFormat::Etc2Rgb8A1Unorm,
        TextureFormat::Etc2Rgba8Unorm => wgpu::TextureFormat::Etc2Rgba8Unorm,
        TextureFormat::Etc2Rgb8Srgb => wgpu::TextureFormat::Etc2Rgb8UnormSrgb,
        TextureFormat::Etc2Rgb8A1Srgb => wgpu::TextureFormat::Etc2Rgb8A1UnormSrgb,
        TextureFormat::Etc2Rgba8Srgb => wgpu::TextureFormat::Etc2Rgba8UnormSrgb,
        TextureFormat::Bc4Snorm => wgpu::TextureFormat::Bc4RSnorm,
        TextureFormat::Bc5Snorm => wgpu::TextureFormat::Bc5RgSnorm,
        TextureFormat::Bc6hFloat => wgpu::TextureFormat::Bc6hRgbFloat,
        TextureFormat::EacR11Unorm => wgpu::TextureFormat::EacR11Unorm,
        TextureFormat::EacR11Snorm => wgpu::TextureFormat::EacR11Snorm,
        TextureFormat::EacRg11Unorm => wgpu::TextureFormat::EacRg11Unorm,
        TextureFormat::EacRg11Snorm => wgpu::TextureFormat::EacRg11Snorm,
        TextureFormat::Rgb9E5Float => wgpu::TextureFormat::Rgb9e5Ufloat,
        _ => unknown(value),
    }
}

/// Translates the shape of a view.
pub(crate) fn view_dimension(value: TextureKind) -> wgpu::TextureViewDimension {
    match value {
        TextureKind::D1 => wgpu::TextureViewDimension::D1,
        TextureKind::D2 => wgpu::TextureViewDimension::D2,
        TextureKind::D2Array => wgpu::TextureViewDimension::D2Array,
        TextureKind::D3 => wgpu::TextureViewDimension::D3,
        TextureKind::Cube => wgpu::TextureViewDimension::Cube,
        TextureKind::CubeArray => wgpu::TextureViewDimension::CubeArray,
        _ => unknown(value),
    }
}

/// Translates a comparison.
pub(crate) fn compare(value: CompareOp) -> wgpu::CompareFunction {
    match value {
        CompareOp::Never => wgpu::CompareFunction::Never,
        CompareOp::Less => wgpu::CompareFunction::Less,
        CompareOp::Equal => wgpu::CompareFunction::Equal,
        CompareOp::Greater => wgpu::CompareFunction::Greater,
        CompareOp::NotEqual => wgpu::CompareFunction::NotEqual,
        CompareOp::Always => wgpu::CompareFunction::Always,
        CompareOp::LessOrEqual => wgpu::CompareFunction::LessEqual,
        CompareOp::GreaterOrEqual => wgpu::CompareFunction::GreaterEqual,
        _ => unknown(value),
    }
}

/// Translates the filter within a mip level.
pub(crate) fn filter(value: Filter) -> wgpu::FilterMode {
    match value {
        Filter::Nearest => wgpu::FilterMode::Nearest,
        Filter::Linear => wgpu::FilterMode::Linear,
        _ => unknown(value),
    }
}

/// Translates the filter between mip levels.
pub(crate) fn mip_filter(value: Filter) -> wgpu::MipmapFilterMode {
    match value {
        Filter::Nearest => wgpu::MipmapFilterMode::Nearest,
        Filter::Linear => wgpu::MipmapFilterMode::Linear,
        _ => unknown(value),
    }
}

/// Translates an address mode.
pub(crate) fn address_mode(value: AddressMode) -> wgpu::AddressMode {
    match value {
        AddressMode::ClampToEdge => wgpu::AddressMode::ClampToEdge,
        AddressMode::Repeat => wgpu::AddressMode::Repeat,
        AddressMode::Mirror => wgpu::AddressMode::MirrorRepeat,
        AddressMode::ClampToBorder => wgpu::AddressMode::ClampToBorder,
        _ => unknown(value),
    }
}

/// Translates a border colour.
pub(crate) fn border_color(value: BorderColor) -> wgpu::SamplerBorderColor {
    match value {
        BorderColor::TransparentBlack => wgpu::SamplerBorderColor::TransparentBlack,
        BorderColor::OpaqueBlack => wgpu::SamplerBorderColor::OpaqueBlack,
        BorderColor::OpaqueWhite => wgpu::SamplerBorderColor::OpaqueWhite,
        _ => unknown(value),
    }
}

/// Translates a swizzle.
pub(crate) fn swizzle(sources: [Swizzle; 4]) -> wgpu::TextureComponentSwizzle {
    let [r, g, b, a] = sources.map(|source| match source {
        Swizzle::R => wgpu::ComponentSwizzle::R,
        Swizzle::G => wgpu::ComponentSwizzle::G,
        Swizzle::B => wgpu::ComponentSwizzle::B,
        Swizzle::A => wgpu::ComponentSwizzle::A,
        Swizzle::Zero => wgpu::ComponentSwizzle::Zero,
        Swizzle::One => wgpu::ComponentSwizzle::One,
        _ => unknown(source),
    });
    wgpu::TextureComponentSwizzle { r, g, b, a }
}

/// Translates an index format.
pub(crate) fn index_format(value: IndexFormat) -> wgpu::IndexFormat {
    match value {
        IndexFormat::Uint16 => wgpu::IndexFormat::Uint16,
        IndexFormat::Uint32 => wgpu::IndexFormat::Uint32,
        _ => unknown(value),
    }
}

/// Translates the winding of front faces.
pub(crate) fn front_face(value: FrontFace) -> wgpu::FrontFace {
    match value {
        FrontFace::CounterClockwise => wgpu::FrontFace::Ccw,
        FrontFace::Clockwise => wgpu::FrontFace::Cw,
        _ => unknown(value),
    }
}

/// Translates a topology.
pub(crate) fn topology(value: Topology) -> wgpu::PrimitiveTopology {
    match value {
        Topology::LineStrip => wgpu::PrimitiveTopology::LineStrip,
        Topology::TriangleStrip => wgpu::PrimitiveTopology::TriangleStrip,
        Topology::Points => wgpu::PrimitiveTopology::PointList,
        Topology::Lines => wgpu::PrimitiveTopology::LineList,
        Topology::Triangles => wgpu::PrimitiveTopology::TriangleList,
        _ => unknown(value),
    }
}

/// Translates a stencil operation.
fn stencil_op(value: StencilOp) -> wgpu::StencilOperation {
    match value {
        StencilOp::Keep => wgpu::StencilOperation::Keep,
        StencilOp::Zero => wgpu::StencilOperation::Zero,
        StencilOp::Replace => wgpu::StencilOperation::Replace,
        StencilOp::Invert => wgpu::StencilOperation::Invert,
        StencilOp::IncrementAndClamp => wgpu::StencilOperation::IncrementClamp,
        StencilOp::DecrementAndClamp => wgpu::StencilOperation::DecrementClamp,
        StencilOp::IncrementAndWrap => wgpu::StencilOperation::IncrementWrap,
        StencilOp::DecrementAndWrap => wgpu::StencilOperation::DecrementWrap,
        _ => unknown(value),
    }
}

/// Translates a blend operation.
pub(crate) fn blend_op(value: BlendOp) -> wgpu::BlendOperation {
    match value {
        BlendOp::Add => wgpu::BlendOperation::Add,
        BlendOp::Subtract => wgpu::BlendOperation::Subtract,
        BlendOp::ReverseSubtract => wgpu::BlendOperation::ReverseSubtract,
        BlendOp::Min => wgpu::BlendOperation::Min,
        BlendOp::Max => wgpu::BlendOperation::Max,
        _ => unknown(value),
    }
}

/// Translates a blend factor.
///
/// The factors of the constant's alpha become those of the whole constant, which `RenderPipeline::spreads_blend_alpha`
/// makes up for.
pub(crate) fn blend_factor(value: BlendFactor) -> wgpu::BlendFactor {
    match value {
        BlendFactor::Zero => wgpu::BlendFactor::Zero,
        BlendFactor::One => wgpu::BlendFactor::One,
        BlendFactor::SrcAlpha => wgpu::BlendFactor::SrcAlpha,
        BlendFactor::OneMinusSrcAlpha => wgpu::BlendFactor::OneMinusSrcAlpha,
        BlendFactor::DstAlpha => wgpu::BlendFactor::DstAlpha,
        BlendFactor::OneMinusDstAlpha => wgpu::BlendFactor::OneMinusDstAlpha,
        BlendFactor::Src1Alpha => wgpu::BlendFactor::Src1Alpha,
        BlendFactor::OneMinusSrc1Alpha => wgpu::BlendFactor::OneMinusSrc1Alpha,
        BlendFactor::SrcColor => wgpu::BlendFactor::Src,
        BlendFactor::OneMinusSrcColor => wgpu::BlendFactor::OneMinusSrc,
        BlendFactor::DstColor => wgpu::BlendFactor::Dst,
        BlendFactor::OneMinusDstColor => wgpu::BlendFactor::OneMinusDst,
        BlendFactor::ConstantColor => wgpu::BlendFactor::Constant,
        BlendFactor::OneMinusConstantColor => wgpu::BlendFactor::OneMinusConstant,
        BlendFactor::ConstantAlpha => wgpu::BlendFactor::Constant,
        BlendFactor::OneMinusConstantAlpha => wgpu::BlendFactor::OneMinusConstant,
        BlendFactor::SrcAlphaSaturate => wgpu::BlendFactor::SrcAlphaSaturated,
        BlendFactor::Src1Color => wgpu::BlendFactor::Src1,
        BlendFactor::OneMinusSrc1Color => wgpu::BlendFactor::OneMinusSrc1,
        _ => unknown(value),
    }
}

/// Translates a texture format.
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

/// Translates the part of each texel that a transfer moves.
pub(crate) fn aspect(aspect: Aspect) -> wgpu::TextureAspect {
    match aspect {
        Aspect::Color => wgpu::TextureAspect::All,
        Aspect::Depth => wgpu::TextureAspect::DepthOnly,
        Aspect::Stencil => wgpu::TextureAspect::StencilOnly,
    }
}

/// Translates the format of a vertex attribute.
///
/// wgpu has no formats of three 16-bit values, so those are read as four. Alignment leaves room for the fourth.
pub(crate) fn vertex_format(info: VertexInfo) -> wgpu::VertexFormat {
    use wgpu::VertexFormat::*;
    let by_component_count = match (info.channel, info.bits) {
        _ if info.packing == Packing::Bgra => return Unorm8x4Bgra,
        _ if info.packing == Packing::TenBits => return Unorm10_10_10_2,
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
    by_component_count[info.components as usize - 1]
}

/// Translates the stencil test of one face.
pub(crate) fn stencil_face(mut face: StencilState) -> wgpu::StencilFaceState {
    // wgpu sets the stencil reference only if it seems needed, and Vulkan wants it always. So an operation that can
    // never run is changed to one that uses the reference.
    match face.compare {
        CompareOp::Always => face.fail = StencilOp::Replace,
        CompareOp::Never => face.pass = StencilOp::Replace,
        _ => {}
    }
    wgpu::StencilFaceState {
        compare: compare(face.compare),
        fail_op: stencil_op(face.fail),
        depth_fail_op: stencil_op(face.depth_fail),
        pass_op: stencil_op(face.pass),
    }
}

/// Returns the face that is culled, if one is.
pub(crate) fn cull_mode(mode: CullMode) -> Option<wgpu::Face> {
    match mode {
        CullMode::Front => Some(wgpu::Face::Front),
        CullMode::Back => Some(wgpu::Face::Back),
        _ => None,
    }
}

/// Translates a set of shader stages. The core refuses the stages that wgpu lacks.
pub(crate) fn stages(stages: Stages) -> wgpu::ShaderStages {
    let mut native = wgpu::ShaderStages::NONE;
    for stage in stages.iter() {
        native |= match stage {
            Stage::Vertex => wgpu::ShaderStages::VERTEX,
            Stage::Fragment => wgpu::ShaderStages::FRAGMENT,
            _ => wgpu::ShaderStages::COMPUTE,
        };
    }
    native
}

/// Translates a colour.
pub(crate) fn color(mut channels: [f64; 4]) -> wgpu::Color {
    if cfg!(target_family = "wasm") {
        // WebGPU throws on a number that is not finite, and wgpu then panics.
        channels = channels.map(|value| {
            if value.is_nan() {
                0.0
            } else {
                value.clamp(f64::MIN, f64::MAX)
            }
        });
    }
    let [r, g, b, a] = channels;
    wgpu::Color { r, g, b, a }
}

/// Translates a label, which the core leaves empty when there is none.
pub(crate) fn label(text: &str) -> wgpu::Label<'_> {
    (!text.is_empty()).then_some(text)
}

/// wgpu has no storage cubes, so shaders address their faces as the layers of an array.
pub(crate) fn storage_view_dimension(kind: TextureKind) -> wgpu::TextureViewDimension {
    match kind {
        TextureKind::Cube | TextureKind::CubeArray => wgpu::TextureViewDimension::D2Array,
        other => view_dimension(other),
    }
}
