use super::{Completion, Settle, ticket};
use crate::Result;
use crate::backend::{QueriesId, QueryKind};
use crate::device::{Device, Owned, shut_down};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// The most queries that wgpu puts in one set.
pub(crate) const MAX_QUERIES: u32 = 4096;

/// Something that the GPU measures during a frame. Awaiting it gives what [`wait`](Self::wait) does.
/// While its frame is open both fail with [`NotSubmitted`](crate::ErrorKind::NotSubmitted).
#[must_use = "a query is only of use for its result"]
pub struct Query<T> {
    completion: Completion,
    read: Box<dyn Fn() -> Result<T> + Send + Sync>,
}
ticket!(Query<T: Sized> gives T);

impl<T> Query<T> {
    pub(crate) fn new(
        completion: Completion,
        read: impl Fn() -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self {
            completion,
            read: Box::new(read),
        }
    }

    /// Waits for its frame, and gives the result.
    pub fn wait(&self) -> Result<T> {
        self.completion.wait()?;
        (self.read)()
    }
}

/// How long the GPU took over one pass.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PassTime {
    /// The label of the compute pass or the render target, which may be empty.
    pub label: String,
    /// The time from its start to its end.
    pub duration: Duration,
}

/// Queries whose native object is made at submission, when their number is known.
pub(crate) struct QuerySet {
    device: Arc<Device>,
    kind: QueryKind,
    count: AtomicU32,
    native: OnceLock<Owned<QueriesId>>,
    values: OnceLock<Vec<u64>>,
}

impl QuerySet {
    pub fn new(device: &Arc<Device>, kind: QueryKind) -> Arc<Self> {
        let (count, native, values) = Default::default();
        Arc::new(Self {
            device: device.clone(),
            kind,
            count,
            native,
            values,
        })
    }

    pub fn len(&self) -> u32 {
        self.count.load(Relaxed)
    }

    /// The index of one more query.
    pub fn add(&self) -> u32 {
        self.count.fetch_add(1, Relaxed)
    }

    pub fn create(&self) -> Result<()> {
        let id = self.device.call("create_queries", |driver| {
            driver.create_queries(self.kind, self.len())
        })?;
        self.native.get_or_init(|| Owned::new(&self.device, id));
        Ok(())
    }

    /// Notes that the work which writes the queries was submitted, so that they can be read at shutdown.
    pub fn mark_submitted(self: &Arc<Self>) {
        self.device.progress.add_ticket(Arc::downgrade(self) as _);
    }

    pub fn id(&self) -> QueriesId {
        self.native
            .get()
            .expect("queries are made when their segment is sealed")
            .id
    }

    /// The results, once their frame is complete.
    pub fn values(&self) -> Result<&[u64]> {
        if let Some(values) = self.values.get() {
            return Ok(values);
        }
        let id = self.native.get().ok_or_else(shut_down)?.id;
        let values = self
            .device
            .call("read_queries", |driver| driver.read_queries(id))?;
        Ok(self.values.get_or_init(|| values))
    }
}

impl Settle for QuerySet {
    fn settle(&self) {
        _ = self.values();
    }
}
