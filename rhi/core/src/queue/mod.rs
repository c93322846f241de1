//! Submits planned work, and completes its tickets.
//!
//! The queue owns the [`History`] of every resource. Under one lock, `submission` joins each segment to that history
//! and sends its steps to the driver, in `batches`. `in_flight` then holds the work until the GPU is done with it.
//!
//! Locks are taken in this order: a swapchain's, the queue's state, a frame's status, a readback's place, and then
//! those of the device. Recording takes only the last, so it never waits for a submission.

mod batches;
mod hosted;
mod in_flight;
mod read;
mod readers;
mod reaper;
mod reports;
mod sender;
mod status;
mod stream;
mod submission;

pub(crate) use hosted::HostedWork;
pub(crate) use reaper::{WakerId, wake_all};
pub(crate) use status::FrameStatus;
pub(crate) use stream::{BufferStream, TextureStream};

use crate::backend::Barrier;
use crate::capture::Capture;
use crate::device::{Device, shut_down};
use crate::plan::{Draft, PlacedReadback, PlannedWork, Scatterer};
use crate::record::{Pool, ReadbackResult};
use crate::resource::{Imports, QuerySet};
use crate::sync::{History, ResourceKey};
use crate::types::native::{NativeCommands, NativeSemaphore};
use in_flight::InFlight;
use parking_lot::{Condvar, Mutex, MutexGuard};
use readers::Readers;
use rhi_shader::Result;
use std::sync::{Arc, Weak};
use std::thread::ThreadId;

pub(crate) struct Queue {
    pub device: Arc<Device>,
    pub imports: Imports,
    pub capture: Option<Arc<Capture>>,
    pool: Arc<Pool>,
    scatterer: Arc<Scatterer>,
    state: Mutex<State>,
    in_flight: InFlight,
    /// Wakes those who wait for [`State::host_thread`].
    host_reported: Condvar,
}

#[derive(Default)]
struct State {
    history: History,
    /// The barriers of work that the driver refused.
    owed_barriers: Vec<Barrier>,
    /// Work that the driver refused, of which any part may be running. No serial covers it yet.
    uncovered: Option<PlannedWork>,
    readers: Readers,
    /// The results that have to reach the CPU before the device shuts down.
    results: Vec<PendingResult>,
    failed_frames: reports::FailedFrames,
    admits: Admission,
    /// The thread that has recorded [work for the host](hosted), until the host has reported on that.
    host_thread: Option<ThreadId>,
}

/// Which work the queue still takes.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Admission {
    #[default]
    Everything,
    /// The device is shutting down, and large readbacks still need the queue to reach the CPU.
    OwnWork,
    Nothing,
}

#[derive(Clone)]
enum PendingResult {
    Readback(Weak<ReadbackResult>),
    Queries(Weak<QuerySet>),
}

/// What some work brings back to the CPU.
struct Results {
    readbacks: Vec<PlacedReadback>,
    queries: Vec<Weak<QuerySet>>,
}

impl Results {
    fn take(work: &mut PlannedWork) -> Self {
        let queries = work
            .parts
            .iter()
            .flat_map(|part| part.plan().segment.query_sets());
        Self {
            queries: queries.map(Arc::downgrade).collect(),
            readbacks: std::mem::take(&mut work.readbacks),
        }
    }
}

/// What a submission holds besides planned work.
#[derive(Clone, Copy, Default)]
pub(crate) struct SubmitOptions<'a> {
    /// The number of the frame, or `None` for the library's own work.
    pub frame: Option<u64>,
    /// The status that gets the serial, if this is the end of the frame.
    pub status: Option<&'a Arc<FrameStatus>>,
    /// The host's commands, which run last.
    pub native: Option<&'a (dyn Fn(NativeCommands) + Sync)>,
    pub waits: &'a [NativeSemaphore],
    pub signals: &'a [NativeSemaphore],
}

impl SubmitOptions<'_> {
    /// The options of a submission that is not the end of its frame.
    pub fn flush_of(frame: u64) -> Self {
        Self {
            frame: Some(frame),
            ..Self::default()
        }
    }
}

impl Queue {
    pub fn new(device: Device, capture: Option<Arc<Capture>>) -> Arc<Self> {
        Arc::new(Self {
            device: Arc::new(device),
            imports: Imports::default(),
            capture,
            pool: Arc::default(),
            scatterer: Arc::default(),
            state: Mutex::default(),
            in_flight: InFlight::default(),
            host_reported: Condvar::new(),
        })
    }

    /// Begins a recording for a frame, or else for a command list or the library's own work.
    pub fn draft(&self, frame: Option<u64>) -> Draft {
        Draft::new(&self.device, &self.pool, &self.scatterer, frame)
    }

    /// Submits work, and returns the serial that is complete when it is. All that frames ask for passes here.
    pub fn submit(
        self: &Arc<Self>,
        mut work: PlannedWork,
        options: SubmitOptions<'_>,
    ) -> Result<u64> {
        let mut state = self.lock_to_submit(options.frame)?;
        self.move_readbacks_aside(&mut state, &work)?;
        let results = Results::take(&mut work);
        let serial = self.submit_locked(&mut state, work, options)?;
        state.await_results(results, serial, options.status);
        if let Some(status) = options.status {
            status.resolve(Ok(serial));
        }
        Ok(serial)
    }

    fn lock_to_submit(&self, frame: Option<u64>) -> Result<MutexGuard<'_, State>> {
        self.poll()?;
        self.device.check_thread()?;
        let mut state = self.state.lock();
        self.wait_for_host(&mut state)?;
        state.check_admits(frame)?;
        Ok(state)
    }

    /// Waits for all work, even that of submissions that failed.
    pub fn wait_idle(self: &Arc<Self>) -> Result<()> {
        self.device.check_open()?;
        self.cover_refused_work(&mut self.state.lock())?;
        self.wait(self.device.progress.submitted())
    }

    /// Has the history start afresh with a resource that no unfinished work uses.
    pub fn forget(&self, key: ResourceKey) {
        self.state.lock().history.forget(key);
    }

    /// Frees the memory that is kept for reuse.
    pub fn trim(&self) {
        self.pool.clear();
        self.scatterer.clear();
        self.device.trim();
    }

    /// Finishes all work and all tickets, refuses any more, and destroys every native object.
    pub fn shut_down(self: &Arc<Self>) {
        if self.awaits_reports() {
            self.state.lock().admits = Admission::Nothing;
            return;
        }
        for admission in [Admission::OwnWork, Admission::Nothing] {
            let mut state = self.state.lock();
            if state.admits < admission {
                state.admits = admission;
            }
            drop(state);
            self.host_reported.notify_all();
            self.bring_results_to_cpu();
        }
        if let Some(capture) = &self.capture {
            capture.end();
        }
        self.stop_reaper();
        self.device.close();
        self.device.workers.stop();
        let uncovered = self.state.lock().uncovered.take();
        drop(uncovered);
        self.release_in_flight();
        self.pool.clear();
    }

    /// Lets results outlive the device. One that cannot be fetched reports the shutdown when it is read.
    fn bring_results_to_cpu(self: &Arc<Self>) {
        if self.wait_idle().is_err() {
            return;
        }
        let results = self.state.lock().results.clone();
        for result in results {
            match result {
                PendingResult::Readback(readback) => {
                    if let Some(readback) = readback.upgrade() {
                        _ = self.copy_to_cpu(&readback);
                    }
                }
                PendingResult::Queries(queries) => {
                    if let Some(queries) = queries.upgrade() {
                        // SAFETY: frames are refused, and all that were submitted are complete.
                        _ = unsafe { queries.values() };
                    }
                }
            }
        }
    }
}

impl State {
    /// Fails if the queue no longer takes the work of frames, or with `None` its own.
    fn check_admits(&self, frame: Option<u64>) -> Result<()> {
        let is_admitted = match self.admits {
            Admission::Everything => true,
            Admission::OwnWork => frame.is_none(),
            Admission::Nothing => false,
        };
        if is_admitted {
            Ok(())
        } else {
            Err(shut_down())
        }
    }

    fn await_results(&mut self, results: Results, serial: u64, status: Option<&Arc<FrameStatus>>) {
        for queries in results.queries {
            self.add_result(PendingResult::Queries(queries));
        }
        for readback in results.readbacks {
            self.add_result(PendingResult::Readback(readback.result.clone()));
            self.readers.place(readback, serial, status);
        }
    }

    fn add_result(&mut self, result: PendingResult) {
        if self.results.len() == self.results.capacity() {
            self.results.retain(|result| match result {
                PendingResult::Readback(readback) => readback.strong_count() > 0,
                PendingResult::Queries(queries) => queries.strong_count() > 0,
            });
            // Room for as many again keeps the sweeps rare.
            self.results.reserve(self.results.len());
        }
        self.results.push(result);
    }
}
