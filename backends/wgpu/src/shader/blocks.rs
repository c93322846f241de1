//! wgpu's push constants hold no arrays, it has few layouts for matrices, and it gets only some reads of a row-major
//! one right. A constant block with any of those is read as scalars and vectors at the same offsets.

use super::copies::{self, Assignment};
use rhi_core::shader::spirv::{Index, Module, id_operand, literal_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::HashSet;

#[derive(Clone, Default)]
struct Field {
    ty: u32,
    path: Vec<u32>,
    offset: u32,
    matrix_stride: u32,
    is_row_major: bool,
    is_in_array: bool,
    /// The structure and the member that it is part of.
    member: (u32, u32),
}

/// Is this member a matrix, or an array of them, that is row-major or that naga cannot lay out?
pub(super) fn is_odd_matrix(index: &Index<'_>, structure: u32, member: u32) -> bool {
    let Some(stride) = index.number(structure, Some(member), Decoration::MatrixStride) else {
        return false;
    };
    let column = index.operand(
        index.innermost(index.operand(structure, member as usize)),
        0,
    );
    let is_padded = index
        .numeric(column)
        .is_some_and(|column| column.rows == 2 && stride > 2 * column.scalar.size());
    is_padded || index.has(structure, Some(member), Decoration::RowMajor)
}

fn scalar_size(index: &Index<'_>, ty: u32) -> u32 {
    index
        .definition(ty)
        .map_or(0, |ty| literal_operand(ty, 0) / 8)
}

fn find_fields(index: &Index<'_>, whole: Field, fields: &mut Vec<Field>) {
    let parts = match index
        .definition(whole.ty)
        .filter(|ty| whole.is_row_major && ty.class.opcode == Op::TypeVector)
    {
        Some(column) => vec![id_operand(column, 0); literal_operand(column, 1) as usize],
        None => copies::parts(index, whole.ty),
    };
    if parts.is_empty() {
        return fields.push(whole);
    }
    for (position, ty) in (0..).zip(parts) {
        let number = |member, decoration| index.number(whole.ty, member, decoration).unwrap_or(0);
        let mut part = Field {
            ty,
            ..whole.clone()
        };
        part.path.push(position);
        match index.opcode(whole.ty) {
            Op::TypeStruct => {
                part.offset += number(Some(position), Decoration::Offset);
                part.matrix_stride = number(Some(position), Decoration::MatrixStride);
                part.is_row_major = part.matrix_stride > 0
                    && index.has(whole.ty, Some(position), Decoration::RowMajor);
                part.member = (whole.ty, position);
            }
            Op::TypeMatrix if whole.is_row_major => {
                part.offset += position * scalar_size(index, index.operand(ty, 0))
            }
            Op::TypeMatrix | Op::TypeVector => part.offset += position * whole.matrix_stride,
            _ => {
                (part.offset, part.is_in_array) = (
                    whole.offset + position * number(None, Decoration::ArrayStride),
                    true,
                )
            }
        }
        find_fields(index, part, fields);
    }
}

/// Does a type hold this structure, at any depth?
fn holds(index: &Index<'_>, ty: u32, structure: u32) -> bool {
    let ty = index.innermost(ty);
    ty == structure
        || index.opcode(ty) == Op::TypeStruct
            && copies::parts(index, ty)
                .into_iter()
                .any(|part| holds(index, part, structure))
}

pub(super) fn flatten(module: &mut Module) {
    let original = module.clone();
    let index = Index::new(&original);
    let is_constant = |block: u32, class| match class {
        StorageClass::Uniform => index.has(index.pointee(block), None, Decoration::Block),
        _ => class == StorageClass::PushConstant,
    };
    let is_storage = |&(block, class): &(u32, _)| {
        matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer)
            && !is_constant(block, class)
    };
    for (block, class) in index
        .variables()
        .filter(|&(block, class)| is_constant(block, class))
    {
        let (ty, mut fields) = (index.pointee(block), Vec::new());
        find_fields(
            &index,
            Field {
                ty,
                ..Field::default()
            },
            &mut fields,
        );
        let is_refused = |&Field {
                              member: (structure, member),
                              is_in_array,
                              ..
                          }: &Field| {
            is_odd_matrix(&index, structure, member)
                || is_in_array && class == StorageClass::PushConstant
        };
        let matrices: HashSet<_> = fields
            .iter()
            .filter(|field| field.matrix_stride > 0)
            .map(|field| field.member)
            .collect();
        // Storage has to keep its layout, so naga is left to refuse a structure that is in both.
        let mut storage = index
            .variables()
            .filter(is_storage)
            .map(|(other, _)| index.pointee(other));
        if !fields.iter().any(is_refused)
            || storage.any(|ty| matrices.iter().any(|matrix| holds(&index, ty, matrix.0)))
        {
            continue;
        }
        module.0.annotations.retain(|note| match note.operands[..] {
            [
                Operand::IdRef(structure),
                Operand::LiteralBit32(member),
                Operand::Decoration(Decoration::MatrixStride | Decoration::RowMajor),
                ..,
            ] => !matrices.contains(&(structure, member)),
            _ => true,
        });
        // naga wants members in the order of their offsets.
        fields.sort_by_key(|field| field.offset);
        copies::make_private(module, block, ty);
        let flat = declare_flat(module, class, &fields);
        for place in [Decoration::DescriptorSet, Decoration::Binding] {
            index.number(block, None, place).inspect(|&number| {
                module.decorate(flat, place, Some(Operand::LiteralBit32(number)))
            });
        }
        let copy = |(member, Field { ty, path, .. })| Assignment {
            ty,
            from: (flat, vec![member]),
            to: (block, path),
        };
        copies::insert(module, &Vec::from_iter((0..).zip(fields).map(copy)), &[]);
    }
}

/// Adds a block with a member for each field.
fn declare_flat(module: &mut Module, class: StorageClass, fields: &[Field]) -> u32 {
    let ty = module.add_global(
        Op::TypeStruct,
        None,
        fields
            .iter()
            .map(|field| Operand::IdRef(field.ty))
            .collect(),
    );
    module.decorate(ty, Decoration::Block, None);
    for (member, field) in (0..).zip(fields) {
        let operands = [
            Operand::IdRef(ty),
            Operand::LiteralBit32(member),
            Decoration::Offset.into(),
            Operand::LiteralBit32(field.offset),
        ];
        module.0.annotations.push(Instruction::new(
            Op::MemberDecorate,
            None,
            None,
            operands.into(),
        ));
    }
    module.add_variable(class, ty)
}
