//! Makes the resources of a WGSL module agree with the bind group layouts that wgpu is given.

use super::super::{Aliasing, Pipeline, PlacedStage, StorageAccess};
use super::code::{NO_SPAN, unnamed};
use naga::{
    AddressSpace, Handle, ImageClass, MemoryDecorations, Module, ResourceBinding, StorageFormat,
    Type, TypeInner, UniqueArena,
};
use rhi_shader::spirv::Placement;

/// Gives each resource the group, binding, access and format of its layout entry.
pub(super) fn match_layout(module: &mut Module, stage: &PlacedStage<'_>, pipeline: &Pipeline<'_>) {
    for (_, variable) in module.global_variables.iter_mut() {
        // A resource that the pipeline has no place for is left with none, which validation refuses.
        let as_written = variable.binding.take();
        let Some(placement) = as_written.and_then(|binding| placement_of(binding, stage)) else {
            continue;
        };
        let declared = pipeline.sets[placement.set as usize][placement.binding as usize];
        variable.binding = Some(ResourceBinding {
            group: declared.group,
            binding: 2 * placement.binding,
        });

        if declared.is_aliased_buffer {
            variable.memory_decorations |= match pipeline.aliasing {
                Some(Aliasing::Volatile) => MemoryDecorations::VOLATILE,
                Some(Aliasing::Coherent) => MemoryDecorations::COHERENT,
                None => MemoryDecorations::empty(),
            };
        }
        let Some(storage) = declared.storage else {
            continue;
        };
        let types = &mut module.types;
        if let AddressSpace::Storage { access } = &mut variable.space {
            *access = naga_access(storage);
            if !storage.is_writable {
                variable.ty = without_atomics(types, variable.ty);
            }
        } else {
            variable.ty = storage_texture_type(types, variable.ty, storage, placement.format);
        }
    }
}

fn placement_of(binding: ResourceBinding, stage: &PlacedStage<'_>) -> Option<Placement> {
    let mut resources = stage.reflection.resources.iter();
    let position = resources.position(|resource| {
        resource.set == binding.group && resource.binding == binding.binding
    })?;
    stage.placements[position]
}

fn naga_access(storage: StorageAccess) -> naga::StorageAccess {
    let mut access = naga::StorageAccess::empty();
    access.set(naga::StorageAccess::LOAD, storage.is_readable);
    access.set(naga::StorageAccess::STORE, storage.is_writable);
    access
}

/// The type with a plain integer for each atomic one. WGSL allows no atomics in a buffer that is only read, and naga
/// loads both in the same way.
fn without_atomics(types: &mut UniqueArena<Type>, ty: Handle<Type>) -> Handle<Type> {
    let mut plain = types[ty].clone();
    match &mut plain.inner {
        TypeInner::Atomic(scalar) => plain = unnamed(TypeInner::Scalar(*scalar)),
        TypeInner::Array { base, .. } => *base = without_atomics(types, *base),
        TypeInner::Struct { members, .. } => {
            for member in members {
                member.ty = without_atomics(types, member.ty);
            }
        }
        _ => {}
    }
    types.insert(plain, NO_SPAN)
}

/// The type of a storage texture, or of an array of them, with the access and the format of its layout entry.
fn storage_texture_type(
    types: &mut UniqueArena<Type>,
    ty: Handle<Type>,
    storage: StorageAccess,
    qualifier: Option<&str>,
) -> Handle<Type> {
    let mut inner = types[ty].inner.clone();
    match &mut inner {
        TypeInner::BindingArray { base, .. } => {
            *base = storage_texture_type(types, *base, storage, qualifier);
        }
        TypeInner::Image {
            class: ImageClass::Storage { format, access },
            ..
        } => {
            if !access.contains(naga::StorageAccess::ATOMIC) || !storage.is_writable {
                *access = naga_access(storage);
            }
            // SPIR-V has no name for this format, so the reflection leaves it to the texture that is bound.
            if *format == StorageFormat::Bgra8Unorm
                && let Some(bound) = qualifier.and_then(float_format)
            {
                *format = bound;
            }
        }
        _ => {}
    }
    types.insert(unnamed(inner), NO_SPAN)
}

/// The format that a GLSL qualifier names, if its texels read as floats.
fn float_format(qualifier: &str) -> Option<StorageFormat> {
    Some(match qualifier {
        "r8" => StorageFormat::R8Unorm,
        "rg8" => StorageFormat::Rg8Unorm,
        "rgba8" => StorageFormat::Rgba8Unorm,
        "r8_snorm" => StorageFormat::R8Snorm,
        "rg8_snorm" => StorageFormat::Rg8Snorm,
        "rgba8_snorm" => StorageFormat::Rgba8Snorm,
        "r16" => StorageFormat::R16Unorm,
        "rg16" => StorageFormat::Rg16Unorm,
        "rgba16" => StorageFormat::Rgba16Unorm,
        "r16_snorm" => StorageFormat::R16Snorm,
        "rg16_snorm" => StorageFormat::Rg16Snorm,
        "rgba16_snorm" => StorageFormat::Rgba16Snorm,
        "r16f" => StorageFormat::R16Float,
        "rg16f" => StorageFormat::Rg16Float,
        "rgba16f" => StorageFormat::Rgba16Float,
        "r32f" => StorageFormat::R32Float,
        "rg32f" => StorageFormat::Rg32Float,
        "rgba32f" => StorageFormat::Rgba32Float,
        "rgb10_a2" => StorageFormat::Rgb10a2Unorm,
        "r11f_g11f_b10f" => StorageFormat::Rg11b10Ufloat,
        _ => return None,
    })
}
