//! The Vulkan backend. It needs Vulkan 1.3, and uses one queue, one timeline semaphore and dynamic rendering.
//!
//! This crate is internal to `rhi-rs` and has no stable interface.
//!
//! Nearly every call here is `unsafe` for the same two reasons, which the comments call **the contract**: handles
//! have to be alive and of this device, and arguments within its limits. [`rhi_core::backend`] promises both.

mod adopt;
mod bindings;
mod capabilities;
mod commands;
mod convert;
mod driver;
mod features;
mod formats;
mod memory;
mod open;
mod pipeline;
mod queue;
mod render;
mod resource;
mod surface;
mod transfer;

pub use adopt::{VulkanHost, VulkanRequirements, adopt};
pub use features::optional_parts;
pub use open::candidates;
