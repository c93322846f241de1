use crate::capture::KeptTape;
use crate::device::Device;
use crate::plan::KeptPlans;
use std::fmt;
use std::sync::Arc;

/// A list of recorded passes and transfers that frames can [run](crate::Recorder::run) any number of times. Clones
/// share it.
///
/// It keeps its resources alive and owns the bytes of its uploads. It holds no readbacks, queries or window images.
///
/// # Examples
/// ```
/// # use rhi::*;
/// # let rhi = rhi::open()?;
/// # let glsl = "buffer Counter { uint count; }; void main() { atomicAdd(count, 1); }";
/// # let add_one = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, glsl)?)?;
/// # let counter = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
/// # let bindings = rhi.new_shader_resource_bindings([Binding::buffer("Counter", &counter)])?;
/// // The pipeline `add_one` increments the `u32` in `counter`.
/// let mut recorder = rhi.begin_command_list()?;
/// recorder.compute_pass().set_pipeline(&add_one).set_shader_resources(&bindings).dispatch(1, 1, 1)?;
/// let step = recorder.finish()?;
///
/// let mut frame = rhi.begin_frame()?;
/// for _ in 0..3 {
///     frame.run(&step)?;
/// }
/// let count = frame.read_back_buffer::<u32>(&counter, ..)?;
/// frame.end()?;
/// assert_eq!(count.wait()?, [3]);
/// # Ok::<(), rhi::Error>(())
/// ```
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
