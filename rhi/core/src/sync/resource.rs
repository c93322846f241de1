//! How this module knows resources, without their handles.

use super::range_map::Interval;
use crate::backend::{Access, Barrier, Layout, TextureId, Transition};

/// Names a buffer or a texture of one device, without keeping it alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ResourceKey {
    /// A small number that no other live resource has.
    pub slot: u32,
    /// Tells the resource from all others that have had its slot. It is never 0.
    pub generation: u64,
    pub role: Role,
}

/// The part that a resource plays in [resting](super::resting).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// Shaders reach it only where it is claimed.
    Plain,
    /// It may be in a table.
    Member,
    /// It holds the heap indices of a table.
    Table,
    /// It holds a bottom-level acceleration structure, which top-level ones may refer to.
    Blas,
    /// It holds a top-level acceleration structure.
    Tlas,
}

index_type! {
    /// A resource's position among those of one segment.
    pub(crate) ResourceIndex
}

/// What the history has to know about a resource when it first meets it.
#[derive(Clone, Copy)]
pub(crate) struct Description {
    /// The number of its units.
    pub units: u64,
    /// Whether it has contents from the start, and so needs no zeroing.
    pub is_written: bool,
    /// Whether it is the host's, which may touch it between any two submissions.
    pub is_borrowed: bool,
}

/// How a texture's units map to its layers: unit `level * layers + layer` is one layer of one mip level.
#[derive(Clone, Copy)]
pub(crate) struct TextureShape {
    pub id: TextureId,
    pub layers: u32,
}

impl TextureShape {
    /// Adds a change of layout for some units, with one transition for each mip level among them.
    pub(super) fn add_transitions(
        self,
        barrier: &mut Barrier,
        range: Interval,
        from: Layout,
        to: Layout,
    ) {
        let per_level = u64::from(self.layers);
        let mut unit = range.start;
        while unit < range.end {
            let layer = unit % per_level;
            let layers = (per_level - layer).min(range.end - unit);
            barrier.add_transition(Transition {
                texture: self.id,
                level: (unit / per_level) as u32,
                layer: layer as u32,
                layers: layers as u32,
                from,
                to,
            });
            unit += layers;
        }
    }
}

/// The layout that an access needs. Buffers have none.
#[inline]
pub(super) fn layout_for(is_texture: bool, access: Access) -> Layout {
    if is_texture {
        access.layout()
    } else {
        Layout::Undefined
    }
}
