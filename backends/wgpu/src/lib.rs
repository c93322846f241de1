//! The wgpu backend, which reaches Metal, Direct3D 12 and browsers.
//!
//! wgpu places its own barriers, so the core's are not translated. What this crate adds is freedom from wgpu's rules
//! on alignment, and the changes that naga needs in SPIR-V. It is internal to `rhi-rs` and has no stable interface.
//!
//! Start with `driver`, which implements the core's contract by calling the other modules:
//!
//! - `open`, `capabilities` and `formats` find adapters and say what they can do. `adopt` takes the host's device.
//! - `resource`, `bindings`, `pipeline`, `shader`, `query` and `surface` make objects, and `mapping` fills and reads buffers.
//! - `queue` submits the work that `commands`, `render` and `transfer` encode.
//! - `convert` translates enums for all of them.
//! - `browser` holds all that differs on WebGPU and WebGL 2.

#[cfg(not(target_family = "wasm"))]
pub mod adopt;
mod bindings;
#[cfg(target_family = "wasm")]
mod browser;
mod capabilities;
mod commands;
mod convert;
mod driver;
mod formats;
mod mapping;
mod open;
mod pipeline;
mod push_constants;
mod query;
mod queue;
mod render;
mod resource;
mod shader;
#[cfg(not(target_family = "wasm"))]
mod surface;
mod transfer;
mod workarounds;

#[cfg(target_family = "wasm")]
pub use browser::{BrowserApi, Canvas};
#[cfg(not(target_family = "wasm"))]
pub use open::candidates;
pub use open::optional_parts;
pub use workarounds::FAULTS_OF_METAL;
