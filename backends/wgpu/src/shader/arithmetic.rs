//! Rewrites the arithmetic that naga refuses or gets wrong.

use rhi_core::shader::spirv::{Index, Module, Writer, id_operand};
use rhi_core::shader::{Numeric, ScalarType};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{GlslStd450Op as Function, Op};

/// Each unordered comparison, and the ordered one that is its negation.
const OPPOSITES: [(Op, Op); 6] = [
    (Op::FUnordEqual, Op::FOrdNotEqual),
    (Op::FUnordNotEqual, Op::FOrdEqual),
    (Op::FUnordLessThan, Op::FOrdGreaterThanEqual),
    (Op::FUnordLessThanEqual, Op::FOrdGreaterThan),
    (Op::FUnordGreaterThan, Op::FOrdLessThanEqual),
    (Op::FUnordGreaterThanEqual, Op::FOrdLessThan),
];

pub(super) fn rewrite(module: &mut Module) {
    let original = module.clone();
    let index = Index::new(&original);
    module.rewrite_code(|writer, instruction| {
        let translators = [
            translate,
            super::pairs::translate,
            super::composites::translate,
        ];
        match translators
            .iter()
            .find_map(|translate| translate(writer, &index, &instruction))
        {
            Some(result) => {
                let last = writer
                    .code
                    .last_mut()
                    .filter(|last| last.result_id == Some(result));
                last.expect("a translation ends with its result").result_id = instruction.result_id;
            }
            None => writer.code.push(instruction),
        }
    });
}

/// The function of GLSL that an instruction calls.
pub(super) fn called(index: &Index<'_>, instruction: &Instruction) -> Option<Function> {
    let [
        Operand::IdRef(set),
        Operand::LiteralExtInstInteger(number),
        ..,
    ] = instruction.operands[..]
    else {
        return None;
    };
    Function::from_u32(number).filter(|_| {
        index
            .definition(set)
            .is_some_and(|set| set.operands == ["GLSL.std.450".into()])
    })
}

/// A vector type, or the scalar type itself if `len` is 1.
pub(super) fn vector(writer: &mut Writer<'_>, scalar: u32, len: u32) -> u32 {
    if len == 1 {
        return scalar;
    }
    writer.module.declare(
        Op::TypeVector,
        None,
        vec![Operand::IdRef(scalar), Operand::LiteralBit32(len)],
    )
}

/// The type of a comparison of `len` numbers.
pub(super) fn truth(writer: &mut Writer<'_>, len: u32) -> u32 {
    let scalar = writer.module.declare(Op::TypeBool, None, Vec::new());
    vector(writer, scalar, len)
}

pub(super) fn zero(writer: &mut Writer<'_>, ty: u32) -> u32 {
    writer
        .module
        .declare(Op::ConstantNull, Some(ty), Vec::new())
}

pub(super) fn component(writer: &mut Writer<'_>, ty: u32, vector: u32, position: u32) -> u32 {
    writer.add(
        Op::CompositeExtract,
        ty,
        [Operand::IdRef(vector), Operand::LiteralBit32(position)],
    )
}

/// In SPIR-V a function of integers says whether they are signed. naga goes by its first argument, for the result too.
fn with_one_sign(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    instruction: &Instruction,
    len: u32,
) -> Option<u32> {
    use Function::*;
    let (first, is_signed) = match instruction.class.opcode {
        Op::BitCount => (0, false),
        _ => match called(index, instruction)? {
            FindILsb | FindUMsb | UMin | UMax | UClamp => (2, false),
            FindSMsb | SMin | SMax | SClamp | SAbs | SSign => (2, true),
            _ => return None,
        },
    };
    let integer = writer.module.integer_type(is_signed);
    let (own, ty, mut operands) = (
        vector(writer, integer, len),
        instruction.result_type?,
        instruction.operands.clone(),
    );
    let mut is_changed = ty != own;
    for argument in operands
        .iter_mut()
        .skip(first)
        .filter(|argument| index.type_of(argument.unwrap_id_ref()) != own)
    {
        (*argument, is_changed) = (
            Operand::IdRef(writer.apply(Op::Bitcast, own, [argument.unwrap_id_ref()])),
            true,
        );
    }
    let result = is_changed.then(|| writer.add(instruction.class.opcode, own, operands))?;
    Some(if ty == own {
        result
    } else {
        writer.apply(Op::Bitcast, ty, [result])
    })
}

/// Writes what takes an instruction's place, if anything has to, and returns its result.
fn translate(writer: &mut Writer<'_>, index: &Index<'_>, instruction: &Instruction) -> Option<u32> {
    let (ty, [a, b]) = (
        instruction.result_type?,
        [0, 1].map(|at| id_operand(instruction, at)),
    );
    // naga miscounts its expressions around an undefined value inside a function.
    if instruction.class.opcode == Op::Undef {
        let zero = zero(writer, ty);
        return Some(writer.apply(Op::CopyObject, ty, [zero]));
    }
    let Numeric {
        scalar,
        rows,
        columns,
        ..
    } = index.numeric(ty)?;
    Some(match instruction.class.opcode {
        // naga negates only signed types.
        Op::SNegate => {
            let zero = zero(writer, ty);
            writer.apply(Op::ISub, ty, [zero, a])
        }
        // naga divides as floats, which loses the low bits.
        Op::SMod => {
            let (truth, zero, rest) = (
                truth(writer, rows),
                zero(writer, ty),
                writer.apply(Op::SRem, ty, [a, b]),
            );
            let signs = writer.apply(Op::BitwiseXor, ty, [rest, b]);
            let differs = writer.apply(Op::SLessThan, truth, [signs, zero]);
            let is_zero = writer.apply(Op::IEqual, truth, [rest, zero]);
            let moved = writer.apply(Op::IAdd, ty, [rest, b]);
            let moved = writer.apply(Op::Select, ty, [differs, moved, rest]);
            writer.apply(Op::Select, ty, [is_zero, zero, moved])
        }
        // naga mistakes the shape of the result.
        Op::OuterProduct => {
            let column_type = index.operand(ty, 0);
            let column = |position| {
                let factor = component(writer, index.operand(column_type, 0), b, position);
                writer.apply(Op::VectorTimesScalar, column_type, [a, factor])
            };
            let columns: Vec<u32> = (0..columns).map(column).collect();
            writer.apply(Op::CompositeConstruct, ty, columns)
        }
        Op::BitCount | Op::ExtInst
            if matches!(scalar, ScalarType::Int(32) | ScalarType::Uint(32)) =>
        {
            with_one_sign(writer, index, instruction, rows)?
        }
        // naga has these only for vectors.
        Op::ExtInst if rows == 1 && matches!(scalar, ScalarType::Float(_)) => {
            let vectors = match called(index, instruction)? {
                Function::Normalize | Function::FaceForward | Function::Reflect => 3,
                Function::Refract => 2,
                _ => return None,
            };
            let (wide, zero, mut operands) = (
                vector(writer, ty, 2),
                zero(writer, ty),
                instruction.operands.clone(),
            );
            for argument in operands.iter_mut().skip(2).take(vectors) {
                *argument = Operand::IdRef(writer.apply(
                    Op::CompositeConstruct,
                    wide,
                    [argument.unwrap_id_ref(), zero],
                ));
            }
            let result = writer.add(Op::ExtInst, wide, operands);
            component(writer, ty, result, 0)
        }
        // naga reads an unordered comparison as an ordered one, which is false for NaN.
        opcode => {
            let &(_, opposite) = OPPOSITES
                .iter()
                .find(|(unordered, _)| *unordered == opcode)?;
            let opposite = writer.apply(opposite, ty, [a, b]);
            writer.apply(Op::LogicalNot, ty, [opposite])
        }
    })
}
