use super::{Device, Settings};
use crate::backend::erased::erase;
use crate::backend::{Capabilities, Driver};
use crate::queue::MAX_FRAMES_IN_FLIGHT;
use crate::record::{MAX_SETS, MAX_VERTEX_BUFFERS};
use crate::swapchain::WINDOW_FRAMES_IN_FLIGHT;
use crate::{AdapterInfo, Backend, Feature, Features, Limits, Result};
use parking_lot::RecursiveRwLock;
use std::fmt;
use std::sync::Arc;

/// An open device. Clones share it, on any thread, and dropping the last one shuts it down.
#[derive(Clone)]
#[doc(alias = "QRhi")]
pub struct Rhi(Arc<Owner>);

/// Other handles hold the [`Device`] but not this, so they do not keep it open.
struct Owner(Arc<Device>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.shut_down();
    }
}

/// Puts the core on top of a driver.
pub fn open(driver: impl Driver, mut capabilities: Capabilities, settings: &Settings) -> Rhi {
    super::quirks::apply(&mut capabilities);
    let limits = &mut capabilities.limits;
    limits.max_frames_in_flight = MAX_FRAMES_IN_FLIGHT as u32;
    limits.readback_latency_frames = WINDOW_FRAMES_IN_FLIGHT as u32;
    limits.max_binding_sets = limits.max_binding_sets.min(MAX_SETS as u32);
    limits.max_vertex_buffers = limits.max_vertex_buffers.min(MAX_VERTEX_BUFFERS as u32);
    // Tracks number layers in 16 bits.
    limits.max_texture_layers = limits.max_texture_layers.min(1 << 16);
    // Buffers are padded to a multiple of 256 bytes.
    limits.max_buffer_size &= !255;
    limits.max_storage_buffer_range =
        limits.max_storage_buffer_range.min(limits.max_buffer_size) & !3;
    settings
        .hooks
        .restrict
        .inspect(|restrict| restrict(&mut capabilities));
    let AdapterInfo {
        backend,
        name,
        driver: version,
        ..
    } = &capabilities.adapter;
    log::info!("opened {name} through {backend} ({version})");
    Rhi(Arc::new(Owner(Arc::new(Device {
        thread: capabilities
            .single_threaded
            .then(|| std::thread::current().id()),
        capabilities,
        scheduling: !settings.in_order,
        driver: RecursiveRwLock::new(Some(erase(driver))),
        loss: Default::default(),
        hooks: settings.hooks.clone(),
        queue: Default::default(),
        progress: Default::default(),
        allocator: Default::default(),
        layouts: Default::default(),
        recordings: Default::default(),
        host_ranges: Default::default(),
        counters: Default::default(),
    }))))
}

impl Rhi {
    pub(crate) fn device(&self) -> &Arc<Device> {
        &self.0.0
    }

    /// The backend in use.
    pub fn backend(&self) -> Backend {
        self.adapter().backend
    }

    /// The device in use.
    #[doc(alias = "driverInfo")]
    pub fn adapter(&self) -> &AdapterInfo {
        &self.device().capabilities.adapter
    }

    /// Everything optional that the device can do. Each of these is ready for use.
    pub fn features(&self) -> Features {
        self.device().capabilities.features
    }

    /// Does the device have this feature?
    #[doc(alias = "isFeatureSupported")]
    pub fn has(&self, feature: Feature) -> bool {
        self.features().contains(feature)
    }

    /// The device's limits.
    #[doc(alias = "resourceLimit")]
    pub fn limits(&self) -> &Limits {
        &self.device().capabilities.limits
    }

    /// Has the device been lost? Then every call fails, and a new device has to be opened.
    #[doc(alias = "isDeviceLost")]
    pub fn is_lost(&self) -> bool {
        self.device().loss.get().is_some()
    }

    /// Waits for all submitted work.
    #[doc(alias = "finish")]
    pub fn wait_idle(&self) -> Result<()> {
        self.device().wait_idle()
    }

    /// Frees the memory that is kept for reuse.
    #[doc(alias = "releaseCachedResources")]
    pub fn release_cached_resources(&self) {
        self.device().allocator.trim(self.device());
        self.device().recordings.clear();
        self.device()
            .driver
            .read()
            .as_ref()
            .inspect(|driver| driver.trim());
    }

    /// Waits for all work, completes every ticket, and destroys every native object. Handles that survive, clones
    /// of this one too, give [`ErrorKind::ShutDown`](crate::ErrorKind::ShutDown) from then on.
    pub fn shutdown(&self) {
        self.device().shut_down();
    }
}

impl Device {
    fn shut_down(self: &Arc<Self>) {
        self.close_queue();
        // The driver is dropped under the lock, so that no host memory is freed while it still has that imported.
        *self.driver.write() = None;
        self.release_work();
    }
}

impl fmt::Debug for Rhi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rhi").field(self.adapter()).finish()
    }
}
