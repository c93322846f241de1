//! Writes the specialization constants and the sizes of workgroups.

use super::ITEM;
use super::names::{Names, quoted};
use rhi_shader::{Constant, Reflection, Scalar, ScalarType, Stage};
use std::collections::BTreeMap;

pub(super) fn write(pipeline: &[&Reflection]) -> String {
    let mut text = specialization_constants(pipeline);
    for (stage, prefix) in [
        (Stage::Compute, ""),
        (Stage::Task, "TASK_"),
        (Stage::Mesh, "MESH_"),
    ] {
        if let Some(entry) = pipeline.iter().find(|entry| entry.stage == stage) {
            let size = entry.workgroup_size;
            text += &format!(
                "
/// The size of a workgroup, unless a constant changes it.
{ITEM}
pub const {prefix}WORKGROUP_SIZE: [u32; 3] = {size:?};
"
            );
        }
    }
    text
}

fn specialization_constants(pipeline: &[&Reflection]) -> String {
    let mut constants = BTreeMap::new();
    for constant in pipeline.iter().flat_map(|entry| &entry.constants) {
        constants.entry(constant.id).or_insert(constant);
    }
    if constants.is_empty() {
        return String::new();
    }
    let mut names = Names::default();
    let mut fields = String::new();
    let mut defaults = String::new();
    let mut calls = String::new();
    for (id, constant) in constants {
        let field = names.field(&constant.name, &format!("constant {id}"));
        let (original, ty) = (quoted(&constant.name), rust_type(constant.ty));
        fields += &format!("    /// {original}, whose id is {id}.\n    pub {field}: {ty},\n");
        defaults += &format!("            {field}: {},\n", default_of(constant));
        calls += &format!("\n            .constant({id}, self.{field})");
    }
    let desc = match pipeline[0].stage {
        Stage::Compute => "::rhi::ComputePipelineDesc",
        stage if stage.is_ray_tracing() => "::rhi::RayTracingPipelineDesc",
        _ => "::rhi::GraphicsPipelineDesc",
    };
    format!(
        "
/// The specialization constants. Its default has the shader's own values.
{ITEM}
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Constants {{
{fields}}}

#[allow(clippy::all)]
impl ::core::default::Default for Constants {{
    fn default() -> Self {{
        Self {{
{defaults}        }}
    }}
}}

{ITEM}
impl Constants {{
    /// Gives these values to a pipeline's description.
    pub fn apply(self, desc: {desc}) -> {desc} {{
        desc{calls}
    }}
}}
"
    )
}

fn rust_type(ty: ScalarType) -> String {
    match ty {
        ScalarType::Int(bits) => format!("i{bits}"),
        ScalarType::Uint(bits) => format!("u{bits}"),
        ScalarType::Float(bits) => format!("f{}", bits.max(32)),
        _ => "bool".into(),
    }
}

fn default_of(constant: &Constant) -> String {
    let ty = rust_type(constant.ty);
    match constant.default {
        Scalar::Float(value) if value.is_nan() => format!("{ty}::NAN"),
        Scalar::Float(f64::INFINITY) => format!("{ty}::INFINITY"),
        Scalar::Float(f64::NEG_INFINITY) => format!("{ty}::NEG_INFINITY"),
        Scalar::Float(value) if ty == "f32" => format!("{:?}", value as f32),
        other => other.to_string(),
    }
}
