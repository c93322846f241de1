//! Follows what tables and top-level acceleration structures refer to, by doing the work that changes them.
//!
//! That takes the contents of staging, so it works only on a device that maps its memory and does not scatter uploads.

use crate::driver::Null;
use crate::event::Bytes;
use rhi_core::backend::{Bound, NativeInstance, Objects, Span, StructureId, Transfer};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

const INDEX_SIZE: u64 = size_of::<u32>() as u64;

#[derive(Default)]
pub(crate) struct Referents {
    pub heap: HashMap<u32, Bound>,
    /// The memory of each acceleration structure that there has been. Its address is its position here, plus 1.
    pub structures: Vec<Bytes>,
    /// The addresses in each top-level structure.
    instances: HashMap<StructureId, BTreeSet<u64>>,
}

fn words(start: Span, size: u64) -> Range<usize> {
    (start.offset / INDEX_SIZE) as usize..((start.offset + size) / INDEX_SIZE) as usize
}

/// Does a transfer, if it is to a table.
pub(crate) fn run_transfer(transfer: Transfer, objects: &Objects<Null>) {
    let (Transfer::Copy { to, size, .. } | Transfer::Fill { to, size, .. }) = transfer else {
        return;
    };
    let Some(indices) = &objects[to.buffer].indices else {
        return;
    };
    let indices = &mut indices.lock()[words(to, size)];
    match transfer {
        Transfer::Fill { value, .. } => indices.fill(value),
        Transfer::Copy { from, .. } => {
            let values = objects[from.buffer].read(from.offset, indices.len());
            indices[..values.len()].copy_from_slice(&values);
        }
        _ => {}
    }
}

impl Referents {
    /// Gives what a shader can reach through the indices of a table.
    pub fn members(&self, start: Span, size: u64, objects: &Objects<Null>) -> Vec<Bound> {
        let indices = objects[start.buffer]
            .indices
            .as_ref()
            .expect("a table has indices");
        let distinct = BTreeSet::from_iter(indices.lock()[words(start, size)].iter().copied());
        distinct.iter().map(|index| self.heap[index]).collect()
    }

    pub fn set_instances(&mut self, structure: StructureId, instances: &[NativeInstance]) {
        let addresses = instances.iter().map(|instance| instance.structure);
        self.instances.insert(structure, addresses.collect());
    }

    /// Gives the memory of the bottom-level structures in a top-level one.
    pub fn below(&self, structure: StructureId) -> Vec<Bytes> {
        let addresses = self.instances.get(&structure).into_iter().flatten();
        addresses
            .map(|&address| self.structures[address as usize - 1].clone())
            .collect()
    }
}
