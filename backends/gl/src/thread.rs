//! The thread on which a context of our own lives.
//!
//! Making a context current for each call costs more than handing the call to a thread that spins for a moment. The
//! thread also watches the fences, so that nobody who waits for the GPU holds it up.

use crate::context::Context;
use parking_lot::{Condvar, Mutex};
use rhi_core::{Error, Result, error};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How long either side looks for the other's next message before it sleeps.
const SPIN: Duration = Duration::from_micros(300);
/// The least and the most time between two looks at a fence. A driver's own wait may keep a core busy.
const POLL: [Duration; 2] = [Duration::from_micros(20), Duration::from_millis(1)];

/// Drivers compile shaders on this thread, and recurse over long expressions.
const STACK_SIZE: usize = 64 << 20;

type Job<'a> = Box<dyn FnOnce(&mut Context) + Send + 'a>;

/// A thread that has no context yet. NVIDIA takes locks in every call once a second thread has touched EGL, which
/// doubles the cost of a draw. So the thread that lists the adapters goes on to serve one of them.
pub(crate) struct Vacant {
    tasks: Sender<Box<dyn FnOnce() + Send>>,
    handle: JoinHandle<()>,
}

impl Vacant {
    pub fn spawn() -> Result<Self> {
        let (tasks, inbox) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        let handle = std::thread::Builder::new()
            .name("rhi opengl".into())
            .stack_size(STACK_SIZE)
            .spawn(|| inbox.into_iter().for_each(|task| task()));
        Ok(Self {
            tasks,
            handle: handle
                .map_err(|cause| error!(Unavailable, "no thread could be started: {cause}"))?,
        })
    }

    /// Has the thread do something, and waits for it.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, result) = mpsc::channel();
        _ = self.tasks.send(Box::new(move || _ = reply.send(work())));
        result.recv().map_err(|_| stopped())?
    }
}

pub(crate) struct Thread {
    jobs: Option<Sender<Job<'static>>>,
    handle: Option<JoinHandle<()>>,
    progress: Arc<Progress>,
    spin: Duration,
}

#[derive(Default)]
struct Progress {
    completed: AtomicU64,
    failure: OnceLock<Error>,
    lock: Mutex<()>,
    changed: Condvar,
}

impl Progress {
    fn publish(&self, completed: Result<u64>) {
        match completed {
            Ok(completed) if self.completed.swap(completed, Ordering::Release) == completed => {
                return;
            }
            Ok(_) => {}
            Err(failure) => _ = self.failure.set(failure),
        }
        drop(self.lock.lock());
        self.changed.notify_all();
    }
}

fn stopped() -> Error {
    error!(
        DeviceLost,
        "the OpenGL thread has panicked; open a new device"
    )
}

impl Thread {
    /// Runs `start` on the thread, which then serves the context. `spins` says whether spinning is worth a core.
    pub fn start<T: Send + 'static>(
        Vacant { tasks, handle }: Vacant,
        start: impl FnOnce() -> Result<(Context, T)> + Send + 'static,
        spins: fn(&T) -> bool,
    ) -> Result<(Self, T)> {
        let ((jobs, inbox), (reply, started)) = (mpsc::channel(), mpsc::channel());
        let progress = Arc::new(Progress::default());
        let shared = progress.clone();
        let serve = move || match start() {
            Ok((mut context, value)) => {
                let has_cores =
                    std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 2);
                let spin = if spins(&value) && has_cores {
                    SPIN
                } else {
                    Duration::ZERO
                };
                _ = reply.send(Ok((value, spin)));
                serve(&mut context, &inbox, &shared, spin);
                context.release();
            }
            Err(failure) => _ = reply.send(Err(failure)),
        };
        _ = tasks.send(Box::new(serve));
        drop(tasks);
        let mut thread = Self {
            jobs: Some(jobs),
            handle: Some(handle),
            progress,
            spin: Duration::ZERO,
        };
        let (value, spin) = started.recv().map_err(|_| stopped())??;
        thread.spin = spin;
        Ok((thread, value))
    }

    /// Has the thread do something later.
    pub fn post(&self, job: impl FnOnce(&mut Context) + Send + 'static) {
        self.jobs
            .iter()
            .zip([job])
            .for_each(|(jobs, job)| _ = jobs.send(Box::new(job)));
    }

    /// Has the thread do something, and waits for it.
    pub fn run<T: Send>(&self, work: impl FnOnce(&mut Context) -> Result<T> + Send) -> Result<T> {
        let (reply, result) = mpsc::sync_channel(1);
        // A tuple drops in order, so `work` is gone before the channel closes.
        let parts = (work, reply);
        let job: Job<'_> = Box::new(move |context| {
            let (work, reply) = { parts };
            _ = reply.send(work(context));
        });
        // SAFETY: this function returns only when the job has answered or been dropped, so its borrows stay valid.
        let job = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
        self.jobs
            .iter()
            .zip([job])
            .for_each(|(jobs, job)| _ = jobs.send(job));
        let start = Instant::now();
        while start.elapsed() < self.spin {
            if let Ok(result) = result.try_recv() {
                return result;
            }
            std::hint::spin_loop();
        }
        result.recv().map_err(|_| stopped())?
    }

    pub fn wait(&self, serial: u64, timeout: Duration) -> Result<u64> {
        let Progress {
            completed,
            failure,
            lock,
            changed,
        } = &*self.progress;
        let is_pending =
            |_: &mut ()| completed.load(Ordering::Acquire) < serial && failure.get().is_none();
        if !timeout.is_zero() {
            changed.wait_while_for(&mut lock.lock(), is_pending, timeout);
            if self.handle.as_ref().is_none_or(JoinHandle::is_finished) {
                return Err(stopped());
            }
        }
        failure.get().map_or_else(
            || Ok(completed.load(Ordering::Acquire)),
            |failure| Err(failure.clone()),
        )
    }
}

fn serve(
    context: &mut Context,
    inbox: &Receiver<Job<'static>>,
    progress: &Progress,
    spin: Duration,
) {
    let mut last_busy = Instant::now();
    loop {
        let (idle, is_waiting) = (last_busy.elapsed(), context.fences.are_pending());
        let job = match inbox.try_recv() {
            Err(TryRecvError::Empty) if idle < spin => Err(RecvTimeoutError::Timeout),
            Err(TryRecvError::Empty) if is_waiting => {
                inbox.recv_timeout((idle / 256).clamp(POLL[0], POLL[1]))
            }
            other => other
                .or_else(|_| inbox.recv())
                .map_err(RecvTimeoutError::from),
        };
        match job {
            Ok(job) => {
                // The context has to survive a panic, since the core may be using its mappings.
                if catch_unwind(AssertUnwindSafe(|| job(context))).is_err() {
                    progress.publish(Err(stopped()));
                }
                last_busy = Instant::now();
            }
            Err(RecvTimeoutError::Timeout) => std::hint::spin_loop(),
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if is_waiting {
            progress.publish(context.wait(u64::MAX, Duration::ZERO));
            // Whoever was waiting is about to call.
            if !context.fences.are_pending() {
                last_busy = Instant::now();
            }
        }
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.jobs = None;
        _ = self.handle.take().map(JoinHandle::join);
    }
}
