//! Describes each kind of object for the file.

use super::format::{self, Definition, Id};
use super::{Flags, Name, Object, Tape};
use crate::backend::TableKind;
use crate::pipeline::{Common, ConstantKey, GraphicsPipelineDesc, Pipeline, ShaderRecord, Source};
use crate::types::{
    Blend, Equation, SamplerState, StencilState, TargetLayout, TextureSpec, Topology, VertexLayout,
};
use rhi_shader::{Shader, Stage};

/// Gives the id of a shader package, after defining that if it is new.
pub(super) type NameShader<'a> = dyn FnMut(&Shader) -> Id + 'a;

/// Describes an object that the tape mentions.
pub(super) fn define(
    object: &Object,
    tape: &mut Tape,
    name_shader: &mut NameShader<'_>,
) -> Definition {
    match object {
        Object::Buffer(buffer) => Definition::Buffer {
            label: buffer.label().into(),
            usage: Flags(buffer.usage()),
            size: buffer.size(),
        },
        Object::Texture(handle) => Definition::Texture(texture(handle.spec())),
        Object::Sampler(handle) => Definition::Sampler(sampler(handle.state())),
        Object::Bindings(set) => Definition::Bindings(tape.bindings(set.bindings())),
        Object::Pipeline(handle) => Definition::Pipeline(Box::new(pipeline(handle, name_shader))),
        Object::List(list) => match &list.layout {
            Some(layout) => Definition::DrawList {
                layout: target_layout(layout),
                calls: list.calls.clone(),
            },
            None => Definition::CommandList(list.calls.clone()),
        },
        Object::Table(table) => Definition::Table {
            label: table.label().into(),
            kind: match table.desc().kind {
                TableKind::Textures(kind) => Some(Name(kind)),
                TableKind::Buffers => None,
            },
            slots: table.slots(),
        },
        Object::Blas(blas) => Definition::Blas {
            label: blas.label().into(),
            geometries: tape.geometries(blas),
            is_updatable: blas.source().is_some_and(|source| source.is_updatable),
        },
        Object::Tlas(tlas) => Definition::Tlas {
            label: tlas.label().into(),
            max_instances: tlas.max_instances(),
        },
    }
}

fn texture(spec: &TextureSpec) -> format::Texture {
    format::Texture {
        label: spec.label.clone(),
        kind: Name(spec.kind),
        format: Name(spec.format),
        size: spec.size,
        layers: spec.layers,
        levels: spec.levels,
        samples: spec.samples,
        usage: Flags(spec.usage),
    }
}

fn sampler(state: &SamplerState) -> format::Sampler {
    format::Sampler {
        label: state.label.clone(),
        filters: state.filters().map(Name),
        address_modes: state.address_modes.map(Name),
        border_color: Name(state.border_color),
        compare: state.compare.map(Name),
        anisotropy: state.anisotropy,
        lod_range: state.lod_range,
        lod_bias: state.lod_bias,
    }
}

fn pipeline(pipeline: &Pipeline, name_shader: &mut NameShader<'_>) -> format::Pipeline {
    let source = pipeline.recipe.source.as_deref();
    match source.expect("a tape names only the pipelines of its own device") {
        Source::Compute(desc) => {
            let chosen = desc.entry_point.iter().map(|name| (Stage::Compute, name));
            let kind = format::PipelineKind::Compute {
                shaders: shaders(std::slice::from_ref(&desc.shader), chosen, name_shader),
                workgroup_size: desc.workgroup_size,
                subgroup_size: desc.subgroup_size,
            };
            with_common(pipeline, &desc.common, kind)
        }
        Source::Graphics(desc) => {
            let kind = format::PipelineKind::Graphics(Box::new(graphics(desc, name_shader)));
            with_common(pipeline, &desc.common, kind)
        }
        Source::RayTracing(desc) => {
            let lists = [
                std::slice::from_ref(&desc.generation),
                &desc.misses,
                &desc.hits,
                &desc.callables,
            ];
            let records = lists.map(|list| {
                list.iter()
                    .map(|record| shader_record(record, name_shader))
                    .collect()
            });
            let kind = format::PipelineKind::RayTracing {
                records,
                max_recursion: desc.max_recursion,
            };
            with_common(pipeline, &desc.common, kind)
        }
    }
}

fn with_common(
    pipeline: &Pipeline,
    common: &Common,
    kind: format::PipelineKind,
) -> format::Pipeline {
    let mut constants = Vec::new();
    for constant in &common.constants {
        let key = match &constant.key {
            ConstantKey::Id(id) => format::Key::Number(*id),
            ConstantKey::Name(name) => format::Key::Name(name.to_string()),
        };
        constants.push(format::Constant {
            key,
            value: constant.value.into(),
        });
    }
    let offsets = common.dynamic_offsets.iter();
    format::Pipeline {
        label: common.label.clone(),
        constants,
        dynamic_offsets: offsets
            .map(|offset| format::DynamicOffset {
                set: offset.set,
                key: (&offset.binding).into(),
            })
            .collect(),
        transient_blocks: common.transient_blocks.clone(),
        uses_addresses: pipeline.stage_with_addresses.is_some(),
        kind,
    }
}

fn shaders<'a>(
    packages: &[Shader],
    chosen: impl Iterator<Item = (Stage, &'a String)>,
    name_shader: &mut NameShader<'_>,
) -> format::Shaders {
    format::Shaders {
        packages: packages.iter().map(name_shader).collect(),
        entry_points: chosen
            .map(|(stage, name)| format::EntryPoint {
                stage: Name(stage),
                name: name.clone(),
            })
            .collect(),
    }
}

fn shader_record(record: &ShaderRecord, name_shader: &mut NameShader<'_>) -> format::ShaderRecord {
    let chosen = record
        .entry_points
        .iter()
        .map(|(&stage, name)| (stage, name));
    format::ShaderRecord {
        shaders: shaders(&record.shaders, chosen, name_shader),
        data: record.data.clone().into(),
    }
}

fn graphics(desc: &GraphicsPipelineDesc, name_shader: &mut NameShader<'_>) -> format::Graphics {
    let state = &desc.state;
    let chosen = desc
        .entry_points
        .iter()
        .map(|entry| (entry.stage, &entry.name));
    let target_blends = desc.target_blends.iter();
    format::Graphics {
        shaders: shaders(&desc.shaders, chosen, name_shader),
        target: target_layout(&state.target),
        vertex_layouts: desc.vertex_layouts.iter().map(vertex_layout).collect(),
        primitives: match state.topology {
            Topology::Patches(points) => format::Primitives::Patches(points),
            plain => format::Primitives::Plain(Name(plain)),
        },
        cull_mode: Name(state.cull_mode),
        front_face: Name(state.front_face),
        is_wireframe: state.wireframe,
        line_width: state.line_width,
        depth_bias_constant: state.depth_bias.constant,
        depth_bias_slope: state.depth_bias.slope,
        depth_bias_clamp: state.depth_bias.clamp,
        clamps_depth: state.depth_clamp,
        depth_compare: Name(state.depth_compare),
        writes_depth: state.depth_write,
        stencil: state.stencil.map(|faces| faces.map(stencil_face)),
        stencil_masks: [state.stencil_read_mask, state.stencil_write_mask],
        has_alpha_to_coverage: state.alpha_to_coverage,
        sample_mask: state.sample_mask,
        shading_rate: state.shading_rate,
        blend: blend(desc.blend),
        target_blends: target_blends
            .map(|own| format::TargetBlend {
                attachment: own.attachment,
                blend: blend(own.blend),
            })
            .collect(),
    }
}

fn target_layout(layout: &TargetLayout) -> format::TargetLayout {
    format::TargetLayout {
        colors: layout.colors.iter().copied().map(Name).collect(),
        depth_stencil: layout.depth_stencil.map(Name),
        samples: layout.samples,
        views: layout.views,
        has_shading_rate_image: layout.has_shading_rate_image,
    }
}

fn vertex_layout(layout: &VertexLayout) -> format::VertexLayout {
    let mut attributes = Vec::new();
    for attribute in &layout.attributes {
        attributes.push(format::Attribute {
            location: attribute.location,
            format: Name(attribute.format),
            offset: attribute.offset,
        });
    }
    format::VertexLayout {
        stride: layout.stride,
        step_rate: layout.step_rate,
        attributes,
    }
}

fn stencil_face(face: StencilState) -> format::StencilFace {
    format::StencilFace {
        compare: Name(face.compare),
        fail: Name(face.fail),
        depth_fail: Name(face.depth_fail),
        pass: Name(face.pass),
    }
}

fn blend(Blend(state): Blend) -> format::Blend {
    let equation = |own: Equation| format::Equation {
        source: Name(own.source),
        destination: Name(own.destination),
        op: Name(own.op),
    };
    format::Blend {
        color: equation(state.color),
        alpha: equation(state.alpha),
        mask: Flags(state.mask),
    }
}
