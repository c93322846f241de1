//! Turns GLSL, WGSL, SPIR-V and Qt's `.qsb` files into shader packages.
//!
//! Every language becomes SPIR-V first, and SPIRV-Cross translates that for OpenGL. This crate is internal to
//! `rhi-rs`, which offers it as `rhi::bake`.

mod baker;
mod cross;
mod glsl;
mod limits;
mod qsb;
mod rust;
mod source;
mod warnings;
#[cfg(feature = "wgsl")]
mod wgsl;

pub use baker::Baker;
pub use rust::rust_module;
pub use source::{Language, Source};

use rhi_shader::{Result, Shader, Stage};

/// Bakes one stage of GLSL, in the Vulkan or the OpenGL flavour.
pub fn glsl(stage: Stage, text: &str) -> Result<Shader> {
    Baker::new().source(Source::glsl(stage, text)).bake()
}

/// Bakes every entry point of a WGSL text. Needs the `wgsl` cargo feature.
#[cfg(feature = "wgsl")]
pub fn wgsl(text: &str) -> Result<Shader> {
    Baker::new().source(Source::wgsl(text)).bake()
}

/// Bakes every entry point of a SPIR-V module.
pub fn spirv(bytes: &[u8]) -> Result<Shader> {
    let source = Source::bytes(Language::SpirV, bytes);
    Baker::new().source(source).bake()
}

/// Bakes a file, whose extension gives its language and stage.
pub fn file(path: impl AsRef<std::path::Path>) -> Result<Shader> {
    Baker::new().source(Source::file(path)).bake()
}
