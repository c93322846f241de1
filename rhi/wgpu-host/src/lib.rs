//! Runs rhi on an app's own wgpu device, and shares buffers and textures with it, with no copy.
//!
//! Each version of wgpu has a module and a cargo feature, so that a newer one comes beside the older. None is on by default, so
//! turn on `v31`.

#[cfg(feature = "v31")]
pub mod v31;
