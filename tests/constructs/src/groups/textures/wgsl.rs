//! Writes lookups in WGSL.

use super::form::{CONSTANT_OFFSET, Form, Level, Lookups, Offset, Operation, list, swizzle};
use super::model::MAX_PROBES;
use super::texture::{Number, Shape};
use crate::cell::Text;

pub fn texts(lookups: &Lookups) -> Vec<Text> {
    let shape = lookups.shape.wgsl().expect("WGSL has the shape");
    let ty = match lookups.number {
        Number::Depth => format!("texture_depth_{shape}"),
        number => format!("texture_{shape}<{}>", number.wgsl()),
    };
    let mut parameters = String::new();
    let mut call = "look_up(pixel)";
    let mut outer = String::new();
    if lookups.access.is_passed {
        parameters = format!(", t: {ty}, s: sampler, c: sampler_comparison");
        outer = format!(
            "fn pass_on(pixel: vec2i{parameters}) -> vec4u {{ return look_up(pixel, t, s, c); }}"
        );
        call = "pass_on(pixel, t, s, c)";
    }
    let mut cases = String::new();
    for (number, &form) in lookups.forms.iter().enumerate() {
        let value = lookup(lookups, form);
        cases += &format!("    if inputs.form == {number} {{ return {value}; }}\n");
    }
    vec![Text::wgsl(format!(
        "struct Probe {{ point: vec4f, along_x: vec4f, along_y: vec4f, options: vec4f, texel: vec4i, integers: vec4i }}
struct Inputs {{ form: i32, element: i32, probes: array<Probe, {MAX_PROBES}> }}
@group(0) @binding(0) var<uniform> inputs: Inputs;
@group(0) @binding(1) var t: {ty};
@group(0) @binding(2) var s: sampler;
@group(0) @binding(3) var c: sampler_comparison;
fn look_up(pixel: vec2i{parameters}) -> vec4u {{
    let p = inputs.probes[pixel.x / 2];
    let point = p.point.xyz + p.along_x.xyz * f32(pixel.x & 1) + p.along_y.xyz * f32(pixel.y & 1);
{cases}    return vec4u();
}}
{outer}
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {{
    return vec4f(select(-1., 3., i == 1), select(-1., 3., i == 2), 0.5, 1);
}}
@fragment fn main(@builtin(position) position: vec4f) -> @location(0) vec4u {{
    let pixel = vec2i(position.xy);
    return {call};
}}"
    ))]
}

/// Gives an expression for the bits of a lookup's result.
fn lookup(lookups: &Lookups, form: Form) -> String {
    let shape = lookups.shape;
    let is_depth = lookups.number == Number::Depth;
    let (name, arguments) = match form.operation {
        Operation::Size => return size(shape),
        Operation::Levels => return "vec4u(textureNumLevels(t), 0, 0, 0)".into(),
        Operation::Samples => return "vec4u(textureNumSamples(t), 0, 0, 0)".into(),
        Operation::LevelOfDetail => unreachable!("WGSL has no such query"),
        Operation::Fetch => ("textureLoad", fetch_arguments(shape)),
        Operation::Gather(component) => {
            let mut arguments = common_arguments(shape, form);
            if !is_depth {
                arguments.insert(0, component.unwrap_or(0).to_string());
            }
            let name = if form.compares {
                "textureGatherCompare"
            } else {
                "textureGather"
            };
            (name, arguments)
        }
        Operation::Sample => sample(shape, form, is_depth),
    };
    let mut arguments = arguments.join(", ");
    if form.offset == Offset::Constant {
        let axes = shape.axes();
        arguments += &format!(", vec{axes}i({})", list(&CONSTANT_OFFSET[..axes]));
    }
    let mut value = format!("{name}({arguments})");
    if is_depth && !matches!(form.operation, Operation::Gather(_)) {
        value = format!("vec4f({value}, 0, 0, {})", u32::from(!form.compares));
    }
    format!("bitcast<vec4u>({value})")
}

fn size(shape: Shape) -> String {
    let level = if shape.is_multisampled() {
        ""
    } else {
        ", p.integers.z"
    };
    let layers = if shape.is_array() {
        ", textureNumLayers(t)"
    } else {
        ""
    };
    let padding = ", 0".repeat(4 - shape.size_axes() - usize::from(shape.is_array()));
    format!("vec4u(textureDimensions(t{level}){layers}{padding})")
}

/// Unsigned and signed numbers are mixed, as WGSL allows.
fn fetch_arguments(shape: Shape) -> Vec<String> {
    let texel = format!("vec4u(p.texel).{}", swizzle(shape.axes()));
    let mut arguments = vec!["t".into(), texel];
    if shape.is_array() {
        arguments.push("p.texel.w".into());
    }
    arguments.push("u32(p.integers.z)".into());
    arguments
}

/// The texture, the sampler, the coordinate, any layer and any reference.
fn common_arguments(shape: Shape, form: Form) -> Vec<String> {
    let sampler = if form.compares { "c" } else { "s" };
    let point = format!("point.{}", swizzle(shape.axes()));
    let mut arguments = vec!["t".into(), sampler.into(), point];
    if shape.is_array() {
        arguments.push("p.texel.w".into());
    }
    if form.compares {
        arguments.push("p.options.z".into());
    }
    arguments
}

fn sample(shape: Shape, form: Form, is_depth: bool) -> (&'static str, Vec<String>) {
    let axes = swizzle(shape.axes());
    let (name, level) = match form.level {
        Level::Implicit if form.compares => ("textureSampleCompare", None),
        Level::Implicit => ("textureSample", None),
        Level::First if form.compares => ("textureSampleCompareLevel", None),
        Level::First => ("textureSampleLevel", Some("0".into())),
        Level::Explicit if is_depth => {
            ("textureSampleLevel", Some("i32(round(p.options.x))".into()))
        }
        Level::Explicit => ("textureSampleLevel", Some("p.options.x".into())),
        Level::Bias => ("textureSampleBias", Some("p.options.y".into())),
        Level::Gradients => {
            let gradients = format!("2 * p.along_x.{axes}, 2 * p.along_y.{axes}");
            ("textureSampleGrad", Some(gradients))
        }
        Level::NoGradients => unreachable!("only comparisons in GLSL have this form"),
    };
    let mut arguments = common_arguments(shape, form);
    arguments.extend(level);
    (name, arguments)
}
