//! Removes the declarations and capabilities that an entry point does not use.
//!
//! rust-gpu declares the same capabilities for a whole crate, and Slang and DXC declare some just in case. Each would
//! demand a feature of the device, or have the shader refused.

use super::{Index, Module, Walk, id_operand, ids, literal_operand};
use crate::ScalarType;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{
    BuiltIn, Capability, Dim, ExecutionModel, GlslStd450Op, Op, Scope, StorageClass,
};
use std::collections::HashSet;

impl Module {
    /// Removes the plain constants that nothing refers to, which would keep their types.
    fn remove_unused_constants(&mut self) {
        let index = Index::new(self);
        let mut used = HashSet::new();
        for instruction in index.code().chain(&self.0.execution_modes) {
            used.extend(ids(instruction));
        }
        for annotation in &self.0.annotations {
            used.extend(ids(annotation).skip(1));
        }

        // A declaration comes before its uses, so going backwards sees all of those first.
        let mut unused = HashSet::new();
        for global in self.0.types_global_values.iter().rev() {
            let is_plain = global.class.opname.starts_with("Constant");
            if let Some(id) = global.result_id
                && (is_plain || global.class.opcode == Op::Undef)
                && !used.contains(&id)
                // The workgroup size takes effect with no reference to it.
                && index.built_in(id, None).is_none()
            {
                unused.insert(id);
            } else {
                used.extend(ids(global));
            }
        }
        self.remove(&unused);
    }

    /// Removes each capability that the only entry point is known not to use, with the extension that brought it.
    pub(super) fn remove_unused_capabilities(&mut self) {
        self.remove_needless_non_uniform();
        self.remove_unused_constants();
        self.remove_unused_types();
        let index = Index::new(self);
        let uses = Uses::new(&index);

        let mut kept = Vec::new();
        let mut removed_extensions = HashSet::new();
        let mut seen = HashSet::new();
        let mut pending: Vec<Capability> = index.capabilities().rev().collect();
        while let Some(capability) = pending.pop() {
            if !seen.insert(capability) {
                continue;
            }
            if uses.may_need(capability) {
                kept.push(Operand::Capability(capability));
            } else {
                // It also declared those that it builds on, which may be needed.
                let operand = Operand::Capability(capability);
                pending.extend(operand.required_capabilities());
                removed_extensions.extend(operand.required_extensions());
            }
        }
        let mut needed_extensions = uses.extensions;
        needed_extensions.extend(kept.iter().flat_map(Operand::required_extensions));

        for extension in removed_extensions.difference(&needed_extensions) {
            self.remove_extension(extension);
        }
        let declaration = |operand| Instruction::new(Op::Capability, None, None, vec![operand]);
        self.0.capabilities = kept.into_iter().map(declaration).collect();
    }
}

/// What the instructions and operands of a module ask for.
struct Uses<'a> {
    index: &'a Index<'a>,
    model: Option<ExecutionModel>,
    /// Each capability that SPIR-V's grammar lists as enabling one of them.
    capabilities: HashSet<Capability>,
    /// Each extension that it lists likewise.
    extensions: HashSet<&'static str>,
}

impl<'a> Uses<'a> {
    fn new(index: &'a Index<'a>) -> Self {
        let entry_point = index.module.entry_points.first();
        let model = match entry_point.and_then(|entry_point| entry_point.operands.first()) {
            Some(&Operand::ExecutionModel(model)) => Some(model),
            _ => None,
        };
        let mut capabilities = HashSet::new();
        let mut extensions = HashSet::new();
        for instruction in index.module.walk() {
            if instruction.class.opcode == Op::Capability {
                continue;
            }
            capabilities.extend(instruction.class.capabilities);
            extensions.extend(instruction.class.extensions);
            for operand in &instruction.operands {
                // The other stages need a further capability to choose a layer.
                if *operand == BuiltIn::Layer.into() && model == Some(ExecutionModel::Geometry) {
                    continue;
                }
                capabilities.extend(operand.required_capabilities());
                extensions.extend(operand.required_extensions());
            }
        }
        Self {
            index,
            model,
            capabilities,
            extensions,
        }
    }

    /// False only if the capability is certain to be unused. The grammar tells that for some. For others the
    /// specification has a rule in words, and one with no rule here is kept.
    fn may_need(&self, capability: Capability) -> bool {
        use Capability as C;
        use ExecutionModel::{Geometry, TessellationControl, TessellationEvaluation};
        let index = self.index;
        let is_listed = |capability| self.capabilities.contains(&capability);
        match capability {
            C::Float16 => self.has_scalar(|scalar| scalar == ScalarType::Float(16)),
            C::Float64 => self.has_scalar(|scalar| scalar == ScalarType::Float(64)),
            C::Int8 => self.has_integer(8),
            C::Int16 => self.has_integer(16),
            C::Int64 => self.has_integer(64),
            C::StorageBuffer8BitAccess
            | C::UniformAndStorageBuffer8BitAccess
            | C::StoragePushConstant8 => self.has_integer(8),
            C::StorageBuffer16BitAccess
            | C::UniformAndStorageBuffer16BitAccess
            | C::StoragePushConstant16
            | C::StorageInputOutput16 => self.has_scalar(|scalar| scalar.bits() == 16),
            C::Int64Atomics => self.has_wide_atomic(),
            C::GeometryPointSize => self.model == Some(Geometry),
            C::TessellationPointSize => {
                matches!(
                    self.model,
                    Some(TessellationControl | TessellationEvaluation)
                )
            }
            // The grammar lists it for built-ins that other stages have too.
            C::MeshShadingEXT => {
                matches!(
                    self.model,
                    Some(
                        ExecutionModel::TaskEXT
                            | ExecutionModel::MeshEXT
                            | ExecutionModel::Fragment
                    )
                ) && is_listed(capability)
            }
            C::InterpolationFunction => self.has_interpolation_function(),
            C::VariablePointers | C::VariablePointersStorageBuffer => {
                index.variable_pointers().next().is_some() || self.passes_shared_pointer()
            }
            C::DotProductInput4x8BitPacked | C::DotProductInput4x8Bit | C::DotProductInputAll => {
                is_listed(C::DotProduct)
            }
            // The grammar lists both for what the two have in common.
            C::RayQueryKHR => {
                index
                    .global_ids()
                    .any(|id| index.opcode(id) == Op::TypeRayQueryKHR)
                    || (is_listed(capability) && !self.is_ray_tracing())
            }
            C::RayTracingKHR => self.is_ray_tracing(),
            C::GroupNonUniform => is_listed(capability) || self.has_subgroup_scope(),

            C::SampledCubeArray | C::ImageCubeArray => {
                self.has_image(|image| image.dim == Dim::DimCube && image.is_arrayed)
            }
            C::SampledBuffer | C::ImageBuffer => {
                self.has_image(|image| image.dim == Dim::DimBuffer)
            }
            C::SampledRect | C::ImageRect => self.has_image(|image| image.dim == Dim::DimRect),
            C::StorageImageMultisample | C::ImageMSArray => {
                self.has_image(|image| image.is_multisampled && !image.is_sampled)
            }
            C::SampledImageArrayDynamicIndexing
            | C::StorageImageArrayDynamicIndexing
            | C::UniformBufferArrayDynamicIndexing
            | C::StorageBufferArrayDynamicIndexing
            | C::UniformTexelBufferArrayDynamicIndexing
            | C::StorageTexelBufferArrayDynamicIndexing
            | C::InputAttachmentArrayDynamicIndexing => !index.resource_arrays().is_empty(),
            C::SampledImageArrayNonUniformIndexing
            | C::StorageImageArrayNonUniformIndexing
            | C::UniformBufferArrayNonUniformIndexing
            | C::StorageBufferArrayNonUniformIndexing
            | C::UniformTexelBufferArrayNonUniformIndexing
            | C::StorageTexelBufferArrayNonUniformIndexing
            | C::InputAttachmentArrayNonUniformIndexing => is_listed(C::ShaderNonUniform),
            C::RuntimeDescriptorArray => {
                let mut arrays = index.resource_arrays().into_iter();
                arrays.any(|array| index.opcode(index.pointee(array)) == Op::TypeRuntimeArray)
            }

            C::Geometry
            | C::GeometryStreams
            | C::Tessellation
            | C::TransformFeedback
            | C::ClipDistance
            | C::CullDistance
            | C::SampleRateShading
            | C::MultiView
            | C::MultiViewport
            | C::ShaderLayer
            | C::ShaderViewportIndex
            | C::ShaderViewportIndexLayerEXT
            | C::DrawParameters
            | C::DeviceGroup
            | C::DemoteToHelperInvocation
            | C::GroupNonUniformVote
            | C::GroupNonUniformArithmetic
            | C::GroupNonUniformBallot
            | C::GroupNonUniformShuffle
            | C::GroupNonUniformShuffleRelative
            | C::GroupNonUniformClustered
            | C::GroupNonUniformQuad
            | C::SubgroupBallotKHR
            | C::SubgroupVoteKHR
            | C::ImageGatherExtended
            | C::InputAttachment
            | C::SparseResidency
            | C::MinLod
            | C::ShaderNonUniform
            | C::Linkage
            | C::StencilExportEXT
            | C::ShaderClockKHR
            | C::AtomicFloat32AddEXT
            | C::AtomicFloat64AddEXT
            | C::AtomicFloat32MinMaxEXT
            | C::AtomicFloat64MinMaxEXT
            | C::FragmentShadingRateKHR
            | C::FragmentBarycentricKHR
            | C::FragmentShaderPixelInterlockEXT
            | C::FragmentShaderSampleInterlockEXT
            | C::CooperativeMatrixKHR
            | C::DotProduct
            | C::MeshShadingNV
            | C::RayTracingNV => is_listed(capability),
            _ => true,
        }
    }

    fn is_ray_tracing(&self) -> bool {
        self.index
            .entry_point()
            .is_ok_and(|(stage, _)| stage.is_ray_tracing())
    }

    fn has_scalar(&self, is_wanted: impl Fn(ScalarType) -> bool) -> bool {
        let globals = self.index.global_ids();
        globals
            .filter_map(|id| self.index.scalar_type(id))
            .any(is_wanted)
    }

    fn has_integer(&self, bits: u32) -> bool {
        self.has_scalar(|scalar| {
            scalar == ScalarType::Int(bits) || scalar == ScalarType::Uint(bits)
        })
    }

    fn has_image(&self, is_wanted: impl Fn(Image) -> bool) -> bool {
        let globals = self.index.module.types_global_values.iter();
        globals.filter_map(Image::of).any(is_wanted)
    }

    fn has_wide_atomic(&self) -> bool {
        let index = self.index;
        index
            .code()
            .filter(|instruction| instruction.class.opname.starts_with("Atomic"))
            .filter_map(|atomic| index.scalar_type(index.pointee(id_operand(atomic, 0))))
            .any(|scalar| scalar.bits() == 64)
    }

    fn has_interpolation_function(&self) -> bool {
        use GlslStd450Op::{InterpolateAtCentroid, InterpolateAtOffset, InterpolateAtSample};
        let numbers = [
            InterpolateAtCentroid,
            InterpolateAtOffset,
            InterpolateAtSample,
        ]
        .map(|function| Operand::LiteralExtInstInteger(function as u32));
        let mut operands = self.index.code().flat_map(|call| &call.operands);
        operands.any(|operand| numbers.contains(operand))
    }

    fn has_subgroup_scope(&self) -> bool {
        let mut operands = self.index.code().flat_map(|code| &code.operands);
        operands.any(|operand| match *operand {
            Operand::IdScope(scope) => self.index.bits(scope) == Some(Scope::Subgroup as u64),
            _ => false,
        })
    }

    /// Whether a function takes a pointer into a buffer or shared memory.
    fn passes_shared_pointer(&self) -> bool {
        use StorageClass::{StorageBuffer, Workgroup};
        let functions = self.index.module.functions.iter();
        functions
            .flat_map(|function| &function.parameters)
            .filter_map(|parameter| self.index.definition(parameter.result_type?))
            .any(|ty| {
                matches!(
                    ty.operands.first(),
                    Some(Operand::StorageClass(StorageBuffer | Workgroup))
                )
            })
    }
}

impl Index<'_> {
    /// The instructions that choose, compute or compare pointers at run time.
    pub fn variable_pointers(&self) -> impl Iterator<Item = &Instruction> {
        let globals = self.module.types_global_values.iter();
        globals.chain(self.code()).filter(|instruction| {
            let ty = instruction.result_type.unwrap_or(0);
            let is_pointer = |ty| self.opcode(ty) == Op::TypePointer && !self.is_address_type(ty);
            match instruction.class.opcode {
                Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => true,
                Op::Variable | Op::FunctionParameter => {
                    is_pointer(ty) && is_pointer(self.operand(ty, 1))
                }
                Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::ImageTexelPointer
                | Op::CopyObject => false,
                _ => is_pointer(ty),
            }
        })
    }
}

/// What the capabilities depend on in an image type.
struct Image {
    dim: Dim,
    is_arrayed: bool,
    is_multisampled: bool,
    is_sampled: bool,
}

impl Image {
    fn of(global: &Instruction) -> Option<Self> {
        let &Operand::Dim(dim) = global.operands.get(1)? else {
            return None;
        };
        Some(Self {
            dim,
            is_arrayed: literal_operand(global, 3) == 1,
            is_multisampled: literal_operand(global, 4) == 1,
            is_sampled: literal_operand(global, 5) == 1,
        })
    }
}
