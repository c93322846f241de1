//! Finding what a segment knows of a handle, by the handle's slot.

use rustc_hash::FxHashMap;

/// The array may have this many elements for each insertion that was ever made, and [`FREE_SLOTS`] more.
const SLOTS_PER_INSERTION: usize = 64;
const FREE_SLOTS: usize = 256;

/// Maps slots to positions in a list. The caller verifies each answer, so stale entries never need clearing.
///
/// An array by slot is the quickest map, but its size follows the number of live handles, which a short command list
/// must not pay for. So the array grows only as insertions earn it, and slots past its end go in a hash map. Segments
/// are reused, so the frames of a running program soon have the whole array.
#[derive(Default)]
pub(super) struct SlotIndex {
    array: Vec<u32>,
    past_the_array: FxHashMap<u32, u32>,
    insertions: usize,
}

impl SlotIndex {
    /// The only position at which the slot's handle can be.
    #[inline]
    pub fn candidate(&self, slot: u32) -> Option<usize> {
        let position = match self.array.get(slot as usize) {
            Some(position) => position,
            None => self.past_the_array.get(&slot)?,
        };
        Some(*position as usize)
    }

    #[inline]
    pub fn insert(&mut self, slot: u32, position: usize) {
        self.insertions += 1;
        match self.array.get_mut(slot as usize) {
            Some(entry) => *entry = position as u32,
            None => self.insert_past_the_array(slot, position as u32),
        }
    }

    #[inline(never)]
    fn insert_past_the_array(&mut self, slot: u32, position: u32) {
        self.past_the_array.insert(slot, position);
        // Doubling keeps the moves below rare.
        let wanted = (slot as usize + 1).next_power_of_two();
        if wanted <= FREE_SLOTS + SLOTS_PER_INSERTION.saturating_mul(self.insertions) {
            self.array.resize(wanted, 0);
            for (slot, position) in self
                .past_the_array
                .extract_if(|&slot, _| (slot as usize) < wanted)
            {
                self.array[slot as usize] = position;
            }
        }
    }

    pub fn clear(&mut self) {
        self.past_the_array.clear();
    }
}
