//! Memory barriers.
//!
//! OpenGL resolves every hazard by itself, except those of what shaders write to storage. Such a
//! write has to be made visible to each kind of later use by a bit of its own, and one bit makes
//! all earlier writes visible to that kind. So after a write every bit is owed, and each is issued
//! when its kind of use first comes up.

use crate::workarounds::Workarounds;
use rhi_core::backend::Access;

const STORAGE_BITS: u32 = glow::SHADER_STORAGE_BARRIER_BIT | glow::SHADER_IMAGE_ACCESS_BARRIER_BIT;
const TRANSFER_BITS: u32 = glow::BUFFER_UPDATE_BARRIER_BIT
    | glow::TEXTURE_UPDATE_BARRIER_BIT
    | glow::PIXEL_BUFFER_BARRIER_BIT
    // Some transfers are blits, or draws that sample.
    | glow::FRAMEBUFFER_BARRIER_BIT
    | glow::TEXTURE_FETCH_BARRIER_BIT;
const DRAW_BITS: u32 = glow::COMMAND_BARRIER_BIT
    | glow::ELEMENT_ARRAY_BARRIER_BIT
    | glow::VERTEX_ATTRIB_ARRAY_BARRIER_BIT
    | glow::UNIFORM_BARRIER_BIT;

/// Turns the core's barriers into the bits of `glMemoryBarrier`.
#[derive(Debug, Default)]
pub struct MemoryBarriers {
    /// The bit of each kind of use to which some write is not yet visible.
    owed: u32,
    /// Whether every bit has been issued since the last work.
    has_issued_all: bool,
    issues_all_for_transfers: bool,
}

impl MemoryBarriers {
    pub(crate) fn new(workarounds: Workarounds) -> Self {
        Self {
            issues_all_for_transfers: workarounds.issues_all_bits_for_transfers,
            ..Self::default()
        }
    }

    /// Returns the bits to issue between work of the kinds in `before` and work of the kinds in
    /// `after`. Often there are none.
    #[inline]
    pub fn between(&mut self, before: Access, after: Access) -> u32 {
        if self.has_issued_all && !before.contains(Access::EXTERNAL) {
            return 0;
        }
        if before.intersects(Access::SHADER_WRITES | Access::EXTERNAL) {
            self.owed = u32::MAX;
        }
        let needed = after.iter().fold(0, |bits, access| bits | bits_of(access));
        let mut bits = needed & self.owed;
        // A shader's write could also overtake an earlier read.
        if after.intersects(Access::SHADER_WRITES) && !before.is_empty() {
            bits |= STORAGE_BITS;
        }
        if self.issues_all_for_transfers && bits & glow::PIXEL_BUFFER_BARRIER_BIT != 0 {
            bits = glow::ALL_BARRIER_BITS;
        }
        self.has_issued_all = bits == glow::ALL_BARRIER_BITS;
        self.owed &= !bits;
        bits
    }

    /// Records that work follows the last barrier. It has to be called before all work.
    #[inline]
    pub fn note_work(&mut self) {
        self.has_issued_all = false;
    }
}

/// The bits that make shaders' writes visible to one kind of access.
fn bits_of(access: Access) -> u32 {
    match access {
        Access::INDIRECT => glow::COMMAND_BARRIER_BIT,
        Access::INDEX => glow::ELEMENT_ARRAY_BARRIER_BIT,
        Access::VERTEX => glow::VERTEX_ATTRIB_ARRAY_BARRIER_BIT,
        _ if Access::UNIFORMS.contains(access) => glow::UNIFORM_BARRIER_BIT,
        _ if Access::SAMPLED.contains(access) => glow::TEXTURE_FETCH_BARRIER_BIT,
        Access::COPY_READ | Access::COPY_WRITE => TRANSFER_BITS,
        Access::COLOR | Access::DEPTH | Access::DEPTH_READ | Access::PRESENT => {
            glow::FRAMEBUFFER_BARRIER_BIT
        }
        Access::CPU_READ => {
            glow::CLIENT_MAPPED_BUFFER_BARRIER_BIT | glow::BUFFER_UPDATE_BARRIER_BIT
        }
        Access::EXTERNAL => {
            STORAGE_BITS | TRANSFER_BITS | DRAW_BITS | glow::CLIENT_MAPPED_BUFFER_BARRIER_BIT
        }
        _ => STORAGE_BITS,
    }
}
