//! A compute shader around one function of two words, which is compared with a function on the CPU.

use crate::cell::{Cell, Text, expect_words, run_kernel};

/// The arguments of each invocation. The second is never 0, and no quotient of the two overflows.
const ARGUMENTS: [[u32; 2]; 16] = [
    [0, 1],
    [1, 2],
    [2, 7],
    [3, 3],
    [4, 9],
    [5, 4],
    [6, 5],
    [7, 30],
    [9, 6],
    [14, 11],
    [1000, 0xFFFF_FFF9],
    [0x7FFF_FFFF, 8],
    [0x8000_0000, 3],
    [0xFFFF_FF00, 0xFFFF_FFFD],
    [0xFFFF_FFFF, 13],
    [0xDEAD_BE07, 0x8000_0012],
];

/// The types and constants that every module of the group has. `%u0` to `%u32` are those numbers.
pub fn common_declarations() -> String {
    let mut text = String::from(
        "%void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %int = OpTypeInt 32 1
        %float = OpTypeFloat 32
        %uvec3 = OpTypeVector %uint 3
        %uvec4 = OpTypeVector %uint 4
        %vec2 = OpTypeVector %float 2
        %vec4 = OpTypeVector %float 4
        %procedure = OpTypeFunction %void
        %local_uint = OpTypePointer Function %uint
        %true = OpConstantTrue %bool
        %false = OpConstantFalse %bool
        %f0 = OpConstant %float 0.0
        %f1 = OpConstant %float 1.0\n",
    );
    for number in 0..=32 {
        text += &format!("%u{number} = OpConstant %uint {number}\n");
    }
    text
}

/// The parts of a module that differ between cells.
#[derive(Default)]
pub struct Kernel<'a> {
    /// Capabilities and extensions.
    pub preamble: &'a str,
    pub has_vulkan_memory_model: bool,
    /// The new global variables that the code uses.
    pub interface: &'a str,
    pub annotations: &'a str,
    /// They may use `%pair`, a structure of a `uint` and a `uvec3`, and `%quad`, an array of four `uint`s.
    pub declarations: &'a str,
    pub functions: &'a str,
    /// The code of a function of `%a` and `%b` that returns a `uint`, from within its first block, `%entry`.
    pub body: &'a str,
}

impl Kernel<'_> {
    /// A cell in which the function has to give what `expected` does.
    pub fn cell(&self, name: &str, expected: impl Fn(u32, u32) -> u32) -> Cell {
        let results = ARGUMENTS.map(|[a, b]| expected(a, b));
        let texts = vec![Text::spirv(self.text())];
        Cell::new(format!("spirv/kernel/{name}"), texts, move |rhi, shader| {
            let actual = run_kernel(rhi, shader, ARGUMENTS.as_flattened(), results.len())?;
            expect_words(&actual, &results)
        })
    }

    fn text(&self) -> String {
        let Self {
            preamble,
            interface,
            annotations,
            declarations,
            functions,
            body,
            ..
        } = self;
        let memory_model = if self.has_vulkan_memory_model {
            "Vulkan"
        } else {
            "GLSL450"
        };
        let common = common_declarations();
        let count = ARGUMENTS.len();
        format!(
            "OpCapability Shader
            {preamble}
            %glsl = OpExtInstImport \"GLSL.std.450\"
            OpMemoryModel Logical {memory_model}
            OpEntryPoint GLCompute %main \"main\" %invocation %input %output {interface}
            OpExecutionMode %main LocalSize {count} 1 1
            {annotations}
            OpDecorate %invocation BuiltIn LocalInvocationIndex
            OpDecorate %words ArrayStride 4
            OpDecorate %buffer Block
            OpMemberDecorate %buffer 0 Offset 0
            OpDecorate %input DescriptorSet 0
            OpDecorate %input Binding 0
            OpDecorate %output DescriptorSet 0
            OpDecorate %output Binding 1
            {common}
            %pair = OpTypeStruct %uint %uvec3
            %quad = OpTypeArray %uint %u4
            %binary = OpTypeFunction %uint %uint %uint
            %words = OpTypeRuntimeArray %uint
            %buffer = OpTypeStruct %words
            %stored_buffer = OpTypePointer StorageBuffer %buffer
            %stored_uint = OpTypePointer StorageBuffer %uint
            %input_uint = OpTypePointer Input %uint
            %invocation = OpVariable %input_uint Input
            %input = OpVariable %stored_buffer StorageBuffer
            %output = OpVariable %stored_buffer StorageBuffer
            {declarations}
            %main = OpFunction %void None %procedure
            %main_entry = OpLabel
            %main_index = OpLoad %uint %invocation
            %main_a_index = OpIMul %uint %main_index %u2
            %main_b_index = OpIAdd %uint %main_a_index %u1
            %main_a_place = OpAccessChain %stored_uint %input %u0 %main_a_index
            %main_b_place = OpAccessChain %stored_uint %input %u0 %main_b_index
            %main_a = OpLoad %uint %main_a_place
            %main_b = OpLoad %uint %main_b_place
            %main_result = OpFunctionCall %uint %tested %main_a %main_b
            %main_place = OpAccessChain %stored_uint %output %u0 %main_index
            OpStore %main_place %main_result
            OpReturn
            OpFunctionEnd
            %tested = OpFunction %uint None %binary
            %a = OpFunctionParameter %uint
            %b = OpFunctionParameter %uint
            %entry = OpLabel
            {body}
            OpFunctionEnd
            {functions}"
        )
    }
}

/// A cell that needs nothing but the code of the function.
pub fn simple(name: &str, body: &str, expected: impl Fn(u32, u32) -> u32) -> Cell {
    let kernel = Kernel {
        body,
        ..Kernel::default()
    };
    kernel.cell(name, expected)
}

/// Code that returns one word which depends on each of some `uint`s, and on their order.
pub fn return_digest(values: &[impl AsRef<str>]) -> String {
    let mut code = String::from("%digest0 = OpCopyObject %uint %u0\n");
    for (step, value) in values.iter().enumerate() {
        let value = value.as_ref();
        let next = step + 1;
        code += &format!(
            "%scaled{step} = OpIMul %uint %digest{step} %u31
            %digest{next} = OpIAdd %uint %scaled{step} {value}\n"
        );
    }
    code + &format!("OpReturnValue %digest{}", values.len())
}

/// What the code from [`return_digest`] returns.
pub fn digest(values: &[u32]) -> u32 {
    let mut digest = 0u32;
    for &value in values {
        digest = digest.wrapping_mul(31).wrapping_add(value);
    }
    digest
}
