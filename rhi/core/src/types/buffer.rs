//! The description of a buffer.

flags! {
    /// The ways in which a buffer may be bound. Any buffer can be uploaded to, copied, filled and
    /// read back.
    BufferUsage {
        /// The buffer may be bound as a vertex buffer.
        VERTEX = 0,
        /// The buffer may be bound as an index buffer.
        INDEX = 1,
        /// The buffer may be bound to a `uniform` block.
        UNIFORM = 2,
        /// The buffer may be bound as storage, to a `buffer` block.
        STORAGE = 3,
        /// The buffer may hold the arguments of indirect dispatches and draws.
        INDIRECT = 4,
        /// The buffer may be bound as a [buffer texture](crate::Binding::buffer_texture).
        TEXTURE = 5,
        /// The buffer may be a member of a [bindless table](crate::ResourceTable).
        TABLE = 6,
        /// Shaders may reach the buffer through its [address](crate::Buffer::address).
        ADDRESS = 7,
        /// The buffer may hold the vertices, indices or boxes of a
        /// [`BlasGeometry`](crate::BlasGeometry).
        GEOMETRY = 8,
        /// The buffer may be shared outside rhi, through [`Buffer::export`](crate::Buffer::export)
        /// or with a wgpu host.
        EXPORT = 9,
    }
}

/// A hint of which memory suits a buffer best. It changes speed, never results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Placement {
    /// The memory that the GPU reaches fastest.
    #[default]
    #[doc(alias = "Static", alias = "Immutable")]
    Device,
    /// Memory in which uploads need no GPU copy, for data that is rewritten often and read about
    /// once.
    #[doc(alias = "Dynamic")]
    Upload,
    /// Memory in which readbacks need no GPU copy, for results that are written about once and then
    /// read back.
    Readback,
}

/// The usage, placement and label of a new buffer. A [`BufferUsage`] alone converts to one.
///
/// ```
/// use rhi::{BufferDesc, BufferUsage, Placement};
///
/// # let rhi = rhi::open()?;
/// let desc = BufferDesc::new(BufferUsage::UNIFORM).placement(Placement::Upload).label("camera");
/// let camera = rhi.new_buffer(desc, 64)?;
/// assert_eq!(camera.label(), "camera");
/// assert!(camera.usage().contains(BufferUsage::UNIFORM));
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BufferDesc {
    pub(crate) usage: BufferUsage,
    pub(crate) placement: Placement,
    pub(crate) label: String,
}

impl BufferDesc {
    /// Describes a buffer with this usage.
    pub fn new(usage: BufferUsage) -> Self {
        Self {
            usage,
            placement: Placement::Device,
            label: String::new(),
        }
    }

    setters! {
        /// Hints at which memory suits the buffer best.
        placement(placement: Placement) => placement = placement;
        /// Names the buffer in errors and debuggers.
        label(label: impl Into<String>) => label = label.into();
    }
}

impl From<BufferUsage> for BufferDesc {
    fn from(usage: BufferUsage) -> Self {
        Self::new(usage)
    }
}
