//! The texels of a readback, as numbers and as pictures.

use super::{Agreement, Tolerance, is_within};
use rhi_core::TextureFormat;
use rhi_core::backend::{Channel, FormatInfo};

/// A larger picture is shown by every second texel, or by fewer.
const MAX_PICTURE_SIDE: u32 = 1024;

/// A picture to show to people.
pub struct Picture {
    /// Its width and height.
    pub size: [u32; 2],
    /// Red, green and blue, in rows from the top.
    pub pixels: Vec<[u8; 3]>,
}

/// Tightly packed layers of texels.
#[derive(Clone, Copy)]
pub(crate) struct Texels {
    /// A stencil counts as `R8Uint`.
    pub format: TextureFormat,
    pub level: u32,
    /// The first texel, with its layer.
    pub origin: [u32; 3],
    pub size: [u32; 2],
}

impl Texels {
    fn texel_size(self) -> usize {
        self.format.block_size() as usize
    }

    fn layer_len(self) -> usize {
        (self.size[0] as usize * self.size[1] as usize).max(1)
    }

    fn is_integer(self) -> bool {
        matches!(
            FormatInfo::of(self.format).channel,
            Channel::Uint | Channel::Sint
        )
    }

    /// Gives the channels of one texel, red first.
    fn decode(self, texel: &[u8]) -> Vec<f64> {
        let info = FormatInfo::of(self.format);
        let mut rest = texel
            .iter()
            .rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let count = if self.format.has_depth() { 1 } else { 4 };
        let mut channels = Vec::new();
        for width in info.bits[..count]
            .iter()
            .map(|&width| u32::from(width))
            .filter(|&width| width > 0)
        {
            let most = (1u64 << width) - 1;
            let bits = rest as u64 & most;
            rest >>= width;
            let signed = ((bits << (64 - width)) as i64 >> (64 - width)) as f64;
            channels.push(match info.channel {
                Channel::Float | Channel::Depth if width == 32 => {
                    f32::from_bits(bits as u32).into()
                }
                // Narrower floats are halves with no sign and fewer digits.
                Channel::Float => {
                    half::f16::from_bits((bits << 15u32.saturating_sub(width)) as u16).into()
                }
                Channel::Unorm | Channel::Srgb | Channel::Depth => bits as f64 / most as f64,
                Channel::Snorm => (signed / (most / 2) as f64).max(-1.0),
                Channel::Uint => bits as f64,
                Channel::Sint => signed,
            });
        }
        if self.format.is_bgra() {
            channels.swap(0, 2);
        }
        channels
    }

    fn are_close(self, left: &[u8], right: &[u8], tolerance: Tolerance) -> bool {
        let share = if self.format.has_depth() {
            // In perspective, most depths lie within a few 255ths of each other.
            tolerance.floats
        } else {
            // The little more keeps a whole number of steps from failing by rounding.
            tolerance.pixels / 255.0 * (1.0 + 1e-9)
        };
        let is_close = |(left, right)| is_within(left, right, share);
        left == right
            || (!self.is_integer()
                && self
                    .decode(left)
                    .into_iter()
                    .zip(self.decode(right))
                    .all(is_close))
    }

    pub(super) fn compare(self, left: &[u8], right: &[u8], tolerance: Tolerance) -> Agreement {
        let size = self.texel_size();
        let pairs = left
            .chunks_exact(size)
            .zip(right.chunks_exact(size))
            .enumerate();
        let mut strays = pairs.filter(|(_, (left, right))| !self.are_close(left, right, tolerance));
        let stray_percent = if self.is_integer() {
            0.0
        } else {
            tolerance.stray_percent
        };
        let allowed = ((left.len() / size) as f64 * stray_percent / 100.0) as usize;
        match strays.next() {
            Some((first, _)) if strays.take(allowed).count() == allowed => {
                Agreement::DiffersAt(first * size)
            }
            _ => Agreement::Close,
        }
    }

    pub(super) fn name_at(self, byte: usize) -> String {
        let texel = byte / self.texel_size();
        let width = self.size[0].max(1) as usize;
        let [left, top, first_layer] = self.origin.map(|start| start as usize);
        let x = left + texel % width;
        let y = top + texel % self.layer_len() / width;
        let layer = first_layer + texel / self.layer_len();
        match (self.level, layer) {
            (0, 0) => format!("texel ({x}, {y})"),
            (level, layer) => format!("texel ({x}, {y}) of layer {layer} of level {level}"),
        }
    }

    pub(super) fn text_at(self, byte: usize, bytes: &[u8]) -> String {
        let Some(texel) = bytes.get(byte..byte + self.texel_size()) else {
            return "missing".into();
        };
        let show = |channel: f64| {
            if self.is_integer() {
                channel.to_string()
            } else {
                format!("{:?}", channel as f32)
            }
        };
        format!(
            "({})",
            Vec::from_iter(self.decode(texel).into_iter().map(show)).join(", ")
        )
    }

    /// Paints the layer that has a byte. `paint` gets the range of each texel's bytes.
    fn paint(
        self,
        byte: usize,
        paint: impl Fn(std::ops::Range<usize>) -> Option<[u8; 3]>,
    ) -> Picture {
        let [width, height] = self.size;
        let step = width.max(height).div_ceil(MAX_PICTURE_SIDE).max(1);
        let first_texel = byte / self.texel_size() / self.layer_len() * self.layer_len();
        let mut pixels = Vec::new();
        for y in (0..height as usize).step_by(step as usize) {
            for x in (0..width as usize).step_by(step as usize) {
                let start = (first_texel + y * width as usize + x) * self.texel_size();
                pixels.push(paint(start..start + self.texel_size()).unwrap_or_default());
            }
        }
        Picture {
            size: self.size.map(|side| side.div_ceil(step)),
            pixels,
        }
    }

    pub fn picture(self, bytes: &[u8], byte: usize) -> Picture {
        let scale = if self.is_integer() { 1.0 } else { 255.0 };
        self.paint(byte, |range| {
            let channels = self.decode(bytes.get(range)?);
            let color = match channels[..] {
                [grey] => [grey; 3],
                [red, green] => [red, green, 0.0],
                [red, green, blue, ..] => [red, green, blue],
                [] => return None,
            };
            Some(color.map(|channel| (channel * scale).round() as u8))
        })
    }

    /// Is black where two pictures are identical, blue where they are within the tolerance, and white elsewhere.
    pub fn differences(
        self,
        left: &[u8],
        right: &[u8],
        byte: usize,
        tolerance: Tolerance,
    ) -> Picture {
        self.paint(byte, |range| {
            let left = left.get(range.clone())?;
            let right = right.get(range)?;
            Some(match self.are_close(left, right, tolerance) {
                _ if left == right => [0; 3],
                true => [0, 64, 192],
                false => [255; 3],
            })
        })
    }
}
