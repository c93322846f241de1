//! Compute and graphics pipelines.

use crate::bindings::SetLayout;
use crate::convert::{self, Check, c_string};
use crate::driver::Vulkan;
use crate::formats;
use ash::vk;
use rhi_core::backend::{BlendState, GraphicsState, PipelineSpec, StencilState};
use rhi_core::{CullMode, Feature, FrontFace, Result, Stage, TextureFormat, Topology, ensure};
use std::sync::Arc;

#[derive(Clone, Copy, Default)]
pub(crate) struct Pipeline {
    pub raw: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub stages: vk::ShaderStageFlags,
}

impl Pipeline {
    /// # Safety
    /// Nothing may use it any more.
    pub unsafe fn destroy(self, device: &ash::Device) {
        // SAFETY: the caller's promise.
        unsafe {
            device.destroy_pipeline(self.raw, None);
            device.destroy_pipeline_layout(self.layout, None);
        }
    }
}

/// The mask of the first `views` layers, or none without multiview.
pub(crate) fn view_mask(views: u32) -> u32 {
    if views > 1 {
        u32::MAX >> (32 - views)
    } else {
        0
    }
}

impl Vulkan {
    pub(crate) fn new_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        layouts: &[Arc<SetLayout>],
    ) -> Result<Pipeline> {
        let stages = spec.stages.iter().fold(Default::default(), |all, one| {
            convert::stage(one.reflection.stage) | all
        });
        let sets: Vec<_> = layouts.iter().map(|layout| layout.raw).collect();
        let push = vk::PushConstantRange {
            stage_flags: stages,
            offset: 0,
            size: spec.push_constant_size,
        };
        let push = (push.size > 0).then_some(push);
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(push.as_slice());
        // SAFETY: the contract; the modules are needed only while compiling.
        unsafe {
            let layout = self
                .device
                .create_pipeline_layout(&info, None)
                .check("make a pipeline layout")?;
            let mut modules = Vec::new();
            let raw = self.compile(spec, layout, &mut modules);
            modules
                .into_iter()
                .for_each(|module| self.device.destroy_shader_module(module, None));
            let raw = raw.inspect_err(|_| self.device.destroy_pipeline_layout(layout, None))?;
            self.name(raw, spec.label);
            Ok(Pipeline {
                raw,
                layout,
                stages,
            })
        }
    }

    fn compile(
        &self,
        spec: &PipelineSpec<'_>,
        layout: vk::PipelineLayout,
        modules: &mut Vec<vk::ShaderModule>,
    ) -> Result<vk::Pipeline> {
        let names: Vec<_> = spec
            .stages
            .iter()
            .map(|stage| c_string(&stage.reflection.entry_point))
            .collect();
        let draws_points = spec
            .graphics
            .is_some_and(|state| state.topology == Topology::Points);
        let mut stages = Vec::new();
        for (stage, name) in spec.stages.iter().zip(&names) {
            let (mut module, kind) = (stage.module()?, stage.reflection.stage);
            self.enabled.check_shader(&module)?;
            let has_subgroups = self
                .properties
                .v11
                .subgroup_supported_stages
                .contains(convert::stage(kind));
            let needs_subgroups = stage
                .reflection
                .required_features
                .contains(Feature::Subgroups);
            ensure!(
                has_subgroups || !needs_subgroups,
                Unsupported,
                "this device has no subgroups in the {kind} stage"
            );
            let may_size_points = kind == Stage::Vertex
                || self
                    .enabled
                    .core
                    .shader_tessellation_and_geometry_point_size
                    != 0;
            if Some(kind) == spec.last_geometric_stage()
                && (draws_points || kind != Stage::Vertex)
                && may_size_points
            {
                module.default_point_size();
            }
            let words = module.words();
            // SAFETY: the words are a module whose capabilities the device has.
            let module = unsafe {
                self.device
                    .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)
            };
            modules.push(module.check("take a shader")?);
            let info = vk::PipelineShaderStageCreateInfo::default()
                .stage(convert::stage(kind))
                .name(name);
            stages.push(info.module(modules[stages.len()]));
        }
        let pipelines = match spec.graphics {
            Some(state) => self.compile_graphics(state, &stages, layout),
            None => {
                let info = vk::ComputePipelineCreateInfo::default()
                    .stage(stages[0])
                    .layout(layout);
                // SAFETY: the contract.
                unsafe {
                    self.device
                        .create_compute_pipelines(self.cache, &[info], None)
                }
                .map_err(|(_, code)| code)
            }
        };
        Ok(pipelines.check("compile the pipeline")?[0])
    }

    fn compile_graphics(
        &self,
        state: &GraphicsState,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        layout: vk::PipelineLayout,
    ) -> Result<Vec<vk::Pipeline>, vk::Result> {
        let (mut buffers, mut attributes, mut divisors) = (Vec::new(), Vec::new(), Vec::new());
        for (binding, buffer) in (0..).zip(&state.vertex_buffers) {
            let input_rate = if buffer.step_rate == 0 {
                vk::VertexInputRate::VERTEX
            } else {
                vk::VertexInputRate::INSTANCE
            };
            buffers.push(vk::VertexInputBindingDescription {
                binding,
                stride: buffer.stride,
                input_rate,
            });
            if buffer.step_rate > 1 {
                divisors.push(vk::VertexInputBindingDivisorDescriptionEXT {
                    binding,
                    divisor: buffer.step_rate,
                });
            }
            attributes.extend(buffer.attributes.iter().map(|attribute| {
                vk::VertexInputAttributeDescription {
                    location: attribute.location,
                    binding,
                    format: convert::vertex_format(attribute.format),
                    offset: attribute.offset,
                }
            }));
        }
        let mut rates = vk::PipelineVertexInputDivisorStateCreateInfoEXT::default()
            .vertex_binding_divisors(&divisors);
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&attributes);
        let input = if divisors.is_empty() {
            input
        } else {
            input.push_next(&mut rates)
        };
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(convert::topology(state.topology))
            .primitive_restart_enable(state.restarts());
        // With this origin, tessellated triangles wind as they do in OpenGL.
        let mut origin = vk::PipelineTessellationDomainOriginStateCreateInfo::default()
            .domain_origin(vk::TessellationDomainOrigin::LOWER_LEFT);
        let tessellation = vk::PipelineTessellationStateCreateInfo::default()
            .patch_control_points(if let Topology::Patches(size) = state.topology {
                size
            } else {
                1
            })
            .push_next(&mut origin);
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewport_count(1)
            .scissor_count(1);
        let (raster, depth_stencil) = (raster(state), depth_stencil(state));
        let samples = vk::SampleCountFlags::from_raw(state.samples);
        let multisample =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(samples);
        let (formats, blends): (Vec<_>, Vec<_>) = state
            .colors
            .iter()
            .map(|(format, state)| (formats::native(*format), blend(state)))
            .unzip();
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&[
            vk::DynamicState::VIEWPORT,
            vk::DynamicState::SCISSOR,
            vk::DynamicState::BLEND_CONSTANTS,
            vk::DynamicState::STENCIL_REFERENCE,
        ]);
        let format =
            |format: Option<TextureFormat>| format.map(crate::formats::native).unwrap_or_default();
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .view_mask(view_mask(state.views))
            .color_attachment_formats(&formats)
            .depth_attachment_format(format(state.depth_stencil))
            .stencil_attachment_format(format(
                state.depth_stencil.filter(|format| format.has_stencil()),
            ));
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth_stencil)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(layout)
            .push_next(&mut rendering);
        // SAFETY: the contract, and all that `info` points to outlives the call.
        unsafe {
            self.device
                .create_graphics_pipelines(self.cache, &[info], None)
        }
        .map_err(|(_, code)| code)
    }
}

fn raster(state: &GraphicsState) -> vk::PipelineRasterizationStateCreateInfo<'static> {
    vk::PipelineRasterizationStateCreateInfo::default()
        .depth_clamp_enable(state.depth_clamp)
        .polygon_mode(if state.wireframe {
            vk::PolygonMode::LINE
        } else {
            vk::PolygonMode::FILL
        })
        .cull_mode(match state.cull_mode {
            CullMode::Front => vk::CullModeFlags::FRONT,
            CullMode::Back => vk::CullModeFlags::BACK,
            _ => vk::CullModeFlags::NONE,
        })
        .front_face(match state.front_face {
            FrontFace::Clockwise => vk::FrontFace::CLOCKWISE,
            _ => vk::FrontFace::COUNTER_CLOCKWISE,
        })
        .depth_bias_enable(state.is_biased())
        .depth_bias_constant_factor(state.depth_bias.0 as f32)
        .depth_bias_slope_factor(state.depth_bias.1)
        .line_width(state.line_width)
}

fn depth_stencil(state: &GraphicsState) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let face = |face: StencilState| vk::StencilOpState {
        fail_op: convert::stencil_op(face.fail),
        pass_op: convert::stencil_op(face.pass),
        depth_fail_op: convert::stencil_op(face.depth_fail),
        compare_op: convert::compare_op(face.compare),
        compare_mask: state.stencil_masks[0].into(),
        write_mask: state.stencil_masks[1].into(),
        reference: 0,
    };
    let [front, back] = state
        .stencil
        .map(|faces| faces.map(face))
        .unwrap_or_default();
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(state.tests_depth())
        .depth_write_enable(state.depth_write)
        .depth_compare_op(convert::compare_op(state.depth_compare))
        .stencil_test_enable(state.stencil.is_some())
        .front(front)
        .back(back)
}

fn blend(state: &BlendState) -> vk::PipelineColorBlendAttachmentState {
    let (src_color_blend_factor, dst_color_blend_factor, color_blend_op) =
        convert::equation(state.color);
    let (src_alpha_blend_factor, dst_alpha_blend_factor, alpha_blend_op) =
        convert::equation(state.alpha);
    vk::PipelineColorBlendAttachmentState {
        blend_enable: state.blends().into(),
        src_color_blend_factor,
        dst_color_blend_factor,
        color_blend_op,
        src_alpha_blend_factor,
        dst_alpha_blend_factor,
        alpha_blend_op,
        color_write_mask: vk::ColorComponentFlags::from_raw(state.mask_bits()),
    }
}
