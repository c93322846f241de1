//! Loads Vulkan, creates or borrows an instance, and listens to the validation layer.

use crate::convert::Context;
use ash::vk::{self, Handle};
use ash::{ext, khr};
use rhi_core::backend::{Report, Settings};
use rhi_core::{Result, ensure, error};
use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// The instance extensions that rhi uses where they exist.
pub(crate) const OPTIONAL_EXTENSIONS: [&CStr; 10] = [
    // Without this one the loader hides MoltenVK.
    khr::portability_enumeration::NAME,
    ext::debug_utils::NAME,
    khr::surface::NAME,
    khr::xlib_surface::NAME,
    khr::xcb_surface::NAME,
    khr::wayland_surface::NAME,
    khr::win32_surface::NAME,
    khr::android_surface::NAME,
    ext::metal_surface::NAME,
    ext::swapchain_colorspace::NAME,
];

/// A Vulkan instance, which either rhi or the host created.
pub(crate) struct Instance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
    /// Whether rhi created the instance and its devices, and so has to destroy them.
    pub is_owned: bool,
    /// Those of [`OPTIONAL_EXTENSIONS`] that are enabled.
    extensions: Vec<&'static CStr>,
    messenger: Option<Messenger>,
}

/// A subscription to the messages of the validation layer.
struct Messenger {
    raw: vk::DebugUtilsMessengerEXT,
    /// The messenger's user data points into this box.
    _report: Box<Report>,
}

impl Instance {
    /// Creates an instance with every optional extension that the loader offers.
    pub fn new(settings: &Settings) -> Result<Self> {
        let entry = load_vulkan()?;
        check_loader_version(&entry)?;
        let extensions = available_extensions(&entry)?;
        let raw = create_instance(&entry, &extensions, settings)?;
        let mut instance = Self {
            entry,
            raw,
            is_owned: true,
            extensions,
            messenger: None,
        };
        instance.listen_to_validation(settings)?;
        Ok(instance)
    }

    /// Wraps the host's instance, which rhi never destroys.
    ///
    /// # Safety
    /// Unless one of them is null, `get_instance_proc_addr` must be the loader's
    /// `vkGetInstanceProcAddr`, and `handle` an instance that has `extensions` enabled and that
    /// outlives the result.
    pub unsafe fn borrowed(
        get_instance_proc_addr: *const c_void,
        handle: u64,
        extensions: Vec<&'static CStr>,
    ) -> Result<Self> {
        ensure!(
            !get_instance_proc_addr.is_null() && handle != 0,
            InvalidInput,
            "vkGetInstanceProcAddr or the instance is null"
        );
        // SAFETY: the pointer is not null, so it is the loader's function of this type.
        let get_instance_proc_addr = unsafe {
            std::mem::transmute::<*const c_void, vk::PFN_vkGetInstanceProcAddr>(
                get_instance_proc_addr,
            )
        };
        // SAFETY: the host keeps the loader loaded for as long as its instance lives.
        let entry = unsafe {
            ash::Entry::from_static_fn(ash::StaticFn {
                get_instance_proc_addr,
            })
        };
        // SAFETY: the handle is not null, so it is a live instance of that loader.
        let raw = unsafe { ash::Instance::load(entry.static_fn(), vk::Instance::from_raw(handle)) };
        Ok(Self {
            entry,
            raw,
            is_owned: false,
            extensions,
            messenger: None,
        })
    }

    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.contains(&name)
    }

    /// Reports the validation layer's warnings and errors, if the settings ask for validation.
    pub fn listen_to_validation(&mut self, settings: &Settings) -> Result<()> {
        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;

        if !settings.native_validation || !self.has_extension(ext::debug_utils::NAME) {
            return Ok(());
        }
        let mut report = Box::new(settings.reporter());
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(on_validation_message))
            .user_data((&raw mut *report).cast());
        let debug_utils = ext::debug_utils::Instance::new(&self.entry, &self.raw);
        // SAFETY: the extension is enabled, and the box is kept for as long as the messenger.
        let raw = unsafe { debug_utils.create_debug_utils_messenger(&info, None) }
            .context("listen to validation")?;
        self.messenger = Some(Messenger {
            raw,
            _report: report,
        });
        Ok(())
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // The loader unloads drivers with the last instance, and NVIDIA's fails to load after some
        // thirty such rounds. So the first instance that would be destroyed is leaked instead.
        static HAS_LEAKED_ONE: AtomicBool = AtomicBool::new(false);

        if let Some(messenger) = &self.messenger {
            let debug_utils = ext::debug_utils::Instance::new(&self.entry, &self.raw);
            // SAFETY: this instance created the messenger, and nothing else has its handle.
            unsafe { debug_utils.destroy_debug_utils_messenger(messenger.raw, None) };
        }
        if !self.is_owned {
            return;
        }
        let had_leaked_one = HAS_LEAKED_ONE.swap(true, Relaxed);
        if had_leaked_one {
            // SAFETY: each device keeps its instance alive, so all of them are gone.
            unsafe { self.raw.destroy_instance(None) };
        }
    }
}

/// Loads the system's Vulkan loader once. It stays loaded, since some drivers cannot be unloaded
/// safely.
fn load_vulkan() -> Result<ash::Entry> {
    static ENTRY: OnceLock<Result<ash::Entry>> = OnceLock::new();
    let entry = ENTRY.get_or_init(|| {
        // SAFETY: the library that the system offers as its Vulkan loader is trusted to be one.
        let loaded = unsafe { ash::Entry::load() };
        loaded.map_err(|cause| error!(Unavailable, "no Vulkan loader: {cause}"))
    });
    entry.clone()
}

fn check_loader_version(entry: &ash::Entry) -> Result<()> {
    // SAFETY: this query takes no handles.
    let version = unsafe { entry.try_enumerate_instance_version() };
    let is_recent = matches!(version, Ok(Some(version)) if version >= vk::API_VERSION_1_1);
    ensure!(
        is_recent,
        Unavailable,
        "the Vulkan loader is older than 1.1"
    );
    Ok(())
}

/// Returns those of [`OPTIONAL_EXTENSIONS`] that the loader offers.
fn available_extensions(entry: &ash::Entry) -> Result<Vec<&'static CStr>> {
    // SAFETY: this query takes no handles.
    let offered = unsafe { entry.enumerate_instance_extension_properties(None) }
        .context("list its extensions")?;
    let is_offered = |name: &&CStr| {
        offered
            .iter()
            .any(|extension| extension.extension_name_as_c_str() == Ok(name))
    };
    Ok(OPTIONAL_EXTENSIONS.into_iter().filter(is_offered).collect())
}

/// Whether the validation layer is installed and offers `VK_EXT_layer_settings`.
fn layer_takes_settings(entry: &ash::Entry) -> bool {
    // SAFETY: this query takes no handles.
    let offered = unsafe { entry.enumerate_instance_extension_properties(Some(VALIDATION_LAYER)) };
    offered
        .unwrap_or_default()
        .iter()
        .any(|extension| extension.extension_name_as_c_str() == Ok(ext::layer_settings::NAME))
}

fn create_instance(
    entry: &ash::Entry,
    extensions: &[&CStr],
    settings: &Settings,
) -> Result<ash::Instance> {
    let application = vk::ApplicationInfo::default()
        .engine_name(c"rhi")
        .api_version(vk::API_VERSION_1_3);
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    if extensions.contains(&khr::portability_enumeration::NAME) {
        info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
    }
    let mut extension_names = name_pointers(extensions);

    let layers = [VALIDATION_LAYER.as_ptr()];
    let extra_checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
    let mut validation =
        vk::ValidationFeaturesEXT::default().enabled_validation_features(&extra_checks);
    // Recent layers leave the accesses of shaders out of those checks unless they are asked, and
    // so miss every hazard between dispatches.
    let on = vk::TRUE;
    let shader_accesses = [vk::LayerSettingEXT {
        p_layer_name: VALIDATION_LAYER.as_ptr(),
        p_setting_name: c"syncval_shader_accesses_heuristic".as_ptr(),
        ty: vk::LayerSettingTypeEXT::BOOL32,
        value_count: 1,
        p_values: (&raw const on).cast(),
        ..Default::default()
    }];
    let mut layer_settings = vk::LayerSettingsCreateInfoEXT::default().settings(&shader_accesses);
    if settings.native_validation {
        extension_names.push(ext::validation_features::NAME.as_ptr());
        info = info.enabled_layer_names(&layers).push_next(&mut validation);
        if layer_takes_settings(entry) {
            // The layer reads this without its extension, whose name an older loader refuses.
            info = info.push_next(&mut layer_settings);
        }
    }
    let info = info.enabled_extension_names(&extension_names);

    // SAFETY: everything that `info` points to outlives the call.
    let created = unsafe { entry.create_instance(&info, None) };
    let lacks_layer = matches!(created, Err(vk::Result::ERROR_LAYER_NOT_PRESENT));
    ensure!(
        !lacks_layer,
        Unavailable,
        "native validation needs {VALIDATION_LAYER:?}, which is not installed"
    );
    created.context("find a driver")
}

/// Lists the names of extensions in the form that Vulkan's structures take.
pub(crate) fn name_pointers(names: &[&CStr]) -> Vec<*const c_char> {
    names.iter().map(|name| name.as_ptr()).collect()
}

/// Passes a message of the validation layer on to the [`Report`] in `user_data`.
unsafe extern "system" fn on_validation_message(
    _severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _types: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    user_data: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes data that is valid for the length of the call.
    let message = unsafe { (*data).message_as_c_str() };
    // SAFETY: the user data is the box that `Messenger` keeps alive.
    let report = unsafe { &*user_data.cast::<Report>() };
    report(&message.unwrap_or_default().to_string_lossy());
    vk::FALSE
}
