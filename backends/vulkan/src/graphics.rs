//! Translates the fixed-function state of graphics pipelines.

use crate::convert;
use crate::driver::Vulkan;
use crate::formats::texture_format;
use ash::vk;
use rhi_core::backend::{BlendState, GraphicsState, StencilState, VertexBufferState};
use rhi_core::{Topology, ensure};

/// The state that commands set, rather than the pipeline.
const DYNAMIC_STATES: [vk::DynamicState; 4] = [
    vk::DynamicState::VIEWPORT,
    vk::DynamicState::SCISSOR,
    vk::DynamicState::BLEND_CONSTANTS,
    vk::DynamicState::STENCIL_REFERENCE,
];

impl Vulkan {
    /// Fails if a portability subset lacks some of a pipeline's state.
    pub(crate) fn check_subset_allows(&self, state: &GraphicsState) -> rhi_core::Result<()> {
        let features = &self.features;
        ensure!(
            features.is_in_subset(features.subset.vertex_attribute_access_beyond_stride)
                || state.vertex_buffers.iter().all(|buffer| buffer.stride > 0),
            Unsupported,
            "this device takes no vertex stride of 0; store the value once for each instance"
        );
        if features.is_in_subset(features.subset.constant_alpha_color_blend_factors) {
            return Ok(());
        }
        let lacking = [
            vk::BlendFactor::CONSTANT_ALPHA,
            vk::BlendFactor::ONE_MINUS_CONSTANT_ALPHA,
        ];
        for target in &state.colors {
            let blend = blend_attachment(&target.blend);
            ensure!(
                !lacking.contains(&blend.src_color_blend_factor)
                    && !lacking.contains(&blend.dst_color_blend_factor),
                Unsupported,
                "this device cannot blend colours by the constant's alpha; put that value in the constant's colour"
            );
        }
        Ok(())
    }

    /// Creates a graphics pipeline for dynamic rendering.
    ///
    /// # Safety
    /// `state` must be within the device's capabilities and agree with `stages`, whose modules must
    /// be alive. `layout` must cover all that the stages use.
    pub(crate) unsafe fn compile_graphics(
        &self,
        state: &GraphicsState,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline, vk::Result> {
        let vertex_layout = VertexLayout::new(&state.vertex_buffers);
        let mut divisors = vk::PipelineVertexInputDivisorStateCreateInfoEXT::default()
            .vertex_binding_divisors(&vertex_layout.divisors);
        let mut vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&vertex_layout.bindings)
            .vertex_attribute_descriptions(&vertex_layout.attributes);
        if !vertex_layout.divisors.is_empty() {
            vertex_input = vertex_input.push_next(&mut divisors);
        }
        let input_assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(convert::topology(state.topology))
            .primitive_restart_enable(state.restarts());

        // With this origin, tessellated triangles wind as they do in OpenGL.
        let mut domain_origin = vk::PipelineTessellationDomainOriginStateCreateInfo::default()
            .domain_origin(vk::TessellationDomainOrigin::LOWER_LEFT);
        let patch_size = match state.topology {
            Topology::Patches(size) => size,
            _ => 1,
        };
        let tessellation = vk::PipelineTessellationStateCreateInfo::default()
            .patch_control_points(patch_size)
            .push_next(&mut domain_origin);

        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewport_count(state.viewports)
            .scissor_count(state.viewports);
        // This is the rule of OpenGL, Direct3D and Metal. By default Vulkan draws a line as a
        // quadrangle, which covers other pixels at its ends. With several samples they all do that.
        let mut line_rule = vk::PipelineRasterizationLineStateCreateInfoEXT::default()
            .line_rasterization_mode(vk::LineRasterizationModeEXT::BRESENHAM);
        let mut rasterization = rasterization_state(state);
        if state.samples == 1 && self.features.lines.bresenham_lines != vk::FALSE {
            rasterization = rasterization.push_next(&mut line_rule);
        }
        // There is a word of the mask for each 32 samples.
        let sample_mask = [state.sample_mask, u32::MAX];
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .sample_mask(&sample_mask)
            .alpha_to_coverage_enable(state.alpha_to_coverage)
            .rasterization_samples(vk::SampleCountFlags::from_raw(state.samples));
        let depth_stencil = depth_stencil_state(state);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&DYNAMIC_STATES);

        let mut color_formats = Vec::new();
        let mut blend_attachments = Vec::new();
        for target in &state.colors {
            color_formats.push(texture_format(target.format));
            blend_attachments.push(blend_attachment(&target.blend));
        }
        let color_blend =
            vk::PipelineColorBlendStateCreateInfo::default().attachments(&blend_attachments);
        let mut rendering = rendering_info(state, &color_formats);

        let mut shading_rate = shading_rate_state(state);
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth_stencil)
            .color_blend_state(&color_blend)
            .dynamic_state(&dynamic)
            .layout(layout)
            .push_next(&mut rendering);
        if !state.is_mesh {
            info = info
                .vertex_input_state(&vertex_input)
                .input_assembly_state(&input_assembly)
                .tessellation_state(&tessellation);
        }
        if let Some((render_pass, subpass)) = state.native_pass() {
            info = info
                .render_pass(vk::Handle::from_raw(render_pass))
                .subpass(subpass);
        }
        if state.has_shading_rate_image() {
            info =
                info.flags(vk::PipelineCreateFlags::RENDERING_FRAGMENT_SHADING_RATE_ATTACHMENT_KHR);
        }
        if state.has_shading_rate_image() || state.shading_rate != [1, 1] {
            info = info.push_next(&mut shading_rate);
        }
        // SAFETY: the state agrees with the stages and the layout, and everything that `info`
        // points to outlives the call.
        let pipelines = unsafe {
            self.device
                .create_graphics_pipelines(self.pipeline_cache, &[info], None)
        };
        pipelines
            .map(|pipelines| pipelines[0])
            .map_err(|(_, code)| code)
    }
}

/// The arrays that describe a pipeline's vertex input.
#[derive(Default)]
struct VertexLayout {
    bindings: Vec<vk::VertexInputBindingDescription>,
    attributes: Vec<vk::VertexInputAttributeDescription>,
    /// The step rates above 1, which need `VK_EXT_vertex_attribute_divisor`.
    divisors: Vec<vk::VertexInputBindingDivisorDescriptionEXT>,
}

impl VertexLayout {
    fn new(buffers: &[VertexBufferState]) -> Self {
        let mut layout = Self::default();
        for (binding, buffer) in (0..).zip(buffers) {
            let input_rate = if buffer.step_rate == 0 {
                vk::VertexInputRate::VERTEX
            } else {
                vk::VertexInputRate::INSTANCE
            };
            layout.bindings.push(vk::VertexInputBindingDescription {
                binding,
                stride: buffer.stride,
                input_rate,
            });
            if buffer.step_rate > 1 {
                layout
                    .divisors
                    .push(vk::VertexInputBindingDivisorDescriptionEXT {
                        binding,
                        divisor: buffer.step_rate,
                    });
            }
            for attribute in &buffer.attributes {
                layout.attributes.push(vk::VertexInputAttributeDescription {
                    location: attribute.location,
                    binding,
                    format: convert::vertex_format(attribute.format),
                    offset: attribute.offset,
                });
            }
        }
        layout
    }
}

fn rasterization_state<'a>(state: &GraphicsState) -> vk::PipelineRasterizationStateCreateInfo<'a> {
    let polygon_mode = if state.wireframe {
        vk::PolygonMode::LINE
    } else {
        vk::PolygonMode::FILL
    };
    vk::PipelineRasterizationStateCreateInfo::default()
        .depth_clamp_enable(state.depth_clamp)
        .polygon_mode(polygon_mode)
        .cull_mode(convert::cull_mode(state.cull_mode))
        .front_face(convert::front_face(state.front_face))
        .depth_bias_enable(state.is_biased())
        .depth_bias_constant_factor(state.depth_bias.constant as f32)
        .depth_bias_slope_factor(state.depth_bias.slope)
        .depth_bias_clamp(state.depth_bias.clamp)
        .line_width(state.line_width)
}

fn shading_rate_state(
    state: &GraphicsState,
) -> vk::PipelineFragmentShadingRateStateCreateInfoKHR<'static> {
    use vk::FragmentShadingRateCombinerOpKHR as Combiner;
    let of_image = if state.has_shading_rate_image() {
        Combiner::REPLACE
    } else {
        Combiner::KEEP
    };
    vk::PipelineFragmentShadingRateStateCreateInfoKHR::default()
        .fragment_size(convert::extent_2d(state.shading_rate))
        .combiner_ops([Combiner::KEEP, of_image])
}

fn depth_stencil_state(state: &GraphicsState) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let info = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(state.tests_depth())
        .depth_write_enable(state.depth_write)
        .depth_compare_op(convert::compare_op(state.depth_compare));
    let Some([front, back]) = state.stencil else {
        return info;
    };
    info.stencil_test_enable(true)
        .front(stencil_face(front, state))
        .back(stencil_face(back, state))
}

fn stencil_face(face: StencilState, state: &GraphicsState) -> vk::StencilOpState {
    vk::StencilOpState {
        fail_op: convert::stencil_op(face.fail),
        pass_op: convert::stencil_op(face.pass),
        depth_fail_op: convert::stencil_op(face.depth_fail),
        compare_op: convert::compare_op(face.compare),
        compare_mask: state.stencil_read_mask.into(),
        write_mask: state.stencil_write_mask.into(),
        // The reference is dynamic state.
        reference: 0,
    }
}

fn blend_attachment(state: &BlendState) -> vk::PipelineColorBlendAttachmentState {
    vk::PipelineColorBlendAttachmentState {
        blend_enable: state.blends().into(),
        src_color_blend_factor: convert::blend_factor(state.color.source),
        dst_color_blend_factor: convert::blend_factor(state.color.destination),
        color_blend_op: convert::blend_op(state.color.op),
        src_alpha_blend_factor: convert::blend_factor(state.alpha.source),
        dst_alpha_blend_factor: convert::blend_factor(state.alpha.destination),
        alpha_blend_op: convert::blend_op(state.alpha.op),
        color_write_mask: vk::ColorComponentFlags::from_raw(state.mask_bits()),
    }
}

/// Describes the attachments of the passes that the pipeline can be used in.
fn rendering_info<'a>(
    state: &GraphicsState,
    color_formats: &'a [vk::Format],
) -> vk::PipelineRenderingCreateInfo<'a> {
    let mut info = vk::PipelineRenderingCreateInfo::default()
        .view_mask(state.view_mask)
        .color_attachment_formats(color_formats);
    if let Some(format) = state.depth_stencil {
        info = info.depth_attachment_format(texture_format(format));
        if format.has_stencil() {
            info = info.stencil_attachment_format(texture_format(format));
        }
    }
    info
}
