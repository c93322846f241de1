//! The binding sets that a segment has met. Each is put in terms of the segment's tracks once for each layout, so
//! that a later use only claims those.

use super::NONE;
use super::resources::Resources;
use super::table::Table;
use crate::backend::{Access, Run, SetId};
use crate::device::Device;
use crate::pipeline::SetLayout;
use crate::resource::Prepared;
use crate::{Result, ShaderResourceBindings};
use std::sync::Arc;

/// A set as one layout sees it.
#[derive(Clone, Copy)]
struct SetUse {
    /// The layout's address, which the set keeps from being reused; 0 before the first.
    layout: usize,
    native: Option<SetId>,
    claims: Run,
    /// Where its part of [`Sets::dynamic_limits`] starts.
    dynamic: u32,
    /// The same set under another layout, among [`Sets::other_uses`].
    next: u32,
    /// The [stamp](Resources::stamp) at which it last made its claims.
    stamp: u64,
}

impl SetUse {
    const UNPREPARED: Self = Self {
        layout: 0,
        native: None,
        claims: Run { start: 0, len: 0 },
        dynamic: 0,
        next: NONE,
        stamp: u64::MAX,
    };
}

#[derive(Default)]
pub(super) struct Sets {
    /// The address and the latest use of each of [`Resources::sets`], so the two are cleared together.
    table: Table<(usize, SetUse)>,
    other_uses: Vec<SetUse>,
    claims: Vec<(u32, Access)>,
    dynamic_limits: Vec<(u64, u32)>,
}

impl Sets {
    /// The position of a set, which `resources` holds from then on.
    #[inline]
    pub fn position(
        &mut self,
        device: &Device,
        set: &ShaderResourceBindings,
        resources: &mut Resources,
    ) -> Result<u32> {
        let known = self.table.find(set.0.slot.index, |(address, _)| {
            *address == Arc::as_ptr(&set.0).addr()
        });
        known.map_or_else(|| self.add(device, set, resources), Ok)
    }

    #[inline(never)]
    fn add(
        &mut self,
        device: &Device,
        set: &ShaderResourceBindings,
        resources: &mut Resources,
    ) -> Result<u32> {
        device.check_owns(&set.0.slot.device, "the binding set")?;
        resources.sets.push(set.clone());
        Ok(self.table.insert(
            set.0.slot.index,
            (Arc::as_ptr(&set.0).addr(), SetUse::UNPREPARED),
        ))
    }

    /// Is the set at this position ready for the layout at this address?
    #[inline]
    pub fn is_prepared(&self, position: u32, layout: usize) -> bool {
        self.table.items[position as usize].1.layout == layout
    }

    /// Makes it so.
    #[inline(never)]
    pub fn prepare(
        &mut self,
        position: u32,
        layout: &Arc<SetLayout>,
        resources: &mut Resources,
    ) -> Result<()> {
        let address = Arc::as_ptr(layout).addr();
        let used = &mut self.table.items[position as usize].1;
        let mut link = used.next;
        while let Some(other) = self.other_uses.get_mut(link as usize) {
            if other.layout == address {
                (*used, *other) = (
                    SetUse {
                        next: used.next,
                        ..*other
                    },
                    SetUse {
                        next: other.next,
                        ..*used
                    },
                );
                return Ok(());
            }
            link = other.next;
        }
        let start = self.claims.len();
        let Prepared {
            native, dynamic, ..
        } = resources.track_set(position, layout, &mut self.claims)?;
        if used.layout != 0 {
            let fresh = SetUse {
                next: self.other_uses.len() as u32,
                ..SetUse::UNPREPARED
            };
            self.other_uses.push(std::mem::replace(used, fresh));
        }
        (used.layout, used.native, used.claims) =
            (address, *native, Run::between(start, self.claims.len()));
        if !dynamic.is_empty() {
            used.dynamic = self.dynamic_limits.len() as u32;
            self.dynamic_limits.extend(dynamic);
        }
        Ok(())
    }

    /// Claims all that a prepared set uses. It gives no native set if that needs a variant of the pipeline.
    #[inline(always)]
    pub fn claim(&mut self, position: u32, resources: &mut Resources) -> Result<Option<SetId>> {
        let used = &mut self.table.items[position as usize].1;
        if std::mem::replace(&mut used.stamp, resources.stamp()) != resources.stamp() {
            for &(track, access) in &self.claims[used.claims.range()] {
                resources.claim(track, access, false)?;
            }
        }
        Ok(used.native)
    }

    /// For each dynamic entry of a prepared set: its largest offset, and the offset's alignment. Others may follow.
    pub fn dynamic_limits(&self, position: u32) -> &[(u64, u32)] {
        &self.dynamic_limits[self.table.items[position as usize].1.dynamic as usize..]
    }

    pub fn index(&mut self) -> &mut Vec<u32> {
        &mut self.table.index
    }

    pub fn clear(&mut self) {
        self.table.items.clear();
        self.other_uses.clear();
        self.claims.clear();
        self.dynamic_limits.clear();
    }
}
