//! Tessellation as HLSL has it: the control stage states the modes, and its invocation's number is unsigned.

use super::drawing::{COVER, expect_row};
use super::kernel::common_declarations;
use crate::cell::{Cell, Text};
use rhi::{Stage, Topology};

const DOMAIN: &str = "OpExecutionMode %main Quads";
const SPACING_AND_WINDING: &str = "OpExecutionMode %main SpacingFractionalEven
    OpExecutionMode %main VertexOrderCw";
const VERTEX_COUNT: &str = "OpExecutionMode %main OutputVertices 3";

/// Red says that a vertex is at the pixel's centre, which with levels of 1 only even spacing brings about. Green says
/// that the triangle winds clockwise. Blue is the number of the last control point, which is 2.
const FRAGMENT: &str = "layout(location = 0) in vec2 passed;
    layout(location = 0) out vec4 color;
    void main() { color = vec4(passed.x < 0.25, !gl_FrontFacing, passed.y / 255.0, 1.0); }";

/// How a control stage comes by `%index`, its invocation's number as a `uint`.
struct Numbering {
    ty: &'static str,
    code: &'static str,
}

/// As DXC and rust-gpu have it.
const UNSIGNED: Numbering = Numbering {
    ty: "%uint",
    code: "%index = OpLoad %uint %invocation",
};

/// As Slang has it.
const CONVERTED: Numbering = Numbering {
    ty: "%int",
    code: "%copy = OpVariable %local_uint Function
        %signed = OpLoad %int %invocation
        %unsigned = OpBitcast %uint %signed
        OpStore %copy %unsigned
        %index = OpLoad %uint %copy",
};

pub fn cells() -> Vec<Cell> {
    let all_modes = [DOMAIN, SPACING_AND_WINDING, VERTEX_COUNT].join("\n");
    let all_but_count = [DOMAIN, SPACING_AND_WINDING].join("\n");
    // What Slang puts in every evaluation stage.
    let equal_spacing = format!("{DOMAIN}\nOpExecutionMode %main SpacingEqual");
    vec![
        cell("two_spacings", &CONVERTED, &all_modes, &equal_spacing),
        cell("unsigned_number", &UNSIGNED, VERTEX_COUNT, &all_but_count),
        cell("converted_number", &CONVERTED, VERTEX_COUNT, &all_but_count),
        cell("modes_in_control", &UNSIGNED, &all_modes, DOMAIN),
        cell("modes_swapped", &UNSIGNED, &all_but_count, VERTEX_COUNT),
    ]
}

fn cell(name: &str, numbering: &Numbering, control_modes: &str, evaluation_modes: &str) -> Cell {
    let texts = vec![
        Text::glsl(Stage::Vertex, COVER),
        Text::spirv(control(numbering, control_modes)),
        Text::spirv(evaluation(evaluation_modes)),
        Text::glsl(Stage::Fragment, FRAGMENT),
    ];
    Cell::new(
        format!("spirv/draw/tessellation/{name}"),
        texts,
        |rhi, shader| expect_row(rhi, shader, Topology::Patches(3), vec![], &[0xFF02_FFFF]),
    )
}

fn control(numbering: &Numbering, modes: &str) -> String {
    let Numbering { ty, code } = numbering;
    let common = common_declarations();
    format!(
        "OpCapability Tessellation
        OpMemoryModel Logical GLSL450
        OpEntryPoint TessellationControl %main \"main\" %invocation %count %numbers %outer %inner
        {modes}
        OpDecorate %invocation BuiltIn InvocationId
        OpDecorate %count BuiltIn PatchVertices
        OpDecorate %outer BuiltIn TessLevelOuter
        OpDecorate %outer Patch
        OpDecorate %inner BuiltIn TessLevelInner
        OpDecorate %inner Patch
        OpDecorate %numbers Location 0
        {common}
        %two = OpTypeArray %float %u2
        %three = OpTypeArray %float %u3
        %four = OpTypeArray %float %u4
        %two_ones = OpConstantComposite %two %f1 %f1
        %four_ones = OpConstantComposite %four %f1 %f1 %f1 %f1
        %input_number = OpTypePointer Input {ty}
        %output_float = OpTypePointer Output %float
        %output_two = OpTypePointer Output %two
        %output_three = OpTypePointer Output %three
        %output_four = OpTypePointer Output %four
        %invocation = OpVariable %input_number Input
        %count = OpVariable %input_number Input
        %numbers = OpVariable %output_three Output
        %outer = OpVariable %output_four Output
        %inner = OpVariable %output_two Output
        %main = OpFunction %void None %procedure
        %entry = OpLabel
        {code}
        %number = OpConvertUToF %float %index
        %mine = OpAccessChain %output_float %numbers %index
        OpStore %mine %number
        %vertex_count = OpLoad {ty} %count
        %last = OpISub %uint %vertex_count %u1
        %is_last = OpIEqual %bool %index %last
        OpSelectionMerge %done None
        OpBranchConditional %is_last %set_levels %done
        %set_levels = OpLabel
        OpStore %outer %four_ones
        OpStore %inner %two_ones
        OpBranch %done
        %done = OpLabel
        OpReturn
        OpFunctionEnd"
    )
}

/// Stretches the domain over the target, and passes on each vertex's distance from the middle column.
fn evaluation(modes: &str) -> String {
    let common = common_declarations();
    format!(
        "OpCapability Tessellation
        %glsl = OpExtInstImport \"GLSL.std.450\"
        OpMemoryModel Logical GLSL450
        OpEntryPoint TessellationEvaluation %main \"main\" %coordinates %numbers %position %passed
        {modes}
        OpDecorate %coordinates BuiltIn TessCoord
        OpDecorate %position BuiltIn Position
        OpDecorate %numbers Location 0
        OpDecorate %passed Location 0
        {common}
        %half = OpConstant %float 0.5
        %vec3 = OpTypeVector %float 3
        %three = OpTypeArray %float %u3
        %input_vec3 = OpTypePointer Input %vec3
        %input_three = OpTypePointer Input %three
        %output_vec2 = OpTypePointer Output %vec2
        %output_vec4 = OpTypePointer Output %vec4
        %coordinates = OpVariable %input_vec3 Input
        %numbers = OpVariable %input_three Input
        %position = OpVariable %output_vec4 Output
        %passed = OpVariable %output_vec2 Output
        %main = OpFunction %void None %procedure
        %entry = OpLabel
        %uvw = OpLoad %vec3 %coordinates
        %u = OpCompositeExtract %float %uvw 0
        %v = OpCompositeExtract %float %uvw 1
        %x = OpFSub %float %u %half
        %y = OpFSub %float %v %half
        %corner = OpCompositeConstruct %vec4 %x %y %f0 %half
        OpStore %position %corner
        %distance = OpExtInst %float %glsl FAbs %x
        %all_numbers = OpLoad %three %numbers
        %last_number = OpCompositeExtract %float %all_numbers 2
        %both = OpCompositeConstruct %vec2 %distance %last_number
        OpStore %passed %both
        OpReturn
        OpFunctionEnd"
    )
}
