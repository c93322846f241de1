//! Reflects what a shader binds: its buffers, textures, samplers and loose uniforms.

use super::usage::Usage;
use super::{Index, id_operand};
use crate::{
    Block, DataType, Feature, Features, LOOSE_UNIFORM_BLOCK, Resource, ResourceKind, Result,
    SampleType, Stage, TextureKind, ensure,
};
use rspirv::spirv::{Decoration, Op, StorageClass};
use std::collections::HashMap;

/// The baker keeps the initialiser of a loose uniform `x` in a private variable of this prefix plus `x`.
pub const INITIALIZER_PREFIX: &str = "rhi_initial_";

/// No device has uniform buffers near this size.
const MAX_LOOSE_UNIFORM_BYTES: u64 = 1 << 20;

/// The ids of the variables behind a [`Reflection`](crate::Reflection).
#[derive(Debug, Default)]
pub struct Variables {
    /// The variable of each of [`Reflection::resources`](crate::Reflection::resources), in the same order.
    pub resources: Vec<u32>,
    /// The block of loose uniforms.
    pub loose_uniforms: Option<u32>,
}

impl Index<'_> {
    /// The variables that a shader binds.
    pub fn bound_variables(&self) -> Variables {
        use StorageClass::{StorageBuffer, Uniform, UniformConstant};
        let mut variables = Variables::default();
        for (id, class) in self.variables() {
            if class == Uniform && self.name(self.pointee(id), None) == LOOSE_UNIFORM_BLOCK {
                variables.loose_uniforms = Some(id);
            } else if matches!(class, Uniform | UniformConstant | StorageBuffer) {
                variables.resources.push(id);
            }
        }
        variables
    }

    /// Describes the resource in `variable`. It has no `usage` if the code never refers to it. `all_resources` are
    /// the variables of all resources, in their order.
    pub(super) fn resource(
        &self,
        variable: u32,
        usage: Option<&Usage>,
        all_resources: &[u32],
    ) -> Result<Resource> {
        let kind = self.resource_kind(variable)?;

        // A block goes by the name of its type, and its variable has the instance name.
        let mut name = self.name(variable, None);
        let mut instance_name = "";
        let type_name = self.name(self.innermost(self.pointee(variable)), None);
        if kind.block().is_some() && !type_name.is_empty() {
            instance_name = name;
            name = type_name;
        }

        let used = usage.is_some();
        let unused = Usage::default();
        let usage = usage.unwrap_or(&unused);
        let position_of = |sampler: &u32| all_resources.iter().position(|other| other == sampler);
        let resource = Resource {
            name: name.into(),
            instance_name: instance_name.into(),
            set: self
                .number(variable, None, Decoration::DescriptorSet)
                .unwrap_or(0),
            binding: self
                .number(variable, None, Decoration::Binding)
                .unwrap_or(0),
            count: self.resource_count(variable, name)?,
            used,
            read: usage.read,
            // What cannot be traced counts as a write, even for a resource that cannot be written.
            written: usage.written && kind.is_storage(),
            compared: usage.compared,
            needs_sampler_state: usage.needs_sampler_state,
            samplers: usage.samplers.iter().filter_map(position_of).collect(),
            kind,
        };
        if resource.used && resource.count == 0 {
            check_table(&resource)?;
        }
        Ok(resource)
    }

    fn resource_kind(&self, variable: u32) -> Result<ResourceKind> {
        let ty = self.innermost(self.pointee(variable));
        let kind = match self.opcode(ty) {
            Op::TypeSampler => ResourceKind::Sampler,
            Op::TypeAccelerationStructureKHR => ResourceKind::AccelerationStructure,
            Op::TypeSampledImage => {
                let image = self.image_type(self.operand(ty, 0))?;
                ResourceKind::SampledTexture(image.texture)
            }
            Op::TypeImage => {
                let image = self.image_type(ty)?;
                if image.is_storage {
                    ResourceKind::StorageTexture(image.texture)
                } else {
                    ResourceKind::Texture(image.texture)
                }
            }
            _ if self.is_storage_buffer(variable) => {
                ResourceKind::StorageBuffer(self.block(variable)?)
            }
            _ => ResourceKind::UniformBuffer(self.block(variable)?),
        };
        Ok(kind)
    }

    /// Whether a variable is a storage buffer, or an array of them. Old SPIR-V marks one by decorating its type, and
    /// new SPIR-V by its storage class.
    pub fn is_storage_buffer(&self, variable: u32) -> bool {
        let block = self.innermost(self.pointee(variable));
        let has_storage_class = self
            .definition(variable)
            .is_some_and(|definition| definition.operands[0] == StorageClass::StorageBuffer.into());
        has_storage_class || self.has(block, None, Decoration::BufferBlock)
    }

    /// The length of an array of resources, or 1 for a single one, or 0 for a table.
    fn resource_count(&self, variable: u32, name: &str) -> Result<u32> {
        let ty = self.pointee(variable);
        let element = self.innermost(ty);
        if ty == element {
            return Ok(1);
        }
        ensure!(
            self.operand(ty, 0) == element,
            Unsupported,
            "`{name}`: an array of resources has one dimension"
        );
        if self.opcode(ty) == Op::TypeRuntimeArray {
            return Ok(0);
        }
        self.array_len(ty)
    }

    /// Describes the contents of a buffer or of the push constants.
    pub(super) fn block(&self, variable: u32) -> Result<Block> {
        Ok(Block {
            ty: self.data_type(self.innermost(self.pointee(variable)))?,
            initial_data: Vec::new(),
        })
    }

    /// Describes the block of loose uniforms, with the bytes that their initialisers give.
    pub(super) fn loose_uniforms(&self, variable: u32) -> Result<Block> {
        let mut block = self.block(variable)?;
        let size = block.ty.size();
        ensure!(
            size <= MAX_LOOSE_UNIFORM_BYTES,
            LimitExceeded,
            "loose uniforms take {size} bytes; use a buffer"
        );

        let stored_values = self.stored_values();
        for (holder, _) in self.variables() {
            let Some(name) = self.name(holder, None).strip_prefix(INITIALIZER_PREFIX) else {
                continue;
            };
            let Some((offset, ty)) = block.ty.find(name) else {
                continue;
            };
            // The value is either stored by the code, or is the initialiser in the variable's declaration.
            let value = match stored_values.get(&holder) {
                Some(&stored) => stored,
                None => self.operand(holder, 1),
            };
            block.initial_data.resize(size as usize, 0);
            let is_constant = self.write_constant(value, ty, offset, &mut block.initial_data);
            ensure!(
                is_constant,
                Shader,
                "the initialiser of the uniform `{name}` is not a constant"
            );
        }
        Ok(block)
    }

    /// For each pointer that the code stores through, the value of the last such store.
    fn stored_values(&self) -> HashMap<u32, u32> {
        self.code()
            .filter(|instruction| instruction.class.opcode == Op::Store)
            .map(|store| (id_operand(store, 0), id_operand(store, 1)))
            .collect()
    }

    /// Writes `value` into `data` from the offset `base`, in the layout of `ty`. Returns false if it is no constant.
    fn write_constant(&self, value: u32, ty: &DataType, base: u64, data: &mut [u8]) -> bool {
        // The parts of the value that are still to be written, with the next one last.
        let mut pending = vec![value];
        ty.visit_scalars(base, &mut |offset, scalar| {
            let Some(bits) = self.pop_scalar(&mut pending) else {
                return false;
            };
            let start = offset as usize;
            let size = scalar.size() as usize;
            data[start..start + size].copy_from_slice(&bits.to_le_bytes()[..size]);
            true
        })
    }

    /// Takes the next scalar from a stack of constants, opening composites on the way.
    fn pop_scalar(&self, pending: &mut Vec<u32>) -> Option<u64> {
        loop {
            let constant = pending.pop()?;
            match self.parts(constant) {
                Some(parts) => pending.extend(parts.iter().rev()),
                None => return self.bits(constant),
            }
        }
    }
}

/// Fails unless a table can fill an array of open length.
fn check_table(resource: &Resource) -> Result<()> {
    let name = &resource.name;
    let is_fillable = match resource.kind {
        ResourceKind::SampledTexture(ty) | ResourceKind::Texture(ty) => {
            let is_plain = ty.sample_type == SampleType::Float
                && !ty.multisampled
                && ty.kind != TextureKind::Buffer;
            is_plain && !resource.compared
        }
        ResourceKind::StorageBuffer(_) => !resource.written,
        _ => false,
    };
    ensure!(
        is_fillable,
        Unsupported,
        "`{name}` is an array of open length, which can hold only textures of floats that are sampled without a \
         comparison, or storage buffers that are only read; give it a length, or reach the buffers by their addresses"
    );
    Ok(())
}

/// The features that a device needs for `stage` to use a resource in this way.
pub(super) fn features_for_resource(resource: &Resource, usage: &Usage, stage: Stage) -> Features {
    use ResourceKind::{SampledTexture, StorageTexture, Texture};
    let mut features = Features::default();
    if resource.count == 0 {
        features.insert(Feature::Bindless);
    }
    if resource.count > 1 && usage.has_variable_index {
        features.insert(match resource.kind.block() {
            Some(_) => Feature::BufferBindingArrays,
            None => Feature::TextureBindingArrays,
        });
    }
    if resource.kind.is_storage() {
        features.insert(match stage {
            Stage::Compute => Feature::Compute,
            Stage::Fragment => Feature::FragmentStorage,
            _ if stage.is_ray_tracing() => Feature::RayTracing,
            _ if usage.written => Feature::VertexStorageWrites,
            _ => Feature::VertexStorage,
        });
    }
    if let SampledTexture(texture) | Texture(texture) | StorageTexture(texture) = resource.kind {
        if usage.atomic {
            features.insert(Feature::TextureAtomics);
        }
        if texture.multisampled {
            features.insert(Feature::MultisampleTextures);
        }
        match texture.kind {
            TextureKind::D1Array => features.insert(Feature::Texture1dExtended),
            TextureKind::D2Array if texture.multisampled => {
                features.insert(Feature::MultisampleArrays)
            }
            TextureKind::CubeArray => features.insert(Feature::CubeArrays),
            TextureKind::Buffer => features.insert(Feature::BufferTextures),
            _ => {}
        }
    }
    features
}
