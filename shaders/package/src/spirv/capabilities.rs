//! Finds the features that a module's stage and capabilities need, and refuses what rhi does not support.

use super::{Index, id_operand};
use crate::{Feature, Features, Result, ScalarType, Stage, bail, ensure};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Op, StorageClass};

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
        if !matches!(stage, Stage::Geometry | Stage::Mesh)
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
            if stage < Stage::Compute {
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
        let converts_address = |instruction: &Instruction| {
            instruction.class.opcode == Op::ConvertUToAccelerationStructureKHR
        };
        ensure!(
            !self.code().any(converts_address),
            Unsupported,
            "the shader makes an acceleration structure of an address, which rhi does not support; bind the structure"
        );
        Ok(())
    }

    /// Finds an atomic operation on a float in shared memory.
    pub fn shared_float_atomic(&self) -> Option<&Instruction> {
        let shared = Vec::from_iter(self.variables_in(StorageClass::Workgroup));
        self.code().find(|instruction| {
            let pointer = id_operand(instruction, 0);
            instruction.class.opname.starts_with("Atomic")
                && self.opcode(self.pointee(pointer)) == Op::TypeFloat
                && shared.contains(&self.root(pointer))
        })
    }

    /// No capability announces the atomic load, store and exchange of floats.
    pub(super) fn feature_for_float_atomics(&self) -> Result<Option<Feature>> {
        let mut feature = None;
        for instruction in self.code() {
            let pointer = id_operand(instruction, 0);
            if instruction.class.opname.starts_with("Atomic")
                && let Some(ScalarType::Float(bits)) = self.scalar_type(self.pointee(pointer))
            {
                ensure!(
                    bits == 32 && self.opcode(pointer) != Op::ImageTexelPointer,
                    Unsupported,
                    "the shader has an atomic operation on a float that is in a texture or has not 32 bits, \
                     which rhi does not support; keep its bits in a uint"
                );
                feature = Some(Feature::FloatAtomics);
            }
        }
        Ok(feature)
    }
}

fn feature_for_stage(stage: Stage) -> Option<Feature> {
    match stage {
        Stage::Compute => Some(Feature::Compute),
        Stage::TessellationControl | Stage::TessellationEvaluation => Some(Feature::Tessellation),
        Stage::Geometry => Some(Feature::GeometryShader),
        Stage::Task | Stage::Mesh => Some(Feature::MeshShaders),
        _ => stage.is_ray_tracing().then_some(Feature::RayTracing),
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
        C::CooperativeMatrixKHR => Feature::CooperativeMatrices,
        C::DotProduct
        | C::DotProductInput4x8BitPacked
        | C::DotProductInput4x8Bit
        | C::DotProductInputAll => Feature::IntegerDotProducts,
        C::AtomicFloat32AddEXT => Feature::FloatAtomics,
        C::PhysicalStorageBufferAddresses => Feature::BufferAddresses,
        C::RuntimeDescriptorArray
        | C::ShaderNonUniform
        | C::SampledImageArrayNonUniformIndexing
        | C::StorageImageArrayNonUniformIndexing
        | C::StorageBufferArrayNonUniformIndexing
        | C::UniformBufferArrayNonUniformIndexing => Feature::Bindless,
        C::MeshShadingEXT => Feature::MeshShaders,
        C::RayQueryKHR => Feature::RayQueries,
        C::RayTracingKHR => Feature::RayTracing,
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
        | C::RayTraversalPrimitiveCullingKHR
        | C::VariablePointers
        | C::VariablePointersStorageBuffer
        | C::VulkanMemoryModel
        | C::VulkanMemoryModelDeviceScope => return Ok(None),

        other => bail!(
            Unsupported,
            "the shader uses the SPIR-V capability {other:?}, which rhi does not support"
        ),
    };
    Ok(Some(feature))
}
