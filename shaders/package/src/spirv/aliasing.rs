//! Tells a driver which resources may share memory.
//!
//! A driver may assume that two variables never overlap unless both are decorated `Aliased`, and it may cache what
//! it reads from a `NonWritable` one. Neither assumption holds in a dispatch whose storage bindings overlap.

use super::{Index, Module, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::HashSet;

impl Module {
    /// Makes the marked resources see each other's writes, for a dispatch whose storage bindings overlap. Call it
    /// before [`Module::place_resources`], which removes resources.
    ///
    /// `is_aliased` has an element for each reflected resource, in the order of `Reflection::resources`.
    pub fn mark_aliased(&mut self, is_aliased: &[bool]) {
        let index = Index::new(self);
        let mut aliased = Vec::new();
        for (&variable, &is_marked) in index.bound_variables().resources.iter().zip(is_aliased) {
            if is_marked {
                aliased.push(variable);
            }
        }
        if aliased.is_empty() {
            return;
        }

        // An unmarked variable may share a block type or a decoration group with a marked one. It then loses these
        // decorations too, which is harmless, since they are only promises.
        let mut writable: HashSet<u32> = aliased.iter().copied().collect();
        writable.extend(index.types_within(aliased.iter().map(|&id| index.pointee(id))));
        writable.extend(decoration_groups(&index));

        // Parameters are assumed not to overlap either, and a marked resource may be passed to any of them.
        let mut parameters = HashSet::new();
        for function in &self.0.functions {
            for parameter in function.parameters.iter().filter_map(|p| p.result_id) {
                parameters.insert(parameter);
                if points_to_resource(&index, parameter) {
                    aliased.push(parameter);
                    writable.insert(parameter);
                }
            }
        }

        self.0.annotations.retain(|annotation| {
            let target = id_operand(annotation, 0);
            match decoration_of(annotation) {
                Some(Decoration::NonWritable) => !writable.contains(&target),
                Some(Decoration::Restrict | Decoration::RestrictPointer) => {
                    !writable.contains(&target) && !parameters.contains(&target)
                }
                _ => true,
            }
        });
        for id in aliased {
            self.decorate(id, Decoration::Aliased, None);
        }
    }
}

/// The decoration that an annotation gives to an id or to a member.
fn decoration_of(annotation: &Instruction) -> Option<Decoration> {
    annotation
        .operands
        .iter()
        .find_map(|operand| match operand {
            Operand::Decoration(decoration) => Some(*decoration),
            _ => None,
        })
}

fn decoration_groups(index: &Index<'_>) -> impl Iterator<Item = u32> {
    let annotations = index.module.annotations.iter();
    annotations
        .filter(|annotation| annotation.class.opcode == Op::DecorationGroup)
        .filter_map(|group| group.result_id)
}

/// Whether `value` is a pointer into a buffer, or to a texture.
pub(super) fn points_to_resource(index: &Index<'_>, value: u32) -> bool {
    let ty = index.definition(index.type_of(value));
    match ty.and_then(|ty| ty.operands.first()) {
        Some(Operand::StorageClass(StorageClass::StorageBuffer | StorageClass::Uniform)) => true,
        Some(Operand::StorageClass(StorageClass::UniformConstant)) => {
            index.opcode(index.innermost(index.pointee(value))) == Op::TypeImage
        }
        _ => false,
    }
}
