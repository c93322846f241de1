//! Spells out the outer product, whose shape naga mistakes, and the inverse, which Metal and HLSL lack.

use super::emit::extract;
use super::inspect::{FIRST_GLSL_ARGUMENT, glsl_function};
use crate::math::{Math, Type, Value};
use rhi_shader::spirv::id_operand;
use rspirv::dr::Instruction;
use rspirv::spirv::{GlslStd450Op, Op};
use std::collections::HashMap;

/// Writes the replacement of an instruction and returns its result, or returns `None` if the instruction can stay.
pub(super) fn replace(math: &mut Math<'_, '_>, instruction: &Instruction) -> Option<u32> {
    let matrix_type = instruction.result_type?;
    let columns = if instruction.class.opcode == Op::OuterProduct {
        let left = math.operand(instruction, 0)?;
        let right = math.operand(instruction, 1)?;
        outer_product(math, left, right)
    } else if glsl_function(math.index, instruction)? == GlslStd450Op::MatrixInverse {
        let column_type = math.type_named(math.index.operand(matrix_type, 0))?;
        let matrix = id_operand(instruction, FIRST_GLSL_ARGUMENT);
        inverse(math, matrix, column_type)
    } else {
        return None;
    };
    let writer = &mut *math.writer;
    let columns = columns.iter().map(|column| column.id);
    Some(writer.apply(Op::CompositeConstruct, matrix_type, columns))
}

fn outer_product(math: &mut Math<'_, '_>, left: Value, right: Value) -> Vec<Value> {
    let mut columns = Vec::new();
    for position in 0..right.ty.len {
        let factor = math.component(right, position);
        columns.push(math.binary(Op::VectorTimesScalar, left, factor));
    }
    columns
}

/// Computes the columns of the transposed matrix of cofactors, over the determinant.
fn inverse(math: &mut Math<'_, '_>, matrix: u32, column_type: Type) -> Vec<Value> {
    let size = column_type.len;
    let mut minors = Minors::new(math, matrix, column_type);
    let whole = Submatrix::whole(size);
    let determinant = minors.determinant(math, whole);
    let one = math.float(determinant.ty, 1.0);
    let scale = math.binary(Op::FDiv, one, determinant);

    let mut columns = Vec::new();
    for row in 0..size {
        let mut cofactors = Vec::new();
        for column in 0..size {
            let mut cofactor = minors.determinant(math, whole.without(column, row));
            if (row + column) % 2 == 1 {
                cofactor = math.apply(Op::FNegate, cofactor.ty, &[cofactor]);
            }
            cofactors.push(cofactor);
        }
        let cofactors = math.gather(&cofactors);
        columns.push(math.binary(Op::VectorTimesScalar, cofactors, scale));
    }
    columns
}

/// Some columns and as many rows of a matrix, with a bit for each.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Submatrix {
    columns: u32,
    rows: u32,
}

impl Submatrix {
    fn whole(size: u32) -> Self {
        let all = (1 << size) - 1;
        Self {
            columns: all,
            rows: all,
        }
    }

    fn element(column: u32, row: u32) -> Self {
        Self {
            columns: 1 << column,
            rows: 1 << row,
        }
    }

    fn without(self, column: u32, row: u32) -> Self {
        Self {
            columns: self.columns & !(1 << column),
            rows: self.rows & !(1 << row),
        }
    }
}

/// The determinants of the submatrices that have been computed so far.
struct Minors(HashMap<Submatrix, Value>);

impl Minors {
    /// Starts from the elements, which are the smallest.
    fn new(math: &mut Math<'_, '_>, matrix: u32, column_type: Type) -> Self {
        let type_id = math.declare(column_type);
        let mut known = HashMap::new();
        for column in 0..column_type.len {
            let vector = Value {
                id: extract(math.writer, type_id, matrix, column),
                ty: column_type,
            };
            for row in 0..column_type.len {
                known.insert(Submatrix::element(column, row), math.component(vector, row));
            }
        }
        Self(known)
    }

    /// Expands a determinant along its first column.
    fn determinant(&mut self, math: &mut Math<'_, '_>, part: Submatrix) -> Value {
        if let Some(&known) = self.0.get(&part) {
            return known;
        }
        let column = part.columns.trailing_zeros();
        let mut terms = Vec::new();
        for row in (0..4).filter(|row| part.rows & (1 << row) != 0) {
            let element = self.0[&Submatrix::element(column, row)];
            let minor = self.determinant(math, part.without(column, row));
            terms.push(math.binary(Op::FMul, element, minor));
        }
        let mut sum = terms[0];
        for (&term, opcode) in terms[1..].iter().zip([Op::FSub, Op::FAdd, Op::FSub]) {
            sum = math.binary(opcode, sum, term);
        }
        self.0.insert(part, sum);
        sum
    }
}
