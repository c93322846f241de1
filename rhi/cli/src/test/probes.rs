//! Comparisons of results with what a script expects.

use super::Outcome;
use super::format::Format;
use super::values::{Values, as_float, read_scalar};
use super::words::{Words, number};
use rhi::Scalar;
use std::cmp::Ordering::{self, Equal, Greater, Less};

#[derive(Clone, Copy)]
pub struct Tolerance {
    by_component: [f64; 4],
    is_percent: bool,
}

impl Tolerance {
    pub const DEFAULT: Self = Self {
        by_component: [0.01; 4],
        is_percent: false,
    };

    pub fn parse(words: &mut Words<'_>) -> Outcome<Self> {
        let is_percent = words.clone().any(|word| word.ends_with('%'));
        let numbers = words
            .filter(|&word| word != "%")
            .map(|word| number(word.trim_end_matches('%')));
        let by_component = match numbers.collect::<Outcome<Vec<f64>>>()?[..] {
            [all] => [all; 4],
            [r, g, b, a] => [r, g, b, a],
            _ => fail!("a tolerance has one number or four"),
        };
        Ok(Self {
            by_component,
            is_percent,
        })
    }

    fn allows(&self, component: usize, observed: f64, expected: f64) -> bool {
        let scale = if self.is_percent {
            expected.abs() / 100.0
        } else {
            1.0
        };
        observed == expected || (observed - expected).abs() <= self.by_component[component] * scale
    }
}

pub struct BufferProbe {
    pub comparison: String,
    pub expected: Values,
    pub tolerance: Tolerance,
}

/// The orders that satisfy a comparison. A NaN is in no order.
pub fn accepted_orders(comparison: &str) -> Outcome<&'static [Option<Ordering>]> {
    Ok(match comparison {
        "==" | "~=" => &[Some(Equal)],
        "!=" => &[Some(Less), Some(Greater), None],
        "<" => &[Some(Less)],
        "<=" => &[Some(Less), Some(Equal)],
        ">" => &[Some(Greater)],
        ">=" => &[Some(Greater), Some(Equal)],
        _ => fail!("`{comparison}` is no comparison"),
    })
}

impl BufferProbe {
    /// `bytes` are those of the expected values' range.
    pub fn check(&self, bytes: &[u8]) -> Outcome {
        let Self {
            comparison,
            expected: values,
            tolerance,
        } = self;
        let (accepted, start) = (accepted_orders(comparison)?, values.range().start);
        for (position, &(offset, expected)) in values.scalars.iter().enumerate() {
            let observed = read_scalar(&bytes[(offset - start) as usize..], values.ty.scalar);
            let holds = match (observed, expected) {
                (Scalar::Int(observed), Scalar::Int(expected)) => {
                    accepted.contains(&Some(observed.cmp(&expected)))
                }
                _ if comparison == "~=" => tolerance.allows(
                    position % values.ty.rows as usize,
                    as_float(observed),
                    as_float(expected),
                ),
                _ => accepted.contains(&as_float(observed).partial_cmp(&as_float(expected))),
            };
            if !holds {
                fail!("at byte {offset}: expected {comparison} {expected}, observed {observed}");
            }
        }
        Ok(())
    }
}

pub struct PixelProbe {
    /// The left and top, and then the width and height unless it is one pixel.
    pub place: Vec<f64>,
    pub is_relative: bool,
    pub color: Vec<f64>,
    pub tolerance: Tolerance,
}

impl PixelProbe {
    /// The pixels to look at, in a picture of this size.
    pub fn rect(&self, size: [u32; 2]) -> Outcome<[u32; 4]> {
        let scaled = |index: usize| {
            let (Some(&number), side) = (self.place.get(index), f64::from(size[index % 2])) else {
                return 1.0;
            };
            match (self.is_relative, self.place.len()) {
                (false, _) => number,
                // The far edge belongs to the last pixel.
                (true, 2) => (number * side).min(side - 1.0),
                (true, _) => number * side,
            }
        };
        let rect @ [x, y, width, height] = [0, 1, 2, 3].map(scaled);
        if !(x >= 0.0 && y >= 0.0 && width >= 1.0 && height >= 1.0) {
            fail!(
                "a probe of {width} by {height} pixels at ({x}, {y}) is empty or outside the picture"
            );
        }
        Ok(rect.map(|number| number as u32))
    }

    /// `bytes` are the texels of `rect`.
    pub fn check(&self, bytes: &[u8], format: &Format, [left, top, width, _]: [u32; 4]) -> Outcome {
        let size = format
            .channels
            .iter()
            .map(|&(_, bits)| bits as usize)
            .sum::<usize>()
            / 8;
        for (position, texel) in (0..).zip(bytes.chunks(size)) {
            let observed = format.decode(
                texel
                    .iter()
                    .rfold(0, |bits, &byte| bits << 8 | u128::from(byte)),
            );
            if !self.color.iter().enumerate().all(|(channel, &expected)| {
                self.tolerance.allows(channel, observed[channel], expected)
            }) {
                let (x, y, observed) = (
                    left + position % width,
                    top + position / width,
                    observed.map(|value| value as f32),
                );
                fail!(
                    "at pixel ({x}, {y}): expected {:?}, observed {:?}",
                    self.color,
                    &observed[..self.color.len()]
                );
            }
        }
        Ok(())
    }
}
