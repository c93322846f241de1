//! Buffers, textures, samplers, tables, acceleration structures and queries, and the sets that bind them.

mod bindings;
mod blas;
mod buffer;
mod buffer_texture;
mod host_memory;
mod layout;
mod matching;
mod prepared;
mod queries;
mod referents;
mod region;
mod sampler;
mod sampling;
mod structure;
mod table;
mod target;
mod texture;
mod texture_checks;
mod tlas;
mod view;

pub use bindings::{Binding, BindingKey, ShaderResourceBindings};
pub(crate) use bindings::{BufferElement, Resource};
pub use blas::{Blas, BlasDesc, BlasGeometry};
pub use buffer::{Buffer, BufferSlice};
pub use host_memory::HostMemory;
pub(crate) use host_memory::{ImportedBytes, Imports};
pub(crate) use layout::{Layouts, SetLayout, Variable};
pub(crate) use prepared::{DynamicBuffer, Prepared};
pub(crate) use queries::QuerySet;
pub(crate) use referents::{Held, Reference};
pub(crate) use region::Area;
pub use region::TextureRegion;
pub use sampler::Sampler;
pub(crate) use structure::Structure;
pub(crate) use table::{Member, MemberResource};
pub use table::{ResourceTable, TableDesc};
pub(crate) use target::AttachmentState;
pub use target::{ColorAttachment, DepthStencilAttachment, RenderTarget};
pub(crate) use texture::Subresources;
pub use texture::Texture;
pub use tlas::{Tlas, TlasDesc, TlasInstance};
pub use view::TextureView;

use std::ops::{Bound, RangeBounds};

/// A range as the caller gave it, before it is checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub start: u64,
    /// `None` if it reaches to the end of whatever it is part of.
    pub end: Option<u64>,
}

impl Bounds {
    const ALL: Self = Self {
        start: 0,
        end: None,
    };
    const FIRST: Self = Self {
        start: 0,
        end: Some(1),
    };

    /// Bounds past the integers saturate, and fail later checks.
    fn of<T: Copy + Into<u64>>(range: impl RangeBounds<T>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start.into(),
            Bound::Excluded(&start) => start.into().saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => Some(end.into().saturating_add(1)),
            Bound::Excluded(&end) => Some(end.into()),
            Bound::Unbounded => None,
        };
        Self { start, end }
    }
}
