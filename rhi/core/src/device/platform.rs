//! Clocks and threads. The rest of the core reaches them only through here, since a browser has no threads, and a clock
//! of its own.

use std::cell::Cell;
use std::thread::JoinHandle;
use std::time::Duration;
use web_time::Instant;

/// Waking from a blocked wait takes tens of microseconds, so shorter work is waited for by spinning.
pub(crate) const SPIN: Duration = Duration::from_micros(250);
/// Compilers recurse over long expressions. This is what a program's main thread usually has.
const STACK_SIZE: usize = 8 << 20;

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

thread_local! {
    /// Whether this is a [`Thread`].
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

/// A thread that runs by itself until it is joined.
pub(crate) struct Thread(JoinHandle<()>);

impl Thread {
    /// Gives `None` if no thread can be started.
    pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Option<Self> {
        std::thread::Builder::new()
            .name(name.into())
            .stack_size(STACK_SIZE)
            .spawn(|| {
                IS_OURS.set(true);
                work();
            })
            .ok()
            .map(Self)
    }

    /// Waits for the thread to end. Our own threads get here through tasks that they wake, and do not wait, since
    /// two of them might wait for each other.
    pub fn join(self) {
        if !IS_OURS.get() {
            _ = self.0.join();
        }
    }
}

/// The number of threads that can run at once.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Spins until something holds, for about as long as sleeping and waking would take, and says whether it does.
pub(crate) fn spin_until(holds: impl Fn() -> bool) -> bool {
    let stopwatch = Stopwatch::start();
    while !holds() {
        if stopwatch.elapsed() > SPIN {
            return false;
        }
        std::hint::spin_loop();
    }
    true
}
