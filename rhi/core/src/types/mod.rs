//! Plain values: formats, descriptions, limits, options and native handles. None of them holds a device.

mod adapter;
mod buffer;
mod capabilities;
mod format;
mod limits;
pub mod native;
mod options;
pub(crate) mod pipeline_cache;
mod sampler;
mod state;
mod statistics;
mod texture;
mod uniform;
mod vertex;
mod viewport;
mod window;

pub use adapter::{AdapterInfo, AdapterKind, Backend};
pub use buffer::{BufferDesc, BufferUsage, Placement};
pub use capabilities::{Capabilities, CopyRules, Supported};
pub use format::{Channel, FormatInfo, FormatSupport, FormatUses, TextureFormat};
pub use limits::{Limits, MAX_SETS, no_limits};
pub(crate) use limits::{MAX_FRAMES_IN_FLIGHT, MAX_VERTEX_BUFFERS, WINDOW_FRAMES_IN_FLIGHT};
pub use options::{Hooks, Options, Report, Settings, settings};
pub use sampler::{AddressMode, Filter, SamplerDesc, SamplerState};
pub use state::{
    Blend, BlendFactor, BlendOp, BlendState, ColorMask, CompareOp, CullMode, Equation, FrontFace,
    StencilFace, StencilOp, StencilState, TargetLayout, Topology,
};
pub use statistics::{PassTime, Statistics};
pub use texture::{TextureDesc, TextureSpec, TextureUsage};
pub use uniform::UniformValue;
pub(crate) use vertex::VertexAttribute;
pub use vertex::{IndexFormat, VertexFormat, VertexInfo, VertexLayout};
pub use viewport::{Rect, Viewport};
pub use window::{AlphaMode, PresentMode};
