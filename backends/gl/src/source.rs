//! Completes a package's GLSL for one pipeline. `docs/package-format.md` lists the placeholders in it.

use crate::bindings::Slots;
use crate::functions::{Functions, Part};
use rhi_core::backend::{BindingType, PipelineSpec, StageSpec};
use rhi_core::shader::{Dialect, ScalarType};
use rhi_core::{Result, Scalar, Stage, Topology};

/// The GLSL of a pipeline, and what has to be set once it is linked.
#[derive(Default)]
pub(crate) struct Sources {
    pub stages: Vec<(Stage, String)>,
    pub slots: Slots,
    /// Each uniform block and sampler, with its unit. The oldest versions cannot state those in the source.
    pub blocks: Vec<(String, u32)>,
    pub samplers: Vec<(String, u32)>,
    pub clip_distances: u32,
}

fn dialect(gl: &Functions) -> Dialect {
    Dialect {
        es: gl.is_es,
        version: gl.version * 10,
    }
}

/// The start of a shader of the backend's own.
pub(crate) fn header(gl: &Functions) -> String {
    match dialect(gl) {
        Dialect { es: true, version } => {
            format!("#version {version} es\nprecision highp float;\nprecision highp int;\n")
        }
        Dialect { version, .. } => format!("#version {version}\n"),
    }
}

/// The name of a stage's push constants.
pub(crate) fn push_constants(stage: usize) -> String {
    format!("RHI_push{stage}")
}

impl Sources {
    pub fn new(gl: &Functions, spec: &PipelineSpec<'_>) -> Result<Self> {
        let mut sources = Self::default();
        for (number, stage) in spec.stages.iter().enumerate() {
            let kind = stage.reflection.stage;
            let mut text = specialize(sources.place_resources(gl, spec, number)?, stage)
                .replace("RHI_push", &push_constants(number))
                .replace("RHI_in_", &format!("RHI_link{number}_"))
                .replace("RHI_out_", &format!("RHI_link{}_", number + 1));
            if text.contains("asinh(") {
                // NVIDIA's loses all precision far below zero.
                let by_symmetry = "\n#define RHI_asinh(x) (sign(x) * asinh(abs(x)))\n";
                text = text
                    .replace("asinh(", "RHI_asinh(")
                    .replacen('\n', by_symmetry, 1);
            }
            if !gl.has_first_instance() {
                // This leaves the uniform `SPIRV_Cross_BaseInstance` in its place.
                text = text.replace("#ifdef GL_ARB_shader_draw_parameters", "#if 0");
            }
            if Some(kind) == spec.last_geometric_stage() {
                let declared = text
                    .split_once("out float gl_ClipDistance[")
                    .and_then(|(_, rest)| rest.split_once(']'));
                sources.clip_distances = declared
                    .and_then(|(count, _)| count.parse().ok())
                    .unwrap_or(0);
                let draws_points = spec
                    .graphics
                    .is_some_and(|state| state.topology == Topology::Points);
                text = adjust_position(gl, &text, kind, draws_points);
            }
            if kind == Stage::Fragment {
                text = text.replace(
                    "gl_PointCoord",
                    "vec2(gl_PointCoord.x, 1.0 - gl_PointCoord.y)",
                );
                sources
                    .stages
                    .last_mut()
                    .into_iter()
                    .for_each(|(_, earlier)| *earlier = match_interpolation(earlier, &text));
            }
            sources.stages.push((kind, text));
        }
        link_blocks_by_name(&mut sources.stages);
        // ES links no program without one.
        if let Some((_, last)) = sources
            .stages
            .last()
            .filter(|(stage, _)| *stage < Stage::Fragment)
        {
            let version = last.lines().next().unwrap_or_default();
            sources
                .stages
                .push((Stage::Fragment, format!("{version}\nvoid main() {{}}\n")));
        }
        Ok(sources)
    }

    /// Gives a stage's resources their units, and names that no other stage has.
    fn place_resources(
        &mut self,
        gl: &Functions,
        spec: &PipelineSpec<'_>,
        number: usize,
    ) -> Result<String> {
        let stage = &spec.stages[number];
        let (_, glsl) = stage.entry.glsl_for(dialect(gl))?;
        let mut text = glsl.source.clone();
        let place_of = |index: u32| stage.resources.get(index as usize).copied().flatten();
        for (n, resource) in glsl.resources.iter().enumerate() {
            let Some(place) = resource.resource.map_or(stage.loose_uniforms, place_of) else {
                continue;
            };
            let entry = &spec.sets[place.set as usize][place.binding as usize];
            let is_combined_elsewhere = !text.contains(&format!("RHI_resource{n}_"));
            if entry.ty == BindingType::Sampler || is_combined_elsewhere {
                continue;
            }
            let unit = self
                .slots
                .unit(&spec.sets, place, resource.sampler.and_then(place_of));
            let name = format!("RHI_stage{number}_resource{n}_");
            let elements =
                (0..entry.count).map(|element| (format!("{name}[{element}]"), unit + element));
            let names = elements.chain([(name.clone(), unit)]);
            match entry.ty {
                BindingType::UniformBuffer => self.blocks.extend(names),
                BindingType::SampledTexture(_) | BindingType::Texture(_) => {
                    self.samplers.extend(names)
                }
                _ => text = text.replace(&format!("RHI_slot{n}_"), &unit.to_string()),
            }
            text = text.replace(&format!("RHI_format{n}_"), place.format.unwrap_or_default());
        }
        let own = |word: &str| format!("RHI_stage{number}_{word}");
        Ok(text
            .replace("RHI_resource", &own("resource"))
            .replace("RHI_instance", &own("instance")))
    }
}

/// NVIDIA fails to link blocks that state a location, and lets those that state none collide with variables that do.
/// The names hold the locations too, so a program with blocks is linked by name alone.
fn link_blocks_by_name(stages: &mut [(Stage, String)]) {
    let is_block = |line: &str| {
        line.contains(" RHI_link") && line.ends_with("_type") && !line.starts_with("struct")
    };
    if !stages.iter().any(|(_, text)| text.lines().any(is_block)) {
        return;
    }
    let outer = ["RHI_link0_".into(), format!("RHI_link{}_", stages.len())];
    let plain = |line: &str| {
        let is_outer = outer.iter().any(|name| line.contains(name));
        let located = line
            .trim_start()
            .strip_prefix("layout(location")
            .filter(|_| !is_outer);
        format!(
            "{}\n",
            located
                .and_then(|rest| rest.split_once(") "))
                .map_or(line, |(_, rest)| rest)
        )
    };
    stages
        .iter_mut()
        .for_each(|(_, text)| *text = text.lines().map(plain).collect());
}

fn specialize(text: String, stage: &StageSpec<'_>) -> String {
    let mut constants: Vec<_> = stage.constants.iter().collect();
    constants.sort_unstable();
    let define = |(&id, &bits): (&u32, &u64)| {
        let declared = stage
            .entry
            .reflection
            .constants
            .iter()
            .find(|constant| constant.id == id);
        // The hidden constants are workgroup sizes.
        let ty = declared.map_or(ScalarType::Uint(32), |constant| constant.ty);
        format!("#define SPIRV_CROSS_CONSTANT_ID_{id} {}", literal(bits, ty))
    };
    let [x, y, z] = stage.reflection.workgroup_size;
    let mut lines = text
        .lines()
        .map(|line| match line.starts_with("layout(local_size_x") {
            true => {
                format!("layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;")
            }
            false => line.to_owned(),
        });
    let version = lines.next();
    version
        .into_iter()
        .chain(constants.into_iter().map(define))
        .chain(lines)
        .map(|line| line + "\n")
        .collect()
}

fn literal(bits: u64, ty: ScalarType) -> String {
    match (Scalar::from_bits(bits, ty), ty) {
        (Scalar::Float(value), _) if !value.is_finite() => {
            format!("uintBitsToFloat({}u)", (value as f32).to_bits())
        }
        (value, ScalarType::Bool) => value.to_string(),
        (value, ScalarType::Float(32)) => format!("({value})"),
        (value, ScalarType::Float(64)) => format!("({value}lf)"),
        (_, ScalarType::Int(32)) if bits >> 31 != 0 => format!("int({bits}u)"),
        (value, ScalarType::Int(32)) => value.to_string(),
        (value, ScalarType::Uint(32)) => format!("{value}u"),
        (_, ScalarType::Int(64)) => format!("int64_t({bits}ul)"),
        (value, ScalarType::Uint(64)) => format!("{value}ul"),
        (value, _) => format!("{}({value})", rhi_core::shader::Numeric::vector(ty, 1)),
    }
}

/// Turns each position upside down, and moves its depth to OpenGL's range where that cannot be changed.
fn adjust_position(gl: &Functions, text: &str, stage: Stage, draws_points: bool) -> String {
    let mut adjustment = String::from("gl_Position.y = -gl_Position.y;");
    if !gl.has(Part::ClipControl) {
        adjustment += " gl_Position.z = 2.0 * gl_Position.z - gl_Position.w;";
    }
    if stage == Stage::Vertex && draws_points && !text.contains("gl_PointSize") {
        adjustment += " gl_PointSize = 1.0;";
    }
    match stage {
        Stage::Geometry => text.replace(
            "EmitVertex();",
            &format!("{{ {adjustment} EmitVertex(); }}"),
        ),
        _ => {
            text.replace("void main()", "void RHI_main()")
                + &format!("void main() {{ RHI_main(); {adjustment} }}\n")
        }
    }
}

/// Gives outputs the interpolation of the fragment shader's inputs. Older versions insist that the two agree.
fn match_interpolation(producer: &str, fragment: &str) -> String {
    const QUALIFIERS: [&str; 3] = ["flat", "noperspective", "centroid"];
    fn declared<'a>(line: &'a str, direction: &str) -> Option<&'a str> {
        let name = line
            .split([' ', '[', ';'])
            .find(|word| word.starts_with("RHI_link"));
        name.filter(|_| line.split(' ').any(|word| word == direction))
    }
    let rewrite = |line: &str| {
        let input = declared(line, "out").and_then(|name| {
            fragment
                .lines()
                .find(|input| declared(input, "in") == Some(name))
        });
        let Some(input) = input else {
            return format!("{line}\n");
        };
        let mut words: Vec<&str> = line
            .split(' ')
            .filter(|word| !QUALIFIERS.contains(word))
            .collect();
        let position = words.iter().position(|&word| word == "out").unwrap_or(0);
        words.splice(
            position..position,
            input.split(' ').filter(|word| QUALIFIERS.contains(word)),
        );
        words.join(" ") + "\n"
    };
    producer.lines().map(rewrite).collect()
}
