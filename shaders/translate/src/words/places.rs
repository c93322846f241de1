//! Works out where in a block each pointer into it leads.

use rhi_shader::spirv::{Index, id_operand, ids};
use rspirv::spirv::{Decoration, Op};
use std::collections::HashMap;

/// An index that is known only when the shader runs.
#[derive(Clone, Copy)]
pub(super) struct Term {
    /// The id of the index.
    pub index: u32,
    /// The bytes that each step of it moves by.
    pub stride: u32,
}

/// A part of a block, at any depth. Its address is `offset` plus the product of each term.
#[derive(Clone, Default)]
pub(super) struct Place {
    pub ty: u32,
    pub offset: u32,
    pub terms: Vec<Term>,
    /// The stride of any matrices here. SPIR-V states it on a member, from where it applies through arrays.
    matrix_stride: u32,
    is_row_major: bool,
}

impl Place {
    /// Returns the member, element, column or component at `position`.
    pub fn part(&self, index: &Index<'_>, position: u32) -> Self {
        let mut part = self.clone();
        if index.opcode(self.ty) != Op::TypeStruct {
            part.ty = index.operand(self.ty, 0);
            // An index that is out of bounds may overflow.
            let distance = position.wrapping_mul(self.stride(index));
            part.offset = self.offset.wrapping_add(distance);
            return part;
        }
        let number = |decoration| {
            let number = index.number(self.ty, Some(position), decoration);
            number.unwrap_or(0)
        };
        part.ty = index.operand(self.ty, position as usize);
        part.offset = self.offset.wrapping_add(number(Decoration::Offset));
        part.matrix_stride = number(Decoration::MatrixStride);
        part.is_row_major = index.opcode(index.innermost(part.ty)) == Op::TypeMatrix
            && index.has(self.ty, Some(position), Decoration::RowMajor);
        part
    }

    /// Returns the part that one index of an access chain picks.
    fn step(&self, index: &Index<'_>, step: u32) -> Self {
        // A specialization constant has bits too, but they are only its default.
        if matches!(index.opcode(step), Op::Constant | Op::ConstantNull) {
            return self.part(index, index.bits(step).unwrap_or(0) as u32);
        }
        let mut part = self.part(index, 0);
        part.terms.push(Term {
            index: step,
            stride: self.stride(index),
        });
        part
    }

    /// Returns the bytes between the parts of an array, a matrix or a vector.
    pub fn stride(&self, index: &Index<'_>) -> u32 {
        let Some(numeric) = index.numeric(self.ty) else {
            let stride = index.number(self.ty, None, Decoration::ArrayStride);
            return stride.unwrap_or(0);
        };
        // In a row-major matrix it is the columns that start next to each other, and their components that do not.
        let is_matrix = numeric.columns > 1;
        if is_matrix == self.is_row_major {
            numeric.scalar.size()
        } else {
            self.matrix_stride
        }
    }

    /// Returns the largest power of two that divides what the terms add to the address.
    pub fn term_alignment(&self) -> u32 {
        let strides = self.terms.iter().map(|term| term.stride);
        let all_bits = strides.fold(1 << 31, |bits, stride| bits | stride);
        1 << all_bits.trailing_zeros()
    }
}

/// Finds the place of a block's variable, and of each pointer that the code derives from it.
pub(super) fn find(index: &Index<'_>, variable: u32) -> HashMap<u32, Place> {
    let whole = Place {
        ty: index.pointee(variable),
        ..Place::default()
    };
    let mut places = HashMap::from([(variable, whole)]);
    for instruction in index.code() {
        if derives_pointer(instruction.class.opcode)
            && let Some(pointer) = instruction.result_id
            && let Some(base) = places.get(&id_operand(instruction, 0))
        {
            let mut place = base.clone();
            for step in ids(instruction).skip(1) {
                place = place.step(index, step);
            }
            places.insert(pointer, place);
        }
    }
    places
}

/// Returns whether an instruction whose first operand is a pointer gives a pointer into the same variable.
pub(super) fn derives_pointer(opcode: Op) -> bool {
    matches!(
        opcode,
        Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject
    )
}
