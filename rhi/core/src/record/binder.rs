//! The pipeline, sets, push constants and uniforms of a pass. Setters only take note; the next draw or dispatch
//! checks what changed, claims its resources, and writes the commands.

use super::uniforms::Uniforms;
use super::{MAX_SETS, NONE, Segment, UniformValue};
use crate::backend::{Command, Run};
use crate::device::Device;
use crate::pipeline::Pipeline;
use crate::{Error, Result, ShaderResourceBindings, bail, ensure, error};
use smallvec::SmallVec;
use std::sync::Arc;

// The bits of `Binder::dirty`.
const PIPELINE: u8 = 1 << 0;
const PUSH_CONSTANTS: u8 = 1 << 1;
const UNIFORMS: u8 = 1 << 2;
/// The pipeline or a setter's arguments have not been looked at yet.
const UNCHECKED: u8 = 1 << 3;
const OFFSETS: u8 = 1 << 4;

/// How the pipeline takes a set that has no dynamic offsets.
#[derive(Clone, Copy, Default)]
struct PlainSet {
    /// The address of its layout; 0 for any other set.
    layout: usize,
    index: u8,
}

#[derive(Clone)]
struct BoundSet {
    position: u32,
    offsets: SmallVec<[u32; 4]>,
}

pub(super) struct Binder {
    /// The position of the user's pipeline in the segment's table.
    base: u32,
    /// That, or the position of a variant.
    active: u32,
    sets: [BoundSet; MAX_SETS],
    push_constants: SmallVec<[u32; 32]>,
    uniforms: Uniforms,
    plain_sets: [PlainSet; MAX_SETS],
    /// A bit for each set that has changed.
    changed_sets: u8,
    /// What else has changed. While it is 0, every set that the pipeline uses has a position; a mistake sets it all.
    dirty: u8,
    /// Whether the pipeline has a plain set 0, and takes nothing else.
    is_plain: bool,
    mistake: Option<Error>,
}

impl Default for Binder {
    fn default() -> Self {
        let sets = std::array::from_fn(|_| BoundSet {
            position: NONE,
            offsets: SmallVec::new(),
        });
        let (push_constants, uniforms, plain_sets, changed_sets, is_plain) = Default::default();
        Self {
            base: NONE,
            active: NONE,
            sets,
            push_constants,
            uniforms,
            plain_sets,
            changed_sets,
            is_plain,
            dirty: !0,
            mistake: None,
        }
    }
}

/// How much a segment held before a draw or dispatch.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub commands: usize,
    claims: usize,
}

impl Mark {
    #[inline]
    pub fn of(segment: &Segment) -> Self {
        Self {
            commands: segment.commands.len(),
            claims: segment.resources.tracker.mark(),
        }
    }
}

fn retain(segment: &mut Segment, pipeline: &Arc<Pipeline>) -> u32 {
    let known = segment
        .pipelines
        .find(pipeline.slot.index, |known| Arc::ptr_eq(known, pipeline));
    known.unwrap_or_else(|| {
        segment
            .pipelines
            .insert(pipeline.slot.index, pipeline.clone())
    })
}

impl Binder {
    pub fn reset(&mut self) {
        (self.base, self.active, self.dirty, self.mistake) = (NONE, NONE, !0, None);
        self.sets.iter_mut().for_each(|set| set.position = NONE);
        self.push_constants.clear();
        self.uniforms.clear();
    }

    /// Keeps a setter's mistake for the next draw or dispatch to report.
    #[cold]
    pub fn note(&mut self, mistake: Error) {
        self.mistake.get_or_insert(mistake);
        self.dirty = !0;
    }

    /// Says whether the pipeline changed.
    #[inline]
    pub fn set_pipeline(
        &mut self,
        device: &Device,
        segment: &mut Segment,
        pipeline: &Arc<Pipeline>,
    ) -> bool {
        let position = match device.check_owns(&pipeline.slot.device, pipeline.name()) {
            Ok(()) => retain(segment, pipeline),
            Err(mistake) => {
                self.note(mistake);
                NONE
            }
        };
        let changed = position != self.base;
        if changed {
            (self.base, self.active, self.dirty) = (position, position, !0);
            self.uniforms.invalidate();
        }
        changed
    }

    #[inline]
    pub fn set_resources(
        &mut self,
        device: &Device,
        segment: &mut Segment,
        index: u32,
        set: &ShaderResourceBindings,
        offsets: &[u32],
    ) {
        if index as usize >= MAX_SETS {
            return self.note(error!(
                LimitExceeded,
                "there is no set {index}; sets are numbered below {MAX_SETS}"
            ));
        }
        let position = segment
            .sets
            .position(device, set, &mut segment.resources)
            .unwrap_or_else(|mistake| {
                self.note(mistake);
                NONE
            });
        let bound = &mut self.sets[index as usize];
        if !offsets.is_empty() || !bound.offsets.is_empty() {
            bound.offsets.clear();
            offsets
                .iter()
                .for_each(|&offset| bound.offsets.push(offset));
            self.dirty |= OFFSETS;
        } else if bound.position == position {
            return;
        }
        bound.position = position;
        self.changed_sets |= 1 << index;
    }

    #[inline]
    pub fn set_push_constants(&mut self, bytes: &[u8]) {
        self.push_constants.clear();
        self.push_constants.resize(bytes.len().div_ceil(4), 0);
        bytemuck::cast_slice_mut(&mut self.push_constants)[..bytes.len()].copy_from_slice(bytes);
        self.dirty |= PUSH_CONSTANTS;
    }

    pub fn set_uniform(&mut self, name: &str, value: &dyn UniformValue) {
        self.uniforms.set(name, value);
        self.dirty |= UNIFORMS;
    }

    pub fn set_uniform_block(&mut self, name: &str, bytes: &[u8]) {
        self.uniforms.set_block(name, bytes);
        self.dirty |= UNIFORMS;
    }

    /// The pipeline in use, once setters' mistakes have been reported.
    #[inline]
    pub fn pipeline<'s>(&mut self, segment: &'s Segment) -> Result<&'s Arc<Pipeline>> {
        if self.dirty & UNCHECKED != 0 {
            self.mistake.take().map_or(Ok(()), Err)?;
            ensure!(
                self.active != NONE,
                InvalidInput,
                "the pass has no pipeline; call `set_pipeline` first"
            );
            self.dirty &= !UNCHECKED;
        }
        Ok(&segment.pipelines.items[self.active as usize])
    }

    #[inline]
    pub fn pipeline_position(&self) -> usize {
        self.active as usize
    }

    /// Takes back all that was recorded since `mark`.
    #[cold]
    pub fn roll_back(&mut self, segment: &mut Segment, mark: Mark) {
        segment.commands.truncate(mark.commands);
        segment.resources.roll_back(mark.claims);
        self.dirty |= !UNCHECKED;
    }

    /// Checks what changed since the last draw, and writes the commands for that.
    #[inline(always)]
    pub fn bind_changes(&mut self, segment: &mut Segment) -> Result<()> {
        if self.dirty == 0 && (self.changed_sets == 0 || self.bind_plain_set(segment)?) {
            Ok(())
        } else {
            self.bind(segment)
        }
    }

    /// The same for a dispatch. It states everything, since the scheduler may put any other before it.
    #[inline(always)]
    pub fn bind_all(&mut self, segment: &mut Segment) -> Result<()> {
        if self.dirty == 0 && self.is_plain {
            segment.commands.push(Command::SetPipeline(
                segment.pipelines.items[self.active as usize].native.id,
            ));
            self.changed_sets = 1;
            if self.bind_plain_set(segment)? {
                return Ok(());
            }
            segment.commands.pop();
        }
        self.dirty |= !UNCHECKED;
        self.bind(segment)
    }

    /// The quick way, for the commonest change: one set, with no offsets. False if that is not the case.
    #[inline(always)]
    fn bind_plain_set(&mut self, segment: &mut Segment) -> Result<bool> {
        let number = self.changed_sets.trailing_zeros() as usize % MAX_SETS;
        let (PlainSet { layout, index }, position) =
            (self.plain_sets[number], self.sets[number].position);
        if self.changed_sets != 1 << number || layout == 0 {
            return Ok(false);
        }
        if !segment.sets.is_prepared(position, layout) {
            let layouts = &segment.pipelines.items[self.active as usize].layouts;
            segment.sets.prepare(
                position,
                &layouts[usize::from(index)],
                &mut segment.resources,
            )?;
        }
        let Some(set) = segment.sets.claim(position, &mut segment.resources)? else {
            return Ok(false);
        };
        segment.commands.push(Command::SetBindings {
            index,
            set,
            offsets: Run::default(),
        });
        self.changed_sets = 0;
        Ok(true)
    }

    #[inline(never)]
    fn bind(&mut self, segment: &mut Segment) -> Result<()> {
        self.pipeline(segment)?;
        let mark = Mark::of(segment);
        if self.try_bind(segment)? {
            Ok(())
        } else {
            self.bind_variant(segment, mark)
        }
    }

    #[cold]
    fn bind_variant(&mut self, segment: &mut Segment, mark: Mark) -> Result<()> {
        self.roll_back(segment, mark);
        let base = &segment.pipelines.items[self.base as usize];
        let bound = base.recipe.interface.sets.iter().map(|set| {
            let position = self.sets[set.number].position;
            segment
                .resources
                .sets
                .get(position as usize)
                .ok_or_else(|| missing(base, set.number))
        });
        let variant = base.variant(&bound.collect::<Result<Vec<_>>>()?)?;
        self.active = retain(segment, &variant);
        self.uniforms.invalidate();
        ensure!(
            self.try_bind(segment)?,
            Binding,
            "the elements of an array of textures differ in format or filtering"
        );
        Ok(())
    }

    /// False if a set needs a variant of the pipeline.
    #[inline]
    fn try_bind(&mut self, segment: &mut Segment) -> Result<bool> {
        let Segment {
            pipelines,
            resources,
            sets,
            commands,
            payload,
            staging,
            ..
        } = segment;
        let (pipeline, words) = (&*pipelines.items[self.active as usize], &mut payload.words);
        let interface = &pipeline.recipe.interface;
        if self.dirty & PIPELINE != 0 {
            commands.push(Command::SetPipeline(pipeline.native.id));
            (self.plain_sets, self.changed_sets) = (Default::default(), !0);
        }
        for (index, (set, layout)) in interface.sets.iter().zip(&pipeline.layouts).enumerate() {
            if self.changed_sets >> set.number & 1 == 0 {
                continue;
            }
            let bound = &self.sets[set.number];
            if bound.position == NONE {
                return Err(missing(pipeline, set.number));
            }
            if !sets.is_prepared(bound.position, Arc::as_ptr(layout).addr()) {
                sets.prepare(bound.position, layout, resources)?;
            }
            let Some(native) = sets.claim(bound.position, resources)? else {
                return Ok(false);
            };
            if set.offset_count == 0 {
                self.plain_sets[set.number] = PlainSet {
                    layout: Arc::as_ptr(layout).addr(),
                    index: index as u8,
                };
            }
            let (start, wanted, given) = (words.len(), set.offset_count, bound.offsets.len());
            ensure!(
                wanted == given,
                Binding,
                "set {} takes {wanted} dynamic offsets, and {given} were given",
                set.number
            );
            for (&position, &(last, alignment)) in set
                .offset_order
                .iter()
                .zip(sets.dynamic_limits(bound.position))
            {
                let offset = bound.offsets[position];
                if u64::from(offset) > last {
                    bail!(
                        OutOfRange,
                        "dynamic offset {offset} moves its binding past the end of its buffer; the most is {last}"
                    );
                }
                ensure!(
                    offset & (alignment - 1) == 0,
                    Binding,
                    "dynamic offset {offset} is no multiple of this device's alignment of {alignment}"
                );
                words.push(offset);
            }
            commands.push(Command::SetBindings {
                index: index as u8,
                set: native,
                offsets: Run::between(start, words.len()),
            });
        }
        if self.dirty & UNIFORMS != 0 {
            if let Some(layout) = &pipeline.uniform_layout {
                let (start, (set, offsets)) =
                    (words.len(), self.uniforms.stage(pipeline, layout, staging)?);
                words.extend_from_slice(offsets);
                let offsets = Run::between(start, words.len());
                commands.push(Command::SetBindings {
                    index: interface.sets.len() as u8,
                    set,
                    offsets,
                });
            } else if self.uniforms.has_fresh_values() {
                self.uniforms.update(&pipeline.slot.device, pipeline)?;
            }
        }
        if self.dirty & PUSH_CONSTANTS != 0 && interface.push_constant_size > 0 {
            let (start, needed, given) = (
                words.len(),
                interface.push_constant_size as usize,
                4 * self.push_constants.len(),
            );
            ensure!(
                needed <= given,
                Binding,
                "{} needs {needed} bytes of push constants, and {given} are set",
                pipeline.name()
            );
            words.extend_from_slice(&self.push_constants[..needed / 4]);
            commands.push(Command::PushConstants(Run::between(start, words.len())));
        }
        let takes_values = pipeline.uniform_layout.is_some() || interface.push_constant_size > 0;
        self.is_plain =
            interface.sets.len() == 1 && self.plain_sets[0].layout != 0 && !takes_values;
        (self.dirty, self.changed_sets) = (0, 0);
        Ok(true)
    }
}

#[cold]
fn missing(pipeline: &Pipeline, number: usize) -> Error {
    let set = pipeline
        .recipe
        .interface
        .sets
        .iter()
        .find(|set| set.number == number);
    let variable = set
        .map(|set| set.variables[0].to_string())
        .unwrap_or_default();
    error!(
        Binding,
        "{} uses {variable}, and no set is bound there; call `set_shader_resources`",
        pipeline.name()
    )
}
