//! Builds the [`Reflection`] of a module with one entry point.

use super::usage::Usage;
use super::{Index, Module, id_operand, literal_operand};
use crate::{
    Block, Constant, DataType, Feature, Features, LOOSE_UNIFORM_BLOCK, Reflection, Resource,
    ResourceKind, Result, Scalar, Stage, TextureKind, Varying, bail, ensure,
};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use std::collections::HashMap;

/// The baker keeps the initialiser of a loose uniform `x` in a private variable of this prefix plus `x`.
pub const INITIALIZER_PREFIX: &str = "rhi_initial_";

/// No device has uniform buffers near this size.
const MAX_LOOSE_UNIFORM_BYTES: u64 = 1 << 20;

/// The ids of the variables behind a [`Reflection`].
#[derive(Debug, Default)]
pub struct Variables {
    /// One for each of [`Reflection::resources`].
    pub resources: Vec<u32>,
    /// The block of loose uniforms.
    pub loose_uniforms: Option<u32>,
}

impl Module {
    /// Reflects the module's only entry point.
    pub fn reflect(&self) -> Result<Reflection> {
        Index::new(self).reflect()
    }
}

impl Index<'_> {
    /// The variables that a shader binds.
    pub fn bound_variables(&self) -> Variables {
        let mut variables = Variables::default();
        for (id, class) in self.variables() {
            match class {
                StorageClass::Uniform
                    if self.name(self.pointee(id), None) == LOOSE_UNIFORM_BLOCK =>
                {
                    variables.loose_uniforms = Some(id);
                }
                StorageClass::Uniform
                | StorageClass::UniformConstant
                | StorageClass::StorageBuffer => {
                    variables.resources.push(id);
                }
                _ => {}
            }
        }
        variables
    }

    /// The stage and name of the only entry point.
    pub fn entry_point(&self) -> Result<(Stage, &str)> {
        let [entry] = &self.module.entry_points[..] else {
            bail!(Shader, "expected exactly one entry point")
        };
        let [
            Operand::ExecutionModel(model),
            _,
            Operand::LiteralString(name),
            ..,
        ] = &entry.operands[..]
        else {
            bail!(Shader, "the SPIR-V has a damaged entry point");
        };
        let stage = match model {
            ExecutionModel::Vertex => Stage::Vertex,
            ExecutionModel::TessellationControl => Stage::TessellationControl,
            ExecutionModel::TessellationEvaluation => Stage::TessellationEvaluation,
            ExecutionModel::Geometry => Stage::Geometry,
            ExecutionModel::Fragment => Stage::Fragment,
            ExecutionModel::GLCompute => Stage::Compute,
            other => bail!(Unsupported, "{other:?} shaders are not supported"),
        };
        Ok((stage, name))
    }

    fn reflect(&self) -> Result<Reflection> {
        let (stage, name) = self.entry_point()?;
        let mut required_features = self.declared_features(stage)?;
        let (usages, bound) = (self.usages(), self.bound_variables());
        let of_class = |wanted| {
            self.variables()
                .filter(move |&(_, class)| class == wanted)
                .map(|(id, _)| id)
        };
        let used = |id: &u32| usages.contains_key(id);

        let mut resources = Vec::new();
        for &id in &bound.resources {
            let resource = self.resource(id, usages.get(&id), &bound.resources)?;
            if let Some(usage) = usages.get(&id) {
                add_features(&resource, usage, stage, &mut required_features);
            }
            resources.push(resource);
        }
        let mut shared_memory_size = 0u64;
        for id in of_class(StorageClass::Workgroup).filter(used) {
            shared_memory_size =
                shared_memory_size.saturating_add(packed_size(&self.data_type(self.pointee(id))?));
        }
        let (workgroup_size, workgroup_size_constants) = self.workgroup_size();
        Ok(Reflection {
            stage,
            entry_point: name.into(),
            resources,
            loose_uniforms: bound
                .loose_uniforms
                .map(|id| self.loose_uniforms(id))
                .transpose()?,
            push_constants: of_class(StorageClass::PushConstant)
                .find(used)
                .map(|id| self.block(id))
                .transpose()?,
            constants: self.constants(),
            inputs: self.varyings(of_class(StorageClass::Input).filter(used), stage, true)?,
            outputs: self.varyings(
                of_class(StorageClass::Output).filter(|id| self.in_interface(*id)),
                stage,
                false,
            )?,
            workgroup_size,
            workgroup_size_constants,
            shared_memory_size,
            required_features,
        })
    }

    fn in_interface(&self, id: u32) -> bool {
        self.module
            .entry_points
            .iter()
            .any(|entry| entry.operands.contains(&Operand::IdRef(id)))
    }

    fn block(&self, variable: u32) -> Result<Block> {
        Ok(Block {
            ty: self.data_type(self.innermost(self.pointee(variable)))?,
            initial_data: Vec::new(),
        })
    }

    fn resource(&self, id: u32, usage: Option<&Usage>, all: &[u32]) -> Result<Resource> {
        let (outer, ty) = (self.pointee(id), self.innermost(self.pointee(id)));
        let mut names = [self.name(id, None), ""];
        let kind = match self.opcode(ty) {
            Op::TypeSampler => ResourceKind::Sampler,
            Op::TypeSampledImage => {
                ResourceKind::SampledTexture(self.texture_type(self.operand(ty, 0))?.0)
            }
            Op::TypeImage => match self.texture_type(ty)? {
                (texture, true) => ResourceKind::StorageTexture(texture),
                (texture, false) => ResourceKind::Texture(texture),
            },
            _ => {
                if !self.name(ty, None).is_empty() {
                    names = [self.name(ty, None), self.name(id, None)];
                }
                let is_storage = self.has(ty, None, Decoration::BufferBlock)
                    || self
                        .definition(id)
                        .is_some_and(|i| i.operands[0] == StorageClass::StorageBuffer.into());
                (if is_storage {
                    ResourceKind::StorageBuffer
                } else {
                    ResourceKind::UniformBuffer
                })(self.block(id)?)
            }
        };
        let count = match self.opcode(outer) {
            _ if outer == ty => 1,
            Op::TypeArray if self.operand(outer, 0) == ty && self.opcode(ty) != Op::TypeStruct => {
                self.array_len(outer)?
            }
            _ => bail!(
                Unsupported,
                "`{}`: only textures and samplers form arrays, of one fixed length",
                names[0]
            ),
        };
        let position = |sampler: &u32| all.iter().position(|other| other == sampler);
        let writable = matches!(
            kind,
            ResourceKind::StorageBuffer(_) | ResourceKind::StorageTexture(_)
        );
        Ok(Resource {
            name: names[0].into(),
            instance_name: names[1].into(),
            set: self
                .number(id, None, Decoration::DescriptorSet)
                .unwrap_or(0),
            binding: self.number(id, None, Decoration::Binding).unwrap_or(0),
            count,
            kind,
            used: usage.is_some(),
            read: usage.is_some_and(|usage| usage.read),
            written: usage.is_some_and(|usage| usage.written && writable),
            compared: usage.is_some_and(|usage| usage.compared),
            samplers: usage
                .iter()
                .flat_map(|usage| &usage.samplers)
                .filter_map(position)
                .collect(),
        })
    }

    fn loose_uniforms(&self, variable: u32) -> Result<Block> {
        let mut block = self.block(variable)?;
        let size = block.ty.size();
        ensure!(
            size <= MAX_LOOSE_UNIFORM_BYTES,
            LimitExceeded,
            "loose uniforms take {size} bytes; use a buffer"
        );
        let stores = self
            .code()
            .filter(|instruction| instruction.class.opcode == Op::Store);
        let stored: HashMap<u32, u32> = stores
            .map(|store| (id_operand(store, 0), id_operand(store, 1)))
            .collect();
        for (id, _) in self.variables() {
            let Some(name) = self.name(id, None).strip_prefix(INITIALIZER_PREFIX) else {
                continue;
            };
            let Some((offset, ty)) = block.ty.find(name) else {
                continue;
            };
            let mut pending = vec![stored.get(&id).copied().unwrap_or(self.operand(id, 1))];
            block.initial_data.resize(size as usize, 0);
            let constant = ty.visit_scalars(offset, &mut |offset, scalar| {
                while let Some(parts) = pending.last().and_then(|&value| self.parts(value)) {
                    pending.pop();
                    pending.extend(parts.iter().rev());
                }
                let Some(bits) = pending.pop().and_then(|value| self.bits(value)) else {
                    return false;
                };
                let bytes = &bits.to_le_bytes()[..scalar.size() as usize];
                block.initial_data[offset as usize..][..bytes.len()].copy_from_slice(bytes);
                true
            });
            ensure!(
                constant,
                Shader,
                "the initialiser of the uniform `{name}` is not a constant"
            );
        }
        Ok(block)
    }

    fn constants(&self) -> Vec<Constant> {
        let constant = |id: u32| {
            let ty = self.scalar_type(self.type_of(id))?;
            let (name, default) = (
                self.name(id, None).into(),
                Scalar::from_bits(self.bits(id)?, ty),
            );
            Some(Constant {
                name,
                id: self.number(id, None, Decoration::SpecId)?,
                ty,
                default,
            })
        };
        self.module
            .types_global_values
            .iter()
            .filter_map(|global| constant(global.result_id?))
            .collect()
    }

    /// The workgroup size, and the constant behind each axis. The built-in outranks the execution mode.
    pub(super) fn workgroup_size(&self) -> ([u32; 3], [Option<u32>; 3]) {
        let mut globals = self
            .module
            .types_global_values
            .iter()
            .filter_map(|global| global.result_id);
        let built_in = globals.rfind(|&id| self.built_in(id, None) == Some(BuiltIn::WorkgroupSize));
        let mode = |mode| {
            self.module
                .execution_modes
                .iter()
                .find(|i| i.operands.contains(&Operand::ExecutionMode(mode)))
        };
        let ids = match (
            built_in,
            mode(ExecutionMode::LocalSizeId),
            mode(ExecutionMode::LocalSize),
        ) {
            (Some(id), ..) => [0, 1, 2].map(|axis| self.operand(id, axis)),
            (_, Some(mode), _) => [2, 3, 4].map(|position| id_operand(mode, position)),
            (.., Some(mode)) => {
                return (
                    [2, 3, 4].map(|position| literal_operand(mode, position)),
                    [None; 3],
                );
            }
            _ => return ([1; 3], [None; 3]),
        };
        (
            ids.map(|id| self.bits(id).unwrap_or(0) as u32),
            ids.map(|id| self.number(id, None, Decoration::SpecId)),
        )
    }

    /// The location of a variable, or of the first member of its block. Built-ins have none.
    pub fn location(&self, variable: u32) -> Option<u32> {
        let of_member = || {
            self.number(
                self.innermost(self.pointee(variable)),
                Some(0),
                Decoration::Location,
            )
        };
        self.number(variable, None, Decoration::Location)
            .or_else(of_member)
    }

    fn varyings(
        &self,
        variables: impl Iterator<Item = u32>,
        stage: Stage,
        input: bool,
    ) -> Result<Vec<Varying>> {
        let per_vertex = stage == Stage::TessellationControl
            || input && matches!(stage, Stage::TessellationEvaluation | Stage::Geometry);
        let mut varyings = Vec::new();
        for id in variables {
            let Some(location) = self.location(id) else {
                continue;
            };
            let mut ty = self.pointee(id);
            let per_patch =
                self.has(id, None, Decoration::Patch) || self.has(ty, Some(0), Decoration::Patch);
            if per_vertex && !per_patch {
                ty = self.operand(ty, 0);
            }
            let [component, index] = [Decoration::Component, Decoration::Index]
                .map(|which| self.number(id, None, which).unwrap_or(0));
            let name = self.name(id, None).into();
            varyings.push(Varying {
                name,
                location,
                component,
                index,
                ty: self.data_type(ty)?,
            });
        }
        varyings.sort_by_key(|varying| (varying.location, varying.component));
        Ok(varyings)
    }
}

/// The size of a type that has no stated layout. Drivers may add padding.
fn packed_size(ty: &DataType) -> u64 {
    match ty {
        DataType::Numeric(numeric) => {
            (numeric.scalar.size() * numeric.rows * numeric.columns).into()
        }
        DataType::Array { element, len, .. } => {
            packed_size(element).saturating_mul(len.unwrap_or(0).into())
        }
        DataType::Struct { members } => members
            .iter()
            .map(|member| packed_size(&member.ty))
            .fold(0, u64::saturating_add),
    }
}

fn add_features(resource: &Resource, usage: &Usage, stage: Stage, features: &mut Features) {
    if resource.count > 1 {
        features.insert(Feature::TextureBindingArrays);
    }
    if matches!(
        resource.kind,
        ResourceKind::StorageBuffer(_) | ResourceKind::StorageTexture(_)
    ) {
        features.insert(match stage {
            Stage::Compute => Feature::Compute,
            Stage::Fragment => Feature::FragmentStorage,
            _ if usage.written => Feature::VertexStorageWrites,
            _ => Feature::VertexStorage,
        });
    }
    if let ResourceKind::SampledTexture(ty)
    | ResourceKind::Texture(ty)
    | ResourceKind::StorageTexture(ty) = resource.kind
    {
        let needs = [
            (usage.atomic, Feature::TextureAtomics),
            (ty.kind == TextureKind::D1Array, Feature::Texture1dExtended),
            (ty.kind == TextureKind::CubeArray, Feature::CubeArrays),
            (ty.multisampled, Feature::MultisampleTextures),
            (
                ty.multisampled && ty.kind == TextureKind::D2Array,
                Feature::MultisampleArrays,
            ),
        ];
        features.extend(
            needs
                .into_iter()
                .filter_map(|(is_needed, feature)| is_needed.then_some(feature)),
        );
    }
}
