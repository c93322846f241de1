//! Completes a package's GLSL for one pipeline.
//!
//! A package holds each stage as text with placeholders, since units, constants and the names
//! between stages depend on the pipeline. `docs/package-format.md` lists the placeholders. The
//! workarounds for drivers' compilers are applied here too.

use crate::aliasing;
use crate::extensions::Extension;
use crate::functions::Functions;
use crate::slots::Slots;
use rhi_core::backend::{BindingType, PipelineSpec, Sharing, StageSpec};
use rhi_core::shader::{Dialect, Numeric, ScalarType};
use rhi_core::{Result, Scalar, Stage, Topology};

/// The finished GLSL of one stage.
#[derive(Hash)]
pub(crate) struct StageSource {
    pub stage: Stage,
    pub text: String,
}

/// The name of a uniform block or sampler in GLSL, with the unit that it has to be given.
pub(crate) struct NamedUnit {
    pub name: String,
    pub unit: u32,
}

/// The GLSL of a pipeline, and what has to be set once it is linked.
#[derive(Default)]
pub(crate) struct Sources {
    pub stages: Vec<StageSource>,
    pub slots: Slots,
    /// The uniform blocks. The oldest versions cannot state their units in the source.
    pub uniform_blocks: Vec<NamedUnit>,
    /// The samplers, whose units those versions cannot state either.
    pub samplers: Vec<NamedUnit>,
    /// How many clip distances the pipeline writes.
    pub clip_distances: u32,
}

fn dialect(gl: &Functions) -> Dialect {
    Dialect {
        es: gl.is_es,
        version: gl.version * 10,
    }
}

/// The first lines of a shader of the backend's own.
pub(crate) fn header(gl: &Functions) -> String {
    let Dialect { es, version } = dialect(gl);
    if es {
        format!("#version {version} es\nprecision highp float;\nprecision highp int;\n")
    } else {
        format!("#version {version}\n")
    }
}

/// The name of the uniform that holds the push constants of a pipeline's stage.
pub(crate) fn push_constants_name(stage_index: usize) -> String {
    format!("RHI_push{stage_index}")
}

/// How the names of a stage's inputs begin, and so those of the outputs of the stage before it.
fn link_prefix(stage_index: usize) -> String {
    format!("RHI_link{stage_index}_")
}

impl Sources {
    pub fn new(gl: &Functions, spec: &PipelineSpec<'_>) -> Result<Self> {
        let mut sources = Self::default();
        for stage_index in 0..spec.stages.len() {
            sources.add_stage(gl, spec, stage_index)?;
        }
        link_blocks_by_name(&mut sources.stages);
        sources.add_missing_fragment_stage();
        Ok(sources)
    }

    fn add_stage(
        &mut self,
        gl: &Functions,
        spec: &PipelineSpec<'_>,
        stage_index: usize,
    ) -> Result<()> {
        let stage_spec = &spec.stages[stage_index];
        let stage = stage_spec.reflection.stage;
        let mut text = self.place_resources(gl, spec, stage_index)?;
        text = specialize(&text, stage_spec);
        text = name_for_stage(&text, stage_index);
        text = make_asinh_symmetric(text);
        if !gl.has_first_instance() {
            // This leaves the uniform `SPIRV_Cross_BaseInstance` in its place.
            text = text.replace("#ifdef GL_ARB_shader_draw_parameters", "#if 0");
        }
        if Some(stage) == spec.last_geometric_stage() {
            self.clip_distances = declared_clip_distances(&text).unwrap_or(0);
            let draws_points = spec
                .graphics
                .is_some_and(|state| state.topology == Topology::Points);
            text = adjust_position(gl, &text, stage, draws_points);
        }
        if stage == Stage::Fragment {
            // The picture is upside down, and so is each point.
            text = text.replace(
                "gl_PointCoord",
                "vec2(gl_PointCoord.x, 1.0 - gl_PointCoord.y)",
            );
            if let Some(producer) = self.stages.last_mut() {
                producer.text = match_interpolation(&producer.text, &text);
            }
        }
        self.stages.push(StageSource { stage, text });
        Ok(())
    }

    /// Gives a graphics pipeline a fragment shader if it has none. ES links no program without one.
    fn add_missing_fragment_stage(&mut self) {
        if let Some(last) = self.stages.last()
            && last.stage < Stage::Fragment
        {
            let version_line = last.text.lines().next().unwrap_or_default();
            let text = format!("{version_line}\nvoid main() {{}}\n");
            self.stages.push(StageSource {
                stage: Stage::Fragment,
                text,
            });
        }
    }

    /// Returns a stage's text, with its resources given units and names that no other stage has.
    fn place_resources(
        &mut self,
        gl: &Functions,
        spec: &PipelineSpec<'_>,
        stage_index: usize,
    ) -> Result<String> {
        let stage = &spec.stages[stage_index];
        let (_, glsl) = stage.entry.glsl_for(dialect(gl))?;
        let mut text = glsl.source.clone();
        let placement_of = |index: u32| stage.resources.get(index as usize).copied().flatten();
        for (number, resource) in glsl.resources.iter().enumerate() {
            let placement = match resource.resource {
                Some(index) => placement_of(index),
                None => stage.loose_uniforms,
            };
            // A resource that the pipeline does not use has no placement.
            let Some(placement) = placement else { continue };
            let entry = &spec.sets[placement.set as usize][placement.binding as usize];
            // Separate textures and samplers are in the text only as the pairs that are used.
            let is_in_text = text.contains(&format!("RHI_resource{number}_"));
            if entry.ty == BindingType::Sampler || !is_in_text {
                continue;
            }

            if entry.sharing == Sharing::Memory {
                aliasing::check_load_order(&text, number, stage)?;
                text = aliasing::allow(gl, &text, number, entry.ty);
            }
            let sampler = resource.sampler.and_then(placement_of);
            let unit = self.slots.assign_unit(&spec.sets, placement, sampler);
            let name = format!("RHI_stage{stage_index}_resource{number}_");
            match entry.ty {
                BindingType::UniformBuffer => {
                    add_named_units(&mut self.uniform_blocks, name, unit, entry.count)
                }
                BindingType::SampledTexture(_) | BindingType::Texture(_) => {
                    add_named_units(&mut self.samplers, name, unit, entry.count)
                }
                _ => text = text.replace(&format!("RHI_slot{number}_"), &unit.to_string()),
            }
            let format = placement.format.unwrap_or_default();
            text = text.replace(&format!("RHI_format{number}_"), format);
        }
        Ok(text
            .replace("RHI_resource", &format!("RHI_stage{stage_index}_resource"))
            .replace("RHI_instance", &format!("RHI_stage{stage_index}_instance")))
    }
}

/// Lists a resource both as an array and by its plain name, since one element may be either. The
/// names that the program does not have are skipped later.
fn add_named_units(list: &mut Vec<NamedUnit>, name: String, first_unit: u32, count: u32) {
    for element in 0..count {
        list.push(NamedUnit {
            name: format!("{name}[{element}]"),
            unit: first_unit + element,
        });
    }
    list.push(NamedUnit {
        name,
        unit: first_unit,
    });
}

/// Gives a stage push constants of its own, and inputs and outputs that match its neighbours'.
fn name_for_stage(text: &str, stage_index: usize) -> String {
    text.replace("RHI_push", &push_constants_name(stage_index))
        .replace("RHI_in_", &link_prefix(stage_index))
        .replace("RHI_out_", &link_prefix(stage_index + 1))
}

/// Has `asinh` computed from positive numbers only. NVIDIA's loses all precision far below zero.
fn make_asinh_symmetric(text: String) -> String {
    if !text.contains("asinh(") {
        return text;
    }
    let definition = "\n#define RHI_asinh(x) (sign(x) * asinh(abs(x)))\n";
    // The definition goes after the first line, which has to be the version.
    text.replace("asinh(", "RHI_asinh(")
        .replacen('\n', definition, 1)
}

fn declared_clip_distances(text: &str) -> Option<u32> {
    let (_, after_bracket) = text.split_once("out float gl_ClipDistance[")?;
    let (count, _) = after_bracket.split_once(']')?;
    count.parse().ok()
}

/// Replaces each line for which `rewrite` returns another.
pub(crate) fn rewrite_lines(text: &str, rewrite: impl Fn(&str) -> Option<String>) -> String {
    let mut rewritten = String::with_capacity(text.len());
    for line in text.lines() {
        rewritten += rewrite(line).as_deref().unwrap_or(line);
        rewritten.push('\n');
    }
    rewritten
}

/// Removes the locations between stages, if any stage passes a block to another.
///
/// NVIDIA fails to link blocks that state a location, and lets those that state none collide with
/// variables that do. The names hold the locations too, so such a program is linked by name alone.
fn link_blocks_by_name(stages: &mut [StageSource]) {
    let declares_block = |line: &str| {
        line.contains(" RHI_link") && line.ends_with("_type") && !line.starts_with("struct")
    };
    if !stages
        .iter()
        .any(|stage| stage.text.lines().any(declares_block))
    {
        return;
    }
    // These two meet vertex buffers and attachments, and so keep their locations.
    let first_inputs = link_prefix(0);
    let last_outputs = link_prefix(stages.len());
    let without_location = |line: &str| {
        if line.contains(&first_inputs) || line.contains(&last_outputs) {
            return None;
        }
        let located = line.trim_start().strip_prefix("layout(location")?;
        let (_, declaration) = located.split_once(") ")?;
        Some(declaration.to_owned())
    };
    for stage in stages {
        stage.text = rewrite_lines(&stage.text, without_location);
    }
}

/// Fixes the specialization constants and the workgroup size.
fn specialize(text: &str, stage: &StageSpec<'_>) -> String {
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

/// Turns each position upside down, and moves its depth to OpenGL's range of -1 to 1 where that
/// range cannot be changed. Points also get a size if the shader gives them none.
fn adjust_position(gl: &Functions, text: &str, stage: Stage, draws_points: bool) -> String {
    let mut adjustment = String::from("gl_Position.y = -gl_Position.y;");
    if !gl.has(Extension::ClipControl) {
        adjustment += " gl_Position.z = 2.0 * gl_Position.z - gl_Position.w;";
    }
    if stage == Stage::Vertex && draws_points && !text.contains("gl_PointSize") {
        adjustment += " gl_PointSize = 1.0;";
    }
    if stage == Stage::Geometry {
        let adjusted_emit = format!("{{ {adjustment} EmitVertex(); }}");
        return text.replace("EmitVertex();", &adjusted_emit);
    }
    // The shader may return from anywhere, so it becomes a function that a new `main` calls.
    let renamed = text.replace("void main()", "void RHI_main()");
    format!("{renamed}void main() {{ RHI_main(); {adjustment} }}\n")
}

/// Gives outputs the interpolation of the fragment shader's inputs. Older versions insist that the
/// two agree.
fn match_interpolation(producer: &str, fragment: &str) -> String {
    let is_qualifier = |word: &&str| matches!(*word, "flat" | "noperspective" | "centroid");
    rewrite_lines(producer, |output| {
        let name = declared_varying(output, "out")?;
        let input = fragment
            .lines()
            .find(|line| declared_varying(line, "in") == Some(name))?;
        let mut words: Vec<&str> = output
            .split(' ')
            .filter(|word| !is_qualifier(word))
            .collect();
        let before_out = words.iter().position(|&word| word == "out")?;
        let qualifiers = input.split(' ').filter(is_qualifier);
        words.splice(before_out..before_out, qualifiers);
        Some(words.join(" "))
    })
}

/// The name of the varying that a line declares, if `direction` is its `in` or `out`.
fn declared_varying<'a>(line: &'a str, direction: &str) -> Option<&'a str> {
    if !line.split(' ').any(|word| word == direction) {
        return None;
    }
    line.split([' ', '[', ';'])
        .find(|word| word.starts_with("RHI_link"))
}
