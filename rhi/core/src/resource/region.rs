//! The texels that a transfer moves.

use super::{Bounds, Subresources, Texture};
use crate::backend::{Aspect, TextureBox};
use rhi_shader::{Result, ensure};
use std::ops::RangeBounds;

/// The texels that a transfer moves. A `&Texture` converts to every layer of its level 0.
///
/// Outside the texture they lie in rows from the top, layer after layer. A row of a compressed format is a row of
/// blocks. A region is checked where it is used.
#[derive(Clone, Debug)]
pub struct TextureRegion {
    pub(crate) texture: Texture,
    level: u32,
    layers: Bounds,
    rect: Option<TexelRect>,
    stencil: bool,
    pub(crate) row_stride: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
struct TexelRect {
    x: u32,
    y: u32,
    width: u32,
    height: u32,
}

impl Texture {
    /// Every layer of its level 0, to be narrowed.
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
        /// Moves it to another mip level.
        level(level: u32) => level = level;
        /// Narrows it to one layer, cube face or slice of a volume.
        layer(layer: u32) => layers = Bounds::of(layer..=layer);
        /// Narrows it to some layers, cube faces or slices.
        layers(layers: impl RangeBounds<u32>) => layers = Bounds::of(layers);
        /// Narrows it to a rectangle, measured in texels from the top left.
        rect(x: u32, y: u32, width: u32, height: u32) => rect = Some(TexelRect { x, y, width, height });
        /// Reads the stencil, one byte per texel, instead of the depth.
        stencil() => stencil = true;
        /// Sets the bytes between rows in the data or buffer on the other side. By default they are tightly packed.
        /// With a stride, data past the last row is ignored. A readback takes none.
        #[doc(alias = "setDataStride")]
        row_stride(bytes: u32) => row_stride = Some(bytes);
    }

    /// Checks it against its texture.
    pub(crate) fn resolve(&self) -> Result<Area<'_>> {
        let texture = &self.texture;
        let name = texture.name();
        let format = texture.format();
        let level = self.level;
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

        let [width, height, depth] = texture.level_size(level);
        let first = self.layers.start;
        let end = self.layers.end.unwrap_or(depth.into());
        ensure!(
            first <= end && end <= depth.into(),
            OutOfRange,
            "{name} has {depth} layers there, not {first}..{end}"
        );
        let rect = self.rect.unwrap_or(TexelRect {
            x: 0,
            y: 0,
            width,
            height,
        });
        self.check_rect(rect)?;

        ensure!(
            !self.stencil || format.has_stencil(),
            InvalidInput,
            "{name} is {format:?}, which has no stencil"
        );
        let aspect = if self.stencil {
            Aspect::Stencil
        } else if format.has_depth() {
            Aspect::Depth
        } else {
            Aspect::Color
        };
        let texels = TextureBox {
            texture: texture.id(),
            format,
            level,
            aspect,
            origin: [rect.x, rect.y, first as u32],
            size: [rect.width, rect.height, (end - first) as u32],
        };
        Ok(Area { texture, texels })
    }

    fn check_rect(
        &self,
        TexelRect {
            x,
            y,
            width,
            height,
        }: TexelRect,
    ) -> Result<()> {
        let name = self.texture.name();
        let level = self.level;
        let [full_width, full_height, _] = self.texture.level_size(level);
        let is_inside = |start: u32, size: u32, full: u32| {
            start.checked_add(size).is_some_and(|end| end <= full)
        };
        ensure!(
            is_inside(x, width, full_width) && is_inside(y, height, full_height),
            OutOfRange,
            "{width}x{height} texels at ({x}, {y}) are not inside level {level} of {name}, \
             which is {full_width}x{full_height}"
        );
        let [across, down] = self.texture.format().block_extent();
        let is_aligned = |start: u32, size: u32, full: u32, block: u32| {
            start.is_multiple_of(block) && (size.is_multiple_of(block) || start + size == full)
        };
        ensure!(
            is_aligned(x, width, full_width, across) && is_aligned(y, height, full_height, down),
            InvalidInput,
            "{width}x{height} texels at ({x}, {y}) are not whole {across}x{down} blocks of {name}"
        );
        Ok(())
    }
}

/// A checked [`TextureRegion`]. It may be empty.
#[derive(Clone, Copy)]
pub(crate) struct Area<'a> {
    pub texture: &'a Texture,
    pub texels: TextureBox,
}

impl Area<'_> {
    /// The stride at which the driver copies these rows fastest.
    pub fn staged_stride(self) -> u32 {
        let rules = self.texture.device().capabilities.copy_rules;
        self.texels
            .row_bytes()
            .next_multiple_of(rules.best_row_alignment)
    }

    /// Says whether it ends where its mip level does, along an axis.
    pub fn reaches_edge(self, axis: usize) -> bool {
        let full = self.texture.level_size(self.texels.level);
        self.texels.origin[axis] + self.texels.size[axis] == full[axis]
    }

    /// Says whether it holds every texel of the subresources that it touches.
    pub fn is_whole(self) -> bool {
        let axes = if self.texture.is_volume() { 3 } else { 2 };
        self.texels.size[..axes] == self.texture.level_size(self.texels.level)[..axes]
    }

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

    /// Other texels of the same texture.
    pub fn with_texels(self, texels: TextureBox) -> Self {
        Self { texels, ..self }
    }
}
