//! The handles that a segment keeps alive, and their tracks.

use super::table::Table;
use super::tracker::{Conflict, Tracker};
use crate::backend::Access;
use crate::device::{Device, Key, Named};
use crate::pipeline::SetLayout;
use crate::resource::{Prepared, Provenance, Subresources};
use crate::{Buffer, Error, Result, ShaderResourceBindings, Texture, ensure, error};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) struct BufferUse {
    pub key: Key,
    pub track: u32,
    holder: Holder,
}

/// What keeps a buffer alive. Leaving that to a set saves touching the buffer's handle.
enum Holder {
    Handle(Buffer),
    /// A position in [`Resources::sets`].
    Set(u32),
}

impl Table<BufferUse> {
    #[inline(always)]
    fn track(&mut self, tracker: &mut Tracker, key: Key, holder: impl FnOnce() -> Holder) -> u32 {
        if let Some(position) = self.find(key.index, |known| known.key.birth == key.birth) {
            return self.items[position as usize].track;
        }
        let track = tracker.add_track(None);
        self.insert(
            key.index,
            BufferUse {
                key,
                track,
                holder: holder(),
            },
        );
        track
    }
}

impl Table<(Texture, u32)> {
    fn tracks(
        &mut self,
        tracker: &mut Tracker,
        texture: &Texture,
        part: Subresources,
    ) -> impl Iterator<Item = u32> + use<> {
        let (slot, layers) = (texture.0.slot.index, texture.layers());
        let position = self
            .find(slot, |(known, _)| known == texture)
            .unwrap_or_else(|| {
                let first = tracker.tracks.len() as u32;
                for level in 0..texture.levels() as u16 {
                    (0..layers).for_each(|layer| {
                        _ = tracker.add_track(Some((texture.0.id, level, layer as u16)))
                    });
                }
                self.insert(slot, (texture.clone(), first))
            });
        let first = self.items[position as usize].1;
        part.levels.flat_map(move |level| {
            part.layers
                .clone()
                .map(move |layer| first + level * layers + layer)
        })
    }
}

#[derive(Default)]
pub(crate) struct Resources {
    pub tracker: Tracker,
    pub buffers: Table<BufferUse>,
    /// Each with its first track. The others follow, layer by layer and then level by level.
    pub textures: Table<(Texture, u32)>,
    pub(super) sets: Vec<ShaderResourceBindings>,
    stamp: u64,
    /// The number of the frame, or 0 in a command list.
    pub frame: u64,
}

impl Resources {
    /// The track of a buffer of this device.
    #[inline]
    pub fn buffer(&mut self, buffer: &Buffer) -> u32 {
        self.buffers
            .track(&mut self.tracker, buffer.0.slot.key(), || {
                Holder::Handle(buffer.clone())
            })
    }

    pub fn handle<'a>(&'a self, used: &'a BufferUse) -> &'a Buffer {
        match &used.holder {
            Holder::Handle(buffer) => buffer,
            Holder::Set(position) => self.sets[*position as usize].buffer(used.key),
        }
    }

    pub fn check_texture(&self, device: &Device, texture: &Texture) -> Result<()> {
        device.check_owns(texture.device(), texture.name())?;
        if let Provenance::Backbuffer(frame) = &texture.0.provenance {
            ensure!(
                frame.load(Relaxed) == self.frame,
                InvalidInput,
                "a window's image serves only the frame that acquired it"
            );
        }
        Ok(())
    }

    /// The tracks of part of a [checked](Self::check_texture) texture.
    pub fn texture(
        &mut self,
        texture: &Texture,
        part: Subresources,
    ) -> impl Iterator<Item = u32> + use<> {
        self.textures.tracks(&mut self.tracker, texture, part)
    }

    /// Checks one of `sets` against a layout, and lists the tracks that it uses there.
    #[inline]
    pub(super) fn track_set(
        &mut self,
        position: u32,
        layout: &Arc<SetLayout>,
        uses: &mut Vec<(u32, Access)>,
    ) -> Result<&Prepared> {
        let set = &self.sets[position as usize];
        let prepared = set.prepare(layout)?;
        for &(key, access) in &prepared.buffers {
            uses.push((
                self.buffers
                    .track(&mut self.tracker, key, || Holder::Set(position)),
                access,
            ));
        }
        for (texture, part, access) in &prepared.textures {
            self.check_texture(&set.0.slot.device, texture)?;
            uses.extend(
                self.textures
                    .tracks(&mut self.tracker, texture, part.clone())
                    .map(|track| (track, *access)),
            );
        }
        Ok(prepared)
    }

    #[inline(always)]
    pub fn claim(&mut self, track: u32, access: Access, overwrites: bool) -> Result<()> {
        self.tracker
            .claim(track, access, overwrites)
            .map_err(|conflict| self.describe(track, access, conflict))
    }

    pub fn claim_buffer(
        &mut self,
        buffer: &Buffer,
        access: Access,
        overwrites: bool,
    ) -> Result<()> {
        let track = self.buffer(buffer);
        self.claim(track, access, overwrites)
    }

    pub fn claim_texture(
        &mut self,
        texture: &Texture,
        part: Subresources,
        access: Access,
        overwrites: bool,
    ) -> Result<()> {
        self.texture(texture, part)
            .try_for_each(|track| self.claim(track, access, overwrites))
    }

    #[cold]
    fn describe(&self, track: u32, access: Access, Conflict(other): Conflict) -> Error {
        let buffer = self
            .buffers
            .items
            .iter()
            .find(|used| used.track == track)
            .map(|used| self.handle(used).name());
        let texture = self
            .textures
            .items
            .iter()
            .rfind(|(_, first)| *first <= track)
            .map(|(texture, _)| texture.name());
        let name = buffer.or(texture).unwrap_or(Named("resource", ""));
        let [first, second] = [other, access].map(Access::describe);
        error!(
            UsageConflict,
            "{name} is used as {first} and as {second} in one dispatch or render pass; use a second resource or pass"
        )
    }

    #[inline]
    pub fn commit(&mut self) -> u32 {
        self.stamp += 1;
        self.tracker.commit()
    }

    pub fn roll_back(&mut self, mark: usize) {
        self.stamp += 1;
        self.tracker.roll_back(mark);
    }

    /// Changes whenever the claims of the open operation are gone.
    #[inline]
    pub fn stamp(&self) -> u64 {
        self.stamp
    }

    pub fn clear(&mut self) {
        self.tracker.clear();
        self.sets.clear();
        self.buffers.items.clear();
        self.textures.items.clear();
    }
}
