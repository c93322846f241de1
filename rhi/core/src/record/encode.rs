//! Writes the commands that bring a pass up to date with its bound state.

use super::Recording;
use super::addresses::claim_declared;
use super::bound::{BoundSet, Changes};
use super::checks;
use super::resources::Resources;
use super::segment::{Mark, PipelineIndex, Segment};
use super::sets::TrackedDynamicBuffer;
use crate::backend::{Command, Run};
use crate::pipeline::PipelineSet;
use rhi_shader::{Result, ensure};

/// Whether the bound textures are what a pipeline assumes.
#[derive(PartialEq)]
pub(super) enum Fit {
    Fits,
    NeedsVariant,
}

impl Recording {
    /// Checks, claims and encodes what has changed since the last draw. After an error the caller has to
    /// [roll back](Self::roll_back) to `mark`, which is where the draw or dispatch began.
    pub(super) fn encode_changes(&mut self, mark: Mark) -> Result<()> {
        let pipeline = self.pass.bound.pipeline()?;
        if self.encode_for(pipeline)? == Fit::NeedsVariant {
            self.encode_with_texture_variant(mark)?;
        }
        Ok(())
    }

    /// Takes back all that was recorded since `mark`, so that everything has to be encoded again.
    #[cold]
    pub(super) fn roll_back(&mut self, mark: Mark) {
        self.segment.roll_back(mark);
        self.pass.bound.changes = Changes::ALL;
        self.pass.render.input.invalidate();
    }

    #[inline(always)]
    pub(super) fn encode_for(&mut self, index: PipelineIndex) -> Result<Fit> {
        let Segment {
            pipelines,
            resources,
            sets,
            commands,
            payload,
            declared,
            ..
        } = &mut *self.segment;
        let state = &mut self.pass.bound;
        let pipeline = &*pipelines[index.get()];
        if state.changes.pipeline {
            commands.push(Command::SetPipeline(pipeline.id));
            if let Some(stage) = pipeline.stage_with_addresses {
                commands.push(claim_declared(
                    pipeline,
                    stage,
                    &mut state.declaration,
                    declared,
                    resources,
                )?);
            }
        }
        for (position, used) in pipeline.sets.iter().enumerate() {
            if !state.changes.has_set(used.number) {
                continue;
            }
            let bound = &state.sets[used.number];
            let set = checks::bound_set(pipeline, used, bound)?;
            let claimed = sets.claim(set, &used.layout, resources)?;
            let Some(native) = claimed.native else {
                return Ok(Fit::NeedsVariant);
            };
            let mut offsets = Run::default();
            if used.offset_count > 0 || !bound.offsets.is_empty() {
                let dynamic = claimed.dynamic_buffers.range();
                offsets = encode_offsets(
                    used,
                    bound,
                    &sets.dynamic_buffers[dynamic],
                    resources,
                    &mut payload.words,
                )?;
            }
            commands.push(Command::SetBindings {
                index: position as u8,
                set: native,
                offsets,
            });
        }
        if state.changes.push_constants && pipeline.push_constant_size > 0 {
            let words = checks::push_constants(pipeline, state.push_constants)?;
            commands.push(Command::PushConstants(words));
        }
        if state.changes.uniforms {
            if let Some(layout) = &pipeline.uniform_layout {
                let staged = state
                    .uniforms
                    .stage(pipeline, layout, &mut self.transient)?;
                let start = payload.words.len();
                for block in &pipeline.uniform_image.blocks {
                    payload.words.push(staged.offset + block.start as u32);
                }
                let offsets = Run::between(start, payload.words.len());
                commands.push(Command::SetBindings {
                    index: pipeline.sets.len() as u8,
                    set: staged.set,
                    offsets,
                });
            } else if state.uniforms.has_fresh_values() {
                // The pipeline has no uniforms, so this only finds the mistakes.
                state.uniforms.update(pipeline)?;
            }
        }
        state.changes = Changes::NONE;
        Ok(Fit::Fits)
    }

    #[cold]
    fn encode_with_texture_variant(&mut self, mark: Mark) -> Result<()> {
        self.roll_back(mark);
        let state = &mut self.pass.bound;
        let chosen = state.chosen.expect("a pipeline has just been tried");
        let pipeline = &self.segment.pipelines[chosen.get()];
        let mut sets = Vec::new();
        for used in &pipeline.sets {
            let set = checks::bound_set(pipeline, used, &state.sets[used.number])?;
            sets.push(&self.segment.resources.sets[set.get()]);
        }
        let variant = pipeline.variant_for_textures(&sets)?;
        let index = self.segment.hold_pipeline(&variant);
        state.active = Some(index);
        let fit = self.encode_for(index)?;
        ensure!(
            fit == Fit::Fits,
            Binding,
            "the elements of an array of textures differ in format or filtering"
        );
        Ok(())
    }
}

/// Checks a set's dynamic offsets, claims the ranges that they put in force, and stores them in the layout's order.
#[inline(never)]
fn encode_offsets(
    used: &PipelineSet,
    bound: &BoundSet,
    buffers: &[TrackedDynamicBuffer],
    resources: &mut Resources,
    words: &mut Vec<u32>,
) -> Result<Run> {
    checks::offset_count(used, bound)?;
    let start = words.len();
    for (buffer, &position) in buffers.iter().zip(&used.offset_order) {
        let offset = bound.offsets[position];
        checks::dynamic_offset(&buffer.binding, offset)?;
        buffer.claim(offset, resources)?;
        words.push(offset);
    }
    Ok(Run::between(start, words.len()))
}
