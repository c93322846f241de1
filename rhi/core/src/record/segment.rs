//! A stretch of recorded work that is scheduled as one.

use super::NONE;
use super::resources::Resources;
use super::sets::Sets;
use super::staging::{Piece, Staging};
use super::table::Table;
use crate::backend::{Command, ListId, Pass, Payload, Run, Transfer};
use crate::device::{Device, Owned};
use crate::pipeline::Pipeline;
use crate::queue::STREAM_THRESHOLD;
use crate::resource::Ownership;
use crate::ticket::{Contents, QuerySet};
use crate::{Buffer, Feature, Result};
use parking_lot::Mutex;
use std::sync::{Arc, Weak};

const MAX_POOLED_SEGMENTS: usize = 64;

/// One thing to run. Each `u32` and [`Run`] indexes the segment's list of that kind.
#[derive(Clone, Copy)]
pub(crate) enum Work {
    /// Only its barriers matter.
    Nothing,
    Transfers(Run),
    Upload(u32),
    Readback(u32),
    Dispatch(Run),
    Render(u32),
    Timestamp(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Op {
    pub level: u32,
    /// The innermost debug group around it.
    pub group: u32,
    pub work: Work,
}

pub(crate) struct Group {
    pub parent: u32,
    pub label: Run,
    /// The number of groups around it.
    pub depth: u32,
}

/// A small upload that is the first use of a mapped buffer. If that is idle, the host writes it instead of the GPU.
pub(crate) struct Upload {
    pub buffer: Buffer,
    pub offset: u64,
    pub piece: Piece,
    /// `None` once the host has written it.
    pub transfer: Option<Transfer>,
}

/// A readback of a buffer. It needs no copy if nothing later in the segment writes the buffer, and the host can
/// either read that directly or will stream it.
pub(crate) struct PendingReadback {
    pub buffer: Buffer,
    pub offset: u64,
    pub track: u32,
    pub level: u32,
    pub contents: Weak<Contents>,
    /// Set by [`Segment::seal`] if there is a copy. Otherwise the queue places the contents, once it can protect them.
    pub transfer: Option<Transfer>,
}

pub(crate) struct Render {
    pub pass: Pass,
    pub commands: Run,
    pub queries: Option<Arc<QuerySet>>,
    /// See [`Capabilities::offsets_indirect_indices`](crate::backend::Capabilities::offsets_indirect_indices).
    pub index_copies: Vec<Transfer>,
}

#[derive(Default)]
pub(crate) struct Segment {
    pub resources: Resources,
    pub(super) sets: Sets,
    pub pipelines: Table<Arc<Pipeline>>,
    pub staging: Staging,
    /// In order of level once sealed.
    pub ops: Vec<Op>,
    pub commands: Vec<Command>,
    pub payload: Payload,
    pub transfers: Vec<Transfer>,
    pub uploads: Vec<Upload>,
    pub readbacks: Vec<PendingReadback>,
    pub renders: Vec<Render>,
    pub groups: Vec<Group>,
    pub timestamps: Option<Arc<QuerySet>>,
    /// Whether it copies to staging that the host will read.
    pub reads_back: bool,
    group: u32,
    sorted_ops: Vec<Op>,
    level_starts: Vec<usize>,
}

impl Segment {
    /// Closes the open operation, and returns its level.
    #[inline]
    pub fn commit(&mut self, work: Work) -> u32 {
        let level = self.resources.commit();
        self.ops.push(Op {
            level,
            group: self.group,
            work,
        });
        level
    }

    pub fn commit_transfers(&mut self, transfers: impl IntoIterator<Item = Transfer>) {
        let start = self.transfers.len();
        self.transfers.extend(transfers);
        self.commit(Work::Transfers(Run::between(start, self.transfers.len())));
    }

    /// Adds work that follows all before it and precedes all after it. It leaves the open operation open.
    pub fn push_in_order(&mut self, work: Work) {
        self.ops.push(Op {
            level: self.resources.tracker.fence(),
            group: self.group,
            work,
        });
    }

    pub fn store_text(&mut self, text: &str) -> Run {
        let start = self.payload.text.len();
        self.payload.text.push_str(text);
        Run::between(start, self.payload.text.len())
    }

    pub fn push_group(&mut self, device: &Device, label: &str) {
        if device.capabilities.features.contains(Feature::DebugMarkers) {
            let label = self.store_text(label);
            let depth = self
                .groups
                .get(self.group as usize)
                .map_or(0, |parent| parent.depth + 1);
            self.groups.push(Group {
                parent: self.group,
                label,
                depth,
            });
            self.group = self.groups.len() as u32 - 1;
        }
    }

    pub fn pop_group(&mut self) {
        self.group = self
            .groups
            .get(self.group as usize)
            .map_or(NONE, |group| group.parent);
    }

    /// Takes over the index arrays of a finished segment, since these grow with the number of live handles.
    pub fn take_indices(&mut self, other: &mut Self) {
        std::mem::swap(
            &mut self.resources.buffers.index,
            &mut other.resources.buffers.index,
        );
        std::mem::swap(
            &mut self.resources.textures.index,
            &mut other.resources.textures.index,
        );
        std::mem::swap(self.sets.index(), other.sets.index());
        std::mem::swap(&mut self.pipelines.index, &mut other.pipelines.index);
    }

    /// Does all that is left before submission and needs no knowledge of other work.
    pub fn seal(&mut self) -> Result<()> {
        self.sort();
        self.queries().try_for_each(|queries| queries.create())?;
        for readback in &mut self.readbacks {
            let Some(contents) = readback.contents.upgrade() else {
                continue;
            };
            let (buffer, size) = (&readback.buffer, contents.size);
            let is_final =
                self.resources.tracker.tracks[readback.track as usize].ready <= readback.level;
            let is_ours = matches!(buffer.0.ownership, Ownership::Ours);
            if is_final && is_ours && (buffer.is_readable() || size > STREAM_THRESHOLD) {
                continue;
            }
            let copy = contents.new_home()?;
            readback.transfer = Some(Transfer::Copy {
                from: buffer.span(readback.offset),
                to: copy.span(0),
                size,
            });
            contents.place_in(&copy, 0, 0);
            self.staging.retained.push(copy);
            self.reads_back = true;
        }
        Ok(())
    }

    pub fn queries(&self) -> impl Iterator<Item = &Arc<QuerySet>> {
        self.renders
            .iter()
            .filter_map(|render| render.queries.as_ref())
            .chain(&self.timestamps)
    }

    /// A stable counting sort of the operations by level.
    fn sort(&mut self) {
        if self.ops.is_sorted_by_key(|op| op.level) {
            return;
        }
        self.level_starts.clear();
        self.level_starts
            .resize(self.resources.tracker.barriers.len(), 0);
        self.ops
            .iter()
            .for_each(|op| self.level_starts[op.level as usize] += 1);
        let mut total = 0;
        for start in &mut self.level_starts {
            (*start, total) = (total, total + *start);
        }
        self.sorted_ops.clone_from(&self.ops);
        for op in &self.ops {
            let next = &mut self.level_starts[op.level as usize];
            self.sorted_ops[*next] = *op;
            *next += 1;
        }
        std::mem::swap(&mut self.ops, &mut self.sorted_ops);
    }

    fn clear(&mut self) {
        self.resources.clear();
        self.sets.clear();
        self.pipelines.items.clear();
        self.staging.clear();
        self.ops.clear();
        self.commands.clear();
        self.payload.words.clear();
        self.payload.text.clear();
        self.payload.viewports.clear();
        self.payload.indirect.clear();
        self.transfers.clear();
        self.uploads.clear();
        self.readbacks.clear();
        self.renders.clear();
        self.groups.clear();
        (self.timestamps, self.reads_back) = (None, false);
    }
}

/// A sealed segment of a command list.
pub(crate) struct Kept {
    pub device: Arc<Device>,
    pub native: Option<Owned<ListId>>,
    pub segment: Box<Segment>,
}

impl Drop for Kept {
    fn drop(&mut self) {
        // It goes before what it refers to.
        self.native = None;
        self.device
            .recordings
            .recycle(Part::Own(std::mem::take(&mut self.segment)));
    }
}

pub(crate) enum Part {
    Own(Box<Segment>),
    Kept(Arc<Kept>),
}

impl Part {
    pub fn seal(&mut self) -> Result<()> {
        match self {
            Self::Own(segment) => segment.seal(),
            Self::Kept(_) => Ok(()),
        }
    }

    pub fn segment(&self) -> &Segment {
        match self {
            Self::Own(segment) => segment,
            Self::Kept(kept) => &kept.segment,
        }
    }
}

/// Empty segments that have kept their capacity.
#[derive(Default)]
#[expect(clippy::vec_box, reason = "segments are large, and move often")]
pub(crate) struct Pool(Mutex<Vec<Box<Segment>>>);

impl Pool {
    pub fn take(&self, device: &Device, frame: u64) -> Box<Segment> {
        let mut segment = self.0.lock().pop().unwrap_or_default();
        segment.group = NONE;
        segment.resources.frame = frame;
        segment.resources.tracker.in_order = !device.scheduling;
        segment
    }

    /// Lets go of all that finished work held.
    pub fn recycle(&self, part: Part) {
        if let Part::Own(mut segment) = part {
            segment.clear();
            let mut pool = self.0.lock();
            if pool.len() < MAX_POOLED_SEGMENTS {
                pool.push(segment);
            }
        }
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
