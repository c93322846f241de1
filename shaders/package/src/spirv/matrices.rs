//! Finds the cooperative matrices that a specialized module has, so that a device's list can be checked for them.

use super::{Index, Module, id_operand};
use crate::ScalarType;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{CooperativeMatrixOperands, Op, Scope};
use std::fmt;

/// The shape and the types of a matrix product `A * B + C` that a subgroup can compute together, as
/// on tensor cores. `A` has `m` rows and `k` columns, `B` has `k` and `n`, and `C` and the result
/// have `m` and `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct CooperativeMatrix {
    /// The number of rows of `A`, `C` and the result.
    pub m: u32,
    /// The number of columns of `B`, `C` and the result.
    pub n: u32,
    /// The number of columns of `A` and of rows of `B`, which is the number of terms in each sum.
    pub k: u32,
    /// The type of the elements of `A`.
    pub a: ScalarType,
    /// The type of the elements of `B`.
    pub b: ScalarType,
    /// The type of the elements of `C`.
    pub c: ScalarType,
    /// The type of the elements of the result.
    pub result: ScalarType,
    /// Whether a sum of integers saturates, and does not wrap.
    pub saturates: bool,
}

impl CooperativeMatrix {
    /// Takes `[m, n, k]`, and the types of `A`, `B`, `C` and the result.
    #[doc(hidden)]
    pub fn new([m, n, k]: [u32; 3], [a, b, c, result]: [ScalarType; 4], saturates: bool) -> Self {
        Self {
            m,
            n,
            k,
            a,
            b,
            c,
            result,
            saturates,
        }
    }
}

impl fmt::Display for CooperativeMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { m, n, k, .. } = self;
        let [a, b, c, result] = [self.a, self.b, self.c, self.result].map(short_name);
        let suffix = if self.saturates { ", saturating" } else { "" };
        write!(f, "{m}x{n}x{k} {a} * {b} + {c} = {result}{suffix}")
    }
}

fn short_name(ty: ScalarType) -> String {
    match ty {
        ScalarType::Float(bits) => format!("f{bits}"),
        ScalarType::Int(bits) => format!("i{bits}"),
        _ => format!("u{}", ty.bits()),
    }
}

/// Which operand of a product a matrix is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum MatrixRole {
    /// The left factor.
    A,
    /// The right factor.
    B,
    /// What is added, or the result.
    Accumulator,
}

/// The type of a cooperative matrix in a shader.
#[derive(Clone, Copy, Debug)]
pub struct MatrixType {
    scalar: ScalarType,
    rows: u32,
    columns: u32,
    role: MatrixRole,
    is_of_subgroup: bool,
}

impl MatrixType {
    /// Says whether it can be an operand or the result of a product. An instruction may give integers another sign.
    pub fn is_part_of(self, product: &CooperativeMatrix) -> bool {
        let (shape, scalars) = match self.role {
            MatrixRole::A => ([product.m, product.k], [product.a; 2]),
            MatrixRole::B => ([product.k, product.n], [product.b; 2]),
            MatrixRole::Accumulator => ([product.m, product.n], [product.c, product.result]),
        };
        let has_scalar = scalars
            .map(|scalar| with_sign(scalar, false))
            .contains(&with_sign(self.scalar, false));
        self.is_of_subgroup && shape == [self.rows, self.columns] && has_scalar
    }
}

impl fmt::Display for MatrixType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scope = if self.is_of_subgroup {
            "subgroup"
        } else {
            "workgroup"
        };
        write!(
            f,
            "a {scope}'s {}x{} matrix of {}, as {:?}",
            self.rows,
            self.columns,
            short_name(self.scalar),
            self.role
        )
    }
}

fn with_sign(ty: ScalarType, is_signed: bool) -> ScalarType {
    match ty {
        ScalarType::Int(bits) | ScalarType::Uint(bits) if is_signed => ScalarType::Int(bits),
        ScalarType::Int(bits) => ScalarType::Uint(bits),
        other => other,
    }
}

impl Module {
    /// Lists the types of cooperative matrix that it declares.
    pub fn matrix_types(&self) -> Vec<MatrixType> {
        let index = Index::new(self);
        index
            .global_ids()
            .filter_map(|id| index.matrix_type(id))
            .collect()
    }

    /// Lists the products of cooperative matrices in its code.
    pub fn matrix_products(&self) -> Vec<CooperativeMatrix> {
        let index = Index::new(self);
        index
            .code()
            .filter_map(|instruction| index.matrix_product(instruction))
            .collect()
    }
}

impl Index<'_> {
    fn matrix_type(&self, ty: u32) -> Option<MatrixType> {
        if self.opcode(ty) != Op::TypeCooperativeMatrixKHR {
            return None;
        }
        let number = |position| self.bits(self.operand(ty, position)).unwrap_or(0) as u32;
        Some(MatrixType {
            scalar: self.scalar_type(self.operand(ty, 0))?,
            is_of_subgroup: number(1) == Scope::Subgroup as u32,
            rows: number(2),
            columns: number(3),
            role: match number(4) {
                0 => MatrixRole::A,
                1 => MatrixRole::B,
                _ => MatrixRole::Accumulator,
            },
        })
    }

    fn matrix_product(&self, instruction: &Instruction) -> Option<CooperativeMatrix> {
        use CooperativeMatrixOperands as Flags;
        if instruction.class.opcode != Op::CooperativeMatrixMulAddKHR {
            return None;
        }
        let operand = |position| self.matrix_type(self.type_of(id_operand(instruction, position)));
        let [a, b, c] = [operand(0)?, operand(1)?, operand(2)?];
        let result = self.matrix_type(instruction.result_type?)?;
        let flags = match instruction.operands.get(3) {
            Some(&Operand::CooperativeMatrixOperands(flags)) => flags,
            _ => Flags::empty(),
        };
        let scalar = |matrix: MatrixType, sign| with_sign(matrix.scalar, flags.contains(sign));
        Some(CooperativeMatrix {
            m: a.rows,
            n: b.columns,
            k: a.columns,
            a: scalar(a, Flags::MATRIX_A_SIGNED_COMPONENTS_KHR),
            b: scalar(b, Flags::MATRIX_B_SIGNED_COMPONENTS_KHR),
            c: scalar(c, Flags::MATRIX_C_SIGNED_COMPONENTS_KHR),
            result: scalar(result, Flags::MATRIX_RESULT_SIGNED_COMPONENTS_KHR),
            saturates: flags.contains(Flags::SATURATING_ACCUMULATION_KHR),
        })
    }
}
