use super::segment::Readback as PendingReadback;
use super::{Recorder, Work};
use crate::backend::{Access, Aspect, Memory};
use crate::native::{NativeCommands, Semaphore};
use crate::queue::{Flush, STREAM_THRESHOLD};
use crate::swapchain::Lease;
use crate::ticket::{Contents, QuerySet, Rows};
use crate::{
    Buffer, Completion, Error, Feature, PassTime, Query, Readback, Result, Rhi, Texture, TextureRegion, ensure, error,
};
use bytemuck::Pod;
use parking_lot::Mutex;
use std::ops::{Deref, DerefMut, RangeBounds};
use std::sync::Arc;
use std::time::Duration;

/// A frame that has staged this much is submitted so far, and waits for its previous such piece.
const MAX_STAGED: u64 = 2 * STREAM_THRESHOLD;

/// For each pass: its label, its queries, and the first of its two.
type Timings = Arc<Mutex<Vec<(String, Arc<QuerySet>, u32)>>>;

#[derive(Default)]
pub(super) struct FrameState {
    /// 0 for a command list.
    pub number: u64,
    pub may_flush: bool,
    pub timings: Option<Timings>,
    completion: Option<Completion>,
    /// Why part of the frame could not be submitted.
    failure: Option<Error>,
    staged: u64,
    last_flush: u64,
    leases: Vec<Lease>,
    waits: Vec<Semaphore>,
    signals: Vec<Semaphore>,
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
            completion.settle(|| Err(error!(Abandoned, "the frame was dropped; `end` or `submit` it")));
        }
    }
}

/// Work for the GPU, with the results to bring back. All of [`Recorder`]'s methods work on it.
///
/// Several frames may be open, on any threads; they take effect in the order submitted. A dropped frame does not
/// run, unless a large transfer or native commands have already submitted part of it.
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
        Ok(Frame(Recorder::new(self.device(), FrameState::new(self.device().progress.next_frame(), true))))
    }

    /// Begins a frame. This is Qt's name for one that draws to no window; it is the same as [`begin_frame`](Self::begin_frame).
    pub fn begin_offscreen_frame(&self) -> Result<Frame> {
        self.begin_frame()
    }
}

impl Recorder {
    /// The ticket that everything in this frame shares.
    pub(super) fn completion(&mut self, purpose: &str) -> Result<Completion> {
        ensure!(self.frame.may_flush, InvalidInput, "{purpose} needs a frame, not a command list");
        Ok(self.frame.completion.get_or_insert_with(|| Completion::new(&self.device)).clone())
    }

    /// Submits the frame so far, and then runs `native`.
    pub(super) fn flush(&mut self, native: Option<&(dyn Fn(NativeCommands) + Sync)>) -> Result<()> {
        self.frame.failure.clone().map_or(Ok(()), Err)?;
        self.cut();
        if self.parts.is_empty() && self.frame.waits.is_empty() {
            return Ok(());
        }
        let (parts, waits) = (std::mem::take(&mut self.parts), std::mem::take(&mut self.frame.waits));
        let flushed = self.device.flush(parts, Flush { frame: self.frame.number, native, waits: &waits, signals: &[] });
        self.frame.last_flush = flushed.inspect_err(|error| self.frame.failure = Some(error.clone()))?;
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
    /// Asks for a range of a buffer's bytes as they are at this point of the frame.
    pub fn read_back_buffer<T: Pod>(&mut self, buffer: &Buffer, range: impl RangeBounds<u64>) -> Result<Readback<T>> {
        let (slice, completion) = (buffer.slice(range), self.0.completion("a readback")?);
        self.0.end_pass();
        self.0.check_slice(slice)?;
        let contents = Contents::new(&self.0.device, slice.size(), None);
        let readback = Readback::new(completion, contents.clone())?;
        if slice.size() > 0 {
            let segment = &mut self.0.segment;
            let access = if buffer.is_readable() { Access::COPY_READ | Access::HOST_READ } else { Access::COPY_READ };
            let track = segment.resources.buffer(buffer);
            segment.resources.claim(track, access, false)?;
            let level = segment.commit(Work::Readback(segment.readbacks.len() as u32));
            let (buffer, contents) = (buffer.clone(), Arc::downgrade(&contents));
            segment.readbacks.push(PendingReadback {
                buffer,
                offset: slice.start,
                track,
                level,
                contents,
                transfer: None,
            });
        }
        Ok(readback)
    }

    /// Asks for texels as they are at this point of the frame: in tightly packed rows from the top, layer after
    /// layer, with channels in the format's order.
    pub fn read_back_texture<T: Pod>(&mut self, region: impl Into<TextureRegion>) -> Result<Readback<T>> {
        let (region, completion) = (region.into(), self.0.completion("a readback")?);
        self.0.end_pass();
        let (area, wanted_stride) = self.0.check_readback(&region)?;
        ensure!(
            wanted_stride == area.row_bytes(),
            InvalidInput,
            "a readback is tightly packed, so it takes no row stride"
        );
        let (stride, bits) = (area.staged_stride(), area.texture.format().info().bits[0]);
        let is_24_bit = area.texels.aspect == Aspect::Depth && bits == 24;
        let rows = Rows { count: area.rows(), bytes: area.row_bytes(), stride, is_24_bit };
        let contents = Contents::new(&self.0.device, area.bytes(stride), Some(rows));
        let readback = Readback::new(completion, contents.clone())?;
        if !area.is_empty() {
            let staging = Buffer::internal(&self.0.device, contents.size, Memory::Readback)?;
            self.0.read_texels(area, staging.span(0), stride)?;
            self.0.retain(&staging);
            self.0.segment.reads_back = true;
            contents.place_in(&staging, 0, 0);
        }
        Ok(readback)
    }

    /// Measures the GPU's time for each pass that begins after this call. Measured passes do not overlap.
    #[doc(alias = "lastCompletedGpuTime")]
    pub fn time_passes(&mut self) -> Result<Query<Vec<PassTime>>> {
        self.0.device.require(Feature::Timestamps, "timing passes")?;
        let completion = self.0.completion("timing passes")?;
        let timings = self.0.frame.timings.get_or_insert_default().clone();
        let first = timings.lock().len();
        let time = |(label, queries, start): &(String, Arc<QuerySet>, u32)| {
            let times = &queries.values()?[*start as usize..];
            Ok(PassTime { label: label.clone(), duration: Duration::from_nanos(times[1].saturating_sub(times[0])) })
        };
        Ok(Query::new(completion, move || timings.lock()[first..].iter().map(time).collect()))
    }

    /// Submits the frame, shows its windows' images, and returns without waiting for it. If
    /// [`max_frames_in_flight`](crate::Limits::max_frames_in_flight) are unfinished, it first waits for the oldest.
    #[doc(alias = "endFrame")]
    pub fn submit(mut self) -> Result<Completion> {
        let completion = self.0.completion("submitting")?;
        let serial = self.run();
        completion.settle(|| serial.as_ref().map(|(serial, _)| *serial).map_err(Error::clone));
        let (serial, mut state) = serial?;
        let presented: Vec<Result<()>> = state.leases.drain(..).map(|lease| lease.present(serial)).collect();
        presented.into_iter().collect::<Result<()>>().map(|()| completion)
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
            recorder.segment.resources.claim_texture(texture, texture.everything(), Access::PRESENT, false)?;
            recorder.segment.commit(Work::Nothing);
        }
        let device = recorder.device.clone();
        device.wait_for_room()?;
        let flush = Flush { frame: state.number, native: None, waits: &state.waits, signals: &state.signals };
        Ok((device.flush(recorder.into_parts(), flush)?, state))
    }

    pub(crate) fn number(&self) -> u64 {
        self.0.frame.number
    }

    pub(crate) fn device(&self) -> &Arc<crate::device::Device> {
        &self.0.device
    }

    pub(crate) fn leases(&mut self) -> &mut Vec<Lease> {
        &mut self.0.frame.leases
    }

    pub(crate) fn semaphores(&mut self) -> [&mut Vec<Semaphore>; 2] {
        [&mut self.0.frame.waits, &mut self.0.frame.signals]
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
        buffers.iter().try_for_each(|buffer| recorder.device.check_owns(buffer.device(), buffer.name()))?;
        textures.iter().try_for_each(|texture| resources.check_texture(&recorder.device, texture))?;
        buffers.iter().try_for_each(|buffer| resources.claim_buffer(buffer, Access::EXTERNAL, false))?;
        textures
            .iter()
            .try_for_each(|texture| resources.claim_texture(texture, texture.everything(), Access::EXTERNAL, false))?;
        recorder.segment.commit(Work::Nothing);
        recorder.flush(Some(code))
    }
}
