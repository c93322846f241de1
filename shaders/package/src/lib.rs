//! Baked shaders: their code, their reflection, and their specialization. Pure Rust.
//!
//! This crate is internal to `rhi-rs` and has no stable interface. It is the lowest of the crates, so it also
//! holds the [`Error`] and [`Feature`] types that all of them share.

mod data_type;
mod error;
mod feature;
mod file;
mod reflection;
mod shader;
pub mod spirv;
mod target;
mod wgsl;

pub use data_type::{DataType, Member, Numeric, Scalar, ScalarType};
pub use error::{Error, ErrorKind, Result};
pub use feature::{Feature, Features};
pub use file::{MAX_FILE_SIZE, check_size, read_file};
pub use reflection::{
    Block, Constant, Reflection, Resource, ResourceKind, SampleType, Stage, TextureKind,
    TextureType, Varying,
};
pub use shader::{
    Dialect, Entry, Glsl, GlslResource, LOOSE_UNIFORM_BLOCK, Shader, entries, package,
};
pub use target::{Target, Warning};
pub use wgsl::{OverrideValue, Wgsl};
