//! Chooses the Vulkan features and device extensions to enable.

use crate::external::buffer_sharing;
use crate::memory::{COHERENT_READBACK, CPU_PAGES, MAPPED_DEVICE_MEMORY};
use crate::promoted::{self, SeparateFeatures, Version, VersionFeatures};
use crate::workarounds::FAULTLESS_DRIVER;
use ash::{ext, khr, vk};
use rhi_core::backend::Settings;
use rhi_core::{Feature, Features, Result, ensure};
use std::ffi::CStr;

/// The device extensions that rhi uses where they exist.
const OPTIONAL_EXTENSIONS: [&CStr; 10] = [
    khr::swapchain::NAME,
    // A device that offers this one has to have it enabled.
    khr::portability_subset::NAME,
    ext::robustness2::NAME,
    ext::vertex_attribute_divisor::NAME,
    ext::external_memory_host::NAME,
    khr::external_memory_fd::NAME,
    khr::external_semaphore_fd::NAME,
    ext::line_rasterization::NAME,
    ext::shader_viewport_index_layer::NAME,
    khr::fragment_shading_rate::NAME,
];

/// Those that it uses from Vulkan 1.2 on.
pub(crate) const MODERN_EXTENSIONS: [&CStr; 7] = [
    khr::cooperative_matrix::NAME,
    ext::shader_atomic_float::NAME,
    ext::mesh_shader::NAME,
    khr::acceleration_structure::NAME,
    // Acceleration structures depend on this one.
    khr::deferred_host_operations::NAME,
    khr::ray_query::NAME,
    khr::ray_tracing_pipeline::NAME,
];

/// The name by which tests mask the feature `variablePointers`.
const VARIABLE_POINTERS: &str = "variable pointers";

/// The name by which tests mask the feature `shaderTessellationAndGeometryPointSize`.
const LATE_POINT_SIZE: &str = "tessellation and geometry point size";

/// The name by which tests mask the feature `vertexPipelineStoresAndAtomics`.
const VERTEX_STORES: &str = "vertex stores";

/// The name by which tests mask the feature `scalarBlockLayout`.
pub const SCALAR_LAYOUT: &str = "scalar block layout";

/// A set of Vulkan features and device extensions.
#[derive(Clone, Default)]
pub(crate) struct DeviceFeatures {
    pub version: Version,
    pub core: vk::PhysicalDeviceFeatures,
    pub whole: VersionFeatures,
    /// The form in which an older device gives and takes those. Nothing else reads it.
    pub separate: SeparateFeatures,
    pub dynamic_state: vk::PhysicalDeviceExtendedDynamicStateFeaturesEXT<'static>,
    pub subset: vk::PhysicalDevicePortabilitySubsetFeaturesKHR<'static>,
    pub robustness: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
    pub divisor: vk::PhysicalDeviceVertexAttributeDivisorFeaturesEXT<'static>,
    pub lines: vk::PhysicalDeviceLineRasterizationFeaturesEXT<'static>,
    pub shading_rate: vk::PhysicalDeviceFragmentShadingRateFeaturesKHR<'static>,
    pub matrices: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
    pub float_atomics: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    pub mesh: vk::PhysicalDeviceMeshShaderFeaturesEXT<'static>,
    pub structures: vk::PhysicalDeviceAccelerationStructureFeaturesKHR<'static>,
    pub ray_query: vk::PhysicalDeviceRayQueryFeaturesKHR<'static>,
    pub ray_tracing: vk::PhysicalDeviceRayTracingPipelineFeaturesKHR<'static>,
    pub extensions: Vec<&'static CStr>,
}

/// Defines `DeviceFeatures::select_used` from the features of each structure that rhi uses.
macro_rules! used_features {
    (
        required { $($($required_group:ident).+: [$($required:ident,)*],)* }
        optional { $($($optional_group:ident).+: [$($optional:ident,)*],)* }
    ) => {
        impl DeviceFeatures {
            /// Returns only those of these features that rhi uses, in structures that are not
            /// linked. Fails if a required feature is missing.
            pub fn select_used(&self) -> Result<Self> {
                promoted::check_extensions(self.version, &self.extensions)?;
                let mut used = Self {
                    version: self.version,
                    extensions: self.extensions.clone(),
                    ..Self::default()
                };
                $({
                    let offered = &self.$($required_group).+;
                    let used = &mut used.$($required_group).+;
                    $(
                        ensure!(
                            offered.$required != vk::FALSE,
                            Unavailable,
                            "the Vulkan feature {} is off",
                            stringify!($required)
                        );
                        used.$required = vk::TRUE;
                    )*
                })*
                $({
                    let offered = &self.$($optional_group).+;
                    let used = &mut used.$($optional_group).+;
                    $(used.$optional = offered.$optional;)*
                })*
                Ok(used)
            }
        }
    };
}

used_features! {
    required {
        core: [
            robust_buffer_access,
        ],
        whole.v12: [
            timeline_semaphore,
            host_query_reset,
        ],
        whole.v13: [
            synchronization2,
            dynamic_rendering,
        ],
    }
    optional {
        core: [
            full_draw_index_uint32,
            image_cube_array,
            independent_blend,
            geometry_shader,
            tessellation_shader,
            sample_rate_shading,
            dual_src_blend,
            multi_draw_indirect,
            draw_indirect_first_instance,
            depth_clamp,
            depth_bias_clamp,
            multi_viewport,
            occlusion_query_precise,
            fill_mode_non_solid,
            wide_lines,
            large_points,
            sampler_anisotropy,
            texture_compression_etc2,
            texture_compression_astc_ldr,
            texture_compression_bc,
            vertex_pipeline_stores_and_atomics,
            fragment_stores_and_atomics,
            shader_tessellation_and_geometry_point_size,
            shader_image_gather_extended,
            shader_storage_image_extended_formats,
            shader_storage_image_read_without_format,
            shader_storage_image_write_without_format,
            shader_uniform_buffer_array_dynamic_indexing,
            shader_sampled_image_array_dynamic_indexing,
            shader_storage_buffer_array_dynamic_indexing,
            shader_storage_image_array_dynamic_indexing,
            shader_clip_distance,
            shader_cull_distance,
            shader_float64,
            shader_int64,
            shader_int16,
        ],
        whole.v11: [
            storage_buffer16_bit_access,
            uniform_and_storage_buffer16_bit_access,
            multiview,
            shader_draw_parameters,
            variable_pointers,
            variable_pointers_storage_buffer,
        ],
        whole.v12: [
            draw_indirect_count,
            storage_buffer8_bit_access,
            uniform_and_storage_buffer8_bit_access,
            shader_buffer_int64_atomics,
            shader_float16,
            shader_int8,
            scalar_block_layout,
            uniform_buffer_standard_layout,
            shader_subgroup_extended_types,
            vulkan_memory_model,
            vulkan_memory_model_device_scope,
            subgroup_broadcast_dynamic_id,
            shader_shared_int64_atomics,
            shader_output_layer,
            shader_output_viewport_index,
            buffer_device_address,
            runtime_descriptor_array,
            descriptor_binding_partially_bound,
            descriptor_binding_update_unused_while_pending,
            descriptor_binding_sampled_image_update_after_bind,
            descriptor_binding_storage_buffer_update_after_bind,
            shader_sampled_image_array_non_uniform_indexing,
            shader_storage_buffer_array_non_uniform_indexing,
            shader_storage_image_array_non_uniform_indexing,
            shader_uniform_buffer_array_non_uniform_indexing,
        ],
        whole.v13: [
            robust_image_access,
            shader_demote_to_helper_invocation,
            shader_terminate_invocation,
            shader_zero_initialize_workgroup_memory,
            maintenance4,
            shader_integer_dot_product,
            subgroup_size_control,
            compute_full_subgroups,
        ],
        robustness: [
            robust_buffer_access2,
            robust_image_access2,
        ],
        divisor: [
            vertex_attribute_instance_rate_divisor,
        ],
        lines: [
            bresenham_lines,
        ],
        shading_rate: [
            pipeline_fragment_shading_rate,
            attachment_fragment_shading_rate,
        ],
        matrices: [
            cooperative_matrix,
            cooperative_matrix_robust_buffer_access,
        ],
        float_atomics: [
            shader_buffer_float32_atomics,
            shader_buffer_float32_atomic_add,
            shader_shared_float32_atomics,
            shader_shared_float32_atomic_add,
        ],
        mesh: [
            task_shader,
            mesh_shader,
        ],
        structures: [
            acceleration_structure,
        ],
        ray_query: [
            ray_query,
        ],
        ray_tracing: [
            ray_tracing_pipeline,
            ray_traversal_primitive_culling,
        ],
        dynamic_state: [
            extended_dynamic_state,
        ],
        subset: [
            constant_alpha_color_blend_factors,
            image_view2_d_on3_d_image,
            image_view_format_swizzle,
            multisample_array_image,
            mutable_comparison_samplers,
            sampler_mip_lod_bias,
            shader_sample_rate_interpolation_functions,
            tessellation_isolines,
            tessellation_point_mode,
            triangle_fans,
            vertex_attribute_access_beyond_stride,
        ],
    }
}

impl DeviceFeatures {
    /// Returns everything that a physical device offers and that rhi can use. Fails if a required
    /// feature is missing.
    ///
    /// # Safety
    /// `physical_device` must belong to `instance`, and have this version.
    pub unsafe fn query(
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        version: Version,
        settings: &Settings,
    ) -> Result<Self> {
        // SAFETY: the physical device belongs to the instance.
        let extensions = unsafe { instance.enumerate_device_extension_properties(physical_device) };
        let extensions = extensions.unwrap_or_default();
        let names = extensions
            .iter()
            .filter_map(|extension| extension.extension_name_as_c_str().ok());
        let mut offered = Self::with_extensions(version, names, settings);
        if offered.has_extension(ext::external_memory_host::NAME)
            // SAFETY: the physical device belongs to the instance, and offers the extension.
            && !unsafe { imports_pages(instance, physical_device) }
        {
            offered.remove_extension(ext::external_memory_host::NAME);
        }

        offered.keep_requested_extensions(settings.requested);

        let mut chain = offered.link();
        // SAFETY: the chain holds only structures of the device's version and of its extensions.
        unsafe { instance.get_physical_device_features2(physical_device, &mut chain) };
        offered.core = chain.features;
        offered.gather();
        if !settings.allows(VARIABLE_POINTERS) {
            offered.whole.v11.variable_pointers = vk::FALSE;
        }
        if !settings.allows(LATE_POINT_SIZE) {
            offered.core.shader_tessellation_and_geometry_point_size = vk::FALSE;
        }
        if !settings.allows(VERTEX_STORES) {
            offered.core.vertex_pipeline_stores_and_atomics = vk::FALSE;
        }
        if !settings.allows(SCALAR_LAYOUT) {
            offered.whole.v12.scalar_block_layout = vk::FALSE;
        }
        // SAFETY: the physical device belongs to the instance, and has this version.
        if version >= Version::V1_2 && !unsafe { updates_robustly(instance, physical_device) } {
            offered
                .whole
                .v12
                .descriptor_binding_storage_buffer_update_after_bind = vk::FALSE;
        }
        offered.select_used()
    }

    /// Returns a set with no features, and with those of the named extensions that rhi uses and
    /// that the settings do not mask.
    pub fn with_extensions<'a>(
        version: Version,
        names: impl Iterator<Item = &'a CStr>,
        settings: &Settings,
    ) -> Self {
        let known = || {
            OPTIONAL_EXTENSIONS
                .into_iter()
                .chain(promoted::extensions(version))
                .chain(
                    MODERN_EXTENSIONS
                        .into_iter()
                        .filter(|_| version >= Version::V1_2),
                )
        };
        let extensions = names
            .filter_map(|name| known().find(|&known| known == name))
            .filter(|name| settings.allows(&name.to_string_lossy()))
            .collect();
        Self {
            version,
            extensions,
            ..Self::default()
        }
    }

    /// Leaves out ray tracing unless it is asked for, since drivers load much more for it.
    fn keep_requested_extensions(&mut self, requested: Features) {
        let has_structures = self.has_extension(khr::acceleration_structure::NAME);
        let mut needs_structures = false;
        for (feature, name) in [
            (Feature::RayQueries, khr::ray_query::NAME),
            (Feature::RayTracing, khr::ray_tracing_pipeline::NAME),
        ] {
            if has_structures && requested.contains(feature) && self.has_extension(name) {
                needs_structures = true;
            } else {
                self.remove_extension(name);
            }
        }
        if !needs_structures {
            self.remove_extension(khr::acceleration_structure::NAME);
            self.remove_extension(khr::deferred_host_operations::NAME);
        }
    }

    pub fn has_addresses(&self) -> bool {
        self.whole.v12.buffer_device_address != vk::FALSE
    }

    pub fn has_structures(&self) -> bool {
        self.has_addresses() && self.structures.acceleration_structure != vk::FALSE
    }

    pub fn has_ray_tracing(&self) -> bool {
        self.has_structures() && self.ray_tracing.ray_tracing_pipeline != vk::FALSE
    }

    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.contains(&name)
    }

    pub fn remove_extension(&mut self, name: &CStr) {
        self.extensions.retain(|&extension| extension != name);
    }

    /// The minor number of the newest SPIR-V that the device takes.
    pub fn newest_spirv(&self) -> u8 {
        match self.version {
            Version::V1_1 if self.has_extension(khr::spirv_1_4::NAME) => 4,
            Version::V1_1 => 3,
            Version::V1_2 => 5,
            Version::V1_3 => 6,
        }
    }

    /// Whether the device may lack parts of Vulkan itself, as MoltenVK does.
    pub fn is_subset(&self) -> bool {
        self.has_extension(khr::portability_subset::NAME)
    }

    /// Whether the device has something that only a subset may lack, given the subset's flag for it.
    pub fn is_in_subset(&self, flag: vk::Bool32) -> bool {
        !self.is_subset() || flag != vk::FALSE
    }

    /// Whether any stage before rasterization may choose the layer and the viewport, in every version of SPIR-V.
    pub fn has_vertex_layer(&self) -> bool {
        let v12 = &self.whole.v12;
        let has_flags = v12.shader_output_layer & v12.shader_output_viewport_index != vk::FALSE;
        self.has_extension(ext::shader_viewport_index_layer::NAME)
            && (self.version < Version::V1_2 || has_flags)
    }

    /// Takes in the features that came in separate structures, or with an extension alone.
    pub fn gather(&mut self) {
        self.separate.add_to(&mut self.whole);
        if self.has_extension(khr::draw_indirect_count::NAME) {
            self.whole.v12.draw_indirect_count = vk::TRUE;
        }
    }

    /// Links the structures into a `pNext` chain and returns its head. They must not be linked
    /// already.
    pub fn link(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        let has = |name| self.extensions.contains(&name);
        let mut head = vk::PhysicalDeviceFeatures2::default().features(self.core);
        self.separate = SeparateFeatures::new(&self.whole);
        head = self.separate.link(head, self.version, &self.extensions);
        if self.version >= Version::V1_2 {
            head = head
                .push_next(&mut self.whole.v11)
                .push_next(&mut self.whole.v12);
        }
        if self.version >= Version::V1_3 {
            head = head.push_next(&mut self.whole.v13);
        }
        if has(ext::extended_dynamic_state::NAME) {
            head = head.push_next(&mut self.dynamic_state);
        }
        if has(ext::robustness2::NAME) {
            head = head.push_next(&mut self.robustness);
        }
        if has(ext::vertex_attribute_divisor::NAME) {
            head = head.push_next(&mut self.divisor);
        }
        if has(ext::line_rasterization::NAME) {
            head = head.push_next(&mut self.lines);
        }
        if has(khr::fragment_shading_rate::NAME) {
            head = head.push_next(&mut self.shading_rate);
        }
        if has(khr::cooperative_matrix::NAME) {
            head = head.push_next(&mut self.matrices);
        }
        if has(ext::shader_atomic_float::NAME) {
            head = head.push_next(&mut self.float_atomics);
        }
        if has(ext::mesh_shader::NAME) {
            head = head.push_next(&mut self.mesh);
        }
        if has(khr::acceleration_structure::NAME) {
            head = head.push_next(&mut self.structures);
        }
        if has(khr::ray_query::NAME) {
            head = head.push_next(&mut self.ray_query);
        }
        if has(khr::ray_tracing_pipeline::NAME) {
            head = head.push_next(&mut self.ray_tracing);
        }
        if has(khr::portability_subset::NAME) {
            head = head.push_next(&mut self.subset);
        }
        head
    }
}

/// Whether a buffer can lie in the program's own pages. SwiftShader has the extension for that, and says no.
///
/// # Safety
/// `physical_device` must belong to `instance`, and offer `VK_EXT_external_memory_host`.
unsafe fn imports_pages(instance: &ash::Instance, physical_device: vk::PhysicalDevice) -> bool {
    let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
    // SAFETY: the device knows that type of handle.
    let features = unsafe { buffer_sharing(instance, physical_device, usage, CPU_PAGES) };
    features.contains(vk::ExternalMemoryFeatureFlags::IMPORTABLE)
}

/// Whether updates of buffers after binding may be enabled along with robust access. SwiftShader offers both, and says no.
///
/// # Safety
/// `physical_device` must belong to `instance`, and have Vulkan 1.2.
unsafe fn updates_robustly(instance: &ash::Instance, physical_device: vk::PhysicalDevice) -> bool {
    let mut indexing = vk::PhysicalDeviceDescriptorIndexingProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut indexing);
    // SAFETY: a device of that version knows the structure.
    unsafe { instance.get_physical_device_properties2(physical_device, &mut properties) };
    indexing.robust_buffer_access_update_after_bind == vk::TRUE
}

/// Returns the names of everything that the backend can do without, so that tests can mask them.
pub fn optional_parts() -> impl Iterator<Item = &'static str> {
    OPTIONAL_EXTENSIONS
        .into_iter()
        .filter(|&name| name != khr::swapchain::NAME && name != khr::portability_subset::NAME)
        .filter_map(|name| name.to_str().ok())
        .chain([
            MAPPED_DEVICE_MEMORY,
            COHERENT_READBACK,
            VARIABLE_POINTERS,
            LATE_POINT_SIZE,
            VERTEX_STORES,
            FAULTLESS_DRIVER,
        ])
}
