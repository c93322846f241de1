//! Buffers, textures, samplers, and the sets that bind them.

mod bindings;
mod buffer;
mod format;
mod host_memory;
mod mapping;
mod prepared;
mod region;
mod sampler;
mod texture;
mod view;

pub use bindings::{Binding, BindingKey, ShaderResourceBindings};
pub(crate) use buffer::Ownership;
pub use buffer::{Buffer, BufferDesc, BufferSlice, BufferUsage, Placement};
pub use format::{Channel, FormatInfo, FormatSupport, FormatUses, TextureFormat};
pub use host_memory::HostMemory;
pub(crate) use host_memory::HostRanges;
pub(crate) use mapping::Mappings;
pub(crate) use prepared::Prepared;
pub(crate) use region::Area;
pub use region::TextureRegion;
pub use sampler::{AddressMode, Filter, Sampler, SamplerDesc};
pub(crate) use texture::{Provenance, Subresources};
pub use texture::{Texture, TextureDesc, TextureUsage};
pub use view::TextureView;

use std::ops::{Bound, RangeBounds};

/// The start of a range, and its end if it has one. Bounds past the integers saturate, and fail later checks.
fn bounds<T: Copy + Into<u64>>(range: impl RangeBounds<T>) -> (u64, Option<u64>) {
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
    (start, end)
}

/// Defines `Debug`, `PartialEq`, `Eq` and `Hash` for a handle, by its name and its identity.
macro_rules! handle_traits {
    ($handle:ident) => {
        impl std::fmt::Debug for $handle {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($handle))
                    .field(&self.label())
                    .finish()
            }
        }

        /// Handles are equal when they are clones of one another.
        impl PartialEq for $handle {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                std::sync::Arc::ptr_eq(&self.0, &other.0)
            }
        }

        impl Eq for $handle {}

        impl std::hash::Hash for $handle {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::sync::Arc::as_ptr(&self.0).hash(state);
            }
        }
    };
}
pub(crate) use handle_traits;
