//! Compares the control barriers in the text for Metal, Direct3D 12 or WebGPU with those of the shader.
//!
//! No barrier for the workgroup may be lost. A memory barrier may become one only where the whole workgroup is sure to
//! arrive. Here that means outside any branch or loop, or in one that has such a barrier in the shader too.

use rhi_shader::spirv::{Index, Module, id_operand};
use rhi_shader::{Entry, Target};
use rspirv::dr::Instruction;
use rspirv::spirv::{MemorySemantics, Op, Scope};
use std::collections::HashSet;

/// How many barriers wait for the whole workgroup.
#[derive(Default)]
struct Counts {
    all: usize,
    /// Those that order shared memory.
    for_shared_memory: usize,
    /// Those that order buffers or images.
    for_resources: usize,
    /// The bodies of branches and loops that have any. For a shader this is an upper bound.
    nested: usize,
}

/// Says how the barriers in `text`, which was written for `target`, differ from those of the entry point.
pub fn compare(entry: &Entry, target: Target, text: &str) -> Result<(), String> {
    let module = Module::parse(&entry.spirv).map_err(|error| error.to_string())?;
    let shader = count_in_shader(&Index::new(&module));
    let written = count_in_text(target, text);
    for (kind, in_shader, in_text) in [
        ("in all", shader.all, written.all),
        (
            "for shared memory",
            shader.for_shared_memory,
            written.for_shared_memory,
        ),
        ("for resources", shader.for_resources, written.for_resources),
    ] {
        if in_text < in_shader {
            return Err(format!(
                "the text has {in_text} workgroup barriers {kind}, and the shader {in_shader}"
            ));
        }
    }
    if written.nested > shader.nested {
        return Err(format!(
            "the text has workgroup barriers in {} branches or loops, and the shader in {}",
            written.nested, shader.nested
        ));
    }
    Ok(())
}

fn count_in_shader(index: &Index<'_>) -> Counts {
    let constant = |barrier: &Instruction, position| index.bits(id_operand(barrier, position));
    let mut counts = Counts::default();
    for function in &index.module.functions {
        // The blocks at which the constructs that have begun will end.
        let mut open_constructs = HashSet::new();
        for block in &function.blocks {
            open_constructs.remove(&block.label_id().unwrap_or(0));
            for instruction in &block.instructions {
                let opcode = instruction.class.opcode;
                if matches!(opcode, Op::SelectionMerge | Op::LoopMerge) {
                    open_constructs.insert(id_operand(instruction, 0));
                }
                if opcode != Op::ControlBarrier
                    || constant(instruction, 0) != Some(Scope::Workgroup as u64)
                {
                    continue;
                }
                let bits = constant(instruction, 2).unwrap_or(0);
                let memory = MemorySemantics::from_bits_truncate(bits as u32);
                let resources = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
                counts.all += 1;
                counts.for_shared_memory +=
                    usize::from(memory.contains(MemorySemantics::WORKGROUP_MEMORY));
                counts.for_resources += usize::from(memory.intersects(resources));
                counts.nested += usize::from(!open_constructs.is_empty());
            }
        }
    }
    counts
}

/// The calls by which a language waits for the workgroup.
struct Calls {
    for_shared_memory: &'static str,
    for_resources: &'static [&'static str],
}

fn calls_of(target: Target) -> Calls {
    match target {
        Target::Metal => Calls {
            for_shared_memory: "threadgroup_barrier(metal::mem_flags::mem_threadgroup)",
            for_resources: &[
                "threadgroup_barrier(metal::mem_flags::mem_device)",
                "threadgroup_barrier(metal::mem_flags::mem_texture)",
            ],
        },
        Target::Direct3d12 => Calls {
            for_shared_memory: "GroupMemoryBarrierWithGroupSync()",
            for_resources: &["DeviceMemoryBarrierWithGroupSync()"],
        },
        _ => Calls {
            for_shared_memory: "workgroupBarrier()",
            for_resources: &["storageBarrier()", "textureBarrier()"],
        },
    }
}

fn count_in_text(target: Target, text: &str) -> Counts {
    let calls = calls_of(target);
    let mut counts = Counts::default();
    // Where each open brace is. The first is that of a function.
    let mut braces = Vec::new();
    let mut bodies = HashSet::new();
    for (position, character) in text.char_indices() {
        match character {
            '{' => braces.push(position),
            '}' => _ = braces.pop(),
            _ => {}
        }
        let rest = &text[position..];
        // WGSL has a load that is wrapped in two barriers.
        if rest.starts_with("workgroupUniformLoad(") {
            counts.all += 2;
            counts.for_shared_memory += 2;
            continue;
        } else if rest.starts_with(calls.for_shared_memory) {
            counts.for_shared_memory += 1;
        } else if calls
            .for_resources
            .iter()
            .any(|call| rest.starts_with(call))
        {
            counts.for_resources += 1;
        } else {
            continue;
        }
        counts.all += 1;
        if let [_function, .., innermost] = braces[..] {
            bodies.insert(innermost);
        }
    }
    counts.nested = bodies.len();
    counts
}
