//! Makes a compare-and-exchange try again if it fails for no reason.
//!
//! SPIR-V's fails only if the values differ, so shaders tell success from the old value. naga writes the weak kind for
//! Metal and WGSL, which may fail anyway. The fix has two halves. In the SPIR-V, the old value passes through a
//! variable. In naga's module, the exchange and the store to that variable are then put in a loop.

use super::emit::debug_name;
use super::inspect::naga_functions;
use super::switches::inner_blocks;
use naga::{Arena, AtomicFunction, BinaryOperator, Block, Expression, Span, Statement};
use rhi_shader::spirv::Module;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};
use std::collections::HashMap;

/// Stores the result of each exchange directly after it, and loads it again.
pub(super) fn pass_results_through_variables(module: &mut Module) {
    let mut variables = HashMap::new();
    module.rewrite_code(|writer, instruction| {
        let (Op::AtomicCompareExchange, Some(ty)) =
            (instruction.class.opcode, instruction.result_type)
        else {
            return writer.code.push(instruction);
        };
        let variable = *variables.entry(ty).or_insert_with(|| {
            let variable = writer.module.add_variable(StorageClass::Private, ty);
            let name = debug_name(variable, "rhi_old_value");
            writer.module.0.debug_names.insert(0, name);
            variable
        });
        let old_value = writer.add(Op::AtomicCompareExchange, ty, instruction.operands);
        writer.store(variable, old_value);
        let operands = vec![Operand::IdRef(variable)];
        let load = Instruction::new(Op::Load, Some(ty), instruction.result_id, operands);
        writer.code.push(load);
    });
}

/// Puts each exchange, with the store of its result, in a loop.
pub(super) fn retry_spurious_failures(module: &mut naga::Module) {
    for function in naga_functions(module) {
        rewrite_block(&mut function.body, &mut function.expressions);
    }
}

fn rewrite_block(block: &mut Block, expressions: &mut Arena<Expression>) {
    let mut statements = std::mem::take(block).span_into_iter();
    while let Some((mut statement, span)) = statements.next() {
        for inner in inner_blocks(&mut statement) {
            rewrite_block(inner, expressions);
        }
        let Statement::Atomic {
            fun: AtomicFunction::Exchange {
                compare: Some(expected),
            },
            result: Some(base),
            ..
        } = statement
        else {
            block.push(statement, span);
            continue;
        };

        let mut body = Block::from_vec(vec![statement]);
        for (next, span) in statements.by_ref() {
            let is_store = matches!(next, Statement::Store { .. });
            body.push(next, span);
            if is_store {
                break;
            }
        }
        let mut add = |expression| expressions.append(expression, span);
        let old_value = add(Expression::AccessIndex { base, index: 0 });
        let succeeded = add(Expression::AccessIndex { base, index: 1 });
        let differed = add(Expression::Binary {
            op: BinaryOperator::NotEqual,
            left: old_value,
            right: expected,
        });
        let is_done = add(Expression::Binary {
            op: BinaryOperator::LogicalOr,
            left: succeeded,
            right: differed,
        });
        let computed = naga::Range::new_from_bounds(old_value, is_done);
        body.push(Statement::Emit(computed), Span::UNDEFINED);
        let exit = Statement::If {
            condition: is_done,
            accept: vec![Statement::Break].into(),
            reject: Block::new(),
        };
        body.push(exit, span);
        let retrying = Statement::Loop {
            body,
            continuing: Block::new(),
            break_if: None,
        };
        block.push(retrying, span);
    }
}
