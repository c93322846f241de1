//! Quicker ways to record the commonest draws and the commonest dispatch. Each gives the same commands and claims as
//! `encode` would, and leaves every other case to that.

use super::Recording;
use super::checks;
use super::segment::{Op, Segment, Work};
use crate::backend::{Command, Run};
use rhi_shader::Result;

impl Recording {
    /// Encodes a draw's changes if those are just one set with no dynamic offsets, and says whether it did.
    #[inline(always)]
    pub(super) fn try_encode_one_set(&mut self) -> Result<bool> {
        let state = &mut self.pass.bound;
        let (Some(number), Some(active)) = (state.changes.only_set(), state.active) else {
            return Ok(false);
        };
        let Segment {
            pipelines,
            resources,
            sets,
            commands,
            ..
        } = &mut *self.segment;
        let bound = &state.sets[number];
        let (Some(used), Some(set)) = (
            &pipelines[active.get()].sets_without_offsets[number],
            bound.set,
        ) else {
            return Ok(false);
        };
        if !bound.offsets.is_empty() {
            return Ok(false);
        }
        let Some(native) = sets.claim(set, &used.layout, resources)?.native else {
            return Ok(false);
        };
        commands.push(Command::SetBindings {
            index: used.position,
            set: native,
            offsets: Run::default(),
        });
        state.changes.clear_sets();
        Ok(true)
    }

    /// Encodes a draw's changes if those are just its push constants, and says whether it did.
    #[inline(always)]
    pub(super) fn try_encode_push_constants(&mut self) -> Result<bool> {
        let state = &mut self.pass.bound;
        let (true, Some(active)) = (state.changes.are_only_push_constants(), state.active) else {
            return Ok(false);
        };
        let segment = &mut *self.segment;
        let words = checks::push_constants(&segment.pipelines[active.get()], state.push_constants)?;
        if words.len > 0 {
            segment.commands.push(Command::PushConstants(words));
        }
        state.changes.push_constants = false;
        Ok(true)
    }

    /// Records a whole dispatch, and says whether it did. That takes a single set with separate claims, and no uniforms,
    /// dynamic offsets, addresses or variant. No claims are open, and every other dispatch encodes its whole state, so this has
    /// neither to track nor to clear any changes.
    #[inline(always)]
    pub(super) fn try_single_set_dispatch(&mut self, groups: [u32; 3]) -> Result<bool> {
        let state = &mut self.pass.bound;
        let Segment {
            pipelines,
            resources,
            sets,
            commands,
            ops,
            groups: debug_groups,
            ..
        } = &mut *self.segment;
        let pipeline = &*pipelines[state.pipeline()?.get()];
        let [used] = &pipeline.sets[..] else {
            return Ok(false);
        };
        let bound = &state.sets[used.number];
        let has_uniforms = pipeline.uniform_layout.is_some() || state.uniforms.has_fresh_values();
        let has_offsets = used.offset_count > 0 || !bound.offsets.is_empty();
        if has_uniforms || has_offsets || pipeline.stage_with_addresses.is_some() {
            return Ok(false);
        }
        let set = checks::bound_set(pipeline, used, bound)?;
        let Some(set) = sets.claims_if_separate(set, &used.layout, resources)? else {
            return Ok(false);
        };
        let mut push_constants = None;
        if pipeline.push_constant_size > 0 {
            push_constants = Some(checks::push_constants(pipeline, state.push_constants)?);
        }

        let start = commands.len();
        commands.push(Command::SetPipeline(pipeline.id));
        commands.push(Command::SetBindings {
            index: 0,
            set: set.native,
            offsets: Run::default(),
        });
        if let Some(words) = push_constants {
            commands.push(Command::PushConstants(words));
        }
        commands.push(Command::Dispatch(groups));
        ops.push(Op {
            phase: resources.tracker.commit_separate(set.claims),
            group: debug_groups.innermost(),
            work: Work::Dispatch(Run::between(start, commands.len())),
        });
        Ok(true)
    }
}
