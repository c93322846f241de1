//! OpenGL's names for the core's enums.
//!
//! Most of those enums are not exhaustive, so a wildcard stands for the one variant that is left.

use rhi_core::backend::{Channel, Memory};
use rhi_core::{
    AddressMode, BlendFactor, BlendOp, CompareOp, Filter, IndexFormat, Stage, StencilOp, Swizzle,
    TextureKind, Topology,
};

/// The target of a texture. ES has no 1D textures. They are 2D there, and SPIRV-Cross translates
/// shaders to match.
pub(crate) fn texture_target(kind: TextureKind, samples: u32, is_es: bool) -> u32 {
    match kind {
        TextureKind::D1 if !is_es => glow::TEXTURE_1D,
        TextureKind::D1Array if !is_es => glow::TEXTURE_1D_ARRAY,
        TextureKind::D2 if samples > 1 => glow::TEXTURE_2D_MULTISAMPLE,
        TextureKind::D2Array if samples > 1 => glow::TEXTURE_2D_MULTISAMPLE_ARRAY,
        TextureKind::D1Array | TextureKind::D2Array => glow::TEXTURE_2D_ARRAY,
        TextureKind::D3 => glow::TEXTURE_3D,
        TextureKind::Cube => glow::TEXTURE_CUBE_MAP,
        TextureKind::CubeArray => glow::TEXTURE_CUBE_MAP_ARRAY,
        _ => glow::TEXTURE_2D,
    }
}

/// The type of one component of a texel or a vertex attribute.
pub(crate) fn component_type(channel: Channel, bits: u32) -> u32 {
    match (channel, bits) {
        (Channel::Float, 16) => glow::HALF_FLOAT,
        (Channel::Float, _) => glow::FLOAT,
        (Channel::Snorm | Channel::Sint, 8) => glow::BYTE,
        (Channel::Snorm | Channel::Sint, 16) => glow::SHORT,
        (Channel::Snorm | Channel::Sint, _) => glow::INT,
        (_, 8) => glow::UNSIGNED_BYTE,
        (_, 16) => glow::UNSIGNED_SHORT,
        _ => glow::UNSIGNED_INT,
    }
}

pub(crate) fn shader_type(stage: Stage) -> u32 {
    match stage {
        Stage::Vertex => glow::VERTEX_SHADER,
        Stage::TessellationControl => glow::TESS_CONTROL_SHADER,
        Stage::TessellationEvaluation => glow::TESS_EVALUATION_SHADER,
        Stage::Geometry => glow::GEOMETRY_SHADER,
        Stage::Fragment => glow::FRAGMENT_SHADER,
        _ => glow::COMPUTE_SHADER,
    }
}

pub(crate) fn draw_mode(topology: Topology) -> u32 {
    match topology {
        Topology::Points => glow::POINTS,
        Topology::Lines => glow::LINES,
        Topology::LineStrip => glow::LINE_STRIP,
        Topology::TriangleStrip => glow::TRIANGLE_STRIP,
        Topology::TriangleFan => glow::TRIANGLE_FAN,
        Topology::Patches(_) => glow::PATCHES,
        _ => glow::TRIANGLES,
    }
}

pub(crate) fn address_mode(mode: AddressMode) -> u32 {
    match mode {
        AddressMode::Repeat => glow::REPEAT,
        AddressMode::Mirror => glow::MIRRORED_REPEAT,
        AddressMode::ClampToBorder => glow::CLAMP_TO_BORDER,
        _ => glow::CLAMP_TO_EDGE,
    }
}

pub(crate) fn swizzle(source: Swizzle) -> u32 {
    match source {
        Swizzle::R => glow::RED,
        Swizzle::G => glow::GREEN,
        Swizzle::B => glow::BLUE,
        Swizzle::A => glow::ALPHA,
        Swizzle::Zero => glow::ZERO,
        _ => glow::ONE,
    }
}

pub(crate) fn compare(op: CompareOp) -> u32 {
    match op {
        CompareOp::Never => glow::NEVER,
        CompareOp::Less => glow::LESS,
        CompareOp::Equal => glow::EQUAL,
        CompareOp::LessOrEqual => glow::LEQUAL,
        CompareOp::Greater => glow::GREATER,
        CompareOp::NotEqual => glow::NOTEQUAL,
        CompareOp::GreaterOrEqual => glow::GEQUAL,
        _ => glow::ALWAYS,
    }
}

pub(crate) fn stencil_op(op: StencilOp) -> u32 {
    match op {
        StencilOp::Zero => glow::ZERO,
        StencilOp::Replace => glow::REPLACE,
        StencilOp::IncrementAndClamp => glow::INCR,
        StencilOp::DecrementAndClamp => glow::DECR,
        StencilOp::Invert => glow::INVERT,
        StencilOp::IncrementAndWrap => glow::INCR_WRAP,
        StencilOp::DecrementAndWrap => glow::DECR_WRAP,
        _ => glow::KEEP,
    }
}

pub(crate) fn blend_op(op: BlendOp) -> u32 {
    match op {
        BlendOp::Subtract => glow::FUNC_SUBTRACT,
        BlendOp::ReverseSubtract => glow::FUNC_REVERSE_SUBTRACT,
        BlendOp::Min => glow::MIN,
        BlendOp::Max => glow::MAX,
        _ => glow::FUNC_ADD,
    }
}

pub(crate) fn blend_factor(factor: BlendFactor) -> u32 {
    match factor {
        BlendFactor::Zero => glow::ZERO,
        BlendFactor::SrcColor => glow::SRC_COLOR,
        BlendFactor::OneMinusSrcColor => glow::ONE_MINUS_SRC_COLOR,
        BlendFactor::DstColor => glow::DST_COLOR,
        BlendFactor::OneMinusDstColor => glow::ONE_MINUS_DST_COLOR,
        BlendFactor::SrcAlpha => glow::SRC_ALPHA,
        BlendFactor::OneMinusSrcAlpha => glow::ONE_MINUS_SRC_ALPHA,
        BlendFactor::DstAlpha => glow::DST_ALPHA,
        BlendFactor::OneMinusDstAlpha => glow::ONE_MINUS_DST_ALPHA,
        BlendFactor::ConstantColor => glow::CONSTANT_COLOR,
        BlendFactor::OneMinusConstantColor => glow::ONE_MINUS_CONSTANT_COLOR,
        BlendFactor::ConstantAlpha => glow::CONSTANT_ALPHA,
        BlendFactor::OneMinusConstantAlpha => glow::ONE_MINUS_CONSTANT_ALPHA,
        BlendFactor::SrcAlphaSaturate => glow::SRC_ALPHA_SATURATE,
        BlendFactor::Src1Color => glow::SRC1_COLOR,
        BlendFactor::OneMinusSrc1Color => glow::ONE_MINUS_SRC1_COLOR,
        BlendFactor::Src1Alpha => glow::SRC1_ALPHA,
        BlendFactor::OneMinusSrc1Alpha => glow::ONE_MINUS_SRC1_ALPHA,
        _ => glow::ONE,
    }
}

pub(crate) fn mag_filter(filter: Filter) -> u32 {
    match filter {
        Filter::Linear => glow::LINEAR,
        _ => glow::NEAREST,
    }
}

/// OpenGL names the filters within and between mip levels together.
pub(crate) fn min_filter(within_level: Filter, between_levels: Filter) -> u32 {
    match (within_level, between_levels) {
        (Filter::Linear, Filter::Linear) => glow::LINEAR_MIPMAP_LINEAR,
        (Filter::Linear, _) => glow::LINEAR_MIPMAP_NEAREST,
        (_, Filter::Linear) => glow::NEAREST_MIPMAP_LINEAR,
        _ => glow::NEAREST_MIPMAP_NEAREST,
    }
}

#[inline]
pub(crate) fn index_type(format: IndexFormat) -> u32 {
    match format {
        IndexFormat::Uint16 => glow::UNSIGNED_SHORT,
        _ => glow::UNSIGNED_INT,
    }
}

/// The hint that `glBufferData` takes about how a buffer is used.
pub(crate) fn usage_hint(memory: Memory) -> u32 {
    match memory {
        Memory::Device | Memory::Shared | Memory::Table => glow::STATIC_COPY,
        Memory::Upload | Memory::Transient | Memory::Staging => glow::STREAM_DRAW,
        Memory::Readback => glow::STREAM_READ,
    }
}
