//! The interface of a shader: its resources, constants, inputs and outputs.

use crate::{DataType, Features, Scalar, ScalarType};
use std::fmt;

/// A shader stage, which is a shader's place in a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// The vertex stage, which runs once per vertex.
    Vertex,
    /// The tessellation control stage, which decides how finely a patch is divided.
    TessellationControl,
    /// The tessellation evaluation stage, which places each vertex of a divided patch.
    TessellationEvaluation,
    /// The geometry stage, which runs once per primitive and emits other primitives.
    Geometry,
    /// The fragment stage, which runs once per pixel or sample.
    Fragment,
    /// The compute stage, which runs in workgroups outside any drawing.
    Compute,
    /// The task stage, each of whose workgroups decides how many mesh workgroups follow.
    Task,
    /// The mesh stage, each of whose workgroups outputs some vertices and primitives.
    Mesh,
    /// The ray generation stage, which runs once for each point of a trace's grid and starts its
    /// rays.
    RayGeneration,
    /// The any-hit stage, which accepts or ignores a hit on geometry that is not opaque.
    AnyHit,
    /// The closest-hit stage, which runs for the nearest hit of a ray.
    ClosestHit,
    /// The miss stage, which runs for a ray that hits nothing.
    Miss,
    /// The intersection stage, which finds a ray's hits inside a box.
    Intersection,
    /// The callable stage, which runs when another ray-tracing stage calls it.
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

/// The interface of one entry point of a shader: its resources, constants, inputs and outputs.
///
/// ```
/// use rhi::Stage;
///
/// let glsl = "layout(local_size_x = 64) in;
///     layout(set = 1, binding = 2) buffer Counts { uint counts[]; };
///     void main() { counts[gl_GlobalInvocationID.x] = 1; }";
/// let shader = rhi::bake::glsl(Stage::Compute, glsl)?;
/// let reflection = shader.entry_points().next().unwrap();
/// assert_eq!(reflection.workgroup_size, [64, 1, 1]);
///
/// let counts = &reflection.resources[0];
/// assert_eq!(counts.name, "Counts");
/// assert_eq!((counts.set, counts.binding), (1, 2));
/// assert!(counts.written && !counts.read);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reflection {
    /// The stage that the entry point is written for.
    pub stage: Stage,
    /// The name of the entry point's function.
    pub entry_point: String,
    /// The buffers, textures and samplers, in the order of declaration.
    pub resources: Vec<Resource>,
    /// The OpenGL-style uniforms that are declared outside any block, gathered into one block.
    pub loose_uniforms: Option<Block>,
    /// The block of push constants, if the entry point uses one.
    pub push_constants: Option<Block>,
    /// The `shaderRecordEXT` block of a ray-tracing stage, if the entry point uses one.
    pub shader_record: Option<Block>,
    /// The specialization constants that the shader declares.
    pub constants: Vec<Constant>,
    /// The inputs that the entry point reads, built-ins aside.
    pub inputs: Vec<Varying>,
    /// The outputs of the entry point, built-ins aside.
    pub outputs: Vec<Varying>,
    /// The number of invocations in a workgroup along each axis. All three are 1 in a stage that
    /// has no workgroups.
    pub workgroup_size: [u32; 3],
    /// The id of the constant that sets the workgroup size along each axis, if any.
    pub workgroup_size_constants: [Option<u32>; 3],
    /// The size of a workgroup's shared memory, in bytes.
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
    /// The block's members and their layout.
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
    /// The length of an array of resources; otherwise 1. It is 0 for a runtime-sized array, which
    /// takes a table.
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

/// The kind of a shader's [`Resource`]: a buffer, a texture, a sampler or an acceleration
/// structure.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResourceKind {
    /// A uniform buffer, declared as a `uniform` block.
    UniformBuffer(Block),
    /// A storage buffer, declared as a `buffer` block.
    StorageBuffer(Block),
    /// A texture with its sampler, such as `sampler2D`.
    SampledTexture(TextureType),
    /// A texture without a sampler, such as `texture2D`.
    Texture(TextureType),
    /// A texture for loads and stores, such as `image2D`.
    StorageTexture(TextureType),
    /// A sampler without a texture.
    Sampler,
    /// A top-level acceleration structure, declared as an `accelerationStructureEXT`.
    AccelerationStructure,
}

impl ResourceKind {
    /// Returns the block of a uniform or storage buffer, or `None` for any other resource.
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

/// The type of texture that a shader expects at a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TextureType {
    /// The shape of the texture.
    pub kind: TextureKind,
    /// The type of number that the texels read as.
    pub sample_type: SampleType,
    /// Whether the texture has several samples per texel.
    pub multisampled: bool,
    /// Whether the shader declares the texture as a depth texture.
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
    /// A 1D texture, which is one row of texels.
    D1,
    /// An array of 1D textures.
    D1Array,
    /// A 2D texture.
    D2,
    /// An array of 2D textures.
    D2Array,
    /// A 3D texture, also called a volume.
    D3,
    /// A cube map, with six square layers: +X, -X, +Y, -Y, +Z, -Z.
    Cube,
    /// An array of cube maps, with six layers each.
    CubeArray,
    /// A buffer texture, which is one row of texels in a buffer. Only shaders have this shape; it
    /// is bound by `Binding::buffer_texture`.
    Buffer,
}

/// The type of number that a shader reads from the texels of a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SampleType {
    /// Texels read as floats. Normalized and depth formats read as these too.
    Float,
    /// Texels read as signed integers.
    Int,
    /// Texels read as unsigned integers.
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

/// An input or output variable of a shader stage.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Varying {
    /// The name of the variable. It is empty if the shader has no debug names.
    pub name: String,
    /// The first location that the variable takes.
    pub location: u32,
    /// The first component that the variable takes in its first location.
    pub component: u32,
    /// The blend source index of an output: 1 for the second source of dual-source blending, and
    /// otherwise 0.
    pub index: u32,
    /// The type of the variable for one vertex.
    pub ty: DataType,
}
