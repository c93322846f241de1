use super::readback::Timings;
use super::{Recorder, Work};
use crate::backend::Access;
use crate::native::{NativeCommands, NativeSemaphore};
use crate::queue::{Flush, STREAM_THRESHOLD};
use crate::swapchain::Lease;
use crate::{Buffer, Completion, Error, Result, Rhi, Texture, ensure, error};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// A frame that has staged this much is submitted so far, and waits for its previous such piece.
const MAX_STAGED: u64 = 2 * STREAM_THRESHOLD;

#[derive(Default)]
pub(crate) struct FrameState {
    /// 0 for a command list.
    pub number: u64,
    pub may_flush: bool,
    pub(super) timings: Option<Timings>,
    completion: Option<Completion>,
    /// Why part of the frame could not be submitted.
    failure: Option<Error>,
    staged: u64,
    last_flush: u64,
    pub leases: Vec<Lease>,
    pub waits: Vec<NativeSemaphore>,
    pub signals: Vec<NativeSemaphore>,
}

impl FrameState {
    pub fn new(number: u64, may_flush: bool) -> Self {
        let mut state = Self::default();
        (state.number, state.may_flush) = (number, may_flush);
        state
    }
}

impl Drop for FrameState {
    fn drop(&mut self) {
        if let Some(completion) = &self.completion {
            completion.resolve(|| {
                Err(error!(
                    Abandoned,
                    "the frame was dropped; `end` or `submit` it"
                ))
            });
        }
    }
}

/// Work for the GPU, with the results to bring back. All of [`Recorder`]'s methods work on it.
///
/// Several frames may be open, on any threads; they take effect in the order submitted. Any upload, and native
/// commands, may submit a frame so far; a frame that is dropped before that does not run.
#[derive(Debug)]
#[must_use = "a frame runs only when it is ended or submitted"]
pub struct Frame(pub(crate) Recorder);

impl Deref for Frame {
    type Target = Recorder;

    fn deref(&self) -> &Recorder {
        &self.0
    }
}

impl DerefMut for Frame {
    fn deref_mut(&mut self) -> &mut Recorder {
        &mut self.0
    }
}

impl Rhi {
    /// Begins a frame. It may [acquire](Frame::acquire) the images of any number of windows.
    #[doc(alias = "beginFrame")]
    pub fn begin_frame(&self) -> Result<Frame> {
        self.device().check_open()?;
        Ok(Frame(Recorder::new(
            self.device(),
            FrameState::new(self.device().progress.next_frame(), true),
        )))
    }

    /// Begins a frame. This is Qt's name for one that draws to no window; it is the same as [`begin_frame`](Self::begin_frame).
    pub fn begin_offscreen_frame(&self) -> Result<Frame> {
        self.begin_frame()
    }
}

impl Recorder {
    /// The ticket that everything in this frame shares.
    pub(super) fn completion(&mut self, purpose: &str) -> Result<Completion> {
        ensure!(
            self.frame.may_flush,
            InvalidInput,
            "{purpose} needs a frame, not a command list"
        );
        Ok(self
            .frame
            .completion
            .get_or_insert_with(|| Completion::new(&self.device))
            .clone())
    }

    /// Submits the frame so far, and then runs `native`.
    pub(super) fn flush(&mut self, native: Option<&(dyn Fn(NativeCommands) + Sync)>) -> Result<()> {
        self.frame.failure.clone().map_or(Ok(()), Err)?;
        self.cut();
        if self.parts.is_empty() && self.frame.waits.is_empty() {
            return Ok(());
        }
        let (parts, waits) = (
            std::mem::take(&mut self.parts),
            std::mem::take(&mut self.frame.waits),
        );
        let flushed = self.device.flush(
            parts,
            Flush {
                frame: self.frame.number,
                native,
                waits: &waits,
                signals: &[],
            },
        );
        self.frame.last_flush =
            flushed.inspect_err(|error| self.frame.failure = Some(error.clone()))?;
        self.frame.staged = 0;
        Ok(())
    }

    /// Keeps a frame's staging bounded, before `size` more bytes are staged.
    pub(super) fn make_room(&mut self, size: u64) -> Result<()> {
        if self.frame.may_flush && self.frame.staged + size > MAX_STAGED {
            let previous = self.frame.last_flush;
            self.flush(None)?;
            self.device.wait_for(previous, None)?;
        }
        self.frame.staged += size;
        Ok(())
    }

    /// Submits the library's own work, and returns its serial.
    pub(crate) fn submit_internal(self) -> Result<u64> {
        let device = self.device.clone();
        device.flush(self.into_parts(), Flush::default())
    }
}

impl Frame {
    /// Submits the frame, shows its windows' images, and returns without waiting for it. If
    /// [`max_frames_in_flight`](crate::Limits::max_frames_in_flight) are unfinished, it first waits for the oldest.
    ///
    /// If a window cannot show its image, the frame still runs and its readbacks work, but this returns that error.
    #[doc(alias = "endFrame")]
    pub fn submit(mut self) -> Result<Completion> {
        let completion = self.0.completion("submitting")?;
        let serial = self.run();
        completion.resolve(|| {
            serial
                .as_ref()
                .map(|(serial, _)| *serial)
                .map_err(Error::clone)
        });
        let (serial, mut state) = serial?;
        let presented: Vec<Result<()>> = state
            .leases
            .drain(..)
            .map(|lease| lease.present(serial))
            .collect();
        presented
            .into_iter()
            .collect::<Result<()>>()
            .map(|()| completion)
    }

    /// Submits the frame and waits for it. All its readbacks are then ready.
    #[doc(alias = "endOffscreenFrame")]
    pub fn end(self) -> Result<()> {
        self.submit()?.wait()
    }

    fn run(self) -> Result<(u64, FrameState)> {
        let Self(mut recorder) = self;
        recorder.end_pass();
        // The ticket is settled by the caller, with the real reason for any failure.
        let mut state = std::mem::take(&mut recorder.frame);
        state.completion = None;
        state.failure.clone().map_or(Ok(()), Err)?;
        for texture in state.leases.iter().map(Lease::image) {
            recorder.segment.resources.claim_texture(
                texture,
                texture.everything(),
                Access::PRESENT,
                false,
            )?;
            recorder.segment.commit(Work::Nothing);
        }
        let device = recorder.device.clone();
        device.wait_for_room()?;
        let flush = Flush {
            frame: state.number,
            native: None,
            waits: &state.waits,
            signals: &state.signals,
        };
        Ok((device.flush(recorder.into_parts(), flush)?, state))
    }

    pub(crate) fn number(&self) -> u64 {
        self.0.frame.number
    }

    pub(crate) fn device(&self) -> &Arc<crate::device::Device> {
        &self.0.device
    }

    pub(crate) fn state(&mut self) -> &mut FrameState {
        &mut self.0.frame
    }

    /// Makes these resources ready for outside code, submits the frame so far, and runs that code.
    pub(crate) fn run_outside(
        &mut self,
        buffers: &[&Buffer],
        textures: &[&Texture],
        code: &(dyn Fn(NativeCommands) + Sync),
    ) -> Result<()> {
        let recorder = &mut self.0;
        recorder.completion("native commands")?;
        recorder.end_pass();
        let resources = &mut recorder.segment.resources;
        buffers
            .iter()
            .try_for_each(|buffer| recorder.device.check_owns(buffer.device(), buffer.name()))?;
        textures
            .iter()
            .try_for_each(|texture| resources.check_texture(&recorder.device, texture))?;
        buffers
            .iter()
            .try_for_each(|buffer| resources.claim_buffer(buffer, Access::EXTERNAL, false))?;
        textures.iter().try_for_each(|texture| {
            resources.claim_texture(texture, texture.everything(), Access::EXTERNAL, false)
        })?;
        recorder.segment.commit(Work::Nothing);
        recorder.flush(Some(code))
    }
}
