//! The optional abilities of a device, and sets of them.

use crate::{Error, ErrorKind, Result, bail};
use std::fmt;

/// Declares [`Feature`] from one list, so that the variants, their names and [`Feature::ALL`] cannot disagree.
macro_rules! features {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// An optional capability, which not every device has.
        ///
        /// ```
        /// use rhi::{ErrorKind, Feature, Filter, SamplerDesc};
        ///
        /// # let rhi = rhi::open()?;
        /// let desc = SamplerDesc::new(Filter::Linear).anisotropy(2);
        /// match rhi.new_sampler(desc) {
        ///     Ok(_) => assert!(rhi.has(Feature::Anisotropy)),
        ///     Err(error) => assert_eq!(error.kind(), ErrorKind::MissingFeature(Feature::Anisotropy)),
        /// }
        /// assert_eq!("anisotropy".parse::<Feature>()?, Feature::Anisotropy);
        /// # Ok::<(), rhi::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Feature { $($(#[$doc])* $variant,)* }

        impl Feature {
            /// Every feature. Later releases add more.
            pub const ALL: &[Feature] = &[$(Self::$variant),*];

            /// Returns the feature's name, as `rhi probe` shows it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

features! {
    /// Compute pipelines, storage buffers and storage textures.
    Compute = "compute",
    /// Reading back what a shader wrote to a storage buffer.
    #[doc(alias = "ReadBackNonUniformBuffer")]
    StorageReadback = "storage_readback",
    /// Reading storage buffers and textures in the stages before rasterization.
    VertexStorage = "vertex_storage",
    /// Writing storage buffers and textures in the stages before rasterization.
    VertexStorageWrites = "vertex_storage_writes",
    /// Reading and writing storage buffers and textures in fragment shaders.
    FragmentStorage = "fragment_storage",
    /// Atomic operations on storage textures.
    TextureAtomics = "texture_atomics",
    /// Subgroup built-ins, barriers and elections in compute shaders.
    Subgroups = "subgroups",
    /// The subgroup votes `subgroupAll`, `subgroupAny` and `subgroupAllEqual`.
    SubgroupVote = "subgroup_vote",
    /// Subgroup sums, products, extremes and scans.
    SubgroupArithmetic = "subgroup_arithmetic",
    /// Subgroup ballots and broadcasts.
    SubgroupBallot = "subgroup_ballot",
    /// `subgroupShuffle` and `subgroupShuffleXor`.
    SubgroupShuffle = "subgroup_shuffle",
    /// `subgroupShuffleUp` and `subgroupShuffleDown`.
    SubgroupShuffleRelative = "subgroup_shuffle_relative",
    /// Clustered subgroup operations.
    SubgroupClustered = "subgroup_clustered",
    /// Quad broadcasts and swaps.
    SubgroupQuad = "subgroup_quad",
    /// Subgroup operations in vertex and fragment shaders.
    GraphicsSubgroups = "graphics_subgroups",
    /// 64-bit floats in shaders.
    Float64 = "float64",
    /// 64-bit integers in shaders.
    Int64 = "int64",
    /// Atomic operations on 64-bit integers in buffers.
    Int64Atomics = "int64_atomics",
    /// Arithmetic on 16-bit floats in shaders.
    Float16 = "float16",
    /// Arithmetic on 16-bit integers in shaders.
    Int16 = "int16",
    /// Arithmetic on 8-bit integers in shaders.
    Int8 = "int8",
    /// 16-bit values in storage and uniform buffers.
    Storage16 = "storage16",
    /// 8-bit values in storage and uniform buffers.
    Storage8 = "storage8",
    /// Measuring the GPU time of passes.
    Timestamps = "timestamps",
    /// Labels and debug groups reach graphics debuggers. Without this they are accepted and dropped.
    DebugMarkers = "debug_markers",
    /// Saving compiled pipelines. Without this the saved cache is empty.
    #[doc(alias = "PipelineCacheDataLoadSave")]
    PipelineCache = "pipeline_cache",
    /// The GPU copies straight to and from `HostMemory`. Without this such memory is staged like any other.
    HostMemory = "host_memory",
    /// Native handles, native commands and wrapped resources.
    NativeInterop = "native_interop",
    /// Tessellation stages and patches.
    Tessellation = "tessellation",
    /// The geometry stage, and `gl_PrimitiveID` and `gl_Layer` in fragment shaders.
    GeometryShader = "geometry_shader",
    /// Drawing to several layers in one render pass.
    Multiview = "multiview",
    /// A base vertex other than 0 in indexed draws.
    BaseVertex = "base_vertex",
    /// Instance data that advances once in several instances.
    #[doc(alias = "CustomInstanceStepRate")]
    InstanceStepRate = "instance_step_rate",
    /// `gl_BaseVertex`, `gl_BaseInstance` and `gl_DrawID` in shaders.
    #[doc(alias = "ShaderDrawParameters")]
    DrawParameters = "draw_parameters",
    /// Draws whose arguments come from a buffer, one or several at a time.
    #[doc(alias = "DrawIndirectMulti")]
    DrawIndirect = "draw_indirect",
    /// A first instance other than 0 in indirect arguments.
    DrawIndirectFirstInstance = "draw_indirect_first_instance",
    /// Indirect draws whose number comes from a buffer.
    DrawIndirectCount = "draw_indirect_count",
    /// The triangle fan topology.
    #[doc(alias = "TriangleFanTopology")]
    TriangleFans = "triangle_fans",
    /// `flat` inputs come from a primitive's first vertex. Without this they come from its last.
    FirstProvokingVertex = "first_provoking_vertex",
    /// Points whose size is set through `gl_PointSize`, and `gl_PointCoord`.
    #[doc(alias = "VertexShaderPointSize")]
    PointSize = "point_size",
    /// Line widths other than 1.
    WideLines = "wide_lines",
    /// Drawing polygons as outlines.
    #[doc(alias = "NonFillPolygonMode")]
    Wireframe = "wireframe",
    /// Clamping depth instead of clipping at the near and far planes.
    DepthClamp = "depth_clamp",
    /// `gl_ClipDistance` in shaders.
    ClipDistance = "clip_distance",
    /// `gl_CullDistance` in shaders.
    CullDistance = "cull_distance",
    /// Different blending or write masks for each colour attachment.
    #[doc(alias = "PerRenderTargetBlending")]
    IndependentBlend = "independent_blend",
    /// Blend factors that read the fragment shader's second output.
    DualSourceBlend = "dual_source_blend",
    /// `gl_SampleID`, `gl_SamplePosition` and per-sample inputs.
    #[doc(alias = "SampleVariables")]
    SampleShading = "sample_shading",
    /// Reading multisampled textures in shaders. Drawing to them and resolving them always works.
    MultisampleTextures = "multisample_textures",
    /// Multisampled textures with layers.
    MultisampleArrays = "multisample_arrays",
    /// Resolving a multisampled depth attachment.
    #[doc(alias = "ResolveDepthStencil")]
    DepthResolve = "depth_resolve",
    /// Reading back the stencil aspect of a texture.
    StencilReadback = "stencil_readback",
    /// Sampled views with another format, kind, level range or layer range than their texture's.
    #[doc(alias = "TextureArrayRange")]
    TextureViews = "texture_views",
    /// Arrays of cube maps.
    CubeArrays = "cube_arrays",
    /// 1D textures with mip levels or layers, or as render targets.
    #[doc(alias = "OneDimensionalTextureMipmaps")]
    Texture1dExtended = "texture_1d_extended",
    /// Indexing an array of textures or samplers by a variable. Constant indices always work.
    TextureBindingArrays = "texture_binding_arrays",
    /// Anisotropic filtering.
    Anisotropy = "anisotropy",
    /// A sampler's bias of the mip level.
    LodBias = "lod_bias",
    /// A pipeline's sample mask, which limits the samples of each pixel that it draws to.
    SampleMask = "sample_mask",
    /// Clamping the depth bias of a pipeline.
    DepthBiasClamp = "depth_bias_clamp",
    /// Occlusion queries that count their samples.
    OcclusionCounts = "occlusion_counts",
    /// Writing `gl_Layer` or `gl_ViewportIndex` with no geometry stage.
    VertexLayer = "vertex_layer",
    /// Several viewports, and `gl_ViewportIndex`.
    MultipleViewports = "multiple_viewports",
    /// Pipelines that shade several pixels at once, and `gl_ShadingRateEXT`.
    #[doc(alias = "VariableRateShading")]
    ShadingRate = "shading_rate",
    /// Shading rates that come from a texture.
    #[doc(alias = "VariableRateShadingMapWithTexture")]
    ShadingRateImage = "shading_rate_image",
    /// Samplers that give a border colour outside a texture.
    BorderColors = "border_colors",
    /// Sampled views that rearrange their channels.
    TextureSwizzle = "texture_swizzle",
    /// Sampled views of a stencil.
    StencilSampling = "stencil_sampling",
    /// Buffers that shaders read or write as texels, such as a `samplerBuffer`.
    BufferTextures = "buffer_textures",
    /// Indexing an array of uniform or storage blocks by a variable. Constant indices always work.
    BufferBindingArrays = "buffer_binding_arrays",
    /// Compressed textures whose size is no multiple of their blocks.
    PartialBlocks = "partial_blocks",
    /// Vertex attributes with blue first.
    BgraVertices = "bgra_vertices",
    /// Vertex attributes of signed 10-bit numbers.
    SignedPackedVertices = "signed_packed_vertices",
    /// Matrices that a subgroup multiplies together, as on tensor cores. `Rhi::cooperative_matrices` lists their shapes.
    CooperativeMatrices = "cooperative_matrices",
    /// Dot products of integers, such as `dotPacked4x8EXT`. WGSL's `dot4I8Packed` needs no feature.
    IntegerDotProducts = "integer_dot_products",
    /// Atomic sums, exchanges, loads and stores of 32-bit floats in buffers.
    FloatAtomics = "float_atomics",
    /// Choosing the size of a compute pipeline's subgroups.
    SubgroupSizeControl = "subgroup_size_control",
    /// Shaders that reach buffers by their addresses.
    BufferAddresses = "buffer_addresses",
    /// Bindless tables of textures and of buffers, and indices into arrays of resources that differ
    /// between invocations.
    Bindless = "bindless",
    /// The task and mesh stages.
    MeshShaders = "mesh_shaders",
    /// Acceleration structures, and ray queries in any stage. It is off unless `Options::request` names it.
    RayQueries = "ray_queries",
    /// Acceleration structures, and ray-tracing pipelines. It is off unless `Options::request` names it.
    RayTracing = "ray_tracing",
/// Importing memory that another API or process has exported, and on Vulkan exporting it too.
ExternalMemory = "external_memory",
/// Importing semaphores that another API or process has exported, and on Vulkan exporting them too.
ExternalSemaphores = "external_semaphores",
}

impl Feature {
    /// Whether turning it on slows the opening of a device, so that a program has to ask for it.
    #[doc(hidden)]
    pub fn waits_for_request(self) -> bool {
        matches!(self, Self::RayQueries | Self::RayTracing)
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Parses a feature's [name](Feature::name), in upper or lower case.
impl std::str::FromStr for Feature {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        for &feature in Self::ALL {
            if feature.name().eq_ignore_ascii_case(name.trim()) {
                return Ok(feature);
            }
        }
        bail!(
            InvalidInput,
            "`{name}` is not a feature; `rhi probe` lists them"
        )
    }
}

/// A set of [`Feature`]s.
///
/// ```
/// use rhi::{Feature, Features, Stage};
///
/// # let rhi = rhi::open()?;
/// // List what a shader needs and this device lacks.
/// let shader = rhi::bake::glsl(Stage::Compute, "buffer B { double x; }; void main() { x *= x; }")?;
/// let needed = shader.entry_points().flat_map(|entry| entry.required_features);
/// let missing: Features = needed.filter(|&feature| !rhi.has(feature)).collect();
/// assert_eq!(missing.contains(Feature::Float64), !rhi.has(Feature::Float64));
/// assert_eq!(rhi.new_compute_pipeline(&shader).is_ok(), missing.is_empty());
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Features(u128);

impl Features {
    /// The bit that stands for `feature` in a set.
    fn bit(feature: Feature) -> u128 {
        1 << feature as u32
    }

    /// Says whether `feature` is in the set.
    pub fn contains(self, feature: Feature) -> bool {
        self.0 & Self::bit(feature) != 0
    }

    /// Adds `feature` to the set.
    pub fn insert(&mut self, feature: Feature) {
        self.0 |= Self::bit(feature);
    }

    /// Takes `feature` out of the set.
    pub fn remove(&mut self, feature: Feature) {
        self.0 &= !Self::bit(feature);
    }

    /// Says whether the set holds no feature.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Iterates over the features in the set.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL
            .iter()
            .copied()
            .filter(move |&feature| self.contains(feature))
    }

    /// Fails with [`ErrorKind::MissingFeature`] unless `feature` is in the set. The message names `purpose`.
    #[doc(hidden)]
    pub fn require(self, feature: Feature, purpose: impl fmt::Display) -> Result<()> {
        if self.contains(feature) {
            return Ok(());
        }
        let mut remedy = String::new();
        if feature.waits_for_request() {
            remedy = format!("open it with `Options::request(Feature::{feature:?})` and ");
        }
        let message = format!(
            "{purpose} needs the feature `{feature}`, which this device lacks; \
             {remedy}check `Rhi::has(Feature::{feature:?})` first, or choose a device that has it"
        );
        Err(Error::new(ErrorKind::MissingFeature(feature), message))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        let mut set = Self::default();
        set.extend(features);
        set
    }
}

impl Extend<Feature> for Features {
    fn extend<I: IntoIterator<Item = Feature>>(&mut self, features: I) {
        for feature in features {
            self.insert(feature);
        }
    }
}

impl IntoIterator for Features {
    type Item = Feature;
    type IntoIter = std::vec::IntoIter<Feature>;

    fn into_iter(self) -> Self::IntoIter {
        Vec::from_iter(self.iter()).into_iter()
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
