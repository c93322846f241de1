//! Timestamps and occlusion queries.

use crate::commands::Encoder;
use crate::driver::Wgpu;
use crate::resource::Buffer;
use crate::shader::built_in_kernel;
use rhi_core::backend::{Backing, BufferSpec, Memory, QueriesId, QueryKind, ticks_to_nanoseconds};
use rhi_core::{Result, ensure};
use std::sync::Arc;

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

    /// Reads queries whose submission is complete. Timestamps become nanoseconds.
    pub(crate) fn query_results(&self, queries: &Queries) -> Result<Vec<u64>> {
        let mut results = vec![0u64; queries.raw.count() as usize];
        self.read(
            &queries.readback_buffer,
            0,
            bytemuck::cast_slice_mut(&mut results),
        )?;
        if matches!(queries.raw.ty(), wgpu::QueryType::Timestamp) {
            let nanoseconds_per_tick = f64::from(self.queue.get_timestamp_period());
            ticks_to_nanoseconds(&mut results, u64::BITS, nanoseconds_per_tick);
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
