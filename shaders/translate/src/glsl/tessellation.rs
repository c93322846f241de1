//! Puts each mode of tessellation in the stage where GLSL wants it.
//!
//! SPIR-V lets either stage state any of them, and HLSL states the spacing and the winding in the control stage.
//! SPIRV-Cross sees one stage at a time, and drops the modes that GLSL does not have there.

use super::PlacedStage;
use rhi_shader::Stage;
use rspirv::dr::Operand;
use rspirv::spirv::ExecutionMode;

/// The modes of the evaluation stage, with their layout qualifiers.
const QUALIFIERS: [(ExecutionMode, &str); 9] = [
    (ExecutionMode::Triangles, "triangles"),
    (ExecutionMode::Quads, "quads"),
    (ExecutionMode::Isolines, "isolines"),
    (ExecutionMode::SpacingEqual, "equal_spacing"),
    (
        ExecutionMode::SpacingFractionalEven,
        "fractional_even_spacing",
    ),
    (
        ExecutionMode::SpacingFractionalOdd,
        "fractional_odd_spacing",
    ),
    (ExecutionMode::VertexOrderCw, "cw"),
    (ExecutionMode::VertexOrderCcw, "ccw"),
    (ExecutionMode::PointMode, "point_mode"),
];

/// Adds to the text of a tessellation stage those of its modes that only the other one states.
pub(super) fn add_modes_of_other_stage(
    mut text: String,
    stage: Stage,
    stages: &[PlacedStage<'_>],
) -> String {
    let control = modes(stages, Stage::TessellationControl);
    let evaluation = modes(stages, Stage::TessellationEvaluation);
    let mut declarations = String::new();
    if stage == Stage::TessellationEvaluation {
        for (mode, qualifier) in QUALIFIERS {
            if find(&control, mode).is_some() && find(&evaluation, mode).is_none() {
                // Slang states equal spacing in every evaluation stage, whatever the author chose.
                if qualifier.ends_with("_spacing") && text.contains("equal_spacing") {
                    text = text.replace("equal_spacing", qualifier);
                } else {
                    declarations += &format!("layout({qualifier}) in;\n");
                }
            }
        }
    } else if stage == Stage::TessellationControl
        && let Some([Operand::LiteralBit32(count)]) =
            find(&evaluation, ExecutionMode::OutputVertices)
        && find(&control, ExecutionMode::OutputVertices).is_none()
    {
        declarations = format!("layout(vertices = {count}) out;\n");
    }
    if declarations.is_empty() {
        return text;
    }
    // They go after the directives at the top, since `#extension` has to come before any declaration.
    let is_directive = |line: &&str| line.starts_with('#') || line.trim().is_empty();
    let directives = text.split_inclusive('\n').take_while(is_directive);
    let (top, rest) = text.split_at(directives.map(str::len).sum());
    format!("{top}{declarations}{rest}")
}

/// The operands of each execution mode of one stage, from the mode itself on.
fn modes<'a>(stages: &[PlacedStage<'a>], stage: Stage) -> Vec<&'a [Operand]> {
    stages
        .iter()
        .filter(|placed| placed.reflection.stage == stage)
        .flat_map(|placed| &placed.specialized.0.execution_modes)
        .filter_map(|declaration| declaration.operands.get(1..))
        .collect()
}

/// The arguments of a mode, if it is among `modes`.
fn find<'a>(modes: &[&'a [Operand]], wanted: ExecutionMode) -> Option<&'a [Operand]> {
    modes
        .iter()
        .find_map(|mode| mode.strip_prefix(&[wanted.into()]))
}
