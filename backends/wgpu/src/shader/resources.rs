//! Makes a shader's resources agree with the bind group layouts that wgpu is given.

use super::emit::decorate_with_number;
use crate::bindings::StorageAccess;
use rhi_core::backend::{BindingType, PipelineSpec, Sharing};
use rhi_core::shader::spirv::{Index, Module};
use rspirv::dr::Operand;
use rspirv::spirv::Decoration;

/// A resource's variable, with the place that the core has given it.
struct Resource {
    variable: u32,
    set: u32,
    binding: u32,
}

/// Returns the decoration that best keeps a driver from reordering the accesses to buffers that
/// overlap. naga drops `Aliased`, and Metal's pointers may alias anyway.
fn aliasing_decoration(features: wgpu::Features) -> Option<Decoration> {
    if features.contains(wgpu::Features::MEMORY_DECORATION_VOLATILE) {
        Some(Decoration::Volatile)
    } else if features.contains(wgpu::Features::MEMORY_DECORATION_COHERENT) {
        Some(Decoration::Coherent)
    } else {
        None
    }
}

/// Gives each resource the group, binding and access of its layout entry. For each set,
/// `array_groups` gives the bind group that holds the set's arrays.
pub(super) fn match_layout(
    module: &mut Module,
    spec: &PipelineSpec<'_>,
    array_groups: &[u32],
    features: wgpu::Features,
) {
    let resources = find_resources(&Index::new(module));
    remove_access_decorations(module);

    for Resource {
        variable,
        set,
        binding,
    } in resources
    {
        let entry = &spec.sets[set as usize][binding as usize];
        let group = if entry.count > 1 {
            array_groups[set as usize]
        } else {
            set
        };
        decorate_with_number(module, variable, Decoration::DescriptorSet, group);
        // The odd numbers are left for the samplers that `samplers::split` adds.
        decorate_with_number(module, variable, Decoration::Binding, 2 * binding);

        let is_aliased_buffer =
            entry.ty == BindingType::StorageBuffer && entry.sharing == Sharing::Memory;
        if is_aliased_buffer && let Some(decoration) = aliasing_decoration(features) {
            module.decorate(variable, decoration, None);
        }
        if let BindingType::StorageBuffer | BindingType::StorageTexture(_) = entry.ty {
            let StorageAccess {
                is_readable,
                is_writable,
            } = StorageAccess::of(entry);
            if !is_readable {
                module.decorate(variable, Decoration::NonReadable, None);
            } else if !is_writable {
                module.decorate(variable, Decoration::NonWritable, None);
            }
        }
    }
}

fn find_resources(index: &Index<'_>) -> Vec<Resource> {
    index
        .variables()
        .filter_map(|(variable, _)| {
            Some(Resource {
                variable,
                set: index.number(variable, None, Decoration::DescriptorSet)?,
                binding: index.number(variable, None, Decoration::Binding)?,
            })
        })
        .collect()
}

/// Removes the access that the shader's author declared, since wgpu wants that of the layout.
fn remove_access_decorations(module: &mut Module) {
    let is_access = |operand: &Operand| {
        matches!(
            operand,
            Operand::Decoration(Decoration::NonReadable | Decoration::NonWritable)
        )
    };
    let annotations = &mut module.0.annotations;
    annotations.retain(|annotation| !annotation.operands.iter().any(is_access));
}
