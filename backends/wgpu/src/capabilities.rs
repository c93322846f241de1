//! What an adapter offers, in rhi's terms.

use crate::convert;
use crate::push_constants::{PUSH_SIZE, has_immediates};
use crate::resource::BUFFER_PADDING;
use crate::workarounds::Workarounds;
use rhi_core::backend::{Capabilities, CopyRules, OtherFormats, Tuning};
use rhi_core::{AdapterInfo, AdapterKind, Feature, Features, Limits, TextureFormat};
use wgpu::{DownlevelFlags, Features as NativeFeatures};

/// What wgpu needs in order to bind an array of textures as one.
pub(crate) const BINDING_ARRAYS: NativeFeatures = NativeFeatures::TEXTURE_BINDING_ARRAY
    .union(NativeFeatures::STORAGE_RESOURCE_BINDING_ARRAY)
    .union(NativeFeatures::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING);

/// Some of rhi's features, with the flags of wgpu's that a device has to have for them.
struct Requirement<Flags> {
    needs: Flags,
    gives: &'static [Feature],
}

/// The features that depend on wgpu's optional features.
const OPTIONAL_FEATURES: &[Requirement<NativeFeatures>] = &[
    Requirement {
        needs: NativeFeatures::SHADER_FLOAT32_ATOMIC,
        gives: &[Feature::FloatAtomics],
    },
    Requirement {
        needs: NativeFeatures::VERTEX_WRITABLE_STORAGE,
        gives: &[Feature::VertexStorageWrites],
    },
    Requirement {
        needs: NativeFeatures::SUBGROUP,
        gives: &[
            Feature::Subgroups,
            Feature::SubgroupVote,
            Feature::SubgroupArithmetic,
            Feature::SubgroupBallot,
            Feature::SubgroupShuffle,
            Feature::SubgroupShuffleRelative,
            Feature::SubgroupClustered,
            Feature::SubgroupQuad,
        ],
    },
    Requirement {
        needs: NativeFeatures::SUBGROUP.union(NativeFeatures::SUBGROUP_VERTEX),
        gives: &[Feature::GraphicsSubgroups],
    },
    Requirement {
        needs: NativeFeatures::SHADER_F64,
        gives: &[Feature::Float64],
    },
    Requirement {
        needs: NativeFeatures::SHADER_INT64,
        gives: &[Feature::Int64],
    },
    Requirement {
        needs: NativeFeatures::SHADER_INT64.union(NativeFeatures::SHADER_INT64_ATOMIC_ALL_OPS),
        gives: &[Feature::Int64Atomics],
    },
    Requirement {
        needs: NativeFeatures::SHADER_F16,
        gives: &[Feature::Float16],
    },
    Requirement {
        needs: NativeFeatures::SHADER_I16,
        gives: &[Feature::Int16],
    },
    Requirement {
        needs: NativeFeatures::SHADER_F16.union(NativeFeatures::SHADER_I16),
        gives: &[Feature::Storage16],
    },
    Requirement {
        needs: NativeFeatures::TIMESTAMP_QUERY,
        gives: &[Feature::Timestamps],
    },
    Requirement {
        needs: NativeFeatures::PIPELINE_CACHE,
        gives: &[Feature::PipelineCache],
    },
    Requirement {
        needs: NativeFeatures::MULTISAMPLE_ARRAY,
        gives: &[Feature::MultisampleArrays],
    },
    Requirement {
        needs: NativeFeatures::MULTIVIEW,
        gives: &[Feature::Multiview],
    },
    Requirement {
        needs: NativeFeatures::INDIRECT_FIRST_INSTANCE,
        gives: &[Feature::DrawIndirectFirstInstance],
    },
    Requirement {
        needs: NativeFeatures::MULTI_DRAW_INDIRECT_COUNT,
        gives: &[Feature::DrawIndirectCount],
    },
    Requirement {
        needs: NativeFeatures::POLYGON_MODE_LINE,
        gives: &[Feature::Wireframe],
    },
    Requirement {
        needs: NativeFeatures::DEPTH_CLIP_CONTROL,
        gives: &[Feature::DepthClamp],
    },
    Requirement {
        needs: NativeFeatures::CLIP_DISTANCES,
        gives: &[Feature::ClipDistance],
    },
    Requirement {
        needs: NativeFeatures::DUAL_SOURCE_BLENDING,
        gives: &[Feature::DualSourceBlend],
    },
    Requirement {
        needs: NativeFeatures::ADDRESS_MODE_CLAMP_TO_BORDER,
        gives: &[Feature::BorderColors],
    },
    Requirement {
        needs: NativeFeatures::TEXTURE_COMPONENT_SWIZZLE,
        gives: &[Feature::TextureSwizzle],
    },
];

/// The features that WebGPU itself has, but that old devices may lack.
const BASELINE_FEATURES: &[Requirement<DownlevelFlags>] = &[
    Requirement {
        needs: DownlevelFlags::empty(),
        gives: &[
            Feature::FirstProvokingVertex,
            Feature::MultisampleTextures,
            Feature::TextureBindingArrays,
            Feature::TextureViews,
            Feature::StencilSampling,
            Feature::BgraVertices,
            Feature::IntegerDotProducts,
        ],
    },
    Requirement {
        needs: DownlevelFlags::DEPTH_BIAS_CLAMP,
        gives: &[Feature::DepthBiasClamp],
    },
    Requirement {
        needs: DownlevelFlags::COMPUTE_SHADERS,
        gives: &[Feature::Compute, Feature::StorageReadback],
    },
    Requirement {
        needs: DownlevelFlags::VERTEX_STORAGE,
        gives: &[Feature::VertexStorage],
    },
    Requirement {
        needs: DownlevelFlags::FRAGMENT_WRITABLE_STORAGE,
        gives: &[Feature::FragmentStorage],
    },
    Requirement {
        needs: DownlevelFlags::BASE_VERTEX,
        gives: &[Feature::BaseVertex],
    },
    Requirement {
        needs: DownlevelFlags::INDIRECT_EXECUTION,
        gives: &[Feature::DrawIndirect],
    },
    Requirement {
        needs: DownlevelFlags::INDEPENDENT_BLEND,
        gives: &[Feature::IndependentBlend],
    },
    Requirement {
        needs: DownlevelFlags::MULTISAMPLED_SHADING,
        gives: &[Feature::SampleShading],
    },
    Requirement {
        needs: DownlevelFlags::DEPTH_TEXTURE_AND_BUFFER_COPIES,
        gives: &[Feature::StencilReadback],
    },
    Requirement {
        needs: DownlevelFlags::CUBE_ARRAY_TEXTURES,
        gives: &[Feature::CubeArrays],
    },
    Requirement {
        needs: DownlevelFlags::ANISOTROPIC_FILTERING,
        gives: &[Feature::Anisotropy],
    },
];

/// Returns every feature of wgpu that the backend has a use for.
pub(crate) fn wanted_features() -> NativeFeatures {
    // These are used where they exist, but none of rhi's features stands for them.
    let mut wanted = NativeFeatures::IMMEDIATES
        | NativeFeatures::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
        | NativeFeatures::FLOAT32_FILTERABLE
        | NativeFeatures::FLOAT32_BLENDABLE
        | NativeFeatures::RG11B10UFLOAT_RENDERABLE
        | NativeFeatures::UNRESTRICTED_BYTES_PER_ROW
        | NativeFeatures::SELECTIVE_MULTIVIEW
        | NativeFeatures::SUBGROUP_BARRIER
        | BINDING_ARRAYS
        | NativeFeatures::MEMORY_DECORATION_COHERENT
        | NativeFeatures::MEMORY_DECORATION_VOLATILE
        | NativeFeatures::SHADER_EARLY_DEPTH_TEST;
    for requirement in OPTIONAL_FEATURES {
        wanted |= requirement.needs;
    }
    for &format in TextureFormat::ALL {
        wanted |= convert::format(format).required_features();
    }
    wanted
}

/// Describes an open device to the core.
pub(crate) fn query(
    adapter: &wgpu::Adapter,
    device: &wgpu::Device,
    info: AdapterInfo,
    native_validation: bool,
    workarounds: Workarounds,
) -> Capabilities {
    let features = features(adapter, device, native_validation);
    let mut limits = limits(&device.limits(), &adapter.get_info(), features);
    if !has_immediates(device) {
        limits.max_push_constant_size = PUSH_SIZE;
        limits.max_dynamic_uniform_buffers = limits.max_dynamic_uniform_buffers.saturating_sub(1);
        limits.max_uniform_buffers_per_stage =
            limits.max_uniform_buffers_per_stage.saturating_sub(1);
    }
    Capabilities {
        tuning: tuning(info.kind, workarounds),
        adapter: info,
        features,
        limits,
        maps: false,
        // wgpu tracks whole buffers, so sharing one would make false conflicts.
        suballocates: false,
        tracks_whole_buffers: true,
        copy_rules: copy_rules(device.features(), adapter.get_info().backend),
        completion_is_barrier: true,
        samples_read_only_depth: adapter
            .get_downlevel_capabilities()
            .flags
            .contains(DownlevelFlags::READ_ONLY_DEPTH_STENCIL),
        offsets_indirect_indices: true,
        forgets_draw_counter: true,
        max_counted_draws: u32::MAX,
        max_target_layers: 1,
        zeroes_textures: true,
        clears_through_floats: adapter.get_info().backend == wgpu::Backend::Dx12,
        typed_filtering: true,
        keeps_draws: false,
        cooperative_matrices: Vec::new(),
        starts_early: false,
        single_threaded: false,
        never_blocks: cfg!(target_family = "wasm"),
    }
}

fn tuning(kind: AdapterKind, workarounds: Workarounds) -> Tuning {
    let mut tuning = Tuning::for_adapter(kind);
    if workarounds.passes_per_submission.is_some() {
        tuning.parallel_batch = None;
        tuning.pass_part = None;
    }
    tuning
}

fn copy_rules(features: NativeFeatures, api: wgpu::Backend) -> CopyRules {
    let takes_any_stride = features.contains(NativeFeatures::UNRESTRICTED_BYTES_PER_ROW);
    CopyRules {
        whole_words: true,
        within_buffer: false,
        fills_zeros: true,
        fills_any_value: false,
        whole_depth_layers: true,
        parts_of_multisampled: false,
        other_formats: OtherFormats::SrgbTwin,
        best_row_alignment: wgpu::COPY_BYTES_PER_ROW_ALIGNMENT,
        stride_alignment: if takes_any_stride {
            1
        } else {
            wgpu::COPY_BYTES_PER_ROW_ALIGNMENT
        },
        // On Direct3D 12, rows at other offsets go through a buffer of wgpu's, and that overwrites
        // the gaps between them.
        rows_offset_alignment: if api == wgpu::Backend::Dx12 { 512 } else { 1 },
    }
}

/// Works out which of rhi's features a device has.
fn features(adapter: &wgpu::Adapter, device: &wgpu::Device, native_validation: bool) -> Features {
    let api = adapter.get_info().backend;
    let enabled = device.features();
    let downlevel = adapter.get_downlevel_capabilities().flags;

    let mut features = Vec::new();
    for requirement in OPTIONAL_FEATURES {
        if enabled.contains(requirement.needs) {
            features.extend_from_slice(requirement.gives);
        }
    }
    for requirement in BASELINE_FEATURES {
        if downlevel.contains(requirement.needs) {
            features.extend_from_slice(requirement.gives);
        }
    }
    // On Vulkan, wgpu passes labels on only when it is debugging.
    if native_validation || api != wgpu::Backend::Vulkan {
        features.push(Feature::DebugMarkers);
    }
    // Direct3D and WebGPU draw every point as one pixel.
    if matches!(api, wgpu::Backend::Vulkan | wgpu::Backend::Metal) {
        features.push(Feature::PointSize);
    }
    // Metal's pipelines have no such mask.
    if api != wgpu::Backend::Metal {
        features.push(Feature::SampleMask);
    }
    // On Direct3D 12, wgpu gives counted draws wrong built-ins.
    if api == wgpu::Backend::Dx12 {
        features.retain(|&feature| feature != Feature::DrawIndirectCount);
    }
    features.into_iter().collect()
}

/// Translates the limits of a device.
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
        limits.min_subgroup_size = info.subgroup_min_size;
        limits.max_subgroup_size = info.subgroup_max_size;
    }

    // Buffers and bindings are rounded to these multiples, and have to stay within wgpu's limits afterwards.
    limits.max_buffer_size = native.max_buffer_size & !(BUFFER_PADDING - 1);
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
