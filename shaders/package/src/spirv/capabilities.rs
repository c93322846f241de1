//! Finds the features that a module's stage and capabilities need, and refuses what rhi does not support.

use super::{Index, id_operand};
use crate::{Error, Feature, Features, Result, Stage, bail, ensure, error};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Op, StorageClass};

/// The error for a shader that uses buffer device addresses.
pub(super) fn device_addresses_error() -> Error {
    error!(
        Unsupported,
        "buffer device addresses would hide accesses from hazard tracking; bind the buffers instead"
    )
}

impl Index<'_> {
    /// The capabilities that the module declares.
    pub(super) fn capabilities(&self) -> impl DoubleEndedIterator<Item = Capability> {
        let declarations = self.module.capabilities.iter();
        declarations.filter_map(|declaration| match declaration.operands[..] {
            [Operand::Capability(capability)] => Some(capability),
            _ => None,
        })
    }

    /// The features that the stage and the declared capabilities need.
    pub(super) fn declared_features(&self, stage: Stage) -> Result<Features> {
        let mut features = Features::from_iter(feature_for_stage(stage));
        for capability in self.capabilities() {
            features.extend(feature_for_capability(capability)?);
        }

        if self
            .built_in_variable(StorageClass::Input, BuiltIn::PointCoord)
            .is_some()
        {
            features.insert(Feature::PointSize);
        }

        let has_output = |built_in| {
            self.built_in_variable(StorageClass::Output, built_in)
                .is_some()
        };
        if has_output(BuiltIn::ViewportIndex) {
            features.insert(Feature::MultipleViewports);
        }
        if stage != Stage::Geometry
            && (has_output(BuiltIn::ViewportIndex) || has_output(BuiltIn::Layer))
        {
            features.insert(Feature::VertexLayer);
        }
        ensure!(
            !has_output(BuiltIn::PrimitiveShadingRateKHR),
            Unsupported,
            "the shader writes `gl_PrimitiveShadingRateEXT`, which rhi does not support; set the rate of its pipeline"
        );
        // Each kind of subgroup operation builds on the basic ones.
        if features
            .iter()
            .any(|feature| feature.name().starts_with("subgroup"))
        {
            features.insert(Feature::Subgroups);
            if stage != Stage::Compute {
                features.insert(Feature::GraphicsSubgroups);
            }
        }
        Ok(features)
    }

    /// Refuses the unsupported instructions that no capability announces.
    pub(super) fn check_undeclared_extensions(&self) -> Result<()> {
        // Vendors have instruction sets of their own.
        for declaration in &self.module.ext_inst_imports {
            for import in &declaration.operands {
                ensure!(
                    *import == "GLSL.std.450".into(),
                    Unsupported,
                    "the shader uses {import}, which rhi does not support"
                );
            }
        }
        // Vulkan has the atomic load, store and exchange of floats only as an extension.
        for instruction in self.code() {
            if instruction.class.opname.starts_with("Atomic") {
                let target_type = self.pointee(id_operand(instruction, 0));
                ensure!(
                    self.opcode(target_type) != Op::TypeFloat,
                    Unsupported,
                    "the shader has an atomic operation on a float, which rhi does not support; keep its bits in a uint"
                );
            }
        }
        Ok(())
    }
}

fn feature_for_stage(stage: Stage) -> Option<Feature> {
    match stage {
        Stage::Compute => Some(Feature::Compute),
        Stage::TessellationControl | Stage::TessellationEvaluation => Some(Feature::Tessellation),
        Stage::Geometry => Some(Feature::GeometryShader),
        Stage::Vertex | Stage::Fragment => None,
    }
}

/// The feature that a capability needs, if it needs one. Fails for a capability that rhi does not support.
pub(super) fn feature_for_capability(capability: Capability) -> Result<Option<Feature>> {
    use Capability as C;
    let feature = match capability {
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
        C::MultiViewport | C::ShaderViewportIndex => Feature::MultipleViewports,
        C::ShaderLayer | C::ShaderViewportIndexLayerEXT => Feature::VertexLayer,
        C::FragmentShadingRateKHR => Feature::ShadingRate,
        C::SampledBuffer | C::ImageBuffer => Feature::BufferTextures,
        C::UniformBufferArrayDynamicIndexing | C::StorageBufferArrayDynamicIndexing => {
            Feature::BufferBindingArrays
        }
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
        C::PhysicalStorageBufferAddresses | C::Addresses => return Err(device_addresses_error()),
        other => bail!(
            Unsupported,
            "the shader uses the SPIR-V capability {other:?}, which rhi does not support"
        ),
    };
    Ok(Some(feature))
}
