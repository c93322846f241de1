//! Restates each barrier so that what naga writes for it waits for the right invocations.
//!
//! naga keeps only the kinds of memory that a barrier names, and guesses its scope from those. For Metal and WGSL it
//! also writes every memory barrier, or fence, as one that waits for the whole workgroup. That is sound only where the
//! whole workgroup arrives. Elsewhere a fence is left to a later barrier, dropped if nothing can tell, or refused.

use super::coherence::has_coherent_resources;
use super::inspect::{blocks_by_label, branch_targets};
use super::uniformity::divergent_blocks;
use crate::Refusal;
use crate::memory_model::{ALL_MEMORY, class_of, is_atomic, semantics, write_barrier};
use rhi_shader::spirv::{Index, Module, Walk, Writer, id_operand, ids};
use rhi_shader::{Stage, Target};
use rspirv::dr::{Block, Instruction};
use rspirv::spirv::{MemorySemantics, Op, Scope, StorageClass};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

const SHARED: MemorySemantics = MemorySemantics::WORKGROUP_MEMORY;
/// The bit by which naga knows a barrier for one subgroup.
const SUBGROUP: MemorySemantics = MemorySemantics::SUBGROUP_MEMORY;

/// The search for a later barrier gives up after this many instructions, which keeps huge shaders quick.
const MAX_SEARCH_LEN: usize = 512;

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
    if !module.0.walk().any(is_barrier) {
        return Ok(());
    }
    let original = module.clone();
    let index = Index::new(&original);
    let plan = Planner::new(&original, &index, stage, target).plan()?;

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
    entry_point_blocks: HashSet<u32>,
    /// The whole workgroup reaches these, or the shader is wrong already.
    blocks_with_workgroup_barriers: HashSet<u32>,
    /// Few shaders need this.
    divergent: OnceCell<HashSet<u32>>,
    has_coherent_resources: bool,
    /// The kinds of memory in which an invocation can learn in what order another wrote.
    observable: MemorySemantics,
    stage: Stage,
    target: Target,
}

fn is_workgroup_barrier(index: &Index<'_>, instruction: &Instruction) -> bool {
    is_barrier(instruction)
        && Barrier::of(index, instruction)
            .is_some_and(|barrier| barrier.waits_for == Some(Scope::Workgroup))
}

fn observable_memory(index: &Index<'_>) -> MemorySemantics {
    let atomics = index.code().filter(|instruction| is_atomic(instruction));
    let results: HashSet<u32> = atomics.filter_map(|atomic| atomic.result_id).collect();
    let reads_atomics = index.code().flat_map(ids).any(|id| results.contains(&id));
    let has_shared_memory = index.variables_in(StorageClass::Workgroup).count() > 0;

    let mut memory = MemorySemantics::empty();
    memory.set(ALL_MEMORY, reads_atomics || has_coherent_resources(index));
    memory.set(SHARED, has_shared_memory);
    memory
}

/// Says whether `code` starts with a fence for a subgroup, and then a barrier for it that does the same and more.
fn starts_with_needless_fence(index: &Index<'_>, code: &[Instruction]) -> bool {
    let mut steps = code.iter().filter(|step| step.class.opcode != Op::Line);
    let (Some(fence), Some(next)) = (steps.next(), steps.next()) else {
        return false;
    };
    fence.class.opcode == Op::MemoryBarrier
        && index.bits(id_operand(fence, 0)) == Some(Scope::Subgroup as u64)
        && next.class.opcode == Op::ControlBarrier
        && semantics(index, next, 2).contains(semantics(index, fence, 1) & ALL_MEMORY)
}

impl<'a> Planner<'a> {
    fn new(module: &'a Module, index: &'a Index<'a>, stage: Stage, target: Target) -> Self {
        let entry_point = module.0.entry_points.first();
        let entry_function = entry_point.map(|entry_point| id_operand(entry_point, 1));
        let mut entry_point_blocks = HashSet::new();
        let mut blocks_with_workgroup_barriers = HashSet::new();
        for function in &module.0.functions {
            for block in &function.blocks {
                if function.def_id() == entry_function {
                    entry_point_blocks.extend(block.label_id());
                }
                let mut code = block.instructions.iter();
                if code.any(|instruction| is_workgroup_barrier(index, instruction)) {
                    blocks_with_workgroup_barriers.extend(block.label_id());
                }
            }
        }
        Self {
            index,
            blocks: blocks_by_label(module),
            entry_point_blocks,
            blocks_with_workgroup_barriers,
            divergent: OnceCell::new(),
            has_coherent_resources: has_coherent_resources(index),
            observable: observable_memory(index),
            stage,
            target,
        }
    }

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
                let rest = &code.instructions[position..];
                if barrier.memory.is_empty() || starts_with_needless_fence(self.index, rest) {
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
                } else if self.observable.intersects(barrier.memory) {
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
            (Some(_), Target::Metal) if memory == SHARED || !self.has_coherent_resources => {
                Some(Barrier {
                    waits_for,
                    memory: SUBGROUP,
                })
            }
            _ => None,
        }
    }

    fn is_reached_by_all(&self, block: u32) -> bool {
        let divergent = || self.divergent.get_or_init(|| divergent_blocks(self.index));
        self.stage == Stage::Compute
            && (self.blocks_with_workgroup_barriers.contains(&block)
                || !divergent().contains(&block))
    }

    /// Finds the barriers that can do the work of the one at `start`. That takes every path from it to come to a
    /// workgroup barrier, or to the shader's end, before it touches memory that others can see.
    fn next_workgroup_barriers(&self, start: Place) -> Option<Vec<Place>> {
        let is_in_entry_point = self.entry_point_blocks.contains(&start.block);
        let mut searched = 0;
        let mut found = Vec::new();
        let mut visited = HashSet::new();
        let mut pending = vec![start];
        'paths: while let Some(Place { block, position }) = pending.pop() {
            let code = self.blocks[&block];
            for (position, instruction) in code.instructions.iter().enumerate().skip(position) {
                searched += 1;
                if searched > MAX_SEARCH_LEN {
                    return None;
                }
                if is_workgroup_barrier(self.index, instruction) {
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
                let root = self.index.root(pointer);
                self.index.is_storage_buffer(root)
            }
            _ => false,
        };
        match instruction.class.opcode {
            Op::FunctionCall | Op::ImageRead | Op::ImageWrite => true,
            Op::AccessChain | Op::InBoundsAccessChain => false,
            _ => is_atomic(instruction) || ids(instruction).any(is_visible),
        }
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
