//! What a table or a top-level acceleration structure keeps alive.
//!
//! That depends on the order of submission, so a recording only notes each [`Reference`], and the queue applies them.

use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::Arc;

/// Anything that has to stay alive for the GPU's sake.
pub(crate) type Held = Arc<dyn Send + Sync>;

/// What each slot may refer to once all submitted work has run. That is one thing at most, unless a submission failed.
pub(crate) struct Referents(Mutex<Vec<SmallVec<[Held; 1]>>>);

impl Referents {
    pub fn new(slots: u32) -> Arc<Self> {
        Arc::new(Self(Mutex::new(vec![SmallVec::new(); slots as usize])))
    }
}

/// A change to what one slot refers to.
pub(crate) struct Reference {
    pub holder: Arc<Referents>,
    pub slot: u32,
    pub value: Option<Held>,
}

impl Reference {
    /// Notes that its work was submitted. It gives what the slot referred to, which earlier work may still use.
    pub fn confirm(&self) -> SmallVec<[Held; 1]> {
        let own = SmallVec::from_iter(self.value.clone());
        std::mem::replace(&mut self.holder.0.lock()[self.slot as usize], own)
    }

    /// Notes that its work may have run, or not.
    pub fn allow_for(&self) {
        self.holder.0.lock()[self.slot as usize].extend(self.value.clone());
    }
}
