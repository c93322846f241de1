//! Pipelines. Their layouts come from reflection, so callers state no stages or access.

mod blending;
mod common;
mod compute;
mod constant;
mod graphics;
mod interface;
mod kernel;
mod layout_entry;
mod limits;
mod linking;
mod matrices;
mod mesh;
mod ray_tracing;
mod recipe;
mod stage;
mod state;
mod variant;
mod varying;
mod vertex;

pub(crate) use common::Common;
pub use compute::{ComputePipeline, ComputePipelineDesc};
pub use constant::ConstantKey;
pub use graphics::{GraphicsPipeline, GraphicsPipelineDesc};
pub(crate) use interface::UniformBlock;
pub(crate) use kernel::Kernel;
pub use ray_tracing::{RayTracingPipeline, RayTracingPipelineDesc, ShaderRecord};
pub(crate) use recipe::Source;
pub(crate) use variant::DispatchSet;

use crate::backend::{GraphicsState, LayoutEntry, PipelineId, PipelineSpec, WorkStage};
use crate::device::platform::Stopwatch;
use crate::device::{Device, HandleKind, Named, Owned, Slot};
use crate::resource::{Layouts, SetLayout};
use crate::types::MAX_SETS;

use parking_lot::Mutex;
use recipe::Recipe;
use rhi_shader::Result;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A pipeline of any kind, or a [variant] of one.
pub(crate) struct Pipeline {
    pub slot: Slot,
    pub id: PipelineId,
    /// The sets that the caller binds, in the order of their numbers. The driver numbers them by their position here.
    pub sets: Vec<PipelineSet>,
    /// Those of them that take no dynamic offsets, by their numbers.
    pub sets_without_offsets: [Option<SetWithoutOffsets>; MAX_SETS],
    /// The layout of one more set, which holds the loose and transient uniforms.
    pub uniform_layout: Option<Arc<SetLayout>>,
    pub uniform_image: UniformImage,
    pub push_constant_size: u32,
    /// The kind of work that it does, if its shaders reach memory by addresses.
    pub stage_with_addresses: Option<WorkStage>,
    pub recipe: Arc<Recipe>,
    /// Variants whose layouts the driver cannot tell apart share these.
    natives: Natives,
    layouts: Arc<Layouts>,
    variants: Mutex<Vec<Arc<Pipeline>>>,
}

/// How the blocks of loose and transient uniforms lie when they are staged together.
pub(crate) struct UniformImage {
    /// The multiple of bytes at which it and each of its blocks start.
    pub alignment: usize,
    pub blocks: Vec<Range<usize>>,
}

impl UniformImage {
    fn new(uniform_blocks: &[UniformBlock], device: &Device) -> Self {
        let alignment = device.capabilities.limits.uniform_buffer_alignment.max(16) as usize;
        let mut blocks = Vec::new();
        let mut end = 0usize;
        for block in uniform_blocks {
            let start = end.next_multiple_of(alignment);
            end = start + block.entry.padded_size.next_multiple_of(16) as usize;
            blocks.push(start..end);
        }
        Self { alignment, blocks }
    }
}

/// The driver's pipeline, or one for each view where a pass has to draw its views apart.
type Natives = Arc<[Owned<PipelineId>]>;

/// Where a pipeline gets its [`Natives`].
enum NativeSource {
    Reuse(Natives),
    Compile { is_in_background: bool },
}

/// One of the sets that a pipeline uses.
pub(crate) struct PipelineSet {
    /// The shader's number for it.
    pub number: usize,
    pub layout: Arc<SetLayout>,
    /// How many dynamic offsets the caller gives.
    pub offset_count: usize,
    /// For each dynamic entry of the layout, which of those is its own.
    pub offset_order: Vec<usize>,
}

/// A [`PipelineSet`] with no dynamic offsets.
pub(crate) struct SetWithoutOffsets {
    /// The driver's number for it.
    pub position: u8,
    pub layout: Arc<SetLayout>,
}

fn sets_without_offsets(sets: &[PipelineSet]) -> [Option<SetWithoutOffsets>; MAX_SETS] {
    let mut by_number: [Option<SetWithoutOffsets>; MAX_SETS] = Default::default();
    for (position, set) in (0..).zip(sets) {
        if set.offset_count == 0 {
            by_number[set.number] = Some(SetWithoutOffsets {
                position,
                layout: set.layout.clone(),
            });
        }
    }
    by_number
}

impl Pipeline {
    fn new(
        device: &Arc<Device>,
        layouts: &Arc<Layouts>,
        recipe: Recipe,
        common: &Common,
    ) -> Result<Arc<Self>> {
        let entries = recipe
            .interface
            .sets
            .iter()
            .map(|set| set.entries.clone())
            .collect();
        let source = NativeSource::Compile {
            is_in_background: common.is_in_background,
        };
        Self::build(device, layouts, Arc::new(recipe), entries, source)
    }

    /// Makes a pipeline with these entries in its sets.
    fn build(
        device: &Arc<Device>,
        layouts: &Arc<Layouts>,
        recipe: Arc<Recipe>,
        entries: Vec<Vec<LayoutEntry>>,
        source: NativeSource,
    ) -> Result<Arc<Self>> {
        let interface = &recipe.interface;
        interface.check_filtering(&entries)?;
        let mut sets = Vec::new();
        for (set, entries) in interface.sets.iter().zip(entries) {
            sets.push(PipelineSet {
                number: set.number,
                layout: layouts.intern(device, entries, set.variables.clone())?,
                offset_count: set.offset_count,
                offset_order: set.offset_order.clone(),
            });
        }
        let mut uniform_layout = None;
        if !interface.uniform_blocks.is_empty() {
            let entries = interface
                .uniform_blocks
                .iter()
                .map(|block| block.entry)
                .collect();
            uniform_layout = Some(layouts.intern(device, entries, Vec::new())?);
        }
        let natives = match source {
            NativeSource::Reuse(natives) => natives,
            NativeSource::Compile { is_in_background } => {
                let all: Vec<&Arc<SetLayout>> = sets
                    .iter()
                    .map(|set| &set.layout)
                    .chain(&uniform_layout)
                    .collect();
                compile_natives(device, &recipe, &all, is_in_background)?
            }
        };
        Ok(Arc::new(Self {
            slot: Slot::new(device, HandleKind::Pipeline),
            id: natives[0].id,
            sets_without_offsets: sets_without_offsets(&sets),
            sets,
            uniform_layout,
            uniform_image: UniformImage::new(&interface.uniform_blocks, device),
            push_constant_size: interface.push_constant_size,
            stage_with_addresses: interface.uses_addresses.then(|| recipe.work_stage()),
            recipe,
            natives,
            layouts: layouts.clone(),
            variants: Mutex::default(),
        }))
    }

    /// The fixed-function state of a graphics pipeline.
    #[inline]
    pub fn graphics(&self) -> &GraphicsState {
        self.recipe
            .graphics
            .as_ref()
            .expect("a render pass takes only graphics pipelines")
    }

    /// The driver's pipeline for one view, on a device that draws views apart. That for view 0 is [`id`](Self::id).
    pub fn id_for_view(&self, view: u32) -> PipelineId {
        self.natives[view as usize].id
    }

    #[inline]
    pub fn name(&self) -> Named<'_> {
        Named::new("pipeline", &self.recipe.label)
    }
}

fn compile_natives(
    device: &Arc<Device>,
    recipe: &Recipe,
    layouts: &[&Arc<SetLayout>],
    is_in_background: bool,
) -> Result<Natives> {
    let mut natives = Vec::new();
    if let Some(state) = &recipe.graphics
        && state.target.views > 1
        && device.pass_faults.mixes_clipped_views
    {
        let mut for_one_view = state.clone();
        for view in 0..state.target.views {
            for_one_view.view_mask = 1 << view;
            natives.push(compile(
                device,
                recipe,
                Some(&for_one_view),
                layouts,
                is_in_background,
            )?);
        }
    } else {
        natives.push(compile(
            device,
            recipe,
            recipe.graphics.as_ref(),
            layouts,
            is_in_background,
        )?);
    }
    Ok(natives.into())
}

fn compile(
    device: &Arc<Device>,
    recipe: &Recipe,
    graphics: Option<&GraphicsState>,
    layouts: &[&Arc<SetLayout>],
    is_in_background: bool,
) -> Result<Owned<PipelineId>> {
    let sets: Vec<&[LayoutEntry]> = layouts.iter().map(|layout| &layout.entries[..]).collect();
    let spec = PipelineSpec {
        label: &recipe.label,
        stages: recipe.stage_specs(&sets),
        sets,
        push_constant_size: recipe.interface.push_constant_size,
        graphics,
        ray_tracing: recipe.ray_tracing.as_ref(),
        subgroup_size: recipe.subgroup_size,
        has_tables: recipe.interface.has_tables,
        is_in_background,
    };
    let ids: Vec<_> = layouts.iter().map(|layout| layout.native.id).collect();
    let stopwatch = Stopwatch::start();
    // SAFETY: a recipe is checked against the device when it is made, and the layouts are those of its sets.
    let id = device.call("create_pipeline", |driver| unsafe {
        driver.create_pipeline(&spec, &ids)
    })?;
    let nanoseconds = stopwatch.elapsed().as_nanos() as u64;
    device
        .counters
        .pipeline_nanoseconds
        .fetch_add(nanoseconds, Relaxed);
    Ok(Owned::new(device, id))
}

/// Defines the setters that every kind of pipeline description has.
macro_rules! common_setters {
    () => {
        setters! {
            /// Names the pipeline in errors and debuggers.
            label(label: impl Into<String>) => common.label = label.into();
        }

        /// Gives a value to a specialization constant, by its name or its `constant_id`.
        #[must_use]
        pub fn constant(
            mut self,
            key: impl Into<super::ConstantKey>,
            value: impl Into<Scalar>,
        ) -> Self {
            self.common.constants.push(ConstantValue {
                key: key.into(),
                value: value.into(),
            });
            self
        }

        /// Lets a buffer of set `set` take a dynamic offset when the set is bound. A set's offsets
        /// are given in the order of the calls to this method.
        #[must_use]
        #[doc(alias = "uniformBufferWithDynamicOffset")]
        pub fn dynamic_offset(mut self, set: u32, binding: impl Into<BindingKey>) -> Self {
            self.common.dynamic_offsets.push(DynamicOffset {
                set,
                binding: binding.into(),
            });
            self
        }

        /// Takes the uniform block of this name out of its binding set, so that it needs no buffer.
        /// Its contents are then given during a pass, by `set_uniform_block`.
        #[must_use]
        pub fn transient_uniforms(mut self, block: impl Into<String>) -> Self {
            self.common.transient_blocks.push(block.into());
            self
        }

        pub(crate) fn in_background(mut self) -> Self {
            self.common.is_in_background = true;
            self
        }
    };
}

use common_setters;
