//! From SPIR-V capabilities to features.

use super::{Index, id_operand};
use crate::{Error, Feature, Features, Result, Stage, bail, ensure, error};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Op};

pub(super) fn device_addresses() -> Error {
    error!(
        Unsupported,
        "buffer device addresses would hide accesses from hazard tracking; bind the buffers instead"
    )
}

impl Index<'_> {
    /// The features that the stage and the declared capabilities need.
    pub(super) fn declared_features(&self, stage: Stage) -> Result<Features> {
        let mut features = Features::from_iter(match stage {
            Stage::Compute => Some(Feature::Compute),
            Stage::TessellationControl | Stage::TessellationEvaluation => {
                Some(Feature::Tessellation)
            }
            Stage::Geometry => Some(Feature::GeometryShader),
            Stage::Vertex | Stage::Fragment => None,
        });
        for operand in self
            .module
            .capabilities
            .iter()
            .flat_map(|instruction| &instruction.operands)
        {
            if let Operand::Capability(capability) = operand
                && let Some(feature) = feature_for(*capability)?
            {
                features.insert(feature);
                if feature.name().starts_with("subgroup") {
                    features.insert(Feature::Subgroups);
                }
            }
        }
        // Vendors' instruction sets come with no capability.
        for import in self
            .module
            .ext_inst_imports
            .iter()
            .flat_map(|instruction| &instruction.operands)
        {
            ensure!(
                *import == "GLSL.std.450".into(),
                Unsupported,
                "the shader uses {import}, which rhi does not support"
            );
        }
        // Nor do the atomic load, store and exchange of floats, which Vulkan has only as an extension.
        for atomic in self
            .code()
            .filter(|instruction| instruction.class.opname.starts_with("Atomic"))
        {
            ensure!(
                self.opcode(self.pointee(id_operand(atomic, 0))) != Op::TypeFloat,
                Unsupported,
                "the shader has an atomic operation on a float, which rhi does not support; keep its bits in a uint"
            );
        }
        if features.contains(Feature::Subgroups) && stage != Stage::Compute {
            features.insert(Feature::GraphicsSubgroups);
        }
        Ok(features)
    }
}

fn feature_for(capability: Capability) -> Result<Option<Feature>> {
    use Capability as C;
    Ok(Some(match capability {
        C::Geometry | C::GeometryPointSize => Feature::GeometryShader,
        C::Tessellation | C::TessellationPointSize => Feature::Tessellation,
        C::Float64 => Feature::Float64,
        C::Int64 => Feature::Int64,
        C::Int64Atomics => Feature::Int64Atomics,
        C::Float16 => Feature::Float16,
        C::Int16 => Feature::Int16,
        C::Int8 => Feature::Int8,
        C::StorageBuffer16BitAccess | C::UniformAndStorageBuffer16BitAccess => Feature::Storage16,
        C::StorageBuffer8BitAccess | C::UniformAndStorageBuffer8BitAccess => Feature::Storage8,
        C::GroupNonUniform => Feature::Subgroups,
        C::GroupNonUniformVote => Feature::SubgroupVote,
        C::GroupNonUniformArithmetic => Feature::SubgroupArithmetic,
        C::GroupNonUniformBallot => Feature::SubgroupBallot,
        C::GroupNonUniformShuffle => Feature::SubgroupShuffle,
        C::GroupNonUniformShuffleRelative => Feature::SubgroupShuffleRelative,
        C::GroupNonUniformClustered => Feature::SubgroupClustered,
        C::GroupNonUniformQuad => Feature::SubgroupQuad,
        C::ClipDistance => Feature::ClipDistance,
        C::CullDistance => Feature::CullDistance,
        C::SampleRateShading | C::InterpolationFunction => Feature::SampleShading,
        C::ImageCubeArray | C::SampledCubeArray => Feature::CubeArrays,
        C::MultiView => Feature::Multiview,
        C::DrawParameters => Feature::DrawParameters,
        C::SampledImageArrayDynamicIndexing | C::StorageImageArrayDynamicIndexing => {
            Feature::TextureBindingArrays
        }
        C::Shader
        | C::Matrix
        | C::Sampled1D
        | C::Image1D
        | C::ImageQuery
        | C::ImageGatherExtended
        | C::DerivativeControl
        | C::StorageImageExtendedFormats
        | C::StorageImageReadWithoutFormat
        | C::StorageImageWriteWithoutFormat
        | C::DemoteToHelperInvocation
        | C::VariablePointers
        | C::VariablePointersStorageBuffer
        | C::VulkanMemoryModel
        | C::VulkanMemoryModelDeviceScope => return Ok(None),
        C::PhysicalStorageBufferAddresses | C::Addresses => return Err(device_addresses()),
        other => bail!(
            Unsupported,
            "the shader uses the SPIR-V capability {other:?}, which rhi does not support"
        ),
    }))
}
