//! The threads that help with large copies, with the translation of large frames, and with compiling.
//!
//! They start when they are first wanted, and sleep between jobs. A caller never depends on them: it *offers* its work
//! to those that are free, does that work itself too, and then waits only for those that joined in. So a frame is not
//! held up by another thread's upload, as it would be in a pool that queues every job.

use super::platform::{self, Thread};
use parking_lot::{Condvar, Mutex, MutexGuard};
use rhi_shader::Result;
use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// More would only contend for memory and for the driver.
const MAX_THREADS: usize = 15;
/// Waking a thread costs a system call, so each thread wakes this many, and they wake the rest.
const WAKES_PER_THREAD: usize = 2;

type Task = Box<dyn FnOnce() + Send>;

pub(crate) struct Workers(Arc<Shared>);

struct Shared {
    max_threads: usize,
    /// The most threads that can run beside a caller.
    max_helpers: usize,
    state: Mutex<State>,
    has_work: Condvar,
    helper_has_left: Condvar,
}

#[derive(Default)]
struct State {
    offers: VecDeque<Offer>,
    tasks: VecDeque<Task>,
    running_tasks: usize,
    threads: Vec<Thread>,
    is_stopped: bool,
}

/// Work that more threads may join.
struct Offer {
    work: Arc<SharedWork>,
    free_places: usize,
    /// The places for which no thread has been woken yet.
    unannounced_places: usize,
}

struct SharedWork {
    /// It lives only until its [`OpenOffer`] is dropped.
    help: &'static (dyn Fn() + Sync),
    helpers: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Withdraws an offer when it is dropped, and waits for the threads that took it.
struct OpenOffer<'a> {
    shared: &'a Shared,
    work: &'a Arc<SharedWork>,
}

impl Drop for OpenOffer<'_> {
    fn drop(&mut self) {
        let is_other = |offer: &Offer| !Arc::ptr_eq(&offer.work, self.work);
        self.shared.state.lock().offers.retain(is_other);
        let have_left = || self.work.helpers.load(Ordering::Acquire) == 0;
        if !platform::spin_until(have_left) {
            let mut state = self.shared.state.lock();
            self.shared
                .helper_has_left
                .wait_while(&mut state, |_| !have_left());
        }
    }
}

impl Workers {
    /// Makes a pool that never has more than `limit` threads.
    pub fn new(limit: usize) -> Self {
        let max_helpers = (platform::cores() - 1).min(MAX_THREADS).min(limit);
        Self(Arc::new(Shared {
            // Compiling needs a thread even on one core.
            max_threads: max_helpers.max(1).min(limit),
            max_helpers,
            state: Mutex::default(),
            has_work: Condvar::new(),
            helper_has_left: Condvar::new(),
        }))
    }

    /// The most threads that can help one caller.
    pub fn max_helpers(&self) -> usize {
        self.0.max_helpers
    }

    /// Runs `own` here, while up to `helpers` other threads each run `help`. There may be none, so the two have to
    /// take their jobs from one list.
    pub fn share<T>(&self, helpers: usize, help: impl Fn() + Sync, own: impl FnOnce() -> T) -> T {
        let places = helpers.min(self.0.max_helpers);
        if places == 0 {
            return own();
        }
        // SAFETY: only threads that have taken the offer call this, and `open_offer` outlives all those calls.
        let help =
            unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(&help) };
        let work = Arc::new(SharedWork {
            help,
            helpers: AtomicUsize::new(0),
            panic: Mutex::new(None),
        });
        let open_offer = OpenOffer {
            shared: &self.0,
            work: &work,
        };
        let mut state = self.0.state.lock();
        let offer = state.offers.push_back_mut(Offer {
            work: work.clone(),
            free_places: places,
            unannounced_places: places,
        });
        let wakes = offer.take_wakes();
        self.0.wake(&mut state, wakes);
        drop(state);

        let result = own();
        drop(open_offer);
        if let Some(panic) = work.panic.lock().take() {
            resume_unwind(panic);
        }
        result
    }

    /// Runs `work` with each of `jobs`, here and on up to `helpers` other threads. It stops at the first error.
    pub fn for_each<J>(
        &self,
        helpers: usize,
        jobs: impl Iterator<Item = J> + Send,
        work: impl Fn(J) -> Result<()> + Sync,
    ) -> Result<()> {
        let remaining = Mutex::new(Ok(jobs));
        let next_job = || remaining.lock().as_mut().ok()?.next();
        let take_jobs = || {
            while let Some(job) = next_job() {
                if let Err(error) = work(job) {
                    let mut remaining = remaining.lock();
                    if remaining.is_ok() {
                        *remaining = Err(error);
                    }
                }
            }
        };
        self.share(helpers, take_jobs, take_jobs);
        remaining.into_inner().map(drop)
    }

    /// Runs a task that does not panic, some time later. If there can be no thread for it, it runs now.
    pub fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        let mut state = self.0.state.lock();
        if state.running_tasks < self.0.max_tasks() {
            self.0.wake(&mut state, 1);
        }
        if state.threads.is_empty() {
            drop(state);
            task();
        } else {
            state.tasks.push_back(Box::new(task));
        }
    }

    /// Ends the threads, once they have run every task.
    pub fn stop(&self) {
        let mut state = self.0.state.lock();
        state.is_stopped = true;
        let threads = std::mem::take(&mut state.threads);
        self.0.has_work.notify_all();
        drop(state);
        for thread in threads {
            thread.join();
        }
    }
}

impl Offer {
    fn take_wakes(&mut self) -> usize {
        let wakes = self.unannounced_places.min(WAKES_PER_THREAD);
        self.unannounced_places -= wakes;
        wakes
    }
}

impl Shared {
    /// Tasks leave half of the threads to offers, for which somebody is waiting.
    fn max_tasks(&self) -> usize {
        self.max_threads.div_ceil(2)
    }

    /// Wakes some threads, or starts them if too few are asleep.
    fn wake(self: &Arc<Self>, state: &mut State, count: usize) {
        for _ in 0..count {
            let may_start = !state.is_stopped && state.threads.len() < self.max_threads;
            if !self.has_work.notify_one() && may_start {
                let shared = self.clone();
                let thread = Thread::spawn("rhi worker", move || shared.serve());
                state.threads.extend(thread);
            }
        }
    }

    fn serve(self: &Arc<Self>) {
        let mut state = self.state.lock();
        loop {
            if !state.offers.is_empty() {
                self.take_offer(&mut state);
            } else if state.running_tasks < self.max_tasks()
                && let Some(task) = state.tasks.pop_front()
            {
                state.running_tasks += 1;
                MutexGuard::unlocked(&mut state, task);
                state.running_tasks -= 1;
            } else if state.is_stopped {
                return;
            } else {
                self.has_work.wait(&mut state);
            }
        }
    }

    fn take_offer(self: &Arc<Self>, state: &mut MutexGuard<'_, State>) {
        let offer = &mut state.offers[0];
        let work = offer.work.clone();
        let wakes = offer.take_wakes();
        offer.free_places -= 1;
        if offer.free_places == 0 {
            state.offers.pop_front();
        }
        work.helpers.fetch_add(1, Ordering::Relaxed);
        self.wake(state, wakes);
        MutexGuard::unlocked(state, || {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(work.help)) {
                *work.panic.lock() = Some(panic);
            }
            work.helpers.fetch_sub(1, Ordering::Release);
        });
        self.helper_has_left.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rhi_shader::{ErrorKind, bail};
    use std::sync::mpsc;

    #[test]
    fn every_job_runs_once_with_any_number_of_threads() {
        for limit in [0, 1, 4] {
            let workers = Workers::new(limit);
            for count in 0..200 {
                let mut runs = vec![0; count];
                let count_run = |runs: &mut u32| {
                    *runs += 1;
                    Ok(())
                };
                workers.for_each(3, runs.iter_mut(), count_run).unwrap();
                assert_eq!(runs, vec![1; count]);
            }
            assert!(workers.0.state.lock().threads.len() <= limit);
            workers.stop();
        }
    }

    #[test]
    fn an_error_ends_the_jobs() {
        let workers = Workers::new(4);
        let outcome = workers.for_each(3, 0u64.., |job| {
            if job == 100 {
                bail!(OutOfMemory, "no room");
            }
            Ok(())
        });
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::OutOfMemory);
        workers.stop();
    }

    #[test]
    fn a_caller_does_not_wait_for_busy_threads() {
        let workers = Workers::new(1);
        let (release, released) = mpsc::channel::<()>();
        let (start, started) = mpsc::channel();
        workers.spawn(move || {
            start.send(()).unwrap();
            _ = released.recv();
        });
        started.recv().unwrap();
        let help = || panic!("the only thread is busy");
        assert_eq!(workers.share(1, help, || 7), 7);
        drop(release);
        workers.stop();
    }

    #[test]
    fn stopping_loses_no_task() {
        let workers = Workers::new(4);
        let (finish, finished) = mpsc::channel();
        for task in 0..101 {
            if task == 100 {
                workers.stop();
            }
            let finish = finish.clone();
            workers.spawn(move || finish.send(()).unwrap());
        }
        assert_eq!(finished.try_iter().count(), 101);
    }
}
