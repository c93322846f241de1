//! Recording: each call is checked, and stored as plain data with a phase from its hazards.
//!
//! A [`Recording`] fills [`Segment`]s, each of which keeps its own tables of the handles that it has met. Once it has
//! met a pipeline and its sets, a draw or dispatch with them costs no allocation, lock, atomic or hash. Recordings on
//! different threads share nothing.
//!
//! A dispatch goes through four steps, and so does a draw. `bound` notes what the setters are given. At the dispatch,
//! `checks` tests that against the pipeline, `sets` claims the ranges that it uses, and `encode`, which calls those
//! two, writes the commands. `compute` then commits the claims to the segment's tracker, which gives the phase.
//! `shortcuts` does all that in one go for the commonest cases.

mod addresses;
mod attachments;
mod bound;
mod buffer_transfer;
mod checks;
mod clear;
mod compute;
mod encode;
mod groups;
mod indirect;
mod inputs;
mod kept_draws;
mod paint;
mod parts;
mod pass;
mod pool;
mod readback;
mod render;
mod resources;
mod scissor;
mod scratch;
mod segment;
mod sets;
mod shortcuts;
mod slot_index;
mod structures;
mod tables;
mod texture_copy;
mod texture_transfer;
mod transient;
mod uniforms;
mod uploads;
mod vertex_input;
mod viewports;

pub(crate) use groups::GroupIndex;
pub use indirect::IndirectDraws;
pub(crate) use kept_draws::{Inherited, KeptDraws, KeptRun, Translated};
pub(crate) use pass::Timings;
pub(crate) use pool::Pool;
pub(crate) use readback::{
    Place, ReadbackResult, ReadbackSource, RecordedReadback, Rows, Staged, StagedPart, copied_range,
};
pub(crate) use render::OcclusionQuery;
pub(crate) use resources::{Handle, Resources};
pub(crate) use scissor::DrawBounds;
pub(crate) use segment::{
    AttachedTexture, CopyWithin, MovedResolve, Op, RecordedPass, Segment, Work,
};
pub(crate) use texture_transfer::{TexelRows, repack_rows};
pub(crate) use transient::Transient;
pub(crate) use uploads::{Rectangle, Route, Upload};

use crate::backend::Access;
use crate::device::Device;
use crate::resource::{Buffer, Texture};
use crate::sync::Contents;
use pass::PassState;
use rhi_shader::{Feature, Result};
use scratch::Scratch;
use std::sync::Arc;
use tables::check_is_no_member;

/// The calls of one frame, one command list, or some of the library's own work.
///
/// A call that fails records nothing, and the recording stays usable.
pub(crate) struct Recording {
    pub device: Arc<Device>,
    pub pool: Arc<Pool>,
    /// The number of the frame that it belongs to, if it does.
    pub frame: Option<u64>,
    /// The segments that precede `segment`.
    #[expect(clippy::vec_box, reason = "segments are large, and move often")]
    finished: Vec<Box<Segment>>,
    segment: Box<Segment>,
    transient: Transient,
    scratch: Scratch,
    /// Boxed, since it is large and a frame is moved several times.
    pass: Box<PassState>,
    /// The labels of the open debug groups.
    open_groups: Vec<String>,
    /// Where the passes are listed, if they are timed.
    timings: Option<Timings>,
}

/// What a recording has stored.
pub(crate) struct Recorded {
    #[expect(clippy::vec_box, reason = "segments are large, and move often")]
    pub segments: Vec<Box<Segment>>,
    pub transient: Transient,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct LastOperation {
    pub segment: usize,
    /// The number of operations in that segment.
    count: usize,
    pub phase: u32,
}

impl Recording {
    pub fn new(device: &Arc<Device>, pool: &Arc<Pool>, frame: Option<u64>) -> Self {
        Self {
            device: device.clone(),
            pool: pool.clone(),
            frame,
            finished: Vec::new(),
            segment: pool.take(device, frame),
            transient: Transient::new(device),
            scratch: Scratch::default(),
            pass: Box::default(),
            open_groups: Vec::new(),
            timings: None,
        }
    }

    /// The bytes of staging that it holds.
    #[inline]
    pub fn staged_bytes(&self) -> u64 {
        self.transient.staging.size()
    }

    /// Ends any pass, and tells of the operation that was added last.
    pub fn last_operation(&mut self) -> Option<LastOperation> {
        self.end_pass();
        self.commit_uploads();
        let (segment, last) = if self.segment.ops.is_empty() {
            (self.finished.len().checked_sub(1)?, self.finished.last()?)
        } else {
            (self.finished.len(), &self.segment)
        };
        Some(LastOperation {
            segment,
            count: last.ops.len(),
            phase: last.ops.last()?.phase,
        })
    }

    fn shows_groups(&self) -> bool {
        self.device
            .capabilities
            .features
            .contains(Feature::DebugMarkers)
    }

    pub fn push_debug_group(&mut self, label: &str) {
        self.end_pass();
        if self.shows_groups() {
            self.segment.groups.push(label);
            self.open_groups.push(label.into());
        }
    }

    pub fn pop_debug_group(&mut self) {
        self.end_pass();
        self.open_groups.pop();
        self.segment.groups.pop();
    }

    /// Brings whole resources into the state for one access, and records no work.
    pub fn prepare_for(
        &mut self,
        access: Access,
        buffers: &[&Buffer],
        textures: &[&Texture],
    ) -> Result<()> {
        self.end_pass();
        for buffer in buffers {
            self.device.check_owns(buffer.device(), buffer.name())?;
            check_is_no_member(access, buffer.key(), buffer.name())?;
        }
        for texture in textures {
            texture.check_user(&self.device, self.frame)?;
            check_is_no_member(access, texture.key(), texture.name())?;
        }
        let resources = &mut self.segment.resources;
        for buffer in buffers {
            resources.claim_buffer(buffer.slice(..), access, Contents::Needed)?;
        }
        for texture in textures {
            resources.claim_texture(texture, &texture.everything(), access, Contents::Needed)?;
        }
        self.segment.commit(Work::Nothing);
        Ok(())
    }

    /// Starts a new segment, so that what follows is joined to what precedes only when it is submitted. Returns the
    /// number of segments before it.
    pub fn cut(&mut self) -> usize {
        self.end_pass();
        self.segment.settle();
        if !self.segment.ops.is_empty() {
            let mut next = self.pool.take(&self.device, self.frame);
            next.swap_indices(&mut self.segment);
            for label in &self.open_groups {
                next.groups.push(label);
            }
            self.finished
                .push(std::mem::replace(&mut self.segment, next));
        }
        self.finished.len()
    }

    /// Takes what has been recorded so far. Recording goes on in the same debug groups.
    pub fn take(&mut self) -> Recorded {
        self.cut();
        let transient = std::mem::replace(&mut self.transient, Transient::new(&self.device));
        Recorded {
            segments: std::mem::take(&mut self.finished),
            transient,
        }
    }

    pub fn finish(mut self) -> Recorded {
        self.end_pass();
        self.segment.settle();
        self.finished.push(self.segment);
        Recorded {
            segments: self.finished,
            transient: self.transient,
        }
    }
}
