//! The handles that a segment keeps alive, and their tracks.

use super::NONE;
use super::tracker::{Conflict, Tracker};
use crate::backend::{Access, Run, SetId};
use crate::device::{Device, Named};
use crate::pipeline::SetLayout;
use crate::resource::{Provenance, Subresources, Target};
use crate::{Buffer, Error, Result, ShaderResourceBindings, Texture, ensure, error};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Items found by their handle's slot. Entries of `index` are verified, so stale ones never need clearing.
pub(crate) struct Table<T> {
    pub index: Vec<u32>,
    pub items: Vec<T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { index: Vec::new(), items: Vec::new() }
    }
}

impl<T> Table<T> {
    #[inline]
    pub fn find(&self, slot: u32, is_it: impl FnOnce(&T) -> bool) -> Option<u32> {
        let position = *self.index.get(slot as usize)?;
        is_it(self.items.get(position as usize)?).then_some(position)
    }

    pub fn insert(&mut self, slot: u32, item: T) -> u32 {
        if self.index.len() <= slot as usize {
            self.index.resize(slot as usize + 1, NONE);
        }
        self.index[slot as usize] = self.items.len() as u32;
        self.items.push(item);
        self.index[slot as usize]
    }
}

/// A set as one layout sees it, in this segment's terms.
#[derive(Clone, Copy)]
pub(super) struct SetUse {
    /// The layout's address, which the set keeps from being reused.
    layout: usize,
    pub native: Option<SetId>,
    claims: Run,
    /// A run of [`Resources::dynamic_limits`].
    pub dynamic: Run,
    /// The value of [`Resources::stamp`] when it last made its claims.
    stamp: u64,
    /// The same set under another layout.
    next: u32,
}

#[derive(Default)]
pub(crate) struct Resources {
    pub tracker: Tracker,
    /// Each with its track.
    pub buffers: Table<(Buffer, u32)>,
    /// Each with its first track. The others follow, layer by layer and then level by level.
    pub textures: Table<(Texture, u32)>,
    /// Each with its latest use.
    pub(super) sets: Table<(ShaderResourceBindings, u32)>,
    pub(super) set_uses: Vec<SetUse>,
    pub(super) dynamic_limits: Vec<(u64, u32)>,
    set_claims: Vec<(u32, Access)>,
    /// Changes whenever the claims of the open operation are gone.
    stamp: u64,
    /// The number of the frame, or 0 in a command list.
    pub frame: u64,
}

impl Resources {
    /// The track of a buffer of this device.
    #[inline]
    pub fn buffer(&mut self, buffer: &Buffer) -> u32 {
        let slot = buffer.0.slot.index;
        let position = self.buffers.find(slot, |(known, _)| known == buffer).unwrap_or_else(|| {
            self.tracker.add_track(None);
            self.buffers.insert(slot, (buffer.clone(), self.tracker.tracks.len() as u32 - 1))
        });
        self.buffers.items[position as usize].1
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
    pub fn texture(&mut self, texture: &Texture, part: Subresources) -> impl Iterator<Item = u32> + use<> {
        let (slot, layers) = (texture.0.slot.index, texture.layers());
        let position = self.textures.find(slot, |(known, _)| known == texture).unwrap_or_else(|| {
            let first = self.tracker.tracks.len() as u32;
            for level in 0..texture.levels() as u16 {
                (0..layers).for_each(|layer| self.tracker.add_track(Some((texture.0.id, level, layer as u16))));
            }
            self.textures.insert(slot, (texture.clone(), first))
        });
        let first = self.textures.items[position as usize].1;
        part.levels.flat_map(move |level| part.layers.clone().map(move |layer| first + level * layers + layer))
    }

    #[inline]
    pub fn claim(&mut self, track: u32, access: Access, overwrites: bool) -> Result<()> {
        self.tracker.claim(track, access, overwrites).map_err(|conflict| self.describe(track, access, conflict))
    }

    pub fn claim_buffer(&mut self, buffer: &Buffer, access: Access, overwrites: bool) -> Result<()> {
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
        self.texture(texture, part).try_for_each(|track| self.claim(track, access, overwrites))
    }

    #[cold]
    fn describe(&self, track: u32, access: Access, Conflict(other): Conflict) -> Error {
        let buffer = self.buffers.items.iter().find(|(_, own)| *own == track).map(|(buffer, _)| buffer.name());
        let texture = self.textures.items.iter().rfind(|(_, first)| *first <= track).map(|(texture, _)| texture.name());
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

    /// The position of a set among `sets`.
    #[inline]
    pub(super) fn set(&mut self, device: &Device, set: &ShaderResourceBindings) -> Result<u32> {
        if let Some(position) = self.sets.find(set.0.slot.index, |(known, _)| Arc::ptr_eq(&known.0, &set.0)) {
            return Ok(position);
        }
        device.check_owns(&set.0.slot.device, "the binding set")?;
        Ok(self.sets.insert(set.0.slot.index, (set.clone(), NONE)))
    }

    /// Claims all that a layout uses of a set, unless the set needs a variant of the pipeline.
    #[inline]
    pub(super) fn claim_set(&mut self, position: u32, layout: &Arc<SetLayout>) -> Result<SetUse> {
        let mut link = self.sets.items[position as usize].1;
        loop {
            match self.set_uses.get(link as usize) {
                Some(known) if known.layout == Arc::as_ptr(layout).addr() => break,
                Some(other) => link = other.next,
                None => link = self.add_set_use(position, layout)?,
            }
        }
        let used = self.set_uses[link as usize];
        if used.stamp != self.stamp {
            for index in used.claims.range() {
                let (track, access) = self.set_claims[index];
                self.claim(track, access, false)?;
            }
            self.set_uses[link as usize].stamp = self.stamp;
        }
        Ok(used)
    }

    #[inline(never)]
    fn add_set_use(&mut self, position: u32, layout: &Arc<SetLayout>) -> Result<u32> {
        // The table is set aside so that the set can be read while the others grow.
        let mut sets = std::mem::take(&mut self.sets.items);
        let (set, latest) = &mut sets[position as usize];
        let added = self.translate(set, layout, *latest).map(|used| {
            *latest = self.set_uses.len() as u32;
            self.set_uses.push(used);
            *latest
        });
        self.sets.items = sets;
        added
    }

    fn translate(&mut self, set: &ShaderResourceBindings, layout: &Arc<SetLayout>, next: u32) -> Result<SetUse> {
        let prepared = set.prepare(layout)?;
        let starts = (self.set_claims.len(), self.dynamic_limits.len());
        for (target, access) in &prepared.uses {
            match target {
                Target::Buffer(buffer) => {
                    let track = self.buffer(buffer);
                    self.set_claims.push((track, *access));
                }
                Target::Texture(texture, part) => {
                    self.check_texture(&set.0.slot.device, texture)?;
                    let tracks = self.texture(texture, part.clone());
                    self.set_claims.extend(tracks.map(|track| (track, *access)));
                }
            }
        }
        self.dynamic_limits.extend(&prepared.dynamic);
        let (claims, dynamic) =
            (Run::between(starts.0, self.set_claims.len()), Run::between(starts.1, self.dynamic_limits.len()));
        Ok(SetUse {
            layout: Arc::as_ptr(layout).addr(),
            native: prepared.native,
            claims,
            dynamic,
            stamp: u64::MAX,
            next,
        })
    }

    pub fn clear(&mut self) {
        self.tracker.clear();
        self.sets.items.clear();
        self.buffers.items.clear();
        self.textures.items.clear();
        self.set_uses.clear();
        self.set_claims.clear();
        self.dynamic_limits.clear();
    }
}
