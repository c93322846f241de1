//! What a shader may ask of glslang.

use super::tokens::tokens;
use glslang_sys::{glslang_limits_t, glslang_resource_t};
use rhi_shader::{Result, ensure};

/// Two tokens can nest an expression one deeper, which takes up to 5 KiB of the baker's stack in a debug build.
const MAX_STATEMENT_TOKENS: usize = 80_000;

/// glslang would overflow its stack on a statement past the limit.
pub(super) fn check_statements(text: &str) -> Result<()> {
    let mut count = 0;
    for token in tokens(text) {
        count = if token.text == ";" { 0 } else { count + 1 };
        ensure!(
            count <= MAX_STATEMENT_TOKENS,
            LimitExceeded,
            "a statement is past the limit of {MAX_STATEMENT_TOKENS} tokens; split it, or put its data in a buffer"
        );
    }
    Ok(())
}

/// The limits that glslang compiles against. They are generous: the device's own are checked by each pipeline.
pub(super) fn limits() -> glslang_resource_t {
    // SAFETY: the structure holds only integers and booleans, for which zero is a value.
    let mut limits: glslang_resource_t = unsafe { std::mem::zeroed() };
    macro_rules! set {
        ($($value:expr => $($field:ident)+;)+) => { $($(limits.$field = $value;)+)+ };
    }
    set! {
        -32 => min_program_texel_offset;
        31 => max_program_texel_offset;
        8 => max_clip_planes max_clip_distances max_cull_distances max_combined_clip_and_cull_distances
            max_draw_buffers max_texture_coords max_lights max_texture_units;
        32 => max_vertex_attribs max_vertex_output_vectors max_fragment_input_vectors max_varying_vectors
            max_patch_vertices max_samples max_image_samples max_viewports max_image_units max_atomic_counter_bindings
            max_compute_image_uniforms max_vertex_image_uniforms max_fragment_image_uniforms max_combined_image_uniforms
            max_compute_atomic_counters max_fragment_atomic_counters max_combined_atomic_counters
            max_compute_atomic_counter_buffers max_fragment_atomic_counter_buffers max_combined_atomic_counter_buffers;
        64 => max_tess_gen_level;
        128 => max_varying_floats max_varying_components max_vertex_output_components max_fragment_input_components
            max_geometry_input_components max_geometry_output_components max_tess_control_input_components
            max_tess_control_output_components max_tess_evaluation_input_components
            max_tess_evaluation_output_components max_tess_patch_components max_texture_image_units
            max_vertex_texture_image_units max_compute_texture_image_units max_combined_texture_image_units;
        4096 => max_vertex_uniform_components max_fragment_uniform_components max_compute_uniform_components
            max_vertex_uniform_vectors max_fragment_uniform_vectors max_geometry_output_vertices
            max_geometry_total_output_components max_tess_control_total_output_components max_atomic_counter_buffer_size;
        65_535 => max_compute_work_group_count_x max_compute_work_group_count_y max_compute_work_group_count_z;
        i32::MAX => max_compute_work_group_size_x max_compute_work_group_size_y max_compute_work_group_size_z;
    }
    limits.__bindgen_anon_1.maxDualSourceDrawBuffersEXT = 1;
    limits.limits = glslang_limits_t::default();
    limits
}
