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

/// A frame of work for the GPU, with the results to bring back. All of [`Recorder`]'s methods work on it.
///
/// Several frames may be open, on any threads; they take effect in the order submitted. Any upload, and native
/// commands, may submit what a frame has recorded so far; a frame that is dropped before that does not run.
///
/// # Examples
/// ```
/// # use rhi::*;
/// # let rhi = rhi::open()?;
/// let buffer = rhi.new_buffer(BufferUsage::STORAGE, 8)?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.upload_buffer(&buffer, 0, &[1u32, 2])?;
/// let contents = frame.read_back_buffer::<u32>(&buffer, ..)?;
/// frame.end()?;
/// assert_eq!(contents.wait()?, [1, 2]);
/// # Ok::<(), rhi::Error>(())
/// ```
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

    /// Submits the frame, presents its windows' images, and returns without waiting for the GPU. If
    /// [`max_frames_in_flight`](crate::Limits::max_frames_in_flight) are unfinished, it first waits for the oldest,
    /// except in a browser.
    ///
    /// # Errors
    /// - `InvalidInput` if the frame uses an acceleration structure that has never been built.
    /// - `NotSubmitted` while this thread holds a [`HostedFrame`].
    /// - `WrongThread` on another thread than that of an adopted OpenGL context.
    /// - The error of an earlier call that failed to submit part of the frame.
    /// - The error of a window that cannot show its image, such as `SurfaceLost`. The frame then still runs, and its
    ///   readbacks work.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// # pollster::block_on(async {
    /// let buffer = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
    /// let mut frame = rhi.begin_frame()?;
    /// frame.fill_buffer(&buffer, 7)?;
    /// let contents = frame.read_back_buffer::<u32>(&buffer, ..)?;
    /// frame.submit()?.await?;
    /// assert!(contents.is_ready()?);
    /// assert_eq!(contents.await?, [7]);
    /// # Ok::<(), rhi::Error>(()) })?;
    /// # Ok::<(), rhi::Error>(())
    /// ```
    #[doc(alias = "endFrame")]
    pub fn submit(self) -> Result<Completion> {
        // Through `DerefMut`, a program can swap a frame's recorder for that of a command list.
        let Recorder { draft, frame } = self.0;
        frame
            .ok_or_else(|| needs_frame("submitting"))?
            .submit(draft)
    }

    /// Submits the frame and waits for the GPU to finish it. All its readbacks are then ready.
    ///
    /// # Errors
    /// - Any error of [`submit`](Self::submit).
    /// - `WouldBlock` in a browser, and the frame is then dropped. `frame.submit()?.await` works everywhere.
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

    /// Acquires a swapchain's next image for this frame to draw to. It waits while as many earlier frames of that
    /// window are unfinished as its [`frame_latency`](crate::SwapchainDesc::frame_latency) allows.
    ///
    /// # Errors
    /// - `InvalidInput` if an open frame already holds the window's image.
    /// - `LimitExceeded` if the window is larger than the device's largest texture.
    /// - `SurfaceLost` if the window is gone. A minimised or changing window is no error: see [`Acquired`].
    pub fn acquire(&mut self, swapchain: &Swapchain) -> Result<Acquired> {
        let frame = self.frame("a window's image")?;
        frame
            .queue
            .device
            .check_owns(swapchain.device(), "the swapchain")?;
        swapchain.lend_image(frame.number, &mut frame.leases)
    }

    /// Records a readback of part of a buffer, as it is at this point of the frame. The range counts **bytes**,
    /// whatever `T` is.
    ///
    /// # Errors
    /// - `OutOfRange` if the range is not inside the buffer.
    /// - `InvalidInput` if the range is no whole number of `T`.
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let buffer = rhi.new_buffer_with(BufferUsage::STORAGE, &[10u32, 20, 30, 40])?;
    /// let mut frame = rhi.begin_frame()?;
    /// let middle = frame.read_back_buffer::<u32>(&buffer, 4..12)?;
    /// frame.end()?;
    /// assert_eq!(middle.wait()?, [20, 30]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// Records a readback of a texture region, as it is at this point of the frame. The texels come in tightly packed
    /// rows from the top, layer after layer, with channels in the format's order.
    ///
    /// # Errors
    /// - `OutOfRange` if the region is not inside the texture.
    /// - `InvalidInput` if the texture is multisampled, the region has a row stride, or its bytes are no whole number
    ///   of `T`.
    /// - `Unsupported` if the device cannot read the format back.
    /// - `MissingFeature` for stencil, without [`Feature::StencilReadback`].
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let texture = rhi.new_texture_with(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2), &[1u8, 2, 3, 4])?;
    /// let mut frame = rhi.begin_frame()?;
    /// let right_column = frame.read_back_texture::<u8>(texture.region().rect(1, 0, 1, 2))?;
    /// frame.end()?;
    /// assert_eq!(right_column.wait()?, [2, 4]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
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

    /// Records a readback of part of a buffer into [`HostMemory`] of exactly that length. The range counts bytes.
    ///
    /// # Errors
    /// `OutOfRange` if the lengths differ, and any error of [`read_back_buffer`](Self::read_back_buffer).
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let buffer = rhi.new_buffer_with(BufferUsage::STORAGE, &[1u32, 2, 3])?;
    /// let mut frame = rhi.begin_frame()?;
    /// let delivery = frame.read_back_buffer_into(&buffer, .., rhi.new_host_memory::<u32>(3)?)?;
    /// frame.submit()?;
    /// assert_eq!(*delivery.wait()?, [1, 2, 3]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn read_back_buffer_into<T: Pod>(
        &mut self,
        buffer: &Buffer,
        bytes: impl RangeBounds<u64>,
        memory: HostMemory<T>,
    ) -> Result<Delivery<T>> {
        let readback = self.record_buffer_readback(buffer.slice(bytes), Some(&memory))?;
        Ok(Delivery::new(readback, memory))
    }

    /// Records a readback of a texture region into [`HostMemory`] of exactly that length. The texels are laid out as
    /// for [`read_back_texture`](Self::read_back_texture).
    ///
    /// # Errors
    /// `OutOfRange` if the lengths differ, and any error of [`read_back_texture`](Self::read_back_texture).
    pub fn read_back_texture_into<T: Pod>(
        &mut self,
        region: impl Into<TextureRegion>,
        memory: HostMemory<T>,
    ) -> Result<Delivery<T>> {
        let readback = self.record_texture_readback(&region.into(), Some(&memory))?;
        Ok(Delivery::new(readback, memory))
    }

    /// Measures the GPU's time for each pass that begins after this call. Measured passes do not overlap.
    ///
    /// # Errors
    /// `MissingFeature` without [`Feature::Timestamps`].
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// # let glsl = "buffer Counter { uint count; }; void main() { atomicAdd(count, 1); }";
    /// # let add_one = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, glsl)?)?;
    /// # let counter = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
    /// # let bindings = rhi.new_shader_resource_bindings([Binding::buffer("Counter", &counter)])?;
    /// if !rhi.has(Feature::Timestamps) {
    ///     return Ok(());
    /// }
    /// let mut frame = rhi.begin_frame()?;
    /// let query = frame.time_passes()?;
    /// frame.labeled_compute_pass("count").set_pipeline(&add_one).set_shader_resources(&bindings).dispatch(64, 1, 1)?;
    /// frame.end()?;
    ///
    /// let times = query.wait()?;
    /// println!("{} took {:?}", times[0].label, times[0].duration);
    /// assert_eq!(times[0].label, "count");
    /// # Ok::<(), rhi::Error>(())
    /// ```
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
    /// Runs the host's own Vulkan or OpenGL commands at this point, and submits the frame so far with them.
    ///
    /// The commands see all earlier work on `buffers` and `textures`, and later work sees theirs. The host may go on
    /// using those on rhi's queue or context until a frame uses them again.
    ///
    /// # Errors
    /// - `MissingFeature` without [`Feature::NativeInterop`].
    /// - `Unsupported` if a named resource has the usage `TABLE`.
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
    /// with `NotSubmitted`, and other threads wait.
    ///
    /// # Errors
    /// - `LimitExceeded` if the frame has been submitted in part, as for an upload of over 16 MiB.
    /// - `InvalidInput` if the command buffer is null, or the frame has a window's image or a semaphore.
    /// - `WrongDevice` if the device is not on Vulkan.
    /// - `Unsupported` if `commands` are OpenGL's, or a draw list cannot go in the host's pass, as when it uses a
    ///   wrapped texture or chooses among viewports.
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
    /// # Errors
    /// `WrongDevice` if the semaphore is of another API than the device.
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
    /// # Errors
    /// `WrongDevice` if the semaphore is of another API than the device, and `InvalidInput` if it is a `GLsync`.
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
