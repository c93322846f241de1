//! The faults of drivers that this backend works around, and which drivers have each. Those in compilers are left to
//! the translator.

use crate::extensions::Extension;
use rhi_core::backend::mesa_major;

/// NVIDIA allocates at first use, and takes a texture of any size until then. No GPU holds this much.
const MAX_ALLOCATION: u64 = 512 << 30;
/// ANGLE calls a larger allocation than Vulkan's limit an invalid operation. That limit is at least this.
const MAX_ALLOCATION_IN_ANGLE: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub(crate) struct Workarounds {
    /// llvmpipe asks only the oldest unfinished pass that uses a texture whether it writes that, so a read can
    /// overtake a later pass that does. A barrier after a write therefore waits for the GPU.
    pub finishes_after_writes: bool,
    /// zink 22.3 moves a copy ahead of a dispatch that reads its destination, unless a flush comes between.
    pub flushes_before_copies: bool,
    /// zink 22.3 takes up a new blend constant only after a flush, or with other blending.
    pub flushes_for_blend_constants: bool,
    /// NVIDIA keeps coarse depths with a framebuffer. Once several depth textures have been attached to it in turn,
    /// it rejects fragments that should pass, even after a clear.
    pub renews_depth_framebuffers: bool,
    /// With only the barrier bits for transfers, NVIDIA unpacks narrow rows of a buffer before a shader has written
    /// them.
    pub issues_all_bits_for_transfers: bool,
    /// In ANGLE, a persistent mapping and its buffer come to differ after a copy to that buffer while it is in use.
    /// zink 22.3 can wait for ever when it makes one, if the process has other contexts.
    avoids_persistent_mappings: bool,
    /// In zink 22.3, `glGetTextureSubImage` can read the first layer in place of another.
    avoids_reading_parts: bool,
    /// ANGLE counts the first instance of an indirect draw into `gl_InstanceID`.
    avoids_indirect_first_instance: bool,
    /// A larger buffer or texture is refused without asking the driver.
    pub max_allocation: u64,
}

impl Workarounds {
    pub fn for_driver(vendor: &str, renderer: &str, release: &str) -> Self {
        let is_old_zink =
            renderer.starts_with("zink") && mesa_major(release).is_some_and(|major| major < 26);
        let is_angle = renderer.starts_with("ANGLE");
        let is_nvidia = vendor.starts_with("NVIDIA");
        Self {
            finishes_after_writes: renderer.contains("llvmpipe"),
            flushes_before_copies: is_old_zink,
            flushes_for_blend_constants: is_old_zink,
            renews_depth_framebuffers: is_nvidia,
            issues_all_bits_for_transfers: is_nvidia,
            avoids_persistent_mappings: is_angle || is_old_zink,
            avoids_reading_parts: is_old_zink,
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
            Extension::GetTextureSubImage => self.avoids_reading_parts,
            _ => false,
        }
    }
}
