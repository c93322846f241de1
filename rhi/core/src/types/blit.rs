//! The description of a blit.

use super::Filter;

/// The filter and the flips of a [blit](crate::Recorder::blit). A [`Filter`] alone converts to one
/// that does not flip.
///
/// ```
/// use rhi::{BlitDesc, Filter, TextureDesc, TextureFormat};
///
/// # let rhi = rhi::open()?;
/// let from = rhi.new_texture_with(TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 1), &[10u8, 20])?;
/// let to = rhi.new_texture(TextureDesc::new_2d(TextureFormat::R8Unorm, 4, 1))?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.blit(&from, &to, BlitDesc::new(Filter::Nearest).flip_x())?;
/// let texels = frame.read_back_texture::<u8>(&to)?;
/// frame.end()?;
/// assert_eq!(texels.wait()?, [20, 20, 10, 10]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BlitDesc {
    pub(crate) filter: Filter,
    pub(crate) flips_x: bool,
    pub(crate) flips_y: bool,
}

impl BlitDesc {
    /// Describes a blit whose filter takes the nearest texel, or interpolates the nearest four.
    pub fn new(filter: Filter) -> Self {
        Self {
            filter,
            flips_x: false,
            flips_y: false,
        }
    }

    setters! {
        /// Mirrors the picture from left to right.
        flip_x() => flips_x = true;
        /// Turns the picture upside down.
        flip_y() => flips_y = true;
    }
}

impl From<Filter> for BlitDesc {
    fn from(filter: Filter) -> Self {
        Self::new(filter)
    }
}
