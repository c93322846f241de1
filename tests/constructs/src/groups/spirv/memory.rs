//! Copies, initialisers, pointers and the operands of the Vulkan memory model.

use super::kernel::{Kernel, digest, return_digest};
use crate::cell::Cell;

pub fn cells() -> Vec<Cell> {
    vec![
        copy_memory(),
        copy_logical(),
        chains(),
        read_only_twin(),
        wide_index(),
        initializers(),
        zeroed_shared_memory(),
        access_hints(),
        memory_model(),
        chosen_pointer("selected_pointer", SELECT_POINTER),
        chosen_pointer("merged_pointer", MERGE_POINTERS),
    ]
}

fn copy_memory() -> Cell {
    let body = format!(
        "%first = OpVariable %local_quad Function
        %second = OpVariable %local_quad Function
        %values = OpCompositeConstruct %quad %u1 %u2 %b %u3
        OpStore %first %values
        %source = OpAccessChain %stored_uint %input %u0 %u5
        %start = OpAccessChain %local_uint %first %u0
        OpCopyMemory %start %source Aligned 4 Aligned 4
        OpCopyMemory %second %first
        OpStore %start %a
        %copy = OpLoad %quad %second
        %x = OpCompositeExtract %uint %copy 0
        %y = OpCompositeExtract %uint %copy 2
        %z = OpLoad %uint %start
        {}",
        return_digest(&["%x", "%y", "%z"])
    );
    let kernel = Kernel {
        declarations: "%local_quad = OpTypePointer Function %quad",
        body: &body,
        ..Kernel::default()
    };
    kernel.cell("memory/copy_memory", |a, b| digest(&[7, b, a]))
}

/// Converts between two types that differ only in their names and layouts, as those of a buffer and of a variable do.
fn copy_logical() -> Cell {
    let body = format!(
        "%vector = OpCompositeConstruct %uvec3 %u1 %u2 %b
        %first = OpCompositeConstruct %pair %a %vector
        %second = OpCompositeConstruct %pair %u3 %vector
        %array = OpCompositeConstruct %pairs %first %second
        %copy = OpCopyLogical %twins %array
        %x = OpCompositeExtract %uint %copy 0 0
        %y = OpCompositeExtract %uint %copy 1 1 2
        {}",
        return_digest(&["%x", "%y"])
    );
    let kernel = Kernel {
        annotations: "OpName %twin \"Light_logical\"
            OpName %pair \"Light_std430\"
            OpMemberDecorate %pair 0 Offset 0
            OpMemberDecorate %pair 1 Offset 16
            OpDecorate %pairs ArrayStride 32",
        declarations: "%twin = OpTypeStruct %uint %uvec3
            %pairs = OpTypeArray %pair %u2
            %twins = OpTypeArray %twin %u2",
        body: &body,
        ..Kernel::default()
    };
    kernel.cell("memory/copy_logical", |a, b| digest(&[a, b]))
}

/// A chain with no indices, one that is built in steps, and copies of pointers, which outlive their block.
fn chains() -> Cell {
    let body = "%index = OpLoad %uint %invocation
        %whole = OpInBoundsAccessChain %stored_buffer %output
        %copy = OpCopyObject %stored_buffer %whole
        %array = OpInBoundsAccessChain %stored_words %copy %u0
        OpBranch %header
        %header = OpLabel
        OpLoopMerge %done %again None
        OpBranch %inside
        %inside = OpLabel
        %element = OpInBoundsAccessChain %stored_uint %array %index
        %place = OpCopyObject %stored_uint %element
        OpStore %place %a
        OpBranch %done
        %again = OpLabel
        OpBranch %header
        %done = OpLabel
        %stored = OpLoad %uint %place
        OpNop
        %length = OpArrayLength %uint %copy 0
        %result = OpIAdd %uint %stored %length
        OpReturnValue %result";
    let kernel = Kernel {
        declarations: "%stored_words = OpTypePointer StorageBuffer %words",
        body,
        ..Kernel::default()
    };
    kernel.cell("memory/chains", |a, _| a.wrapping_add(16))
}

/// The two buffers have one type, and only one of them is read-only.
fn read_only_twin() -> Cell {
    let body = "%index = OpLoad %uint %invocation
        %place = OpAccessChain %stored_uint %output %u0 %index
        OpStore %place %a
        %stored = OpLoad %uint %place
        %length = OpArrayLength %uint %output 0
        %result = OpIAdd %uint %stored %length
        OpReturnValue %result";
    let kernel = Kernel {
        annotations: "OpDecorate %input NonWritable",
        body,
        ..Kernel::default()
    };
    kernel.cell("memory/read_only_twin", |a, _| a.wrapping_add(16))
}

fn wide_index() -> Cell {
    let body = "%array = OpVariable %local_quad Function %table
        %narrow = OpBitwiseAnd %uint %a %u3
        %wide = OpUConvert %ulong %narrow
        %place = OpAccessChain %local_uint %array %wide
        %result = OpLoad %uint %place
        OpReturnValue %result";
    let kernel = Kernel {
        preamble: "OpCapability Int64",
        declarations: "%ulong = OpTypeInt 64 0
            %local_quad = OpTypePointer Function %quad
            %table = OpConstantComposite %quad %u9 %u8 %u7 %u6",
        body,
        ..Kernel::default()
    };
    kernel.cell("memory/wide_index", |a, _| 9 - (a & 3))
}

/// A private variable is initialised once, and a function's at each call.
fn initializers() -> Cell {
    let body = format!(
        "%x = OpFunctionCall %uint %bump %a %b
        %y = OpFunctionCall %uint %bump %b %a
        {}",
        return_digest(&["%x", "%y"])
    );
    let kernel = Kernel {
        interface: "%total",
        declarations: "%private_uint = OpTypePointer Private %uint
            %total = OpVariable %private_uint Private %u20",
        functions: "%bump = OpFunction %uint None %binary
            %p = OpFunctionParameter %uint
            %q = OpFunctionParameter %uint
            %bump_entry = OpLabel
            %step = OpVariable %local_uint Function %u3
            %old_step = OpLoad %uint %step
            OpStore %step %q
            %old_total = OpLoad %uint %total
            %new_total = OpIAdd %uint %old_total %old_step
            OpStore %total %new_total
            %bumped = OpIAdd %uint %new_total %p
            OpReturnValue %bumped
            OpFunctionEnd",
        body: &body,
        ..Kernel::default()
    };
    kernel.cell("memory/initializers", |a, b| {
        digest(&[a.wrapping_add(23), b.wrapping_add(26)])
    })
}

/// Each invocation reads its own part and leaves it dirty, so that a second run does not find zeros by luck.
fn zeroed_shared_memory() -> Cell {
    let declarations = "%row = OpTypeStruct %uint %quad
        %rows = OpTypeArray %row %u16
        %shared_rows = OpTypePointer Workgroup %rows
        %shared_uint = OpTypePointer Workgroup %uint
        %zeros = OpConstantNull %rows
        %shared = OpVariable %shared_rows Workgroup %zeros";
    let body = "%index = OpLoad %uint %invocation
        %column = OpBitwiseAnd %uint %b %u3
        %place = OpAccessChain %shared_uint %shared %index %u1 %column
        %counter = OpAccessChain %shared_uint %shared %index %u0
        %old = OpLoad %uint %place
        %old_count = OpAtomicIAdd %uint %counter %u2 %u0 %b
        OpStore %place %b
        %both = OpBitwiseOr %uint %old %old_count
        %result = OpIAdd %uint %both %a
        OpReturnValue %result";
    let kernel = Kernel {
        interface: "%shared",
        declarations,
        body,
        ..Kernel::default()
    };
    let Cell { name, texts, check } = kernel.cell("memory/zeroed_shared_memory", |a, _| a);
    Cell::new(name, texts, move |rhi, shader| {
        check(rhi, shader)?;
        check(rhi, shader)
    })
}

fn access_hints() -> Cell {
    let body = "%index = OpLoad %uint %invocation
        %place = OpAccessChain %stored_uint %output %u0 %index
        OpStore %place %a Aligned|Nontemporal 4
        %result = OpLoad %uint %place Volatile|Aligned 4
        OpReturnValue %result";
    super::kernel::simple("memory/access_hints", body, |a, _| a)
}

/// Each invocation passes a word to its neighbour through shared memory, and gets it back through a buffer.
fn memory_model() -> Cell {
    let declarations = "%sixteen = OpTypeArray %uint %u16
        %shared_sixteen = OpTypePointer Workgroup %sixteen
        %shared_uint = OpTypePointer Workgroup %uint
        %shared = OpVariable %shared_sixteen Workgroup
        %both_memories = OpConstant %uint 328 ; AcquireRelease, UniformMemory and WorkgroupMemory";
    let body = "%index = OpLoad %uint %invocation
        %neighbour = OpBitwiseXor %uint %index %u1
        %mine = OpAccessChain %shared_uint %shared %index
        %theirs = OpAccessChain %shared_uint %shared %neighbour
        %my_word = OpAccessChain %stored_uint %output %u0 %index
        %their_word = OpAccessChain %stored_uint %output %u0 %neighbour
        OpStore %mine %a MakePointerAvailable|NonPrivatePointer %u2
        OpControlBarrier %u2 %u2 %both_memories
        %passed = OpLoad %uint %theirs MakePointerVisible|NonPrivatePointer %u2
        OpStore %their_word %passed MakePointerAvailable|NonPrivatePointer %u5
        OpControlBarrier %u2 %u5 %both_memories
        %returned = OpLoad %uint %my_word MakePointerVisible|NonPrivatePointer %u5
        OpReturnValue %returned";
    let kernel = Kernel {
        preamble: "OpCapability VulkanMemoryModel",
        has_vulkan_memory_model: true,
        interface: "%shared",
        declarations,
        body,
        ..Kernel::default()
    };
    kernel.cell("memory/vulkan_memory_model", |a, _| a)
}

const SELECT_POINTER: &str = "%chosen = OpSelect %stored_uint %is_less %first %second";
const MERGE_POINTERS: &str = "OpSelectionMerge %done None
    OpBranchConditional %is_less %less %done
    %less = OpLabel
    OpBranch %done
    %done = OpLabel
    %chosen = OpPhi %stored_uint %first %less %second %entry";

/// A pointer that is chosen at run time is read after what it points to has changed.
fn chosen_pointer(name: &str, choice: &str) -> Cell {
    let body = format!(
        "%index = OpLoad %uint %invocation
        %even_index = OpIMul %uint %index %u2
        %first = OpAccessChain %stored_uint %input %u0 %even_index
        %second = OpAccessChain %stored_uint %input %u0 %u5
        %is_less = OpULessThan %bool %a %b
        {choice}
        OpStore %first %b
        %result = OpLoad %uint %chosen
        OpReturnValue %result"
    );
    let kernel = Kernel {
        preamble: "OpCapability VariablePointersStorageBuffer",
        body: &body,
        ..Kernel::default()
    };
    kernel.cell(&format!("memory/{name}"), |a, b| if a < b { b } else { 7 })
}
