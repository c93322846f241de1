//! The features and limits of a context.

use crate::extensions::Extension;
use crate::functions::Functions;
use glow::HasContext;
use rhi_core::backend::{Capabilities, CopyRules, MAX_SETS, OtherFormats, Tuning};
use rhi_core::{AdapterKind, Backend, Candidate, Feature, Features, Limits};

/// The most vertex attributes, and vertex buffers, that are offered. Each has a bit in a `u32`.
pub(crate) const MAX_VERTEX_ATTRIBUTES: u32 = 32;
/// The largest buffer is just under 2 GiB, since glow takes offsets and sizes as `i32`.
const MAX_BUFFER_SIZE: u64 = (2 << 30) - (1 << 20);
/// The least limit on a vertex stride that OpenGL allows a driver to have.
const GUARANTEED_VERTEX_STRIDE: u32 = 2048;
/// The core divides by alignments, so a driver's 0 must not reach it.
const MIN_ALIGNMENT: u32 = 1;

// glow lacks the names of `KHR_shader_subgroup`.
const SUBGROUP_SIZE: u32 = 0x9532;
const SUBGROUP_STAGES: u32 = 0x9533;
const SUBGROUP_FEATURES: u32 = 0x9534;

/// Words by which the renderer's name gives away a driver that runs on the CPU.
const SOFTWARE_RENDERERS: [&str; 5] = [
    "llvmpipe",
    "softpipe",
    "SwiftShader",
    "Basic Render",
    "Software",
];

pub(crate) fn capabilities(gl: &Functions, adapter_index: usize, is_adopted: bool) -> Capabilities {
    // SAFETY: a baseline call, with a name that every context has.
    let name = unsafe { gl.get_parameter_string(glow::RENDERER) };
    // SAFETY: a baseline call, with a name that every context has.
    let version = unsafe { gl.get_parameter_string(glow::VERSION) };
    let is_software = SOFTWARE_RENDERERS.iter().any(|word| name.contains(word));
    let kind = if is_software {
        AdapterKind::Software
    } else {
        AdapterKind::Unknown
    };
    let backend = if gl.is_es { Backend::Gles } else { Backend::Gl };
    // Only ES names its API in the version.
    let driver = if gl.is_es {
        version
    } else {
        format!("OpenGL {version}")
    };
    let features = features(gl);
    Capabilities {
        adapter: Candidate::info(backend, adapter_index, name, kind, driver),
        limits: limits(gl, features),
        features,
        maps: gl.has(Extension::BufferStorage),
        suballocates: gl.has(Extension::BufferStorage),
        copy_rules: CopyRules {
            fills_zeros: gl.has(Extension::ClearBuffer),
            fills_any_value: gl.has(Extension::ClearBuffer),
            // ES cannot blit to them.
            parts_of_multisampled: !gl.is_es
                || (gl.has(Extension::CopyImage) && gl.has(Extension::MultisampleTextures)),
            other_formats: if gl.has(Extension::CopyImage) {
                OtherFormats::SameBlockSize
            } else {
                OtherFormats::None
            },
            ..CopyRules::UNRESTRICTED
        },
        tuning: tuning(gl, kind),
        tracks_whole_buffers: false,
        // A fence does not make a shader's stores visible to every kind of use.
        completion_is_barrier: false,
        samples_read_only_depth: gl.has(Extension::TextureBarrier),
        offsets_indirect_indices: false,
        forgets_draw_counter: true,
        max_counted_draws: u32::MAX,
        max_target_layers: max_target_layers(gl),
        zeroes_textures: false,
        clears_through_floats: false,
        typed_filtering: false,
        keeps_draws: false,
        cooperative_matrices: Vec::new(),
        starts_early: true,
        single_threaded: is_adopted,
        never_blocks: false,
    }
}

fn max_target_layers(gl: &Functions) -> u32 {
    if gl.at_least(43, 32) {
        gl.limit(glow::MAX_FRAMEBUFFER_LAYERS)
    } else {
        gl.limit(glow::MAX_ARRAY_TEXTURE_LAYERS)
    }
}

fn tuning(gl: &Functions, kind: AdapterKind) -> Tuning {
    let mut tuning = Tuning::for_adapter(kind);
    // A context takes commands from one thread.
    tuning.parallel_batch = None;
    tuning.pass_part = None;
    // Other contexts read some formats only through the CPU, which waits for the GPU.
    if !gl.has(Extension::GetTextureSubImage) {
        tuning.scattered_rectangles = None;
    }
    tuning
}

/// The features that have been found so far.
#[derive(Default)]
struct FeatureList(Vec<Feature>);

impl FeatureList {
    fn add(&mut self, feature: Feature) {
        self.0.push(feature);
    }

    fn add_if(&mut self, feature: Feature, is_present: bool) {
        if is_present {
            self.add(feature);
        }
    }
}

fn features(gl: &Functions) -> Features {
    let mut list = FeatureList::default();
    add_storage_features(gl, &mut list);
    add_shader_features(gl, &mut list);
    add_subgroup_features(gl, &mut list);
    add_draw_features(gl, &mut list);
    add_rasterization_features(gl, &mut list);
    add_texture_features(gl, &mut list);
    add_device_features(gl, &mut list);
    list.0.into_iter().collect()
}

fn add_storage_features(gl: &Functions, list: &mut FeatureList) {
    if !gl.has_compute() {
        return;
    }
    list.add(Feature::Compute);
    list.add(Feature::StorageReadback);
    let allows_any = |limit| gl.limit(limit) > 0;
    if allows_any(glow::MAX_VERTEX_SHADER_STORAGE_BLOCKS)
        && allows_any(glow::MAX_VERTEX_IMAGE_UNIFORMS)
    {
        list.add(Feature::VertexStorage);
        list.add(Feature::VertexStorageWrites);
    }
    if allows_any(glow::MAX_FRAGMENT_SHADER_STORAGE_BLOCKS)
        && allows_any(glow::MAX_FRAGMENT_IMAGE_UNIFORMS)
    {
        list.add(Feature::FragmentStorage);
    }
    if gl.at_least(43, 32) || gl.lists("OES_shader_image_atomic") {
        list.add(Feature::TextureAtomics);
    }
}

fn add_shader_features(gl: &Functions, list: &mut FeatureList) {
    // The baker writes them as plain arithmetic.
    list.add(Feature::IntegerDotProducts);
    list.add_if(Feature::Tessellation, gl.at_least(43, 32));
    list.add_if(Feature::GeometryShader, gl.at_least(33, 32));
    if gl.is_desktop(43) {
        list.add(Feature::Float64);
        list.add(Feature::MultipleViewports);
        list.add(Feature::BufferBindingArrays);
        list.add_if(
            Feature::VertexLayer,
            gl.is_desktop(45) && gl.lists("ARB_shader_viewport_layer_array"),
        );
        list.add_if(Feature::Int64, gl.lists("ARB_gpu_shader_int64"));
        if gl.lists("NV_gpu_shader5") {
            list.add(Feature::Float16);
            list.add(Feature::Int16);
            list.add(Feature::Storage16);
        }
    }
}

fn add_subgroup_features(gl: &Functions, list: &mut FeatureList) {
    /// The feature that each bit of `SUBGROUP_FEATURES` stands for, from the lowest.
    const OPERATIONS: [Feature; 8] = [
        Feature::Subgroups,
        Feature::SubgroupVote,
        Feature::SubgroupArithmetic,
        Feature::SubgroupBallot,
        Feature::SubgroupShuffle,
        Feature::SubgroupShuffleRelative,
        Feature::SubgroupClustered,
        Feature::SubgroupQuad,
    ];
    const GRAPHICS_STAGES: u32 = glow::VERTEX_SHADER_BIT | glow::FRAGMENT_SHADER_BIT;
    if !gl.has_compute() || !gl.lists("KHR_shader_subgroup") {
        return;
    }
    let stages = gl.integer(SUBGROUP_STAGES);
    if stages & GRAPHICS_STAGES == GRAPHICS_STAGES {
        list.add(Feature::GraphicsSubgroups);
    }
    if stages & glow::COMPUTE_SHADER_BIT != 0 {
        let operations = gl.integer(SUBGROUP_FEATURES);
        for (bit, feature) in OPERATIONS.into_iter().enumerate() {
            list.add_if(feature, operations & (1 << bit) != 0);
        }
    }
}

fn add_draw_features(gl: &Functions, list: &mut FeatureList) {
    list.add(Feature::Multiview);
    list.add(Feature::InstanceStepRate);
    list.add(Feature::TriangleFans);
    // Older desktop versions turn these into floats by another formula, which has no 0.
    list.add_if(Feature::SignedPackedVertices, gl.at_least(42, 30));
    list.add_if(Feature::BgraVertices, !gl.is_es);
    list.add_if(Feature::BaseVertex, gl.has(Extension::BaseVertex));
    // Shaders see the index of a draw only if one call makes all the draws.
    if gl.is_desktop(43) && gl.has_first_instance() && gl.has(Extension::MultiDrawIndirect) {
        list.add(Feature::DrawParameters);
    }
    if gl.has(Extension::DrawIndirect) {
        list.add(Feature::DrawIndirect);
        list.add(Feature::DrawIndirectFirstInstance);
        // Emulating a first instance takes a call for each draw, so their number has to be known.
        if gl.has(Extension::IndirectCount) && gl.has_first_instance() {
            list.add(Feature::DrawIndirectCount);
        }
    }
}

fn add_rasterization_features(gl: &Functions, list: &mut FeatureList) {
    list.add(Feature::PointSize);
    list.add_if(Feature::SampleMask, gl.at_least(32, 31));
    list.add_if(
        Feature::DepthBiasClamp,
        gl.has(Extension::PolygonOffsetClamp),
    );
    list.add_if(Feature::WideLines, has_wide_lines(gl));
    list.add_if(Feature::DepthClamp, gl.has(Extension::DepthClamp));
    list.add_if(Feature::ClipDistance, gl.has(Extension::ClipDistance));
    list.add_if(Feature::CullDistance, gl.is_desktop(45));
    list.add_if(Feature::IndependentBlend, gl.has(Extension::IndexedBlend));
    list.add_if(Feature::SampleShading, gl.at_least(43, 32));
    if !gl.is_es {
        list.add(Feature::FirstProvokingVertex);
        list.add(Feature::Wireframe);
        list.add(Feature::OcclusionCounts);
        list.add(Feature::DualSourceBlend);
    }
}

fn add_texture_features(gl: &Functions, list: &mut FeatureList) {
    list.add(Feature::DepthResolve);
    list.add(Feature::Texture1dExtended);
    list.add(Feature::TextureBindingArrays);
    list.add_if(
        Feature::MultisampleTextures,
        gl.has(Extension::MultisampleTextures),
    );
    list.add_if(
        Feature::MultisampleArrays,
        gl.has(Extension::MultisampleArrays),
    );
    list.add_if(Feature::StencilReadback, gl.at_least(33, 31));
    list.add_if(Feature::TextureViews, gl.has(Extension::TextureView));
    list.add_if(Feature::CubeArrays, gl.at_least(43, 32));
    list.add_if(Feature::Anisotropy, gl.has(Extension::Anisotropy));
    list.add_if(Feature::LodBias, !gl.is_es);
    list.add(Feature::PartialBlocks);
    list.add_if(Feature::BorderColors, gl.has(Extension::BorderClamp));
    list.add_if(Feature::BufferTextures, gl.has(Extension::BufferTextures));
    // Both are state of a texture, so each view needs a texture of its own.
    list.add_if(Feature::TextureSwizzle, gl.has(Extension::TextureView));
    list.add_if(
        Feature::StencilSampling,
        gl.has(Extension::TextureView) && gl.at_least(43, 31),
    );
}

fn add_device_features(gl: &Functions, list: &mut FeatureList) {
    list.add(Feature::NativeInterop);
    // Mesa names these extensions in an older ES, and lacks their functions there.
    let can_import = cfg!(unix) && gl.at_least(33, 32);
    list.add_if(
        Feature::ExternalMemory,
        can_import && gl.has(Extension::MemoryFd),
    );
    list.add_if(
        Feature::ExternalSemaphores,
        can_import && gl.has(Extension::SemaphoreFd),
    );
    list.add_if(Feature::Timestamps, has_timestamps(gl));
    list.add_if(Feature::DebugMarkers, gl.has(Extension::Debug));
    if gl.has(Extension::ProgramBinary) && gl.integer(glow::NUM_PROGRAM_BINARY_FORMATS) > 0 {
        list.add(Feature::PipelineCache);
    }
}

fn has_wide_lines(gl: &Functions) -> bool {
    let mut range = [1.0; 2];
    // SAFETY: a baseline call, and this name has two values.
    unsafe { gl.get_parameter_f32_slice(glow::ALIASED_LINE_WIDTH_RANGE, &mut range) };
    let [_, widest] = range;
    // Such a context refuses wide lines, whatever range it reports.
    let is_forward_compatible = !gl.is_es
        && gl.integer(glow::CONTEXT_FLAGS) & glow::CONTEXT_FLAG_FORWARD_COMPATIBLE_BIT != 0;
    widest > 1.0 && !is_forward_compatible
}

fn has_timestamps(gl: &Functions) -> bool {
    if !gl.has(Extension::Timer) {
        return false;
    }
    let mut counter_bits = 0;
    // SAFETY: the context has `Extension::Timer`, and this name has one value.
    unsafe { gl.get_query(glow::TIMESTAMP, glow::QUERY_COUNTER_BITS, &mut counter_bits) };
    counter_bits > 0
}

fn limits(gl: &Functions, features: Features) -> Limits {
    let mut limits = rhi_core::backend::no_limits();
    set_buffer_limits(gl, &mut limits);
    if gl.has_compute() {
        set_compute_limits(gl, &mut limits);
        set_storage_limits(gl, &mut limits);
    }
    if features.contains(Feature::Subgroups) {
        limits.min_subgroup_size = gl.limit(SUBGROUP_SIZE);
        limits.max_subgroup_size = limits.min_subgroup_size;
    }
    set_texture_limits(gl, &mut limits);
    set_graphics_limits(gl, &mut limits);
    if features.contains(Feature::Tessellation) {
        limits.max_patch_size = gl.limit(glow::MAX_PATCH_VERTICES);
    }
    if features.contains(Feature::MultipleViewports) {
        limits.max_viewports = gl.limit(glow::MAX_VIEWPORTS);
    }
    if features.contains(Feature::BufferTextures) {
        limits.max_buffer_texture_size = gl.limit(glow::MAX_TEXTURE_BUFFER_SIZE);
        limits.buffer_texture_alignment = alignment(gl, glow::TEXTURE_BUFFER_OFFSET_ALIGNMENT);
    }
    // Sets and push constants are emulated. These are the most that Vulkan drivers commonly offer.
    limits.max_push_constant_size = 256;
    limits.max_binding_sets = MAX_SETS as u32;
    limits
}

/// The least of several limits, which then stands for them all. A limit of 0 does not count, since
/// it belongs to a stage that lacks the resource altogether, and a feature says that.
fn least_limit(gl: &Functions, names: &[u32]) -> u32 {
    let limits = names.iter().map(|&name| gl.limit(name));
    limits.filter(|&limit| limit > 0).min().unwrap_or(0)
}

/// Reads a limit on the bytes in a buffer binding, and rounds it down to whole words.
fn range_limit(gl: &Functions, name: u32) -> u64 {
    // SAFETY: a baseline call, and limits on sizes have one value.
    let bytes = unsafe { gl.get_parameter_i64(name) };
    // A negative size has overflowed in the driver, and the cast makes it large again.
    (bytes as u64).min(MAX_BUFFER_SIZE) & !3
}

fn alignment(gl: &Functions, name: u32) -> u32 {
    gl.limit(name).max(MIN_ALIGNMENT)
}

fn set_buffer_limits(gl: &Functions, limits: &mut Limits) {
    limits.max_buffer_size = MAX_BUFFER_SIZE.min(gl.workarounds.max_allocation);
    limits.uniform_buffer_alignment = alignment(gl, glow::UNIFORM_BUFFER_OFFSET_ALIGNMENT);
    // A context without storage buffers still needs an alignment that is not 0.
    limits.storage_buffer_alignment = limits.uniform_buffer_alignment;
    limits.max_uniform_buffer_range = range_limit(gl, glow::MAX_UNIFORM_BLOCK_SIZE);
    limits.max_uniform_buffers_per_stage = least_limit(
        gl,
        &[
            glow::MAX_VERTEX_UNIFORM_BLOCKS,
            glow::MAX_FRAGMENT_UNIFORM_BLOCKS,
        ],
    );
    limits.max_dynamic_uniform_buffers = limits.max_uniform_buffers_per_stage;
}

fn set_compute_limits(gl: &Functions, limits: &mut Limits) {
    let per_axis = |name| {
        // SAFETY: a baseline call, and these names have one value for each of the three axes.
        [0, 1, 2].map(|axis| unsafe { gl.get_parameter_indexed_i32(name, axis) } as u32)
    };
    limits.max_workgroup_count = per_axis(glow::MAX_COMPUTE_WORK_GROUP_COUNT);
    limits.max_workgroup_size = per_axis(glow::MAX_COMPUTE_WORK_GROUP_SIZE);
    limits.max_workgroup_invocations = gl.limit(glow::MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
    limits.max_shared_memory_size = gl.limit(glow::MAX_COMPUTE_SHARED_MEMORY_SIZE).into();
}

fn set_storage_limits(gl: &Functions, limits: &mut Limits) {
    let compute_limits = [
        glow::MAX_COMPUTE_SHADER_STORAGE_BLOCKS,
        glow::MAX_SHADER_STORAGE_BUFFER_BINDINGS,
    ];
    let stage_limits = [
        glow::MAX_VERTEX_SHADER_STORAGE_BLOCKS,
        glow::MAX_FRAGMENT_SHADER_STORAGE_BLOCKS,
        glow::MAX_COMPUTE_SHADER_STORAGE_BLOCKS,
        glow::MAX_SHADER_STORAGE_BUFFER_BINDINGS,
    ];
    let texture_limits = [
        glow::MAX_COMPUTE_IMAGE_UNIFORMS,
        glow::MAX_VERTEX_IMAGE_UNIFORMS,
        glow::MAX_FRAGMENT_IMAGE_UNIFORMS,
        glow::MAX_IMAGE_UNITS,
    ];
    limits.max_storage_buffer_range = range_limit(gl, glow::MAX_SHADER_STORAGE_BLOCK_SIZE);
    limits.storage_buffer_alignment = alignment(gl, glow::SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT);
    limits.max_storage_buffers_per_stage = least_limit(gl, &stage_limits);
    limits.max_compute_storage_buffers = least_limit(gl, &compute_limits);
    limits.max_dynamic_storage_buffers = limits.max_compute_storage_buffers;
    limits.max_storage_textures_per_stage = least_limit(gl, &texture_limits);
}

fn set_texture_limits(gl: &Functions, limits: &mut Limits) {
    let unit_limits = [
        glow::MAX_TEXTURE_IMAGE_UNITS,
        glow::MAX_VERTEX_TEXTURE_IMAGE_UNITS,
    ];
    limits.max_sampled_textures_per_stage = least_limit(gl, &unit_limits);
    limits.max_samplers_per_stage = limits.max_sampled_textures_per_stage;
    limits.max_texture_size =
        least_limit(gl, &[glow::MAX_TEXTURE_SIZE, glow::MAX_RENDERBUFFER_SIZE]);
    limits.max_texture_size_3d = gl.limit(glow::MAX_3D_TEXTURE_SIZE);
    limits.max_texture_size_cube = gl.limit(glow::MAX_CUBE_MAP_TEXTURE_SIZE);
    limits.max_texture_layers = gl.limit(glow::MAX_ARRAY_TEXTURE_LAYERS);
    limits.max_anisotropy = if gl.has(Extension::Anisotropy) {
        gl.limit(glow::MAX_TEXTURE_MAX_ANISOTROPY).max(1)
    } else {
        1
    };
}

fn set_graphics_limits(gl: &Functions, limits: &mut Limits) {
    limits.max_color_attachments =
        least_limit(gl, &[glow::MAX_COLOR_ATTACHMENTS, glow::MAX_DRAW_BUFFERS]).min(8);
    // Multiview is emulated, by running a pass once for each view.
    limits.max_multiview_count = 8;
    limits.max_vertex_attributes = gl
        .limit(glow::MAX_VERTEX_ATTRIBS)
        .min(MAX_VERTEX_ATTRIBUTES);
    limits.max_vertex_buffers = limits.max_vertex_attributes;
    limits.max_vertex_stride = max_vertex_stride(gl);
    // The position takes one of the vertex shader's outputs.
    let outputs = (gl.limit(glow::MAX_VERTEX_OUTPUT_COMPONENTS) / 4).saturating_sub(1);
    let inputs = gl.limit(glow::MAX_FRAGMENT_INPUT_COMPONENTS) / 4;
    limits.max_varyings = outputs.min(inputs);
}

fn max_vertex_stride(gl: &Functions) -> u32 {
    if !gl.at_least(44, 31) {
        return GUARANTEED_VERTEX_STRIDE;
    }
    match gl.limit(glow::MAX_VERTEX_ATTRIB_STRIDE) {
        // Old AMD drivers report 0.
        0 => GUARANTEED_VERTEX_STRIDE,
        stride => stride,
    }
}
