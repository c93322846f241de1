//! Keeps the branches that leave a loop from inside a switch.
//!
//! Optimized SPIR-V has such branches. naga reads one as a `break`, which leaves only the switch.
//! The fix has two halves. In the SPIR-V, each such branch first sets a private flag. Then in
//! naga's module, each switch in a loop is followed by another `break` if the flag is set, and each
//! loop is followed by clearing the flag.

use super::emit::debug_name;
use super::inspect::{SwitchHeader, blocks_by_label, branch_targets, naga_functions};
use naga::{Expression, Handle, Literal, Span, Statement};
use rhi_shader::ScalarType;
use rhi_shader::spirv::{Module, id_operand};
use rspirv::dr::Block;
use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::{Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// The name by which the flag is found again in naga's module.
const FLAG_NAME: &str = "rhi_leaves_loop";

/// The blocks that `break` and `continue` go to, for some set of loops.
#[derive(Default)]
struct LoopTargets {
    merge_blocks: HashSet<u32>,
    continue_blocks: HashSet<u32>,
}

impl LoopTargets {
    /// Adds the loop that a block begins, if it begins one.
    fn add_loop_of(&mut self, block: &Block) {
        if let [.., merge, _branch] = &block.instructions[..]
            && merge.class.opcode == Op::LoopMerge
        {
            self.merge_blocks.insert(id_operand(merge, 0));
            self.continue_blocks.insert(id_operand(merge, 1));
        }
    }

    fn contains(&self, label: u32) -> bool {
        self.merge_blocks.contains(&label) || self.continue_blocks.contains(&label)
    }
}

/// Maps each block that leaves a loop from inside a switch to the merge block of that loop.
fn find_exits(module: &Module) -> HashMap<u32, u32> {
    let blocks = blocks_by_label(module);
    let mut all_loops = LoopTargets::default();
    for block in blocks.values() {
        all_loops.add_loop_of(block);
    }

    let mut exits = HashMap::new();
    for (&header_label, header_block) in &blocks {
        let Some(header) = SwitchHeader::of(header_block) else {
            continue;
        };
        // Walk the blocks of the switch. Its merge block counts as visited, so the walk ends there.
        let mut pending = vec![header_label];
        let mut visited = HashSet::from([header.merge_block]);
        let mut inner_loops = LoopTargets::default();
        while let Some(label) = pending.pop() {
            let Some(block) = blocks.get(&label) else {
                continue;
            };
            if !visited.insert(label) {
                continue;
            }
            inner_loops.add_loop_of(block);
            for target in branch_targets(block) {
                let stays_in_switch = inner_loops.contains(target) || !all_loops.contains(target);
                if stays_in_switch {
                    pending.push(target);
                } else if all_loops.merge_blocks.contains(&target) {
                    exits.insert(label, target);
                }
            }
        }
    }
    exits
}

/// Makes each branch that leaves a loop from inside a switch set the flag first.
pub(super) fn set_flag_before_exits(module: &mut Module) {
    let exits = find_exits(module);
    if exits.is_empty() {
        return;
    }
    let flag_type = module.numeric_type(ScalarType::Bool, 1);
    let true_value = module.declare(Op::ConstantTrue, Some(flag_type), Vec::new());
    let false_value = module.declare(Op::ConstantFalse, Some(flag_type), Vec::new());
    let flag = module.add_variable(StorageClass::Private, flag_type);
    module.0.debug_names.insert(0, debug_name(flag, FLAG_NAME));

    module.rewrite_code(|writer, instruction| {
        let opcode = instruction.class.opcode;
        if is_block_terminator(opcode)
            && let Some(label) = writer.label
            && let Some(&loop_merge) = exits.get(&label)
        {
            // A merge instruction has to stay directly before its branch.
            let merge = writer
                .code
                .pop_if(|last| matches!(last.class.opcode, Op::SelectionMerge | Op::LoopMerge));
            let leaves_loop = if opcode == Op::BranchConditional {
                let flag_for = |target| {
                    if target == loop_merge {
                        true_value
                    } else {
                        false_value
                    }
                };
                let condition = id_operand(&instruction, 0);
                let if_true = flag_for(id_operand(&instruction, 1));
                let if_false = flag_for(id_operand(&instruction, 2));
                writer.apply(Op::Select, flag_type, [condition, if_true, if_false])
            } else {
                true_value
            };
            writer.store(flag, leaves_loop);
            if let Some(merge) = merge {
                writer.code.push(merge);
            }
        }
        writer.code.push(instruction);
    });
}

/// Makes each switch in a loop break again if the flag is set, and each loop clear the flag.
pub(super) fn break_where_flag_is_set(module: &mut naga::Module) {
    let flag = module
        .global_variables
        .fetch_if(|global| global.name.as_deref() == Some(FLAG_NAME));
    let Some(flag) = flag else { return };
    for function in naga_functions(module) {
        let expressions = &mut function.expressions;
        let flag_pointer = expressions.append(Expression::GlobalVariable(flag), Span::UNDEFINED);
        let mut inserter = BreakInserter {
            expressions,
            flag_pointer,
        };
        inserter.rewrite_block(&mut function.body, false);
    }
}

/// Adds the statements that test and clear the flag to one function.
struct BreakInserter<'a> {
    expressions: &'a mut naga::Arena<Expression>,
    flag_pointer: Handle<Expression>,
}

impl BreakInserter<'_> {
    /// Rewrites a block and all the blocks inside it. `is_in_loop` says whether it is part of a
    /// loop's body, where a `break` is allowed.
    fn rewrite_block(&mut self, block: &mut naga::Block, is_in_loop: bool) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            self.rewrite_inner_blocks(&mut statement, is_in_loop);
            let is_loop = matches!(statement, Statement::Loop { .. });
            let is_switch = matches!(statement, Statement::Switch { .. });
            block.push(statement, span);
            if is_loop {
                self.clear_flag(block, span);
            } else if is_switch && is_in_loop {
                self.break_if_flag_is_set(block, span);
            }
        }
    }

    fn rewrite_inner_blocks(&mut self, statement: &mut Statement, is_in_loop: bool) {
        match statement {
            Statement::Block(inner) => self.rewrite_block(inner, is_in_loop),
            Statement::If { accept, reject, .. } => {
                self.rewrite_block(accept, is_in_loop);
                self.rewrite_block(reject, is_in_loop);
            }
            Statement::Loop {
                body, continuing, ..
            } => {
                self.rewrite_block(body, true);
                self.rewrite_block(continuing, false);
            }
            Statement::Switch { cases, .. } => {
                for case in cases {
                    self.rewrite_block(&mut case.body, is_in_loop);
                }
            }
            _ => {}
        }
    }

    fn clear_flag(&mut self, block: &mut naga::Block, span: Span) {
        let pointer = self.flag_pointer;
        let literal = Expression::Literal(Literal::Bool(false));
        let value = self.expressions.append(literal, span);
        block.push(Statement::Store { pointer, value }, span);
    }

    fn break_if_flag_is_set(&mut self, block: &mut naga::Block, span: Span) {
        let pointer = self.flag_pointer;
        let condition = self.expressions.append(Expression::Load { pointer }, span);
        let load = Statement::Emit(naga::Range::new_from_bounds(condition, condition));
        block.push(load, span);
        let conditional_break = Statement::If {
            condition,
            accept: vec![Statement::Break].into(),
            reject: naga::Block::new(),
        };
        block.push(conditional_break, span);
    }
}
