//! Lists the physical devices, and creates a device of rhi's own on one of them.

use crate::capabilities::{Properties, adapter_kind, adapter_name};
use crate::convert::Context;
use crate::driver::{NewDevice, Vulkan};
use crate::features::DeviceFeatures;
use crate::instance::{Instance, name_pointers};
use crate::promoted::{self, Version};
use ash::{khr, vk};
use rhi_core::backend::Settings;
use rhi_core::{Candidate, Result, Rhi};
use std::sync::Arc;

/// Lists every physical device. Whether rhi can work on one shows only when it is opened.
pub fn candidates(settings: &Settings) -> Result<Vec<Candidate>> {
    let instance = Arc::new(Instance::new(settings)?);
    // SAFETY: the instance was just created.
    let physical_devices =
        unsafe { instance.raw.enumerate_physical_devices() }.context("find a device")?;

    let mut candidates = Vec::new();
    for (adapter_index, physical_device) in physical_devices.into_iter().enumerate() {
        // SAFETY: this instance listed the physical device.
        let properties = unsafe { instance.raw.get_physical_device_properties(physical_device) };
        let instance = instance.clone();
        let settings = settings.clone();
        candidates.push(Candidate {
            name: adapter_name(&properties),
            kind: adapter_kind(&properties),
            open: Box::new(move || {
                // SAFETY: this instance listed the physical device.
                unsafe { open(instance, physical_device, adapter_index, &settings) }
            }),
        });
    }
    Ok(candidates)
}

/// Creates a device with one queue, and with every feature that rhi can use.
///
/// # Safety
/// `physical_device` must belong to `instance`.
unsafe fn open(
    instance: Arc<Instance>,
    physical_device: vk::PhysicalDevice,
    adapter_index: usize,
    settings: &Settings,
) -> Result<Rhi> {
    // SAFETY: the physical device belongs to the instance.
    let properties = unsafe { Properties::query(&instance.raw, physical_device, Version::V1_3) }?;
    let queue_family = properties.find_queue_family()?;
    let version = properties.version;
    // SAFETY: the physical device belongs to the instance, and has that version.
    let mut features =
        unsafe { DeviceFeatures::query(&instance.raw, physical_device, version, settings) }?;
    if !instance.has_extension(khr::surface::NAME) {
        // The extension for swapchains depends on the one for surfaces.
        features.remove_extension(khr::swapchain::NAME);
    }

    let extension_names = name_pointers(&features.extensions);
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(queue_family)
        .queue_priorities(&[1.0])];
    // Linking leaves pointers in the structures, so it is done to a copy.
    let mut linked_features = features.clone();
    let mut feature_chain = linked_features.link();
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extension_names)
        .push_next(&mut feature_chain);
    // SAFETY: the physical device offers all that `info` asks for.
    let device = unsafe { instance.raw.create_device(physical_device, &info, None) }
        .context("open the device")?;
    // SAFETY: this instance has just created the device.
    let device = unsafe { promoted::load_device(&instance.raw, device.handle(), version) };
    // SAFETY: the device was created with one queue of this family.
    let queue = unsafe { device.get_device_queue(queue_family, 0) };

    let new_device = NewDevice {
        instance,
        physical_device,
        adapter_index,
        properties,
        device,
        features,
        queue,
        queue_family,
        queue_guard: None,
    };
    Vulkan::open(new_device, settings)
}
