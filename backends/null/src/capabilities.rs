//! The features and limits of a generous desktop device.

use rhi_core::backend::{Capabilities, CopyRules, MAX_TABLE_MEMBERS, Tuning};
use rhi_core::shader::ScalarType;
use rhi_core::{AdapterKind, Backend, Candidate, CooperativeMatrix, Feature, Limits};

pub(crate) const NAME: &str = "Null device";

pub(crate) fn capabilities() -> Capabilities {
    let needs_a_device = [
        Feature::NativeInterop,
        Feature::ExternalMemory,
        Feature::ExternalSemaphores,
        Feature::HostMemory,
        Feature::PipelineCache,
    ];
    Capabilities {
        adapter: Candidate::info(
            Backend::Null,
            0,
            NAME.into(),
            AdapterKind::Software,
            "none".into(),
        ),
        features: Feature::ALL
            .iter()
            .copied()
            .filter(|feature| !needs_a_device.contains(feature))
            .collect(),
        limits: limits(),
        maps: false,
        suballocates: false,
        copy_rules: CopyRules::UNRESTRICTED,
        tuning: Tuning::default(),
        tracks_whole_buffers: false,
        completion_is_barrier: false,
        samples_read_only_depth: true,
        offsets_indirect_indices: true,
        forgets_draw_counter: true,
        max_counted_draws: u32::MAX,
        max_target_layers: 2048,
        zeroes_textures: false,
        clears_through_floats: false,
        typed_filtering: false,
        keeps_draws: false,
        cooperative_matrices: cooperative_matrices(),
        starts_early: false,
        single_threaded: false,
        never_blocks: false,
    }
}

fn cooperative_matrices() -> Vec<CooperativeMatrix> {
    use ScalarType::{Float, Int, Uint};
    let types = [
        [Float(16); 4],
        [Float(16), Float(16), Float(32), Float(32)],
        [Int(8), Int(8), Int(32), Int(32)],
        [Uint(8), Uint(8), Uint(32), Uint(32)],
    ];
    types
        .map(|types| CooperativeMatrix::new([16; 3], types, false))
        .into()
}

fn limits() -> Limits {
    let mut limits = rhi_core::backend::no_limits();
    limits.max_workgroup_count = [65535; 3];
    limits.max_workgroup_size = [1024, 1024, 64];
    limits.max_workgroup_invocations = 1024;
    limits.max_shared_memory_size = 32 << 10;
    limits.min_subgroup_size = 32;
    limits.max_subgroup_size = 32;

    limits.max_buffer_size = 4 << 30;
    limits.max_storage_buffer_range = 2 << 30;
    limits.max_uniform_buffer_range = 64 << 10;
    limits.storage_buffer_alignment = 256;
    limits.uniform_buffer_alignment = 256;

    limits.max_push_constant_size = 256;
    limits.max_binding_sets = 8;
    limits.max_dynamic_uniform_buffers = 8;
    limits.max_dynamic_storage_buffers = 8;
    limits.max_uniform_buffers_per_stage = 14;
    limits.max_storage_buffers_per_stage = 16;
    limits.max_storage_textures_per_stage = 8;
    limits.max_sampled_textures_per_stage = 32;
    limits.max_samplers_per_stage = 32;
    limits.max_anisotropy = 16;

    limits.max_texture_size = 16384;
    limits.max_texture_size_cube = 16384;
    limits.max_texture_size_3d = 2048;
    limits.max_texture_layers = 2048;

    limits.max_color_attachments = 8;
    limits.max_multiview_count = 8;
    limits.max_vertex_attributes = 16;
    limits.max_vertex_buffers = 16;
    limits.max_vertex_stride = 2048;
    limits.max_varyings = 32;
    limits.max_patch_size = 32;
    limits.max_viewports = 16;
    limits.shading_rate_tile_size = 16;
    limits.max_buffer_texture_size = 1 << 27;
    limits.buffer_texture_alignment = 16;
    limits.max_workgroup_subgroups = 32;
    limits.max_table_members = MAX_TABLE_MEMBERS;

    limits.max_mesh_workgroup_count = [65535; 3];
    limits.max_mesh_workgroups = 1 << 22;
    limits.max_mesh_workgroup_size = [128; 3];
    limits.max_mesh_workgroup_invocations = 128;
    limits.max_mesh_shared_memory_size = 28 << 10;
    limits.max_mesh_vertices = 256;
    limits.max_mesh_primitives = 256;
    limits.max_task_payload_size = 16 << 10;

    limits.max_blas_geometries = (1 << 24) - 1;
    limits.max_blas_primitives = (1 << 29) - 1;
    limits.max_tlas_instances = (1 << 24) - 1;
    limits.max_tlases_per_stage = 16;
    limits.max_ray_recursion = 31;
    limits.max_trace_invocations = 1 << 30;
    limits.max_shader_record_size = 4064;
    limits
}
