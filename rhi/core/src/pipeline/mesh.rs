//! Checks the task and mesh stages of a pipeline.

use super::recipe::Recipe;
use super::stage::SpecializedStage;
use crate::types::Limits;
use rhi_shader::{Result, Stage, ensure};

pub(super) fn check_mesh_stages(recipe: &Recipe, limits: &Limits) -> Result<()> {
    ensure!(
        recipe.has_stage(Stage::Mesh),
        InvalidInput,
        "it has a task shader and no mesh shader"
    );
    let mut given_payload = 0;
    for specialized in &recipe.stages {
        let stage = specialized.reflection.stage;
        ensure!(
            stage >= Stage::Fragment,
            InvalidInput,
            "it has both a mesh shader and a {stage} shader"
        );
        if stage == Stage::Fragment {
            continue;
        }
        let outputs = specialized.module.mesh_outputs()?;
        let payload = outputs.payload_size;
        check_workgroup(specialized, payload, limits)?;
        within_limit!(
            payload,
            limits.max_task_payload_size,
            "the size of its payload"
        );
        if stage == Stage::Task {
            given_payload = payload;
            continue;
        }
        ensure!(
            payload == 0 || payload == given_payload,
            Binding,
            "its mesh stage takes a payload of {payload} bytes, and is given {given_payload}"
        );
        within_limit!(
            outputs.vertices,
            limits.max_mesh_vertices,
            "its `max_vertices`"
        );
        within_limit!(
            outputs.primitives,
            limits.max_mesh_primitives,
            "its `max_primitives`"
        );
        ensure!(
            !outputs.lacks_point_size,
            Unsupported,
            "its mesh shader makes points, so it has to write `gl_PointSize`"
        );
    }
    Ok(())
}

fn check_workgroup(specialized: &SpecializedStage, payload: u64, limits: &Limits) -> Result<()> {
    let reflection = &specialized.reflection;
    let stage = reflection.stage;
    let size = reflection.workgroup_size;
    let most = limits.max_mesh_workgroup_size;
    let mut invocations: u64 = 1;
    for (length, max_length) in size.into_iter().zip(most) {
        ensure!(
            (1..=max_length).contains(&length),
            LimitExceeded,
            "its {stage} stage has workgroups of {size:?}, outside this device's `max_mesh_workgroup_size` of {most:?}"
        );
        invocations = invocations.saturating_mul(length.into());
    }
    within_limit!(
        invocations,
        limits.max_mesh_workgroup_invocations,
        "the number of invocations in its {stage} stage's workgroup"
    );
    let memory = reflection.shared_memory_size.saturating_add(payload);
    within_limit!(
        memory,
        limits.max_mesh_shared_memory_size,
        "its {stage} stage's shared memory and payload"
    );
    Ok(())
}
