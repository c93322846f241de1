//! The buffers and textures that a segment keeps alive, and its claims on them.

use super::slot_index::SlotIndex;
use crate::backend::Access;
use crate::resource::{Area, Buffer, BufferSlice, ShaderResourceBindings, Subresources, Texture};
use crate::sync::{
    Claim, ClaimMark, Conflict, Contents, Description, Patch, ResourceIndex, ResourceKey,
    TextureShape, Tracker,
};
use rhi_shader::{Error, Feature, Result, error};
use std::sync::Arc;

index_type! {
    /// A position in [`Resources::sets`].
    pub(super) SetIndex
}

/// Says how to part two uses of a texture.
fn remedy_for_texture(texture: &Texture, is_sampled: bool) -> &'static str {
    let has_parts = texture.levels() > 1 || texture.layers() > 1;
    let features = texture.device().capabilities.features;
    if has_parts && !is_sampled {
        "use other levels or layers, or a second texture"
    } else if has_parts && features.contains(Feature::TextureViews) {
        "a binding has every level and layer unless it is narrowed, so bind a `Texture::view` \
         without those that are written, or a copy in a second texture"
    } else {
        "bind a copy in a second texture"
    }
}

/// What keeps a resource alive.
#[derive(Clone, Copy)]
enum Holder {
    /// One of [`Resources::buffers`].
    Buffer(u32),
    /// One of [`Resources::textures`].
    Texture(u32),
    /// Leaving a buffer to its set saves touching the buffer's handle.
    Set(SetIndex),
    /// One of the handles in [`Resources::shared`], counted through all its lists. That saves the same.
    Shared(u32),
}

/// A handle in a list that several segments hold.
#[derive(Clone)]
pub(super) enum OwnedHandle {
    Buffer(Buffer),
    Texture(Texture),
}

struct SharedHandles {
    /// The number of handles in the lists before it.
    first: u32,
    handles: Arc<[OwnedHandle]>,
}

/// The handle of a resource.
pub(crate) enum Handle<'a> {
    Buffer(&'a Buffer),
    Texture(&'a Texture),
}

#[derive(Default)]
pub(crate) struct Resources {
    pub tracker: Tracker,
    /// The binding sets that the segment holds.
    pub sets: Vec<ShaderResourceBindings>,
    buffers: Vec<Buffer>,
    textures: Vec<Texture>,
    shared: Vec<SharedHandles>,
    /// One for each of the tracker's resources.
    holders: Vec<Holder>,
    pub(super) index: SlotIndex,
    /// The number of the frame that the segment belongs to, if it does.
    pub frame: Option<u64>,
    epoch: u64,
}

impl Resources {
    #[inline(always)]
    fn track(
        &mut self,
        key: ResourceKey,
        texture: Option<TextureShape>,
        holder: impl FnOnce(&mut Self) -> Holder,
    ) -> ResourceIndex {
        let candidate = self.index.candidate(key.slot);
        if let Some(known) = candidate.and_then(|position| self.tracker.find_at(position, key)) {
            return known;
        }
        let resource = self.tracker.add_resource(key, texture);
        self.index.insert(key.slot, resource.get());
        let holder = holder(self);
        self.holders.push(holder);
        resource
    }

    /// Holds a buffer of this device from now on.
    #[inline]
    pub(super) fn track_buffer(&mut self, buffer: &Buffer) -> ResourceIndex {
        self.track(buffer.key(), None, |resources| {
            resources.buffers.push(buffer.clone());
            Holder::Buffer(resources.buffers.len() as u32 - 1)
        })
    }

    /// Does the same for a buffer that one of the sets holds.
    #[inline(always)]
    pub(super) fn track_buffer_of_set(&mut self, key: ResourceKey, set: SetIndex) -> ResourceIndex {
        self.track(key, None, |_| Holder::Set(set))
    }

    /// Holds a texture that the segment [may use](Texture::check_user) from now on.
    pub(super) fn track_texture(&mut self, texture: &Texture) -> ResourceIndex {
        self.track(texture.key(), Some(texture.shape()), |resources| {
            resources.textures.push(texture.clone());
            Holder::Texture(resources.textures.len() as u32 - 1)
        })
    }

    /// Holds a list of this device's handles from now on, and gives the number of its first.
    pub(super) fn hold_shared(&mut self, handles: &Arc<[OwnedHandle]>) -> u32 {
        let last = self.shared.last();
        let first = last.map_or(0, |last| last.first + last.handles.len() as u32);
        self.shared.push(SharedHandles {
            first,
            handles: handles.clone(),
        });
        first
    }

    /// Tracks the resource whose handle has this number among the shared ones.
    #[inline(always)]
    pub(super) fn track_shared(
        &mut self,
        key: ResourceKey,
        texture: Option<TextureShape>,
        number: u32,
    ) -> ResourceIndex {
        self.track(key, texture, |_| Holder::Shared(number))
    }

    pub fn handle(&self, resource: ResourceIndex) -> Handle<'_> {
        match self.holders[resource.get()] {
            Holder::Buffer(index) => Handle::Buffer(&self.buffers[index as usize]),
            Holder::Texture(index) => Handle::Texture(&self.textures[index as usize]),
            Holder::Shared(number) => {
                let later_lists = self.shared.partition_point(|list| list.first <= number);
                let list = &self.shared[later_lists - 1];
                match &list.handles[(number - list.first) as usize] {
                    OwnedHandle::Buffer(buffer) => Handle::Buffer(buffer),
                    OwnedHandle::Texture(texture) => Handle::Texture(texture),
                }
            }
            Holder::Set(set) => {
                Handle::Buffer(self.sets[set.get()].buffer(self.tracker.key(resource)))
            }
        }
    }

    /// The handle of a resource that is known to be a buffer.
    pub fn buffer(&self, resource: ResourceIndex) -> &Buffer {
        match self.handle(resource) {
            Handle::Buffer(buffer) => buffer,
            Handle::Texture(_) => unreachable!("the index came from a buffer"),
        }
    }

    pub fn describe(&self, resource: ResourceIndex) -> Description {
        match self.handle(resource) {
            Handle::Buffer(buffer) => buffer.description(),
            Handle::Texture(texture) => texture.description(),
        }
    }

    /// Adds a use to the open operation.
    #[inline(always)]
    pub(super) fn claim(&mut self, claim: &Claim) -> Result<()> {
        self.tracker
            .claim(claim)
            .map_err(|conflict| self.explain(claim.resource, claim.access, conflict))
    }

    pub(super) fn claim_buffer(
        &mut self,
        slice: BufferSlice<'_>,
        access: Access,
        contents: Contents,
    ) -> Result<()> {
        let range = slice.range();
        if range.is_empty() {
            return Ok(());
        }
        let resource = self.track_buffer(slice.buffer);
        self.claim(&Claim {
            resource,
            range,
            access,
            contents,
        })
    }

    pub(super) fn claim_texture(
        &mut self,
        texture: &Texture,
        part: &Subresources,
        access: Access,
        contents: Contents,
    ) -> Result<()> {
        let resource = self.track_texture(texture);
        for range in texture.unit_ranges(part) {
            self.claim(&Claim {
                resource,
                range,
                access,
                contents,
            })?;
        }
        Ok(())
    }

    /// Claims the source of a transfer.
    pub(super) fn claim_texels_to_read(&mut self, area: Area<'_>) -> Result<()> {
        self.claim_texture(
            area.texture,
            &area.subresources(),
            Access::COPY_READ,
            Contents::Needed,
        )
    }

    /// Claims the destination of a transfer, as a patch unless it fills its layers.
    pub(super) fn claim_texels_to_write(&mut self, area: Area<'_>) -> Result<()> {
        let texture = area.texture;
        if area.is_whole() {
            return self.claim_texture(
                texture,
                &area.subresources(),
                Access::COPY_WRITE,
                Contents::Overwritten,
            );
        }
        let mut patch = Patch {
            origin: area.texels.origin,
            size: area.texels.size,
        };
        if !texture.is_volume() {
            patch.origin[2] = 0;
            patch.size[2] = 1;
        }
        let resource = self.track_texture(texture);
        for range in texture.unit_ranges(&area.subresources()) {
            let claimed = self.tracker.claim_patch(resource, range, patch);
            claimed.map_err(|conflict| self.explain(resource, Access::COPY_WRITE, conflict))?;
        }
        Ok(())
    }

    #[cold]
    fn explain(&self, resource: ResourceIndex, access: Access, Conflict(other): Conflict) -> Error {
        let (name, remedy) = match self.handle(resource) {
            Handle::Buffer(buffer) => (
                buffer.name(),
                "use slices that do not overlap, or a second pass",
            ),
            Handle::Texture(texture) if other == access => {
                return error!(UsageConflict, "{} is attached twice", texture.name());
            }
            Handle::Texture(texture)
                if other == Access::DEPTH && Access::SAMPLED.contains(access) =>
            {
                (
                    texture.name(),
                    "make the attachment `read_only`, or use a second texture or pass",
                )
            }
            Handle::Texture(texture)
                if other == Access::COLOR
                    && Access::SAMPLED.contains(access)
                    && texture.levels() == 1
                    && texture.layers() == 1 =>
            {
                (
                    texture.name(),
                    "make the attachment an `input`, or bind a copy in a second texture",
                )
            }
            Handle::Texture(texture) => {
                let is_sampled = (access | other).intersects(Access::SAMPLED);
                (texture.name(), remedy_for_texture(texture, is_sampled))
            }
        };
        error!(
            UsageConflict,
            "{name} is used as {} and as {} in one dispatch or render pass; {remedy}",
            other.describe(),
            access.describe()
        )
    }

    #[inline]
    pub(super) fn commit(&mut self) -> u32 {
        self.epoch += 1;
        self.tracker.commit()
    }

    pub(super) fn roll_back(&mut self, mark: ClaimMark) {
        self.epoch += 1;
        self.tracker.roll_back(mark);
    }

    /// A number that changes whenever claims of the open operation are gone.
    #[inline]
    pub(super) fn epoch(&self) -> u64 {
        self.epoch
    }

    pub(super) fn clear(&mut self) {
        self.tracker.clear();
        self.sets.clear();
        self.buffers.clear();
        self.textures.clear();
        self.shared.clear();
        self.holders.clear();
        self.index.clear();
    }
}
