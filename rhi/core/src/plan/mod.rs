//! Turns recorded work into steps that a driver can take as they are.
//!
//! A [`Draft`] is a recording with the command lists that it runs. Planning sorts each segment by phase, *lowers*
//! whatever breaks the driver's rules to things that keep them, scatters small uploads, and gives readbacks their place.
//! All the memory that this takes is the plan's [`Scratch`]. Planning needs no knowledge of other work and none of the
//! queue's locks, so everything that can run out of memory has happened before the queue's history changes.

mod actions;
mod buffers;
mod kept_draws;
mod list;
mod parts;
mod passes;
mod readbacks;
mod resolves;
mod scatter;
mod schedule;
mod scissor;
mod scratch;
mod sharing;
mod steps;
mod textures;
mod views;
mod zeroing;

pub(crate) use actions::Action;
pub(crate) use kept_draws::commands_for_host;
pub(crate) use list::KeptPlan;
pub(crate) use readbacks::{PlacedReadback, STAGING_CHUNK, STREAM_THRESHOLD};
pub(crate) use scatter::Scatterer;
pub(crate) use schedule::Plan;
pub(crate) use scratch::Scratch;
pub(crate) use steps::{Batch, Steps};
pub(crate) use zeroing::{check_structures_are_built, plan_zeroing};

use crate::backend::ListId;
use crate::capture::Tape;
use crate::device::{Device, Owned};
use crate::record::{Pool, Recorded, Recording, Transient};
use rhi_shader::Result;
use std::sync::Arc;

/// The planned segments of a command list.
pub(crate) type KeptPlans = Arc<[Arc<KeptPlan>]>;

/// A command list that a recording runs.
struct ListRun {
    /// The number of the recording's own segments that precede it.
    position: usize,
    plans: KeptPlans,
}

/// Work that is still being recorded.
pub(crate) struct Draft {
    pub recording: Recording,
    /// The calls, if the device is captured and they are the program's.
    pub tape: Option<Box<Tape>>,
    lists: Vec<ListRun>,
    scatterer: Arc<Scatterer>,
}

/// One segment of some planned work.
pub(crate) enum Part {
    Own(Plan),
    Kept(Arc<KeptPlan>),
}

impl Part {
    pub fn plan(&self) -> &Plan {
        match self {
            Self::Own(plan) => plan,
            Self::Kept(kept) => &kept.plan,
        }
    }
}

/// The memory that some planned segments read and write, besides the user's resources.
pub(crate) struct WorkMemory {
    pub transient: Transient,
    pub scratch: Scratch,
}

impl WorkMemory {
    /// The bytes of its staging and its scratch buffers, without those of readbacks.
    pub fn size(&self) -> u64 {
        self.transient.staging.size() + self.scratch.size()
    }
}

/// Work that is ready for the queue. It holds everything that the GPU will use.
pub(crate) struct PlannedWork {
    /// The lists that the queue has had some of it translated to. They go before what they refer to.
    pub batches: Vec<Owned<ListId>>,
    pub parts: Vec<Part>,
    /// The zeroing that the queue found to be needed.
    pub prologues: Vec<Plan>,
    /// Where its readbacks will be, once it is submitted.
    pub readbacks: Vec<PlacedReadback>,
    pub memory: WorkMemory,
}

/// Whether a readback may leave its bytes in the user's buffer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ReadbackPolicy {
    AlwaysCopy,
    /// It may if it is in the last segment, since the queue then sees every later write before that runs.
    MayStayInBuffer,
}

impl Draft {
    pub fn new(
        device: &Arc<Device>,
        pool: &Arc<Pool>,
        scatterer: &Arc<Scatterer>,
        frame: Option<u64>,
    ) -> Self {
        Self {
            recording: Recording::new(device, pool, frame),
            tape: None,
            lists: Vec::new(),
            scatterer: scatterer.clone(),
        }
    }

    pub fn run_list(&mut self, plans: &KeptPlans) {
        let position = self.recording.cut();
        self.lists.push(ListRun {
            position,
            plans: plans.clone(),
        });
    }

    /// Plans what has been recorded so far. Recording goes on.
    pub fn plan_so_far(&mut self) -> Result<PlannedWork> {
        let recorded = self.recording.take();
        plan(
            Scratch::new(&self.recording.device, self.scatterer.clone()),
            recorded,
            std::mem::take(&mut self.lists),
            ReadbackPolicy::AlwaysCopy,
        )
    }

    pub fn plan(self, policy: ReadbackPolicy) -> Result<PlannedWork> {
        let scratch = Scratch::new(&self.recording.device, self.scatterer);
        plan(scratch, self.recording.finish(), self.lists, policy)
    }
}

fn plan(
    scratch: Scratch,
    recorded: Recorded,
    lists: Vec<ListRun>,
    policy: ReadbackPolicy,
) -> Result<PlannedWork> {
    let memory = WorkMemory {
        transient: recorded.transient,
        scratch,
    };
    let mut work = PlannedWork {
        batches: Vec::new(),
        parts: Vec::new(),
        prologues: Vec::new(),
        readbacks: Vec::new(),
        memory,
    };
    let mut lists = lists.into_iter().peekable();
    let segment_count = recorded.segments.len();
    for (position, segment) in recorded.segments.into_iter().enumerate() {
        while let Some(list) = lists.next_if(|list| list.position == position) {
            work.add_list(&list);
        }
        let is_last = position + 1 == segment_count && lists.peek().is_none();
        let policy = if is_last {
            policy
        } else {
            ReadbackPolicy::AlwaysCopy
        };
        let plan = Plan::new(
            segment,
            &mut work.memory.scratch,
            policy,
            &mut work.readbacks,
        )?;
        work.parts.push(Part::Own(plan));
    }
    for list in lists {
        work.add_list(&list);
    }
    work.memory.scratch.write_staging()?;
    Ok(work)
}

impl PlannedWork {
    fn add_list(&mut self, list: &ListRun) {
        self.parts
            .extend(list.plans.iter().cloned().map(Part::Kept));
    }

    /// Notes what its tables and acceleration structures refer to from now on. It holds what they referred to before.
    pub fn confirm_references(&mut self) {
        for part in &self.parts {
            for reference in &part.plan().segment.references {
                for earlier in reference.confirm() {
                    self.memory.scratch.hold(earlier);
                }
            }
        }
    }

    /// Has them keep both, since the driver has refused it and any part may have run.
    pub fn allow_for_references(&self) {
        for part in &self.parts {
            for reference in &part.plan().segment.references {
                reference.allow_for();
            }
        }
    }

    /// Lets go of all that it holds, once the GPU is done with it.
    pub fn recycle(self, pool: &Pool) {
        drop(self.batches);
        for part in self.parts {
            if let Part::Own(plan) = part {
                pool.recycle(plan.segment);
            }
        }
        for prologue in self.prologues {
            pool.recycle(prologue.segment);
        }
    }
}
