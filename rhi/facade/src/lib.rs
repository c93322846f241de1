//! A Qt-style render hardware interface: one result on Vulkan, OpenGL, OpenGL ES and wgpu, with no barriers to write.
//!
//! | To | Start at |
//! | --- | --- |
//! | get a device | [`open`], [`open_async`], [`Options`] |
//! | make buffers, textures, binding sets, pipelines and swapchains | [`Rhi`] |
//! | get a shader | [`Shader::load`], or the `bake` module |
//! | record work | [`Rhi::begin_frame`], then [`Recorder`] |
//! | get results | [`Frame::read_back_buffer`], [`Readback`] |
//! | work inside an app that owns the GPU | [`native`] |
//!
//! Results are as if everything ran one by one in the order recorded. Clip space has Y up and depth from 0 to 1, and
//! pixels count from the top left. What a device lacks is a [`Feature`] to ask about, and an [`Error`] if it is used.
//!
//! ```
//! # #[cfg(all(feature = "bake", feature = "vulkan"))] {
//! use rhi::{Binding, BufferUsage, Stage};
//!
//! let glsl = "buffer Numbers { float x[]; }; void main() { x[gl_WorkGroupID.x] *= x[gl_WorkGroupID.x]; }";
//! let rhi = rhi::open()?;
//! let square = rhi.new_compute_pipeline(&rhi::bake::glsl(Stage::Compute, glsl)?)?;
//! let numbers = rhi.new_buffer_with(BufferUsage::STORAGE, &[1.0f32, 2.0, 3.0])?;
//! let bindings = rhi.new_shader_resource_bindings([Binding::buffer("Numbers", &numbers)])?;
//!
//! let mut frame = rhi.begin_offscreen_frame()?;
//! frame.compute_pass().set_pipeline(&square).set_shader_resources(&bindings).dispatch(3, 1, 1)?;
//! let squares = frame.read_back_buffer::<f32>(&numbers, ..)?;
//! frame.end()?;
//! assert_eq!(squares.wait()?, [1.0, 4.0, 9.0]);
//! # }
//! # Ok::<(), rhi::Error>(())
//! ```
//!
//! # Errors
//!
//! A call that fails changes nothing, and its [`Error`] has an [`ErrorKind`] to match on. Besides mistakes in its
//! arguments, any call that needs the device may report exhausted memory, a lost device, or one that was shut down.
//!
//! # Stability
//!
//! A program that works with one release works with every later one. A later release may still:
//!
//! - add names, which can clash under `use rhi::*`, and add variants anywhere in an enum;
//! - accept a call that fails today, or give its error a more exact kind;
//! - change messages, `Debug` output, hidden items, and the values in [`Statistics`] and [`Limits`];
//! - choose another device in [`open`], submit a frame's uploads in other pieces, and need a newer Rust.
//!
//! # Cargo features
//!
//! `vulkan`, `gl` and `bake` are on by default; `wgpu` and `wgsl` are not. Apple systems and browsers always get a backend, but only
//! `wgpu` promises that it is [`Backend::Wgpu`].
//!
//! The manual is in the repository's `docs` folder.

#[cfg(target_family = "wasm")]
mod browser;
mod open;

pub use open::{adapters, adapters_async, open, open_async, open_with};
pub use rhi_core::public::*;

/// What a shader takes and gives.
pub mod reflect {
    pub use rhi_core::shader::{
        Block, Constant, DataType, Member, Numeric, Reflection, Resource, ResourceKind, SampleType,
        ScalarType, TextureType, Varying,
    };
}

pub mod native;

/// What only a browser has.
#[cfg(target_family = "wasm")]
pub mod web {
    pub use rhi_wgpu::Canvas;
}

/// Turns GLSL, WGSL, SPIR-V and Qt's `.qsb` files into [`Shader`]s. Needs the `bake` cargo feature, and is absent in a
/// browser.
#[cfg(all(feature = "bake", not(target_family = "wasm")))]
pub mod bake {
    pub use rhi_baker::*;
}

/// The crate whose `Pod` trait marks the data that buffers hold.
pub use bytemuck;
/// The crate whose traits describe windows.
pub use raw_window_handle;
