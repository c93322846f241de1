//! Creates pipelines: their layouts, their shader stages, and compute pipelines. What
//! the other two kinds add is in `graphics` and `ray_tracing`.

use crate::bindings::SetLayout;
use crate::convert::{self, Context, c_string};
use crate::driver::Vulkan;
use crate::heap::Heap;
use crate::ray_tracing::BindingTable;
use ash::vk;
use rhi_core::backend::PipelineSpec;
use rhi_core::{Feature, Result, Stage};
use std::ffi::CString;
use std::sync::Arc;

/// A pipeline of any kind, with the layout that it owns.
pub(crate) struct Pipeline {
    pub raw: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub bind_point: vk::PipelineBindPoint,
    /// All the stages of the pipeline, which share one range of push constants.
    pub stages: vk::ShaderStageFlags,
    /// The heap, if it has tables.
    pub heap: Option<HeapBinding>,
    /// Its records, if it traces rays.
    pub binding_table: Option<Box<BindingTable>>,
}

/// The heap's set, and its number in a pipeline.
#[derive(Clone, Copy)]
pub(crate) struct HeapBinding {
    pub set: vk::DescriptorSet,
    pub number: u32,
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

        let mut raw_set_layouts: Vec<_> = set_layouts.iter().map(|layout| layout.raw).collect();
        let mut heap = None;
        if spec.has_tables {
            // SAFETY: a pipeline has tables only on a device with that feature.
            let Heap { layout, set, .. } = unsafe { self.heap() }?;
            heap = Some(HeapBinding {
                set,
                number: set_layouts.len() as u32,
            });
            raw_set_layouts.push(layout);
        }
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

        let mut pipeline = Pipeline {
            raw: vk::Pipeline::null(),
            layout,
            bind_point: bind_point(spec),
            stages,
            heap,
            binding_table: None,
        };
        // SAFETY: `spec` is valid and the layout was just made for it. Nothing has used a pipeline that is not complete.
        unsafe {
            if let Err(error) = self.complete(&mut pipeline, spec) {
                self.destroy_pipeline(pipeline);
                return Err(error);
            }
        }
        Ok(pipeline)
    }

    /// # Safety
    /// The pipeline must be new, with the layout that `spec` needs, and `spec` must be valid.
    unsafe fn complete(&self, pipeline: &mut Pipeline, spec: &PipelineSpec<'_>) -> Result<()> {
        // SAFETY: the caller makes the same promise, and no other thread has the pipeline.
        unsafe {
            pipeline.raw = self.compile(spec, pipeline.layout)?;
            self.set_object_name(pipeline.raw, spec.label);
            if let Some(state) = spec.ray_tracing {
                pipeline.binding_table =
                    Some(Box::new(self.new_binding_table(pipeline.raw, state)?));
            }
        }
        Ok(())
    }

    /// Destroys a pipeline with all that it owns.
    ///
    /// # Safety
    /// Nothing may use the pipeline any more.
    pub(crate) unsafe fn destroy_pipeline(&self, pipeline: Pipeline) {
        // SAFETY: nothing uses the pipeline, and no other shares its layout or its table.
        unsafe {
            self.device.destroy_pipeline(pipeline.raw, None);
            self.device.destroy_pipeline_layout(pipeline.layout, None);
            if let Some(table) = pipeline.binding_table {
                self.destroy_buffer(table.buffer);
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
        let mut stages: Vec<_> = modules.iter().map(ShaderModule::stage_info).collect();

        let compiled = if let Some(state) = spec.graphics {
            // SAFETY: the state, the stages and the layout all come from one valid description.
            unsafe { self.compile_graphics(state, &stages, layout) }
        } else if let Some(state) = spec.ray_tracing {
            // SAFETY: the groups, the stages and the layout all come from one valid description.
            unsafe { self.compile_ray_tracing(state, &stages, layout) }
        } else {
            let mut subgroup_size =
                vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
            if let Some(size) = spec.subgroup_size {
                subgroup_size.required_subgroup_size = size;
                stages[0] = stages[0].push_next(&mut subgroup_size);
            }
            if self.wants_full_subgroups(spec) {
                stages[0].flags |= vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
            }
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

    /// Whether a compute shader relies on subgroups with no gaps, and the driver can be held to that.
    fn wants_full_subgroups(&self, spec: &PipelineSpec<'_>) -> bool {
        let reflection = spec.stages[0].reflection;
        let [width, ..] = reflection.workgroup_size;
        let fills_chosen_size = spec
            .subgroup_size
            .is_some_and(|size| width.is_multiple_of(size));
        let has_matrices = reflection
            .required_features
            .contains(Feature::CooperativeMatrices);
        (fills_chosen_size || has_matrices)
            && self.features.whole.v13.compute_full_subgroups != vk::FALSE
    }
}

fn bind_point(spec: &PipelineSpec<'_>) -> vk::PipelineBindPoint {
    if spec.graphics.is_some() {
        vk::PipelineBindPoint::GRAPHICS
    } else if spec.ray_tracing.is_some() {
        vk::PipelineBindPoint::RAY_TRACING_KHR
    } else {
        vk::PipelineBindPoint::COMPUTE
    }
}
