//! An open driver, and what every handle of it shares: slots, memory, staging and progress.

mod allocator;
mod memory;
pub mod platform;
mod progress;
pub(crate) mod quirks;
mod shared;
mod slot;
mod staging;
mod workers;

pub(crate) use memory::{Block, MAX_COPY_HELPERS};
pub(crate) use progress::{Progress, WAIT_SLICE};
pub(crate) use slot::{HandleKind, Identity, Slot};
pub(crate) use staging::{Gathered, MAX_GATHERED, Staging};

use crate::backend::{AnyDriver, ObjectId, Subject};
use crate::types::{
    Capabilities, FormatSupport, Hooks, Settings, Statistics, Suspend, TextureFormat,
};
use allocator::Allocator;
use bytemuck::Zeroable;
use parking_lot::{Mutex, RecursiveRwLock};
use quirks::PassFaults;
use rhi_shader::{Error, ErrorKind, Feature, Result, ensure, error};
use shared::SharedHandles;
use slot::Slots;
use staging::SpareBytes;
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::ThreadId;
use std::time::Duration;
use workers::Workers;

/// Injected faults reach the allocations of CPU memory that are larger than this.
const LARGE_ALLOCATION: usize = 64 << 10;

pub(crate) struct Device {
    pub capabilities: Capabilities,
    pub pass_faults: PassFaults,
    /// Whether independent work may run out of its recorded order.
    pub reorders: bool,
    /// Whether a thread may be started to retire work and to wake futures.
    pub has_reaper: bool,
    /// Whether its calls are captured, for which pipelines keep their descriptions.
    pub is_captured: bool,
    pub workers: Workers,
    pub progress: Progress,
    pub counters: Counters,
    pub shared_handles: SharedHandles,
    /// `None` after shutdown. Everything else only reads this lock, so nothing but shutdown waits for it.
    driver: RecursiveRwLock<Option<Box<dyn AnyDriver>>>,
    /// Tells the same without the lock, which would be much of the cost of making a small buffer.
    is_closed: AtomicBool,
    /// Why the device was lost, if it was.
    loss: OnceLock<Error>,
    hooks: Hooks,
    /// The only thread that may call the driver, if there is such a rule.
    thread: Option<ThreadId>,
    allocator: Mutex<Allocator>,
    spare_bytes: SpareBytes,
    slots: Slots,
}

/// The running totals of [`Statistics`].
#[derive(Default)]
pub(crate) struct Counters {
    pub texture_bytes: AtomicU64,
    pub barriers: AtomicU64,
    pub pipeline_nanoseconds: AtomicU64,
}

impl Device {
    pub fn new(
        driver: Box<dyn AnyDriver>,
        mut capabilities: Capabilities,
        settings: &Settings,
    ) -> Self {
        quirks::allow_for_driver_faults(&mut capabilities);
        quirks::apply_own_limits(&mut capabilities.limits);
        if let Some(restrict) = settings.hooks.restrict {
            restrict(&mut capabilities);
        }
        let max_threads = if capabilities.single_threaded || capabilities.never_blocks {
            0
        } else {
            settings.max_threads.unwrap_or(usize::MAX)
        };
        let workers = Workers::new(max_threads.saturating_sub(1));
        quirks::drop_impossible_detours(&mut capabilities, workers.max_helpers());
        Self {
            has_reaper: max_threads > 0,
            is_captured: settings.capture_path().is_some(),
            workers,
            thread: capabilities
                .single_threaded
                .then(|| std::thread::current().id()),
            pass_faults: PassFaults::of(&capabilities),
            capabilities,
            reorders: !settings.in_order,
            progress: Progress::default(),
            counters: Counters::default(),
            driver: RecursiveRwLock::new(Some(driver)),
            is_closed: AtomicBool::new(false),
            loss: OnceLock::new(),
            hooks: settings.hooks.clone(),
            allocator: Mutex::default(),
            spare_bytes: SpareBytes::default(),
            slots: Slots::default(),
            shared_handles: SharedHandles::default(),
        }
    }

    /// Calls the driver, and notes it if the device turns out to be lost. `name` is for injected faults.
    pub fn call<T>(
        &self,
        name: &'static str,
        call: impl FnOnce(&dyn AnyDriver) -> Result<T>,
    ) -> Result<T> {
        self.while_open(|driver| {
            self.check_thread()?;
            self.inject_fault(name)?;
            call(driver).inspect_err(|error| self.note_loss(error))
        })
    }

    /// Runs `work` unless the device is lost or shut down. Mapped memory stays valid until it returns.
    pub fn while_open<T>(&self, work: impl FnOnce(&dyn AnyDriver) -> Result<T>) -> Result<T> {
        if let Some(loss) = self.loss.get() {
            return Err(loss.clone());
        }
        let driver = self.driver.read();
        work(driver.as_deref().ok_or_else(shut_down)?)
    }

    fn inject_fault(&self, name: &'static str) -> Result<()> {
        match &self.hooks.before_call {
            Some(hook) => hook(name).inspect_err(|error| self.note_loss(error)),
            None => Ok(()),
        }
    }

    fn note_loss(&self, error: &Error) {
        if error.kind() == ErrorKind::DeviceLost && self.loss.set(error.clone()).is_ok() {
            log::error!("{error}");
        }
    }

    /// Asks a driver that never blocks for its verdict on the last call. If it is gone, the verdict comes at once.
    pub fn report_later(&self, subject: Subject, report: impl FnOnce(Result<()>) + 'static) {
        match &*self.driver.read() {
            Some(driver) => driver.report_later(subject, Box::new(report)),
            None => report(Err(shut_down())),
        }
    }

    /// The way in which a test waits on such a driver.
    pub fn suspender(&self) -> Option<Suspend> {
        self.hooks.suspend
    }

    pub fn is_lost(&self) -> bool {
        self.loss.get().is_some()
    }

    pub fn check_open(&self) -> Result<()> {
        if let Some(loss) = self.loss.get() {
            return Err(loss.clone());
        }
        if self.is_closed.load(Relaxed) {
            return Err(shut_down());
        }
        Ok(())
    }

    pub fn check_thread(&self) -> Result<()> {
        ensure!(
            self.thread
                .is_none_or(|thread| thread == std::thread::current().id()),
            WrongThread,
            "an adopted OpenGL context works only on the thread that adopted it; \
             call it there, or send an `UpdateBatch` over"
        );
        Ok(())
    }

    /// Fails unless the device has a feature, which `purpose` needs.
    #[inline]
    pub fn require(&self, feature: Feature, purpose: impl Display) -> Result<()> {
        self.capabilities.features.require(feature, purpose)
    }

    /// Fails unless the device has either feature that brings acceleration structures.
    pub fn require_structures(&self, purpose: impl Display) -> Result<()> {
        if self.capabilities.features.contains(Feature::RayQueries) {
            return Ok(());
        }
        self.require(Feature::RayTracing, purpose)
    }

    /// Fails unless `handle`, whose device is `other`, is one of ours.
    #[inline]
    pub fn check_owns(&self, other: &Device, handle: impl Display) -> Result<()> {
        ensure!(
            std::ptr::eq(self, other),
            WrongDevice,
            "{handle} belongs to another device; make one on this device"
        );
        Ok(())
    }

    pub fn format_support(&self, format: TextureFormat) -> Result<FormatSupport> {
        self.while_open(|driver| Ok(FormatSupport::new(format, driver.format_support(format))))
    }

    /// Makes an allocation of CPU memory whose size the user decides. It fails where `allocate` gives `None`.
    pub fn allocate_on_cpu<T>(
        &self,
        bytes: usize,
        allocate: impl FnOnce() -> Option<T>,
    ) -> Result<T> {
        if bytes > LARGE_ALLOCATION {
            self.inject_fault("allocate")?;
        }
        allocate().ok_or_else(|| no_room_for(bytes))
    }

    /// Makes `len` zeroed elements, or fails if there is no room for them.
    pub fn zeroed_vec<T: Zeroable>(&self, len: usize) -> Result<Vec<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        self.allocate_on_cpu(bytes, || bytemuck::allocation::try_zeroed_vec(len).ok())
    }

    /// Destroys one of the driver's objects.
    ///
    /// # Safety
    /// Neither the GPU nor another thread is using the object, and its id is not used again.
    pub unsafe fn destroy(&self, id: impl Into<ObjectId>) {
        if let Some(driver) = &*self.driver.read() {
            // SAFETY: the caller makes the same promise.
            unsafe { driver.destroy(id.into()) };
        }
    }

    /// Returns only once the GPU is idle or really lost, whatever errors came before.
    pub fn finish(&self) {
        if let Some(driver) = &*self.driver.read() {
            driver.finish();
        }
    }

    /// Frees the memory that is kept for reuse.
    pub fn trim(&self) {
        self.trim_slabs();
        self.spare_bytes.clear();
        if let Some(driver) = &*self.driver.read() {
            driver.trim();
        }
    }

    /// Waits for the GPU, and destroys the driver with all its objects.
    pub fn close(&self) {
        // This comes first, so that pipelines which wait for their turn do not keep the lock busy.
        self.is_closed.store(true, Relaxed);
        // The driver is dropped under the lock, so that no pages are freed while it still has them imported.
        *self.driver.write() = None;
    }

    pub fn statistics(&self) -> Statistics {
        let usage = self.allocator.lock().usage();
        let native_objects = self
            .driver
            .read()
            .as_ref()
            .map_or(0, |driver| driver.object_count());
        Statistics {
            buffers: self.slots.live(HandleKind::Buffer),
            textures: self.slots.live(HandleKind::Texture),
            samplers: self.slots.live(HandleKind::Sampler),
            binding_sets: self.slots.live(HandleKind::Bindings),
            pipelines: self.slots.live(HandleKind::Pipeline),
            native_objects,
            buffer_bytes: usage.reserved,
            unused_buffer_bytes: usage.reserved - usage.used,
            peak_buffer_bytes: usage.peak,
            texture_bytes: self.counters.texture_bytes.load(Relaxed),
            barriers: self.counters.barriers.load(Relaxed),
            pipeline_creation_time: Duration::from_nanos(
                self.counters.pipeline_nanoseconds.load(Relaxed),
            ),
        }
    }
}

pub(crate) fn shut_down() -> Error {
    error!(
        ShutDown,
        "the device was shut down; keep an `Rhi` alive while its handles are in use"
    )
}

/// The error for a wait in a browser.
pub(crate) fn would_block(remedy: &str) -> Error {
    error!(WouldBlock, "a browser cannot wait for the GPU; {remedy}")
}

pub(crate) fn no_room_for(bytes: usize) -> Error {
    error!(
        OutOfMemory,
        "there is no room for {bytes} bytes in the program's own memory; free some, or ask for less"
    )
}

/// A driver's object, which is destroyed when this is dropped. Work holds all that it uses until the GPU is done.
pub(crate) struct Owned<I: Copy + Into<ObjectId>> {
    pub device: Arc<Device>,
    pub id: I,
}

impl<I: Copy + Into<ObjectId>> Owned<I> {
    pub fn new(device: &Arc<Device>, id: I) -> Self {
        Self {
            device: device.clone(),
            id,
        }
    }
}

impl<I: Copy + Into<ObjectId>> Drop for Owned<I> {
    fn drop(&mut self) {
        // SAFETY: this is the id's only owner, and unfinished work would still hold it.
        unsafe { self.device.destroy(self.id) };
    }
}

/// Names a handle in a message: `buffer "vertices"`, or just `the buffer`.
#[derive(Clone, Copy)]
pub(crate) struct Named<'a> {
    kind: &'static str,
    label: &'a str,
}

impl<'a> Named<'a> {
    #[inline]
    pub fn new(kind: &'static str, label: &'a str) -> Self {
        Self { kind, label }
    }
}

impl Display for Named<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.label.is_empty() {
            write!(f, "the {}", self.kind)
        } else {
            write!(f, "{} \"{}\"", self.kind, self.label)
        }
    }
}
