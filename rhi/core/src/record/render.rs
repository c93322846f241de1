use super::binder::Mark;
use super::pass::binding_setters;
use super::segment::Render;
use super::vertex_input::{Source, VertexInput};
use super::{MAX_GROUP_DEPTH, MAX_VERTEX_BUFFERS, NONE, Recorder, Segment, Work};
use crate::backend::{Access, Command, Indirect, Pass, QueryKind, Run};
use crate::ticket::{MAX_QUERIES, QuerySet};
use crate::{
    BufferSlice, BufferUsage, Feature, GraphicsPipeline, IndexFormat, Query, RenderTarget, Result, TargetLayout,
    ensure, error,
};
use bytemuck::Pod;
use std::ops::Range;
use std::sync::Arc;

/// A rectangle of pixels, measured from the top left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(alias = "QRhiViewport", alias = "QRhiScissor")]
pub struct Rect {
    /// The left edge.
    pub x: i32,
    /// The top edge.
    pub y: i32,
    /// The width.
    pub width: u32,
    /// The height.
    pub height: u32,
}

impl Rect {
    /// The rectangle with this top left corner and this size.
    pub const fn new(x: i32, y: i32, width: u32, height: u32) -> Self {
        Self { x, y, width, height }
    }

    fn clipped(self, [width, height]: [u32; 2]) -> Self {
        let clip = |start: i32, size: u32, full: u32| {
            let [from, to] = [0, size].map(|offset| (i64::from(start) + i64::from(offset)).clamp(0, full.into()));
            (from as i32, (to - from) as u32)
        };
        let ((x, width), (y, height)) = (clip(self.x, self.width, width), clip(self.y, self.height, height));
        Self { x, y, width, height }
    }
}

/// Draws whose arguments are in a buffer. A buffer or a slice alone converts to one draw.
///
/// The arguments of a draw are four `u32`: vertices, instances, first vertex, first instance. Those of an indexed
/// draw are five: indices, instances, first index, base vertex (signed), first instance.
#[derive(Clone, Copy, Debug)]
pub struct IndirectDraws<'a> {
    arguments: BufferSlice<'a>,
    count: u32,
    stride: Option<u32>,
    counter: Option<BufferSlice<'a>>,
}

impl<'a> IndirectDraws<'a> {
    /// `count` draws, whose arguments are tightly packed.
    pub fn new(arguments: impl Into<BufferSlice<'a>>, count: u32) -> Self {
        Self { arguments: arguments.into(), count, stride: None, counter: None }
    }

    setters! {
        /// Sets the bytes between the arguments of each draw, a multiple of 4.
        stride(bytes: u32) => stride = Some(bytes);
        /// Draws only as many as a `u32` at the start of `counter` says. The arguments have to be tightly packed.
        #[doc(alias = "drawIndirectCount")]
        counted_by(counter: impl Into<BufferSlice<'a>>) => counter = Some(counter.into());
    }
}

impl<'a, T: Into<BufferSlice<'a>>> From<T> for IndirectDraws<'a> {
    fn from(arguments: T) -> Self {
        Self::new(arguments, 1)
    }
}

#[derive(Default)]
pub(super) struct RenderState {
    pass: Pass,
    layout: Option<TargetLayout>,
    first_command: usize,
    discards: Vec<u32>,
    input: VertexInput,
    viewport_is_empty: bool,
    open_groups: u32,
    queries: Option<Arc<QuerySet>>,
    open_query: Option<u32>,
}

impl RenderState {
    /// Commits the pass, and says whether it discarded anything.
    pub fn end(&mut self, segment: &mut Segment) -> bool {
        segment.commands.extend(self.open_query.map(Command::EndQuery));
        segment.commands.extend((0..self.open_groups.min(MAX_GROUP_DEPTH)).map(|_| Command::PopGroup));
        let commands = Run::between(self.first_command, segment.commands.len());
        let (pass, index_copies) = (std::mem::take(&mut self.pass), std::mem::take(&mut self.input.index_copies));
        segment.renders.push(Render { pass, commands, queries: self.queries.take(), index_copies });
        segment.commit(Work::Render(segment.renders.len() as u32 - 1));
        self.discards.iter().for_each(|&track| segment.resources.tracker.tracks[track as usize].discarded = true);
        !self.discards.is_empty()
    }
}

/// Records draws, and ends when dropped.
///
/// Clip space has Y up and depth from 0 to 1; pixels count from the top left. The viewport and the scissor start as
/// the whole target. Setters never fail; the next draw reports their mistakes.
#[derive(Debug)]
pub struct RenderPass<'a>(&'a mut Recorder);

impl Recorder {
    /// Begins a render pass.
    #[doc(alias = "beginPass")]
    pub fn render_pass(&mut self, target: &RenderTarget) -> Result<RenderPass<'_>> {
        self.prepare_pass();
        let mut discards = std::mem::take(&mut self.pass.render.discards);
        discards.clear();
        let pass = self.claim_target(target, &mut discards).inspect_err(|_| self.segment.resources.roll_back(0))?;
        let whole = Rect::new(0, 0, pass.size[0], pass.size[1]);
        let (layout, first_command) = (Some(target.layout()), self.segment.commands.len());
        self.pass.render = RenderState { pass, layout, first_command, discards, ..RenderState::default() };
        self.begin_pass(&target.label, true);
        let mut pass = RenderPass(self);
        pass.set_viewport(whole).set_scissor(whole).set_blend_constant([0.0; 4]).set_stencil_reference(0);
        Ok(pass)
    }
}

impl RenderPass<'_> {
    /// Sets the pipeline, which has to be made for the target's layout.
    #[inline]
    #[doc(alias = "setGraphicsPipeline")]
    pub fn set_pipeline(&mut self, pipeline: &GraphicsPipeline) -> &mut Self {
        if self.0.pass.binder.set_pipeline(&self.0.device, &mut self.0.segment, &pipeline.0) {
            self.0.pass.render.input.forget();
        }
        self
    }

    binding_setters!();

    /// Binds a buffer, or a slice that starts at a multiple of 4, to one of the pipeline's slots.
    #[doc(alias = "setVertexInput")]
    pub fn set_vertex_buffer<'b>(&mut self, slot: u32, vertices: impl Into<BufferSlice<'b>>) -> &mut Self {
        let source = self.source(vertices.into(), BufferUsage::VERTEX, 4);
        self.set_vertex_source(slot, source)
    }

    /// Copies vertices for the draws that follow, with no buffer to make.
    pub fn set_vertex_data<T: Pod>(&mut self, slot: u32, vertices: &[T]) -> &mut Self {
        let source = self.transient(bytemuck::cast_slice(vertices));
        self.set_vertex_source(slot, source)
    }

    /// Binds a buffer of indices, or a slice that starts at a whole index.
    pub fn set_index_buffer<'b>(&mut self, format: IndexFormat, indices: impl Into<BufferSlice<'b>>) -> &mut Self {
        let source = self.source(indices.into(), BufferUsage::INDEX, format.size());
        self.set_index_source(format, source)
    }

    /// Copies indices for the draws that follow, with no buffer to make.
    pub fn set_index_data<T: Pod>(&mut self, format: IndexFormat, indices: &[T]) -> &mut Self {
        let source = self.transient(bytemuck::cast_slice(indices));
        self.set_index_source(format, source)
    }

    fn source(&mut self, slice: BufferSlice<'_>, usage: BufferUsage, alignment: u32) -> Result<Source> {
        self.0.check_slice(slice)?;
        slice.buffer.check_usage(usage)?;
        let (span, name, start) = (slice.span(), slice.buffer.name(), slice.start);
        ensure!(
            span.offset.is_multiple_of(alignment.into()),
            InvalidInput,
            "{name} is bound at {start}; make that a multiple of {alignment}"
        );
        Ok(Source { span, size: slice.size(), track: self.0.segment.resources.buffer(slice.buffer) })
    }

    fn transient(&mut self, bytes: &[u8]) -> Result<Source> {
        Ok(Source { span: self.0.segment.staging.stage(&self.0.device, bytes)?, size: bytes.len() as u64, track: NONE })
    }

    fn set_vertex_source(&mut self, slot: u32, source: Result<Source>) -> &mut Self {
        let pass = &mut self.0.pass;
        if slot as usize >= MAX_VERTEX_BUFFERS {
            pass.binder.note(error!(LimitExceeded, "there is no vertex buffer slot {slot}; see `max_vertex_buffers`"));
        } else {
            pass.render.input.set_buffer(slot as usize, source.map_err(|mistake| pass.binder.note(mistake)).ok());
        }
        self
    }

    fn set_index_source(&mut self, format: IndexFormat, source: Result<Source>) -> &mut Self {
        let pass = &mut self.0.pass;
        pass.render
            .input
            .set_indices(source.map_err(|mistake| pass.binder.note(mistake)).ok().map(|source| (format, source)));
        self
    }

    /// Maps clip space to a rectangle, which may reach outside the target.
    pub fn set_viewport(&mut self, rect: Rect) -> &mut Self {
        self.set_viewport_with_depth(rect, 0.0, 1.0)
    }

    /// Maps clip space to a rectangle, and its depth to a part of 0 to 1.
    pub fn set_viewport_with_depth(&mut self, rect: Rect, min_depth: f32, max_depth: f32) -> &mut Self {
        let (most, segment, pass) =
            (self.0.device.capabilities.limits.max_texture_size, &mut self.0.segment, &mut self.0.pass);
        if rect.width > most || rect.height > most || rect.x.unsigned_abs() >= most || rect.y.unsigned_abs() >= most {
            pass.binder.note(error!(
                LimitExceeded,
                "the viewport {rect:?} is past this device's `max_texture_size` of {most}"
            ));
        } else if !(0.0 <= min_depth && min_depth <= max_depth && max_depth <= 1.0) {
            pass.binder.note(error!(
                InvalidInput,
                "the viewport's depth has to rise within 0 to 1, not {min_depth} to {max_depth}"
            ));
        } else {
            pass.render.viewport_is_empty = rect.width == 0 || rect.height == 0;
            if !pass.render.viewport_is_empty {
                segment.commands.push(Command::SetViewport(segment.payload.viewports.len() as u32));
                segment.payload.viewports.push((rect, [min_depth, max_depth]));
            }
        }
        self
    }

    /// Keeps draws inside a rectangle, which may reach outside the target.
    pub fn set_scissor(&mut self, rect: Rect) -> &mut Self {
        self.push(Command::SetScissor(rect.clipped(self.0.pass.render.pass.size)))
    }

    /// Sets the constant of blending. It starts as zeros.
    pub fn set_blend_constant(&mut self, color: [f32; 4]) -> &mut Self {
        self.push(Command::SetBlendConstant(color))
    }

    /// Sets the reference of the stencil test. It starts as 0.
    pub fn set_stencil_reference(&mut self, reference: u8) -> &mut Self {
        self.push(Command::SetStencilReference(reference.into()))
    }

    fn push(&mut self, command: Command) -> &mut Self {
        self.0.segment.commands.push(command);
        self
    }

    /// Opens a group that graphics debuggers show around the draws until it is popped.
    pub fn push_debug_group(&mut self, label: &str) -> &mut Self {
        if !self.0.device.capabilities.features.contains(Feature::DebugMarkers) {
            return self;
        }
        self.0.pass.render.open_groups += 1;
        if self.0.pass.render.open_groups > MAX_GROUP_DEPTH {
            return self;
        }
        let label = self.0.segment.store_text(label);
        self.push(Command::PushGroup(label))
    }

    /// Closes the last group that was opened in this pass, if there is one.
    pub fn pop_debug_group(&mut self) -> &mut Self {
        let Some(rest) = self.0.pass.render.open_groups.checked_sub(1) else { return self };
        self.0.pass.render.open_groups = rest;
        if rest < MAX_GROUP_DEPTH { self.push(Command::PopGroup) } else { self }
    }

    /// Asks whether any sample passes the depth and stencil tests, in the draws from here until the next query,
    /// [`end_occlusion_query`](Self::end_occlusion_query) or the end of the pass. A pass holds up to 4,096 queries.
    pub fn begin_occlusion_query(&mut self) -> Result<Query<bool>> {
        let completion = self.0.completion("an occlusion query")?;
        let state = &mut self.0.pass.render;
        ensure!(state.pass.views == 1, Unsupported, "occlusion queries do not work with multiview");
        let queries = state.queries.get_or_insert_with(|| QuerySet::new(&self.0.device, QueryKind::Occlusion)).clone();
        ensure!(
            queries.len() < MAX_QUERIES,
            LimitExceeded,
            "a pass holds {MAX_QUERIES} occlusion queries; begin another"
        );
        let index = queries.add();
        self.end_occlusion_query().push(Command::BeginQuery(index)).0.pass.render.open_query = Some(index);
        Ok(Query::new(completion, move || Ok(queries.values()?[index as usize] != 0)))
    }

    /// Ends the open occlusion query, if there is one.
    pub fn end_occlusion_query(&mut self) -> &mut Self {
        self.0.segment.commands.extend(self.0.pass.render.open_query.take().map(Command::EndQuery));
        self
    }

    /// Draws a range of vertices for a range of instances. `gl_InstanceIndex` counts from the first of those.
    #[inline]
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) -> Result<()> {
        self.run(!vertices.is_empty() && !instances.is_empty(), |input, _| {
            input.check(vertices.end, &instances)?;
            let (first, count) = (vertices.start, vertices.len() as u32);
            Ok(Command::Draw { first, count, first_instance: instances.start, instances: instances.len() as u32 })
        })
    }

    /// Draws a range of indices, with `base_vertex` added to each, for a range of instances.
    #[inline]
    pub fn draw_indexed(&mut self, indices: Range<u32>, base_vertex: i32, instances: Range<u32>) -> Result<()> {
        if base_vertex != 0 {
            self.0.device.require(Feature::BaseVertex, "a base vertex")?;
        }
        self.run(!indices.is_empty() && !instances.is_empty(), |input, segment| {
            input.check(1, &instances)?;
            input.bind_indices(segment, indices.end)?;
            let (first, count) = (indices.start, indices.len() as u32);
            Ok(Command::DrawIndexed {
                first,
                count,
                base_vertex,
                first_instance: instances.start,
                instances: instances.len() as u32,
            })
        })
    }

    /// Draws vertices as a buffer says.
    pub fn draw_indirect<'b>(&mut self, draws: impl Into<IndirectDraws<'b>>) -> Result<()> {
        self.indirect(draws.into(), false)
    }

    /// Draws indices as a buffer says.
    pub fn draw_indexed_indirect<'b>(&mut self, draws: impl Into<IndirectDraws<'b>>) -> Result<()> {
        self.indirect(draws.into(), true)
    }

    fn indirect(
        &mut self,
        IndirectDraws { arguments, count, stride, counter }: IndirectDraws<'_>,
        indexed: bool,
    ) -> Result<()> {
        self.0.device.require(Feature::DrawIndirect, "an indirect draw")?;
        let size = if indexed { 20 } else { 16 };
        let stride = stride.unwrap_or(size);
        ensure!(
            stride >= size && stride.is_multiple_of(4),
            InvalidInput,
            "the stride of {stride} has to be a multiple of 4, and at least {size}"
        );
        let total = count.checked_sub(1).map_or(0, |rest| u64::from(rest) * u64::from(stride) + u64::from(size));
        self.0.check_arguments(arguments, total)?;
        if let Some(counter) = counter {
            self.0.device.require(Feature::DrawIndirectCount, "a counted draw")?;
            ensure!(stride == size, InvalidInput, "counted draws are tightly packed, {size} bytes apart");
            self.0.check_arguments(counter, 4)?;
        }
        if indexed && !self.0.device.capabilities.offsets_indirect_indices {
            self.0.pass.render.input.move_indices_to_start(&self.0.device, &mut self.0.segment)?;
        }
        self.run(count > 0, |input, segment| {
            input.check(1, &(0..1))?;
            if indexed {
                input.bind_indices(segment, 1)?;
            }
            counter
                .iter()
                .chain([&arguments])
                .try_for_each(|slice| segment.resources.claim_buffer(slice.buffer, Access::INDIRECT, false))?;
            let (arguments, counter) = (arguments.span(), counter.map(BufferSlice::span));
            segment.payload.indirect.push(Indirect { indexed, arguments, stride, count, counter });
            Ok(Command::DrawIndirect(segment.payload.indirect.len() as u32 - 1))
        })
    }

    /// Checks the bindings even if there is nothing to draw.
    #[inline]
    fn run(
        &mut self,
        has_work: bool,
        command: impl FnOnce(&mut VertexInput, &mut Segment) -> Result<Command>,
    ) -> Result<()> {
        let (binder, state, segment) = (&mut self.0.pass.binder, &mut self.0.pass.render, &mut *self.0.segment);
        let mark = Mark::of(segment);
        let record = || {
            binder.bind_changes(segment)?;
            if !state.input.is_bound() {
                state.bind_vertex_buffers(binder.pipeline_position(), segment)?;
            }
            if has_work {
                let command = command(&mut state.input, segment)?;
                segment.commands.extend((!state.viewport_is_empty).then_some(command));
            }
            Ok(())
        };
        record().inspect_err(|_| {
            binder.roll_back(segment, mark);
            state.input.forget();
        })
    }
}

impl RenderState {
    /// Runs whenever the pipeline or a vertex buffer has changed.
    fn bind_vertex_buffers(&mut self, pipeline: usize, segment: &mut Segment) -> Result<()> {
        // The table is set aside so that the pipeline can be read while the segment grows.
        let pipelines = std::mem::take(&mut segment.pipelines.items);
        let (pipeline, layout) = (&pipelines[pipeline], self.layout.as_ref().expect("a pass has a layout"));
        let state = pipeline.recipe.graphics.as_ref().expect("a render pass takes only graphics pipelines");
        let result = match state.target == *layout {
            true => self.input.bind(segment, &state.vertex_buffers),
            false => Err(error!(
                InvalidInput,
                "{} is made for {:?}, and the target is {layout:?}",
                pipeline.name(),
                state.target
            )),
        };
        segment.pipelines.items = pipelines;
        result
    }
}

impl Drop for RenderPass<'_> {
    fn drop(&mut self) {
        self.0.end_pass();
    }
}
