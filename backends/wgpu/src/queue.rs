//! Submission, waiting and queries.
//!
//! The core names submissions by serial, and wgpu by `SubmissionIndex`. [`InFlight`] pairs the two so that a serial
//! can be waited for. A callback advances the completed serial, whichever thread's call makes wgpu notice it.

use crate::commands::Encoder;
use crate::driver::Wgpu;
use crate::resource::Buffer;
use crate::shader::built_in_kernel;
use rhi_core::backend::{
    Backing, BufferSpec, Memory, Objects, QueriesId, QueryKind, Step, Submission,
};
use rhi_core::{ErrorKind, Result, bail, ensure};
use smallvec::SmallVec;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// A submission that the GPU may still be running.
pub(crate) struct InFlight {
    serial: u64,
    index: wgpu::SubmissionIndex,
}

/// A query set, with the buffers through which its results reach the CPU.
#[derive(Clone)]
pub(crate) struct Queries {
    pub raw: wgpu::QuerySet,
    /// The results are resolved into this buffer first, because wgpu cannot resolve into one that can be mapped.
    resolve_buffer: wgpu::Buffer,
    pub readback_buffer: Arc<Buffer>,
    /// It counts among the [live sets of timestamps](Wgpu::timestamp_sets), if it is one.
    _share: Option<Arc<()>>,
}

impl Wgpu {
    /// Encodes a submission and hands it to the queue.
    pub(crate) fn encode_and_submit(
        &self,
        submission: &Submission<'_>,
        objects: &Objects<Self>,
    ) -> Result<()> {
        let commands = self.checked(ErrorKind::Driver, || {
            self.command_buffers(submission.steps, objects)
        })?;
        let written_bytes = self.queue_writes.written();
        let mut index = None;
        let outcome = self.checked(ErrorKind::Driver, || index = self.queue.submit(commands));
        match outcome {
            // Submitting runs the host's callbacks, whose mistakes are not this frame's.
            Err(error)
                if index.is_some()
                    && self.instance.is_none()
                    && error.kind() == ErrorKind::Driver =>
            {
                log::error!("in a callback of the host's: {error}")
            }
            outcome => outcome?,
        }
        // In a browser a serial becomes complete with its report.
        if cfg!(target_family = "wasm") {
            return Ok(());
        }
        let Some(index) = index else {
            bail!(Driver, "wgpu did not take the frame");
        };
        let Some(serial) = submission.serial else {
            return Ok(());
        };

        let mut in_flight = self.in_flight.lock();
        let last_completed = self.completed_serial.load(Ordering::Acquire);
        in_flight.retain(|earlier| earlier.serial > last_completed);
        in_flight.push_back(InFlight { serial, index });

        let completed_serial = Arc::clone(&self.completed_serial);
        let queue_writes = Arc::clone(&self.queue_writes);
        self.queue.on_submitted_work_done(move || {
            queue_writes.mark_freed(written_bytes);
            completed_serial.fetch_max(serial, Ordering::AcqRel);
        });
        Ok(())
    }

    /// A list is already a command buffer. Each run of steps between lists is encoded into one.
    fn command_buffers(
        &self,
        steps: &[Step<'_>],
        objects: &Objects<Self>,
    ) -> SmallVec<[wgpu::CommandBuffer; 1]> {
        let mut buffers = SmallVec::new();
        for run in Step::runs_between_lists(steps) {
            match run {
                [Step::List(id)] => buffers.extend(objects[*id].lock().take()),
                _ => buffers.push(self.encode(run, objects)),
            }
        }
        buffers
    }

    /// Waits until `serial` is complete or the time is up, and returns the last complete serial.
    pub(crate) fn wait_for_serial(&self, serial: u64, timeout: Duration) -> Result<u64> {
        #[cfg(target_family = "wasm")]
        self.check_alive()?;
        if let Some(index) = self.submission_index(serial) {
            let is_complete = self.poll(Some(index), timeout)?;
            if is_complete {
                // Another thread may have taken the callback that does this, and not have run it yet.
                self.completed_serial.fetch_max(serial, Ordering::AcqRel);
            }
        }
        Ok(self.completed_serial.load(Ordering::Acquire))
    }

    /// Returns wgpu's index for `serial`, or `None` if that submission is complete and forgotten.
    fn submission_index(&self, serial: u64) -> Option<wgpu::SubmissionIndex> {
        let in_flight = self.in_flight.lock();
        let submission = in_flight
            .iter()
            .find(|submission| submission.serial == serial)?;
        Some(submission.index.clone())
    }

    /// Waits for a submission, or for all work if none is given, and then lets wgpu run its callbacks.
    ///
    /// Returns whether that work is known to be complete. With a zero timeout, this does not wait at all.
    pub fn poll(
        &self,
        submission: Option<wgpu::SubmissionIndex>,
        timeout: Duration,
    ) -> Result<bool> {
        let poll_type = if timeout.is_zero() {
            wgpu::PollType::Poll
        } else {
            wgpu::PollType::Wait {
                submission_index: submission,
                timeout: Some(timeout),
            }
        };
        // wgpu panics when it finds the device lost here.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.device.poll(poll_type)));
        if outcome.is_err() {
            self.loss_reason
                .get_or_init(|| "wgpu could not wait for it".into());
        }
        self.check_alive()?;
        match outcome {
            Ok(Ok(status)) => Ok(status.wait_finished()),
            Ok(Err(wgpu::PollError::Timeout)) => Ok(false),
            Ok(Err(cause)) => bail!(Driver, "{cause}"),
            Err(_) => unreachable!("a panic marks the device as lost"),
        }
    }

    /// Makes `count` queries of one kind.
    pub(crate) fn new_queries(&self, kind: QueryKind, count: u32) -> Result<Queries> {
        ensure!(
            kind != QueryKind::Occlusion || !self.workarounds.refuses_occlusion_queries,
            Unsupported,
            "wgpu has no occlusion queries on WebGPU; treat the object as visible"
        );
        let share = (kind == QueryKind::Timestamp).then(|| self.timestamp_sets.clone());
        if let Some(share) = &share
            && let Some(most) = self.workarounds.max_timestamp_sets
        {
            let live_sets = Arc::strong_count(share) - 1;
            ensure!(
                live_sets <= most,
                LimitExceeded,
                "this device holds the pass times of at most {most} frames; drop those that have been read"
            );
        }
        let ty = match kind {
            QueryKind::Timestamp => wgpu::QueryType::Timestamp,
            QueryKind::Occlusion => wgpu::QueryType::Occlusion,
            QueryKind::CompactedSize => unreachable!("this backend offers no rays"),
        };
        let size = u64::from(count) * u64::from(wgpu::QUERY_SIZE);
        let resolve_usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
        Ok(Queries {
            _share: share,
            raw: self.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty,
                count,
            }),
            resolve_buffer: self.raw_buffer("", size, resolve_usage),
            readback_buffer: Arc::new(self.new_buffer(&BufferSpec {
                size,
                backing: Backing::New(Memory::Readback),
                label: "",
            })),
        })
    }

    /// Reads queries whose submission is complete. Timestamps become nanoseconds since the earliest of them.
    pub(crate) fn query_results(&self, queries: &Queries) -> Result<Vec<u64>> {
        let mut results = vec![0u64; queries.raw.count() as usize];
        self.read(
            &queries.readback_buffer,
            0,
            bytemuck::cast_slice_mut(&mut results),
        )?;
        if matches!(queries.raw.ty(), wgpu::QueryType::Timestamp) {
            let nanoseconds_per_tick = f64::from(self.queue.get_timestamp_period());
            // Counting from the earliest keeps the ticks small enough for a float.
            let earliest = results.iter().copied().min().unwrap_or(0);
            for result in &mut results {
                let ticks = *result - earliest;
                *result = (ticks as f64 * nanoseconds_per_tick) as u64;
            }
        }
        Ok(results)
    }
}

impl Encoder<'_> {
    /// Writes a timestamp at the end of a pass of its own, because Metal has timestamps only at the edges of passes.
    pub(crate) fn timestamp(&mut self, queries: QueriesId, index: u32) {
        let writes = wgpu::ComputePassTimestampWrites {
            query_set: &self.objects[queries].raw,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(index),
        };
        let driver = self.driver;
        self.count_pass();
        let mut pass = self.raw.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: Some(writes),
        });
        if driver.workarounds.times_only_work {
            let compile =
                || built_in_kernel(&driver.device, "@compute @workgroup_size(1) fn main() {}");
            pass.set_pipeline(driver.idler.get_or_init(compile));
            pass.dispatch_workgroups(1, 1, 1);
        }
        drop(pass);
        if !self.written_queries.contains(&queries) {
            self.written_queries.push(queries);
        }
    }

    /// Copies the results of the queries that the submission wrote to their readback buffers.
    pub(crate) fn resolve_queries(&mut self) {
        for &id in &self.written_queries {
            let queries = &self.objects[id];
            #[cfg(target_family = "wasm")]
            if self.driver.browser.resolves_later(queries) {
                continue;
            }
            queries.resolve(&mut self.raw);
        }
    }
}

impl Queries {
    pub fn resolve(&self, encoder: &mut wgpu::CommandEncoder) {
        let resolved = &self.resolve_buffer;
        encoder.resolve_query_set(&self.raw, 0..self.raw.count(), resolved, 0);
        encoder.copy_buffer_to_buffer(resolved, 0, &self.readback_buffer.raw, 0, resolved.size());
    }
}
