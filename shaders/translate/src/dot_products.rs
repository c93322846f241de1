//! Writes dot products of integers as plain arithmetic, which every target has.

use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Module, Writer, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Op};

/// What one of SPIR-V's six instructions does.
#[derive(Clone, Copy)]
struct Form {
    /// Whether each of the two vectors is signed. The result is if the first is.
    are_signed: [bool; 2],
    /// Whether a third operand is added, with saturation.
    accumulates: bool,
}

impl Form {
    fn of(opcode: Op) -> Option<Self> {
        let are_signed = match opcode {
            Op::SDot | Op::SDotAccSat => [true, true],
            Op::UDot | Op::UDotAccSat => [false, false],
            Op::SUDot | Op::SUDotAccSat => [true, false],
            _ => return None,
        };
        let accumulates = !matches!(opcode, Op::SDot | Op::UDot | Op::SUDot);
        Some(Self {
            are_signed,
            accumulates,
        })
    }
}

/// Expands those with a result of 32 bits, and leaves any other for the table to refuse.
pub(crate) fn expand(module: &mut Module) {
    let is_declared =
        |declaration: &Instruction| declaration.operands == [Capability::DotProduct.into()];
    if !module.0.capabilities.iter().any(is_declared) {
        return;
    }
    let original = module.clone();
    let index = Index::new(&original);
    module.rewrite_code(|writer, instruction| {
        let ty = instruction.result_type.unwrap_or(0);
        let has_word = index
            .scalar_type(ty)
            .is_some_and(|scalar| scalar.size() == 4);
        let Some(form) = Form::of(instruction.class.opcode).filter(|_| has_word) else {
            return writer.code.push(instruction);
        };
        let uint = writer.module.integer_type(false);
        let [left, right] = [0, 1].map(|side| {
            components(
                writer,
                &index,
                id_operand(&instruction, side),
                form.are_signed[side],
            )
        });
        let mut sum = writer.constant(uint, 0);
        for (left, right) in left.into_iter().zip(right) {
            let product = writer.apply(Op::IMul, uint, [left, right]);
            sum = writer.apply(Op::IAdd, uint, [sum, product]);
        }
        if form.accumulates {
            let accumulator = as_uint(writer, id_operand(&instruction, 2), ty);
            sum = add_saturating(writer, sum, accumulator, form.are_signed[0]);
        }
        let opcode = if ty == uint {
            Op::CopyObject
        } else {
            Op::Bitcast
        };
        writer.code.push(Instruction::new(
            opcode,
            Some(ty),
            instruction.result_id,
            vec![Operand::IdRef(sum)],
        ));
    });
    for capability in [
        Capability::DotProduct,
        Capability::DotProductInput4x8BitPacked,
        Capability::DotProductInput4x8Bit,
        Capability::DotProductInputAll,
    ] {
        module.remove_capability(capability);
    }
    module.remove_extension("SPV_KHR_integer_dot_product");
}

/// Gives the bits of a 32-bit integer as an unsigned one.
fn as_uint(writer: &mut Writer<'_>, value: u32, ty: u32) -> u32 {
    let uint = writer.module.integer_type(false);
    if ty == uint {
        return value;
    }
    writer.apply(Op::Bitcast, uint, [value])
}

/// Gives each component of a vector, or each byte of a word, extended to 32 bits.
fn components(writer: &mut Writer<'_>, index: &Index<'_>, value: u32, is_signed: bool) -> Vec<u32> {
    let uint = writer.module.integer_type(false);
    let ty = index.type_of(value);
    let Some(vector) = index.numeric(ty).filter(|numeric| numeric.rows > 1) else {
        let word = as_uint(writer, value, ty);
        return (0..4)
            .map(|position| byte(writer, word, position, is_signed))
            .collect();
    };
    let scalar_type = index.operand(ty, 0);
    let mut components = Vec::new();
    for position in 0..vector.rows {
        let component = writer.add(
            Op::CompositeExtract,
            scalar_type,
            [Operand::IdRef(value), Operand::LiteralBit32(position)],
        );
        components.push(match vector.scalar.size() {
            4 => as_uint(writer, component, scalar_type),
            _ if is_signed => writer.apply(Op::SConvert, uint, [component]),
            _ => writer.apply(Op::UConvert, uint, [component]),
        });
    }
    components
}

fn byte(writer: &mut Writer<'_>, word: u32, position: u32, is_signed: bool) -> u32 {
    let uint = writer.module.integer_type(false);
    let shift = writer.constant(uint, 8 * position);
    let mask = writer.constant(uint, 0xFF);
    let shifted = writer.apply(Op::ShiftRightLogical, uint, [word, shift]);
    let byte = writer.apply(Op::BitwiseAnd, uint, [shifted, mask]);
    if !is_signed {
        return byte;
    }
    let sign = writer.constant(uint, 0x80);
    let biased = writer.apply(Op::BitwiseXor, uint, [byte, sign]);
    writer.apply(Op::ISub, uint, [biased, sign])
}

fn add_saturating(writer: &mut Writer<'_>, left: u32, right: u32, is_signed: bool) -> u32 {
    let uint = writer.module.integer_type(false);
    let boolean = writer.module.numeric_type(ScalarType::Bool, 1);
    let sum = writer.apply(Op::IAdd, uint, [left, right]);
    if !is_signed {
        let has_wrapped = writer.apply(Op::ULessThan, boolean, [sum, left]);
        let largest = writer.constant(uint, u32::MAX);
        return writer.apply(Op::Select, uint, [has_wrapped, largest, sum]);
    }
    // A signed sum has wrapped if its sign differs from those of both terms.
    let largest = writer.constant(uint, i32::MAX as u32);
    let [from_left, from_right] =
        [left, right].map(|term| writer.apply(Op::BitwiseXor, uint, [sum, term]));
    let from_both = writer.apply(Op::BitwiseAnd, uint, [from_left, from_right]);
    let has_wrapped = writer.apply(Op::UGreaterThan, boolean, [from_both, largest]);
    let sign_position = writer.constant(uint, 31);
    let is_negative = writer.apply(Op::ShiftRightLogical, uint, [left, sign_position]);
    let bound = writer.apply(Op::IAdd, uint, [largest, is_negative]);
    writer.apply(Op::Select, uint, [has_wrapped, bound, sum])
}
