#![doc = include_str!("../../../README.md")]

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
