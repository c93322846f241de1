//! Keeps the rules of WGSL that a browser checks and naga does not.
//!
//! The chief one is that a barrier be in uniform control flow. It is about what the compiler can prove, and it trusts no global variable that could be written. `inputs`
//! takes the workgroup's built-ins out of such variables, and `proof` then refuses what a browser still would.

mod inputs;
mod proof;
mod sampling;

use crate::Refusal;
use naga::{Binding, BuiltIn, Statement};

/// A browser wants derivatives and subgroup operations in uniform control flow too, unless a text starts with this.
pub const WGSL_PRELUDE: &str =
    "diagnostic(off, derivative_uniformity);\ndiagnostic(off, subgroup_uniformity);\n";

/// Fits a module to a browser's compiler, or refuses it.
pub(super) fn fit(module: &mut naga::Module, is_from_spirv: bool) -> Result<(), Refusal> {
    sampling::check(module)?;
    let in_functions = module
        .functions
        .iter()
        .any(|(_, function)| has_barrier(&function.body));
    if !in_functions && !has_barrier(&module.entry_points[0].function.body) {
        return Ok(());
    }
    if is_from_spirv {
        inputs::pass_as_arguments(module);
    }
    proof::check_barriers(module)
}

fn has_barrier(block: &naga::Block) -> bool {
    block.iter().any(|statement| match statement {
        Statement::Block(block) => has_barrier(block),
        Statement::If { accept, reject, .. } => has_barrier(accept) || has_barrier(reject),
        Statement::Switch { cases, .. } => cases.iter().any(|case| has_barrier(&case.body)),
        Statement::Loop {
            body, continuing, ..
        } => has_barrier(body) || has_barrier(continuing),
        other => is_barrier(other),
    })
}

/// Says whether naga writes a statement as one that the whole workgroup has to reach.
fn is_barrier(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::ControlBarrier(_)
            | Statement::MemoryBarrier(_)
            | Statement::WorkGroupUniformLoad { .. }
    )
}

/// Says whether an input of a compute shader is the same for its whole workgroup.
fn is_uniform_input(binding: Option<&Binding>) -> bool {
    use BuiltIn::{NumSubgroups, NumWorkGroups, SubgroupSize, WorkGroupId};
    matches!(
        binding,
        Some(Binding::BuiltIn(
            WorkGroupId | NumWorkGroups | NumSubgroups | SubgroupSize
        ))
    )
}
