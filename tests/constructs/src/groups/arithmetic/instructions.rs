//! The SPIR-V that other compilers write and glslang does not, made through `GL_EXT_spirv_intrinsics`.

use super::conversions::roundable;
use super::floats::{exponent, modulo, scale};
use super::integers::{extract_field, highest_bit, lowest_bit, quotient, remainder};
use super::kernel::Kernel;
use super::operation::Precision::{Formula, Rounded};
use super::operation::{Draft, Operand, op};
use super::values::{
    as_int, convert, edges, floats, ints, moderate, specials, ties, width, with_sign,
};
use super::vectors::{COMPARISONS, replaced};
use rhi_shader::ScalarType::{Bool, Float, Int, Uint};
use rspirv::spirv::{GlslStd450Op as Glsl, Op};

/// Declares `$F` as an instruction, which `selector` names.
fn intrinsic<const N: usize>(selector: &str, operands: [&Operand; N]) -> Draft<N> {
    let arguments = ["a", "b", "c", "d"][..N].join(", ");
    let declaration = format!("spirv_instruction({selector}) $R $F($P);");
    op(format!("$F({arguments})"), operands)
        .lens(1..=2)
        .declaring(declaration)
}

fn opcode_selector(opcode: Op) -> String {
    format!("id = {} /* {opcode:?} */", opcode as u32)
}

fn function_selector(function: Glsl) -> String {
    format!(
        "set = \"GLSL.std.450\", id = {} /* {function:?} */",
        function as u32
    )
}

fn instruction<const N: usize>(opcode: Op, operands: [&Operand; N]) -> Draft<N> {
    intrinsic(&opcode_selector(opcode), operands)
}

fn function<const N: usize>(function: Glsl, operands: [&Operand; N]) -> Draft<N> {
    intrinsic(&function_selector(function), operands)
}

/// One member of an instruction's two results, where the second has the type `second_type`.
fn member<const N: usize>(
    selector: &str,
    second_type: &str,
    name: &str,
    operands: [&Operand; N],
) -> Draft<N> {
    let arguments = ["a", "b"][..N].join(", ");
    let declaration = format!(
        "struct $Fpair {{ $T first; {second_type} second; }}; spirv_instruction({selector}) $Fpair $F($P);"
    );
    op(format!("$F({arguments}).{name}"), operands)
        .lens(1..=2)
        .declaring(declaration)
}

/// In SPIR-V the instruction says whether integers are signed, and their types may say the opposite.
pub fn signedness(k: &mut Kernel) {
    let x = &edges(k.scalar);
    let width = width(k.scalar);
    let signed = move |a| with_sign(a, width, true);
    let unsigned = move |a| with_sign(a, width, false);
    let opposite = if k.scalar == Int(width) {
        Uint(width)
    } else {
        Int(width)
    };
    let y = &edges(opposite);
    k.add(
        instruction(Op::IAdd, [x, y])
            .gives(opposite)
            .ints(|[a, b]| a + b),
    );
    k.add(instruction(Op::Not, [x]).gives(opposite).ints(|[a]| !a));
    k.add(instruction(Op::SNegate, [x]).gives(opposite).ints(|[a]| -a));
    k.add(instruction(Op::SDiv, [x, y]).ints(move |[a, b]| quotient(signed(a), signed(b), width)));
    for opcode in [Op::SRem, Op::SMod] {
        k.add(instruction(opcode, [x, y]).ints(move |[a, b]| remainder(signed(a), signed(b))));
    }
    k.add(
        instruction(Op::IEqual, [x, y])
            .gives(Bool)
            .ints(move |[a, b]| signed(a) == signed(b)),
    );
    k.add(
        instruction(Op::SLessThan, [x, x])
            .gives(Bool)
            .ints(move |[a, b]| signed(a) < signed(b)),
    );
    k.add(
        instruction(Op::ULessThan, [x, x])
            .gives(Bool)
            .ints(move |[a, b]| unsigned(a) < unsigned(b)),
    );

    let count = &ints(opposite, &[0, 1, 5, i128::from(width) - 1]);
    k.add(
        instruction(Op::ShiftLeftLogical, [x, count])
            .gives(opposite)
            .ints(|[a, b]| a << b),
    );
    k.add(instruction(Op::ShiftRightLogical, [x, count]).ints(move |[a, b]| unsigned(a) >> b));
    k.add(instruction(Op::ShiftRightArithmetic, [x, count]).ints(move |[a, b]| signed(a) >> b));

    k.add(function(Glsl::SAbs, [x]).ints(move |[a]| signed(a).abs()));
    k.add(function(Glsl::SSign, [x]).ints(move |[a]| signed(a).signum()));
    k.add(function(Glsl::SMin, [x, y]).ints(move |[a, b]| signed(a).min(signed(b))));
    k.add(function(Glsl::UMax, [x, y]).ints(move |[a, b]| unsigned(a).max(unsigned(b))));

    let to_float = |opcode| instruction(opcode, [x]).gives(Float(32)).within(Rounded);
    k.add(to_float(Op::ConvertSToF).ints(move |[a]| signed(a)));
    k.add(to_float(Op::ConvertUToF).ints(move |[a]| unsigned(a)));
    let float = &floats(Float(32), &[0.0, 2.5, -2.5, -127.9]);
    k.add(
        instruction(Op::ConvertFToS, [float])
            .gives(k.scalar)
            .floats(|[a]| a.trunc()),
    );
    if width == 32 {
        add_word_instructions(k);
    } else {
        let word = &edges(Uint(32));
        k.add(
            instruction(Op::SConvert, [x])
                .gives(Uint(32))
                .ints(move |[a]| signed(a)),
        );
        k.add(
            instruction(Op::UConvert, [x])
                .gives(Uint(32))
                .ints(move |[a]| unsigned(a)),
        );
        k.add(
            instruction(Op::SConvert, [word])
                .gives(k.scalar)
                .ints(|[a]| with_sign(a, 32, true)),
        );
    }
}

/// The instructions that Vulkan has only for 32 bits.
fn add_word_instructions(k: &mut Kernel) {
    let x = &edges(k.scalar);
    let position = &ints(k.scalar, &[0, 1, 7, 16]).scalar();
    for (opcode, is_signed) in [(Op::BitFieldSExtract, true), (Op::BitFieldUExtract, false)] {
        let extract = instruction(opcode, [x, position, position]);
        k.add(extract.ints(move |[a, offset, count]| extract_field(a, offset, count, is_signed)));
    }
    k.add(instruction(Op::BitCount, [x]).ints(|[a]| i128::from((a as u32).count_ones())));
    k.add(function(Glsl::FindILsb, [x]).ints(|[a]| lowest_bit(a)));
    k.add(function(Glsl::FindSMsb, [x]).ints(|[a]| highest_bit(with_sign(a, 32, true))));
    k.add(function(Glsl::FindUMsb, [x]).ints(|[a]| highest_bit(with_sign(a, 32, false))));
}

/// GLSL has carries and wide products only for 32 bits.
pub fn carries(k: &mut Kernel) {
    let x = &edges(k.scalar);
    let width = width(k.scalar);
    let signed = &edges(Int(width));
    let part = |opcode, name, x: &Operand| member(&opcode_selector(opcode), "$T", name, [x, x]);
    k.add(part(Op::IAddCarry, "first", x).ints(|[a, b]| a + b));
    k.add(part(Op::IAddCarry, "second", x).ints(move |[a, b]| (a + b) >> width));
    k.add(part(Op::ISubBorrow, "first", x).ints(|[a, b]| a - b));
    k.add(part(Op::ISubBorrow, "second", x).ints(|[a, b]| a < b));
    for (opcode, x) in [(Op::UMulExtended, x), (Op::SMulExtended, signed)] {
        k.add(part(opcode, "first", x).ints(|[a, b]| a.wrapping_mul(b)));
        k.add(part(opcode, "second", x).ints(move |[a, b]| a.wrapping_mul(b) >> width));
    }
}

/// Indices of other than 32 bits.
pub fn indices(k: &mut Kernel) {
    let x = &edges(Int(32));
    let index = &ints(k.scalar, &[0, 1, 2]).scalar();
    let extract = instruction(Op::VectorExtractDynamic, [x, index])
        .lens(3..=4)
        .gives_shape(1, 1);
    k.add(extract.whole(|[a, b]| vec![a[as_int(b[0]) as usize]]));
    let insert = instruction(Op::VectorInsertDynamic, [x, &x.scalar(), index]).lens(3..=4);
    k.add(insert.whole(|[a, b, c]| replaced(a, c[0], b[0])));
}

/// The operators of truth values, which GLSL has only for scalars.
pub fn vector_logic(k: &mut Kernel) {
    let x = &edges(Bool);
    k.add(
        instruction(Op::LogicalAnd, [x, x])
            .vectors()
            .ints(|[a, b]| a & b),
    );
    k.add(
        instruction(Op::LogicalOr, [x, x])
            .vectors()
            .ints(|[a, b]| a | b),
    );
}

/// Each comparison of floats, ordered and unordered.
pub fn comparisons(k: &mut Kernel) {
    let s = &specials(k.scalar);
    for (number, comparison) in (0..).zip(&COMPARISONS) {
        for is_unordered in [false, true] {
            let opcode = Op::FOrdEqual as u32 + 2 * number + u32::from(is_unordered);
            let opcode = Op::from_u32(opcode).expect("the comparisons are numbered in a row");
            let holds = comparison.holds;
            let model = move |[a, b]: [f64; 2]| a.partial_cmp(&b).map_or(is_unordered, holds);
            k.add(instruction(opcode, [s, s]).gives(Bool).floats(model));
        }
    }
}

pub fn float_functions(k: &mut Kernel) {
    let s = &specials(k.scalar);
    let m = &moderate(k.scalar);
    k.add(
        instruction(Op::FRem, [m, m])
            .within(Formula(4.0))
            .floats(|[a, b]| modulo(a, b, f64::trunc)),
    );
    k.add(function(Glsl::NMin, [s, s]).floats(|[a, b]| a.min(b)));
    k.add(function(Glsl::NMax, [s, s]).floats(|[a, b]| a.max(b)));
    k.add(
        function(Glsl::NClamp, [s, m, m])
            .floats(|[a, low, high]| (low <= high).then(|| a.max(low).min(high))),
    );

    let t = &ties(k.scalar);
    let modf = &function_selector(Glsl::ModfStruct);
    k.add(member(modf, "$T", "first", [t]).floats(|[a]| a.fract()));
    k.add(member(modf, "$T", "second", [t]).floats(|[a]| a.trunc()));
    let frexp = &function_selector(Glsl::FrexpStruct);
    k.add(member(frexp, "$I", "first", [t]).floats(|[a]| scale(a, -exponent(a))));
    k.add(
        member(frexp, "$I", "second", [t])
            .gives(Int(32))
            .floats(|[a]| exponent(a)),
    );

    if k.scalar == Float(32) {
        k.add(
            instruction(Op::QuantizeToF16, [&roundable()])
                .lens(1..=4)
                .each(|[a]| convert(a, Float(16))),
        );
        let tiny = &floats(Float(32), &[1e-5, -3e-5, 1e-20]);
        k.add(instruction(Op::QuantizeToF16, [tiny]).floats(|[_]| 0.0));
        let large = &floats(Float(32), &[1.0, 65504.0, 65536.0, -1e20, f64::INFINITY]);
        let declaration = format!(
            "spirv_instruction({}) $T $F($P);",
            opcode_selector(Op::QuantizeToF16)
        );
        let overflows = op("isinf($F(a))", [large])
            .once()
            .gives(Bool)
            .declaring(declaration);
        k.add(overflows.floats(|[a]| a.abs() > 65504.0));
    }
}
