//! Restates what single accesses promise to other invocations, in the terms of GLSL's memory model.
//!
//! Neither SPIRV-Cross nor naga reads the scope or the ordering of an access. What they do read are barriers, and the
//! `Coherent` and `Volatile` decorations of a whole variable.

use crate::Refusal;
use rhi_shader::ScalarType;
use rhi_shader::spirv::{Index, Module, Walk, Writer, id_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{
    Decoration, ImageOperands, MemoryAccess, MemorySemantics, Op, Scope, StorageClass,
};
use std::collections::HashMap;

/// The kinds of memory that a barrier can name.
pub(crate) const ALL_MEMORY: MemorySemantics = MemorySemantics::UNIFORM_MEMORY
    .union(MemorySemantics::WORKGROUP_MEMORY)
    .union(MemorySemantics::IMAGE_MEMORY);

/// The options with which an access to a texel asks to be seen by other invocations, or to see theirs.
pub(crate) const SHARED_TEXEL: ImageOperands = ImageOperands::MAKE_TEXEL_AVAILABLE
    .union(ImageOperands::MAKE_TEXEL_VISIBLE)
    .union(ImageOperands::NON_PRIVATE_TEXEL);

/// The options of a texture operation. Any other instruction has none.
pub(crate) fn texture_options(instruction: &Instruction) -> ImageOperands {
    for operand in &instruction.operands {
        if let Operand::ImageOperands(options) = *operand {
            return options;
        }
    }
    ImageOperands::empty()
}

pub(crate) fn is_atomic(instruction: &Instruction) -> bool {
    instruction.class.opname.starts_with("Atomic")
}

/// The storage class that a pointer leads into.
pub(crate) fn class_of(index: &Index<'_>, pointer: u32) -> Option<StorageClass> {
    match index.definition(index.type_of(pointer))?.operands[..] {
        [Operand::StorageClass(class), ..] => Some(class),
        _ => None,
    }
}

/// Reads the constant in one operand as memory semantics.
pub(crate) fn semantics(
    index: &Index<'_>,
    instruction: &Instruction,
    position: usize,
) -> MemorySemantics {
    let bits = index.bits(id_operand(instruction, position));
    MemorySemantics::from_bits_truncate(bits.unwrap_or(0) as u32)
}

/// Writes a barrier that orders these kinds of memory. It also waits for the invocations of `waits_for`, if given.
pub(crate) fn write_barrier(
    writer: &mut Writer<'_>,
    waits_for: Option<Scope>,
    scope: Scope,
    memory: MemorySemantics,
) {
    let uint = writer.module.integer_type(false);
    let mut operands = Vec::new();
    for scope in waits_for.into_iter().chain([scope]) {
        operands.push(Operand::IdScope(writer.constant(uint, scope as u32)));
    }
    let semantics = memory | MemorySemantics::ACQUIRE_RELEASE;
    let semantics = writer.constant(uint, semantics.bits());
    operands.push(Operand::IdMemorySemantics(semantics));
    let opcode = match waits_for {
        Some(_) => Op::ControlBarrier,
        None => Op::MemoryBarrier,
    };
    let barrier = Instruction::new(opcode, None, None, operands);
    writer.code.push(barrier);
}

/// Moves the promises of loads and stores to their variables, and those of atomic operations to barriers.
pub(crate) fn simplify(module: &mut Module) -> Result<(), Refusal> {
    let has_promises = |instruction: &Instruction| {
        is_atomic(instruction)
            || instruction.operands.iter().any(is_memory_access)
            || texel_decoration(instruction).is_some()
    };
    if !module.0.walk().any(has_promises) {
        return Ok(());
    }
    let original = module.clone();
    let index = Index::new(&original);
    check_signs(&index)?;

    let mut decorations = HashMap::new();
    let mut decorate = |variables: Vec<u32>, decoration| {
        for variable in variables {
            let strongest = decorations.entry(variable).or_insert(decoration);
            if decoration == Decoration::Volatile {
                *strongest = decoration;
            }
        }
    };
    module.rewrite_code(|writer, mut instruction| {
        if is_atomic(&instruction) {
            return write_with_barriers(writer, &index, instruction);
        }
        if let Some(position) = instruction.operands.iter().position(is_memory_access) {
            let accesses = instruction.operands.split_off(position);
            for decoration in accesses.iter().flat_map(decorations_for) {
                let pointer = id_operand(&instruction, 0);
                decorate(buffers_behind(&index, pointer), decoration);
            }
        }
        if let Some(decoration) = texel_decoration(&instruction) {
            let image = id_operand(&instruction, 0);
            decorate(images_behind(&index, image), decoration);
        }
        writer.code.push(instruction);
    });
    // Going by the variables keeps the output the same from run to run.
    for (variable, _) in index.variables() {
        if let Some(&decoration) = decorations.get(&variable) {
            module.decorate(variable, decoration, None);
        }
    }
    Ok(())
}

fn is_memory_access(operand: &Operand) -> bool {
    matches!(operand, Operand::MemoryAccess(_))
}

fn decorations_for(operand: &Operand) -> Option<Decoration> {
    let &Operand::MemoryAccess(access) = operand else {
        return None;
    };
    let shares = MemoryAccess::MAKE_POINTER_AVAILABLE
        | MemoryAccess::MAKE_POINTER_VISIBLE
        | MemoryAccess::NON_PRIVATE_POINTER;
    if access.contains(MemoryAccess::VOLATILE) {
        Some(Decoration::Volatile)
    } else if access.intersects(shares) {
        Some(Decoration::Coherent)
    } else {
        None
    }
}

fn texel_decoration(instruction: &Instruction) -> Option<Decoration> {
    if !matches!(instruction.class.opcode, Op::ImageRead | Op::ImageWrite) {
        return None;
    }
    let options = texture_options(instruction);
    if options.contains(ImageOperands::VOLATILE_TEXEL) {
        Some(Decoration::Volatile)
    } else if options.intersects(SHARED_TEXEL) {
        Some(Decoration::Coherent)
    } else {
        None
    }
}

/// The variables that a storage texture may have been loaded from.
fn images_behind(index: &Index<'_>, image: u32) -> Vec<u32> {
    if index.opcode(image) == Op::Load
        && let Some(root) = index.bases(index.operand(image, 0)).last()
        && index.opcode(root) == Op::Variable
    {
        return vec![root];
    }
    let variables = index.variables_in(StorageClass::UniformConstant);
    let has_its_type =
        |&variable: &u32| index.innermost(index.pointee(variable)) == index.type_of(image);
    variables.filter(has_its_type).collect()
}

/// The storage buffers that a pointer may lead into.
fn buffers_behind(index: &Index<'_>, pointer: u32) -> Vec<u32> {
    let root = index.root(pointer);
    let is_known = index.opcode(root) == Op::Variable;
    let mut buffers = Vec::new();
    for (variable, class) in index.variables() {
        let may_be_root = variable == root || (!is_known && class_of(index, root) == Some(class));
        if may_be_root && index.is_storage_buffer(variable) {
            buffers.push(variable);
        }
    }
    buffers
}

/// Writes an atomic operation, with a barrier before it if it releases and one after it if it acquires.
fn write_with_barriers(writer: &mut Writer<'_>, index: &Index<'_>, atomic: Instruction) {
    let semantics = semantics(index, &atomic, 2);
    let memory = semantics & ALL_MEMORY;
    let both = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
    let orders = |side| !memory.is_empty() && semantics.intersects(both | side);
    let scope = match index.bits(id_operand(&atomic, 1)) {
        Some(bits) if bits == Scope::Workgroup as u64 || bits == Scope::Subgroup as u64 => {
            Scope::Workgroup
        }
        _ => Scope::Device,
    };
    if orders(MemorySemantics::RELEASE) {
        write_barrier(writer, None, scope, memory);
    }
    writer.code.push(atomic);
    if orders(MemorySemantics::ACQUIRE) {
        write_barrier(writer, None, scope, memory);
    }
}

/// Refuses an atomic minimum or maximum whose sign is not that of its memory, which is all that a translator looks at.
fn check_signs(index: &Index<'_>) -> Result<(), Refusal> {
    for instruction in index.code() {
        let scalar = instruction.result_type.and_then(|ty| index.scalar_type(ty));
        if let (Op::AtomicSMin | Op::AtomicSMax, Some(ScalarType::Uint(_)))
        | (Op::AtomicUMin | Op::AtomicUMax, Some(ScalarType::Int(_))) =
            (instruction.class.opcode, scalar)
        {
            let refusal = Refusal::new(
                "an atomic minimum or maximum whose sign differs from that of its memory",
                "declare the memory with the type of the operand",
            );
            return Err(refusal.at(instruction.result_id));
        }
    }
    Ok(())
}
