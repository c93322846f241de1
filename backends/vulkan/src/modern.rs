//! Derives the features and limits of cooperative matrices, tables, mesh shaders and ray tracing.

use crate::features::DeviceFeatures;
use crate::instance::Instance;
use crate::promoted::Version;
use ash::{ext, khr, vk};
use rhi_core::backend::STRUCTURE_ALIGNMENT;
use rhi_core::shader::ScalarType;
use rhi_core::{CooperativeMatrix, Feature, Limits};
use std::ffi::CStr;

/// The descriptors that are left for a pipeline's own sets, since those count against the heap's limits too.
const SPARE_DESCRIPTORS: u32 = 4096;

#[derive(Default)]
pub(crate) struct ModernProperties {
    indexing: vk::PhysicalDeviceDescriptorIndexingProperties<'static>,
    mesh: vk::PhysicalDeviceMeshShaderPropertiesEXT<'static>,
    structures: vk::PhysicalDeviceAccelerationStructurePropertiesKHR<'static>,
    pub ray_tracing: vk::PhysicalDeviceRayTracingPipelinePropertiesKHR<'static>,
}

impl ModernProperties {
    /// Adds to a chain those of its structures that a device knows.
    pub fn link<'a>(
        &'a mut self,
        mut chain: vk::PhysicalDeviceProperties2<'a>,
        version: Version,
        offers: impl Fn(&'static CStr) -> bool,
    ) -> vk::PhysicalDeviceProperties2<'a> {
        if version < Version::V1_2 {
            return chain;
        }
        chain = chain.push_next(&mut self.indexing);
        if offers(ext::mesh_shader::NAME) {
            chain = chain.push_next(&mut self.mesh);
        }
        if offers(khr::acceleration_structure::NAME) {
            chain = chain.push_next(&mut self.structures);
        }
        if offers(khr::ray_tracing_pipeline::NAME) {
            chain = chain.push_next(&mut self.ray_tracing);
        }
        chain
    }

    pub fn features(&self, enabled: &DeviceFeatures) -> impl Iterator<Item = Feature> {
        let is_on = |flag: vk::Bool32| flag != vk::FALSE;
        let atomics = &enabled.float_atomics;
        let aligns_scratch = u64::from(
            self.structures
                .min_acceleration_structure_scratch_offset_alignment,
        ) <= STRUCTURE_ALIGNMENT;
        let has_structures = enabled.has_structures() && aligns_scratch;
        let optional = [
            (
                Feature::IntegerDotProducts,
                is_on(enabled.whole.v13.shader_integer_dot_product),
            ),
            (
                Feature::FloatAtomics,
                is_on(
                    atomics.shader_buffer_float32_atomics
                        & atomics.shader_buffer_float32_atomic_add,
                ),
            ),
            (Feature::BufferAddresses, enabled.has_addresses()),
            (Feature::Bindless, self.heap_size(enabled) > 0),
            (
                Feature::MeshShaders,
                is_on(enabled.mesh.task_shader & enabled.mesh.mesh_shader),
            ),
            (
                Feature::RayQueries,
                has_structures && is_on(enabled.ray_query.ray_query),
            ),
            (
                Feature::RayTracing,
                has_structures && enabled.has_ray_tracing(),
            ),
        ];
        optional
            .into_iter()
            .filter(|&(_, is_present)| is_present)
            .map(|(feature, _)| feature)
    }

    /// The most elements that each of the heap's two arrays can have, or 0 if there can be no heap.
    pub fn heap_size(&self, enabled: &DeviceFeatures) -> u32 {
        let v12 = &enabled.whole.v12;
        let indexing = &self.indexing;
        let needed = [
            v12.runtime_descriptor_array,
            v12.descriptor_binding_partially_bound,
            v12.descriptor_binding_update_unused_while_pending,
            v12.descriptor_binding_sampled_image_update_after_bind,
            v12.descriptor_binding_storage_buffer_update_after_bind,
            v12.shader_sampled_image_array_non_uniform_indexing,
            v12.shader_storage_buffer_array_non_uniform_indexing,
            indexing.robust_buffer_access_update_after_bind,
        ];
        if needed.contains(&vk::FALSE) {
            return 0;
        }
        let bounds = [
            indexing.max_update_after_bind_descriptors_in_all_pools / 2,
            indexing.max_per_stage_update_after_bind_resources / 2,
            indexing.max_per_stage_descriptor_update_after_bind_samplers,
            indexing.max_per_stage_descriptor_update_after_bind_sampled_images,
            indexing.max_per_stage_descriptor_update_after_bind_storage_buffers,
            indexing.max_descriptor_set_update_after_bind_samplers,
            indexing.max_descriptor_set_update_after_bind_sampled_images,
            indexing.max_descriptor_set_update_after_bind_storage_buffers,
        ];
        let least = bounds.into_iter().min().unwrap_or(0);
        least
            .saturating_sub(SPARE_DESCRIPTORS)
            .min(rhi_core::backend::MAX_TABLE_MEMBERS)
    }

    pub fn set_limits(&self, limits: &mut Limits, enabled: &DeviceFeatures) {
        limits.max_table_members = self.heap_size(enabled);
        if enabled.mesh.mesh_shader != vk::FALSE {
            self.set_mesh_limits(limits);
        }
        if enabled.has_structures() {
            let narrow = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
            let structures = &self.structures;
            limits.max_blas_geometries = narrow(structures.max_geometry_count);
            limits.max_blas_primitives = structures.max_primitive_count;
            limits.max_tlas_instances = narrow(structures.max_instance_count);
            limits.max_tlases_per_stage =
                structures.max_per_stage_descriptor_acceleration_structures;
        }
        if enabled.has_ray_tracing() {
            let tracing = &self.ray_tracing;
            limits.max_ray_recursion = tracing.max_ray_recursion_depth;
            limits.max_trace_invocations = tracing.max_ray_dispatch_invocation_count;
            let alignment = tracing.shader_group_handle_alignment.max(1);
            let longest_stride = tracing.max_shader_group_stride / alignment * alignment;
            limits.max_shader_record_size =
                longest_stride.saturating_sub(tracing.shader_group_handle_size);
        }
    }

    /// Each limit holds for both stages.
    fn set_mesh_limits(&self, limits: &mut Limits) {
        let mesh = &self.mesh;
        let least =
            |task: [u32; 3], mesh: [u32; 3]| [0, 1, 2].map(|axis| task[axis].min(mesh[axis]));
        limits.max_mesh_workgroup_count = least(
            mesh.max_task_work_group_count,
            mesh.max_mesh_work_group_count,
        );
        limits.max_mesh_workgroups = mesh
            .max_task_work_group_total_count
            .min(mesh.max_mesh_work_group_total_count);
        limits.max_mesh_workgroup_size =
            least(mesh.max_task_work_group_size, mesh.max_mesh_work_group_size);
        limits.max_mesh_workgroup_invocations = mesh
            .max_task_work_group_invocations
            .min(mesh.max_mesh_work_group_invocations);
        let memories = [
            mesh.max_task_shared_memory_size,
            mesh.max_mesh_shared_memory_size,
            mesh.max_task_payload_and_shared_memory_size,
            mesh.max_mesh_payload_and_shared_memory_size,
        ];
        limits.max_mesh_shared_memory_size = memories.into_iter().min().unwrap_or(0).into();
        limits.max_mesh_vertices = mesh.max_mesh_output_vertices;
        limits.max_mesh_primitives = mesh.max_mesh_output_primitives;
        limits.max_task_payload_size = mesh.max_task_payload_size;
    }
}

/// Lists the products that a subgroup can work out, in types that shaders on this device can have.
///
/// # Safety
/// `physical_device` must belong to `instance`, and have the features in `enabled`.
pub(crate) unsafe fn cooperative_matrices(
    instance: &Instance,
    physical_device: vk::PhysicalDevice,
    enabled: &DeviceFeatures,
) -> Vec<CooperativeMatrix> {
    if enabled.matrices.cooperative_matrix == vk::FALSE {
        return Vec::new();
    }
    let extension = khr::cooperative_matrix::Instance::new(&instance.entry, &instance.raw);
    // SAFETY: the physical device has the extension.
    let offered =
        unsafe { extension.get_physical_device_cooperative_matrix_properties(physical_device) };
    offered
        .unwrap_or_default()
        .iter()
        .filter_map(product)
        .collect()
}

fn product(native: &vk::CooperativeMatrixPropertiesKHR<'_>) -> Option<CooperativeMatrix> {
    let types = [
        scalar_type(native.a_type)?,
        scalar_type(native.b_type)?,
        scalar_type(native.c_type)?,
        scalar_type(native.result_type)?,
    ];
    let shape = [native.m_size, native.n_size, native.k_size];
    let saturates = native.saturating_accumulation != vk::FALSE;
    (native.scope == vk::ScopeKHR::SUBGROUP)
        .then(|| CooperativeMatrix::new(shape, types, saturates))
}

fn scalar_type(native: vk::ComponentTypeKHR) -> Option<ScalarType> {
    use vk::ComponentTypeKHR as Component;
    Some(match native {
        Component::FLOAT16 => ScalarType::Float(16),
        Component::FLOAT32 => ScalarType::Float(32),
        Component::FLOAT64 => ScalarType::Float(64),
        Component::SINT8 => ScalarType::Int(8),
        Component::SINT16 => ScalarType::Int(16),
        Component::SINT32 => ScalarType::Int(32),
        Component::SINT64 => ScalarType::Int(64),
        Component::UINT8 => ScalarType::Uint(8),
        Component::UINT16 => ScalarType::Uint(16),
        Component::UINT32 => ScalarType::Uint(32),
        Component::UINT64 => ScalarType::Uint(64),
        _ => return None,
    })
}
