//! Chooses the Vulkan features and device extensions to enable.

use crate::memory::{COHERENT_READBACK, MAPPED_DEVICE_MEMORY};
use ash::{ext, khr, vk};
use rhi_core::backend::Settings;
use rhi_core::shader::spirv::Module;
use rhi_core::{Result, ensure};
use rspirv::spirv::Capability;
use std::ffi::CStr;

/// The device extensions that rhi uses where they exist.
const OPTIONAL_EXTENSIONS: [&CStr; 5] = [
    khr::swapchain::NAME,
    ext::robustness2::NAME,
    ext::vertex_attribute_divisor::NAME,
    ext::external_memory_host::NAME,
    ext::line_rasterization::NAME,
];

/// The name by which tests mask the feature `variablePointers`.
const VARIABLE_POINTERS: &str = "variable pointers";

/// The name by which tests mask the feature `shaderTessellationAndGeometryPointSize`.
const LATE_POINT_SIZE: &str = "tessellation and geometry point size";

/// A set of Vulkan features and device extensions.
#[derive(Clone, Default)]
pub(crate) struct DeviceFeatures {
    pub core: vk::PhysicalDeviceFeatures,
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
    pub robustness: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
    pub divisor: vk::PhysicalDeviceVertexAttributeDivisorFeaturesEXT<'static>,
    pub lines: vk::PhysicalDeviceLineRasterizationFeaturesEXT<'static>,
    pub extensions: Vec<&'static CStr>,
}

/// Defines `DeviceFeatures::select_used` from the features of each structure that rhi uses.
macro_rules! used_features {
    (
        required { $($required_group:ident: [$($required:ident,)*],)* }
        optional { $($optional_group:ident: [$($optional:ident,)*],)* }
    ) => {
        impl DeviceFeatures {
            /// Returns only those of these features that rhi uses, in structures that are not
            /// linked. Fails if a required feature is missing.
            pub fn select_used(&self) -> Result<Self> {
                let mut used = Self {
                    extensions: self.extensions.clone(),
                    ..Self::default()
                };
                $($(
                    ensure!(
                        self.$required_group.$required != vk::FALSE,
                        Unavailable,
                        "the Vulkan feature {} is off",
                        stringify!($required)
                    );
                    used.$required_group.$required = vk::TRUE;
                )*)*
                $($(
                    used.$optional_group.$optional = self.$optional_group.$optional;
                )*)*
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
        v12: [
            timeline_semaphore,
            host_query_reset,
        ],
        v13: [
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
        v11: [
            storage_buffer16_bit_access,
            uniform_and_storage_buffer16_bit_access,
            multiview,
            shader_draw_parameters,
            variable_pointers,
            variable_pointers_storage_buffer,
        ],
        v12: [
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
        ],
        v13: [
            robust_image_access,
            shader_demote_to_helper_invocation,
            shader_terminate_invocation,
            shader_zero_initialize_workgroup_memory,
            maintenance4,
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
    }
}

impl DeviceFeatures {
    /// Returns everything that a physical device offers and that rhi can use. Fails if a required
    /// feature is missing.
    ///
    /// # Safety
    /// `physical_device` must belong to `instance`, and have Vulkan 1.3.
    pub unsafe fn query(
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        settings: &Settings,
    ) -> Result<Self> {
        // SAFETY: the physical device belongs to the instance.
        let extensions = unsafe { instance.enumerate_device_extension_properties(physical_device) };
        let extensions = extensions.unwrap_or_default();
        let names = extensions
            .iter()
            .filter_map(|extension| extension.extension_name_as_c_str().ok());
        let mut offered = Self::with_extensions(names, settings);

        let mut chain = offered.link();
        // SAFETY: the chain holds only structures of Vulkan 1.3 and of the device's extensions.
        unsafe { instance.get_physical_device_features2(physical_device, &mut chain) };
        offered.core = chain.features;
        if !settings.allows(VARIABLE_POINTERS) {
            offered.v11.variable_pointers = vk::FALSE;
        }
        if !settings.allows(LATE_POINT_SIZE) {
            offered.core.shader_tessellation_and_geometry_point_size = vk::FALSE;
        }
        offered.select_used()
    }

    /// Returns a set with no features, and with those of the named extensions that rhi uses and
    /// that the settings do not mask.
    pub fn with_extensions<'a>(names: impl Iterator<Item = &'a CStr>, settings: &Settings) -> Self {
        let extensions = names
            .filter_map(|name| OPTIONAL_EXTENSIONS.into_iter().find(|&known| known == name))
            .filter(|name| settings.allows(&name.to_string_lossy()))
            .collect();
        Self {
            extensions,
            ..Self::default()
        }
    }

    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.contains(&name)
    }

    pub fn remove_extension(&mut self, name: &CStr) {
        self.extensions.retain(|&extension| extension != name);
    }

    /// Fails if a shader declares a capability that is not enabled. The core has already checked
    /// the capabilities that have a [`Feature`](rhi_core::Feature), so this covers only the rest.
    pub fn check_shader(&self, module: &Module) -> Result<()> {
        let optional_capabilities = [
            (
                Capability::ImageGatherExtended,
                self.core.shader_image_gather_extended,
            ),
            (Capability::VariablePointers, self.v11.variable_pointers),
            (
                Capability::VariablePointersStorageBuffer,
                self.v11.variable_pointers_storage_buffer,
            ),
            (Capability::VulkanMemoryModel, self.v12.vulkan_memory_model),
            (
                Capability::VulkanMemoryModelDeviceScope,
                self.v12.vulkan_memory_model_device_scope,
            ),
            (
                Capability::DemoteToHelperInvocation,
                self.v13.shader_demote_to_helper_invocation,
            ),
        ];
        let sizes_points_late = declares(module, Capability::GeometryPointSize)
            || declares(module, Capability::TessellationPointSize);
        ensure!(
            !sizes_points_late
                || self.core.shader_tessellation_and_geometry_point_size != vk::FALSE,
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

    /// Links the structures into a `pNext` chain and returns its head. They must not be linked
    /// already.
    pub fn link(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        let has_robustness = self.has_extension(ext::robustness2::NAME);
        let has_divisor = self.has_extension(ext::vertex_attribute_divisor::NAME);
        let has_lines = self.has_extension(ext::line_rasterization::NAME);
        let mut head = vk::PhysicalDeviceFeatures2::default()
            .features(self.core)
            .push_next(&mut self.v11)
            .push_next(&mut self.v12)
            .push_next(&mut self.v13);
        if has_robustness {
            head = head.push_next(&mut self.robustness);
        }
        if has_divisor {
            head = head.push_next(&mut self.divisor);
        }
        if has_lines {
            head = head.push_next(&mut self.lines);
        }
        head
    }
}

fn declares(module: &Module, capability: Capability) -> bool {
    let declarations = &module.0.capabilities;
    declarations
        .iter()
        .any(|declaration| declaration.operands == [capability.into()])
}

/// Returns the names of everything that the backend can do without, so that tests can mask them.
pub fn optional_parts() -> impl Iterator<Item = &'static str> {
    OPTIONAL_EXTENSIONS
        .into_iter()
        .filter(|&name| name != khr::swapchain::NAME)
        .filter_map(|name| name.to_str().ok())
        .chain([
            MAPPED_DEVICE_MEMORY,
            COHERENT_READBACK,
            VARIABLE_POINTERS,
            LATE_POINT_SIZE,
        ])
}
