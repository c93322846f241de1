//! The cells that load from, store to and do atomic operations on storage textures.

use super::form::swizzle;
use super::glsl::widened;
use super::texture::{Contents, Number, Place, Shape};
use crate::cell::{Cell, Outcome, Text, expect_words};
use rhi::{Binding, BufferUsage, Result, Rhi, Shader, Stage, Texture, TextureFormat, TextureUsage};

/// The number of texels that a cell works on.
const PLACES: usize = 8;

/// What a texel holds before an atomic operation, and the operand. Their order depends on whether they are signed.
const BEFORE: u32 = 0xf000_00f5;
const OPERAND: u32 = 0x0000_0a53;

/// How a shader gets at the textures that it copies between.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    Global,
    /// The textures declare no format.
    Unqualified,
    /// They declare one, and the destination goes to a parameter that does not.
    Passed,
    /// Neither the textures nor the parameters declare one.
    UnqualifiedPassed,
    /// The destination is an element of an array, by a constant index or by one that varies.
    Element(&'static str),
}

pub fn cells() -> Vec<Cell> {
    let mut cells = Vec::new();
    for shape in Shape::SINGLE_SAMPLED {
        for number in Number::COLORS {
            let contents = Contents {
                shape,
                number,
                levels: 1,
                element: 0,
            };
            let has_wgsl = shape.wgsl().is_some() && !shape.is_cube();
            let mut copy = |name: &str, text, route| {
                let check = move |rhi: &_, shader: &_| check_copy(rhi, shader, contents, route);
                cells.push(Cell::new(cell_name(name, contents), vec![text], check));
            };
            let mut routes = vec![("load_store", Route::Global)];
            if matches!(
                (shape, number),
                (Shape::D2, Number::Float) | (Shape::D2Array, Number::Uint)
            ) {
                routes.extend([
                    ("load_store_unqualified", Route::Unqualified),
                    ("load_store_passed", Route::Passed),
                    ("load_store_unqualified_passed", Route::UnqualifiedPassed),
                    ("store_constant_element", Route::Element("1")),
                    ("store_variable_element", Route::Element("element")),
                ]);
            }
            for (name, route) in routes {
                copy(&format!("glsl/{name}"), glsl_copy(contents, route), route);
            }
            if has_wgsl {
                copy("wgsl/load_store", wgsl_copy(contents), Route::Global);
            }

            if number.is_integer() {
                cells.push(atomic_cell(
                    "glsl/atomic",
                    glsl_atomics(contents),
                    contents,
                    true,
                ));
                if has_wgsl {
                    cells.push(atomic_cell(
                        "wgsl/atomic",
                        wgsl_atomics(contents),
                        contents,
                        false,
                    ));
                }
            }
        }
    }
    cells
}

fn cell_name(name: &str, contents: Contents) -> String {
    let shape = contents.shape.glsl();
    format!("textures/{name}/{shape}/{}", contents.number.name())
}

/// The positions among [`Contents::places`] of the texels that are worked on, spread over the texture.
fn chosen_positions(contents: Contents) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..contents.places(0).len()).collect();
    fastrand::Rng::with_seed(2).shuffle(&mut positions);
    positions.truncate(PLACES);
    positions
}

/// Runs a shader that has the chosen texels' coordinates at binding 0 and its results at binding 1. Gives those
/// results, and what `written` then holds.
fn run(
    rhi: &Rhi,
    shader: &Shader,
    contents: Contents,
    mut bindings: Vec<Binding>,
    written: &Texture,
) -> Result<[Vec<u32>; 2]> {
    let places = contents.places(0);
    let mut inputs = vec![1, OPERAND, BEFORE, 0];
    for position in chosen_positions(contents) {
        let Place { texel, layer, .. } = places[position];
        inputs.extend(texel);
        inputs.push(layer);
    }
    let pipeline = rhi.new_compute_pipeline(shader)?;
    let inputs = rhi.new_buffer_with(BufferUsage::UNIFORM, &inputs)?;
    let results = rhi.new_buffer(BufferUsage::STORAGE, 4 * PLACES as u64)?;
    bindings.extend([Binding::buffer(0, &inputs), Binding::buffer(1, &results)]);
    let bindings = rhi.new_shader_resource_bindings(bindings)?;
    let mut frame = rhi.begin_offscreen_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&pipeline)
        .set_shader_resources(&bindings)
        .dispatch(1, 1, 1)?;
    let results = frame.read_back_buffer(&results, ..)?;
    let texels = frame.read_back_texture(written)?;
    frame.end()?;
    Ok([results.wait()?, texels.wait()?])
}

/// The shader copies each chosen texel of one texture to the place of the next in another, and gives the size.
fn check_copy(rhi: &Rhi, shader: &Shader, contents: Contents, route: Route) -> Outcome {
    let source = contents.create(rhi, TextureUsage::STORAGE)?;
    let mut destinations = Vec::new();
    for _ in 0..if matches!(route, Route::Element(_)) {
        2
    } else {
        1
    } {
        destinations.push(contents.empty(rhi, source.format(), TextureUsage::STORAGE)?);
    }
    let bindings = vec![
        Binding::texture(2, &source),
        Binding::textures(3, &destinations),
    ];
    let written = &destinations[destinations.len() - 1];
    let [results, texels] = run(rhi, shader, contents, bindings, written)?;

    let shape = contents.shape;
    let mut size = shape.size(0)[..shape.size_axes()].to_vec();
    if shape.is_array() {
        size.push(shape.array_len());
    }
    size.resize(PLACES, 0);
    expect_words(&results, &size)?;

    let original = contents.words(0);
    let mut expected = vec![0; original.len()];
    for pair in chosen_positions(contents).windows(2) {
        expected[4 * pair[1]..][..4].copy_from_slice(&original[4 * pair[0]..][..4]);
    }
    expect_words(&texels, &expected)
}

const GLSL_HEADER: &str = "#version 450
#extension GL_EXT_shader_image_load_formatted : enable
layout(binding = 0) uniform Inputs { int element; uint operand; uint before; ivec4 places[8]; };
layout(binding = 1) buffer Results { uint results[]; };";

/// The swizzle that makes a coordinate of an element of `places`. A face counts as a layer.
fn glsl_swizzle(shape: Shape) -> String {
    let layer = if shape.layers() > 1 { "w" } else { "" };
    format!("{}{layer}", swizzle(shape.size_axes()))
}

fn glsl_copy(contents: Contents, route: Route) -> Text {
    let Contents { shape, number, .. } = contents;
    let ty = format!("{}image{}", number.prefix(), shape.glsl());
    let format = match (route, number) {
        (Route::Unqualified | Route::UnqualifiedPassed, _) => "",
        (_, Number::Int) => ", rgba32i",
        (_, Number::Uint) => ", rgba32ui",
        _ => ", rgba32f",
    };
    let mut length = "";
    let mut destination = "destination".to_owned();
    if let Route::Element(index) = route {
        length = "[2]";
        destination += &format!("[{index}]");
    }
    let mut parameters = String::new();
    let mut arguments = "";
    if route == Route::Passed {
        // Only a parameter that is never read may leave out its argument's format.
        parameters = format!("writeonly {ty} destination");
        arguments = "destination";
    } else if route == Route::UnqualifiedPassed {
        parameters = format!("readonly {ty} source, writeonly {ty} destination");
        arguments = "source, destination";
    }
    let axes = glsl_swizzle(shape);
    let size_len = shape.size_axes() + usize::from(shape.is_array());
    let size = widened("imageSize(source)", Number::Int, size_len);
    let text = format!(
        "{GLSL_HEADER}
layout(binding = 2{format}) readonly uniform {ty} source;
layout(binding = 3{format}) writeonly uniform {ty} destination{length};
void copy({parameters}) {{
    for (int i = 1; i < {PLACES}; i++)
        imageStore({destination}, places[i].{axes}, imageLoad(source, places[i - 1].{axes}));
    for (int i = 0; i < 4; i++) results[i] = {size}[i];
}}
void main() {{ copy({arguments}); }}"
    );
    Text::glsl(Stage::Compute, text)
}

const WGSL_HEADER: &str =
    "struct Inputs { element: i32, operand: u32, before: u32, places: array<vec4u, 8> }
@group(0) @binding(0) var<uniform> inputs: Inputs;
@group(0) @binding(1) var<storage, read_write> results: array<u32>;";

/// The arguments that name the texel at an element of `places`.
fn wgsl_place(shape: Shape, index: &str) -> String {
    let place = format!("inputs.places[{index}]");
    let texel = format!("{place}.{}", swizzle(shape.axes()));
    if shape.is_array() {
        return format!("{texel}, i32({place}.w)");
    }
    texel
}

/// The start of a storage texture's type, up to its access.
fn wgsl_type(contents: Contents, channels: &str) -> String {
    let shape = contents.shape.wgsl().expect("WGSL has the shape");
    let number = match contents.number {
        Number::Int => "sint",
        other => other.name(),
    };
    format!("texture_storage_{shape}<{channels}32{number}")
}

fn wgsl_copy(contents: Contents) -> Text {
    let shape = contents.shape;
    let ty = wgsl_type(contents, "rgba");
    let [to, from] = ["i", "i - 1"].map(|index| wgsl_place(shape, index));
    let layers = if shape.is_array() {
        ", textureNumLayers(source)"
    } else {
        ""
    };
    let padding = ", 0".repeat(4 - shape.axes() - usize::from(shape.is_array()));
    Text::wgsl(format!(
        "{WGSL_HEADER}
@group(0) @binding(2) var source: {ty}, read>;
@group(0) @binding(3) var destination: {ty}, write>;
@compute @workgroup_size(1) fn main() {{
    for (var i = 1; i < {PLACES}; i++) {{ textureStore(destination, {to}, textureLoad(source, {from})); }}
    let size = vec4u(textureDimensions(source){layers}{padding});
    for (var i = 0; i < 4; i++) {{ results[i] = size[i]; }}
}}"
    ))
}

/// WGSL has the first six.
const ATOMICS: [&str; PLACES] = [
    "Add", "Min", "Max", "And", "Or", "Xor", "Exchange", "CompSwap",
];
const WGSL_ATOMICS: usize = 6;

fn glsl_atomics(contents: Contents) -> Text {
    let Contents { shape, number, .. } = contents;
    let prefix = number.prefix();
    let format = if number == Number::Int {
        "r32i"
    } else {
        "r32ui"
    };
    let scalar = number.name();
    let axes = glsl_swizzle(shape);
    let mut calls = String::new();
    for (index, name) in ATOMICS.into_iter().enumerate() {
        let compared = if name == "CompSwap" {
            format!("{scalar}(before), ")
        } else {
            String::new()
        };
        calls += &format!(
            "results[{index}] = uint(imageAtomic{name}(texels, places[{index}].{axes}, {compared}{scalar}(operand)));\n"
        );
    }
    let shape = shape.glsl();
    let text = format!(
        "{GLSL_HEADER}\nlayout(binding = 2, {format}) uniform {prefix}image{shape} texels;\nvoid main() {{\n{calls}}}"
    );
    Text::glsl(Stage::Compute, text)
}

fn wgsl_atomics(contents: Contents) -> Text {
    let ty = wgsl_type(contents, "r");
    let scalar = contents.number.wgsl();
    let mut calls = String::new();
    for (index, name) in ATOMICS[..WGSL_ATOMICS].iter().enumerate() {
        let place = wgsl_place(contents.shape, &index.to_string());
        calls +=
            &format!("textureAtomic{name}(texels, {place}, bitcast<{scalar}>(inputs.operand));\n");
    }
    Text::wgsl(format!(
        "{WGSL_HEADER}\n@group(0) @binding(2) var texels: {ty}, atomic>;
@compute @workgroup_size(1) fn main() {{\n{calls}}}"
    ))
}

/// Only GLSL's operations give the old value.
fn atomic_cell(name: &str, text: Text, contents: Contents, is_glsl: bool) -> Cell {
    let is_signed = contents.number == Number::Int;
    let check = move |rhi: &Rhi, shader: &Shader| {
        let format = if is_signed {
            TextureFormat::R32Sint
        } else {
            TextureFormat::R32Uint
        };
        let texture = contents.empty(rhi, format, TextureUsage::STORAGE)?;
        let mut expected = vec![BEFORE; contents.places(0).len()];
        let mut frame = rhi.begin_offscreen_frame()?;
        frame.upload_texture(&texture, &expected)?;
        frame.end()?;
        let bindings = vec![Binding::texture(2, &texture)];
        let [results, texels] = run(rhi, shader, contents, bindings, &texture)?;

        let [least, greatest] = if is_signed {
            [BEFORE, OPERAND]
        } else {
            [OPERAND, BEFORE]
        };
        let after = [
            BEFORE + OPERAND,
            least,
            greatest,
            BEFORE & OPERAND,
            BEFORE | OPERAND,
            BEFORE ^ OPERAND,
            OPERAND,
            OPERAND,
        ];
        let count = if is_glsl { PLACES } else { WGSL_ATOMICS };
        for (position, &value) in chosen_positions(contents).into_iter().zip(&after[..count]) {
            expected[position] = value;
        }
        if is_glsl {
            expect_words(&results, &[BEFORE; PLACES])?;
        }
        expect_words(&texels, &expected)
    };
    Cell::new(cell_name(name, contents), vec![text], check)
}
