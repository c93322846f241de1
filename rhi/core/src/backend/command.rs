//! The work that a driver translates.

use super::{Barrier, Build, ListId, PipelineId, QueriesId, SetId, Span, Transfer, ViewId};
use crate::types::native::{NativeCommands, NativeSemaphore};
use crate::types::{IndexFormat, Rect, TextureFormat};
use smallvec::SmallVec;
use std::borrow::Cow;

/// One batch of steps. A frame is one submission or several.
#[derive(Clone, Copy, Default)]
pub struct Submission<'a> {
    /// The work, in order. Debug groups are balanced, and no state carries over from earlier submissions.
    pub steps: &'a [Step<'a>],
    /// The serial that is complete once this and all earlier work is. Each is one more than the last.
    pub serial: Option<u64>,
    /// The host's semaphores to wait for first.
    pub waits: &'a [NativeSemaphore],
    /// The host's semaphores to signal last.
    pub signals: &'a [NativeSemaphore],
}

/// Work between which there are no hazards, except across a [`Step::Barrier`].
#[derive(Clone)]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Step<'a> {
    /// A barrier.
    Barrier(Cow<'a, Barrier>),
    /// Copies and fills.
    Transfers(&'a [Transfer]),
    /// Dispatches and traces, and the payload that their commands refer to.
    Compute {
        dispatches: Dispatches<'a>,
        payload: &'a Payload,
    },
    /// A render pass with its commands, their payload, and the queries that they write.
    Render {
        pass: &'a Pass,
        commands: &'a [Command],
        payload: &'a Payload,
        queries: Option<QueriesId>,
    },
    /// Work on an acceleration structure.
    Build(&'a Build),
    /// Writes one of some queries with the time at which all earlier work is done.
    Timestamp { queries: QueriesId, index: u32 },
    /// Opens a debug group.
    PushGroup(&'a str),
    /// Closes a debug group.
    PopGroup,
    /// Runs a translated list.
    List(ListId),
    /// Runs the host's own commands.
    Native(&'a (dyn Fn(NativeCommands) + Sync)),
}

impl Step<'_> {
    /// Divides steps so that each [`Step::List`] stands alone.
    pub fn runs_between_lists(steps: &[Self]) -> impl Iterator<Item = &[Self]> {
        let is_list = |step: &Self| matches!(step, Self::List(_));
        steps.chunk_by(move |step, next| !is_list(step) && !is_list(next))
    }
}

/// How often a translated list is submitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListUse {
    /// Once at the most.
    Once,
    /// Any number of times, even while it is running.
    Repeated,
}

/// Dispatches that the scheduler has brought together.
#[derive(Clone, Copy)]
pub struct Dispatches<'a> {
    /// The range of `commands` that each dispatch takes.
    pub(crate) runs: &'a [Run],
    pub(crate) commands: &'a [Command],
}

impl<'a> Dispatches<'a> {
    /// Gives the commands of each: its pipeline, all its bindings, its push constants, and the dispatch itself.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = &'a [Command]> {
        self.runs.iter().map(|run| &self.commands[run.range()])
    }
}

/// A range of the elements of a list, such as [`Payload::words`] or [`Payload::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// The first element.
    pub start: u32,
    /// The number of elements.
    pub len: u32,
}

impl Run {
    /// The elements from `start` up to `end`.
    #[inline]
    pub(crate) fn between(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            len: (end - start) as u32,
        }
    }

    /// The run as indices.
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// One command of a pass. Setting a pipeline is always followed by setting all that it uses.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Command {
    /// Sets the pipeline.
    SetPipeline(PipelineId),
    /// Binds a set, with one offset for each dynamic entry of its layout. `index` is its position among the sets that
    /// the pipeline uses, which the core has renumbered from 0.
    SetBindings { index: u8, set: SetId, offsets: Run },
    /// Sets all the push constants of the pipeline.
    PushConstants(Run),
    /// Runs workgroups.
    Dispatch([u32; 3]),
    /// Runs the workgroups that a buffer counts.
    DispatchIndirect(Span),
    /// Runs the ray generation shader for each point of a grid.
    TraceRays([u32; 3]),
    /// Names some of [`Payload::declared`] as what the pipeline's shaders reach by addresses. The barriers allow for them
    /// already, so only a driver that checks those needs this.
    DeclareBuffers(Run),
    /// Binds a vertex buffer, of `size` bytes, or of more if that is `u32::MAX`.
    SetVertexBuffer { slot: u8, size: u32, start: Span },
    /// Binds the index buffer, likewise.
    SetIndexBuffer {
        format: IndexFormat,
        size: u32,
        start: Span,
    },
    /// Sets the viewport to one of [`Payload::viewports`]. Like the next three, this precedes a pass's first draw.
    SetViewport(u32),
    /// Sets the viewports after the first, and their scissors, to some of [`Payload::further_viewports`]. It follows
    /// every change to the first, for the draws that choose among them.
    SetFurtherViewports(Run),
    /// Sets the scissor, which lies inside the target.
    SetScissor(Rect),
    /// Sets the blend constant.
    SetBlendConstant([f32; 4]),
    /// Sets the stencil reference of both faces.
    SetStencilReference(u32),
    /// Draws vertices.
    Draw {
        first: u32,
        count: u32,
        first_instance: u32,
        instances: u32,
    },
    /// Draws indices.
    DrawIndexed {
        first: u32,
        count: u32,
        base_vertex: i32,
        first_instance: u32,
        instances: u32,
    },
    /// Runs workgroups of the task stage, or of the mesh stage if there is none.
    DrawMeshTasks([u32; 3]),
    /// Draws one of [`Payload::indirect`].
    DrawIndirect(u32),
    /// Runs [translated draws](super::Driver::create_draws), after which all state has to be set again. Its pass has
    /// no queries and no shading rates.
    RunDraws(ListId),
    /// Starts an occlusion query, which has to count exactly if `counts` is set.
    BeginQuery { index: u32, counts: bool },
    /// Ends that query.
    EndQuery(u32),
    /// Opens a debug group.
    PushGroup(Run),
    /// Closes a debug group.
    PopGroup,
}

impl Command {
    /// Says whether it draws.
    pub fn draws(&self) -> bool {
        matches!(
            self,
            Self::Draw { .. }
                | Self::DrawIndexed { .. }
                | Self::DrawMeshTasks(_)
                | Self::DrawIndirect(_)
                | Self::RunDraws(_)
        )
    }
}

const _: () = assert!(
    size_of::<Command>() == 24,
    "a larger command slows every draw"
);

/// What does not fit in a [`Command`].
#[derive(Debug, Default)]
pub struct Payload {
    /// Dynamic offsets and push constants.
    pub words: Vec<u32>,
    /// Labels.
    pub text: String,
    /// Viewports.
    pub viewports: Vec<ViewportState>,
    /// Viewports after the first.
    pub further_viewports: Vec<ScissoredViewport>,
    /// Indirect draws.
    pub indirect: Vec<Indirect>,
    /// The bytes that shaders reach by addresses.
    pub declared: Vec<DeclaredBytes>,
    /// Whether any of its commands is [`Command::RunDraws`].
    pub has_kept_draws: bool,
}

impl Payload {
    /// Empties it, and keeps its memory.
    pub(crate) fn clear(&mut self) {
        let Self {
            words,
            text,
            viewports,
            further_viewports,
            indirect,
            declared,
            has_kept_draws,
        } = self;
        words.clear();
        text.clear();
        viewports.clear();
        further_viewports.clear();
        indirect.clear();
        declared.clear();
        *has_kept_draws = false;
    }
}

/// Part of a buffer that shaders reach by addresses.
#[derive(Clone, Copy, Debug)]
pub struct DeclaredBytes {
    /// The first byte.
    pub start: Span,
    /// The number of bytes.
    pub size: u64,
    /// Whether they may be written.
    pub is_written: bool,
}

/// A viewport with its own scissor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScissoredViewport {
    /// The viewport.
    pub viewport: ViewportState,
    /// The scissor, which lies inside the target.
    pub scissor: Rect,
}

/// Where clip space lands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ViewportState {
    /// The pixels, of which there is at least one.
    pub rect: Rect,
    /// The depth of the near plane.
    pub min_depth: f32,
    /// The depth of the far plane.
    pub max_depth: f32,
}

/// What a draw is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DrawKind {
    /// Vertices in order.
    Vertices,
    /// The vertices that the index buffer names.
    Indices,
    /// Workgroups of a task or mesh stage.
    MeshTasks,
}

impl DrawKind {
    /// Gives the bytes that the arguments of one such draw take.
    pub const fn packed_stride(self) -> u32 {
        match self {
            Self::Vertices => 16,
            Self::Indices => 20,
            Self::MeshTasks => 12,
        }
    }
}

/// Draws whose arguments are in a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Indirect {
    /// What they draw.
    pub kind: DrawKind,
    /// The arguments of the first.
    pub arguments: Span,
    /// Bytes between the arguments of each.
    pub stride: u32,
    /// Their number, or the most that `counter` may ask for.
    pub count: u32,
    /// Where their number is stored, if it is. Unless they are tightly packed, that number is `count`.
    pub counter: Option<Span>,
}

impl Indirect {
    /// Says whether they use the index buffer.
    pub fn is_indexed(&self) -> bool {
        self.kind == DrawKind::Indices
    }

    /// Gives the bytes from the first draw's arguments to the end of the last one's.
    pub fn argument_bytes(&self) -> u64 {
        let Some(earlier_draws) = self.count.checked_sub(1) else {
            return 0;
        };
        u64::from(earlier_draws) * u64::from(self.stride) + u64::from(self.kind.packed_stride())
    }
}

/// The attachments of a render pass. There may be none.
#[derive(Clone, Debug, Default)]
pub struct Pass {
    /// Their width and height.
    pub size: [u32; 2],
    /// The layers that multiview draws to, or 1.
    pub views: u32,
    /// The layers that shaders choose among, or 1.
    pub layers: u32,
    /// The texture that gives the shading rates, in [`Layout::General`](super::Layout::General).
    pub shading_rates: Option<ViewId>,
    /// A bit for each view that is drawn to, or 0 without multiview. It leaves views out only on a driver for Vulkan.
    pub view_mask: u32,
    /// The colour attachments.
    pub colors: SmallVec<[Attachment; 2]>,
    /// The depth and stencil attachment.
    pub depth_stencil: Option<Attachment>,
}

impl Pass {
    /// One of several passes that do its work. Only the first clears, and only the last resolves and discards.
    pub fn part(&self, is_first: bool, is_last: bool) -> Self {
        let mut pass = self.clone();
        for attachment in pass.colors.iter_mut().chain(&mut pass.depth_stencil) {
            if !is_first {
                attachment.clear = None;
                attachment.clear_stencil = None;
            }
            if !is_last {
                attachment.resolve = None;
                attachment.store = true;
            }
        }
        pass
    }
}

/// The mask of all of these views, of which there are at most 32. A single view is not multiview, and has none.
pub fn view_mask(views: u32) -> u32 {
    if views > 1 {
        u32::MAX >> u32::BITS.saturating_sub(views)
    } else {
        0
    }
}

/// One attachment of a [`Pass`].
#[derive(Clone, Copy, Debug)]
pub struct Attachment {
    /// What is drawn to.
    pub view: ViewId,
    /// The view's format.
    pub format: TextureFormat,
    /// Where its samples are resolved at the end: to their mean, or to the first for depth.
    pub resolve: Option<ViewId>,
    /// The colour to clear to, or the depth in element 0. `None` keeps the contents.
    pub clear: Option<[f64; 4]>,
    /// The stencil value to clear to.
    pub clear_stencil: Option<u8>,
    /// Whether the contents are needed afterwards.
    pub store: bool,
    /// Whether the pass only tests against this depth and stencil, which are then in
    /// [`Layout::Sampled`](super::Layout::Sampled). It neither clears nor resolves them.
    pub read_only: bool,
}
