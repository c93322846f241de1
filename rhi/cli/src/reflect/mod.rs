//! `rhi reflect`.

use crate::Result;
use rhi::reflect::{DataType, Reflection, Resource, ResourceKind, Varying};
use rhi::{Feature, Scalar, Shader, Stage};
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// A package, or any shader that `rhi bake` takes
    file: PathBuf,
    /// Prints JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: crate::bake::Options,
}

pub fn run(Arguments { file, json, options }: Arguments, output: &mut dyn Write) -> Result<ExitCode> {
    let shader = if is_package(&file) { Shader::load(&file)? } else { options.bake(&[file])? };
    if json {
        let entry_points = Value::from_iter(shader.entry_points().map(entry_point));
        writeln!(output, "{:#}", json!({ "entry_points": entry_points, "warnings": shader.warnings() }))?;
    } else {
        shader.entry_points().try_for_each(|reflection| write_entry_point(reflection, output))?;
        shader.warnings().iter().try_for_each(|warning| writeln!(output, "warning: {warning}"))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A package may have any name, and a damaged one may have lost its first bytes.
fn is_package(file: &Path) -> bool {
    let mut start = [0; 8];
    let is_marked =
        std::fs::File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"RHISHADR";
    is_marked || file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rhi"))
}

fn block_of(resource: &Resource) -> Option<&DataType> {
    match &resource.kind {
        ResourceKind::UniformBuffer(block) | ResourceKind::StorageBuffer(block) => Some(&block.ty),
        _ => None,
    }
}

fn access(resource: &Resource) -> &'static str {
    match (resource.used, resource.read, resource.written) {
        (false, ..) => "unused",
        (_, true, true) => "read and written",
        (_, _, true) => "written",
        _ => "read",
    }
}

fn layout(ty: &DataType) -> Value {
    let mut described = json!({ "type": ty.to_string(), "size": ty.size() });
    match ty {
        DataType::Numeric(numeric) if numeric.columns > 1 => {
            (described["matrix_stride"], described["row_major"]) =
                (json!(numeric.matrix_stride), json!(numeric.row_major));
        }
        DataType::Array { element, len, stride, .. } => {
            (described["length"], described["stride"], described["element"]) =
                (json!(len), json!(stride), layout(element));
        }
        DataType::Struct(members) => {
            let members = members
                .iter()
                .map(|member| merged(json!({ "name": member.name, "offset": member.offset }), layout(&member.ty)));
            described["members"] = members.collect();
        }
        _ => {}
    }
    described
}

fn merged(first: Value, second: Value) -> Value {
    let fields = |value| if let Value::Object(fields) = value { fields } else { Default::default() };
    Value::Object(fields(first).into_iter().chain(fields(second)).collect())
}

fn binding(resource: &Resource) -> Value {
    let Resource { name, instance_name, set, binding, count, used, read, written, .. } = resource;
    let details = match &resource.kind {
        ResourceKind::SampledTexture(ty) | ResourceKind::Texture(ty) | ResourceKind::StorageTexture(ty) => {
            json!({ "texture": {
                "kind": format!("{:?}", ty.kind), "sample_type": format!("{:?}", ty.sample_type).to_lowercase(),
                "multisampled": ty.multisampled, "depth": ty.depth, "format": ty.format,
            }})
        }
        _ => block_of(resource).map(|ty| json!({ "block": layout(ty) })).unwrap_or_default(),
    };
    let common = json!({
        "name": name, "instance_name": instance_name, "set": set, "binding": binding, "kind": resource.kind.to_string(),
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
        let ty = rhi::reflect::Numeric::vector(constant.ty, 1).to_string();
        json!({ "name": constant.name, "id": constant.id, "type": ty, "default": default })
    });
    json!({
        "name": reflection.entry_point,
        "stage": reflection.stage.to_string(),
        "bindings": Value::from_iter(reflection.resources.iter().map(binding)),
        "loose_uniforms": reflection.loose_uniforms.as_ref().map(|block| layout(&block.ty)),
        "push_constants": reflection.push_constants.as_ref().map(|block| layout(&block.ty)),
        "constants": Value::from_iter(constants),
        "inputs": Value::from_iter(reflection.inputs.iter().map(varying)),
        "outputs": Value::from_iter(reflection.outputs.iter().map(varying)),
        "workgroup_size": (reflection.stage == Stage::Compute).then_some(reflection.workgroup_size),
        "shared_memory_size": reflection.shared_memory_size,
        "required_features": Vec::from_iter(reflection.required_features.iter().map(Feature::name)),
    })
}

fn write_entry_point(reflection: &Reflection, output: &mut dyn Write) -> std::io::Result<()> {
    writeln!(output, "{} entry point `{}`", reflection.stage, reflection.entry_point)?;
    if reflection.stage == Stage::Compute {
        let [x, y, z] = reflection.workgroup_size;
        writeln!(
            output,
            "  workgroup size {x}x{y}x{z}, with {} bytes of shared memory",
            reflection.shared_memory_size
        )?;
    }
    reflection.required_features.iter().try_for_each(|feature| writeln!(output, "  needs {feature}"))?;
    for constant in &reflection.constants {
        let ty = rhi::reflect::Numeric::vector(constant.ty, 1);
        writeln!(output, "  constant {}: {ty} {} = {}", constant.id, constant.name, constant.default)?;
    }
    for (direction, varyings) in [("input", &reflection.inputs), ("output", &reflection.outputs)] {
        varyings.iter().try_for_each(|Varying { name, location, ty, .. }| {
            writeln!(output, "  {direction} {location}: {ty} {name}")
        })?;
    }
    for resource @ Resource { set, binding, kind, name, count, .. } in &reflection.resources {
        let length = if *count > 1 { format!("[{count}]") } else { String::new() };
        writeln!(output, "  set {set}, binding {binding}: {kind} {name}{length}, {}", access(resource))?;
        block_of(resource).into_iter().try_for_each(|ty| write_members(ty, 4, output))?;
    }
    for (title, block) in
        [("loose uniforms", &reflection.loose_uniforms), ("push constants", &reflection.push_constants)]
    {
        if let Some(block) = block {
            writeln!(output, "  {title}, {} bytes", block.ty.size())?;
            write_members(&block.ty, 4, output)?;
        }
    }
    Ok(())
}

fn write_members(ty: &DataType, indent: usize, output: &mut dyn Write) -> std::io::Result<()> {
    match ty {
        DataType::Array { element, .. } => write_members(element, indent, output),
        DataType::Struct(members) => members.iter().try_for_each(|member| {
            writeln!(
                output,
                "{:indent$}offset {}: {} {}{}",
                "",
                member.offset,
                member.ty,
                member.name,
                strides(&member.ty)
            )?;
            write_members(&member.ty, indent + 2, output)
        }),
        _ => Ok(()),
    }
}

fn strides(ty: &DataType) -> String {
    match ty {
        DataType::Array { element, stride, .. } => format!(", stride {stride}{}", strides(element)),
        DataType::Numeric(numeric) if numeric.columns > 1 => {
            format!(", {} stride {}", if numeric.row_major { "row" } else { "column" }, numeric.matrix_stride)
        }
        _ => String::new(),
    }
}
