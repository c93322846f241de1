//! Loading Vulkan, and making an instance and a device of our own.

use crate::capabilities::{Properties, name_and_kind};
use crate::convert::Check;
use crate::driver::{Parts, Vulkan};
use crate::features::Enabled;
use ash::{ext, khr, vk};
use rhi_core::backend::{Candidate, Report, Settings};
use rhi_core::{Result, Rhi, ensure, error};
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// The instance extensions that are used where they exist.
pub(crate) const EXTENSIONS: [&CStr; 8] = [
    ext::debug_utils::NAME,
    khr::surface::NAME,
    khr::xlib_surface::NAME,
    khr::xcb_surface::NAME,
    khr::wayland_surface::NAME,
    khr::win32_surface::NAME,
    khr::android_surface::NAME,
    ext::metal_surface::NAME,
];

pub(crate) struct Instance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
    pub extensions: Vec<&'static CStr>,
    pub is_owned: bool,
    /// The messenger points into the box.
    pub messenger: Option<(vk::DebugUtilsMessengerEXT, Box<Report>)>,
}

/// The loader stays loaded, since some drivers cannot be unloaded safely.
fn entry() -> Result<ash::Entry> {
    static ENTRY: OnceLock<Result<ash::Entry>> = OnceLock::new();
    // SAFETY: the system's Vulkan loader is trusted to be one.
    let load = || {
        unsafe { ash::Entry::load() }
            .map_err(|cause| error!(Unavailable, "no Vulkan loader: {cause}"))
    };
    ENTRY.get_or_init(load).clone()
}

impl Instance {
    fn new(settings: &Settings) -> Result<Self> {
        let entry = entry()?;
        // SAFETY: these two take no handles.
        let (version, listed) = unsafe {
            (
                entry.try_enumerate_instance_version(),
                entry.enumerate_instance_extension_properties(None),
            )
        };
        let version = version.ok().flatten().unwrap_or(0);
        ensure!(
            version >= vk::API_VERSION_1_3,
            Unavailable,
            "the Vulkan loader is older than 1.3"
        );
        let listed = listed.check("list its extensions")?;
        let is_listed = |name: &&CStr| {
            listed
                .iter()
                .any(|found| found.extension_name_as_c_str() == Ok(name))
        };
        let extensions: Vec<&CStr> = EXTENSIONS.into_iter().filter(is_listed).collect();
        let mut names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();

        let application = vk::ApplicationInfo::default()
            .engine_name(c"rhi")
            .api_version(vk::API_VERSION_1_3);
        let (layers, checks) = (
            [VALIDATION_LAYER.as_ptr()],
            [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION],
        );
        let mut validation =
            vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if settings.native_validation {
            names.push(ext::validation_features::NAME.as_ptr());
            info = info.enabled_layer_names(&layers).push_next(&mut validation);
        }
        // SAFETY: all that `info` points to outlives the call.
        let raw = unsafe { entry.create_instance(&info.enabled_extension_names(&names), None) };
        let has_layer = !matches!(raw, Err(vk::Result::ERROR_LAYER_NOT_PRESENT));
        ensure!(
            has_layer,
            Unavailable,
            "native validation needs {VALIDATION_LAYER:?}, which is not installed"
        );
        let mut instance = Self {
            raw: raw.check("find a driver")?,
            entry,
            extensions,
            is_owned: true,
            messenger: None,
        };
        instance.listen(settings)?;
        Ok(instance)
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.contains(&extension)
    }

    pub fn listen(&mut self, settings: &Settings) -> Result<()> {
        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
        if settings.native_validation && self.has(ext::debug_utils::NAME) {
            let mut report = Box::new(settings.reporter());
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(on_message))
                .user_data((&raw mut *report).cast());
            let debug = ext::debug_utils::Instance::new(&self.entry, &self.raw);
            // SAFETY: the extension is on, and the box is kept for as long as the messenger.
            let messenger = unsafe { debug.create_debug_utils_messenger(&info, None) };
            self.messenger = Some((messenger.check("listen to validation")?, report));
        }
        Ok(())
    }
}

unsafe extern "system" fn on_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    report: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes valid data, and the pointer that `listen` gave it.
    let (message, report) = unsafe { ((*data).message_as_c_str(), &*report.cast::<Report>()) };
    report(&message.unwrap_or_default().to_string_lossy());
    vk::FALSE
}

impl Drop for Instance {
    fn drop(&mut self) {
        // Drivers are unloaded with the last instance, and NVIDIA's fails to load after some thirty such rounds.
        static HAS_KEPT_ONE: AtomicBool = AtomicBool::new(false);
        // SAFETY: each device holds its instance, so all are gone.
        unsafe {
            if let Some((messenger, _)) = self.messenger {
                ext::debug_utils::Instance::new(&self.entry, &self.raw)
                    .destroy_debug_utils_messenger(messenger, None);
            }
            if self.is_owned && HAS_KEPT_ONE.swap(true, Relaxed) {
                self.raw.destroy_instance(None);
            }
        }
    }
}

/// Every physical device.
pub fn candidates(settings: &Settings) -> Result<Vec<Candidate>> {
    let instance = Arc::new(Instance::new(settings)?);
    // SAFETY: the instance is alive.
    let devices = unsafe { instance.raw.enumerate_physical_devices() }.check("find a device")?;
    let candidate = |(index, physical)| {
        // SAFETY: `physical` is of this instance.
        let (name, kind) =
            name_and_kind(&unsafe { instance.raw.get_physical_device_properties(physical) });
        let (instance, settings) = (instance.clone(), settings.clone());
        Candidate {
            name,
            kind,
            open: Box::new(move || open(instance, physical, index, &settings)),
        }
    };
    Ok(devices.into_iter().enumerate().map(candidate).collect())
}

fn open(
    instance: Arc<Instance>,
    physical: vk::PhysicalDevice,
    index: usize,
    settings: &Settings,
) -> Result<Rhi> {
    let properties = Properties::of(&instance.raw, physical)?;
    let family = properties.queue_family()?;
    let mut enabled = Enabled::available(&instance.raw, physical, settings)?;
    enabled
        .extensions
        .retain(|&name| name != khr::swapchain::NAME || instance.has(khr::surface::NAME));
    let names: Vec<_> = enabled
        .extensions
        .iter()
        .map(|name| name.as_ptr())
        .collect();
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(family)
        .queue_priorities(&[1.0])];
    let mut linked = enabled.clone();
    let mut features = linked.chain();
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&names);
    // SAFETY: the device has all that is asked for, and `info` points to live data.
    let device = unsafe {
        instance
            .raw
            .create_device(physical, &info.push_next(&mut features), None)
    };
    let device = device.check("open the device")?;
    // SAFETY: the device was made with this queue.
    let queue = unsafe { device.get_device_queue(family, 0) };
    Vulkan::open(
        Parts {
            instance,
            physical,
            properties,
            device,
            enabled,
            queue,
            family,
            guard: None,
        },
        index,
        settings,
    )
}
