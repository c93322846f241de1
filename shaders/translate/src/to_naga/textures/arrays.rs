//! Makes a variable of each element of an array of textures or samplers.
//!
//! wgpu has such arrays only on some devices, and naga reads only plain sampling from them. An operation on an element
//! whose index varies moves to a function, which tests the index and has the operation once for each element.

use super::super::emit::decorate_with_number;
use super::Bindings;
use crate::Refusal;
use crate::images::{self, Code, Handle, Operation, Rewritten};
use rhi_shader::spirv::{Index, Module};
use rspirv::spirv::{Decoration, StorageClass};
use std::collections::HashMap;

/// A longer array stays one where the device allows that, since a test for each element would be slow.
pub const MAX_SPLIT_ELEMENTS: u32 = 32;

/// For entries with these numbers of elements, gives each the first of the bindings that its elements after the first
/// take. Entry `n` itself has bindings `2n` and `2n + 1`.
pub fn spare_bindings(counts: &[u32]) -> Vec<u32> {
    let mut next = 2 * counts.len() as u32;
    let mut spares = Vec::new();
    for count in counts {
        spares.push(next);
        next = next.saturating_add(count.saturating_sub(1).saturating_mul(2));
    }
    spares
}

/// The binding of one element of a split array that is at `binding`.
pub fn element_binding(binding: u32, spare: u32, element: u32) -> u32 {
    if element == 0 {
        return binding;
    }
    // A texture's sampler has the odd number after it.
    spare + 2 * (element - 1) + binding % 2
}

/// The variables that take the place of each array.
type Elements = HashMap<u32, Vec<u32>>;

pub(super) fn split(module: &mut Module, bindings: &Bindings) -> Result<(), Refusal> {
    let is_split = |binding: &super::Binding| binding.texture.spare_binding.is_some();
    if !bindings.values().any(is_split) {
        return Ok(());
    }
    let elements = declare_elements(module, bindings)?;
    images::rewrite_operations(module, |code, operation| {
        Ok(Rewritten::As(write(code, operation, &elements)))
    })?;
    module.remove(&elements.into_keys().collect());
    Ok(())
}

fn declare_elements(module: &mut Module, bindings: &Bindings) -> Result<Elements, Refusal> {
    let original = module.clone();
    let index = Index::new(&original);
    let mut elements = Elements::new();
    for (&array, binding) in bindings {
        let ty = index.pointee(array);
        let Some(spare) = binding.texture.spare_binding else {
            continue;
        };
        let first = index.number(array, None, Decoration::Binding).unwrap_or(0);
        for position in 0..index.array_len(ty)? {
            let element = module.add_variable(StorageClass::UniformConstant, index.innermost(ty));
            let number = element_binding(first, spare, position);
            decorate_with_number(module, element, Decoration::DescriptorSet, binding.group);
            decorate_with_number(module, element, Decoration::Binding, number);
            for access in [Decoration::NonReadable, Decoration::NonWritable] {
                if index.has(array, None, access) {
                    module.decorate(element, access, None);
                }
            }
            elements.entry(array).or_default().push(element);
        }
    }
    Ok(elements)
}

fn handles(operation: &mut Operation) -> impl Iterator<Item = &mut Handle> {
    std::iter::once(&mut operation.texture).chain(&mut operation.sampler)
}

/// Writes an operation on the variables of the elements that it names.
fn write(code: &Code<'_>, mut operation: Operation, elements: &Elements) -> u32 {
    let split_handle = handles(&mut operation).find(|own| elements.contains_key(&own.variable));
    let Some(&mut Handle { variable, element }) = split_handle else {
        return operation.write(code);
    };
    let selector = element.unwrap_or(0);
    if element.is_none() || code.index.bits(selector).is_some() {
        let position = code.index.bits(selector).unwrap_or(0) as usize;
        choose(&mut operation, element, position, elements);
        return write(code, operation, elements);
    }

    let count = elements[&variable].len();
    operation.write_for_each_element(code, selector, count, |mut case, selector, position| {
        choose(&mut case, Some(selector), position, elements);
        write(code, case, elements)
    })
}

/// Has each split array that is indexed by `selector` name its element at `position`, or else its last.
fn choose(operation: &mut Operation, selector: Option<u32>, position: usize, elements: &Elements) {
    for handle in handles(operation) {
        if handle.element == selector
            && let Some(variables) = elements.get(&handle.variable)
        {
            handle.variable = variables[position.min(variables.len() - 1)];
            handle.element = None;
        }
    }
}
