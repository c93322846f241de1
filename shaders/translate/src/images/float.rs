//! Lets a formula in Rust write the same formula into a shader.

use super::Code;
use rspirv::spirv::{GlslStd450Op, Op};
use std::ops::{Add, Div, Mul, Sub};

/// A 32-bit float in a shader. Each operation on it writes an instruction.
#[derive(Clone, Copy)]
pub struct Float<'c> {
    pub(super) code: &'c Code<'c>,
    /// Its id.
    pub id: u32,
}

macro_rules! operator {
    ($operator:ident, $method:ident, $opcode:ident) => {
        impl $operator for Float<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.apply(Op::$opcode, &[self.id, other.id])
            }
        }

        impl $operator<f32> for Float<'_> {
            type Output = Self;

            fn $method(self, other: f32) -> Self {
                self.$method(self.code.number(other))
            }
        }
    };
}

operator!(Add, add, FAdd);
operator!(Sub, sub, FSub);
operator!(Mul, mul, FMul);
operator!(Div, div, FDiv);

macro_rules! functions {
    ($($(#[$doc:meta])* $method:ident($($argument:ident),*) = $function:ident;)*) => {
        $($(#[$doc])* pub fn $method(self $(, $argument: Self)*) -> Self {
            let arguments = [self.id $(, $argument.id)*];
            let id = self.code.call(GlslStd450Op::$function, self.code.float_type(), &arguments);
            Self { id, ..self }
        })*
    };
}

impl Float<'_> {
    functions! {
        /// The absolute value.
        abs() = FAbs;
        /// -1, 0 or 1.
        sign() = FSign;
        /// The whole number at or below it.
        floor() = Floor;
        /// The whole number at or above it.
        ceil() = Ceil;
        /// The nearest whole number, or the even one of two.
        round() = RoundEven;
        /// 2 to its power.
        exp2() = Exp2;
        /// Its logarithm to the base 2.
        log2() = Log2;
        /// The lesser of the two.
        min(other) = FMin;
        /// The greater of the two.
        max(other) = FMax;
        /// 1 if it is at most `other`, and otherwise 0.
        is_at_most(other) = Step;
    }

    /// The nearest number from `least` to `greatest`.
    pub fn clamp(self, least: Self, greatest: Self) -> Self {
        self.max(least).min(greatest)
    }

    /// 1 less it, which negates a condition.
    pub fn complement(self) -> Self {
        self.code.number(1.0) - self
    }

    /// Itself for a `weight` of 0, `other` for 1, and a blend between those.
    pub fn mix(self, other: Self, weight: Self) -> Self {
        self + (other - self) * weight
    }

    /// How it changes from pixel to pixel, along x and along y.
    pub fn derivatives(self) -> [Self; 2] {
        [Op::DPdx, Op::DPdy].map(|opcode| self.apply(opcode, &[self.id]))
    }

    /// The id of the signed integer that it is cut to.
    pub fn to_int(self) -> u32 {
        let code = self.code;
        code.apply(Op::ConvertFToS, code.int_type(), &[self.id])
    }

    fn apply(self, opcode: Op, values: &[u32]) -> Self {
        let id = self.code.apply(opcode, self.code.float_type(), values);
        Self { id, ..self }
    }
}
