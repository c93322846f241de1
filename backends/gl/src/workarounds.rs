//! The faults of drivers that this backend works around, and which drivers have each. Those in compilers are left to
//! the translator.

use crate::extensions::Extension;

/// NVIDIA allocates at first use, and takes a texture of any size until then. No GPU holds this much.
const MAX_ALLOCATION: u64 = 512 << 30;
/// ANGLE calls a larger allocation than Vulkan's limit an invalid operation. That limit is at least this.
const MAX_ALLOCATION_IN_ANGLE: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub(crate) struct Workarounds {
    /// llvmpipe asks only the oldest unfinished pass that uses a texture whether it writes that, so a read can
    /// overtake a later pass that does. A barrier after a write therefore waits for the GPU.
    pub finishes_after_writes: bool,
    /// NVIDIA keeps coarse depths with a framebuffer. Once several depth textures have been attached to it in turn,
    /// it rejects fragments that should pass, even after a clear.
    pub renews_depth_framebuffers: bool,
    /// With only the barrier bits for transfers, NVIDIA unpacks narrow rows of a buffer before a shader has written
    /// them.
    pub issues_all_bits_for_transfers: bool,
    /// In ANGLE, a persistent mapping and its buffer come to differ after a copy to that buffer while it is in use.
    avoids_persistent_mappings: bool,
    /// ANGLE counts the first instance of an indirect draw into `gl_InstanceID`.
    avoids_indirect_first_instance: bool,
    /// A larger buffer or texture is refused without asking the driver.
    pub max_allocation: u64,
}

impl Workarounds {
    pub fn for_driver(vendor: &str, renderer: &str) -> Self {
        let is_angle = renderer.starts_with("ANGLE");
        let is_nvidia = vendor.starts_with("NVIDIA");
        Self {
            finishes_after_writes: renderer.contains("llvmpipe"),
            renews_depth_framebuffers: is_nvidia,
            issues_all_bits_for_transfers: is_nvidia,
            avoids_persistent_mappings: is_angle,
            avoids_indirect_first_instance: is_angle,
            max_allocation: if is_angle {
                MAX_ALLOCATION_IN_ANGLE
            } else {
                MAX_ALLOCATION
            },
        }
    }

    /// Whether the backend does without something that the driver has.
    pub fn avoids(&self, extension: Extension) -> bool {
        match extension {
            Extension::BufferStorage => self.avoids_persistent_mappings,
            Extension::IndirectFirstInstance => self.avoids_indirect_first_instance,
            _ => false,
        }
    }
}
