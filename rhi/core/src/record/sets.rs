//! Claims what binding sets use. Each set is put in terms of the segment's resources once for each layout, so that a
//! later use only repeats a short list of claims.

use super::resources::{Resources, SetIndex};
use super::slot_index::SlotIndex;
use crate::backend::{Run, SetId};
use crate::device::Device;
use crate::resource::{DynamicBuffer, Prepared, SetLayout, ShaderResourceBindings};
use crate::sync::{Claim, Contents, ResourceIndex};
use rhi_shader::Result;
use std::sync::Arc;

index_type! {
    /// A position in [`Sets::other_uses`].
    OtherUseIndex
}

/// A set as one layout sees it, in this segment.
#[derive(Clone, Copy)]
pub(super) struct SetUse {
    /// The layout's address, which the set keeps from being reused.
    layout: usize,
    /// `None` if the set needs a variant of the pipeline.
    pub native: Option<SetId>,
    /// Its part of [`Sets::claims`].
    claims: Run,
    /// Its part of [`Sets::dynamic_buffers`].
    pub dynamic_buffers: Run,
    /// As in [`Prepared::is_separate`].
    is_separate: bool,
    /// The same set under another layout.
    next: Option<OtherUseIndex>,
    /// The [epoch](Resources::epoch) in which it last made its claims.
    epoch: u64,
}

struct KnownSet {
    address: usize,
    /// The set under the layout that it was last used with.
    latest: Option<SetUse>,
}

impl KnownSet {
    #[inline(always)]
    fn latest(&mut self) -> &mut SetUse {
        self.latest
            .as_mut()
            .expect("the set has met a layout by now")
    }
}

/// A set whose claims [are separate](Prepared::is_separate).
pub(super) struct SeparateSet<'a> {
    pub native: SetId,
    pub claims: &'a [Claim],
}

/// A buffer that takes a dynamic offset.
pub(super) struct TrackedDynamicBuffer {
    pub resource: ResourceIndex,
    pub binding: DynamicBuffer,
}

#[derive(Default)]
pub(super) struct Sets {
    pub index: SlotIndex,
    /// One for each of [`Resources::sets`].
    known: Vec<KnownSet>,
    other_uses: Vec<SetUse>,
    claims: Vec<Claim>,
    pub dynamic_buffers: Vec<TrackedDynamicBuffer>,
}

impl Sets {
    /// Gives the index of a set, which `resources` holds from then on.
    #[inline]
    pub fn hold(
        &mut self,
        device: &Device,
        set: &ShaderResourceBindings,
        resources: &mut Resources,
    ) -> Result<SetIndex> {
        if let Some(position) = self.index.candidate(set.slot().number)
            && self
                .known
                .get(position)
                .is_some_and(|known| known.address == set.address())
        {
            return Ok(SetIndex::new(position));
        }
        self.add(device, set, resources)
    }

    #[inline(never)]
    fn add(
        &mut self,
        device: &Device,
        set: &ShaderResourceBindings,
        resources: &mut Resources,
    ) -> Result<SetIndex> {
        device.check_owns(&set.slot().device, "the binding set")?;
        let position = self.known.len();
        resources.sets.push(set.clone());
        self.known.push(KnownSet {
            address: set.address(),
            latest: None,
        });
        self.index.insert(set.slot().number, position);
        Ok(SetIndex::new(position))
    }

    /// Makes sure that the set's latest use is under this layout.
    #[inline(always)]
    fn select_layout(
        &mut self,
        set: SetIndex,
        layout: &Arc<SetLayout>,
        resources: &mut Resources,
    ) -> Result<()> {
        let address = Arc::as_ptr(layout).addr();
        if self.known[set.get()]
            .latest
            .as_ref()
            .is_none_or(|used| used.layout != address)
        {
            self.switch_layout(set, layout, resources)?;
        }
        Ok(())
    }

    /// Claims all that a set uses under a layout, apart from its buffers with dynamic offsets.
    #[inline(always)]
    pub fn claim(
        &mut self,
        set: SetIndex,
        layout: &Arc<SetLayout>,
        resources: &mut Resources,
    ) -> Result<&SetUse> {
        self.select_layout(set, layout, resources)?;
        let used = self.known[set.get()].latest();
        // The draws of a pass share their claims.
        if used.epoch != resources.epoch() {
            used.epoch = resources.epoch();
            for claim in &self.claims[used.claims.range()] {
                resources.claim(claim)?;
            }
        }
        Ok(used)
    }

    /// Gives the native set and its claims, without making those, if they cannot conflict with each other.
    #[inline(always)]
    pub fn claims_if_separate(
        &mut self,
        set: SetIndex,
        layout: &Arc<SetLayout>,
        resources: &mut Resources,
    ) -> Result<Option<SeparateSet<'_>>> {
        self.select_layout(set, layout, resources)?;
        let used = self.known[set.get()].latest();
        let native = used.native.filter(|_| used.is_separate);
        Ok(native.map(|native| SeparateSet {
            native,
            claims: &self.claims[used.claims.range()],
        }))
    }

    /// Makes the set's use under this layout its latest.
    #[inline(never)]
    fn switch_layout(
        &mut self,
        set: SetIndex,
        layout: &Arc<SetLayout>,
        resources: &mut Resources,
    ) -> Result<()> {
        let address = Arc::as_ptr(layout).addr();
        if let Some(latest) = &mut self.known[set.get()].latest {
            let mut link = latest.next;
            while let Some(index) = link {
                let other = &mut self.other_uses[index.get()];
                if other.layout == address {
                    std::mem::swap(latest, other);
                    std::mem::swap(&mut latest.next, &mut other.next);
                    return Ok(());
                }
                link = other.next;
            }
        }
        let mut new = self.translate(set, layout, resources)?;
        let known = &mut self.known[set.get()];
        if let Some(previous) = known.latest {
            new.next = Some(OtherUseIndex::new(self.other_uses.len()));
            self.other_uses.push(previous);
        }
        known.latest = Some(new);
        Ok(())
    }

    /// Checks a set against a layout, and lists its claims.
    #[inline(always)]
    fn translate(
        &mut self,
        set: SetIndex,
        layout: &Arc<SetLayout>,
        resources: &mut Resources,
    ) -> Result<SetUse> {
        // The sets are put aside so that one can be read while its resources are added.
        let sets = std::mem::take(&mut resources.sets);
        let translated = self.list_claims(&sets[set.get()], set, layout, resources);
        resources.sets = sets;
        translated
    }

    #[inline(always)]
    fn list_claims(
        &mut self,
        handle: &ShaderResourceBindings,
        set: SetIndex,
        layout: &Arc<SetLayout>,
        resources: &mut Resources,
    ) -> Result<SetUse> {
        let prepared = handle.prepare(layout)?;
        let contents = Contents::Needed;
        let first_claim = self.claims.len();
        for used in &prepared.buffers {
            if !used.range.is_empty() {
                let resource = resources.track_buffer_of_set(used.key, set);
                self.claims.push(Claim {
                    resource,
                    range: used.range,
                    access: used.access,
                    contents,
                });
            }
        }
        let mut dynamic_buffers = Run::default();
        if !prepared.has_only_buffers {
            self.list_textures(prepared, &handle.slot().device, resources)?;
            dynamic_buffers = self.list_dynamic_buffers(prepared, set, resources);
        }
        Ok(SetUse {
            layout: Arc::as_ptr(layout).addr(),
            native: prepared.native,
            claims: Run::between(first_claim, self.claims.len()),
            dynamic_buffers,
            is_separate: prepared.is_separate,
            next: None,
            epoch: resources.epoch().wrapping_sub(1),
        })
    }

    #[inline(never)]
    fn list_textures(
        &mut self,
        prepared: &Prepared,
        device: &Device,
        resources: &mut Resources,
    ) -> Result<()> {
        for used in &prepared.textures {
            used.texture.check_user(device, resources.frame)?;
            let resource = resources.track_texture(&used.texture);
            for range in used.texture.unit_ranges(&used.part) {
                self.claims.push(Claim {
                    resource,
                    range,
                    access: used.access,
                    contents: Contents::Needed,
                });
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn list_dynamic_buffers(
        &mut self,
        prepared: &Prepared,
        set: SetIndex,
        resources: &mut Resources,
    ) -> Run {
        let start = self.dynamic_buffers.len();
        for &binding in &prepared.dynamic_buffers {
            let resource = resources.track_buffer_of_set(binding.used.key, set);
            self.dynamic_buffers
                .push(TrackedDynamicBuffer { resource, binding });
        }
        Run::between(start, self.dynamic_buffers.len())
    }

    pub fn clear(&mut self) {
        self.index.clear();
        self.known.clear();
        self.other_uses.clear();
        self.claims.clear();
        self.dynamic_buffers.clear();
    }
}

impl TrackedDynamicBuffer {
    /// Claims the range that is in force at a checked offset.
    #[inline]
    pub fn claim(&self, offset: u32, resources: &mut Resources) -> Result<()> {
        let range = self.binding.range_at(offset);
        if range.is_empty() {
            return Ok(());
        }
        resources.claim(&Claim {
            resource: self.resource,
            range,
            access: self.binding.used.access,
            contents: Contents::Needed,
        })
    }
}
