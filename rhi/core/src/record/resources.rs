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
    native: Option<SetId>,
    claims: Run,
    /// A run of [`Resources::dynamic_limits`].
    dynamic: Run,
    /// The value of [`Resources::stamp`] when it last made its claims.
    stamp: u64,
    /// The same set under another layout, among [`Resources::other_uses`].
    next: u32,
}

impl SetUse {
    const UNPREPARED: Self = {
        let none = Run { start: 0, len: 0 };
        Self { layout: 0, native: None, claims: none, dynamic: none, stamp: u64::MAX, next: NONE }
    };
}

#[derive(Default)]
pub(crate) struct Resources {
    pub tracker: Tracker,
    /// Each with its track.
    pub buffers: Table<(Buffer, u32)>,
    /// Each with its first track. The others follow, layer by layer and then level by level.
    pub textures: Table<(Texture, u32)>,
    /// Each with its latest use.
    pub(super) sets: Table<(ShaderResourceBindings, SetUse)>,
    other_uses: Vec<SetUse>,
    dynamic_limits: Vec<(u64, u32)>,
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
        Ok(self.sets.insert(set.0.slot.index, (set.clone(), SetUse::UNPREPARED)))
    }

    /// Is the set at this position ready for the layout at this address?
    #[inline]
    pub(super) fn is_prepared(&self, position: u32, layout: usize) -> bool {
        self.sets.items[position as usize].1.layout == layout
    }

    /// Makes it so.
    #[inline(never)]
    pub(super) fn prepare_set(&mut self, position: u32, layout: &Arc<SetLayout>) -> Result<()> {
        let current = &mut self.sets.items[position as usize].1;
        let mut link = current.next;
        while let Some(other) = self.other_uses.get_mut(link as usize) {
            if other.layout == Arc::as_ptr(layout).addr() {
                (*current, *other) = (SetUse { next: current.next, ..*other }, SetUse { next: other.next, ..*current });
                return Ok(());
            }
            link = other.next;
        }
        // The table is set aside so that the set can be read while the others grow.
        let mut sets = std::mem::take(&mut self.sets.items);
        let (set, current) = &mut sets[position as usize];
        let translated = self.translate(set, layout).map(|used| {
            let earlier = std::mem::replace(current, used);
            if earlier.layout != 0 {
                current.next = self.other_uses.len() as u32;
                self.other_uses.push(earlier);
            }
        });
        self.sets.items = sets;
        translated
    }

    /// Claims all that a prepared set uses. It gives no native set if that needs a variant of the pipeline.
    #[inline(always)]
    pub(super) fn claim_set(&mut self, position: u32) -> Result<Option<SetId>> {
        let used = &mut self.sets.items[position as usize].1;
        let (native, claims) = (used.native, used.claims);
        if std::mem::replace(&mut used.stamp, self.stamp) != self.stamp {
            for &(track, access) in &self.set_claims[claims.range()] {
                self.tracker.claim(track, access, false).map_err(|conflict| self.describe(track, access, conflict))?;
            }
        }
        Ok(native)
    }

    /// For each dynamic entry of a prepared set: its largest offset, and the offset's alignment.
    pub(super) fn dynamic_limits(&self, position: u32) -> &[(u64, u32)] {
        &self.dynamic_limits[self.sets.items[position as usize].1.dynamic.range()]
    }

    fn translate(&mut self, set: &ShaderResourceBindings, layout: &Arc<SetLayout>) -> Result<SetUse> {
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
            ..SetUse::UNPREPARED
        })
    }

    pub fn clear(&mut self) {
        self.tracker.clear();
        self.sets.items.clear();
        self.buffers.items.clear();
        self.textures.items.clear();
        self.other_uses.clear();
        self.set_claims.clear();
        self.dynamic_limits.clear();
    }
}
