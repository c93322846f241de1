use super::capturing::FrameRole;
use super::delivery::Delivery;
use super::draw_list::DrawList;
use super::hosted::HostedFrame;
use super::open_frame::OpenFrame;
use super::recorder::{Recorder, needs_frame};
use super::swapchain::{Acquired, Swapchain};
use super::ticket::{Completion, Query, Readback};
use crate::backend::Access;
use crate::capture::Tape;
use crate::capture::format::{self, Call, ReadbackSource};
use crate::device::would_block;
use crate::queue::Queue;
use crate::record::ReadbackResult;
use crate::resource::{Buffer, BufferSlice, HostMemory, Texture, TextureRegion};
use crate::types::native::{NativeCommands, NativeSemaphore};
use crate::types::{Backend, PassTime};
use bytemuck::Pod;
use parking_lot::Mutex;
use rhi_shader::{Feature, Result, ensure};
use std::ops::{Deref, DerefMut, RangeBounds};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

/// Work for the GPU, with the results to bring back. All of [`Recorder`]'s methods work on it.
///
/// Several frames may be open, on any threads; they take effect in the order submitted. Any upload, and native
/// commands, may submit a frame so far; a frame that is dropped before that does not run.
#[derive(Debug)]
#[must_use = "a frame runs only when it is ended or submitted"]
pub struct Frame(Recorder);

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

impl Frame {
    pub(super) fn begin(queue: &Arc<Queue>, role: FrameRole) -> Self {
        Self(Recorder::new(queue, Some(OpenFrame::new(queue, role))))
    }

    pub(super) fn uncaptured(frame: OpenFrame) -> Self {
        Self(Recorder {
            draft: frame.queue.draft(Some(frame.number)),
            frame: Some(frame),
        })
    }

    /// Notes a readback if the device is captured, and has its ticket tell the capture of the result.
    fn note_readback<T>(
        &mut self,
        readback: &mut Readback<T>,
        source: impl FnOnce(&mut Tape) -> ReadbackSource,
    ) {
        self.note(|tape| {
            let ticket = readback.captured.insert(tape.new_ticket()).id;
            Call::ReadBack(Box::new(format::Readback {
                ticket,
                source: source(tape),
            }))
        });
    }

    /// Submits the frame, shows its windows' images, and returns without waiting for it. If
    /// [`max_frames_in_flight`](crate::Limits::max_frames_in_flight) are unfinished, it first waits for the oldest,
    /// except in a browser.
    ///
    /// If a window cannot show its image, the frame still runs and its readbacks work, but this returns that error.
    #[doc(alias = "endFrame")]
    pub fn submit(self) -> Result<Completion> {
        // Through `DerefMut`, a program can swap a frame's recorder for that of a command list.
        let Recorder { draft, frame } = self.0;
        frame
            .ok_or_else(|| needs_frame("submitting"))?
            .submit(draft)
    }

    /// Submits the frame and waits for it. All its readbacks are then ready.
    ///
    /// In a browser this fails, and drops the frame. `frame.submit()?.await` works everywhere.
    #[doc(alias = "endOffscreenFrame")]
    pub fn end(self) -> Result<()> {
        let device = self.device();
        if device.capabilities.never_blocks && device.suspender().is_none() {
            return Err(would_block(
                "write `frame.submit()?.await` in place of `frame.end()`",
            ));
        }
        self.submit()?.wait()
    }

    /// Takes a window's next image for this frame. It waits while as many earlier frames of that window are
    /// unfinished as its [`frame_latency`](crate::SwapchainDesc::frame_latency) allows.
    pub fn acquire(&mut self, swapchain: &Swapchain) -> Result<Acquired> {
        let frame = self.frame("a window's image")?;
        frame
            .queue
            .device
            .check_owns(swapchain.device(), "the swapchain")?;
        swapchain.lend_image(frame.number, &mut frame.leases)
    }

    /// Asks for part of a buffer as it is at this point of the frame. The range counts **bytes**, whatever `T` is.
    pub fn read_back_buffer<T: Pod>(
        &mut self,
        buffer: &Buffer,
        bytes: impl RangeBounds<u64>,
    ) -> Result<Readback<T>> {
        self.record_buffer_readback(buffer.slice(bytes), None)
    }

    fn record_buffer_readback<T: Pod>(
        &mut self,
        slice: BufferSlice<'_>,
        destination: Option<&HostMemory<T>>,
    ) -> Result<Readback<T>> {
        let completion = self.frame("a readback")?.completion();
        slice.check(self.device())?;
        let result = ReadbackResult::new(slice.size());
        let mut readback = Readback::new(completion, &result)?;
        if let Some(memory) = destination {
            readback.send_to(memory)?;
        }
        self.recording().read_back_buffer(slice, &result)?;
        self.note_readback(&mut readback, |tape| ReadbackSource::Buffer {
            slice: tape.slice(slice),
            element: std::any::type_name::<T>().into(),
        });
        Ok(readback)
    }

    /// Asks for texels as they are at this point of the frame: in tightly packed rows from the top, layer after
    /// layer, with channels in the format's order.
    pub fn read_back_texture<T: Pod>(
        &mut self,
        region: impl Into<TextureRegion>,
    ) -> Result<Readback<T>> {
        self.record_texture_readback(&region.into(), None)
    }

    fn record_texture_readback<T: Pod>(
        &mut self,
        region: &TextureRegion,
        destination: Option<&HostMemory<T>>,
    ) -> Result<Readback<T>> {
        let completion = self.frame("a readback")?.completion();
        let area = self.recording().check_texture_readback(region)?;
        let packed_size = area.texels.bytes(area.texels.row_bytes());
        let result = ReadbackResult::new(packed_size);
        let mut readback = Readback::new(completion, &result)?;
        if let Some(memory) = destination {
            readback.send_to(memory)?;
        }
        self.recording().read_back_texture(area, &result)?;
        self.note_readback(&mut readback, |tape| {
            ReadbackSource::Texture(tape.region(region))
        });
        Ok(readback)
    }

    /// Does what [`read_back_buffer`](Self::read_back_buffer) does, into memory of just that length.
    pub fn read_back_buffer_into<T: Pod>(
        &mut self,
        buffer: &Buffer,
        bytes: impl RangeBounds<u64>,
        memory: HostMemory<T>,
    ) -> Result<Delivery<T>> {
        let readback = self.record_buffer_readback(buffer.slice(bytes), Some(&memory))?;
        Ok(Delivery::new(readback, memory))
    }

    /// Does what [`read_back_texture`](Self::read_back_texture) does, into memory of just that length.
    pub fn read_back_texture_into<T: Pod>(
        &mut self,
        region: impl Into<TextureRegion>,
        memory: HostMemory<T>,
    ) -> Result<Delivery<T>> {
        let readback = self.record_texture_readback(&region.into(), Some(&memory))?;
        Ok(Delivery::new(readback, memory))
    }

    /// Measures the GPU's time for each pass that begins after this call. Measured passes do not overlap.
    #[doc(alias = "lastCompletedGpuTime")]
    pub fn time_passes(&mut self) -> Result<Query<Vec<PassTime>>> {
        self.device()
            .require(Feature::Timestamps, "timing passes")?;
        let completion = self.frame("timing passes")?.completion();
        let timings = self.recording().time_passes();
        let first = timings.pass_count();
        // SAFETY: a query reads its result only once its frame is complete.
        Ok(Query::new(completion, move || unsafe {
            timings.read(first)
        }))
    }
}

/// The host's own commands and semaphores.
impl Frame {
    /// Runs the host's own commands at this point, and submits the frame so far with them.
    ///
    /// The commands see all earlier work on `buffers` and `textures`, and later work sees theirs. The host may go on
    /// using those on rhi's queue or context until a frame uses them again.
    ///
    /// # Safety
    /// The commands have to be valid, touch no resource of rhi's but those named, and leave Vulkan images in the
    /// general layout. The closure must not call into rhi.
    #[doc(alias = "beginExternal")]
    pub unsafe fn run_native(
        &mut self,
        buffers: &[&Buffer],
        textures: &[&Texture],
        commands: impl FnOnce(NativeCommands) + Send,
    ) -> Result<()> {
        self.device()
            .require(Feature::NativeInterop, "running native commands")?;
        let Recorder { draft, frame } = &mut self.0;
        let frame = frame
            .as_mut()
            .ok_or_else(|| needs_frame("native commands"))?;
        draft
            .recording
            .prepare_for(Access::EXTERNAL, buffers, textures)?;

        // A panic has to wait until the backend is in order again, and may be on the backend's own thread.
        let commands = Mutex::new(Some(commands));
        let caught_panic = Mutex::new(None);
        let run_once = |target: NativeCommands| {
            if let Some(commands) = commands.lock().take() {
                *caught_panic.lock() = catch_unwind(AssertUnwindSafe(|| commands(target))).err();
            }
        };
        let outcome = frame.flush(draft, Some(&run_once));
        if let Some(panic) = caught_panic.into_inner() {
            resume_unwind(panic);
        }
        outcome?;
        frame.capture_native(buffers, textures);
        frame.make_room(draft, 0)
    }

    /// Records the frame into a Vulkan command buffer that the host will submit, in place of submitting it. It also gets
    /// `draw_lists` ready for [`HostedFrame::draw`]. Such a frame takes no window's image and no semaphore.
    ///
    /// Until the result is told what became of the command buffer, the device takes no other work: this thread's fails
    /// with `NotSubmitted`, and other threads wait. A frame that has been submitted in part, as for an upload of over
    /// 16 MiB, is refused.
    ///
    /// # Safety
    /// The command buffer has to be a primary one of this device and of rhi's queue family, and be recording outside a
    /// render pass. All its bindings and dynamic state are undefined afterwards. It may be submitted once, and not at
    /// all if this call fails with `OutOfMemory`. The device must not shut down while the host may yet submit it.
    pub unsafe fn record_into(
        self,
        commands: NativeCommands,
        draw_lists: &[&DrawList],
    ) -> Result<HostedFrame> {
        let Recorder { draft, frame } = self.0;
        let frame = frame.ok_or_else(|| needs_frame("the host's command buffer"))?;
        // SAFETY: the caller vouches that the command buffer is this device's, and is recording outside a pass.
        unsafe { HostedFrame::record(frame, draft, commands, draw_lists) }
    }

    /// Makes the work of this frame that is not yet submitted wait for a semaphore.
    ///
    /// # Safety
    /// The semaphore has to belong to this device, be signalled or about to be, and live until the frame is complete.
    #[doc(alias = "setQueueSubmitParams")]
    pub unsafe fn wait_for_semaphore(&mut self, semaphore: NativeSemaphore) -> Result<()> {
        self.frame_for_semaphore(semaphore)?.waits.push(semaphore);
        Ok(())
    }

    /// Signals a semaphore when this frame is complete.
    ///
    /// # Safety
    /// The semaphore has to belong to this device, be fit to signal, and live until the frame is complete.
    pub unsafe fn signal_semaphore(&mut self, semaphore: NativeSemaphore) -> Result<()> {
        ensure!(
            !matches!(semaphore, NativeSemaphore::GlSync { .. }),
            InvalidInput,
            "a `GLsync` cannot be signalled; wait for the frame instead"
        );
        self.frame_for_semaphore(semaphore)?.signals.push(semaphore);
        Ok(())
    }

    fn frame_for_semaphore(&mut self, semaphore: NativeSemaphore) -> Result<&mut OpenFrame> {
        let backend = self.device().capabilities.adapter.backend;
        let (api, is_own) = match semaphore {
            NativeSemaphore::Vulkan { .. } => ("a Vulkan", backend == Backend::Vulkan),
            _ => ("an OpenGL", matches!(backend, Backend::Gl | Backend::Gles)),
        };
        ensure!(
            is_own,
            WrongDevice,
            "{api} semaphore does not work on {backend}"
        );
        self.frame("a semaphore")
    }
}
