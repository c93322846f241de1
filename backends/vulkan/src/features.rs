//! The features and extensions that are turned on.

use crate::memory::{COHERENT_READBACK, MAPPED_DEVICE_MEMORY};
use ash::{ext, khr, vk};
use rhi_core::backend::Settings;
use rhi_core::shader::spirv::Module;
use rhi_core::{Result, ensure};
use rspirv::spirv::Capability;
use std::ffi::CStr;

/// The extensions that are used where they exist.
const EXTENSIONS: [&CStr; 4] = [
    khr::swapchain::NAME,
    ext::robustness2::NAME,
    ext::vertex_attribute_divisor::NAME,
    ext::external_memory_host::NAME,
];

const VARIABLE_POINTERS: &str = "variable pointers";

/// The features and extensions of a device, or some of them.
#[derive(Clone, Default)]
pub(crate) struct Enabled {
    pub core: vk::PhysicalDeviceFeatures,
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
    pub robustness: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
    pub divisor: vk::PhysicalDeviceVertexAttributeDivisorFeaturesEXT<'static>,
    pub extensions: Vec<&'static CStr>,
}

macro_rules! used_features {
    (required { $($needed_in:ident.$needed:ident)* } optional { $($group:ident: $($optional:ident)*;)* }) => {
        impl Enabled {
            /// Keeps only the features that rhi uses, and fails if one that it needs is missing.
            pub fn select(&self) -> Result<Self> {
                let mut used = Self { extensions: self.extensions.clone(), ..Self::default() };
                $(
                    ensure!(self.$needed_in.$needed != 0, Unavailable, "the Vulkan feature {} is off", stringify!($needed));
                    used.$needed_in.$needed = vk::TRUE;
                )*
                $($(used.$group.$optional = self.$group.$optional;)*)*
                Ok(used)
            }
        }
    };
}

used_features! {
    required {
        core.robust_buffer_access v12.timeline_semaphore v12.host_query_reset v13.synchronization2 v13.dynamic_rendering
    }
    optional {
        core: full_draw_index_uint32 image_cube_array independent_blend geometry_shader tessellation_shader
            sample_rate_shading dual_src_blend multi_draw_indirect draw_indirect_first_instance depth_clamp
            fill_mode_non_solid wide_lines large_points sampler_anisotropy texture_compression_etc2
            texture_compression_astc_ldr texture_compression_bc vertex_pipeline_stores_and_atomics
            fragment_stores_and_atomics shader_tessellation_and_geometry_point_size shader_image_gather_extended
            shader_storage_image_extended_formats shader_storage_image_read_without_format
            shader_storage_image_write_without_format shader_uniform_buffer_array_dynamic_indexing
            shader_sampled_image_array_dynamic_indexing shader_storage_buffer_array_dynamic_indexing
            shader_storage_image_array_dynamic_indexing shader_clip_distance shader_cull_distance shader_float64
            shader_int64 shader_int16;
        v11: storage_buffer16_bit_access uniform_and_storage_buffer16_bit_access multiview shader_draw_parameters
            variable_pointers variable_pointers_storage_buffer;
        v12: draw_indirect_count storage_buffer8_bit_access uniform_and_storage_buffer8_bit_access
            shader_buffer_int64_atomics shader_float16 shader_int8 scalar_block_layout uniform_buffer_standard_layout
            shader_subgroup_extended_types vulkan_memory_model vulkan_memory_model_device_scope
            subgroup_broadcast_dynamic_id shader_shared_int64_atomics;
        v13: robust_image_access shader_demote_to_helper_invocation shader_terminate_invocation
            shader_zero_initialize_workgroup_memory maintenance4;
        robustness: robust_buffer_access2 robust_image_access2;
        divisor: vertex_attribute_instance_rate_divisor;
    }
}

impl Enabled {
    /// All that rhi can use of a device.
    pub fn available(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        settings: &Settings,
    ) -> Result<Self> {
        // SAFETY: `physical` is of this instance.
        let listed =
            unsafe { instance.enumerate_device_extension_properties(physical) }.unwrap_or_default();
        let mut all = Self::default();
        all.keep_extensions(
            listed
                .iter()
                .filter_map(|extension| extension.extension_name_as_c_str().ok()),
            settings,
        );
        let mut features = all.chain();
        // SAFETY: as above, and the chain holds only structures that the device knows.
        unsafe { instance.get_physical_device_features2(physical, &mut features) };
        all.core = features.features;
        all.v11.variable_pointers &= u32::from(settings.allows(VARIABLE_POINTERS));
        all.select()
    }

    pub fn keep_extensions<'a>(
        &mut self,
        names: impl Iterator<Item = &'a CStr>,
        settings: &Settings,
    ) {
        let known = names.filter_map(|name| EXTENSIONS.into_iter().find(|&known| known == name));
        self.extensions = known
            .filter(|name| settings.allows(&name.to_string_lossy()))
            .collect();
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.contains(&extension)
    }

    /// Fails if a shader needs something that is off, and that users have no feature for.
    pub fn check_shader(&self, module: &Module) -> Result<()> {
        let optional = [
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
        optional
            .into_iter()
            .filter(|&(_, is_on)| is_on == 0)
            .try_for_each(|(capability, _)| {
                let is_used = module
                    .0
                    .capabilities
                    .iter()
                    .any(|line| line.operands == [capability.into()]);
                ensure!(
                    !is_used,
                    Unsupported,
                    "its shader uses {capability:?}, which this device lacks"
                );
                Ok(())
            })
    }

    /// Links the structures. They must not be linked already.
    pub fn chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        let (has_robustness, has_divisor) = (
            self.has(ext::robustness2::NAME),
            self.has(ext::vertex_attribute_divisor::NAME),
        );
        let features = vk::PhysicalDeviceFeatures2::default().features(self.core);
        let mut features = features
            .push_next(&mut self.v11)
            .push_next(&mut self.v12)
            .push_next(&mut self.v13);
        if has_robustness {
            features = features.push_next(&mut self.robustness);
        }
        if has_divisor {
            features = features.push_next(&mut self.divisor);
        }
        features
    }
}

/// The names of all that the backend can do without, for tests to mask.
pub fn optional_parts() -> impl Iterator<Item = &'static str> {
    let extensions = EXTENSIONS
        .into_iter()
        .filter(|&name| name != ash::khr::swapchain::NAME);
    extensions.filter_map(|name| name.to_str().ok()).chain([
        MAPPED_DEVICE_MEMORY,
        COHERENT_READBACK,
        VARIABLE_POINTERS,
    ])
}
