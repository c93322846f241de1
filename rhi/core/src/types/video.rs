//! Pictures as video decoders give them.

/// The pixel format of the planes of a [`VideoPicture`]. Both formats have a plane of luma, and a
/// plane of interleaved Cb and Cr at half the width and height.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum VideoFormat {
    /// NV12, with one byte for each sample.
    Nv12,
    /// P010, with a little-endian `u16` for each sample, whose upper 10 bits count.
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

/// A video decoder's YCbCr picture, for [`Recorder::upload_video`](crate::Recorder::upload_video).
/// By default it is BT.709 in limited range.
///
/// Its chroma samples lie on the even columns and between the rows, as in H.264 and its successors, and are blended
/// linearly.
///
/// ```
/// use rhi::{TextureDesc, TextureFormat, VideoFormat, VideoPicture};
///
/// # let rhi = rhi::open()?;
/// // In limited range, a luma of 16 is black and 235 is white. A chroma of 128 has no colour.
/// let picture = VideoPicture::new(VideoFormat::Nv12, 2, 2)
///     .luma(&[16, 235, 235, 16], 2)
///     .chroma(&[128, 128], 2);
/// let texture = rhi.new_texture(TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 2, 2))?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.upload_video(&texture, &picture)?;
/// let pixels = frame.read_back_texture::<[u8; 4]>(&texture)?;
/// frame.end()?;
/// assert_eq!(pixels.wait()?[..2], [[0, 0, 0, 255], [255, 255, 255, 255]]);
/// # Ok::<(), rhi::Error>(())
/// ```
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
    /// Describes a video picture of this many visible pixels, with no planes yet.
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
        /// Sets the luma plane, whose rows are `stride` bytes apart. Padding after a row or the
        /// plane is ignored.
        luma(bytes: &'a [u8], stride: u32) => luma = Plane { bytes, stride };
        /// Sets the chroma plane, whose rows are `stride` bytes apart. Padding after a row or the
        /// plane is ignored.
        chroma(bytes: &'a [u8], stride: u32) => chroma = Plane { bytes, stride };
        /// Sets the colour matrix that the picture was encoded with.
        matrix(matrix: ColorMatrix) => matrix = matrix;
        /// Sets whether the picture's samples use the full range of values, and not only 16 to 235
        /// or 240 out of 256.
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
