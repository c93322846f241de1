//! Lowers copies to, from and inside textures to those that the driver takes.

use super::actions::Lowering;
use super::buffers::chunk_starts;
use crate::backend::{
    Access, Aspect, Barrier, Layout, Span, TextureBox, Transfer, Transition, ViewSpec,
};
use crate::record::CopyWithin;
use crate::resource::Texture;
use crate::types::{TextureSpec, TextureUsage};
use rhi_shader::{Result, TextureKind};

/// A copy inside a layer goes through scratch memory in square tiles, whose side is at most this many texels.
const MAX_TILE: u32 = 512;
/// The same in blocks, for compressed formats. It keeps a tile within every device's limits.
const MAX_COMPRESSED_TILE: u32 = 64;

/// A change of layout of the layers that a box lies in.
pub(super) fn transition(
    texture: &Texture,
    texels: TextureBox,
    from: Layout,
    to: Layout,
) -> Transition {
    let mut change = Transition {
        texture: texture.id(),
        level: texels.level,
        layer: 0,
        layers: 1,
        from,
        to,
    };
    if !texture.is_volume() {
        change.layer = texels.origin[2];
        change.layers = texels.size[2];
    }
    change
}

/// Every access that a pass makes to the attachments that it writes.
pub(super) const ATTACHMENTS: Access = Access::COLOR.union(Access::DEPTH);

/// The texels of an attachment's view.
pub(super) fn attached_box(texture: &Texture, view: &ViewSpec) -> TextureBox {
    let format = texture.format();
    let aspect = if format.has_depth() {
        Aspect::Depth
    } else {
        Aspect::Color
    };
    let level = view.levels.start;
    let [width, height, _] = texture.level_size(level);
    TextureBox {
        texture: texture.id(),
        format,
        level,
        aspect,
        origin: [0, 0, view.layers.start],
        size: [width, height, view.layers.len() as u32],
    }
}

impl Lowering<'_> {
    pub fn write_rows(&mut self, from: Span, stride: u32, to: TextureBox) {
        self.copy_rows(to, from, stride, |to, from| Transfer::Write {
            from,
            stride,
            to,
        });
    }

    pub fn read_rows(&mut self, from: TextureBox, to: Span, stride: u32) {
        self.copy_rows(from, to, stride, |from, to| Transfer::Read {
            from,
            to,
            stride,
        });
    }

    /// Copies all rows at once if the driver can, and otherwise one at a time.
    fn copy_rows(
        &mut self,
        texels: TextureBox,
        start: Span,
        stride: u32,
        copy: impl Fn(TextureBox, Span) -> Transfer,
    ) {
        let is_aligned = stride.is_multiple_of(self.rules.stride_alignment)
            && start
                .offset
                .is_multiple_of(self.rules.rows_offset_alignment.into());
        if is_aligned {
            self.transfer(copy(texels, start));
            return;
        }
        for row in texels.bands(stride, stride.into()) {
            self.transfer(copy(
                row.texels,
                start.skip(row.first_row * u64::from(stride)),
            ));
        }
    }

    /// A layer has one layout, so it cannot be both sides of a copy. The texels go out to scratch memory and back.
    pub fn copy_within_texture(&mut self, copy: &CopyWithin) -> Result<()> {
        let CopyWithin { texture, from, to } = copy;
        let [block_width, block_height] = from.format.block_extent();
        let longer_side = from.size[0].div_ceil(block_width).max(from.layer_rows());
        let most = if from.format.is_compressed() {
            MAX_COMPRESSED_TILE
        } else {
            MAX_TILE
        };
        let side = longer_side.next_power_of_two().min(most);
        let tile = [side * block_width, side * block_height, 1];

        let starts = |axis: usize| {
            let moves_up = to.origin[axis] > from.origin[axis];
            chunk_starts(from.size[axis].into(), tile[axis].into(), moves_up)
                .map(|start| start as u32)
        };
        for z in starts(2) {
            for y in starts(1) {
                for x in starts(0) {
                    let source = part_of(*from, [x, y, z], tile);
                    let destination = part_of(*to, [x, y, z], tile);
                    self.copy_tile(texture, source, destination, tile)?;
                }
            }
        }
        Ok(())
    }

    /// Copies one tile, in a layer that is laid out as a destination before and after.
    fn copy_tile(
        &mut self,
        texture: &Texture,
        from: TextureBox,
        to: TextureBox,
        tile: [u32; 3],
    ) -> Result<()> {
        let mut spec = TextureSpec {
            kind: TextureKind::D2,
            format: from.format,
            size: tile,
            layers: 1,
            levels: 1,
            samples: 1,
            usage: TextureUsage::SAMPLED,
            label: String::new(),
        };
        let mut between = TextureBox {
            level: 0,
            origin: [0; 3],
            ..from
        };
        let [block_width, block_height] = from.format.block_extent();
        if texture.is_1d() {
            spec.kind = TextureKind::D1;
            spec.size[1] = 1;
        } else if !from.size[0].is_multiple_of(block_width)
            || !from.size[1].is_multiple_of(block_height)
        {
            // Part of a block can be copied only at the edge of a level, so the scratch texture needs the same edge.
            spec.size = texture.spec().size;
            spec.levels = texture.levels();
            between.level = from.level;
            between.origin = [from.origin[0], from.origin[1], 0];
        }
        let scratch = self.scratch.texture(spec)?;
        between.texture = scratch.id();

        self.change_copy_layouts([
            transition(texture, from, Layout::CopyDestination, Layout::CopySource),
            transition(
                &scratch,
                between,
                Layout::Undefined,
                Layout::CopyDestination,
            ),
        ]);
        self.transfer(Transfer::CopyTexture { from, to: between });
        self.change_copy_layouts([
            transition(texture, to, Layout::CopySource, Layout::CopyDestination),
            transition(
                &scratch,
                between,
                Layout::CopyDestination,
                Layout::CopySource,
            ),
        ]);
        self.transfer(Transfer::CopyTexture { from: between, to });
        Ok(())
    }

    fn change_copy_layouts(&mut self, transitions: [Transition; 2]) {
        self.push_barrier(Barrier {
            before: Access::COPIES,
            after: Access::COPIES,
            transitions: transitions.into(),
        });
    }
}

/// The part of a box that starts `start` texels into it, and is at most `size` large.
fn part_of(mut texels: TextureBox, start: [u32; 3], size: [u32; 3]) -> TextureBox {
    for axis in 0..3 {
        texels.origin[axis] += start[axis];
        texels.size[axis] = size[axis].min(texels.size[axis] - start[axis]);
    }
    texels
}
