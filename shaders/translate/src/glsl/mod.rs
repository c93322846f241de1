//! Completes a package's GLSL for one pipeline.
//!
//! A package holds each stage as text with placeholders, since units, constants and the names
//! between stages depend on the pipeline. `docs/package-format.md` lists the placeholders.

mod aliasing;
mod arithmetic;
mod composites;
mod constants;
mod conversions;
mod emulation;
mod layouts;
mod linking;
mod narrow;
mod stages;
mod tessellation;
mod text;
mod wide_locals;
mod workarounds;

pub use emulation::{DIRECT_FIRST_INSTANCE, FIRST_INSTANCE, FloatDepth, POINT_SCALE};

use rhi_shader::spirv::Module;
use rhi_shader::{Dialect, Entry, Glsl, Reflection, Result, Stage};
use std::collections::HashMap;

pub use arithmetic::rewrite_arithmetic;
pub use layouts::Standard;
pub use wide_locals::split_wide_locals;

/// The first statement of those that adjust each position.
const POSITION_FLIP: &str = "gl_Position.y = -gl_Position.y;";

/// What the text has to allow for in a driver.
#[derive(Clone, Copy)]
pub struct Compiler {
    /// The newest dialect that it takes.
    pub dialect: Dialect,
    /// Whether draws can state their first instance.
    pub has_first_instance: bool,
    /// Whether clip space can have depths from 0 to 1.
    pub has_clip_control: bool,
}

/// One stage of a pipeline.
pub struct PlacedStage<'a> {
    /// The shader as baked.
    pub entry: &'a Entry,
    /// Its text, in the compiler's dialect.
    pub glsl: &'a Glsl,
    /// Its SPIR-V with every constant fixed.
    pub specialized: &'a Module,
    /// The reflection of the specialized SPIR-V.
    pub reflection: &'a Reflection,
    /// The bit pattern of each constant that was given, by id.
    pub constants: &'a HashMap<u32, u64>,
    /// Whether each reflected resource shares memory with another.
    pub aliased: &'a [bool],
    /// The storage buffers and textures that the pipeline binds.
    pub storage: Vec<Storage>,
}

/// Where a storage buffer or texture is bound. Other resources get their units after linking.
pub struct Storage {
    /// Its position in [`Glsl::resources`].
    pub number: usize,
    /// Its first unit.
    pub unit: u32,
    /// The format qualifier of a texture.
    pub format: Option<&'static str>,
    /// Whether it shares memory with another.
    pub is_aliased: bool,
}

/// The finished GLSL of one stage.
#[derive(Clone, Hash)]
pub struct StageSource {
    /// Which stage it is.
    pub stage: Stage,
    /// The text, from `#version` on.
    pub text: String,
}

/// The finished GLSL of a pipeline.
#[derive(Clone, Default)]
pub struct Program {
    /// Its stages, in order.
    pub stages: Vec<StageSource>,
    /// How many clip distances it writes.
    pub clip_distances: u32,
}

/// The name of the uniform that holds the push constants of a pipeline's stage.
pub fn push_constants_name(stage_index: usize) -> String {
    format!("RHI_push{stage_index}")
}

/// The name that element `number` of [`Glsl::resources`] has in a pipeline's stage.
pub fn resource_name(stage_index: usize, number: usize) -> String {
    format!("RHI_stage{stage_index}_resource{number}_")
}

/// Says whether the text declares a resource. Separate textures and samplers are there only as the
/// pairs that are used.
pub fn declares_resource(glsl: &Glsl, number: usize) -> bool {
    glsl.source.contains(&format!("RHI_resource{number}_"))
}

/// Completes the stages of a pipeline.
pub fn complete(
    compiler: Compiler,
    stages: &[PlacedStage<'_>],
    draws_points: bool,
) -> Result<Program> {
    let last_geometric_stage = stages
        .iter()
        .map(|placed| placed.reflection.stage)
        .rfind(|&stage| stage < Stage::Fragment && stage != Stage::TessellationControl);
    let mut program = Program::default();
    for (stage_index, placed) in stages.iter().enumerate() {
        let stage = placed.reflection.stage;
        let mut text = place_storage(compiler, placed)?;
        text = constants::specialize(&text, placed);
        text = name_for_stage(&text, stage_index);
        text = tessellation::add_modes_of_other_stage(text, stage, stages);
        text = stages::mend(compiler.dialect, stage, text);
        text = workarounds::make_asinh_symmetric(text);
        text = workarounds::write_nan_as_bits(&text);
        text = workarounds::drop_sample_from_flat(&text);
        if !compiler.has_first_instance {
            // This leaves the uniform `SPIRV_Cross_BaseInstance` in its place.
            text = text.replace("#ifdef GL_ARB_shader_draw_parameters", "#if 0");
        }
        if Some(stage) == last_geometric_stage {
            program.clip_distances = declared_clip_distances(&text).unwrap_or(0);
            text = adjust_position(compiler, &text, stage, draws_points);
        }
        if stage == Stage::Fragment {
            // The picture is upside down, and so is each point.
            text = text.replace(
                "gl_PointCoord",
                "vec2(gl_PointCoord.x, 1.0 - gl_PointCoord.y)",
            );
            if let Some(producer) = program.stages.last_mut() {
                producer.text = linking::match_interpolation(&producer.text, &text);
            }
        } else if let Some(producer) = program.stages.last_mut() {
            producer.text = linking::drop_interpolation(&producer.text, stage_index);
            text = linking::drop_interpolation(&text, stage_index);
        }
        program.stages.push(StageSource { stage, text });
    }
    composites::move_arrays_into_blocks(&mut program.stages);
    // Only the newest ESSL is sure to have blocks between stages.
    if compiler.dialect.es && compiler.dialect.version >= 320 {
        composites::wrap_in_blocks(&mut program.stages);
    }
    linking::link_blocks_by_name(&mut program.stages);
    linking::add_missing_fragment_stage(&mut program.stages);
    Ok(program)
}

/// Returns a stage's text, with its storage resources given their units and formats.
fn place_storage(compiler: Compiler, stage: &PlacedStage<'_>) -> Result<String> {
    let mut text = stage.glsl.source.clone();
    for storage in &stage.storage {
        let number = storage.number;
        if storage.is_aliased {
            aliasing::check_load_order(&text, number, stage)?;
            text = aliasing::allow(compiler.dialect, &text, storage);
        }
        text = layouts::restore_std140(text, number, stage);
        text = text.replace(&format!("RHI_slot{number}_"), &storage.unit.to_string());
        let format = storage.format.unwrap_or_default();
        text = text.replace(&format!("RHI_format{number}_"), format);
    }
    Ok(text)
}

/// Gives a stage resources and push constants of its own, and inputs and outputs that match its neighbours'.
fn name_for_stage(text: &str, stage_index: usize) -> String {
    text.replace("RHI_resource", &format!("RHI_stage{stage_index}_resource"))
        .replace("RHI_instance", &format!("RHI_stage{stage_index}_instance"))
        .replace("RHI_push", &push_constants_name(stage_index))
        .replace("RHI_in_", &linking::link_prefix(stage_index))
        .replace("RHI_out_", &linking::link_prefix(stage_index + 1))
}

fn declared_clip_distances(text: &str) -> Option<u32> {
    let (_, after_bracket) = text.split_once("out float gl_ClipDistance[")?;
    let (count, _) = after_bracket.split_once(']')?;
    count.parse().ok()
}

/// Turns each position upside down, and moves its depth to OpenGL's range of -1 to 1 where that
/// range cannot be changed. Points also get a size if the shader gives them none.
fn adjust_position(compiler: Compiler, text: &str, stage: Stage, draws_points: bool) -> String {
    let mut adjustment = String::from(POSITION_FLIP);
    if !compiler.has_clip_control {
        adjustment += " gl_Position.z = 2.0 * gl_Position.z - gl_Position.w;";
    }
    // On ES, the points of later stages have a size of 1 unless they set another.
    let needs_size = match stage {
        Stage::Vertex => draws_points,
        _ => !compiler.dialect.es && stages::makes_points(text),
    };
    if needs_size && !text.contains("gl_PointSize") {
        adjustment += " gl_PointSize = 1.0;";
    }
    if stage == Stage::Geometry {
        // NVIDIA's ES reads the wrong vertex in a geometry shader that does nothing but copy. This maximum
        // changes no finite number, and cannot be folded away.
        if compiler.dialect.es {
            adjustment += " gl_Position.w = max(gl_Position.w, -3.402823466e38);";
        }
        let adjusted_emit = format!("{{ {adjustment} EmitVertex(); }}");
        return text.replace("EmitVertex();", &adjusted_emit);
    }
    // The shader may return from anywhere, so it becomes a function that a new `main` calls.
    let renamed = text.replace("void main()", "void RHI_main()");
    format!("{renamed}void main() {{ RHI_main(); {adjustment} }}\n")
}
