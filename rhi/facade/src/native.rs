//! Embedding: working on a host's device, and sharing objects with it.
//!
//! Native objects cross the API as plain integers, so any binding of Vulkan or OpenGL can use them.

pub use rhi_core::native::*;
#[cfg(all(feature = "vulkan", not(target_family = "wasm")))]
pub use rhi_vulkan::{VulkanHost, VulkanRequirements};

/// Opens rhi on the host's Vulkan device. rhi never destroys that device.
///
/// # Errors
/// - `InvalidInput` if a handle is null, or the queue family does not do both graphics and compute.
/// - `Unavailable` if the device does not meet `options`.
///
/// # Safety
/// `host` has to describe a device of an instance made for Vulkan 1.1 or later, and its pointers have to be valid
/// during this call. The device has to live until [`Rhi::shutdown`](crate::Rhi::shutdown), or until the last clone of
/// the result is dropped. Without a [queue guard](VulkanHost::queue_guard), the host may use the queue only while
/// no thread is in a call of rhi's.
#[cfg(all(feature = "vulkan", not(target_family = "wasm")))]
pub unsafe fn adopt_vulkan(
    host: VulkanHost,
    mut options: crate::Options,
) -> crate::Result<crate::Rhi> {
    let settings = rhi_core::backend::settings(&mut options);
    // SAFETY: the caller vouches that `host` describes a device, which outlives the result.
    crate::open::accept(unsafe { rhi_vulkan::adopt(host, settings) }?, settings)
}

/// Opens rhi on the OpenGL or OpenGL ES context that is current on this thread. `loader` finds its functions.
///
/// The result works on this thread only. Each call leaves the context's state as it found it.
///
/// # Errors
/// `Unavailable` if the context does not meet `options`.
///
/// # Safety
/// The context has to be current on this thread during every call of rhi's there, drops included, until
/// [`Rhi::shutdown`](crate::Rhi::shutdown) or until the last clone of the result is dropped.
#[cfg(all(feature = "gl", not(target_family = "wasm")))]
pub unsafe fn adopt_gl(
    mut loader: impl FnMut(&std::ffi::CStr) -> *const std::ffi::c_void,
    mut options: crate::Options,
) -> crate::Result<crate::Rhi> {
    let settings = rhi_core::backend::settings(&mut options);
    // SAFETY: the caller keeps the context current on this thread during every call.
    crate::open::accept(unsafe { rhi_gl::adopt(&mut loader, settings) }?, settings)
}

/// Opens an OpenGL or OpenGL ES device that shares its buffers, textures and fences with the host's context, which is an
/// `EGLContext` or an `HGLRC`. Unlike an adopted one, it has a context and a thread of its own, and works on any thread.
///
/// If the host's context is for windows, give their display to [`Options::display`](crate::Options::display).
///
/// # Errors
/// - `InvalidInput` if `context` is 0, or `options` choose a backend other than `gl` or `gles`.
/// - `Unavailable` if the device does not meet `options`.
///
/// # Safety
/// The context has to be alive during this call. On Windows it must not be current on any thread then.
#[cfg(all(feature = "gl", not(target_family = "wasm")))]
pub unsafe fn open_gl_sharing(
    context: u64,
    mut options: crate::Options,
) -> crate::Result<crate::Rhi> {
    use crate::Backend::{Gl, Gles};
    rhi_core::ensure!(context != 0, InvalidInput, "the host's context is null");
    let settings = rhi_core::backend::settings(&mut options);
    settings.shared_gl_context = Some(context);
    let mut failure = rhi_core::error!(
        InvalidInput,
        "only `gl` and `gles` can share with an OpenGL context"
    );
    for backend in [Gl, Gles] {
        if settings.backend.is_some_and(|chosen| chosen != backend) {
            continue;
        }
        // Only the adapter of the host's context takes it.
        for candidate in rhi_gl::candidates(backend, settings)? {
            match (candidate.open)().and_then(|rhi| crate::open::accept(rhi, settings)) {
                Ok(rhi) => return Ok(rhi),
                Err(error) => failure = error,
            }
        }
    }
    Err(failure)
}
