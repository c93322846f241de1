//! Switches whose cases fall through, which naga gets wrong both in reading SPIR-V and in writing it.

use rhi_core::shader::spirv::{Index, Module, Writer, id_operand, ids};
use rspirv::dr::{Block, Instruction, Operand};
use rspirv::spirv::Op;
use std::collections::{HashMap, HashSet};

/// Each case's value and first block.
type Cases = Vec<(u32, u32)>;

fn cases(switch: &Instruction) -> Option<Cases> {
    let case = |pair: &[Operand]| match *pair {
        [Operand::LiteralBit32(value), Operand::IdRef(block)] => Some((value, block)),
        _ => None,
    };
    switch.operands.get(2..)?.chunks(2).map(case).collect()
}

/// Where among the cases the default belongs, unless that does not matter.
fn place_of_default(
    blocks: &HashMap<u32, &Block>,
    header: u32,
    [default, merge]: [u32; 2],
    cases: &Cases,
) -> Option<usize> {
    let position = |wanted| cases.iter().position(|&(_, block)| block == wanted);
    let mut seen = HashSet::from([header, merge]);
    let mut falls_into = |start: u32| {
        let mut pending = vec![start];
        while let Some(block) = pending.pop() {
            if block != start && block != merge && (block == default || position(block).is_some()) {
                return Some(block);
            }
            let exit = blocks
                .get(&block)
                .filter(|_| seen.insert(block))
                .and_then(|block| block.instructions.last());
            pending.extend(exit.into_iter().flat_map(ids));
        }
        None
    };
    let next = position(default).or_else(|| position(falls_into(default)?));
    next.or_else(|| {
        Some(
            cases
                .iter()
                .position(|&(_, block)| falls_into(block) == Some(default))?
                + 1,
        )
    })
}

/// naga puts the default last, whatever falls into or out of it. Such a default becomes a numbered case.
pub(super) fn number_defaults(module: &mut Module) {
    let original = module.clone();
    let index = Index::new(&original);
    let blocks = super::blocks_by_label(&original);
    let misplaced = |(&header, block): (&u32, &&Block)| {
        let [.., merge, switch] = &block.instructions[..] else {
            return None;
        };
        let (default, merge) = (id_operand(switch, 1), id_operand(merge, 0));
        let cases =
            cases(switch).filter(|_| switch.class.opcode == Op::Switch && default != merge)?;
        Some((
            merge,
            (
                place_of_default(&blocks, header, [default, merge], &cases)?,
                cases,
            ),
        ))
    };
    let mut by_merge: HashMap<u32, (usize, Cases)> = blocks.iter().filter_map(misplaced).collect();
    module.rewrite_code(|writer, mut instruction| {
        if instruction.class.opcode == Op::Switch
            && let Some(header) = writer.code.pop()
        {
            if let Some((place, cases)) = by_merge.remove(&id_operand(&header, 0)) {
                let ty = index.type_of(id_operand(&instruction, 0));
                instruction.operands = renumber(
                    writer,
                    &instruction,
                    ty,
                    id_operand(&header, 0),
                    place,
                    cases,
                );
            }
            writer.code.push(header);
        }
        writer.code.push(instruction);
    });
}

/// The operands of a switch whose default has a value that no case has, and whose selector gives that for all others.
fn renumber(
    writer: &mut Writer<'_>,
    switch: &Instruction,
    ty: u32,
    merge: u32,
    place: usize,
    mut cases: Cases,
) -> Vec<Operand> {
    let spare = (0..)
        .find(|&spare| cases.iter().all(|&(value, _)| value != spare))
        .unwrap_or_default();
    let (truth, selector) = (super::arithmetic::truth(writer, 1), id_operand(switch, 0));
    let mut chosen = writer.constant(ty, spare);
    for &(value, _) in &cases {
        let value = writer.constant(ty, value);
        let matches = writer.apply(Op::IEqual, truth, [selector, value]);
        chosen = writer.apply(Op::Select, ty, [matches, value, chosen]);
    }
    cases.insert(place, (spare, id_operand(switch, 1)));
    let cases = cases
        .into_iter()
        .flat_map(|(value, block)| [Operand::LiteralBit32(value), Operand::IdRef(block)]);
    [chosen, merge]
        .map(Operand::IdRef)
        .into_iter()
        .chain(cases)
        .collect()
}

/// naga miscounts where a case falls to, if an empty case comes before it. So there none stays empty.
pub(super) fn fill_empty_cases(module: &mut naga::Module) {
    use naga::Statement;
    let mut pending = Vec::from_iter(super::functions(module).map(|function| &mut function.body));
    while let Some(block) = pending.pop() {
        for statement in block.iter_mut() {
            match statement {
                Statement::Block(inner) => pending.push(inner),
                Statement::If { accept, reject, .. } => pending.extend([accept, reject]),
                Statement::Loop {
                    body, continuing, ..
                } => pending.extend([body, continuing]),
                Statement::Switch { cases, .. } => {
                    let falls = cases
                        .iter()
                        .any(|case| case.fall_through && !case.body.is_empty());
                    for case in cases {
                        if falls && case.body.is_empty() {
                            case.body
                                .push(Statement::Block(naga::Block::new()), naga::Span::UNDEFINED);
                        }
                        pending.push(&mut case.body);
                    }
                }
                _ => {}
            }
        }
    }
}
