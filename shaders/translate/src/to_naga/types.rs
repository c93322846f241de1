//! Leaves a module with just the type declarations that naga expects.

use super::emit::vector_type;
use rhi_shader::spirv::{Module, ids};
use rspirv::dr::Instruction;
use std::collections::HashSet;

/// Removes the types that nothing uses. naga trips over a texture type with no format even then.
pub(super) fn remove_unused(module: &mut Module) {
    let mut used = HashSet::new();
    for function in &module.0.functions {
        used.extend(function.all_inst_iter().flat_map(mentioned_ids));
    }

    // A declaration comes before its uses, so going backwards sees all of those first.
    let mut unused = HashSet::new();
    for global in module.0.types_global_values.iter().rev() {
        let is_type = global.result_type.is_none();
        match global.result_id {
            Some(id) if is_type && !used.contains(&id) => {
                unused.insert(id);
            }
            _ => used.extend(mentioned_ids(global)),
        }
    }
    module.remove(&unused);
}

fn mentioned_ids(instruction: &Instruction) -> impl Iterator<Item = u32> {
    ids(instruction).chain(instruction.result_type)
}

/// Declares the integer vectors of texture coordinates, which naga takes to be declared already.
pub(super) fn declare_coordinate_vectors(module: &mut Module) {
    for is_signed in [false, true] {
        let integer = module.integer_type(is_signed);
        for len in [2, 3] {
            vector_type(module, integer, len);
        }
    }
}
