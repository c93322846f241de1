//! Writes a Rust module for a shader, so that a wrong layout or a wrong binding fails to compile.

mod blocks;
mod constants;
mod names;
mod sets;

use blocks::Structures;
use names::Names;
use rhi_shader::{DataType, Member, Reflection, Result, Shader, Stage};

/// A program seldom uses every item of a module, and an included file can have no attribute of its own.
const ITEM: &str = "#[allow(dead_code)]";

/// Generates the text of a Rust module that holds a shader's package, and describes the shader's
/// interface with types.
///
/// | Item | What it is |
/// | --- | --- |
/// | `shader()` | Opens the package, whose bytes are `PACKAGE`. |
/// | A structure for each block and shader record, and `PushConstants` | It is `Pod`, and has the shader's layout. |
/// | `Set0`, `Set1`, … | Has a field for each resource that the shader's code mentions. Its `create` makes the binding set. |
/// | `Constants` | Has the specialization constants. Its `apply` gives them to a pipeline's description. |
/// | `WORKGROUP_SIZE`, `TASK_WORKGROUP_SIZE`, `MESH_WORKGROUP_SIZE` | The size of that stage's workgroups. |
/// | A module for each kernel, if the package has several | Has that kernel's items, and its name as `ENTRY_POINT`. |
///
/// These names are as stable as the rest of the API.
///
/// A build script writes the text to a file in `OUT_DIR`, and the program reads that with `include!`.
///
/// ```
/// use rhi::Stage;
///
/// let glsl = "buffer Totals { uint sum; }; void main() { sum += 1; }";
/// let module = rhi::bake::rust_module(&rhi::bake::glsl(Stage::Compute, glsl)?)?;
/// assert!(module.contains("pub struct Totals"));
/// assert!(module.contains("pub struct Set0"));
/// # Ok::<(), rhi::Error>(())
/// ```
///
/// # Errors
///
/// [`Unsupported`](rhi_shader::ErrorKind::Unsupported) if two stages take different kinds of resource at one binding,
/// or if the shader has an array of buffer textures or of acceleration structures.
pub fn rust_module(shader: &Shader) -> Result<String> {
    let entries = Vec::from_iter(shader.entry_points());
    let (kernels, stages): (Vec<&Reflection>, Vec<&Reflection>) = entries
        .iter()
        .partition(|entry| entry.stage == Stage::Compute && entries.len() > 1);

    let mut text = String::from("// Made by rhi from a shader. Do not edit it.\n");
    text += &package(shader);
    text += &interface(&stages, &entries)?;
    let mut module_names = Names::default();
    for kernel in kernels {
        let entry_point = &kernel.entry_point;
        let name = module_names.field(entry_point, "kernel");
        let interface = interface(&[kernel], &[])?;
        text += &format!(
            "
/// What one of the kernels takes.
pub mod {name} {{
/// The name to give to the pipeline's description.
{ITEM}
pub const ENTRY_POINT: &str = {entry_point:?};
{interface}}}
"
        );
    }
    Ok(text)
}

fn package(shader: &Shader) -> String {
    let bytes = shader.to_bytes();
    let bytes = bytes.escape_ascii();
    format!(
        "
/// The baked package.
{ITEM}
pub static PACKAGE: &[u8] = b\"{bytes}\";

/// Opens the package.
{ITEM}
pub fn shader() -> ::rhi::Result<::rhi::Shader> {{
    ::rhi::Shader::from_bytes(PACKAGE)
}}
"
    )
}

/// Describes the entry points of one pipeline, and the blocks of `block_users`.
fn interface(pipeline: &[&Reflection], block_users: &[&Reflection]) -> Result<String> {
    let mut structures = Structures::new();
    let push_constants = merged_push_constants(pipeline);
    if !push_constants.is_empty() {
        let blocks = pipeline
            .iter()
            .filter_map(|entry| entry.push_constants.as_ref());
        let size = blocks.map(|block| block.ty.size()).max().unwrap_or(0);
        structures.add_push_constants(&push_constants, size);
    }
    for entry in block_users {
        for resource in &entry.resources {
            if let Some(block) = resource.kind.block() {
                structures.add_block(&resource.name, &block.ty);
            }
        }
        if let Some(record) = &entry.shader_record {
            structures.add_block(&format!("{} record", entry.stage), &record.ty);
        }
    }
    let mut text = structures.text;
    text += &sets::write(pipeline)?;
    text += &constants::write(pipeline);
    Ok(text)
}

/// Each stage may declare a part of the push constants. Where two declare the same bytes, the first one counts.
fn merged_push_constants(pipeline: &[&Reflection]) -> Vec<Member> {
    let end = |member: &Member| u64::from(member.offset) + member.ty.size();
    let mut merged: Vec<Member> = Vec::new();
    for block in pipeline
        .iter()
        .filter_map(|entry| entry.push_constants.as_ref())
    {
        for member in members_of(&block.ty) {
            let overlaps = |other: &Member| {
                u64::from(other.offset) < end(&member) && u64::from(member.offset) < end(other)
            };
            if !merged.iter().any(overlaps) {
                merged.push(member);
            }
        }
    }
    merged
}

/// A block of WGSL need not be a structure.
fn members_of(block: &DataType) -> Vec<Member> {
    match block {
        DataType::Struct { members, .. } => match &members[..] {
            // WGSL compilers wrap a block's structure in another, with one nameless member.
            [only]
                if only.name.is_empty()
                    && only.offset == 0
                    && matches!(only.ty, DataType::Struct { .. }) =>
            {
                members_of(&only.ty)
            }
            _ => members.clone(),
        },
        other => vec![Member::whole("value", other.clone())],
    }
}
