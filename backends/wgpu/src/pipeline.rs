//! Compute and render pipelines.

use crate::bindings::{SetLayout, array_groups};
use crate::driver::Wgpu;
use crate::{convert, shader};
use rhi_core::backend::{GraphicsState, PipelineSpec};
use rhi_core::shader::{DataType, Reflection};
use rhi_core::{BlendFactor, CullMode, IndexFormat, Result, Topology, ensure};
use std::borrow::Cow;

pub(crate) struct Pipeline {
    pub kind: Kind,
    pub array_groups: Vec<u32>,
}

pub(crate) enum Kind {
    Compute(wgpu::ComputePipeline),
    Render(RenderPipeline),
}

pub(crate) struct RenderPipeline {
    raw: wgpu::RenderPipeline,
    /// In wgpu a pipeline for strips takes one index format, so this is its twin for 32-bit indices.
    wide_strips: Option<wgpu::RenderPipeline>,
    /// wgpu has no factor for the blend constant's alpha, so the alpha is given in every channel instead.
    pub spreads_blend_alpha: bool,
}

impl RenderPipeline {
    pub fn for_indices(&self, format: IndexFormat) -> &wgpu::RenderPipeline {
        self.wide_strips
            .as_ref()
            .filter(|_| format == IndexFormat::Uint32)
            .unwrap_or(&self.raw)
    }
}

impl Wgpu {
    pub(crate) fn new_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        layouts: &[SetLayout],
    ) -> Result<Pipeline> {
        let (label, array_groups) = (convert::label(spec.label), array_groups(layouts));
        let shader::Translation {
            modules,
            zeroes_shared_memory,
        } = shader::translate(spec, &array_groups)?;
        let immediate_size = modules
            .iter()
            .map(shader::immediate_size)
            .fold(spec.push_constant_size, u32::max);
        let modules: Vec<_> = modules
            .into_iter()
            .map(|module| self.compile(module))
            .collect();
        let arrays = layouts.iter().filter_map(|layout| layout.arrays.as_ref());
        let groups: Vec<_> = layouts
            .iter()
            .map(|layout| &layout.singles)
            .chain(arrays)
            .map(Some)
            .collect();
        let layout = wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &groups,
            immediate_size,
        };
        let layout = self.device.create_pipeline_layout(&layout);
        let kind = match spec.graphics {
            Some(state) => Kind::Render(self.render_pipeline(spec, state, &layout, &modules)?),
            None => Kind::Compute(self.device.create_compute_pipeline(
                &wgpu::ComputePipelineDescriptor {
                    label,
                    layout: Some(&layout),
                    module: &modules[0],
                    entry_point: None,
                    compilation_options: wgpu::PipelineCompilationOptions {
                        zero_initialize_workgroup_memory: zeroes_shared_memory,
                        ..Default::default()
                    },
                    cache: self.cache.as_ref(),
                },
            )),
        };
        Ok(Pipeline { kind, array_groups })
    }

    fn compile(&self, module: naga::Module) -> wgpu::ShaderModule {
        let desc = wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Naga(Cow::Owned(module)),
        };
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: false,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: every access is still checked. As on the other backends, shaders are trusted to end.
        unsafe { self.device.create_shader_module_trusted(desc, checks) }
    }

    fn render_pipeline(
        &self,
        spec: &PipelineSpec<'_>,
        state: &GraphicsState,
        layout: &wgpu::PipelineLayout,
        modules: &[wgpu::ShaderModule],
    ) -> Result<RenderPipeline> {
        let attributes = attributes(state, spec.stages[0].reflection)?;
        let buffers = state
            .vertex_buffers
            .iter()
            .zip(&attributes)
            .map(|(buffer, attributes)| {
                let step_mode = if buffer.step_rate == 0 {
                    wgpu::VertexStepMode::Vertex
                } else {
                    wgpu::VertexStepMode::Instance
                };
                Some(wgpu::VertexBufferLayout {
                    array_stride: buffer.stride.into(),
                    step_mode,
                    attributes,
                })
            });
        let (buffers, targets) = (buffers.collect::<Vec<_>>(), targets(state));
        let create = |strip_index_format| {
            self.device
                .create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                    label: convert::label(spec.label),
                    layout: Some(layout),
                    vertex: wgpu::VertexState {
                        module: &modules[0],
                        entry_point: None,
                        compilation_options: Default::default(),
                        buffers: &buffers,
                    },
                    primitive: wgpu::PrimitiveState {
                        strip_index_format,
                        ..primitive(state)
                    },
                    depth_stencil: depth_stencil(state),
                    multisample: wgpu::MultisampleState {
                        count: state.samples,
                        ..Default::default()
                    },
                    fragment: modules.get(1).map(|module| wgpu::FragmentState {
                        module,
                        entry_point: None,
                        compilation_options: Default::default(),
                        targets: &targets,
                    }),
                    multiview_mask: convert::multiview_mask(state.views),
                    cache: self.cache.as_ref(),
                })
        };
        let (spreads_blend_alpha, is_strip) = (spreads_blend_alpha(state)?, state.restarts());
        let raw = create(is_strip.then_some(wgpu::IndexFormat::Uint16));
        Ok(RenderPipeline {
            raw,
            wide_strips: is_strip.then(|| create(Some(wgpu::IndexFormat::Uint32))),
            spreads_blend_alpha,
        })
    }
}

fn attributes(
    state: &GraphicsState,
    vertex: &Reflection,
) -> Result<Vec<Vec<wgpu::VertexAttribute>>> {
    let convert = |attribute: &rhi_core::backend::Attribute| {
        let (format, shader_location) =
            (convert::vertex_format(attribute.format), attribute.location);
        let mut inputs = vertex
            .inputs
            .iter()
            .filter(|input| input.location == shader_location);
        let reads_w =
            inputs.any(|input| matches!(input.ty, DataType::Numeric(numeric) if numeric.rows == 4));
        ensure!(
            !(reads_w && attribute.format.components == 3 && attribute.format.bits == 16),
            Unsupported,
            "wgpu cannot give three 16-bit values to the four components at location {shader_location}; declare three"
        );
        Ok(wgpu::VertexAttribute {
            format,
            offset: attribute.offset.into(),
            shader_location,
        })
    };
    state
        .vertex_buffers
        .iter()
        .map(|buffer| buffer.attributes.iter().map(convert).collect())
        .collect()
}

fn primitive(state: &GraphicsState) -> wgpu::PrimitiveState {
    wgpu::PrimitiveState {
        topology: convert::topology(state.topology),
        front_face: convert::front_face(state.front_face),
        cull_mode: match state.cull_mode {
            CullMode::Front => Some(wgpu::Face::Front),
            CullMode::Back => Some(wgpu::Face::Back),
            _ => None,
        },
        unclipped_depth: state.depth_clamp,
        polygon_mode: if state.wireframe {
            wgpu::PolygonMode::Line
        } else {
            wgpu::PolygonMode::Fill
        },
        ..Default::default()
    }
}

fn depth_stencil(state: &GraphicsState) -> Option<wgpu::DepthStencilState> {
    let [read_mask, write_mask] = state.stencil_masks.map(u32::from);
    let stencil = state.stencil.map(|faces| faces.map(convert::stencil_face));
    let stencil = stencil.map(|[front, back]| wgpu::StencilState {
        front,
        back,
        read_mask,
        write_mask,
    });
    let is_biased = matches!(
        state.topology,
        Topology::Triangles | Topology::TriangleStrip
    );
    let (constant, slope_scale) = if is_biased {
        state.depth_bias
    } else {
        (0, 0.0)
    };
    state.depth_stencil.map(|format| wgpu::DepthStencilState {
        format: convert::format(format),
        depth_write_enabled: Some(state.depth_write),
        depth_compare: Some(convert::compare(state.depth_compare)),
        stencil: stencil.unwrap_or_default(),
        bias: wgpu::DepthBiasState {
            constant,
            slope_scale,
            clamp: 0.0,
        },
    })
}

fn targets(state: &GraphicsState) -> Vec<Option<wgpu::ColorTargetState>> {
    let component = |(source, destination, op)| wgpu::BlendComponent {
        src_factor: convert::blend_factor(source),
        dst_factor: convert::blend_factor(destination),
        operation: convert::blend_op(op),
    };
    let targets = state
        .colors
        .iter()
        .map(|(format, blend)| wgpu::ColorTargetState {
            format: convert::format(*format),
            blend: blend.blends().then(|| wgpu::BlendState {
                color: component(blend.color),
                alpha: component(blend.alpha),
            }),
            write_mask: wgpu::ColorWrites::from_bits_truncate(blend.mask_bits()),
        });
    targets.map(Some).collect()
}

fn spreads_blend_alpha(state: &GraphicsState) -> Result<bool> {
    use BlendFactor::*;
    let factors = || {
        state
            .colors
            .iter()
            .flat_map(|(_, blend)| [blend.color.0, blend.color.1])
    };
    let uses_alpha =
        factors().any(|factor| matches!(factor, ConstantAlpha | OneMinusConstantAlpha));
    let uses_color =
        factors().any(|factor| matches!(factor, ConstantColor | OneMinusConstantColor));
    ensure!(
        !(uses_alpha && uses_color),
        Unsupported,
        "wgpu cannot blend colours by both the blend constant and its alpha"
    );
    Ok(uses_alpha)
}
