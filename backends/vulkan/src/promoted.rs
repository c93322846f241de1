//! What Vulkan 1.2 and 1.3 took in, as an older device offers it: in extensions, each with a structure of its own.
//!
//! The rest of the backend knows only the structures of whole versions and the functions' plain names. This module
//! translates to and from those.

use ash::{ext, khr, vk};
use rhi_core::{Result, ensure};
use std::ffi::{CStr, c_void};

/// The newest version of Vulkan that rhi uses on a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Version {
    V1_1,
    V1_2,
    #[default]
    V1_3,
}

impl Version {
    /// Returns `None` for Vulkan 1.0.
    pub fn of(api_version: u32) -> Option<Self> {
        match api_version {
            vk::API_VERSION_1_3.. => Some(Self::V1_3),
            vk::API_VERSION_1_2.. => Some(Self::V1_2),
            vk::API_VERSION_1_1.. => Some(Self::V1_1),
            _ => None,
        }
    }
}

struct Extension {
    name: &'static CStr,
    /// The version that took it in.
    core_in: Version,
    is_needed: bool,
}

const fn needed(name: &'static CStr, core_in: Version) -> Extension {
    Extension {
        name,
        core_in,
        is_needed: true,
    }
}

const fn optional(name: &'static CStr, core_in: Version) -> Extension {
    Extension {
        name,
        core_in,
        is_needed: false,
    }
}

const EXTENSIONS: [Extension; 25] = [
    needed(khr::timeline_semaphore::NAME, Version::V1_2),
    needed(ext::host_query_reset::NAME, Version::V1_2),
    needed(khr::image_format_list::NAME, Version::V1_2),
    // Dynamic rendering depends on these two.
    needed(khr::create_renderpass2::NAME, Version::V1_2),
    needed(khr::depth_stencil_resolve::NAME, Version::V1_2),
    // Shaders use these three with no `Feature` to say so.
    needed(khr::vulkan_memory_model::NAME, Version::V1_2),
    needed(khr::uniform_buffer_standard_layout::NAME, Version::V1_2),
    needed(khr::shader_subgroup_extended_types::NAME, Version::V1_2),
    needed(khr::dynamic_rendering::NAME, Version::V1_3),
    needed(khr::synchronization2::NAME, Version::V1_3),
    // It binds a vertex buffer with a size.
    needed(ext::extended_dynamic_state::NAME, Version::V1_3),
    // It lets a stage read fewer components than the one before has written.
    needed(khr::maintenance4::NAME, Version::V1_3),
    optional(khr::driver_properties::NAME, Version::V1_2),
    optional(khr::draw_indirect_count::NAME, Version::V1_2),
    optional(khr::_8bit_storage::NAME, Version::V1_2),
    optional(khr::shader_atomic_int64::NAME, Version::V1_2),
    optional(khr::shader_float16_int8::NAME, Version::V1_2),
    optional(ext::scalar_block_layout::NAME, Version::V1_2),
    optional(khr::shader_float_controls::NAME, Version::V1_2),
    optional(khr::spirv_1_4::NAME, Version::V1_2),
    optional(ext::image_robustness::NAME, Version::V1_3),
    optional(ext::shader_demote_to_helper_invocation::NAME, Version::V1_3),
    optional(khr::shader_terminate_invocation::NAME, Version::V1_3),
    optional(khr::zero_initialize_workgroup_memory::NAME, Version::V1_3),
    optional(khr::shader_non_semantic_info::NAME, Version::V1_3),
];

/// The extensions that rhi uses on a device of this version, in place of what later versions have.
pub(crate) fn extensions(version: Version) -> impl Iterator<Item = &'static CStr> {
    let lacking = EXTENSIONS.iter().filter(move |each| version < each.core_in);
    lacking.map(|extension| extension.name)
}

/// Fails unless a device of this version has all the extensions that it needs.
pub(crate) fn check_extensions(version: Version, present: &[&CStr]) -> Result<()> {
    let mut missing = Vec::new();
    for extension in &EXTENSIONS {
        let is_needed = extension.is_needed && version < extension.core_in;
        if is_needed && !present.contains(&extension.name) {
            missing.push(extension.name.to_string_lossy());
        }
    }
    ensure!(
        missing.is_empty(),
        Unavailable,
        "it is older than Vulkan 1.3, and lacks {}",
        missing.join(", ")
    );
    Ok(())
}

/// A function that the backend calls by its plain name.
struct Function {
    plain: &'static CStr,
    suffixed: &'static CStr,
    core_in: Version,
}

const fn function(plain: &'static CStr, suffixed: &'static CStr, core_in: Version) -> Function {
    Function {
        plain,
        suffixed,
        core_in,
    }
}

#[rustfmt::skip]
const FUNCTIONS: [Function; 11] = [
    function(c"vkWaitSemaphores", c"vkWaitSemaphoresKHR", Version::V1_2),
    function(c"vkGetSemaphoreCounterValue", c"vkGetSemaphoreCounterValueKHR", Version::V1_2),
    function(c"vkResetQueryPool", c"vkResetQueryPoolEXT", Version::V1_2),
    function(c"vkCmdDrawIndirectCount", c"vkCmdDrawIndirectCountKHR", Version::V1_2),
    function(c"vkCmdDrawIndexedIndirectCount", c"vkCmdDrawIndexedIndirectCountKHR", Version::V1_2),
    function(c"vkCmdBeginRendering", c"vkCmdBeginRenderingKHR", Version::V1_3),
    function(c"vkCmdEndRendering", c"vkCmdEndRenderingKHR", Version::V1_3),
    function(c"vkCmdPipelineBarrier2", c"vkCmdPipelineBarrier2KHR", Version::V1_3),
    function(c"vkCmdWriteTimestamp2", c"vkCmdWriteTimestamp2KHR", Version::V1_3),
    function(c"vkQueueSubmit2", c"vkQueueSubmit2KHR", Version::V1_3),
    function(c"vkCmdBindVertexBuffers2", c"vkCmdBindVertexBuffers2EXT", Version::V1_3),
];

/// Loads a device's functions, with those of extensions under their plain names.
///
/// # Safety
/// `device` must be alive, and belong to `instance`.
pub(crate) unsafe fn load_device(
    instance: &ash::Instance,
    device: vk::Device,
    version: Version,
) -> ash::Device {
    let find = |name: &CStr| {
        let is_renamed = |each: &&Function| version < each.core_in && each.plain == name;
        let renamed = FUNCTIONS.iter().find(is_renamed);
        let symbol = renamed.map_or(name, |function| function.suffixed);
        // SAFETY: the device is alive, and the name is a C string.
        let address = unsafe { instance.get_device_proc_addr(device, symbol.as_ptr()) };
        address.map_or(std::ptr::null(), |address| address as *const c_void)
    };
    // SAFETY: `find` returns the device's own functions, and a suffix does not change a signature.
    unsafe { ash::Device::load_with(find, device) }
}

/// The features of whole versions.
#[derive(Clone, Copy, Default)]
pub(crate) struct VersionFeatures {
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
}

/// Defines [`SeparateFeatures`]. Each row names a structure, the extension that brings it if Vulkan 1.1 does not, and
/// where its features are in [`VersionFeatures`].
macro_rules! separate_features {
    ($($name:ident: $ty:ident, $extension:expr, $group:ident [$($feature:ident),*];)*) => {
        /// The same features as [`VersionFeatures`], in the structures that came first.
        #[derive(Clone, Default)]
        pub(crate) struct SeparateFeatures {
            $($name: vk::$ty<'static>,)*
        }

        impl SeparateFeatures {
            pub fn new(whole: &VersionFeatures) -> Self {
                let mut separate = Self::default();
                $($(separate.$name.$feature = whole.$group.$feature;)*)*
                separate
            }

            /// Turns on in `whole` whatever is on here.
            pub fn add_to(&self, whole: &mut VersionFeatures) {
                $($(whole.$group.$feature |= self.$name.$feature;)*)*
            }

            /// Adds to a chain the structures that a device needs in place of those of whole versions.
            pub fn link<'a>(
                &'a mut self,
                mut head: vk::PhysicalDeviceFeatures2<'a>,
                version: Version,
                extensions: &[&CStr],
            ) -> vk::PhysicalDeviceFeatures2<'a> {
                $(
                    let is_linked = match $extension {
                        Some(extension) => extensions.contains(&extension),
                        // The structure for all of Vulkan 1.1 came only with 1.2.
                        None => version == Version::V1_1,
                    };
                    if is_linked {
                        head = head.push_next(&mut self.$name);
                    }
                )*
                head
            }

            /// Copies a structure, if it is one of these.
            ///
            /// # Safety
            /// `structure` must point to a valid structure of the type that it names.
            pub unsafe fn read(&mut self, structure: *const vk::BaseInStructure<'_>) {
                // SAFETY: it is valid, and is read as the type that it names.
                unsafe {
                    $(if (*structure).s_type == self.$name.s_type {
                        self.$name = *structure.cast();
                    })*
                }
            }
        }
    };
}

separate_features! {
    storage16: PhysicalDevice16BitStorageFeatures, None::<&CStr>,
        v11 [storage_buffer16_bit_access, uniform_and_storage_buffer16_bit_access];
    multiview: PhysicalDeviceMultiviewFeatures, None::<&CStr>,
        v11 [multiview];
    draw_parameters: PhysicalDeviceShaderDrawParametersFeatures, None::<&CStr>,
        v11 [shader_draw_parameters];
    pointers: PhysicalDeviceVariablePointersFeatures, None::<&CStr>,
        v11 [variable_pointers, variable_pointers_storage_buffer];
    timeline: PhysicalDeviceTimelineSemaphoreFeatures, Some(khr::timeline_semaphore::NAME),
        v12 [timeline_semaphore];
    query_reset: PhysicalDeviceHostQueryResetFeatures, Some(ext::host_query_reset::NAME),
        v12 [host_query_reset];
    storage8: PhysicalDevice8BitStorageFeatures, Some(khr::_8bit_storage::NAME),
        v12 [storage_buffer8_bit_access, uniform_and_storage_buffer8_bit_access];
    atomics64: PhysicalDeviceShaderAtomicInt64Features, Some(khr::shader_atomic_int64::NAME),
        v12 [shader_buffer_int64_atomics, shader_shared_int64_atomics];
    narrow_types: PhysicalDeviceShaderFloat16Int8Features, Some(khr::shader_float16_int8::NAME),
        v12 [shader_float16, shader_int8];
    scalar_layout: PhysicalDeviceScalarBlockLayoutFeatures, Some(ext::scalar_block_layout::NAME),
        v12 [scalar_block_layout];
    standard_layout: PhysicalDeviceUniformBufferStandardLayoutFeatures,
        Some(khr::uniform_buffer_standard_layout::NAME),
        v12 [uniform_buffer_standard_layout];
    subgroup_types: PhysicalDeviceShaderSubgroupExtendedTypesFeatures,
        Some(khr::shader_subgroup_extended_types::NAME),
        v12 [shader_subgroup_extended_types];
    memory_model: PhysicalDeviceVulkanMemoryModelFeatures, Some(khr::vulkan_memory_model::NAME),
        v12 [vulkan_memory_model, vulkan_memory_model_device_scope];
    synchronization: PhysicalDeviceSynchronization2Features, Some(khr::synchronization2::NAME),
        v13 [synchronization2];
    rendering: PhysicalDeviceDynamicRenderingFeatures, Some(khr::dynamic_rendering::NAME),
        v13 [dynamic_rendering];
    maintenance4: PhysicalDeviceMaintenance4Features, Some(khr::maintenance4::NAME),
        v13 [maintenance4];
    robust_images: PhysicalDeviceImageRobustnessFeatures, Some(ext::image_robustness::NAME),
        v13 [robust_image_access];
    demotion: PhysicalDeviceShaderDemoteToHelperInvocationFeatures,
        Some(ext::shader_demote_to_helper_invocation::NAME),
        v13 [shader_demote_to_helper_invocation];
    termination: PhysicalDeviceShaderTerminateInvocationFeatures,
        Some(khr::shader_terminate_invocation::NAME),
        v13 [shader_terminate_invocation];
    zeroed_memory: PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures,
        Some(khr::zero_initialize_workgroup_memory::NAME),
        v13 [shader_zero_initialize_workgroup_memory];
}
