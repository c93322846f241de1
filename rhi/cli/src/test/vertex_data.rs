//! The `[vertex data]` section. Every attribute is widened to four 32-bit numbers, so that any format works anywhere.

use super::Outcome;
use super::format::{Encoding, Format};
use super::values::{parse_scalar, parse_type};
use super::words::{Words, number};
use rhi::reflect::ScalarType;
use rhi::{VertexFormat, VertexLayout};

#[derive(Default)]
pub struct VertexData {
    columns: Vec<(u32, Format)>,
    pub attributes: Vec<[u32; 4]>,
}

impl VertexData {
    pub fn add_line(&mut self, mut words: Words<'_>) -> Outcome {
        if self.columns.is_empty() {
            self.columns = words.map(parse_heading).collect::<Outcome<_>>()?;
            return Ok(());
        }
        for (_, format) in &self.columns {
            let encode = |value: f64| match format.encoding {
                Encoding::Uint | Encoding::Sint => value as i64 as u32,
                _ => (value as f32).to_bits(),
            };
            self.attributes.push(
                format
                    .decode(parse_attribute(&mut words, format)?)
                    .map(encode),
            );
        }
        words.end()
    }

    pub fn layout(&self) -> Option<VertexLayout> {
        let add = |layout: VertexLayout, (position, (location, format)): (u32, &(u32, Format))| {
            let format = match format.encoding {
                Encoding::Uint => VertexFormat::Uint32x4,
                Encoding::Sint => VertexFormat::Sint32x4,
                _ => VertexFormat::Float32x4,
            };
            layout.attribute(*location, format, 16 * position)
        };
        let stride = 16 * self.columns.len() as u32;
        (stride > 0).then(|| {
            (0..)
                .zip(&self.columns)
                .fold(VertexLayout::per_vertex(stride), add)
        })
    }
}

fn parse_attribute(words: &mut Words<'_>, format: &Format) -> Outcome<u128> {
    if format.is_packed {
        return words.number::<u32>().map(u128::from);
    }
    let (mut packed, mut shift) = (0, 0);
    for &(_, bits) in &format.channels {
        let ty = format.stored_type(bits);
        packed |= u128::from(parse_scalar(words.word()?, ty)?.to_bits(ty).unwrap_or(0)) << shift;
        shift += bits;
    }
    Ok(packed)
}

/// Reads `0/R32G32_SFLOAT`, or piglit's `0/float/vec2`.
fn parse_heading(heading: &str) -> Outcome<(u32, Format)> {
    let (location, format) = match heading.split('/').collect::<Vec<_>>()[..] {
        [location, format] => (location, Format::parse(format)?),
        [location, stored, declared] => {
            let ty = parse_type(declared)?;
            let bits = match stored.trim_start_matches('u') {
                "byte" => 8,
                "short" | "half" => 16,
                "int" | "float" => 32,
                _ => skip!("vertex data of type `{stored}` is not known"),
            };
            let encoding = match (
                matches!(ty.scalar, ScalarType::Float(_)),
                stored.starts_with('u'),
            ) {
                _ if matches!(stored, "half" | "float") => Encoding::Sfloat,
                (true, true) => Encoding::Uscaled,
                (true, false) => Encoding::Sscaled,
                (false, true) => Encoding::Uint,
                (false, false) => Encoding::Sint,
            };
            (
                location,
                Format {
                    channels: (0..ty.rows as usize).map(|place| (place, bits)).collect(),
                    encoding,
                    is_packed: false,
                },
            )
        }
        _ => fail!("`{heading}` is no column heading"),
    };
    Ok((number(location)?, format))
}
