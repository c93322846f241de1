//! Finds the blocks that only some invocations of a workgroup may reach. It errs towards finding too many.

use super::inspect::branch_targets;
use crate::memory_model::is_atomic;
use crate::subgroups;
use rhi_shader::spirv::{Index, id_operand, ids};
use rspirv::dr::{Function, Instruction};
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// Returns the labels of those blocks.
pub(super) fn divergent_blocks(index: &Index<'_>) -> HashSet<u32> {
    let mut analysis = Analysis {
        index,
        varying: HashSet::new(),
        divergent: HashSet::new(),
        branching: HashSet::new(),
    };
    for (variable, class) in index.variables() {
        if starts_varying(index, variable, class) {
            analysis.varying.insert(variable);
        }
    }
    loop {
        let known = analysis.varying.len() + analysis.divergent.len();
        for function in &index.module.functions {
            analysis.visit_function(function);
        }
        if analysis.varying.len() + analysis.divergent.len() == known {
            return analysis.divergent;
        }
    }
}

fn starts_varying(index: &Index<'_>, variable: u32, class: StorageClass) -> bool {
    match class {
        StorageClass::Input => !matches!(
            index.built_in(variable, None),
            Some(BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups)
        ),
        StorageClass::Workgroup => true,
        _ => {
            let block = index.innermost(index.pointee(variable));
            let mut members = 0..index.members(block).count() as u32;
            let is_read_only = index.has(variable, None, Decoration::NonWritable)
                || members.all(|member| index.has(block, Some(member), Decoration::NonWritable));
            index.is_storage_buffer(variable) && !is_read_only
        }
    }
}

struct Analysis<'a> {
    index: &'a Index<'a>,
    /// The values and variables that may differ between invocations.
    varying: HashSet<u32>,
    /// The blocks, and whole functions, that only some invocations may reach.
    divergent: HashSet<u32>,
    /// The blocks that end in a branch on a varying value.
    branching: HashSet<u32>,
}

impl Analysis<'_> {
    fn visit_function(&mut self, function: &Function) {
        let parameters = function.parameters.iter();
        self.varying
            .extend(parameters.filter_map(|parameter| parameter.result_id));
        let is_called_divergently = self.divergent.contains(&function.def_id().unwrap_or(0));
        for (position, block) in function.blocks.iter().enumerate() {
            let label = block.label_id().unwrap_or(0);
            if is_called_divergently {
                self.divergent.insert(label);
            }
            let is_divergent = self.divergent.contains(&label);
            for instruction in &block.instructions {
                self.visit_instruction(instruction, is_divergent);
            }
            if let Some(branch) = block.instructions.last()
                && matches!(branch.class.opcode, Op::BranchConditional | Op::Switch)
                && self.varying.contains(&id_operand(branch, 0))
                && self.branching.insert(label)
            {
                self.divergent
                    .extend(blocks_until_reunion(function, position));
            }
        }
    }

    fn visit_instruction(&mut self, instruction: &Instruction, is_divergent: bool) {
        let opcode = instruction.class.opcode;
        let is_varying = is_divergent
            || is_atomic(instruction)
            || subgroups::is_operation(instruction)
            || matches!(opcode, Op::FunctionCall | Op::ImageRead)
            || ids(instruction).any(|id| self.varying.contains(&id))
            || (opcode == Op::Phi && ids(instruction).any(|id| self.divergent.contains(&id)));
        if !is_varying {
            return;
        }
        self.varying.extend(instruction.result_id);
        if opcode == Op::FunctionCall && is_divergent {
            self.divergent.insert(id_operand(instruction, 0));
        }
        // These may write through the pointers among their operands.
        if let Op::Store | Op::CopyMemory | Op::FunctionCall | Op::ExtInst = opcode {
            let index = self.index;
            let is_pointer = |&id: &u32| index.opcode(index.type_of(id)) == Op::TypePointer;
            for pointer in ids(instruction).filter(is_pointer) {
                self.varying.extend(index.bases(pointer).last());
            }
        }
    }
}

/// Lists the blocks between a branch and the first merge block that all its paths lead to, or the function's end.
fn blocks_until_reunion(function: &Function, branch: usize) -> HashSet<u32> {
    let mut positions = HashMap::new();
    for (position, block) in function.blocks.iter().enumerate() {
        positions.insert(block.label_id().unwrap_or(0), position);
    }
    // Returns the blocks before `end`, and whether any of them leaves the function.
    let walk = |end: u32| {
        let mut reached = HashSet::new();
        let mut returns = false;
        let mut pending = Vec::from_iter(branch_targets(&function.blocks[branch]));
        while let Some(label) = pending.pop() {
            if let Some(&position) = positions.get(&label)
                && label != end
                && reached.insert(label)
            {
                let block = &function.blocks[position];
                let last = block.instructions.last().map(|last| last.class.opcode);
                returns |= matches!(last, Some(Op::Return | Op::ReturnValue));
                pending.extend(branch_targets(block));
            }
        }
        (reached, returns)
    };
    for header in function.blocks[..=branch].iter().rev() {
        if let [.., merge, _] = &header.instructions[..]
            && matches!(merge.class.opcode, Op::SelectionMerge | Op::LoopMerge)
            && positions.get(&id_operand(merge, 0)) > Some(&branch)
            && let (reached, false) = walk(id_operand(merge, 0))
        {
            return reached;
        }
    }
    walk(0).0
}
