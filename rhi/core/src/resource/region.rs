use super::{Subresources, bounds};
use crate::backend::{Aspect, TextureBox};
use crate::{Result, Texture, ensure};
use std::ops::RangeBounds;

/// The texels that a transfer moves. A `&Texture` converts to every layer of its level 0.
///
/// Outside the texture they lie in rows from the top, layer after layer. A row of a compressed format is a row of
/// blocks. A region is checked where it is used.
#[derive(Clone, Debug)]
pub struct TextureRegion {
    pub(crate) texture: Texture,
    level: u32,
    layers: (u64, Option<u64>),
    rect: Option<[u32; 4]>,
    stencil: bool,
    pub(crate) row_stride: Option<u32>,
}

impl Texture {
    /// Every layer of its level 0, to be narrowed.
    pub fn region(&self) -> TextureRegion {
        TextureRegion {
            texture: self.clone(),
            level: 0,
            layers: (0, None),
            rect: None,
            stencil: false,
            row_stride: None,
        }
    }
}

impl From<&Self> for TextureRegion {
    fn from(region: &Self) -> Self {
        region.clone()
    }
}

impl From<&Texture> for TextureRegion {
    fn from(texture: &Texture) -> Self {
        texture.region()
    }
}

impl TextureRegion {
    setters! {
        /// Moves it to another mip level.
        level(level: u32) => level = level;
        /// Narrows it to one layer, cube face or slice of a volume.
        layer(layer: u32) => layers = bounds(layer..=layer);
        /// Narrows it to some layers, cube faces or slices.
        layers(layers: impl RangeBounds<u32>) => layers = bounds(layers);
        /// Narrows it to a rectangle, measured in texels from the top left.
        rect(x: u32, y: u32, width: u32, height: u32) => rect = Some([x, y, width, height]);
        /// Reads the stencil, one byte per texel, instead of the depth.
        stencil() => stencil = true;
        /// Sets the bytes between rows in the data or buffer on the other side. By default they are tightly packed.
        /// With a stride, data past the last row is ignored. A readback takes none.
        #[doc(alias = "setDataStride")]
        row_stride(bytes: u32) => row_stride = Some(bytes);
    }

    pub(crate) fn resolve(&self) -> Result<Area<'_>> {
        let (texture, level, name, format) = (
            &self.texture,
            self.level,
            self.texture.name(),
            self.texture.format(),
        );
        ensure!(
            texture.samples() == 1,
            InvalidInput,
            "{name} is multisampled; resolve it in a render pass first"
        );
        ensure!(
            level < texture.levels(),
            OutOfRange,
            "{name} has {} levels, so no level {level}",
            texture.levels()
        );
        let [full_width, full_height, depth] = texture.level_size(level);
        let [x, y, width, height] = self.rect.unwrap_or([0, 0, full_width, full_height]);
        let (first, end) = (self.layers.0, self.layers.1.unwrap_or(depth.into()));
        ensure!(
            first <= end && end <= depth.into(),
            OutOfRange,
            "{name} has {depth} layers there, not {first}..{end}"
        );
        let inside = |start: u32, size: u32, full: u32| {
            start.checked_add(size).is_some_and(|end| end <= full)
        };
        ensure!(
            inside(x, width, full_width) && inside(y, height, full_height),
            OutOfRange,
            "{width}x{height} texels at ({x}, {y}) are not inside level {level} of {name}, which is {full_width}x{full_height}"
        );
        let [across, down] = format.block_extent();
        let aligned = |start: u32, size: u32, full: u32, block: u32| {
            start.is_multiple_of(block) && (size.is_multiple_of(block) || start + size == full)
        };
        ensure!(
            aligned(x, width, full_width, across) && aligned(y, height, full_height, down),
            InvalidInput,
            "{width}x{height} texels at ({x}, {y}) are not whole {across}x{down} blocks of {name}"
        );
        ensure!(
            !self.stencil || format.has_stencil(),
            InvalidInput,
            "{name} is {format:?}, which has no stencil"
        );
        let aspect = match (self.stencil, format.has_depth()) {
            (true, _) => Aspect::Stencil,
            (_, true) => Aspect::Depth,
            _ => Aspect::Color,
        };
        let (origin, size) = ([x, y, first as u32], [width, height, (end - first) as u32]);
        Ok(Area {
            texture,
            texels: TextureBox {
                texture: texture.0.id,
                level,
                aspect,
                origin,
                size,
            },
        })
    }
}

/// A checked [`TextureRegion`]. It may be empty.
#[derive(Clone, Copy)]
pub(crate) struct Area<'a> {
    pub texture: &'a Texture,
    pub texels: TextureBox,
}

impl Area<'_> {
    pub fn is_empty(self) -> bool {
        self.texels.size.contains(&0)
    }

    pub fn block_size(self) -> u32 {
        if self.texels.aspect == Aspect::Stencil {
            1
        } else {
            self.texture.format().block_size()
        }
    }

    /// Bytes in one row of blocks.
    pub fn row_bytes(self) -> u32 {
        self.texels.size[0].div_ceil(self.texture.format().block_extent()[0]) * self.block_size()
    }

    /// Rows of blocks in one layer.
    pub fn layer_rows(self) -> u32 {
        self.texels.size[1].div_ceil(self.texture.format().block_extent()[1])
    }

    /// Rows of blocks in all layers.
    pub fn rows(self) -> u64 {
        u64::from(self.layer_rows()) * u64::from(self.texels.size[2])
    }

    /// Bytes from the start of the first row to the end of the last.
    pub fn bytes(self, stride: u32) -> u64 {
        if self.is_empty() {
            0
        } else {
            (self.rows() - 1) * u64::from(stride) + u64::from(self.row_bytes())
        }
    }

    /// The stride at which the driver copies these rows fastest.
    pub fn staged_stride(self) -> u32 {
        self.row_bytes()
            .next_multiple_of(self.texture.device().capabilities.row_alignment)
    }

    /// Does it end where its level does, along this axis?
    pub fn reaches_edge(self, axis: usize) -> bool {
        self.texels.origin[axis] + self.texels.size[axis]
            == self.texture.level_size(self.texels.level)[axis]
    }

    /// Does it hold every texel of the subresources that it touches?
    pub fn is_whole(self) -> bool {
        let axes = if self.texture.is_volume() { 3 } else { 2 };
        self.texels.size[..axes] == self.texture.level_size(self.texels.level)[..axes]
    }

    pub fn subresources(self) -> Subresources {
        let TextureBox {
            level,
            origin: [.., first],
            size: [.., count],
            ..
        } = self.texels;
        Subresources {
            levels: level..level + 1,
            layers: if self.texture.is_volume() {
                0..1
            } else {
                first..first + count
            },
        }
    }

    /// Divides it into parts of at most `max_bytes`, or of one row, in the order of its rows.
    pub fn bands(self, stride: u32, max_bytes: u64) -> impl Iterator<Item = Self> {
        let TextureBox {
            origin: [x, y, z],
            size: [width, height, depth],
            ..
        } = self.texels;
        let rows = (max_bytes / u64::from(stride)).clamp(1, u32::MAX.into()) as u32;
        let layers = (rows / self.layer_rows()).max(1);
        let lines = rows.saturating_mul(self.texture.format().block_extent()[1]);
        (0..depth).step_by(layers as usize).flat_map(move |layer| {
            (0..height).step_by(lines as usize).map(move |line| {
                let (origin, size) = (
                    [x, y + line, z + layer],
                    [width, lines.min(height - line), layers.min(depth - layer)],
                );
                Self {
                    texels: TextureBox {
                        origin,
                        size,
                        ..self.texels
                    },
                    ..self
                }
            })
        })
    }
}
