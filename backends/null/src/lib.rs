//! A backend that runs nothing. It has every feature that needs no real device, and can show a test what it was
//! asked to do.
//!
//! This crate is internal to `rhi-rs` and has no stable interface.

mod capabilities;
mod commands;
mod driver;
mod monitor;
mod open;

pub use monitor::{Event, Monitor, Place, Use};
pub use open::{candidates, open};
