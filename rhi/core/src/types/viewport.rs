//! Rectangles of pixels, and viewports.

use super::Limits;
use rhi_shader::{Result, ensure};

/// A rectangle of pixels, measured from the top left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(alias = "QRhiScissor")]
pub struct Rect {
    /// The rectangle's left edge, in pixels.
    pub x: i32,
    /// The rectangle's top edge, in pixels.
    pub y: i32,
    /// The rectangle's width, in pixels.
    pub width: u32,
    /// The rectangle's height, in pixels.
    pub height: u32,
}

impl Rect {
    /// Makes a rectangle from its top left corner and its size.
    pub const fn new(x: i32, y: i32, width: u32, height: u32) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0
    }

    /// The part of the rectangle that lies inside a target of this size.
    pub(crate) fn clipped(self, [width, height]: [u32; 2]) -> Self {
        let clamp = |edge: i64, side: u32| edge.clamp(0, side.into());
        let left = clamp(self.x.into(), width);
        let top = clamp(self.y.into(), height);
        let right = clamp(i64::from(self.x) + i64::from(self.width), width);
        let bottom = clamp(i64::from(self.y) + i64::from(self.height), height);
        Self::new(
            left as i32,
            top as i32,
            (right - left) as u32,
            (bottom - top) as u32,
        )
    }
}

/// The rectangle of pixels and the depth range that clip space maps to. A [`Rect`] alone converts
/// to one with depths from 0 to 1.
///
/// ```
/// # use rhi::{GraphicsPipelineDesc, RenderTarget, Stage, TextureDesc, TextureFormat, TextureUsage};
/// use rhi::{Rect, Viewport};
///
/// # let rhi = rhi::open()?;
/// # let vertex = "void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0.5, 1); }";
/// # let fragment = "out vec4 color; void main() { color = vec4(1); }";
/// # let shader = rhi::bake::Baker::new()
/// #     .source(rhi::bake::Source::glsl(Stage::Vertex, vertex))
/// #     .source(rhi::bake::Source::glsl(Stage::Fragment, fragment))
/// #     .bake()?;
/// # let desc = TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2);
/// # let picture = rhi.new_texture(desc.usage(TextureUsage::RENDER_TARGET))?;
/// # let target = RenderTarget::new().color(&picture);
/// # let pipeline = rhi.new_graphics_pipeline(GraphicsPipelineDesc::new(&shader, &target))?;
/// // `pipeline` fills clip space with white, and `picture` is 2 by 2.
/// let top_right = Viewport::new(Rect::new(1, 0, 1, 1));
///
/// let mut frame = rhi.begin_frame()?;
/// frame.render_pass(&target)?.set_pipeline(&pipeline).set_viewport(top_right).draw(0..3, 0..1)?;
/// let pixels = frame.read_back_texture::<u8>(&picture)?;
/// frame.end()?;
/// assert_eq!(pixels.wait()?, [0, 255, 0, 0]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(alias = "QRhiViewport")]
pub struct Viewport {
    pub(crate) rect: Rect,
    pub(crate) depths: [f32; 2],
}

impl Viewport {
    /// Makes a viewport that covers `rect`, with depths from 0 to 1.
    pub const fn new(rect: Rect) -> Self {
        Self {
            rect,
            depths: [0.0, 1.0],
        }
    }

    setters! {
        /// Sets the viewport's depth range, which lies within 0 to 1.
        depth_range(min: f32, max: f32) => depths = [min, max];
    }

    pub(crate) fn check(self, limits: &Limits) -> Result<()> {
        let rect = self.rect;
        let max_size = limits.max_texture_size;
        let longer_side = rect.width.max(rect.height);
        let farther_edge = rect.x.unsigned_abs().max(rect.y.unsigned_abs());
        ensure!(
            longer_side <= max_size && farther_edge < max_size,
            LimitExceeded,
            "the viewport {rect:?} is past this device's `max_texture_size` of {max_size}"
        );
        let [min, max] = self.depths;
        ensure!(
            0.0 <= min && min <= max && max <= 1.0,
            InvalidInput,
            "the viewport's depth has to rise within 0 to 1, not {min} to {max}"
        );
        Ok(())
    }
}

impl From<Rect> for Viewport {
    fn from(rect: Rect) -> Self {
        Self::new(rect)
    }
}
