//! Refuses a shader that needs more than the device has enabled. The core has already checked all that has a
//! [`Feature`](rhi_core::Feature), so this covers only the rest.

use crate::features::DeviceFeatures;
use crate::promoted::Version;
use ash::{khr, vk};
use rhi_core::shader::spirv::{Index, Module};
use rhi_core::shader::{DataType, Reflection};
use rhi_core::{Result, ensure};
use rspirv::dr::Instruction;
use rspirv::spirv::{Capability, ExecutionMode, Op, StorageClass};

pub(crate) fn check(features: &DeviceFeatures, module: &Module) -> Result<()> {
    check_capabilities(features, module)?;
    check_shared_float_atomics(features, module)?;
    if features.version < Version::V1_3 {
        check_for_older_vulkan(features, module)?;
    }
    if features.is_subset() {
        check_for_subset(features, module)?;
    }
    Ok(())
}

pub(crate) fn check_layouts(features: &DeviceFeatures, reflection: &Reflection) -> Result<()> {
    if features.whole.v12.scalar_block_layout != vk::FALSE {
        return Ok(());
    }
    let used = reflection.resources.iter().filter(|resource| resource.used);
    let buffers = used.filter_map(|resource| resource.kind.block());
    for block in buffers.chain(&reflection.push_constants) {
        ensure!(
            relaxed_alignment(&block.ty, 0).is_some(),
            Unsupported,
            "its shader has a block in the scalar layout, which this device lacks; use `std430`"
        );
    }
    Ok(())
}

/// Gives the alignment of a type that lies at `offset`, if Vulkan's relaxed layout allows all of it to be there.
fn relaxed_alignment(ty: &DataType, offset: u32) -> Option<u32> {
    let mut stride = 0;
    let alignment = match ty {
        DataType::Numeric(numeric) if numeric.columns == 1 => {
            let size = numeric.scalar.size() * numeric.rows;
            let straddles = offset % 16 + size > 16 && !offset.is_multiple_of(16);
            return (!straddles).then_some(size.next_power_of_two());
        }
        DataType::Numeric(matrix) => {
            stride = matrix.matrix_stride;
            let len = if matrix.row_major {
                matrix.columns
            } else {
                matrix.rows
            };
            matrix.scalar.size() * len.next_power_of_two()
        }
        DataType::Array {
            element,
            stride: between,
            ..
        } => {
            stride = *between;
            relaxed_alignment(element, offset)?
        }
        DataType::Struct { members, .. } => {
            let mut largest = 1;
            for member in members {
                largest = largest.max(relaxed_alignment(&member.ty, offset + member.offset)?);
            }
            largest
        }
        _ => 1,
    };
    (offset.is_multiple_of(alignment) && stride.is_multiple_of(alignment)).then_some(alignment)
}

fn check_capabilities(features: &DeviceFeatures, module: &Module) -> Result<()> {
    let DeviceFeatures { core, whole, .. } = features;
    let optional_capabilities = [
        (
            Capability::ImageGatherExtended,
            core.shader_image_gather_extended,
        ),
        (Capability::VariablePointers, whole.v11.variable_pointers),
        (
            Capability::VariablePointersStorageBuffer,
            whole.v11.variable_pointers_storage_buffer,
        ),
        (Capability::VulkanMemoryModel, whole.v12.vulkan_memory_model),
        (
            Capability::VulkanMemoryModelDeviceScope,
            whole.v12.vulkan_memory_model_device_scope,
        ),
        (
            Capability::StorageImageArrayNonUniformIndexing,
            whole.v12.shader_storage_image_array_non_uniform_indexing,
        ),
        (
            Capability::UniformBufferArrayNonUniformIndexing,
            whole.v12.shader_uniform_buffer_array_non_uniform_indexing,
        ),
        (
            Capability::RayTraversalPrimitiveCullingKHR,
            features.ray_tracing.ray_traversal_primitive_culling | features.ray_query.ray_query,
        ),
        (
            Capability::DemoteToHelperInvocation,
            whole.v13.shader_demote_to_helper_invocation,
        ),
    ];
    let sizes_points_late = declares(module, Capability::GeometryPointSize)
        || declares(module, Capability::TessellationPointSize);
    ensure!(
        !sizes_points_late || core.shader_tessellation_and_geometry_point_size != vk::FALSE,
        Unsupported,
        "this device has no `gl_PointSize` in tessellation and geometry stages; \
             leave it out, and points there have a size of 1"
    );
    for (capability, enabled) in optional_capabilities {
        ensure!(
            enabled != vk::FALSE || !declares(module, capability),
            Unsupported,
            "its shader uses {capability:?}, which this device lacks"
        );
    }
    Ok(())
}

fn check_shared_float_atomics(features: &DeviceFeatures, module: &Module) -> Result<()> {
    let atomics = &features.float_atomics;
    let has_in_buffers = atomics.shader_buffer_float32_atomics != vk::FALSE;
    let has_in_shared = atomics.shader_shared_float32_atomics
        & atomics.shader_shared_float32_atomic_add
        != vk::FALSE;
    ensure!(
        !has_in_buffers || has_in_shared || Index::new(module).shared_float_atomic().is_none(),
        Unsupported,
        "its shader has an atomic operation on a float in shared memory, which this device lacks; keep the float in a buffer"
    );
    Ok(())
}

/// Checks what Vulkan 1.3 always has.
fn check_for_older_vulkan(features: &DeviceFeatures, module: &Module) -> Result<()> {
    let v13 = &features.whole.v13;
    let is_zeroed_memory = |global: &Instruction| {
        global.class.opcode == Op::Variable
            && global.operands[0] == StorageClass::Workgroup.into()
            && global.operands.len() > 1
    };
    ensure!(
        v13.shader_zero_initialize_workgroup_memory != vk::FALSE
            || !module.0.types_global_values.iter().any(is_zeroed_memory),
        Unsupported,
        "its shader gives shared memory an initializer, which this device cannot; zero it in the shader's code"
    );
    let has_float_controls = features.version >= Version::V1_2
        || features.has_extension(khr::shader_float_controls::NAME);
    let extensions = [
        (
            "SPV_KHR_terminate_invocation",
            v13.shader_terminate_invocation != vk::FALSE,
        ),
        (
            "SPV_KHR_non_semantic_info",
            features.has_extension(khr::shader_non_semantic_info::NAME),
        ),
        ("SPV_KHR_float_controls", has_float_controls),
    ];
    for (name, is_enabled) in extensions {
        let is_named = |declaration: &Instruction| declaration.operands == [name.into()];
        ensure!(
            is_enabled || !module.0.extensions.iter().any(is_named),
            Unsupported,
            "its shader uses {name}, which this device lacks"
        );
    }
    Ok(())
}

/// Checks what only a portability subset, such as MoltenVK, may lack.
fn check_for_subset(features: &DeviceFeatures, module: &Module) -> Result<()> {
    let subset = &features.subset;
    ensure!(
        subset.shader_sample_rate_interpolation_functions != vk::FALSE
            || !declares(module, Capability::InterpolationFunction),
        Unsupported,
        "its shader calls an `interpolateAt` function, which this device lacks"
    );
    let modes = [
        (ExecutionMode::Isolines, subset.tessellation_isolines),
        (ExecutionMode::PointMode, subset.tessellation_point_mode),
    ];
    for (mode, enabled) in modes {
        let declares = |declaration: &Instruction| crate::rewrites::is_mode(declaration, mode);
        ensure!(
            enabled != vk::FALSE || !module.0.execution_modes.iter().any(declares),
            Unsupported,
            "its shader tessellates with {mode:?}, which this device lacks"
        );
    }
    Ok(())
}

fn declares(module: &Module, capability: Capability) -> bool {
    let declarations = &module.0.capabilities;
    declarations
        .iter()
        .any(|declaration| declaration.operands == [capability.into()])
}
