//! What the setters of a pass have been given: its pipeline, sets, push constants and uniforms.
//!
//! Setters only take note, and never fail. The next draw or dispatch checks what has changed, and reports any mistake.

use super::Recording;
use super::resources::SetIndex;
use super::segment::PipelineIndex;
use super::uniforms::Uniforms;
use crate::pipeline::Pipeline;
use crate::resource::ShaderResourceBindings;
use crate::types::{MAX_SETS, UniformValue};
use rhi_shader::{Error, Result, error};
use smallvec::SmallVec;
use std::sync::Arc;

bitflags::bitflags! {
    /// What the commands do not show yet. The low bits are one for each set.
    #[derive(Clone, Copy, PartialEq)]
    pub(super) struct Changes: u32 {
        const SETS = (1 << MAX_SETS) - 1;
        const PIPELINE = 1 << MAX_SETS;
        const PUSH_CONSTANTS = 2 << MAX_SETS;
        const UNIFORMS = 4 << MAX_SETS;
    }
}

impl Changes {
    #[inline]
    pub fn of_set(number: usize) -> Self {
        Self::from_bits_retain(1 << number)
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
    pub push_constants: SmallVec<[u32; 32]>,
    pub uniforms: Uniforms,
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
            push_constants: SmallVec::new(),
            uniforms: Uniforms::default(),
            changes: Changes::all(),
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
        self.push_constants.clear();
        self.uniforms.clear();
        self.changes = Changes::all();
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
        self.changes = Changes::all();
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
            bound.changes = Changes::all();
            bound.uniforms.invalidate();
            self.pass.render.input.invalidate();
        }
    }

    #[inline]
    pub fn set_shader_resources(
        &mut self,
        number: u32,
        set: &ShaderResourceBindings,
        offsets: &[u32],
    ) {
        let state = &mut self.pass.bound;
        let number = number as usize;
        if number >= MAX_SETS {
            state.note(error!(
                LimitExceeded,
                "there is no set {number}; sets are numbered below {MAX_SETS}"
            ));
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
        state.changes |= Changes::of_set(number);
    }

    #[inline]
    pub fn set_push_constants(&mut self, bytes: &[u8]) {
        let bound = &mut self.pass.bound;
        bound.push_constants.clear();
        bound.push_constants.resize(bytes.len().div_ceil(4), 0);
        bytemuck::cast_slice_mut(&mut bound.push_constants)[..bytes.len()].copy_from_slice(bytes);
        bound.changes |= Changes::PUSH_CONSTANTS;
    }

    pub fn set_uniform(&mut self, name: &str, value: &dyn UniformValue) {
        self.pass.bound.uniforms.set(name, value);
        self.pass.bound.changes |= Changes::UNIFORMS;
    }

    pub fn set_uniform_block(&mut self, name: &str, bytes: &[u8]) {
        self.pass.bound.uniforms.set_block(name, bytes);
        self.pass.bound.changes |= Changes::UNIFORMS;
    }
}
