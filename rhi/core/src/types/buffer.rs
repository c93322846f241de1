//! The description of a buffer.

flags! {
    /// What a buffer may be bound as. Any buffer can be uploaded to, copied, filled and read back.
    BufferUsage {
        /// Vertex attributes.
        VERTEX = 0,
        /// Indices.
        INDEX = 1,
        /// A `uniform` block.
        UNIFORM = 2,
        /// A `buffer` block.
        STORAGE = 3,
        /// The arguments of indirect dispatches and draws.
        INDIRECT = 4,
        /// A [buffer texture](crate::Binding::buffer_texture).
        TEXTURE = 5,
        /// A member of a [table](crate::ResourceTable).
        TABLE = 6,
        /// Reached by shaders through its [address](crate::Buffer::address).
        ADDRESS = 7,
        /// The vertices, indices or boxes of a [`BlasGeometry`](crate::BlasGeometry).
        GEOMETRY = 8,
        /// Used by others too: through [`Buffer::export`](crate::Buffer::export), or by a wgpu host.
        EXPORT = 9,
    }
}

/// A hint of where a buffer is best kept. It changes speed, never results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Placement {
    /// Where the GPU reaches it fastest.
    #[default]
    #[doc(alias = "Static", alias = "Immutable")]
    Device,
    /// Where uploads need no GPU copy: for data that is rewritten often and read about once.
    #[doc(alias = "Dynamic")]
    Upload,
    /// Where readbacks need no GPU copy: for results that are written about once and then read
    /// back.
    Readback,
}

/// The full description of a buffer. A [`BufferUsage`] alone converts to one.
#[derive(Clone, Debug)]
pub struct BufferDesc {
    pub(crate) usage: BufferUsage,
    pub(crate) placement: Placement,
    pub(crate) label: String,
}

impl BufferDesc {
    /// A buffer for these uses.
    pub fn new(usage: BufferUsage) -> Self {
        Self {
            usage,
            placement: Placement::Device,
            label: String::new(),
        }
    }

    setters! {
        /// Hints at where it is best kept.
        placement(placement: Placement) => placement = placement;
        /// Names it in errors and debuggers.
        label(label: impl Into<String>) => label = label.into();
    }
}

impl From<BufferUsage> for BufferDesc {
    fn from(usage: BufferUsage) -> Self {
        Self::new(usage)
    }
}
