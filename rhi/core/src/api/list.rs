use crate::capture::KeptTape;
use crate::device::Device;
use crate::plan::KeptPlans;
use std::fmt;
use std::sync::Arc;

/// Recorded work that frames can [run](crate::Recorder::run) any number of times. Clones share it.
///
/// It keeps its resources alive and owns the bytes of its uploads. It holds no readbacks, queries or window images.
#[derive(Clone)]
#[doc(alias = "QRhiIndirectCommandBuffer")]
pub struct CommandList {
    pub(super) device: Arc<Device>,
    pub(super) plans: KeptPlans,
    pub(super) tape: Option<Arc<KeptTape>>,
}

impl fmt::Debug for CommandList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommandList").finish_non_exhaustive()
    }
}
