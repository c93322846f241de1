//! Makes a variable of each element of an array of uniform or storage blocks, since wgpu binds them one by one.

use super::emit::decorate_with_number;
use super::{Binding, element_binding};
use crate::Refusal;
use rhi_shader::spirv::{Index, Module, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::HashMap;

/// The decorations of an array that its elements take on.
const INHERITED: [Decoration; 4] = [
    Decoration::NonReadable,
    Decoration::NonWritable,
    Decoration::Coherent,
    Decoration::Volatile,
];

/// Splits the arrays of a module whose resources have their final bindings.
pub(super) fn split(module: &mut Module, sets: &[Vec<Binding>]) -> Result<(), Refusal> {
    if block_arrays(&Index::new(module)).is_empty() {
        return Ok(());
    }
    let original = module.clone();
    let index = Index::new(&original);
    // Each of these ids is replaced by the variable of an element.
    let mut chosen = HashMap::new();
    let mut elements = HashMap::new();
    for (array, class) in block_arrays(&index) {
        elements.insert(array, declare_elements(module, &index, array, class, sets)?);
    }

    let mut refusal = None;
    module.rewrite_code(|writer, mut instruction| {
        for id in instruction
            .operands
            .iter_mut()
            .filter_map(Operand::id_ref_any_mut)
        {
            *id = chosen.get(id).copied().unwrap_or(*id);
        }
        let Some(variables) = elements.get(&id_operand(&instruction, 0)) else {
            return writer.code.push(instruction);
        };
        let Some(element) = constant_element(&index, &instruction, variables) else {
            let construct = "an array of blocks with an index that is no constant";
            refusal = Some(
                Refusal::new(
                    construct,
                    "index it by constants, or use one block with an array inside",
                )
                .at(instruction.result_id),
            );
            return writer.code.push(instruction);
        };
        instruction.operands.splice(..2, [Operand::IdRef(element)]);
        if instruction.operands.len() > 1 {
            writer.code.push(instruction);
        } else {
            chosen.extend(instruction.result_id.map(|id| (id, element)));
        }
    });
    module.remove(&elements.into_keys().chain(chosen.into_keys()).collect());
    refusal.map_or(Ok(()), Err)
}

fn block_arrays(index: &Index<'_>) -> Vec<(u32, StorageClass)> {
    let is_block_array = |&(variable, class): &(u32, StorageClass)| {
        matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer)
            && index.opcode(index.pointee(variable)) == Op::TypeArray
    };
    index.variables().filter(is_block_array).collect()
}

fn declare_elements(
    module: &mut Module,
    index: &Index<'_>,
    array: u32,
    class: StorageClass,
    sets: &[Vec<Binding>],
) -> Result<Vec<u32>, Refusal> {
    // Blocks are always in the main group, which has the number of their set.
    let group = index
        .number(array, None, Decoration::DescriptorSet)
        .unwrap_or(0);
    let first = index.number(array, None, Decoration::Binding).unwrap_or(0);
    let spare = sets[group as usize][first as usize / 2]
        .texture
        .spare_binding
        .unwrap_or(0);
    let ty = index.pointee(array);
    let mut variables = Vec::new();
    for position in 0..index.array_len(ty)? {
        let element = module.add_variable(class, index.innermost(ty));
        decorate_with_number(module, element, Decoration::DescriptorSet, group);
        decorate_with_number(
            module,
            element,
            Decoration::Binding,
            element_binding(first, spare, position),
        );
        for decoration in INHERITED {
            if index.has(array, None, decoration) {
                module.decorate(element, decoration, None);
            }
        }
        variables.push(element);
    }
    Ok(variables)
}

/// Gives the variable of the element that an access chain into an array selects, if a constant selects it.
fn constant_element(index: &Index<'_>, chain: &Instruction, variables: &[u32]) -> Option<u32> {
    let is_chain = matches!(
        chain.class.opcode,
        Op::AccessChain | Op::InBoundsAccessChain
    );
    let position = index.bits(id_operand(chain, 1)).filter(|_| is_chain)?;
    variables.get(position as usize).copied()
}
