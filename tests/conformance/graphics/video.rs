//! Pictures of luma and chroma, against the formulas of ITU-R BT.601, BT.709 and BT.2020.

use crate::harness::*;

cases! { agrees_with_the_cpu colour_bars any_destination many_in_flight mistakes }

/// Planes as a decoder pads them, with samples that jump about over the whole range.
struct Planes {
    format: VideoFormat,
    size: [usize; 2],
    stride: usize,
    luma: Vec<u8>,
    chroma: Vec<u8>,
}

impl Planes {
    fn new(format: VideoFormat, [width, height]: [usize; 2], seed: usize) -> Self {
        let stride = (2 * width + 2).next_multiple_of(64) + 6;
        let noise = |rows: usize, seed: usize| {
            Vec::from_iter((0..rows * stride).map(|index| ((index + seed).pow(2) * 73 / 7) as u8))
        };
        Self {
            format,
            size: [width, height],
            stride,
            luma: noise(height + 3, seed),
            chroma: noise(height.div_ceil(2), seed + 99),
        }
    }

    fn picture(&self) -> VideoPicture<'_> {
        let [width, height] = self.size;
        VideoPicture::new(self.format, width as u32, height as u32)
            .luma(&self.luma, self.stride as u32)
            .chroma(&self.chroma, self.stride as u32)
    }

    fn sample(&self, plane: &[u8], column: usize, row: usize) -> f64 {
        let row = &plane[row * self.stride..];
        match self.format {
            VideoFormat::Nv12 => row[column].into(),
            _ => (u16::from_le_bytes([row[2 * column], row[2 * column + 1]]) >> 6).into(),
        }
    }

    /// Blends Cb or Cr at the place of a pixel.
    fn chroma_at(&self, component: usize, x: usize, y: usize) -> f64 {
        let around = |place: f64, side: usize| {
            let at = |sample: f64| (sample.max(0.0) as usize).min((side - 1) / 2);
            let weight = place - place.floor();
            [
                (at(place.floor()), 1.0 - weight),
                (at(place.floor() + 1.0), weight),
            ]
        };
        let mut sum = 0.0;
        for (row, row_weight) in around(y as f64 / 2.0 - 0.25, self.size[1]) {
            for (column, weight) in around(x as f64 / 2.0, self.size[0]) {
                sum += row_weight * weight * self.sample(&self.chroma, 2 * column + component, row);
            }
        }
        sum
    }

    /// Gives the pixels as numbers from 0 to 1. `weights` are those of red and blue in luma.
    fn rgba(&self, [red_weight, blue_weight]: [f64; 2], is_full_range: bool) -> Vec<f64> {
        let scale = if self.format == VideoFormat::Nv12 {
            1.0
        } else {
            4.0
        };
        let largest = 256.0 * scale - 1.0;
        let mut values = Vec::new();
        for y in 0..self.size[1] {
            for x in 0..self.size[0] {
                let luma = self.sample(&self.luma, x, y);
                let luma = if is_full_range {
                    luma / largest
                } else {
                    (luma / scale - 16.0) / 219.0
                };
                let [cb, cr] = [0, 1].map(|component| {
                    let centred = self.chroma_at(component, x, y) - 128.0 * scale;
                    centred
                        / if is_full_range {
                            largest
                        } else {
                            224.0 * scale
                        }
                });
                let red = luma + 2.0 * (1.0 - red_weight) * cr;
                let blue = luma + 2.0 * (1.0 - blue_weight) * cb;
                let green = (luma - red_weight * red - blue_weight * blue)
                    / (1.0 - red_weight - blue_weight);
                values.extend([red, green, blue, 1.0].map(|value| value.clamp(0.0, 1.0)));
            }
        }
        values
    }
}

const BT709: [f64; 2] = [0.2126, 0.0722];

fn bytes(values: &[f64]) -> Vec<u8> {
    values
        .iter()
        .map(|value| (value * 255.0).round() as u8)
        .collect()
}

fn agrees_with_the_cpu(gpu: &Gpu) -> Outcome {
    let matrices = [
        (ColorMatrix::Bt601, [0.299, 0.114]),
        (ColorMatrix::Bt709, BT709),
        (ColorMatrix::Bt2020, [0.2627, 0.0593]),
    ];
    for format in [VideoFormat::Nv12, VideoFormat::P010] {
        for [width, height] in [[16, 8], [7, 5], [1, 1]] {
            let planes = Planes::new(format, [width, height], 1);
            let narrow = gpu.target(RGBA8, width as u32, height as u32)?;
            let wide = gpu.target(TextureFormat::Rgb10A2Unorm, width as u32, height as u32)?;
            for ((matrix, weights), is_full_range) in matrices
                .into_iter()
                .flat_map(|matrix| [(matrix, false), (matrix, true)])
            {
                let picture = planes.picture().matrix(matrix).full_range(is_full_range);
                gpu.frame(|frame| {
                    frame.upload_video(&narrow, &picture)?;
                    frame.upload_video(&wide, &picture)
                })?;
                let expected = planes.rgba(weights, is_full_range);
                assert_near(&gpu.texels(&narrow)?, &bytes(&expected), 1);
                for (word, pixel) in gpu
                    .texels::<u32>(&wide)?
                    .into_iter()
                    .zip(expected.chunks(4))
                {
                    let errors = [0, 1, 2].map(|channel| {
                        f64::from(word >> (10 * channel) & 1023) - (pixel[channel] * 1023.0).round()
                    });
                    assert!(
                        errors.iter().all(|error| error.abs() <= 1.0) || !executes(),
                        "{errors:?}"
                    );
                }
            }
        }
    }
    Ok(())
}

/// The samples are those of full bars in BT.709 and BT.601.
fn colour_bars(gpu: &Gpu) -> Outcome {
    let texture = gpu.target(RGBA8, 1, 1)?;
    for (matrix, [luma, cb, cr], letter) in [
        (ColorMatrix::Bt709, [235, 128, 128], 'W'),
        (ColorMatrix::Bt709, [16, 128, 128], '.'),
        (ColorMatrix::Bt709, [63, 102, 240], 'R'),
        (ColorMatrix::Bt709, [173, 42, 26], 'G'),
        (ColorMatrix::Bt601, [41, 240, 110], 'B'),
        (ColorMatrix::Bt601, [210, 16, 146], 'Y'),
    ] {
        let samples = [luma, cb, cr];
        let picture = VideoPicture::new(VideoFormat::Nv12, 1, 1)
            .luma(&samples[..1], 1)
            .chroma(&samples[1..], 2);
        gpu.frame(|frame| frame.upload_video(&texture, &picture.matrix(matrix)))?;
        assert_near(&gpu.texels(&texture)?, &rgba(letter), 1);
    }
    Ok(())
}

fn any_destination(gpu: &Gpu) -> Outcome {
    let planes = Planes::new(VideoFormat::Nv12, [6, 4], 2);
    for format in [RGBA8, TextureFormat::Rgba8Srgb] {
        let texture = gpu.new_texture(TextureDesc::new_2d(format, 18, 12).array(2).levels(2))?;
        let region = texture.region().level(1).layer(1).rect(3, 1, 6, 4);
        gpu.frame(|frame| frame.upload_video(&region, &planes.picture()))?;
        assert_near(&gpu.texels(&region)?, &bytes(&planes.rgba(BT709, false)), 1);
    }
    Ok(())
}

fn many_in_flight(gpu: &Gpu) -> Outcome {
    let mut frames = Vec::new();
    for seed in 0..4 {
        let planes = Planes::new(VideoFormat::Nv12, [8, 8], seed);
        let texture = gpu.target(RGBA8, 8, 8)?;
        let mut frame = gpu.begin_frame()?;
        frame.upload_video(&texture, &planes.picture())?;
        let result = frame.read_back_texture::<u8>(&texture)?;
        frames.push((frame, result, bytes(&planes.rgba(BT709, false))));
    }
    for (frame, result, expected) in frames.into_iter().rev() {
        frame.submit()?;
        assert_near(&result.wait()?, &expected, 1);
    }
    Ok(())
}

fn mistakes(gpu: &Gpu) -> Outcome {
    let planes = Planes::new(VideoFormat::Nv12, [4, 4], 0);
    let picture = planes.picture();
    let texture = gpu.target(RGBA8, 4, 4)?;
    let mut frame = gpu.begin_frame()?;
    fails(
        frame.upload_video(&texture, &picture.chroma(&[0; 7], 4)),
        ErrorKind::OutOfRange,
        &["chroma", "8 bytes"],
    );
    fails(
        frame.upload_video(&texture, &picture.luma(&[0; 16], 3)),
        ErrorKind::InvalidInput,
        &["luma", "stride"],
    );
    fails(
        frame.upload_video(&texture, &VideoPicture::new(VideoFormat::P010, 4, 4)),
        ErrorKind::InvalidInput,
        &["luma"],
    );
    fails(
        frame.upload_video(&gpu.target(RGBA8, 8, 4)?, &picture),
        ErrorKind::OutOfRange,
        &["4x4", "blit"],
    );
    fails(
        frame.upload_video(&gpu.target(TextureFormat::Rgba8Uint, 4, 4)?, &picture),
        ErrorKind::InvalidInput,
        &["Rgba8Uint"],
    );
    Ok(())
}
