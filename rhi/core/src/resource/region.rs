//! The texels that a transfer moves.

use super::{Subresources, Texture, TextureView};
use crate::backend::{Aspect, TextureBox};
use crate::types::Bounds;
use rhi_shader::{Result, ensure};
use std::fmt;
use std::ops::{Range, RangeBounds};

/// The mip level, layers and rectangle of a texture that an upload, a copy or a readback covers. A
/// `&Texture` converts to every layer of its level 0.
///
/// Outside the texture they lie in rows from the top, layer after layer. A row of a compressed
/// format is a row of blocks. A region is checked where it is used.
///
/// ```
/// use rhi::{TextureDesc, TextureFormat};
///
/// # let rhi = rhi::open()?;
/// let atlas = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 3, 2))?;
/// let padded_rows: [u8; 8] = [1, 2, 99, 99, 3, 4, 99, 99];
///
/// let mut frame = rhi.begin_frame()?;
/// frame.upload_texture(atlas.region().rect(1, 0, 2, 2).row_stride(4), &padded_rows)?;
/// let rows = frame.read_back_texture::<[u8; 3]>(&atlas)?;
/// frame.end()?;
/// assert_eq!(rows.wait()?, [[0, 1, 2], [0, 3, 4]]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TextureRegion {
    pub(crate) texture: Texture,
    pub(crate) level: u32,
    pub(crate) layers: Bounds,
    /// `None` for the whole level.
    pub(crate) rect: Option<TexelRect>,
    pub(crate) stencil: bool,
    pub(crate) row_stride: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TexelRect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl fmt::Display for TexelRect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}x{} texels at ({}, {})",
            self.width, self.height, self.x, self.y
        )
    }
}

impl Texture {
    /// Returns a region that covers every layer of the texture's mip level 0, and can be narrowed.
    pub fn region(&self) -> TextureRegion {
        TextureRegion {
            texture: self.clone(),
            level: 0,
            layers: Bounds::ALL,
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
        /// Selects the region's mip level.
        level(level: u32) => level = level;
        /// Narrows the region to one layer, cube face or slice of a volume.
        layer(layer: u32) => layers = Bounds::of(layer..=layer);
        /// Narrows the region to a range of layers, cube faces or slices.
        layers(layers: impl RangeBounds<u32>) => layers = Bounds::of(layers);
        /// Narrows the region to a rectangle, measured in texels from the top left.
        rect(x: u32, y: u32, width: u32, height: u32)
            => rect = Some(TexelRect { x, y, width, height });
        /// Selects the stencil aspect, with one byte per texel, instead of the depth.
        stencil() => stencil = true;
        /// Sets the bytes between rows in the data or the buffer that the region is copied from or
        /// to. By default rows are tightly packed. With a stride, data past the last row is
        /// ignored. A readback takes no stride.
        #[doc(alias = "setDataStride")]
        row_stride(bytes: u32) => row_stride = Some(bytes);
    }

    /// Checks it against its texture.
    pub(crate) fn resolve(&self) -> Result<Area<'_>> {
        self.check_level()?;
        let texture = &self.texture;
        let [width, height, depth] = texture.level_size(self.level);
        let layers = self.resolve_layers(depth)?;
        let whole_level = TexelRect {
            x: 0,
            y: 0,
            width,
            height,
        };
        let rect = self.rect.unwrap_or(whole_level);
        self.check_rect(rect, whole_level)?;
        let aspect = self.resolve_aspect()?;

        let texels = TextureBox {
            texture: texture.id(),
            format: texture.format(),
            level: self.level,
            aspect,
            origin: [rect.x, rect.y, layers.start],
            size: [rect.width, rect.height, layers.end - layers.start],
        };
        Ok(Area { texture, texels })
    }

    /// Checks that its level exists, and can take part in a transfer.
    fn check_level(&self) -> Result<()> {
        let name = self.texture.name();
        ensure!(
            self.texture.samples() == 1,
            InvalidInput,
            "{name} is multisampled; resolve it in a render pass first"
        );
        let level = self.level;
        let levels = self.texture.levels();
        ensure!(
            level < levels,
            OutOfRange,
            "{name} has {levels} levels, so no level {level}"
        );
        Ok(())
    }

    /// Checks its layers or slices, of which its level has `count`.
    fn resolve_layers(&self, count: u32) -> Result<Range<u32>> {
        let start = self.layers.start;
        let end = self.layers.end.unwrap_or(count.into());
        ensure!(
            start <= end && end <= count.into(),
            OutOfRange,
            "{} has {count} layers there, not {start}..{end}",
            self.texture.name()
        );
        Ok(start as u32..end as u32)
    }

    fn check_rect(&self, rect: TexelRect, whole_level: TexelRect) -> Result<()> {
        let name = self.texture.name();
        let level = self.level;
        let full_width = whole_level.width;
        let full_height = whole_level.height;
        ensure!(
            is_inside(rect.x, rect.width, full_width)
                && is_inside(rect.y, rect.height, full_height),
            OutOfRange,
            "{rect} are not inside level {level} of {name}, which is {full_width}x{full_height}"
        );
        let [block_width, block_height] = self.texture.format().block_extent();
        ensure!(
            is_whole_blocks(rect.x, rect.width, full_width, block_width)
                && is_whole_blocks(rect.y, rect.height, full_height, block_height),
            InvalidInput,
            "{rect} are not whole {block_width}x{block_height} blocks of {name}"
        );
        Ok(())
    }

    fn resolve_aspect(&self) -> Result<Aspect> {
        let format = self.texture.format();
        if self.stencil {
            ensure!(
                format.has_stencil(),
                InvalidInput,
                "{} is {format:?}, which has no stencil",
                self.texture.name()
            );
            Ok(Aspect::Stencil)
        } else if format.has_depth() {
            Ok(Aspect::Depth)
        } else {
            Ok(Aspect::Color)
        }
    }
}

/// Says whether `size` texels from `start` lie within an axis of `full` texels.
fn is_inside(start: u32, size: u32, full: u32) -> bool {
    start.checked_add(size).is_some_and(|end| end <= full)
}

/// Says whether texels inside an axis make up whole blocks. The edge of a level may cut the last
/// block short.
fn is_whole_blocks(start: u32, size: u32, full: u32, block: u32) -> bool {
    start.is_multiple_of(block) && (size.is_multiple_of(block) || start + size == full)
}

/// A checked [`TextureRegion`]. It may be empty.
#[derive(Clone, Copy)]
pub(crate) struct Area<'a> {
    pub texture: &'a Texture,
    pub texels: TextureBox,
}

impl<'a> Area<'a> {
    /// The top left of the first layer of a texture, which is at least this large.
    pub fn corner(texture: &'a Texture, [width, height]: [u32; 2]) -> Self {
        let format = texture.format();
        let aspect = if format.has_depth() {
            Aspect::Depth
        } else {
            Aspect::Color
        };
        let texels = TextureBox {
            texture: texture.id(),
            format,
            level: 0,
            aspect,
            origin: [0; 3],
            size: [width, height, 1],
        };
        Self { texture, texels }
    }

    /// The stride at which the driver copies these rows fastest.
    pub fn staged_stride(self) -> u32 {
        let rules = self.texture.device().capabilities.copy_rules;
        let row_bytes = self.texels.row_bytes();
        row_bytes.next_multiple_of(rules.best_row_alignment)
    }

    /// Says whether it ends where its mip level does, along an axis.
    pub fn reaches_edge(self, axis: usize) -> bool {
        let full = self.texture.level_size(self.texels.level);
        self.texels.origin[axis] + self.texels.size[axis] == full[axis]
    }

    /// Says whether it holds every texel of the subresources that it touches.
    pub fn is_whole(self) -> bool {
        // Each layer is a subresource of its own, but a volume's slices together are one.
        let [width, height, depth] = self.texels.size;
        let [full_width, full_height, full_depth] = self.texture.level_size(self.texels.level);
        let has_all_slices = depth == full_depth || !self.texture.is_volume();
        width == full_width && height == full_height && has_all_slices
    }

    /// The level and the layers that it touches.
    pub fn subresources(self) -> Subresources {
        let level = self.texels.level;
        let first = self.texels.origin[2];
        let layers = if self.texture.is_volume() {
            0..1
        } else {
            first..first + self.texels.size[2]
        };
        Subresources {
            levels: level..level + 1,
            layers,
        }
    }

    /// Its width and height.
    pub fn size_2d(self) -> [u32; 2] {
        let [width, height, _] = self.texels.size;
        [width, height]
    }

    /// Each of its layers or slices.
    pub fn layers(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        (0..self.texels.size[2]).map(move |layer| self.with_texels(self.texels.layer(layer)))
    }

    /// Pairs its layers with those of a destination, in an order that reads each before it is overwritten.
    pub fn layers_to(self, to: Self) -> Vec<(Self, Self)> {
        let mut pairs = Vec::from_iter(self.layers().zip(to.layers()));
        if to.texels.origin[2] > self.texels.origin[2] {
            pairs.reverse();
        }
        pairs
    }

    /// The view through which its first layer is drawn to.
    pub fn attachment(self) -> TextureView {
        self.texture
            .view()
            .level(self.texels.level)
            .layer(self.texels.origin[2])
    }

    /// The whole of the layers that it lies in.
    pub fn whole_layers(mut self) -> Self {
        let [width, height, _] = self.texture.level_size(self.texels.level);
        self.texels.origin[..2].fill(0);
        self.texels.size[..2].copy_from_slice(&[width, height]);
        self
    }

    /// The same texels' depth, or their stencil.
    pub fn with_aspect(mut self, aspect: Aspect) -> Self {
        self.texels.aspect = aspect;
        self
    }

    /// Other texels of the same texture.
    pub fn with_texels(self, texels: TextureBox) -> Self {
        Self { texels, ..self }
    }
}
