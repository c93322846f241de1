//! Gives functions the shape that naga takes for granted. It reads blocks in one pass, as if they came in the order of
//! a program's text, and as if a conditional branch were the only way into its targets.

use super::emit::zero;
use super::inspect::{SwitchHeader, branch_targets};
use rhi_shader::spirv::{Module, id_operand, ids};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::Op;
use std::collections::{HashMap, HashSet};

/// Reshapes every function.
pub(super) fn straighten(module: &mut Module) {
    let mut functions = std::mem::take(&mut module.0.functions);
    let mut removed = HashSet::new();
    for function in &mut functions {
        fall_through_unconditionally(module, function);
        for block in sort_blocks(function) {
            removed.extend(block.label_id());
            removed.extend(block.instructions.iter().filter_map(|code| code.result_id));
        }
        remove_phi_sources(function, &removed);
        end_with_return(module, function);
    }
    module.0.functions = functions;
    module.remove(&removed);
}

/// The blocks that a header's merge instruction names: where its construct ends, and then where a loop continues.
fn merge_targets(block: &Block) -> impl Iterator<Item = u32> {
    let before_branch = block.instructions.iter().nth_back(1);
    before_branch
        .filter(|merge| matches!(merge.class.opcode, Op::SelectionMerge | Op::LoopMerge))
        .into_iter()
        .flat_map(ids)
}

fn phis(block: &mut Block) -> impl Iterator<Item = &mut Instruction> {
    let code = block.instructions.iter_mut();
    code.filter(|instruction| instruction.class.opcode == Op::Phi)
}

/// Puts a block of its own on each conditional branch from one case of a switch into the next.
fn fall_through_unconditionally(module: &mut Module, function: &mut Function) {
    let mut cases = HashSet::new();
    for header in function.blocks.iter().filter_map(SwitchHeader::of) {
        cases.extend(ids(header.switch).skip(1));
    }
    for block in &function.blocks {
        for target in merge_targets(block) {
            cases.remove(&target);
        }
        // A case may be the header of a loop, to which the only conditional branch is the one back.
        let is_loop_header = merge_targets(block).count() == 2;
        if is_loop_header && let Some(label) = block.label_id() {
            cases.remove(&label);
        }
    }

    // The new block on each edge, by the edge's source and target.
    let mut steps: HashMap<[u32; 2], u32> = HashMap::new();
    let mut new_blocks = Vec::new();
    for block in &mut function.blocks {
        let source = block.label_id().unwrap_or(0);
        let last = block.instructions.last_mut();
        let Some(branch) = last.filter(|last| last.class.opcode == Op::BranchConditional) else {
            continue;
        };
        let operands = branch.operands.iter_mut();
        for target in operands.filter_map(Operand::id_ref_any_mut) {
            if cases.contains(target) {
                *target = *steps.entry([source, *target]).or_insert_with(|| {
                    let step = module.new_id();
                    new_blocks.push(block_that_branches(step, *target));
                    step
                });
            }
        }
    }
    for block in &mut function.blocks {
        let target = block.label_id().unwrap_or(0);
        let operands = phis(block).flat_map(|phi| &mut phi.operands);
        for source in operands.filter_map(Operand::id_ref_any_mut) {
            *source = steps.get(&[*source, target]).copied().unwrap_or(*source);
        }
    }
    function.blocks.extend(new_blocks);
}

fn block_that_branches(label: u32, target: u32) -> Block {
    let branch = Instruction::new(Op::Branch, None, None, vec![Operand::IdRef(target)]);
    Block {
        label: Some(Instruction::new(Op::Label, None, Some(label), Vec::new())),
        instructions: vec![branch],
    }
}

/// A block in the search of [`sort_blocks`].
struct Visit {
    block: Block,
    /// The blocks still to visit from it, with the next one last.
    successors: Vec<u32>,
}

impl Visit {
    fn new(block: Block) -> Self {
        let mut successors: Vec<u32> = branch_targets(&block).collect();
        let merge_targets: Vec<u32> = merge_targets(&block).collect();
        successors.extend(merge_targets.into_iter().rev());
        Self { block, successors }
    }
}

/// Puts the blocks in reverse postorder. A merge block is visited first, and so comes after its whole construct.
/// Returns the blocks that nothing leads to, which are left out.
fn sort_blocks(function: &mut Function) -> Vec<Block> {
    let mut blocks = std::mem::take(&mut function.blocks).into_iter();
    let mut path = Vec::from_iter(blocks.next().map(Visit::new));
    let mut unvisited: HashMap<u32, Block> = blocks
        .filter_map(|block| Some((block.label_id()?, block)))
        .collect();
    while let Some(visit) = path.last_mut() {
        match visit.successors.pop() {
            Some(label) => path.extend(unvisited.remove(&label).map(Visit::new)),
            None => function.blocks.extend(path.pop().map(|visit| visit.block)),
        }
    }
    function.blocks.reverse();
    unvisited.into_values().collect()
}

/// Takes out of each phi the values that come from removed blocks.
fn remove_phi_sources(function: &mut Function, removed: &HashSet<u32>) {
    for phi in function.blocks.iter_mut().flat_map(phis) {
        let mut kept = Vec::new();
        for position in (0..phi.operands.len()).step_by(2) {
            if !removed.contains(&id_operand(phi, position + 1)) {
                kept.extend_from_slice(&phi.operands[position..position + 2]);
            }
        }
        phi.operands = kept;
    }
}

/// WGSL wants a function to return its value even on a path that cannot be taken, and naga leaves out `OpUnreachable`.
/// Every such path goes on to the last block.
fn end_with_return(module: &mut Module, function: &mut Function) {
    let result_type = function.def.as_ref().and_then(|def| def.result_type);
    let last_block = function.blocks.last_mut();
    let Some(last) = last_block.and_then(|block| block.instructions.last_mut()) else {
        return;
    };
    if last.class.opcode == Op::Unreachable
        && let Some(ty) = result_type
        && ty != module.declare(Op::TypeVoid, None, Vec::new())
    {
        let value = Operand::IdRef(zero(module, ty));
        *last = Instruction::new(Op::ReturnValue, None, None, vec![value]);
    }
}
