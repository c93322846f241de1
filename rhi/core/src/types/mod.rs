//! Plain values: formats, descriptions, limits, options and native handles. None of them holds a
//! device.

mod adapter;
mod blend;
mod blit;
mod bounds;
mod buffer;
mod capabilities;
mod external;
mod format;
mod format_support;
mod limits;
pub mod native;
mod options;
pub(crate) mod pipeline_cache;
mod sampler;
mod state;
mod statistics;
mod target_layout;
mod texel;
mod texture;
mod tuning;
mod uniform;
mod vertex;
mod video;
mod viewport;
mod window;

pub use adapter::{AdapterInfo, AdapterKind, Backend, mesa_major};
pub use blend::{Blend, BlendFactor, BlendOp, BlendState, ColorMask, Equation};
pub use blit::BlitDesc;
pub(crate) use bounds::Bounds;
pub use buffer::{BufferDesc, BufferUsage, Placement};
pub use capabilities::{Capabilities, CopyRules, OtherFormats, Supported};
pub use format::{Channel, Compression, FormatInfo, TextureFormat};
pub use format_support::{FormatSupport, FormatUses};
pub use limits::{Limits, MAX_SETS, no_limits};
pub(crate) use limits::{
    MAX_FRAMES_IN_FLIGHT, MAX_VERTEX_BUFFERS, MAX_VIEWPORTS, WINDOW_FRAMES_IN_FLIGHT,
};
pub use options::{Hooks, Options, Report, Settings, Suspend, settings};
pub use sampler::{AddressMode, BorderColor, Filter, SamplerDesc, SamplerState};
pub use state::{CompareOp, CullMode, FrontFace, StencilFace, StencilOp, StencilState, Topology};
pub use statistics::{PassTime, Statistics};
pub use target_layout::TargetLayout;
pub(crate) use texel::Texel;
pub(crate) use texture::CUBE_FACES;
pub use texture::{NO_SWIZZLE, Swizzle, TextureDesc, TextureSpec, TextureUsage};
pub use tuning::Tuning;
pub use uniform::UniformValue;
pub(crate) use vertex::VertexAttribute;
pub use vertex::{IndexFormat, Packing, VertexFormat, VertexInfo, VertexLayout};
pub(crate) use video::Plane;
pub use video::{ColorMatrix, VideoFormat, VideoPicture};
pub use viewport::{Rect, Viewport};
pub use window::{AlphaMode, ColorSpace, PresentMode, WindowSupport, window_support};
