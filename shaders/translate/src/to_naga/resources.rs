//! Makes a shader's resources agree with the bind group layouts that wgpu is given.

use super::TextureBinding;
use super::emit::decorate_with_number;
use rhi_shader::spirv::{Index, Module};
use rspirv::dr::Operand;
use rspirv::spirv::Decoration;

/// A resource's variable, with the place that the core has given it.
struct Resource {
    variable: u32,
    set: u32,
    binding: u32,
}

/// How one binding of a set is declared to wgpu.
#[derive(Clone, Copy)]
pub struct Binding {
    /// The index of its bind group.
    pub group: u32,
    /// What more there is to know of a texture or a sampler.
    pub texture: TextureBinding,
    /// Its access, if it is a storage buffer or a storage texture.
    pub storage: Option<StorageAccess>,
    /// Whether it is a storage buffer that overlaps another.
    pub is_aliased_buffer: bool,
}

/// The ways in which a storage resource is declared as being used.
#[derive(Clone, Copy)]
pub struct StorageAccess {
    /// Whether it may be read.
    pub is_readable: bool,
    /// Whether it may be written.
    pub is_writable: bool,
}

impl StorageAccess {
    /// The least that wgpu takes for a resource which shaders use in these ways.
    pub fn least(is_buffer: bool, is_read: bool, is_written: bool) -> Self {
        Self {
            // wgpu has no write-only buffers, and no resources that allow neither access.
            is_readable: is_read || is_buffer || !is_written,
            is_writable: is_written,
        }
    }
}

/// What keeps a driver from reordering the accesses to buffers that overlap. naga drops `Aliased`,
/// and Metal's pointers may alias anyway.
#[derive(Clone, Copy)]
pub enum Aliasing {
    /// The `Volatile` decoration, which is the better one.
    Volatile,
    /// The `Coherent` decoration.
    Coherent,
}

impl Aliasing {
    fn decoration(self) -> Decoration {
        match self {
            Self::Volatile => Decoration::Volatile,
            Self::Coherent => Decoration::Coherent,
        }
    }
}

/// Gives each resource the group, binding and access of its layout entry.
pub(super) fn match_layout(module: &mut Module, sets: &[Vec<Binding>], aliasing: Option<Aliasing>) {
    let resources = find_resources(&Index::new(module));
    remove_access_decorations(module);

    for Resource {
        variable,
        set,
        binding,
    } in resources
    {
        let declared = sets[set as usize][binding as usize];
        decorate_with_number(module, variable, Decoration::DescriptorSet, declared.group);
        // The odd numbers are left for the samplers that `samplers::split` adds.
        decorate_with_number(module, variable, Decoration::Binding, 2 * binding);

        if declared.is_aliased_buffer
            && let Some(aliasing) = aliasing
        {
            module.decorate(variable, aliasing.decoration(), None);
        }
        if let Some(access) = declared.storage {
            if !access.is_readable {
                module.decorate(variable, Decoration::NonReadable, None);
            } else if !access.is_writable {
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
