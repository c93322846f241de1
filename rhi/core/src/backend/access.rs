//! The ways in which work touches memory, and the barriers between them.

use super::TextureId;

/// The shaders that one kind of work runs. Barriers do not tell the shaders of a draw apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkStage {
    /// The shader of a dispatch.
    Compute,
    /// Any shader of a draw.
    Graphics,
    /// Any shader of a trace.
    RayTracing,
}

/// What a shader does with a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShaderUse {
    /// It reads a uniform buffer.
    Uniform,
    /// It samples a texture, or fetches from it.
    Sampled,
    /// It only reads storage.
    StorageRead,
    /// It writes storage, and may read it.
    StorageWrite,
    /// It traces rays through an acceleration structure.
    Structure,
}

/// One access of a shader. Each stage can make each kind, so a new stage is only a new value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShaderAccess {
    /// Which shaders make it.
    pub stage: WorkStage,
    /// What they do.
    pub kind: ShaderUse,
}

const STAGES: [WorkStage; 3] = [
    WorkStage::Compute,
    WorkStage::Graphics,
    WorkStage::RayTracing,
];
const KINDS: [ShaderUse; 5] = [
    ShaderUse::Uniform,
    ShaderUse::Sampled,
    ShaderUse::StorageRead,
    ShaderUse::StorageWrite,
    ShaderUse::Structure,
];
/// From this bit on, each stage has a bit for each kind. The accesses below imply their stage.
const FIRST_SHADER_BIT: u32 = 16;

const fn shader_bit(stage: WorkStage, kind: ShaderUse) -> u32 {
    1 << (FIRST_SHADER_BIT + stage as u32 * KINDS.len() as u32 + kind as u32)
}

const fn in_every_stage(kind: ShaderUse) -> u32 {
    let mut bits = 0;
    let mut stage = 0;
    while stage < STAGES.len() {
        bits |= shader_bit(STAGES[stage], kind);
        stage += 1;
    }
    bits
}

bitflags::bitflags! {
    /// A set of ways in which work touches a resource.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Access: u32 {
        /// Arguments of an indirect dispatch or draw.
        const INDIRECT = 1 << 0;
        /// Indices of a draw.
        const INDEX = 1 << 1;
        /// Vertices of a draw.
        const VERTEX = 1 << 2;
        /// The source of a transfer.
        const COPY_READ = 1 << 3;
        /// The destination of a transfer.
        const COPY_WRITE = 1 << 4;
        /// A colour attachment, or the target of its resolve.
        const COLOR = 1 << 5;
        /// A depth and stencil attachment, or the target of its resolve.
        const DEPTH = 1 << 6;
        /// A depth and stencil attachment that is only tested against.
        const DEPTH_READ = 1 << 7;
        /// The CPU reads it once the submission is complete.
        const CPU_READ = 1 << 8;
        /// It is shown in a window.
        const PRESENT = 1 << 9;
        /// The host's own code does anything to it.
        const EXTERNAL = 1 << 10;
        /// The shading rates of a pass.
        const SHADING_RATE = 1 << 11;
        /// The geometry, the instances or another structure from which an acceleration structure is made.
        const BUILD_READ = 1 << 12;
        /// An acceleration structure that is being made, or the scratch memory for that.
        const BUILD_WRITE = 1 << 13;

        /// A uniform buffer of a dispatch.
        const COMPUTE_UNIFORM = shader_bit(WorkStage::Compute, ShaderUse::Uniform);
        /// A sampled texture of a dispatch.
        const COMPUTE_SAMPLED = shader_bit(WorkStage::Compute, ShaderUse::Sampled);
        /// Storage that a dispatch only reads.
        const COMPUTE_READ = shader_bit(WorkStage::Compute, ShaderUse::StorageRead);
        /// Storage that a dispatch writes, and may read.
        const COMPUTE_WRITE = shader_bit(WorkStage::Compute, ShaderUse::StorageWrite);
        /// A uniform buffer of a draw.
        const GRAPHICS_UNIFORM = shader_bit(WorkStage::Graphics, ShaderUse::Uniform);
        /// A sampled texture of a draw.
        const GRAPHICS_SAMPLED = shader_bit(WorkStage::Graphics, ShaderUse::Sampled);
        /// Storage that a draw only reads.
        const GRAPHICS_READ = shader_bit(WorkStage::Graphics, ShaderUse::StorageRead);
        /// Storage that a draw writes, and may read.
        const GRAPHICS_WRITE = shader_bit(WorkStage::Graphics, ShaderUse::StorageWrite);
        /// A uniform buffer of a trace.
        const RAY_UNIFORM = shader_bit(WorkStage::RayTracing, ShaderUse::Uniform);
        /// A sampled texture of a trace.
        const RAY_SAMPLED = shader_bit(WorkStage::RayTracing, ShaderUse::Sampled);
        /// Storage that a trace only reads.
        const RAY_READ = shader_bit(WorkStage::RayTracing, ShaderUse::StorageRead);
        /// Storage that a trace writes, and may read.
        const RAY_WRITE = shader_bit(WorkStage::RayTracing, ShaderUse::StorageWrite);
        /// An acceleration structure of a dispatch.
        const COMPUTE_STRUCTURE = shader_bit(WorkStage::Compute, ShaderUse::Structure);
        /// An acceleration structure of a draw.
        const GRAPHICS_STRUCTURE = shader_bit(WorkStage::Graphics, ShaderUse::Structure);
        /// An acceleration structure of a trace.
        const RAY_STRUCTURE = shader_bit(WorkStage::RayTracing, ShaderUse::Structure);
    }
}

impl Access {
    /// Uniform buffers, in any stage.
    pub const UNIFORMS: Self = Self::from_bits_retain(in_every_stage(ShaderUse::Uniform));
    /// Sampled textures, in any stage.
    pub const SAMPLED: Self = Self::from_bits_retain(in_every_stage(ShaderUse::Sampled));
    /// Storage that is only read, in any stage.
    pub const STORAGE_READS: Self = Self::from_bits_retain(in_every_stage(ShaderUse::StorageRead));
    /// Acceleration structures, in any stage.
    pub const STRUCTURES: Self = Self::from_bits_retain(in_every_stage(ShaderUse::Structure));
    /// Writes to storage, in any stage.
    pub const SHADER_WRITES: Self = Self::from_bits_retain(in_every_stage(ShaderUse::StorageWrite));
    /// Both sides of a transfer.
    pub const COPIES: Self = Self::COPY_READ.union(Self::COPY_WRITE);
    /// Every access that writes.
    pub const WRITES: Self = Self::SHADER_WRITES
        .union(Self::BUILD_WRITE)
        .union(Self::COPY_WRITE)
        .union(Self::COLOR)
        .union(Self::DEPTH)
        .union(Self::EXTERNAL);

    /// Says whether any of these accesses writes.
    #[inline]
    pub fn writes(self) -> bool {
        self.intersects(Self::WRITES)
    }

    /// Takes a single access apart, if it is a shader's.
    #[inline]
    pub fn as_shader(self) -> Option<ShaderAccess> {
        let position = self.bits().trailing_zeros().checked_sub(FIRST_SHADER_BIT)? as usize;
        Some(ShaderAccess {
            stage: *STAGES.get(position / KINDS.len())?,
            kind: KINDS[position % KINDS.len()],
        })
    }

    /// Names the first of these accesses in a message.
    pub(crate) fn describe(self) -> &'static str {
        let first = self.iter().next().unwrap_or_default();
        if let Some(shader) = first.as_shader() {
            return match shader.kind {
                ShaderUse::Uniform => "a uniform buffer",
                ShaderUse::Sampled => "a sampled texture",
                ShaderUse::StorageRead => "storage that is only read",
                ShaderUse::StorageWrite => "storage that is written",
                ShaderUse::Structure => "an acceleration structure",
            };
        }
        match first {
            Self::INDIRECT => "indirect arguments",
            Self::INDEX => "indices",
            Self::VERTEX => "vertices",
            Self::COLOR | Self::DEPTH => "an attachment",
            Self::DEPTH_READ => "a read-only attachment",
            Self::SHADING_RATE => "shading rates",
            _ => "part of a transfer",
        }
    }

    /// Gives the layout that a texture needs for these accesses.
    #[inline]
    pub fn layout(self) -> Layout {
        match self {
            Self::COPY_READ => Layout::CopySource,
            Self::COPY_WRITE => Layout::CopyDestination,
            Self::COLOR | Self::DEPTH => Layout::Attachment,
            Self::PRESENT => Layout::Present,
            _ if self.intersects(Self::SAMPLED | Self::DEPTH_READ) => Layout::Sampled,
            _ => Layout::General,
        }
    }
}

impl From<ShaderAccess> for Access {
    fn from(access: ShaderAccess) -> Self {
        Self::from_bits_retain(shader_bit(access.stage, access.kind))
    }
}

/// How a texture's memory is arranged. Changing this counts as a write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// For contents that do not matter. Buffers stay in this.
    #[default]
    Undefined,
    /// For storage and for native commands.
    General,
    /// For sampling, and for read-only depth and stencil attachments.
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
    /// The earlier accesses.
    pub before: Access,
    /// The later accesses.
    pub after: Access,
    /// The changes of layout, which happen between the two.
    pub transitions: Vec<Transition>,
}

impl Barrier {
    /// Makes a barrier with no transitions.
    pub fn new(before: Access, after: Access) -> Self {
        Self {
            before,
            after,
            transitions: Vec::new(),
        }
    }

    /// Says whether no later work waits for it.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.after.is_empty()
    }

    #[inline]
    pub(crate) fn add(&mut self, before: Access, after: Access) {
        self.before |= before;
        self.after |= after;
    }

    /// Adds a transition, and joins it to the last one if it continues that one's layers.
    pub(crate) fn add_transition(&mut self, next: Transition) {
        if let Some(last) = self.transitions.last_mut() {
            let continuation = Transition {
                layer: last.layer + last.layers,
                layers: next.layers,
                ..*last
            };
            if next == continuation {
                last.layers += next.layers;
                return;
            }
        }
        self.transitions.push(next);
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
    /// The layout before. It may be [`Layout::Undefined`] whatever the real one is, to throw the contents away.
    pub from: Layout,
    /// The layout after.
    pub to: Layout,
}
