//! Brings inputs and outputs into the only form that wgpu has: a scalar or vector at each location.

use rhi_core::shader::spirv::{Index, Module, id_operand, literal_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::HashMap;

const INTERPOLATIONS: [Decoration; 4] =
    [Decoration::Flat, Decoration::NoPerspective, Decoration::Centroid, Decoration::Sample];

/// One location of a block, array or matrix.
#[derive(Clone, Default)]
struct Leaf {
    ty: u32,
    /// The indices that lead to it.
    path: Vec<u32>,
    location: u32,
    interpolation: Vec<Decoration>,
}

fn interpolation(index: &Index<'_>, id: u32, member: Option<u32>) -> Vec<Decoration> {
    INTERPOLATIONS.into_iter().filter(|&kind| index.has(id, member, kind)).collect()
}

fn find_leaves(index: &Index<'_>, whole: Leaf, next_location: &mut u32, leaves: &mut Vec<Leaf>) {
    let Some(ty) = index.definition(whole.ty) else { return };
    let parts = match ty.class.opcode {
        Op::TypeStruct => ty.operands.len() as u32,
        Op::TypeMatrix => literal_operand(ty, 1),
        Op::TypeArray => index.definition(id_operand(ty, 1)).map_or(0, |length| literal_operand(length, 0)),
        _ => {
            leaves.push(Leaf { location: *next_location, ..whole });
            *next_location += 1;
            return;
        }
    };
    for position in 0..parts {
        let mut part = Leaf { ty: id_operand(ty, 0), ..whole.clone() };
        part.path.push(position);
        if ty.class.opcode == Op::TypeStruct {
            part.ty = id_operand(ty, position as usize);
            part.interpolation.extend(interpolation(index, whole.ty, Some(position)));
            *next_location = index.number(whole.ty, Some(position), Decoration::Location).unwrap_or(*next_location);
        }
        find_leaves(index, part, next_location, leaves);
    }
}

/// Makes each block, array or matrix a private variable, which is copied to or from one variable for each location.
pub(super) fn flatten(module: &mut Module) {
    let index = Index::new(module);
    let composite = |(id, class): (u32, StorageClass)| {
        let ty = index.pointee(id);
        let first = index.number(id, None, Decoration::Location).or(index.number(ty, Some(0), Decoration::Location));
        let (whole, mut leaves) =
            (Leaf { ty, interpolation: interpolation(&index, id, None), ..Leaf::default() }, Vec::new());
        find_leaves(&index, whole, &mut first?, &mut leaves);
        leaves.iter().any(|leaf| !leaf.path.is_empty()).then_some((id, class, ty, leaves))
    };
    let composites: Vec<_> = index.variables().filter_map(composite).collect();
    let (mut prologue, mut epilogue) = (Vec::new(), Vec::new());
    for (id, class, ty, leaves) in composites {
        // Pointers into the variable keep their old storage class, which naga does not read.
        module.remove(&[id].into());
        module.retype_variable(id, StorageClass::Private, ty);
        module.0.annotations.retain(|annotation| id_operand(annotation, 0) != ty);
        for leaf in leaves {
            let outer = module.add_variable(class, leaf.ty);
            module.decorate(outer, Decoration::Location, Some(Operand::LiteralBit32(leaf.location)));
            leaf.interpolation.iter().for_each(|&kind| module.decorate(outer, kind, None));
            if class == StorageClass::Input { &mut prologue } else { &mut epilogue }.push((id, outer, leaf));
        }
    }
    let entry = id_operand(&module.0.entry_points[0], 1);
    let mut functions = std::mem::take(&mut module.0.functions);
    let blocks = functions
        .iter_mut()
        .filter(|function| function.def_id() == Some(entry))
        .flat_map(|function| &mut function.blocks);
    for (position, code) in blocks.map(|block| &mut block.instructions).enumerate() {
        if position == 0 {
            let start = code.iter().take_while(|instruction| instruction.class.opcode == Op::Variable).count();
            code.splice(
                start..start,
                prologue.iter().flat_map(|copy| copy_leaf(module, copy, true)).collect::<Vec<_>>(),
            );
        }
        if let Some(exit) = code.pop_if(|last| last.class.opcode == Op::Return) {
            code.extend(epilogue.iter().flat_map(|copy| copy_leaf(module, copy, false)).chain([exit]));
        }
    }
    module.0.functions = functions;
}

fn copy_leaf(module: &mut Module, (whole, outer, leaf): &(u32, u32, Leaf), inwards: bool) -> [Instruction; 3] {
    let uint = module.declare(Op::TypeInt, None, vec![Operand::LiteralBit32(32), Operand::LiteralBit32(0)]);
    let path =
        leaf.path.iter().map(|&step| module.declare(Op::Constant, Some(uint), vec![Operand::LiteralBit32(step)]));
    let chain = std::iter::once(*whole).chain(path).map(Operand::IdRef).collect();
    let (pointer, inner, value) =
        (module.pointer_type(StorageClass::Private, leaf.ty), module.new_id(), module.new_id());
    let [from, to] = if inwards { [*outer, inner] } else { [inner, *outer] }.map(Operand::IdRef);
    [
        Instruction::new(Op::AccessChain, Some(pointer), Some(inner), chain),
        Instruction::new(Op::Load, Some(leaf.ty), Some(value), vec![from]),
        Instruction::new(Op::Store, None, None, vec![to, Operand::IdRef(value)]),
    ]
}

/// The fragment shader decides how its inputs are interpolated, but wgpu wants both stages to say the same.
pub(super) fn match_interpolation(vertex: &mut Module, fragment: &Module) {
    let located = |index: &Index<'_>, wanted: StorageClass| -> HashMap<u32, u32> {
        let variables = index.variables().filter(|&(_, class)| class == wanted);
        variables.filter_map(|(id, _)| Some((index.number(id, None, Decoration::Location)?, id))).collect()
    };
    let (outputs, fragment) = (located(&Index::new(vertex), StorageClass::Output), Index::new(fragment));
    for (location, input) in located(&fragment, StorageClass::Input) {
        let Some(&output) = outputs.get(&location) else { continue };
        let stated = INTERPOLATIONS.map(|kind| [Operand::IdRef(output), Operand::Decoration(kind)]);
        vertex.0.annotations.retain(|annotation| !stated.iter().any(|operands| annotation.operands == operands));
        interpolation(&fragment, input, None).into_iter().for_each(|kind| vertex.decorate(output, kind, None));
    }
}
