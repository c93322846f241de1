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
        /// The real limits of a device on sizes, counts and alignments. Whatever they allow works.
        ///
        /// ```
        /// use rhi::{ErrorKind, TextureDesc, TextureFormat};
        ///
        /// # let rhi = rhi::open()?;
        /// let widest = rhi.limits().max_texture_size;
        /// let row = |width| rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, width, 1));
        /// assert_eq!(row(widest)?.width(), widest);
        /// assert_eq!(row(widest + 1).unwrap_err().kind(), ErrorKind::LimitExceeded);
        /// # Ok::<(), rhi::Error>(())
        /// ```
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
            /// Returns the name and value of every limit that is made of whole numbers: three
            /// numbers if the limit has axes, and otherwise one.
            pub fn iter(&self) -> impl Iterator<Item = (&'static str, Vec<u64>)> + use<> {
                [$((stringify!($name), self.$name.numbers())),*].into_iter()
            }
        }
    };
}

limits! {
    /// The most workgroups that one dispatch may run along X, Y and Z. This is the limit on a
    /// dispatch.
    #[doc(alias = "MaxThreadGroupsPerDimension")]
    max_workgroup_count: [u32; 3],
    /// The largest size of one workgroup (the shader's `local_size`) along X, Y and Z. This does
    /// not limit a dispatch.
    #[doc(alias = "MaxThreadGroupX", alias = "MaxThreadGroupY", alias = "MaxThreadGroupZ")]
    max_workgroup_size: [u32; 3],
    /// The most invocations in a workgroup, which is the product of its three sizes.
    #[doc(alias = "MaxThreadsPerThreadGroup")]
    max_workgroup_invocations: u32,
    /// The most bytes of shared memory in a workgroup.
    max_shared_memory_size: u64,
    /// The fewest invocations in a subgroup; 0 without subgroups.
    min_subgroup_size: u32,
    /// The most invocations in a subgroup; 0 without subgroups.
    max_subgroup_size: u32,
    /// The most subgroups in a workgroup whose pipeline sets the subgroup size; 0 if pipelines
    /// cannot set it.
    max_workgroup_subgroups: u32,
    /// The largest size of a buffer, in bytes. Memory may run out sooner.
    max_buffer_size: u64,
    /// The most bytes in one storage buffer binding.
    max_storage_buffer_range: u64,
    /// The most bytes in one uniform block.
    #[doc(alias = "MaxUniformBufferRange")]
    max_uniform_buffer_range: u64,
    /// The alignment, in bytes, of the offset of a storage buffer binding.
    storage_buffer_alignment: u32,
    /// The alignment, in bytes, of the offset of a uniform buffer binding.
    #[doc(alias = "ubufAlignment")]
    uniform_buffer_alignment: u32,
    /// The most bytes of push constants.
    #[doc(alias = "MaxPushConstantsSize")]
    max_push_constant_size: u32,
    /// The most binding sets that one pipeline may use. Loose and transient uniforms together take
    /// one.
    max_binding_sets: u32,
    /// The most uniform buffers with dynamic offsets in a pipeline. Each block of loose or
    /// transient uniforms is one.
    max_dynamic_uniform_buffers: u32,
    /// The most storage buffers with dynamic offsets in a pipeline.
    max_dynamic_storage_buffers: u32,
    /// The most uniform buffers in one stage.
    max_uniform_buffers_per_stage: u32,
    /// The most storage buffers that every stage can have.
    #[doc(alias = "MaxVertexStorageBuffers", alias = "MaxFragmentStorageBuffers")]
    max_storage_buffers_per_stage: u32,
    /// The most storage buffers in a compute shader, which may have more than the other stages.
    max_compute_storage_buffers: u32,
    /// The most sampled textures in one stage.
    max_sampled_textures_per_stage: u32,
    /// The most samplers in one stage.
    max_samplers_per_stage: u32,
    /// The most storage textures in one stage.
    max_storage_textures_per_stage: u32,
    /// The largest width and height of a 1D or 2D texture.
    #[doc(alias = "TextureSizeMax")]
    max_texture_size: u32,
    /// The largest width, height and depth of a 3D texture.
    max_texture_size_3d: u32,
    /// The longest side of a cube map.
    max_texture_size_cube: u32,
    /// The most layers in a texture, counting six for each cube.
    #[doc(alias = "TextureArraySizeMax")]
    max_texture_layers: u32,
    /// The most texels in a buffer texture. A buffer texture's offset is a multiple of
    /// `buffer_texture_alignment`.
    max_buffer_texture_size: u32,
    /// The alignment, in bytes, of the offset of a buffer texture.
    buffer_texture_alignment: u32,
    /// The highest anisotropy of a sampler.
    max_anisotropy: u32,
    /// The most colour attachments in a render pass.
    #[doc(alias = "MaxColorAttachments")]
    max_color_attachments: u32,
    /// The most layers that one render pass can draw to with multiview.
    max_multiview_count: u32,
    /// The most viewports that a shader can choose among.
    max_viewports: u32,
    /// The side, in pixels, of the square that one texel of a shading rate image stands for; 0 without such images.
    #[doc(alias = "ShadingRateImageTileSize")]
    shading_rate_tile_size: u32,
    /// The most vertex attributes in a pipeline. Their locations are below this number.
    #[doc(alias = "MaxVertexInputs")]
    max_vertex_attributes: u32,
    /// The most vertex buffers in a pipeline.
    max_vertex_buffers: u32,
    /// The largest stride between vertices, in bytes.
    max_vertex_stride: u32,
    /// The most locations that one stage can pass to the next.
    #[doc(alias = "MaxVertexOutputs")]
    max_varyings: u32,
    /// The most control points in a tessellation patch.
    max_patch_size: u32,
    /// The most slots in one bindless table, and the most textures and buffers in all tables
    /// together. A member that has left its slot counts until the frame that removed it is
    /// complete.
    max_table_members: u32,
    /// The most task or mesh workgroups that one draw may run along X, Y and Z.
    max_mesh_workgroup_count: [u32; 3],
    /// The most task or mesh workgroups in one draw, as the product of the counts along X, Y and Z.
    max_mesh_workgroups: u32,
    /// The largest size of one task or mesh workgroup along X, Y and Z.
    max_mesh_workgroup_size: [u32; 3],
    /// The most invocations in a task or mesh workgroup, which is the product of its three sizes.
    max_mesh_workgroup_invocations: u32,
    /// The most bytes of shared memory and payload together in a task or mesh workgroup.
    max_mesh_shared_memory_size: u64,
    /// The most vertices that one mesh workgroup can output.
    max_mesh_vertices: u32,
    /// The most primitives that one mesh workgroup can output.
    max_mesh_primitives: u32,
    /// The most bytes of payload that a task stage can pass to the mesh stage.
    max_task_payload_size: u32,
    /// The most geometries in a bottom-level acceleration structure.
    max_blas_geometries: u32,
    /// The most triangles or boxes in a bottom-level acceleration structure.
    max_blas_primitives: u64,
    /// The most instances in a top-level acceleration structure.
    max_tlas_instances: u32,
    /// The most acceleration structures in one stage.
    max_tlases_per_stage: u32,
    /// The greatest recursion depth of a ray-tracing pipeline. With 1, only the ray generation
    /// stage traces rays.
    max_ray_recursion: u32,
    /// The most invocations in one `trace_rays`, which is the product of its width, height and
    /// depth.
    max_trace_invocations: u32,
    /// The most bytes of data in a shader record.
    max_shader_record_size: u32,
    /// The most frames that may be submitted and unfinished before `Frame::submit` waits. A part of
    /// a frame that is submitted early counts as one.
    max_frames_in_flight: u32,
    /// A latency, in frames: a readback in a window's frame is ready, at the latest, when that
    /// window's image is acquired this many frames later, or as many as its swapchain's own `frame_latency`.

    /// The latency, in frames, of a readback in a window's frame. The readback is ready, at the
    /// latest, when that window's image is acquired this many frames later, or as many as its
    /// swapchain's own `frame_latency`. This is not a number of readbacks; a frame may hold any
    /// number of those.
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
