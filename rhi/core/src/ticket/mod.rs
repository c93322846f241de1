//! Results that arrive later. Each can be polled, waited for, or awaited on any executor.

mod contents;
mod query;
mod readback;

pub(crate) use contents::{Contents, Rows};
pub(crate) use query::{MAX_QUERIES, QuerySet};
pub use query::{PassTime, Query};
pub use readback::Readback;

use crate::device::Device;
use crate::{Result, error};
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;

/// Results that are still on the device.
pub(crate) trait Settle: Send + Sync {
    /// Brings them to the host if their work has run, so that they outlive the device.
    fn settle(&self);
}

/// The end of a submitted frame, to poll, wait for or await. Clones share it, and dropping it does not stop the frame.
#[derive(Clone)]
pub struct Completion(Arc<Status>);

struct Status {
    device: Arc<Device>,
    /// The frame's serial, or why it has none. Unset while the frame is open.
    serial: OnceLock<Result<u64>>,
}

impl Completion {
    pub(crate) fn new(device: &Arc<Device>) -> Self {
        Self(Arc::new(Status {
            device: device.clone(),
            serial: OnceLock::new(),
        }))
    }

    pub(crate) fn resolve(&self, serial: impl FnOnce() -> Result<u64>) {
        self.0.serial.get_or_init(serial);
    }

    fn serial(&self) -> Result<u64> {
        let open = || {
            Err(error!(
                NotSubmitted,
                "the frame is still open; `end` or `submit` it before waiting"
            ))
        };
        self.0.serial.get().cloned().unwrap_or_else(open)
    }

    /// Has the GPU finished the frame? False while the frame is open; an error if it never will.
    pub fn is_ready(&self) -> Result<bool> {
        if self.0.serial.get().is_none() {
            Ok(false)
        } else {
            self.wait_timeout(Duration::ZERO)
        }
    }

    /// Waits for the frame up to a time, and says whether it finished.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.0.device.wait_for(self.serial()?, Some(timeout))
    }

    /// Waits for the frame.
    pub fn wait(&self) -> Result<()> {
        self.0.device.wait_for(self.serial()?, None).map(drop)
    }

    fn poll_ready(&self, context: &Context<'_>) -> Poll<Result<()>> {
        if self.wait_timeout(Duration::ZERO)? {
            return Poll::Ready(Ok(()));
        }
        self.0.device.wake_at(self.serial()?, context.waker());
        Poll::Pending
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_ready(context)
    }
}

impl std::fmt::Debug for Completion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Completion")
            .field("is_submitted", &self.0.serial.get().is_some())
            .finish()
    }
}

/// Gives a ticket with a `completion` and a `wait` the rest of its methods and traits.
macro_rules! ticket {
    ($name:ident<T: $bound:path> gives $output:ty) => {
        impl<T: $bound> $name<T> {
            /// Has the GPU finished its frame? False while the frame is open; an error if it never will.
            pub fn is_ready(&self) -> crate::Result<bool> {
                self.completion.is_ready()
            }

            /// Waits for its frame up to a time, and says whether the result is ready.
            pub fn wait_timeout(&self, timeout: std::time::Duration) -> crate::Result<bool> {
                self.completion.wait_timeout(timeout)
            }
        }

        impl<T: $bound> Future for $name<T> {
            type Output = crate::Result<$output>;

            fn poll(
                self: std::pin::Pin<&mut Self>,
                context: &mut std::task::Context<'_>,
            ) -> std::task::Poll<Self::Output> {
                self.completion
                    .poll_ready(context)
                    .map(|ready| ready.and_then(|()| self.wait()))
            }
        }

        impl<T> std::fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($name))
                    .field(&self.completion)
                    .finish()
            }
        }
    };
}
use ticket;
