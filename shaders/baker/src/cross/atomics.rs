//! Keeps a plain load behind the atomic operations that the same invocation did on its variable.
//!
//! NVIDIA's compiler does not count an atomic operation as a write, and moves a later load ahead of it, even across a
//! memory barrier. It moves nothing across a branch or a `barrier()`. So an atomic operation that a load can follow
//! with no `barrier()` between gets a branch, on a result that it hardly ever has.

use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Module, Walk, Writer, id_operand, ids};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{MemorySemantics, Op, Scope};
use std::collections::{BTreeSet, HashMap, HashSet};

const UNLIKELY_RESULT: u32 = 0x9E37_79B9;

type Variables = BTreeSet<u32>;

pub(super) fn order_later_loads(module: &mut Module) {
    if !module.0.walk().any(is_atomic_write) {
        return;
    }
    let original = module.clone();
    let index = Index::new(&original);
    let mut search = Search {
        index: &index,
        pending_at: HashMap::new(),
        pending_after: HashMap::new(),
        reloaded: HashSet::new(),
        has_grown: true,
    };
    while std::mem::take(&mut search.has_grown) {
        for function in &original.0.functions {
            for block in &function.blocks {
                search.visit(function, block);
            }
        }
    }

    module.rewrite_code(|writer, instruction| {
        let variable = variable_of(&index, &instruction);
        if is_atomic_write(&instruction) && search.reloaded.contains(&variable) {
            write_with_branch(writer, &index, instruction);
        } else {
            writer.code.push(instruction);
        }
    });
    module.split_blocks_at_labels();
}

fn is_atomic_write(instruction: &Instruction) -> bool {
    instruction.class.opname.starts_with("Atomic") && instruction.class.opcode != Op::AtomicLoad
}

/// The variable that a load or an atomic operation is on.
fn variable_of(index: &Index<'_>, access: &Instruction) -> u32 {
    index.root(id_operand(access, 0))
}

fn write_with_branch(writer: &mut Writer<'_>, index: &Index<'_>, atomic: Instruction) {
    let pointer = id_operand(&atomic, 0);
    let ty = index.pointee(pointer);
    let mut result = match atomic.result_id {
        Some(id) => {
            writer.code.push(atomic);
            id
        }
        // GLSL stores by exchanging in any case.
        None => writer.add(Op::AtomicExchange, ty, atomic.operands),
    };
    let uint = writer.module.integer_type(false);
    if index.scalar_type(ty).is_some_and(|ty| ty.size() == 8) {
        result = writer.apply(Op::UConvert, uint, [result]);
    }
    let unlikely = writer.constant(uint, UNLIKELY_RESULT);
    let bool_type = writer.module.numeric_type(ScalarType::Bool, 1);
    let condition = writer.apply(Op::IEqual, bool_type, [result, unlikely]);
    writer.write_if(condition, |writer| {
        let memory = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::UNIFORM_MEMORY;
        let operands = vec![
            Operand::IdScope(writer.constant(uint, Scope::Device as u32)),
            Operand::IdMemorySemantics(writer.constant(uint, memory.bits())),
        ];
        let barrier = Instruction::new(Op::MemoryBarrier, None, None, operands);
        writer.code.push(barrier);
    });
}

/// Follows the variables that have had an atomic operation since the last `barrier()`, which are *pending*.
struct Search<'a> {
    index: &'a Index<'a>,
    /// Those at the start of each block and of each function, by its id.
    pending_at: HashMap<u32, Variables>,
    /// Those when each function returns.
    pending_after: HashMap<u32, Variables>,
    /// The variables that are loaded while they are pending.
    reloaded: HashSet<u32>,
    has_grown: bool,
}

impl Search<'_> {
    fn visit(&mut self, function: &Function, block: &Block) {
        let function_id = function.def_id().unwrap_or(0);
        let is_first = std::ptr::eq(block, &function.blocks[0]);
        let label = block.label_id().filter(|_| !is_first);
        let start = label.unwrap_or(function_id);
        let mut pending = self.pending_at.get(&start).cloned().unwrap_or_default();
        for instruction in &block.instructions {
            let variable = variable_of(self.index, instruction);
            match instruction.class.opcode {
                Op::ControlBarrier => pending.clear(),
                Op::Load if pending.contains(&variable) => _ = self.reloaded.insert(variable),
                Op::FunctionCall => {
                    let callee = id_operand(instruction, 0);
                    self.has_grown |= add(&mut self.pending_at, callee, &pending);
                    pending = self.pending_after.get(&callee).cloned().unwrap_or_default();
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
                _ if is_atomic_write(instruction) => _ = pending.insert(variable),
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
