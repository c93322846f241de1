//! Submission, waiting and queries.

use crate::commands::Encoder;
use crate::driver::Wgpu;
use crate::resource::Buffer;
use rhi_core::backend::{Backing, BufferSpec, Memory, Objects, QueriesId, QueryKind, Submission};
use rhi_core::{ErrorKind, Result, bail, error};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::time::Duration;

pub(crate) struct Queries {
    pub raw: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readable: Buffer,
}

impl Wgpu {
    pub(crate) fn queue_work(
        &self,
        submission: &Submission<'_>,
        objects: &Objects<Self>,
    ) -> Result<()> {
        let commands =
            self.checked(ErrorKind::Driver, || self.encode(submission.steps, objects))?;
        let written = self.queue_writes.written();
        let index = self.checked(ErrorKind::Driver, || self.queue.submit([commands]))?;
        let index = index.ok_or_else(|| error!(Driver, "wgpu did not take the frame"))?;
        if let Some(serial) = submission.serial {
            let (completed, mut in_flight) = (self.completed.clone(), self.in_flight.lock());
            in_flight.retain(|(old, _)| *old > completed.load(Ordering::Acquire));
            in_flight.push_back((serial, index));
            let queue_writes = self.queue_writes.clone();
            self.queue.on_submitted_work_done(move || {
                queue_writes.mark_freed(written);
                completed.fetch_max(serial, Ordering::AcqRel);
            });
        }
        Ok(())
    }

    pub(crate) fn wait_for(&self, serial: u64, timeout: Duration) -> Result<u64> {
        let index = self
            .in_flight
            .lock()
            .iter()
            .find(|(own, _)| *own == serial)
            .map(|(_, index)| index.clone());
        if index.is_some() && self.poll(index, timeout)? {
            self.completed.fetch_max(serial, Ordering::AcqRel);
        }
        Ok(self.completed.load(Ordering::Acquire))
    }

    /// Lets wgpu run its callbacks, after waiting for a submission if one is given. Says whether that is complete.
    pub fn poll(
        &self,
        submission: Option<wgpu::SubmissionIndex>,
        timeout: Duration,
    ) -> Result<bool> {
        let how = match timeout.is_zero() {
            true => wgpu::PollType::Poll,
            false => wgpu::PollType::Wait {
                submission_index: submission,
                timeout: Some(timeout),
            },
        };
        // wgpu panics when it finds the device lost here.
        let status =
            catch_unwind(AssertUnwindSafe(|| self.device.poll(how))).unwrap_or_else(|_| {
                _ = self.lost.set("wgpu could not wait for it".into());
                Err(wgpu::PollError::Timeout)
            });
        self.check_alive()?;
        match status {
            Ok(status) => Ok(status.wait_finished()),
            Err(wgpu::PollError::Timeout) => Ok(false),
            Err(cause) => bail!(Driver, "{cause}"),
        }
    }

    pub(crate) fn new_queries(&self, kind: QueryKind, count: u32) -> Queries {
        let ty = match kind {
            QueryKind::Timestamp => wgpu::QueryType::Timestamp,
            QueryKind::Occlusion => wgpu::QueryType::Occlusion,
        };
        let size = u64::from(count) * u64::from(wgpu::QUERY_SIZE);
        Queries {
            raw: self.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty,
                count,
            }),
            resolved: self.raw_buffer(
                "",
                size,
                wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC,
            ),
            readable: self.new_buffer(&BufferSpec {
                size,
                backing: Backing::New(Memory::Readback),
                label: "",
            }),
        }
    }

    pub(crate) fn query_results(&self, queries: &Queries) -> Result<Vec<u64>> {
        let mut results = vec![0u64; queries.raw.count() as usize];
        self.read(&queries.readable, 0, bytemuck::cast_slice_mut(&mut results))?;
        if matches!(queries.raw.ty(), wgpu::QueryType::Timestamp) {
            let period = f64::from(self.queue.get_timestamp_period());
            // Counting from the first keeps the ticks small enough for a float.
            let first = results.iter().copied().min().unwrap_or(0);
            results
                .iter_mut()
                .for_each(|ticks| *ticks = ((*ticks - first) as f64 * period) as u64);
        }
        Ok(results)
    }
}

impl Encoder<'_> {
    /// Uses an empty pass, since Metal has timestamps nowhere else.
    pub(crate) fn timestamp(&mut self, queries: QueriesId, index: u32) {
        let query_set = &self.objects[queries].raw;
        let writes = wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(index),
        };
        self.raw.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: Some(writes),
        });
        if !self.queries.contains(&queries) {
            self.queries.push(queries);
        }
    }

    pub(crate) fn resolve_queries(&mut self) {
        for &id in &self.queries {
            let Queries {
                raw,
                resolved,
                readable,
            } = &self.objects[id];
            self.raw.resolve_query_set(raw, 0..raw.count(), resolved, 0);
            self.raw
                .copy_buffer_to_buffer(resolved, 0, &readable.raw, 0, resolved.size());
        }
    }
}
