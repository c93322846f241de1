//! A backend that runs nothing. It has every feature that needs no real device.
//!
//! A plain device allocates no memory, and its work is complete at once. A device with a [`Monitor`] maps and divides
//! real memory as the Vulkan backend does, and shows a test every access of the GPU and of the CPU as an [`Event`].
//!
//! This crate is internal to `rhi-rs` and has no stable interface.

mod capabilities;
mod commands;
mod driver;
mod event;
mod monitor;
mod open;
mod referents;
mod resource;

pub use event::{
    Bytes, Event, LayoutChange, Place, ResourceNumber, Subresource, Texels, Use, Work, WorkKind,
};
pub use monitor::Monitor;
pub use open::{candidates, open};
