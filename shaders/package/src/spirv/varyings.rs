//! Replaces the inputs or outputs of a stage with one scalar or vector at each location.
//!
//! The old variables become private, so the code that uses them stays as it is. The entry point copies from the new
//! variables when it starts, or to them whenever it finishes a vertex or a fragment. That does not suit the variables
//! that have an element for each vertex, or the outputs of a tessellation control stage.

use super::{Index, Module, Writer, id_operand};
use crate::{Numeric, ScalarType};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::{BTreeSet, HashSet};

/// The decorations that qualify an input or output, in the order in which [`Leaf::qualifiers`] lists them.
const QUALIFIERS: [Decoration; 5] = [
    Decoration::Flat,
    Decoration::NoPerspective,
    Decoration::Invariant,
    Decoration::Centroid,
    Decoration::Sample,
];
/// A location has this many components of 32 bits.
const COMPONENTS: u32 = 4;
/// Far more than any device has. It bounds the work on an array of hostile length.
const MAX_LEAVES: usize = 1024;

/// A scalar or vector within an input or output.
#[derive(Clone)]
pub struct Leaf {
    /// The variable that holds it.
    pub variable: u32,
    /// The indices that lead from the variable to it.
    pub path: Vec<u32>,
    /// The id of its type.
    pub ty: u32,
    /// Its type.
    pub numeric: Numeric,
    /// Its first location.
    pub location: u32,
    /// Its first component in that location.
    pub component: u32,
    /// The `index` of a fragment output, if it states one.
    pub blend_source: Option<u32>,
    /// Its own decorations for interpolation and invariance, and those of everything around it.
    pub qualifiers: Vec<Decoration>,
}

/// A new input or output.
#[derive(Clone)]
pub struct Slot {
    /// Its location.
    pub location: u32,
    /// The location of the leaves that it holds. That differs from its own if they are interpolated in several ways.
    pub holds: u32,
    /// The type of its components.
    pub scalar: ScalarType,
    /// The number of its components.
    pub len: u32,
    /// As [`Leaf::blend_source`].
    pub blend_source: Option<u32>,
    /// As [`Leaf::qualifiers`].
    pub qualifiers: Vec<Decoration>,
}

/// One component of a slot, as a leaf needs it.
#[derive(Clone, Copy)]
struct Lane {
    location: u32,
    position: u32,
    scalar: ScalarType,
}

impl Leaf {
    fn components_per_number(&self) -> u32 {
        if self.numeric.scalar.size() == 8 {
            2
        } else {
            1
        }
    }

    /// The lanes of its number at `row`. Metal and Direct3D pass no 64-bit integers, so those take two, low half first.
    fn lanes(&self, row: u32) -> Vec<Lane> {
        let offset = self
            .component
            .saturating_add(row * self.components_per_number());
        let location = self.location.saturating_add(offset / COMPONENTS);
        let component = offset % COMPONENTS;
        let lane = |position, scalar| Lane {
            location,
            position,
            scalar,
        };
        match self.numeric.scalar {
            ScalarType::Int(64) | ScalarType::Uint(64) => {
                vec![
                    lane(component, ScalarType::Uint(32)),
                    lane(component + 1, ScalarType::Uint(32)),
                ]
            }
            scalar => vec![lane(component / self.components_per_number(), scalar)],
        }
    }
}

impl Slot {
    /// The fewest slots that hold these leaves. Where leaves at one location differ in their qualifiers, the later ones
    /// get a location that none of them has.
    pub fn for_leaves(leaves: &[Leaf]) -> Vec<Self> {
        let mut slots: Vec<Self> = Vec::new();
        for leaf in leaves {
            for lane in (0..leaf.numeric.rows).flat_map(|row| leaf.lanes(row)) {
                let len = lane.position + 1;
                match slots
                    .iter_mut()
                    .find(|slot| slot.takes(leaf, lane) && slot.qualifiers == leaf.qualifiers)
                {
                    Some(slot) => slot.len = slot.len.max(len),
                    None => slots.push(Self {
                        location: lane.location,
                        holds: lane.location,
                        scalar: lane.scalar,
                        len,
                        blend_source: leaf.blend_source,
                        qualifiers: leaf.qualifiers.clone(),
                    }),
                }
            }
        }

        let held: HashSet<u32> = slots.iter().map(|slot| slot.holds).collect();
        let mut free_locations = (0..u32::MAX).filter(|location| !held.contains(location));
        let mut taken = HashSet::new();
        for slot in &mut slots {
            if !taken.insert((slot.holds, slot.blend_source.unwrap_or(0))) {
                slot.location = free_locations.next().unwrap_or(u32::MAX);
            }
        }
        slots
    }

    fn takes(&self, leaf: &Leaf, lane: Lane) -> bool {
        self.holds == lane.location
            && self.blend_source.unwrap_or(0) == leaf.blend_source.unwrap_or(0)
    }
}

impl Index<'_> {
    /// The leaves of each of `variables` that has a location.
    pub fn leaves(&self, variables: impl IntoIterator<Item = u32>) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        for variable in variables {
            let Some(mut next_location) = self.location(variable) else {
                continue;
            };
            let whole = Leaf {
                variable,
                path: Vec::new(),
                ty: self.pointee(variable),
                numeric: Numeric::vector(ScalarType::Bool, 0),
                location: next_location,
                component: self
                    .number(variable, None, Decoration::Component)
                    .unwrap_or(0),
                blend_source: self.number(variable, None, Decoration::Index),
                qualifiers: self.qualifiers(variable, None, &[]),
            };
            self.collect_leaves(whole, &mut next_location, &mut leaves);
        }
        leaves
    }

    /// The qualifiers of a variable or a member, together with the `inherited` ones.
    fn qualifiers(
        &self,
        id: u32,
        member: Option<u32>,
        inherited: &[Decoration],
    ) -> Vec<Decoration> {
        let applies = |decoration: &Decoration| {
            inherited.contains(decoration) || self.has(id, member, *decoration)
        };
        QUALIFIERS.into_iter().filter(applies).collect()
    }

    /// Splits `part` down to scalars and vectors. They take consecutive locations, unless a member names its own.
    fn collect_leaves(&self, mut part: Leaf, next_location: &mut u32, leaves: &mut Vec<Leaf>) {
        let element = self.operand(part.ty, 0);
        let inner_types: Vec<u32> = match self.numeric(part.ty) {
            Some(numeric) if numeric.columns == 1 => {
                part.numeric = numeric;
                part.location = *next_location;
                let locations = (numeric.rows * part.components_per_number()).div_ceil(COMPONENTS);
                *next_location = next_location.saturating_add(locations);
                return leaves.push(part);
            }
            Some(matrix) => vec![element; matrix.columns as usize],
            None if self.opcode(part.ty) == Op::TypeArray => {
                vec![element; MAX_LEAVES.min(self.array_len(part.ty).unwrap_or(0) as usize)]
            }
            None => self.members(part.ty).collect(),
        };
        for (position, ty) in (0..).zip(inner_types) {
            if leaves.len() >= MAX_LEAVES {
                return;
            }
            let member = Some(position);
            let mut inner = Leaf { ty, ..part.clone() };
            inner.path.push(position);
            inner.qualifiers = self.qualifiers(part.ty, member, &part.qualifiers);
            if let Some(component) = self.number(part.ty, member, Decoration::Component) {
                inner.component = component;
            }
            if let Some(location) = self.number(part.ty, member, Decoration::Location) {
                *next_location = location;
            }
            self.collect_leaves(inner, next_location, leaves);
        }
    }
}

impl Module {
    /// Puts `slots` in the place of the variables of `leaves`. An input comes from the slot with its qualifiers, and an
    /// output goes to every slot that holds its location.
    pub fn replace_varyings(&mut self, class: StorageClass, leaves: &[Leaf], slots: &[Slot]) {
        let variables: BTreeSet<u32> = leaves.iter().map(|leaf| leaf.variable).collect();
        self.make_private(&variables);
        let mut declared = Vec::new();
        for slot in slots {
            declared.push(DeclaredSlot::new(self, class, slot));
        }
        let copy_all = |writer: &mut Writer<'_>| {
            for slot in &declared {
                for leaf in leaves {
                    if class == StorageClass::Output || leaf.qualifiers == slot.slot.qualifiers {
                        slot.copy(writer, leaf);
                    }
                }
            }
        };
        if class == StorageClass::Input {
            self.at_start(copy_all);
        } else if !declared.is_empty() {
            self.before_each_vertex(|writer, _| copy_all(writer));
        }
    }

    /// Takes inputs or outputs out of the interface, and makes them private.
    pub fn make_private(&mut self, variables: &BTreeSet<u32>) {
        if variables.is_empty() {
            return;
        }
        let original = self.clone();
        let index = Index::new(&original);
        let lists_all_variables = original
            .0
            .header
            .as_ref()
            .is_some_and(|header| header.version() >= (1, 4));
        self.remove(&variables.iter().copied().collect());
        for &variable in variables {
            self.retype_variable(variable, StorageClass::Private, index.pointee(variable));
            let initializer = index
                .definition(variable)
                .and_then(|old| old.operands.get(1));
            if let Some(declaration) = self.0.types_global_values.last_mut() {
                declaration.operands.extend(initializer.cloned());
            }
            if lists_all_variables {
                self.0.entry_points[0]
                    .operands
                    .push(Operand::IdRef(variable));
            }
        }

        let mut pointers = variables.clone();
        self.rewrite_code(|writer, mut instruction| {
            let derives_pointer = matches!(
                instruction.class.opcode,
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject
            );
            if derives_pointer
                && pointers.contains(&id_operand(&instruction, 0))
                && let Some(id) = instruction.result_id
            {
                pointers.insert(id);
                instruction.result_type = Some(
                    writer
                        .module
                        .pointer_type(StorageClass::Private, index.pointee(id)),
                );
            }
            writer.code.push(instruction);
        });

        // The decorations of a block describe an interface, which it no longer is.
        let block_of = |variable| index.innermost(index.pointee(variable));
        let mut blocks: HashSet<u32> = variables.iter().copied().map(block_of).collect();
        blocks.retain(|&ty| index.has(ty, None, Decoration::Block));
        for (other, _) in index
            .variables()
            .filter(|(other, _)| !variables.contains(other))
        {
            blocks.remove(&block_of(other));
        }
        self.0
            .annotations
            .retain(|annotation| !blocks.contains(&id_operand(annotation, 0)));
    }
}

/// A slot with its variable.
struct DeclaredSlot<'a> {
    slot: &'a Slot,
    class: StorageClass,
    variable: u32,
    ty: u32,
}

impl<'a> DeclaredSlot<'a> {
    fn new(module: &mut Module, class: StorageClass, slot: &'a Slot) -> Self {
        let ty = module.numeric_type(slot.scalar, slot.len);
        let variable = module.add_variable(class, ty);
        module.decorate(
            variable,
            Decoration::Location,
            Some(Operand::LiteralBit32(slot.location)),
        );
        if let Some(source) = slot.blend_source {
            module.decorate(
                variable,
                Decoration::Index,
                Some(Operand::LiteralBit32(source)),
            );
        }
        for &qualifier in &slot.qualifiers {
            module.decorate(variable, qualifier, None);
        }
        Self {
            slot,
            class,
            variable,
            ty,
        }
    }

    /// Copies whatever the slot holds of a leaf, to or from that.
    fn copy(&self, writer: &mut Writer<'_>, leaf: &Leaf) {
        let fills_slot = leaf.ty == self.ty && leaf.component == 0;
        for row in 0..leaf.numeric.rows {
            let lanes = leaf.lanes(row);
            if !lanes
                .iter()
                .all(|&lane| self.slot.takes(leaf, lane) && lane.position < self.slot.len)
            {
                continue;
            }
            if fills_slot && row == 0 {
                return self.copy_whole(writer, leaf);
            }
            let ty = writer.module.numeric_type(leaf.numeric.scalar, 1);
            let mut path = leaf.path.clone();
            path.extend((leaf.numeric.rows > 1).then_some(row));
            let number = writer.pointer(StorageClass::Private, ty, leaf.variable, &path);
            if self.class == StorageClass::Input {
                let value = self.load_number(writer, ty, &lanes);
                writer.store(number, value);
            } else {
                let value = writer.apply(Op::Load, ty, [number]);
                self.store_number(writer, ty, value, &lanes);
            }
        }
    }

    fn copy_whole(&self, writer: &mut Writer<'_>, leaf: &Leaf) {
        let mut from = writer.pointer(StorageClass::Private, leaf.ty, leaf.variable, &leaf.path);
        let mut to = self.variable;
        if self.class == StorageClass::Input {
            std::mem::swap(&mut from, &mut to);
        }
        let value = writer.apply(Op::Load, leaf.ty, [from]);
        writer.store(to, value);
    }

    fn lane_pointer(&self, writer: &mut Writer<'_>, lane_type: u32, lane: Lane) -> u32 {
        let path = Vec::from_iter((self.slot.len > 1).then_some(lane.position));
        writer.pointer(self.class, lane_type, self.variable, &path)
    }

    fn load_number(&self, writer: &mut Writer<'_>, ty: u32, lanes: &[Lane]) -> u32 {
        let lane_type = writer.module.numeric_type(self.slot.scalar, 1);
        let mut values = Vec::new();
        for &lane in lanes {
            let pointer = self.lane_pointer(writer, lane_type, lane);
            values.push(writer.apply(Op::Load, lane_type, [pointer]));
        }
        let [low, high] = values[..] else {
            return cast(writer, values[0], lane_type, ty);
        };
        let wide = writer.module.numeric_type(ScalarType::Uint(64), 1);
        let low = writer.apply(Op::UConvert, wide, [low]);
        let high = writer.apply(Op::UConvert, wide, [high]);
        let half_width = writer.constant(lane_type, 32);
        let high = writer.apply(Op::ShiftLeftLogical, wide, [high, half_width]);
        let joined = writer.apply(Op::BitwiseOr, wide, [low, high]);
        cast(writer, joined, wide, ty)
    }

    fn store_number(&self, writer: &mut Writer<'_>, ty: u32, value: u32, lanes: &[Lane]) {
        let lane_type = writer.module.numeric_type(self.slot.scalar, 1);
        let values = if lanes.len() == 1 {
            vec![cast(writer, value, ty, lane_type)]
        } else {
            let wide = writer.module.numeric_type(ScalarType::Uint(64), 1);
            let whole = cast(writer, value, ty, wide);
            let half_width = writer.constant(lane_type, 32);
            let high = writer.apply(Op::ShiftRightLogical, wide, [whole, half_width]);
            [whole, high]
                .map(|half| writer.apply(Op::UConvert, lane_type, [half]))
                .to_vec()
        };
        for (&lane, value) in lanes.iter().zip(values) {
            let pointer = self.lane_pointer(writer, lane_type, lane);
            writer.store(pointer, value);
        }
    }
}

/// Gives the bits of a value another type. Signed and unsigned integers may share a location.
fn cast(writer: &mut Writer<'_>, value: u32, from: u32, to: u32) -> u32 {
    if from == to {
        return value;
    }
    writer.apply(Op::Bitcast, to, [value])
}
