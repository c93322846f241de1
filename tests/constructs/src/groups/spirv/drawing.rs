//! Fragment shaders as other compilers write them.

use super::kernel::common_declarations;
use crate::cell::{Cell, Outcome, Text, expect_words};
use rhi::{
    Binding, ColorAttachment, CompareOp, DepthStencilAttachment, Filter, GraphicsPipelineDesc,
    RenderTarget, Rhi, SamplerDesc, Shader, Stage, TextureDesc, TextureFormat, TextureUsage,
    Topology,
};

/// Three vertices of this cover the target.
pub const COVER: &str = "void main() {
    gl_Position = vec4(gl_VertexIndex == 1 ? 3.0 : -1.0, gl_VertexIndex == 2 ? 3.0 : -1.0, 0.0, 1.0);
}";

const WHITE: u32 = u32::MAX;

pub fn cells() -> Vec<Cell> {
    vec![
        output_initializer(),
        flat_on_one_side(),
        discard("terminate", "", "OpTerminateInvocation"),
        discard(
            "demote",
            "OpCapability DemoteToHelperInvocation",
            "OpDemoteToHelperInvocation\nOpBranch %done",
        ),
        color_texture("texture_and_sampler_on_one_binding", SAMPLE),
        color_texture("handles_from_a_loop", SAMPLE_AFTER_LOOP),
        color_texture("handles_as_arguments", SAMPLE_IN_FUNCTION),
        comparison("comparison_with_unknown_depth", 2),
        comparison("comparison_with_no_depth", 0),
    ]
}

/// Draws three vertices to a cleared row of pixels, and compares their bytes, which have red lowest.
pub fn expect_row(
    rhi: &Rhi,
    shader: &Shader,
    topology: Topology,
    bindings: Vec<Binding>,
    expected: &[u32],
) -> Outcome {
    let desc = TextureDesc::new_2d(TextureFormat::Rgba8Unorm, expected.len() as u32, 1);
    let picture = rhi.new_texture(desc.usage(TextureUsage::RENDER_TARGET))?;
    let target = RenderTarget::new().color(ColorAttachment::new(&picture).clear([0.0; 4]));
    let desc = GraphicsPipelineDesc::new(shader, &target).topology(topology);
    let pipeline = rhi.new_graphics_pipeline(desc)?;
    let bindings = rhi.new_shader_resource_bindings(bindings)?;
    let mut frame = rhi.begin_offscreen_frame()?;
    frame
        .render_pass(&target)?
        .set_pipeline(&pipeline)
        .set_shader_resources(&bindings)
        .draw(0..3, 0..1)?;
    let pixels = frame.read_back_texture(&picture)?;
    frame.end()?;
    expect_words(&pixels.wait()?, expected)
}

/// The parts of a fragment shader that differ between cells.
#[derive(Default)]
struct Fragment<'a> {
    preamble: &'a str,
    interface: &'a str,
    annotations: &'a str,
    declarations: &'a str,
    /// The initialiser of the output, `%color`.
    initializer: &'a str,
    /// The code from within the block `%entry` on. `%is_left` tells the first of two pixels from the second.
    code: &'a str,
}

impl Fragment<'_> {
    fn cell(
        &self,
        name: &str,
        bindings: fn(&Rhi) -> rhi::Result<Vec<Binding>>,
        expected: [u32; 2],
    ) -> Cell {
        let texts = vec![Text::glsl(Stage::Vertex, COVER), Text::spirv(self.text())];
        Cell::new(format!("spirv/draw/{name}"), texts, move |rhi, shader| {
            expect_row(rhi, shader, Topology::Triangles, bindings(rhi)?, &expected)
        })
    }

    fn text(&self) -> String {
        let Self {
            preamble,
            interface,
            annotations,
            declarations,
            initializer,
            code,
        } = self;
        let common = common_declarations();
        format!(
            "OpCapability Shader
            {preamble}
            OpMemoryModel Logical GLSL450
            OpEntryPoint Fragment %main \"main\" %position %color {interface}
            OpExecutionMode %main OriginUpperLeft
            OpDecorate %position BuiltIn FragCoord
            OpDecorate %color Location 0
            {annotations}
            {common}
            %white = OpConstantComposite %vec4 %f1 %f1 %f1 %f1
            %input_vec4 = OpTypePointer Input %vec4
            %output_vec4 = OpTypePointer Output %vec4
            %output_float = OpTypePointer Output %float
            {declarations}
            %position = OpVariable %input_vec4 Input
            %color = OpVariable %output_vec4 Output {initializer}
            %main = OpFunction %void None %procedure
            %entry = OpLabel
            %pixel = OpLoad %vec4 %position
            %x = OpCompositeExtract %float %pixel 0
            %is_left = OpFOrdLessThan %bool %x %f1
            {code}
            OpFunctionEnd"
        )
    }
}

fn output_initializer() -> Cell {
    let fragment = Fragment {
        initializer: "%white",
        code: "%green = OpAccessChain %output_float %color %u1
            %value = OpSelect %float %is_left %f0 %f1
            OpStore %green %value
            OpReturn",
        ..Fragment::default()
    };
    fragment.cell(
        "output_initializer",
        |_| Ok(Vec::new()),
        [0xFFFF_00FF, WHITE],
    )
}

/// HLSL's compilers make an integer flat only in a fragment shader, so a stage of theirs differs there from GLSL's.
fn flat_on_one_side() -> Cell {
    let vertex = COVER.replace(
        "void main() {",
        "layout(location = 0) flat out int number; void main() { number = 5 * gl_VertexIndex;",
    );
    let geometry = "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) in int number[];
        layout(location = 0) flat out int passed;
        void main() {
            for (int i = 0; i < 3; i++) { passed = number[2]; gl_Position = gl_in[i].gl_Position; EmitVertex(); }
        }";
    let fragment = "layout(location = 0) flat in int passed;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(float(passed) / 255.0, 0.0, 0.0, 0.0); }";
    let texts = vec![
        Text::glsl(Stage::Vertex, vertex),
        Text::glsl(Stage::Geometry, geometry),
        Text::glsl(Stage::Fragment, fragment),
    ];
    Cell::new("spirv/draw/flat_on_one_side", texts, |rhi, shader| {
        expect_row(rhi, shader, Topology::Triangles, Vec::new(), &[10])
    })
}

fn discard(name: &str, preamble: &str, ending: &str) -> Cell {
    let code = format!(
        "OpStore %color %white
        OpSelectionMerge %done None
        OpBranchConditional %is_left %left %done
        %left = OpLabel
        {ending}
        %done = OpLabel
        OpReturn"
    );
    let fragment = Fragment {
        preamble,
        code: &code,
        ..Fragment::default()
    };
    fragment.cell(name, |_| Ok(Vec::new()), [0, WHITE])
}

/// A shader whose texture and sampler share a binding, as those of HLSL's `t0` and `s0` do. `depth` is the operand of
/// the image type that says whether it holds depths, for which 2 means unknown.
fn textured(
    name: &str,
    depth: u32,
    code: &str,
    bindings: fn(&Rhi) -> rhi::Result<Vec<Binding>>,
    expected: [u32; 2],
) -> Cell {
    let declarations = format!(
        "%image = OpTypeImage %float 2D {depth} 0 0 1 Unknown
        %sampler = OpTypeSampler
        %sampled_image = OpTypeSampledImage %image
        %image_pointer = OpTypePointer UniformConstant %image
        %sampler_pointer = OpTypePointer UniformConstant %sampler
        %sampling = OpTypeFunction %vec4 %image %sampler %vec2
        %half = OpConstant %float 0.5
        %the_texture = OpVariable %image_pointer UniformConstant
        %the_sampler = OpVariable %sampler_pointer UniformConstant"
    );
    let code = format!(
        "%u = OpFMul %float %x %half
        %place = OpCompositeConstruct %vec2 %u %half
        {code}"
    );
    let fragment = Fragment {
        interface: "%the_texture %the_sampler",
        annotations: "OpDecorate %the_texture DescriptorSet 0
            OpDecorate %the_texture Binding 0
            OpDecorate %the_sampler DescriptorSet 0
            OpDecorate %the_sampler Binding 0",
        declarations: &declarations,
        code: &code,
        ..Fragment::default()
    };
    fragment.cell(name, bindings, expected)
}

const SAMPLE: &str = "%loaded_texture = OpLoad %image %the_texture
    %loaded_sampler = OpLoad %sampler %the_sampler
    %copied_texture = OpCopyObject %image %loaded_texture
    %both = OpSampledImage %sampled_image %copied_texture %loaded_sampler
    %copied_both = OpCopyObject %sampled_image %both
    %texel = OpImageSampleImplicitLod %vec4 %copied_both %place
    OpStore %color %texel
    OpReturn";

/// An optimizer that inlines a function with early returns wraps it in a loop of one round.
const SAMPLE_AFTER_LOOP: &str = "OpBranch %header
    %header = OpLabel
    OpLoopMerge %done %again None
    OpBranch %inside
    %inside = OpLabel
    %loaded_texture = OpLoad %image %the_texture
    %loaded_sampler = OpLoad %sampler %the_sampler
    OpBranch %done
    %again = OpLabel
    OpBranch %header
    %done = OpLabel
    %both = OpSampledImage %sampled_image %loaded_texture %loaded_sampler
    %texel = OpImageSampleExplicitLod %vec4 %both %place Lod %f0
    OpStore %color %texel
    OpReturn";

/// Slang passes textures and samplers by value, where glslang passes pointers.
const SAMPLE_IN_FUNCTION: &str = "%loaded_texture = OpLoad %image %the_texture
    %loaded_sampler = OpLoad %sampler %the_sampler
    %texel = OpFunctionCall %vec4 %sample %loaded_texture %loaded_sampler %place
    OpStore %color %texel
    OpReturn
    OpFunctionEnd
    %sample = OpFunction %vec4 None %sampling
    %given_texture = OpFunctionParameter %image
    %given_sampler = OpFunctionParameter %sampler
    %given_place = OpFunctionParameter %vec2
    %sample_entry = OpLabel
    %both = OpSampledImage %sampled_image %given_texture %given_sampler
    %result = OpImageSampleImplicitLod %vec4 %both %given_place
    OpReturnValue %result";

fn color_texture(name: &str, code: &str) -> Cell {
    const TEXELS: [u32; 2] = [0x1122_3344, 0xAABB_CCDD];
    let bindings = |rhi: &Rhi| {
        let desc = TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 2, 1);
        let texture = rhi.new_texture_with(desc, &TEXELS)?;
        let sampler = rhi.new_sampler(Filter::Nearest)?;
        Ok(vec![Binding::sampled_texture(0, &texture, &sampler)])
    };
    textured(name, 2, code, bindings, TEXELS)
}

/// In HLSL it is the sampler that compares, so the texture's type does not say that it holds depths.
fn comparison(name: &str, depth: u32) -> Cell {
    let code = "%loaded_texture = OpLoad %image %the_texture
        %loaded_sampler = OpLoad %sampler %the_sampler
        %both = OpSampledImage %sampled_image %loaded_texture %loaded_sampler
        %passes = OpImageSampleDrefExplicitLod %float %both %place %u Lod %f0
        %gray = OpVectorTimesScalar %vec4 %white %passes
        OpStore %color %gray
        OpReturn";
    let bindings = |rhi: &Rhi| {
        let desc = TextureDesc::new_2d(TextureFormat::Depth16, 2, 1);
        let texture =
            rhi.new_texture(desc.usage(TextureUsage::RENDER_TARGET | TextureUsage::SAMPLED))?;
        let depths = DepthStencilAttachment::new(&texture).clear_depth(0.5);
        let mut frame = rhi.begin_offscreen_frame()?;
        frame.render_pass(&RenderTarget::new().depth_stencil(depths))?;
        frame.end()?;
        let sampler =
            rhi.new_sampler(SamplerDesc::new(Filter::Nearest).compare(CompareOp::Less))?;
        Ok(vec![
            Binding::texture(0, &texture),
            Binding::sampler(0, &sampler),
        ])
    };
    textured(name, depth, code, bindings, [WHITE, 0])
}
