use crate::{Limits, Result, ensure};

/// A rectangle of pixels, measured from the top left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(alias = "QRhiScissor")]
pub struct Rect {
    /// The left edge.
    pub x: i32,
    /// The top edge.
    pub y: i32,
    /// The width.
    pub width: u32,
    /// The height.
    pub height: u32,
}

impl Rect {
    /// The rectangle with this top left corner and this size.
    pub const fn new(x: i32, y: i32, width: u32, height: u32) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }

    pub(super) fn clipped(self, [width, height]: [u32; 2]) -> Self {
        let clip = |start: i32, size: u32, full: u32| {
            let [from, to] = [0, size]
                .map(|offset| (i64::from(start) + i64::from(offset)).clamp(0, full.into()));
            (from as i32, (to - from) as u32)
        };
        let ((x, width), (y, height)) = (
            clip(self.x, self.width, width),
            clip(self.y, self.height, height),
        );
        Self {
            x,
            y,
            width,
            height,
        }
    }
}

/// Where clip space lands. A [`Rect`] alone converts to one with depths from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(alias = "QRhiViewport")]
pub struct Viewport {
    rect: Rect,
    depths: [f32; 2],
}

impl Viewport {
    /// This rectangle, with depths from 0 to 1.
    pub const fn new(rect: Rect) -> Self {
        Self {
            rect,
            depths: [0.0, 1.0],
        }
    }

    setters! {
        /// Maps depth to a part of 0 to 1.
        depth_range(min: f32, max: f32) => depths = [min, max];
    }

    pub(super) fn checked(self, limits: &Limits) -> Result<(Rect, [f32; 2])> {
        let (
            Self {
                rect,
                depths: [min, max],
            },
            most,
        ) = (self, limits.max_texture_size);
        ensure!(
            rect.width.max(rect.height) <= most
                && rect.x.unsigned_abs().max(rect.y.unsigned_abs()) < most,
            LimitExceeded,
            "the viewport {rect:?} is past this device's `max_texture_size` of {most}"
        );
        ensure!(
            0.0 <= min && min <= max && max <= 1.0,
            InvalidInput,
            "the viewport's depth has to rise within 0 to 1, not {min} to {max}"
        );
        Ok((rect, self.depths))
    }
}

impl From<Rect> for Viewport {
    fn from(rect: Rect) -> Self {
        Self::new(rect)
    }
}
