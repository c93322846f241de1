//! Working on a device that the host made.

use crate::capabilities::Properties;
use crate::driver::{Parts, Vulkan};
use crate::features::Enabled;
use crate::open::{self, Instance};
use crate::queue::Guard;
use ash::vk::{self, Handle};
use rhi_core::backend::Settings;
use rhi_core::native::VulkanDevice;
use rhi_core::{Result, Rhi, ensure};
use std::ffi::{CStr, c_char, c_void};
use std::fmt;
use std::sync::Arc;

/// A Vulkan device of the host's, and what it was made with.
#[derive(Clone)]
pub struct VulkanHost {
    get_instance_proc_addr: *const c_void,
    handles: VulkanDevice,
    device_create_info: *const c_void,
    instance_extensions: Vec<&'static CStr>,
    guard: Option<Guard>,
}

impl VulkanHost {
    /// Describes a device by the loader's `vkGetInstanceProcAddr`, its handles, and the `VkDeviceCreateInfo` that it
    /// was made with. rhi uses only what that enabled through `VkPhysicalDeviceFeatures`, the structures for Vulkan
    /// 1.1 to 1.3, and those that [`VulkanRequirements`] gives.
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
            guard: None,
        }
    }

    /// Names the instance's extensions. Labels need `VK_EXT_debug_utils`, and swapchains those for surfaces.
    #[must_use]
    pub fn instance_extensions<'a>(mut self, names: impl IntoIterator<Item = &'a CStr>) -> Self {
        let known = |name| open::EXTENSIONS.into_iter().find(|&known| known == name);
        self.instance_extensions = names.into_iter().filter_map(known).collect();
        self
    }

    /// Shares the queue with the host's other threads. `guard` takes the host's lock on the queue, and calls its
    /// argument once while it holds that. rhi uses the queue only there. A host that holds that lock must not call
    /// rhi or drop its handles, since those may wait for a thread that is in the guard.
    #[must_use]
    pub fn queue_guard(mut self, guard: impl Fn(&mut dyn FnMut()) + Send + Sync + 'static) -> Self {
        self.guard = Some(Arc::new(guard));
        self
    }
}

impl fmt::Debug for VulkanHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VulkanHost").field(&self.handles).finish()
    }
}

/// What a host should enable on its device: all that rhi needs, and what it can use besides.
///
/// Its structures are those of Vulkan 1.1 to 1.3, `VK_EXT_robustness2` and `VK_EXT_vertex_attribute_divisor`. Later
/// releases add others only when asked to, so the host may chain any of its own.
pub struct VulkanRequirements {
    extensions: Vec<*const c_char>,
    /// `features` points into this.
    _linked: Box<Enabled>,
    features: Box<vk::PhysicalDeviceFeatures2<'static>>,
    queue_family: u32,
}

impl VulkanRequirements {
    /// Asks a physical device. It fails if rhi cannot work on that.
    ///
    /// # Safety
    /// The function has to be the loader's `vkGetInstanceProcAddr`, `instance` a live `VkInstance` made for Vulkan
    /// 1.3 or later, and `physical_device` one of its devices.
    pub unsafe fn query(
        get_instance_proc_addr: *const c_void,
        instance: u64,
        physical_device: u64,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        let instance = unsafe { borrow_instance(get_instance_proc_addr, instance, Vec::new()) }?;
        let physical = vk::PhysicalDevice::from_raw(physical_device);
        let queue_family = Properties::of(&instance.raw, physical)?.queue_family()?;
        let mut linked = Box::new(Enabled::available(
            &instance.raw,
            physical,
            &Settings::default(),
        )?);
        let wanted = linked
            .extensions
            .iter()
            .filter(|&&name| name != ash::khr::swapchain::NAME);
        let extensions = wanted.map(|name| name.as_ptr()).collect();
        let vk::PhysicalDeviceFeatures2 {
            p_next, features, ..
        } = linked.chain();
        let features = Box::new(vk::PhysicalDeviceFeatures2 {
            p_next,
            features,
            ..Default::default()
        });
        Ok(Self {
            extensions,
            _linked: linked,
            features,
            queue_family,
        })
    }

    /// The names for `ppEnabledExtensionNames`. Add `VK_KHR_swapchain` if rhi is to make swapchains.
    pub fn extensions(&self) -> &[*const c_char] {
        &self.extensions
    }

    /// A `VkPhysicalDeviceFeatures2` for the `pNext` of `VkDeviceCreateInfo`, with the structures for Vulkan 1.1 to
    /// 1.3 in its chain. The host may turn on more in these. It lives as long as `self`.
    pub fn features(&mut self) -> *mut c_void {
        (&raw mut *self.features).cast()
    }

    /// A queue family that will do.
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

/// # Safety
/// As for [`VulkanRequirements::query`].
unsafe fn borrow_instance(
    function: *const c_void,
    instance: u64,
    extensions: Vec<&'static CStr>,
) -> Result<Instance> {
    ensure!(
        !function.is_null() && instance != 0,
        InvalidInput,
        "vkGetInstanceProcAddr or the instance is null"
    );
    // SAFETY: the caller's promise.
    unsafe {
        let get_instance_proc_addr =
            std::mem::transmute::<*const c_void, vk::PFN_vkGetInstanceProcAddr>(function);
        let entry = ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr,
        });
        let raw = ash::Instance::load(entry.static_fn(), vk::Instance::from_raw(instance));
        Ok(Instance {
            entry,
            raw,
            extensions,
            is_owned: false,
            messenger: None,
        })
    }
}

/// # Safety
/// `info` has to be valid, with all that it points to.
unsafe fn enabled_by(info: &vk::DeviceCreateInfo<'_>, settings: &Settings) -> Result<Enabled> {
    use vk::StructureType as Type;
    let mut on = Enabled::default();
    // SAFETY: the caller's promise; each structure is read as the type that it says it is.
    unsafe {
        let names = (0..info.enabled_extension_count as usize)
            .map(|n| CStr::from_ptr(*info.pp_enabled_extension_names.add(n)));
        on.keep_extensions(names, settings);
        on.core = info
            .p_enabled_features
            .as_ref()
            .copied()
            .unwrap_or_default();
        let mut next = info.p_next.cast::<vk::BaseInStructure<'_>>();
        while !next.is_null() {
            match (*next).s_type {
                Type::PHYSICAL_DEVICE_FEATURES_2 => {
                    on.core = (*next.cast::<vk::PhysicalDeviceFeatures2<'_>>()).features
                }
                Type::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES => on.v11 = *next.cast(),
                Type::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES => on.v12 = *next.cast(),
                Type::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES => on.v13 = *next.cast(),
                Type::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT => on.robustness = *next.cast(),
                Type::PHYSICAL_DEVICE_VERTEX_ATTRIBUTE_DIVISOR_FEATURES_KHR => {
                    on.divisor = *next.cast()
                }
                _ => {}
            }
            next = (*next).p_next;
        }
    }
    on.select()
        .map_err(|error| error.about("the host's device does not suit; see `VulkanRequirements`"))
}

/// Opens rhi on the host's device.
///
/// # Safety
/// `host` has to be true, and its objects have to outlive the shutdown of the result.
pub unsafe fn adopt(host: VulkanHost, settings: &Settings) -> Result<Rhi> {
    let VulkanDevice {
        instance,
        physical_device,
        device,
        queue,
        queue_family: family,
        ..
    } = host.handles;
    let is_whole =
        ![physical_device, device, queue].contains(&0) && !host.device_create_info.is_null();
    ensure!(
        is_whole,
        InvalidInput,
        "one of the host's handles, or its VkDeviceCreateInfo, is null"
    );
    // SAFETY: the caller's promise.
    let (mut instance, enabled) = unsafe {
        let instance = borrow_instance(
            host.get_instance_proc_addr,
            instance,
            host.instance_extensions,
        )?;
        (
            instance,
            enabled_by(&*host.device_create_info.cast(), settings)?,
        )
    };
    instance.listen(settings)?;
    let physical = vk::PhysicalDevice::from_raw(physical_device);
    let properties = Properties::of(&instance.raw, physical)?;
    let flags = properties
        .families
        .get(family as usize)
        .map(|family| family.queue_flags)
        .unwrap_or_default();
    let does_both = flags.contains(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE);
    ensure!(
        does_both,
        InvalidInput,
        "queue family {family} does not do both graphics and compute"
    );
    // SAFETY: the caller's promise.
    let device = unsafe { ash::Device::load(instance.raw.fp_v1_0(), vk::Device::from_raw(device)) };
    let (instance, queue) = (Arc::new(instance), vk::Queue::from_raw(queue));
    Vulkan::open(
        Parts {
            instance,
            physical,
            properties,
            device,
            enabled,
            queue,
            family,
            guard: host.guard,
        },
        0,
        settings,
    )
}
