//! OpenGL's names for the core's enums.

use glow::*;
use rhi_core::backend::Channel;
use rhi_core::{
    AddressMode, BlendFactor, BlendOp, CompareOp, Stage, StencilOp, TextureKind, Topology,
};

/// ES has no 1D textures. They are 2D there, and SPIRV-Cross translates shaders to match.
pub(crate) fn target(kind: TextureKind, samples: u32, is_es: bool) -> u32 {
    match kind {
        TextureKind::D1 if !is_es => TEXTURE_1D,
        TextureKind::D1Array if !is_es => TEXTURE_1D_ARRAY,
        TextureKind::D2 if samples > 1 => TEXTURE_2D_MULTISAMPLE,
        TextureKind::D2Array if samples > 1 => TEXTURE_2D_MULTISAMPLE_ARRAY,
        TextureKind::D1Array | TextureKind::D2Array => TEXTURE_2D_ARRAY,
        TextureKind::D3 => TEXTURE_3D,
        TextureKind::Cube => TEXTURE_CUBE_MAP,
        TextureKind::CubeArray => TEXTURE_CUBE_MAP_ARRAY,
        _ => TEXTURE_2D,
    }
}

pub(crate) fn component_type(channel: Channel, bits: u32) -> u32 {
    match (channel, bits) {
        (Channel::Float, 16) => HALF_FLOAT,
        (Channel::Float, _) => FLOAT,
        (Channel::Snorm | Channel::Sint, 8) => BYTE,
        (Channel::Snorm | Channel::Sint, 16) => SHORT,
        (Channel::Snorm | Channel::Sint, _) => INT,
        (_, 8) => UNSIGNED_BYTE,
        (_, 16) => UNSIGNED_SHORT,
        _ => UNSIGNED_INT,
    }
}

pub(crate) fn stage(stage: Stage) -> u32 {
    match stage {
        Stage::Vertex => VERTEX_SHADER,
        Stage::TessellationControl => TESS_CONTROL_SHADER,
        Stage::TessellationEvaluation => TESS_EVALUATION_SHADER,
        Stage::Geometry => GEOMETRY_SHADER,
        Stage::Fragment => FRAGMENT_SHADER,
        _ => COMPUTE_SHADER,
    }
}

pub(crate) fn topology(topology: Topology) -> u32 {
    match topology {
        Topology::Points => POINTS,
        Topology::Lines => LINES,
        Topology::LineStrip => LINE_STRIP,
        Topology::TriangleStrip => TRIANGLE_STRIP,
        Topology::TriangleFan => TRIANGLE_FAN,
        Topology::Patches(_) => PATCHES,
        _ => TRIANGLES,
    }
}

pub(crate) fn address_mode(mode: AddressMode) -> u32 {
    match mode {
        AddressMode::Repeat => REPEAT,
        AddressMode::Mirror => MIRRORED_REPEAT,
        _ => CLAMP_TO_EDGE,
    }
}

pub(crate) fn compare(op: CompareOp) -> u32 {
    [
        NEVER, LESS, EQUAL, LEQUAL, GREATER, NOTEQUAL, GEQUAL, ALWAYS,
    ][op as usize]
}

pub(crate) fn stencil_op(op: StencilOp) -> u32 {
    [
        KEEP, ZERO, REPLACE, INCR, DECR, INVERT, INCR_WRAP, DECR_WRAP,
    ][op as usize]
}

pub(crate) fn blend_op(op: BlendOp) -> u32 {
    [FUNC_ADD, FUNC_SUBTRACT, FUNC_REVERSE_SUBTRACT, MIN, MAX][op as usize]
}

pub(crate) fn blend_factor(factor: BlendFactor) -> u32 {
    use BlendFactor::*;
    match factor {
        Zero => ZERO,
        SrcColor => SRC_COLOR,
        OneMinusSrcColor => ONE_MINUS_SRC_COLOR,
        DstColor => DST_COLOR,
        OneMinusDstColor => ONE_MINUS_DST_COLOR,
        SrcAlpha => SRC_ALPHA,
        OneMinusSrcAlpha => ONE_MINUS_SRC_ALPHA,
        DstAlpha => DST_ALPHA,
        OneMinusDstAlpha => ONE_MINUS_DST_ALPHA,
        ConstantColor => CONSTANT_COLOR,
        OneMinusConstantColor => ONE_MINUS_CONSTANT_COLOR,
        ConstantAlpha => CONSTANT_ALPHA,
        OneMinusConstantAlpha => ONE_MINUS_CONSTANT_ALPHA,
        SrcAlphaSaturate => SRC_ALPHA_SATURATE,
        Src1Color => SRC1_COLOR,
        OneMinusSrc1Color => ONE_MINUS_SRC1_COLOR,
        Src1Alpha => SRC1_ALPHA,
        OneMinusSrc1Alpha => ONE_MINUS_SRC1_ALPHA,
        _ => ONE,
    }
}
