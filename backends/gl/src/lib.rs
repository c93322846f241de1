//! The OpenGL and OpenGL ES backend. It needs OpenGL 3.3 or ES 3.0, and uses what later versions
//! add where it can.
//!
//! This crate is internal to `rhi-rs` and has no stable interface.
//!
//! # Where to start
//!
//! `driver` receives the core's calls and carries each to the `Context`, which lives either on a
//! thread of its own (`open`, `thread`) or on the host's (`adopt`). The host is the application
//! that embeds rhi. The other modules add methods to `Context`, one subject each.
//!
//! # Orientation
//!
//! Every picture is stored with its top in row 0, which is upside down to OpenGL. Shaders negate Y
//! to draw that way, and a picture is flipped once, on its way to a window or to a host's
//! framebuffer.
//!
//! # Safety
//!
//! Every OpenGL call needs its context to be current. That holds throughout this crate, and the
//! comments do not repeat it: calls go through `Functions`, which only `thread` and `adopt` hand
//! out, and only on the thread where the context is current.
//!
//! Each `SAFETY` comment gives what else its calls need: that the function exists, and that the
//! memory it touches is there. A *baseline* call is one that both OpenGL 3.3 and ES 3.0 have.
//! Where a comment says that the core has checked something, [`rhi_core::backend`] is the promise.
//!
//! Offsets and sizes are cast to the `i32` that glow takes. They fit because the limits in
//! `capabilities` keep every buffer under 2 GiB.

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
mod cover;
mod draw;
mod driver;
mod extensions;
mod external;
mod formats;
mod framebuffer;
mod functions;
mod host_state;
mod host_texture;
mod mips;
#[cfg(not(target_vendor = "apple"))]
mod open;
mod pipeline;
#[cfg(not(target_vendor = "apple"))]
#[cfg_attr(windows, path = "platform/wgl.rs")]
#[cfg_attr(not(windows), path = "platform/egl.rs")]
mod platform;
mod program;
mod push_constants;
mod query;
mod queue;
mod readback;
mod render;
mod resource;
mod shader_readback;
mod slots;
mod source;
mod state;
mod surface;
mod texture;
mod thread;
mod transfer;
mod upload;
#[cfg(not(target_vendor = "apple"))]
mod window_system;
mod workarounds;

pub use adopt::adopt;
pub use barrier::MemoryBarriers;
pub use extensions::optional_parts;
#[cfg(not(target_vendor = "apple"))]
pub use open::candidates;

/// Fails, since Apple's OpenGL has no compute and so is only ever adopted.
#[cfg(target_vendor = "apple")]
pub fn candidates(
    _: rhi_core::Backend,
    _: &rhi_core::backend::Settings,
) -> rhi_core::Result<Vec<rhi_core::Candidate>> {
    rhi_core::bail!(
        Unavailable,
        "on Apple systems an OpenGL context can be adopted, but not made"
    )
}
