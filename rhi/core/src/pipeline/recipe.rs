//! What it takes to compile a pipeline. It is kept, so that variants can be compiled later.

use super::common::Common;
use super::interface::{Interface, Position, StagePositions};
use super::matrices::check_cooperative_matrices;
use super::stage::{EntryPoint, SpecializedStage};
use super::{ComputePipelineDesc, GraphicsPipelineDesc, RayTracingPipelineDesc};
use crate::backend::{
    BindingType, GraphicsState, LayoutEntry, RayTracingState, Sharing, StageSpec, Stages, WorkStage,
};
use crate::device::{Device, quirks};
use rhi_shader::spirv::Placement;
use rhi_shader::{Reflection, Result, Stage};

/// The description of a pipeline of any kind.
pub(crate) enum Source {
    Compute(ComputePipelineDesc),
    Graphics(Box<GraphicsPipelineDesc>),
    RayTracing(RayTracingPipelineDesc),
}

/// The specialized stages of a pipeline, with its bindings and its state.
pub(crate) struct Recipe {
    pub label: String,
    pub interface: Interface,
    pub graphics: Option<GraphicsState>,
    pub ray_tracing: Option<RayTracingState>,
    pub subgroup_size: Option<u32>,
    /// What it was made from, if the device is captured.
    pub source: Option<Box<Source>>,
    /// In the order in which they run.
    pub(super) stages: Vec<SpecializedStage>,
}

impl Recipe {
    /// Specializes the entry points, and checks their features and bindings against the device.
    pub(super) fn new(
        device: &Device,
        entry_points: Vec<EntryPoint>,
        common: &Common,
    ) -> Result<Self> {
        device.check_open()?;
        common.check_constants_exist(&entry_points)?;
        let mut stages = Vec::new();
        for entry_point in entry_points {
            let mut stage = SpecializedStage::new(entry_point, &common.constants)?;
            quirks::mend_shader(&device.capabilities, &stage.reflection, &mut stage.module)?;
            stages.push(stage);
        }

        let reflections: Vec<&Reflection> = stages.iter().map(|stage| &stage.reflection).collect();
        for reflection in &reflections {
            for feature in reflection.required_features.iter() {
                device.require(feature, format_args!("its {} shader", reflection.stage))?;
            }
        }
        for stage in &stages {
            check_cooperative_matrices(stage, &device.capabilities)?;
        }
        let mut interface = Interface::new(&reflections, common, &device.capabilities.limits)?;
        if !device.capabilities.typed_filtering {
            // Such a driver has every lookup, so one pipeline serves all samplers.
            for entry in interface.sets.iter_mut().flat_map(|set| &mut set.entries) {
                entry.sampling = None;
            }
        }
        Ok(Self {
            label: common.label.clone(),
            interface,
            graphics: None,
            ray_tracing: None,
            subgroup_size: None,
            source: None,
            stages,
        })
    }

    /// Gives the reflection of one stage, if it has that stage.
    pub(super) fn reflection(&self, stage: Stage) -> Option<&Reflection> {
        let mut reflections = self.stages.iter().map(|stage| &stage.reflection);
        reflections.find(|reflection| reflection.stage == stage)
    }

    pub(super) fn work_stage(&self) -> WorkStage {
        let mut stages = Stages::default();
        stages.insert(self.stages[0].reflection.stage);
        stages.work_stage()
    }

    pub(super) fn has_stage(&self, stage: Stage) -> bool {
        self.reflection(stage).is_some()
    }

    /// Describes its stages to the driver, for a variant with these entries in its sets.
    pub(super) fn stage_specs(&self, sets: &[&[LayoutEntry]]) -> Vec<StageSpec<'_>> {
        let mut specs = Vec::new();
        for (stage, positions) in self.stages.iter().zip(&self.interface.stages) {
            specs.push(stage_spec(stage, positions, sets));
        }
        specs
    }
}

fn stage_spec<'a>(
    stage: &'a SpecializedStage,
    positions: &StagePositions,
    sets: &[&[LayoutEntry]],
) -> StageSpec<'a> {
    let place = |position| placement(position, sets);
    let is_aliased = |Position { set, entry }| sets[set][entry].sharing == Sharing::Memory;

    let mut resources = Vec::new();
    let mut aliased = Vec::new();
    for &position in &positions.resources {
        resources.push(position.map(place));
        aliased.push(position.is_some_and(is_aliased));
    }
    StageSpec {
        entry: stage.entry_point.entry(),
        specialized: &stage.module,
        reflection: &stage.reflection,
        constants: &stage.constants,
        resources,
        aliased,
        loose_uniforms: positions.loose_uniforms.map(place),
    }
}

fn placement(position: Position, sets: &[&[LayoutEntry]]) -> Placement {
    let format = match sets[position.set][position.entry].ty {
        BindingType::StorageTexture(ty) => ty.format_qualifier,
        _ => None,
    };
    Placement {
        set: position.set as u32,
        binding: position.entry as u32,
        format,
    }
}
