//! Memory barriers.
//!
//! OpenGL orders everything by itself, except what shaders write to storage. Such a write has to be shown to each
//! kind of later use by a bit of its own, and one bit shows it all earlier writes.

use rhi_core::backend::Access;

/// Turns the core's barriers into the bits of `glMemoryBarrier`.
#[derive(Debug, Default)]
pub struct MemoryBarriers {
    /// The kinds of use that have not been shown some write.
    owed: u32,
    /// Whether every bit has been issued since the last work.
    is_settled: bool,
}

const STORAGE: u32 = glow::SHADER_STORAGE_BARRIER_BIT | glow::SHADER_IMAGE_ACCESS_BARRIER_BIT;
const TRANSFER: u32 = glow::BUFFER_UPDATE_BARRIER_BIT
    | glow::TEXTURE_UPDATE_BARRIER_BIT
    | glow::PIXEL_BUFFER_BARRIER_BIT
    // Some transfers are blits, or draws that sample.
    | glow::FRAMEBUFFER_BARRIER_BIT
    | glow::TEXTURE_FETCH_BARRIER_BIT;
const DRAW: u32 = glow::COMMAND_BARRIER_BIT
    | glow::ELEMENT_ARRAY_BARRIER_BIT
    | glow::VERTEX_ATTRIB_ARRAY_BARRIER_BIT
    | glow::UNIFORM_BARRIER_BIT;

impl MemoryBarriers {
    /// The bits to issue between work of the kinds in `before` and work of the kinds in `after`. Often none.
    #[inline]
    pub fn between(&mut self, before: Access, after: Access) -> u32 {
        if self.is_settled && !before.contains(Access::EXTERNAL) {
            return 0;
        }
        if before.intersects(Access::SHADER_WRITES | Access::EXTERNAL) {
            self.owed = u32::MAX;
        }
        // A shader's write could also overtake an earlier read.
        let overtaking = if after.intersects(Access::SHADER_WRITES) && !before.is_empty() {
            STORAGE
        } else {
            0
        };
        let bits =
            after.iter().fold(0, |bits, access| bits | bits_of(access)) & self.owed | overtaking;
        // With only the bits for transfers, NVIDIA unpacks narrow rows of a buffer before a shader has written them.
        self.is_settled = bits & glow::PIXEL_BUFFER_BARRIER_BIT != 0;
        let bits = if self.is_settled {
            glow::ALL_BARRIER_BITS
        } else {
            bits
        };
        self.owed &= !bits;
        bits
    }

    /// Has to precede all work.
    #[inline]
    pub fn note_work(&mut self) {
        self.is_settled = false;
    }
}

fn bits_of(access: Access) -> u32 {
    match access {
        Access::INDIRECT => glow::COMMAND_BARRIER_BIT,
        Access::INDEX => glow::ELEMENT_ARRAY_BARRIER_BIT,
        Access::VERTEX => glow::VERTEX_ATTRIB_ARRAY_BARRIER_BIT,
        Access::COMPUTE_UNIFORM | Access::GRAPHICS_UNIFORM => glow::UNIFORM_BARRIER_BIT,
        Access::COMPUTE_SAMPLED | Access::GRAPHICS_SAMPLED => glow::TEXTURE_FETCH_BARRIER_BIT,
        Access::COPY_READ | Access::COPY_WRITE => TRANSFER,
        Access::COLOR | Access::DEPTH | Access::PRESENT => glow::FRAMEBUFFER_BARRIER_BIT,
        Access::HOST_READ => {
            glow::CLIENT_MAPPED_BUFFER_BARRIER_BIT | glow::BUFFER_UPDATE_BARRIER_BIT
        }
        Access::EXTERNAL => STORAGE | TRANSFER | DRAW | glow::CLIENT_MAPPED_BUFFER_BARRIER_BIT,
        _ => STORAGE,
    }
}
