use super::binder::Mark;
use super::pass::binding_setters;
use super::segment::Render;
use super::vertex_input::{Source, VertexInput};
use super::{MAX_GROUP_DEPTH, MAX_VERTEX_BUFFERS, NONE, Recorder, Segment, Work};
use crate::backend::{Command, Pass, QueryKind, Run};
use crate::ticket::{MAX_QUERIES, QuerySet};
use crate::{
    BufferSlice, BufferUsage, Feature, GraphicsPipeline, IndexFormat, Query, Rect, RenderTarget,
    Result, TargetLayout, Viewport, ensure, error,
};
use bytemuck::Pod;
use std::any::type_name;
use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct RenderState {
    pass: Pass,
    layout: Option<TargetLayout>,
    first_command: usize,
    discards: Vec<u32>,
    pub input: VertexInput,
    viewport_is_empty: bool,
    open_groups: u32,
    queries: Option<Arc<QuerySet>>,
    open_query: Option<u32>,
}

impl RenderState {
    /// Commits the pass, and says whether it discarded anything.
    pub fn end(&mut self, segment: &mut Segment) -> bool {
        segment
            .commands
            .extend(self.open_query.map(Command::EndQuery));
        segment
            .commands
            .extend((0..self.open_groups.min(MAX_GROUP_DEPTH)).map(|_| Command::PopGroup));
        let commands = Run::between(self.first_command, segment.commands.len());
        let (pass, index_copies) = (
            std::mem::take(&mut self.pass),
            std::mem::take(&mut self.input.index_copies),
        );
        segment.renders.push(Render {
            pass,
            commands,
            queries: self.queries.take(),
            index_copies,
        });
        segment.commit(Work::Render(segment.renders.len() as u32 - 1));
        self.discards
            .iter()
            .for_each(|&track| segment.resources.tracker.tracks[track as usize].discarded = true);
        !self.discards.is_empty()
    }
}

/// Records draws, and ends when dropped.
///
/// Clip space has Y up and depth from 0 to 1; pixels count from the top left. The viewport and the scissor start as
/// the whole target. Setters never fail; the next draw reports their mistakes.
#[derive(Debug)]
pub struct RenderPass<'a>(pub(super) &'a mut Recorder);

impl Recorder {
    /// Begins a render pass.
    #[doc(alias = "beginPass")]
    pub fn render_pass(&mut self, target: &RenderTarget) -> Result<RenderPass<'_>> {
        self.prepare_pass();
        let mut discards = std::mem::take(&mut self.pass.render.discards);
        discards.clear();
        let pass = self
            .claim_target(target, &mut discards)
            .inspect_err(|_| self.segment.resources.roll_back(0))?;
        let whole = Rect::new(0, 0, pass.size[0], pass.size[1]);
        let (layout, first_command) = (Some(target.layout()), self.segment.commands.len());
        self.pass.render = RenderState {
            pass,
            layout,
            first_command,
            discards,
            ..RenderState::default()
        };
        self.begin_pass(&target.label, true);
        let mut pass = RenderPass(self);
        pass.set_viewport(whole)
            .set_scissor(whole)
            .set_blend_constant([0.0; 4])
            .set_stencil_reference(0);
        Ok(pass)
    }
}

impl RenderPass<'_> {
    /// Sets the pipeline, which has to be made for the target's layout.
    #[inline]
    #[doc(alias = "setGraphicsPipeline")]
    pub fn set_pipeline(&mut self, pipeline: &GraphicsPipeline) -> &mut Self {
        if self
            .0
            .pass
            .binder
            .set_pipeline(&self.0.device, &mut self.0.segment, &pipeline.0)
        {
            self.0.pass.render.input.forget();
        }
        self
    }

    binding_setters!();

    /// Binds a buffer, or a slice that starts at a multiple of 4, to one of the pipeline's slots.
    #[doc(alias = "setVertexInput")]
    pub fn set_vertex_buffer<'b>(
        &mut self,
        slot: u32,
        vertices: impl Into<BufferSlice<'b>>,
    ) -> &mut Self {
        let source = self.source(vertices.into(), BufferUsage::VERTEX, 4);
        self.set_vertex_source(slot, source)
    }

    /// Copies vertices for the draws that follow, with no buffer to make.
    pub fn set_vertex_data<T: Pod>(&mut self, slot: u32, vertices: &[T]) -> &mut Self {
        let source = self.transient(bytemuck::cast_slice(vertices));
        self.set_vertex_source(slot, source)
    }

    /// Binds a buffer of indices, or a slice that starts at a whole index.
    pub fn set_index_buffer<'b>(
        &mut self,
        format: IndexFormat,
        indices: impl Into<BufferSlice<'b>>,
    ) -> &mut Self {
        let source = self.source(indices.into(), BufferUsage::INDEX, format.size());
        self.set_index_source(format, source)
    }

    /// Copies indices for the draws that follow, with no buffer to make. They are integers of that format, or bytes.
    pub fn set_index_data<T: Pod>(&mut self, format: IndexFormat, indices: &[T]) -> &mut Self {
        let source = match [1, format.size() as usize].contains(&align_of::<T>()) {
            true => self.transient(bytemuck::cast_slice(indices)),
            false => Err(error!(
                InvalidInput,
                "indices of {format:?} cannot be given as `{}`",
                type_name::<T>()
            )),
        };
        self.set_index_source(format, source)
    }

    fn source(
        &mut self,
        slice: BufferSlice<'_>,
        usage: BufferUsage,
        alignment: u32,
    ) -> Result<Source> {
        self.0.check_slice(slice)?;
        slice.buffer.check_usage(usage)?;
        let (span, name, start) = (slice.span(), slice.buffer.name(), slice.start);
        ensure!(
            span.offset.is_multiple_of(alignment.into()),
            InvalidInput,
            "{name} is bound at {start}; make that a multiple of {alignment}"
        );
        Ok(Source {
            span,
            size: slice.size(),
            track: self.0.segment.resources.buffer(slice.buffer),
        })
    }

    fn transient(&mut self, bytes: &[u8]) -> Result<Source> {
        Ok(Source {
            span: self.0.segment.staging.stage(&self.0.device, bytes)?,
            size: bytes.len() as u64,
            track: NONE,
        })
    }

    fn set_vertex_source(&mut self, slot: u32, source: Result<Source>) -> &mut Self {
        let pass = &mut self.0.pass;
        if slot as usize >= MAX_VERTEX_BUFFERS {
            pass.binder.note(error!(
                LimitExceeded,
                "there is no vertex buffer slot {slot}; see `max_vertex_buffers`"
            ));
        } else {
            pass.render.input.set_buffer(
                slot as usize,
                source.map_err(|mistake| pass.binder.note(mistake)).ok(),
            );
        }
        self
    }

    fn set_index_source(&mut self, format: IndexFormat, source: Result<Source>) -> &mut Self {
        let pass = &mut self.0.pass;
        pass.render.input.set_indices(
            source
                .map_err(|mistake| pass.binder.note(mistake))
                .ok()
                .map(|source| (format, source)),
        );
        self
    }

    /// Maps clip space to a rectangle, which may reach outside the target.
    pub fn set_viewport(&mut self, viewport: impl Into<Viewport>) -> &mut Self {
        let (viewport, segment, pass) = (viewport.into(), &mut self.0.segment, &mut self.0.pass);
        match viewport.checked(&self.0.device.capabilities.limits) {
            Err(mistake) => pass.binder.note(mistake),
            Ok((rect, depths)) => {
                pass.render.viewport_is_empty = rect.width == 0 || rect.height == 0;
                if !pass.render.viewport_is_empty {
                    segment
                        .commands
                        .push(Command::SetViewport(segment.payload.viewports.len() as u32));
                    segment.payload.viewports.push((rect, depths));
                }
            }
        }
        self
    }

    /// Keeps draws inside a rectangle, which may reach outside the target.
    pub fn set_scissor(&mut self, rect: Rect) -> &mut Self {
        self.push(Command::SetScissor(
            rect.clipped(self.0.pass.render.pass.size),
        ))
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
        if !self
            .0
            .device
            .capabilities
            .features
            .contains(Feature::DebugMarkers)
        {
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
        let Some(rest) = self.0.pass.render.open_groups.checked_sub(1) else {
            return self;
        };
        self.0.pass.render.open_groups = rest;
        if rest < MAX_GROUP_DEPTH {
            self.push(Command::PopGroup)
        } else {
            self
        }
    }

    /// Asks whether any sample passes the depth and stencil tests, in the draws from here until the next query,
    /// [`end_occlusion_query`](Self::end_occlusion_query) or the end of the pass. A pass holds up to 4,096 queries.
    pub fn begin_occlusion_query(&mut self) -> Result<Query<bool>> {
        let completion = self.0.completion("an occlusion query")?;
        let state = &mut self.0.pass.render;
        ensure!(
            state.pass.views == 1,
            Unsupported,
            "occlusion queries do not work with multiview"
        );
        let queries = state
            .queries
            .get_or_insert_with(|| QuerySet::new(&self.0.device, QueryKind::Occlusion))
            .clone();
        ensure!(
            queries.len() < MAX_QUERIES,
            LimitExceeded,
            "a pass holds {MAX_QUERIES} occlusion queries; begin another"
        );
        let index = queries.add();
        self.end_occlusion_query()
            .push(Command::BeginQuery(index))
            .0
            .pass
            .render
            .open_query = Some(index);
        Ok(Query::new(completion, move || {
            Ok(queries.values()?[index as usize] != 0)
        }))
    }

    /// Ends the open occlusion query, if there is one.
    pub fn end_occlusion_query(&mut self) -> &mut Self {
        self.0
            .segment
            .commands
            .extend(self.0.pass.render.open_query.take().map(Command::EndQuery));
        self
    }

    /// Draws a range of vertices for a range of instances. `gl_InstanceIndex` counts from the first of those.
    #[inline]
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) -> Result<()> {
        self.run(!vertices.is_empty() && !instances.is_empty(), |input, _| {
            input.check(vertices.end, &instances)?;
            let (first, count) = (vertices.start, vertices.len() as u32);
            Ok(Command::Draw {
                first,
                count,
                first_instance: instances.start,
                instances: instances.len() as u32,
            })
        })
    }

    /// Draws a range of indices, with `base_vertex` added to each, for a range of instances.
    #[inline]
    pub fn draw_indexed(
        &mut self,
        indices: Range<u32>,
        base_vertex: i32,
        instances: Range<u32>,
    ) -> Result<()> {
        if base_vertex != 0 {
            self.0
                .device
                .require(Feature::BaseVertex, "a base vertex")?;
        }
        self.run(
            !indices.is_empty() && !instances.is_empty(),
            |input, segment| {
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
            },
        )
    }

    /// Checks the bindings even if there is nothing to draw.
    #[inline]
    pub(super) fn run(
        &mut self,
        has_work: bool,
        command: impl FnOnce(&mut VertexInput, &mut Segment) -> Result<Command>,
    ) -> Result<()> {
        let (binder, state, segment) = (
            &mut self.0.pass.binder,
            &mut self.0.pass.render,
            &mut *self.0.segment,
        );
        let mark = Mark::of(segment);
        let record = || {
            binder.bind_changes(segment)?;
            if !state.input.is_bound() {
                state.bind_vertex_buffers(binder.pipeline_position(), segment)?;
            }
            if has_work {
                let command = command(&mut state.input, segment)?;
                if !state.viewport_is_empty {
                    segment.commands.push(command);
                }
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
        let (pipeline, layout) = (
            &pipelines[pipeline],
            self.layout.as_ref().expect("a pass has a layout"),
        );
        let state = pipeline
            .recipe
            .graphics
            .as_ref()
            .expect("a render pass takes only graphics pipelines");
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
