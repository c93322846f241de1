//! Remembers which blocks shaders have written to each buffer, and follows those through copies. That tells a float which
//! is nearly right from an integer which is wrong.

use crate::catalog::Catalog;
use crate::contents::Block;
use crate::steps::{Step, grouped_steps};
use crate::uses::uses;
use rhi_core::Result;
use rhi_core::capture::format::{Call, Id, Record, Transfer};
use std::collections::HashMap;
use std::sync::Arc;

/// The last blocks that are remembered for one buffer.
const MAX_BLOCKS: usize = 1024;

#[derive(Default)]
pub(crate) struct Layouts(HashMap<Id, Vec<Arc<Block>>>);

impl Layouts {
    /// The blocks in a buffer, the latest last.
    pub fn of(&self, buffer: Id) -> Vec<Arc<Block>> {
        self.0.get(&buffer).cloned().unwrap_or_default()
    }

    pub fn follow(&mut self, record: &Record) {
        if let Record::Release(ids) = record {
            for id in ids {
                self.0.remove(id);
            }
        }
    }

    /// Takes note of what a step writes.
    pub fn note(&mut self, step: Step<'_>, catalog: &Catalog) -> Result<()> {
        match step.first {
            Call::RunList(list) => {
                for inner in grouped_steps(catalog.calls(*list)?, catalog, true)? {
                    self.note(inner.step, catalog)?;
                }
            }
            Call::Transfer(transfer) => {
                if let Transfer::CopyBuffer { from, to } = **transfer {
                    for block in self.of(from.buffer) {
                        self.add(to.buffer, block.copied(from.start..from.end, to.start));
                    }
                }
            }
            Call::BeginPass(_) => {
                for used in uses(step, catalog)?.into_iter().filter(|used| used.writes) {
                    self.add(used.place.object(), used.block);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add(&mut self, buffer: Id, block: Option<Arc<Block>>) {
        let Some(block) = block else {
            return;
        };
        let blocks = self.0.entry(buffer).or_default();
        blocks.retain(|earlier| earlier.bytes != block.bytes);
        if blocks.len() == MAX_BLOCKS {
            blocks.remove(0);
        }
        blocks.push(block);
    }
}
