//! Writes lookups in GLSL.

use super::form::{
    CHOSEN_ELEMENT, CONSTANT_OFFSET, ELEMENTS, Element, FOUR_OFFSETS, Form, Level, Lookups, Offset,
    Operation, Projection, list, swizzle,
};
use super::model::MAX_PROBES;
use super::texture::{COVER, Number, Shape};
use crate::cell::Text;
use rhi::Stage;

/// The name of a type of `len` numbers.
pub fn vector(number: Number, len: usize) -> String {
    match (len, number) {
        (1, Number::Depth) => "float".into(),
        (1, _) => number.name().into(),
        _ => format!("{}vec{len}", number.prefix()),
    }
}

/// Makes a `uvec4` of the bits of `len` numbers.
pub fn widened(value: &str, number: Number, len: usize) -> String {
    let padded = format!("{}({value}{})", vector(number, 4), ", 0".repeat(4 - len));
    if number.is_integer() {
        return format!("uvec4({padded})");
    }
    format!("floatBitsToUint({padded})")
}

pub fn texts(lookups: &Lookups) -> Vec<Text> {
    let access = lookups.access;
    let prefix = lookups.number.prefix();
    let shape = lookups.shape.glsl();
    let shadow = if lookups.compares() { "Shadow" } else { "" };
    let (length, element) = match access.element {
        Element::None => (String::new(), String::new()),
        Element::Constant => (format!("[{ELEMENTS}]"), format!("[{CHOSEN_ELEMENT}]")),
        Element::Variable => (format!("[{ELEMENTS}]"), "[element]".into()),
    };

    let mut ty = format!("{prefix}sampler{shape}{shadow}");
    let mut declarations = String::new();
    let mut parameters = String::new();
    let mut arguments = "";
    if !access.is_combined {
        ty = format!("{prefix}texture{shape}");
        declarations +=
            "layout(binding = 2) uniform sampler s; layout(binding = 3) uniform samplerShadow c;";
        parameters += ", sampler s, samplerShadow c";
        arguments = ", s, c";
    }
    declarations += &format!("\nlayout(binding = 1) uniform {ty} textures{length};");

    let mut texture = format!("textures{element}");
    let mut call = "look_up()".to_owned();
    let mut outer = String::new();
    if access.is_passed {
        parameters = format!("{ty} t{parameters}");
        outer = format!("uvec4 pass_on({parameters}) {{ return look_up(t{arguments}); }}");
        call = format!("pass_on({texture}{arguments})");
        texture = "t".into();
    } else {
        parameters.clear();
    }

    let mut cases = String::new();
    for (number, &form) in lookups.forms.iter().enumerate() {
        let sampler = match (access.is_combined, form.compares) {
            (true, _) => texture.clone(),
            (false, true) => format!("sampler{shape}Shadow({texture}, c)"),
            (false, false) => format!("{prefix}sampler{shape}({texture}, s)"),
        };
        let value = lookup(lookups, form, &sampler);
        cases += &format!("    if (form == {number}) return {value};\n");
    }
    // Array shadows take a level only with this.
    let is_chosen =
        |form: &Form| matches!(form.level, Level::Bias | Level::Explicit | Level::First);
    let needs_extension = lookups.compares() && lookups.forms.iter().any(is_chosen);
    let extension = if needs_extension {
        "#extension GL_EXT_texture_shadow_lod : enable"
    } else {
        ""
    };
    let fragment = format!(
        "#version 450
{extension}
struct Probe {{ vec4 point; vec4 along_x; vec4 along_y; vec4 options; ivec4 texel; ivec4 integers; }};
layout(binding = 0) uniform Inputs {{ int form; int element; Probe probes[{MAX_PROBES}]; }};
{declarations}
layout(location = 0) out uvec4 result;
uvec4 look_up({parameters}) {{
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    Probe p = probes[pixel.x / 2];
    vec3 point = p.point.xyz + p.along_x.xyz * float(pixel.x & 1) + p.along_y.xyz * float(pixel.y & 1);
    float layer = p.point.w, level = p.options.x, bias = p.options.y, reference = p.options.z, divisor = p.options.w;
{cases}    return uvec4(0);
}}
{outer}
void main() {{ result = {call}; }}"
    );
    vec![
        Text::glsl(Stage::Vertex, format!("#version 450\n{COVER}")),
        Text::glsl(Stage::Fragment, fragment),
    ]
}

/// Gives an expression for the bits of a lookup's result.
fn lookup(lookups: &Lookups, form: Form, sampler: &str) -> String {
    let shape = lookups.shape;
    let point = format!("point.{}", swizzle(shape.axes()));
    let (call, len) = match form.operation {
        Operation::Sample => (
            sample(shape, form, sampler),
            if form.compares { 1 } else { 4 },
        ),
        Operation::Gather(component) => (gather(shape, form, component, sampler), 4),
        Operation::Fetch => (fetch(shape, form, sampler), 4),
        Operation::Size => {
            let level = if shape.is_multisampled() {
                ""
            } else {
                ", p.integers.z"
            };
            let len = shape.size_axes() + usize::from(shape.is_array());
            (format!("textureSize({sampler}{level})"), len)
        }
        Operation::Levels => (format!("textureQueryLevels({sampler})"), 1),
        Operation::Samples => (format!("textureSamples({sampler})"), 1),
        Operation::LevelOfDetail => (format!("textureQueryLod({sampler}, {point})"), 2),
    };
    widened(&call, form.result(lookups.number), len)
}

/// The components of a coordinate, with any layer.
fn coordinate(shape: Shape) -> Vec<String> {
    let axes = swizzle(shape.axes()).chars();
    let mut components: Vec<String> = axes.map(|axis| format!("point.{axis}")).collect();
    if shape.is_array() {
        components.push("layer".into());
    }
    components
}

fn floats(components: &[String]) -> String {
    let ty = vector(Number::Float, components.len());
    format!("{ty}({})", components.join(", "))
}

fn constant_offset(shape: Shape, offset: [i32; 3]) -> String {
    let axes = shape.axes();
    format!("{}({})", vector(Number::Int, axes), list(&offset[..axes]))
}

fn sample(shape: Shape, form: Form, sampler: &str) -> String {
    let mut name = "texture".to_owned();
    let mut components = coordinate(shape);
    let has_separate_reference = form.compares && components.len() == 4;
    if form.compares && !has_separate_reference {
        components.push("reference".into());
    }
    let mut arguments = vec![sampler.to_owned()];
    if form.projection == Projection::None {
        arguments.push(floats(&components));
    } else {
        name += "Proj";
        if form.projection == Projection::Fourth {
            components.resize(3, "9.0".into());
        }
        components.push("1.0".into());
        arguments.push(floats(&components) + " * divisor");
    }
    if has_separate_reference {
        arguments.push("reference".into());
    }

    let axes = swizzle(shape.axes());
    let zero = format!("{}(0)", vector(Number::Float, shape.axes()));
    let (suffix, levels) = match form.level {
        Level::Implicit | Level::Bias => ("", Vec::new()),
        Level::Explicit => ("Lod", vec!["level".into()]),
        Level::First => ("Lod", vec!["0.0".into()]),
        // They are twice those of the coordinate, so that the implicit level is another.
        Level::Gradients => (
            "Grad",
            vec![format!("2.0 * p.along_x.{axes}, 2.0 * p.along_y.{axes}")],
        ),
        Level::NoGradients => ("Grad", vec![zero; 2]),
    };
    name += suffix;
    arguments.extend(levels);
    if form.offset == Offset::Constant {
        name += "Offset";
        arguments.push(constant_offset(shape, CONSTANT_OFFSET));
    }
    if form.level == Level::Bias {
        arguments.push("bias".into());
    }
    format!("{name}({})", arguments.join(", "))
}

fn gather(shape: Shape, form: Form, component: Option<usize>, sampler: &str) -> String {
    let mut arguments = vec![sampler.to_owned(), floats(&coordinate(shape))];
    if form.compares {
        arguments.push("reference".into());
    }
    let (suffix, offset) = match form.offset {
        Offset::None => ("", None),
        Offset::Constant => ("Offset", Some(constant_offset(shape, CONSTANT_OFFSET))),
        Offset::Variable => ("Offset", Some("p.integers.xy".into())),
        Offset::Four => {
            let offsets = FOUR_OFFSETS.map(|offset| constant_offset(shape, offset));
            ("Offsets", Some(format!("ivec2[]({})", offsets.join(", "))))
        }
    };
    arguments.extend(offset);
    arguments.extend(component.map(|component| component.to_string()));
    format!("textureGather{suffix}({})", arguments.join(", "))
}

fn fetch(shape: Shape, form: Form, sampler: &str) -> String {
    let layer = if shape.is_array() { "w" } else { "" };
    let texel = format!("p.texel.{}{layer}", swizzle(shape.axes()));
    if form.offset == Offset::None {
        return format!("texelFetch({sampler}, {texel}, p.integers.z)");
    }
    let offset = constant_offset(shape, CONSTANT_OFFSET);
    format!("texelFetchOffset({sampler}, {texel}, p.integers.z, {offset})")
}
