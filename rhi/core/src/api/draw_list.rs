use crate::capture::KeptTape;
use crate::record::KeptDraws;
use std::fmt;
use std::sync::Arc;

/// Draws that were recorded once, by [`Rhi::new_draw_list`](crate::Rhi::new_draw_list), to be
/// [run](crate::RenderPass::run) in any pass with their layout. Clones share them, and they keep their resources alive.
///
/// They read buffers and textures as those are when they run. Push constants, uniforms and vertex data that were given
/// while recording stay as they were.
#[derive(Clone)]
pub struct DrawList(pub(super) Arc<KeptDraws>, pub(super) Option<Arc<KeptTape>>);

impl fmt::Debug for DrawList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DrawList").field(&self.0.layout).finish()
    }
}
