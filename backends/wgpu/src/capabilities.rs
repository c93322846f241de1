//! What an adapter offers, in rhi's terms.

use crate::convert;
use crate::driver::Wgpu;
use rhi_core::backend::{Capabilities, Channel, FormatInfo, Supported};
use rhi_core::{AdapterInfo, Feature, Features, FormatUses, Limits, TextureFormat};
use wgpu::{DownlevelFlags as Downlevel, Features as Native};

/// Features that each stand for some of wgpu's.
const OPTIONAL: &[(Native, &[Feature])] = {
    use Feature::*;
    &[
        (Native::VERTEX_WRITABLE_STORAGE, &[VertexStorageWrites]),
        (
            Native::SUBGROUP,
            &[
                Subgroups,
                SubgroupVote,
                SubgroupArithmetic,
                SubgroupBallot,
                SubgroupShuffle,
                SubgroupShuffleRelative,
                SubgroupQuad,
            ],
        ),
        (
            Native::SUBGROUP.union(Native::SUBGROUP_VERTEX),
            &[GraphicsSubgroups],
        ),
        (Native::SHADER_F64, &[Float64]),
        (Native::SHADER_INT64, &[Int64]),
        (
            Native::SHADER_INT64.union(Native::SHADER_INT64_ATOMIC_ALL_OPS),
            &[Int64Atomics],
        ),
        (Native::SHADER_F16, &[Float16]),
        (Native::SHADER_I16, &[Int16]),
        (Native::SHADER_F16.union(Native::SHADER_I16), &[Storage16]),
        (Native::TIMESTAMP_QUERY, &[Timestamps]),
        (Native::PIPELINE_CACHE, &[PipelineCache]),
        (Native::MULTISAMPLE_ARRAY, &[MultisampleArrays]),
        (Native::MULTIVIEW, &[Multiview]),
        (
            Native::INDIRECT_FIRST_INSTANCE,
            &[DrawIndirectFirstInstance],
        ),
        (Native::MULTI_DRAW_INDIRECT_COUNT, &[DrawIndirectCount]),
        (Native::POLYGON_MODE_LINE, &[Wireframe]),
        (Native::DEPTH_CLIP_CONTROL, &[DepthClamp]),
        (Native::CLIP_DISTANCES, &[ClipDistance]),
        (Native::DUAL_SOURCE_BLENDING, &[DualSourceBlend]),
        (Native::TEXTURE_BINDING_ARRAY, &[TextureBindingArrays]),
    ]
};

/// Features of WebGPU itself, which old devices may lack.
const BASELINE: &[(Downlevel, &[Feature])] = {
    use Feature::*;
    &[
        (
            Downlevel::empty(),
            &[FirstProvokingVertex, MultisampleTextures, TextureViews],
        ),
        (Downlevel::COMPUTE_SHADERS, &[Compute, StorageReadback]),
        (Downlevel::VERTEX_STORAGE, &[VertexStorage]),
        (Downlevel::FRAGMENT_WRITABLE_STORAGE, &[FragmentStorage]),
        (Downlevel::BASE_VERTEX, &[BaseVertex]),
        (Downlevel::INDIRECT_EXECUTION, &[DrawIndirect]),
        (Downlevel::INDEPENDENT_BLEND, &[IndependentBlend]),
        (Downlevel::MULTISAMPLED_SHADING, &[SampleShading]),
        (
            Downlevel::DEPTH_TEXTURE_AND_BUFFER_COPIES,
            &[StencilReadback],
        ),
        (Downlevel::CUBE_ARRAY_TEXTURES, &[CubeArrays]),
        (Downlevel::ANISOTROPIC_FILTERING, &[Anisotropy]),
    ]
};

/// Every feature of wgpu that the backend has a use for.
pub(crate) fn wanted_features() -> Native {
    let for_formats = TextureFormat::ALL
        .iter()
        .map(|&format| convert::format(format).required_features());
    OPTIONAL
        .iter()
        .map(|row| row.0)
        .chain(for_formats)
        .fold(Native::empty(), Native::union)
        | Native::IMMEDIATES
        | Native::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
        | Native::FLOAT32_FILTERABLE
        | Native::FLOAT32_BLENDABLE
        | Native::RG11B10UFLOAT_RENDERABLE
        | Native::UNRESTRICTED_BYTES_PER_ROW
        | Native::SUBGROUP_BARRIER
        | Native::STORAGE_RESOURCE_BINDING_ARRAY
        | Native::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING
        | Native::MEMORY_DECORATION_COHERENT
        | Native::MEMORY_DECORATION_VOLATILE
        | Native::SHADER_EARLY_DEPTH_TEST
}

pub(crate) fn query(
    adapter: &wgpu::Adapter,
    device: &wgpu::Device,
    info: AdapterInfo,
    is_debugged: bool,
) -> Capabilities {
    let (enabled, downlevel) = (
        device.features(),
        adapter.get_downlevel_capabilities().flags,
    );
    let optional = OPTIONAL
        .iter()
        .filter(|row| enabled.contains(row.0))
        .flat_map(|row| row.1);
    let baseline = BASELINE
        .iter()
        .filter(|row| downlevel.contains(row.0))
        .flat_map(|row| row.1);
    let markers = (is_debugged || adapter.get_info().backend != wgpu::Backend::Vulkan)
        .then_some(Feature::DebugMarkers);
    // On Direct3D 12 wgpu gives counted draws wrong built-ins.
    let works = |feature: &Feature| {
        *feature != Feature::DrawIndirectCount || adapter.get_info().backend != wgpu::Backend::Dx12
    };
    let features: Features = optional
        .chain(baseline)
        .copied()
        .chain(markers)
        .filter(works)
        .collect();
    Capabilities {
        adapter: info,
        features,
        limits: limits(&device.limits(), &adapter.get_info(), features),
        maps: false,
        // wgpu tracks whole buffers, so sharing one would make false conflicts.
        suballocates: false,
        fills: true,
        offsets_indirect_indices: true,
        forgets_draw_counter: true,
        zeroes_textures: true,
        typed_filtering: true,
        starts_early: false,
        single_threaded: false,
        row_alignment: wgpu::COPY_BYTES_PER_ROW_ALIGNMENT,
    }
}

fn limits(native: &wgpu::Limits, info: &wgpu::AdapterInfo, features: Features) -> Limits {
    let mut limits = rhi_core::backend::no_limits();
    limits.max_workgroup_count = [native.max_compute_workgroups_per_dimension; 3];
    limits.max_workgroup_size = [
        native.max_compute_workgroup_size_x,
        native.max_compute_workgroup_size_y,
        native.max_compute_workgroup_size_z,
    ];
    limits.max_workgroup_invocations = native.max_compute_invocations_per_workgroup;
    limits.max_shared_memory_size = native.max_compute_workgroup_storage_size.into();
    if features.contains(Feature::Subgroups) {
        (limits.min_subgroup_size, limits.max_subgroup_size) =
            (info.subgroup_min_size, info.subgroup_max_size);
    }
    limits.max_buffer_size = native.max_buffer_size & !(crate::resource::BUFFER_PADDING - 1);
    limits.max_storage_buffer_range = native.max_storage_buffer_binding_size & !3;
    limits.max_uniform_buffer_range = native.max_uniform_buffer_binding_size & !15;
    limits.storage_buffer_alignment = native.min_storage_buffer_offset_alignment;
    limits.uniform_buffer_alignment = native.min_uniform_buffer_offset_alignment;
    limits.max_push_constant_size = native.max_immediate_size;
    limits.max_binding_sets = native.max_bind_groups;
    limits.max_dynamic_uniform_buffers = native.max_dynamic_uniform_buffers_per_pipeline_layout;
    limits.max_dynamic_storage_buffers = native.max_dynamic_storage_buffers_per_pipeline_layout;
    limits.max_uniform_buffers_per_stage = native.max_uniform_buffers_per_shader_stage;
    limits.max_storage_buffers_per_stage = native.max_storage_buffers_per_shader_stage;
    limits.max_sampled_textures_per_stage = native.max_sampled_textures_per_shader_stage;
    limits.max_samplers_per_stage = native.max_samplers_per_shader_stage;
    limits.max_storage_textures_per_stage = native.max_storage_textures_per_shader_stage;
    limits.max_texture_size = native
        .max_texture_dimension_2d
        .min(native.max_texture_dimension_1d);
    limits.max_texture_size_3d = native.max_texture_dimension_3d;
    limits.max_texture_size_cube = native.max_texture_dimension_2d;
    limits.max_texture_layers = native.max_texture_array_layers;
    limits.max_anisotropy = if features.contains(Feature::Anisotropy) {
        16
    } else {
        1
    };
    limits.max_color_attachments = native.max_color_attachments;
    // A pass selects its views with a mask of 32 bits.
    limits.max_multiview_count = native.max_multiview_view_count.clamp(1, u32::BITS);
    limits.max_vertex_attributes = native.max_vertex_attributes;
    limits.max_vertex_buffers = native.max_vertex_buffers;
    limits.max_vertex_stride = native.max_vertex_buffer_array_stride;
    limits.max_varyings = native.max_inter_stage_shader_variables;
    limits
}

impl Wgpu {
    pub(crate) fn support(&self, format: TextureFormat) -> Supported {
        use wgpu::{TextureFormatFeatureFlags as Flags, TextureUsages as Usages};
        let native = convert::format(format);
        if !self.features.contains(native.required_features()) {
            return Supported::default();
        }
        let wgpu::TextureFormatFeatures {
            allowed_usages: usages,
            flags,
        } = match self
            .features
            .contains(Native::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
        {
            true => self.adapter.get_texture_format_features(native),
            false => native.guaranteed_format_features(self.features),
        };
        let filters = flags.contains(Flags::FILTERABLE)
            && native.sample_type(None, Some(self.features))
                == Some(wgpu::TextureSampleType::Float { filterable: true });
        let (stores, draws) = (
            usages.contains(Usages::STORAGE_BINDING),
            usages.contains(Usages::RENDER_ATTACHMENT),
        );
        let uses = [
            (
                FormatUses::SAMPLED,
                usages.contains(Usages::TEXTURE_BINDING),
            ),
            (FormatUses::FILTER, filters),
            (
                FormatUses::STORAGE,
                stores && flags.contains(Flags::STORAGE_READ_ONLY | Flags::STORAGE_WRITE_ONLY),
            ),
            (
                FormatUses::STORAGE_READ_WRITE,
                stores && flags.contains(Flags::STORAGE_READ_WRITE),
            ),
            (FormatUses::RENDER_TARGET, draws),
            (FormatUses::BLEND, draws && flags.contains(Flags::BLENDABLE)),
            (FormatUses::GENERATE_MIPS, draws && filters),
            (FormatUses::COPY, true),
            // wgpu does not say how it stores 24-bit depth.
            (
                FormatUses::READBACK,
                !matches!(
                    format,
                    TextureFormat::Depth24 | TextureFormat::Depth24Stencil8
                ),
            ),
        ];
        let uses = uses
            .into_iter()
            .filter(|row| row.1)
            .map(|row| row.0)
            .collect();
        let resolves = flags.contains(Flags::MULTISAMPLE_RESOLVE)
            || FormatInfo::of(format).channel != Channel::Float;
        Supported {
            uses,
            sample_counts: if resolves {
                flags.supported_sample_counts().into_iter().sum()
            } else {
                1
            },
        }
    }
}
