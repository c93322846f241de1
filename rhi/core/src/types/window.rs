//! How a window shows its images.

use super::{Channel, TextureFormat};

/// The timing with which a window shows each new image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PresentMode {
    /// Shows each image at the display's next refresh, after the images before it.
    #[default]
    VSync,
    /// Shows each image as soon as the system allows, tearing if it must. Where the system allows
    /// nothing else, this is `VSync`.
    NoVSync,
}

/// The way in which the desktop composites a window by its alpha.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AlphaMode {
    /// The window is opaque, and its alpha is ignored.
    #[default]
    Opaque,
    /// The window's alpha is coverage, by which its colour is already multiplied.
    Premultiplied,
    /// The window's alpha is coverage, by which the desktop multiplies its colour.
    Straight,
}

/// The colour space in which the display interprets a window's image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorSpace {
    /// The sRGB colour space, with values from 0 to 1.
    #[default]
    Srgb,
    /// Linear light with sRGB's primaries, in `Rgba16Float`. 1 is the white of sRGB, and values may lie outside 0 to 1.
    #[doc(alias = "HDRExtendedSrgbLinear", alias = "scRGB")]
    ExtendedLinear,
    /// The primaries of BT.2020 and the PQ curve of ST 2084, in `Rgb10A2Unorm`. Shaders do that encoding.
    Hdr10,
}

impl ColorSpace {
    const ALL: [Self; 3] = [Self::Srgb, Self::ExtendedLinear, Self::Hdr10];

    /// The only format that it has, if there is just one.
    pub(crate) fn only_format(self) -> Option<TextureFormat> {
        match self {
            Self::Srgb => None,
            Self::ExtendedLinear => Some(TextureFormat::Rgba16Float),
            Self::Hdr10 => Some(TextureFormat::Rgb10A2Unorm),
        }
    }

    /// Says whether rhi offers it in this format. APIs differ in what floats mean as sRGB.
    pub(crate) fn takes(self, format: TextureFormat) -> bool {
        match self.only_format() {
            Some(only) => format == only,
            None => format.info().channel != Channel::Float,
        }
    }
}

/// The colour spaces, formats and present modes that a device supports for a window.
#[derive(Clone, Debug, PartialEq)]
pub struct WindowSupport {
    formats: Vec<(ColorSpace, TextureFormat)>,
    has_no_vsync: bool,
}

impl WindowSupport {
    /// Returns the colour spaces in which the window supports at least one format.
    pub fn color_spaces(&self) -> Vec<ColorSpace> {
        let is_offered = |&space: &ColorSpace| !self.formats(space).is_empty();
        ColorSpace::ALL.into_iter().filter(is_offered).collect()
    }

    /// Returns the formats that the window supports in a colour space.
    pub fn formats(&self, color_space: ColorSpace) -> Vec<TextureFormat> {
        let in_space = self
            .formats
            .iter()
            .filter(|(space, _)| *space == color_space);
        in_space.map(|&(_, format)| format).collect()
    }

    /// Returns the present modes that the window supports without a fallback to another. OpenGL
    /// cannot be asked, and lists both.
    pub fn present_modes(&self) -> Vec<PresentMode> {
        let mut modes = vec![PresentMode::VSync];
        if self.has_no_vsync {
            modes.push(PresentMode::NoVSync);
        }
        modes
    }
}

/// Describes a window, from a driver's answers.
pub fn window_support(
    is_offered: impl Fn(TextureFormat, ColorSpace) -> bool,
    has_no_vsync: bool,
) -> WindowSupport {
    let mut formats = Vec::new();
    for space in ColorSpace::ALL {
        for &format in TextureFormat::ALL {
            if space.takes(format) && is_offered(format, space) {
                formats.push((space, format));
            }
        }
    }
    WindowSupport {
        formats,
        has_no_vsync,
    }
}
