//! A pipeline that is compiled on one of the device's threads.

use crate::device::Device;
use crate::queue::wake_all;
use parking_lot::Mutex;
use rhi_shader::{Result, error};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};

/// A pipeline that is being compiled, to poll, wait for or await. If this is dropped before compiling has begun, that
/// never does.
///
/// ```no_run
/// # fn load(rhi: &rhi::Rhi, shader: &rhi::Shader) -> rhi::Result<()> {
/// let blur = rhi.new_compute_pipeline_async(shader);
/// // In some later frame:
/// if blur.is_ready() {
///     let pipeline = blur.wait()?;
/// }
/// # Ok(())
/// # }
/// ```
#[must_use = "a compilation is only of use for its pipeline"]
pub struct Compilation<T>(Arc<Shared<T>>);

type Job<T> = Box<dyn FnOnce() -> Result<T> + Send>;

struct Shared<T> {
    /// `None` once a thread has taken it.
    job: Mutex<Option<Job<T>>>,
    outcome: OnceLock<Result<T>>,
    waker: Mutex<Option<Waker>>,
}

impl<T> Shared<T> {
    /// Compiles, unless another thread has begun to.
    fn run(&self) {
        let Some(job) = self.job.lock().take() else {
            return;
        };
        let outcome = catch_unwind(AssertUnwindSafe(job));
        let panicked = |_| Err(error!(Driver, "compiling the pipeline panicked"));
        self.outcome
            .get_or_init(|| outcome.unwrap_or_else(panicked));
        let waker = self.waker.lock().take();
        wake_all(waker);
    }
}

impl<T: Clone + Send + Sync + 'static> Compilation<T> {
    pub(super) fn start(
        device: &Device,
        compile: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Self {
        let shared = Arc::new(Shared {
            job: Mutex::new(Some(Box::new(compile))),
            outcome: OnceLock::new(),
            waker: Mutex::new(None),
        });
        let wanted = Arc::downgrade(&shared);
        device.workers.spawn(move || {
            if let Some(shared) = wanted.upgrade() {
                shared.run();
            }
        });
        Self(shared)
    }

    /// Says whether compiling has ended, with a pipeline or with an error.
    pub fn is_ready(&self) -> bool {
        self.0.outcome.get().is_some()
    }

    /// Waits for the pipeline, or for the error that the blocking call would have given. If it is still waiting for
    /// its turn, it is compiled here.
    pub fn wait(&self) -> Result<T> {
        self.0.run();
        self.0.outcome.wait().clone()
    }
}

impl<T: Clone + Send + Sync + 'static> Future for Compilation<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        // The waker is stored first, so that an outcome which comes just now finds it.
        let waker = context.waker().clone();
        let _replaced = self.0.waker.lock().replace(waker);
        match self.0.outcome.get() {
            Some(outcome) => Poll::Ready(outcome.clone()),
            None => Poll::Pending,
        }
    }
}

impl<T> fmt::Debug for Compilation<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compilation")
            .field("is_ready", &self.0.outcome.get().is_some())
            .finish()
    }
}
