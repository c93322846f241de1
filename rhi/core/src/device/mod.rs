//! An open device, and the state that all its handles share.

mod adapter;
mod allocator;
mod limits;
mod options;
mod quirks;
mod rhi;
mod slot;
mod statistics;

pub use adapter::{AdapterInfo, AdapterKind, Backend, Candidate};
pub(crate) use allocator::{Allocation, Allocator};
pub use limits::{Limits, no_limits};
pub use options::{Hooks, Options, Report, Settings, settings};
pub use rhi::{Rhi, open};
pub(crate) use slot::{HandleKind, Key, Slot};
pub use statistics::Statistics;

use crate::backend::erased::AnyDriver;
use crate::backend::{Capabilities, ObjectId};
use crate::pipeline::Layouts;
use crate::queue::{Progress, Queue};
use crate::record::Pool;
use crate::resource::HostRanges;
use crate::{Error, ErrorKind, Feature, Result, ensure, error};
use parking_lot::{Mutex, RecursiveRwLock};
use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::thread::ThreadId;

/// Locks are taken in this order: a swapchain's or a ticket's, `queue`, a readback's place or a texture's views,
/// `allocator`, `driver`, and the driver's tables.
pub(crate) struct Device {
    pub capabilities: Capabilities,
    pub scheduling: bool,
    /// `None` after shutdown. Everything else only reads this lock, so nothing but shutdown waits for it.
    driver: RecursiveRwLock<Option<Box<dyn AnyDriver>>>,
    /// Why the device was lost, if it was.
    loss: OnceLock<Error>,
    hooks: Hooks,
    /// The only thread that may call the driver, if there is such a rule.
    thread: Option<ThreadId>,
    pub queue: Mutex<Queue>,
    pub progress: Progress,
    pub allocator: Allocator,
    pub layouts: Layouts,
    pub recordings: Pool,
    pub host_ranges: HostRanges,
    pub counters: statistics::Counters,
}

impl Device {
    /// Calls the driver. Mapped memory stays valid until `call` returns.
    pub fn call<T>(
        &self,
        name: &'static str,
        call: impl FnOnce(&dyn AnyDriver) -> Result<T>,
    ) -> Result<T> {
        let result = self.while_open(|driver| {
            self.check_thread()?;
            self.hooks
                .before_call
                .as_ref()
                .map_or(Ok(()), |hook| hook(name))?;
            call(driver)
        });
        if let Err(error) = &result
            && error.kind() == ErrorKind::DeviceLost
            && self.loss.set(error.clone()).is_ok()
        {
            log::error!("{error}");
        }
        result
    }

    /// Runs `work` unless the device is lost or shut down, and holds off shutdown meanwhile.
    pub fn while_open<T>(&self, work: impl FnOnce(&dyn AnyDriver) -> Result<T>) -> Result<T> {
        if let Some(loss) = self.loss.get() {
            return Err(loss.clone());
        }
        work(self.driver.read().as_deref().ok_or_else(shut_down)?)
    }

    pub fn check_thread(&self) -> Result<()> {
        ensure!(
            self.thread
                .is_none_or(|thread| thread == std::thread::current().id()),
            WrongThread,
            "an adopted OpenGL context works only on the thread that adopted it; call it there, or send an `UpdateBatch` over"
        );
        Ok(())
    }

    pub fn check_open(&self) -> Result<()> {
        self.while_open(|_| Ok(()))
    }

    pub fn destroy(&self, id: impl Into<ObjectId>) {
        if let Some(driver) = &*self.driver.read() {
            driver.destroy(id.into());
        }
    }

    #[inline]
    pub fn require(&self, feature: Feature, purpose: impl Display) -> Result<()> {
        self.capabilities.features.require(feature, purpose)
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
}

pub(crate) fn shut_down() -> Error {
    error!(
        ShutDown,
        "the device was shut down; keep an `Rhi` alive while its handles are in use"
    )
}

/// A driver's object, destroyed when this is dropped. Recordings keep whatever they use until the GPU is done.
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
        self.device.destroy(self.id);
    }
}

/// Names a handle in a message: `buffer "vertices"`, or just `the buffer`.
pub(crate) struct Named<'a>(pub &'static str, pub &'a str);

impl Display for Named<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self(kind, "") => write!(f, "the {kind}"),
            Self(kind, label) => write!(f, "{kind} \"{label}\""),
        }
    }
}
