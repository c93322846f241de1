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
///
/// ```
/// use rhi::{ErrorKind, Stage};
///
/// let shader = rhi::bake::glsl(Stage::Fragment, "out vec4 color; void main() { color = vec4(1); }")?;
/// assert_eq!(shader.entry_points().next().unwrap().outputs[0].name, "color");
///
/// let error = rhi::bake::glsl(Stage::Fragment, "void main() { typo = 1; }").unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Shader);
/// assert!(error.to_string().contains("typo"));
/// # Ok::<(), rhi::Error>(())
/// ```
///
/// # Errors
///
/// [`Shader`](rhi_shader::ErrorKind::Shader) if the text does not compile. [`Baker::bake`] lists
/// the rarer errors.
pub fn glsl(stage: Stage, text: &str) -> Result<Shader> {
    Baker::new().source(Source::glsl(stage, text)).bake()
}

/// Bakes every entry point of a WGSL text. Needs the `wgsl` cargo feature.
///
/// ```
/// use rhi::ComputePipelineDesc;
///
/// let shader = rhi::bake::wgsl(
///     "@compute @workgroup_size(64) fn count() {}
///     @compute @workgroup_size(1) fn sum() {}",
/// )?;
/// assert_eq!(shader.entry_points().len(), 2);
///
/// let desc = ComputePipelineDesc::new(&shader).entry_point("count");
/// assert_eq!(rhi::open()?.new_compute_pipeline(desc)?.workgroup_size(), [64, 1, 1]);
/// # Ok::<(), rhi::Error>(())
/// ```
///
/// # Errors
///
/// [`Shader`](rhi_shader::ErrorKind::Shader) if the text does not compile or has no entry point.
/// [`Baker::bake`] lists the rarer errors.
#[cfg(feature = "wgsl")]
pub fn wgsl(text: &str) -> Result<Shader> {
    Baker::new().source(Source::wgsl(text)).bake()
}

/// Bakes every entry point of a SPIR-V module.
///
/// # Errors
///
/// [`Shader`](rhi_shader::ErrorKind::Shader) if the bytes are not SPIR-V, are damaged or have no
/// entry point. [`Baker::bake`] lists the rarer errors.
pub fn spirv(bytes: &[u8]) -> Result<Shader> {
    let source = Source::bytes(Language::SpirV, bytes);
    Baker::new().source(source).bake()
}

/// Bakes a shader file, whose [extension](Source::file) gives its language and stage.
///
/// ```
/// use rhi::Stage;
///
/// # let folder = std::env::temp_dir().join(format!("rhi-file-{}", std::process::id()));
/// # std::fs::create_dir_all(&folder)?;
/// let path = folder.join("blur.comp");
/// std::fs::write(&path, "void main() {}")?;
///
/// let shader = rhi::bake::file(&path)?;
/// assert_eq!(shader.entry_points().next().unwrap().stage, Stage::Compute);
/// # std::fs::remove_dir_all(folder)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// - [`Io`](rhi_shader::ErrorKind::Io) if the file cannot be read.
/// - [`InvalidInput`](rhi_shader::ErrorKind::InvalidInput) if the extension does not tell the
///   language, or the stage of GLSL.
/// - [`Shader`](rhi_shader::ErrorKind::Shader) if the file does not compile or is damaged.
///
/// [`Baker::bake`] lists the rarer errors.
pub fn file(path: impl AsRef<std::path::Path>) -> Result<Shader> {
    Baker::new().source(Source::file(path)).bake()
}
