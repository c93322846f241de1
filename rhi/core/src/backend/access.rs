use super::TextureId;

bitflags::bitflags! {
    /// Ways in which work touches a resource.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Access: u32 {
        /// Arguments of an indirect dispatch or draw.
        const INDIRECT = 1 << 0;
        /// Indices of a draw.
        const INDEX = 1 << 1;
        /// Vertices of a draw.
        const VERTEX = 1 << 2;
        /// A uniform buffer of a dispatch.
        const COMPUTE_UNIFORM = 1 << 3;
        /// A sampled texture of a dispatch.
        const COMPUTE_SAMPLED = 1 << 4;
        /// Storage that a dispatch only reads.
        const COMPUTE_READ = 1 << 5;
        /// Storage that a dispatch writes, and may read.
        const COMPUTE_WRITE = 1 << 6;
        /// A uniform buffer of a draw.
        const GRAPHICS_UNIFORM = 1 << 7;
        /// A sampled texture of a draw.
        const GRAPHICS_SAMPLED = 1 << 8;
        /// Storage that a draw only reads.
        const GRAPHICS_READ = 1 << 9;
        /// Storage that a draw writes, and may read.
        const GRAPHICS_WRITE = 1 << 10;
        /// The source of a transfer.
        const COPY_READ = 1 << 11;
        /// The destination of a transfer.
        const COPY_WRITE = 1 << 12;
        /// A colour attachment, or the target of its resolve.
        const COLOR = 1 << 13;
        /// A depth and stencil attachment, or the target of its resolve.
        const DEPTH = 1 << 14;
        /// The host reads it once the submission is complete.
        const HOST_READ = 1 << 15;
        /// It is shown in a window.
        const PRESENT = 1 << 16;
        /// Code outside the library does anything to it.
        const EXTERNAL = 1 << 17;

        /// Every access that writes.
        const WRITES = Self::SHADER_WRITES.bits() | Self::COPY_WRITE.bits() | Self::COLOR.bits()
            | Self::DEPTH.bits() | Self::EXTERNAL.bits();
        /// Writes to storage.
        const SHADER_WRITES = Self::COMPUTE_WRITE.bits() | Self::GRAPHICS_WRITE.bits();
    }
}

impl Access {
    /// Does any of these accesses write?
    #[inline]
    pub fn writes(self) -> bool {
        self.intersects(Self::WRITES)
    }

    /// Names the first of these accesses in a message.
    pub(crate) fn describe(self) -> &'static str {
        match self.iter().next().unwrap_or_default() {
            Self::INDIRECT => "indirect arguments",
            Self::INDEX => "indices",
            Self::VERTEX => "vertices",
            Self::COMPUTE_UNIFORM | Self::GRAPHICS_UNIFORM => "a uniform buffer",
            Self::COMPUTE_SAMPLED | Self::GRAPHICS_SAMPLED => "a sampled texture",
            Self::COMPUTE_READ | Self::GRAPHICS_READ => "storage that is only read",
            Self::COMPUTE_WRITE | Self::GRAPHICS_WRITE => "storage that is written",
            Self::COLOR | Self::DEPTH => "an attachment",
            _ => "part of a transfer",
        }
    }

    /// The layout that a texture needs for this access.
    pub fn layout(self) -> Layout {
        match self {
            Self::COMPUTE_SAMPLED | Self::GRAPHICS_SAMPLED => Layout::Sampled,
            Self::COPY_READ => Layout::CopySource,
            Self::COPY_WRITE => Layout::CopyDestination,
            Self::COLOR | Self::DEPTH => Layout::Attachment,
            Self::PRESENT => Layout::Present,
            _ => Layout::General,
        }
    }
}

/// How a texture's memory is arranged. Changing this counts as a write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// Never used. Buffers stay in this.
    #[default]
    Undefined,
    /// For storage and for native commands.
    General,
    /// For sampling.
    Sampled,
    /// For the source of a transfer.
    CopySource,
    /// For the destination of a transfer.
    CopyDestination,
    /// For drawing to.
    Attachment,
    /// For showing in a window.
    Present,
    /// As the host hands a wrapped texture to each frame.
    HostEntry,
    /// As the host wants a wrapped texture back.
    HostExit,
}

/// Makes all earlier work of the kinds in `before` finish, and be seen by all later work of the kinds in `after`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Barrier {
    /// Earlier accesses.
    pub before: Access,
    /// Later accesses.
    pub after: Access,
    /// Changes of layout, which happen between the two.
    pub transitions: Vec<Transition>,
}

impl Barrier {
    /// A barrier with no transitions.
    pub fn new(before: Access, after: Access) -> Self {
        Self {
            before,
            after,
            transitions: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, before: Access, after: Access) {
        self.before |= before;
        self.after |= after;
    }

    /// Adds a transition, joining it to the last if it continues that one's layers.
    pub(crate) fn add_transition(&mut self, next: Transition) {
        match self.transitions.last_mut() {
            Some(last)
                if next
                    == (Transition {
                        layer: last.layer + last.layers,
                        layers: next.layers,
                        ..*last
                    }) =>
            {
                last.layers += next.layers;
            }
            _ => self.transitions.push(next),
        }
    }
}

/// A change of layout of some layers of one mip level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    /// The texture.
    pub texture: TextureId,
    /// The mip level.
    pub level: u32,
    /// The first layer.
    pub layer: u32,
    /// The number of layers.
    pub layers: u32,
    /// The layout before.
    pub from: Layout,
    /// The layout after.
    pub to: Layout,
}
