//! Instructions on whole vectors, arrays and structures, which optimizers write in place of loads and stores.

use super::kernel::{Kernel, digest, return_digest, simple};
use crate::cell::Cell;

pub fn cells() -> Vec<Cell> {
    vec![
        undefined(),
        dynamic_components(),
        nested_insert(),
        insert_keeps_the_original(),
        select_composites(),
        select_vector_by_scalar(),
        null_constants(),
        shuffle_with_undefined_component(),
        results_through_pointers(),
    ]
}

/// An optimizer builds a composite by filling in an undefined one.
fn undefined() -> Cell {
    let body = format!(
        "%local = OpUndef %pair
        %filled = OpCompositeInsert %pair %a %local 0
        %vector = OpCompositeInsert %uvec3 %b %global 2
        %whole = OpCompositeInsert %pair %vector %filled 1
        %unused = OpUndef %uint
        %chosen = OpSelect %uint %true %a %unused
        %x = OpCompositeExtract %uint %whole 0
        %y = OpCompositeExtract %uint %whole 1 2
        {}",
        return_digest(&["%x", "%y", "%chosen"])
    );
    let kernel = Kernel {
        declarations: "%global = OpUndef %uvec3",
        body: &body,
        ..Kernel::default()
    };
    kernel.cell("values/undefined", |a, b| digest(&[a, b, a]))
}

fn dynamic_components() -> Cell {
    let body = format!(
        "%vector = OpCompositeConstruct %uvec4 %u5 %u6 %u7 %u8
        %to = OpBitwiseAnd %uint %a %u3
        %from_uint = OpBitwiseAnd %uint %b %u3
        %from = OpBitcast %int %from_uint
        %changed = OpVectorInsertDynamic %uvec4 %vector %b %to
        %new = OpVectorExtractDynamic %uint %changed %from
        %old = OpVectorExtractDynamic %uint %vector %to
        %last = OpCompositeExtract %uint %changed 3
        {}",
        return_digest(&["%new", "%old", "%last"])
    );
    simple("values/dynamic_components", &body, |a, b| {
        let mut vector = [5, 6, 7, 8];
        let old = std::mem::replace(&mut vector[a as usize & 3], b);
        digest(&[vector[b as usize & 3], old, vector[3]])
    })
}

fn nested_insert() -> Cell {
    let body = format!(
        "%first = OpCompositeInsert %nest %a %empty 0 1 1 2
        %real = OpConvertUToF %float %u9
        %second = OpCompositeInsert %nest %real %first 1 1 0
        %third = OpCompositeInsert %nest %b %second 0 0 0
        %x = OpCompositeExtract %uint %third 0 1 1 2
        %y = OpCompositeExtract %uint %third 0 0 0
        %z = OpCompositeExtract %uint %third 0 1 1 1
        %entry_of_matrix = OpCompositeExtract %float %third 1 1 0
        %w = OpConvertFToU %uint %entry_of_matrix
        {}",
        return_digest(&["%x", "%y", "%z", "%w"])
    );
    let kernel = Kernel {
        declarations: "%pairs = OpTypeArray %pair %u2
            %mat2 = OpTypeMatrix %vec2 2
            %nest = OpTypeStruct %pairs %mat2
            %empty = OpConstantNull %nest",
        body: &body,
        ..Kernel::default()
    };
    kernel.cell("values/nested_insert", |a, b| digest(&[a, b, 0, 9]))
}

/// A translator that inserts in place has to notice that the original is read again, here by the next round.
fn insert_keeps_the_original() -> Cell {
    let body = "%start = OpCompositeConstruct %uvec3 %a %b %u1
        %base = OpCompositeInsert %uvec3 %u2 %start 2
        OpBranch %header
        %header = OpLabel
        %round = OpPhi %uint %u0 %entry %next_round %header
        %sum = OpPhi %uint %u0 %entry %next_sum %header
        %old = OpCompositeExtract %uint %base 0
        %with_old = OpIAdd %uint %sum %old
        %changed = OpCompositeInsert %uvec3 %round %base 0
        %new = OpCompositeExtract %uint %changed 0
        %next_sum = OpIAdd %uint %with_old %new
        %next_round = OpIAdd %uint %round %u1
        %goes_on = OpULessThan %bool %next_round %u3
        OpLoopMerge %done %header None
        OpBranchConditional %goes_on %header %done
        %done = OpLabel
        OpReturnValue %next_sum";
    simple("values/insert_keeps_the_original", body, |a, _| {
        a.wrapping_mul(3).wrapping_add(3)
    })
}

fn select_composites() -> Cell {
    let body = format!(
        "%is_less = OpULessThan %bool %a %b
        %vector1 = OpCompositeConstruct %uvec3 %a %u1 %u2
        %vector2 = OpCompositeConstruct %uvec3 %u3 %u4 %b
        %pair1 = OpCompositeConstruct %pair %u5 %vector1
        %pair2 = OpCompositeConstruct %pair %u6 %vector2
        %quad1 = OpCompositeConstruct %quad %a %b %u7 %u8
        %quad2 = OpCompositeConstruct %quad %u9 %a %b %u10
        %chosen_pair = OpSelect %pair %is_less %pair1 %pair2
        %chosen_quad = OpSelect %quad %is_less %quad1 %quad2
        %copy = OpCopyObject %quad %chosen_quad
        %x = OpCompositeExtract %uint %chosen_pair 0
        %y = OpCompositeExtract %uint %chosen_pair 1 2
        %z = OpCompositeExtract %uint %copy 1
        {}",
        return_digest(&["%x", "%y", "%z"])
    );
    simple("values/select_composites", &body, |a, b| {
        digest(&if a < b { [5, 2, b] } else { [6, b, a] })
    })
}

fn select_vector_by_scalar() -> Cell {
    let body = "%is_less = OpULessThan %bool %a %b
        %first = OpCompositeConstruct %uvec3 %u1 %a %u2
        %second = OpCompositeConstruct %uvec3 %u3 %b %u4
        %chosen = OpSelect %uvec3 %is_less %first %second
        %result = OpCompositeExtract %uint %chosen 1
        OpReturnValue %result";
    simple("values/select_vector_by_scalar", body, u32::min)
}

/// Null constants are also indices, initialisers and parts of other constants.
fn null_constants() -> Cell {
    let body = format!(
        "%array = OpVariable %local_quad Function %null_quad
        %first = OpAccessChain %local_uint %array %null_uint
        OpStore %first %a
        %index = OpBitwiseAnd %uint %b %u1
        %place = OpAccessChain %local_uint %array %index
        %x = OpLoad %uint %place
        %y = OpCompositeExtract %uint %mixed 1 1
        %z = OpCompositeExtract %uint %mixed 0
        {}",
        return_digest(&["%x", "%y", "%z"])
    );
    let kernel = Kernel {
        declarations: "%local_quad = OpTypePointer Function %quad
            %null_quad = OpConstantNull %quad
            %null_uint = OpConstantNull %uint
            %null_vector = OpConstantNull %uvec3
            %mixed = OpConstantComposite %pair %u7 %null_vector",
        body: &body,
        ..Kernel::default()
    };
    kernel.cell("values/null_constants", |a, b| {
        digest(&[if b & 1 == 0 { a } else { 0 }, 0, 7])
    })
}

fn shuffle_with_undefined_component() -> Cell {
    let body = format!(
        "%first = OpCompositeConstruct %uvec3 %u1 %a %u2
        %second = OpCompositeConstruct %uvec4 %u3 %u4 %u5 %b
        %mixed = OpVectorShuffle %uvec3 %first %second 6 4294967295 1
        %x = OpCompositeExtract %uint %mixed 0
        %y = OpCompositeExtract %uint %mixed 2
        {}",
        return_digest(&["%x", "%y"])
    );
    simple("values/shuffle_with_undefined", &body, |a, b| {
        digest(&[b, a])
    })
}

/// glslang writes the forms of `modf` and `frexp` that return a structure.
fn results_through_pointers() -> Cell {
    let body = format!(
        "%whole = OpVariable %local_float Function
        %exponent = OpVariable %local_int Function
        %low = OpBitwiseAnd %uint %a %u31
        %count = OpIAdd %uint %low %u1
        %exact = OpConvertUToF %float %count
        %quarters = OpFDiv %float %exact %f4
        %fraction = OpExtInst %float %glsl Modf %quarters %whole
        %mantissa = OpExtInst %float %glsl Frexp %exact %exponent
        %stored_whole = OpLoad %float %whole
        %stored_exponent = OpLoad %int %exponent
        %w = OpBitcast %uint %stored_whole
        %f = OpBitcast %uint %fraction
        %e = OpBitcast %uint %stored_exponent
        %m = OpBitcast %uint %mantissa
        {}",
        return_digest(&["%w", "%f", "%e", "%m"])
    );
    let kernel = Kernel {
        declarations: "%local_float = OpTypePointer Function %float
            %local_int = OpTypePointer Function %int
            %f4 = OpConstant %float 4.0",
        body: &body,
        ..Kernel::default()
    };
    kernel.cell("values/results_through_pointers", |a, _| {
        let count = (a & 31) + 1;
        let quarters = count as f32 / 4.0;
        let exponent = count.ilog2() + 1;
        let mantissa = count as f32 / (1 << exponent) as f32;
        let [whole, fraction] = [quarters.trunc(), quarters.fract()].map(f32::to_bits);
        digest(&[whole, fraction, exponent, mantissa.to_bits()])
    })
}
