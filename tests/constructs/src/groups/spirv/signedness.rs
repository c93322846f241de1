//! An instruction says whether it takes integers as signed, whatever their types. glslang always makes the two agree.

use super::kernel::{Kernel, digest, return_digest};
use crate::cell::Cell;

/// An instruction after its result type, in which `{0}` and `{1}` stand for the operands.
struct Operation {
    code: &'static str,
    shape: Shape,
    expected: fn(u32, u32) -> u32,
}

/// Which types an operation takes and gives.
#[derive(Clone, Copy)]
enum Shape {
    /// The operands and the result may each be signed or not.
    Any,
    /// Likewise, and the second operand is below 32.
    Shift,
    /// The result has the type of the first operand.
    LikeOperand,
    /// The result is a Boolean.
    Comparison,
    /// The result is a float.
    ToFloat,
}

fn operations() -> Vec<Operation> {
    use Shape::{Any, Comparison, LikeOperand, Shift, ToFloat};
    let operation = |code, shape, expected| Operation {
        code,
        shape,
        expected,
    };
    vec![
        operation("OpIAdd {0} {1}", Any, u32::wrapping_add),
        operation("OpISub {0} {1}", Any, u32::wrapping_sub),
        operation("OpIMul {0} {1}", Any, u32::wrapping_mul),
        operation("OpBitwiseXor {0} {1}", Any, |a, b| a ^ b),
        operation("OpNot {0}", Any, |a, _| !a),
        operation("OpSNegate {1}", Any, |_, b| b.wrapping_neg()),
        operation("OpSDiv {0} {1}", Any, |a, b| (a as i32 / b as i32) as u32),
        operation("OpShiftLeftLogical {0} {1}", Shift, |a, b| a << (b & 31)),
        operation("OpShiftRightLogical {0} {1}", Shift, |a, b| a >> (b & 31)),
        operation("OpShiftRightArithmetic {0} {1}", Shift, |a, b| {
            (a as i32 >> (b & 31)) as u32
        }),
        operation("OpBitCount {0}", Any, |a, _| a.count_ones()),
        operation("OpBitFieldUExtract {0} %u4 %u8", LikeOperand, |a, _| {
            (a >> 4) & 0xFF
        }),
        operation("OpBitFieldSExtract {0} %u4 %u8", LikeOperand, |a, _| {
            (a >> 4) as i8 as u32
        }),
        operation("OpIEqual {0} {1}", Comparison, |a, b| (a == b).into()),
        operation("OpULessThan {0} {1}", Comparison, |a, b| (a < b).into()),
        operation("OpSGreaterThan {0} {1}", Comparison, |a, b| {
            (a as i32 > b as i32).into()
        }),
        operation("OpConvertUToF {0}", ToFloat, |a, _| {
            ((a & EXACT_BITS) as f32).to_bits()
        }),
        operation("OpConvertSToF {0}", ToFloat, |a, _| {
            ((a & EXACT_BITS) as i32 as f32).to_bits()
        }),
        operation("OpExtInst %glsl UMin {0} {1}", Any, u32::min),
        operation("OpExtInst %glsl SMax {0} {1}", Any, |a, b| {
            (a as i32).max(b as i32) as u32
        }),
        operation("OpExtInst %glsl SAbs {1}", Any, |_, b| {
            (b as i32).unsigned_abs()
        }),
        operation("OpExtInst %glsl FindUMsb {1}", Any, |_, b| b.ilog2()),
    ]
}

/// A word with only these bits converts to a float with no rounding.
const EXACT_BITS: u32 = 0xFFFF_FF00;

pub fn cells() -> Vec<Cell> {
    let mut cells: Vec<Cell> = operations().iter().map(with_each_signedness).collect();
    cells.extend([from_float(), widening(), atomics()]);
    cells
}

/// One cell that does an operation with every choice of types that it allows.
fn with_each_signedness(operation: &Operation) -> Cell {
    let (left, right) = match operation.shape {
        Shape::Shift => ("OpCopyObject %uint %a", "OpBitwiseAnd %uint %b %u31"),
        Shape::ToFloat => ("OpBitwiseAnd %uint %a %exact", "OpCopyObject %uint %b"),
        _ => ("OpCopyObject %uint %a", "OpCopyObject %uint %b"),
    };
    let mut body = format!(
        "%left_uint = {left}
        %right_uint = {right}
        %left_int = OpBitcast %int %left_uint
        %right_int = OpBitcast %int %right_uint\n"
    );
    let mut results = Vec::new();
    for left in ["uint", "int"] {
        for right in ["uint", "int"] {
            let result_types = match operation.shape {
                Shape::Any | Shape::Shift => vec!["uint", "int"],
                Shape::LikeOperand => vec![left],
                Shape::Comparison => vec!["bool"],
                Shape::ToFloat => vec!["float"],
            };
            for ty in result_types {
                let result = format!("%result_{left}_{right}_{ty}");
                let code = operation.code.replacen(' ', &format!(" %{ty} "), 1);
                let code = code.replace("{0}", &format!("%left_{left}"));
                let code = code.replace("{1}", &format!("%right_{right}"));
                let as_word = match ty {
                    "bool" => format!("OpSelect %uint {result}_raw %u1 %u0"),
                    "uint" => format!("OpCopyObject %uint {result}_raw"),
                    _ => format!("OpBitcast %uint {result}_raw"),
                };
                body += &format!("{result}_raw = {code}\n{result} = {as_word}\n");
                results.push(result);
            }
        }
    }
    body += &return_digest(&results);

    let kernel = Kernel {
        declarations: &format!("%exact = OpConstant %uint {EXACT_BITS}"),
        body: &body,
        ..Kernel::default()
    };
    let name = operation.code.trim_start_matches("OpExtInst %glsl ");
    let name = name.split(' ').next().unwrap_or(name);
    kernel.cell(&format!("signedness/{name}"), |a, b| {
        digest(&vec![(operation.expected)(a, b); results.len()])
    })
}

fn from_float() -> Cell {
    let body = "%small = OpBitwiseAnd %uint %a %u31
        %positive = OpConvertUToF %float %small
        %negative = OpFNegate %float %positive
        %result = OpConvertFToS %uint %negative
        OpReturnValue %result";
    super::kernel::simple("signedness/OpConvertFToS", body, |a, _| {
        (a & 31).wrapping_neg()
    })
}

fn widening() -> Cell {
    let body = format!(
        "%signed = OpBitcast %int %a
        %sign_extended = OpSConvert %ulong %a
        %zero_extended = OpUConvert %ulong %signed
        %shifted1 = OpShiftRightLogical %ulong %sign_extended %u16
        %shifted2 = OpShiftRightLogical %ulong %zero_extended %u16
        %first = OpUConvert %uint %shifted1
        %second = OpSConvert %uint %shifted2
        {}",
        return_digest(&["%first", "%second"])
    );
    let kernel = Kernel {
        preamble: "OpCapability Int64",
        declarations: "%ulong = OpTypeInt 64 0",
        body: &body,
        ..Kernel::default()
    };
    kernel.cell("signedness/widening", |a, _| {
        digest(&[(a as i32 >> 16) as u32, a >> 16])
    })
}

/// HLSL's `InterlockedMin` of an `int` in a `RWByteAddressBuffer`, whose words are unsigned.
fn atomics() -> Cell {
    let body = "%index = OpLoad %uint %invocation
        %place = OpAccessChain %stored_uint %output %u0 %index
        %ignored = OpAtomicExchange %uint %place %u1 %u0 %a
        %old = OpAtomicSMin %uint %place %u1 %u0 %b
        %least = OpAtomicIAdd %uint %place %u1 %u0 %u0
        OpReturnValue %least";
    super::kernel::simple("signedness/OpAtomicSMin", body, |a, b| {
        (a as i32).min(b as i32) as u32
    })
}
