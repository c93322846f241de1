//! The work that a driver translates.

use super::{Barrier, BufferId, ListId, PipelineId, QueriesId, SetId, TextureId, ViewId};
use crate::native::{NativeCommands, NativeSemaphore};
use crate::record::{Op, Work};
use crate::{IndexFormat, Rect, TextureFormat};
use smallvec::SmallVec;
use std::borrow::Cow;

/// One piece of a frame.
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
pub enum Step<'a> {
    /// A barrier.
    Barrier(Cow<'a, Barrier>),
    /// Copies and fills.
    Transfers(&'a [Transfer]),
    /// Dispatches.
    Compute(Dispatches<'a>, &'a Payload),
    /// A render pass with its commands, and the queries that these write.
    Render(&'a Pass, &'a [Command], &'a Payload, Option<QueriesId>),
    /// Writes a query with the time at which all earlier work is done.
    Timestamp(QueriesId, u32),
    /// Opens a debug group.
    PushGroup(&'a str),
    /// Closes a debug group.
    PopGroup,
    /// Runs a translated list. The barriers are those inside it, and need no translating.
    List(ListId, &'a [Barrier]),
    /// Runs the host's own commands.
    Native(&'a (dyn Fn(NativeCommands) + Sync)),
}

/// Dispatches that the scheduler has brought together.
#[derive(Clone, Copy)]
pub struct Dispatches<'a> {
    pub(crate) ops: &'a [Op],
    pub(crate) commands: &'a [Command],
}

impl<'a> Dispatches<'a> {
    /// The commands of each: its pipeline, all its bindings, its push constants, and the dispatch itself.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = &'a [Command]> {
        self.ops.iter().map(|op| {
            if let Work::Dispatch(run) = op.work {
                &self.commands[run.range()]
            } else {
                &[]
            }
        })
    }
}

/// A place in a native buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The buffer.
    pub buffer: BufferId,
    /// Bytes from its start.
    pub offset: u64,
}

impl Span {
    /// The place `bytes` further on.
    pub fn skip(self, bytes: u64) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }
}

/// The part of each texel that a transfer moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// The colour.
    Color,
    /// The depth. Copies between textures move the stencil with it.
    Depth,
    /// The stencil.
    Stencil,
}

/// A box of texels in one mip level. The third axis counts the slices of a volume, or else layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureBox {
    /// The texture.
    pub texture: TextureId,
    /// The mip level.
    pub level: u32,
    /// The part of each texel.
    pub aspect: Aspect,
    /// The first texel, from the top left.
    pub origin: [u32; 3],
    /// The number of texels along each axis; never 0.
    pub size: [u32; 3],
}

/// A copy or fill. Sizes are never 0, and sources never overlap destinations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Transfer {
    /// Copies bytes, at any alignment.
    Copy { from: Span, to: Span, size: u64 },
    /// Repeats a word, at a multiple of 4. Only on drivers with [`Capabilities::fills`](super::Capabilities::fills).
    Fill { to: Span, size: u64, value: u32 },
    /// Copies rows of blocks into a texture. Rows are `stride` bytes apart, across layers too.
    Write {
        from: Span,
        stride: u32,
        to: TextureBox,
    },
    /// Copies rows out of a texture, likewise.
    Read {
        from: TextureBox,
        to: Span,
        stride: u32,
    },
    /// Copies between textures of one format.
    CopyTexture { from: TextureBox, to: TextureBox },
    /// Makes every layer of a mip level from the level above, by linear filtering.
    Downsample { texture: TextureId, level: u32 },
}

/// A range of [`Payload::words`] or [`Payload::text`].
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
    /// Binds a set, with one offset for each dynamic entry of its layout.
    SetBindings { index: u8, set: SetId, offsets: Run },
    /// Sets all the push constants of the pipeline.
    PushConstants(Run),
    /// Runs workgroups.
    Dispatch([u32; 3]),
    /// Runs the workgroups that a buffer counts.
    DispatchIndirect(Span),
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
    /// Draws one of [`Payload::indirect`].
    DrawIndirect(u32),
    /// Starts an occlusion query.
    BeginQuery(u32),
    /// Ends that query.
    EndQuery(u32),
    /// Opens a debug group.
    PushGroup(Run),
    /// Closes a debug group.
    PopGroup,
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
    /// Rectangles, never empty, with their depth ranges.
    pub viewports: Vec<(Rect, [f32; 2])>,
    /// Indirect draws.
    pub indirect: Vec<Indirect>,
}

/// Draws whose arguments are in a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Indirect {
    /// Whether they use the index buffer.
    pub indexed: bool,
    /// The arguments of the first.
    pub arguments: Span,
    /// Bytes between the arguments of each.
    pub stride: u32,
    /// Their number, or the most that `counter` may ask for.
    pub count: u32,
    /// Where their number is stored, if it is. Unless they are tightly packed, that number is `count`.
    pub counter: Option<Span>,
}

/// The attachments of a render pass.
#[derive(Clone, Debug, Default)]
pub struct Pass {
    /// Their width and height.
    pub size: [u32; 2],
    /// Their layers. More than 1 is multiview.
    pub views: u32,
    /// The colour attachments.
    pub colors: SmallVec<[Attachment; 2]>,
    /// The depth and stencil attachment.
    pub depth_stencil: Option<Attachment>,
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
}
