//! The queries of one render pass, or the timestamps of one segment.

use crate::backend::{MAX_QUERIES, QueriesId, QueryKind};
use crate::device::{Device, Owned, shut_down};
use rhi_shader::Result;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// Queries whose native object is made when their segment is planned, since their number is known by then.
pub(crate) struct QuerySet {
    device: Arc<Device>,
    kind: QueryKind,
    count: AtomicU32,
    native: OnceLock<Owned<QueriesId>>,
    values: OnceLock<Vec<u64>>,
}

impl QuerySet {
    /// Makes an empty set of a kind that the device has. At least one query has to be added.
    pub fn new(device: &Arc<Device>, kind: QueryKind) -> Arc<Self> {
        Arc::new(Self {
            device: device.clone(),
            kind,
            count: AtomicU32::new(0),
            native: OnceLock::new(),
            values: OnceLock::new(),
        })
    }

    pub fn is_full(&self) -> bool {
        self.count.load(Relaxed) == MAX_QUERIES
    }

    /// Adds a query to a set that is not full, and returns its index.
    pub fn add(&self) -> u32 {
        self.count.fetch_add(1, Relaxed)
    }

    pub fn create(&self) -> Result<()> {
        let count = self.count.load(Relaxed);
        // SAFETY: recording has checked the feature, has added a query, and has stopped at a full set.
        let id = self.device.call("create_queries", |driver| unsafe {
            driver.create_queries(self.kind, count)
        })?;
        self.native.get_or_init(|| Owned::new(&self.device, id));
        Ok(())
    }

    pub fn id(&self) -> QueriesId {
        self.native
            .get()
            .expect("queries are made when their segment is planned")
            .id
    }

    /// Gives the results, which are read once and then kept.
    ///
    /// # Safety
    /// The submission that wrote them is complete.
    pub unsafe fn values(&self) -> Result<&[u64]> {
        if let Some(values) = self.values.get() {
            return Ok(values);
        }
        let id = self.native.get().ok_or_else(shut_down)?.id;
        // SAFETY: the caller makes the same promise.
        let values = self
            .device
            .call("read_queries", |driver| unsafe { driver.read_queries(id) })?;
        Ok(self.values.get_or_init(|| values))
    }
}
