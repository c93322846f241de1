//! The limits on what a shader may ask of glslang.

use super::tokens::tokens;
use glslang_sys::{glslang_limits_t, glslang_resource_t};
use rhi_shader::{Result, ensure};

/// Two tokens can nest an expression one deeper, which takes up to 5 KiB of the baker's stack in a debug build.
const MAX_STATEMENT_TOKENS: usize = 80_000;

/// Refuses a statement that is so long that glslang would overflow its stack.
pub(super) fn check_statement_lengths(text: &str) -> Result<()> {
    let mut count = 0;
    for token in tokens(text) {
        if token.text == ";" {
            count = 0;
            continue;
        }
        count += 1;
        ensure!(
            count <= MAX_STATEMENT_TOKENS,
            LimitExceeded,
            "a statement is past the limit of {MAX_STATEMENT_TOKENS} tokens; split it, or put its data in a buffer"
        );
    }
    Ok(())
}

/// The limits that glslang compiles against. They are generous: the device's own are checked by each pipeline.
pub(super) fn resource_limits() -> glslang_resource_t {
    // SAFETY: the structure holds only integers and booleans, for which zero is a value.
    let mut limits: glslang_resource_t = unsafe { std::mem::zeroed() };

    // Atomic counters.
    limits.max_atomic_counter_bindings = 32;
    limits.max_compute_atomic_counters = 32;
    limits.max_fragment_atomic_counters = 32;
    limits.max_combined_atomic_counters = 32;
    limits.max_compute_atomic_counter_buffers = 32;
    limits.max_fragment_atomic_counter_buffers = 32;
    limits.max_combined_atomic_counter_buffers = 32;
    limits.max_atomic_counter_buffer_size = 4096;

    // Storage images.
    limits.max_image_samples = 32;
    limits.max_image_units = 32;
    limits.max_compute_image_uniforms = 32;
    limits.max_vertex_image_uniforms = 32;
    limits.max_fragment_image_uniforms = 32;
    limits.max_combined_image_uniforms = 32;

    // Textures.
    limits.min_program_texel_offset = -32;
    limits.max_program_texel_offset = 31;
    limits.max_texture_coords = 8;
    limits.max_texture_units = 8;
    limits.max_texture_image_units = 128;
    limits.max_vertex_texture_image_units = 128;
    limits.max_compute_texture_image_units = 128;
    limits.max_combined_texture_image_units = 128;

    // Uniforms.
    limits.max_vertex_uniform_components = 4096;
    limits.max_fragment_uniform_components = 4096;
    limits.max_compute_uniform_components = 4096;
    limits.max_vertex_uniform_vectors = 4096;
    limits.max_fragment_uniform_vectors = 4096;

    // Workgroups.
    limits.max_compute_work_group_count_x = 65_535;
    limits.max_compute_work_group_count_y = 65_535;
    limits.max_compute_work_group_count_z = 65_535;
    limits.max_compute_work_group_size_x = i32::MAX;
    limits.max_compute_work_group_size_y = i32::MAX;
    limits.max_compute_work_group_size_z = i32::MAX;

    // Tessellation and geometry.
    limits.max_patch_vertices = 32;
    limits.max_tess_gen_level = 64;
    limits.max_geometry_input_components = 128;
    limits.max_geometry_output_components = 128;
    limits.max_tess_control_input_components = 128;
    limits.max_tess_control_output_components = 128;
    limits.max_tess_evaluation_input_components = 128;
    limits.max_tess_evaluation_output_components = 128;
    limits.max_tess_patch_components = 128;
    limits.max_geometry_output_vertices = 4096;
    limits.max_geometry_total_output_components = 4096;
    limits.max_tess_control_total_output_components = 4096;

    // Inputs and outputs.
    limits.max_draw_buffers = 8;
    limits.max_vertex_attribs = 32;
    limits.max_vertex_output_vectors = 32;
    limits.max_fragment_input_vectors = 32;
    limits.max_varying_vectors = 32;
    limits.max_varying_floats = 128;
    limits.max_varying_components = 128;
    limits.max_vertex_output_components = 128;
    limits.max_fragment_input_components = 128;

    // Clipping and other fixed functions.
    limits.max_clip_planes = 8;
    limits.max_clip_distances = 8;
    limits.max_cull_distances = 8;
    limits.max_combined_clip_and_cull_distances = 8;
    limits.max_lights = 8;
    limits.max_samples = 32;
    limits.max_viewports = 32;
    limits.__bindgen_anon_1.maxDualSourceDrawBuffersEXT = 1;

    limits.limits = glslang_limits_t::default();
    limits
}
