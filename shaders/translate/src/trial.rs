//! Translates an entry point as the plainest pipeline would, to learn beforehand which targets can take it.

use crate::glsl::{self, Compiler, Storage};
use crate::table::{self, Construct};
use crate::to_naga::{self, Binding, StorageAccess, TextureBinding, writers};
use crate::{Refusal, normalize};
use rhi_shader::spirv::{Module, Placement, Sampling};
use rhi_shader::{Dialect, Entry, Reflection, Resource, ResourceKind, Result, Target};
use std::collections::HashMap;

/// An entry point with the default value of each constant.
pub struct Trial<'a> {
    entry: &'a Entry,
    specialized: Module,
    reflection: Reflection,
}

/// HLSL for shader model 5.1.
pub struct FxcSource {
    /// The whole text.
    pub text: String,
    /// The name that the entry point has in it.
    pub entry_point: String,
}

impl<'a> Trial<'a> {
    /// Specializes an entry point.
    pub fn new(entry: &'a Entry) -> Result<Self> {
        let mut specialized = Module::parse(&entry.spirv)?;
        specialized.specialize(&HashMap::new());
        let reflection = specialized.reflect()?;
        Ok(Self {
            entry,
            specialized,
            reflection,
        })
    }

    /// Gives the GLSL that a driver for `dialect` would be handed.
    pub fn glsl(&self, dialect: Dialect) -> Result<String> {
        let (dialect, text) = self.entry.glsl_for(dialect)?;
        let mut storage = Vec::new();
        for (number, named) in text.resources.iter().enumerate() {
            if let Some(index) = named.resource {
                storage.push(Storage {
                    number,
                    unit: 0,
                    format: storage_format(&self.reflection.resources[index as usize]),
                    is_aliased: false,
                });
            }
        }
        let stage = glsl::PlacedStage {
            entry: self.entry,
            glsl: text,
            specialized: &self.specialized,
            reflection: &self.reflection,
            constants: &HashMap::new(),
            aliased: &[],
            storage,
        };
        let compiler = Compiler {
            dialect,
            has_first_instance: !dialect.es,
            has_clip_control: true,
        };
        let mut program = glsl::complete(compiler, &[stage], false)?;
        Ok(program.stages.swap_remove(0).text)
    }

    /// Gives the module that wgpu would be handed. Resource `n` of the reflection is at binding `2n` of group 0, and
    /// any loose uniforms come after the last. For WebGPU the push constants are in group 1.
    pub fn naga_module(&self, target: Target) -> Result<naga::Module, Refusal> {
        Ok(self.translate_for_wgpu(target)?.modules.swap_remove(0))
    }

    /// Lists the rows of the table that the entry point relies on. There are none if the target refuses it.
    pub fn constructs(&self, target: Target) -> Vec<Construct> {
        if Target::OPENGL.contains(&target) {
            return self.constructs_for_opengl(target).unwrap_or_default();
        }
        let translation = self.translate_for_wgpu(target);
        translation.map_or(Vec::new(), |translation| translation.constructs)
    }

    fn constructs_for_opengl(&self, target: Target) -> Result<Vec<Construct>, Refusal> {
        let mut module = Module::parse(&self.entry.spirv)?;
        normalize(&mut module)?;
        table::check(&module, target)
    }

    fn translate_for_wgpu(&self, target: Target) -> Result<to_naga::Translation, Refusal> {
        table::check_features(&self.reflection, target)?;
        let resources = &self.reflection.resources;
        let place = |binding: usize, format| Placement {
            set: 0,
            binding: binding as u32,
            format,
        };
        let mut placements = Vec::new();
        let mut bindings = Vec::new();
        // The loose uniforms have the last entry.
        let counts = resources.iter().map(|resource| resource.count).chain([1]);
        let spares = to_naga::spare_bindings(&Vec::from_iter(counts));
        for (index, resource) in resources.iter().enumerate() {
            placements.push(
                resource
                    .used
                    .then(|| place(index, storage_format(resource))),
            );
            bindings.push(Binding {
                texture: texture_binding(resource, spares[index]),
                ..binding(storage_access(resource))
            });
        }
        bindings.push(binding(None));
        let mut module = self.specialized.clone();
        module.place_resources(&placements, Some(place(resources.len(), None)))?;

        let stage = to_naga::PlacedStage {
            entry: self.entry,
            module,
            reflection: &self.reflection,
            placements: &placements,
        };
        let pipeline = to_naga::Pipeline {
            target,
            stages: vec![stage],
            sets: vec![bindings],
            attachment_channels: Vec::new(),
            attachments: to_naga::Attachments::FULL,
            aliasing: None,
            push_constant_group: (target == Target::WebGpu).then_some(1),
        };
        to_naga::translate_stages(&pipeline).map_err(|failure| failure.refusal)
    }

    /// Gives the text that wgpu would hand to the target's compiler. It is empty for Vulkan, which takes none.
    pub fn native_text(&self, target: Target) -> Result<String, Refusal> {
        Self::text_of(&self.naga_module(target)?, target)
    }

    /// Gives that text for a module from [`Trial::naga_module`]. The position of a global variable in the module is
    /// its buffer slot in Metal, and its register space in HLSL.
    pub fn text_of(module: &naga::Module, target: Target) -> Result<String, Refusal> {
        writers::write(module, target)
    }

    /// Gives the HLSL that wgpu would hand to FXC, or `None` if the shader needs features that it lacks with FXC.
    pub fn fxc_source(&self) -> Result<Option<FxcSource>, Refusal> {
        writers::write_for_fxc(&self.naga_module(Target::Direct3d12)?)
    }
}

fn binding(storage: Option<StorageAccess>) -> Binding {
    Binding {
        group: 0,
        texture: TextureBinding::default(),
        storage,
        is_aliased_buffer: false,
    }
}

/// Assumes a texture of several levels, since some lookups can be imitated for only one.
fn texture_binding(resource: &Resource, spare: u32) -> TextureBinding {
    let is_split = (2..=to_naga::MAX_SPLIT_ELEMENTS).contains(&resource.count);
    TextureBinding {
        is_depth: resource.compared,
        sampling: Some(Sampling {
            has_several_levels: true,
            ..Default::default()
        }),
        spare_binding: is_split.then_some(spare),
    }
}

fn storage_format(resource: &Resource) -> Option<&'static str> {
    match resource.kind {
        ResourceKind::StorageTexture(ty) => {
            Some(ty.format_qualifier.unwrap_or(ty.stand_in_format()))
        }
        _ => None,
    }
}

fn storage_access(resource: &Resource) -> Option<StorageAccess> {
    let is_buffer = match resource.kind {
        ResourceKind::StorageBuffer(_) => true,
        ResourceKind::StorageTexture(_) => false,
        _ => return None,
    };
    Some(StorageAccess::least(
        is_buffer,
        resource.read,
        resource.written,
    ))
}
