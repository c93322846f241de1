//! Gives each readback its place.
//!
//! Most are copied to memory that the CPU can read, within their own frame. The bytes of a buffer stay where they are
//! if nothing later in the frame writes them, and if the CPU can either read them there or will stream them. A readback
//! that has named imported memory as its destination is copied straight there.

use super::ReadbackPolicy;
use super::actions::Lowering;
use super::buffers::Words;
use crate::backend::{Access, Aspect, Band, TextureBox, Transfer};
use crate::record::{
    Place, ReadbackResult, ReadbackSource, RecordedReadback, Resources, Rows, Staged, StagedPart,
    copied_range,
};
use crate::resource::{Buffer, ImportedBytes};
use crate::sync::Interval;
use rhi_shader::Result;
use smallvec::{SmallVec, smallvec};
use std::sync::Weak;

/// Transfers of more than this are streamed through a few small blocks. Only the uploads of a command list, and
/// readbacks that later work would get in the way of, are still staged whole.
pub(crate) const STREAM_THRESHOLD: u64 = 16 << 20;
/// Large transfers pass through blocks of this size, which are kept from one to the next.
pub(crate) const STAGING_CHUNK: u64 = 4 << 20;
/// Enough for the texels of any format.
const ALIGNMENT: u64 = 16;

/// Where a readback's bytes are once its work has been submitted and is complete.
pub(crate) struct PlacedReadback {
    pub result: Weak<ReadbackResult>,
    pub place: Place,
}

impl PlacedReadback {
    /// The access that the barrier to the CPU has to follow. If the bytes stay in their buffer no copy runs, but the
    /// readback's claim has put a barrier between their writer and `COPY_READ`, and the last barrier chains from that.
    pub(super) fn last_access(&self) -> Access {
        match self.place {
            Place::InBuffer { .. } => Access::COPY_READ,
            _ => Access::COPY_WRITE,
        }
    }
}

impl Lowering<'_> {
    /// Adds the copy of a readback in this phase, if it needs one. Gives `None` if its ticket has been dropped.
    pub fn place_readback(
        &mut self,
        readback: &RecordedReadback,
        resources: &Resources,
        phase: u32,
        policy: ReadbackPolicy,
    ) -> Result<Option<PlacedReadback>> {
        let Some(result) = readback.result.upgrade() else {
            return Ok(None);
        };
        let is_delivered = result
            .destination
            .get()
            .is_some_and(|destination| self.deliver(readback.source, resources, destination));
        let place = match readback.source {
            _ if is_delivered => Place::Delivered,
            ReadbackSource::Texture { texels, level_size } => {
                Place::Staged(self.stage_texels(texels, level_size)?)
            }
            ReadbackSource::Buffer { resource, range } => {
                let buffer = resources.buffer(resource);
                let needs_no_copy =
                    buffer.block().is_for_cpu_reads() || range.len() > STREAM_THRESHOLD;
                let may_stay = policy == ReadbackPolicy::MayStayInBuffer && !buffer.is_borrowed();
                if needs_no_copy
                    && may_stay
                    && !resources.tracker.writes_from(resource, range, phase)
                {
                    Place::InBuffer {
                        buffer: buffer.clone(),
                        offset: range.start,
                    }
                } else {
                    Place::Staged(self.stage_bytes(buffer, range)?)
                }
            }
        };
        Ok(Some(PlacedReadback {
            result: Weak::clone(&readback.result),
            place,
        }))
    }

    /// Copies a readback to its destination if the driver can do that as it is, and says whether it did.
    fn deliver(
        &mut self,
        source: ReadbackSource,
        resources: &Resources,
        destination: &ImportedBytes,
    ) -> bool {
        let to = destination.span;
        match source {
            ReadbackSource::Buffer { resource, range }
                if copied_range(&self.scratch.device, range) == range =>
            {
                self.transfer(Transfer::Copy {
                    from: resources.buffer(resource).span(range.start),
                    to,
                    size: range.len(),
                });
            }
            // The CPU may have to mend depths.
            ReadbackSource::Texture { texels, .. } if texels.aspect == Aspect::Color => {
                self.read_rows(texels, to, texels.row_bytes());
            }
            _ => return false,
        }
        self.scratch.hold(destination.import.clone());
        true
    }

    fn stage_bytes(&mut self, buffer: &Buffer, range: Interval) -> Result<Staged> {
        let copied = copied_range(&self.scratch.device, range);
        let mut parts = SmallVec::new();
        for start in copied.units().step_by(STAGING_CHUNK as usize) {
            let end = copied.end.min(start + STAGING_CHUNK);
            let room = self.scratch.readback_room(end - start, ALIGNMENT)?;
            self.transfer(Transfer::Copy {
                from: buffer.span(start),
                to: room.block.span(room.offset),
                size: end - start,
            });
            let wanted = Interval::new(start.max(range.start), end.min(range.end));
            parts.push(StagedPart {
                block: room.block,
                offset: room.offset + wanted.start - start,
                size: wanted.len(),
            });
        }
        Ok(Staged {
            parts,
            rows: None,
            serial: 0,
        })
    }

    fn stage_texels(&mut self, texels: TextureBox, level_size: [u32; 3]) -> Result<Staged> {
        let needs_whole_layers = texels.aspect != Aspect::Color && self.rules.whole_depth_layers;
        if needs_whole_layers && texels.size[..2] != level_size[..2] {
            return self.stage_part_of_depth(texels, level_size);
        }
        let stride = texels
            .row_bytes()
            .next_multiple_of(self.rules.best_row_alignment);
        let alignment = ALIGNMENT.max(self.rules.rows_offset_alignment.into());
        let mut largest_part = STAGING_CHUNK;
        if needs_whole_layers {
            largest_part = largest_part.max(u64::from(stride) * u64::from(texels.layer_rows()));
        }
        let mut parts = SmallVec::new();
        for Band { texels, .. } in texels.bands(stride, largest_part) {
            let room = self
                .scratch
                .readback_room(texels.bytes(stride), alignment)?;
            self.read_rows(texels, room.block.span(room.offset), stride);
            parts.push(StagedPart {
                block: room.block,
                offset: room.offset,
                size: texels.bytes(texels.row_bytes()),
            });
        }
        Ok(staged_rows(parts, texels, stride))
    }

    /// Reads each whole layer into scratch memory, and cuts the wanted rows out of that.
    fn stage_part_of_depth(
        &mut self,
        texels: TextureBox,
        [width, height, _]: [u32; 3],
    ) -> Result<Staged> {
        let [x, y, first_layer] = texels.origin;
        let whole_layer = TextureBox {
            origin: [0, 0, first_layer],
            size: [width, height, 1],
            ..texels
        };
        let layer_stride = whole_layer
            .row_bytes()
            .next_multiple_of(self.rules.best_row_alignment);
        let scratch = self
            .scratch
            .transfer_buffer(u64::from(layer_stride) * u64::from(height))?;
        let first_texel =
            u64::from(y) * u64::from(layer_stride) + u64::from(x * texels.block_size());
        let first_row = Words::around(scratch.skip(first_texel), texels.row_bytes().into());

        let room = self
            .scratch
            .readback_room(texels.rows() * first_row.size, ALIGNMENT)?;
        let mut to = room.block.span(room.offset);
        for layer in 0..texels.size[2] {
            self.barrier(Access::COPIES, Access::COPIES);
            self.read_rows(whole_layer.layer(layer), scratch, layer_stride);
            self.barrier(Access::COPIES, Access::COPIES);
            for row in 0..texels.layer_rows() {
                let from = first_row
                    .start
                    .skip(u64::from(row) * u64::from(layer_stride));
                self.transfer(Transfer::Copy {
                    from,
                    to,
                    size: first_row.size,
                });
                to = to.skip(first_row.size);
            }
        }
        let part = StagedPart {
            block: room.block,
            offset: room.offset + first_row.lead,
            size: texels.bytes(texels.row_bytes()),
        };
        Ok(staged_rows(smallvec![part], texels, first_row.size as u32))
    }
}

fn staged_rows(parts: SmallVec<[StagedPart; 1]>, texels: TextureBox, stride: u32) -> Staged {
    let is_24_bit = texels.aspect == Aspect::Depth && texels.format.info().bits[0] == 24;
    let rows = Rows {
        bytes: texels.row_bytes(),
        stride,
        is_24_bit,
    };
    Staged {
        parts,
        rows: Some(rows),
        serial: 0,
    }
}
