//! Plain values: formats, descriptions, limits, options and native handles. None of them holds a
//! device.

mod adapter;
mod blend;
mod buffer;
mod capabilities;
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
mod texture;
mod tuning;
mod uniform;
mod vertex;
mod viewport;
mod window;

pub use adapter::{AdapterInfo, AdapterKind, Backend, mesa_major};
pub use blend::{Blend, BlendFactor, BlendOp, BlendState, ColorMask, Equation};
pub use buffer::{BufferDesc, BufferUsage, Placement};
pub use capabilities::{Capabilities, CopyRules, Supported};
pub use format::{Channel, FormatInfo, TextureFormat};
pub use format_support::{FormatSupport, FormatUses};
pub use limits::{Limits, MAX_SETS, no_limits};
pub(crate) use limits::{MAX_FRAMES_IN_FLIGHT, MAX_VERTEX_BUFFERS, WINDOW_FRAMES_IN_FLIGHT};
pub use options::{Hooks, Options, Report, Settings, settings};
pub use sampler::{AddressMode, Filter, SamplerDesc, SamplerState};
pub use state::{CompareOp, CullMode, FrontFace, StencilFace, StencilOp, StencilState, Topology};
pub use statistics::{PassTime, Statistics};
pub use target_layout::TargetLayout;
pub(crate) use texture::CUBE_FACES;
pub use texture::{TextureDesc, TextureSpec, TextureUsage};
pub use tuning::Tuning;
pub use uniform::UniformValue;
pub(crate) use vertex::VertexAttribute;
pub use vertex::{IndexFormat, VertexFormat, VertexInfo, VertexLayout};
pub use viewport::{Rect, Viewport};
pub use window::{AlphaMode, PresentMode};
