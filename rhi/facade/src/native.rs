//! Embedding: working on a host's device, and sharing objects with it.
//!
//! Native objects cross the API as plain integers, so any binding of Vulkan or OpenGL can use them.

pub use rhi_core::native::*;
#[cfg(feature = "vulkan")]
pub use rhi_vulkan::{VulkanHost, VulkanRequirements};

/// Opens rhi on the host's Vulkan device. rhi never destroys that.
///
/// # Safety
/// `host` has to describe a device of an instance made for Vulkan 1.1 or later, and its pointers have to be valid
/// during this call. The device has to live until [`Rhi::shutdown`](crate::Rhi::shutdown), or until the last clone of
/// the result is dropped. Without a [queue guard](VulkanHost::queue_guard), the host may use the queue only while
/// no thread is in a call of rhi's.
#[cfg(feature = "vulkan")]
pub unsafe fn adopt_vulkan(
    host: VulkanHost,
    mut options: crate::Options,
) -> crate::Result<crate::Rhi> {
    let settings = rhi_core::backend::settings(&mut options);
    // SAFETY: the caller's promise.
    crate::open::accept(unsafe { rhi_vulkan::adopt(host, settings) }?, settings)
}

/// Opens rhi on the OpenGL or OpenGL ES context that is current on this thread. `loader` finds its functions.
///
/// The result works on this thread only. Each call leaves the context's state as it found it.
///
/// # Safety
/// The context has to be current on this thread during every call of rhi's there, drops included, until
/// [`Rhi::shutdown`](crate::Rhi::shutdown) or until the last clone of the result is dropped.
#[cfg(feature = "gl")]
pub unsafe fn adopt_gl(
    mut loader: impl FnMut(&std::ffi::CStr) -> *const std::ffi::c_void,
    mut options: crate::Options,
) -> crate::Result<crate::Rhi> {
    let settings = rhi_core::backend::settings(&mut options);
    // SAFETY: the caller's promise.
    crate::open::accept(unsafe { rhi_gl::adopt(&mut loader, settings) }?, settings)
}
