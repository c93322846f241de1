//! Pipelines. Their layouts come from reflection, so callers state no stages or access.

mod cache;
mod compute;
mod graphics;
mod interface;
mod layout;
mod recipe;
mod state;
mod vertex;

pub(crate) use cache::unwrap_cache;
pub use compute::{ComputePipeline, ComputePipelineDesc};
pub use graphics::{GraphicsPipeline, GraphicsPipelineDesc};
pub(crate) use interface::{Interface, UniformBlock};
pub(crate) use layout::{Layouts, SetLayout, Variable};
pub use recipe::ConstantKey;
pub use state::*;
pub use vertex::{VertexFormat, VertexLayout};

use crate::backend::{LayoutEntry, PipelineId, PipelineSpec};
use crate::device::{Device, HandleKind, Named, Owned, Slot};
use crate::{Result, ShaderResourceBindings};
use parking_lot::Mutex;
use recipe::Recipe;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// A compute or graphics pipeline.
///
/// Some APIs compile in what only the bound resources can tell: the format of a storage texture that declares
/// none, and whether a texture can be filtered. A pipeline assumes the usual, and compiles a variant of itself
/// for sets that differ.
pub(crate) struct Pipeline {
    pub slot: Slot,
    pub native: Arc<Owned<PipelineId>>,
    /// One for each of the interface's sets.
    pub layouts: Vec<Arc<SetLayout>>,
    /// The last set, which holds the loose and transient uniforms.
    pub uniform_layout: Option<Arc<SetLayout>>,
    pub recipe: Arc<Recipe>,
    variants: Mutex<Vec<Arc<Pipeline>>>,
}

impl Pipeline {
    fn new(device: &Arc<Device>, recipe: Recipe) -> Result<Arc<Self>> {
        let entries = recipe
            .interface
            .sets
            .iter()
            .map(|set| set.entries.clone())
            .collect();
        Self::build(device, Arc::new(recipe), entries, None)
    }

    fn build(
        device: &Arc<Device>,
        recipe: Arc<Recipe>,
        entries: Vec<Vec<LayoutEntry>>,
        twin: Option<&Self>,
    ) -> Result<Arc<Self>> {
        let interface = &recipe.interface;
        interface.check_filtering(&entries)?;
        let intern = |entries, variables| device.layouts.intern(device, entries, variables);
        let layouts = entries
            .into_iter()
            .zip(&interface.sets)
            .map(|(entries, set)| intern(entries, set.variables.clone()));
        let layouts = layouts.collect::<Result<Vec<_>>>()?;
        let uniform_entries: Vec<LayoutEntry> = interface
            .uniform_blocks
            .iter()
            .map(|block| block.entry)
            .collect();
        let uniform_layout = (!uniform_entries.is_empty())
            .then(|| intern(uniform_entries, Vec::new()))
            .transpose()?;
        let native = match twin {
            Some(twin) => twin.native.clone(),
            None => Self::compile(
                device,
                &recipe,
                layouts.iter().chain(&uniform_layout).collect(),
            )?,
        };
        let slot = Slot::new(device, HandleKind::Pipeline);
        Ok(Arc::new(Self {
            slot,
            native,
            layouts,
            uniform_layout,
            recipe,
            variants: Mutex::default(),
        }))
    }

    fn compile(
        device: &Arc<Device>,
        recipe: &Recipe,
        layouts: Vec<&Arc<SetLayout>>,
    ) -> Result<Arc<Owned<PipelineId>>> {
        let sets: Vec<&[LayoutEntry]> = layouts.iter().map(|layout| &layout.entries[..]).collect();
        let spec = PipelineSpec {
            label: &recipe.label,
            stages: recipe.stage_specs(&sets),
            sets,
            push_constant_size: recipe.interface.push_constant_size,
            graphics: recipe.graphics.as_ref(),
        };
        let ids: Vec<_> = layouts.iter().map(|layout| layout.native.id).collect();
        let start = Instant::now();
        let id = device.call("create_pipeline", |driver| {
            driver.create_pipeline(&spec, &ids)
        })?;
        device
            .counters
            .pipeline_nanoseconds
            .fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        Ok(Arc::new(Owned::new(device, id)))
    }

    /// The form of this pipeline that suits `sets`, one for each of its layouts.
    pub fn variant(self: &Arc<Self>, sets: &[&ShaderResourceBindings]) -> Result<Arc<Self>> {
        let mut entries: Vec<Vec<LayoutEntry>> = self
            .layouts
            .iter()
            .map(|layout| layout.entries.clone())
            .collect();
        for ((set, entries), layout) in sets.iter().zip(&mut entries).zip(&self.layouts) {
            set.adapt(entries, &layout.variables)?;
        }
        let suits = |pipeline: &&Arc<Self>| {
            pipeline
                .layouts
                .iter()
                .map(|layout| &layout.entries)
                .eq(&entries)
        };
        if let Some(known) = self.variants.lock().iter().chain([self]).find(suits) {
            return Ok(known.clone());
        }
        let device = &self.slot.device;
        let own_types = self
            .layouts
            .iter()
            .flat_map(|layout| &layout.entries)
            .map(|entry| entry.ty);
        let is_twin = !device.capabilities.typed_filtering
            && own_types.eq(entries.iter().flatten().map(|entry| entry.ty));
        let variant = Self::build(
            device,
            self.recipe.clone(),
            entries,
            is_twin.then_some(self),
        )?;
        self.variants.lock().push(variant.clone());
        Ok(variant)
    }

    pub fn name(&self) -> Named<'_> {
        Named("pipeline", &self.recipe.label)
    }
}

/// Defines the setters that both kinds of pipeline description have.
macro_rules! common_setters {
    () => {
        setters! {
            /// Names it in errors and debuggers.
            label(label: impl Into<String>) => common.label = label.into();
        }

        /// Gives a value to a specialization constant, by its name or its `constant_id`.
        #[must_use]
        pub fn constant(
            mut self,
            key: impl Into<crate::ConstantKey>,
            value: impl Into<crate::Scalar>,
        ) -> Self {
            self.common.constants.push((key.into(), value.into()));
            self
        }

        /// Lets a buffer of set `set` take an offset when the set is bound. A set's offsets are given in the order
        /// in which this names them.
        #[must_use]
        #[doc(alias = "uniformBufferWithDynamicOffset")]
        pub fn dynamic_offset(mut self, set: u32, binding: impl Into<crate::BindingKey>) -> Self {
            self.common.dynamic.push((set, binding.into()));
            self
        }

        /// Takes the uniform block of this name out of its set. Its contents are then given during a pass, by
        /// `set_uniform_block`.
        #[must_use]
        pub fn transient_uniforms(mut self, block: impl Into<String>) -> Self {
            self.common.transient.push(block.into());
            self
        }
    };
}
use common_setters;
