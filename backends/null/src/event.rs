//! What a [`Monitor`](crate::Monitor) records.

use rhi_core::backend::{Access, Layout, Sharing, Transfer};
use std::ops::Range;

/// Names a native buffer or texture. Unlike the core's ids, numbers are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResourceNumber(pub(crate) u64);

/// Part of a native buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bytes {
    /// The buffer.
    pub buffer: ResourceNumber,
    /// The bytes, counted from its start.
    pub range: Range<u64>,
}

/// One layer of one mip level, or a whole level of a volume. It is the least that has a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subresource {
    /// The texture.
    pub texture: ResourceNumber,
    /// The mip level.
    pub level: u32,
    /// The layer, which is 0 in a volume.
    pub layer: u32,
    /// Its number of texels along each axis.
    pub size: [u32; 3],
}

impl Subresource {
    /// Gives all its texels.
    pub fn whole(self) -> Texels {
        Texels {
            subresource: self,
            origin: [0; 3],
            size: self.size,
        }
    }
}

/// A box of texels. Only in a volume is it more than one slice deep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texels {
    /// What it lies in.
    pub subresource: Subresource,
    /// The first texel.
    pub origin: [u32; 3],
    /// The number of texels along each axis.
    pub size: [u32; 3],
}

/// Memory on the device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// Part of a buffer.
    Buffer(Bytes),
    /// Part of a texture.
    Texture(Texels),
}

impl Place {
    /// Gives the buffer or the texture that it is part of.
    pub fn resource(&self) -> ResourceNumber {
        match self {
            Self::Buffer(bytes) => bytes.buffer,
            Self::Texture(texels) => texels.subresource.texture,
        }
    }
}

/// One access of the GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Use {
    /// The memory.
    pub place: Place,
    /// What is done to it.
    pub access: Access,
    /// What the binding's layout says that it shares with other bindings, if this is a binding.
    pub sharing: Sharing,
    /// Whether it is only reachable, through a table. Work that writes such memory promises not to read it in that way.
    pub is_through_table: bool,
}

/// A barrier's change to the layout of one subresource.
#[derive(Clone, Copy, Debug)]
pub struct LayoutChange {
    /// What changes.
    pub subresource: Subresource,
    /// The layout that the barrier expects.
    pub from: Layout,
    /// The layout that it leaves.
    pub to: Layout,
}

/// What a piece of [`Work`] is.
#[derive(Clone, Copy, Debug)]
pub enum WorkKind {
    /// A copy or a fill, as the driver got it.
    Transfer(Transfer),
    /// A dispatch or a trace.
    Dispatch {
        /// Whether its shader was compiled to expect bindings that overlap.
        is_aliased: bool,
    },
    /// A whole render pass.
    Pass,
    /// Work on an acceleration structure.
    Build,
}

/// Accesses that nothing orders among themselves.
#[derive(Clone, Debug)]
pub struct Work {
    /// The label of its innermost debug group, or nothing.
    pub label: String,
    /// What it is.
    pub kind: WorkKind,
    /// All the memory that it touches, staging and scratch included.
    pub uses: Vec<Use>,
}

/// One thing that happened on a device.
#[derive(Clone, Debug)]
pub enum Event {
    /// A barrier was submitted.
    Barrier {
        /// The earlier accesses.
        before: Access,
        /// The later accesses.
        after: Access,
        /// The changes of layout between the two.
        transitions: Vec<LayoutChange>,
    },
    /// Work was submitted.
    Work(Work),
    /// All that was submitted so far got a serial.
    Submitted {
        /// That serial.
        serial: u64,
    },
    /// The core learned that more work is complete.
    Completed {
        /// The last complete serial.
        serial: u64,
    },
    /// The CPU read a buffer, through its mapping or through the driver.
    CpuRead(Bytes),
    /// The CPU wrote a buffer, likewise.
    CpuWrite(Bytes),
    /// A native buffer or texture was destroyed.
    Destroyed(ResourceNumber),
}
