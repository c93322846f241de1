//! Finding and opening adapters.

use crate::capabilities;
use crate::driver::Wgpu;
use crate::workarounds::Workarounds;
use rhi_core::backend::Settings;
use rhi_core::{AdapterInfo, AdapterKind, Backend, Candidate, Result, Rhi, error};

/// The parts of wgpu that WebGPU itself lacks, with the names by which settings can turn them off.
const OPTIONAL_PARTS: [(&str, wgpu::Features); 2] = [
    (
        "unrestricted rows",
        wgpu::Features::UNRESTRICTED_BYTES_PER_ROW,
    ),
    ("immediates", wgpu::Features::IMMEDIATES),
];

/// Names the parts of wgpu that the backend can do without.
pub fn optional_parts() -> impl Iterator<Item = &'static str> {
    OPTIONAL_PARTS.into_iter().map(|(name, _)| name)
}

/// Lists the adapters that wgpu finds on Vulkan, Metal and Direct3D 12.
#[cfg(not(target_family = "wasm"))]
pub fn candidates(settings: &Settings) -> Result<Vec<Candidate>> {
    let instance = new_instance(settings);
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    rhi_core::ensure!(
        !adapters.is_empty(),
        Unavailable,
        "it finds no Vulkan, Metal or Direct3D 12 driver"
    );
    let mut candidates = Vec::new();
    for (index, adapter) in adapters.into_iter().enumerate() {
        let info = describe(index, adapter.get_info());
        let instance = instance.clone();
        let settings = settings.clone();
        candidates.push(Candidate {
            name: info.name.clone(),
            kind: info.kind,
            open: Box::new(move || {
                let driver = pollster::block_on(new_driver(instance, adapter, &info, &settings))?;
                start(driver, info, &settings)
            }),
        });
    }
    Ok(candidates)
}

#[cfg(not(target_family = "wasm"))]
fn new_instance(settings: &Settings) -> wgpu::Instance {
    let mut desc = wgpu::InstanceDescriptor::new_without_display_handle();
    desc.backends = wgpu::Backends::PRIMARY;
    // Direct3D 12 needs this for the built-ins of indirect draws and dispatches.
    desc.flags = wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
    if settings.native_validation {
        desc.flags |= wgpu::InstanceFlags::debugging();
    }
    let instance = wgpu::Instance::new(desc);

    // Drivers are unloaded with the last instance, and NVIDIA's cannot be loaded over and over.
    static FIRST_INSTANCE: std::sync::OnceLock<wgpu::Instance> = std::sync::OnceLock::new();
    FIRST_INSTANCE.get_or_init(|| instance.clone());
    instance
}

/// Translates wgpu's description of the adapter at position `index` of its list.
pub(crate) fn describe(index: usize, native: wgpu::AdapterInfo) -> AdapterInfo {
    let kind = match native.device_type {
        wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
        wgpu::DeviceType::IntegratedGpu => AdapterKind::Integrated,
        wgpu::DeviceType::VirtualGpu => AdapterKind::Virtual,
        wgpu::DeviceType::Cpu => AdapterKind::Software,
        wgpu::DeviceType::Other => AdapterKind::Unknown,
    };
    let driver = format!(
        "wgpu on {:?}, {} {}",
        native.backend, native.driver, native.driver_info
    );
    let driver = driver.trim().to_owned();
    let mut info = Candidate::info(Backend::Wgpu, index, native.name, kind, driver);
    info.vendor_id = native.vendor;
    info.device_id = native.device;
    info
}

/// Opens a device with the adapter's full limits and every feature that the backend can use.
pub(crate) async fn new_driver(
    instance: wgpu::Instance,
    adapter: wgpu::Adapter,
    info: &AdapterInfo,
    settings: &Settings,
) -> Result<Wgpu> {
    let mut required_features = adapter.features() & capabilities::wanted_features();
    for (name, feature) in OPTIONAL_PARTS {
        if !settings.allows(name) {
            required_features.remove(feature);
        }
    }
    let workarounds = Workarounds::for_adapter(&adapter.get_info(), settings);
    if workarounds.avoids_binding_arrays {
        required_features.remove(capabilities::BINDING_ARRAYS);
    }
    if workarounds.avoids_immediates {
        required_features.remove(wgpu::Features::IMMEDIATES);
    }
    let desc = wgpu::DeviceDescriptor {
        required_features,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) = adapter
        .request_device(&desc)
        .await
        .map_err(|cause| error!(Unavailable, "{cause}"))?;

    let pipeline_cache = new_pipeline_cache(&device, info, settings);
    let driver = Wgpu::new(
        Some(instance),
        adapter,
        device,
        queue,
        pipeline_cache,
        workarounds,
    );
    driver.listen_for_errors();
    Ok(driver)
}

/// Hands a driver to the core.
pub(crate) fn start(driver: Wgpu, info: AdapterInfo, settings: &Settings) -> Result<Rhi> {
    let capabilities = capabilities::query(
        &driver.adapter,
        &driver.device,
        info,
        settings.native_validation,
        driver.workarounds,
    );
    #[cfg(target_family = "wasm")]
    let capabilities = driver.browser.restrict(capabilities);
    driver.reserve_queue_staging()?;
    Ok(rhi_core::open(driver, capabilities, settings))
}

/// Makes a pipeline cache that holds what an earlier run saved, if the device has such caches.
fn new_pipeline_cache(
    device: &wgpu::Device,
    info: &AdapterInfo,
    settings: &Settings,
) -> Option<wgpu::PipelineCache> {
    if !device.features().contains(wgpu::Features::PIPELINE_CACHE) {
        return None;
    }
    let saved = settings.pipeline_cache(info);
    let desc = wgpu::PipelineCacheDescriptor {
        label: None,
        data: (!saved.is_empty()).then_some(saved),
        fallback: true,
    };
    // SAFETY: the core gives back only bytes that this adapter's cache made, and whose checksum holds.
    Some(unsafe { device.create_pipeline_cache(&desc) })
}
