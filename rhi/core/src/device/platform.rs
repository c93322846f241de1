//! Clocks and threads. The rest of the core reaches them only through here, since a browser has neither.

use rhi_shader::Result;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// Measures the time since it was started.
pub(crate) struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }
}

/// A thread that runs by itself until it is joined.
pub(crate) struct Thread(JoinHandle<()>);

impl Thread {
    /// Gives `None` if no thread can be started.
    pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Option<Self> {
        std::thread::Builder::new()
            .name(name.into())
            .spawn(work)
            .ok()
            .map(Self)
    }

    /// Waits for the thread to end, unless it is the calling one.
    pub fn join(self) {
        if self.0.thread().id() != std::thread::current().id() {
            _ = self.0.join();
        }
    }
}

/// The number of threads that can run at once.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Runs `work` with each of `inputs` at once, the first on this thread, and gives the first error. A thread that
/// cannot be started is left out, so `work` has to take its jobs from a shared list.
pub(crate) fn in_parallel<T: Send>(
    name: &str,
    inputs: Vec<T>,
    work: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    let mut inputs = inputs.into_iter();
    let own_input = inputs.next();
    let work = &work;
    std::thread::scope(|scope| {
        let mut helpers = Vec::new();
        for input in inputs {
            let builder = std::thread::Builder::new().name(name.into());
            helpers.extend(builder.spawn_scoped(scope, move || work(input)));
        }
        let mut outcome = own_input.map_or(Ok(()), work);
        for helper in helpers {
            let result = helper
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            outcome = outcome.and(result);
        }
        outcome
    })
}
