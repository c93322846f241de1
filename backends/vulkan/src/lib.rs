//! The Vulkan backend. It uses one queue, a timeline semaphore and dynamic rendering, and so needs Vulkan 1.3, or
//! 1.1 with the extensions that `promoted` lists.
//!
//! This crate is internal to `rhi-rs` and has no stable interface.
//!
//! `open` creates a device, and `adopt` takes one from the host, the app that embeds rhi. Either
//! way the result is the driver in `driver`, which hands each of the core's calls to the module
//! named for its subject. A frame's work goes through `queue`, which has `commands` translate it.
//!
//! Vulkan trusts its caller to pass live handles and to stay within the device's limits. The core
//! checks both, as [`rhi_core::backend`] describes, and this crate does not check again. A function
//! that relies on those checks is `unsafe`, and says what it relies on.

mod adopt;
mod barrier;
mod bindings;
mod capabilities;
mod command_buffer;
mod commands;
mod convert;
mod driver;
mod external;
mod features;
mod formats;
mod graphics;
mod heap;
mod instance;
mod kept_draws;
mod memory;
mod modern;
mod old_spirv;
mod open;
mod pipeline;
mod promoted;
mod query;
mod queue;
mod ray_tracing;
mod render;
mod resource;
mod rewrites;
mod shader;
mod shader_support;
mod structure;
mod surface;
mod timeline;
mod transfer;
mod workarounds;

pub use adopt::{VulkanHost, VulkanRequirements, adopt};
pub use features::{SCALAR_LAYOUT, optional_parts};
pub use open::candidates;
