//! Creates and reads timestamp and occlusion queries.

use crate::convert::Context;
use crate::driver::Vulkan;
use ash::vk;
use rhi_core::Result;
use rhi_core::backend::{QueryKind, ticks_to_nanoseconds};

/// Queries of one kind, each of which is written at most once.
pub(crate) struct QueryPool {
    pub raw: vk::QueryPool,
    kind: QueryKind,
    count: u32,
}

impl Vulkan {
    /// Creates queries that are ready to be written.
    ///
    /// # Safety
    /// `count` must not be 0.
    pub(crate) unsafe fn new_query_pool(&self, kind: QueryKind, count: u32) -> Result<QueryPool> {
        let query_type = match kind {
            QueryKind::Timestamp => vk::QueryType::TIMESTAMP,
            QueryKind::Occlusion => vk::QueryType::OCCLUSION,
            QueryKind::CompactedSize => vk::QueryType::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR,
        };
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(query_type)
            .query_count(count);
        // SAFETY: the pool is not empty, and the device has this type of query.
        let raw = unsafe { self.device.create_query_pool(&info, None) }.context("make queries")?;
        // SAFETY: the pool is new, and `hostQueryReset` is one of the required features.
        unsafe { self.device.reset_query_pool(raw, 0, count) };
        Ok(QueryPool { raw, kind, count })
    }

    /// Reads every query: timestamps as nanoseconds, and occlusion as samples, or just nonzero if any passed.
    ///
    /// # Safety
    /// The pool must be a live one of this device, and the work that writes it must be complete.
    pub(crate) unsafe fn query_results(&self, pool: &QueryPool) -> Result<Vec<u64>> {
        let mut results = vec![0_u64; pool.count as usize];
        let flags = vk::QueryResultFlags::TYPE_64;
        // SAFETY: the pool is alive, and `results` has 64 bits for each of its queries.
        let status = unsafe {
            self.device
                .get_query_pool_results(pool.raw, 0, &mut results, flags)
        };
        // A query that was never written is not ready, and its result stays 0.
        if status != Err(vk::Result::NOT_READY) {
            status.context("read queries")?;
        }
        if pool.kind == QueryKind::Timestamp {
            let valid_bits = self.properties.timestamp_valid_bits(self.queue.family);
            let tick_nanoseconds = self.properties.core.limits.timestamp_period;
            ticks_to_nanoseconds(&mut results, valid_bits, tick_nanoseconds.into());
        }
        Ok(results)
    }
}
