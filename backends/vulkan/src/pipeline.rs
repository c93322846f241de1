//! Creates pipelines: their layouts, their shader stages, and compute pipelines. The
//! fixed-function state of a graphics pipeline is in `graphics`.

use crate::bindings::SetLayout;
use crate::convert::{self, Context, c_string};
use crate::driver::Vulkan;
use crate::{old_spirv, rewrites, shader_support};
use ash::vk;
use rhi_core::backend::{PipelineSpec, StageSpec};
use rhi_core::shader::spirv::Module;
use rhi_core::{Feature, Result, Stage, Topology, ensure};
use rspirv::spirv::StorageClass;
use std::ffi::CString;
use std::sync::Arc;

/// A compute or graphics pipeline, with the layout that it owns.
#[derive(Clone, Copy)]
pub(crate) struct Pipeline {
    pub raw: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    /// All the stages of the pipeline, which share one range of push constants.
    pub stages: vk::ShaderStageFlags,
}

impl Pipeline {
    /// Destroys the pipeline and its layout.
    ///
    /// # Safety
    /// Nothing may use the pipeline any more.
    pub unsafe fn destroy(self, device: &ash::Device) {
        // SAFETY: nothing uses the pipeline, and no other pipeline shares its layout.
        unsafe {
            device.destroy_pipeline(self.raw, None);
            device.destroy_pipeline_layout(self.layout, None);
        }
    }
}

/// The shader module of one stage, which is needed only until its pipeline is compiled.
struct ShaderModule<'a> {
    device: &'a ash::Device,
    raw: vk::ShaderModule,
    stage: Stage,
    entry_point: CString,
}

impl ShaderModule<'_> {
    fn stage_info(&self) -> vk::PipelineShaderStageCreateInfo<'_> {
        vk::PipelineShaderStageCreateInfo::default()
            .stage(convert::shader_stage(self.stage))
            .module(self.raw)
            .name(&self.entry_point)
    }
}

impl Drop for ShaderModule<'_> {
    fn drop(&mut self) {
        // SAFETY: this device created the module, and a compiled pipeline does not refer to it.
        unsafe { self.device.destroy_shader_module(self.raw, None) };
    }
}

impl Vulkan {
    /// Creates a pipeline with its layout.
    ///
    /// # Safety
    /// `spec` must describe a valid pipeline within the device's capabilities, and `set_layouts`
    /// must be live layouts of its sets.
    pub(crate) unsafe fn new_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        set_layouts: &[Arc<SetLayout>],
    ) -> Result<Pipeline> {
        if let Some(state) = spec.graphics {
            self.check_subset_allows(state)?;
        }
        let mut stages = vk::ShaderStageFlags::empty();
        for stage in &spec.stages {
            stages |= convert::shader_stage(stage.reflection.stage);
        }

        let raw_set_layouts: Vec<_> = set_layouts.iter().map(|layout| layout.raw).collect();
        let push_constants = [vk::PushConstantRange {
            stage_flags: stages,
            offset: 0,
            size: spec.push_constant_size,
        }];
        let mut info = vk::PipelineLayoutCreateInfo::default().set_layouts(&raw_set_layouts);
        if spec.push_constant_size > 0 {
            info = info.push_constant_ranges(&push_constants);
        }
        // SAFETY: the set layouts are alive, and they and the push constants are within the limits.
        let layout = unsafe { self.device.create_pipeline_layout(&info, None) }
            .context("make a pipeline layout")?;

        // SAFETY: `spec` is valid, and the layout was just made for it.
        match unsafe { self.compile(spec, layout) } {
            Ok(raw) => {
                // SAFETY: the pipeline was just created, so no other thread has it.
                unsafe { self.set_object_name(raw, spec.label) };
                Ok(Pipeline {
                    raw,
                    layout,
                    stages,
                })
            }
            Err(error) => {
                // SAFETY: no pipeline was created, so nothing uses the layout.
                unsafe { self.device.destroy_pipeline_layout(layout, None) };
                Err(error)
            }
        }
    }

    /// Compiles the stages of a pipeline, and links them.
    ///
    /// # Safety
    /// `spec` must describe a valid pipeline within the device's capabilities, and `layout` must
    /// cover all that its shaders use.
    unsafe fn compile(
        &self,
        spec: &PipelineSpec<'_>,
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let mut modules = Vec::new();
        for stage in &spec.stages {
            let words = self.prepare_spirv(spec, stage)?;
            let info = vk::ShaderModuleCreateInfo::default().code(&words);
            // SAFETY: the words are a valid module, whose capabilities the device has.
            let raw = unsafe { self.device.create_shader_module(&info, None) }
                .context("take a shader")?;
            modules.push(ShaderModule {
                device: &self.device,
                raw,
                stage: stage.reflection.stage,
                entry_point: c_string(&stage.reflection.entry_point),
            });
        }
        let stages: Vec<_> = modules.iter().map(ShaderModule::stage_info).collect();

        let compiled = if let Some(state) = spec.graphics {
            // SAFETY: the state, the stages and the layout all come from one valid description.
            unsafe { self.compile_graphics(state, &stages, layout) }
        } else {
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stages[0])
                .layout(layout);
            // SAFETY: the only stage is a compute shader, and the layout covers what it uses.
            let pipelines = unsafe {
                self.device
                    .create_compute_pipelines(self.pipeline_cache, &[info], None)
            };
            pipelines
                .map(|pipelines| pipelines[0])
                .map_err(|(_, code)| code)
        };
        compiled.context("compile the pipeline")
    }

    /// Returns the SPIR-V of one stage, after the checks that the core's features cannot express.
    fn prepare_spirv(
        &self,
        spec: &PipelineSpec<'_>,
        stage_spec: &StageSpec<'_>,
    ) -> Result<Vec<u32>> {
        let reflection = stage_spec.reflection;
        let stage = reflection.stage;
        let mut module = stage_spec.module()?;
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
            Stage::Compute => true,
            Stage::Fragment => features.fragment_stores_and_atomics != vk::FALSE,
            _ => features.vertex_pipeline_stores_and_atomics != vk::FALSE,
        }
    }

    /// Returns whether a stage has to write a point size even if its author did not. Vulkan leaves
    /// the size of points undefined unless the last stage before the rasterizer writes it.
    fn needs_default_point_size(&self, spec: &PipelineSpec<'_>, stage: Stage) -> bool {
        if spec.last_geometric_stage() != Some(stage) {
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
