//! What a context can do.

use crate::functions::{Functions, Part};
use glow::HasContext;
use rhi_core::backend::{Candidate, Capabilities};
use rhi_core::{AdapterKind, Backend, Feature, Features, Limits};

/// glow takes offsets and sizes as `i32`.
const MAX_BUFFER_SIZE: u64 = (2 << 30) - (1 << 20);
/// The least limit that OpenGL allows a driver to have.
const GUARANTEED_VERTEX_STRIDE: u32 = 2048;
/// The core divides by alignments, so a driver's 0 must not reach it.
const MIN_ALIGNMENT: u32 = 1;

const SUBGROUP_SIZE: u32 = 0x9532;
const SUBGROUP_STAGES: u32 = 0x9533;
const SUBGROUP_FEATURES: u32 = 0x9534;

pub(crate) fn capabilities(gl: &Functions, index: usize, is_adopted: bool) -> Capabilities {
    // SAFETY: the contract.
    let [name, driver] =
        [glow::RENDERER, glow::VERSION].map(|name| unsafe { gl.get_parameter_string(name) });
    let software = [
        "llvmpipe",
        "softpipe",
        "SwiftShader",
        "Basic Render",
        "Software",
    ];
    let kind = if software.iter().any(|word| name.contains(word)) {
        AdapterKind::Software
    } else {
        AdapterKind::Unknown
    };
    let (backend, driver) = if gl.is_es {
        (Backend::Gles, driver)
    } else {
        (Backend::Gl, format!("OpenGL {driver}"))
    };
    let features = features(gl);
    Capabilities {
        adapter: Candidate::info(backend, index, name, kind, driver),
        limits: limits(gl, features),
        features,
        maps: gl.has(Part::BufferStorage),
        suballocates: gl.has(Part::BufferStorage),
        fills: gl.has(Part::ClearBuffer),
        offsets_indirect_indices: false,
        forgets_draw_counter: true,
        zeroes_textures: false,
        typed_filtering: false,
        starts_early: true,
        single_threaded: is_adopted,
        row_alignment: 4,
    }
}

fn features(gl: &Functions) -> Features {
    use Feature::*;
    let (compute, desktop) = (gl.has_compute(), !gl.is_es);
    let has_any = |limit| compute && gl.number(limit) > 0;
    let vertex_storage =
        has_any(glow::MAX_VERTEX_SHADER_STORAGE_BLOCKS) && has_any(glow::MAX_VERTEX_IMAGE_UNIFORMS);
    let [stages, operations] = [SUBGROUP_STAGES, SUBGROUP_FEATURES].map(|name| {
        if compute && gl.has_extension("KHR_shader_subgroup") {
            gl.number(name)
        } else {
            0
        }
    });
    let in_stages = |bits| stages & bits == bits;
    let subgroup = [
        Subgroups,
        SubgroupVote,
        SubgroupArithmetic,
        SubgroupBallot,
        SubgroupShuffle,
        SubgroupShuffleRelative,
        SubgroupClustered,
        SubgroupQuad,
    ];
    let subgroup = (0..)
        .zip(subgroup)
        .map(|(bit, feature)| (feature, operations >> bit & 1 == 1));
    let small_types = gl.is_desktop(43) && gl.has_extension("NV_gpu_shader5");
    let mut line_widths = [1.0; 2];
    // SAFETY: the contract; this has two values.
    unsafe { gl.get_parameter_f32_slice(glow::ALIASED_LINE_WIDTH_RANGE, &mut line_widths) };
    let mut timestamp_bits = 0;
    if gl.has(Part::Timer) {
        // SAFETY: the contract; this has one value.
        unsafe {
            gl.get_query(
                glow::TIMESTAMP,
                glow::QUERY_COUNTER_BITS,
                &mut timestamp_bits,
            )
        };
    }
    let is_forward_compatible =
        desktop && gl.number(glow::CONTEXT_FLAGS) & glow::CONTEXT_FLAG_FORWARD_COMPATIBLE_BIT != 0;
    let whole_draws = gl.has_first_instance() && gl.has(Part::MultiDrawIndirect);

    let all = [
        (Compute, compute),
        (StorageReadback, compute),
        (VertexStorage, vertex_storage),
        (VertexStorageWrites, vertex_storage),
        (
            FragmentStorage,
            has_any(glow::MAX_FRAGMENT_SHADER_STORAGE_BLOCKS)
                && has_any(glow::MAX_FRAGMENT_IMAGE_UNIFORMS),
        ),
        (
            TextureAtomics,
            gl.at_least(43, 32) || compute && gl.has_extension("OES_shader_image_atomic"),
        ),
        (
            GraphicsSubgroups,
            in_stages(glow::VERTEX_SHADER_BIT | glow::FRAGMENT_SHADER_BIT),
        ),
        (Float64, gl.is_desktop(43)),
        (
            Int64,
            gl.is_desktop(43) && gl.has_extension("ARB_gpu_shader_int64"),
        ),
        (Float16, small_types),
        (Int16, small_types),
        (Storage16, small_types),
        (Timestamps, timestamp_bits > 0),
        (DebugMarkers, gl.has(Part::Debug)),
        (
            PipelineCache,
            gl.has(Part::ProgramBinary) && gl.number(glow::NUM_PROGRAM_BINARY_FORMATS) > 0,
        ),
        (NativeInterop, true),
        (Tessellation, gl.at_least(43, 32)),
        (GeometryShader, gl.at_least(33, 32)),
        (Multiview, true),
        (BaseVertex, gl.has(Part::BaseVertex)),
        (InstanceStepRate, true),
        (DrawParameters, whole_draws && gl.is_desktop(43)),
        (DrawIndirect, gl.has(Part::DrawIndirect)),
        (
            DrawIndirectFirstInstance,
            gl.has(Part::DrawIndirect) && gl.has_first_instance(),
        ),
        (
            DrawIndirectCount,
            gl.has(Part::DrawIndirect) && gl.has(Part::IndirectCount),
        ),
        (TriangleFans, true),
        (FirstProvokingVertex, desktop),
        (PointSize, true),
        (WideLines, line_widths[1] > 1.0 && !is_forward_compatible),
        (Wireframe, desktop),
        (DepthClamp, gl.has(Part::DepthClamp)),
        (ClipDistance, gl.has(Part::ClipDistance)),
        (CullDistance, gl.is_desktop(45)),
        (IndependentBlend, gl.has(Part::IndexedBlend)),
        (DualSourceBlend, desktop),
        (SampleShading, gl.at_least(43, 32)),
        (MultisampleTextures, gl.has(Part::MultisampleTextures)),
        (MultisampleArrays, gl.has(Part::MultisampleArrays)),
        (DepthResolve, true),
        (StencilReadback, gl.at_least(33, 31)),
        (TextureViews, gl.has(Part::TextureView)),
        (CubeArrays, gl.at_least(43, 32)),
        (Texture1dExtended, true),
        (TextureBindingArrays, true),
        (Anisotropy, gl.has(Part::Anisotropy)),
        (LodBias, desktop),
    ];
    let subgroup = subgroup.filter(|_| in_stages(glow::COMPUTE_SHADER_BIT));
    all.into_iter()
        .chain(subgroup)
        .filter_map(|(feature, present)| present.then_some(feature))
        .collect()
}

fn limits(gl: &Functions, features: Features) -> Limits {
    let if_has = |feature, name| {
        if features.contains(feature) {
            gl.limit(name)
        } else {
            0
        }
    };
    // One limit stands for every stage that has the resource at all.
    let least = |names: &[u32]| {
        names
            .iter()
            .map(|&name| gl.limit(name))
            .filter(|&n| n > 0)
            .min()
            .unwrap_or(0)
    };
    // SAFETY: the contract; this is used for names with one value.
    let size = |name| (unsafe { gl.get_parameter_i64(name) } as u64).min(MAX_BUFFER_SIZE) & !3;
    let mut limits = rhi_core::backend::no_limits();
    limits.max_buffer_size = MAX_BUFFER_SIZE;
    limits.uniform_buffer_alignment = gl
        .limit(glow::UNIFORM_BUFFER_OFFSET_ALIGNMENT)
        .max(MIN_ALIGNMENT);
    limits.storage_buffer_alignment = limits.uniform_buffer_alignment;
    if gl.has_compute() {
        // SAFETY: the contract; these have a value for each axis.
        let axes =
            |name| [0, 1, 2].map(|axis| unsafe { gl.get_parameter_indexed_i32(name, axis) } as u32);
        limits.max_workgroup_count = axes(glow::MAX_COMPUTE_WORK_GROUP_COUNT);
        limits.max_workgroup_size = axes(glow::MAX_COMPUTE_WORK_GROUP_SIZE);
        limits.max_workgroup_invocations = gl.limit(glow::MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
        limits.max_shared_memory_size = gl.limit(glow::MAX_COMPUTE_SHARED_MEMORY_SIZE).into();
        limits.max_storage_buffer_range = size(glow::MAX_SHADER_STORAGE_BLOCK_SIZE);
        limits.storage_buffer_alignment = gl
            .limit(glow::SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT)
            .max(MIN_ALIGNMENT);
        limits.max_storage_buffers_per_stage = least(&[
            glow::MAX_COMPUTE_SHADER_STORAGE_BLOCKS,
            glow::MAX_VERTEX_SHADER_STORAGE_BLOCKS,
            glow::MAX_FRAGMENT_SHADER_STORAGE_BLOCKS,
            glow::MAX_SHADER_STORAGE_BUFFER_BINDINGS,
        ]);
        limits.max_storage_textures_per_stage = least(&[
            glow::MAX_COMPUTE_IMAGE_UNIFORMS,
            glow::MAX_VERTEX_IMAGE_UNIFORMS,
            glow::MAX_FRAGMENT_IMAGE_UNIFORMS,
            glow::MAX_IMAGE_UNITS,
        ]);
    }
    limits.min_subgroup_size = if_has(Feature::Subgroups, SUBGROUP_SIZE);
    limits.max_subgroup_size = limits.min_subgroup_size;
    limits.max_uniform_buffer_range = size(glow::MAX_UNIFORM_BLOCK_SIZE);
    // Sets and push constants are emulated. These are the most that Vulkan drivers commonly offer.
    (limits.max_push_constant_size, limits.max_binding_sets) =
        (256, rhi_core::backend::MAX_SETS as u32);
    limits.max_uniform_buffers_per_stage = least(&[
        glow::MAX_VERTEX_UNIFORM_BLOCKS,
        glow::MAX_FRAGMENT_UNIFORM_BLOCKS,
    ]);
    limits.max_dynamic_uniform_buffers = limits.max_uniform_buffers_per_stage;
    limits.max_dynamic_storage_buffers = limits.max_storage_buffers_per_stage;
    limits.max_sampled_textures_per_stage = least(&[
        glow::MAX_TEXTURE_IMAGE_UNITS,
        glow::MAX_VERTEX_TEXTURE_IMAGE_UNITS,
    ]);
    limits.max_samplers_per_stage = limits.max_sampled_textures_per_stage;
    limits.max_texture_size = least(&[glow::MAX_TEXTURE_SIZE, glow::MAX_RENDERBUFFER_SIZE]);
    limits.max_texture_size_3d = gl.limit(glow::MAX_3D_TEXTURE_SIZE);
    limits.max_texture_size_cube = gl.limit(glow::MAX_CUBE_MAP_TEXTURE_SIZE);
    limits.max_texture_layers = gl.limit(glow::MAX_ARRAY_TEXTURE_LAYERS);
    limits.max_anisotropy = if_has(Feature::Anisotropy, glow::MAX_TEXTURE_MAX_ANISOTROPY).max(1);
    limits.max_color_attachments =
        least(&[glow::MAX_COLOR_ATTACHMENTS, glow::MAX_DRAW_BUFFERS]).min(8);
    limits.max_multiview_count = 8;
    limits.max_vertex_attributes = gl.limit(glow::MAX_VERTEX_ATTRIBS).min(32);
    limits.max_vertex_buffers = limits.max_vertex_attributes;
    let reported_stride = if gl.at_least(44, 31) {
        gl.limit(glow::MAX_VERTEX_ATTRIB_STRIDE)
    } else {
        0
    };
    // Old AMD drivers report 0.
    limits.max_vertex_stride = if reported_stride == 0 {
        GUARANTEED_VERTEX_STRIDE
    } else {
        reported_stride
    };
    // The position takes one of the vertex shader's outputs.
    let outputs = (gl.limit(glow::MAX_VERTEX_OUTPUT_COMPONENTS) / 4).saturating_sub(1);
    limits.max_varyings = outputs.min(gl.limit(glow::MAX_FRAGMENT_INPUT_COMPONENTS) / 4);
    limits.max_patch_size = if_has(Feature::Tessellation, glow::MAX_PATCH_VERTICES);
    limits
}
