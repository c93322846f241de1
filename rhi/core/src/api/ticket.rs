//! Results that arrive later. Each can be polled, waited for, or awaited on any executor.

use crate::capture::Ticket;
use crate::queue::{FrameStatus, Queue, WakerId};
use crate::record::ReadbackResult;
use crate::resource::HostMemory;
use bytemuck::Pod;
use rhi_shader::{Result, ensure};
use std::fmt;
use std::marker::PhantomData;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// A ticket for the end of a submitted frame, to poll, wait for or await. Clones share it, and dropping it does not
/// stop the frame.
///
/// # Examples
/// ```
/// # use rhi::*;
/// # let rhi = rhi::open()?;
/// let buffer = rhi.new_buffer(BufferUsage::STORAGE, 1024)?;
/// let mut frame = rhi.begin_frame()?;
/// frame.fill_buffer(&buffer, 1)?;
/// let completion = frame.submit()?;
/// // The CPU is free for other work here.
/// completion.wait()?;
/// assert!(completion.is_ready()?);
/// # Ok::<(), rhi::Error>(())
/// ```
pub struct Completion(Watch);

struct Watch {
    queue: Arc<Queue>,
    status: Arc<FrameStatus>,
    /// Set once it has been polled. Each clone is a future of its own.
    waker_id: Option<WakerId>,
}

impl Completion {
    pub(super) fn new(queue: &Arc<Queue>, status: &Arc<FrameStatus>) -> Self {
        Self(Watch {
            queue: queue.clone(),
            status: status.clone(),
            waker_id: None,
        })
    }

    /// Says whether the GPU has finished the frame. It is false while the frame is open, and an error if the frame
    /// never will finish.
    pub fn is_ready(&self) -> Result<bool> {
        if self.0.status.is_open() {
            Ok(false)
        } else {
            self.wait_timeout(Duration::ZERO)
        }
    }

    /// Waits up to `timeout` for the GPU to finish the frame, and says whether it did.
    ///
    /// # Errors
    /// The errors are those of [`wait`](Self::wait).
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        if !timeout.is_zero() {
            self.suspend_for_test()?;
        }
        self.0.queue.wait_for_frame(&self.0.status, Some(timeout))
    }

    /// Waits for the GPU to finish the frame.
    ///
    /// # Errors
    /// - `NotSubmitted` if the frame is still open, and `Abandoned` if it was dropped. A [`Readback`] or a [`Query`]
    ///   can meet these, since it exists before its frame is submitted.
    /// - The error with which submitting the frame failed.
    /// - `WouldBlock` in a browser, if the frame is unfinished. Await it there.
    pub fn wait(&self) -> Result<()> {
        self.suspend_for_test()?;
        self.0.queue.wait_for_frame(&self.0.status, None).map(drop)
    }

    /// Covers all that has been submitted so far.
    pub(super) fn of_all_work(queue: &Arc<Queue>) -> Self {
        let status = Arc::new(FrameStatus::default());
        status.resolve(Ok(queue.device.progress.submitted()));
        Self::new(queue, &status)
    }

    pub(super) fn suspend_for_test(&self) -> Result<()> {
        let mut outcome = Ok(());
        if let Some(suspend) = self.0.queue.device.suspender()
            && !self.is_ready()?
        {
            suspend(pin!(async { outcome = self.clone().await }));
        }
        outcome
    }

    fn poll_ready(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        if self.wait_timeout(Duration::ZERO)? {
            return Poll::Ready(Ok(()));
        }
        let serial = self.0.status.serial()?;
        self.0
            .queue
            .wake_at(serial, context.waker(), &mut self.0.waker_id);
        Poll::Pending
    }
}

impl Clone for Completion {
    fn clone(&self) -> Self {
        Self::new(&self.0.queue, &self.0.status)
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_ready(context)
    }
}

impl fmt::Debug for Completion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Completion")
            .field("is_submitted", &!self.0.status.is_open())
            .finish()
    }
}

/// A ticket for the contents of a buffer or texture at one point of a frame, as elements of `T`.
///
/// Later writes do not change it, it can be read more than once, and it outlives the device. Awaiting it gives
/// what [`wait`](Self::wait) does. While its frame is open both fail with [`NotSubmitted`](crate::ErrorKind::NotSubmitted)
/// rather than hang, so submit the frame before handing this to another task.
///
/// More than 16 MiB of a buffer are copied to the CPU when they are read, by the thread that waits or polls. Drop
/// such a readback once it is read, since the next frame otherwise has to copy its bytes aside.
///
/// # Examples
/// ```
/// # use rhi::*;
/// # let rhi = rhi::open()?;
/// let buffer = rhi.new_buffer_with(BufferUsage::STORAGE, &[1u32])?;
/// let mut frame = rhi.begin_frame()?;
/// let before = frame.read_back_buffer::<u32>(&buffer, ..)?;
/// frame.fill_buffer(&buffer, 2)?;
/// let after = frame.read_back_buffer::<u32>(&buffer, ..)?;
/// assert_eq!(before.wait().unwrap_err().kind(), ErrorKind::NotSubmitted);
///
/// frame.submit()?;
/// assert_eq!(before.wait()?, [1]);
/// assert_eq!(after.wait()?, [2]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[must_use = "a readback that is dropped reads nothing"]
#[doc(alias = "QRhiReadbackResult")]
pub struct Readback<T> {
    completion: Completion,
    result: Arc<ReadbackResult>,
    pub(super) captured: Option<Arc<Ticket>>,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Readback<T> {
    pub(super) fn new(completion: Completion, result: &Arc<ReadbackResult>) -> Result<Self> {
        let bytes = result.size;
        let each = size_of::<T>() as u64;
        ensure!(
            each > 0 && bytes.is_multiple_of(each),
            InvalidInput,
            "{bytes} bytes are no whole number of `{}`, which has {each}",
            std::any::type_name::<T>()
        );
        Ok(Self {
            completion,
            result: result.clone(),
            captured: None,
            element: PhantomData,
        })
    }

    /// The number of elements in the readback.
    pub fn len(&self) -> usize {
        self.result.size as usize / size_of::<T>()
    }

    /// Says whether the readback has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Says whether the GPU has finished the readback's frame, as [`Completion::is_ready`] does.
    pub fn is_ready(&self) -> Result<bool> {
        self.completion.is_ready()
    }

    /// Waits up to `timeout` for the readback's frame, and says whether the result is ready.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.completion.wait_timeout(timeout)
    }

    /// Waits for the readback's frame, and returns the elements in a new vector.
    ///
    /// # Errors
    /// The errors are those of [`Completion::wait`].
    pub fn wait(&self) -> Result<Vec<T>> {
        self.completion.wait()?;
        let queue = &self.completion.0.queue;
        let mut elements: Vec<T> = queue.device.zeroed_vec(self.len())?;
        self.read(&mut elements)?;
        Ok(elements)
    }

    /// Waits for the readback's frame, and copies the elements to a slice of the same length. For large results this is
    /// several times faster than a new vector, whose pages the system has yet to provide.
    ///
    /// # Errors
    /// `OutOfRange` if the lengths differ, and any error of [`Completion::wait`].
    ///
    /// # Examples
    /// ```
    /// # use rhi::*;
    /// # let rhi = rhi::open()?;
    /// let buffer = rhi.new_buffer_with(BufferUsage::STORAGE, &[1.5f32, 2.5])?;
    /// let mut frame = rhi.begin_frame()?;
    /// let readback = frame.read_back_buffer::<f32>(&buffer, ..)?;
    /// frame.submit()?;
    ///
    /// let mut numbers = [0.0; 2];
    /// readback.wait_into(&mut numbers)?;
    /// assert_eq!(numbers, [1.5, 2.5]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn wait_into(&self, elements: &mut [T]) -> Result<()> {
        self.check_room(elements.len())?;
        self.completion.wait()?;
        self.read(elements)
    }

    fn read(&self, elements: &mut [T]) -> Result<()> {
        let bytes = bytemuck::cast_slice_mut(elements);
        self.completion.0.queue.read(&self.result, bytes)?;
        if let Some(ticket) = &self.captured {
            ticket.answer(bytes);
        }
        Ok(())
    }

    fn check_room(&self, given: usize) -> Result<()> {
        let own = self.len();
        ensure!(
            own == given,
            OutOfRange,
            "the readback has {own} elements, and the slice has room for {given}"
        );
        Ok(())
    }

    /// Lets the GPU write `memory` if it can. The readback must then be read into nothing else.
    pub(super) fn send_to(&self, memory: &HostMemory<T>) -> Result<()> {
        self.check_room(memory.len())?;
        let imports = &self.completion.0.queue.imports;
        if let Some(imported) = imports.find(bytemuck::cast_slice(memory)) {
            self.result.destination.get_or_init(|| imported);
        }
        Ok(())
    }

    pub(super) fn wait_for_frame(&self) -> Result<()> {
        self.completion.wait()
    }

    pub(super) fn poll_frame(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        self.completion.poll_ready(context)
    }
}

impl<T: Pod> Future for Readback<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(self.completion.poll_ready(context))?;
        Poll::Ready(self.wait())
    }
}

impl<T> fmt::Debug for Readback<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Readback").field(&self.completion).finish()
    }
}

/// A ticket for something that the GPU measures during a frame, such as occlusion or the time of passes. Awaiting it
/// gives what [`wait`](Self::wait) does. While its frame is open both fail with
/// [`NotSubmitted`](crate::ErrorKind::NotSubmitted).
///
/// # Examples
/// ```
/// # use rhi::*;
/// # let rhi = rhi::open()?;
/// # let picture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2).usage(TextureUsage::RENDER_TARGET))?;
/// # let target = RenderTarget::new().color(&picture);
/// let mut frame = rhi.begin_frame()?;
/// // Nothing is drawn in this pass, so no sample passes.
/// let is_visible = frame.render_pass(&target)?.begin_occlusion_query()?;
/// assert!(!is_visible.is_ready()?);
///
/// frame.submit()?;
/// assert!(!is_visible.wait()?);
/// # Ok::<(), rhi::Error>(())
/// ```
#[must_use = "a query is only of use for its result"]
pub struct Query<T> {
    completion: Completion,
    /// Called only once the frame is complete.
    read: Box<dyn Fn() -> Result<T> + Send + Sync>,
}

impl<T: Sized> Query<T> {
    pub(super) fn new(
        completion: Completion,
        read: impl Fn() -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self {
            completion,
            read: Box::new(read),
        }
    }

    /// Says whether the GPU has finished the query's frame, as [`Completion::is_ready`] does.
    pub fn is_ready(&self) -> Result<bool> {
        self.completion.is_ready()
    }

    /// Waits up to `timeout` for the query's frame, and says whether the result is ready.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.completion.wait_timeout(timeout)
    }

    /// Waits for the query's frame, and returns the result.
    ///
    /// # Errors
    /// The errors are those of [`Completion::wait`].
    pub fn wait(&self) -> Result<T> {
        self.completion.wait()?;
        (self.read)()
    }
}

impl<T: Sized> Future for Query<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(self.completion.poll_ready(context))?;
        Poll::Ready(self.wait())
    }
}

impl<T> fmt::Debug for Query<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Query").field(&self.completion).finish()
    }
}
