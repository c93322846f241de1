//! A pipeline that is compiled on one of the device's threads.

use crate::backend::Subject;
use crate::device::{Device, would_block};
use crate::queue::wake_all;
use crate::types::Suspend;
use parking_lot::Mutex;
use rhi_shader::{Result, error};
use std::fmt;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};

/// A pipeline that is being compiled in the background, to poll, wait for or await. Dropping this before compiling has
/// begun cancels it.
///
/// # Examples
/// ```
/// # use rhi::*;
/// # let rhi = rhi::open()?;
/// let shader = bake::glsl(Stage::Compute, "layout(local_size_x = 64) in; void main() {}")?;
/// let compilation = rhi.new_compute_pipeline_async(&shader);
/// while !compilation.is_ready()? {
///     // Frames that do not need the pipeline go on meanwhile.
///     rhi.begin_frame()?.end()?;
/// }
/// assert_eq!(compilation.wait()?.workgroup_size(), [64, 1, 1]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[must_use = "a compilation is only of use for its pipeline"]
pub struct Compilation<T>(Arc<Shared<T>>);

type Job<T> = Box<dyn FnOnce() -> Result<T> + Send>;

struct Shared<T> {
    /// `None` once a thread has taken it.
    job: Mutex<Option<Job<T>>>,
    outcome: OnceLock<Result<T>>,
    waker: Mutex<Option<Waker>>,
    never_blocks: bool,
    suspender: Option<Suspend>,
}

impl<T> Shared<T> {
    /// Compiles, unless another thread has begun to.
    fn run(&self) {
        let Some(job) = self.job.lock().take() else {
            return;
        };
        let outcome = catch_unwind(AssertUnwindSafe(job));
        let panicked = |_| Err(error!(Driver, "compiling the pipeline panicked"));
        self.finish(outcome.unwrap_or_else(panicked));
    }

    fn finish(&self, outcome: Result<T>) {
        self.outcome.get_or_init(|| outcome);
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
            job: Mutex::new(None),
            outcome: OnceLock::new(),
            waker: Mutex::new(None),
            never_blocks: device.capabilities.never_blocks,
            suspender: device.suspender(),
        });
        if shared.never_blocks {
            // A browser compiles in the background by itself, and says later what it thinks of the shaders.
            let finishing = shared.clone();
            match compile() {
                Ok(pipeline) => device.report_later(Subject::Pipeline, move |verdict| {
                    finishing.finish(verdict.map(|()| pipeline))
                }),
                Err(error) => shared.finish(Err(error)),
            }
            return Self(shared);
        }
        *shared.job.lock() = Some(Box::new(compile));
        let wanted = Arc::downgrade(&shared);
        device.workers.spawn(move || {
            if let Some(shared) = wanted.upgrade() {
                shared.run();
            }
        });
        Self(shared)
    }

    /// Says whether the pipeline has been compiled. If compiling has failed, this gives its error.
    pub fn is_ready(&self) -> Result<bool> {
        match self.0.outcome.get() {
            None => Ok(false),
            Some(Ok(_)) => Ok(true),
            Some(Err(error)) => Err(error.clone()),
        }
    }

    /// Waits for compiling to finish, and returns the pipeline. If no thread has begun on it, the calling thread
    /// compiles it.
    ///
    /// # Errors
    /// - Any error that the blocking call, such as [`Rhi::new_compute_pipeline`](crate::Rhi::new_compute_pipeline),
    ///   would have given.
    /// - `WouldBlock` in a browser, if the pipeline is not ready. Await it there.
    pub fn wait(&self) -> Result<T> {
        if let Some(suspend) = self.0.suspender {
            suspend(pin!(async {
                _ = poll_fn(|context| self.poll_outcome(context)).await
            }));
        }
        if self.0.never_blocks && !self.is_ready()? {
            return Err(would_block("`await` the compilation"));
        }
        self.0.run();
        self.0.outcome.wait().clone()
    }

    fn poll_outcome(&self, context: &Context<'_>) -> Poll<Result<T>> {
        // The waker is stored first, so that an outcome which comes just now finds it.
        let waker = context.waker().clone();
        let _replaced = self.0.waker.lock().replace(waker);
        match self.0.outcome.get() {
            Some(outcome) => Poll::Ready(outcome.clone()),
            None => Poll::Pending,
        }
    }
}

impl<T: Clone + Send + Sync + 'static> Future for Compilation<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_outcome(context)
    }
}

impl<T> fmt::Debug for Compilation<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compilation")
            .field("is_ready", &self.0.outcome.get().is_some())
            .finish()
    }
}
