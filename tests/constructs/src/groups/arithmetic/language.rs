//! How GLSL and WGSL spell the types, and the parts of a kernel around its operations.

use super::operation::Type;
use rhi_shader::ScalarType::{self, Bool, Float, Int, Uint};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Glsl,
    Wgsl,
}

/// A scalar's name in WGSL, which also names it in cells.
pub fn short_name(scalar: ScalarType) -> String {
    match scalar {
        Int(width) => format!("i{width}"),
        Uint(width) => format!("u{width}"),
        Float(width) => format!("f{width}"),
        _ => "bool".into(),
    }
}

impl Language {
    pub fn name(self) -> &'static str {
        self.pick("glsl", "wgsl")
    }

    pub fn pick<T>(self, glsl: T, wgsl: T) -> T {
        match self {
            Self::Glsl => glsl,
            Self::Wgsl => wgsl,
        }
    }

    /// Whether the language has a scalar. WGSL has those of 64 bits as an extension of wgpu's.
    pub fn has(self, scalar: ScalarType) -> bool {
        self == Self::Glsl || !matches!(scalar, Int(8 | 16) | Uint(8 | 16))
    }

    pub fn type_name(self, ty: Type) -> String {
        let scalar = short_name(ty.scalar);
        let shape = match (ty.columns, ty.rows) {
            (1, 1) => return self.pick(ty.scalar.to_string(), scalar),
            (1, rows) => format!("vec{rows}"),
            (columns, rows) => format!("mat{columns}x{rows}"),
        };
        match (self, ty.scalar) {
            (Self::Wgsl, _) => format!("{shape}<{scalar}>"),
            (_, Bool) => format!("b{shape}"),
            _ => format!("{scalar}{shape}"),
        }
    }

    /// Declares a variable, with a value if one is given.
    pub fn variable(self, name: &str, ty: Type, value: Option<&str>) -> String {
        let ty = self.type_name(ty);
        let declaration = self.pick(format!("{ty} {name}"), format!("var {name}: {ty}"));
        match value {
            Some(value) => format!("{declaration} = {value};"),
            None => format!("{declaration};"),
        }
    }

    /// The expression that makes a scalar of the two words in `words`. A 16-bit float travels as one of 32 bits.
    pub fn decode(self, scalar: ScalarType, words: &str) -> String {
        let name = self.type_name(Type::vector(scalar, 1));
        match (self, scalar) {
            (_, Bool) => format!("{words}.x != 0u"),
            (Self::Glsl, Float(64)) => format!("packDouble2x32({words})"),
            (Self::Glsl, Int(64) | Uint(64)) => format!("{name}(packUint2x32({words}))"),
            (Self::Glsl, Float(_)) => format!("{name}(uintBitsToFloat({words}.x))"),
            (Self::Wgsl, Int(64) | Uint(64) | Float(64)) => {
                format!("bitcast<{name}>(u64({words}.x) | (u64({words}.y) << 32u))")
            }
            (Self::Wgsl, Float(_)) => format!("{name}(bitcast<f32>({words}.x))"),
            _ => format!("{name}({words}.x)"),
        }
    }

    /// The expressions for the one or two words of a scalar.
    pub fn encode(self, scalar: ScalarType, value: &str) -> Vec<String> {
        let both = |words: String| vec![format!("{words}.x"), format!("{words}.y")];
        match (self, scalar) {
            (Self::Glsl, Float(64)) => both(format!("unpackDouble2x32({value})")),
            (Self::Glsl, Int(64) | Uint(64)) => both(format!("unpackUint2x32(uint64_t({value}))")),
            (Self::Glsl, Float(_)) => vec![format!("floatBitsToUint(float({value}))")],
            (Self::Glsl, _) => vec![format!("uint({value})")],
            (Self::Wgsl, Int(64) | Uint(64) | Float(64)) => vec![
                format!("u32(bitcast<u64>({value}))"),
                format!("u32(bitcast<u64>({value}) >> 32u)"),
            ],
            (Self::Wgsl, Float(_)) => vec![format!("bitcast<u32>(f32({value}))")],
            (Self::Wgsl, _) => vec![format!("u32({value})")],
        }
    }

    /// A whole kernel, whose `body` has the number of its invocation in `row`, and runs once for each of `words`. It
    /// leaves the one whose `turn` it is in `word`, since software drivers are slow to compile many stores.
    pub fn kernel(self, rows: usize, words: usize, declarations: &str, body: &str) -> String {
        let mut enable = String::new();
        for (scalar, extension) in [("f16", "f16"), ("f64", "wgpu_f64")] {
            if body.contains(scalar) {
                enable += &format!("enable {extension};");
            }
        }
        match self {
            Self::Glsl => format!(
                "#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require
layout(local_size_x = {rows}) in;
layout(binding = 0) readonly buffer Inputs {{ uvec2 inputs[]; }};
layout(binding = 1) buffer Outputs {{ uint outputs[]; }};
{declarations}void main() {{
uint row = gl_LocalInvocationIndex;
for (uint turn = 0u; turn < {words}u; turn++) {{
uint word = 0u;
{body}outputs[row + turn * {rows}u] = word;
}}
}}
"
            ),
            Self::Wgsl => format!(
                "{enable}
@group(0) @binding(0) var<storage> inputs: array<vec2u>;
@group(0) @binding(1) var<storage, read_write> outputs: array<u32>;
{declarations}@compute @workgroup_size({rows})
fn main(@builtin(local_invocation_index) row: u32) {{
for (var turn = 0u; turn < {words}u; turn++) {{
var word = 0u;
{body}outputs[row + turn * {rows}u] = word;
}}
}}
"
            ),
        }
    }
}
