//! Faults of one driver that show through several APIs.

use crate::Feature;
use crate::backend::Capabilities;

pub(super) fn apply(capabilities: &mut Capabilities) {
    let Capabilities {
        adapter,
        features,
        limits,
        offsets_indirect_indices,
        forgets_draw_counter,
        ..
    } = capabilities;
    if adapter.driver.contains("NVIDIA") {
        // In 580 a shader finds an array of more than this empty.
        limits.max_storage_buffer_range = limits.max_storage_buffer_range.min(i32::MAX as u64);
    }
    if adapter.name.contains("llvmpipe") {
        // In 22.3 indirect draws ignore the offset of the index buffer.
        *offsets_indirect_indices = false;
        // In 22.3 its Vulkan applies a draw's counter to the later indirect draws of the command buffer.
        let is_vulkan = matches!(
            adapter.backend,
            crate::Backend::Vulkan | crate::Backend::Wgpu
        );
        *forgets_draw_counter = !(is_vulkan && features.contains(Feature::DrawIndirectCount));
        // In 22.3 every multisampled layer but the first reads as zeros.
        if ["Mesa 22.", "Mesa 23."]
            .iter()
            .any(|release| adapter.driver.contains(release))
        {
            *features = features
                .iter()
                .filter(|&feature| feature != Feature::MultisampleArrays)
                .collect();
        }
    }
}
