//! Mends switches whose cases fall through, which naga gets wrong both when it reads SPIR-V and
//! when it writes it, and cannot write as WGSL.

use super::inspect::{SwitchHeader, blocks_by_label, branch_targets, naga_functions};
use naga::{Arena, BinaryOperator, Expression, Handle, Literal, Span, Statement, SwitchValue};
use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Module, Writer, id_operand};
use rspirv::dr::{Block, Operand};
use rspirv::spirv::Op;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy)]
struct Case {
    value: u32,
    first_block: u32,
}

/// A switch on a 32-bit selector.
struct Switch {
    header_block: u32,
    selector: u32,
    default_block: u32,
    merge_block: u32,
    cases: Vec<Case>,
}

impl Switch {
    /// Reads the switch that ends a block, if there is one and its selector has 32 bits.
    fn of(header_block: u32, block: &Block) -> Option<Self> {
        let SwitchHeader {
            merge_block,
            switch,
        } = SwitchHeader::of(block)?;
        let mut cases = Vec::new();
        for case in switch.operands.get(2..)?.chunks(2) {
            let &[Operand::LiteralBit32(value), Operand::IdRef(first_block)] = case else {
                return None;
            };
            cases.push(Case { value, first_block });
        }
        Some(Self {
            header_block,
            selector: id_operand(switch, 0),
            default_block: id_operand(switch, 1),
            merge_block,
            cases,
        })
    }

    fn position_of_case(&self, first_block: u32) -> Option<usize> {
        self.cases
            .iter()
            .position(|case| case.first_block == first_block)
    }

    /// Returns where among the cases the default belongs, or `None` if that does not matter.
    fn position_of_default(&self, blocks: &HashMap<u32, &Block>) -> Option<usize> {
        if self.default_block == self.merge_block {
            return None;
        }
        // The default goes before a case that it shares its code with, or that it falls into.
        if let Some(position) = self.position_of_case(self.default_block) {
            return Some(position);
        }
        let mut visited = HashSet::from([self.header_block, self.merge_block]);
        if let Some(target) = self.fall_through_target(self.default_block, blocks, &mut visited) {
            return self.position_of_case(target);
        }
        // Otherwise it goes after a case that falls into it.
        let position = self.cases.iter().position(|case| {
            let target = self.fall_through_target(case.first_block, blocks, &mut visited);
            target == Some(self.default_block)
        })?;
        Some(position + 1)
    }

    /// Follows the code from `start`, and returns the first block of the case or default that it
    /// falls into. The walk does not go on from a block that is in `visited`.
    fn fall_through_target(
        &self,
        start: u32,
        blocks: &HashMap<u32, &Block>,
        visited: &mut HashSet<u32>,
    ) -> Option<u32> {
        let mut pending = vec![start];
        while let Some(label) = pending.pop() {
            let begins_case = label == self.default_block || self.position_of_case(label).is_some();
            if begins_case && label != start && label != self.merge_block {
                return Some(label);
            }
            if let Some(block) = blocks.get(&label)
                && visited.insert(label)
            {
                pending.extend(branch_targets(block));
            }
        }
        None
    }

    /// Turns the default into a case at `position`, and returns the new operands of the switch.
    ///
    /// That case gets a value that no other has. The code written here maps every selector that
    /// matches no case to this value, so the new default is never taken.
    fn with_default_as_case(
        mut self,
        writer: &mut Writer<'_>,
        selector_type: u32,
        position: usize,
    ) -> Vec<Operand> {
        let mut spare_value = 0;
        while self.cases.iter().any(|case| case.value == spare_value) {
            spare_value += 1;
        }

        let bool_type = writer.module.numeric_type(ScalarType::Bool, 1);
        let mut new_selector = writer.constant(selector_type, spare_value);
        for case in &self.cases {
            let value = writer.constant(selector_type, case.value);
            let matches = writer.apply(Op::IEqual, bool_type, [self.selector, value]);
            new_selector = writer.apply(Op::Select, selector_type, [matches, value, new_selector]);
        }

        let default_case = Case {
            value: spare_value,
            first_block: self.default_block,
        };
        self.cases.insert(position, default_case);
        let mut operands = vec![
            Operand::IdRef(new_selector),
            Operand::IdRef(self.merge_block),
        ];
        for case in self.cases {
            operands.push(Operand::LiteralBit32(case.value));
            operands.push(Operand::IdRef(case.first_block));
        }
        operands
    }
}

/// A switch whose default has to be at a certain position among its cases.
struct MisplacedDefault {
    switch: Switch,
    position: usize,
}

/// Makes a numbered case of each default that takes part in falling through. naga puts the default
/// last, whatever falls into it or out of it.
pub(super) fn number_defaults(module: &mut Module) {
    let original = module.clone();
    let index = Index::new(&original);
    let blocks = blocks_by_label(&original);

    let mut by_merge_block = HashMap::new();
    for (&label, block) in &blocks {
        if let Some(switch) = Switch::of(label, block)
            && let Some(position) = switch.position_of_default(&blocks)
        {
            by_merge_block.insert(switch.merge_block, MisplacedDefault { switch, position });
        }
    }

    module.rewrite_code(|writer, mut instruction| {
        // The merge instruction is put back after any new code, directly before its switch.
        if instruction.class.opcode == Op::Switch
            && let Some(merge) = writer.code.pop()
        {
            let merge_block = id_operand(&merge, 0);
            if let Some(MisplacedDefault { switch, position }) = by_merge_block.remove(&merge_block)
            {
                let selector_type = index.type_of(switch.selector);
                instruction.operands = switch.with_default_as_case(writer, selector_type, position);
            }
            writer.code.push(merge);
        }
        writer.code.push(instruction);
    });
}

/// Lists the blocks that are directly inside one of naga's statements.
pub(super) fn inner_blocks(statement: &mut Statement) -> Vec<&mut naga::Block> {
    match statement {
        Statement::Block(inner) => vec![inner],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop {
            body, continuing, ..
        } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        _ => Vec::new(),
    }
}

/// Leaves no code in a case that falls through. The code moves to the case where the falling ends, under a test of
/// the selector.
pub(super) fn join_falling_cases(module: &mut naga::Module) {
    for function in naga_functions(module) {
        let mut pending = vec![&mut function.body];
        while let Some(block) = pending.pop() {
            for statement in block.iter_mut() {
                if let Statement::Switch { selector, cases } = statement {
                    for run in cases.split_inclusive_mut(|case| !case.fall_through) {
                        join_run(&mut function.expressions, *selector, run);
                    }
                }
                pending.extend(inner_blocks(statement));
            }
        }
    }
}

/// Joins cases of which each but the last falls into the next.
fn join_run(
    expressions: &mut Arena<Expression>,
    selector: Handle<Expression>,
    run: &mut [naga::SwitchCase],
) {
    let [falling @ .., last] = run else { return };
    let Some(last_with_code) = falling.iter().rposition(|case| !case.body.is_empty()) else {
        return;
    };
    let mut add = |expression| expressions.append(expression, Span::UNDEFINED);
    let mut joined = Vec::new();
    let mut has_entered = add(Expression::Literal(Literal::Bool(false)));
    for case in &mut falling[..=last_with_code] {
        let SwitchValue::I32(value) = case.value else {
            unreachable!("naga reads every selector as signed, and puts the default last");
        };
        let value = add(Expression::Literal(Literal::I32(value)));
        let enters_here = add(Expression::Binary {
            op: BinaryOperator::Equal,
            left: selector,
            right: value,
        });
        has_entered = add(Expression::Binary {
            op: BinaryOperator::LogicalOr,
            left: has_entered,
            right: enters_here,
        });
        let computed = naga::Range::new_from_bounds(enters_here, has_entered);
        joined.push(Statement::Emit(computed));
        if !case.body.is_empty() {
            joined.push(Statement::If {
                condition: has_entered,
                accept: std::mem::take(&mut case.body),
                reject: naga::Block::new(),
            });
        }
    }
    last.body.splice(0..0, joined.into());
}
