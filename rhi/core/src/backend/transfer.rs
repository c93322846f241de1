//! Copies and fills.

use super::{BufferId, TextureId};
use crate::types::TextureFormat;

/// A place in a native buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    /// The buffer.
    pub buffer: BufferId,
    /// Bytes from the buffer's start.
    pub offset: u64,
}

impl Span {
    /// Gives the place `bytes` further on.
    #[inline]
    pub fn skip(self, bytes: u64) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }
}

/// The part of each texel that a transfer moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// The colour.
    Color,
    /// The depth. Copies between textures move the stencil with it.
    Depth,
    /// The stencil.
    Stencil,
}

/// A box of texels in one mip level. The third axis counts the slices of a volume, or else layers.
///
/// In a buffer its texels lie in rows of blocks from the top, layer after layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureBox {
    /// The texture.
    pub texture: TextureId,
    /// The texture's format.
    pub format: TextureFormat,
    /// The mip level.
    pub level: u32,
    /// The part of each texel.
    pub aspect: Aspect,
    /// The first texel, from the top left.
    pub origin: [u32; 3],
    /// The number of texels along each axis. A driver never sees a 0 here.
    pub size: [u32; 3],
}

impl TextureBox {
    /// Says whether it holds no texels.
    pub fn is_empty(self) -> bool {
        self.size.contains(&0)
    }

    /// Gives the bytes in one block, of its aspect alone.
    pub fn block_size(self) -> u32 {
        if self.aspect == Aspect::Stencil {
            1
        } else {
            self.format.block_size()
        }
    }

    /// Gives the bytes in one row of blocks.
    pub fn row_bytes(self) -> u32 {
        let [block_width, _] = self.format.block_extent();
        self.size[0].div_ceil(block_width) * self.block_size()
    }

    /// Gives the rows of blocks in one layer.
    pub fn layer_rows(self) -> u32 {
        let [_, block_height] = self.format.block_extent();
        self.size[1].div_ceil(block_height)
    }

    /// Gives the rows of blocks in all layers.
    pub fn rows(self) -> u64 {
        u64::from(self.layer_rows()) * u64::from(self.size[2])
    }

    /// Gives the bytes from the start of the first row to the end of the last, with `stride` bytes between rows.
    pub fn bytes(self, stride: u32) -> u64 {
        if self.is_empty() {
            return 0;
        }
        (self.rows() - 1) * u64::from(stride) + u64::from(self.row_bytes())
    }

    /// Gives one of its layers, counted from its first.
    pub fn layer(mut self, layer: u32) -> Self {
        self.origin[2] += layer;
        self.size[2] = 1;
        self
    }

    /// Divides it into bands of at most `max_bytes`, or of one row, in the order of its rows.
    pub fn bands(self, stride: u32, max_bytes: u64) -> impl Iterator<Item = Band> {
        let [x, y, z] = self.origin;
        let [width, height, depth] = self.size;
        let [_, block_height] = self.format.block_extent();
        let most_rows = (max_bytes / u64::from(stride)).clamp(1, u32::MAX.into()) as u32;
        let most_layers = (most_rows / self.layer_rows()).max(1);
        let most_lines = most_rows.saturating_mul(block_height);
        let band = move |layer: u32, line: u32| Band {
            first_row: u64::from(layer) * u64::from(self.layer_rows())
                + u64::from(line / block_height),
            texels: Self {
                origin: [x, y + line, z + layer],
                size: [
                    width,
                    most_lines.min(height - line),
                    most_layers.min(depth - layer),
                ],
                ..self
            },
        };
        (0..depth)
            .step_by(most_layers as usize)
            .flat_map(move |layer| {
                (0..height)
                    .step_by(most_lines as usize)
                    .map(move |line| band(layer, line))
            })
    }
}

/// Consecutive rows of a [`TextureBox`].
#[derive(Clone, Copy)]
pub struct Band {
    /// The number of the whole box's rows that precede it.
    pub first_row: u64,
    /// Its texels.
    pub texels: TextureBox,
}

/// The bytes at the start of the scratch memory of a [`Transfer::MoveBytes`] that describe the move.
pub const BYTE_MOVE_HEADER: u64 = 16;

/// A copy or fill. A driver gets only those that keep its [`CopyRules`](super::CopyRules), whose sizes are not 0,
/// and whose source overlaps its destination in no byte and in no layer of a mip level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Transfer {
    /// Copies bytes.
    Copy { from: Span, to: Span, size: u64 },
    /// Repeats a word. The offset and the size are multiples of 4.
    Fill { to: Span, size: u64, value: u32 },
    /// Moves bytes, at any alignment, inside the first `size` bytes of a buffer. Only drivers that copy
    /// [whole words](super::CopyRules::whole_words) get this. The buffer starts with three words: the offsets of the
    /// source and of the destination, both counted from [`BYTE_MOVE_HEADER`], and the number of bytes. The
    /// destination covers `words` words, and the rest of those stays as it is.
    MoveBytes {
        buffer: BufferId,
        size: u64,
        words: u32,
    },
    /// Copies rows of blocks into a texture. Rows are `stride` bytes apart, across layers too.
    Write {
        from: Span,
        stride: u32,
        to: TextureBox,
    },
    /// Copies rows out of a texture, likewise.
    Read {
        from: TextureBox,
        to: Span,
        stride: u32,
    },
    /// Copies between textures of one format.
    CopyTexture { from: TextureBox, to: TextureBox },
    /// Makes every layer of a mip level from the level above, by linear filtering.
    Downsample { texture: TextureId, level: u32 },
}

/// The bytes of a word, which is the unit of fills, of shaders' copies, and on some drivers of every copy.
pub(crate) const WORD: u64 = 4;

/// No API asks for a coarser binding offset than this.
pub(crate) const BINDING_ALIGNMENT: u64 = 256;
