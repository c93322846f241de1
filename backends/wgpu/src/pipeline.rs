//! Compute and render pipelines.

use crate::bindings::{self, SetLayout};
use crate::driver::Wgpu;
use crate::render::IDLE_ATTACHMENT;
use crate::{convert, shader};
use rhi_core::backend::{
    Attribute, BlendState, Equation, GraphicsState, PipelineSpec, VertexBufferState,
};
use rhi_core::shader::{DataType, Reflection};
use rhi_core::{BlendFactor, IndexFormat, Result, TextureFormat, ensure};

use std::num::NonZeroU32;

/// A compiled pipeline.
pub(crate) struct Pipeline {
    pub kind: PipelineKind,
    /// For each set, the index of the bind group that holds its arrays. See [`bindings`].
    pub array_groups: Vec<u32>,
    /// The index of the bind group that stands in for its [push constants](crate::push_constants), if one does.
    pub push_group: Option<u32>,
}

/// The native objects of a compute or a render pipeline.
pub(crate) enum PipelineKind {
    Compute(wgpu::ComputePipeline),
    Render(RenderPipeline),
}

/// A render pipeline, with what a pass has to know to draw with it.
pub(crate) struct RenderPipeline {
    raw: wgpu::RenderPipeline,
    /// In wgpu, a pipeline for strips takes only one index format. For those, `raw` takes 16-bit indices and this
    /// second pipeline takes 32-bit ones.
    for_uint32_strips: Option<wgpu::RenderPipeline>,
    /// Whether the blend constant has to be set with its alpha in every channel. This stands in for the factors of
    /// the constant's alpha, which wgpu lacks.
    pub spreads_blend_alpha: bool,
}

impl RenderPipeline {
    /// Returns the native pipeline to use while indices of this format are bound.
    pub fn for_indices(&self, format: IndexFormat) -> &wgpu::RenderPipeline {
        match &self.for_uint32_strips {
            Some(pipeline) if format == IndexFormat::Uint32 => pipeline,
            _ => &self.raw,
        }
    }
}

impl Wgpu {
    /// Translates a pipeline's shaders and compiles it.
    pub(crate) fn new_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        set_layouts: &[SetLayout],
    ) -> Result<Pipeline> {
        let array_groups = bindings::array_groups(set_layouts);

        let mut groups = bindings::groups(set_layouts);
        let mut push_group = None;
        if spec.push_constant_size > 0 && !self.has_immediates {
            push_group = Some(groups.len() as u32);
            groups.push(Some(self.push_layout()));
            let most = self.device.limits().max_bind_groups;
            ensure!(
                groups.len() <= most as usize,
                LimitExceeded,
                "on this device push constants take one of its {most} sets; use one set fewer"
            );
        }
        let translation =
            shader::translate(spec, &array_groups, push_group, self.features, self.api)?;

        let mut immediate_size = if push_group.is_some() {
            0
        } else {
            spec.push_constant_size
        };
        let mut modules = Vec::new();
        for module in translation.modules {
            immediate_size = immediate_size.max(shader::immediate_size(&module));
            modules.push(self.new_shader_module(module)?);
        }
        let layout = self
            .device
            .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: convert::label(spec.label),
                bind_group_layouts: &groups,
                immediate_size,
            });

        let kind = match spec.graphics {
            Some(state) => {
                PipelineKind::Render(self.new_render_pipeline(spec, state, &layout, &modules)?)
            }
            None => {
                let desc = wgpu::ComputePipelineDescriptor {
                    label: convert::label(spec.label),
                    layout: Some(&layout),
                    module: &modules[0],
                    entry_point: None,
                    compilation_options: wgpu::PipelineCompilationOptions {
                        zero_initialize_workgroup_memory: translation.zeroes_shared_memory,
                        ..Default::default()
                    },
                    cache: self.pipeline_cache.as_ref(),
                };
                PipelineKind::Compute(self.device.create_compute_pipeline(&desc))
            }
        };
        Ok(Pipeline {
            kind,
            array_groups,
            push_group,
        })
    }

    fn new_shader_module(&self, module: naga::Module) -> Result<wgpu::ShaderModule> {
        let desc = wgpu::ShaderModuleDescriptor {
            label: None,
            source: self.shader_source(module)?,
        };
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: false,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: every access is still checked. As on the other backends, shaders are trusted to end.
        Ok(unsafe { self.device.create_shader_module_trusted(desc, checks) })
    }

    #[cfg(not(target_family = "wasm"))]
    fn shader_source(&self, module: naga::Module) -> Result<wgpu::ShaderSource<'static>> {
        Ok(wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module)))
    }

    /// Compiles a render pipeline. `modules` has the vertex stage, and then the fragment stage if there is one.
    fn new_render_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        state: &GraphicsState,
        layout: &wgpu::PipelineLayout,
        modules: &[wgpu::ShaderModule],
    ) -> Result<RenderPipeline> {
        let vertex_reflection = spec.stages[0].reflection;
        let mut attributes = Vec::new();
        for buffer in &state.vertex_buffers {
            ensure!(
                buffer.stride > 0
                    || buffer.attributes.is_empty()
                    || !self.workarounds.refuses_stride_of_zero,
                Unsupported,
                "WebGL 2 has no vertex stride of 0; give the value as a uniform"
            );
            attributes.push(vertex_attributes(buffer, vertex_reflection)?);
        }
        let mut vertex_buffers = Vec::new();
        for (buffer, attributes) in state.vertex_buffers.iter().zip(&attributes) {
            vertex_buffers.push(Some(vertex_buffer_layout(buffer, attributes)));
        }
        let mut targets = Vec::new();
        for target in &state.colors {
            targets.push(Some(color_target(target.format, &target.blend)));
        }
        let spreads_blend_alpha = spreads_blend_alpha(state)?;

        let mut desc = wgpu::RenderPipelineDescriptor {
            label: convert::label(spec.label),
            layout: Some(layout),
            vertex: wgpu::VertexState {
                module: &modules[0],
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &vertex_buffers,
            },
            primitive: primitive_state(state),
            depth_stencil: depth_stencil_state(state),
            multisample: wgpu::MultisampleState {
                count: state.samples,
                mask: u64::from(state.sample_mask) | !u64::from(u32::MAX),
                alpha_to_coverage_enabled: state.alpha_to_coverage,
            },
            fragment: modules.get(1).map(|module| wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &targets,
            }),
            multiview_mask: NonZeroU32::new(state.view_mask),
            cache: self.pipeline_cache.as_ref(),
        };
        let raw = self.device.create_render_pipeline(&desc);
        let mut for_uint32_strips = None;
        if state.restarts() {
            desc.primitive.strip_index_format = Some(wgpu::IndexFormat::Uint32);
            for_uint32_strips = Some(self.device.create_render_pipeline(&desc));
        }
        Ok(RenderPipeline {
            raw,
            for_uint32_strips,
            spreads_blend_alpha,
        })
    }
}

fn vertex_attributes(
    buffer: &VertexBufferState,
    vertex_reflection: &Reflection,
) -> Result<Vec<wgpu::VertexAttribute>> {
    let mut attributes = Vec::new();
    for attribute in &buffer.attributes {
        check_fourth_component(attribute, vertex_reflection)?;
        attributes.push(wgpu::VertexAttribute {
            format: convert::vertex_format(attribute.format),
            offset: attribute.offset.into(),
            shader_location: attribute.location,
        });
    }
    Ok(attributes)
}

/// Refuses a shader that would see the padding after three 16-bit values, which [`convert::vertex_format`] reads as
/// a fourth.
fn check_fourth_component(attribute: &Attribute, vertex_reflection: &Reflection) -> Result<()> {
    let location = attribute.location;
    let is_widened = attribute.format.components == 3 && attribute.format.bits == 16;
    let shader_reads_four = vertex_reflection.inputs.iter().any(|input| {
        input.location == location
            && matches!(input.ty, DataType::Numeric(numeric) if numeric.rows == 4)
    });
    ensure!(
        !(is_widened && shader_reads_four),
        Unsupported,
        "wgpu cannot give three 16-bit values to the four components at location {location}; declare three"
    );
    Ok(())
}

fn vertex_buffer_layout<'a>(
    buffer: &VertexBufferState,
    attributes: &'a [wgpu::VertexAttribute],
) -> wgpu::VertexBufferLayout<'a> {
    let step_mode = if buffer.step_rate == 0 {
        wgpu::VertexStepMode::Vertex
    } else {
        wgpu::VertexStepMode::Instance
    };
    wgpu::VertexBufferLayout {
        array_stride: buffer.stride.into(),
        step_mode,
        attributes,
    }
}

/// Translates the state of the rasterizer. Strips get 16-bit indices.
fn primitive_state(state: &GraphicsState) -> wgpu::PrimitiveState {
    let polygon_mode = if state.wireframe {
        wgpu::PolygonMode::Line
    } else {
        wgpu::PolygonMode::Fill
    };
    wgpu::PrimitiveState {
        topology: convert::topology(state.topology),
        strip_index_format: state.restarts().then_some(wgpu::IndexFormat::Uint16),
        front_face: convert::front_face(state.front_face),
        cull_mode: convert::cull_mode(state.cull_mode),
        unclipped_depth: state.depth_clamp,
        polygon_mode,
        ..Default::default()
    }
}

fn depth_stencil_state(state: &GraphicsState) -> Option<wgpu::DepthStencilState> {
    let format = if state.has_no_attachments() {
        IDLE_ATTACHMENT
    } else {
        state.depth_stencil?
    };
    Some(wgpu::DepthStencilState {
        format: convert::format(format),
        depth_write_enabled: Some(state.depth_write),
        depth_compare: Some(convert::compare(state.depth_compare)),
        stencil: stencil_state(state),
        bias: depth_bias(state),
    })
}

fn stencil_state(state: &GraphicsState) -> wgpu::StencilState {
    let Some([front, back]) = state.stencil else {
        return wgpu::StencilState::default();
    };
    wgpu::StencilState {
        front: convert::stencil_face(front),
        back: convert::stencil_face(back),
        read_mask: state.stencil_read_mask.into(),
        write_mask: state.stencil_write_mask.into(),
    }
}

fn depth_bias(state: &GraphicsState) -> wgpu::DepthBiasState {
    wgpu::DepthBiasState {
        constant: state.depth_bias.constant,
        slope_scale: state.depth_bias.slope,
        clamp: state.depth_bias.clamp,
    }
}

fn color_target(format: TextureFormat, blend: &BlendState) -> wgpu::ColorTargetState {
    wgpu::ColorTargetState {
        format: convert::format(format),
        blend: blend.blends().then(|| wgpu::BlendState {
            color: blend_component(blend.color),
            alpha: blend_component(blend.alpha),
        }),
        write_mask: wgpu::ColorWrites::from_bits_truncate(blend.mask_bits()),
    }
}

fn blend_component(equation: Equation) -> wgpu::BlendComponent {
    wgpu::BlendComponent {
        src_factor: convert::blend_factor(equation.source),
        dst_factor: convert::blend_factor(equation.destination),
        operation: convert::blend_op(equation.op),
    }
}

/// Works out [`RenderPipeline::spreads_blend_alpha`], and refuses a pipeline that needs the constant's colour too.
fn spreads_blend_alpha(state: &GraphicsState) -> Result<bool> {
    let mut uses_constant_alpha = false;
    let mut uses_constant_color = false;
    // The equation for alpha gets the constant's alpha either way, so only the one for colour matters.
    for target in &state.colors {
        let equation = target.blend.color;
        for factor in [equation.source, equation.destination] {
            match factor {
                BlendFactor::ConstantAlpha | BlendFactor::OneMinusConstantAlpha => {
                    uses_constant_alpha = true
                }
                BlendFactor::ConstantColor | BlendFactor::OneMinusConstantColor => {
                    uses_constant_color = true
                }
                _ => {}
            }
        }
    }
    ensure!(
        !(uses_constant_alpha && uses_constant_color),
        Unsupported,
        "wgpu cannot blend colours by both the blend constant and its alpha"
    );
    Ok(uses_constant_alpha)
}
