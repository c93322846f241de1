//! Mends the inputs and outputs that glslang declares wrongly, and those that Mesa handles wrongly.

use super::{Index, Module, Slot, Writer, id_operand};
use crate::{ScalarType, Stage};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};
use std::collections::HashSet;

impl Module {
    /// Removes the location of each block whose members have their own. glslang gives it one, which Vulkan forbids.
    pub fn remove_locations_of_placed_blocks(&mut self) {
        let index = Index::new(self);
        let has_placed_members = |&variable: &u32| {
            let block = index.innermost(index.pointee(variable));
            index.has(block, Some(0), Decoration::Location)
        };
        let variables: HashSet<u32> = index
            .variables()
            .map(|(variable, _)| variable)
            .filter(has_placed_members)
            .collect();
        self.0.annotations.retain(|annotation| {
            let is_location = annotation.operands.contains(&Decoration::Location.into());
            !(is_location && variables.contains(&id_operand(annotation, 0)))
        });
    }

    /// Lists the locations of the fragment inputs that are arrays of blocks whose members state their interpolation.
    /// Mesa's Vulkan drivers ignore what those state. An array that an `interpolateAt` function takes is left out,
    /// since it has to stay an input.
    pub fn arrays_of_qualified_blocks(&self) -> Vec<u32> {
        let index = Index::new(self);
        let mut interpolated = HashSet::new();
        for call in index
            .code()
            .filter(|instruction| instruction.class.opcode == Op::ExtInst)
        {
            interpolated.extend(index.bases(id_operand(call, 2)));
        }
        let mut locations = Vec::new();
        for variable in index.variables_in(StorageClass::Input) {
            if index.opcode(index.pointee(variable)) != Op::TypeArray
                || interpolated.contains(&variable)
            {
                continue;
            }
            let leaves = index.leaves([variable]);
            let mut qualifiers = leaves.iter().flat_map(|leaf| &leaf.qualifiers);
            if qualifiers.any(|&qualifier| !index.has(variable, None, qualifier)) {
                locations.extend(index.location(variable));
            }
        }
        locations
    }

    /// Splits the inputs or outputs that start at these locations into scalars and vectors.
    pub fn split_varyings_at(&mut self, class: StorageClass, locations: &[u32]) {
        let index = Index::new(self);
        let is_chosen = |&variable: &u32| {
            index
                .location(variable)
                .is_some_and(|location| locations.contains(&location))
        };
        let leaves = index.leaves(index.variables_in(class).filter(is_chosen));
        if !leaves.is_empty() {
            self.replace_varyings(class, &leaves, &Slot::for_leaves(&leaves));
        }
    }

    /// Has a tessellation control shader choose by branches which component of an output vector it stores, or which
    /// tessellation level. For a variable index Mesa loads and stores them all, and so loses what the other
    /// invocations store meanwhile.
    pub fn store_patch_components_apart(&mut self) {
        if !matches!(
            Index::new(self).entry_point(),
            Ok((Stage::TessellationControl, _))
        ) {
            return;
        }
        let original = self.clone();
        let index = Index::new(&original);
        self.rewrite_code(|writer, instruction| {
            if instruction.class.opcode == Op::Store
                && let Some(component) = VariableComponent::of(&index, id_operand(&instruction, 0))
            {
                component.store(writer, &index, id_operand(&instruction, 1));
            } else {
                writer.code.push(instruction);
            }
        });
        self.split_blocks_at_labels();
    }
}

/// A pointer to a component of an output, whose last index is no constant.
struct VariableComponent {
    pointer_type: u32,
    /// The variable, and the indices that lead from it to the vector.
    vector: Vec<u32>,
    chosen: u32,
    len: u32,
}

impl VariableComponent {
    fn of(index: &Index<'_>, pointer: u32) -> Option<Self> {
        let (variable, mut steps) = index.steps_to(pointer);
        let chosen = steps.pop()?;
        let is_output =
            index.definition(variable)?.operands.first() == Some(&StorageClass::Output.into());
        let index_type = index.scalar_type(index.type_of(chosen))?;
        if !is_output || index.bits(chosen).is_some() || index_type.size() != 4 {
            return None;
        }
        let mut ty = index.pointee(variable);
        for &step in &steps {
            let member = if index.opcode(ty) == Op::TypeStruct {
                index.bits(step)?
            } else {
                0
            };
            ty = index.operand(ty, member as usize);
        }
        let len = match index.built_in(variable, None) {
            Some(BuiltIn::TessLevelOuter) => 4,
            Some(BuiltIn::TessLevelInner) => 2,
            _ if index.opcode(ty) == Op::TypeVector => index.numeric(ty)?.rows,
            _ => return None,
        };
        steps.insert(0, variable);
        Some(Self {
            pointer_type: index.type_of(pointer),
            vector: steps,
            chosen,
            len,
        })
    }

    fn store(&self, writer: &mut Writer<'_>, index: &Index<'_>, value: u32) {
        let bool_type = writer.module.numeric_type(ScalarType::Bool, 1);
        for component in 0..self.len {
            let constant = writer.constant(index.type_of(self.chosen), component);
            let is_chosen = writer.apply(Op::IEqual, bool_type, [self.chosen, constant]);
            writer.write_if(is_chosen, |writer| {
                let operands = self.vector.iter().copied().chain([constant]);
                let pointer = writer.apply(Op::AccessChain, self.pointer_type, operands);
                writer.store(pointer, value);
            });
        }
    }
}

impl Index<'_> {
    /// The variable that `pointer` leads into, and the ids of all the indices on the way.
    pub fn steps_to(&self, pointer: u32) -> (u32, Vec<u32>) {
        let mut links: Vec<u32> = self.bases(pointer).collect();
        let variable = links.pop().unwrap_or(pointer);
        let steps = links
            .iter()
            .rev()
            .flat_map(|&link| self.operand_ids(link).skip(1));
        (variable, steps.collect())
    }

    /// The variable of this storage class that is the built-in, if it is not in a block.
    pub fn built_in_variable(&self, class: StorageClass, built_in: BuiltIn) -> Option<u32> {
        self.variables_in(class)
            .find(|&variable| self.built_in(variable, None) == Some(built_in))
    }
}

impl Module {
    /// Returns the variable of a built-in. If there is none, it is added with the type `ty`.
    pub fn declare_built_in(&mut self, class: StorageClass, built_in: BuiltIn, ty: u32) -> u32 {
        if let Some(variable) = Index::new(self).built_in_variable(class, built_in) {
            return variable;
        }
        let variable = self.add_variable(class, ty);
        self.decorate(
            variable,
            Decoration::BuiltIn,
            Some(Operand::BuiltIn(built_in)),
        );
        variable
    }
}
