//! Vulkan's names of formats, such as `R8G8_SNORM` and `A8B8G8R8_UNORM_PACK32`.

use super::Outcome;
use super::values::as_float;
use super::words::named;
use rhi::reflect::ScalarType;
use rhi::{Scalar, TextureFormat};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Sfloat,
    Srgb,
}

#[derive(Clone)]
pub struct Format {
    /// The place in RGBA and the width of each channel, from the lowest bits up.
    pub channels: Vec<(usize, u32)>,
    pub encoding: Encoding,
    pub is_packed: bool,
}

impl Format {
    pub fn parse(name: &str) -> Outcome<Self> {
        use Encoding::*;
        let mut parts = name.trim_start_matches("VK_FORMAT_").split('_');
        let (letters, encoding, is_packed) = (
            parts.next().unwrap_or_default(),
            parts.next().unwrap_or(name),
            parts.next().is_some(),
        );
        let widths = letters
            .split(char::is_alphabetic)
            .skip(1)
            .map(|width| width.parse().ok().filter(|width| (1..=32).contains(width)));
        let places = letters
            .matches(char::is_alphabetic)
            .map(|letter| "RGBA".find(letter));
        let channels: Option<Vec<_>> = places
            .zip(widths)
            .map(|(place, width)| place.zip(width))
            .collect();
        let Some(mut channels) = channels.filter(|channels| (1..=4).contains(&channels.len()))
        else {
            skip!("the format `{name}` is not known")
        };
        if is_packed {
            channels.reverse();
        }
        let encoding = named(
            encoding,
            "",
            &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Sfloat, Srgb],
        )?;
        if encoding == Sfloat && channels.iter().any(|&(_, bits)| bits != 16 && bits != 32) {
            skip!("the format `{name}` is not known");
        }
        Ok(Self {
            channels,
            encoding,
            is_packed,
        })
    }

    pub fn texture_format(&self) -> Outcome<TextureFormat> {
        let letters: String = self
            .channels
            .iter()
            .map(|&(place, _)| &"RGBA"[place..=place])
            .collect();
        let name = match self.channels[..] {
            [(0, 10), (1, 10), (2, 10), (3, 2)] => "RGB10A2".into(),
            _ => format!("{letters}{}", self.channels[0].1),
        };
        named(
            &format!("{name}{:?}", self.encoding).replace("Sfloat", "Float"),
            "",
            TextureFormat::ALL,
        )
    }

    /// The type in which a channel of this width is stored.
    pub fn stored_type(&self, bits: u32) -> ScalarType {
        match self.encoding {
            Encoding::Sfloat => ScalarType::Float(bits),
            Encoding::Snorm | Encoding::Sscaled | Encoding::Sint => ScalarType::Int(bits),
            _ => ScalarType::Uint(bits),
        }
    }

    /// What a shader reads from the bits of a texel or an attribute, short of any sRGB decoding.
    pub fn decode(&self, mut packed: u128) -> [f64; 4] {
        let mut color = [0.0, 0.0, 0.0, 1.0];
        for &(place, bits) in &self.channels {
            let most = u64::MAX >> (64 - bits);
            let value = as_float(Scalar::from_bits(
                packed as u64 & most,
                self.stored_type(bits),
            ));
            color[place] = match self.encoding {
                Encoding::Unorm | Encoding::Srgb => value / most as f64,
                Encoding::Snorm => (value / (most / 2) as f64).max(-1.0),
                _ => value,
            };
            packed >>= bits;
        }
        color
    }
}
