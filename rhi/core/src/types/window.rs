//! How a window shows its images.

use super::{Channel, TextureFormat};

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

/// What the numbers in a window's image mean to the display.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorSpace {
    /// sRGB, from 0 to 1.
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

/// What a device can show in a window.
#[derive(Clone, Debug, PartialEq)]
pub struct WindowSupport {
    formats: Vec<(ColorSpace, TextureFormat)>,
    has_no_vsync: bool,
}

impl WindowSupport {
    /// The colour spaces in which it has some format.
    pub fn color_spaces(&self) -> Vec<ColorSpace> {
        let is_offered = |&space: &ColorSpace| !self.formats(space).is_empty();
        ColorSpace::ALL.into_iter().filter(is_offered).collect()
    }

    /// The formats that it has in a colour space.
    pub fn formats(&self, color_space: ColorSpace) -> Vec<TextureFormat> {
        let in_space = self
            .formats
            .iter()
            .filter(|(space, _)| *space == color_space);
        in_space.map(|&(_, format)| format).collect()
    }

    /// The present modes that it has as they are described. OpenGL cannot be asked, and lists both.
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
