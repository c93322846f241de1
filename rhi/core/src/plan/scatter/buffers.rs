//! Scatters uploads to buffers. Small buffers share native ones, so uploads to many of them are scattered too.

use super::{PIECE_BYTES, Piece, Table};
use crate::backend::{BINDING_ALIGNMENT, BufferId, Command, Span};
use crate::plan::actions::Lowering;

use crate::record::{Op, Route, Upload, Work};
use rhi_shader::Result;
use rustc_hash::FxHashMap;

/// One dispatch writes uploads that start in one stretch of this size, which every device can bind.
const WINDOW: u64 = 64 << 20;

/// What the uploads of one dispatch have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    source: BufferId,
    target: BufferId,
    window: u64,
}

struct Group {
    key: Key,
    /// Positions among the segment's uploads.
    members: Vec<u32>,
    /// The copies that they would take, once neighbours have been joined.
    copy_count: usize,
    /// The bytes of the native buffer from the first that they write to the last.
    start: u64,
    end: u64,
}

#[derive(Default)]
struct Groups {
    list: Vec<Group>,
    positions: FxHashMap<Key, usize>,
    /// The position of the group that was last added to.
    latest: usize,
}

impl Groups {
    #[inline]
    fn add(&mut self, index: usize, uploads: &[Upload]) {
        let upload = &uploads[index];
        let key = Key {
            source: upload.data.span.buffer,
            target: upload.to.buffer,
            window: upload.to.offset / WINDOW,
        };
        if self
            .list
            .get(self.latest)
            .is_none_or(|group| group.key != key)
        {
            self.select(key);
        }
        let group = &mut self.list[self.latest];
        let previous = group.members.last().map(|&index| &uploads[index as usize]);
        let continues = previous.is_some_and(|previous| {
            let size = previous.range.len();
            previous.to.skip(size) == upload.to && previous.data.span.skip(size) == upload.data.span
        });
        group.copy_count += usize::from(!continues);
        group.start = group.start.min(upload.to.offset);
        group.end = group.end.max(upload.to.offset + upload.range.len());
        group.members.push(index as u32);
    }

    fn select(&mut self, key: Key) {
        self.latest = *self.positions.entry(key).or_insert_with(|| {
            self.list.push(Group {
                key,
                members: Vec::new(),
                copy_count: 0,
                start: u64::MAX,
                end: 0,
            });
            self.list.len() - 1
        });
    }
}

impl Lowering<'_> {
    /// Scatters those uploads among the operations of a phase that are worth it, and changes their routes.
    pub fn scatter_uploads(
        &mut self,
        phase: &[Op],
        uploads: &mut [Upload],
        commands: &mut Vec<Command>,
    ) -> Result<()> {
        let tuning = self.scratch.capabilities().tuning;
        let Some(least) = tuning
            .scattered_uploads
            .filter(|&least| uploads.len() >= least)
        else {
            return Ok(());
        };
        let mut groups = Groups::default();
        for op in phase {
            let Work::Uploads(run) = op.work else {
                continue;
            };
            for index in run.range() {
                let upload = &uploads[index];
                let is_left_to_cpu = self.expects_idle_gpu && upload.route == Route::CopyUnlessIdle;
                if upload.can_scatter && !is_left_to_cpu {
                    groups.add(index, uploads);
                }
            }
        }
        for group in &groups.list {
            if group.copy_count >= least {
                self.scatter_group(group, uploads, commands)?;
            }
        }
        Ok(())
    }

    fn scatter_group(
        &mut self,
        group: &Group,
        uploads: &mut [Upload],
        commands: &mut Vec<Command>,
    ) -> Result<()> {
        let target = Span {
            buffer: group.key.target,
            offset: group.start - group.start % BINDING_ALIGNMENT,
        };
        let mut table = Table::new(group.key.source, 0);
        table.pieces.reserve(group.members.len());
        for &index in &group.members {
            let upload = &mut uploads[index as usize];
            upload.route = Route::Scatter;
            let size = upload.range.len() as u32;
            let mut start = 0;
            while start < size {
                table.add(Piece {
                    source_offset: upload.data.span.offset as u32 + start,
                    target_offset: (upload.to.offset - target.offset) as u32 + start,
                    row_bytes: PIECE_BYTES.min(size - start) as u16,
                    rows: 1,
                    source_stride: 0,
                });
                start += PIECE_BYTES;
            }
        }
        self.scatter(table, target, group.end - target.offset, commands)
    }
}
