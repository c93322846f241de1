//! A stretch of recorded work that is scheduled as one. Operations are reordered only within their segment.
//!
//! A frame is one segment, unless it is cut by a command list, a flush, a render pass that discards an attachment, or
//! a full set of timestamps.

use super::addresses::DeclaredRange;
use super::groups::{GroupIndex, Groups};
use super::kept_draws::KeptRun;
use super::readback::RecordedReadback;
use super::resources::Resources;
use super::sets::Sets;
use super::slot_index::SlotIndex;
use super::uploads::{Rectangle, Upload};
use crate::backend::{Build, Command, Pass, Payload, Run, TextureBox, Transfer, ViewId, ViewSpec};

use crate::pipeline::Pipeline;
use crate::resource::{Held, QuerySet, Reference, Texture};
use crate::sync::{Claim, ClaimMark};

use std::sync::Arc;

/// What an operation does. Each number and each [`Run`] indexes the segment's list of that kind.
#[derive(Clone, Copy)]
pub(crate) enum Work {
    /// Only its barriers matter.
    Nothing,
    /// Transfers as the user asked for them, which may break any rule of the driver's.
    Transfers(Run),
    /// Small uploads to one buffer. Larger ones are among the transfers.
    Uploads(Run),
    /// A small upload to a texture, likewise.
    Rectangle(u32),
    CopyWithin(u32),
    Readback(u32),
    /// The commands of a dispatch.
    Dispatch(Run),
    /// The commands of a dispatch that writes a buffer and has another use for it, where the driver minds that.
    SharingDispatch(Run),
    Render(u32),
    Build(u32),
    /// Writes one of the segment's timestamps.
    Timestamp(u32),
}

/// One transfer, dispatch or render pass.
#[derive(Clone, Copy)]
pub(crate) struct Op {
    pub phase: u32,
    /// The innermost debug group around it.
    pub group: Option<GroupIndex>,
    pub work: Work,
}

/// A copy whose source and destination lie in the same layers of one mip level.
pub(crate) struct CopyWithin {
    pub texture: Texture,
    pub from: TextureBox,
    pub to: TextureBox,
}

pub(crate) struct RecordedPass {
    pub pass: Pass,
    pub commands: Run,
    pub queries: Option<Arc<QuerySet>>,
    /// Whether it writes a buffer and has another use for it.
    pub shares_buffers: bool,
    pub has_indirect_draws: bool,
    /// Its depth attachment, if that is read-only and its draws sample the texture too.
    pub sampled_depth: Option<AttachedTexture>,
    pub moved_resolves: Vec<MovedResolve>,
    /// The attachments that it writes, if the driver would let some of its draws leak past their scissor.
    pub leaked_into: Vec<AttachedTexture>,
    /// Its entries in [`Segment::part_starts`].
    pub part_starts: Run,
    /// Its entries in [`Segment::kept_runs`].
    pub kept_runs: Run,
}

impl RecordedPass {
    /// One of the passes that this one is lowered to. It needs no more lowering.
    pub fn part(&self, pass: Pass, commands: Run) -> Self {
        Self {
            pass,
            commands,
            queries: self.queries.clone(),
            shares_buffers: false,
            has_indirect_draws: false,
            sampled_depth: None,
            moved_resolves: Vec::new(),
            leaked_into: Vec::new(),
            part_starts: Run::between(0, 0),
            kept_runs: Run::default(),
        }
    }
}

/// The destination of a resolve that the driver would misplace, so that it has to go through scratch memory.
pub(crate) struct MovedResolve {
    /// The view by which the pass names it.
    pub id: ViewId,
    pub texture: Texture,
    pub view: ViewSpec,
}

/// The part of a texture that is attached to a pass.
pub(crate) struct AttachedTexture {
    pub texture: Texture,
    pub view: ViewSpec,
}

index_type! {
    /// A position in [`Segment::pipelines`].
    pub(super) PipelineIndex
}

/// How much a segment held before a draw or dispatch.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub commands: usize,
    claims: ClaimMark,
}

#[derive(Default)]
pub(crate) struct Segment {
    pub resources: Resources,
    pub(super) sets: Sets,
    pub pipelines: Vec<Arc<Pipeline>>,
    pipeline_index: SlotIndex,
    /// In the order recorded, until they are sorted.
    pub ops: Vec<Op>,
    pub commands: Vec<Command>,
    pub payload: Payload,
    pub transfers: Vec<Transfer>,
    pub uploads: Vec<Upload>,
    /// How many of those belong to an operation yet.
    pub(super) committed_uploads: usize,
    pub rectangles: Vec<Rectangle>,
    pub copies_within: Vec<CopyWithin>,
    pub readbacks: Vec<RecordedReadback>,
    pub passes: Vec<RecordedPass>,
    /// The first command of each [part](super::parts) of a pass but the first.
    pub part_starts: Vec<usize>,
    pub kept_runs: Vec<KeptRun>,
    pub builds: Vec<Build>,
    /// The changes to what tables and acceleration structures refer to, in the order recorded.
    pub references: Vec<Reference>,
    /// What the builds name.
    pub(super) held: Vec<Held>,
    /// One for each of [`Payload::declared`].
    pub(super) declared: Vec<DeclaredRange>,
    pub groups: Groups,
    pub timestamps: Option<Arc<QuerySet>>,
    /// Whether it copies to memory that the CPU will read.
    pub copies_to_cpu: bool,
    /// Room for sorting the operations, which is kept from frame to frame.
    pub spare_ops: Vec<Op>,
}

impl Segment {
    /// Closes the open operation, and returns its phase.
    #[inline]
    pub(super) fn commit(&mut self, work: Work) -> u32 {
        let phase = self.resources.commit();
        self.ops.push(Op {
            phase,
            group: self.groups.innermost(),
            work,
        });
        phase
    }

    /// Brings the members of tables to rest, which has to be the last thing in a segment.
    #[inline]
    pub(super) fn settle(&mut self) {
        if let Some(phase) = self.resources.tracker.settle() {
            self.ops.push(Op {
                phase,
                group: None,
                work: Work::Nothing,
            });
        }
    }

    /// Adds an operation that has just one claim, while none is open.
    #[inline]
    pub(super) fn commit_alone(&mut self, claim: &Claim, work: Work) {
        let claims = std::slice::from_ref(claim);
        self.ops.push(Op {
            phase: self.resources.tracker.commit_separate(claims),
            group: self.groups.innermost(),
            work,
        });
    }

    pub(super) fn commit_transfers(&mut self, transfers: impl IntoIterator<Item = Transfer>) {
        let start = self.transfers.len();
        self.transfers.extend(transfers);
        self.commit(Work::Transfers(Run::between(start, self.transfers.len())));
    }

    /// Adds work that follows all before it and precedes all after it. It leaves the open operation open.
    pub(super) fn push_in_order(&mut self, work: Work) {
        let phase = self.resources.tracker.pin_order();
        self.ops.push(Op {
            phase,
            group: self.groups.innermost(),
            work,
        });
    }

    #[inline]
    pub(super) fn mark(&self) -> Mark {
        Mark {
            commands: self.commands.len(),
            claims: self.resources.tracker.mark(),
        }
    }

    /// Takes back the commands and the claims since `mark`.
    #[cold]
    pub(super) fn roll_back(&mut self, mark: Mark) {
        self.commands.truncate(mark.commands);
        self.resources.roll_back(mark.claims);
    }

    /// Holds a pipeline of this device from now on.
    #[inline]
    pub(super) fn hold_pipeline(&mut self, pipeline: &Arc<Pipeline>) -> PipelineIndex {
        let slot = pipeline.slot.number;
        if let Some(position) = self.pipeline_index.candidate(slot)
            && self
                .pipelines
                .get(position)
                .is_some_and(|known| Arc::ptr_eq(known, pipeline))
        {
            return PipelineIndex::new(position);
        }
        let position = self.pipelines.len();
        self.pipeline_index.insert(slot, position);
        self.pipelines.push(pipeline.clone());
        PipelineIndex::new(position)
    }

    pub fn query_sets(&self) -> impl Iterator<Item = &Arc<QuerySet>> {
        self.passes
            .iter()
            .filter_map(|pass| pass.queries.as_ref())
            .chain(&self.timestamps)
    }

    /// Trades slot indices with another segment. Only one that is still being recorded has a use for large ones.
    pub(super) fn swap_indices(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.resources.index, &mut other.resources.index);
        std::mem::swap(&mut self.sets.index, &mut other.sets.index);
        std::mem::swap(&mut self.pipeline_index, &mut other.pipeline_index);
    }

    /// Frees the slot indices of a segment that will be kept for long.
    pub fn drop_indices(&mut self) {
        self.swap_indices(&mut Self::default());
    }

    pub(super) fn clear(&mut self) {
        self.resources.clear();
        self.sets.clear();
        self.pipelines.clear();
        self.pipeline_index.clear();
        self.ops.clear();
        self.commands.clear();
        self.payload.clear();
        self.transfers.clear();
        self.uploads.clear();
        self.committed_uploads = 0;
        self.rectangles.clear();
        self.copies_within.clear();
        self.readbacks.clear();
        self.passes.clear();
        self.part_starts.clear();
        self.kept_runs.clear();
        self.builds.clear();
        self.references.clear();
        self.held.clear();
        self.declared.clear();

        self.groups.clear();
        self.timestamps = None;
        self.copies_to_cpu = false;
    }
}
