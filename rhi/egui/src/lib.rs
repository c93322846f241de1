//! Paints egui with rhi, on every backend. It needs no shader compiler.
//!
//! Each version of egui has a module and a cargo feature, so that a newer one comes beside the older. None is on by default, so
//! turn on `v0_38`.

#[cfg(feature = "v0_38")]
pub mod v0_38;
