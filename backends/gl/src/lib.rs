//! The OpenGL and OpenGL ES backend. It needs OpenGL 3.3 or ES 3.0, and uses what later versions add where it can.
//!
//! This crate is internal to `rhi-rs` and has no stable interface.
//!
//! Every picture is stored with its top in row 0, which is upside down to OpenGL. Shaders negate Y to draw that way,
//! and a picture is flipped once, on its way to a window or to a host's framebuffer.
//!
//! Nearly every call here is `unsafe` for the same reasons, which the comments call **the contract**: the context has
//! to be current, the function has to exist, and offsets have to lie within the buffers that are bound. A `Context` is
//! reached only while it is current, optional functions are guarded by their `Part`, and [`rhi_core::backend`]
//! promises the rest.

#![cfg_attr(
    target_vendor = "apple",
    expect(dead_code, reason = "contexts are only adopted there")
)]

mod adopt;
mod barrier;
mod bindings;
mod capabilities;
mod commands;
mod context;
mod convert;
mod driver;
mod formats;
mod framebuffer;
mod functions;
mod host_state;
mod host_texture;
#[cfg(not(target_vendor = "apple"))]
mod open;
mod pipeline;
#[cfg(not(target_vendor = "apple"))]
#[cfg_attr(windows, path = "platform/wgl.rs")]
#[cfg_attr(not(windows), path = "platform/egl.rs")]
mod platform;
mod program;
mod push_constants;
mod queue;
mod readback;
mod render;
mod resource;
mod source;
mod state;
mod surface;
mod thread;
mod transfer;

pub use adopt::adopt;
pub use barrier::MemoryBarriers;
pub use functions::optional_parts;
#[cfg(not(target_vendor = "apple"))]
pub use open::candidates;

/// Apple's OpenGL has no compute, so it is only ever adopted.
#[cfg(target_vendor = "apple")]
pub fn candidates(
    _: rhi_core::Backend,
    _: &rhi_core::backend::Settings,
) -> rhi_core::Result<Vec<rhi_core::backend::Candidate>> {
    rhi_core::bail!(
        Unavailable,
        "on Apple systems an OpenGL context can be adopted, but not made"
    )
}
