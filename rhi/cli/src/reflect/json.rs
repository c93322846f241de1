//! Reflection as JSON. Programs read its names, so each is spelled out here and never changes.

use rhi::reflect::{
    DataType, Reflection, Resource, ResourceKind, SampleType, TextureType, Varying,
};
use rhi::{Feature, Scalar, Shader, Stage, TextureKind};
use serde_json::{Value, json};

pub fn describe(shader: &Shader) -> Value {
    json!({ "entry_points": Value::from_iter(shader.entry_points().map(entry_point)), "warnings": shader.warnings() })
}

fn stage_name(stage: Stage) -> &'static str {
    match stage {
        Stage::Vertex => "vertex",
        Stage::TessellationControl => "tessellation_control",
        Stage::TessellationEvaluation => "tessellation_evaluation",
        Stage::Geometry => "geometry",
        Stage::Fragment => "fragment",
        Stage::Compute => "compute",
        Stage::Task => "task",
        Stage::Mesh => "mesh",
        Stage::RayGeneration => "ray_generation",
        Stage::AnyHit => "any_hit",
        Stage::ClosestHit => "closest_hit",
        Stage::Miss => "miss",
        Stage::Intersection => "intersection",
        Stage::Callable => "callable",
        _ => "unknown",
    }
}

fn kind_name(kind: &ResourceKind) -> &'static str {
    match kind {
        ResourceKind::UniformBuffer(_) => "uniform_buffer",
        ResourceKind::StorageBuffer(_) => "storage_buffer",
        ResourceKind::SampledTexture(_) => "sampled_texture",
        ResourceKind::Texture(_) => "texture",
        ResourceKind::StorageTexture(_) => "storage_texture",
        ResourceKind::Sampler => "sampler",
        ResourceKind::AccelerationStructure => "acceleration_structure",
        _ => "unknown",
    }
}

fn texture(ty: &TextureType) -> Value {
    let kind = match ty.kind {
        TextureKind::D1 => "1d",
        TextureKind::D1Array => "1d_array",
        TextureKind::D2 => "2d",
        TextureKind::D2Array => "2d_array",
        TextureKind::D3 => "3d",
        TextureKind::Cube => "cube",
        TextureKind::CubeArray => "cube_array",
        TextureKind::Buffer => "buffer",
        _ => "unknown",
    };
    let sample_type = match ty.sample_type {
        SampleType::Float => "float",
        SampleType::Int => "int",
        SampleType::Uint => "uint",
        _ => "unknown",
    };
    json!({
        "kind": kind, "sample_type": sample_type, "multisampled": ty.multisampled, "depth": ty.depth,
        "format": ty.format_qualifier,
    })
}

fn layout(ty: &DataType) -> Value {
    let mut described = json!({ "type": ty.to_string(), "size": ty.size() });
    match ty {
        DataType::Numeric(numeric) if numeric.columns > 1 => {
            (described["matrix_stride"], described["row_major"]) =
                (json!(numeric.matrix_stride), json!(numeric.row_major));
        }
        DataType::Array {
            element,
            len,
            stride,
            ..
        } => {
            (
                described["length"],
                described["stride"],
                described["element"],
            ) = (json!(len), json!(stride), layout(element));
        }
        DataType::Struct { members, .. } => {
            let members = members.iter().map(|member| {
                merged(
                    json!({ "name": member.name, "offset": member.offset }),
                    layout(&member.ty),
                )
            });
            described["members"] = members.collect();
        }
        _ => {}
    }
    described
}

fn merged(first: Value, second: Value) -> Value {
    let fields = |value| {
        if let Value::Object(fields) = value {
            fields
        } else {
            Default::default()
        }
    };
    Value::Object(fields(first).into_iter().chain(fields(second)).collect())
}

fn binding(resource: &Resource) -> Value {
    let Resource {
        name,
        instance_name,
        set,
        binding,
        count,
        used,
        read,
        written,
        ..
    } = resource;
    let details = match &resource.kind {
        ResourceKind::SampledTexture(ty)
        | ResourceKind::Texture(ty)
        | ResourceKind::StorageTexture(ty) => {
            json!({ "texture": texture(ty) })
        }
        kind => kind
            .block()
            .map(|block| json!({ "block": layout(&block.ty) }))
            .unwrap_or_default(),
    };
    let common = json!({
        "name": name, "instance_name": instance_name, "set": set, "binding": binding, "kind": kind_name(&resource.kind),
        "count": count, "used": used, "read": read, "written": written,
    });
    merged(common, details)
}

fn entry_point(reflection: &Reflection) -> Value {
    let varying = |varying: &Varying| json!({ "name": varying.name, "location": varying.location, "type": varying.ty.to_string() });
    let constants = reflection.constants.iter().map(|constant| {
        let default = match constant.default {
            Scalar::Bool(value) => json!(value),
            Scalar::Int(value) => json!(value),
            other => json!(other.to_string().parse::<f64>().ok()),
        };
        json!({ "name": constant.name, "id": constant.id, "type": constant.ty.to_string(), "default": default })
    });
    json!({
        "name": reflection.entry_point,
        "stage": stage_name(reflection.stage),
        "bindings": Value::from_iter(reflection.resources.iter().map(binding)),
        "loose_uniforms": reflection.loose_uniforms.as_ref().map(|block| layout(&block.ty)),
        "push_constants": reflection.push_constants.as_ref().map(|block| layout(&block.ty)),
        "shader_record": reflection.shader_record.as_ref().map(|block| layout(&block.ty)),
        "constants": Value::from_iter(constants),
        "inputs": Value::from_iter(reflection.inputs.iter().map(varying)),
        "outputs": Value::from_iter(reflection.outputs.iter().map(varying)),
        "workgroup_size": reflection.stage.has_workgroups().then_some(reflection.workgroup_size),
        "shared_memory_size": reflection.shared_memory_size,
        "required_features": Vec::from_iter(reflection.required_features.iter().map(Feature::name)),
    })
}
