//! The options that SPIR-V 1.4 and the Vulkan memory model add to accesses of texels.

use super::kernel::common_declarations;
use crate::cell::{Cell, Text, expect_words};
use rhi::{Binding, BufferUsage, TextureDesc, TextureFormat, TextureUsage};

const TEXEL: i32 = -7;

pub fn cells() -> Vec<Cell> {
    let hints = Options {
        memory_model: "OpMemoryModel Logical GLSL450",
        fetch: "Lod|SignExtend|Nontemporal %u0",
        write: "ZeroExtend|Nontemporal",
        read: "ZeroExtend",
    };
    let shared = Options {
        memory_model: "OpCapability VulkanMemoryModel\nOpMemoryModel Logical Vulkan",
        fetch: "Lod|SignExtend %u0",
        write: "MakeTexelAvailable|NonPrivateTexel|ZeroExtend %u5",
        read: "MakeTexelVisible|NonPrivateTexel|VolatileTexel|ZeroExtend %u5",
    };
    vec![cell("hints", &hints), cell("shared", &shared)]
}

struct Options {
    memory_model: &'static str,
    fetch: &'static str,
    write: &'static str,
    read: &'static str,
}

/// Passes a texel from a sampled texture, through a storage texture, to a buffer.
fn cell(name: &str, options: &Options) -> Cell {
    let texts = vec![Text::spirv(text(options))];
    Cell::new(
        format!("spirv/kernel/texels/{name}"),
        texts,
        |rhi, shader| {
            let pipeline = rhi.new_compute_pipeline(shader)?;
            let source = TextureDesc::new_2d(TextureFormat::R32Sint, 1, 1);
            let source = rhi.new_texture_with(source, &[TEXEL])?;
            let store = TextureDesc::new_2d(TextureFormat::R32Uint, 1, 1);
            let store = rhi.new_texture(store.usage(TextureUsage::STORAGE))?;
            let output = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
            let bindings = rhi.new_shader_resource_bindings([
                Binding::texture(0, &source),
                Binding::texture(1, &store),
                Binding::buffer(2, &output),
            ])?;
            let mut frame = rhi.begin_offscreen_frame()?;
            frame
                .compute_pass()
                .set_pipeline(&pipeline)
                .set_shader_resources(&bindings)
                .dispatch(1, 1, 1)?;
            let result = frame.read_back_buffer(&output, ..)?;
            frame.end()?;
            expect_words(&result.wait()?, &[TEXEL.cast_unsigned()])
        },
    )
}

fn text(options: &Options) -> String {
    let Options {
        memory_model,
        fetch,
        write,
        read,
    } = options;
    let common = common_declarations();
    format!(
        "OpCapability Shader
        {memory_model}
        OpEntryPoint GLCompute %main \"main\" %source %store %output
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %source DescriptorSet 0
        OpDecorate %source Binding 0
        OpDecorate %store DescriptorSet 0
        OpDecorate %store Binding 1
        OpDecorate %output DescriptorSet 0
        OpDecorate %output Binding 2
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        {common}
        %ivec2 = OpTypeVector %int 2
        %ivec4 = OpTypeVector %int 4
        %origin = OpConstantNull %ivec2
        %sampled = OpTypeImage %int 2D 0 0 0 1 Unknown
        %storage = OpTypeImage %uint 2D 0 0 0 2 R32ui
        %block = OpTypeStruct %uint
        %sampled_pointer = OpTypePointer UniformConstant %sampled
        %storage_pointer = OpTypePointer UniformConstant %storage
        %stored_block = OpTypePointer StorageBuffer %block
        %stored_uint = OpTypePointer StorageBuffer %uint
        %source = OpVariable %sampled_pointer UniformConstant
        %store = OpVariable %storage_pointer UniformConstant
        %output = OpVariable %stored_block StorageBuffer
        %main = OpFunction %void None %procedure
        %entry = OpLabel
        %texture = OpLoad %sampled %source
        %fetched = OpImageFetch %ivec4 %texture %origin {fetch}
        %bits = OpBitcast %uvec4 %fetched
        %image = OpLoad %storage %store
        OpImageWrite %image %origin %bits {write}
        %loaded = OpImageRead %uvec4 %image %origin {read}
        %red = OpCompositeExtract %uint %loaded 0
        %place = OpAccessChain %stored_uint %output %u0
        OpStore %place %red
        OpReturn
        OpFunctionEnd"
    )
}
