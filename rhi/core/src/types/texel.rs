//! Turns a colour into the bits of a texel, so that no driver's rounding decides them.

use super::{Channel, TextureFormat};
use half::f16;

/// One texel of an uncompressed colour format.
pub(crate) struct Texel {
    format: TextureFormat,
    /// The bits of red, green, blue and alpha.
    channels: [u32; 4],
    /// The colour that it was made from.
    color: [f64; 4],
}

impl Texel {
    /// The texel nearest to a linear colour, which is in the format's range.
    pub fn new(format: TextureFormat, color: [f64; 4]) -> Self {
        let channels =
            std::array::from_fn(|index| Encoding::of(format, index).encode(color[index]));
        Self {
            format,
            channels,
            color,
        }
    }

    /// The colour that it holds, which every driver turns into these bits again.
    pub fn color(&self) -> [f64; 4] {
        std::array::from_fn(|index| Encoding::of(self.format, index).decode(self.channels[index]))
    }

    /// Its bytes, as an upload takes them.
    pub fn bytes(&self) -> Vec<u8> {
        if self.format == TextureFormat::Rgb9E5Float {
            return with_shared_exponent(self.color).to_le_bytes().into();
        }
        let mut channels = self.channels;
        if self.format.is_bgra() {
            channels.swap(0, 2);
        }
        let info = self.format.info();
        let mut packed = 0u128;
        for (bits, channel) in info.bits.into_iter().zip(channels).rev() {
            let mask = (1 << bits) - 1;
            packed = packed << bits | u128::from(channel) & mask;
        }
        packed.to_le_bytes()[..info.size as usize].into()
    }
}

/// How one channel is stored.
struct Encoding {
    channel: Channel,
    bits: u32,
}

impl Encoding {
    fn of(format: TextureFormat, index: usize) -> Self {
        let info = format.info();
        let is_linear_alpha = info.channel == Channel::Srgb && index == 3;
        Self {
            channel: if is_linear_alpha {
                Channel::Unorm
            } else {
                info.channel
            },
            // A channel that the format lacks is worked out, and then dropped.
            bits: match info.bits[index] {
                0 => 32,
                bits => bits.into(),
            },
        }
    }

    /// The stored number that stands for 1.
    fn one(&self) -> f64 {
        let magnitude_bits = self.bits - u32::from(self.channel == Channel::Snorm);
        2f64.powi(magnitude_bits as i32) - 1.0
    }

    /// The small unsigned floats are half floats without their sign and this many of their last bits.
    fn dropped_bits(&self) -> u32 {
        15u32.saturating_sub(self.bits)
    }

    fn encode(&self, value: f64) -> u32 {
        match self.channel {
            Channel::Uint => value as u32,
            Channel::Sint => value as i32 as u32,
            Channel::Unorm | Channel::Depth => (value * self.one()).round() as u32,
            Channel::Snorm => (value * self.one()).round() as i32 as u32,
            Channel::Srgb => (to_srgb(value) * self.one()).round() as u32,
            Channel::Float if self.bits == 32 => (value as f32).to_bits(),
            Channel::Float if self.bits == 16 => f16::from_f64(value).to_bits().into(),
            Channel::Float => {
                u32::from(f16::from_f64(value.max(0.0).abs()).to_bits()) >> self.dropped_bits()
            }
        }
    }

    fn decode(&self, stored: u32) -> f64 {
        match self.channel {
            Channel::Uint => stored.into(),
            Channel::Sint => (stored as i32).into(),
            Channel::Unorm | Channel::Depth => f64::from(stored) / self.one(),
            Channel::Snorm => f64::from(stored as i32) / self.one(),
            Channel::Srgb => from_srgb(f64::from(stored) / self.one()),
            Channel::Float if self.bits == 32 => f32::from_bits(stored).into(),
            Channel::Float => f16::from_bits((stored << self.dropped_bits()) as u16).into(),
        }
    }
}

fn to_srgb(linear: f64) -> f64 {
    if linear <= 0.0031308 {
        12.92 * linear
    } else {
        1.055 * linear.powf(1.0 / 2.4) - 0.055
    }
}

fn from_srgb(encoded: f64) -> f64 {
    if encoded <= 0.04045 {
        encoded / 12.92
    } else {
        ((encoded + 0.055) / 1.055).powf(2.4)
    }
}

/// Packs red, green and blue with the least exponent at which each fits in 9 bits.
fn with_shared_exponent([red, green, blue, _]: [f64; 4]) -> u32 {
    const LARGEST_MANTISSA: u32 = 511;
    const LARGEST_EXPONENT: u32 = 31;
    // Each value is its mantissa times two to the power of the exponent less this.
    const BIAS: i32 = 24;
    let mantissas = |exponent: u32| {
        [red, green, blue].map(|value| (value * 2f64.powi(BIAS - exponent as i32)).round() as u32)
    };
    let fits = |&exponent: &u32| {
        mantissas(exponent)
            .iter()
            .all(|&mantissa| mantissa <= LARGEST_MANTISSA)
    };
    let exponent = (0..LARGEST_EXPONENT).find(fits).unwrap_or(LARGEST_EXPONENT);
    let [red, green, blue] = mantissas(exponent).map(|mantissa| mantissa.min(LARGEST_MANTISSA));
    red | green << 9 | blue << 18 | exponent << 27
}
