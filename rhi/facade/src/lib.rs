//! A Qt-style render hardware interface: one result on Vulkan, OpenGL, OpenGL ES and wgpu, with no barriers to write.
//!
//! | To | Start at |
//! | --- | --- |
//! | get a device | [`open`], [`Options`] |
//! | make buffers, textures, binding sets, pipelines and swapchains | [`Rhi`] |
//! | get a shader | [`Shader::load`], or the `bake` module |
//! | record work | [`Rhi::begin_frame`], then [`Recorder`] |
//! | get results | [`Frame::read_back_buffer`], [`Readback`] |
//! | work inside an app that owns the GPU | [`native`] |
//!
//! Results are as if everything ran one by one in the order recorded. Clip space has Y up and depth from 0 to 1, and
//! pixels count from the top left. What a device lacks is a [`Feature`] to ask about, and an [`Error`] if it is used.
//!
//! Later releases add variants to enums, in any place; their order and numeric values are no part of the API.
//!
//! The cargo features `vulkan`, `gl` and `bake` are on by default; `wgpu` and `wgsl` are not. The manual is in the
//! repository's `docs` folder.

mod open;

pub use open::{adapters, open, open_with};
pub use rhi_core::api::*;

/// What a shader takes and gives.
pub mod reflect {
    pub use rhi_core::shader::{
        Block, Constant, DataType, Member, Numeric, Reflection, Resource, ResourceKind, SampleType, ScalarType,
        TextureType, Varying,
    };
}

pub mod native;

/// Turns GLSL, WGSL, SPIR-V and Qt's `.qsb` files into [`Shader`]s. Needs the `bake` cargo feature.
#[cfg(feature = "bake")]
pub mod bake {
    pub use rhi_baker::*;
}

/// The crate whose `Pod` trait marks the data that buffers hold.
pub use bytemuck;
/// The crate whose traits describe windows.
pub use raw_window_handle;
