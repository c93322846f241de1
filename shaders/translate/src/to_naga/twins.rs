//! Gives a read-only buffer a type of its own, if a written buffer has the same.
//!
//! NVIDIA's Vulkan takes both for read-only otherwise, and a load then misses an earlier store.

use naga::{AddressSpace, GlobalVariable, Span, StorageAccess, Type};
use std::collections::HashSet;

/// `None` for a variable that is no storage buffer.
fn is_written(variable: &GlobalVariable) -> Option<bool> {
    match variable.space {
        AddressSpace::Storage { access } => Some(access.contains(StorageAccess::STORE)),
        _ => None,
    }
}

pub(super) fn separate_types(module: &mut naga::Module) {
    let mut written_types = HashSet::new();
    for (_, variable) in module.global_variables.iter() {
        if is_written(variable) == Some(true) {
            written_types.insert(variable.ty);
        }
    }
    for (_, variable) in module.global_variables.iter_mut() {
        let ty = &module.types[variable.ty];
        // naga wraps every other type in a block of its own, and only those can be loaded whole.
        let is_block = matches!(ty.inner, naga::TypeInner::Struct { .. })
            && ty.inner.is_dynamically_sized(&module.types);
        if is_block && is_written(variable) == Some(false) && written_types.contains(&variable.ty) {
            let twin = Type {
                name: Some(format!("{}_read", ty.name.as_deref().unwrap_or("block"))),
                inner: ty.inner.clone(),
            };
            variable.ty = module.types.insert(twin, Span::UNDEFINED);
        }
    }
}
