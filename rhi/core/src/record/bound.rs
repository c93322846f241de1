//! What the setters of a pass have been given: its pipeline, sets, push constants and uniforms.
//!
//! Setters only take note, and never fail. The next draw or dispatch checks what has changed, and reports any mistake.

use super::Recording;
use super::addresses::Declaration;
use super::resources::SetIndex;
use super::segment::PipelineIndex;
use super::uniforms::Uniforms;
use crate::backend::Run;
use crate::pipeline::Pipeline;
use crate::resource::ShaderResourceBindings;
use crate::types::{MAX_SETS, UniformValue};
use rhi_shader::{Error, Result, error};
use smallvec::SmallVec;
use std::sync::Arc;

/// What the commands do not show yet.
pub(super) struct Changes {
    /// A bit for each set.
    sets: u8,
    pub pipeline: bool,
    pub push_constants: bool,
    pub uniforms: bool,
}

const _: () = assert!(MAX_SETS <= u8::BITS as usize);

impl Changes {
    pub const ALL: Self = Self {
        sets: u8::MAX,
        pipeline: true,
        push_constants: true,
        uniforms: true,
    };
    pub const NONE: Self = Self {
        sets: 0,
        pipeline: false,
        push_constants: false,
        uniforms: false,
    };

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.sets == 0 && !self.pipeline && !self.push_constants && !self.uniforms
    }

    /// The number of the set that has changed, if nothing else has.
    #[inline]
    pub fn only_set(&self) -> Option<usize> {
        let has_others = self.pipeline || self.push_constants || self.uniforms;
        (self.sets.is_power_of_two() && !has_others).then(|| self.sets.trailing_zeros() as usize)
    }

    #[inline]
    pub fn are_only_push_constants(&self) -> bool {
        self.sets == 0 && !self.pipeline && !self.uniforms
    }

    #[inline]
    pub fn clear_sets(&mut self) {
        self.sets = 0;
    }

    #[inline]
    pub fn has_set(&self, number: usize) -> bool {
        self.sets & (1 << number) != 0
    }
}

#[derive(Default)]
pub(super) struct BoundSet {
    pub set: Option<SetIndex>,
    pub offsets: SmallVec<[u32; 4]>,
}

pub(super) struct BoundState {
    /// The pipeline that the user set.
    pub chosen: Option<PipelineIndex>,
    /// That, or the variant of it that suits the bound textures.
    pub active: Option<PipelineIndex>,
    pub sets: [BoundSet; MAX_SETS],
    /// Words of the segment's payload.
    pub push_constants: Run,
    pub uniforms: Uniforms,
    pub declaration: Option<Declaration>,
    pub changes: Changes,
    /// The first mistake of a setter since the last draw or dispatch.
    mistake: Option<Error>,
}

impl Default for BoundState {
    fn default() -> Self {
        Self {
            chosen: None,
            active: None,
            sets: Default::default(),
            push_constants: Run::default(),
            uniforms: Uniforms::default(),
            declaration: None,
            changes: Changes::ALL,
            mistake: None,
        }
    }
}

impl BoundState {
    /// Forgets everything, for a new pass.
    pub fn reset(&mut self) {
        self.chosen = None;
        self.active = None;
        for bound in &mut self.sets {
            bound.set = None;
        }
        self.push_constants = Run::default();
        self.uniforms.clear();
        self.declaration = None;
        self.changes = Changes::ALL;
        self.mistake = None;
    }

    /// Gives what a setter made of its arguments, or keeps its mistake for the next draw or dispatch.
    #[inline]
    pub fn accept<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|mistake| self.note(mistake)).ok()
    }

    #[cold]
    pub fn note(&mut self, mistake: Error) {
        self.mistake.get_or_insert(mistake);
        self.changes = Changes::ALL;
    }

    /// Gives the pipeline in use, unless there is a mistake to report first.
    #[inline]
    pub fn pipeline(&mut self) -> Result<PipelineIndex> {
        match self.active {
            Some(active) if self.mistake.is_none() => Ok(active),
            _ => Err(self.take_mistake()),
        }
    }

    #[cold]
    fn take_mistake(&mut self) -> Error {
        let mistake = self.mistake.take();
        mistake.unwrap_or_else(|| {
            error!(
                InvalidInput,
                "the pass has no pipeline; call `set_pipeline` first"
            )
        })
    }
}

impl Recording {
    #[inline]
    pub fn set_pipeline(&mut self, pipeline: &Arc<Pipeline>) {
        let bound = &mut self.pass.bound;
        let is_ours = self
            .device
            .check_owns(&pipeline.slot.device, pipeline.name());
        let index = bound
            .accept(is_ours)
            .map(|()| self.segment.hold_pipeline(pipeline));
        if index != bound.chosen {
            bound.chosen = index;
            bound.active = index;
            bound.changes = Changes::ALL;
            bound.uniforms.invalidate();
            self.pass.render.input.invalidate();
        }
    }

    #[inline(always)]
    pub fn set_shader_resources(
        &mut self,
        number: u32,
        set: &ShaderResourceBindings,
        offsets: &[u32],
    ) {
        let state = &mut self.pass.bound;
        let number = number as usize;
        if number >= MAX_SETS {
            state.note(no_such_set(number));
            return;
        }
        let segment = &mut *self.segment;
        let index = state.accept(segment.sets.hold(&self.device, set, &mut segment.resources));
        let bound = &mut state.sets[number];
        if !offsets.is_empty() || !bound.offsets.is_empty() {
            bound.offsets.clear();
            bound.offsets.extend_from_slice(offsets);
        } else if bound.set == index {
            return;
        }
        bound.set = index;
        state.changes.sets |= 1 << number;
    }

    #[inline]
    pub fn set_push_constants(&mut self, bytes: &[u8]) {
        let words = &mut self.segment.payload.words;
        let start = words.len();
        let (whole_words, rest) = bytes.as_chunks();
        words.extend(whole_words.iter().map(|&word| u32::from_ne_bytes(word)));
        if !rest.is_empty() {
            let mut last_word = [0; 4];
            last_word[..rest.len()].copy_from_slice(rest);
            words.push(u32::from_ne_bytes(last_word));
        }
        let bound = &mut self.pass.bound;
        bound.push_constants = Run::between(start, words.len());
        bound.changes.push_constants = true;
    }

    pub fn set_uniform(&mut self, name: &str, value: &dyn UniformValue) {
        self.pass.bound.uniforms.set(name, value);
        self.pass.bound.changes.uniforms = true;
    }

    #[inline]
    pub fn set_uniform_block(&mut self, name: &str, bytes: &[u8]) {
        self.pass.bound.uniforms.set_block(name, bytes);
        self.pass.bound.changes.uniforms = true;
    }
}

#[cold]
fn no_such_set(number: usize) -> Error {
    error!(
        LimitExceeded,
        "there is no set {number}; sets are numbered below {MAX_SETS}"
    )
}
