//! Pictures as video decoders give them.

/// How the planes of a [`VideoPicture`] are stored. Both have a plane of luma, and one of Cb and Cr in turn at half the
/// width and height.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum VideoFormat {
    /// A byte for each sample.
    Nv12,
    /// A little-endian `u16` for each sample, whose upper 10 bits count.
    P010,
}

impl VideoFormat {
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Nv12 => 8,
            Self::P010 => 10,
        }
    }
}

/// The weights by which a video's luma and chroma were made from red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorMatrix {
    /// ITU-R BT.601, of standard definition and of JPEG.
    Bt601,
    /// ITU-R BT.709, of high definition.
    Bt709,
    /// ITU-R BT.2020, with luminance that is not constant.
    Bt2020,
}

/// One plane of a [`VideoPicture`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Plane<'a> {
    pub bytes: &'a [u8],
    pub stride: u32,
}

/// A decoder's picture, for [`Recorder::upload_video`](crate::Recorder::upload_video). Unless told otherwise it is
/// BT.709 in limited range.
///
/// Its chroma samples lie on the even columns and between the rows, as in H.264 and its successors, and are blended
/// linearly.
#[derive(Clone, Copy)]
pub struct VideoPicture<'a> {
    pub(crate) format: VideoFormat,
    pub(crate) size: [u32; 2],
    pub(crate) luma: Plane<'a>,
    pub(crate) chroma: Plane<'a>,
    pub(crate) matrix: ColorMatrix,
    pub(crate) is_full_range: bool,
}

impl<'a> VideoPicture<'a> {
    /// A picture of this many visible pixels, with no planes yet.
    pub fn new(format: VideoFormat, width: u32, height: u32) -> Self {
        Self {
            format,
            size: [width, height],
            luma: Plane::default(),
            chroma: Plane::default(),
            matrix: ColorMatrix::Bt709,
            is_full_range: false,
        }
    }

    setters! {
        /// Gives its luma, in rows that are `stride` bytes apart. Padding after a row or the plane is ignored.
        luma(bytes: &'a [u8], stride: u32) => luma = Plane { bytes, stride };
        /// Gives its chroma, likewise.
        chroma(bytes: &'a [u8], stride: u32) => chroma = Plane { bytes, stride };
        /// Sets its matrix.
        matrix(matrix: ColorMatrix) => matrix = matrix;
        /// Says whether its samples use every value, and not only 16 to 235 or 240 out of 256.
        full_range(on: bool) => is_full_range = on;
    }

    /// Gives red, green and blue, each as factors of the stored Y, Cb and Cr, and a constant.
    pub(crate) fn to_rgb(self) -> [[f32; 4]; 3] {
        let [red, blue] = match self.matrix {
            ColorMatrix::Bt601 => [0.299, 0.114],
            ColorMatrix::Bt709 => [0.2126, 0.0722],
            ColorMatrix::Bt2020 => [0.2627, 0.0593],
        };
        let green = 1.0 - red - blue;
        let cr_in_red = 2.0 * (1.0 - red);
        let cb_in_blue = 2.0 * (1.0 - blue);
        let chroma_factors = [
            [0.0, cr_in_red],
            [-cb_in_blue * blue / green, -cr_in_red * red / green],
            [cb_in_blue, 0.0],
        ];

        let step = f64::from(1 << (self.format.bits() - 8));
        let [black, luma_span, chroma_span] = if self.is_full_range {
            let largest = 256.0 * step - 1.0;
            [0.0, largest, largest]
        } else {
            [16.0 * step, 219.0 * step, 224.0 * step]
        };
        let grey = 128.0 * step;
        chroma_factors.map(|[cb, cr]| {
            let constant = -black / luma_span - grey * (cb + cr) / chroma_span;
            [
                1.0 / luma_span,
                cb / chroma_span,
                cr / chroma_span,
                constant,
            ]
            .map(|factor| factor as f32)
        })
    }
}

impl std::fmt::Debug for VideoPicture<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("VideoPicture")
            .field("format", &self.format)
            .field("size", &self.size)
            .finish_non_exhaustive()
    }
}
