//! The public types of rhi, and everything that its backends share: validation, scheduling, staging and lifetimes.
//!
//! This crate is internal to `rhi-rs` and has no stable interface. Work flows through it in this order:
//!
//! 1. `resource` and `pipeline` make handles, and check them against the `device`.
//! 2. `record` checks each call, stores it as plain data, and gives it a level from its dependencies.
//! 3. `queue` joins recordings to what ran before, and sends them on in order of level.
//! 4. A [`backend`] translates them.
//! 5. A `ticket` gives the results.

/// Defines the by-value setters of a description.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $ty:ty),*) => $($field:tt).+ = $value:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(mut self, $($argument: $ty),*) -> Self {
            self.$($field).+ = $value;
            self
        }
    )*};
}

#[macro_use]
mod flags;

pub mod backend;
mod device;
pub mod native;
mod pipeline;
mod queue;
mod record;
mod resource;
mod swapchain;
mod ticket;

/// Everything that the `rhi` library offers from this crate.
pub mod api {
    pub use crate::device::{AdapterInfo, AdapterKind, Backend, Limits, Options, Rhi, Statistics};
    pub use crate::pipeline::{
        Blend, BlendFactor, BlendOp, ColorMask, CompareOp, ComputePipeline, ComputePipelineDesc,
        ConstantKey, CullMode, FrontFace, GraphicsPipeline, GraphicsPipelineDesc, StencilFace,
        StencilOp, TargetLayout, Topology, VertexFormat, VertexLayout,
    };
    pub use crate::record::{
        ColorAttachment, CommandList, ComputePass, DepthStencilAttachment, Frame, IndexFormat,
        IndirectDraws, Recorder, Rect, RenderPass, RenderTarget, UniformValue, UpdateBatch,
        Viewport,
    };
    pub use crate::resource::{
        AddressMode, Binding, BindingKey, Buffer, BufferDesc, BufferSlice, BufferUsage, Filter,
        FormatSupport, FormatUses, HostMemory, Placement, Sampler, SamplerDesc,
        ShaderResourceBindings, Texture, TextureDesc, TextureFormat, TextureRegion, TextureUsage,
        TextureView,
    };
    pub use crate::swapchain::{
        Acquired, AlphaMode, Backbuffer, PresentMode, Swapchain, SwapchainDesc,
    };
    pub use crate::ticket::{Completion, PassTime, Query, Readback};
    pub use rhi_shader::spirv::ClipSpace;
    pub use rhi_shader::{
        Error, ErrorKind, Feature, Features, Result, Scalar, Shader, Stage, TextureKind,
    };
}

pub use api::*;
pub use rhi_shader::{self as shader, bail, ensure, error};
