//! A readback whose destination was named when it was recorded.

use super::ticket::Readback;
use crate::resource::HostMemory;
use bytemuck::Pod;
use rhi_shader::{Result, bail};
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// A readback into [`HostMemory`], which holds that memory while a frame fills it. Waiting for it, or awaiting it,
/// gives the memory back.
///
/// With [`Feature::HostMemory`](crate::Feature::HostMemory) the GPU writes the memory itself, and the CPU copies
/// nothing. After any error, or if this is dropped, the memory is freed.
///
/// # Examples
/// ```
/// # use rhi::*;
/// # let rhi = rhi::open()?;
/// let picture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 64, 64))?;
/// let mut pixels = rhi.new_host_memory::<[u8; 4]>(64 * 64)?;
/// for red in [0.0, 1.0] {
///     let mut frame = rhi.begin_frame()?;
///     frame.clear_texture(&picture, [red, 0.0, 0.0, 1.0])?;
///     let delivery = frame.read_back_texture_into(&picture, pixels)?;
///     frame.submit()?;
///     pixels = delivery.wait()?;
/// }
/// assert_eq!(pixels[0], [255, 0, 0, 255]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[must_use = "a delivery that is dropped frees its memory"]
pub struct Delivery<T> {
    readback: Readback<T>,
    /// `None` once the future has given it back.
    memory: Option<HostMemory<T>>,
}

impl<T: Pod> Delivery<T> {
    /// Takes a readback that has been [sent](Readback::send_to) to `memory`.
    pub(super) fn new(readback: Readback<T>, memory: HostMemory<T>) -> Self {
        Self {
            readback,
            memory: Some(memory),
        }
    }

    /// Says whether the GPU has finished the delivery's frame, as [`Completion::is_ready`](crate::Completion::is_ready)
    /// does.
    pub fn is_ready(&self) -> Result<bool> {
        self.readback.is_ready()
    }

    /// Waits up to `timeout` for the delivery's frame, and says whether the memory is filled.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.readback.wait_timeout(timeout)
    }

    /// Waits for the delivery's frame, and returns the filled memory.
    ///
    /// # Errors
    /// The errors are those of [`Completion::wait`](crate::Completion::wait).
    pub fn wait(mut self) -> Result<HostMemory<T>> {
        self.take()
    }

    fn take(&mut self) -> Result<HostMemory<T>> {
        // The GPU may be writing the memory until then, so there must be no reference to its elements.
        self.readback.wait_for_frame()?;
        let Some(mut memory) = self.memory.take() else {
            bail!(
                InvalidInput,
                "the delivery has given its memory back already"
            );
        };
        self.readback.wait_into(&mut memory)?;
        Ok(memory)
    }
}

impl<T> Unpin for Delivery<T> {}

impl<T: Pod> Future for Delivery<T> {
    type Output = Result<HostMemory<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(self.readback.poll_frame(context))?;
        Poll::Ready(self.take())
    }
}

impl<T> fmt::Debug for Delivery<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Delivery").field(&self.readback).finish()
    }
}
