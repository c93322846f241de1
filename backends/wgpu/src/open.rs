//! Finding and opening adapters.

use crate::capabilities;
use crate::driver::Wgpu;
use rhi_core::backend::{Candidate, Settings};
use rhi_core::{AdapterInfo, AdapterKind, Backend, Result, Rhi, ensure, error};
use std::sync::OnceLock;

/// The name that masks wgpu's copies of rows at any stride, which WebGPU itself lacks.
pub const UNRESTRICTED_ROWS: &str = "unrestricted rows";

/// The adapters that wgpu finds on Vulkan, Metal and Direct3D 12.
pub fn candidates(settings: &Settings) -> Result<Vec<Candidate>> {
    let mut desc = wgpu::InstanceDescriptor::new_without_display_handle();
    desc.backends = wgpu::Backends::PRIMARY;
    desc.flags = if settings.native_validation {
        wgpu::InstanceFlags::debugging()
    } else {
        wgpu::InstanceFlags::empty()
    };
    // Direct3D 12 needs this for the built-ins of indirect draws and dispatches.
    desc.flags
        .insert(wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL);
    let instance = wgpu::Instance::new(desc);
    // Drivers are unloaded with the last instance, and NVIDIA's cannot be loaded over and over.
    static KEPT: OnceLock<wgpu::Instance> = OnceLock::new();
    KEPT.get_or_init(|| instance.clone());
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    ensure!(
        !adapters.is_empty(),
        Unavailable,
        "it finds no Vulkan, Metal or Direct3D 12 driver"
    );
    let candidate = |(index, adapter): (usize, wgpu::Adapter)| {
        let (info, instance, settings) = (
            describe(index, adapter.get_info()),
            instance.clone(),
            settings.clone(),
        );
        let (name, kind) = (info.name.clone(), info.kind);
        Candidate {
            name,
            kind,
            open: Box::new(move || open(instance, adapter, info, &settings)),
        }
    };
    Ok(adapters.into_iter().enumerate().map(candidate).collect())
}

fn describe(index: usize, native: wgpu::AdapterInfo) -> AdapterInfo {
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
    let mut info = Candidate::info(
        Backend::Wgpu,
        index,
        native.name,
        kind,
        driver.trim().into(),
    );
    (info.vendor_id, info.device_id) = (native.vendor, native.device);
    info
}

fn open(
    instance: wgpu::Instance,
    adapter: wgpu::Adapter,
    info: AdapterInfo,
    settings: &Settings,
) -> Result<Rhi> {
    let mut required_features = adapter.features() & capabilities::wanted_features();
    if !settings.allows(UNRESTRICTED_ROWS) {
        required_features.remove(wgpu::Features::UNRESTRICTED_BYTES_PER_ROW);
    }
    let desc = wgpu::DeviceDescriptor {
        required_features,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&desc))
        .map_err(|cause| error!(Unavailable, "{cause}"))?;
    let cache = required_features
        .contains(wgpu::Features::PIPELINE_CACHE)
        .then(|| {
            let data = Some(settings.pipeline_cache(&info)).filter(|data| !data.is_empty());
            // SAFETY: the core gives back only bytes that this adapter's cache made, and whose checksum holds.
            unsafe {
                device.create_pipeline_cache(&wgpu::PipelineCacheDescriptor {
                    label: None,
                    data,
                    fallback: true,
                })
            }
        });
    let capabilities = capabilities::query(&adapter, &device, info, settings.native_validation);
    let driver = Wgpu::new(instance, adapter, device, queue, cache);
    driver.reserve_queue_staging()?;
    Ok(rhi_core::backend::open(driver, capabilities, settings))
}
