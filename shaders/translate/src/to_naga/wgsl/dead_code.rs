//! Removes the uses of resources that never happen.
//!
//! The reflection, and so a pipeline's layout, comes from SPIR-V that lacks them. wgpu would count them, and want a
//! binding or an access that the layout does not have.

use super::super::inspect::naga_functions;
use super::code::inner_blocks;
use naga::{Block, Expression, Function, Module, Statement};

pub(super) fn remove(module: &mut Module) {
    for function in naga_functions(module) {
        cut_after_jumps(&mut function.body);
        forget_names_of_references(function);
    }
}

/// Removes the statements that follow a jump. Returns whether the block ends in one.
fn cut_after_jumps(block: &mut Block) -> bool {
    for position in 0..block.len() {
        let jumps = match &mut block[position] {
            Statement::Return { .. } | Statement::Kill | Statement::Break | Statement::Continue => {
                true
            }
            Statement::Block(inner) => cut_after_jumps(inner),
            other => {
                for inner in inner_blocks(other) {
                    cut_after_jumps(inner);
                }
                false
            }
        };
        if jumps {
            block.cull(position + 1..);
            return true;
        }
    }
    false
}

/// A name, which `_ = &buffer` gives too, is all that keeps an unused reference alive.
fn forget_names_of_references(function: &mut Function) {
    let expressions = &function.expressions;
    function.named_expressions.retain(|&named, _| {
        let mut root = named;
        while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
            expressions[root]
        {
            root = base;
        }
        !matches!(expressions[root], Expression::GlobalVariable(_))
    });
}
