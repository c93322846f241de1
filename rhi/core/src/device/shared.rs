//! Finds the handle that a native object of the host's already has. Work is ordered by handles, so one object must not
//! have two.

use super::Identity;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::any::Any;
use std::sync::Arc;

/// The handles of native objects, by keys that tell live objects apart.
#[derive(Default)]
pub(crate) struct SharedHandles(Mutex<FxHashMap<u64, Identity>>);

impl SharedHandles {
    /// Gives the live handle of an object. If it has none, `handle` becomes that.
    pub fn find_or_insert<T: Any + Send + Sync>(&self, key: u64, handle: &Arc<T>) -> Arc<T> {
        let mut handles = self.0.lock();
        if let Some(known) = handles.get(&key).and_then(Identity::upgrade)
            && let Ok(known) = known.downcast()
        {
            return known;
        }
        if handles.len() == handles.capacity() {
            handles.retain(|_, known| known.strong_count() > 0);
        }
        handles.insert(key, Arc::downgrade(handle) as Identity);
        handle.clone()
    }
}
