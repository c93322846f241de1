//! `rhi reflect`.

mod json;

use crate::Result;
use rhi::Shader;
use rhi::reflect::{DataType, Reflection, Resource, Varying};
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

pub fn run(
    Arguments {
        file,
        json,
        options,
    }: Arguments,
    output: &mut dyn Write,
) -> Result<ExitCode> {
    let shader = match is_package(&file) {
        false => options.baker(&[file]).bake()?,
        true if options == Default::default() => Shader::load(&file)?,
        true => {
            return Err(format!(
                "{}: a package is already baked, so it takes no baking options",
                file.display()
            )
            .into());
        }
    };
    if json {
        writeln!(output, "{:#}", json::describe(&shader))?;
    } else {
        shader
            .entry_points()
            .try_for_each(|reflection| write_entry_point(reflection, output))?;
        shader
            .warnings()
            .iter()
            .try_for_each(|warning| writeln!(output, "warning: {warning}"))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A package may have any name, and a damaged one may have lost its first bytes.
fn is_package(file: &Path) -> bool {
    let mut start = [0; 8];
    let is_marked = std::fs::File::open(file)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == *b"RHISHADR";
    is_marked
        || file
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("rhi"))
}

fn access(resource: &Resource) -> &'static str {
    match (resource.used, resource.read, resource.written) {
        (false, ..) => "unused",
        (_, true, true) => "read and written",
        (_, _, true) => "written",
        _ => "read",
    }
}

fn write_entry_point(reflection: &Reflection, output: &mut dyn Write) -> std::io::Result<()> {
    writeln!(
        output,
        "{} entry point `{}`",
        reflection.stage, reflection.entry_point
    )?;
    if reflection.stage.has_workgroups() {
        let [x, y, z] = reflection.workgroup_size;
        writeln!(
            output,
            "  workgroup size {x}x{y}x{z}, with {} bytes of shared memory",
            reflection.shared_memory_size
        )?;
    }
    reflection
        .required_features
        .iter()
        .try_for_each(|feature| writeln!(output, "  needs {feature}"))?;
    for constant in &reflection.constants {
        writeln!(
            output,
            "  constant {}: {} {} = {}",
            constant.id, constant.ty, constant.name, constant.default
        )?;
    }
    for (direction, varyings) in [
        ("input", &reflection.inputs),
        ("output", &reflection.outputs),
    ] {
        varyings.iter().try_for_each(
            |Varying {
                 name, location, ty, ..
             }| { writeln!(output, "  {direction} {location}: {ty} {name}") },
        )?;
    }
    for resource @ Resource {
        set,
        binding,
        kind,
        name,
        count,
        ..
    } in &reflection.resources
    {
        let length = match count {
            0 => "[]".to_owned(),
            1 => String::new(),
            _ => format!("[{count}]"),
        };
        writeln!(
            output,
            "  set {set}, binding {binding}: {kind} {name}{length}, {}",
            access(resource)
        )?;
        kind.block()
            .into_iter()
            .try_for_each(|block| write_members(&block.ty, 4, output))?;
    }
    for (title, block) in [
        ("loose uniforms", &reflection.loose_uniforms),
        ("push constants", &reflection.push_constants),
        ("shader record", &reflection.shader_record),
    ] {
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
        DataType::Struct { members, .. } => members.iter().try_for_each(|member| {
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
        DataType::Array {
            element, stride, ..
        } => format!(", stride {stride}{}", strides(element)),
        DataType::Numeric(numeric) if numeric.columns > 1 => {
            format!(
                ", {} stride {}",
                if numeric.row_major { "row" } else { "column" },
                numeric.matrix_stride
            )
        }
        _ => String::new(),
    }
}
