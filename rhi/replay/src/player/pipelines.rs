//! Makes pipelines.

use super::resources::binding_key;
use crate::catalog::Catalog;
use rhi_core::capture::format::{self, Key, Number, PipelineKind, Primitives};
use rhi_core::{
    Blend, ComputePipeline, ComputePipelineDesc, ConstantKey, GraphicsPipeline,
    GraphicsPipelineDesc, RayTracingPipeline, RayTracingPipelineDesc, Result, Rhi, Scalar, Shader,
    ShaderRecord, StencilFace, TargetLayout, Topology, VertexLayout, bail,
};

pub(super) enum AnyPipeline {
    Compute(ComputePipeline),
    Graphics(GraphicsPipeline),
    RayTracing(RayTracingPipeline),
    /// Its shaders would follow addresses that mean nothing here, so its commands are left out.
    Unplayable,
}

pub(super) fn scalar(number: Number) -> Scalar {
    match number {
        Number::Bool(value) => Scalar::Bool(value),
        Number::Int(value) => Scalar::Int(value),
        Number::Float(value) => Scalar::Float(value),
    }
}

/// Sets what every kind of description has.
macro_rules! with_common {
    ($desc:expr, $stored:ident) => {{
        let mut desc = $desc.label(&$stored.label);
        for constant in &$stored.constants {
            let key = match &constant.key {
                Key::Number(id) => ConstantKey::from(*id),
                Key::Name(name) => ConstantKey::from(name),
            };
            desc = desc.constant(key, scalar(constant.value));
        }
        for offset in &$stored.dynamic_offsets {
            desc = desc.dynamic_offset(offset.set, binding_key(&offset.key));
        }
        for block in &$stored.transient_blocks {
            desc = desc.transient_uniforms(block);
        }
        desc
    }};
}

impl AnyPipeline {
    pub fn make(rhi: &Rhi, stored: &format::Pipeline, catalog: &Catalog) -> Result<Self> {
        match &stored.kind {
            _ if stored.uses_addresses => Ok(Self::Unplayable),
            PipelineKind::Compute {
                shaders,
                workgroup_size,
                subgroup_size,
            } => {
                let mut desc = ComputePipelineDesc::new(packages(shaders, catalog)?[0]);
                for entry_point in &shaders.entry_points {
                    desc = desc.entry_point(&entry_point.name);
                }
                if let Some([x, y, z]) = *workgroup_size {
                    desc = desc.workgroup_size(x, y, z);
                }
                if let Some(size) = *subgroup_size {
                    desc = desc.subgroup_size(size);
                }
                rhi.new_compute_pipeline(with_common!(desc, stored))
                    .map(Self::Compute)
            }
            PipelineKind::Graphics(graphics) => rhi
                .new_graphics_pipeline(with_common!(graphics_desc(graphics, catalog)?, stored))
                .map(Self::Graphics),
            PipelineKind::RayTracing {
                records,
                max_recursion,
            } => {
                let desc = ray_tracing_desc(records, catalog)?.max_recursion(*max_recursion);
                rhi.new_ray_tracing_pipeline(with_common!(desc, stored))
                    .map(Self::RayTracing)
            }
        }
    }
}

/// There is at least one.
fn packages<'a>(shaders: &format::Shaders, catalog: &'a Catalog) -> Result<Vec<&'a Shader>> {
    if shaders.packages.is_empty() {
        bail!(
            InvalidInput,
            "the capture is damaged: a pipeline has no shader"
        );
    }
    shaders
        .packages
        .iter()
        .map(|&id| catalog.shader(id))
        .collect()
}

pub(super) fn target_layout(stored: &format::TargetLayout) -> TargetLayout {
    let mut layout = TargetLayout::new(stored.colors.iter().map(|format| format.0))
        .samples(stored.samples)
        .views(stored.views);
    if let Some(format) = stored.depth_stencil {
        layout = layout.depth_stencil(format.0);
    }
    if stored.has_shading_rate_image {
        layout.shading_rate_image()
    } else {
        layout
    }
}

fn graphics_desc(stored: &format::Graphics, catalog: &Catalog) -> Result<GraphicsPipelineDesc> {
    let packages = packages(&stored.shaders, catalog)?;
    let [read_mask, write_mask] = stored.stencil_masks;
    let [rate_width, rate_height] = stored.shading_rate;
    let topology = match stored.primitives {
        Primitives::Plain(topology) => topology.0,
        Primitives::Patches(points) => Topology::Patches(points),
    };
    let mut desc = GraphicsPipelineDesc::new(packages[0], target_layout(&stored.target))
        .topology(topology)
        .cull_mode(stored.cull_mode.0)
        .front_face(stored.front_face.0)
        .wireframe(stored.is_wireframe)
        .line_width(stored.line_width)
        .depth_bias(stored.depth_bias_constant, stored.depth_bias_slope)
        .depth_bias_clamp(stored.depth_bias_clamp)
        .depth_clamp(stored.clamps_depth)
        .depth_test_read_only(stored.depth_compare.0)
        .stencil_masks(read_mask, write_mask)
        .alpha_to_coverage(stored.has_alpha_to_coverage)
        .sample_mask(stored.sample_mask)
        .shading_rate(rate_width, rate_height)
        .blend(blend(&stored.blend));
    if stored.writes_depth {
        desc = desc.depth_test(stored.depth_compare.0);
    }
    if let Some([front, back]) = &stored.stencil {
        desc = desc.stencil_test(stencil_face(front), stencil_face(back));
    }
    for package in &packages[1..] {
        desc = desc.shader(package);
    }
    for entry_point in &stored.shaders.entry_points {
        desc = desc.entry_point(entry_point.stage.0, &entry_point.name);
    }
    for layout in &stored.vertex_layouts {
        desc = desc.vertex_buffer(vertex_layout(layout));
    }
    for own in &stored.target_blends {
        desc = desc.target_blend(own.attachment, blend(&own.blend));
    }
    Ok(desc)
}

fn vertex_layout(stored: &format::VertexLayout) -> VertexLayout {
    let mut layout = VertexLayout::per_vertex(stored.stride);
    if let Some(rate) = stored.step_rate {
        layout = layout.step_rate(rate);
    }
    for attribute in &stored.attributes {
        layout = layout.attribute(attribute.location, attribute.format.0, attribute.offset);
    }
    layout
}

fn stencil_face(stored: &format::StencilFace) -> StencilFace {
    StencilFace::new(stored.compare.0)
        .on_fail(stored.fail.0)
        .on_depth_fail(stored.depth_fail.0)
        .on_pass(stored.pass.0)
}

fn blend(format::Blend { color, alpha, mask }: &format::Blend) -> Blend {
    Blend::new(color.source.0, color.destination.0, color.op.0)
        .alpha(alpha.source.0, alpha.destination.0, alpha.op.0)
        .write_mask(mask.0)
}

fn ray_tracing_desc(
    records: &[Vec<format::ShaderRecord>; 4],
    catalog: &Catalog,
) -> Result<RayTracingPipelineDesc> {
    let [generation, misses, hits, callables] = records;
    let [generation] = &generation[..] else {
        bail!(
            InvalidInput,
            "the capture is damaged: a pipeline does not have one ray generation shader"
        );
    };
    let mut desc = RayTracingPipelineDesc::new(shader_record(generation, catalog)?);
    for record in misses {
        desc = desc.miss(shader_record(record, catalog)?);
    }
    for record in hits {
        desc = desc.hit(shader_record(record, catalog)?);
    }
    for record in callables {
        desc = desc.callable(shader_record(record, catalog)?);
    }
    Ok(desc)
}

fn shader_record(stored: &format::ShaderRecord, catalog: &Catalog) -> Result<ShaderRecord> {
    let packages = packages(&stored.shaders, catalog)?;
    let mut record = ShaderRecord::new(packages[0]).data_bytes(&stored.data);
    for package in &packages[1..] {
        record = record.shader(package);
    }
    for entry_point in &stored.shaders.entry_points {
        record = record.entry_point(entry_point.stage.0, &entry_point.name);
    }
    Ok(record)
}
