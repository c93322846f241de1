//! The objects that a driver is asked to make.

use super::{GraphicsState, RayTracingState, SamplerId, Span, StructureId, ViewId, WorkStage};
use crate::types::native::{ExternalMemory, NativeBuffer};
use crate::types::{AlphaMode, ColorSpace, Swizzle, TextureFormat, WindowSupport};
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use rhi_shader::spirv::{Module, Placement, Sampling};
use rhi_shader::{Entry, Reflection, Result, Stage, TextureKind, TextureType, ensure, error};
use std::collections::HashMap;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

/// The memory behind a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// The fastest for the GPU. Never mapped.
    Device,
    /// The same, for the [heap indices](rhi_shader::spirv::TEXTURE_HEAP) of a table.
    Table,
    /// As fast for the GPU, and mapped for writing if there is such memory.
    Shared,
    /// Written by the CPU, and usable in every way.
    Upload,
    /// Like `Upload`, but small and written only once, so as fast for the GPU as such memory can be.
    Transient,
    /// Written by the CPU while the GPU uses no byte of its allocation, and then only copied from.
    Staging,
    /// Read by the CPU, so cached if possible.
    Readback,
}

/// Where a buffer's memory comes from.
#[derive(Clone, Copy, Debug)]
pub enum Backing<'a> {
    /// A new allocation.
    New(Memory),
    /// The library's own pages, with [`Feature::HostMemory`](crate::Feature::HostMemory). They
    /// outlive the buffer.
    Host(Mapping),
    /// The host's buffer, which is never destroyed. Its offset is the core's concern.
    Borrowed(NativeBuffer),
    /// A new allocation for this buffer alone, which others may use too.
    Exportable,
    /// Memory that another API or process has exported.
    Imported(&'a ExternalMemory),
}

/// A buffer to make.
#[derive(Clone, Copy, Debug)]
pub struct BufferSpec<'a> {
    /// Its size, never 0.
    pub size: u64,
    /// Its memory.
    pub backing: Backing<'a>,
    /// Its name in debuggers. May be empty.
    pub label: &'a str,
}

/// The CPU's address of a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Mapping(pub NonNull<u8>);

// SAFETY: it is only an address; each use of it says why that use is free of races.
unsafe impl Send for Mapping {}
// SAFETY: it is only an address, and sharing it gives no access to the memory.
unsafe impl Sync for Mapping {}

/// What a view is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ViewUse {
    /// Sampling and fetching, of one aspect.
    Sampled,
    /// Loads and stores, of one level.
    Storage,
    /// Drawing to one level. The layers of a volume's view are its slices.
    Attachment,
    /// Giving a pass its shading rates, from one layer of one level.
    ShadingRate,
}

/// A view to make.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ViewSpec {
    /// What it is for.
    pub usage: ViewUse,
    /// Its shape.
    pub kind: TextureKind,
    /// The texture's format, or the same with or without sRGB.
    pub format: TextureFormat,
    /// Its mip levels.
    pub levels: Range<u32>,
    /// Its layers.
    pub layers: Range<u32>,
    /// Whether it is an attachment among whose layers shaders choose. For a volume, that has every slice.
    pub is_layered: bool,
    /// Whether it samples the stencil and not the depth.
    pub is_stencil: bool,
    /// Where a sampled view takes its red, green, blue and alpha from.
    pub swizzle: [Swizzle; 4],
}

/// What one entry of a layout holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BindingType {
    /// A uniform buffer.
    UniformBuffer,
    /// A storage buffer.
    StorageBuffer,
    /// A texture with its sampler.
    SampledTexture(TextureType),
    /// A texture alone.
    Texture(TextureType),
    /// A storage texture, whose format is always known.
    StorageTexture(TextureType),
    /// A sampler alone.
    Sampler,
    /// A buffer whose texels are fetched.
    BufferTexture(TextureType),
    /// A buffer whose texels are loaded and stored, in a format that the shader declares.
    StorageBufferTexture(TextureType),
    /// A table, which is bound as the storage buffer of its heap indices.
    Table(TableKind),
    /// A top-level acceleration structure.
    Structure,
}

/// What the slots of a table hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TableKind {
    /// Sampled textures of one shape.
    Textures(TextureKind),
    /// Storage buffers.
    Buffers,
}

/// A set of [`Stage`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stages(u16);

impl Stages {
    /// Adds a stage.
    pub fn insert(&mut self, stage: Stage) {
        self.0 |= 1 << stage as u8;
    }

    /// Says whether `stage` is in the set.
    pub fn contains(self, stage: Stage) -> bool {
        self.0 >> stage as u8 & 1 == 1
    }

    /// The kind of work that runs these stages, which are those of one pipeline.
    pub fn work_stage(self) -> WorkStage {
        if self.contains(Stage::Compute) {
            WorkStage::Compute
        } else if self.0 >> Stage::RayGeneration as u8 != 0 {
            WorkStage::RayTracing
        } else {
            WorkStage::Graphics
        }
    }

    /// The stages in the set.
    pub fn iter(self) -> impl Iterator<Item = Stage> {
        Stage::ALL
            .into_iter()
            .filter(move |&stage| self.contains(stage))
    }
}

/// What a storage binding has in common with another binding of the same dispatch, where one of
/// them is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sharing {
    /// Nothing that matters.
    #[default]
    None,
    /// The buffer, but no bytes. It has to be declared writable. Layouts have this only on drivers
    /// that [track whole buffers](super::Capabilities::tracks_whole_buffers).
    Buffer,
    /// Bytes or texels. The shader has to be compiled to expect that each store may show through
    /// the other binding.
    Memory,
}

/// One binding of a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayoutEntry {
    /// What it holds.
    pub ty: BindingType,
    /// The length of an array; otherwise 1.
    pub count: u32,
    /// The stages that use it.
    pub stages: Stages,
    /// Whether a shader reads it.
    pub read: bool,
    /// Whether a shader writes it.
    pub written: bool,
    /// What it shares with the other storage bindings of a dispatch.
    pub sharing: Sharing,
    /// Whether a buffer takes a dynamic offset.
    pub dynamic: bool,
    /// The least size of a buffer.
    pub min_size: u64,
    /// The least size of a buffer, with the padding that its block's alignment adds.
    pub padded_size: u64,
    /// The stride of the array that ends the block, if its length follows the bound size.
    pub open_stride: Option<u32>,
    /// Whether a texture or sampler takes part in sampling, rather than only in fetches and size
    /// queries.
    pub sampled: bool,
    /// Whether a texture or sampler takes part in sampling that compares depths.
    pub compared: bool,
    /// Whether the texture's format must be filterable, or the sampler may filter.
    pub filtering: bool,
    /// Whether a texture holds integers, or a sampler meets one that does.
    pub has_integers: bool,
    /// What is bound, if the shader imitates a lookup with it. Only drivers with
    /// [typed filtering](super::Capabilities::typed_filtering) are told.
    pub sampling: Option<Sampling>,
}

/// A resource in a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Bound {
    /// `size` bytes of a buffer.
    Buffer { start: Span, size: u64 },
    /// `size` bytes of a buffer, as whole texels.
    BufferTexture {
        start: Span,
        size: u64,
        format: TextureFormat,
    },
    /// A texture, a sampler, or both.
    Texture {
        view: Option<ViewId>,
        sampler: Option<SamplerId>,
    },
    /// A top-level acceleration structure.
    Structure(StructureId),
}

/// One resource of a set, with its place in the layout.
#[derive(Clone, Copy, Debug)]
pub struct Element<'a> {
    /// The binding number of its entry.
    pub binding: u32,
    /// Its entry.
    pub entry: &'a LayoutEntry,
    /// Its index in that entry's array.
    pub index: u32,
    /// The resource.
    pub bound: Bound,
}

/// Pairs each resource of a set with its place in the layout.
pub fn elements<'a>(
    entries: &'a [LayoutEntry],
    resources: &'a [Bound],
) -> impl Iterator<Item = Element<'a>> {
    let mut binding = 0;
    let mut index = 0;
    resources.iter().map(move |&bound| {
        while index == entries[binding as usize].count {
            binding += 1;
            index = 0;
        }
        let element = Element {
            binding,
            entry: &entries[binding as usize],
            index,
            bound,
        };
        index += 1;
        element
    })
}

/// The most that `max_table_members` may be. A larger heap would take long to make, and much memory on some drivers.
pub const MAX_TABLE_MEMBERS: u32 = 1 << 18;

/// The most queries in one set, which is wgpu's limit.
pub const MAX_QUERIES: u32 = 4096;

/// What queries measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryKind {
    /// The time on the GPU's clock.
    Timestamp,
    /// How many samples passed, or just whether any did.
    Occlusion,
    /// The bytes that an acceleration structure would take once it is compacted.
    CompactedSize,
}

/// A pipeline to compile.
#[derive(Debug)]
pub struct PipelineSpec<'a> {
    /// Its name in debuggers. May be empty.
    pub label: &'a str,
    /// Its stages, in order.
    pub stages: Vec<StageSpec<'a>>,
    /// The entries of each set.
    pub sets: Vec<&'a [LayoutEntry]>,
    /// Bytes of push constants, a multiple of 4.
    pub push_constant_size: u32,
    /// The state of a graphics pipeline.
    pub graphics: Option<&'a GraphicsState>,
    /// The groups and records of a ray-tracing pipeline.
    pub ray_tracing: Option<&'a RayTracingState>,
    /// The size that the subgroups of a compute pipeline have to have.
    pub subgroup_size: Option<u32>,
    /// Whether it has tables. The driver then binds its heap as one more set, after the others.
    pub has_tables: bool,
    /// Whether the program goes on meanwhile, so that it matters more to leave the driver free than to finish soon.
    pub is_in_background: bool,
}

/// One stage of a [`PipelineSpec`].
#[derive(Debug)]
pub struct StageSpec<'a> {
    /// The shader as baked.
    pub entry: &'a Entry,
    /// Its SPIR-V with every constant fixed.
    pub specialized: &'a Module,
    /// The reflection of the specialized SPIR-V.
    pub reflection: &'a Reflection,
    /// The bit pattern of each constant that was given, by id.
    pub constants: &'a HashMap<u32, u64>,
    /// Where each reflected resource is bound; `None` if it is unused.
    pub resources: Vec<Option<Placement>>,
    /// Whether each reflected resource shares [memory](Sharing::Memory) with another.
    pub aliased: Vec<bool>,
    /// Where the loose uniforms are bound.
    pub loose_uniforms: Option<Placement>,
}

impl PipelineSpec<'_> {
    /// The stage whose positions are rasterized; `None` for compute.
    pub fn last_geometric_stage(&self) -> Option<Stage> {
        self.stages
            .iter()
            .map(|stage| stage.reflection.stage)
            .rfind(|stage| stage.precedes_rasterization())
    }
}

impl StageSpec<'_> {
    /// The SPIR-V, specialized and with its resources in place.
    pub fn module(&self) -> Result<Module> {
        let mut module = self.specialized.clone();
        if self.aliased.contains(&true) {
            module.mark_aliased(&self.aliased);
        }
        module.place_resources(&self.resources, self.loose_uniforms)?;
        Ok(module)
    }
}

/// What a window gives when it is asked for an image.
pub enum NextImage<T> {
    /// The image.
    Ready(T),
    /// None, until the surface has been configured again.
    Outdated,
    /// None for now, though the surface still fits the window.
    Hidden,
}

impl<T> NextImage<T> {
    /// Converts the image, if there is one.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> NextImage<U> {
        match self {
            Self::Ready(image) => NextImage::Ready(convert(image)),
            Self::Outdated => NextImage::Outdated,
            Self::Hidden => NextImage::Hidden,
        }
    }
}

/// A surface to make.
#[derive(Clone)]
#[expect(missing_docs, reason = "the setters of `SwapchainDesc` describe these")]
pub struct SurfaceSpec {
    pub window: Arc<dyn Window>,
    /// The formats that will do, best first.
    pub formats: Vec<TextureFormat>,
    pub color_space: ColorSpace,
    pub alpha_mode: AlphaMode,
    pub frame_latency: u32,
}

impl SurfaceSpec {
    /// The first of the wanted formats that the window takes.
    pub fn choose_format(&self, support: &WindowSupport) -> Result<TextureFormat> {
        let space = self.color_space;
        let offered = support.formats(space);
        ensure!(
            !offered.is_empty(),
            Unsupported,
            "the window shows {:?}, not {space:?}; see `Rhi::window_support`",
            support.color_spaces()
        );
        let chosen = self
            .formats
            .iter()
            .copied()
            .find(|format| offered.contains(format));
        chosen.ok_or_else(|| {
            error!(
                Unsupported,
                "the window takes {offered:?}, not {:?}", self.formats
            )
        })
    }
}

/// A window that a surface keeps alive.
pub trait Window: HasWindowHandle + HasDisplayHandle + Send + Sync {}
impl<T: HasWindowHandle + HasDisplayHandle + Send + Sync> Window for T {}
