//! Finding what a segment knows of a handle, with no hash.

use super::NONE;

/// Items found by their handle's slot. Entries of `index` are verified, so stale ones never need clearing.
pub(crate) struct Table<T> {
    pub index: Vec<u32>,
    pub items: Vec<T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self {
            index: Vec::new(),
            items: Vec::new(),
        }
    }
}

impl<T> Table<T> {
    #[inline]
    pub fn find(&self, slot: u32, is_it: impl FnOnce(&T) -> bool) -> Option<u32> {
        let position = *self.index.get(slot as usize)?;
        is_it(self.items.get(position as usize)?).then_some(position)
    }

    #[inline(always)]
    pub fn insert(&mut self, slot: u32, item: T) -> u32 {
        let position = self.items.len() as u32;
        self.items.push(item);
        match self.index.get_mut(slot as usize) {
            Some(entry) => *entry = position,
            None => self.grow(slot, position),
        }
        position
    }

    #[cold]
    fn grow(&mut self, slot: u32, position: u32) {
        self.index.resize(slot as usize, NONE);
        self.index.push(position);
    }
}
