//! The wgpu backend, which reaches Metal and Direct3D 12.
//!
//! wgpu places its own barriers, so the core's are not translated. What this crate adds is freedom from wgpu's rules
//! on alignment, and the changes that naga needs in SPIR-V. It is internal to `rhi-rs` and has no stable interface.

mod bindings;
mod capabilities;
mod commands;
mod convert;
mod driver;
mod open;
mod pipeline;
mod queue;
mod render;
mod resource;
mod shader;
mod surface;
mod transfer;

pub use open::{UNRESTRICTED_ROWS, candidates};
