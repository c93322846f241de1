//! Remembers which blocks shaders have written to each buffer, and follows those through copies. That tells a float which
//! is nearly right from an integer which is wrong.

use crate::catalog::Catalog;
use crate::contents::{Block, Meaning, Numbers, Texels};
use crate::steps::{Step, grouped_steps};
use crate::uses::{Place, uses};
use rhi_core::capture::format::{Call, Id, Record, Transfer};
use rhi_core::shader::ScalarType;
use rhi_core::{Result, TextureFormat};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// The last blocks that are remembered for one buffer.
const MAX_BLOCKS: usize = 1024;

#[derive(Default)]
pub(crate) struct Layouts(HashMap<Id, Layout>);

/// What one buffer holds.
#[derive(Default)]
struct Layout {
    /// The latest is last.
    blocks: Vec<Arc<Block>>,
    /// The last copy from a texture, until any of it is overwritten.
    texels: Option<CopiedTexels>,
}

struct CopiedTexels {
    format: TextureFormat,
    bytes: Range<u64>,
}

impl Layout {
    fn forget(&mut self, bytes: &Range<u64>) {
        for block in std::mem::take(&mut self.blocks) {
            if block.bytes.end <= bytes.start || bytes.end <= block.bytes.start {
                self.blocks.push(block);
            } else {
                self.blocks.extend(block.copied(0..bytes.start, 0));
                self.blocks
                    .extend(block.copied(bytes.end..u64::MAX, bytes.end));
            }
        }
        self.blocks
            .drain(..self.blocks.len().saturating_sub(MAX_BLOCKS));
        self.texels
            .take_if(|texels| texels.bytes.start < bytes.end && bytes.start < texels.bytes.end);
    }

    fn as_texels(&self, bytes: &Range<u64>) -> Option<Texels> {
        let CopiedTexels { format, bytes: all } = self.texels.as_ref()?;
        let size = u64::from(format.block_size());
        let start = bytes.start.checked_sub(all.start)?;
        let length = bytes.end.checked_sub(bytes.start)?;
        let are_whole = start.is_multiple_of(size) && length.is_multiple_of(size);
        (are_whole && bytes.end <= all.end).then_some(Texels {
            format: *format,
            level: 0,
            origin: [(start / size) as u32, 0, 0],
            size: [(length / size) as u32, 1],
        })
    }
}

impl Layouts {
    /// Says what some bytes of a buffer hold. Those of which nothing is known hold `otherwise`.
    pub fn meaning(&self, buffer: Id, bytes: Range<u64>, otherwise: ScalarType) -> Meaning {
        match self
            .0
            .get(&buffer)
            .and_then(|layout| layout.as_texels(&bytes))
        {
            Some(texels) => Meaning::Texels(texels),
            None => Meaning::Numbers(Numbers {
                start: bytes.start,
                blocks: self.blocks(buffer).into(),
                otherwise,
            }),
        }
    }

    fn blocks(&self, buffer: Id) -> &[Arc<Block>] {
        self.0.get(&buffer).map_or(&[], |layout| &layout.blocks)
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
        let mut blocks = Vec::new();
        let mut format = None;
        match step.first {
            Call::RunList(list) => {
                for inner in grouped_steps(catalog.calls(*list)?, catalog, true)? {
                    self.note(inner.step, catalog)?;
                }
                return Ok(());
            }
            Call::Transfer(transfer) => match **transfer {
                Transfer::CopyBuffer { from, to } => {
                    for block in self.blocks(from.buffer) {
                        blocks.extend(block.copied(from.start..from.end, to.start));
                    }
                }
                Transfer::CopyTextureToBuffer { from, .. } if !from.is_stencil => {
                    format = Some(catalog.texture(from.texture)?.format.0)
                        .filter(|format| !format.is_compressed());
                }
                _ => {}
            },
            _ => {}
        }
        for used in uses(step, catalog)? {
            if let Place::Bytes { buffer, bytes } = used.place
                && used.writes
            {
                let layout = self.0.entry(buffer).or_default();
                layout.forget(&bytes);
                layout.blocks.append(&mut blocks);
                layout.blocks.extend(used.block);
                if let Some(format) = format {
                    layout.texels = Some(CopiedTexels { format, bytes });
                }
            }
        }
        Ok(())
    }
}
