//! Builds the [`Reflection`] of a module with one entry point. `resources` does the part for what is bound.

use super::resources::features_for_resource;
use super::usage::Usage;
use super::{Index, Module, id_operand, literal_operand};
use crate::{Block, Constant, DataType, Reflection, Result, Scalar, Stage, Varying, bail};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass};
use std::collections::HashMap;

impl Module {
    /// Reflects the module's only entry point.
    pub fn reflect(&self) -> Result<Reflection> {
        Index::new(self).reflect()
    }
}

/// The size of a workgroup along each axis.
pub(super) struct WorkgroupSize {
    pub invocations: [u32; 3],
    /// The `constant_id` of the specialization constant that sets each axis, if one does.
    pub constants: [Option<u32>; 3],
}

impl Index<'_> {
    /// The stage and name of the only entry point.
    pub fn entry_point(&self) -> Result<(Stage, &str)> {
        let [entry_point] = &self.module.entry_points[..] else {
            bail!(Shader, "expected exactly one entry point")
        };
        let [
            Operand::ExecutionModel(model),
            _,
            Operand::LiteralString(name),
            ..,
        ] = &entry_point.operands[..]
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
            ExecutionModel::TaskEXT => Stage::Task,
            ExecutionModel::MeshEXT => Stage::Mesh,
            ExecutionModel::RayGenerationKHR => Stage::RayGeneration,
            ExecutionModel::AnyHitKHR => Stage::AnyHit,
            ExecutionModel::ClosestHitKHR => Stage::ClosestHit,
            ExecutionModel::MissKHR => Stage::Miss,
            ExecutionModel::IntersectionKHR => Stage::Intersection,
            ExecutionModel::CallableKHR => Stage::Callable,
            other => bail!(Unsupported, "{other:?} shaders are not supported"),
        };
        Ok((stage, name))
    }

    fn reflect(&self) -> Result<Reflection> {
        let (stage, name) = self.entry_point()?;
        let mut required_features = self.declared_features(stage)?;
        self.check_undeclared_extensions()?;
        required_features.extend(self.feature_for_float_atomics()?);
        let usages = self.usages();
        let bound = self.bound_variables();

        let mut resources = Vec::new();
        for &variable in &bound.resources {
            let usage = usages.get(&variable);
            let resource = self.resource(variable, usage, &bound.resources)?;
            if let Some(usage) = usage {
                required_features.extend(features_for_resource(&resource, usage, stage));
            }
            resources.push(resource);
        }

        let shared_memory_size = self.size_of_variables(StorageClass::Workgroup, &usages)?;
        let loose_uniforms = match bound.loose_uniforms {
            Some(variable) => Some(self.loose_uniforms(variable)?),
            None => None,
        };
        let addresses = self.usage_of_addresses();
        let workgroup_size = self.workgroup_size();
        Ok(Reflection {
            stage,
            entry_point: name.into(),
            resources,
            loose_uniforms,
            push_constants: self.used_block(StorageClass::PushConstant, &usages)?,
            shader_record: self.used_block(StorageClass::ShaderRecordBufferKHR, &usages)?,
            constants: self
                .global_ids()
                .filter_map(|id| self.specialization_constant(id))
                .collect(),
            inputs: self.inputs(stage, &usages)?,
            outputs: self.outputs(stage)?,
            workgroup_size: workgroup_size.invocations,
            workgroup_size_constants: workgroup_size.constants,
            shared_memory_size,
            required_features,
            reads_addresses: addresses.read,
            writes_addresses: addresses.written,
        })
    }

    /// The variables of one storage class that the code refers to.
    fn used_variables(
        &self,
        class: StorageClass,
        usages: &HashMap<u32, Usage>,
    ) -> impl Iterator<Item = u32> {
        self.variables_in(class)
            .filter(|variable| usages.contains_key(variable))
    }

    fn used_block(
        &self,
        class: StorageClass,
        usages: &HashMap<u32, Usage>,
    ) -> Result<Option<Block>> {
        let variable = self.used_variables(class, usages).next();
        variable.map(|variable| self.block(variable)).transpose()
    }

    pub(super) fn size_of_variables(
        &self,
        class: StorageClass,
        usages: &HashMap<u32, Usage>,
    ) -> Result<u64> {
        let mut size = 0u64;
        for variable in self.used_variables(class, usages) {
            let ty = self.data_type(self.pointee(variable))?;
            size = size.saturating_add(packed_size(&ty));
        }
        Ok(size)
    }

    /// Describes the global `id`, if it is a specialization constant.
    fn specialization_constant(&self, id: u32) -> Option<Constant> {
        let constant_id = self.number(id, None, Decoration::SpecId)?;
        let ty = self.scalar_type(self.type_of(id))?;
        Some(Constant {
            name: self.name(id, None).into(),
            id: constant_id,
            ty,
            default: Scalar::from_bits(self.bits(id)?, ty),
        })
    }

    /// Finds the workgroup size. SPIR-V has three ways to state it, and the built-in outranks the execution modes.
    pub(super) fn workgroup_size(&self) -> WorkgroupSize {
        // The first two operands of an execution mode are the function and the mode itself.
        const MODE_OPERANDS: [usize; 3] = [2, 3, 4];
        let from_constants = |axes: [u32; 3]| WorkgroupSize {
            invocations: axes.map(|id| self.bits(id).unwrap_or(0) as u32),
            constants: axes.map(|id| self.number(id, None, Decoration::SpecId)),
        };

        let is_built_in = |&id: &u32| self.built_in(id, None) == Some(BuiltIn::WorkgroupSize);
        if let Some(vector) = self.global_ids().rfind(is_built_in) {
            return from_constants([0, 1, 2].map(|axis| self.operand(vector, axis)));
        }
        if let Some(mode) = self.execution_mode(ExecutionMode::LocalSizeId) {
            return from_constants(MODE_OPERANDS.map(|position| id_operand(mode, position)));
        }
        let invocations = match self.execution_mode(ExecutionMode::LocalSize) {
            Some(mode) => MODE_OPERANDS.map(|position| literal_operand(mode, position)),
            None => [1; 3],
        };
        WorkgroupSize {
            invocations,
            constants: [None; 3],
        }
    }

    pub(super) fn execution_mode(&self, mode: ExecutionMode) -> Option<&Instruction> {
        let mut declarations = self.module.execution_modes.iter();
        declarations
            .find(|declaration| declaration.operands.contains(&Operand::ExecutionMode(mode)))
    }

    /// The location of a variable, or of the first member of its block. Built-ins have none.
    pub fn location(&self, variable: u32) -> Option<u32> {
        let block = self.innermost(self.pointee(variable));
        self.number(variable, None, Decoration::Location)
            .or_else(|| self.number(block, Some(0), Decoration::Location))
    }

    /// The inputs that the code reads.
    fn inputs(&self, stage: Stage, usages: &HashMap<u32, Usage>) -> Result<Vec<Varying>> {
        let are_arrayed = matches!(
            stage,
            Stage::TessellationControl | Stage::TessellationEvaluation | Stage::Geometry
        );
        self.varyings(
            self.used_variables(StorageClass::Input, usages),
            are_arrayed,
        )
    }

    /// The outputs that the entry point lists, whether the code writes them or not.
    fn outputs(&self, stage: Stage) -> Result<Vec<Varying>> {
        let is_listed = |&variable: &u32| {
            let mut entry_points = self.module.entry_points.iter();
            entry_points.any(|entry_point| entry_point.operands.contains(&Operand::IdRef(variable)))
        };
        let are_arrayed = matches!(stage, Stage::TessellationControl | Stage::Mesh);
        self.varyings(
            self.variables_in(StorageClass::Output).filter(is_listed),
            are_arrayed,
        )
    }

    /// Describes those of `variables` that have a location, in the order of their locations. If they `are_arrayed`,
    /// each is an array with an element for each vertex, unless it belongs to the whole patch.
    fn varyings(
        &self,
        variables: impl Iterator<Item = u32>,
        are_arrayed: bool,
    ) -> Result<Vec<Varying>> {
        let mut varyings = Vec::new();
        for variable in variables {
            let Some(location) = self.location(variable) else {
                continue;
            };
            let mut ty = self.pointee(variable);
            let is_per_patch = self.has(variable, None, Decoration::Patch)
                || self.has(ty, Some(0), Decoration::Patch);
            if are_arrayed && !is_per_patch {
                ty = self.operand(ty, 0);
            }
            varyings.push(Varying {
                name: self.name(variable, None).into(),
                location,
                component: self
                    .number(variable, None, Decoration::Component)
                    .unwrap_or(0),
                index: self.number(variable, None, Decoration::Index).unwrap_or(0),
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
