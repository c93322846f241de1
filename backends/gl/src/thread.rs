//! The thread on which a context of our own lives.
//!
//! Making a context current for each call costs more than handing the call to a thread that spins
//! for a moment. The thread also polls the fences and publishes what it finds, so that nobody who
//! waits for the GPU holds it up.

use crate::context::{Context, DeviceInfo};
use parking_lot::{Condvar, Mutex};
use rhi_core::{AdapterKind, Error, Result, error};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How long either side looks for the other's next message before it sleeps.
const SPIN_TIME: Duration = Duration::from_micros(300);
/// The same for a caller who waits for a submission. One that sleeps meanwhile wakes late, and
/// records its next frame so slowly that the context's thread falls asleep too. On a Xeon that makes
/// a frame of 10,000 draws up to a quarter longer. Next to a longer submission the loss is small.
const SUBMISSION_SPIN_TIME: Duration = Duration::from_millis(2);

// Fences are polled, since a driver's own wait may keep a core busy. The interval is a small
// fraction of the time that has been waited already, within these bounds.
const MIN_POLL_INTERVAL: Duration = Duration::from_micros(20);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(1);
const POLL_INTERVAL_DIVISOR: u32 = 256;

/// Drivers compile shaders on this thread, and recurse over long expressions.
const STACK_SIZE: usize = 64 << 20;

/// Work for a thread that has no context.
type Task = Box<dyn FnOnce() + Send>;
/// Work for a thread that has one.
type Job<'a> = Box<dyn FnOnce(&mut Context) + Send + 'a>;

fn thread_panicked() -> Error {
    error!(
        DeviceLost,
        "the OpenGL thread has panicked; open a new device"
    )
}

/// A thread that has no context yet.
///
/// NVIDIA takes locks in every call once a second thread has touched EGL, which doubles the cost of
/// a draw. So the thread that lists the adapters goes on to serve one of them.
pub(crate) struct IdleThread {
    tasks: Sender<Task>,
    handle: JoinHandle<()>,
}

impl IdleThread {
    pub fn spawn() -> Result<Self> {
        let (tasks, inbox) = mpsc::channel::<Task>();
        let handle = std::thread::Builder::new()
            .name("rhi opengl".into())
            .stack_size(STACK_SIZE)
            .spawn(move || {
                for task in inbox {
                    task();
                }
            })
            .map_err(|cause| error!(Unavailable, "no thread could be started: {cause}"))?;
        Ok(Self { tasks, handle })
    }

    /// Runs `work` on the thread, and waits for it.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = mpsc::channel();
        // If the thread is gone, the task is dropped, and so receiving fails.
        _ = self.tasks.send(Box::new(move || _ = reply.send(work())));
        answer.recv().map_err(|_| thread_panicked())?
    }

    /// Gives the thread a task after which it ends.
    fn run_last(self, task: Task) -> JoinHandle<()> {
        _ = self.tasks.send(task);
        self.handle
    }
}

/// How far the GPU has come, as the context's thread last saw it.
#[derive(Default)]
struct Progress {
    completed_serial: AtomicU64,
    failure: OnceLock<Error>,
    /// Guards no data. Waiters hold it between looking at the fields above and going to sleep.
    lock: Mutex<()>,
    changed: Condvar,
}

impl Progress {
    fn publish(&self, completed: Result<u64>) {
        match completed {
            Ok(serial) => {
                let previous = self.completed_serial.swap(serial, Ordering::Release);
                if previous == serial {
                    return;
                }
            }
            Err(failure) => _ = self.failure.set(failure),
        }
        // Whoever saw the old values is asleep once the lock is free, and so will be woken.
        drop(self.lock.lock());
        self.changed.notify_all();
    }

    fn wait_for(&self, serial: u64, timeout: Duration) {
        let is_pending = |_: &mut ()| {
            self.completed_serial.load(Ordering::Acquire) < serial && self.failure.get().is_none()
        };
        self.changed
            .wait_while_for(&mut self.lock.lock(), is_pending, timeout);
    }

    fn completed(&self) -> Result<u64> {
        match self.failure.get() {
            Some(failure) => Err(failure.clone()),
            None => Ok(self.completed_serial.load(Ordering::Acquire)),
        }
    }
}

/// A thread that has a context current, and runs jobs in it.
pub(crate) struct ContextThread {
    /// Dropping this ends the thread. It and `handle` are `None` only while this is dropped.
    jobs: Option<Sender<Job<'static>>>,
    handle: Option<JoinHandle<()>>,
    progress: Arc<Progress>,
    may_spin: bool,
}

impl ContextThread {
    /// Runs `start_context` on the thread, which then serves that context.
    pub fn start(
        idle_thread: IdleThread,
        start_context: impl FnOnce() -> Result<(Context, DeviceInfo)> + Send + 'static,
    ) -> Result<(Self, DeviceInfo)> {
        let (jobs, inbox) = mpsc::channel();
        let (reply, answer) = mpsc::channel();
        let progress = Arc::new(Progress::default());
        let thread_progress = progress.clone();
        let handle = idle_thread.run_last(Box::new(move || match start_context() {
            Ok((mut context, info)) => {
                let may_spin = can_spare_a_core(&info);
                _ = reply.send(Ok((info, may_spin)));
                let spin_time = if may_spin { SPIN_TIME } else { Duration::ZERO };
                serve(&mut context, &inbox, &thread_progress, spin_time);
                context.release();
            }
            Err(failure) => _ = reply.send(Err(failure)),
        }));
        // This is built before the answer comes, so that a failure joins the thread too.
        let mut thread = Self {
            jobs: Some(jobs),
            handle: Some(handle),
            progress,
            may_spin: false,
        };
        let (info, may_spin) = answer.recv().map_err(|_| thread_panicked())??;
        thread.may_spin = may_spin;
        Ok((thread, info))
    }

    fn send(&self, job: Job<'static>) {
        if let Some(jobs) = &self.jobs {
            // If the thread is gone, the job is dropped, which whoever waits for it notices.
            _ = jobs.send(job);
        }
    }

    /// Queues a job, and does not wait for it.
    pub fn post(&self, job: impl FnOnce(&mut Context) + Send + 'static) {
        self.send(Box::new(job));
    }

    /// Runs `work` on the thread, and waits for it.
    pub fn run<T: Send>(&self, work: impl FnOnce(&mut Context) -> Result<T> + Send) -> Result<T> {
        self.call(SPIN_TIME, work)
    }

    /// Does the same for the work of a submission.
    pub fn submit(&self, work: impl FnOnce(&mut Context) -> Result<()> + Send) -> Result<()> {
        self.call(SUBMISSION_SPIN_TIME, work)
    }

    fn call<T: Send>(
        &self,
        spin_time: Duration,
        work: impl FnOnce(&mut Context) -> Result<T> + Send,
    ) -> Result<T> {
        let (reply, answer) = mpsc::sync_channel(1);
        let call = Call { work, reply };
        let job: Job<'_> = Box::new(move |context| call.run(context));
        // SAFETY: this function returns only when the job has answered or been dropped. Either way
        // `work` is gone by then, so its borrows stay valid for as long as it lives.
        let job = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
        self.send(job);

        let start = Instant::now();
        while self.may_spin && start.elapsed() < spin_time {
            if let Ok(result) = answer.try_recv() {
                return result;
            }
            std::hint::spin_loop();
        }
        answer.recv().map_err(|_| thread_panicked())?
    }

    /// Waits until `serial` is complete or the time is up, and returns the last complete serial.
    pub fn wait(&self, serial: u64, timeout: Duration) -> Result<u64> {
        if !timeout.is_zero() {
            self.progress.wait_for(serial, timeout);
            if self.handle.as_ref().is_none_or(JoinHandle::is_finished) {
                return Err(thread_panicked());
            }
        }
        self.progress.completed()
    }
}

impl Drop for ContextThread {
    fn drop(&mut self) {
        self.jobs = None;
        if let Some(handle) = self.handle.take() {
            _ = handle.join();
        }
    }
}

/// Work that borrows from a caller who waits for its result. Fields drop in order, so if it never
/// runs, the work is gone before the closing of the channel releases that caller.
struct Call<W, T> {
    work: W,
    reply: mpsc::SyncSender<T>,
}

impl<W: FnOnce(&mut Context) -> T, T> Call<W, T> {
    fn run(self, context: &mut Context) {
        let result = (self.work)(context);
        _ = self.reply.send(result);
    }
}

/// Spinning is worth a core only if there is one to spare, and a software driver needs them all.
fn can_spare_a_core(info: &DeviceInfo) -> bool {
    let is_hardware = info.capabilities.adapter.kind != AdapterKind::Software;
    let has_spare_core = std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 2);
    is_hardware && has_spare_core
}

/// Runs jobs and polls fences, until the sender of the jobs is dropped.
fn serve(
    context: &mut Context,
    inbox: &Receiver<Job<'static>>,
    progress: &Progress,
    spin_time: Duration,
) {
    let mut last_busy = Instant::now();
    loop {
        let has_fences = context.fences.are_pending();
        match next_job(inbox, last_busy.elapsed(), spin_time, has_fences) {
            Ok(job) => {
                // The context has to survive a panic, since the core may be using its mappings.
                if catch_unwind(AssertUnwindSafe(|| job(context))).is_err() {
                    progress.publish(Err(thread_panicked()));
                }
                last_busy = Instant::now();
            }
            Err(RecvTimeoutError::Timeout) => std::hint::spin_loop(),
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if has_fences {
            progress.publish(context.wait(u64::MAX, Duration::ZERO));
            if !context.fences.are_pending() {
                // Whoever was waiting is about to call, so it pays to spin again.
                last_busy = Instant::now();
            }
        }
    }
}

/// Takes the next job. It does not block while the thread should spin, blocks until the next poll
/// while there are fences, and otherwise blocks for as long as it takes.
fn next_job(
    inbox: &Receiver<Job<'static>>,
    idle_time: Duration,
    spin_time: Duration,
    has_fences: bool,
) -> std::result::Result<Job<'static>, RecvTimeoutError> {
    match inbox.try_recv() {
        Ok(job) => Ok(job),
        Err(TryRecvError::Disconnected) => Err(RecvTimeoutError::Disconnected),
        Err(TryRecvError::Empty) if idle_time < spin_time => Err(RecvTimeoutError::Timeout),
        Err(TryRecvError::Empty) if has_fences => {
            let interval = idle_time / POLL_INTERVAL_DIVISOR;
            inbox.recv_timeout(interval.clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL))
        }
        Err(TryRecvError::Empty) => Ok(inbox.recv()?),
    }
}
