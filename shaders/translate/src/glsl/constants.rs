//! Gives specialization constants their values.

use super::PlacedStage;
use super::text::rewrite_lines;
use rhi_shader::{Numeric, Scalar, ScalarType};

/// Fixes the specialization constants and the workgroup size.
pub(super) fn specialize(text: &str, stage: &PlacedStage<'_>) -> String {
    // The order is fixed, since the text is the key of the pipeline cache.
    let mut constants: Vec<_> = stage.constants.iter().collect();
    constants.sort_unstable();
    let declared = &stage.entry.reflection.constants;
    let mut definitions = String::new();
    for (&id, &bits) in constants {
        let declaration = declared.iter().find(|constant| constant.id == id);
        // The constants that reflection hides are workgroup sizes.
        let ty = declaration.map_or(ScalarType::Uint(32), |constant| constant.ty);
        let value = literal(bits, ty);
        definitions += &format!("#define SPIRV_CROSS_CONSTANT_ID_{id} {value}\n");
    }

    let (version_line, body) = text.split_once('\n').unwrap_or((text, ""));
    let [x, y, z] = stage.reflection.workgroup_size;
    let body = rewrite_lines(body, |line| {
        let is_workgroup_size = line.starts_with("layout(local_size_x");
        is_workgroup_size.then(|| {
            format!("layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;")
        })
    });
    format!("{version_line}\n{definitions}{body}")
}

/// Writes the bit pattern of a constant as a GLSL expression of its type.
fn literal(bits: u64, ty: ScalarType) -> String {
    let value = Scalar::from_bits(bits, ty);
    if let Scalar::Float(float) = value
        && !float.is_finite()
    {
        // GLSL has no literals for infinity and NaN.
        return format!("uintBitsToFloat({}u)", (float as f32).to_bits());
    }
    match ty {
        ScalarType::Bool => value.to_string(),
        ScalarType::Float(32) => format!("({value})"),
        ScalarType::Float(64) => format!("({value}lf)"),
        // Negative integers are cast from their bits, since the least has no positive to negate.
        ScalarType::Int(32) if bits >> 31 != 0 => format!("int({bits}u)"),
        ScalarType::Int(32) => value.to_string(),
        ScalarType::Uint(32) => format!("{value}u"),
        ScalarType::Int(64) => format!("int64_t({bits}ul)"),
        ScalarType::Uint(64) => format!("{value}ul"),
        _ => format!("{}({value})", Numeric::vector(ty, 1)),
    }
}
