//! Opens rhi on a device that the host, the app that embeds rhi, has created.

use crate::capabilities::Properties;
use crate::driver::{NewDevice, Vulkan};
use crate::features::{DeviceFeatures, MODERN_EXTENSIONS};
use crate::instance::{self, Instance, name_pointers};
use crate::promoted::{self, Version};
use crate::queue::QueueGuard;
use ash::khr;
use ash::vk::{self, Handle};
use rhi_core::backend::Settings;
use rhi_core::native::VulkanDevice;
use rhi_core::{Result, Rhi, ensure};
use std::ffi::{CStr, c_char, c_void};
use std::fmt;
use std::sync::Arc;

/// A Vulkan device that the host application created, with a description of how it was created, for
/// `adopt_vulkan`.
#[derive(Clone)]
pub struct VulkanHost {
    get_instance_proc_addr: *const c_void,
    handles: VulkanDevice,
    device_create_info: *const c_void,
    instance_extensions: Vec<&'static CStr>,
    queue_guard: Option<QueueGuard>,
}

impl VulkanHost {
    /// Describes a device by the loader's `vkGetInstanceProcAddr`, the device's handles, and the
    /// `VkDeviceCreateInfo` that it was created with.
    ///
    /// rhi uses only the features that were enabled through `VkPhysicalDeviceFeatures`, the
    /// structures for Vulkan 1.1 to 1.3, those of the extensions that these took in, and the structures that
    /// [`VulkanRequirements`] gives. Without `VkPhysicalDeviceVulkan13Features` in its chain, the device has to have the
    /// extensions that rhi needs of an older version.
    pub fn new(
        get_instance_proc_addr: *const c_void,
        handles: VulkanDevice,
        device_create_info: *const c_void,
    ) -> Self {
        Self {
            get_instance_proc_addr,
            handles,
            device_create_info,
            instance_extensions: Vec::new(),
            queue_guard: None,
        }
    }

    /// Names the extensions that the host's Vulkan instance has enabled. Labels need
    /// `VK_EXT_debug_utils`, and swapchains need the extensions for surfaces.
    #[must_use]
    pub fn instance_extensions<'a>(mut self, names: impl IntoIterator<Item = &'a CStr>) -> Self {
        let find_known = |name| {
            instance::OPTIONAL_EXTENSIONS
                .into_iter()
                .find(|&known| known == name)
        };
        self.instance_extensions = names.into_iter().filter_map(find_known).collect();
        self
    }

    /// Lets rhi share the Vulkan queue with the host's other threads, through a function that locks
    /// it.
    ///
    /// `guard` has to take the host's lock on the queue, and call its argument once while it holds
    /// the lock. rhi uses the queue only inside that call. While the host itself holds the lock it
    /// must not call rhi or drop rhi's handles, since those may wait for a thread that is in the
    /// guard.
    #[must_use]
    pub fn queue_guard(mut self, guard: impl Fn(&mut dyn FnMut()) + Send + Sync + 'static) -> Self {
        self.queue_guard = Some(Arc::new(guard));
        self
    }
}

impl fmt::Debug for VulkanHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VulkanHost").field(&self.handles).finish()
    }
}

/// The Vulkan features and extensions that a host should enable on its device: all that rhi needs,
/// and all that it can use besides.
///
/// Its structures are those of Vulkan 1.1 to 1.3, `VK_EXT_robustness2` and
/// `VK_EXT_vertex_attribute_divisor`. Later releases add others only when asked to, so the host may
/// chain any of its own. For a device older than 1.3, it has the structures of extensions in place of those of later
/// versions.
///
/// For MoltenVK it names `VK_KHR_portability_subset`. The host chains that extension's features itself, and should
/// enable all that the device has.
pub struct VulkanRequirements {
    extensions: Vec<*const c_char>,
    /// The rest of the chain that `chain_head` begins. The box keeps its address fixed.
    _chain_tail: Box<DeviceFeatures>,
    chain_head: Box<vk::PhysicalDeviceFeatures2<'static>>,
    queue_family: u32,
}

impl VulkanRequirements {
    /// Works out which features, extensions and queue family rhi wants of a physical device.
    ///
    /// # Errors
    ///
    /// - [`InvalidInput`](rhi_core::ErrorKind::InvalidInput) if the function or the instance is
    ///   null.
    /// - [`Unavailable`](rhi_core::ErrorKind::Unavailable) if rhi cannot work on the device: it is
    ///   older than Vulkan 1.1, has no queue for both graphics and compute, or lacks a feature that
    ///   rhi needs.
    ///
    /// # Safety
    /// The function has to be the loader's `vkGetInstanceProcAddr`, `instance` a live `VkInstance`
    /// created for Vulkan 1.3 or later, and `physical_device` one of its devices. A loader of 1.1 creates such an
    /// instance too.
    pub unsafe fn query(
        get_instance_proc_addr: *const c_void,
        instance: u64,
        physical_device: u64,
    ) -> Result<Self> {
        // SAFETY: the caller passes the loader's function and an instance that outlives this call.
        let instance = unsafe { Instance::borrowed(get_instance_proc_addr, instance, Vec::new()) }?;
        let physical_device = vk::PhysicalDevice::from_raw(physical_device);
        // SAFETY: the caller passes one of the instance's physical devices.
        let properties =
            unsafe { Properties::query(&instance.raw, physical_device, Version::V1_3) }?;
        let queue_family = properties.find_queue_family()?;
        // SAFETY: that physical device was just found to have this version.
        let mut features = unsafe {
            DeviceFeatures::query(
                &instance.raw,
                physical_device,
                properties.version,
                &Settings::default(),
            )
        }?;
        // Only the host knows whether its instance has the extensions that swapchains depend on.
        features.remove_extension(khr::swapchain::NAME);
        // The host may chain the structures of these extensions itself, and none must be there twice.
        features.remove_extension(ash::ext::line_rasterization::NAME);
        features.remove_extension(khr::fragment_shading_rate::NAME);
        // Sharing with other APIs is for the host to ask for.
        features.remove_extension(khr::external_memory_fd::NAME);
        features.remove_extension(khr::external_semaphore_fd::NAME);
        for name in MODERN_EXTENSIONS {
            features.remove_extension(name);
        }
        let extensions = name_pointers(&features.extensions);
        // The host needs this extension, but likewise chains its structure itself.
        features.remove_extension(khr::portability_subset::NAME);

        // The head is copied to end its borrow of the tail, since the two are stored side by side.
        let mut chain_tail = Box::new(features);
        let borrowed_head = chain_tail.link();
        let chain_head = Box::new(vk::PhysicalDeviceFeatures2 {
            p_next: borrowed_head.p_next,
            features: borrowed_head.features,
            ..Default::default()
        });
        Ok(Self {
            extensions,
            _chain_tail: chain_tail,
            chain_head,
            queue_family,
        })
    }

    /// Returns the names of the device extensions to enable, for `ppEnabledExtensionNames`. Add
    /// `VK_KHR_swapchain` if rhi is to create swapchains.
    pub fn extensions(&self) -> &[*const c_char] {
        &self.extensions
    }

    /// Returns a `VkPhysicalDeviceFeatures2` for the `pNext` of `VkDeviceCreateInfo`, with the
    /// structures for Vulkan 1.1 to 1.3 in its chain. The host may enable more features in these.
    /// They live as long as `self`.
    pub fn features(&mut self) -> *mut c_void {
        (&raw mut *self.chain_head).cast()
    }

    /// Returns the index of a queue family that rhi can work with.
    pub fn queue_family(&self) -> u32 {
        self.queue_family
    }
}

impl fmt::Debug for VulkanRequirements {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VulkanRequirements")
            .field("queue_family", &self.queue_family)
            .finish_non_exhaustive()
    }
}

/// Opens rhi on the host's device.
///
/// # Safety
/// `host` has to describe its device truthfully, and its Vulkan objects have to outlive the
/// shutdown of the result.
pub unsafe fn adopt(host: VulkanHost, settings: &Settings) -> Result<Rhi> {
    let handles = host.handles;
    let has_null_handle = [handles.physical_device, handles.device, handles.queue].contains(&0);
    ensure!(
        !has_null_handle && !host.device_create_info.is_null(),
        InvalidInput,
        "one of the host's handles, or its VkDeviceCreateInfo, is null"
    );

    // SAFETY: the host vouches for the function, the instance and the instance's extensions.
    let mut instance = unsafe {
        Instance::borrowed(
            host.get_instance_proc_addr,
            handles.instance,
            host.instance_extensions,
        )
    }?;
    // SAFETY: the pointer is not null, so it is the structure that the device was created with.
    let features = unsafe { features_enabled_by(&*host.device_create_info.cast(), settings) }?;
    instance.listen_to_validation(settings)?;

    let physical_device = vk::PhysicalDevice::from_raw(handles.physical_device);
    // SAFETY: the host vouches that the physical device belongs to the instance.
    let properties =
        unsafe { Properties::query(&instance.raw, physical_device, features.version) }?;
    let queue_family = handles.queue_family;
    ensure!(
        properties.is_usable_queue_family(queue_family),
        InvalidInput,
        "queue family {queue_family} does not do both graphics and compute"
    );

    // SAFETY: the host vouches that the device is alive and belongs to the instance.
    let device = unsafe {
        promoted::load_device(
            &instance.raw,
            vk::Device::from_raw(handles.device),
            features.version,
        )
    };
    let new_device = NewDevice {
        instance: Arc::new(instance),
        physical_device,
        adapter_index: 0,
        properties,
        device,
        features,
        queue: vk::Queue::from_raw(handles.queue),
        queue_family,
        queue_guard: host.queue_guard,
    };
    Vulkan::open(new_device, settings)
}

/// Reads which of the features and extensions that rhi uses the host has enabled. Fails if a
/// required one is missing.
///
/// # Safety
/// `info` must be valid, along with everything that it points to.
unsafe fn features_enabled_by(
    info: &vk::DeviceCreateInfo<'_>,
    settings: &Settings,
) -> Result<DeviceFeatures> {
    use vk::StructureType as Type;

    let names = (0..info.enabled_extension_count as usize).map(|index| {
        // SAFETY: a valid structure points to as many C strings as it counts.
        unsafe { CStr::from_ptr(*info.pp_enabled_extension_names.add(index)) }
    });
    // SAFETY: the structure is valid, so each link of its chain is.
    let chain = unsafe { chain_of(info) };
    let mut enabled = DeviceFeatures::with_extensions(version_of(&chain), names, settings);

    // SAFETY: in a valid structure this pointer is either null or valid.
    if let Some(core) = unsafe { info.p_enabled_features.as_ref() } {
        enabled.core = *core;
    }
    for Link { ty, structure } in chain {
        // SAFETY: each structure in the chain is valid, and is read as the type that it names.
        unsafe {
            match ty {
                Type::PHYSICAL_DEVICE_FEATURES_2 => {
                    enabled.core = (*structure.cast::<vk::PhysicalDeviceFeatures2<'_>>()).features;
                }
                Type::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES => enabled.whole.v11 = *structure.cast(),
                Type::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES => enabled.whole.v12 = *structure.cast(),
                Type::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES => enabled.whole.v13 = *structure.cast(),
                Type::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT => {
                    enabled.robustness = *structure.cast();
                }
                Type::PHYSICAL_DEVICE_VERTEX_ATTRIBUTE_DIVISOR_FEATURES_KHR => {
                    enabled.divisor = *structure.cast();
                }
                Type::PHYSICAL_DEVICE_LINE_RASTERIZATION_FEATURES_KHR => {
                    enabled.lines = *structure.cast();
                }
                Type::PHYSICAL_DEVICE_PORTABILITY_SUBSET_FEATURES_KHR => {
                    enabled.subset = *structure.cast();
                }
                Type::PHYSICAL_DEVICE_FRAGMENT_SHADING_RATE_FEATURES_KHR => {
                    enabled.shading_rate = *structure.cast()
                }
                Type::PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR => {
                    enabled.matrices = *structure.cast()
                }
                Type::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT => {
                    enabled.float_atomics = *structure.cast()
                }
                Type::PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT => enabled.mesh = *structure.cast(),
                Type::PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR => {
                    enabled.structures = *structure.cast()
                }
                Type::PHYSICAL_DEVICE_RAY_QUERY_FEATURES_KHR => {
                    enabled.ray_query = *structure.cast()
                }
                Type::PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR => {
                    enabled.ray_tracing = *structure.cast()
                }
                _ => enabled.separate.read(structure),
            }
        }
    }
    enabled.gather();
    enabled
        .select_used()
        .map_err(|error| error.about("the host's device does not suit; see `VulkanRequirements`"))
}

/// One structure of a `pNext` chain.
struct Link<'a> {
    ty: vk::StructureType,
    structure: *const vk::BaseInStructure<'a>,
}

/// # Safety
/// `info` must be valid, along with everything that it points to.
unsafe fn chain_of<'a>(info: &vk::DeviceCreateInfo<'a>) -> Vec<Link<'a>> {
    let mut chain = Vec::new();
    let mut structure = info.p_next.cast::<vk::BaseInStructure<'a>>();
    // SAFETY: each pointer in a valid chain is null or valid.
    while let Some(header) = unsafe { structure.as_ref() } {
        chain.push(Link {
            ty: header.s_type,
            structure,
        });
        structure = header.p_next;
    }
    chain
}

/// The version that the host's instance allows cannot be asked, so its device's structures have to tell.
fn version_of(chain: &[Link<'_>]) -> Version {
    let has = |ty| chain.iter().any(|link| link.ty == ty);
    if has(vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES) {
        Version::V1_3
    } else if has(vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES) {
        Version::V1_2
    } else {
        Version::V1_1
    }
}
