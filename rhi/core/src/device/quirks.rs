//! The faults of drivers, and what the core changes in the capabilities that they report.

use crate::backend::ViewSpec;
use crate::types::{
    Backend, Capabilities, Limits, MAX_FRAMES_IN_FLIGHT, MAX_SETS, MAX_VERTEX_BUFFERS,
    MAX_VIEWPORTS, TextureSpec, WINDOW_FRAMES_IN_FLIGHT, mesa_major,
};
use rhi_shader::spirv::Module;
use rhi_shader::{Feature, Reflection, Result, TextureKind, ensure};

/// Faults in render passes, which the core allows for without the backend's help.
#[derive(Clone, Copy, Default)]
pub(crate) struct PassFaults {
    /// In llvmpipe, a resolve ignores which layer its destination is, and for depth which level.
    misplaces_resolves: bool,
    /// SwiftShader resolves only the first row of a cube's face to the right place.
    misplaces_resolves_to_cubes: bool,
    /// SwiftShader resolves to the format of the texture, whatever that of its view.
    pub ignores_format_of_resolves: bool,
    /// In llvmpipe with multiview, a primitive that needs clipping is drawn to one view for all of them.
    pub mixes_clipped_views: bool,
    /// In llvmpipe with several samples, draws reach half a pixel past the scissor's left and top edges.
    pub scissor_leaks_samples: bool,
}

impl PassFaults {
    pub(super) fn of(capabilities: &Capabilities) -> Self {
        let is_vulkan = runs_on_vulkan(capabilities);
        if !is_llvmpipe(capabilities) {
            return Self {
                misplaces_resolves_to_cubes: is_swiftshader(capabilities),
                ignores_format_of_resolves: is_vulkan && is_swiftshader(capabilities),
                ..Self::default()
            };
        }
        let is_old = is_old_mesa(capabilities);
        Self {
            misplaces_resolves: is_vulkan,
            mixes_clipped_views: is_vulkan && is_old,
            scissor_leaks_samples: is_mesa_before(capabilities, 26),
            ..Self::default()
        }
    }

    /// Whether a resolve to this view would go wrong.
    pub fn spoil_resolve(&self, texture: &TextureSpec, view: &ViewSpec) -> bool {
        let is_first = view.levels.start == 0 && view.layers.start == 0;
        let is_cube = matches!(texture.kind, TextureKind::Cube | TextureKind::CubeArray);
        (self.misplaces_resolves && !is_first)
            || (self.misplaces_resolves_to_cubes && is_cube)
            || (self.ignores_format_of_resolves && view.format != texture.format)
    }
}

/// Rewrites what the driver would get wrong in a specialized stage, or refuses it if there is no way around.
pub(crate) fn mend_shader(
    capabilities: &Capabilities,
    reflection: &Reflection,
    module: &mut Module,
) -> Result<()> {
    if !is_llvmpipe(capabilities) {
        return Ok(());
    }
    let is_old = is_old_mesa(capabilities);
    let is_wgpu = capabilities.adapter.backend == Backend::Wgpu;
    // On wgpu the shader works the level out by itself. Mesa 26 has mended only its Vulkan.
    let queries_cubes = is_wgpu || (runs_on_vulkan(capabilities) && !is_old);
    ensure!(
        queries_cubes || !module.queries_detail_of_cube(),
        Unsupported,
        "the {} shader calls `textureQueryLod` on a cube, for which this version of llvmpipe ignores the third \
         coordinate; use an array of one cube",
        reflection.stage
    );
    let has_subgroups = reflection.required_features.contains(Feature::Subgroups);
    if has_subgroups && is_old && runs_on_vulkan(capabilities) {
        // Translation for wgpu lays out in one row each workgroup that asks about its subgroups.
        module.mend_subgroups_for_llvmpipe(is_wgpu);
    }
    Ok(())
}

fn is_llvmpipe(capabilities: &Capabilities) -> bool {
    capabilities.adapter.name.contains("llvmpipe")
}

fn is_swiftshader(capabilities: &Capabilities) -> bool {
    capabilities
        .adapter
        .name
        .to_lowercase()
        .contains("swiftshader")
}

fn runs_on_vulkan(capabilities: &Capabilities) -> bool {
    matches!(
        capabilities.adapter.backend,
        Backend::Vulkan | Backend::Wgpu
    )
}

fn is_old_mesa(capabilities: &Capabilities) -> bool {
    is_mesa_before(capabilities, 24)
}

fn is_mesa_before(capabilities: &Capabilities, major: u32) -> bool {
    mesa_major(&capabilities.adapter.driver).is_some_and(|own| own < major)
}

/// Allows for the faults of one driver that show through several APIs.
pub(super) fn allow_for_driver_faults(capabilities: &mut Capabilities) {
    if capabilities.adapter.driver.contains("NVIDIA") {
        // In 580 a shader finds an array of more than this empty.
        let range = &mut capabilities.limits.max_storage_buffer_range;
        *range = (*range).min(i32::MAX as u64);
    }
    if is_swiftshader(capabilities) {
        // A buffer needs a little more memory than its size, so the largest would pass the limit on allocations.
        capabilities.limits.max_buffer_size -= 1024;
    }
    if is_llvmpipe(capabilities) {
        allow_for_llvmpipe(capabilities);
    }
}

/// Each of these faults is in Mesa 22.3.
fn allow_for_llvmpipe(capabilities: &mut Capabilities) {
    // Indirect draws ignore the offset of the index buffer.
    capabilities.offsets_indirect_indices = false;

    // Its Vulkan applies a draw's counter to the later indirect draws of the command buffer.
    let is_zink = capabilities.adapter.name.starts_with("zink");
    if (is_zink || runs_on_vulkan(capabilities))
        && capabilities.features.contains(Feature::DrawIndirectCount)
    {
        capabilities.forgets_draw_counter = false;
    }

    // Every multisampled layer but the first reads as zeros.
    if is_old_mesa(capabilities) {
        let others = capabilities
            .features
            .iter()
            .filter(|&feature| feature != Feature::MultisampleArrays);
        capabilities.features = others.collect();
    }
}

/// Adds the limits that come from the core and not from the device.
pub(super) fn apply_own_limits(limits: &mut Limits) {
    limits.max_frames_in_flight = MAX_FRAMES_IN_FLIGHT as u32;
    limits.readback_latency_frames = WINDOW_FRAMES_IN_FLIGHT as u32;
    limits.max_compute_storage_buffers = limits
        .max_compute_storage_buffers
        .max(limits.max_storage_buffers_per_stage);
    limits.max_binding_sets = limits.max_binding_sets.min(MAX_SETS as u32);
    limits.max_vertex_buffers = limits.max_vertex_buffers.min(MAX_VERTEX_BUFFERS as u32);
    limits.max_viewports = limits.max_viewports.clamp(1, MAX_VIEWPORTS);
    limits.buffer_texture_alignment = limits.buffer_texture_alignment.max(16);

    // This keeps the products of layers, levels and slices far from wrapping.
    limits.max_texture_layers = limits.max_texture_layers.min(1 << 16);
    // Buffers are padded to a multiple of 256 bytes. Half the range leaves room to round and to add sizes.
    limits.max_buffer_size = limits.max_buffer_size.min(u64::MAX / 2) & !255;
    limits.max_storage_buffer_range =
        limits.max_storage_buffer_range.min(limits.max_buffer_size) & !3;
}

/// Keeps the core from the detours that need what the device lacks, or threads that there will not be.
pub(super) fn drop_impossible_detours(capabilities: &mut Capabilities, helpers: usize) {
    let tuning = &mut capabilities.tuning;
    let limits = &capabilities.limits;
    // Every API promises these limits wherever it has compute shaders.
    let can_scatter = capabilities.features.contains(Feature::Compute)
        && limits.max_storage_buffer_range >= 128 << 20;
    if !can_scatter {
        tuning.scattered_uploads = None;
        tuning.scattered_rectangles = None;
    }
    if helpers == 0 {
        tuning.parallel_batch = None;
        tuning.pass_part = None;
    }
}
