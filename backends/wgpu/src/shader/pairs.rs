//! Spells out the operations with two results, none of which naga reads.

use super::arithmetic::{called, truth, vector, zero};
use rhi_core::shader::spirv::{Index, Writer, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{GlslStd450Op as Function, Op};

/// The name in GLSL of such an operation.
pub(super) fn name(index: &Index<'_>, instruction: &Instruction) -> Option<&'static str> {
    Some(
        match (instruction.class.opcode, called(index, instruction)) {
            (Op::IAddCarry, _) => "uaddCarry",
            (Op::ISubBorrow, _) => "usubBorrow",
            (Op::UMulExtended, _) => "umulExtended",
            (Op::SMulExtended, _) => "imulExtended",
            (_, Some(Function::Modf | Function::ModfStruct)) => "modf",
            (_, Some(Function::Frexp | Function::FrexpStruct)) => "frexp",
            _ => return None,
        },
    )
}

/// Writes what takes such an operation's place, and returns its result. All but `modf` need 32-bit numbers.
pub(super) fn translate(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    instruction: &Instruction,
) -> Option<u32> {
    name(index, instruction)?;
    let (result, function) = (instruction.result_type?, called(index, instruction));
    let [a, b] =
        [0, 1].map(|at| id_operand(instruction, if function.is_some() { at + 2 } else { at }));
    // The older forms of the functions store their second result through `b`.
    let is_stored = index.opcode(result) != Op::TypeStruct;
    let types = if is_stored {
        [result, index.pointee(b)]
    } else {
        [0, 1].map(|at| index.operand(result, at))
    };
    let numeric = index.numeric(types[0])?;
    let [first, second] = match function {
        Some(Function::Modf | Function::ModfStruct) => modf(
            writer,
            id_operand(instruction, 0),
            types[0],
            numeric.rows,
            a,
        ),
        _ if numeric.scalar.size() != 4 => return None,
        _ => {
            let mut words = Words::new(writer, numeric.rows);
            let a = words.cast(a);
            let pair = if function.is_some() {
                words.frexp(a)
            } else {
                words.integers(instruction.class.opcode, a, b)
            };
            [0, 1].map(|at| writer.apply(Op::Bitcast, types[at], [pair[at]]))
        }
    };
    if is_stored {
        writer.store(b, second);
        return Some(writer.apply(Op::CopyObject, result, [first]));
    }
    Some(writer.apply(Op::CompositeConstruct, result, [first, second]))
}

fn modf(writer: &mut Writer<'_>, set: u32, ty: u32, len: u32, x: u32) -> [u32; 2] {
    let call = [
        Operand::IdRef(set),
        Operand::LiteralExtInstInteger(Function::Trunc as u32),
        Operand::IdRef(x),
    ];
    let (whole, truth, zero) = (
        writer.add(Op::ExtInst, ty, call),
        truth(writer, len),
        zero(writer, ty),
    );
    // The difference alone would be NaN for an infinity.
    let (is_whole, rest) = (
        writer.apply(Op::FOrdEqual, truth, [x, whole]),
        writer.apply(Op::FSub, ty, [x, whole]),
    );
    [writer.apply(Op::Select, ty, [is_whole, zero, rest]), whole]
}

/// Arithmetic on `len` unsigned 32-bit integers at a time.
struct Words<'w, 'm> {
    writer: &'w mut Writer<'m>,
    uint: u32,
    ty: u32,
    len: u32,
}

impl<'w, 'm> Words<'w, 'm> {
    fn new(writer: &'w mut Writer<'m>, len: u32) -> Self {
        let uint = writer.module.integer_type(false);
        Self {
            ty: vector(writer, uint, len),
            writer,
            uint,
            len,
        }
    }

    fn cast(&mut self, value: u32) -> u32 {
        self.writer.apply(Op::Bitcast, self.ty, [value])
    }

    fn constant(&mut self, number: u32) -> u32 {
        let scalar = self.writer.constant(self.uint, number);
        let parts = vec![Operand::IdRef(scalar); self.len as usize];
        if self.len == 1 {
            scalar
        } else {
            self.writer
                .module
                .declare(Op::ConstantComposite, Some(self.ty), parts)
        }
    }

    fn apply(&mut self, opcode: Op, a: u32, b: u32) -> u32 {
        self.writer.apply(opcode, self.ty, [a, b])
    }

    fn with_constant(&mut self, opcode: Op, a: u32, number: u32) -> u32 {
        let b = self.constant(number);
        self.apply(opcode, a, b)
    }

    fn if_less(&mut self, a: u32, b: u32, [then, otherwise]: [u32; 2]) -> u32 {
        let truth = truth(self.writer, self.len);
        let is_less = self.writer.apply(Op::ULessThan, truth, [a, b]);
        self.writer
            .apply(Op::Select, self.ty, [is_less, then, otherwise])
    }

    /// The low word and the high word of a sum, difference or product.
    fn integers(&mut self, opcode: Op, a: u32, b: u32) -> [u32; 2] {
        let (b, flag) = (self.cast(b), [1, 0].map(|number| self.constant(number)));
        match opcode {
            Op::IAddCarry => {
                let sum = self.apply(Op::IAdd, a, b);
                [sum, self.if_less(sum, a, flag)]
            }
            Op::ISubBorrow => [self.apply(Op::ISub, a, b), self.if_less(a, b, flag)],
            _ => [
                self.apply(Op::IMul, a, b),
                self.high_product(a, b, opcode == Op::SMulExtended),
            ],
        }
    }

    fn halves(&mut self, word: u32) -> [u32; 2] {
        [
            self.with_constant(Op::BitwiseAnd, word, 0xFFFF),
            self.with_constant(Op::ShiftRightLogical, word, 16),
        ]
    }

    fn multiply_add(&mut self, a: u32, b: u32, added: u32) -> u32 {
        let product = self.apply(Op::IMul, a, b);
        self.apply(Op::IAdd, product, added)
    }

    /// Long multiplication in digits of 16 bits.
    fn high_product(&mut self, a: u32, b: u32, is_signed: bool) -> u32 {
        let ([a0, a1], [b0, b1]) = (self.halves(a), self.halves(b));
        let lowest = self.apply(Op::IMul, a0, b0);
        let [_, carry] = self.halves(lowest);
        let middle = self.multiply_add(a1, b0, carry);
        let [digit, first_carry] = self.halves(middle);
        let middle = self.multiply_add(a0, b1, digit);
        let [_, second_carry] = self.halves(middle);
        let carry = self.apply(Op::IAdd, first_carry, second_carry);
        let mut high = self.multiply_add(a1, b1, carry);
        // Read as unsigned, a negative factor is 2^32 too large.
        for (factor, other) in [(a, b), (b, a)].into_iter().filter(|_| is_signed) {
            let sign = self.with_constant(Op::ShiftRightLogical, factor, 31);
            let excess = self.apply(Op::IMul, sign, other);
            high = self.apply(Op::ISub, high, excess);
        }
        high
    }

    /// Zero has the exponent 0, and so have denormals, which GLSL may take for zero.
    fn frexp(&mut self, bits: u32) -> [u32; 2] {
        let biased = self.with_constant(Op::ShiftRightLogical, bits, 23);
        let biased = self.with_constant(Op::BitwiseAnd, biased, 0xFF);
        let exponent = self.with_constant(Op::ISub, biased, 126);
        let fraction = self.with_constant(Op::BitwiseAnd, bits, 0x807F_FFFF);
        let fraction = self.with_constant(Op::BitwiseOr, fraction, 0.5f32.to_bits());
        let zero = self.constant(0);
        [[fraction, bits], [exponent, zero]].map(|choices| self.if_less(zero, biased, choices))
    }
}
