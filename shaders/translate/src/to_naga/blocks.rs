//! Flattens the uniform and push constant blocks whose layouts wgpu cannot handle.
//!
//! wgpu's push constants hold no arrays, it has few layouts for matrices, and it gets only some
//! reads of a row-major matrix right. A block with any of those is replaced by one of plain scalars
//! and vectors at the same offsets, which are copied into a private stand-in; see `copies`.

use super::copies::{self, Assignment, Place};
use super::emit::decorate_with_number;
use super::inspect::part_types;
use rhi_shader::spirv::{Index, Module, id_operand, literal_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::HashSet;

/// One member of a structure type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Member {
    pub structure: u32,
    pub position: u32,
}

impl Member {
    /// Returns whether this is a matrix, or an array of matrices, that is row-major or that naga
    /// cannot lay out. naga has no layout in which columns of two rows are padded, as in std140.
    pub fn is_unsupported_matrix(self, index: &Index<'_>) -> bool {
        let Some(stride) = self.number(index, Decoration::MatrixStride) else {
            return false;
        };
        let member_type = index.operand(self.structure, self.position as usize);
        let matrix_type = index.innermost(member_type);
        let column = index.numeric(index.operand(matrix_type, 0));
        let has_padded_columns =
            column.is_some_and(|column| column.rows == 2 && stride > 2 * column.scalar.size());
        has_padded_columns || self.is_row_major(index)
    }

    fn is_row_major(self, index: &Index<'_>) -> bool {
        index.has(self.structure, Some(self.position), Decoration::RowMajor)
    }

    fn number(self, index: &Index<'_>, decoration: Decoration) -> Option<u32> {
        index.number(self.structure, Some(self.position), decoration)
    }

    /// Returns how the member's matrices are laid out, if it is a matrix or an array of them.
    fn matrix_layout(self, index: &Index<'_>) -> Option<MatrixLayout> {
        let stride = self
            .number(index, Decoration::MatrixStride)
            .filter(|&stride| stride > 0)?;
        Some(MatrixLayout {
            stride,
            is_row_major: self.is_row_major(index),
        })
    }
}

#[derive(Clone, Copy)]
struct MatrixLayout {
    /// The bytes between columns, or between rows if the matrix is row-major.
    stride: u32,
    is_row_major: bool,
}

/// A part of a block, at any depth.
#[derive(Clone, Default)]
struct Field {
    ty: u32,
    /// The indices that lead from the block to the field.
    path: Vec<u32>,
    /// The bytes from the start of the block.
    offset: u32,
    /// The innermost member that the field is or is part of. Only the whole block has none.
    member: Option<Member>,
    /// The layout of that member's matrices, if it has any.
    matrix_layout: Option<MatrixLayout>,
    is_in_array: bool,
}

impl Field {
    fn is_row_major(&self) -> bool {
        self.matrix_layout.is_some_and(|layout| layout.is_row_major)
    }

    /// Returns the types of the parts that the field has to be split into.
    fn part_types(&self, index: &Index<'_>) -> Vec<u32> {
        match index.definition(self.ty) {
            // The components of a column of a row-major matrix are not next to each other.
            Some(column) if column.class.opcode == Op::TypeVector && self.is_row_major() => {
                let len = literal_operand(column, 1);
                vec![id_operand(column, 0); len as usize]
            }
            _ => part_types(index, self.ty),
        }
    }

    /// Returns the part at `position`, whose type is `ty`.
    fn part(&self, index: &Index<'_>, position: u32, ty: u32) -> Self {
        let mut part = Self { ty, ..self.clone() };
        part.path.push(position);
        match index.opcode(self.ty) {
            Op::TypeStruct => {
                let member = Member {
                    structure: self.ty,
                    position,
                };
                part.offset += member.number(index, Decoration::Offset).unwrap_or(0);
                part.member = Some(member);
                part.matrix_layout = member.matrix_layout(index);
            }
            // The columns of a row-major matrix start one scalar apart.
            Op::TypeMatrix if self.is_row_major() => {
                part.offset += position * scalar_size(index, index.operand(ty, 0));
            }
            // This is a column of a column-major matrix, or a row within a row-major column.
            Op::TypeMatrix | Op::TypeVector => {
                let stride = self.matrix_layout.map_or(0, |layout| layout.stride);
                part.offset += position * stride;
            }
            // Arrays are the only other types with parts.
            _ => {
                let stride = index.number(self.ty, None, Decoration::ArrayStride);
                part.offset += position * stride.unwrap_or(0);
                part.is_in_array = true;
            }
        }
        part
    }

    /// Returns whether wgpu cannot handle this field in a block of the given storage class.
    fn is_unsupported(&self, index: &Index<'_>, class: StorageClass) -> bool {
        let is_in_unsupported_matrix = self
            .member
            .is_some_and(|member| member.is_unsupported_matrix(index));
        is_in_unsupported_matrix || (self.is_in_array && class == StorageClass::PushConstant)
    }
}

fn scalar_size(index: &Index<'_>, scalar_type: u32) -> u32 {
    let definition = index.definition(scalar_type);
    let bits = definition.map_or(0, |scalar| literal_operand(scalar, 0));
    bits / 8
}

/// Splits a field down to scalars and vectors, and adds those to `leaves`.
fn collect_leaves(index: &Index<'_>, field: Field, leaves: &mut Vec<Field>) {
    let part_types = field.part_types(index);
    if part_types.is_empty() {
        leaves.push(field);
        return;
    }
    for (position, ty) in (0..).zip(part_types) {
        collect_leaves(index, field.part(index, position, ty), leaves);
    }
}

/// Flattens each uniform or push constant block that needs it.
pub(super) fn flatten(module: &mut Module) {
    let original = module.clone();
    let index = Index::new(&original);
    for (variable, class) in index.variables() {
        if !is_constant_block(&index, variable, class) {
            continue;
        }
        let block = Field {
            ty: index.pointee(variable),
            ..Field::default()
        };
        let mut fields = Vec::new();
        collect_leaves(&index, block, &mut fields);
        if !fields
            .iter()
            .any(|field| field.is_unsupported(&index, class))
        {
            continue;
        }

        let matrices: HashSet<Member> = fields
            .iter()
            .filter(|field| field.matrix_layout.is_some())
            .filter_map(|field| field.member)
            .collect();
        // Storage has to keep its layout, so naga is left to refuse a structure that is in both.
        if matrices
            .iter()
            .any(|matrix| is_in_storage_buffer(&index, matrix.structure))
        {
            continue;
        }
        remove_matrix_layouts(module, &matrices);
        replace_block(module, &index, variable, class, fields);
    }
}

/// Returns whether a variable is a uniform block or the push constants. Old SPIR-V puts storage
/// buffers in the class `Uniform` too, but does not decorate them as `Block`.
fn is_constant_block(index: &Index<'_>, variable: u32, class: StorageClass) -> bool {
    match class {
        StorageClass::Uniform => index.has(index.pointee(variable), None, Decoration::Block),
        StorageClass::PushConstant => true,
        _ => false,
    }
}

fn is_in_storage_buffer(index: &Index<'_>, structure: u32) -> bool {
    index.variables().any(|(variable, class)| {
        matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer)
            && !is_constant_block(index, variable, class)
            && contains_structure(index, index.pointee(variable), structure)
    })
}

/// Returns whether a type is a given structure, or holds it at any depth.
fn contains_structure(index: &Index<'_>, ty: u32, structure: u32) -> bool {
    let ty = index.innermost(ty);
    if ty == structure {
        return true;
    }
    index.opcode(ty) == Op::TypeStruct
        && part_types(index, ty)
            .into_iter()
            .any(|member_type| contains_structure(index, member_type, structure))
}

/// Removes the layouts of matrices that are about to become private, which naga would still heed.
fn remove_matrix_layouts(module: &mut Module, matrices: &HashSet<Member>) {
    let annotations = &mut module.0.annotations;
    annotations.retain(|annotation| match annotation.operands[..] {
        [
            Operand::IdRef(structure),
            Operand::LiteralBit32(position),
            Operand::Decoration(Decoration::MatrixStride | Decoration::RowMajor),
            ..,
        ] => !matrices.contains(&Member {
            structure,
            position,
        }),
        _ => true,
    });
}

/// Binds a flat block in the place of `variable`, which becomes a private copy of it.
fn replace_block(
    module: &mut Module,
    index: &Index<'_>,
    variable: u32,
    class: StorageClass,
    mut fields: Vec<Field>,
) {
    // naga wants members in the order of their offsets.
    fields.sort_by_key(|field| field.offset);
    copies::make_private(module, variable, index.pointee(variable));
    let flat_type = declare_flat_block(module, &fields);
    let flat_variable = module.add_variable(class, flat_type);
    for decoration in [Decoration::DescriptorSet, Decoration::Binding] {
        if let Some(number) = index.number(variable, None, decoration) {
            decorate_with_number(module, flat_variable, decoration, number);
        }
    }

    let assignments: Vec<_> = (0..)
        .zip(fields)
        .map(|(position, field)| Assignment {
            ty: field.ty,
            from: Place::part(flat_variable, vec![position]),
            to: Place::part(variable, field.path),
        })
        .collect();
    copies::insert(module, &assignments, &[]);
}

/// Declares the type of a block that has one member for each field, at that field's offset.
fn declare_flat_block(module: &mut Module, fields: &[Field]) -> u32 {
    let member_types = fields.iter().map(|field| Operand::IdRef(field.ty));
    let ty = module.add_global(Op::TypeStruct, None, member_types.collect());
    module.decorate(ty, Decoration::Block, None);
    for (position, field) in (0..).zip(fields) {
        let operands = vec![
            Operand::IdRef(ty),
            Operand::LiteralBit32(position),
            Operand::Decoration(Decoration::Offset),
            Operand::LiteralBit32(field.offset),
        ];
        let annotation = Instruction::new(Op::MemberDecorate, None, None, operands);
        module.0.annotations.push(annotation);
    }
    ty
}
