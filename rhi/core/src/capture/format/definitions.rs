//! The descriptions of objects.

use super::{Bytes, Call, Id, Number, Slice, View};
use crate::capture::{Flags, Name};
use crate::types::{
    AddressMode, BlendFactor, BlendOp, BorderColor, BufferUsage, ColorMask, CompareOp, CullMode,
    Filter, FrontFace, IndexFormat, StencilOp, TextureFormat, TextureUsage, Topology, VertexFormat,
};
use rhi_shader::{Stage, TextureKind};
use serde::{Deserialize, Serialize};

/// An object. Those that it names have been defined before it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Definition {
    Buffer {
        label: String,
        usage: Flags<BufferUsage>,
        size: u64,
    },
    Texture(Texture),
    Sampler(Sampler),
    Bindings(Vec<Binding>),
    /// A shader package.
    Shader(Bytes),
    Pipeline(Box<Pipeline>),
    CommandList(Vec<Call>),
    DrawList {
        layout: TargetLayout,
        calls: Vec<Call>,
    },
    /// With no kind of texture, it holds buffers.
    Table {
        label: String,
        kind: Option<Name<TextureKind>>,
        slots: u32,
    },
    Blas {
        label: String,
        geometries: Vec<Geometry>,
        is_updatable: bool,
    },
    Tlas {
        label: String,
        max_instances: u32,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Texture {
    pub label: String,
    pub kind: Name<TextureKind>,
    pub format: Name<TextureFormat>,
    pub size: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
    pub usage: Flags<TextureUsage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sampler {
    pub label: String,
    /// For magnifying, for minifying, and between levels.
    pub filters: [Name<Filter>; 3],
    pub address_modes: [Name<AddressMode>; 3],
    pub border_color: Name<BorderColor>,
    pub compare: Option<Name<CompareOp>>,
    pub anisotropy: u32,
    pub lod_range: [f32; 2],
    pub lod_bias: f32,
}

/// Names a binding or a constant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Key {
    Number(u32),
    Name(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    pub key: Key,
    pub resource: Resource,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Resource {
    Buffers(Vec<Slice>),
    BufferTexture {
        slice: Slice,
        format: Name<TextureFormat>,
    },
    /// Either list may be empty. Otherwise they pair up.
    Textures {
        views: Vec<View>,
        samplers: Vec<Id>,
    },
    Table(Id),
    Tlas(Id),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Geometry {
    pub data: Slice,
    /// Boxes have none.
    pub vertex_stride: Option<u32>,
    pub indices: Option<Indices>,
    pub is_opaque: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Indices {
    pub format: Name<IndexFormat>,
    pub data: Slice,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pipeline {
    pub label: String,
    pub constants: Vec<Constant>,
    pub dynamic_offsets: Vec<DynamicOffset>,
    pub transient_blocks: Vec<String>,
    /// Whether its shaders reach memory by addresses, which mean nothing in a replay.
    pub uses_addresses: bool,
    pub kind: PipelineKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Constant {
    pub key: Key,
    pub value: Number,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DynamicOffset {
    pub set: u32,
    pub key: Key,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PipelineKind {
    Compute {
        shaders: Shaders,
        workgroup_size: Option<[u32; 3]>,
        subgroup_size: Option<u32>,
    },
    Graphics(Box<Graphics>),
    /// The lists are of the records for ray generation, misses, hits and callables.
    RayTracing {
        records: [Vec<ShaderRecord>; 4],
        max_recursion: u32,
    },
}

/// Packages, with the entry points that were chosen among theirs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shaders {
    pub packages: Vec<Id>,
    pub entry_points: Vec<EntryPoint>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryPoint {
    pub stage: Name<Stage>,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShaderRecord {
    pub shaders: Shaders,
    pub data: Bytes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Graphics {
    pub shaders: Shaders,
    pub target: TargetLayout,
    pub vertex_layouts: Vec<VertexLayout>,
    pub primitives: Primitives,
    pub cull_mode: Name<CullMode>,
    pub front_face: Name<FrontFace>,
    pub is_wireframe: bool,
    pub line_width: f32,
    pub depth_bias_constant: i32,
    pub depth_bias_slope: f32,
    pub depth_bias_clamp: f32,
    pub clamps_depth: bool,
    pub depth_compare: Name<CompareOp>,
    pub writes_depth: bool,
    /// Front, and then back.
    pub stencil: Option<[StencilFace; 2]>,
    /// For reading, and then for writing.
    pub stencil_masks: [u8; 2],
    pub has_alpha_to_coverage: bool,
    pub sample_mask: u32,
    pub shading_rate: [u32; 2],
    pub blend: Blend,
    pub target_blends: Vec<TargetBlend>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Primitives {
    Plain(Name<Topology>),
    Patches(u32),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetLayout {
    pub colors: Vec<Name<TextureFormat>>,
    pub depth_stencil: Option<Name<TextureFormat>>,
    pub samples: u32,
    pub views: u32,
    pub has_shading_rate_image: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VertexLayout {
    pub stride: u32,
    pub step_rate: Option<u32>,
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attribute {
    pub location: u32,
    pub format: Name<VertexFormat>,
    pub offset: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StencilFace {
    pub compare: Name<CompareOp>,
    pub fail: Name<StencilOp>,
    pub depth_fail: Name<StencilOp>,
    pub pass: Name<StencilOp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetBlend {
    pub attachment: u32,
    pub blend: Blend,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blend {
    pub color: Equation,
    pub alpha: Equation,
    pub mask: Flags<ColorMask>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Equation {
    pub source: Name<BlendFactor>,
    pub destination: Name<BlendFactor>,
    pub op: Name<BlendOp>,
}
