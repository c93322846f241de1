//! How a window shows its images.

/// When a window shows a new image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PresentMode {
    /// At the display's next refresh, after those before it.
    #[default]
    VSync,
    /// As soon as the system allows, tearing if it must. Where it allows nothing else, this is
    /// `VSync`.
    NoVSync,
}

/// What a window's alpha means to the desktop behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AlphaMode {
    /// Nothing.
    #[default]
    Opaque,
    /// Coverage, by which the colour is already multiplied.
    Premultiplied,
    /// Coverage, by which the desktop multiplies the colour.
    Straight,
}
