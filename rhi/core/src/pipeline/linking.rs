//! Checks that the stages of a graphics pipeline fit its topology and one another.

use super::recipe::Recipe;
use super::stage::SpecializedStage;
use super::varying::locations;
use crate::types::{Limits, Topology};
use rhi_shader::{Reflection, Result, Stage, bail, ensure};

/// Checks that each stage is given what it takes.
pub(super) fn check_stages(recipe: &Recipe, topology: Topology, limits: &Limits) -> Result<()> {
    let has_patches = matches!(topology, Topology::Patches(_));
    let has_control = recipe.has_stage(Stage::TessellationControl);
    let has_evaluation = recipe.has_stage(Stage::TessellationEvaluation);
    ensure!(
        has_control == has_patches && has_evaluation == has_patches,
        InvalidInput,
        "`Topology::Patches` and the two tessellation stages only work all together"
    );
    check_geometry_input(&recipe.stages, topology)?;

    for neighbours in recipe.stages.windows(2) {
        let producer = &neighbours[0].reflection;
        let consumer = &neighbours[1].reflection;
        check_output_count(producer, limits)?;
        check_inputs_are_written(producer, consumer)?;
    }
    Ok(())
}

/// Checks that a geometry stage, if there is one, takes the primitives that reach it.
fn check_geometry_input(stages: &[SpecializedStage], topology: Topology) -> Result<()> {
    let is_geometry = |stage: &SpecializedStage| stage.reflection.stage == Stage::Geometry;
    let Some(geometry) = stages.iter().position(is_geometry) else {
        return Ok(());
    };
    let given = vertices_per_primitive(topology, &stages[..geometry]);
    let taken = stages[geometry].module.corners().unwrap_or(0);
    ensure!(
        given == taken,
        InvalidInput,
        "its geometry stage takes {taken} vertices at a time, and is given {given}"
    );
    Ok(())
}

/// Counts the vertices of each primitive that comes out of `stages`.
fn vertices_per_primitive(topology: Topology, stages: &[SpecializedStage]) -> u32 {
    match topology {
        Topology::Points => 1,
        Topology::Lines | Topology::LineStrip => 2,
        Topology::Triangles | Topology::TriangleStrip | Topology::TriangleFan => 3,
        Topology::Patches(_) => {
            // Either tessellation stage may declare the primitive, and point mode overrides any
            // other.
            let declared = stages.iter().filter_map(|stage| stage.module.corners());
            declared.min().unwrap_or(0)
        }
    }
}

fn check_output_count(producer: &Reflection, limits: &Limits) -> Result<()> {
    for output in &producer.outputs {
        let count = match locations(output).last() {
            Some(last) => u64::from(last.number) + 1,
            None => 0,
        };
        let name = &output.name;
        within_limit!(
            count,
            limits.max_varyings,
            "the number of locations up to output `{name}`"
        );
    }
    Ok(())
}

fn check_inputs_are_written(producer: &Reflection, consumer: &Reflection) -> Result<()> {
    for input in &consumer.inputs {
        let name = format!(
            "input `{}` of the {} stage, at location {}",
            input.name, consumer.stage, input.location
        );
        let mut outputs = producer.outputs.iter();
        let Some(output) = outputs.find(|output| {
            output.location == input.location && output.component == input.component
        }) else {
            bail!(
                Binding,
                "the {} stage has no output for {name}",
                producer.stage
            );
        };
        ensure!(
            locations(output) == locations(input),
            Binding,
            "{name}, is a {}, and is given a {}",
            input.ty,
            output.ty
        );
    }
    Ok(())
}
