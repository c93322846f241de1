//! Faults of one driver that show through several APIs.

use crate::Feature;
use crate::backend::Capabilities;

pub(super) fn apply(capabilities: &mut Capabilities) {
    let Capabilities { adapter, features, offsets_indirect_indices, .. } = capabilities;
    if adapter.name.contains("llvmpipe") {
        // In 22.3 indirect draws ignore the offset of the index buffer.
        *offsets_indirect_indices = false;
        // In 22.3 every multisampled layer but the first reads as zeros.
        if ["Mesa 22.", "Mesa 23."].iter().any(|release| adapter.driver.contains(release)) {
            *features = features.iter().filter(|&feature| feature != Feature::MultisampleArrays).collect();
        }
    }
}
