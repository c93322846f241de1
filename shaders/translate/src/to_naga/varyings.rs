//! Brings the inputs and outputs of stages into the only form that wgpu has: one scalar or vector
//! at each location, which agrees with whatever is on the other side.

use super::copies::{self, Assignment, Place};
use super::emit::{decorate_with_number, vector_type};
use super::inspect::{part_types, variables_in};
use rhi_shader::spirv::{Index, Module, id_operand};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, StorageClass};
use std::collections::BTreeMap;

const INTERPOLATION_DECORATIONS: [Decoration; 4] = [
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Centroid,
    Decoration::Sample,
];

/// An input or output that is a block, an array or a matrix.
struct CompositeVarying {
    variable: u32,
    class: StorageClass,
    ty: u32,
    leaves: Vec<Leaf>,
}

/// A part of a varying, at any depth.
#[derive(Clone)]
struct Part {
    ty: u32,
    /// The indices that lead from the variable to the part.
    path: Vec<u32>,
    /// The interpolation decorations of the part, and of everything around it.
    interpolation: Vec<Decoration>,
}

/// A scalar or vector within a varying, which takes one location.
struct Leaf {
    part: Part,
    location: u32,
}

impl CompositeVarying {
    /// Returns `None` if the variable has no location, or is a scalar or a vector already.
    fn of(index: &Index<'_>, variable: u32, class: StorageClass) -> Option<Self> {
        let ty = index.pointee(variable);
        // A block may give the locations of its members in place of its own.
        let mut next_location = index
            .number(variable, None, Decoration::Location)
            .or_else(|| index.number(ty, Some(0), Decoration::Location))?;
        if part_types(index, ty).is_empty() {
            return None;
        }
        let whole = Part {
            ty,
            path: Vec::new(),
            interpolation: interpolation_of(index, variable, None),
        };
        let mut leaves = Vec::new();
        collect_leaves(index, whole, &mut next_location, &mut leaves);
        Some(Self {
            variable,
            class,
            ty,
            leaves,
        })
    }
}

/// Splits a part down to scalars and vectors, and adds those to `leaves`. They take consecutive
/// locations, except where a member names its own.
fn collect_leaves(index: &Index<'_>, outer: Part, next_location: &mut u32, leaves: &mut Vec<Leaf>) {
    let part_types = part_types(index, outer.ty);
    if part_types.is_empty() {
        leaves.push(Leaf {
            part: outer,
            location: *next_location,
        });
        *next_location += 1;
        return;
    }
    for (position, ty) in (0..).zip(part_types) {
        let mut inner = Part {
            ty,
            ..outer.clone()
        };
        inner.path.push(position);
        let own_interpolation = interpolation_of(index, outer.ty, Some(position));
        inner.interpolation.extend(own_interpolation);
        if let Some(location) = index.number(outer.ty, Some(position), Decoration::Location) {
            *next_location = location;
        }
        collect_leaves(index, inner, next_location, leaves);
    }
}

/// Returns the interpolation decorations of a variable, or of a member of a structure.
fn interpolation_of(index: &Index<'_>, id: u32, member: Option<u32>) -> Vec<Decoration> {
    INTERPOLATION_DECORATIONS
        .into_iter()
        .filter(|&decoration| index.has(id, member, decoration))
        .collect()
}

/// Replaces each block, array or matrix with one variable for each of its locations. The original
/// becomes a private stand-in; see `copies`.
pub(super) fn flatten(module: &mut Module) {
    let index = Index::new(module);
    let composites: Vec<_> = index
        .variables()
        .filter_map(|(variable, class)| CompositeVarying::of(&index, variable, class))
        .collect();

    let mut at_start = Vec::new();
    let mut before_return = Vec::new();
    for composite in composites {
        copies::make_private(module, composite.variable, composite.ty);
        // The decorations of its type describe an interface, which it no longer is.
        let annotations = &mut module.0.annotations;
        annotations.retain(|annotation| id_operand(annotation, 0) != composite.ty);

        for leaf in composite.leaves {
            let ty = leaf.part.ty;
            let varying = Place::whole(declare_varying(module, composite.class, &leaf));
            let stand_in = Place::part(composite.variable, leaf.part.path);
            if composite.class == StorageClass::Input {
                at_start.push(Assignment {
                    ty,
                    from: varying,
                    to: stand_in,
                });
            } else {
                before_return.push(Assignment {
                    ty,
                    from: stand_in,
                    to: varying,
                });
            }
        }
    }
    copies::insert(module, &at_start, &before_return);
}

fn declare_varying(module: &mut Module, class: StorageClass, leaf: &Leaf) -> u32 {
    let variable = module.add_variable(class, leaf.part.ty);
    decorate_with_number(module, variable, Decoration::Location, leaf.location);
    for &decoration in &leaf.part.interpolation {
        module.decorate(variable, decoration, None);
    }
    variable
}

/// Widens to four components each fragment output that has fewer than its attachment has channels,
/// which wgpu refuses. The core has already masked the channels that this adds.
pub(super) fn widen_outputs(fragment: &mut Module, attachment_channels: &[u32]) {
    let original = fragment.clone();
    let index = Index::new(&original);
    let mut before_return = Vec::new();
    for output in variables_in(&index, StorageClass::Output) {
        let Some(component_count) = components_if_too_few(&index, output, attachment_channels)
        else {
            continue;
        };
        let narrow_type = index.pointee(output);
        let is_scalar = component_count == 1;
        let scalar_type = if is_scalar {
            narrow_type
        } else {
            index.operand(narrow_type, 0)
        };

        let wide_type = vector_type(fragment, scalar_type, 4);
        copies::make_private(fragment, output, narrow_type);
        let wide_output = fragment.add_variable(StorageClass::Output, wide_type);
        for decoration in [Decoration::Location, Decoration::Index] {
            if let Some(number) = index.number(output, None, decoration) {
                decorate_with_number(fragment, wide_output, decoration, number);
            }
        }

        for component in 0..component_count {
            let from = if is_scalar {
                Place::whole(output)
            } else {
                Place::part(output, vec![component])
            };
            before_return.push(Assignment {
                ty: scalar_type,
                from,
                to: Place::part(wide_output, vec![component]),
            });
        }
    }
    copies::insert(fragment, &[], &before_return);
}

/// Returns how many components a fragment output has, if its attachment has more channels. An
/// output with a `component` qualifier is left for naga to refuse.
fn components_if_too_few(
    index: &Index<'_>,
    output: u32,
    attachment_channels: &[u32],
) -> Option<u32> {
    if index.number(output, None, Decoration::Component).is_some() {
        return None;
    }
    let location = index.number(output, None, Decoration::Location)?;
    let channels = *attachment_channels.get(location as usize)?;
    let component_count = index.numeric(index.pointee(output))?.rows;
    (component_count < channels).then_some(component_count)
}

/// Gives each vertex output the interpolation of the fragment input at its location.
///
/// In SPIR-V the fragment shader alone decides how its inputs are interpolated, but wgpu wants both
/// stages to say the same. An output that is not read becomes flat, as wgpu wants of any integer.
pub(super) fn match_interpolation(vertex: &mut Module, fragment: Option<&Module>) {
    let mut wanted_by_location = BTreeMap::new();
    if let Some(fragment) = fragment {
        let index = Index::new(fragment);
        for (location, input) in variables_by_location(&index, StorageClass::Input) {
            wanted_by_location.insert(location, interpolation_of(&index, input, None));
        }
    }

    let outputs = variables_by_location(&Index::new(vertex), StorageClass::Output);
    for (location, output) in outputs {
        remove_interpolation(vertex, output);
        let wanted = wanted_by_location.remove(&location);
        for decoration in wanted.unwrap_or_else(|| vec![Decoration::Flat]) {
            vertex.decorate(output, decoration, None);
        }
    }
}

fn variables_by_location(index: &Index<'_>, class: StorageClass) -> BTreeMap<u32, u32> {
    let mut by_location = BTreeMap::new();
    for variable in variables_in(index, class) {
        if let Some(location) = index.number(variable, None, Decoration::Location) {
            by_location.insert(location, variable);
        }
    }
    by_location
}

fn remove_interpolation(module: &mut Module, variable: u32) {
    let annotations = &mut module.0.annotations;
    annotations.retain(|annotation| match annotation.operands[..] {
        [Operand::IdRef(target), Operand::Decoration(decoration)] if target == variable => {
            !INTERPOLATION_DECORATIONS.contains(&decoration)
        }
        _ => true,
    });
}
