//! Optimized SPIR-V leaves a loop from inside a switch. naga reads that as a `break`, which leaves only the switch.
//!
//! So such a branch sets a flag first. Once naga has read the module, each switch is followed by another `break` if the
//! flag is set, and each loop clears it.

use naga::{Expression, Handle, Span, Statement};
use rhi_core::shader::spirv::{Module, id_operand, ids};
use rspirv::dr::{Block, Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};
use std::collections::{HashMap, HashSet};

const FLAG: &str = "rhi_leaves_loop";

/// The merge block and the continue target of the loop that a block begins.
fn loop_ends(block: &Block) -> Option<[u32; 2]> {
    let [.., merge, _] = &block.instructions[..] else {
        return None;
    };
    (merge.class.opcode == Op::LoopMerge)
        .then(|| [0, 1].map(|position| id_operand(merge, position)))
}

/// Each block that leaves a loop from inside a switch, with the block that it goes to.
fn find_exits(module: &Module) -> HashMap<u32, u32> {
    let blocks = super::blocks_by_label(module);
    let (merges, continues): (HashSet<u32>, HashSet<u32>) = blocks
        .values()
        .filter_map(|block| loop_ends(block))
        .map(|[merge, next]| (merge, next))
        .unzip();
    let mut exits = HashMap::new();
    for (&header, block) in &blocks {
        let [.., merge, switch] = &block.instructions[..] else {
            continue;
        };
        let mut pending = Vec::from_iter((switch.class.opcode == Op::Switch).then_some(header));
        let (mut seen, mut inner) = (HashSet::from([id_operand(merge, 0)]), HashSet::new());
        while let Some(label) = pending.pop() {
            let Some(block) = blocks.get(&label).filter(|_| seen.insert(label)) else {
                continue;
            };
            inner.extend(loop_ends(block).into_iter().flatten());
            for next in block.instructions.last().into_iter().flat_map(ids) {
                if inner.contains(&next) || !merges.contains(&next) && !continues.contains(&next) {
                    pending.push(next);
                } else if merges.contains(&next) {
                    exits.insert(label, next);
                }
            }
        }
    }
    exits
}

pub(super) fn mark(module: &mut Module) {
    let exits = find_exits(module);
    if exits.is_empty() {
        return;
    }
    let truth = module.declare(Op::TypeBool, None, Vec::new());
    let [yes, no] = [Op::ConstantTrue, Op::ConstantFalse]
        .map(|value| module.declare(value, Some(truth), Vec::new()));
    let flag = module.add_variable(StorageClass::Private, truth);
    module.0.debug_names.insert(
        0,
        Instruction::new(
            Op::Name,
            None,
            None,
            vec![Operand::IdRef(flag), FLAG.into()],
        ),
    );
    module.rewrite_code(|writer, branch| {
        if rspirv::grammar::reflect::is_block_terminator(branch.class.opcode)
            && let Some(&exit) = writer.label.and_then(|label| exits.get(&label))
        {
            let merge = writer
                .code
                .pop_if(|last| matches!(last.class.opcode, Op::SelectionMerge | Op::LoopMerge));
            let leaves = |position| {
                if id_operand(&branch, position) == exit {
                    yes
                } else {
                    no
                }
            };
            let value = match branch.class.opcode {
                Op::BranchConditional => writer.apply(
                    Op::Select,
                    truth,
                    [id_operand(&branch, 0), leaves(1), leaves(2)],
                ),
                _ => yes,
            };
            writer.store(flag, value);
            writer.code.extend(merge);
        }
        writer.code.push(branch);
    });
}

pub(super) fn complete(module: &mut naga::Module) {
    let flag = module
        .global_variables
        .fetch_if(|global| global.name.as_deref() == Some(FLAG));
    let Some(flag) = flag else { return };
    for function in super::functions(module) {
        let pointer = function
            .expressions
            .append(Expression::GlobalVariable(flag), Span::UNDEFINED);
        follow(
            &mut function.body,
            &mut function.expressions,
            pointer,
            false,
        );
    }
}

fn follow(
    block: &mut naga::Block,
    expressions: &mut naga::Arena<Expression>,
    pointer: Handle<Expression>,
    is_in_loop: bool,
) {
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        let mut after = Vec::new();
        match &mut statement {
            Statement::Block(inner) => follow(inner, expressions, pointer, is_in_loop),
            Statement::If { accept, reject, .. } => [accept, reject]
                .into_iter()
                .for_each(|inner| follow(inner, expressions, pointer, is_in_loop)),
            Statement::Loop {
                body, continuing, ..
            } => {
                follow(body, expressions, pointer, true);
                follow(continuing, expressions, pointer, false);
                let value =
                    expressions.append(Expression::Literal(naga::Literal::Bool(false)), span);
                after.push(Statement::Store { pointer, value });
            }
            Statement::Switch { cases, .. } => {
                cases
                    .iter_mut()
                    .for_each(|case| follow(&mut case.body, expressions, pointer, is_in_loop));
                if is_in_loop {
                    let condition = expressions.append(Expression::Load { pointer }, span);
                    after.push(Statement::Emit(naga::Range::new_from_bounds(
                        condition, condition,
                    )));
                    after.push(Statement::If {
                        condition,
                        accept: vec![Statement::Break].into(),
                        reject: naga::Block::new(),
                    });
                }
            }
            _ => {}
        }
        [statement]
            .into_iter()
            .chain(after)
            .for_each(|statement| block.push(statement, span));
    }
}
