//! wgpu's push constants hold no arrays, so a block with any is read as scalars and vectors at the same offsets.

use super::copies::{self, Copy};
use rhi_core::shader::spirv::{Index, Module};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};

#[derive(Clone, Default)]
struct Field {
    ty: u32,
    path: Vec<u32>,
    offset: u32,
    matrix_stride: u32,
    is_in_array: bool,
}

fn find_fields(index: &Index<'_>, whole: Field, fields: &mut Vec<Field>) {
    let parts = copies::parts(index, whole.ty);
    if parts.is_empty() {
        return fields.push(whole);
    }
    for (position, ty) in (0..).zip(parts) {
        let number = |member, decoration| index.number(whole.ty, member, decoration).unwrap_or(0);
        let mut part = Field { ty, ..whole.clone() };
        part.path.push(position);
        match index.opcode(whole.ty) {
            Op::TypeStruct => {
                part.offset += number(Some(position), Decoration::Offset);
                part.matrix_stride = number(Some(position), Decoration::MatrixStride);
            }
            Op::TypeMatrix => part.offset += position * whole.matrix_stride,
            _ => {
                (part.offset, part.is_in_array) =
                    (whole.offset + position * number(None, Decoration::ArrayStride), true)
            }
        }
        find_fields(index, part, fields);
    }
}

pub(super) fn flatten(module: &mut Module) {
    let index = Index::new(module);
    let Some((block, _)) = index.variables().find(|&(_, class)| class == StorageClass::PushConstant) else { return };
    let (ty, mut fields) = (index.pointee(block), Vec::new());
    find_fields(&index, Field { ty, ..Field::default() }, &mut fields);
    if !fields.iter().any(|field| field.is_in_array) {
        return;
    }
    copies::make_private(module, block, ty);
    let flat_type =
        module.add_global(Op::TypeStruct, None, fields.iter().map(|field| Operand::IdRef(field.ty)).collect());
    let flat = module.add_variable(StorageClass::PushConstant, flat_type);
    let mut at_start = Vec::new();
    for (member, Field { ty, path, offset, .. }) in (0..).zip(fields) {
        let operands = [
            Operand::IdRef(flat_type),
            Operand::LiteralBit32(member),
            Decoration::Offset.into(),
            Operand::LiteralBit32(offset),
        ];
        module.0.annotations.push(Instruction::new(Op::MemberDecorate, None, None, operands.into()));
        at_start.push(Copy { ty, from: (flat, vec![member]), to: (block, path) });
    }
    copies::insert(module, &at_start, &[]);
}
