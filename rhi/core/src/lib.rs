//! The public types of rhi, and everything that its backends share: validation, scheduling, staging and lifetimes.
//!
//! This crate is internal to `rhi-rs` and has no stable interface. Its modules are layers, and each imports only from
//! those before it:
//!
//! 1. `types` holds plain values, and [`backend`] the contract with a driver.
//! 2. `sync` finds the hazards between ranges of resources, and the barriers that they need.
//! 3. `device` wraps an open driver and its memory. `resource` and `pipeline` make handles on it.
//!    [`capture`] describes calls and handles for a file.
//! 4. `record` checks each call, and stores it as plain data.
//! 5. `plan` orders that, and lowers it to what the driver can take.
//! 6. `queue` joins plans to what ran before, submits them, and brings back their results.
//! 7. `api` is what a program calls: the device, frames, passes and tickets.
//!
//! A frame records *operations* (a transfer, a dispatch or a render pass) into *segments*. Each operation *claims*
//! ranges of resources and gets a *phase*, and one barrier precedes each phase. Planning turns operations into
//! *actions*, and the queue turns those into *steps* for the driver. A submission has a *serial*, which tells when it
//! is complete. A *ticket* is a `Completion`, a `Readback` or a `Query`.
//!
//! The *host* is always the application that embeds rhi and has native objects of its own. Vulkan's "host" is called
//! the *CPU* here.

#[macro_use]
mod macros;

mod api;
pub mod backend;
pub mod capture;
mod device;
mod pipeline;
mod plan;
mod queue;
mod record;
mod resource;
mod sync;
mod types;

/// Everything that the `rhi` library offers from this crate.
pub mod public {
    pub use crate::api::{
        Acquired, Backbuffer, CommandList, Compilation, Completion, ComputePass, Delivery,
        DrawList, Frame, Query, RayTracingPass, Readback, Recorder, RenderPass, Rhi, Swapchain,
        SwapchainDesc, UpdateBatch,
    };
    pub use crate::pipeline::{
        ComputePipeline, ComputePipelineDesc, ConstantKey, GraphicsPipeline, GraphicsPipelineDesc,
        RayTracingPipeline, RayTracingPipelineDesc, ShaderRecord,
    };
    pub use crate::record::IndirectDraws;
    pub use crate::resource::{
        Binding, BindingKey, Blas, BlasDesc, BlasGeometry, Buffer, BufferSlice, ColorAttachment,
        DepthStencilAttachment, HostMemory, RenderTarget, ResourceTable, ResourceTableDesc,
        Sampler, ShaderResourceBindings, Texture, TextureRegion, TextureView, Tlas, TlasDesc,
        TlasInstance,
    };
    pub use crate::types::{
        AdapterInfo, AdapterKind, AddressMode, AlphaMode, Backend, Blend, BlendFactor, BlendOp,
        BlitDesc, BorderColor, BufferDesc, BufferUsage, ColorMask, ColorMatrix, ColorSpace,
        CompareOp, CullMode, Filter, FormatSupport, FormatUses, FrontFace, IndexFormat, Limits,
        Options, PassTime, Placement, PresentMode, Rect, SamplerDesc, Statistics, StencilFace,
        StencilOp, Swizzle, TargetLayout, TextureDesc, TextureFormat, TextureUsage, Topology,
        UniformValue, VertexFormat, VertexLayout, VideoFormat, VideoPicture, Viewport,
        WindowSupport,
    };
    pub use rhi_shader::spirv::{ClipSpace, CooperativeMatrix};
    pub use rhi_shader::{
        Error, ErrorKind, Feature, Features, Result, Scalar, Shader, Stage, TextureKind,
    };
}

pub use api::{Candidate, Position, open, position_of_last};
pub use public::*;
pub use rhi_shader::{self as shader, bail, ensure, error};

/// Native objects, and the handles that only a host needs.
pub mod native {
    pub use crate::api::{HostedFrame, Semaphore};
    pub use crate::types::native::*;
}
