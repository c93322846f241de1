//! Compares bytes as what they hold, and names the first element that differs.

mod numbers;
mod texels;

pub(crate) use numbers::{Block, Numbers};
pub use texels::Picture;
pub(crate) use texels::Texels;

/// How far two results may be apart.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    /// For the floats of a buffer, as a share of the larger one, or of 1 if that is more.
    pub floats: f64,
    /// For the channels of a texel that are no integers, in 255ths of the same.
    pub pixels: f64,
    /// The percentage of a picture's texels that may be further apart. APIs leave the edges of triangles to the driver.
    pub stray_percent: f64,
}

impl Tolerance {
    /// What drivers that are right stay within.
    pub const DEFAULT: Self = Self {
        floats: 1e-4,
        pixels: 4.0,
        stray_percent: 1.0,
    };
}

fn is_within(left: f64, right: f64, share: f64) -> bool {
    let are_alike = left == right || (left.is_nan() && right.is_nan());
    let distance = (left - right).abs();
    are_alike || (distance.is_finite() && distance <= share * left.abs().max(right.abs()).max(1.0))
}

/// How two results compare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agreement {
    /// They have the same bytes.
    Identical,
    /// They differ, within the tolerance.
    Close,
    /// The element with this byte is the first that does not.
    DiffersAt(usize),
}

/// What one device gave.
pub struct Side {
    /// The name of the device.
    pub name: String,
    /// Its value of the element in question.
    pub value: String,
    /// Its picture, if the resource is a texture.
    pub picture: Option<Picture>,
    /// Where that differs from the first side's.
    pub differences: Option<Picture>,
}

/// The first element in which some results differ.
pub struct Difference {
    /// Its name in the shader, or else its place.
    pub element: String,
    /// The first is the one that the others were compared with.
    pub sides: Vec<Side>,
}

/// What some bytes hold.
pub(crate) enum Meaning {
    Numbers(Numbers),
    Texels(Texels),
}

impl Meaning {
    pub fn compare(&self, left: &[u8], right: &[u8], tolerance: Tolerance) -> Agreement {
        match self {
            _ if left == right => Agreement::Identical,
            _ if left.len() != right.len() => Agreement::DiffersAt(0),
            Self::Numbers(numbers) => numbers.compare(left, right, tolerance.floats),
            Self::Texels(texels) => texels.compare(left, right, tolerance),
        }
    }

    /// Describes the element at a byte of some named results.
    pub fn difference(
        &self,
        byte: usize,
        results: &[(&str, &[u8])],
        tolerance: Tolerance,
    ) -> Difference {
        let element = match self {
            Self::Numbers(numbers) => numbers.element_at(byte).name,
            Self::Texels(texels) => texels.name_at(byte),
        };
        let mut sides: Vec<Side> = Vec::new();
        for &(name, bytes) in results {
            let mut side = Side {
                name: name.into(),
                value: String::new(),
                picture: None,
                differences: None,
            };
            match self {
                Self::Numbers(numbers) => side.value = numbers.element_at(byte).text(bytes),
                Self::Texels(texels) => {
                    side.value = texels.text_at(byte, bytes);
                    side.picture = Some(texels.picture(bytes, byte));
                    side.differences = (!sides.is_empty())
                        .then(|| texels.differences(results[0].1, bytes, byte, tolerance));
                }
            }
            sides.push(side);
        }
        Difference { element, sides }
    }
}
