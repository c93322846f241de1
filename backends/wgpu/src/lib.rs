//! The wgpu backend, which reaches Metal and Direct3D 12.
//!
//! wgpu places its own barriers, so the core's are not translated. What this crate adds is freedom from wgpu's rules
//! on alignment, and the changes that naga needs in SPIR-V. It is internal to `rhi-rs` and has no stable interface.
//!
//! Start with `driver`, which implements the core's contract by calling the other modules:
//!
//! - `open` and `capabilities` find adapters and say what they can do.
//! - `resource`, `bindings`, `pipeline`, `shader` and `surface` make objects.
//! - `queue` submits the work that `commands`, `render` and `transfer` encode.
//! - `convert` translates enums for all of them.

mod bindings;
mod capabilities;
mod commands;
mod convert;
mod driver;
pub mod host;
mod open;
mod pipeline;
mod queue;
mod render;
mod resource;
mod shader;
mod surface;
mod transfer;
mod workarounds;

pub use open::{UNRESTRICTED_ROWS, candidates};
pub use workarounds::FAULTS_OF_METAL;
