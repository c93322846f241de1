//! The limits of a device.

/// Shaders number their sets below this.
pub const MAX_SETS: usize = 8;
/// The most vertex buffers that rhi offers on any device.
pub(crate) const MAX_VERTEX_BUFFERS: usize = 16;
/// The most viewports that rhi offers on any device.
pub(crate) const MAX_VIEWPORTS: u32 = 16;
/// The value of [`Limits::max_frames_in_flight`].
pub(crate) const MAX_FRAMES_IN_FLIGHT: usize = 16;
/// The value of [`Limits::readback_latency_frames`].
pub(crate) const WINDOW_FRAMES_IN_FLIGHT: usize = 2;

/// Defines [`Limits`], and what has to list every one of its fields.
macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident: $ty:ty,)*) => {
        /// The device's own limits. Whatever they allow works.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        #[doc(alias = "ResourceLimit")]
        pub struct Limits {
            $($(#[$doc])* pub $name: $ty,)*
        }

        /// Limits that allow nothing, for a backend to fill in.
        pub fn no_limits() -> Limits {
            Limits { $($name: Default::default(),)* }
        }

        impl Limits {
            /// The name and value of every limit that is made of whole numbers: three if it has
            /// axes, and otherwise one.
            pub fn iter(&self) -> impl Iterator<Item = (&'static str, Vec<u64>)> + use<> {
                [$((stringify!($name), self.$name.numbers())),*].into_iter()
            }
        }
    };
}

limits! {
    /// How many workgroups one dispatch may run along X, Y and Z. This is the limit on a dispatch.
    #[doc(alias = "MaxThreadGroupsPerDimension")]
    max_workgroup_count: [u32; 3],
    /// How large one workgroup (the shader's `local_size`) may be along X, Y and Z. This does not
    /// limit a dispatch.
    #[doc(alias = "MaxThreadGroupX", alias = "MaxThreadGroupY", alias = "MaxThreadGroupZ")]
    max_workgroup_size: [u32; 3],
    /// How large the product of a workgroup's three sizes may be.
    #[doc(alias = "MaxThreadsPerThreadGroup")]
    max_workgroup_invocations: u32,
    /// Bytes of shared memory in a workgroup.
    max_shared_memory_size: u64,
    /// The fewest invocations in a subgroup; 0 without subgroups.
    min_subgroup_size: u32,
    /// The most invocations in a subgroup; 0 without subgroups.
    max_subgroup_size: u32,
    /// Subgroups in a workgroup whose pipeline chooses their size; 0 without that choice.
    max_workgroup_subgroups: u32,
    /// Bytes in a buffer. Memory may run out sooner.
    max_buffer_size: u64,
    /// Bytes in one storage buffer binding.
    max_storage_buffer_range: u64,
    /// Bytes in one uniform block.
    #[doc(alias = "MaxUniformBufferRange")]
    max_uniform_buffer_range: u64,
    /// The offset of a storage buffer binding is a multiple of this.
    storage_buffer_alignment: u32,
    /// The offset of a uniform buffer binding is a multiple of this.
    #[doc(alias = "ubufAlignment")]
    uniform_buffer_alignment: u32,
    /// Bytes of push constants.
    #[doc(alias = "MaxPushConstantsSize")]
    max_push_constant_size: u32,
    /// Binding sets that one pipeline uses. Loose and transient uniforms together take one.
    max_binding_sets: u32,
    /// Uniform buffers with dynamic offsets in a pipeline. Each block of loose or transient
    /// uniforms is one.
    max_dynamic_uniform_buffers: u32,
    /// Storage buffers with dynamic offsets in a pipeline.
    max_dynamic_storage_buffers: u32,
    /// Uniform buffers in one stage.
    max_uniform_buffers_per_stage: u32,
    /// Storage buffers in any one stage.
    #[doc(alias = "MaxVertexStorageBuffers", alias = "MaxFragmentStorageBuffers")]
    max_storage_buffers_per_stage: u32,
    /// Storage buffers in a compute shader, which may have more than the other stages.
    max_compute_storage_buffers: u32,
    /// Sampled textures in one stage.
    max_sampled_textures_per_stage: u32,
    /// Samplers in one stage.
    max_samplers_per_stage: u32,
    /// Storage textures in one stage.
    max_storage_textures_per_stage: u32,
    /// Width and height of a 1D or 2D texture.
    #[doc(alias = "TextureSizeMax")]
    max_texture_size: u32,
    /// Width, height and depth of a 3D texture.
    max_texture_size_3d: u32,
    /// The side of a cube map.
    max_texture_size_cube: u32,
    /// Layers in a texture, six to a cube.
    #[doc(alias = "TextureArraySizeMax")]
    max_texture_layers: u32,
    /// Texels in a buffer texture. Its offset is a multiple of `buffer_texture_alignment`.
    max_buffer_texture_size: u32,
    /// The offset of a buffer texture is a multiple of this.
    buffer_texture_alignment: u32,
    /// A sampler's anisotropy.
    max_anisotropy: u32,
    /// Colour attachments in a render pass.
    #[doc(alias = "MaxColorAttachments")]
    max_color_attachments: u32,
    /// Layers that one render pass draws to, with multiview.
    max_multiview_count: u32,
    /// Viewports that a shader can choose among.
    max_viewports: u32,
    /// The side, in pixels, of the square that one texel of a shading rate image stands for; 0 without such images.
    #[doc(alias = "ShadingRateImageTileSize")]
    shading_rate_tile_size: u32,
    /// Vertex attributes, whose locations are below this.
    #[doc(alias = "MaxVertexInputs")]
    max_vertex_attributes: u32,
    /// Vertex buffers in a pipeline.
    max_vertex_buffers: u32,
    /// Bytes between vertices.
    max_vertex_stride: u32,
    /// Locations passed from one stage to the next.
    #[doc(alias = "MaxVertexOutputs")]
    max_varyings: u32,
    /// Control points in a patch.
    max_patch_size: u32,
    /// Slots in one table, and textures and buffers in all tables together. One that has left its slot counts until the
    /// frame that removed it is complete.
    max_table_members: u32,
    /// How many workgroups of a task or mesh stage one draw may run along X, Y and Z.
    max_mesh_workgroup_count: [u32; 3],
    /// How large the product of those three numbers may be.
    max_mesh_workgroups: u32,
    /// How large one workgroup of a task or mesh stage may be along X, Y and Z.
    max_mesh_workgroup_size: [u32; 3],
    /// How large the product of those three sizes may be.
    max_mesh_workgroup_invocations: u32,
    /// Bytes of shared memory and payload together, in a workgroup of a task or mesh stage.
    max_mesh_shared_memory_size: u64,
    /// Vertices that a workgroup of a mesh stage makes.
    max_mesh_vertices: u32,
    /// Primitives that a workgroup of a mesh stage makes.
    max_mesh_primitives: u32,
    /// Bytes that a task stage hands to the mesh stage.
    max_task_payload_size: u32,
    /// Geometries in a bottom-level acceleration structure.
    max_blas_geometries: u32,
    /// Triangles or boxes in a bottom-level acceleration structure.
    max_blas_primitives: u64,
    /// Instances in a top-level acceleration structure.
    max_tlas_instances: u32,
    /// Acceleration structures in one stage.
    max_tlases_per_stage: u32,
    /// How deeply the shaders of a ray-tracing pipeline may trace rays. With 1, only the first stage does.
    max_ray_recursion: u32,
    /// How large the product of a trace's width, height and depth may be.
    max_trace_invocations: u32,
    /// Bytes of data in a shader record.
    max_shader_record_size: u32,
    /// Frames that may be submitted and unfinished before `Frame::submit` waits. A part of a frame that is submitted
    /// early counts as one.
    max_frames_in_flight: u32,
    /// A latency, in frames: a readback in a window's frame is ready, at the latest, when that
    /// window's image is acquired this many frames later, or as many as its swapchain's own `frame_latency`.

    /// It is not a number of readbacks; a frame may hold any number of those.
    #[doc(alias = "MaxAsyncReadbackFrames", alias = "FramesInFlight")]
    readback_latency_frames: u32,
}

/// Lists the value of a limit, for [`Limits::iter`].
trait Numbers {
    fn numbers(self) -> Vec<u64>;
}

impl Numbers for u32 {
    fn numbers(self) -> Vec<u64> {
        vec![self.into()]
    }
}

impl Numbers for u64 {
    fn numbers(self) -> Vec<u64> {
        vec![self]
    }
}

impl Numbers for [u32; 3] {
    fn numbers(self) -> Vec<u64> {
        self.map(u64::from).into()
    }
}
