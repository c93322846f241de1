//! Translates a baked shader for the backends that do not take SPIR-V as it is. Pure Rust, with no device.
//!
//! This crate is internal to `rhi-rs` and has no stable interface. The backends call it when they make a pipeline,
//! and the baker to warn of the targets that cannot take a shader.

mod dot_products;
pub mod glsl;
mod growth;
// OpenGL needs only part of it.
pub mod images;
#[cfg_attr(not(feature = "naga"), allow(dead_code))]
mod math;
mod memory_model;
mod normalize;
mod refusal;
pub mod subgroups;
pub mod table;
#[cfg(feature = "naga")]
pub mod to_naga;
#[cfg(feature = "check")]
mod trial;
pub mod words;

pub use growth::with_bounded_growth;
pub use normalize::normalize;
pub use refusal::{Refusal, refused_by_driver};
#[cfg(feature = "check")]
pub use trial::{FxcSource, Trial};
