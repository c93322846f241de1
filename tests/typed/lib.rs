//! The modules of some awkward shaders.
//!
//! This compiles:
//!
//! ```
//! # use rhi_typed_tests::layouts::*;
//! fn bind(rhi: &rhi::Rhi, all: rhi::BufferSlice<'_>) {
//!     _ = Set0 { scene: all, lights: all }.create(rhi);
//!     _ = Scene { weights: [[0.0; 4]; 3], ..Default::default() };
//! }
//! ```
//!
//! A missing binding does not, and nor does a wrong layout:
//!
//! ```compile_fail,E0063
//! # use rhi_typed_tests::layouts::*;
//! fn bind(rhi: &rhi::Rhi, all: rhi::BufferSlice<'_>) {
//!     _ = Set0 { scene: all }.create(rhi);
//! }
//! ```
//!
//! ```compile_fail,E0308
//! # use rhi_typed_tests::layouts::*;
//! _ = Scene { weights: [0.0; 3], ..Default::default() };
//! ```

/// Padding of every kind.
pub mod layouts {
    include!(concat!(env!("OUT_DIR"), "/layouts.rs"));
}

/// Keywords, and names that clash.
pub mod names {
    include!(concat!(env!("OUT_DIR"), "/names.rs"));
}

/// A texture and a sampler at one binding.
pub mod paired {
    include!(concat!(env!("OUT_DIR"), "/paired.rs"));
}

/// Two entry points, and a block that is no structure.
pub mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

#[cfg(test)]
mod tests;
