//! Capabilities that nothing uses, and decorations that glslang does not write.

use super::kernel::{Kernel, common_declarations};
use crate::cell::{Cell, Fault, Text, expect_words, run_kernel};
use rhi::ErrorKind;

const SUM: &str = "%sum = OpIAdd %uint %a %b\nOpReturnValue %sum";

pub fn cells() -> Vec<Cell> {
    vec![
        unused_capabilities(),
        new_capability(),
        hlsl_reflection(),
        non_uniform(),
        optimizer_hints(),
        aliasing(),
        specialized_workgroup(),
        decoration_groups(),
        signed_built_ins(),
    ]
}

/// They refuse nothing, and demand no feature.
fn unused_capabilities() -> Cell {
    let mut preamble = String::new();
    let capabilities = "InputAttachment Geometry Tessellation Float16 Float64 Int8 Int16 Int64Atomics
        StorageBuffer16BitAccess StoragePushConstant8 GroupNonUniformClustered ClipDistance ImageCubeArray MultiView
        DrawParameters VariablePointers SparseResidency StorageImageMultisample RuntimeDescriptorArray
        SampledImageArrayNonUniformIndexing InterpolationFunction RayQueryKHR MeshShadingEXT";
    for capability in capabilities.split_whitespace() {
        preamble += &format!("OpCapability {capability}\n");
    }
    preamble += "OpExtension \"SPV_KHR_ray_query\"\nOpExtension \"SPV_EXT_mesh_shader\"";
    let kernel = Kernel {
        preamble: &preamble,
        declarations: "%byte = OpTypeInt 8 0\n%unused = OpConstant %byte 1",
        body: SUM,
        ..Kernel::default()
    };
    let Cell { name, texts, check } =
        kernel.cell("declarations/unused_capabilities", u32::wrapping_add);
    Cell::new(name, texts, move |rhi, shader| {
        for entry_point in shader.entry_points() {
            let features = entry_point.required_features;
            if features.iter().ne([rhi::Feature::Compute]) {
                return Err(Fault::Wrong(format!("it requires {features:?}")));
            }
        }
        check(rhi, shader)
    })
}

/// A module bakes, and is refused by name once it has a capability from the future.
fn new_capability() -> Cell {
    let plain = Kernel {
        body: SUM,
        ..Kernel::default()
    };
    let new = Kernel {
        preamble: "OpCapability !69120\nOpExtension \"SPV_EXT_future\"",
        ..plain
    };
    let new = new.cell("", u32::wrapping_add);
    let Cell { name, texts, check } = plain.cell("declarations/new_capability", u32::wrapping_add);
    Cell::new(name, texts, move |rhi, shader| match new.bake() {
        Err(error)
            // A browser bakes through the command, which gives only a message.
            if (error.kind() == ErrorKind::Unsupported || cfg!(target_family = "wasm"))

                && error.to_string().contains("69120")
                && error.to_string().contains("SPV_EXT_future") =>
        {
            check(rhi, shader)
        }
        other => Err(Fault::Wrong(format!("baking gave {other:?}"))),
    })
}

/// What `-fspv-reflect` adds.
fn hlsl_reflection() -> Cell {
    let kernel = Kernel {
        preamble: "OpExtension \"SPV_GOOGLE_hlsl_functionality1\"
            OpExtension \"SPV_GOOGLE_user_type\"",
        annotations: "OpDecorateString %invocation UserSemantic \"SV_GroupIndex\"
            OpMemberDecorateString %pair 0 UserSemantic \"COLOR0\"
            OpDecorateString %input UserTypeGOOGLE \"rwstructuredbuffer:<uint>\"
            OpDecorateId %output CounterBuffer %input",
        body: SUM,
        ..Kernel::default()
    };
    kernel.cell("declarations/hlsl_reflection", u32::wrapping_add)
}

/// `NonUniformResourceIndex` around an index that chooses no resource.
fn non_uniform() -> Cell {
    let kernel = Kernel {
        preamble: "OpCapability ShaderNonUniform",
        annotations: "OpDecorate %index NonUniform\nOpDecorate %place NonUniform",
        body: "%low = OpBitwiseAnd %uint %a %u1
            %index = OpCopyObject %uint %low
            %place = OpAccessChain %stored_uint %input %u0 %index
            %result = OpLoad %uint %place
            OpReturnValue %result",
        ..Kernel::default()
    };
    kernel.cell("declarations/non_uniform", |a, _| a & 1)
}

fn optimizer_hints() -> Cell {
    let kernel = Kernel {
        annotations: "OpDecorate %sum NoSignedWrap
            OpDecorate %sum NoUnsignedWrap
            OpDecorate %first Uniform
            OpDecorateId %second UniformId %u2",
        body: "%place = OpAccessChain %stored_uint %input %u0 %u1
            %first = OpLoad %uint %place
            %second = OpLoad %uint %place
            %sum = OpIAdd %uint %first %second
            %result = OpIAdd %uint %sum %a
            OpReturnValue %result",
        ..Kernel::default()
    };
    kernel.cell("declarations/optimizer_hints", |a, _| a.wrapping_add(2))
}

fn aliasing() -> Cell {
    let kernel = Kernel {
        annotations: "OpDecorate %input Restrict\nOpDecorate %output Aliased",
        body: SUM,
        ..Kernel::default()
    };
    kernel.cell("declarations/aliasing", u32::wrapping_add)
}

/// The workgroup's size is an id, as from SPIR-V 1.6 on, and is chosen by specialization constants.
fn specialized_workgroup() -> Cell {
    let common = common_declarations();
    let text = format!(
        "OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %input %output
        OpExecutionModeId %main LocalSizeId %width %u1 %u1
        OpDecorate %yes SpecId 0
        OpDecorate %no SpecId 1
        OpDecorate %width SpecId 2
        OpDecorate %input DescriptorSet 0
        OpDecorate %input Binding 0
        OpDecorate %output DescriptorSet 0
        OpDecorate %output Binding 1
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        {common}
        %yes = OpSpecConstantTrue %bool
        %no = OpSpecConstantFalse %bool
        %width = OpSpecConstant %uint 5
        %block = OpTypeStruct %uint
        %stored_block = OpTypePointer StorageBuffer %block
        %stored_uint = OpTypePointer StorageBuffer %uint
        %input = OpVariable %stored_block StorageBuffer
        %output = OpVariable %stored_block StorageBuffer
        %main = OpFunction %void None %procedure
        %entry = OpLabel
        %from = OpAccessChain %stored_uint %input %u0
        %to = OpAccessChain %stored_uint %output %u0
        %given = OpLoad %uint %from
        %kept = OpSelect %uint %yes %given %u0
        %step = OpSelect %uint %no %u1 %kept
        %old = OpAtomicIAdd %uint %to %u1 %u0 %step
        OpReturn
        OpFunctionEnd"
    );
    let name = "spirv/kernel/declarations/specialized_workgroup";
    Cell::new(name, vec![Text::spirv(text)], |rhi, shader| {
        expect_words(&run_kernel(rhi, shader, &[7], 1)?, &[35])
    })
}

/// A module of SPIR-V 1.0, in which the bindings and the offset that matter come from groups.
fn decoration_groups() -> Cell {
    let common = common_declarations();
    let text = format!(
        "; Version: 1.0
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        OpName %in_set \"in_set\"
        OpDecorate %in_set DescriptorSet 0
        OpDecorate %second Binding 1
        OpDecorate %third_word Offset 8
        %in_set = OpDecorationGroup
        %second = OpDecorationGroup
        %third_word = OpDecorationGroup
        OpGroupDecorate %in_set %input %output
        OpGroupDecorate %second %output
        OpGroupMemberDecorate %third_word %block 1
        OpDecorate %input Binding 0
        OpDecorate %block BufferBlock
        OpMemberDecorate %block 0 Offset 0
        {common}
        %block = OpTypeStruct %uint %uint
        %stored_block = OpTypePointer Uniform %block
        %stored_uint = OpTypePointer Uniform %uint
        %input = OpVariable %stored_block Uniform
        %output = OpVariable %stored_block Uniform
        %main = OpFunction %void None %procedure
        %entry = OpLabel
        %from = OpAccessChain %stored_uint %input %u1
        %to = OpAccessChain %stored_uint %output %u0
        OpCopyMemory %to %from
        OpReturn
        OpFunctionEnd"
    );
    let name = "spirv/kernel/declarations/decoration_groups";
    Cell::new(name, vec![Text::spirv(text)], |rhi, shader| {
        expect_words(&run_kernel(rhi, shader, &[4, 5, 6], 3)?, &[6, 0, 0])
    })
}

/// HLSL's `int3 id : SV_DispatchThreadID`.
fn signed_built_ins() -> Cell {
    let kernel = Kernel {
        interface: "%global_id %group_count",
        annotations: "OpDecorate %global_id BuiltIn GlobalInvocationId
            OpDecorate %group_count BuiltIn NumWorkgroups",
        declarations: "%ivec3 = OpTypeVector %int 3
            %input_ivec3 = OpTypePointer Input %ivec3
            %input_int = OpTypePointer Input %int
            %global_id = OpVariable %input_ivec3 Input
            %group_count = OpVariable %input_ivec3 Input",
        body: "%x_place = OpAccessChain %input_int %global_id %u0
            %x = OpLoad %int %x_place
            %counts = OpLoad %ivec3 %group_count
            %one = OpCompositeExtract %int %counts 1
            %sum = OpIAdd %int %x %one
            %index = OpLoad %uint %invocation
            %difference = OpISub %uint %sum %index
            %result = OpIAdd %uint %a %difference
            OpReturnValue %result",
        ..Kernel::default()
    };
    kernel.cell("declarations/signed_built_ins", |a, _| a.wrapping_add(1))
}
