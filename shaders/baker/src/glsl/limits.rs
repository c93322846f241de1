//! The limits on what a shader may ask of glslang.

use super::arrays;
use super::tokens::{Token, code_tokens, declared_name, inside_brackets, positions_of, split};
use crate::limits::constants::{self, Declaration};
use crate::limits::{TypeSize, check_nesting, check_token_count};
use glslang_sys::{glslang_limits_t, glslang_resource_t};
use rhi_shader::{Result, ensure};
use std::collections::{HashMap, HashSet};

/// Two tokens can nest an expression one deeper, which takes up to 5 KiB of the baker's stack in a debug build.
const MAX_STATEMENT_TOKENS: usize = 80_000;
/// glslang compares each pair of a caller and a function that it calls with every other.
const MAX_CALL_PAIRS: usize = 3000;
/// glslang compares each label of a switch with every other.
const MAX_CASES: usize = 10_000;
/// glslang goes through all the loose uniforms to add or to find one.
const MAX_UNIFORM_NAMES: usize = 4096;

/// Checks a preprocessed text before glslang parses it.
pub(super) fn check(text: &str) -> Result<()> {
    let code = code_tokens(text);
    check_statement_lengths(&code)?;
    check_token_count(code.len())?;
    check_brackets(&code)?;
    check_calls(&code)?;
    check_uniforms(&code)?;
    ensure!(
        positions_of(&code, "case").count() <= MAX_CASES,
        LimitExceeded,
        "the text is past the limit of {MAX_CASES} `case` labels; put the data in a buffer"
    );
    let structures = measure_structures(&code)?;
    arrays::check(&code)?;
    let words: Vec<&str> = code.iter().map(|token| token.text).collect();
    constants::check(&words, &constant_declarations(&code, &structures))
}

fn check_brackets(code: &[Token<'_>]) -> Result<()> {
    let mut depth = 0usize;
    for token in code {
        depth = depth.saturating_add_signed(token.depth_change() as isize);
        check_nesting(depth, "brackets")?;
    }
    Ok(())
}

fn check_uniforms(code: &[Token<'_>]) -> Result<()> {
    let mut names = 0;
    for declaration in split(code, ";") {
        if positions_of(declaration, "uniform").next().is_some() {
            names += split(declaration, ",").count();
        }
    }
    ensure!(
        names <= MAX_UNIFORM_NAMES,
        LimitExceeded,
        "the text is past the limit of {MAX_UNIFORM_NAMES} uniforms; use arrays"
    );
    Ok(())
}

fn check_calls(code: &[Token<'_>]) -> Result<()> {
    let mut functions = HashSet::new();
    let mut pairs = HashSet::new();
    let mut caller_position = 0;
    let mut depth = 0;
    for (position, token) in code.iter().enumerate().skip(1) {
        let name = code[position - 1].text;
        let follows_type =
            position > 1 && (code[position - 2].is_word() || code[position - 2].text == "]");
        if token.text == "(" && depth == 0 && follows_type {
            functions.insert(name);
            caller_position = position;
        } else if token.text == "(" && functions.contains(name) {
            pairs.insert((caller_position, name));
        }
        depth += token.depth_change();
    }
    ensure!(
        pairs.len() <= MAX_CALL_PAIRS,
        LimitExceeded,
        "the text is past the limit of {MAX_CALL_PAIRS} pairs of a caller and a function that it calls"
    );
    Ok(())
}

/// Measures and checks the tree of each structure, which glslang walks wherever it meets the type. The lengths of
/// arrays are left for the check of the SPIR-V.
fn measure_structures<'t>(code: &[Token<'t>]) -> Result<HashMap<&'t str, TypeSize>> {
    let mut sizes = HashMap::new();
    for position in positions_of(code, "struct") {
        let [name, rest @ ..] = &code[position + 1..] else {
            continue;
        };
        let mut members = Vec::new();
        for member in split(inside_brackets(rest), ";").filter(|it| !it.is_empty()) {
            let structure = member.iter().find_map(|token| sizes.get(token.text));
            let size = structure.copied().unwrap_or(TypeSize::SCALAR);
            members.extend(split(member, ",").map(|_| size));
        }
        let size = TypeSize::structure(members);
        size.check(name.text)?;
        sizes.insert(name.text, size);
    }
    Ok(sizes)
}

fn constant_declarations<'t>(
    code: &[Token<'t>],
    structures: &HashMap<&str, TypeSize>,
) -> Vec<Declaration<'t>> {
    let is_aggregate = |token: &Token<'_>| token.text == "[" || structures.contains_key(token.text);
    let mut declarations = Vec::new();
    let mut start = 0;
    while let Some(distance) = code[start..].iter().position(|it| it.text == "const") {
        start += distance;
        let statement = until_end_of_declaration(&code[start..]);
        // The type stands before the first name only.
        let mut has_aggregate_type = false;
        let mut declarator_start = start;
        for declarator in split(statement, ",") {
            let left = split(declarator, "=").next().unwrap_or_default();
            has_aggregate_type |= left.iter().any(is_aggregate);
            if let Some(name) = declared_name(left) {
                declarations.push(Declaration {
                    name: left[name].text,
                    initializer: declarator_start + left.len()..declarator_start + declarator.len(),
                    is_aggregate: has_aggregate_type,
                });
            }
            declarator_start += declarator.len() + 1;
        }
        start += statement.len();
    }
    declarations
}

/// The tokens before the `;` that ends a declaration, or the `)` that ends a list of parameters.
fn until_end_of_declaration<'s, 't>(code: &'s [Token<'t>]) -> &'s [Token<'t>] {
    let mut depth = 0;
    for (position, token) in code.iter().enumerate() {
        depth += token.depth_change();
        if depth < 0 || (depth == 0 && token.text == ";") {
            return &code[..position];
        }
    }
    code
}

/// Refuses a statement that is so long that glslang would overflow its stack.
fn check_statement_lengths(code: &[Token<'_>]) -> Result<()> {
    let mut count = 0;
    for token in code {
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

    // Task and mesh stages.
    limits.max_task_work_group_size_x_ext = 1024;
    limits.max_task_work_group_size_y_ext = 1024;
    limits.max_task_work_group_size_z_ext = 1024;
    limits.max_mesh_work_group_size_x_ext = 1024;
    limits.max_mesh_work_group_size_y_ext = 1024;
    limits.max_mesh_work_group_size_z_ext = 1024;
    limits.max_mesh_output_vertices_ext = 4096;
    limits.max_mesh_output_primitives_ext = 4096;
    limits.max_mesh_view_count_ext = 4;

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
