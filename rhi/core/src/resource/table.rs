//! Tables of textures and of buffers.
//!
//! A table is a buffer of indices into the device's heap, as `rhi_shader::spirv` explains. Whatever is put in a slot gets
//! an index of its own, which is free again once no work can reach it.

use super::bindings::{Resource, TextureElement};
use super::referents::Referents;
use super::{
    Binding, BindingKey, Buffer, BufferElement, Held, Reference, Sampler, Subresources, Texture,
};
use crate::backend::{BindingType, Bound, TableKind, ViewUse};
use crate::device::{Device, HandleKind, Named, Slot};
use crate::sync::Role;
use crate::types::Bounds;
use crate::types::{
    BufferDesc, BufferUsage, CUBE_FACES, Filter, FormatUses, SamplerDesc, TextureDesc,
    TextureFormat, TextureSpec, TextureUsage,
};
use rhi_shader::{Feature, Result, SampleType, TextureKind, bail, ensure};
use std::ops::{Range, RangeBounds};
use std::sync::Arc;

const INDEX_SIZE: u64 = size_of::<u32>() as u64;

/// The kind of members, the number of slots and the label of a new [`ResourceTable`].
#[derive(Clone, Debug)]
pub struct ResourceTableDesc {
    pub(crate) kind: TableKind,
    pub(crate) slots: u32,
    pub(crate) label: String,
}

impl ResourceTableDesc {
    /// Describes a bindless table of textures, which shaders sample as floats and all in the shape
    /// `kind`.
    pub fn textures(kind: TextureKind, slots: u32) -> Self {
        Self {
            kind: TableKind::Textures(kind),
            slots,
            label: String::new(),
        }
    }

    /// Describes a bindless table of storage buffers, which shaders only read.
    pub fn buffers(slots: u32) -> Self {
        Self {
            kind: TableKind::Buffers,
            slots,
            label: String::new(),
        }
    }

    setters! {
        /// Names the table in errors.
        label(label: impl Into<String>) => label = label.into();
    }
}

/// A bindless table of textures or of buffers, which shaders index freely as a runtime-sized array.
/// Clones share its slots.
///
/// [`Recorder::update_table`](crate::Recorder::update_table) changes slots in order with all other work, and the table
/// keeps its members alive. An empty slot reads as zeros, and so does an index past the last. A draw costs the same
/// however many members there are.
///
/// A member can be written like any other resource, and uses of the table before and after see what they should. A pass or
/// dispatch that writes a member, or binds it as storage, may use the table too, as long as it does not read that member through it.
///
/// ```
/// # use rhi::Stage;
/// use rhi::{Binding, BufferUsage, Feature, ResourceTableDesc};
///
/// let rhi = rhi::open()?;
/// if !rhi.has(Feature::Bindless) {
///     return Ok(());
/// }
/// let glsl = "#version 460
///     #extension GL_EXT_nonuniform_qualifier : require
///     layout(binding = 0) readonly buffer Member { uint value; } members[];
///     layout(binding = 1) buffer Found { uint values[]; };
///     void main() { values[gl_WorkGroupID.x] = members[gl_WorkGroupID.x].value; }";
/// # let pipeline = rhi.new_compute_pipeline(&rhi::bake::glsl(Stage::Compute, glsl)?)?;
/// # let found = rhi.new_buffer(BufferUsage::STORAGE, 12)?;
/// let table = rhi.new_resource_table(ResourceTableDesc::buffers(100))?;
/// let member = rhi.new_buffer_with(BufferUsage::TABLE, &[42u32])?;
/// let set = rhi.new_shader_resource_bindings([Binding::table(0, &table), Binding::buffer(1, &found)])?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.update_table(&table, [Binding::buffer(1, &member)])?; // Fills slot 1.
/// frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&set).dispatch(3, 1, 1)?;
/// let values = frame.read_back_buffer::<u32>(&found, ..)?;
/// frame.end()?;
/// assert_eq!(values.wait()?, [0, 42, 0]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "bindless")]
pub struct ResourceTable(Arc<Inner>);
handle_traits!(ResourceTable);

struct Inner {
    desc: ResourceTableDesc,
    /// One for each slot, and a last one that stays that of `empty`. The sizes of buffers follow.
    indices: BufferElement,
    referents: Arc<Referents>,
    empty: Member,
    /// For textures that are given without one.
    sampler: Sampler,
}

/// A texture or a buffer with its place in the heap.
pub(crate) struct Member {
    heap_slot: Slot,
    pub resource: MemberResource,
}

pub(crate) enum MemberResource {
    Texture {
        texture: Texture,
        part: Subresources,
        _sampler: Sampler,
    },
    Buffer(BufferElement),
}

impl Member {
    /// The bytes of a buffer, or 0 for a texture.
    pub fn size(&self) -> u32 {
        match &self.resource {
            MemberResource::Buffer(element) => element.range.len() as u32,
            MemberResource::Texture { .. } => 0,
        }
    }

    pub fn heap_index(&self) -> u32 {
        self.heap_slot.number
    }

    fn of_buffer(element: &BufferElement) -> Result<Self> {
        let BufferElement { buffer, range } = element;
        let name = buffer.name();
        let limits = &buffer.device().capabilities.limits;
        buffer.check_usage(BufferUsage::TABLE)?;
        ensure!(
            !range.is_empty(),
            Binding,
            "no bytes of {name} are given; clear the slot instead"
        );
        within_limit!(
            range.len(),
            limits.max_storage_buffer_range,
            "the given size of {name}"
        );
        let start = buffer.span(range.start);
        let alignment = limits.storage_buffer_alignment;
        ensure!(
            start.offset.is_multiple_of(alignment.into()),
            Binding,
            "{name} is given at offset {}; make that a multiple of this device's `storage_buffer_alignment` of {alignment}",
            range.start
        );
        let bound = Bound::Buffer {
            start,
            size: range.len(),
        };
        Self::new(
            buffer.device(),
            bound,
            MemberResource::Buffer(element.clone()),
        )
    }

    fn of_texture(
        element: &TextureElement,
        kind: TextureKind,
        default_sampler: &Sampler,
    ) -> Result<Self> {
        let Some(view) = &element.view else {
            bail!(Binding, "a table holds no sampler without a texture");
        };
        let texture = &view.texture;
        let name = texture.name();
        texture.check_usage(TextureUsage::TABLE)?;
        let spec = view.resolve(ViewUse::Sampled, Some(kind))?;
        ensure!(
            view.sample_type() == SampleType::Float && texture.samples() == 1,
            Binding,
            "{name} holds integers or has several samples, so it cannot be in a table"
        );
        let sampler = element.sampler.as_ref().unwrap_or(default_sampler);
        let state = sampler.state();
        ensure!(
            state.compare.is_none(),
            Binding,
            "{} compares, so it cannot be in a table",
            sampler.name()
        );
        view.check_border(state.border())?;
        if state.is_filtering() {
            let allowed = texture.check_format_allows(FormatUses::FILTER);
            allowed.map_err(|error| error.about("it needs a sampler with `Filter::Nearest`"))?;
        }
        let bound = Bound::Texture {
            view: Some(texture.native_view(&spec)?),
            sampler: Some(sampler.id()),
        };
        let resource = MemberResource::Texture {
            texture: texture.clone(),
            part: view.subresources(&spec),
            _sampler: sampler.clone(),
        };
        Self::new(texture.device(), bound, resource)
    }

    fn new(device: &Arc<Device>, bound: Bound, resource: MemberResource) -> Result<Self> {
        let heap_slot = Slot::new(device, HandleKind::TableMember);
        let limits = &device.capabilities.limits;
        within_limit!(
            heap_slot.number + 1,
            limits.max_table_members,
            "the number of members in all tables"
        );
        // SAFETY: the index is inside the heap. All work that could reach its last member held that, and so is complete.
        device.call("write_heap", |driver| unsafe {
            driver.write_heap(heap_slot.number, bound)
        })?;
        Ok(Self {
            heap_slot,
            resource,
        })
    }

    /// Makes one that is all zeros.
    fn empty(device: &Arc<Device>, kind: TableKind, sampler: &Sampler) -> Result<Self> {
        const LABEL: &str = "empty slot";
        let TableKind::Textures(kind) = kind else {
            // A label gives it a native buffer of its own, so that a read past its end finds no neighbour.
            let desc = BufferDesc::new(BufferUsage::TABLE).label(LABEL);
            return Self::of_buffer(&Buffer::create(device, desc, INDEX_SIZE)?.slice(..).into());
        };
        ensure!(
            kind != TextureKind::Buffer,
            InvalidInput,
            "it cannot hold buffer textures; use `ResourceTableDesc::buffers`"
        );
        let desc = TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 1, 1)
            .usage(TextureUsage::SAMPLED | TextureUsage::TABLE)
            .label(LABEL);
        let is_cube = matches!(kind, TextureKind::Cube | TextureKind::CubeArray);
        let spec = TextureSpec {
            kind,
            layers: if is_cube { CUBE_FACES } else { 1 },
            ..desc.into_spec()
        };
        let element = TextureElement {
            view: Some(Texture::create(device, spec)?.view()),
            sampler: None,
        };
        Self::of_texture(&element, kind, sampler)
    }
}

/// What one binding puts in a table.
pub(crate) struct Filling {
    pub first_slot: u32,
    pub members: Vec<Arc<Member>>,
}

impl ResourceTable {
    /// Makes a table whose indices have yet to be written.
    pub(crate) fn create(device: &Arc<Device>, desc: ResourceTableDesc) -> Result<Self> {
        let name = Named::new("table", &desc.label);
        device.require(Feature::Bindless, name)?;
        let limits = &device.capabilities.limits;
        within_limit!(
            desc.slots,
            limits.max_table_members,
            "the number of slots of {name}"
        );
        let SamplerDesc(state) = Filter::Linear.into();
        let sampler = Sampler::create(device, state)?;
        let empty =
            Member::empty(device, desc.kind, &sampler).map_err(|error| error.about(name))?;
        let halves = if desc.kind == TableKind::Buffers {
            2
        } else {
            1
        };
        let size = halves * (u64::from(desc.slots) + 1) * INDEX_SIZE;
        let indices = Buffer::create_for(Role::Table, device, size, &desc.label)?;
        Ok(Self(Arc::new(Inner {
            indices: indices.slice(..).into(),
            referents: Referents::new(desc.slots),
            empty,
            sampler,
            desc,
        })))
    }

    /// Returns the number of slots in the table.
    pub fn slots(&self) -> u32 {
        self.0.desc.slots
    }

    /// Returns the table's label, which may be empty.
    pub fn label(&self) -> &str {
        &self.0.desc.label
    }

    pub(crate) fn resolve_slots(&self, slots: impl RangeBounds<u32>) -> Result<Range<u32>> {
        let Bounds { start, end } = Bounds::of(slots);
        let end = end.unwrap_or(self.slots().into());
        ensure!(
            start <= end,
            OutOfRange,
            "the slots {start}..{end} end before they start"
        );
        self.indices_of(u32::try_from(start).unwrap_or(u32::MAX), end - start)?;
        Ok(start as u32..end as u32)
    }

    pub(crate) fn desc(&self) -> &ResourceTableDesc {
        &self.0.desc
    }

    pub(crate) fn name(&self) -> Named<'_> {
        Named::new("table", self.label())
    }

    pub(crate) fn indices(&self) -> &BufferElement {
        &self.0.indices
    }

    pub(crate) fn empty(&self) -> &Member {
        &self.0.empty
    }

    pub(crate) fn reference(&self, slot: u32, value: Option<Held>) -> Reference {
        Reference {
            holder: self.0.referents.clone(),
            slot,
            value,
        }
    }

    /// Fails unless these slots exist, and otherwise gives their indices.
    pub(crate) fn indices_of(&self, first: u32, count: u64) -> Result<super::BufferSlice<'_>> {
        let start = u64::from(first);
        let end = start + count;
        ensure!(
            end <= self.slots().into(),
            OutOfRange,
            "{} has {} slots, not {start}..{end}",
            self.name(),
            self.slots()
        );
        Ok(self
            .indices()
            .buffer
            .slice(start * INDEX_SIZE..end * INDEX_SIZE))
    }

    /// Gives the sizes that go with some indices, if it is a table of buffers.
    pub(crate) fn sizes_of<'a>(
        &self,
        indices: super::BufferSlice<'a>,
    ) -> Option<super::BufferSlice<'a>> {
        let half = indices.buffer.size() / 2;
        (self.0.desc.kind == TableKind::Buffers).then(|| {
            indices
                .buffer
                .slice(half + indices.start..half + indices.end)
        })
    }

    /// Gives the indices of all slots, and the one after those.
    pub(crate) fn all_indices(&self) -> super::BufferSlice<'_> {
        self.indices()
            .buffer
            .slice(..(u64::from(self.slots()) + 1) * INDEX_SIZE)
    }

    pub(super) fn check_fills(&self, ty: BindingType) -> Result<()> {
        let own = self.0.desc.kind;
        if let BindingType::Table(wanted) = ty {
            ensure!(
                own == wanted,
                Binding,
                "it takes a table of {wanted:?}, and {} has {own:?}",
                self.name()
            );
        }
        Ok(())
    }

    /// Checks a binding, and gives each of its resources a place in the heap.
    pub(crate) fn admit(&self, binding: &Binding) -> Result<Filling> {
        let BindingKey::Number(first_slot) = binding.key else {
            bail!(Binding, "the slots of a table have numbers, not names");
        };
        binding.check(self.indices().buffer.device())?;
        let mut members = Vec::new();
        match (&binding.resource, self.0.desc.kind) {
            (Resource::Buffers(elements), TableKind::Buffers) => {
                self.indices_of(first_slot, elements.len() as u64)?;
                for element in elements {
                    members.push(Arc::new(Member::of_buffer(element)?));
                }
            }
            (Resource::Textures(elements), TableKind::Textures(kind)) => {
                self.indices_of(first_slot, elements.len() as u64)?;
                for element in elements {
                    members.push(Arc::new(Member::of_texture(
                        element,
                        kind,
                        &self.0.sampler,
                    )?));
                }
            }
            (_, kind) => bail!(Binding, "{} holds only {kind:?}", self.name()),
        }
        Ok(Filling {
            first_slot,
            members,
        })
    }
}
