//! How a backend offers its adapters, and hands over the driver of one.

use super::rhi::Rhi;
use crate::backend::{Interop, ModernFeatures, erase};
use crate::capture::Capture;
use crate::device::Device;
use crate::queue::Queue;
use crate::types::{AdapterInfo, AdapterKind, Backend, Capabilities, Settings};
use rhi_shader::Result;

/// An adapter that a backend could try to open.
pub struct Candidate {
    /// The adapter's name, as far as that is known before opening it.
    pub name: String,
    /// The adapter's kind, as far as that is known before opening it.
    pub kind: AdapterKind,
    /// Opens the adapter.
    pub open: Box<dyn FnOnce() -> Result<Rhi>>,
}

impl Candidate {
    /// Describes an adapter, for a backend to complete.
    pub fn info(
        backend: Backend,
        index: usize,
        name: String,
        kind: AdapterKind,
        driver: String,
    ) -> AdapterInfo {
        AdapterInfo {
            backend,
            index,
            name,
            kind,
            driver,
            vendor_id: 0,
            device_id: 0,
        }
    }
}

/// Puts the core on top of a driver.
pub fn open(
    driver: impl Interop + ModernFeatures,
    capabilities: Capabilities,
    settings: &Settings,
) -> Rhi {
    let adapter = &capabilities.adapter;
    log::info!(
        "opened {} through {} ({})",
        adapter.name,
        adapter.backend,
        adapter.driver
    );
    let device = Device::new(erase(driver), capabilities, settings);
    let capture = Capture::start(&device, settings);
    Rhi::on(Queue::new(device, capture))
}
