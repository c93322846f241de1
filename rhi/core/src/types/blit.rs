//! The description of a blit.

use super::Filter;

/// How a [blit](crate::Recorder::blit) scales and flips. A [`Filter`] alone converts to one that does not flip.
#[derive(Clone, Debug)]
pub struct BlitDesc {
    pub(crate) filter: Filter,
    pub(crate) flips_x: bool,
    pub(crate) flips_y: bool,
}

impl BlitDesc {
    /// A blit that takes the nearest texel, or blends the nearest four.
    pub fn new(filter: Filter) -> Self {
        Self {
            filter,
            flips_x: false,
            flips_y: false,
        }
    }

    setters! {
        /// Swaps left and right.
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
