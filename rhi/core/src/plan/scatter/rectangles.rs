//! Scatters uploads to a layer of a texture, such as the glyphs of an atlas.
//!
//! Few textures can be storage. So the rectangle around the uploads is copied to a buffer, the shader writes that, and
//! it is copied back.

use super::{PIECE_BYTES, Piece, Table, WORD};
use crate::backend::{Access, Barrier, Command, Layout, TextureBox, TextureId, Transition};
use crate::plan::actions::{ALL_WORK, Lowering};
use crate::record::{Op, Rectangle, Work};
use rhi_shader::Result;
use rustc_hash::FxHashMap;

/// Copying this many bytes out and back takes less time than one small copy.
const BYTES_PER_SAVED_COPY: u64 = 64 << 10;
/// The most scratch memory that is taken, which holds an atlas of 4,096 by 4,096 bytes.
const MAX_BOUNDS: u64 = 16 << 20;

#[derive(PartialEq, Eq, Hash)]
struct Layer {
    texture: TextureId,
    level: u32,
    layer: u32,
}

/// The uploads to one layer.
struct Group {
    /// The smallest box that holds them all.
    bounds: TextureBox,
    /// Positions among the segment's rectangles.
    members: Vec<u32>,
}

impl Group {
    fn add(&mut self, index: u32, texels: TextureBox) {
        let bounds = &mut self.bounds;
        for axis in 0..2 {
            let old_end = bounds.origin[axis] + bounds.size[axis];
            let end = old_end.max(texels.origin[axis] + texels.size[axis]);
            bounds.origin[axis] = bounds.origin[axis].min(texels.origin[axis]);
            bounds.size[axis] = end - bounds.origin[axis];
        }
        self.members.push(index);
    }
}

fn group_by_layer(phase: &[Op], rectangles: &[Rectangle]) -> Vec<Group> {
    let mut groups = Vec::new();
    let mut positions = FxHashMap::default();
    for op in phase {
        let Work::Rectangle(index) = op.work else {
            continue;
        };
        let texels = rectangles[index as usize].to;
        let layer = Layer {
            texture: texels.texture,
            level: texels.level,
            layer: texels.origin[2],
        };
        let position = *positions.entry(layer).or_insert_with(|| {
            groups.push(Group {
                bounds: texels,
                members: Vec::new(),
            });
            groups.len() - 1
        });
        groups[position].add(index, texels);
    }
    groups
}

impl Lowering<'_> {
    /// Scatters those rectangles among the operations of a phase that are worth it, and marks them.
    pub fn scatter_rectangles(
        &mut self,
        phase: &[Op],
        rectangles: &mut [Rectangle],
        commands: &mut Vec<Command>,
    ) -> Result<()> {
        let least = self.scratch.capabilities().tuning.scattered_rectangles;
        let Some(least) = least.filter(|&least| rectangles.len() >= least) else {
            return Ok(());
        };
        for group in group_by_layer(phase, rectangles) {
            let alignment = self.rules.best_row_alignment.max(WORD as u32);
            let stride = group.bounds.row_bytes().next_multiple_of(alignment);
            let count = group.members.len();
            let most_bytes = MAX_BOUNDS.min(count as u64 * BYTES_PER_SAVED_COPY);
            if count >= least && group.bounds.bytes(stride) <= most_bytes {
                self.scatter_in_bounds(&group, stride, rectangles, commands)?;
            }
        }
        Ok(())
    }

    fn scatter_in_bounds(
        &mut self,
        group: &Group,
        stride: u32,
        rectangles: &mut [Rectangle],
        commands: &mut Vec<Command>,
    ) -> Result<()> {
        let bounds = group.bounds;
        let mut tables: Vec<Table> = Vec::new();
        for &index in &group.members {
            let rectangle = &mut rectangles[index as usize];
            rectangle.is_scattered = true;
            let source = rectangle.from.buffer;
            let table = match tables.last_mut() {
                Some(table) if table.source == source => table,
                _ => tables.push_mut(Table::new(source, stride)),
            };
            add_pieces(table, rectangle, bounds);
        }

        let size = bounds.bytes(stride).next_multiple_of(WORD);
        let scratch = self.scratch.rectangle_buffer(size)?;
        self.change_layout(bounds, Layout::CopyDestination, Layout::CopySource);
        self.read_rows(bounds, scratch, stride);
        for table in tables {
            self.scatter(table, scratch, size, commands)?;
        }
        self.change_layout(bounds, Layout::CopySource, Layout::CopyDestination);
        self.write_rows(scratch, stride, bounds);
        // Other uploads of the series expect nothing to write the texels between these.
        self.barrier(Access::COPIES, ALL_WORK);
        Ok(())
    }

    fn change_layout(&mut self, texels: TextureBox, from: Layout, to: Layout) {
        self.push_barrier(Barrier {
            before: ALL_WORK,
            after: Access::COPIES,
            transitions: vec![Transition {
                texture: texels.texture,
                level: texels.level,
                layer: texels.origin[2],
                layers: 1,
                from,
                to,
            }],
        });
    }
}

/// Adds the rows of a rectangle, a few to each piece. The target holds the texels of `bounds`.
fn add_pieces(table: &mut Table, rectangle: &Rectangle, bounds: TextureBox) {
    let Rectangle {
        from, stride, to, ..
    } = *rectangle;
    let row_bytes = to.row_bytes();
    let rows = to.size[1];
    let left = (to.origin[0] - bounds.origin[0]) * to.block_size();
    let top = to.origin[1] - bounds.origin[1];
    let rows_per_piece = (PIECE_BYTES / row_bytes).max(1);
    for row in (0..rows).step_by(rows_per_piece as usize) {
        table.add(Piece {
            source_offset: from.offset as u32 + row * stride,
            target_offset: (top + row) * table.target_stride + left,
            row_bytes: row_bytes as u16,
            rows: rows_per_piece.min(rows - row) as u16,
            source_stride: stride,
        });
    }
}
