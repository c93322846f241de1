//! The interface of a shader: its resources, constants, inputs and outputs.

use crate::{DataType, Features, Scalar, ScalarType};
use std::fmt;

/// A shader's place in a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// Runs once per vertex.
    Vertex,
    /// Decides how finely a patch is divided.
    TessellationControl,
    /// Places each vertex of a divided patch.
    TessellationEvaluation,
    /// Runs once per primitive, and emits others.
    Geometry,
    /// Runs once per pixel or sample.
    Fragment,
    /// Runs in workgroups, outside any drawing.
    Compute,
    /// Runs in workgroups, each of which decides how many of the mesh stage's follow.
    Task,
    /// Runs in workgroups, each of which makes some vertices and primitives.
    Mesh,
    /// Runs once for each point of a trace's grid, and starts its rays.
    RayGeneration,
    /// Accepts or ignores a hit on geometry that is not opaque.
    AnyHit,
    /// Runs for the nearest hit of a ray.
    ClosestHit,
    /// Runs for a ray that hits nothing.
    Miss,
    /// Finds the hits inside a box.
    Intersection,
    /// Runs when another stage of ray tracing calls it.
    Callable,
}

#[doc(hidden)]
impl Stage {
    pub const ALL: [Self; 14] = [
        Self::Vertex,
        Self::TessellationControl,
        Self::TessellationEvaluation,
        Self::Geometry,
        Self::Fragment,
        Self::Compute,
        Self::Task,
        Self::Mesh,
        Self::RayGeneration,
        Self::AnyHit,
        Self::ClosestHit,
        Self::Miss,
        Self::Intersection,
        Self::Callable,
    ];

    pub fn is_ray_tracing(self) -> bool {
        (Self::RayGeneration..=Self::Callable).contains(&self)
    }

    pub fn has_workgroups(self) -> bool {
        matches!(self, Self::Compute | Self::Task | Self::Mesh)
    }

    pub fn precedes_rasterization(self) -> bool {
        self < Self::Fragment || matches!(self, Self::Task | Self::Mesh)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Vertex => "vertex",
            Self::TessellationControl => "tessellation control",
            Self::TessellationEvaluation => "tessellation evaluation",
            Self::Geometry => "geometry",
            Self::Fragment => "fragment",
            Self::Compute => "compute",
            Self::Task => "task",
            Self::Mesh => "mesh",
            Self::RayGeneration => "ray generation",
            Self::AnyHit => "any-hit",
            Self::ClosestHit => "closest-hit",
            Self::Miss => "miss",
            Self::Intersection => "intersection",
            Self::Callable => "callable",
        })
    }
}

/// The interface of one entry point.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reflection {
    /// The stage that the entry point is written for.
    pub stage: Stage,
    /// The name of the entry point's function.
    pub entry_point: String,
    /// The buffers, textures and samplers, in the order of declaration.
    pub resources: Vec<Resource>,
    /// The OpenGL-style uniforms that are declared outside any block, gathered into one.
    pub loose_uniforms: Option<Block>,
    /// The block of push constants, if the entry point uses one.
    pub push_constants: Option<Block>,
    /// The `shaderRecordEXT` block of a stage of ray tracing, if it uses one.
    pub shader_record: Option<Block>,
    /// The specialization constants that the shader declares.
    pub constants: Vec<Constant>,
    /// The inputs that the entry point reads, built-ins aside.
    pub inputs: Vec<Varying>,
    /// The outputs of the entry point, built-ins aside.
    pub outputs: Vec<Varying>,
    /// Invocations in a workgroup along each axis. All 1 in a stage that has no workgroups.
    pub workgroup_size: [u32; 3],
    /// The id of the constant that sets the workgroup size along each axis, if any.
    pub workgroup_size_constants: [Option<u32>; 3],
    /// Bytes of shared memory in a workgroup.
    pub shared_memory_size: u64,
    /// The features that a device needs to run the entry point.
    pub required_features: Features,
    /// Whether it reads memory through an address.
    #[doc(hidden)]
    pub reads_addresses: bool,
    /// Whether it writes memory through an address.
    #[doc(hidden)]
    pub writes_addresses: bool,
}

/// The contents of a buffer, of the push constants or of the loose uniforms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Block {
    /// The members and their layout.
    pub ty: DataType,
    /// The bytes that initialisers give to loose uniforms; empty if there are none.
    pub initial_data: Vec<u8>,
}

/// A buffer, texture or sampler that a shader declares.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Resource {
    /// The name of the variable, or of the block. Empty if the shader has no debug names.
    pub name: String,
    /// A block's instance name, if it has one. Either name binds it.
    pub instance_name: String,
    /// The number of the set that the resource belongs to.
    pub set: u32,
    /// The binding number of the resource within its set.
    pub binding: u32,
    /// The length of an array of resources; otherwise 1. It is 0 for an array of open length, which takes a table.
    pub count: u32,
    /// The kind of resource, with its block or texture type.
    pub kind: ResourceKind,
    /// Whether the entry point refers to the resource at all. Unused resources need no binding.
    pub used: bool,
    /// Whether the code reads the resource, whatever its qualifiers say.
    pub read: bool,
    /// Whether the code writes the resource, whatever its qualifiers say.
    pub written: bool,
    /// For a texture or sampler, whether it is sampled with a depth comparison.
    pub compared: bool,
    /// For a texture, the indices of the resources whose samplers it is sampled through.
    #[doc(hidden)]
    pub samplers: Vec<usize>,
    /// For a texture or sampler, whether it takes part in a lookup that wgpu lacks, which the shader then imitates.
    #[doc(hidden)]
    pub needs_sampler_state: bool,
}

/// What a [`Resource`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResourceKind {
    /// A `uniform` block.
    UniformBuffer(Block),
    /// A `buffer` block.
    StorageBuffer(Block),
    /// A texture with its sampler, such as `sampler2D`.
    SampledTexture(TextureType),
    /// A texture alone, such as `texture2D`.
    Texture(TextureType),
    /// A texture for loads and stores, such as `image2D`.
    StorageTexture(TextureType),
    /// A sampler alone.
    Sampler,
    /// An `accelerationStructureEXT`.
    AccelerationStructure,
}

impl ResourceKind {
    /// The contents of a uniform or storage buffer.
    pub fn block(&self) -> Option<&Block> {
        match self {
            Self::UniformBuffer(block) | Self::StorageBuffer(block) => Some(block),
            _ => None,
        }
    }

    /// Whether this is a storage buffer or a storage texture, which are all that a shader can write.
    pub(crate) fn is_storage(&self) -> bool {
        matches!(self, Self::StorageBuffer(_) | Self::StorageTexture(_))
    }
}

impl fmt::Display for ResourceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::UniformBuffer(_) => "uniform buffer",
            Self::StorageBuffer(_) => "storage buffer",
            Self::SampledTexture(_) => "sampled texture",
            Self::Texture(_) => "texture",
            Self::StorageTexture(_) => "storage texture",
            Self::Sampler => "sampler",
            Self::AccelerationStructure => "acceleration structure",
        })
    }
}

/// The texture that a shader expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TextureType {
    /// The shape of the texture.
    pub kind: TextureKind,
    /// The type of number that the texels read as.
    pub sample_type: SampleType,
    /// Whether the texture has several samples per texel.
    pub multisampled: bool,
    /// Whether the shader declares it as a depth texture.
    pub depth: bool,
    /// A storage texture's format qualifier, such as `rgba8`. With none, the bound texture decides.
    pub format_qualifier: Option<&'static str>,
}

impl TextureType {
    /// The format that stands in for a storage texture's missing qualifier, until a texture is bound.
    #[doc(hidden)]
    pub fn stand_in_format(&self) -> &'static str {
        match self.sample_type {
            SampleType::Int => "r32i",
            SampleType::Uint => "r32ui",
            _ => "r32f",
        }
    }
}

/// The shape of a texture or of a view of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TextureKind {
    /// One row.
    D1,
    /// Layers of one row each.
    D1Array,
    /// A picture.
    D2,
    /// Layers of pictures.
    D2Array,
    /// A volume.
    D3,
    /// Six square layers: +X, -X, +Y, -Y, +Z, -Z.
    Cube,
    /// Cubes of six layers each.
    CubeArray,
    /// One row that lies in a buffer. Only shaders have this shape; it is bound by `Binding::buffer_texture`.
    Buffer,
}

/// What the texels of a format read as in a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SampleType {
    /// Floats. Normalized and depth formats read as these too.
    Float,
    /// Signed integers.
    Int,
    /// Unsigned integers.
    Uint,
}

/// A specialization constant.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Constant {
    /// The name of the constant. It is empty if there is none, as with `local_size_x_id`.
    pub name: String,
    /// The `constant_id` that the shader gives to the constant.
    pub id: u32,
    /// The type of the constant.
    pub ty: ScalarType,
    /// The value that the constant has unless a pipeline gives another.
    pub default: Scalar,
}

/// An input or output of a stage.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Varying {
    /// The name of the variable. It is empty if the shader has no debug names.
    pub name: String,
    /// The first location that the variable takes.
    pub location: u32,
    /// The first component that the variable takes in its first location.
    pub component: u32,
    /// 1 for the second source of dual-source blending; otherwise 0.
    pub index: u32,
    /// The type of the variable for one vertex.
    pub ty: DataType,
}
