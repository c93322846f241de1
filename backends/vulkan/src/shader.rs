//! Gets the SPIR-V of a stage ready for the driver.

use crate::driver::Vulkan;
use crate::{convert, old_spirv, rewrites, shader_support};
use ash::vk;
use rhi_core::backend::{PipelineSpec, StageSpec};
use rhi_core::shader::spirv::Module;
use rhi_core::{Feature, Result, Stage, Topology, ensure};
use rspirv::spirv::StorageClass;

impl Vulkan {
    /// Returns the SPIR-V of one stage, after the checks that the core's features cannot express.
    pub(crate) fn prepare_spirv(
        &self,
        spec: &PipelineSpec<'_>,
        stage_spec: &StageSpec<'_>,
    ) -> Result<Vec<u32>> {
        let reflection = stage_spec.reflection;
        let stage = reflection.stage;
        let mut module = stage_spec.module()?;
        if spec.has_tables {
            module.reach_tables_through_heap(spec.sets.len() as u32)?;
        }
        if reflection.required_features.contains(Feature::Subgroups) {
            ensure!(
                self.properties
                    .has_subgroups_in(convert::shader_stage(stage)),
                Unsupported,
                "this device has no subgroups in the {stage} stage"
            );
        }
        module.derive_sizes_from_first_level();
        module.split_compared_gathers();
        rewrites::apply(&mut module, stage, spec);
        if !self.allows_stores_in(stage) {
            rewrites::declare_storage_read_only(&mut module);
        }
        if self.needs_default_point_size(spec, stage) {
            module.default_point_size();
        }
        module.store_patch_components_apart();
        split_arrays_of_qualified_blocks(&mut module, spec, stage);
        // The rewrites write for the module's own version, so this comes after them.
        old_spirv::lower(&mut module, self.features.newest_spirv())?;
        shader_support::check(&self.features, &module)?;
        shader_support::check_layouts(&self.features, reflection)?;
        Ok(module.words())
    }

    fn allows_stores_in(&self, stage: Stage) -> bool {
        let features = &self.features.core;
        match stage {
            _ if stage == Stage::Compute || stage.is_ray_tracing() => true,
            Stage::Fragment => features.fragment_stores_and_atomics != vk::FALSE,
            _ => features.vertex_pipeline_stores_and_atomics != vk::FALSE,
        }
    }

    /// Returns whether a stage has to write a point size even if its author did not. Vulkan leaves
    /// the size of points undefined unless the last stage before the rasterizer writes it.
    fn needs_default_point_size(&self, spec: &PipelineSpec<'_>, stage: Stage) -> bool {
        if spec.last_geometric_stage() != Some(stage) || stage == Stage::Mesh {
            return false;
        }
        if stage == Stage::Vertex {
            return spec
                .graphics
                .is_some_and(|state| state.topology == Topology::Points);
        }
        // Later stages can emit points whatever the topology, but may size them only with this.
        let features = &self.features.core;
        features.shader_tessellation_and_geometry_point_size != vk::FALSE
    }
}

/// Mesa ignores how the members of an array of blocks are to be interpolated. So the fragment stage,
/// and the one before it, get a plain variable for each location of such an array.
fn split_arrays_of_qualified_blocks(module: &mut Module, spec: &PipelineSpec<'_>, stage: Stage) {
    // A mesh stage cannot read its outputs, as the rewritten code would.
    if spec.last_geometric_stage() == Some(Stage::Mesh) {
        return;
    }
    let class = match stage {
        Stage::Fragment => StorageClass::Input,
        _ if spec.last_geometric_stage() == Some(stage) => StorageClass::Output,
        _ => return,
    };
    if let Some(fragment) = spec
        .stages
        .last()
        .filter(|last| last.reflection.stage == Stage::Fragment)
    {
        module.split_varyings_at(class, &fragment.specialized.arrays_of_qualified_blocks());
    }
}
