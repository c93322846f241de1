//! Brings inputs and outputs into the only form that wgpu has: a scalar or vector at each location.

use super::copies::{self, Assignment};
use rhi_core::backend::{FormatInfo, GraphicsState};
use rhi_core::shader::spirv::{Index, Module, id_operand};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::BTreeMap;

const INTERPOLATIONS: [Decoration; 4] = [
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::Sample,
];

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
    INTERPOLATIONS
        .into_iter()
        .filter(|&kind| index.has(id, member, kind))
        .collect()
}

fn find_leaves(index: &Index<'_>, whole: Leaf, next_location: &mut u32, leaves: &mut Vec<Leaf>) {
    let parts = copies::parts(index, whole.ty);
    if parts.is_empty() {
        leaves.push(Leaf {
            location: *next_location,
            ..whole
        });
        *next_location += 1;
        return;
    }
    for (position, ty) in (0..).zip(parts) {
        let mut part = Leaf {
            ty,
            ..whole.clone()
        };
        part.path.push(position);
        part.interpolation
            .extend(interpolation(index, whole.ty, Some(position)));
        *next_location = index
            .number(whole.ty, Some(position), Decoration::Location)
            .unwrap_or(*next_location);
        find_leaves(index, part, next_location, leaves);
    }
}

/// Makes each block, array or matrix a private variable, which is copied to or from one variable for each location.
pub(super) fn flatten(module: &mut Module) {
    let index = Index::new(module);
    let composite = |(id, class): (u32, StorageClass)| {
        let ty = index.pointee(id);
        let first = index
            .number(id, None, Decoration::Location)
            .or(index.number(ty, Some(0), Decoration::Location));
        let (whole, mut leaves) = (
            Leaf {
                ty,
                interpolation: interpolation(&index, id, None),
                ..Leaf::default()
            },
            Vec::new(),
        );
        find_leaves(&index, whole, &mut first?, &mut leaves);
        leaves
            .iter()
            .any(|leaf| !leaf.path.is_empty())
            .then_some((id, class, ty, leaves))
    };
    let composites: Vec<_> = index.variables().filter_map(composite).collect();
    let (mut at_start, mut at_end) = (Vec::new(), Vec::new());
    for (id, class, whole, leaves) in composites {
        copies::make_private(module, id, whole);
        module
            .0
            .annotations
            .retain(|annotation| id_operand(annotation, 0) != whole);
        for Leaf {
            ty,
            path,
            location,
            interpolation,
        } in leaves
        {
            let outer = module.add_variable(class, ty);
            module.decorate(
                outer,
                Decoration::Location,
                Some(Operand::LiteralBit32(location)),
            );
            interpolation
                .into_iter()
                .for_each(|kind| module.decorate(outer, kind, None));
            match class {
                StorageClass::Input => at_start.push(Assignment {
                    ty,
                    from: (outer, Vec::new()),
                    to: (id, path),
                }),
                _ => at_end.push(Assignment {
                    ty,
                    from: (id, path),
                    to: (outer, Vec::new()),
                }),
            }
        }
    }
    copies::insert(module, &at_start, &at_end);
}

/// wgpu wants an output for each channel of its attachment. The core has masked the channels that this adds.
pub(super) fn widen_outputs(fragment: &mut Module, state: &GraphicsState) {
    let original = fragment.clone();
    let (index, mut at_end) = (Index::new(&original), Vec::new());
    for (id, _) in index
        .variables()
        .filter(|&(_, class)| class == StorageClass::Output)
    {
        let (narrow, number) = (index.pointee(id), |decoration| {
            index.number(id, None, decoration)
        });
        let attachment =
            number(Decoration::Location).and_then(|location| state.colors.get(location as usize));
        let (Some((format, _)), Some(numeric)) = (attachment, index.numeric(narrow)) else {
            continue;
        };
        let lacks_a_channel = FormatInfo::of(*format)
            .bits
            .get(numeric.rows as usize)
            .is_some_and(|&bits| bits > 0);
        if !lacks_a_channel || number(Decoration::Component).is_some() {
            continue;
        }
        let ty = if numeric.rows == 1 {
            narrow
        } else {
            index.operand(narrow, 0)
        };
        let wide = fragment.declare(
            Op::TypeVector,
            None,
            vec![Operand::IdRef(ty), Operand::LiteralBit32(4)],
        );
        copies::make_private(fragment, id, narrow);
        let outer = fragment.add_variable(StorageClass::Output, wide);
        for place in [Decoration::Location, Decoration::Index] {
            number(place).inspect(|&number| {
                fragment.decorate(outer, place, Some(Operand::LiteralBit32(number)))
            });
        }
        let from = |channel| (id, Vec::from_iter((numeric.rows > 1).then_some(channel)));
        at_end.extend((0..numeric.rows).map(|channel| Assignment {
            ty,
            from: from(channel),
            to: (outer, vec![channel]),
        }));
    }
    copies::insert(fragment, &[], &at_end);
}

/// The fragment shader decides how its inputs are interpolated, but wgpu wants both stages to say the same. An output
/// that it does not read becomes flat, as wgpu wants of any integer.
pub(super) fn match_interpolation(vertex: &mut Module, fragment: Option<&Module>) {
    let located = |index: &Index<'_>, wanted: StorageClass| -> BTreeMap<u32, u32> {
        let variables = index.variables().filter(|&(_, class)| class == wanted);
        variables
            .filter_map(|(id, _)| Some((index.number(id, None, Decoration::Location)?, id)))
            .collect()
    };
    let mut wanted = BTreeMap::new();
    if let Some(fragment) = fragment.map(Index::new) {
        let inputs = located(&fragment, StorageClass::Input).into_iter();
        wanted.extend(
            inputs.map(|(location, input)| (location, interpolation(&fragment, input, None))),
        );
    }
    for (location, output) in located(&Index::new(vertex), StorageClass::Output) {
        let stated = INTERPOLATIONS.map(|kind| [Operand::IdRef(output), Operand::Decoration(kind)]);
        vertex.0.annotations.retain(|annotation| {
            !stated
                .iter()
                .any(|operands| annotation.operands == operands)
        });
        let kinds = wanted
            .remove(&location)
            .unwrap_or_else(|| vec![Decoration::Flat]);
        kinds
            .into_iter()
            .for_each(|kind| vertex.decorate(output, kind, None));
    }
}
