//! Keeps a plain load behind the atomic operations that the same invocation did on its variable.
//!
//! NVIDIA's compiler does not count an atomic operation as a write, so it would reuse the value from before. A memory
//! barrier stops that. Most shaders have one there already, and get no other.

use rhi_shader::Stage;
use rhi_shader::spirv::{Index, Module, id_operand, ids};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{MemorySemantics, Op, Scope};
use std::collections::{BTreeSet, HashMap, HashSet};

type Variables = BTreeSet<u32>;

pub(super) fn order_later_loads(module: &mut Module, stage: Stage) {
    let original = module.clone();
    let index = Index::new(&original);
    if !index.code().any(is_atomic_write) {
        return;
    }
    let mut search = Search {
        index: &index,
        pending_at: HashMap::new(),
        pending_after: HashMap::new(),
        loads: HashSet::new(),
        has_grown: true,
    };
    while std::mem::take(&mut search.has_grown) {
        search.loads.clear();
        for function in &original.0.functions {
            for block in &function.blocks {
                search.visit(function, block);
            }
        }
    }

    // Only a compute shader has the cheaper barrier.
    let mut scope = Scope::Device;
    let mut memory = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::UNIFORM_MEMORY;
    if stage == Stage::Compute {
        scope = Scope::Workgroup;
        memory |= MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::IMAGE_MEMORY;
    }
    module.rewrite_code(|writer, instruction| {
        if instruction
            .result_id
            .is_some_and(|id| search.loads.contains(&id))
        {
            let uint = writer.module.integer_type(false);
            let operands = vec![
                Operand::IdScope(writer.constant(uint, scope as u32)),
                Operand::IdMemorySemantics(writer.constant(uint, memory.bits())),
            ];
            let barrier = Instruction::new(Op::MemoryBarrier, None, None, operands);
            writer.code.push(barrier);
        }
        writer.code.push(instruction);
    });
}

fn is_atomic_write(instruction: &Instruction) -> bool {
    instruction.class.opname.starts_with("Atomic") && instruction.class.opcode != Op::AtomicLoad
}

/// Follows the variables that have had an atomic operation since the last barrier, which are *pending*.
struct Search<'a> {
    index: &'a Index<'a>,
    /// Those at the start of each block and of each function, by its id.
    pending_at: HashMap<u32, Variables>,
    /// Those when each function returns.
    pending_after: HashMap<u32, Variables>,
    /// The loads that need a barrier.
    loads: HashSet<u32>,
    has_grown: bool,
}

impl Search<'_> {
    fn visit(&mut self, function: &Function, block: &Block) {
        let index = self.index;
        let function_id = function.def_id().unwrap_or(0);
        let is_first = std::ptr::eq(block, &function.blocks[0]);
        let start = block
            .label_id()
            .filter(|_| !is_first)
            .unwrap_or(function_id);
        let mut pending = self.pending_at.get(&start).cloned().unwrap_or_default();
        for instruction in &block.instructions {
            let first = id_operand(instruction, 0);
            let variable = || index.bases(first).last().unwrap_or(first);
            match instruction.class.opcode {
                Op::MemoryBarrier | Op::ControlBarrier => pending.clear(),
                Op::Load if pending.contains(&variable()) => {
                    self.loads.extend(instruction.result_id);
                    pending.clear();
                }
                Op::FunctionCall => {
                    self.has_grown |= add(&mut self.pending_at, first, &pending);
                    pending = self.pending_after.get(&first).cloned().unwrap_or_default();
                }
                Op::Return | Op::ReturnValue => {
                    self.has_grown |= add(&mut self.pending_after, function_id, &pending);
                }
                Op::Branch | Op::BranchConditional | Op::Switch => {
                    // A condition among these is no block, so nothing reads what it gets.
                    for target in ids(instruction) {
                        self.has_grown |= add(&mut self.pending_at, target, &pending);
                    }
                }
                _ if is_atomic_write(instruction) => _ = pending.insert(variable()),
                _ => {}
            }
        }
    }
}

/// Adds to the variables of `key`, and says whether any was new.
fn add(map: &mut HashMap<u32, Variables>, key: u32, variables: &Variables) -> bool {
    let known = map.entry(key).or_default();
    let count = known.len();
    known.extend(variables);
    known.len() > count
}
