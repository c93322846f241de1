//! Edits a finished program so that it stands in for fixed functions that OpenGL lacks.

use super::{POSITION_FLIP, Program, StageSource};
use rhi_shader::Stage;

/// The `vec2` uniform that [`Program::scale_wide_points`] adds.
pub const POINT_SCALE: &str = "RHI_point_scale";
/// The `int` uniform that holds the first instance where the compiler has none.
pub const FIRST_INSTANCE: &str = "SPIRV_Cross_BaseInstance";
/// The name that [`Program::take_first_instance_from_attribute`] gives that uniform.
pub const DIRECT_FIRST_INSTANCE: &str = "RHI_direct_first_instance";

/// A fragment shader's new `main`. The rasterizer's depth has gone through the range -1 to 1, which
/// rounds it to a multiple of 2 to the power of -25. From 0.25 up, every float is one.
const PRECISE_DEPTH_MAIN: &str = "
void main()
{
    highp float depth = clamp(RHI_clip_depth.x / RHI_clip_depth.y, 0.0, 1.0);
    depth = gl_DepthRange.near + gl_DepthRange.diff * depth;
    ADD_BIAS
    RHI_frag_coord = gl_FragCoord;
    if (gl_FragCoord.z < 0.25) { RHI_frag_coord.z = clamp(depth, 0.0, 1.0); }
    WRITE_DEPTH
    RHI_shade();
}
";

/// How a pipeline writes to a depth attachment of floats.
#[derive(Clone, Copy)]
pub struct FloatDepth {
    /// The bias, in the least steps of a float.
    pub constant_bias: i32,
    /// The bias, as a factor of the triangle's slope.
    pub slope_bias: f32,
}

impl Program {
    /// Multiplies the positions of points by [`POINT_SCALE`], if a shader sets their size.
    /// `draws_points` says whether the topology is points.
    pub fn scale_wide_points(&mut self, draws_points: bool) {
        let makes_points = |source: &StageSource| match source.stage {
            Stage::Vertex => draws_points,
            Stage::Geometry => source.text.contains("points) out;"),
            _ => source.text.contains("point_mode"),
        };
        let Some(source) = self.last_geometric_stage() else {
            return;
        };
        let is_sized = source
            .text
            .replace("gl_PointSize = 1.0;", "")
            .contains("gl_PointSize =");
        if makes_points(source) && is_sized {
            declare(source, &format!("uniform highp vec2 {POINT_SCALE};"));
            add_for_each_vertex(source, &format!("gl_Position.xy *= {POINT_SCALE};"));
        }
    }

    /// Says whether the vertex shader declares [`FIRST_INSTANCE`].
    pub fn reads_first_instance(&self) -> bool {
        let declaration = first_instance_declaration();
        self.stages
            .iter()
            .any(|source| source.text.contains(&declaration))
    }

    /// Renames [`FIRST_INSTANCE`] to [`DIRECT_FIRST_INSTANCE`]. While that is -1, the first
    /// instance comes from an `int` attribute at `location`.
    pub fn take_first_instance_from_attribute(&mut self, location: u32) {
        let declarations = format!(
            "uniform int {DIRECT_FIRST_INSTANCE};\n\
             layout(location = {location}) in int RHI_indirect_first_instance;\n\
             #define {FIRST_INSTANCE} ({DIRECT_FIRST_INSTANCE} == -1 ? RHI_indirect_first_instance : {DIRECT_FIRST_INSTANCE})"
        );
        for source in &mut self.stages {
            source.text = source
                .text
                .replace(&first_instance_declaration(), &declarations);
        }
    }

    /// Gives a program whose fragment shader works out small depths itself, for a compiler with no
    /// clip control. It takes one more varying. Gives `None` if nothing would show the difference.
    pub fn with_precise_depth(&self, attachment: Option<FloatDepth>) -> Option<Self> {
        let fragment = self.stages.last()?;
        let text = &fragment.text;
        let writes_depth = attachment.is_some()
            && !text.contains("gl_FragDepth")
            && !text.contains("early_fragment_tests");
        let reads_depth = text.contains("gl_FragCoord.z");
        if fragment.stage != Stage::Fragment || !(writes_depth || reads_depth) {
            return None;
        }

        let mut precise = self.clone();
        let producer = precise.last_geometric_stage()?;
        declare(producer, "out highp vec2 RHI_clip_depth;");
        add_for_each_vertex(producer, "RHI_clip_depth = gl_Position.zw;");

        let write = if writes_depth {
            "gl_FragDepth = RHI_frag_coord.z;"
        } else {
            ""
        };
        let main = PRECISE_DEPTH_MAIN
            .replace("ADD_BIAS", &attachment.map(add_bias).unwrap_or_default())
            .replace("WRITE_DEPTH", write);
        let fragment = precise.stages.last_mut()?;
        fragment.text = text
            .replace("gl_FragCoord", "RHI_frag_coord")
            .replace("void main()", "void RHI_shade()");
        fragment.text += &main;
        declare(
            fragment,
            "in highp vec2 RHI_clip_depth;\nhighp vec4 RHI_frag_coord;",
        );
        Some(precise)
    }

    fn last_geometric_stage(&mut self) -> Option<&mut StageSource> {
        self.stages
            .iter_mut()
            .rfind(|source| source.stage < Stage::Fragment)
    }
}

fn first_instance_declaration() -> String {
    format!("uniform int {FIRST_INSTANCE};")
}

/// The statements that add the polygon offset to `depth`.
fn add_bias(attachment: FloatDepth) -> String {
    let FloatDepth {
        constant_bias,
        slope_bias,
    } = attachment;
    let mut statements = String::new();
    if slope_bias != 0.0 {
        statements +=
            &format!("depth += {slope_bias:e} * max(abs(dFdx(depth)), abs(dFdy(depth)));");
    }
    if constant_bias != 0 {
        // A float's least step is its power of two, over 2 to the power of 23.
        let steps = constant_bias as f32 / (1 << 23) as f32;
        statements +=
            &format!("depth += {steps:e} * uintBitsToFloat(floatBitsToUint(depth) & 0x7F800000u);");
    }
    statements
}

/// Adds a statement that sees each position as the shader wrote it, but for being upside down.
fn add_for_each_vertex(source: &mut StageSource, statement: &str) {
    let extended = format!("{POSITION_FLIP} {statement}");
    source.text = source.text.replace(POSITION_FLIP, &extended);
}

/// Adds a declaration before all the others, and after the directives that have to precede them.
fn declare(source: &mut StageSource, declaration: &str) {
    let mut open_conditionals = 0;
    let mut offset = 0;
    for line in source.text.split_inclusive('\n') {
        let line_start = line.trim_start();
        if line_start.starts_with("#if") {
            open_conditionals += 1;
        } else if line_start.starts_with("#endif") {
            open_conditionals -= 1;
        } else if open_conditionals == 0 && !line_start.is_empty() && !line_start.starts_with('#') {
            break;
        }
        offset += line.len();
    }
    source.text.insert_str(offset, &format!("{declaration}\n"));
}
