//! Render passes and their draws. A whole pass is one operation, so its draws share their claims.

use super::Recording;
use super::attachments::ClaimedTarget;
use super::groups::MAX_GROUP_DEPTH;
use super::inputs::Inputs;
use super::parts::Parts;
use super::scissor::LeakyScissor;
use super::segment::{Mark, RecordedPass, Segment, Work};
use super::vertex_input::VertexInput;
use super::viewports::FurtherViewports;
use crate::backend::{Access, Command, MAX_QUERIES, QueryKind, Run, Sharing};
use crate::pipeline::Pipeline;
use crate::resource::{QuerySet, RenderTarget};
use crate::types::{Rect, TargetLayout};
use rhi_shader::{Feature, Result, ensure};
use std::ops::Range;
use std::sync::Arc;

/// The open render pass.
#[derive(Default)]
pub(super) struct RenderState {
    pub target: ClaimedTarget,
    pub layout: Option<TargetLayout>,
    first_command: usize,
    first_kept_run: usize,
    pub inputs: Option<Box<Inputs>>,
    pub input: VertexInput,
    pub has_indirect_draws: bool,
    pub viewport_is_empty: bool,
    pub further_viewports: FurtherViewports,
    /// Only for a multisampled pass on a device whose scissor leaks samples.
    pub leaky_scissor: Option<LeakyScissor>,
    open_groups: u32,
    queries: Option<Arc<QuerySet>>,
    pub open_query: Option<u32>,
    pub parts: Parts,
    /// Whether these draws are for a [list](super::kept_draws), and have no attachments yet.
    pub is_kept: bool,
}

/// One of the occlusion queries of a pass.
pub(crate) struct OcclusionQuery {
    pub queries: Arc<QuerySet>,
    pub index: u32,
}

impl RenderState {
    /// Starts a pass, or what follows an interruption, at the segment's next command.
    #[inline]
    pub fn attach(&mut self, mut target: ClaimedTarget, segment: &Segment) {
        self.leaky_scissor = target.behind_leaky_scissor.take().map(LeakyScissor::new);
        self.target = target;
        self.first_command = segment.commands.len();
        self.first_kept_run = segment.kept_runs.len();
        self.parts.first_entry = segment.part_starts.len();
    }

    /// Commits the pass, with no query or debug group left open, and says whether it discarded anything.
    pub fn commit(&mut self, segment: &mut Segment) -> bool {
        segment
            .commands
            .extend(self.open_query.take().map(Command::EndQuery));
        self.close_groups(segment);
        self.commit_commands(segment)
    }

    pub fn close_groups(&mut self, segment: &mut Segment) {
        self.open_groups = 0;
        for _ in self.parts.open_labels.drain(..) {
            segment.commands.push(Command::PopGroup);
        }
    }

    /// Commits the draws so far as a pass that neither resolves nor discards.
    pub fn interrupt(&mut self, segment: &mut Segment) {
        for _ in &self.parts.open_labels {
            segment.commands.push(Command::PopGroup);
        }
        let pass = &mut self.target.pass;
        for attachment in pass.colors.iter_mut().chain(&mut pass.depth_stencil) {
            attachment.resolve = None;
            attachment.store = true;
        }
        self.target.discards.clear();
        self.target.moved_resolves.clear();
        self.commit_commands(segment);
    }

    fn commit_commands(&mut self, segment: &mut Segment) -> bool {
        let target = std::mem::take(&mut self.target);
        let resources = &mut segment.resources;
        let sampled_depth = target.read_only_depth.filter(|depth| {
            let resource = resources.track_texture(&depth.texture);
            resources
                .tracker
                .claimed_accesses(resource)
                .intersects(Access::SAMPLED)
        });
        for discard in &target.discards {
            resources.tracker.discard(discard.resource, discard.range);
        }
        let leaky_scissor = self.leaky_scissor.take();
        let index = segment.passes.len() as u32;
        segment.passes.push(RecordedPass {
            pass: target.pass,
            commands: Run::between(self.first_command, segment.commands.len()),
            queries: self.queries.take(),
            shares_buffers: resources.tracker.sharing() != Sharing::None,
            has_indirect_draws: self.has_indirect_draws,
            sampled_depth,
            moved_resolves: target.moved_resolves,
            leaked_into: leaky_scissor.map_or_else(Vec::new, LeakyScissor::leaked_into),
            part_starts: Run::between(self.parts.first_entry, segment.part_starts.len()),
            kept_runs: Run::between(self.first_kept_run, segment.kept_runs.len()),
        });
        segment.commit(Work::Render(index));
        !target.discards.is_empty()
    }

    /// Says whether the draws that follow have a viewport and a scissor of their own.
    pub fn set_unknown_bounds(&mut self, is_unknown: bool) {
        if let Some(leaky) = &mut self.leaky_scissor {
            leaky.is_unknown = is_unknown;
        }
    }

    /// Fails if these draws are for a list, which cannot have `what`.
    pub fn check_is_pass(&self, what: &str) -> Result<()> {
        ensure!(
            !self.is_kept,
            InvalidInput,
            "a draw list cannot have {what}; leave that to the pass"
        );
        Ok(())
    }

    /// Fails unless a pipeline can draw to the target.
    pub fn check_pipeline(&mut self, pipeline: &Pipeline) -> Result<()> {
        let name = pipeline.name();
        let state = pipeline.graphics();
        let layout = self.layout.as_ref().expect("an open pass has a layout");
        ensure!(
            state.target == *layout,
            InvalidInput,
            "{name} {}",
            state.target.mismatch(layout)
        );
        if let Some(depth) = &self.target.read_only_depth {
            ensure!(
                !state.depth_write && !state.writes_stencil(),
                UsageConflict,
                "{name} writes depth or stencil, and {} is a read-only attachment; \
                 use `depth_test_read_only`, and stencil operations that keep the value",
                depth.texture.name()
            );
        }
        ensure!(
            !(state.chooses_layer && self.target.is_in_layered_texture && !self.target.is_layered),
            Unsupported,
            "{name} writes `gl_Layer`; let it choose among the texture's layers with `RenderTarget::layered`, \
             or use multiview"
        );
        ensure!(
            state.viewports == 1 || !self.viewport_is_empty,
            InvalidInput,
            "{name} chooses among viewports, so the first cannot be empty; give that an empty scissor"
        );
        if let Some(scissor) = &mut self.leaky_scissor {
            scissor.check_draw(pipeline, self.open_query.is_some())?;
        }
        Ok(())
    }
}

impl Recording {
    pub fn begin_render_pass(&mut self, target: &RenderTarget) -> Result<()> {
        self.make_room_for_pass();
        let mark = self.segment.mark();
        let claimed = self
            .claim_target(target)
            .inspect_err(|_| self.segment.roll_back(mark))?;
        let [width, height] = claimed.pass.size;

        let state = &mut self.pass.render;
        state.attach(claimed, &self.segment);
        state.inputs = Inputs::of(target);
        state.layout = Some(target.layout());

        state.has_indirect_draws = false;
        state.input.clear();
        state.further_viewports.clear();
        self.begin_pass(&target.label, true);
        self.limit_part();
        let whole = Rect::new(0, 0, width, height);
        self.set_viewport(whole.into());
        self.set_scissor(whole);
        self.set_blend_constant([0.0; 4]);
        self.set_stencil_reference(0);
        Ok(())
    }

    pub fn set_blend_constant(&mut self, color: [f32; 4]) {
        let command = Command::SetBlendConstant(color);
        self.segment.commands.push(command);
        self.pass.render.parts.state.blend_constant = Some(command);
    }

    pub fn set_stencil_reference(&mut self, reference: u8) {
        let command = Command::SetStencilReference(reference.into());
        self.segment.commands.push(command);
        self.pass.render.parts.state.stencil_reference = Some(command);
    }

    pub fn push_draw_group(&mut self, label: &str) {
        if !self.shows_groups() {
            return;
        }
        self.pass.render.open_groups += 1;
        if self.pass.render.open_groups <= MAX_GROUP_DEPTH {
            let text = &mut self.segment.payload.text;
            let start = text.len();
            text.push_str(label);
            let label = Run::between(start, text.len());
            self.segment.commands.push(Command::PushGroup(label));
            self.pass.render.parts.open_labels.push(label);
        }
    }

    pub fn pop_draw_group(&mut self) {
        let open_groups = &mut self.pass.render.open_groups;
        if (1..=MAX_GROUP_DEPTH).contains(open_groups) {
            self.segment.commands.push(Command::PopGroup);
            self.pass.render.parts.open_labels.pop();
        }
        *open_groups = open_groups.saturating_sub(1);
    }

    pub fn begin_occlusion_query(&mut self, counts: bool) -> Result<OcclusionQuery> {
        if counts {
            self.device
                .require(Feature::OcclusionCounts, "counting samples")?;
        }
        let state = &mut self.pass.render;
        ensure!(
            state.target.pass.views == 1,
            Unsupported,
            "occlusion queries do not work with multiview"
        );
        let new_queries = || QuerySet::new(&self.device, QueryKind::Occlusion);
        let queries = state.queries.get_or_insert_with(new_queries).clone();
        ensure!(
            !queries.is_full(),
            LimitExceeded,
            "a pass holds {MAX_QUERIES} occlusion queries; begin another"
        );
        let index = queries.add();
        self.end_occlusion_query();
        self.segment
            .commands
            .push(Command::BeginQuery { index, counts });
        self.pass.render.open_query = Some(index);
        if self.pass.render.leaky_scissor.is_some() {
            self.pass.render.input.invalidate();
        }
        Ok(OcclusionQuery { queries, index })
    }

    pub fn end_occlusion_query(&mut self) {
        if let Some(index) = self.pass.render.open_query.take() {
            self.segment.commands.push(Command::EndQuery(index));
        }
    }

    #[inline]
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) -> Result<()> {
        let has_work = !vertices.is_empty() && !instances.is_empty();
        self.record_draw(has_work, |input, _| {
            input.check_counts(vertices.end, &instances)?;
            Ok(Command::Draw {
                first: vertices.start,
                count: vertices.len() as u32,
                first_instance: instances.start,
                instances: instances.len() as u32,
            })
        })
    }

    #[inline]
    pub fn draw_indexed(
        &mut self,
        indices: Range<u32>,
        base_vertex: i32,
        instances: Range<u32>,
    ) -> Result<()> {
        if base_vertex != 0 {
            self.device.require(Feature::BaseVertex, "a base vertex")?;
        }
        let has_work = !indices.is_empty() && !instances.is_empty();
        self.record_draw(has_work, |input, segment| {
            input.check_counts(1, &instances)?;
            input.encode_indices(segment, indices.end)?;
            Ok(Command::DrawIndexed {
                first: indices.start,
                count: indices.len() as u32,
                base_vertex,
                first_instance: instances.start,
                instances: instances.len() as u32,
            })
        })
    }

    pub fn draw_mesh_tasks(&mut self, groups: [u32; 3]) -> Result<()> {
        self.device
            .require(Feature::MeshShaders, "drawing mesh tasks")?;
        let limits = &self.device.capabilities.limits;
        let most = limits.max_mesh_workgroup_count;
        let mut total: u64 = 1;
        for (count, max_count) in groups.into_iter().zip(most) {
            ensure!(
                count <= max_count,
                LimitExceeded,
                "{groups:?} workgroups are past this device's `max_mesh_workgroup_count` of {most:?}; make several draws"
            );
            total = total.saturating_mul(count.into());
        }
        within_limit!(
            total,
            limits.max_mesh_workgroups,
            "the number of workgroups"
        );
        self.record_draw(total > 0, |input, _| {
            input.check_is_mesh()?;
            Ok(Command::DrawMeshTasks(groups))
        })
    }

    /// Records the draw that `command` checks and makes. The bindings are checked even if there is nothing to draw.
    #[inline(always)]
    pub(super) fn record_draw(
        &mut self,
        has_work: bool,
        command: impl FnOnce(&mut VertexInput, &mut Segment) -> Result<Command>,
    ) -> Result<()> {
        if self.segment.commands.len() >= self.pass.render.parts.next_start {
            self.begin_part()?;
        }
        let mark = self.segment.mark();
        let mut outcome = self.bind_for_draw(mark);
        if has_work && outcome.is_ok() {
            match command(&mut self.pass.render.input, &mut self.segment) {
                Ok(_) if self.pass.render.viewport_is_empty => {}
                Ok(command) => self.segment.commands.push(command),
                Err(error) => outcome = Err(error),
            }
        }
        if outcome.is_err() {
            self.roll_back(mark);
        }
        outcome
    }

    #[inline(always)]
    fn bind_for_draw(&mut self, mark: Mark) -> Result<()> {
        let is_encoded = self.pass.bound.changes.is_empty()
            || self.try_encode_one_set()?
            || self.try_encode_push_constants()?;
        if !is_encoded {
            self.encode_changes(mark)?;
        }
        if self.pass.render.input.is_encoded() {
            Ok(())
        } else {
            self.bind_vertex_buffers()
        }
    }

    /// Runs whenever the pipeline or a vertex buffer has changed.
    #[inline]
    fn bind_vertex_buffers(&mut self) -> Result<()> {
        if !self.pass.render.input.has_pipeline() {
            self.accept_pipeline()?;
        }
        self.pass.render.input.encode_buffers(&mut self.segment)
    }

    #[inline(never)]
    fn accept_pipeline(&mut self) -> Result<()> {
        let pipeline = &self.segment.pipelines[self.pass.bound.pipeline()?.get()];
        let state = &mut self.pass.render;
        state.check_pipeline(pipeline)?;
        let graphics = pipeline.graphics();
        state.input.set_pipeline(graphics);
        let viewports = graphics.viewports;
        self.encode_further_viewports(viewports);
        Ok(())
    }

    /// Gives the viewports after the first to draws that have this many.
    pub(super) fn encode_further_viewports(&mut self, viewports: u32) {
        let state = &mut self.pass.render;
        if viewports > 1 && !state.is_kept {
            let size = state.target.pass.size;
            let command =
                state
                    .further_viewports
                    .encode(viewports, size, &mut self.segment.payload);
            self.segment.commands.push(command);
        }
    }
}
