//! Runs rhi on a device of wgpu 31.
//!
//! rhi submits to the host's queue, so the work of both takes effect in the order in which it is submitted.
//!
//! ```no_run
//! use rhi_wgpu_host::v31 as host;
//!
//! fn clear(adapter: &wgpu::Adapter, device: &wgpu::Device, queue: &wgpu::Queue, buffer: &wgpu::Buffer) -> rhi::Result<()> {
//!     let rhi = host::adopt(adapter, device, queue, rhi::Options::new())?;
//!     let buffer = host::wrap_buffer(&rhi, buffer)?;
//!     let mut frame = rhi.begin_frame()?;
//!     frame.fill_buffer(&buffer, 0)?;
//!     frame.submit().map(drop)
//! }
//! ```

use rhi::{Buffer, Options, Result, Rhi, Texture};
use rhi_wgpu::adopt;

/// Gives the features of an adapter that rhi can use. It needs none of them, and reports what it then lacks. Push
/// constants are faster with a `max_immediate_size` among the limits.
pub fn useful_features(adapter: &wgpu::Adapter) -> wgpu::Features {
    adopt::useful_features(adapter)
}

/// Opens rhi on the host's device, which is on Vulkan, Metal or Direct3D 12. The result has that device's features and
/// limits, and no swapchains.
///
/// rhi catches its own errors in scopes, and leaves the handlers of errors and of a lost device to the host. It polls
/// the device while its frames run, so the host's callbacks may be called on a thread of rhi's, or inside one of its
/// calls. They must not call rhi or panic, and an error of wgpu's in one may be logged and not reach the handler.
///
/// # Errors
/// - `Unavailable` if the device is on another of wgpu's backends, or lacks a feature that `options` require.
/// - `WrongDevice` if the adapter, the device and the queue do not belong together.
pub fn adopt(
    adapter: &wgpu::Adapter,
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    mut options: Options,
) -> Result<Rhi> {
    let settings = rhi_core::backend::settings(&mut options);
    let rhi = adopt::adopt(adapter, device, queue, settings)?;
    if let Some(feature) = settings.required.iter().find(|&feature| !rhi.has(feature)) {
        rhi_core::bail!(
            Unavailable,
            "the host's device lacks the required feature `{feature}`"
        );
    }
    Ok(rhi)
}

/// Wraps the host's wgpu buffer, so that rhi can use it. Wrapping it again gives the same handle.
///
/// # Errors
/// - `InvalidInput` if the buffer lacks the usage `COPY_SRC` or `COPY_DST`, or its size is no multiple of 4.
/// - `WrongDevice` if `rhi` is not on the `wgpu` backend.
pub fn wrap_buffer(rhi: &Rhi, buffer: &wgpu::Buffer) -> Result<Buffer> {
    adopt::wrap_buffer(rhi, buffer)
}

/// Wraps the host's wgpu texture, such as that of a surface, so that rhi can use it. Wrapping it again gives the
/// same handle.
///
/// The texture's usages decide what rhi may do: `TEXTURE_BINDING` to sample it, `STORAGE_BINDING` for storage,
/// `RENDER_ATTACHMENT` to draw to it, `COPY_SRC` to copy it or read it back, and `COPY_DST` to upload or copy to it. A call
/// that needs another fails with `InvalidInput`. Making mip levels takes `TEXTURE_BINDING` and `RENDER_ATTACHMENT`, or
/// the frame fails.
///
/// # Errors
/// - `Unsupported` if rhi has no such format.
/// - `WrongDevice` if `rhi` is not on the `wgpu` backend.
pub fn wrap_texture(rhi: &Rhi, texture: &wgpu::Texture) -> Result<Texture> {
    adopt::wrap_texture(rhi, texture)
}

/// Returns the wgpu buffer behind an rhi buffer that has [`BufferUsage::EXPORT`](rhi::BufferUsage::EXPORT). It can be
/// used in every way but mapped, and may be a few bytes longer.
///
/// # Errors
/// `InvalidInput` if the buffer lacks that usage and was not wrapped, and `WrongDevice` if it is of another backend.
pub fn buffer_of(buffer: &Buffer) -> Result<wgpu::Buffer> {
    adopt::buffer_of(buffer)
}

/// Returns the wgpu texture behind an rhi texture that has [`TextureUsage::EXPORT`](rhi::TextureUsage::EXPORT).
///
/// # Errors
/// `InvalidInput` if the texture lacks that usage and was not wrapped, and `WrongDevice` if it is of another backend.
pub fn texture_of(texture: &Texture) -> Result<wgpu::Texture> {
    adopt::texture_of(texture)
}
