//! Recording: each call is checked, stored as plain data, and given a level from its dependencies.
//!
//! A recorder fills a [`Segment`], which keeps its own tables of the handles that it has met. So a draw or dispatch
//! costs no allocation, lock, atomic or hash, and recorders on different threads share nothing.

mod batch;
mod binder;
mod buffer_transfer;
mod compute;
mod frame;
mod indirect;
mod list;
mod pass;
mod readback;
mod render;
mod resources;
mod segment;
mod sets;
mod staging;
mod table;
mod target;
mod texture_transfer;
mod tracker;
mod uniforms;
mod vertex_input;
mod viewport;

pub use batch::UpdateBatch;
pub use compute::ComputePass;
pub use frame::Frame;
pub use indirect::IndirectDraws;
pub use list::CommandList;
pub use render::RenderPass;
pub(crate) use segment::{Op, Part, Pool, Segment, Upload, Work};
pub use target::{ColorAttachment, DepthStencilAttachment, RenderTarget};
pub(crate) use tracker::Track;
pub use uniforms::UniformValue;
pub use vertex_input::IndexFormat;
pub use viewport::{Rect, Viewport};

use crate::device::Device;
use frame::FrameState;
use pass::PassState;
use std::sync::Arc;

/// Shaders number their sets below this.
pub const MAX_SETS: usize = 8;
pub(crate) const MAX_VERTEX_BUFFERS: usize = 16;
/// Debug groups are shown to this depth around a render pass, and again inside it. OpenGL may hold only 64.
pub(crate) const MAX_GROUP_DEPTH: u32 = 24;
/// An index that names nothing.
pub(crate) const NONE: u32 = u32::MAX;

/// Records passes and transfers, for a [`Frame`] or for a [`CommandList`].
///
/// Results are as if everything ran one by one in the order recorded. A call that fails records nothing, and the
/// recorder stays usable.
#[doc(alias = "QRhiCommandBuffer")]
pub struct Recorder {
    device: Arc<Device>,
    /// What precedes `segment`.
    parts: Vec<Part>,
    segment: Box<Segment>,
    pass: PassState,
    /// The labels of the open debug groups.
    groups: Vec<String>,
    frame: FrameState,
}

impl Recorder {
    fn new(device: &Arc<Device>, frame: FrameState) -> Self {
        let segment = device.recordings.take(device, frame.number);
        Self {
            device: device.clone(),
            parts: Vec::new(),
            segment,
            pass: PassState::default(),
            groups: Vec::new(),
            frame,
        }
    }

    /// A recorder for the library's own work on behalf of a frame. It never submits by itself.
    pub(crate) fn internal(device: &Arc<Device>, frame: u64) -> Self {
        Self::new(device, FrameState::new(frame, false))
    }

    /// Opens a group that graphics debuggers show around the work until it is popped.
    #[doc(alias = "debugMarkBegin")]
    pub fn push_debug_group(&mut self, label: &str) -> &mut Self {
        self.end_pass();
        self.segment.push_group(&self.device, label);
        self.groups.push(label.into());
        self
    }

    /// Closes the last group that was opened, if there is one. Groups that are left open close by themselves.
    #[doc(alias = "debugMarkEnd")]
    pub fn pop_debug_group(&mut self) -> &mut Self {
        self.end_pass();
        self.groups.pop();
        self.segment.pop_group();
        self
    }

    /// Starts a new segment, so that what follows is joined to the past only when it is submitted.
    fn cut(&mut self) {
        self.end_pass();
        if self.segment.ops.is_empty() {
            return;
        }
        let mut next = self.device.recordings.take(&self.device, self.frame.number);
        next.take_indices(&mut self.segment);
        self.groups
            .iter()
            .for_each(|label| next.push_group(&self.device, label));
        self.parts
            .push(Part::Own(std::mem::replace(&mut self.segment, next)));
    }

    /// Everything that was recorded.
    pub(crate) fn into_parts(mut self) -> Vec<Part> {
        self.end_pass();
        self.parts.push(Part::Own(self.segment));
        self.parts
    }
}

impl std::fmt::Debug for Recorder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}
