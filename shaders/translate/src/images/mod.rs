//! Rewrites operations on textures. The passes for naga and those for OpenGL both build on this.
//!
//! [`rewrite_operations`] hands each instruction to a pass as an [`Operation`], which names variables in place of
//! loaded handles. The pass writes what replaces it through a [`Code`].

mod code;
mod elements;
mod float;
mod geometry;
mod operation;

pub use code::Code;
pub use float::Float;
pub use geometry::{MajorAxis, Position};
pub use operation::{Handle, Kind, Operation, Shape};

use crate::Refusal;
use rhi_shader::spirv::{Index, Module, ids};
use rspirv::spirv::Op;
use std::collections::HashSet;

/// What a pass did with an operation.
pub enum Rewritten {
    /// Nothing, so the instruction stays.
    No,
    /// It wrote code whose result has this id. The id means nothing for a store.
    As(u32),
}

/// Whether a module declares any texture.
pub fn has_textures(module: &Module) -> bool {
    let globals = &module.0.types_global_values;
    globals.iter().any(|own| own.class.opcode == Op::TypeImage)
}

/// Offers `rewrite` each operation whose texture is a variable, or an element of one.
pub fn rewrite_operations(
    module: &mut Module,
    mut rewrite: impl FnMut(&Code<'_>, Operation) -> Result<Rewritten, Refusal>,
) -> Result<(), Refusal> {
    let original = module.clone();
    let index = Index::new(&original);
    let mut functions = std::mem::take(&mut module.0.functions);
    let code = Code::new(&index, module.clone());
    for block in functions.iter_mut().flat_map(|own| &mut own.blocks) {
        for instruction in std::mem::take(&mut block.instructions) {
            let id = instruction.result_id;
            let operation = Operation::of(&index, &instruction);
            let rewritten = match operation.filter(|_| !code.has_outgrown_limit()) {
                Some(operation) => rewrite(&code, operation).map_err(|refusal| refusal.at(id))?,
                None => Rewritten::No,
            };
            match rewritten {
                Rewritten::No => block.instructions.push(instruction),
                Rewritten::As(value) => block.instructions.extend(code.finish(&instruction, value)),
            }
        }
    }
    *module = code.into_module();
    module.0.functions.splice(..0, functions);
    remove_unused_handles(module, &index);
    Ok(())
}

/// Removes the loads of textures and samplers that nothing uses any more, and what led up to them.
fn remove_unused_handles(module: &mut Module, original: &Index<'_>) {
    let mut removed = HashSet::new();
    for function in &mut module.0.functions {
        // A value is defined before it is used, so going backwards sees its uses first.
        let mut used = HashSet::new();
        for block in function.blocks.iter_mut().rev() {
            for instruction in block.instructions.iter().rev() {
                if let Some(id) = instruction.result_id
                    && !used.contains(&id)
                    && instruction.class.opcode != Op::FunctionCall
                    && original.is_handle_type(original.type_of(id))
                {
                    removed.insert(id);
                } else {
                    used.extend(ids(instruction));
                }
            }
            let code = &mut block.instructions;
            code.retain(|own| own.result_id.is_none_or(|id| !removed.contains(&id)));
        }
    }
    module.remove(&removed);
}
