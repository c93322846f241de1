//! Gives each `coherent` or `volatile` resource the decoration that its target has, if it needs one.

use crate::Refusal;
use crate::memory_model::{class_of, is_atomic};
use rhi_shader::Target;
use rhi_shader::spirv::{Index, Module, id_operand};
use rspirv::spirv::{Decoration, Op, StorageClass};

/// The stronger of the two decorations that a variable, or any member within it, has.
fn decoration_of(index: &Index<'_>, variable: u32) -> Option<Decoration> {
    let types = index.types_within([index.pointee(variable)]);
    let is_on_member = |decoration| {
        types.iter().any(|&ty| {
            let mut members = 0..index.members(ty).count() as u32;
            members.any(|member| index.has(ty, Some(member), decoration))
        })
    };
    [Decoration::Volatile, Decoration::Coherent]
        .into_iter()
        .find(|&decoration| index.has(variable, None, decoration) || is_on_member(decoration))
}

/// Says whether any resource is meant to show one invocation what another writes.
pub(super) fn has_coherent_resources(index: &Index<'_>) -> bool {
    index
        .variables_in(StorageClass::StorageBuffer)
        .chain(index.variables_in(StorageClass::Uniform))
        .chain(index.variables_in(StorageClass::UniformConstant))
        .any(|variable| decoration_of(index, variable).is_some())
}

/// One workgroup can rely on the writes of another only after a barrier and an atomic operation on a resource.
fn may_signal_other_workgroups(index: &Index<'_>) -> bool {
    let has_barrier = index
        .code()
        .any(|instruction| instruction.class.opcode == Op::MemoryBarrier);
    let has_signal = index.code().any(|instruction| {
        is_atomic(instruction)
            && class_of(index, id_operand(instruction, 0)) != Some(StorageClass::Workgroup)
    });
    has_barrier && has_signal
}

/// naga reads the decorations only on a variable, and takes them only on a storage buffer. Within a workgroup, every
/// target's barriers are enough without them.
pub(super) fn match_target(module: &mut Module, target: Target) -> Result<(), Refusal> {
    let index = Index::new(module);
    if !has_coherent_resources(&index) {
        return Ok(());
    }
    let signals = may_signal_other_workgroups(&index);
    let uses = |opcode| index.code().any(|other| other.class.opcode == opcode);
    let shares_texels = signals && uses(Op::ImageRead) && uses(Op::ImageWrite);

    let mut kept = Vec::new();
    for (variable, class) in index.variables() {
        let Some(decoration) = decoration_of(&index, variable) else {
            continue;
        };
        if class == StorageClass::UniformConstant && shares_texels {
            return Err(Refusal::new(
                "a coherent image through which workgroups may pass data",
                "pass the data in a coherent buffer, or read it in a later dispatch",
            ));
        }
        if !index.is_storage_buffer(variable) {
            continue;
        }
        let is_needed = signals || decoration == Decoration::Volatile;
        match target {
            Target::Metal | Target::WebGpu if !is_needed => {}
            Target::WebGpu => {
                return Err(Refusal::new(
                    "a buffer that is volatile, or coherent among workgroups",
                    "remove the qualifier, and use atomic operations on what workgroups share",
                ));
            }
            Target::Metal | Target::Direct3d12 => kept.push((variable, Decoration::Coherent)),
            _ => kept.push((variable, decoration)),
        }
    }
    module.remove_decoration(Decoration::Coherent);
    module.remove_decoration(Decoration::Volatile);
    for (variable, decoration) in kept {
        module.decorate(variable, decoration, None);
    }
    Ok(())
}
