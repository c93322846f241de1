//! Restates each barrier so that what naga writes for it waits for the right invocations.
//!
//! naga keeps only the kinds of memory that a barrier names, and guesses its scope from those. For Metal and WGSL it
//! also writes every memory barrier, or fence, as one that waits for the whole workgroup. That is sound only where the
//! whole workgroup arrives. Elsewhere a fence is left to a later barrier, dropped if nothing can tell, or refused.

use super::coherence::has_coherent_resources;
use super::inspect::{blocks_by_label, branch_targets};
use super::uniformity::divergent_blocks;
use crate::Refusal;
use crate::memory_model::{
    ALL_MEMORY, class_of, is_atomic, is_storage_buffer, semantics, write_barrier,
};
use rhi_shader::spirv::{Index, Module, Writer, id_operand, ids};
use rhi_shader::{Stage, Target};
use rspirv::dr::{Block, Instruction};
use rspirv::spirv::{MemorySemantics, Op, Scope, StorageClass};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

const SHARED: MemorySemantics = MemorySemantics::WORKGROUP_MEMORY;
/// The bit by which naga knows a barrier for one subgroup.
const SUBGROUP: MemorySemantics = MemorySemantics::SUBGROUP_MEMORY;

#[derive(Clone, Copy)]
struct Barrier {
    /// The invocations that wait for each other. A fence has none.
    waits_for: Option<Scope>,
    memory: MemorySemantics,
}

impl Barrier {
    fn of(index: &Index<'_>, instruction: &Instruction) -> Option<Self> {
        let first_scope = index.bits(id_operand(instruction, 0));
        let (waits_for, position) = match instruction.class.opcode {
            Op::MemoryBarrier => (None, 1),
            Op::ControlBarrier if first_scope == Some(Scope::Subgroup as u64) => {
                (Some(Scope::Subgroup), 2)
            }
            Op::ControlBarrier => (Some(Scope::Workgroup), 2),
            _ => return None,
        };
        let mut memory = semantics(index, instruction, position) & ALL_MEMORY;
        // A barrier that names no memory would vanish from HLSL and WGSL.
        if waits_for.is_some() && memory.is_empty() {
            memory = SHARED;
        }
        // naga orders memory for the whole device only if buffers are named.
        let is_for_workgroup = first_scope == Some(Scope::Workgroup as u64);
        if waits_for.is_none()
            && memory.contains(MemorySemantics::IMAGE_MEMORY)
            && !is_for_workgroup
        {
            memory |= MemorySemantics::UNIFORM_MEMORY;
        }
        Some(Self { waits_for, memory })
    }

    fn write(self, writer: &mut Writer<'_>) {
        write_barrier(writer, self.waits_for, Scope::Workgroup, self.memory);
    }
}

/// Where an instruction is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    block: u32,
    position: usize,
}

/// Rewrites the barriers of a stage for a target.
pub(super) fn match_target(
    module: &mut Module,
    stage: Stage,
    target: Target,
) -> Result<(), Refusal> {
    if !module.0.all_inst_iter().any(is_barrier) {
        return Ok(());
    }
    let original = module.clone();
    let index = Index::new(&original);
    let planner = Planner {
        index: &index,
        blocks: blocks_by_label(&original),
        divergent: OnceCell::new(),
        stage,
        target,
    };
    let plan = planner.plan()?;

    let mut place = Place {
        block: 0,
        position: 0,
    };
    module.rewrite_code(|writer, instruction| {
        let block = writer.label.unwrap_or(0);
        if block != place.block {
            place = Place { block, position: 0 };
        }
        if !is_barrier(&instruction) {
            writer.code.push(instruction);
        } else if let Some(barrier) = plan.get(&place) {
            barrier.write(writer);
        }
        place.position += 1;
    });
    Ok(())
}

fn is_barrier(instruction: &Instruction) -> bool {
    matches!(
        instruction.class.opcode,
        Op::ControlBarrier | Op::MemoryBarrier
    )
}

struct Planner<'a> {
    index: &'a Index<'a>,
    blocks: HashMap<u32, &'a Block>,
    /// Few shaders need this.
    divergent: OnceCell<HashSet<u32>>,
    stage: Stage,
    target: Target,
}

impl Planner<'_> {
    /// Returns the barrier to write at each place that keeps one.
    fn plan(&self) -> Result<HashMap<Place, Barrier>, Refusal> {
        let mut plan = HashMap::new();
        let mut added_memory = Vec::new();
        let functions = &self.index.module.functions;
        for code in functions.iter().flat_map(|function| &function.blocks) {
            let block = code.label_id().unwrap_or(0);
            for (position, instruction) in code.instructions.iter().enumerate() {
                let Some(barrier) = Barrier::of(self.index, instruction) else {
                    continue;
                };
                let place = Place { block, position };
                if barrier.memory.is_empty() {
                    continue;
                }
                if let Some(direct) = self.direct_form(barrier) {
                    plan.insert(place, direct);
                } else if let Some(later) = self.next_workgroup_barriers(place) {
                    added_memory.extend(later.into_iter().map(|later| (later, barrier.memory)));
                } else if self.is_reached_by_all(block) {
                    let waits_for = Some(Scope::Workgroup);
                    let memory = barrier.memory;
                    plan.insert(place, Barrier { waits_for, memory });
                } else if self.can_be_observed(barrier.memory) {
                    // A barrier has no id, so the line of what comes before it stands in.
                    let mut before = code.instructions[..position].iter().rev();
                    let id = before.find_map(|earlier| earlier.result_id);
                    return Err(self.refusal(barrier).at(id));
                }
            }
        }
        for (place, memory) in added_memory {
            if let Some(barrier) = plan.get_mut(&place) {
                barrier.memory |= memory;
            }
        }
        Ok(plan)
    }

    /// Returns what to give naga, if the target has this barrier.
    fn direct_form(&self, barrier: Barrier) -> Option<Barrier> {
        let Barrier { waits_for, memory } = barrier;
        match (waits_for, self.target) {
            _ if self.stage != Stage::Compute => None,
            (Some(Scope::Workgroup), _) | (None, Target::WgpuVulkan | Target::Direct3d12) => {
                Some(barrier)
            }
            (Some(_), Target::WgpuVulkan) => Some(Barrier {
                waits_for,
                memory: memory | SUBGROUP,
            }),
            // The lanes of a wave run in step.
            (Some(_), Target::Direct3d12) => Some(Barrier {
                waits_for: None,
                memory,
            }),
            // naga's `simdgroup_barrier` orders only shared memory.
            (Some(_), Target::Metal) if memory == SHARED || !has_coherent_resources(self.index) => {
                Some(Barrier {
                    waits_for,
                    memory: SUBGROUP,
                })
            }
            _ => None,
        }
    }

    fn is_workgroup_barrier(&self, instruction: &Instruction) -> bool {
        Barrier::of(self.index, instruction)
            .is_some_and(|barrier| barrier.waits_for == Some(Scope::Workgroup))
    }

    fn is_reached_by_all(&self, block: u32) -> bool {
        if self.stage != Stage::Compute {
            return false;
        }
        let mut code = self.blocks[&block].instructions.iter();
        let divergent = || self.divergent.get_or_init(|| divergent_blocks(self.index));
        code.any(|instruction| self.is_workgroup_barrier(instruction))
            || !divergent().contains(&block)
    }

    /// Finds the barriers that can do the work of the one at `start`. That takes every path from it to come to a
    /// workgroup barrier, or to the shader's end, before it touches memory that others can see.
    fn next_workgroup_barriers(&self, start: Place) -> Option<Vec<Place>> {
        let entry_function = id_operand(self.index.module.entry_points.first()?, 1);
        let is_in_entry_point = self.index.module.functions.iter().any(|function| {
            let mut labels = function.blocks.iter().map(Block::label_id);
            function.def_id() == Some(entry_function) && labels.any(|id| id == Some(start.block))
        });

        let mut found = Vec::new();
        let mut visited = HashSet::new();
        let mut pending = vec![start];
        'paths: while let Some(Place { block, position }) = pending.pop() {
            let code = self.blocks[&block];
            for (position, instruction) in code.instructions.iter().enumerate().skip(position) {
                if self.is_workgroup_barrier(instruction) {
                    found.push(Place { block, position });
                    continue 'paths;
                }
                let returns = matches!(instruction.class.opcode, Op::Return | Op::ReturnValue);
                if self.may_touch_visible_memory(instruction) || (returns && !is_in_entry_point) {
                    return None;
                }
            }
            for block in branch_targets(code) {
                if self.blocks.contains_key(&block) && visited.insert(block) {
                    pending.push(Place { block, position: 0 });
                }
            }
        }
        Some(found)
    }

    fn may_touch_visible_memory(&self, instruction: &Instruction) -> bool {
        let is_visible = |pointer| match class_of(self.index, pointer) {
            Some(StorageClass::Workgroup | StorageClass::StorageBuffer) => true,
            Some(StorageClass::Uniform) => {
                let root = self.index.bases(pointer).last().unwrap_or(pointer);
                is_storage_buffer(self.index, root)
            }
            _ => false,
        };
        match instruction.class.opcode {
            Op::FunctionCall | Op::ImageRead | Op::ImageWrite => true,
            Op::AccessChain | Op::InBoundsAccessChain => false,
            _ => is_atomic(instruction) || ids(instruction).any(is_visible),
        }
    }

    /// Says whether an invocation can learn in what order another wrote to these kinds of memory.
    fn can_be_observed(&self, memory: MemorySemantics) -> bool {
        let index = self.index;
        if memory.contains(SHARED) && index.variables_in(StorageClass::Workgroup).count() > 0 {
            return true;
        }
        let atomics = index.code().filter(|instruction| is_atomic(instruction));
        let results: HashSet<u32> = atomics.filter_map(|atomic| atomic.result_id).collect();
        let reads_atomics = index.code().flat_map(ids).any(|id| results.contains(&id));
        memory != SHARED && (reads_atomics || has_coherent_resources(index))
    }

    fn refusal(&self, barrier: Barrier) -> Refusal {
        if self.stage != Stage::Compute {
            return Refusal::new(
                "a memory barrier between accesses that other invocations can see",
                "remove the barrier, and read the results in a later pass",
            );
        }
        let kind = match barrier.waits_for {
            Some(_) => "subgroup",
            None => "memory",
        };
        Refusal::new(
            format!("a {kind} barrier that only some invocations of a workgroup may reach"),
            "move it out of the branch or loop",
        )
    }
}
