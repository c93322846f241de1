use super::segment::Kept;
use super::{Part, Recorder};
use crate::device::{Device, Owned};
use crate::queue::Plan;
use crate::{Result, Rhi, ensure};
use std::sync::Arc;

/// Recorded work that frames can [run](Recorder::run) any number of times. Clones share it.
///
/// It keeps its resources alive and owns the bytes of its uploads. It holds no readbacks, queries or window images.
#[derive(Clone)]
#[doc(alias = "QRhiIndirectCommandBuffer")]
pub struct CommandList {
    device: Arc<Device>,
    segments: Arc<[Arc<Kept>]>,
}

impl Rhi {
    /// Begins a command list, on any thread. [`Recorder::finish`] completes it.
    pub fn begin_command_list(&self) -> Result<Recorder> {
        self.device().check_open()?;
        Ok(Recorder::internal(self.device(), 0))
    }
}

impl Recorder {
    /// Completes a command list.
    pub fn finish(self) -> Result<CommandList> {
        ensure!(
            self.frame.number == 0,
            InvalidInput,
            "this recorder belongs to a frame"
        );
        let device = self.device.clone();
        let keep = |part| match part {
            Part::Kept(kept) => Ok(kept),
            Part::Own(mut segment) => {
                segment.seal()?;
                segment.staging.write()?;
                segment.take_indices(&mut Default::default());
                // An adopted context translates only on its own thread, and gains nothing from doing it early.
                let native = match device.capabilities.single_threaded {
                    true => None,
                    false => device.call("create_list", |driver| {
                        driver.create_list(&Plan::whole(&segment))
                    })?,
                };
                Ok(Arc::new(Kept {
                    native: native.map(|id| Owned::new(&device, id)),
                    device: device.clone(),
                    segment,
                }))
            }
        };
        let segments = self
            .into_parts()
            .into_iter()
            .map(keep)
            .collect::<Result<_>>()?;
        Ok(CommandList { device, segments })
    }

    /// Runs a command list at this point.
    pub fn run(&mut self, list: &CommandList) -> Result<()> {
        self.device.check_owns(&list.device, "the command list")?;
        self.cut();
        self.parts
            .extend(list.segments.iter().cloned().map(Part::Kept));
        Ok(())
    }
}

impl std::fmt::Debug for CommandList {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CommandList").finish_non_exhaustive()
    }
}
